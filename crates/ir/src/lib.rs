//! Kernels, expressions, types and diagnostics.
