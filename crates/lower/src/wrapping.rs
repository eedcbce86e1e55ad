//! Hashes in signed integers, for compilers that take it that those never overflow.

use warpwright_ir::typed::{Operation, Value};
use warpwright_ir::{Scalar, Type};

/// Past this, a multiple is more likely a hash that is meant to wrap than an index.
pub(crate) const LARGEST_STRIDE: u64 = 1 << 20;

/// Computes each signed product with a large factor, and the sum around it, in unsigned integers.
pub(crate) fn wrap_hashes(value: &mut Value) {
    let unsigned = match value.ty {
        _ if matches!(value.op, Operation::Flat(_)) => return in_position(&mut value.args[0]),
        Type::Scalar(Scalar::Int32) if is_hash(value) => Some(Scalar::UInt32),
        Type::Scalar(Scalar::Int64) if is_hash(value) => Some(Scalar::UInt64),
        _ => None,
    };
    match unsigned {
        Some(unsigned) => *value = computed_in(value.clone(), unsigned.into()).converted(value.ty),
        None => value.args.iter_mut().for_each(wrap_hashes),
    }
}

/// The strides of a position are no hashes, and each call checks that its quotients fit.
fn in_position(position: &mut Value) {
    match position.op {
        Operation::TruncatedDivide | Operation::TruncatedRemainder => {}
        _ if is_modular(position) || position.op == Operation::Convert => {
            position.args.iter_mut().for_each(in_position)
        }
        _ => wrap_hashes(position),
    }
}

/// Whether its bits are the same for signed and unsigned operands.
fn is_modular(value: &Value) -> bool {
    matches!(value.op, Operation::Sum | Operation::Product | Operation::Neg)
}

fn is_hash(value: &Value) -> bool {
    let is_large =
        |factor: &Value| factor.as_int().is_some_and(|n| n.unsigned_abs() > LARGEST_STRIDE);
    (value.op == Operation::Product && value.args.iter().any(is_large))
        || (is_modular(value) && value.args.iter().any(is_hash))
}

fn computed_in(mut value: Value, ty: Type) -> Value {
    if !is_modular(&value) {
        wrap_hashes(&mut value);
        return value.converted(ty);
    }
    let args: Vec<Value> = value.args.into_iter().map(|arg| computed_in(arg, ty)).collect();
    Value::new(ty, value.op, args)
}
