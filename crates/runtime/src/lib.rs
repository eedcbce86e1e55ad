//! Compiles, caches and launches kernels on the CPU, OpenCL and CUDA.
//!
//! [`device`] knows source text, memory and launches, and nothing of the kernel language.

// This crate is the boundary with compiled code and drivers.
#![allow(unsafe_code)]

pub mod device;
pub mod highlight;
