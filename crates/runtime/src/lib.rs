//! Compiles, caches and launches kernels on the CPU, OpenCL and CUDA.
//!
//! An [`Executor`] runs a kernel on one [`device`]. Devices know source text, memory and launches,
//! and nothing of the kernel language.

// This crate is the boundary with compiled code and drivers.
#![allow(unsafe_code)]

pub mod device;
pub mod executor;
pub mod highlight;
pub mod npy;
pub mod trace;
pub mod worker;

pub use device::{Device, DeviceInfo, DeviceKind, list_devices, open_device};
pub use executor::{Arguments, DeviceArray, Executor, Outputs};
