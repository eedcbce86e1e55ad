//! Starts the CUDA driver, and makes a context current.

use std::ptr;
use std::sync::OnceLock;

use cudarc::driver::sys as cu;

use crate::device::fork::Process;
use crate::device::{DeviceError, DeviceResult};

/// The oldest driver that has every function used here: 11.2.
const OLDEST_DRIVER: i32 = 11020;

/// Starts the driver, and counts its GPUs.
pub(super) fn device_count() -> DeviceResult<usize> {
    static STARTED: OnceLock<Result<(Process, usize), String>> = OnceLock::new();
    let started = STARTED.get_or_init(|| {
        start().map(|count| (Process::current(), count)).map_err(|error| error.to_string())
    });
    let &(process, count) = started
        .as_ref()
        .map_err(|why| DeviceError::Unavailable(format!("CUDA is not available: {why}")))?;
    process.require_current("CUDA").map(|()| count)
}

/// Whether the started driver lets a launch overlap the one before it, in a captured graph too: from 12.3 on.
pub(super) fn can_start_early() -> bool {
    let mut version = 0;
    // SAFETY: the driver is started, and writes one integer.
    _ = unsafe { cu::cuDriverGetVersion(&mut version) };
    version >= 12030
}

fn start() -> DeviceResult<usize> {
    let (mut version, mut count) = (0, 0);
    // SAFETY: the library is NVIDIA's, and each call writes one integer at most.
    unsafe {
        if !cu::is_culib_present() {
            return Err(DeviceError::Unavailable(
                "libcuda.so.1 was not found; install NVIDIA's driver".into(),
            ));
        }
        check("cuInit", cu::cuInit(0))?;
        check("cuDriverGetVersion", cu::cuDriverGetVersion(&mut version))?;
        check("cuDeviceGetCount", cu::cuDeviceGetCount(&mut count))?;
    }
    if version < OLDEST_DRIVER {
        return Err(DeviceError::Unavailable(
            "the driver is older than CUDA 11.2; update it".into(),
        ));
    }
    Ok(count as usize)
}

/// A GPU's primary context, which is kept for the life of the process.
#[derive(Clone, Copy)]
pub(super) struct Context {
    handle: usize,
    process: Process,
}

impl Context {
    pub(super) fn primary(device: cu::CUdevice) -> DeviceResult<Self> {
        let mut handle = ptr::null_mut();
        // SAFETY: the driver is started, and writes one handle.
        check("cuDevicePrimaryCtxRetain", unsafe {
            cu::cuDevicePrimaryCtxRetain(&mut handle, device)
        })?;
        Ok(Self { handle: handle as usize, process: Process::current() })
    }

    /// Makes it current on this thread until the result is dropped.
    pub(super) fn enter(self) -> DeviceResult<Current> {
        self.process.require_current("CUDA")?;
        let mut before = ptr::null_mut();
        // SAFETY: the driver is started, and the context is never released.
        unsafe {
            check("cuCtxGetCurrent", cu::cuCtxGetCurrent(&mut before))?;
            if before as usize == self.handle {
                return Ok(Current { pushed: false });
            }
            check("cuCtxPushCurrent", cu::cuCtxPushCurrent_v2(self.handle as cu::CUcontext))?;
        }
        Ok(Current { pushed: true })
    }
}

/// Gives the thread its own context back when dropped.
pub(super) struct Current {
    pushed: bool,
}

impl Drop for Current {
    fn drop(&mut self) {
        if self.pushed {
            // SAFETY: `enter` pushed a context on this thread.
            let _ = unsafe { cu::cuCtxPopCurrent_v2(&mut ptr::null_mut()) };
        }
    }
}

pub(super) fn check(call: &'static str, status: cu::CUresult) -> DeviceResult<()> {
    match status {
        cu::CUresult::CUDA_SUCCESS => Ok(()),
        _ => Err(DeviceError::Driver { call, code: status as i32, text: format!("{status:?}") }),
    }
}
