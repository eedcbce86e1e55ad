//! Signed arithmetic that wraps, for compilers that take it that it never overflows.

use warpwright_ir::typed::{Operation, Value};
use warpwright_ir::{BinaryOp, Scalar, Type};

/// Computes in unsigned integers whatever may overflow a signed one, apart from positions in arrays.
pub(crate) fn wrap(value: &mut Value) {
    if matches!(value.op, Operation::Flat(_) | Operation::Element(_)) {
        value.args.iter_mut().for_each(in_position);
    } else if let Some(unsigned) = unsigned_type(value) {
        let ty = value.ty;
        let signed = std::mem::replace(value, Value::integer(Scalar::Int32, 0));
        *value = computed_in(signed, ty.with_element(unsigned)).converted(ty);
    } else {
        value.args.iter_mut().for_each(wrap);
    }
}

/// [`wrap`] for the new value of `place` in an atomic update. A sum stays one that adds to `place`,
/// which the device's own instruction does, and wraps.
pub(crate) fn wrap_update(place: &Value, value: &mut Value) {
    let is_signed_sum = value.op == Operation::Sum && unsigned_type(value).is_some();
    let Some(position) = value.args.iter().position(|term| is_signed_sum && term == place) else {
        return wrap(value);
    };
    if value.args.len() > 2 {
        let old = value.args.remove(position);
        *value = Value::new(value.ty, Operation::Sum, [old, value.clone()]);
    }
    value.args.iter_mut().for_each(wrap);
}

/// A position lies in its array, and each call checks that its quotients fit.
fn in_position(position: &mut Value) {
    match position.op {
        Operation::TruncatedDivide | Operation::TruncatedRemainder => {}
        Operation::Sum | Operation::Product | Operation::Neg | Operation::Convert => {
            position.args.iter_mut().for_each(in_position)
        }
        _ => wrap(position),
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

fn computed_in(mut value: Value, ty: Type) -> Value {
    if is_modular(&value) {
        let args: Vec<Value> = value.args.into_iter().map(|arg| computed_in(arg, ty)).collect();
        return Value::new(ty, value.op, args);
    }
    wrap(&mut value);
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
