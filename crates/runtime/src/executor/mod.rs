//! Runs kernels: builds one variant for each set of argument types, checks each call, and launches it.
//!
//! [`Executor::run`] is the safe interface. Bindings describe their arrays in a [`Call`], ask for its
//! [`Plan`], allocate the outputs that it lists, and run it in a [`Frame`].

mod arguments;
mod arrays;
mod call;
mod cell;
mod choice;
mod code;
mod coverage;
mod device_array;
mod environment;
mod index_checks;
mod launches;
mod layout;
mod overflow;
mod plan;
mod resident;
mod run;
mod signature;
mod staging;
mod variant;
mod work;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use arguments::{Arguments, Element, Outputs};
pub use arrays::PlannedArray;
pub use call::{ArrayView, Call, Place};
pub use choice::{Alternative, Choice};
pub use code::Code;
pub use device_array::DeviceArray;
pub use environment::{Environment, Terminal};
pub use launches::check_launches;
pub use layout::Layout;
pub use plan::Plan;
pub use resident::Resident;
pub use run::Frame;
pub use signature::{Argument, Part, Signature};
pub use variant::Variant;
use warpwright_ir::{Diagnostic, ErrorKind, Name, Result, Target, Type, Unit};

use crate::device::cpu::{Compiler, Cpu};
use crate::device::{Device, DeviceError};

/// Calls that alternate between more shapes than this are checked anew each time.
const RECENT_PLANS: usize = 16;

/// By the types that calls gave to the untyped arguments.
type Variants = Vec<(Vec<Option<Type>>, Arc<Variant>)>;

/// One kernel on one device. It can be shared between threads.
pub struct Executor {
    unit: Unit,
    signature: Signature,
    device: Arc<dyn Device>,
    environment: Arc<dyn Environment>,
    variants: Mutex<Variants>,
    recent_plans: Mutex<Vec<Arc<Plan>>>,
}

impl Executor {
    /// An executor for the unit's only entry point. Nothing is compiled before the first call.
    pub fn new(unit: &Unit, device: Arc<dyn Device>) -> Result<Self> {
        Self::for_entrypoint(unit, unit.default_entrypoint()?.name, device)
    }

    /// An executor for the kernel called `entrypoint`.
    pub fn for_entrypoint(
        unit: &Unit,
        entrypoint: Name,
        mut device: Arc<dyn Device>,
    ) -> Result<Self> {
        let kernel = unit.kernel(entrypoint)?;
        if let (Target::C, Some(command)) = (device.target(), &kernel.settings.compiler.command) {
            let command = shlex::split(command).unwrap_or_else(|| vec![command.clone()]);
            device = Arc::new(Cpu::new(Compiler { command, ..Compiler::default() }));
        }
        Ok(Self {
            unit: unit.clone(),
            signature: Signature::of(kernel)?,
            device,
            environment: Arc::new(Terminal),
            variants: Mutex::default(),
            recent_plans: Mutex::default(),
        })
    }

    /// The same executor inside a program with its own console or interpreter lock.
    #[must_use]
    pub fn within(self, environment: Arc<dyn Environment>) -> Self {
        Self { environment, ..self }
    }

    /// Where it runs.
    pub fn device(&self) -> &Arc<dyn Device> {
        &self.device
    }

    /// What a call may pass.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// Solves the call's sizes, checks its arguments and builds the code that it needs.
    ///
    /// The answer is remembered, so a call with the same types, shapes and sizes costs one comparison.
    #[inline]
    pub fn plan(&self, call: &Call) -> Result<Arc<Plan>> {
        // Never waiting for this lock keeps calls apart, and keeps a forked child safe from it.
        let recent = self.recent_plans.try_lock().ok();
        match recent.and_then(|plans| plans.iter().find(|plan| plan.serves(call)).cloned()) {
            Some(plan) => Ok(plan),
            None => self.plan_anew(call),
        }
    }

    #[cold]
    fn plan_anew(&self, call: &Call) -> Result<Arc<Plan>> {
        self.signature.require_inputs(call)?;
        let variant = self.variant(&self.signature.open_types(call))?;
        let plan = Arc::new(Plan::new(variant, call)?);
        if let Ok(mut plans) = self.recent_plans.try_lock() {
            plans.truncate(RECENT_PLANS - 1);
            plans.insert(0, plan.clone());
        }
        Ok(plan)
    }

    /// The kernel with these types for its untyped arguments, one for each of the signature's.
    pub fn variant(&self, types: &[Option<Type>]) -> Result<Arc<Variant>> {
        if let Some((_, known)) = self.variants().iter().find(|(given, _)| given == types) {
            return Ok(known.clone());
        }
        let new = environment::slowly(&*self.environment, || Variant::new(self, types))?;
        // Passing an output or leaving it to inference often gives the same types, and so the same code.
        let mut variants = self.variants();
        let same = variants.iter().map(|(_, known)| known).find(|known| known.has_types_of(&new));
        let variant = same.cloned().unwrap_or_else(|| Arc::new(new));
        variants.push((types.to_vec(), variant.clone()));
        Ok(variant)
    }

    fn variants(&self) -> MutexGuard<'_, Variants> {
        self.variants.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl From<DeviceError> for Diagnostic {
    fn from(error: DeviceError) -> Self {
        let kind = match error {
            DeviceError::Build { .. } | DeviceError::Io { .. } => ErrorKind::Build,
            DeviceError::Limit(_) => ErrorKind::Limit,
            DeviceError::Unavailable(_)
            | DeviceError::OutOfMemory(_)
            | DeviceError::Driver { .. } => ErrorKind::Device,
        };
        Diagnostic::new(kind, error.to_string())
    }
}

fn wrong_type(message: String) -> Diagnostic {
    Diagnostic::new(ErrorKind::Type, message)
}

fn wrong_value(message: String) -> Diagnostic {
    Diagnostic::new(ErrorKind::Value, message)
}
