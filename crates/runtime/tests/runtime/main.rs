//! Tests of the runtime through its public interface.

#![allow(unsafe_code)]

mod devices;
mod executor;

use std::sync::Arc;

use warpwright_runtime::{Device, open_device};

/// The first device of each kind that this machine has.
fn devices() -> impl Iterator<Item = Arc<dyn Device>> {
    ["cpu", "opencl", "cuda"].into_iter().filter_map(|name| open_device(name).ok())
}
