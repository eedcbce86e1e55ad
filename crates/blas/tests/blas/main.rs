//! The BLAS against a plain reference.
//!
//! By default the CPU runs every routine, and OpenCL a sample. With `WARPWRIGHT_BLAS_DEVICE`, that device
//! runs every routine in all four precisions.

mod arguments;
mod explain;
mod level1;
mod level2;
mod level3;
mod simulated;
mod support;
