//! Calls from the compiler into users' functions, reductions, symbol manglers and preamble generators.

use pyo3::prelude::*;
use warpwright_ir::{
    Expr, Function, Kernel, Name, Operand, Preamble, PreambleGenerator, ReductionOp, Shared,
    Signature, Spelling, Statement, Symbol, SymbolMangler, Target, Type, UserReduction,
};

use crate::convert::{
    Object, from_exprs, from_loopy_type, map_items, object, or_none, to_expr, to_name,
    to_preambles, to_reduction_op, to_type, tuple,
};
use crate::error::Result;
use crate::foreign::PythonObject;
use crate::imports::{imported, is_imported};
use crate::record::{Model, from_space, target_object};

const HOOKS: &str = "warpwright._hooks";

impl Function for PythonObject {
    fn specialize(
        &self,
        kernel: &Kernel,
        target: Target,
        arguments: &[Type],
    ) -> warpwright_ir::Result<Option<Signature>> {
        attached(|py| {
            let target = target_object(py, &kernel.settings, Some(target))?;
            let call = (&self.0, target, loopy_types(py, arguments)?);
            let found = imported!(py, HOOKS, "specialize")?.call1(call)?;
            if found.is_none() {
                return Ok(None);
            }
            let [name, name_in_target, arguments, results, preambles]: [Object; 5] =
                found.extract()?;
            Ok(Some(Signature {
                name: to_name(&name)?,
                name_in_target: to_name(&name_in_target)?,
                arguments: map_items(&arguments, to_type)?,
                results: map_items(&results, to_type)?,
                preambles: to_preambles(&preambles)?,
            }))
        })
    }

    fn spells_calls(&self) -> bool {
        Python::attach(|py| self.0.bind(py).hasattr("emit_call_insn").unwrap_or(false))
    }

    fn spell_call(
        &self,
        kernel: &Kernel,
        statement: &Statement,
        operands: &[Operand],
    ) -> warpwright_ir::Result<Spelling> {
        attached(|py| {
            let operands = tuple(py, operands.iter().map(|operand| from_operand(py, operand)))?;
            let insn = Model::from(&Shared::from(statement.clone()));
            let call = (&self.0, target_object(py, &kernel.settings, None)?, insn, operands);
            let [call, returns_first, preambles]: [Object; 3] =
                imported!(py, HOOKS, "spell_call")?.call1(call)?.extract()?;
            Ok(Spelling {
                call: to_expr(&call)?,
                returns_first: returns_first.is_truthy()?,
                preambles: to_preambles(&preambles)?,
            })
        })
    }
}

/// The type, and for a sub-array the address space, the shape and the strides.
fn from_operand<'py>(py: Python<'py>, operand: &Operand) -> Result<Object<'py>> {
    let array = or_none(py, operand.array.as_ref(), |(space, axes)| {
        let (shape, strides): (Vec<_>, Vec<_>) = axes.iter().cloned().unzip();
        object(
            py,
            (from_space(py, Some(*space))?, from_exprs(py, &shape)?, from_exprs(py, &strides)?),
        )
    })?;
    object(py, (from_loopy_type(py, operand.ty)?, array))
}

impl SymbolMangler for PythonObject {
    fn symbol(&self, kernel: &Kernel, name: Name) -> warpwright_ir::Result<Option<Symbol>> {
        attached(|py| {
            let found = self.0.bind(py).call1((Model::Kernel(kernel.clone()), name.as_str()))?;
            if found.is_none() {
                return Ok(None);
            }
            Ok(Some(Symbol {
                ty: to_type(&found.get_item(0)?)?,
                text: to_name(&found.get_item(1)?)?,
            }))
        })
    }
}

impl PreambleGenerator for PythonObject {
    fn preambles(
        &self,
        kernel: &Kernel,
        types: &[Type],
        functions: &[Signature],
    ) -> warpwright_ir::Result<Vec<Preamble>> {
        attached(|py| {
            let described = |function: &Signature| -> Result<_> {
                let Signature { name, name_in_target, arguments, results, .. } = function;
                let (arguments, results) = (loopy_types(py, arguments)?, loopy_types(py, results)?);
                Ok((name.as_str(), name_in_target.as_str(), arguments, results))
            };
            let functions = functions.iter().map(described).collect::<Result<Vec<_>>>()?;
            let call = (&self.0, Model::Kernel(kernel.clone()), loopy_types(py, types)?, functions);
            to_preambles(&imported!(py, HOOKS, "generate_preambles")?.call1(call)?)
        })
    }
}

impl UserReduction for PythonObject {
    fn neutral(&self, types: &[Option<Type>]) -> warpwright_ir::Result<Vec<Expr>> {
        attached(|py| {
            let call = (&self.0, open_types(py, types)?);
            map_items(&imported!(py, HOOKS, "neutral_element")?.call1(call)?, to_expr)
        })
    }

    fn combine(
        &self,
        types: &[Option<Type>],
        left: &[Expr],
        right: &[Expr],
    ) -> warpwright_ir::Result<Vec<Expr>> {
        attached(|py| {
            let call =
                (&self.0, open_types(py, types)?, from_exprs(py, left)?, from_exprs(py, right)?);
            map_items(&imported!(py, HOOKS, "combine")?.call1(call)?, to_expr)
        })
    }
}

/// The reduction that one of the user's parsers knows as `name`.
pub fn find_reduction(name: &str) -> warpwright_ir::Result<Option<ReductionOp>> {
    attached(|py| {
        const REDUCTIONS: &str = "warpwright.library.reduction";
        if !is_imported(py, REDUCTIONS)? {
            return Ok(None);
        }
        let found = imported!(py, REDUCTIONS, "parse_reduction_op")?.call1((name,))?;
        crate::convert::optional(&found, to_reduction_op)
    })
}

fn open_types<'py>(py: Python<'py>, types: &[Option<Type>]) -> Result<Object<'py>> {
    tuple(py, types.iter().map(|&ty| or_none(py, ty, |ty| from_loopy_type(py, ty))))
}

fn attached<T>(work: impl FnOnce(Python<'_>) -> Result<T>) -> warpwright_ir::Result<T> {
    Ok(Python::attach(work)?)
}

fn loopy_types<'py>(py: Python<'py>, types: &[Type]) -> Result<Vec<Object<'py>>> {
    types.iter().map(|&ty| from_loopy_type(py, ty)).collect()
}
