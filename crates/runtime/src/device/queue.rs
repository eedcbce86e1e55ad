//! The order of work on a device.

use std::ffi::c_void;

use smallvec::SmallVec;

use super::opencl::Event;

/// A sequence of work: each operation starts after the one before it has ended.
///
/// The default is the device's own queue. On OpenCL the operations are chained by events, so the
/// order holds on an out-of-order command queue too.
#[derive(Debug, Default)]
pub struct Queue {
    handle: usize,
    pending: SmallVec<[Event; 4]>,
}

impl Queue {
    /// Work on the caller's `cl_command_queue` or `CUstream`.
    ///
    /// # Safety
    /// `handle` must belong to the device that the queue is used with. It must outlive the queue and
    /// every buffer allocated on it.
    pub unsafe fn foreign(handle: *mut c_void) -> Self {
        Self { handle: handle as usize, pending: SmallVec::new() }
    }

    /// Makes the next OpenCL operation wait for `event`.
    pub fn wait_for(&mut self, event: Event) {
        self.pending.push(event);
    }

    /// The caller's handle, or null for the device's own queue.
    pub(crate) fn handle(&self) -> *mut c_void {
        self.handle as *mut c_void
    }

    /// The events that the next operation waits for.
    pub(crate) fn pending(&mut self) -> &mut SmallVec<[Event; 4]> {
        &mut self.pending
    }
}
