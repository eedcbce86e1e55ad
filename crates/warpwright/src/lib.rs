//! A kernel compiler for CPUs and GPUs.
