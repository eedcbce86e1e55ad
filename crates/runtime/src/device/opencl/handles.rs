//! Counted references to OpenCL objects.

use std::ffi::c_void;
use std::mem::ManuallyDrop;

use cl3::{command_queue, context, event, kernel, memory, program};

use super::{failed, starter};
use crate::device::DeviceResult;

macro_rules! handle {
    ($(#[$doc:meta])* $visibility:vis $name:ident, $release:path) => {
        $(#[$doc])*
        #[derive(Debug)]
        #[repr(transparent)]
        $visibility struct $name(usize);

        impl $name {
            /// # Safety
            /// `raw` must be a valid object of this type, with a reference that the caller gives up.
            pub(super) unsafe fn owning(raw: *mut c_void) -> Self {
                Self(raw as usize)
            }

            /// The handle, which stays ours.
            $visibility fn raw(&self) -> *mut c_void {
                self.0 as *mut c_void
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                if starter().is_current() {
                    // SAFETY: we hold one reference.
                    let _ = unsafe { $release(self.raw()) };
                }
            }
        }
    };
}

handle!(pub(super) Context, context::release_context);
handle!(pub(super) CommandQueue, command_queue::release_command_queue);
handle!(pub(super) Memory, memory::release_mem_object);
handle!(pub(super) Program, program::release_program);
handle!(pub(super) Kernel, kernel::release_kernel);
handle!(
    /// One reference to a `cl_event`.
    pub Event,
    event::release_event
);

impl Context {
    /// # Safety
    /// `raw` must be a valid `cl_context`.
    pub(super) unsafe fn retain(raw: *mut c_void) -> DeviceResult<Self> {
        // SAFETY: the caller vouches for the handle.
        unsafe {
            context::retain_context(raw)
                .map_err(failed("clRetainContext"))
                .map(|()| Self::owning(raw))
        }
    }
}

impl CommandQueue {
    /// # Safety
    /// `raw` must be a valid `cl_command_queue`.
    pub(super) unsafe fn retain(raw: *mut c_void) -> DeviceResult<Self> {
        // SAFETY: the caller vouches for the handle.
        unsafe {
            command_queue::retain_command_queue(raw)
                .map_err(failed("clRetainCommandQueue"))
                .map(|()| Self::owning(raw))
        }
    }
}

impl Event {
    /// Takes another reference to the caller's event.
    ///
    /// # Safety
    /// `raw` must be a valid `cl_event`.
    pub unsafe fn retain(raw: *mut c_void) -> DeviceResult<Self> {
        // SAFETY: the caller vouches for the handle.
        unsafe {
            event::retain_event(raw).map_err(failed("clRetainEvent")).map(|()| Self::owning(raw))
        }
    }

    /// Gives the reference to the caller.
    pub fn into_raw(self) -> *mut c_void {
        ManuallyDrop::new(self).raw()
    }
}
