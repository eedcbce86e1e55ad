//! Our expressions as pymbolic's.

use pyo3::prelude::*;
use pyo3::types::PyComplex;
use warpwright_front::SLICE;
use warpwright_ir::{BinaryOp, Constant, Expr, Name, Node, Op, Reduction, ReductionOp, Scalar};

use super::{Object, from_loopy_type, from_names, from_tags, from_type, object, tuple};
use crate::error::Result;
use crate::foreign::object_of;
use crate::imports::imported;

/// `pymbolic.primitives.CLASS(ARGUMENTS)`
macro_rules! primitive {
    ($py:expr, $class:literal $(, $argument:expr)*) => {
        imported!($py, "pymbolic.primitives", $class)?.call1(($($argument,)*))?
    };
}

/// `warpwright.symbolic.CLASS(ARGUMENTS)`
macro_rules! symbolic {
    ($py:expr, $class:literal $(, $argument:expr)*) => {
        imported!($py, "warpwright.symbolic", $class)?.call1(($($argument,)*))?
    };
}

/// A number, or a pymbolic expression.
pub fn from_expr<'py>(py: Python<'py>, expr: &Expr) -> Result<Object<'py>> {
    match expr {
        Expr::Int(value) => object(py, value),
        Expr::Float(value) => object(py, value.0),
        Expr::Var(name) if &**name == SLICE => Ok(primitive!(py, "Slice", (py.None(),))),
        Expr::Var(name) => variable(py, *name),
        Expr::Node(node) => from_node(py, node),
    }
}

/// A tuple of expressions.
pub fn from_exprs<'py>(py: Python<'py>, exprs: &[Expr]) -> Result<Object<'py>> {
    tuple(py, exprs.iter().map(|expr| from_expr(py, expr)))
}

fn variable(py: Python<'_>, name: Name) -> Result<Object<'_>> {
    Ok(primitive!(py, "Variable", name.as_str()))
}

fn from_node<'py>(py: Python<'py>, node: &Node) -> Result<Object<'py>> {
    let arg = |position: usize| from_expr(py, &node.args()[position]);
    let args = || from_exprs(py, node.args());
    let named = |name: &Name| -> Result<_> {
        let Some(tags) = node.tags() else { return variable(py, *name) };
        Ok(symbolic!(py, "TaggedVariable", name.as_str(), from_tags(py, tags)?))
    };
    Ok(match node.op() {
        Op::Constant(ty, value) => from_constant(py, *ty, *value)?,
        Op::Complex(real, imaginary) => PyComplex::from_doubles(py, real.0, imaginary.0).into_any(),
        Op::Tagged(name) => named(name)?,
        Op::Subscript(name) => primitive!(py, "Subscript", named(name)?, args()?),
        Op::FlatSubscript(name) => symbolic!(py, "LinearSubscript", named(name)?, arg(0)?),
        Op::Field(name) => primitive!(py, "Lookup", arg(0)?, name.as_str()),
        Op::SubArray(swept) => {
            let swept = tuple(py, swept.iter().map(|&name| variable(py, name)))?;
            symbolic!(py, "SubArrayRef", swept, arg(0)?)
        }
        Op::Call(name) if &**name == SLICE => {
            let bound = |bound: &Expr| {
                let given = (*bound != Expr::var(SLICE)).then_some(bound);
                super::or_none(py, given, |bound| from_expr(py, bound))
            };
            primitive!(py, "Slice", tuple(py, node.args().iter().map(bound))?)
        }
        Op::Call(name) if &**name == "minimum" => primitive!(py, "Min", args()?),
        Op::Call(name) if &**name == "maximum" => primitive!(py, "Max", args()?),
        Op::Call(name) if let ("cse", [_, prefix @ ..]) = (name.as_str(), node.args()) => {
            let prefix = prefix.first().and_then(Expr::as_variable).map(Name::as_str);
            primitive!(py, "CommonSubexpression", arg(0)?, prefix)
        }
        Op::Call(name) => primitive!(py, "Call", named(name)?, args()?),
        Op::Cast(ty) => symbolic!(py, "TypeCast", from_loopy_type(py, *ty)?, arg(0)?),
        Op::Sum => primitive!(py, "Sum", args()?),
        Op::Product => primitive!(py, "Product", args()?),
        Op::Neg if matches!(node.args(), [Expr::Int(_) | Expr::Float(_)]) => arg(0)?.neg()?,
        Op::Neg => primitive!(py, "Product", (-1, arg(0)?)),
        Op::Binary(op) => from_binary(py, *op, arg(0)?, arg(1)?)?,
        Op::BitNot => primitive!(py, "BitwiseNot", arg(0)?),
        Op::Compare(how) => primitive!(py, "Comparison", arg(0)?, how.symbol(), arg(1)?),
        Op::And => primitive!(py, "LogicalAnd", args()?),
        Op::Or => primitive!(py, "LogicalOr", args()?),
        Op::Not => primitive!(py, "LogicalNot", arg(0)?),
        Op::If => primitive!(py, "If", arg(0)?, arg(1)?, arg(2)?),
        Op::Reduce(reduction) => from_reduction(py, reduction, node)?,
    })
}

fn from_binary<'py>(
    py: Python<'py>,
    op: BinaryOp,
    left: Object<'py>,
    right: Object<'py>,
) -> Result<Object<'py>> {
    Ok(match op {
        BinaryOp::Divide => primitive!(py, "Quotient", left, right),
        BinaryOp::FloorDivide => primitive!(py, "FloorDiv", left, right),
        BinaryOp::Remainder => primitive!(py, "Remainder", left, right),
        BinaryOp::Power => primitive!(py, "Power", left, right),
        BinaryOp::ShiftLeft => primitive!(py, "LeftShift", left, right),
        BinaryOp::ShiftRight => primitive!(py, "RightShift", left, right),
        BinaryOp::BitAnd => primitive!(py, "BitwiseAnd", (left, right)),
        BinaryOp::BitOr => primitive!(py, "BitwiseOr", (left, right)),
        BinaryOp::BitXor => primitive!(py, "BitwiseXor", (left, right)),
    })
}

/// A numpy scalar, or a `bool`.
fn from_constant(py: Python<'_>, ty: Scalar, value: Constant) -> Result<Object<'_>> {
    let number = match value {
        Constant::Bool(truth) => return object(py, truth),
        Constant::Int(number) => object(py, number)?,
        Constant::UInt(number) => object(py, number)?,
        Constant::Float(number) => object(py, number.0)?,
        Constant::Complex(x, y) => PyComplex::from_doubles(py, x.0, y.0).into_any(),
    };
    Ok(from_type(py, ty.into())?.call_method1("type", (number,))?)
}

fn from_reduction<'py>(py: Python<'py>, reduction: &Reduction, node: &Node) -> Result<Object<'py>> {
    let own = if let ReductionOp::Foreign(op) = &reduction.op { object_of(py, op) } else { None };
    let op = own.map_or_else(|| object(py, reduction.op.to_string()), Ok)?;
    let terms = match node.args() {
        [term] => from_expr(py, term)?,
        terms => from_exprs(py, terms)?,
    };
    let loops = from_names(py, reduction.loops.iter().copied())?;
    Ok(symbolic!(py, "Reduction", op, loops, terms, reduction.simultaneous))
}
