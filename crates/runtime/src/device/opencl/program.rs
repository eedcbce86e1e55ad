//! Builds OpenCL programs and launches their kernels.

use std::ffi::{CString, c_void};
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use cl3::{command_queue, kernel, program};

use super::handles::{Kernel, Program};
use super::info::{is_nvidia, is_pocl};
use super::{OpenCl, failed, starter};
use crate::device::source::Build;
use crate::device::{
    Device, DeviceError, DeviceResult, Function, Grid, Launch, Module, Passing, Queue, Resources,
    Source, ptx_repair,
};

pub(super) struct Built {
    program: Program,
    device: OpenCl,
}

impl Built {
    pub(super) fn new(device: &OpenCl, source: &Source) -> DeviceResult<Self> {
        let (context, id) = device.place();
        let load = |binary: &[u8]| {
            // SAFETY: the device belongs to the context, and the cache has checked the binary.
            let created = unsafe { program::create_program_with_binary(context, &[id], &[binary]) };
            Self::finish(device, source, created.map_err(failed("clCreateProgramWithBinary"))?)
        };
        let compile = |wants_binary: bool| {
            let built = Self::compile(device, source)?;
            if source.is_cached_by_pocl && is_pocl(&device.0.info.driver) {
                return Ok((built, None));
            }
            let architecture = device.0.info.hardware.compute_capability;
            let binary = (wants_binary || architecture.is_some()).then(|| built.binary()).flatten();
            // NVIDIA's binaries are PTX.
            let ptx = binary.as_ref().zip(architecture);
            match ptx.and_then(|(ptx, architecture)| ptx_repair::repaired(ptx, architecture)) {
                Some(repaired) => Ok((load(&repaired)?, Some(repaired))),
                None => Ok((built, binary)),
            }
        };
        Build {
            source,
            device: &device.0.info,
            identity: &format!("{}\n{}", device.0.identity, ptx_repair::NAME),
            options: &source.options,
        }
        .load_or_compile(load, compile)
    }

    /// Builds the text, past the cache.
    pub(super) fn compile(device: &OpenCl, source: &Source) -> DeviceResult<Self> {
        let created = program::create_program_with_source(device.place().0, &[&source.text]);
        Self::finish(device, source, created.map_err(failed("clCreateProgramWithSource"))?)
    }

    pub(super) fn raw(&self) -> *mut c_void {
        self.program.raw()
    }

    /// Builds a newly created program.
    fn finish(device: &OpenCl, source: &Source, created: *mut c_void) -> DeviceResult<Self> {
        // SAFETY: a new program comes with one reference.
        let program = unsafe { Program::owning(created) };
        let (id, options) = (device.place().1, source.options.join(" "));
        let refuse = |log: &str| {
            source.build_error(format!("{} {options}", device.0.info.driver).trim_end().into(), log)
        };
        let options = CString::new(options.as_str())
            .map_err(|_| refuse("an option holds a null character"))?;
        if let Err(code) =
            program::build_program(program.raw(), &[id], &options, None, ptr::null_mut())
        {
            let log =
                program::get_program_build_info(program.raw(), id, program::CL_PROGRAM_BUILD_LOG);
            let log = log.map(|log| log.to_string()).unwrap_or_default();
            return Err(refuse(&format!(
                "{}\n{}",
                log.trim_end_matches(['\0', '\n', ' ']),
                failed("clBuildProgram")(code)
            )));
        }
        Ok(Self { program, device: device.clone() })
    }

    /// The program was built for one device, so the others of its context have empty binaries.
    fn binary(&self) -> Option<Vec<u8>> {
        let binaries =
            program::get_program_info(self.program.raw(), program::CL_PROGRAM_BINARIES).ok()?;
        binaries.to_vec_vec_uchar().into_iter().find(|binary| !binary.is_empty())
    }
}

impl Module for Built {
    fn function(self: Arc<Self>, name: &str) -> DeviceResult<Box<dyn Function>> {
        let missing =
            || DeviceError::Unavailable(format!("the code does not define a kernel `{name}`"));
        let created =
            kernel::create_kernel(self.program.raw(), &CString::new(name).map_err(|_| missing())?);
        let created = created.map_err(|code| match code {
            cl3::error_codes::CL_INVALID_KERNEL_NAME => missing(),
            _ => failed("clCreateKernel")(code),
        })?;
        // SAFETY: a new kernel comes with one reference.
        let kernel = unsafe { Kernel::owning(created) };
        let lanes = kernel::get_kernel_work_group_info(
            created,
            self.device.place().1,
            kernel::CL_KERNEL_WORK_GROUP_SIZE,
        );
        let device = &self.device.0.info;
        // NVIDIA's driver answers 256 for every kernel, and checks the true limit at the launch.
        let max_lanes = if is_nvidia(&device.driver) {
            device.limits.lane_count
        } else {
            lanes.map_err(failed("clGetKernelWorkGroupInfo"))?.to_size() as u64
        };
        let may_compile = AtomicBool::new(!device.hardware.is_gpu);
        Ok(Box::new(ReadyKernel {
            kernel: Mutex::new(kernel),
            max_lanes,
            may_compile,
            built: self,
        }))
    }
}

struct ReadyKernel {
    /// A `cl_kernel` holds its arguments, so one thread at a time sets them and enqueues it.
    kernel: Mutex<Kernel>,
    max_lanes: u64,
    /// PoCL compiles during a kernel's first launch, on a thread that crashes if the process exits
    /// meanwhile. Nobody else can wait for the device's own queue, so there that launch does.
    may_compile: AtomicBool,
    built: Arc<Built>,
}

impl Function for ReadyKernel {
    fn handle(&self) -> usize {
        self.kernel.lock().unwrap_or_else(PoisonError::into_inner).raw() as usize
    }

    fn max_lanes(&self) -> u64 {
        self.max_lanes
    }

    fn resources(&self) -> Resources {
        let ask = |field| {
            let device = self.built.device.place().1;
            let answer = kernel::get_kernel_work_group_info(self.handle() as _, device, field);
            answer.ok().map(|answer| answer.to_ulong())
        };
        Resources {
            registers: None,
            local_bytes: ask(kernel::CL_KERNEL_LOCAL_MEM_SIZE),
            private_bytes: ask(kernel::CL_KERNEL_PRIVATE_MEM_SIZE),
        }
    }

    unsafe fn launch(&self, queue: &mut Queue, launch: &Launch<'_>) -> DeviceResult<()> {
        if launch.grid.is_empty() {
            return Ok(());
        }
        starter().require_current("OpenCL")?;
        let kernel = self.kernel.lock().unwrap_or_else(PoisonError::into_inner);
        let (items, lanes, axes) = axes_of(launch.grid);
        let (device, range) = (&self.built.device, (&items[..axes], Some(&lanes[..axes])));
        // SAFETY: the caller vouches for the arguments, and the lock is held.
        unsafe {
            device.enqueue_kernel(kernel.raw(), queue, launch.values, launch.passing, range)
        }?;
        if queue.handle().is_null() && self.may_compile.swap(false, Ordering::Relaxed) {
            device.finish(queue)?;
        }
        Ok(())
    }
}

/// A grid's work-items, those of a group, and the number of axes that it uses.
pub(super) fn axes_of(grid: Grid) -> ([usize; 3], [usize; 3], usize) {
    let lanes = grid.lanes.map(|size| size as usize);
    let items = [0, 1, 2].map(|axis| (grid.groups[axis] as usize).saturating_mul(lanes[axis]));
    (items, lanes, items.iter().rposition(|&size| size > 1).map_or(1, |last| last + 1))
}

impl OpenCl {
    /// # Safety
    /// As for [`Function::launch`]. No other thread may use `kernel`, and `lanes` must have as many
    /// axes as `items`.
    pub(super) unsafe fn enqueue_kernel(
        &self,
        kernel: *mut c_void,
        queue: &mut Queue,
        values: &[*const c_void],
        passing: &[Passing],
        (items, lanes): (&[usize], Option<&[usize]>),
    ) -> DeviceResult<()> {
        for (index, (&value, &passing)) in (0..).zip(values.iter().zip(passing)) {
            // SAFETY: the caller vouches for the arguments.
            let set = unsafe {
                match passing {
                    Passing::Bytes(bytes) => kernel::set_kernel_arg(kernel, index, bytes, value),
                    Passing::SharedPointer => {
                        kernel::set_kernel_arg_svm_pointer(kernel, index, *value.cast())
                    }
                }
            };
            set.map_err(failed("clSetKernelArg"))?;
        }
        // SAFETY: the caller vouches for what the kernel does, and for the axes.
        self.enqueue(queue, "clEnqueueNDRangeKernel", |on, count, events| unsafe {
            command_queue::enqueue_nd_range_kernel(
                on,
                kernel,
                items.len() as u32,
                ptr::null(),
                items.as_ptr(),
                lanes.map_or(ptr::null(), <[usize]>::as_ptr),
                count,
                events,
            )
        })
    }
}
