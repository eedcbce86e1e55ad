//! Sums of `float16` and `bfloat16` terms, which are accumulated in `float32`.

use super::{Literals, Operation, Scope, Value, elaborate};
use crate::{BinaryOp, Expr, Op, Result, Scalar};

/// The term of a `sum` with each half factor converted to `float32`, as the sum adds it. Whatever
/// turns a sum into statements of its own stores this.
pub fn widened_term(scope: &impl Scope, term: &Expr, literals: Literals) -> Result<Expr> {
    match (term.op(), term.args()) {
        (Some(Op::Product | Op::Neg), _) => {
            term.try_map_args(|factor| widened_term(scope, factor, literals))
        }
        (Some(power @ Op::Binary(BinaryOp::Power)), [base, exponent @ Expr::Int(_)]) => {
            let base = widened_term(scope, base, literals)?;
            Ok(term.rebuilt(power.clone(), [base, exponent.clone()]))
        }
        _ => {
            let ty = elaborate(scope, term, literals)?.ty;
            Ok(match ty.element().is_some_and(Scalar::is_half) {
                true => Expr::node(Op::Cast(ty.with_element(Scalar::Float32)), [term.clone()]),
                false => term.clone(),
            })
        }
    }
}

/// Whether the value is a half, or a product that has been rounded to one on the way.
pub(super) fn has_half_factor(value: &Value) -> bool {
    let passes_on = matches!(
        value.op,
        Operation::Product | Operation::Neg | Operation::IntegerPower(_) | Operation::Convert
    );
    value.ty.element().is_some_and(Scalar::is_half)
        || (passes_on && value.args.iter().any(has_half_factor))
}
