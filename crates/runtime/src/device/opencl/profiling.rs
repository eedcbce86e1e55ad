//! What profiling a user's own OpenCL C needs: timed commands, ranges and kernels' descriptions.

use std::ffi::c_void;
use std::sync::Arc;

use cl3::types::cl_buffer_region;
use cl3::{command_queue as commands, device as devices, event, kernel, memory, platform, program};
use serde::{Deserialize, Serialize};

use super::handles::{CommandQueue, Kernel, Memory};
use super::program::{Built, axes_of};
use super::{OpenCl, failed, info};
use crate::device::{
    Address, Buffer, DeviceError, DeviceResult, Function, Grid, Passing, Queue, Source,
};

/// The work-items of a launch as OpenCL counts them, along one to three axes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct NdRange {
    /// All work-items.
    #[serde(rename = "gsize")]
    pub global: Vec<usize>,
    /// Those of one group, unless the driver chooses.
    #[serde(rename = "lsize")]
    pub local: Option<Vec<usize>>,
}

/// A command queue that records when each command starts and ends.
pub struct ProfilingQueue {
    queue: Queue,
    _owner: CommandQueue,
}

/// What the driver tells of a kernel.
#[derive(Clone, Debug)]
pub struct KernelInfo {
    /// Its name.
    pub name: String,
    /// Its parameters.
    pub parameters: Vec<ParameterInfo>,
    /// Its `reqd_work_group_size`.
    pub required_group: Option<[u64; 3]>,
}

/// What the driver tells of a parameter.
#[derive(Clone, Debug)]
pub struct ParameterInfo {
    /// Its name.
    pub name: String,
    /// Its type as the source spells it, without qualifiers.
    pub type_name: String,
    /// `global`, `constant`, `local` or `private`.
    pub space: &'static str,
    /// Whether it points to `const`.
    pub is_const: bool,
}

impl NdRange {
    /// The range that a grid is launched as.
    pub fn of(grid: Grid) -> NdRange {
        let (items, lanes, axes) = axes_of(grid);
        NdRange { global: items[..axes].into(), local: Some(lanes[..axes].into()) }
    }

    /// The number of work-items.
    pub fn items(&self) -> usize {
        self.global.iter().fold(1, |items, &size| items.saturating_mul(size))
    }
}

impl OpenCl {
    /// Opens a device by its platform's position and its own, in the order that the loader lists them.
    pub fn on_platform(platform: usize, device: usize) -> DeviceResult<Arc<Self>> {
        let all = info::all_devices()?;
        let missing = |what: String, count: usize| {
            DeviceError::Unavailable(format!("there is no {what}: found {count}, numbered from 0"))
        };
        let platforms = platform::get_platform_ids().map_err(failed("clGetPlatformIDs"))?;
        let &id = platforms
            .get(platform)
            .ok_or_else(|| missing(format!("OpenCL platform {platform}"), platforms.len()))?;
        let own = devices::get_device_ids(id, devices::CL_DEVICE_TYPE_ALL).unwrap_or_default();
        let number = own.get(device).and_then(|wanted| all.iter().position(|it| it == wanted));
        let what = format!("device {device} on OpenCL platform {platform}");
        Self::open(number.ok_or_else(|| missing(what, own.len()))?)
    }

    /// A new queue whose commands are timed.
    pub fn profiling_queue(&self) -> DeviceResult<ProfilingQueue> {
        let (context, device) = self.place();
        // SAFETY: the device belongs to the context, a new queue comes with one reference, and
        // OpenCL's buffers do not depend on a queue.
        unsafe {
            let raw = commands::create_command_queue(
                context,
                device,
                commands::CL_QUEUE_PROFILING_ENABLE,
            )
            .map_err(failed("clCreateCommandQueue"))?;
            Ok(ProfilingQueue { queue: Queue::foreign(raw), _owner: CommandQueue::owning(raw) })
        }
    }

    /// As [`Function::launch`], but on exactly the axes of `range`, whose groups may be left open.
    ///
    /// # Safety
    /// As for that. `function` must be of this device, and no other thread may be using it.
    pub unsafe fn launch_range(
        &self,
        function: &dyn Function,
        queue: &mut Queue,
        values: &[*const c_void],
        passing: &[Passing],
        range: &NdRange,
    ) -> DeviceResult<()> {
        let (items, lanes) = (&range.global[..], range.local.as_deref());
        if lanes.is_some_and(|lanes| lanes.len() != items.len()) {
            return Err(DeviceError::Limit("a range and its groups differ in their axes".into()));
        }
        // SAFETY: the caller vouches for the rest.
        unsafe {
            self.enqueue_kernel(function.handle() as _, queue, values, passing, (items, lanes))
        }
    }

    /// A buffer that shares `bytes` of `whole`. `origin` must suit the device's alignment.
    pub fn part_of(&self, whole: &Buffer, origin: usize, bytes: usize) -> DeviceResult<Buffer> {
        let region = cl_buffer_region { origin, size: bytes.max(1) };
        // SAFETY: the driver checks the region, and a new buffer comes with one reference.
        let part = unsafe {
            let part = memory::create_sub_buffer(
                whole.address().handle() as _,
                memory::CL_MEM_READ_WRITE,
                memory::CL_BUFFER_CREATE_TYPE_REGION,
                (&raw const region).cast(),
            );
            Memory::owning(part.map_err(failed("clCreateSubBuffer"))?)
        };
        let address = Address::Object { handle: part.raw() as usize, offset: 0 };
        Ok(Buffer::new(address, bytes, move || drop(part)))
    }

    /// The kernels in `source`. Binaries need not keep these facts, so it is always compiled.
    pub fn describe_kernels(&self, source: &Source) -> DeviceResult<Vec<KernelInfo>> {
        let mut source = source.clone();
        source.options.push("-cl-kernel-arg-info".into());
        let built = Built::compile(self, &source)?;
        // Asking for no kernels at all is an error in some drivers.
        let count = program::get_program_info(built.raw(), program::CL_PROGRAM_NUM_KERNELS);
        if count.is_ok_and(|count| count.to_size() == 0) {
            return Ok(Vec::new());
        }
        let kernels = kernel::create_kernels_in_program(built.raw())
            .map_err(failed("clCreateKernelsInProgram"))?;
        // SAFETY: each new kernel comes with one reference.
        let kernels: Vec<_> =
            kernels.into_iter().map(|raw| unsafe { Kernel::owning(raw) }).collect();
        kernels.iter().map(|kernel| self.describe_kernel(kernel)).collect()
    }

    fn describe_kernel(&self, of: &Kernel) -> DeviceResult<KernelInfo> {
        let ask = |what| kernel::get_kernel_info(of.raw(), what).map_err(failed("clGetKernelInfo"));
        let required = kernel::CL_KERNEL_COMPILE_WORK_GROUP_SIZE;
        let required = kernel::get_kernel_work_group_info(of.raw(), self.place().1, required)
            .map_err(failed("clGetKernelWorkGroupInfo"))?;
        let positions = 0..ask(kernel::CL_KERNEL_NUM_ARGS)?.to_uint();
        Ok(KernelInfo {
            name: info::text(ask(kernel::CL_KERNEL_FUNCTION_NAME)?),
            parameters: positions.map(|at| describe_parameter(of, at)).collect::<Result<_, _>>()?,
            required_group: match required.to_vec_size()[..] {
                [x, y, z] if x > 0 => Some([x, y, z].map(|size| size as u64)),
                _ => None,
            },
        })
    }
}

fn describe_parameter(of: &Kernel, position: u32) -> DeviceResult<ParameterInfo> {
    let ask = |what| {
        kernel::get_kernel_arg_info(of.raw(), position, what).map_err(failed("clGetKernelArgInfo"))
    };
    let qualifiers = ask(kernel::CL_KERNEL_ARG_TYPE_QUALIFIER)?.to_ulong();
    Ok(ParameterInfo {
        name: info::text(ask(kernel::CL_KERNEL_ARG_NAME)?),
        type_name: info::text(ask(kernel::CL_KERNEL_ARG_TYPE_NAME)?),
        space: match ask(kernel::CL_KERNEL_ARG_ADDRESS_QUALIFIER)?.to_uint() {
            kernel::CL_KERNEL_ARG_ADDRESS_GLOBAL => "global",
            kernel::CL_KERNEL_ARG_ADDRESS_CONSTANT => "constant",
            kernel::CL_KERNEL_ARG_ADDRESS_LOCAL => "local",
            _ => "private",
        },
        is_const: qualifiers & u64::from(kernel::CL_KERNEL_ARG_TYPE_CONST) != 0,
    })
}

impl ProfilingQueue {
    /// The queue to give work to.
    pub fn queue(&mut self) -> &mut Queue {
        &mut self.queue
    }

    /// The seconds that the device spent on the last command, which must have finished.
    pub fn last_seconds(&mut self) -> DeviceResult<f64> {
        let Some(last) = self.queue.pending().last() else { return Ok(0.0) };
        let ask = |when| {
            let time = event::get_event_profiling_info(last.raw(), when);
            time.map(|time| time.to_ulong()).map_err(failed("clGetEventProfilingInfo"))
        };
        let start = ask(event::CL_PROFILING_COMMAND_START)?;
        Ok(ask(event::CL_PROFILING_COMMAND_END)?.saturating_sub(start) as f64 * 1e-9)
    }
}
