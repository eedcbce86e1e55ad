//! A kernel with all its types, prepared and lowered for one device.

use std::sync::{Arc, OnceLock};

use warpwright_analyze::Totals;
use warpwright_ir::{
    ArrayKind, AxisLayout, Callable, Callables, Diagnostic, ErrorKind, Expr, Kernel, Name, NameMap,
    NameSet, Offset, Result, Shared, Type, Unit, Variable,
};
use warpwright_lower::{HostStep, Parameter, Program};

use super::code::Code;
use super::coverage::overwritten_arrays;
use super::environment::{Environment, slowly};
use super::index_checks::IndexChecks;
use super::{Executor, Signature};
use crate::device::{Device, setting};

/// What an executor makes for one set of argument types.
pub struct Variant {
    pub(super) kernel: Kernel,
    pub(super) program: Program,
    pub(super) device: Arc<dyn Device>,
    pub(super) environment: Arc<dyn Environment>,
    /// One for each of the program's parameters.
    pub(super) formals: Vec<Formal>,
    /// Whether `WARPWRIGHT_CHECK` asks every run to check its indices.
    pub(super) always_checks: bool,
    /// The value arguments that a plan depends on.
    pub(super) size_names: NameSet,
    /// Where a run keeps the value of each parameter, global temporary and host loop, in that order.
    /// The table of index checks comes next, and then the arrays' offsets.
    pub(super) cells: NameMap<usize>,
    pub(super) callables: Shared<Callables>,
    /// None if the kernel cannot be counted.
    pub(super) totals: OnceLock<Option<Totals>>,
    outputs: Vec<(Name, usize)>,
    /// By whether the code checks indices, and whether it takes offsets.
    codes: [[OnceLock<Code>; 2]; 2],
    index_checks: OnceLock<Option<IndexChecks>>,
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
        let typed = with_types(unit, signature, types)
            .for_device(device.info().hardware.compute_capability);
        let kernel = warpwright_prepare::prepare(&typed, signature.kernel()).map_err(advise)?;
        warpwright_lower::check_temporaries_are_written(&kernel)?;
        let program = warpwright_lower::lower(&kernel, &unit.callables, device.target())?;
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
            always_checks: setting("WARPWRIGHT_CHECK").is_some_and(|value| value != "0"),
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
            codes: Default::default(),
            totals: OnceLock::new(),
            index_checks: OnceLock::new(),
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
        self.code_with(None, false)
    }

    /// Its code with `checks`. OpenCL passes a buffer without an offset, so shifted code takes one for each array.
    #[inline]
    pub(super) fn code_with(
        &self,
        checks: Option<&IndexChecks>,
        is_shifted: bool,
    ) -> Result<&Code> {
        self.built(&self.codes[usize::from(checks.is_some())][usize::from(is_shifted)], || {
            if checks.is_none() && !is_shifted {
                return Code::new(self, &self.program, &self.cells);
            }
            let (kernel, callables) =
                checks.map_or((&self.kernel, &*self.callables), |it| (&it.kernel, &it.callables));
            let (mut kernel, mut cells) = (kernel.clone(), self.cells.clone());
            cells.extend(checks.map(|checks| (checks.table, self.table_cell())));
            if is_shifted {
                self.add_offsets(&mut kernel, &mut cells);
            }
            Code::new(
                self,
                &warpwright_lower::lower(&kernel, callables, self.program.target)?,
                &cells,
            )
        })
    }

    /// The checks of its indices, if any needs one.
    pub(super) fn index_checks(&self) -> Result<Option<&IndexChecks>> {
        let find = || IndexChecks::new(&self.kernel, &self.callables, self.program.target);
        Ok(self.built(&self.index_checks, find)?.as_ref())
    }

    pub(super) fn table_cell(&self) -> usize {
        self.cells.len()
    }

    /// The cell for the offset of the array in `cell`.
    pub(super) fn shift_cell(&self, cell: usize) -> usize {
        self.table_cell() + 1 + cell
    }

    /// Whether the kernel never reads the array, and stores to each of its elements.
    pub(super) fn overwrites(&self, array: Name) -> bool {
        self.overwritten.get_or_init(|| overwritten_arrays(&self.kernel)).contains(array)
    }

    pub(super) fn has_types_of(&self, other: &Self) -> bool {
        self.program.parameters == other.program.parameters
    }

    fn add_offsets(&self, kernel: &mut Kernel, cells: &mut NameMap<usize>) {
        let mut names = kernel.fresh_names();
        for (cell, &Parameter { name, array, .. }) in self.program.parameters.iter().enumerate() {
            let buffer = kernel
                .args
                .get_mut(name)
                .filter(|_| array.is_some_and(|kind| kind != ArrayKind::Image));
            if let Some(Variable { offset: Offset::At(offset), .. }) = buffer {
                let shift = names.fresh(&format!("{name}_offset"));
                *offset = offset.clone() + Expr::Var(shift);
                kernel.args.insert(Variable::value(shift, Some(self.program.index_type.into())));
                cells.insert(shift, self.shift_cell(cell));
            }
        }
    }

    /// Builds with no lock held, so that a fork meanwhile leaves none behind.
    #[inline]
    fn built<'a, T: Send>(
        &self,
        place: &'a OnceLock<T>,
        build: impl Fn() -> Result<T> + Sync,
    ) -> Result<&'a T> {
        match place.get() {
            Some(built) => Ok(built),
            None => slowly(&*self.environment, build).map(|built| place.get_or_init(|| built)),
        }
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
    let of_arrays = kernel.variables().flat_map(Variable::exprs);
    let mut names = kernel.assumptions.names();
    names.extend(program.open_bounds.iter().flat_map(|bound| bound.arguments(kernel)));
    names.extend(kernel.domains.iter().flat_map(|domain| domain.parameters()));
    for expr in of_routines.chain(of_host).chain(of_temporaries).chain(of_arrays) {
        expr.for_each(&mut |part| names.extend(part.own_name()));
    }
    names.into()
}
