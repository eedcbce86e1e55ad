//! `fold_constants`: arithmetic on literals, done ahead where no rounding is involved.

use serde::{Deserialize, Serialize};
use warpwright_ir::edit::map_exprs;
use warpwright_ir::{Expr, Kernel, Op, Result};

/// The options of [`fold_constants`]: there are none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FoldConstants {}

/// Gathers the like terms of affine indices, and evaluates operations on literals whose results
/// are the same in every type that the literals may take. Nothing is reordered.
pub fn fold_constants(kernel: &Kernel, _: &FoldConstants) -> Result<Kernel> {
    let is_whole = |name| {
        kernel.is_loop(name)
            || kernel.variable(name).and_then(|v| v.dtype).is_some_and(|ty| ty.is_integer())
    };
    let index = |index: &Expr| {
        index.to_aff_over(&is_whole).map_or(index.clone(), |aff| Expr::from_aff(&aff))
    };
    let mut result = kernel.clone();
    map_exprs(&mut result, |expr| {
        expr.rewrite(&mut |part| match part.op() {
            Some(Op::Subscript(_) | Op::FlatSubscript(_)) => part.map_args(index),
            Some(op @ (Op::Sum | Op::Product)) => {
                with_leading_literals_folded(op, part.args()).unwrap_or(part)
            }
            Some(Op::Neg) => {
                combined(&Op::Product, &Expr::Int(-1), &part.args()[0]).unwrap_or(part)
            }
            Some(Op::Binary(_)) if part.args().iter().all(|arg| matches!(arg, Expr::Int(_))) => {
                part.as_int()
                    .filter(|_| part.args().iter().all(|arg| exact(arg).is_some()))
                    .map(Expr::Int)
                    .filter(|value| exact(value).is_some())
                    .unwrap_or(part)
            }
            _ => part,
        })
    });
    Ok(result)
}

/// The sum or product, which runs from left to right, with its first literals combined.
fn with_leading_literals_folded(op: &Op, operands: &[Expr]) -> Option<Expr> {
    let (mut value, mut rest) =
        (combined(op, operands.first()?, operands.get(1)?)?, &operands[2..]);
    while let Some(next) = rest.first().and_then(|next| combined(op, &value, next)) {
        (value, rest) = (next, &rest[1..]);
    }
    Some(if rest.is_empty() {
        value
    } else {
        Expr::node(op.clone(), [value].into_iter().chain(rest.iter().cloned()))
    })
}

/// The sum or product of two literals, if it is exact.
fn combined(op: &Op, left: &Expr, right: &Expr) -> Option<Expr> {
    let (a, b) = (exact(left)?, exact(right)?);
    let value = if *op == Op::Sum { a + b } else { a * b };
    let folded = match (left, right) {
        (Expr::Int(_), Expr::Int(_)) => Expr::Int(value as i64),
        // A product of two `float32` is exact in `float64`; a sum is if it can be undone both ways.
        _ if *op == Op::Sum && (value - a != b || value - b != a) => return None,
        _ if [a, b].iter().any(|&operand| f64::from(operand as f32) != operand) => return None,
        _ => Expr::float(value),
    };
    exact(&folded).map(|_| folded)
}

/// The value of a literal that has the narrowest type of its kind: `int32` or `float32`.
fn exact(literal: &Expr) -> Option<f64> {
    match literal {
        Expr::Int(value) => i32::try_from(*value).ok().map(f64::from),
        Expr::Float(value) => (f64::from(value.0 as f32) == value.0).then_some(value.0),
        _ => None,
    }
}
