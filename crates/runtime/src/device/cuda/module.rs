//! Loads CUDA binaries and launches their kernels.

use std::ffi::CString;
use std::sync::Arc;
use std::{mem, ptr};

use cudarc::driver::sys as cu;

use super::context::{Context, can_start_early, check};
use super::stream;
use crate::device::{
    DeviceError, DeviceResult, Function, Launch, Module, Queue, Resources, ptx_repair,
};

pub(super) struct Loaded {
    context: Context,
    handle: usize,
    /// The local memory that the device can give a group.
    local_bytes: u64,
}

impl Loaded {
    pub(super) fn new(context: Context, binary: &[u8], local_bytes: u64) -> DeviceResult<Self> {
        let _current = context.enter()?;
        let mut handle = ptr::null_mut();
        // SAFETY: the binary is NVRTC's whole output. PTX keeps its closing null when it is edited.
        let status = unsafe { cu::cuModuleLoadData(&mut handle, binary.as_ptr().cast()) };
        if status == cu::CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION
            && let Some(older) = ptx_repair::with_older_version(binary)
        {
            return Self::new(context, &older, local_bytes);
        }
        check("cuModuleLoadData", status)?;
        Ok(Self { context, handle: handle as usize, local_bytes })
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        if let Ok(_current) = self.context.enter() {
            // SAFETY: no function of the module is left, and its launches are waited for.
            let _ = unsafe {
                (cu::cuCtxSynchronize(), cu::cuModuleUnload(self.handle as cu::CUmodule))
            };
        }
    }
}

impl Module for Loaded {
    fn function(self: Arc<Self>, name: &str) -> DeviceResult<Box<dyn Function>> {
        let missing = || {
            DeviceError::Unavailable(format!(
                "the code does not define an `extern \"C\"` kernel `{name}`"
            ))
        };
        let symbol = CString::new(name).map_err(|_| missing())?;
        let _current = self.context.enter()?;
        let (mut handle, mut max_lanes) = (ptr::null_mut(), 0);
        // SAFETY: the module is loaded, and each call writes one value.
        unsafe {
            match cu::cuModuleGetFunction(&mut handle, self.handle as cu::CUmodule, symbol.as_ptr())
            {
                cu::CUresult::CUDA_ERROR_NOT_FOUND => return Err(missing()),
                status => check("cuModuleGetFunction", status)?,
            }
            let attribute = cu::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
            check("cuFuncGetAttribute", cu::cuFuncGetAttribute(&mut max_lanes, attribute, handle))?;
        }
        let kernel = Kernel { handle: handle as usize, max_lanes: max_lanes as u64, module: self };
        kernel.allow_all_local_memory()?;
        Ok(Box::new(kernel))
    }
}

struct Kernel {
    handle: usize,
    max_lanes: u64,
    module: Arc<Loaded>,
}

impl Kernel {
    /// Without this, a launch can give a group only 48 KiB. The context must be current.
    fn allow_all_local_memory(&self) -> DeviceResult<()> {
        let spare =
            self.module.local_bytes.saturating_sub(self.resources().local_bytes.unwrap_or(0));
        let attribute = cu::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the module is loaded.
        check("cuFuncSetAttribute", unsafe {
            cu::cuFuncSetAttribute(self.handle as cu::CUfunction, attribute, spare as i32)
        })
    }
}

impl Function for Kernel {
    fn handle(&self) -> usize {
        self.handle
    }

    fn max_lanes(&self) -> u64 {
        self.max_lanes
    }

    fn resources(&self) -> Resources {
        let ask = |attribute| {
            let (_current, mut value) = (self.module.context.enter().ok()?, 0);
            // SAFETY: the module is loaded, and the call writes one value.
            let status = unsafe {
                cu::cuFuncGetAttribute(&mut value, attribute, self.handle as cu::CUfunction)
            };
            check("cuFuncGetAttribute", status).ok().and(u64::try_from(value).ok())
        };
        Resources {
            registers: ask(cu::CUfunction_attribute::CU_FUNC_ATTRIBUTE_NUM_REGS),
            local_bytes: ask(cu::CUfunction_attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
            private_bytes: ask(cu::CUfunction_attribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
        }
    }

    unsafe fn launch(&self, queue: &mut Queue, launch: &Launch<'_>) -> DeviceResult<()> {
        if launch.grid.is_empty() {
            return Ok(());
        }
        let _current = self.module.context.enter()?;
        // The driver refuses the largest size, so one that does not fit is never cut short.
        let narrow = |size: u64| u32::try_from(size).unwrap_or(u32::MAX);
        let ([gx, gy, gz], [lx, ly, lz]) =
            (launch.grid.groups.map(narrow), launch.grid.lanes.map(narrow));
        let (function, shared) =
            (self.handle as cu::CUfunction, narrow(launch.scratch_bytes as u64));
        let values = launch.values.as_ptr().cast_mut().cast();
        if launch.starts_early && can_start_early() {
            // SAFETY: zero is a value of each attribute.
            let mut early: cu::CUlaunchAttribute = unsafe { mem::zeroed() };
            early.id =
                cu::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
            early.value.programmaticStreamSerializationAllowed = 1;
            let config = cu::CUlaunchConfig {
                gridDimX: gx,
                gridDimY: gy,
                gridDimZ: gz,
                blockDimX: lx,
                blockDimY: ly,
                blockDimZ: lz,
                sharedMemBytes: shared,
                hStream: stream(queue),
                attrs: &mut early,
                numAttrs: 1,
            };
            // SAFETY: the caller vouches for the arguments, and that the kernel waits.
            return check("cuLaunchKernelEx", unsafe {
                cu::cuLaunchKernelEx(&config, function, values, ptr::null_mut())
            });
        }
        // SAFETY: the caller vouches for the arguments, which the driver copies.
        check("cuLaunchKernel", unsafe {
            cu::cuLaunchKernel(
                function,
                gx,
                gy,
                gz,
                lx,
                ly,
                lz,
                shared,
                stream(queue),
                values,
                ptr::null_mut(),
            )
        })
    }
}
