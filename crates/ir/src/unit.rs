//! Kernels and the functions that they call.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Diagnostic, ErrorKind, Foreign, Kernel, Name, NameSet, Result, Shared};

/// What calls may name, beside rules and built-in functions.
pub type Callables = BTreeMap<Name, Callable>;

/// The longest chain of kernels that call each other.
const MOST_CALL_DEPTH: usize = 64;

/// Kernels and functions by name. Users call its entry points; those call the rest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Unit {
    /// Its kernels and functions.
    pub callables: Shared<Callables>,
    /// The kernels that users may call.
    pub entrypoints: NameSet,
}

/// Something that a statement can call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Callable {
    /// A kernel, called on sub-arrays.
    Kernel(Kernel),
    /// A user's function, which offers [`Function`](crate::Function).
    Function(Foreign),
}

impl Unit {
    /// The unit as it is prepared for a device that has sub-group shuffles, or for one without.
    pub fn with_shuffles(mut self, has_shuffles: bool) -> Unit {
        for callable in self.callables.values_mut() {
            if let Callable::Kernel(kernel) = callable {
                kernel.settings.has_shuffles = Some(has_shuffles);
            }
        }
        self
    }

    /// The unit as it is prepared and lowered for an NVIDIA GPU of this compute capability, or for
    /// any other device.
    pub fn for_device(mut self, compute_capability: Option<u32>) -> Unit {
        for callable in self.callables.values_mut() {
            if let Callable::Kernel(kernel) = callable {
                kernel.settings.options.compute_capability = compute_capability;
            }
        }
        self.with_shuffles(compute_capability.is_some())
    }

    /// Its kernels, by name.
    pub fn kernels(&self) -> impl Iterator<Item = &Kernel> {
        self.callables.values().filter_map(|callable| match callable {
            Callable::Kernel(kernel) => Some(kernel),
            Callable::Function(_) => None,
        })
    }

    /// The kernel called `name`, or an error that suggests the nearest.
    pub fn kernel(&self, name: Name) -> Result<&Kernel> {
        match self.callables.get(&name) {
            Some(Callable::Kernel(kernel)) => Ok(kernel),
            _ => {
                Err(Diagnostic::unknown("kernel", &name, self.kernels().map(|kernel| kernel.name)))
            }
        }
    }

    /// The entry point, if there is exactly one.
    pub fn default_entrypoint(&self) -> Result<&Kernel> {
        match self.entrypoints[..] {
            [name] => self.kernel(name),
            [] => Err(Diagnostic::error("the translation unit has no entry point")
                .help("name one with `with_entrypoints`")),
            _ => Err(Diagnostic::error(format!(
                "there are several entry points: {}",
                self.entrypoints
            ))
            .help("choose one with `entrypoint=`")),
        }
    }

    /// A copy in which `kernel` is added, or replaces the one of its name.
    pub fn with_kernel(&self, kernel: Kernel) -> Unit {
        let mut unit = self.clone();
        unit.callables.insert(kernel.name, Callable::Kernel(kernel));
        unit
    }

    /// A copy in which `change` has replaced each kernel.
    pub fn map_kernels(&self, mut change: impl FnMut(&Kernel) -> Result<Kernel>) -> Result<Unit> {
        self.with_kernels_changed(&mut change)
    }

    /// One copy of this code serves all steps, so that it stays in the processor's caches.
    fn with_kernels_changed(
        &self,
        change: &mut dyn FnMut(&Kernel) -> Result<Kernel>,
    ) -> Result<Unit> {
        let mut callables = Callables::new();
        for (&name, callable) in self.callables.iter() {
            let changed = match callable {
                Callable::Kernel(kernel) => Callable::Kernel(change(kernel)?),
                Callable::Function(_) => callable.clone(),
            };
            callables.insert(name, changed);
        }
        Ok(Unit { callables: callables.into(), entrypoints: self.entrypoints.clone() })
    }
}

/// The unit whose only entry point is this kernel.
impl From<Kernel> for Unit {
    fn from(kernel: Kernel) -> Unit {
        let mut unit = Unit { entrypoints: NameSet::from([kernel.name]), ..Unit::default() };
        unit.callables.insert(kernel.name, Callable::Kernel(kernel));
        unit
    }
}

/// Refuses a call of `callee` that lies inside `callers` others, if those are too many.
pub fn check_call_depth(callee: Name, callers: usize) -> Result<()> {
    if callers < MOST_CALL_DEPTH {
        return Ok(());
    }
    let message = format!(
        "`{callee}` calls itself, or kernels call each other more than {MOST_CALL_DEPTH} deep"
    );
    Err(Diagnostic::new(ErrorKind::Limit, message))
}
