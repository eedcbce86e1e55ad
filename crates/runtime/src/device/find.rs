//! Finds devices by name.

use std::sync::Arc;

use super::cpu::Cpu;
use super::cuda::Cuda;
use super::opencl::OpenCl;
use super::{Device, DeviceError, DeviceInfo, DeviceKind, DeviceResult};

/// Opens `cpu`, `cuda`, `cuda:N`, `opencl` or `opencl:N`, numbered as by [`list_devices`].
/// `ispc` is the CPU with kernels in that language.
pub fn open_device(name: &str) -> DeviceResult<Arc<dyn Device>> {
    let (kind, number) = name.split_once(':').unwrap_or((name, "0"));
    match (kind, number.parse()) {
        ("cpu", Ok(0)) => Ok(Arc::new(Cpu::default())),
        ("ispc", Ok(0)) => Ok(Arc::new(Cpu::with_ispc()?)),
        ("opencl", Ok(number)) => Ok(OpenCl::open(number)?),
        ("cuda", Ok(number)) => Ok(Cuda::open(number)?),
        _ => Err(DeviceError::Unavailable(format!(
            "there is no device called `{name}`: use `cpu`, `ispc`, `opencl`, `opencl:N`, `cuda` or `cuda:N`"
        ))),
    }
}

/// The devices of each kind in their numbered order, or the reason why there are none.
pub fn list_devices() -> [(DeviceKind, DeviceResult<Vec<DeviceInfo>>); 3] {
    [
        (DeviceKind::Cpu, Cpu::list()),
        (DeviceKind::OpenCl, OpenCl::list()),
        (DeviceKind::Cuda, Cuda::list()),
    ]
}

pub(super) fn no_such_device(kind: DeviceKind, number: usize, count: usize) -> DeviceError {
    DeviceError::Unavailable(format!(
        "there is no device `{kind}:{number}`: found {count}, numbered from 0"
    ))
}
