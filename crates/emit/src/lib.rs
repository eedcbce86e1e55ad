//! Prints a lowered program as C, OpenCL C, CUDA or ISPC.
