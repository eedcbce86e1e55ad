//! Compiles, caches and launches kernels on the CPU, OpenCL and CUDA.
