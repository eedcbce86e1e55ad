//! OpenCL devices, in a context of our own or in the caller's.

mod handles;
mod info;
mod profiling;
mod program;
mod spares;

use std::ffi::c_void;
use std::ptr;
use std::sync::{Arc, OnceLock};

use cl3::types::{
    CL_BLOCKING, cl_command_queue, cl_context, cl_device_id, cl_event, cl_int, cl_mem, cl_uint,
};
use cl3::{command_queue as commands, context, memory};
pub use handles::Event;
use handles::{CommandQueue, Context, Memory};
pub use profiling::{KernelInfo, NdRange, ParameterInfo, ProfilingQueue};
use warpwright_trace::Backend;
use warpwright_trace::host::{HOST_QUEUE, QueueKey, queue_id};

use super::find::no_such_device;
use super::fork::Process;
use super::{
    Address, Buffer, Device, DeviceError, DeviceInfo, DeviceKind, DeviceResult, Module, ObjectInfo,
    Queue, Source,
};
use crate::trace::{self, Copying, host_side};

/// One device in one context.
#[derive(Clone)]
pub struct OpenCl(Arc<Shared>);

struct Shared {
    spares: spares::Spares,
    own_queue: OnceLock<CommandQueue>,
    context: Context,
    device: usize,
    info: DeviceInfo,
    identity: String,
}

impl OpenCl {
    /// Opens a device by its number: GPUs come first, and otherwise the platforms' order holds.
    pub fn open(number: usize) -> DeviceResult<Arc<Self>> {
        static OPENED: OnceLock<Vec<OnceLock<Arc<OpenCl>>>> = OnceLock::new();
        let devices = info::all_devices()?;
        let slots = OPENED.get_or_init(|| devices.iter().map(|_| OnceLock::new()).collect());
        let found = devices.get(number).zip(slots.get(number));
        let (&device, slot) =
            found.ok_or_else(|| no_such_device(DeviceKind::OpenCl, number, devices.len()))?;
        if let Some(opened) = slot.get() {
            return Ok(opened.clone());
        }
        let context = context::create_context(&[device], ptr::null(), None, ptr::null_mut());
        // SAFETY: a new context comes with one reference.
        let context = unsafe { Context::owning(context.map_err(failed("clCreateContext"))?) };
        let opened = Arc::new(Self::new(context, device)?);
        Ok(slot.get_or_init(|| opened).clone())
    }

    /// The first device of the caller's context, which is retained.
    ///
    /// # Safety
    /// `context` must be a valid `cl_context`.
    pub unsafe fn from_context(context: cl_context) -> DeviceResult<Self> {
        require_driver()?;
        let devices = context::get_context_info(context, context::CL_CONTEXT_DEVICES);
        let devices = devices.map_err(failed("clGetContextInfo"))?.to_vec_intptr();
        let &device = devices.first().ok_or_else(|| no_such_device(DeviceKind::OpenCl, 0, 0))?;
        // SAFETY: the caller vouches for the context.
        Self::new(unsafe { Context::retain(context) }?, device as cl_device_id)
    }

    /// The device and context of the caller's command queue. To work on that queue, use [`Queue::foreign`].
    ///
    /// # Safety
    /// `queue` must be a valid `cl_command_queue`.
    pub unsafe fn from_queue(queue: cl_command_queue) -> DeviceResult<Self> {
        // SAFETY: the caller vouches for the queue, which keeps its context alive.
        unsafe {
            let (context, device) = Self::place_of(queue)?;
            Self::new(Context::retain(context)?, device)
        }
    }

    /// The context and device of a command queue.
    ///
    /// # Safety
    /// `queue` must be a valid `cl_command_queue`.
    pub unsafe fn place_of(queue: cl_command_queue) -> DeviceResult<(cl_context, cl_device_id)> {
        require_driver()?;
        let ask = |what| {
            commands::get_command_queue_info(queue, what).map_err(failed("clGetCommandQueueInfo"))
        };
        Ok((
            ask(commands::CL_QUEUE_CONTEXT)?.to_ptr() as _,
            ask(commands::CL_QUEUE_DEVICE)?.to_ptr() as _,
        ))
    }

    /// Its context and device.
    pub fn place(&self) -> (cl_context, cl_device_id) {
        (self.0.context.raw(), self.0.device as cl_device_id)
    }

    /// One event that covers all the work on `queue` so far, even if there was none.
    pub fn completion(&self, queue: &mut Queue) -> DeviceResult<Event> {
        if queue.pending().len() != 1 {
            // SAFETY: `enqueue` supplies a valid queue and wait list.
            self.enqueue(queue, "clEnqueueMarkerWithWaitList", |on, count, events| unsafe {
                commands::enqueue_marker_with_wait_list(on, count, events)
            })?;
        }
        Ok(queue.pending().remove(0))
    }

    pub(super) fn list() -> DeviceResult<Vec<DeviceInfo>> {
        info::all_devices()?.into_iter().map(info::describe).collect()
    }

    fn new(context: Context, device: cl_device_id) -> DeviceResult<Self> {
        let (info, identity) = (info::describe(device)?, info::identity(device)?);
        Ok(Self(Arc::new(Shared {
            spares: Default::default(),
            own_queue: OnceLock::new(),
            context,
            device: device as usize,
            info,
            identity,
        })))
    }

    /// Enqueues one command behind the queue's pending events, which its own event then replaces.
    fn enqueue(
        &self,
        queue: &mut Queue,
        call: &'static str,
        command: impl FnOnce(cl_command_queue, cl_uint, *const cl_event) -> Result<cl_event, cl_int>,
    ) -> DeviceResult<()> {
        let on = self.command_queue(queue)?;
        let pending = queue.pending();
        let events = if pending.is_empty() { ptr::null() } else { pending.as_ptr().cast() };
        let event = command(on, pending.len() as cl_uint, events).map_err(failed(call))?;
        pending.clear();
        // SAFETY: a command's event comes with one reference.
        pending.push(unsafe { Event::owning(event) });
        Ok(())
    }

    fn create_buffer(&self, bytes: usize) -> DeviceResult<Memory> {
        require_driver()?;
        if bytes as u64 > self.0.info.limits.allocation_bytes {
            return Err(DeviceError::OutOfMemory(bytes));
        }
        // SAFETY: no host memory is lent, and a new buffer comes with one reference.
        unsafe {
            let buffer = memory::create_buffer(
                self.place().0,
                memory::CL_MEM_READ_WRITE,
                bytes.max(1),
                ptr::null_mut(),
            );
            Ok(Memory::owning(buffer.map_err(failed("clCreateBuffer"))?))
        }
    }

    fn command_queue(&self, queue: &Queue) -> DeviceResult<cl_command_queue> {
        starter().require_current("OpenCL")?;
        if !queue.handle().is_null() {
            return Ok(queue.handle());
        }
        if let Some(own) = self.0.own_queue.get() {
            return Ok(own.raw());
        }
        let (context, device) = self.place();
        // SAFETY: the device belongs to the context, and a new queue comes with one reference.
        let own = unsafe {
            let own = commands::create_command_queue(context, device, 0)
                .map_err(failed("clCreateCommandQueue"))?;
            CommandQueue::owning(own)
        };
        Ok(self.0.own_queue.get_or_init(|| own).raw())
    }
}

impl Device for OpenCl {
    fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    fn build(&self, source: &Source) -> DeviceResult<Arc<dyn Module>> {
        require_driver()?;
        Ok(Arc::new(program::Built::new(self, source)?))
    }

    fn allocate(&self, _: &mut Queue, bytes: usize) -> DeviceResult<Buffer> {
        let buffer = self.create_buffer(bytes)?;
        let address = Address::Object { handle: buffer.raw() as usize, offset: 0 };
        Ok(trace::allocated(DeviceKind::OpenCl, Buffer::new(address, bytes, move || drop(buffer))))
    }

    fn allocate_temporary(&self, queue: &mut Queue, bytes: usize) -> DeviceResult<Buffer> {
        if bytes < spares::SMALLEST_SPARE {
            return self.allocate(queue, bytes);
        }
        let (spares, on) = (&self.0.spares, self.command_queue(queue)? as usize);
        let memory = match spares.take(queue, on, bytes) {
            Some(spare) => spare,
            None => (self.create_buffer(bytes)?, bytes),
        };
        Ok(trace::allocated(DeviceKind::OpenCl, spares.lend(memory, on, bytes)))
    }

    unsafe fn upload(&self, queue: &mut Queue, to: Address, from: &[u8]) -> DeviceResult<()> {
        let _shown = Copying::start((DeviceKind::OpenCl, to), host_side(from), from.len());
        let (bytes, from) = (from.len(), from.as_ptr().cast::<c_void>());
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the caller vouches for `to`, and the copy blocks.
        self.enqueue(queue, "clEnqueueWriteBuffer", |on, count, events| unsafe {
            match to {
                Address::Object { handle, offset } => commands::enqueue_write_buffer(
                    on,
                    handle as _,
                    CL_BLOCKING,
                    offset,
                    bytes,
                    from,
                    count,
                    events,
                ),
                Address::Pointer(to) => commands::enqueue_svm_mem_cpy(
                    on,
                    CL_BLOCKING,
                    to as _,
                    from,
                    bytes,
                    count,
                    events,
                ),
            }
        })
    }

    unsafe fn download(&self, queue: &mut Queue, to: &mut [u8], from: Address) -> DeviceResult<()> {
        let _shown = Copying::start(host_side(to), (DeviceKind::OpenCl, from), to.len());
        let (bytes, to) = (to.len(), to.as_mut_ptr().cast::<c_void>());
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the caller vouches for `from`, and the copy blocks.
        self.enqueue(queue, "clEnqueueReadBuffer", |on, count, events| unsafe {
            match from {
                Address::Object { handle, offset } => commands::enqueue_read_buffer(
                    on,
                    handle as _,
                    CL_BLOCKING,
                    offset,
                    bytes,
                    to,
                    count,
                    events,
                ),
                Address::Pointer(from) => commands::enqueue_svm_mem_cpy(
                    on,
                    CL_BLOCKING,
                    to,
                    from as _,
                    bytes,
                    count,
                    events,
                ),
            }
        })
    }

    unsafe fn copy(
        &self,
        queue: &mut Queue,
        to: Address,
        from: Address,
        bytes: usize,
    ) -> DeviceResult<()> {
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the caller vouches for both ranges.
        unsafe {
            let (
                Address::Object { handle: target, offset: at },
                Address::Object { handle, offset },
            ) = (to, from)
            else {
                // OpenCL has no copy between a buffer and shared virtual memory.
                let mut staged = vec![0; bytes];
                self.download(queue, &mut staged, from)?;
                return self.upload(queue, to, &staged);
            };
            let _shown =
                Copying::start((DeviceKind::OpenCl, to), (DeviceKind::OpenCl, from), bytes);
            self.enqueue(queue, "clEnqueueCopyBuffer", |on, count, events| {
                commands::enqueue_copy_buffer(
                    on,
                    handle as _,
                    target as _,
                    offset,
                    at,
                    bytes,
                    count,
                    events,
                )
            })
        }
    }

    unsafe fn zero(&self, queue: &mut Queue, to: Address, bytes: usize) -> DeviceResult<()> {
        static ZEROS: [u64; 2] = [0; 2];
        if bytes == 0 {
            return Ok(());
        }
        let (pattern, width) = (
            ZEROS.as_ptr().cast(),
            1 << (to.position() | bytes | size_of_val(&ZEROS)).trailing_zeros(),
        );
        // SAFETY: the caller vouches for the range, whose start and size the pattern's width divides.
        self.enqueue(queue, "clEnqueueFillBuffer", |on, count, events| unsafe {
            match to {
                Address::Object { handle, offset } => commands::enqueue_fill_buffer(
                    on,
                    handle as _,
                    pattern,
                    width,
                    offset,
                    bytes,
                    count,
                    events,
                ),
                Address::Pointer(to) => commands::enqueue_svm_mem_fill(
                    on, to as _, pattern, width, bytes, count, events,
                ),
            }
        })
    }

    unsafe fn inspect(&self, handle: usize) -> DeviceResult<Option<ObjectInfo>> {
        let ask = |what| {
            memory::get_mem_object_info(handle as cl_mem, what)
                .map_err(failed("clGetMemObjectInfo"))
        };
        if ask(memory::CL_MEM_CONTEXT)?.to_ptr() as cl_context != self.place().0 {
            return Ok(None);
        }
        let start = match ask(memory::CL_MEM_ASSOCIATED_MEMOBJECT)?.to_ptr() {
            0 => Address::Object { handle, offset: 0 },
            parent => Address::Object {
                handle: parent as usize,
                offset: ask(memory::CL_MEM_OFFSET)?.to_size(),
            },
        };
        let is_writable = ask(memory::CL_MEM_FLAGS)?.to_ulong() & memory::CL_MEM_READ_ONLY == 0;
        Ok(Some(ObjectInfo { start, bytes: ask(memory::CL_MEM_SIZE)?.to_size(), is_writable }))
    }

    fn finish(&self, queue: &mut Queue) -> DeviceResult<()> {
        commands::finish(self.command_queue(queue)?).map_err(failed("clFinish"))
    }

    fn queue_id(&self, queue: &Queue) -> u32 {
        // Without a command queue, nothing is launched either.
        let Ok(on) = self.command_queue(queue) else { return HOST_QUEUE };
        let key = QueueKey { backend: Backend::OpenCl, device: self.0.device, handle: on as usize };
        queue_id(key, || {
            let devices = info::all_devices().unwrap_or_default();
            let number = devices.iter().position(|&device| device as usize == self.0.device);
            // SAFETY: a queue holds a valid handle.
            let kept = unsafe { CommandQueue::retain(on) }.ok();
            let drain = move || {
                if let Some(kept) = kept.as_ref().filter(|_| starter().is_current()) {
                    _ = commands::finish(kept.raw());
                }
            };
            (number.unwrap_or(0) as u32, Arc::new(drain))
        })
    }
}

/// The process that first used OpenCL.
fn starter() -> Process {
    static STARTER: OnceLock<Process> = OnceLock::new();
    *STARTER.get_or_init(Process::current)
}

fn require_driver() -> DeviceResult<()> {
    if !cl3::is_opencl_runtime_available() {
        return Err(DeviceError::Unavailable(
            "OpenCL's loader, libOpenCL.so.1, was not found: install it with a driver (such as pocl-opencl-icd), \
             or name it in OPENCL_DYLIB_PATH"
                .into(),
        ));
    }
    starter().require_current("OpenCL")
}

/// For `map_err`: names the function that returned a code.
fn failed(call: &'static str) -> impl Fn(cl_int) -> DeviceError {
    move |code| DeviceError::Driver { call, code, text: cl3::error_codes::error_text(code).into() }
}
