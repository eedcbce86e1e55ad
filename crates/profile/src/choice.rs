//! Names a device in either of the two ways that profiles accept.

use std::any::Any;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use warpwright_ir::{Diagnostic, ErrorKind, Result};
use warpwright_runtime::device::opencl::OpenCl;
use warpwright_runtime::{Device, open_device};

/// A device to profile on.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DeviceChoice {
    /// The position of an OpenCL platform.
    pub platform: usize,
    /// The position of a device on that, or else a name that `warpwright devices` lists.
    pub device: String,
}

impl Default for DeviceChoice {
    fn default() -> DeviceChoice {
        DeviceChoice { platform: 0, device: "0".into() }
    }
}

impl DeviceChoice {
    /// Opens the device.
    pub fn open(&self) -> Result<Arc<dyn Device>> {
        match self.device.parse() {
            Ok(position) => Ok(OpenCl::on_platform(self.platform, position)?),
            Err(_) if self.platform == 0 => Ok(open_device(&self.device)?),
            Err(_) => Err(Diagnostic::new(
                ErrorKind::Value,
                format!("`{}` names a device by itself: leave the platform out", self.device),
            )),
        }
    }

    pub(crate) fn open_opencl(&self) -> Result<OpenCl> {
        let device = self.open()?;
        (&*device as &dyn Any).downcast_ref::<OpenCl>().cloned().ok_or_else(|| {
            let message =
                format!("kernels are profiled on OpenCL devices, not on {}", device.info());
            Diagnostic::new(ErrorKind::Device, message).help("name `opencl` or `opencl:N`")
        })
    }
}
