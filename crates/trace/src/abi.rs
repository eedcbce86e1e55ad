//! The types that cross between hosts and tools.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::marker::PhantomData;
use std::ptr;

use serde::{Deserialize, Serialize};

/// The version of the interface that our host speaks: that of Kokkos 4.6.
pub const VERSION: u64 = 20240906;

/// A borrowed C string that is measured only when it is read. Null reads as empty.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text<'a>(*const c_char, PhantomData<&'a CStr>);

impl<'a> Text<'a> {
    /// Its bytes, without the terminator.
    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        // SAFETY: a text comes from a `CStr`, or from a caller in C that lends one for `'a`.
        if self.0.is_null() { &[] } else { unsafe { CStr::from_ptr(self.0) }.to_bytes() }
    }

    /// Its characters, with a replacement for whatever is not UTF-8.
    pub fn read(self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.bytes())
    }
}

impl<'a> From<&'a CStr> for Text<'a> {
    fn from(text: &'a CStr) -> Self {
        Self(text.as_ptr(), PhantomData)
    }
}

/// What a pair of begin and end events encloses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[repr(u32)]
#[allow(missing_docs)]
pub enum Kind {
    ParallelFor,
    ParallelReduce,
    ParallelScan,
    Fence,
}

impl Kind {
    /// The kinds that are sampled and timed.
    pub const KERNELS: [Self; 3] = [Self::ParallelFor, Self::ParallelReduce, Self::ParallelScan];

    /// Its part in the names of callbacks.
    pub fn name(self) -> &'static str {
        ["parallel_for", "parallel_reduce", "parallel_scan", "fence"][self as usize]
    }
}

/// What one call computes and moves. A count that is not known is NaN.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Work {
    /// Floating-point operations.
    pub operations: f64,
    /// Bytes loaded and stored.
    pub bytes: f64,
}

impl Work {
    /// Neither count is known.
    pub const UNKNOWN: Self = Self::new(f64::NAN, f64::NAN);

    /// So many floating-point operations and bytes.
    pub const fn new(operations: f64, bytes: f64) -> Self {
        Self { operations, bytes }
    }
}

/// The begin of a kernel or a fence. Our own tools take it whole, through `warpwright_begin_v1`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Span<'a> {
    /// What begins.
    pub kind: Kind,
    /// The device and queue, in Kokkos's encoding.
    pub device: u32,
    /// Its name.
    pub name: Text<'a>,
    /// How many calls it stands for, which is more than one behind a sampler.
    pub weight: f64,
    count: Option<unsafe extern "C" fn(*const c_void) -> Work>,
    counted: *const c_void,
}

impl<'a> Span<'a> {
    /// A span that stands for itself, and whose work is not known.
    pub fn new(kind: Kind, name: Text<'a>, device: u32) -> Self {
        Self { kind, device, name, weight: 1.0, count: None, counted: ptr::null() }
    }

    /// The same span with a way to count its work, which must not panic.
    #[must_use]
    pub fn counted_by<F: Fn() -> Work>(self, count: &'a F) -> Self {
        unsafe extern "C" fn call<F: Fn() -> Work>(count: *const c_void) -> Work {
            // SAFETY: the span borrows the closure that it passes here.
            unsafe { (*count.cast::<F>())() }
        }
        Self { count: Some(call::<F>), counted: ptr::from_ref(count).cast(), ..self }
    }

    /// Counts its work. That may take a while, so ask before starting a clock.
    pub fn work(&self) -> Work {
        // SAFETY: `counted_by` set both fields.
        self.count.map_or(Work::UNKNOWN, |count| unsafe { count(self.counted) })
    }
}

/// The name of a memory space.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Space([u8; 64]);

impl Space {
    /// The space of this name, cut to 63 bytes.
    pub fn named(name: &str) -> Self {
        let mut bytes = [0; 64];
        bytes[..63].iter_mut().zip(name.bytes()).for_each(|(to, from)| *to = from);
        Self(bytes)
    }

    /// Its name.
    pub fn name(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.0.split(|&byte| byte == 0).next().unwrap_or_default())
    }
}

/// What a tool asks of its host.
#[repr(C)]
pub struct Settings {
    /// Nonzero if the host must drain all queues before each kernel's begin and end.
    pub requires_global_fencing: u8,
    padding: [u8; 255],
}

impl Default for Settings {
    fn default() -> Self {
        Self { requires_global_fencing: 1, padding: [0; 255] }
    }
}

/// Waits for the work on a device's queue.
pub type Fence = extern "C" fn(device: u32);

/// What a host offers its tool.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Interface {
    /// The host's fence.
    pub fence: Option<Fence>,
    spare: [usize; 31],
}

impl Interface {
    /// An interface that offers only `fence`.
    pub fn new(fence: Fence) -> Self {
        Self { fence: Some(fence), spare: [0; 31] }
    }
}

/// The arguments of `kokkosp_init_library`.
#[derive(Clone, Copy)]
pub struct Greeting {
    /// The tool's position in `KOKKOS_TOOLS_LIBS`.
    pub position: c_int,
    /// The host's version of the interface.
    pub version: u64,
    pub(crate) device_count: u32,
    pub(crate) devices: *mut c_void,
}

impl Greeting {
    /// What our host says to the first tool.
    pub const OURS: Self =
        Self { position: 0, version: VERSION, device_count: 0, devices: ptr::null_mut() };

    /// What a tool says to the one after it.
    #[must_use]
    pub fn onward(self) -> Self {
        Self { position: self.position.saturating_add(1), ..self }
    }
}

const _: () = assert!(size_of::<Settings>() == 256 && size_of::<Interface>() == 256);
