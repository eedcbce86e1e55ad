//! The operators on typed operands: what each takes, and how its operands promote.

use std::fmt::Display;

use super::{Literals, Operation, Value};
use crate::Scalar::{Bool, Complex64, Float64, Int32, UInt32, UInt64};
use crate::{BinaryOp, Comparison, Constant, Diagnostic, ErrorKind, Name, Result, Scalar, Type};

/// The largest literal exponent that becomes multiplications.
const MOST_FACTORS: i64 = 16;

pub(super) fn precision(ty: Type) -> Option<Scalar> {
    ty.element()?.precision()
}

/// The type in which `value` meets an operand of type `other`. An `int32` literal never turns a
/// `complex64` or a half into a wider type, or a `uint64` into a float.
fn met(value: &Value, other: Type) -> Type {
    let is_literal = value.ty == Int32.into() && value.as_constant().is_some();
    match other {
        Type::Scalar(Complex64 | Scalar::Float16 | Scalar::BFloat16) if is_literal => other,
        Type::Scalar(UInt64) if value.ty.is_integer() && value.as_int() >= Some(0) => other,
        _ => value.ty,
    }
}

fn promoted(left: Type, right: Type) -> Result<Type> {
    left.promote(right)
        .ok_or_else(|| mistyped(format!("{left} and {right} cannot meet in one operation")))
}

pub(super) fn common_type(values: &[Value]) -> Result<Type> {
    let widest = values.iter().find(|value| value.as_constant().is_none()).unwrap_or(&values[0]).ty;
    values.iter().try_fold(widest, |ty, value| promoted(ty, met(value, ty)))
}

/// `ty` if arithmetic is defined on it. Truth values count as `int32`.
fn numeric(ty: Type) -> Result<Type> {
    match ty.element() {
        Some(Bool) => Ok(ty.with_element(Int32)),
        Some(_) => Ok(ty),
        None => Err(mistyped(format!("there is no arithmetic on the type `{ty}`"))),
    }
}

pub(super) fn ordered(ty: Type, use_: impl Display) -> Result<Type> {
    match ty.element() {
        Some(element) if !element.is_complex() => Ok(ty),
        _ => Err(mistyped(format!("values of type {ty} have no order, so they cannot be {use_}"))),
    }
}

pub(super) fn whole(ty: Type, symbol: &str) -> Result<Type> {
    match ty.element() {
        Some(element) if element.limits().is_some() => Ok(ty),
        _ => Err(mistyped(format!("`{symbol}` takes integers, not {ty}"))),
    }
}

/// A sum or a product. Each step promotes only as far as its own operands ask.
pub(super) fn chain(op: Operation, values: Vec<Value>, literals: Literals) -> Result<Value> {
    let Some(first) = values.first() else {
        return Ok(Value::integer(Int32, (op == Operation::Product).into()));
    };
    let mut ty = values.get(1).map_or(first.ty, |second| match first.ty {
        Type::BOOL => second.ty,
        _ => met(first, second.ty),
    });
    if values.iter().all(|value| value.ty == ty)
        && (numeric(ty)? == ty || literals == Literals::Narrowest)
    {
        return Ok(joined(ty, &op, values));
    }
    let mut done = Vec::with_capacity(values.len());
    for value in values {
        let next = numeric(promoted(ty, met(&value, ty))?)?;
        if next != ty && !done.is_empty() {
            done = vec![term(joined(ty, &op, done), next, &op)];
        }
        ty = next;
        done.push(term(value, ty, &op));
    }
    Ok(joined(ty, &op, done))
}

fn joined(ty: Type, op: &Operation, mut values: Vec<Value>) -> Value {
    if values.len() == 1 { values.swap_remove(0) } else { Value::new(ty, op.clone(), values) }
}

/// An operand of a chain in the chain's type. What is subtracted converts before it is negated.
fn term(mut value: Value, ty: Type, op: &Operation) -> Value {
    if value.ty != ty && (op, &value.op) == (&Operation::Sum, &Operation::Neg) {
        return Value::new(ty, Operation::Neg, [value.args.swap_remove(0).converted(ty)]);
    }
    value.converted(ty)
}

/// `-x` promotes as `-1*x` does, but a `uint64` stays one.
pub(super) fn negated(value: Value) -> Result<Value> {
    let ty = match numeric(value.ty)? {
        Type::Scalar(narrow) if narrow <= UInt32 => narrow.promote(Int32).into(),
        ty => ty,
    };
    Ok(Value::new(ty, Operation::Neg, [value.converted(ty)]))
}

pub(super) fn binary(op: BinaryOp, mut values: Vec<Value>) -> Result<Value> {
    let common = common_type(&values)?;
    let ty = match op {
        BinaryOp::Divide if precision(numeric(common)?).is_none() => common.with_element(Float64),
        BinaryOp::Divide | BinaryOp::Power => numeric(common)?,
        BinaryOp::FloorDivide | BinaryOp::Remainder => {
            ordered(numeric(common)?, "divided with a remainder")?
        }
        BinaryOp::ShiftLeft | BinaryOp::ShiftRight => whole(numeric(common)?, op.symbol())?,
        BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor => whole(common, op.symbol())?,
    };
    if let (BinaryOp::Power, Some(factors @ 1..=MOST_FACTORS)) = (op, values[1].as_int()) {
        let base = values.swap_remove(0).converted(ty);
        return Ok(if factors == 1 {
            base
        } else {
            Value::new(ty, Operation::IntegerPower(factors as u8), [base])
        });
    }
    Ok(Value::new(
        ty,
        Operation::Binary(op),
        values.into_iter().map(|value| value.converted(ty)).collect::<Vec<_>>(),
    ))
}

pub(super) fn compare(comparison: Comparison, values: Vec<Value>) -> Result<Value> {
    let ty = common_type(&values)?;
    if ty.as_scalar().is_none() {
        return Err(mistyped(format!("values of type {ty} cannot be compared as a whole")));
    }
    if !matches!(comparison, Comparison::Equal | Comparison::NotEqual) {
        ordered(ty, format_args!("compared with `{}`", comparison.symbol()))?;
    }
    if ty == Float64.into() && values.iter().all(|value| value.ty.is_integer()) {
        return Ok(compare_across_signs(comparison, values));
    }
    Ok(compared_as(ty, comparison, values))
}

fn compared_as(ty: Type, comparison: Comparison, values: Vec<Value>) -> Value {
    let values: Vec<_> = values.into_iter().map(|value| value.converted(ty)).collect();
    Value::new(Bool, Operation::Compare(comparison), values)
}

/// A `uint64` with a signed integer. They promote to `float64`, which cannot tell all of them apart.
fn compare_across_signs(comparison: Comparison, values: Vec<Value>) -> Value {
    let is_signed_first = values[1].ty == UInt64.into();
    let signed = values[usize::from(!is_signed_first)].clone();
    let is_negative =
        compared_as(signed.ty, Comparison::Less, vec![signed, Value::integer(Int32, 0)]);
    let if_negative =
        Value::constant(Bool, Constant::Bool(comparison.holds(!is_signed_first, is_signed_first)));
    Value::new(
        Bool,
        Operation::Select,
        [is_negative, if_negative, compared_as(UInt64.into(), comparison, values)],
    )
}

pub(super) fn convert(value: Value, to: Type) -> Result<Value> {
    match (value.ty, to) {
        (from, _) if from == to => Ok(value),
        (Type::Scalar(_), Type::Scalar(_) | Type::Vector(..)) => Ok(value.converted(to)),
        (Type::Vector(_, n), Type::Vector(_, m)) if n == m => Ok(value.converted(to)),
        (from, _) => Err(mistyped(format!("a value of type {from} cannot be converted to {to}"))),
    }
}

/// The member or lane `name` of `whole`.
pub fn member(whole: Value, name: Name) -> Result<Value> {
    match whole.ty {
        Type::Struct(layout) => {
            let field = layout.fields.iter().find(|field| field.name == name);
            let known = layout.fields.iter().map(|field| field.name);
            let field = field.ok_or_else(|| {
                Diagnostic::unknown(&format!("member of {}", layout.name), &name, known)
            })?;
            Ok(Value::new(field.ty, Operation::Field(name), [whole]))
        }
        Type::Vector(element, lanes) => {
            let numbered =
                name.strip_prefix('s').and_then(|digit| u8::from_str_radix(digit, 16).ok());
            let lettered = ["x", "y", "z", "w"].iter().position(|letter| *letter == name.as_str());
            match numbered.or(lettered.map(|lane| lane as u8)) {
                Some(lane) if lane < lanes => {
                    Ok(Value::new(element, Operation::Lane(lane), [whole]))
                }
                _ => Err(mistyped(format!("`{name}` is not a lane of {}", whole.ty))),
            }
        }
        ty => Err(mistyped(format!("`{name}` is not a member of {ty}, which has none"))),
    }
}

pub(super) fn mistyped(message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(ErrorKind::Type, message)
}
