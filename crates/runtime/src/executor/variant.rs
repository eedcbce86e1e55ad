//! A kernel with all its types, prepared and lowered for one device.

use std::sync::{Arc, OnceLock};

use warpwright_ir::{
    ArrayKind, AxisLayout, Callable, Callables, Diagnostic, ErrorKind, Expr, Kernel, Name, NameMap,
    NameSet, Offset, Result, Shared, Target, Type, Unit, Variable,
};
use warpwright_lower::{HostStep, Parameter, Program};

use super::code::Code;
use super::coverage::overwritten_arrays;
use super::environment::{Environment, slowly};
use super::{Executor, Signature};
use crate::device::{Device, DeviceKind};

/// What an executor makes for one set of argument types.
pub struct Variant {
    pub(super) kernel: Kernel,
    pub(super) program: Program,
    pub(super) device: Arc<dyn Device>,
    pub(super) environment: Arc<dyn Environment>,
    /// One for each of the program's parameters.
    pub(super) formals: Vec<Formal>,
    /// The value arguments that a plan depends on.
    pub(super) size_names: NameSet,
    /// Where a run keeps the value of each parameter, global temporary and host loop, in that order.
    pub(super) cells: NameMap<usize>,
    callables: Shared<Callables>,
    outputs: Vec<(Name, usize)>,
    code: OnceLock<Code>,
    shifted_code: OnceLock<Code>,
    overwritten: OnceLock<NameSet>,
}

/// What checking a call needs to know of a parameter.
pub(super) struct Formal {
    /// Where a call holds it, unless preparing added it.
    pub(super) slot: Option<usize>,
    /// Where each axis of an array steps, if that is known.
    pub(super) axes: Option<Vec<AxisLayout>>,
}

impl Variant {
    pub(super) fn new(executor: &Executor, types: &[Option<Type>]) -> Result<Self> {
        let Executor { unit, signature, device, environment, .. } = executor;
        let kernel =
            warpwright_prepare::prepare(&with_types(unit, signature, types), signature.kernel())
                .map_err(advise)?;
        let program =
            warpwright_lower::lower(&kernel, &unit.callables, target_of(device.info().kind))?;
        let formal = |parameter: &Parameter| {
            let variable = kernel.find_variable(parameter.name)?;
            let axes = variable.rank().and_then(|_| variable.layout().ok());
            Ok(Formal { slot: signature.slot_of(variable), axes })
        };
        let temporaries = program.temporaries.iter().map(|temporary| &temporary.parameter);
        let mut cell_names: Vec<Name> =
            program.parameters.iter().chain(temporaries).map(|parameter| parameter.name).collect();
        let host_loops: NameSet =
            host_loops(&program.plan).into_iter().map(|(name, ..)| name).collect();
        cell_names.extend(host_loops.iter());
        Ok(Self {
            formals: program.parameters.iter().map(formal).collect::<Result<_>>()?,
            size_names: size_names(&kernel, &program),
            cells: cell_names.into_iter().zip(0..).collect(),
            outputs: kernel
                .args
                .iter()
                .filter(|it| it.is_output())
                .filter_map(|it| Some((it.name, signature.slot_of(it)?)))
                .collect(),
            callables: unit.callables.clone(),
            device: device.clone(),
            environment: environment.clone(),
            kernel,
            program,
            code: OnceLock::new(),
            shifted_code: OnceLock::new(),
            overwritten: OnceLock::new(),
        })
    }

    /// The typed and linearized kernel.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// Its routines and launch plan.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The name and slot of each array that a call returns, in order.
    #[inline]
    pub fn outputs(&self) -> &[(Name, usize)] {
        &self.outputs
    }

    /// Its code, which is built on first use.
    pub fn code(&self) -> Result<&Code> {
        self.built(&self.code, || Code::new(self, &self.program, &self.cells))
    }

    /// OpenCL passes a buffer without an offset. This code takes one for each array, in a cell of its own.
    pub(super) fn shifted_code(&self) -> Result<&Code> {
        self.built(&self.shifted_code, || {
            let (mut kernel, mut cells) = (self.kernel.clone(), self.cells.clone());
            let mut names = kernel.fresh_names();
            for (cell, parameter) in self.program.parameters.iter().enumerate() {
                let is_buffer = parameter.array.is_some_and(|kind| kind != ArrayKind::Image);
                if let Some(Variable { offset: Offset::At(offset), .. }) =
                    kernel.args.get_mut(parameter.name).filter(|_| is_buffer)
                {
                    let shift = names.fresh(&format!("{}_offset", parameter.name));
                    *offset = offset.clone() + Expr::Var(shift);
                    kernel
                        .args
                        .insert(Variable::value(shift, Some(self.program.index_type.into())));
                    cells.insert(shift, self.shift_cell(cell));
                }
            }
            Code::new(
                self,
                &warpwright_lower::lower(&kernel, &self.callables, self.program.target)?,
                &cells,
            )
        })
    }

    /// The cell for the offset of the array in `cell`.
    pub(super) fn shift_cell(&self, cell: usize) -> usize {
        self.cells.len() + cell
    }

    /// Whether the kernel never reads the array, and stores to each of its elements.
    pub(super) fn overwrites(&self, array: Name) -> bool {
        self.overwritten.get_or_init(|| overwritten_arrays(&self.kernel)).contains(array)
    }

    pub(super) fn has_types_of(&self, other: &Self) -> bool {
        self.program.parameters == other.program.parameters
    }

    /// Builds with no lock held, so that a fork meanwhile leaves none behind.
    fn built<'a>(
        &self,
        place: &'a OnceLock<Code>,
        build: impl Fn() -> Result<Code> + Sync,
    ) -> Result<&'a Code> {
        match place.get() {
            Some(code) => Ok(code),
            None => slowly(&*self.environment, build).map(|code| place.get_or_init(|| code)),
        }
    }
}

fn target_of(kind: DeviceKind) -> Target {
    match kind {
        DeviceKind::Cpu => Target::C,
        DeviceKind::OpenCl => Target::OpenCl,
        DeviceKind::Cuda => Target::Cuda,
    }
}

fn with_types(unit: &Unit, signature: &Signature, types: &[Option<Type>]) -> Unit {
    let mut unit = unit.clone();
    if let Some(Callable::Kernel(kernel)) = unit.callables.get_mut(&signature.kernel()) {
        for (argument, &given) in
            signature.arguments().iter().zip(types).filter(|(_, given)| given.is_some())
        {
            if let Some(variable) = kernel.args.get_mut(argument.name) {
                variable.dtype = variable.dtype.or(given);
            }
        }
    }
    unit
}

fn advise(error: Diagnostic) -> Diagnostic {
    match error.kind() {
        ErrorKind::TypeInference => {
            error.note("a plain Python number has no type: pass one such as `np.float32(2)`")
        }
        _ => error,
    }
}

/// Each loop's name and bounds.
fn host_loops(steps: &[HostStep]) -> Vec<(Name, &Expr, &Expr)> {
    let loops = steps.iter().flat_map(|step| match step {
        HostStep::Launch(_) => Vec::new(),
        HostStep::Loop { name, first, last, body } => {
            [vec![(*name, first, last)], host_loops(body)].concat()
        }
    });
    loops.collect()
}

fn size_names(kernel: &Kernel, program: &Program) -> NameSet {
    let of_routines = program.routines.iter().flat_map(|routine| {
        let lengths =
            routine.declarations.iter().filter_map(|declaration| declaration.length.as_ref());
        routine
            .groups
            .iter()
            .chain(&routine.lanes)
            .chain([&routine.work, &routine.scratch_bytes])
            .chain(lengths)
    });
    let of_host = host_loops(&program.plan).into_iter().flat_map(|(_, first, last)| [first, last]);
    let of_temporaries = program.temporaries.iter().map(|temporary| &temporary.length);
    let of_arrays = kernel.args.iter().flat_map(|array| array.exprs());
    let mut names = kernel.assumptions.names();
    names.extend(kernel.domains.iter().flat_map(|domain| domain.parameters()));
    for expr in of_routines.chain(of_host).chain(of_temporaries).chain(of_arrays) {
        expr.for_each(&mut |part| names.extend(part.own_name()));
    }
    names.into()
}
