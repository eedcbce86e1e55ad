//! Signed arithmetic that wraps, for compilers that take it that it never overflows.

use warpwright_ir::typed::{Operation, Value};
use warpwright_ir::{BinaryOp, Kernel, Name, Scalar, Type};

/// Past this, a multiple is more likely a hash that is meant to wrap than an index.
pub(crate) const LARGEST_STRIDE: u64 = 1 << 20;

/// Computes in unsigned integers whatever may overflow a signed one, apart from positions in arrays
/// and the guards of selects.
pub(crate) fn wrap(kernel: &Kernel, value: &mut Value) {
    if matches!(value.op, Operation::Flat(_) | Operation::Element(_)) {
        value.args.iter_mut().for_each(|arg| in_position(kernel, arg));
    } else if value.op == Operation::Select {
        in_condition(kernel, &mut value.args[0]);
        value.args[1..].iter_mut().for_each(|arg| wrap(kernel, arg));
    } else if let Some(unsigned) = unsigned_type(value) {
        let ty = value.ty;
        let signed = std::mem::replace(value, Value::integer(Scalar::Int32, 0));
        *value = computed_in(kernel, signed, ty.with_element(unsigned)).converted(ty);
    } else {
        value.args.iter_mut().for_each(|arg| wrap(kernel, arg));
    }
}

/// [`wrap`] for the new value of `place` in an atomic update. A sum stays one that adds to `place`,
/// which the device's own instruction does, and wraps.
pub(crate) fn wrap_update(kernel: &Kernel, place: &Value, value: &mut Value) {
    let is_signed_sum = value.op == Operation::Sum && unsigned_type(value).is_some();
    let Some(position) = value.args.iter().position(|term| is_signed_sum && term == place) else {
        return wrap(kernel, value);
    };
    if value.args.len() > 2 {
        let old = value.args.remove(position);
        *value = Value::new(value.ty, Operation::Sum, [old, value.clone()]);
    }
    value.args.iter_mut().for_each(|arg| wrap(kernel, arg));
}

/// Whether `test` compares small multiples of loops and sizes, which are the names that `is_index`
/// accepts. Like a loop's bounds, such a guard stays signed, and each call checks that it fits.
pub fn is_guard(test: &Value, is_index: &impl Fn(Name) -> bool) -> bool {
    let is_foreign = &mut |part: &Value| match part.op {
        _ if !part.ty.is_integer() => true,
        Operation::Variable(name) => !is_index(name),
        Operation::Constant(_) | Operation::Sum | Operation::Neg | Operation::Convert => false,
        Operation::Product => {
            let factor = part.args[0].as_int().filter(|_| part.args.len() == 2);
            factor.is_none_or(|factor| factor.unsigned_abs() > LARGEST_STRIDE)
        }
        _ => true,
    };
    matches!(test.op, Operation::Compare(_)) && !test.args.iter().any(|side| side.any(is_foreign))
}

fn in_condition(kernel: &Kernel, condition: &mut Value) {
    let is_size = |name| {
        kernel.args.contains(name) && kernel.domains.iter().any(|domain| domain.set.mentions(name))
    };
    if matches!(condition.op, Operation::And | Operation::Or | Operation::Not) {
        condition.args.iter_mut().for_each(|arg| in_condition(kernel, arg));
    } else if !is_guard(condition, &|name| kernel.is_loop(name) || is_size(name)) {
        wrap(kernel, condition);
    }
}

/// A position lies in its array, and each call checks that its quotients fit.
fn in_position(kernel: &Kernel, position: &mut Value) {
    match position.op {
        Operation::TruncatedDivide | Operation::TruncatedRemainder => {}
        Operation::Sum | Operation::Product | Operation::Neg | Operation::Convert => {
            position.args.iter_mut().for_each(|arg| in_position(kernel, arg))
        }
        _ => wrap(kernel, position),
    }
}

/// The type to compute the outermost operation in, if its own may overflow.
fn unsigned_type(value: &Value) -> Option<Scalar> {
    let multiplies = matches!(value.op, Operation::Product | Operation::IntegerPower(_));
    match value.ty.element().filter(|_| is_modular(value))? {
        Scalar::Int32 => Some(Scalar::UInt32),
        Scalar::Int64 => Some(Scalar::UInt64),
        // C multiplies narrow integers as `int`s.
        _ if multiplies && value.ty.is_integer() && value.ty.as_scalar()?.size() < 4 => {
            Some(Scalar::UInt32)
        }
        _ => None,
    }
}

/// Whether it is one of C's operators, and its bits are the same for signed and unsigned operands.
fn is_modular(value: &Value) -> bool {
    match value.op {
        Operation::Sum | Operation::Product | Operation::Neg | Operation::IntegerPower(_) => true,
        Operation::Binary(BinaryOp::ShiftLeft) => value.args[1].as_int().is_some(),
        _ => false,
    }
}

fn computed_in(kernel: &Kernel, mut value: Value, ty: Type) -> Value {
    if is_modular(&value) {
        let args: Vec<Value> =
            value.args.into_iter().map(|arg| computed_in(kernel, arg, ty)).collect();
        return Value::new(ty, value.op, args);
    }
    wrap(kernel, &mut value);
    let is_widened = |value: &Value| {
        let size = |ty: Type| ty.as_scalar().filter(|ty| ty.is_integer()).map(Scalar::size);
        size(value.args[0].ty).is_some() && size(value.ty) >= size(ty)
    };
    if value.op == Operation::Convert && ty.is_integer() && is_widened(&value) {
        return value.args.swap_remove(0).converted(ty);
    }
    match (value.as_int().and_then(i64::checked_neg), ty) {
        (Some(magnitude @ 1..), Type::Scalar(scalar)) => {
            Value::new(ty, Operation::Neg, [Value::integer(scalar, magnitude)])
        }
        _ => value.converted(ty),
    }
}
