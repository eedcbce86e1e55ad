//! [`Blas`]: the kernels of one device, and the running of calls.

mod at_once;
mod builds;
mod code;
mod float_environment;
mod generate;
mod loaded;
mod precompiled;
mod sinks;
mod staging;
mod table;
mod workspace;

use std::path::Path;
use std::sync::Arc;

use warpwright_runtime::device::{Queue, setting};
use warpwright_runtime::trace::{self, Work};
use warpwright_runtime::{Device, open_device};

use self::at_once::PlainFunctions;
use self::builds::Builds;
pub(crate) use self::code::{Code, PlanStep};
pub(crate) use self::generate::{Generator, Tuning, proposals};
use self::precompiled::Precompiled;
pub use self::precompiled::precompile;
use self::sinks::{OnHost, OnQueue};
use self::table::Table;
use crate::catalog::{KernelId, Processor};
use crate::select::select;
use crate::{Call, Result};

/// The device that `WARPWRIGHT_BLAS_DEVICE` names, or else `cpu`.
pub fn default_device() -> String {
    setting("WARPWRIGHT_BLAS_DEVICE").map_or_else(|| "cpu".into(), |name| name.trim().into())
}

/// The BLAS on one device. Threads may share it. Each kernel is built when a call first needs it,
/// and is released when this is dropped.
pub struct Blas {
    processor: Processor,
    kernels: Table<Builds>,
    shaped: Table<Table<Builds>>,
    plain_functions: PlainFunctions,
    device: Arc<dyn Device>,
    precompiled: Precompiled,
}

impl Blas {
    /// The BLAS on `device`.
    pub fn new(device: Arc<dyn Device>) -> Blas {
        let processor = Processor::of(device.info().kind, &device.info().hardware);
        Blas {
            processor,
            kernels: Table::new(KernelId::COUNT),
            shaped: Table::new(KernelId::COUNT),
            plain_functions: PlainFunctions::new(),
            device,
            precompiled: Precompiled::default(),
        }
    }

    /// The BLAS on `cpu`, `cuda`, `cuda:N`, `opencl` or `opencl:N`.
    pub fn open(device: &str) -> Result<Blas> {
        Ok(Blas::new(open_device(device)?))
    }

    /// The same with the CPU kernels that [`precompile`] has left in `folder`, as far as this processor
    /// can run them. Other devices, and a missing folder, change nothing.
    #[must_use]
    pub fn with_precompiled(self, folder: &Path) -> Blas {
        match self.processor {
            Processor::Host => Blas { precompiled: Precompiled::in_folder(folder), ..self },
            _ => self,
        }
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
        let launch = |queue: &mut Queue| match self.processor {
            Processor::Host => select(call, &mut OnHost(self)),
            _ => select(call, &mut OnQueue { blas: self, queue }),
        };
        let name = if trace::is_on() { call.name() } else { String::new() };
        trace::kernel(
            &name,
            &*self.device,
            queue,
            || Work::new(call.operations(), call.bytes()),
            launch,
        )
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
        if self.processor == Processor::Host && !trace::is_on() {
            return select(call, &mut OnHost(self));
        }
        std::hint::cold_path();
        // SAFETY: the caller vouches for the operands.
        unsafe { self.run_on_host_slowly(*call) }
    }

    #[inline(never)]
    unsafe fn run_on_host_slowly(&self, call: Call) -> Result {
        // SAFETY: the caller vouches for the operands, and has checked the call.
        unsafe {
            match self.processor {
                Processor::Host => self.enqueue(&call, &mut Queue::default()),
                _ => staging::run_on_copies(self, call),
            }
        }
    }
}
