//! Sums of products in numpy's notation, as kernels for the recipes.
//!
//! A plan fixes the shapes and strides of its operands. Its kernels see each array through a view
//! that has one axis for each loop, so diagonals, broadcasting and axes that merge leave no trace
//! in their indices.

mod kernel;
mod notation;
mod order;

use std::sync::Arc;

use warpwright_ir::{Diagnostic, ErrorKind, HostArray, Name, Result, Scalar, Unit};
use warpwright_runtime::executor::Layout;
use warpwright_runtime::{Arguments, Device, Executor};

use self::kernel::Term;
use self::notation::{Label, Notation};
use crate::{Machine, Request, SizeValues, auto_schedule};

/// The type and the layout of an operand or a result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operand {
    /// Its elements' type.
    pub dtype: Scalar,
    /// Where they lie. Strides are multiples of an element's size.
    pub layout: Layout,
}

/// One kernel of an einsum.
#[derive(Clone, Debug)]
pub struct Stage {
    /// The kernel, not yet scheduled. Its arguments are its inputs, and then its result.
    pub unit: Unit,
    /// The array for each input: the operands are numbered first, and then the stages' results.
    pub inputs: Vec<usize>,
    /// For each argument, the layout through which the kernel sees its array.
    pub views: Vec<Layout>,
    /// The array that it fills.
    pub result: Operand,
}

/// What a caller may ask of the result.
#[derive(Clone, Debug, Default)]
pub struct EinsumOutput {
    /// The type to compute in, to which all operands must convert safely.
    pub dtype: Option<Scalar>,
    /// The array to fill, instead of a new one in C order.
    pub array: Option<Operand>,
    /// Whether that array shares memory with an operand, so that only a last copy may store to it.
    pub overlaps: bool,
}

impl Operand {
    /// A dense array in C order.
    pub fn dense(dtype: Scalar, shape: &[usize]) -> Operand {
        Operand { dtype, layout: Layout::dense(shape, dtype.size()) }
    }
}

/// The kernels that compute `spec`, in order. The last one's result is the einsum's.
pub fn plan_einsum(spec: &str, operands: &[Operand], output: &EinsumOutput) -> Result<Vec<Stage>> {
    let shapes: Vec<&[usize]> = operands.iter().map(|it| &it.layout.shape[..]).collect();
    let notation = Notation::parse(spec, &shapes)?;
    let dtype = common_type(operands, output)?;
    let shape_of =
        |labels: &[Label]| labels.iter().map(|it| notation.lengths[*it]).collect::<Vec<_>>();
    let wanted = Operand::dense(dtype, &shape_of(&notation.output));
    if let Some(given) = output.array.as_ref().filter(|it| it.layout.shape != wanted.layout.shape) {
        let (given, wanted) = (&given.layout.shape, &wanted.layout.shape);
        let message = format!("`out` has the shape {given:?}, but `{spec}` gives {wanted:?}");
        return Err(Diagnostic::new(ErrorKind::Value, message));
    }

    let terms = operands.iter().zip(&notation.inputs).map(|(it, labels)| Term::new(it, labels));
    let mut terms: Vec<Term> = terms.collect();
    let mut products = order::products(&notation);
    if output.overlaps {
        products.push((vec![operands.len() + products.len() - 1], notation.output.clone()));
    }
    // Partial results keep the precision that a half's sums have.
    let is_half = dtype.is_float() && dtype.size() == 2;
    let partial_type = if is_half { Scalar::Float32 } else { dtype };
    let (count, mut stages) = (products.len(), Vec::new());
    for (inputs, labels) in products {
        let result = match stages.len() + 1 == count {
            true => output.array.clone().unwrap_or_else(|| wanted.clone()),
            false => Operand::dense(partial_type, &shape_of(&labels)),
        };
        let summed = inputs.iter().flat_map(|&input| notation.inputs.get(input)).flatten();
        let factors: Vec<&Term> = inputs.iter().map(|&input| &terms[input]).collect();
        let stored = Term::new(&result, &labels);
        let has_terms = summed.into_iter().all(|&label| notation.lengths[label] > 0);
        let (inputs, factors) = if has_terms { (inputs, factors) } else { Default::default() };
        let (unit, views) = kernel::build(&factors, &stored, dtype)?;
        terms.push(stored);
        stages.push(Stage { unit, inputs, views, result });
    }
    Ok(stages)
}

impl Stage {
    /// Its kernel, scheduled for `machine`.
    pub fn scheduled(&self, machine: &Machine) -> Result<Unit> {
        let request = Request::new(&self.unit, machine, &SizeValues::new())?;
        Ok(auto_schedule(&request)?.unit)
    }
}

/// An einsum that is compiled for one device, and for dense operands of given types and shapes.
pub struct Einsum {
    operands: Vec<Operand>,
    stages: Vec<(Stage, Executor)>,
}

impl Einsum {
    /// Plans and schedules `spec` for arrays like these.
    pub fn new(spec: &str, arrays: &[&HostArray], device: &Arc<dyn Device>) -> Result<Einsum> {
        let (operands, machine) = (describe(arrays)?, Machine::of(&**device));
        let with_executor = |stage: Stage| {
            Executor::new(&stage.scheduled(&machine)?, device.clone()).map(|it| (stage, it))
        };
        let stages = plan_einsum(spec, &operands, &EinsumOutput::default())?;
        let stages = stages.into_iter().map(with_executor).collect::<Result<_>>()?;
        Ok(Einsum { operands, stages })
    }

    /// The einsum of these arrays.
    pub fn run(&self, arrays: &[&HostArray]) -> Result<HostArray> {
        if describe(arrays)? != self.operands {
            let message = "the operands differ in type or shape from those that were planned for";
            return Err(Diagnostic::new(ErrorKind::Value, message).help("make another `Einsum`"));
        }
        let mut results: Vec<HostArray> = Vec::new();
        for (stage, executor) in &self.stages {
            let mut arguments = Arguments::new();
            for (position, (&input, view)) in stage.inputs.iter().zip(&stage.views).enumerate() {
                let array =
                    arrays.get(input).copied().unwrap_or_else(|| &results[input - arrays.len()]);
                arguments = arguments.view(&input_name(position), array, view)?;
            }
            let filled = executor.run(arguments)?.into_values().next();
            let bytes = filled.map(|array| array.bytes).unwrap_or_default();
            let Operand { dtype, layout } = &stage.result;
            results.push(HostArray { dtype: (*dtype).into(), shape: layout.shape.to_vec(), bytes });
        }
        results.pop().ok_or_else(|| Diagnostic::bug("an einsum has no stage"))
    }
}

/// Computes `spec`, such as `"ij,jk->ik"`, as numpy's `einsum` does. To repeat it, keep an [`Einsum`].
pub fn einsum(spec: &str, arrays: &[&HostArray], device: &Arc<dyn Device>) -> Result<HostArray> {
    Einsum::new(spec, arrays, device)?.run(arrays)
}

fn input_name(position: usize) -> Name {
    format!("x{position}").into()
}

fn describe(arrays: &[&HostArray]) -> Result<Vec<Operand>> {
    let operand = |array: &&HostArray| Ok(Operand::dense(number_type(array.dtype)?, &array.shape));
    arrays.iter().map(operand).collect()
}

/// The type of an operand, which must be a plain number.
pub fn number_type(dtype: warpwright_ir::Type) -> Result<Scalar> {
    let refusal = || Diagnostic::new(ErrorKind::Type, format!("einsum takes numbers, not {dtype}"));
    dtype.as_scalar().ok_or_else(refusal)
}

/// numpy's type for the result.
fn common_type(operands: &[Operand], output: &EinsumOutput) -> Result<Scalar> {
    // Kernels let `int32` meet a float in single precision, which numpy does not.
    let promote = |a: Scalar, b: Scalar| match (a.min(b), a.max(b)) {
        (Scalar::Int32, float) if float.precision().is_some() => Scalar::Int64.promote(float),
        _ => a.promote(b),
    };
    let stored = output.array.as_ref().map(|array| array.dtype);
    let given = operands.iter().map(|operand| operand.dtype).fold(Scalar::Bool, promote);
    [("dtype", output.dtype), ("out", stored)].into_iter().try_fold(
        given,
        |found, (option, asked)| match asked {
            Some(asked) if promote(found, asked) != asked => Err(Diagnostic::new(
                ErrorKind::Type,
                format!("`{option}` is {asked}, which cannot hold every {found}"),
            )),
            _ => Ok(asked.unwrap_or(found)),
        },
    )
}
