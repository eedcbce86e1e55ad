//! NVIDIA GPUs, in the primary context that torch and CuPy use too.

mod context;
mod module;
mod nvrtc;
mod stopwatch;
mod tile_map;

use std::ffi::{CStr, c_void};
use std::sync::{Arc, OnceLock};
use std::{mem, ptr};

use context::{Context, check, device_count};
use cudarc::driver::sys::{self as cu, CUdevice_attribute as Attribute};
pub use nvrtc::{Nvrtc, add_package_folder};
pub use stopwatch::Stopwatch;
pub use tile_map::EncodedMap;
use warpwright_trace::Backend;
use warpwright_trace::host::{QueueKey, queue_id};

use super::find::no_such_device;
use super::source::Build;
use super::{
    Address, Buffer, Device, DeviceError, DeviceInfo, DeviceKind, DeviceResult, Hardware, Limits,
    Module, Queue, Source, ptx_repair,
};
use crate::trace::{self, Copying, host_side};

/// A pool returns freed memory to the driver only while it holds more than this, used or not.
const POOLED_BYTES: u64 = 2 << 30;

/// One GPU. Its own queue is CUDA's default stream.
pub struct Cuda {
    context: Context,
    number: usize,
    info: DeviceInfo,
    /// The compute capability, as in `sm_90`.
    architecture: u32,
    /// A `CUmemoryPool`, if the device has them.
    pool: Option<usize>,
    /// A pool of their own keeps temporaries mapped between calls, however many arrays are alive.
    temporaries: Option<usize>,
}

impl Cuda {
    /// Opens a GPU by CUDA's number for it.
    pub fn open(number: usize) -> DeviceResult<Arc<Self>> {
        static OPENED: OnceLock<Vec<OnceLock<Arc<Cuda>>>> = OnceLock::new();
        let count = device_count()?;
        let slots = OPENED.get_or_init(|| (0..count).map(|_| OnceLock::new()).collect());
        let slot =
            slots.get(number).ok_or_else(|| no_such_device(DeviceKind::Cuda, number, count))?;
        if let Some(opened) = slot.get() {
            return Ok(opened.clone());
        }
        let context = Context::primary(device_handle(number)?)?;
        let (info, architecture) = describe(number)?;
        let opened = Arc::new(Self {
            context,
            number,
            info,
            architecture,
            pool: create_pool(context, number),
            temporaries: create_pool(context, number),
        });
        Ok(slot.get_or_init(|| opened).clone())
    }

    /// Starts the driver, and counts its GPUs.
    pub fn count() -> DeviceResult<usize> {
        device_count()
    }

    /// CUDA's number for this GPU.
    pub fn number(&self) -> usize {
        self.number
    }

    /// Makes later work on `queue` wait for the work that is now on `other`.
    pub fn order_after(&self, queue: &Queue, other: &Queue) -> DeviceResult<()> {
        let _current = self.context.enter()?;
        let mut event = ptr::null_mut();
        // SAFETY: queues hold valid streams, and an event may be destroyed while it is waited for.
        unsafe {
            check(
                "cuEventCreate",
                cu::cuEventCreate(&mut event, cu::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32),
            )?;
            let ordered =
                check("cuEventRecord", cu::cuEventRecord(event, stream(other))).and_then(|()| {
                    check("cuStreamWaitEvent", cu::cuStreamWaitEvent(stream(queue), event, 0))
                });
            ordered.and(check("cuEventDestroy", cu::cuEventDestroy_v2(event)))
        }
    }

    pub(super) fn list() -> DeviceResult<Vec<DeviceInfo>> {
        (0..device_count()?).map(|number| Ok(describe(number)?.0)).collect()
    }

    fn allocate_from(
        &self,
        pool: Option<usize>,
        queue: &mut Queue,
        bytes: usize,
    ) -> DeviceResult<Buffer> {
        let _current = self.context.enter()?;
        let (context, on) = (self.context, queue.handle() as usize);
        let mut pointer = 0;
        // SAFETY: the pool and the stream belong to the current context.
        let status = unsafe {
            match pool {
                Some(pool) => {
                    cu::cuMemAllocFromPoolAsync(&mut pointer, bytes.max(1), pool as _, on as _)
                }
                None => cu::cuMemAlloc_v2(&mut pointer, bytes.max(1)),
            }
        };
        if status == cu::CUresult::CUDA_ERROR_OUT_OF_MEMORY {
            return Err(DeviceError::OutOfMemory(bytes));
        }
        check("cuMemAlloc", status)?;
        let buffer = Buffer::new(Address::Pointer(pointer as usize), bytes, move || {
            if let Ok(_current) = context.enter() {
                // SAFETY: it is freed once, after the work queued so far, and the stream outlives it.
                let _ = unsafe {
                    if pool.is_some() {
                        cu::cuMemFreeAsync(pointer, on as _)
                    } else {
                        cu::cuMemFree_v2(pointer)
                    }
                };
            }
        });
        Ok(trace::allocated(DeviceKind::Cuda, buffer))
    }
}

impl Device for Cuda {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn build(&self, source: &Source) -> DeviceResult<Arc<dyn Module>> {
        let nvrtc = Nvrtc::load()?;
        let identity = format!("{nvrtc}\n{}\n{}", self.info, ptx_repair::NAME);
        let load =
            |binary: &[u8]| module::Loaded::new(self.context, binary, self.info.limits.local_bytes);
        let compile = |_| {
            let binary = nvrtc.compile(source, self.architecture)?;
            Ok((load(&binary)?, Some(binary)))
        };
        let options = nvrtc.options(source, self.architecture);
        let build = Build { source, device: &self.info, identity: &identity, options: &options };
        Ok(Arc::new(build.load_or_compile(load, compile)?))
    }

    fn allocate(&self, queue: &mut Queue, bytes: usize) -> DeviceResult<Buffer> {
        self.allocate_from(self.pool, queue, bytes)
    }

    fn allocate_temporary(&self, queue: &mut Queue, bytes: usize) -> DeviceResult<Buffer> {
        self.allocate_from(self.temporaries, queue, bytes)
    }

    unsafe fn upload(&self, queue: &mut Queue, to: Address, from: &[u8]) -> DeviceResult<()> {
        let _shown = Copying::start((DeviceKind::Cuda, to), host_side(from), from.len());
        let _current = self.context.enter()?;
        // SAFETY: the caller vouches for `to`.
        let status = unsafe {
            cu::cuMemcpyHtoDAsync_v2(
                to.handle() as _,
                from.as_ptr().cast(),
                from.len(),
                stream(queue),
            )
        };
        check("cuMemcpyHtoD", status)?;
        // Pinned memory would still be read after the call has returned.
        self.finish(queue)
    }

    unsafe fn download(&self, queue: &mut Queue, to: &mut [u8], from: Address) -> DeviceResult<()> {
        let _shown = Copying::start(host_side(to), (DeviceKind::Cuda, from), to.len());
        let _current = self.context.enter()?;
        // SAFETY: the caller vouches for `from`, and the copy is waited for.
        let status = unsafe {
            cu::cuMemcpyDtoHAsync_v2(
                to.as_mut_ptr().cast(),
                from.handle() as _,
                to.len(),
                stream(queue),
            )
        };
        check("cuMemcpyDtoH", status)?;
        self.finish(queue)
    }

    unsafe fn copy(
        &self,
        queue: &mut Queue,
        to: Address,
        from: Address,
        bytes: usize,
    ) -> DeviceResult<()> {
        let _current = self.context.enter()?;
        let _shown = Copying::start((DeviceKind::Cuda, to), (DeviceKind::Cuda, from), bytes);
        // SAFETY: the caller vouches for both ranges.
        check("cuMemcpyDtoD", unsafe {
            cu::cuMemcpyDtoDAsync_v2(to.handle() as _, from.handle() as _, bytes, stream(queue))
        })
    }

    unsafe fn zero(&self, queue: &mut Queue, to: Address, bytes: usize) -> DeviceResult<()> {
        let _current = self.context.enter()?;
        // SAFETY: the caller vouches for the range.
        check("cuMemsetD8", unsafe {
            cu::cuMemsetD8Async(to.handle() as _, 0, bytes, stream(queue))
        })
    }

    fn finish(&self, queue: &mut Queue) -> DeviceResult<()> {
        let _current = self.context.enter()?;
        // SAFETY: a queue holds a valid stream.
        check("cuStreamSynchronize", unsafe { cu::cuStreamSynchronize(stream(queue)) })
    }

    fn queue_id(&self, queue: &Queue) -> u32 {
        let (context, handle) = (self.context, queue.handle() as usize);
        // A stream cannot be kept alive, so a fence after the call waits for the whole GPU.
        let drain = move || {
            if let Ok(_current) = context.enter() {
                // SAFETY: a context is current.
                _ = unsafe { cu::cuCtxSynchronize() };
            }
        };
        let key = QueueKey { backend: Backend::Cuda, device: self.number, handle };
        queue_id(key, || (self.number as u32, Arc::new(drain)))
    }
}

/// The private memory of a lane. The driver sets it aside for every lane that the GPU can hold at once.
pub(super) fn private_bytes(spare_bytes: u64, multiprocessors: usize) -> u64 {
    const RESIDENT_LANES: u64 = 2048;
    (spare_bytes / RESIDENT_LANES / multiprocessors.max(1) as u64).min(512 << 10)
}

fn stream(queue: &Queue) -> cu::CUstream {
    queue.handle().cast()
}

fn device_handle(number: usize) -> DeviceResult<cu::CUdevice> {
    let mut device = 0;
    // SAFETY: the driver is started, and writes one integer.
    check("cuDeviceGet", unsafe { cu::cuDeviceGet(&mut device, number as i32) })?;
    Ok(device)
}

/// What a GPU is, and its compute capability.
fn describe(number: usize) -> DeviceResult<(DeviceInfo, u32)> {
    let device = device_handle(number)?;
    let ask = |attribute| {
        let mut value = 0;
        // SAFETY: the driver writes one integer.
        check("cuDeviceGetAttribute", unsafe {
            cu::cuDeviceGetAttribute(&mut value, attribute, device)
        })
        .map(|()| value as u64)
    };
    let (mut name, mut version, mut memory) = ([0; 256], 0, 0);
    // SAFETY: each call writes no more than it is given, and the name ends in a null.
    let name = unsafe {
        check(
            "cuDeviceGetName",
            cu::cuDeviceGetName(name.as_mut_ptr(), name.len() as i32 - 1, device),
        )?;
        check("cuDriverGetVersion", cu::cuDriverGetVersion(&mut version))?;
        check("cuDeviceTotalMem", cu::cuDeviceTotalMem_v2(&mut memory, device))?;
        CStr::from_ptr(name.as_ptr()).to_string_lossy().into_owned()
    };
    let architecture = 10 * ask(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
        + ask(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    let compute_units = ask(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize;
    let limits = Limits {
        groups: [
            ask(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
            ask(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
            ask(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
        ],
        lanes: [
            ask(Attribute::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
            ask(Attribute::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?,
            ask(Attribute::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
        ],
        lane_count: ask(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
        local_bytes: ask(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
        private_bytes: private_bytes(memory as u64 / 2, compute_units),
        group_private_bytes: u64::MAX,
        allocation_bytes: memory as u64,
    };
    let hardware = Hardware::gpu(
        ask(Attribute::CU_DEVICE_ATTRIBUTE_WARP_SIZE)? as usize,
        ask(Attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?,
        Some(architecture as u32),
    );
    let driver = format!("CUDA {}.{}, sm_{architecture}", version / 1000, version % 1000 / 10);
    Ok((
        DeviceInfo { kind: DeviceKind::Cuda, name, driver, compute_units, limits, hardware },
        architecture as u32,
    ))
}

/// A pool of our own, so that its settings do not change those of other libraries.
fn create_pool(context: Context, number: usize) -> Option<usize> {
    let _current = context.enter().ok()?;
    let (mut pool, mut kept) = (ptr::null_mut(), POOLED_BYTES);
    // SAFETY: zero is the default of every property, and the threshold is a 64-bit integer.
    unsafe {
        let mut properties: cu::CUmemPoolProps = mem::zeroed();
        properties.allocType = cu::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
        properties.location = cu::CUmemLocation {
            type_: cu::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE,
            id: number as i32,
        };
        check("cuMemPoolCreate", cu::cuMemPoolCreate(&mut pool, &properties)).ok()?;
        let threshold = cu::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
        check(
            "cuMemPoolSetAttribute",
            cu::cuMemPoolSetAttribute(pool, threshold, (&raw mut kept).cast::<c_void>()),
        )
        .ok()?;
    }
    Some(pool as usize)
}
