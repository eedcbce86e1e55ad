//! Times work on a stream with a pair of events.

use std::ptr;

use cudarc::driver::sys as cu;

use super::context::{Context, check};
use super::{Cuda, stream};
use crate::device::{DeviceResult, Queue};

/// Two events that record the GPU's clock.
pub struct Stopwatch {
    context: Context,
    events: [cu::CUevent; 2],
}

impl Stopwatch {
    /// A stopwatch for the streams of `gpu`.
    pub fn new(gpu: &Cuda) -> DeviceResult<Stopwatch> {
        let _current = gpu.context.enter()?;
        let mut stopwatch = Stopwatch { context: gpu.context, events: [ptr::null_mut(); 2] };
        for event in &mut stopwatch.events {
            // SAFETY: the context is current, and the driver writes one handle.
            check("cuEventCreate", unsafe { cu::cuEventCreate(event, 0) })?;
        }
        Ok(stopwatch)
    }

    /// Waits for what `work` puts on `queue`, and returns the seconds that the GPU spent on it.
    pub fn time(
        &self,
        queue: &mut Queue,
        work: impl FnOnce(&mut Queue) -> DeviceResult<()>,
    ) -> DeviceResult<f64> {
        let _current = self.context.enter()?;
        let ([start, end], on, mut milliseconds) = (self.events, stream(queue), 0.0);
        // SAFETY: the events and the stream belong to the current context.
        unsafe {
            check("cuEventRecord", cu::cuEventRecord(start, on))?;
            work(queue)?;
            check("cuEventRecord", cu::cuEventRecord(end, on))?;
            check("cuEventSynchronize", cu::cuEventSynchronize(end))?;
            check("cuEventElapsedTime", elapsed_time()(&mut milliseconds, start, end))?;
        }
        Ok(f64::from(milliseconds) * 1e-3)
    }
}

type ElapsedTime = unsafe extern "C" fn(*mut f32, cu::CUevent, cu::CUevent) -> cu::CUresult;

/// `cuEventElapsedTime`, of which drivers before CUDA 12.8 have only the first version.
fn elapsed_time() -> ElapsedTime {
    unsafe extern "C" fn missing(_: *mut f32, _: cu::CUevent, _: cu::CUevent) -> cu::CUresult {
        cu::CUresult::CUDA_ERROR_NOT_FOUND
    }
    // SAFETY: a context shows that the driver is loaded, and both versions have this type.
    let find = |name: &[u8]| unsafe { cu::culib().get::<ElapsedTime>(name).ok().map(|it| *it) };
    find(b"cuEventElapsedTime_v2\0").or_else(|| find(b"cuEventElapsedTime\0")).unwrap_or(missing)
}

impl Drop for Stopwatch {
    fn drop(&mut self) {
        if let Ok(_current) = self.context.enter() {
            for event in self.events.into_iter().filter(|event| !event.is_null()) {
                // SAFETY: it is destroyed once.
                let _ = unsafe { cu::cuEventDestroy_v2(event) };
            }
        }
    }
}
