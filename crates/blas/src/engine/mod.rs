//! [`Blas`]: the kernels of one device, and the running of calls.

mod code;
mod generate;
mod loaded;
mod sinks;
mod staging;
mod table;
mod workspace;

use std::sync::Arc;

use warpwright_runtime::device::Queue;
use warpwright_runtime::{Device, open_device};

use self::generate::Generator;
use self::loaded::Loaded;
use self::sinks::{OnHost, OnQueue};
use self::table::Table;
use crate::catalog::{KernelId, Processor};
use crate::select::select;
use crate::{Call, Result};

/// The BLAS on one device. Threads may share it. Each kernel is built when a call first needs it,
/// and is released when this is dropped.
pub struct Blas {
    processor: Processor,
    kernels: Table<Loaded>,
    device: Arc<dyn Device>,
}

impl Blas {
    /// The BLAS on `device`.
    pub fn new(device: Arc<dyn Device>) -> Blas {
        Blas {
            processor: Processor::of(device.info()),
            kernels: Table::new(KernelId::COUNT),
            device,
        }
    }

    /// The BLAS on `cpu`, `cuda`, `cuda:N`, `opencl` or `opencl:N`.
    pub fn open(device: &str) -> Result<Blas> {
        Ok(Blas::new(open_device(device)?))
    }

    /// Where it runs.
    pub fn device(&self) -> &Arc<dyn Device> {
        &self.device
    }

    /// Checks `call` and puts it on `queue`. On the CPU it has ended on return.
    ///
    /// # Safety
    /// The operands must be memory of this device that holds what the call describes, and must stay
    /// alive until it has ended. What it writes must overlap no other operand.
    pub unsafe fn enqueue(&self, call: &Call, queue: &mut Queue) -> Result {
        call.check()?;
        match self.processor {
            Processor::Host => select(call, &mut OnHost(self)),
            _ => select(call, &mut OnQueue { blas: self, queue }),
        }
    }

    /// Checks and does a call whose operands are in the host's memory. Any other device than the CPU
    /// works on copies.
    ///
    /// It is inlined, so that all decisions on a constant routine and precision vanish.
    ///
    /// # Safety
    /// The operands must be host memory that holds what the call describes. What it writes must overlap
    /// no other operand.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn run_on_host(&self, call: &Call) -> Result {
        call.check()?;
        if self.processor == Processor::Host {
            return select(call, &mut OnHost(self));
        }
        std::hint::cold_path();
        // SAFETY: the caller vouches for the operands.
        unsafe { staging::run_on_copies(self, *call) }
    }

    #[inline]
    fn kernel(&self, id: KernelId) -> Result<&Loaded> {
        self.kernels.get(id.index()).map_or_else(|| self.load(id), Ok)
    }

    /// Holds no lock, so that a fork meanwhile leaves none behind. Threads that meet here each build the kernel.
    #[cold]
    fn load(&self, id: KernelId) -> Result<&Loaded> {
        let code = Generator::for_device(&*self.device).generate(id)?.code;
        let module = self.device.build(&code.source())?;
        Ok(self.kernels.insert(id.index(), Loaded::new(code, &module, self.processor)?))
    }
}
