//! Transformations of kernels, as data.
