//! How a value depends on the lane.

use warpwright_ir::typed::{Operation, Value};
use warpwright_ir::{Constant, Scalar};

use super::widen::Widener;
use crate::index::is_index_type;

impl Widener<'_> {
    /// Whether lanes may differ in `value`.
    pub(super) fn varies(&self, value: &Value) -> bool {
        value.any(&mut |part| part.op == Operation::Variable(self.lane))
    }

    /// Whether `value` depends on anything but the lane.
    pub(super) fn reads_more_than_lane(&self, value: &Value) -> bool {
        value.any(&mut |part| part.own_name().is_some_and(|name| name != self.lane))
    }

    /// How much the integer `value` grows from one lane to the next, if that is a constant.
    pub(super) fn stride(&self, value: &Value) -> Option<i64> {
        match (&value.op, &value.args[..]) {
            _ if !self.varies(value) => Some(0),
            _ if !is_index_type(Some(value.ty)) => None,
            (Operation::Variable(_), _) => Some(1),
            (Operation::Convert, [operand]) => self.stride(operand),
            (Operation::Neg, [operand]) => self.stride(operand)?.checked_neg(),
            (Operation::Sum, terms) => {
                terms.iter().try_fold(0i64, |sum, term| sum.checked_add(self.stride(term)?))
            }
            (Operation::Product, [factor, other] | [other, factor])
                if factor.as_int().is_some() =>
            {
                self.stride(other)?.checked_mul(factor.as_int()?)
            }
            _ => None,
        }
    }

    /// What `value` is in the lane `number`.
    pub(super) fn in_lane(&self, value: &Value, number: u8) -> Value {
        if !self.varies(value) {
            return value.clone();
        }
        match value.ty.as_scalar() {
            Some(ty) if value.op == Operation::Variable(self.lane) => {
                Value::integer(ty, number.into())
            }
            _ => {
                let args: Vec<Value> =
                    value.args.iter().map(|arg| self.in_lane(arg, number)).collect();
                folded(Value::new(value.ty, value.op.clone(), args))
            }
        }
    }
}

/// `value` with its outermost operation done, as far as its operands are constant integers.
fn folded(mut value: Value) -> Value {
    let Some(ty) = value.ty.as_scalar() else { return value };
    let numbers: Vec<Option<i64>> = value.args.iter().map(Value::as_int).collect();
    let is_index = is_index_type(Some(value.ty));
    match (&value.op, &numbers[..]) {
        (Operation::Convert, [Some(_)]) => value.args.swap_remove(0).converted(value.ty),
        (Operation::Neg, [Some(number)]) if is_index => Value::integer(ty, number.wrapping_neg()),
        (Operation::Product, [Some(a), Some(b)]) if is_index => {
            Value::integer(ty, a.wrapping_mul(*b))
        }
        (Operation::Sum, _) if is_index => {
            let constant =
                numbers.iter().flatten().fold(0, |sum: i64, term| sum.wrapping_add(*term));
            value.args.retain(|term| term.as_int().is_none());
            if constant != 0 || value.args.is_empty() {
                value.args.push(Value::integer(ty, constant));
            }
            only_operand_or_whole(value)
        }
        (Operation::Compare(comparison), [Some(a), Some(b)]) => truth(comparison.holds(a, b)),
        (Operation::Not, [Some(operand)]) => truth(*operand == 0),
        (Operation::Select, [Some(holds), ..]) => {
            value.args.swap_remove(if *holds == 0 { 2 } else { 1 })
        }
        (Operation::And | Operation::Or, _) => {
            let neutral = value.op == Operation::And;
            value.args.retain(|operand| *operand != truth(neutral));
            match value.args.first() {
                None => truth(neutral),
                Some(first) if *first == truth(!neutral) => truth(!neutral),
                Some(_) => only_operand_or_whole(value),
            }
        }
        _ => value,
    }
}

fn only_operand_or_whole(mut chain: Value) -> Value {
    if chain.args.len() == 1 { chain.args.swap_remove(0) } else { chain }
}

fn truth(holds: bool) -> Value {
    Value::constant(Scalar::Bool, Constant::Bool(holds))
}
