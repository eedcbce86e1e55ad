//! Launches OpenCL kernels on raw arguments, times them, and moves the bytes of their buffers.

use std::ffi::c_void;
use std::ptr;
use std::time::Instant;

use warpwright_runtime::Device;
use warpwright_runtime::device::opencl::{NdRange, OpenCl, ProfilingQueue};
use warpwright_runtime::device::{Buffer, DeviceResult, Function, Passing, Queue};
use warpwright_runtime::trace::{self, Work};

use super::Times;

/// The arguments of a launch. A null address asks for local memory.
#[derive(Clone, Default)]
pub(super) struct Passed {
    pub values: Vec<*const c_void>,
    pub passing: Vec<Passing>,
}

/// An OpenCL device with a queue that times its commands.
pub(super) struct Bench {
    pub device: OpenCl,
    pub queue: ProfilingQueue,
}

impl Passed {
    /// `value` must stay where it is until the launch.
    pub fn push<T: ?Sized>(&mut self, value: &T) {
        self.values.push(ptr::from_ref(value).cast());
        self.passing.push(Passing::Bytes(size_of_val(value)));
    }

    pub fn push_local(&mut self, bytes: usize) {
        self.values.push(ptr::null());
        self.passing.push(Passing::Bytes(bytes));
    }
}

impl Bench {
    pub fn new(device: OpenCl) -> DeviceResult<Bench> {
        Ok(Bench { queue: device.profiling_queue()?, device })
    }

    /// Runs a kernel to its end, and returns its times. A trace shows it as `name`.
    ///
    /// # Safety
    /// `passed` must match the kernel's parameters, and no other thread may use the kernel.
    pub unsafe fn run(
        &mut self,
        name: &str,
        function: &dyn Function,
        Passed { values, passing }: &Passed,
        range: &NdRange,
    ) -> DeviceResult<Times> {
        let launch = |queue: &mut Queue| {
            let start = Instant::now();
            // SAFETY: the caller vouches for the arguments.
            unsafe { self.device.launch_range(function, queue, values, passing, range) }?;
            self.device.finish(queue).map(|()| start.elapsed().as_secs_f64())
        };
        let host = trace::kernel(name, &self.device, self.queue.queue(), || Work::UNKNOWN, launch)?;
        Ok(Times { hostcode: 1e3 * host, device: 1e3 * self.queue.last_seconds()?, transfer: 0.0 })
    }

    pub fn zeros(&mut self, bytes: usize) -> DeviceResult<Buffer> {
        let buffer = self.device.allocate(self.queue.queue(), bytes)?;
        self.clear(&buffer).map(|()| buffer)
    }

    pub fn clear(&mut self, buffer: &Buffer) -> DeviceResult<()> {
        // SAFETY: the range is the buffer's own.
        unsafe { self.device.zero(self.queue.queue(), buffer.address(), buffer.bytes()) }
    }

    pub fn read(&mut self, buffer: &Buffer) -> DeviceResult<Vec<u8>> {
        let mut bytes = vec![0; buffer.bytes()];
        self.read_at(buffer, 0, &mut bytes).map(|()| bytes)
    }

    pub fn read_at(&mut self, buffer: &Buffer, start: usize, to: &mut [u8]) -> DeviceResult<()> {
        assert!(start + to.len() <= buffer.bytes());
        let from = buffer.address().shifted(start as isize);
        // SAFETY: the range lies in the buffer.
        unsafe { self.device.download(self.queue.queue(), to, from) }
    }

    pub fn write_at(&mut self, buffer: &Buffer, start: usize, from: &[u8]) -> DeviceResult<()> {
        assert!(start + from.len() <= buffer.bytes());
        let to = buffer.address().shifted(start as isize);
        // SAFETY: the range lies in the buffer.
        unsafe { self.device.upload(self.queue.queue(), to, from) }
    }
}
