//! Devices: build source text, hold memory and launch functions.
//!
//! Drivers are loaded when they are first asked for, so a machine without OpenCL or CUDA still has the CPU.

mod cache;
pub mod cpu;
pub mod cuda;
mod error;
mod find;
mod fork;
mod hardware;
mod limits;
mod memory;
pub mod opencl;
mod ptx_repair;
mod queue;
mod source;

use std::any::Any;
use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;

pub use cache::{forget_files, recall, recall_file, remember, remember_file};
pub use error::{DeviceError, DeviceResult};
pub use find::{list_devices, open_device};
pub use hardware::Hardware;
pub use limits::Limits;
pub use memory::{Address, Buffer, ObjectInfo};
pub use queue::Queue;
use serde::{Deserialize, Serialize};
pub use source::{Source, setting};
use warpwright_ir::Target;
use warpwright_trace::host::HOST_QUEUE;

/// A processor with its compiler and its memory.
///
/// Work is ordered by a [`Queue`], and may still be running when a method returns.
pub trait Device: Any + Send + Sync {
    /// What the device is, and what it can do.
    fn info(&self) -> &DeviceInfo;

    /// The language of its source text.
    fn target(&self) -> Target {
        match self.info().kind {
            DeviceKind::Cpu => Target::C,
            DeviceKind::OpenCl => Target::OpenCl,
            DeviceKind::Cuda => Target::Cuda,
        }
    }

    /// Compiles `source`, or takes its binary from the disk cache, and loads it.
    fn build(&self, source: &Source) -> DeviceResult<Arc<dyn Module>>;

    /// Allocates memory with unspecified contents, for use on `queue`.
    fn allocate(&self, queue: &mut Queue, bytes: usize) -> DeviceResult<Buffer>;

    /// The same for the temporaries of one call, whose address nothing keeps once they are dropped.
    fn allocate_temporary(&self, queue: &mut Queue, bytes: usize) -> DeviceResult<Buffer> {
        self.allocate(queue, bytes)
    }

    /// Copies host memory to the device. `from` may be reused as soon as this returns.
    ///
    /// # Safety
    /// `to` must name at least `from.len()` bytes of this device's memory.
    unsafe fn upload(&self, queue: &mut Queue, to: Address, from: &[u8]) -> DeviceResult<()>;

    /// Copies device memory to the host, and waits for it.
    ///
    /// # Safety
    /// `from` must name at least `to.len()` bytes of this device's memory.
    unsafe fn download(&self, queue: &mut Queue, to: &mut [u8], from: Address) -> DeviceResult<()>;

    /// Copies within the device.
    ///
    /// # Safety
    /// Both addresses must name at least `bytes` of this device's memory, and must not overlap.
    unsafe fn copy(
        &self,
        queue: &mut Queue,
        to: Address,
        from: Address,
        bytes: usize,
    ) -> DeviceResult<()>;

    /// Fills device memory with zeros.
    ///
    /// # Safety
    /// `to` must name at least `bytes` of this device's memory.
    unsafe fn zero(&self, queue: &mut Queue, to: Address, bytes: usize) -> DeviceResult<()>;

    /// What the driver knows of a memory object, unless the object is not for this device.
    ///
    /// # Safety
    /// `handle` must be a valid `cl_mem`.
    unsafe fn inspect(&self, _handle: usize) -> DeviceResult<Option<ObjectInfo>> {
        Ok(None)
    }

    /// Waits for everything on `queue`.
    fn finish(&self, queue: &mut Queue) -> DeviceResult<()>;

    /// The id under which tools see `queue`, and by which they fence it.
    fn queue_id(&self, _queue: &Queue) -> u32 {
        HOST_QUEUE
    }
}

/// Compiled and loaded source text.
pub trait Module: Send + Sync {
    /// The kernel called `name`. It keeps the module loaded.
    fn function(self: Arc<Self>, name: &str) -> DeviceResult<Box<dyn Function>>;
}

/// A kernel that is ready to launch.
pub trait Function: Send + Sync {
    /// The entry point's address, the `cl_kernel` or the `CUfunction`. It stays ours.
    fn handle(&self) -> usize;

    /// The most lanes in a group, which a kernel's registers may hold below the device's limit.
    fn max_lanes(&self) -> u64;

    /// What the compiler gave it, as far as the driver tells.
    fn resources(&self) -> Resources {
        Resources::default()
    }

    /// On the CPU, a way to run a kernel that has no groups and no scratch memory at the cost of a call.
    fn direct_call(&self) -> Option<cpu::DirectCall> {
        None
    }

    /// On the CPU, the address of the C function with the kernel's own parameters, if the code gives it.
    fn plain_address(&self) -> Option<usize> {
        None
    }

    /// Runs the kernel on `queue`. A grid without groups or lanes does nothing.
    ///
    /// # Safety
    /// The arguments must match the kernel's parameters, and all memory that the kernel
    /// touches must stay valid until it ends.
    unsafe fn launch(&self, queue: &mut Queue, launch: &Launch<'_>) -> DeviceResult<()>;
}

/// What a compiled kernel takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Resources {
    /// Registers for each lane.
    pub registers: Option<u64>,
    /// Local memory for each group.
    pub local_bytes: Option<u64>,
    /// Private memory for each lane, beyond its registers.
    pub private_bytes: Option<u64>,
}

/// The numbers of groups, and of lanes in each group, along three axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    /// Groups along each axis.
    pub groups: [u64; 3],
    /// Lanes of a group along each axis.
    pub lanes: [u64; 3],
}

impl Grid {
    /// Whether there is nothing to run.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.groups.contains(&0) || self.lanes.contains(&0)
    }

    /// The number of groups.
    #[inline]
    pub fn group_count(&self) -> u64 {
        self.groups.iter().fold(1, |count, &size| count.saturating_mul(size))
    }

    /// The number of lanes in a group.
    #[inline]
    pub fn lane_count(&self) -> u64 {
        self.lanes.iter().fold(1, |count, &size| count.saturating_mul(size))
    }
}

/// Everything that one launch needs.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// The groups and lanes to run.
    pub grid: Grid,
    /// The address of each parameter's value. The value of an array is its pointer or its `cl_mem`.
    pub values: &'a [*const c_void],
    /// How each value is passed. Only OpenCL reads this.
    pub passing: &'a [Passing],
    /// Memory for each CPU thread, or dynamic shared memory for each CUDA group.
    pub scratch_bytes: usize,
    /// A rough count of operations, by which the CPU chooses how many threads to wake.
    pub work: u64,
    /// CUDA: whether the function waits for the launch before it by itself, and so may start sooner.
    pub starts_early: bool,
}

/// How OpenCL takes an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// A value of this many bytes, such as a number or a `cl_mem`. With a null address, local memory.
    Bytes(usize),
    /// A pointer to shared virtual memory.
    SharedPointer,
}

/// The three families of devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceKind {
    /// The host's threads, running C.
    Cpu,
    /// Any OpenCL device.
    OpenCl,
    /// An NVIDIA GPU.
    Cuda,
}

impl DeviceKind {
    /// The extension of a source file for this kind of device.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Cpu => "c",
            Self::OpenCl => "cl",
            Self::Cuda => "cu",
        }
    }
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Cpu => "cpu",
            Self::OpenCl => "opencl",
            Self::Cuda => "cuda",
        })
    }
}

/// What a device is, and what it can do.
#[derive(Clone, Debug)]
pub struct DeviceInfo {
    /// Its family.
    pub kind: DeviceKind,
    /// The maker's name for it.
    pub name: String,
    /// The compiler, platform or driver that serves it.
    pub driver: String,
    /// Threads, compute units or multiprocessors.
    pub compute_units: usize,
    /// What a launch may ask for.
    pub limits: Limits,
    /// Its vector units, caches and sub-groups.
    pub hardware: Hardware,
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.name, self.driver)
    }
}
