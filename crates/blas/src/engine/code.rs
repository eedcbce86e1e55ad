//! A kernel's source text and launch plan: all that running it needs, in a form that can be stored.

use serde::{Deserialize, Serialize};
use warpwright_emit::{Form, emit};
use warpwright_ir::{Diagnostic, Expr, Name, Result, Target};
use warpwright_lower::{HostStep, Parameter, Program, TileMap};
use warpwright_runtime::device::Source;
use warpwright_runtime::device::cpu::instruction_sets;

/// A generated kernel.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Code {
    pub name: String,
    pub text: String,
    /// What the device's compiler gets beside its own options.
    #[serde(default)]
    pub options: Vec<String>,
    /// Why it has its schedule, for dumps.
    pub reason: String,
    /// What a call keeps a cell for: the kernel's arguments, its global temporaries, and its host loops.
    pub cells: Vec<Name>,
    /// The size of an element of each array argument, if an argument for its offset follows the arrays.
    pub offset_units: Vec<i64>,
    /// The size of each global temporary.
    pub temporary_bytes: Vec<Expr>,
    pub routines: Vec<RoutineCode>,
    pub plan: Vec<PlanStep>,
}

/// One function of the text, and the size of its launch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RoutineCode {
    pub symbol: String,
    /// The cell and the size of each parameter.
    pub parameters: Vec<(usize, usize)>,
    pub groups: Vec<Expr>,
    pub lanes: Vec<Expr>,
    pub work: Expr,
    pub scratch_bytes: Expr,
    /// What follows the parameters on CUDA, whose code is not stored.
    #[serde(skip)]
    pub tile_maps: Vec<TileMap>,
    #[serde(skip)]
    pub starts_early: bool,
}

/// A [`HostStep`] whose loop is a cell.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum PlanStep {
    Launch(usize),
    Loop { cell: usize, first: Expr, last: Expr, body: Vec<PlanStep> },
}

impl Code {
    pub fn new(program: &Program, reason: &str) -> Result<Code> {
        if program.temporaries.iter().any(|temporary| temporary.initializer.is_some()) {
            return Err(Diagnostic::bug(
                "a kernel of the BLAS has a temporary with initial values",
            ));
        }
        let emitted = emit(program, Form::Loadable)?;
        let temporaries = program.temporaries.iter().map(|temporary| &temporary.parameter);
        let mut cells: Vec<Name> =
            program.parameters.iter().chain(temporaries).map(|it| it.name).collect();
        let plan = plan_of(&program.plan, &mut cells);
        let passed = |parameter: &Parameter| {
            let cell = cells.iter().position(|&name| name == parameter.name);
            let bytes = if parameter.array.is_some() {
                size_of::<usize>()
            } else {
                element_bytes(parameter) as usize
            };
            Ok((
                cell.ok_or_else(|| {
                    Diagnostic::bug(format_args!("nothing supplies `{}`", parameter.name))
                })?,
                bytes,
            ))
        };
        let routines = program.routines.iter().zip(&emitted.routines).map(|(routine, function)| {
            Ok(RoutineCode {
                symbol: function.name.clone(),
                parameters: routine.parameters.iter().map(passed).collect::<Result<_>>()?,
                groups: routine.groups.clone(),
                lanes: routine.lanes.clone(),
                work: routine.work.clone(),
                scratch_bytes: routine.scratch_bytes.clone(),
                tile_maps: routine.tile_maps.clone(),
                starts_early: routine.starts_early(),
            })
        });
        let arrays = program
            .parameters
            .iter()
            .filter(|parameter| program.target == Target::OpenCl && parameter.array.is_some());
        let sizes = program
            .temporaries
            .iter()
            .map(|it| it.length.clone() * Expr::Int(element_bytes(&it.parameter)));
        Ok(Code {
            name: program.name.to_string(),
            text: emitted.source(),
            options: if program.target == Target::C { c_options() } else { Vec::new() },
            reason: reason.into(),
            offset_units: arrays.map(element_bytes).collect(),
            temporary_bytes: sizes.collect(),
            routines: routines.collect::<Result<_>>()?,
            cells,
            plan,
        })
    }

    /// Its text, for a device to build.
    pub fn source(&self) -> Source {
        Source {
            options: self.options.clone(),
            reason: self.reason.clone(),
            is_cached_by_pocl: true,
            ..Source::new(&self.name, &self.text)
        }
    }

    /// Whether all of it is one call of one function, with the kernel's own arguments.
    pub fn is_one_call(&self) -> bool {
        let ([routine], [PlanStep::Launch(_)]) = (&self.routines[..], &self.plan[..]) else {
            return false;
        };
        routine.groups.is_empty()
            && routine.scratch_bytes == Expr::Int(0)
            && self.temporary_bytes.is_empty()
            && routine.parameters.iter().map(|&(cell, _)| cell).eq(0..routine.parameters.len())
    }
}

/// gcc 12 takes the costs of a processor without AVX-512 for AMD's and for a generic one, and then keeps
/// the operands of a micro-kernel on the stack. With Intel's costs, small products take 40% less time.
pub(super) fn c_options() -> Vec<String> {
    let options = ["-mtune=skylake-avx512", "-mprefer-vector-width=512"].map(Into::into);
    if instruction_sets().contains(&"avx512f") { options.into() } else { Vec::new() }
}

fn plan_of(steps: &[HostStep], cells: &mut Vec<Name>) -> Vec<PlanStep> {
    let step_of = |step: &HostStep| match step {
        HostStep::Launch(routine) => PlanStep::Launch(*routine),
        HostStep::Loop { name, first, last, body } => {
            let cell = cells.iter().position(|known| known == name).unwrap_or(cells.len());
            cells.extend((cell == cells.len()).then_some(name));
            PlanStep::Loop {
                cell,
                first: first.clone(),
                last: last.clone(),
                body: plan_of(body, cells),
            }
        }
    };
    steps.iter().map(step_of).collect()
}

fn element_bytes(parameter: &Parameter) -> i64 {
    parameter.ty.size().unwrap_or(0) as i64
}
