//! Arithmetic and comparisons, where C's operators give the right value.

use warpwright_ir::typed::{Operation, Value};
use warpwright_ir::{BinaryOp, Comparison, Constant, Scalar, Target, Type};

use crate::dialect::Vectors;
use crate::halves::widened;
use crate::literal::is_negative;
use crate::printer::Printer;
use crate::value::Precedence::{self, Atom, Bits, Product, Sum, Unary};

impl Printer<'_> {
    /// Prints the first of `operands`, which must show their type unless the second does.
    fn first_operand(&mut self, operands: &[Value], context: Precedence) {
        let shows_type = |second: &Value| {
            !self.widens(if second.op == Operation::Neg { &second.args[0] } else { second })
        };
        match operands {
            [first, second, ..] if self.widens(first) && shows_type(second) => {
                self.widened(first, context)
            }
            _ => self.value(&operands[0], context),
        }
    }

    /// `levels` are the operator's own precedence and the one that its operands need.
    pub fn infix(
        &mut self,
        operands: &[Value],
        symbol: &str,
        levels: [Precedence; 2],
        context: Precedence,
    ) {
        self.grouped(levels[0], context, |printer| {
            match levels[0] {
                Product => printer.first_operand(operands, Product),
                _ => printer.value(&operands[0], levels[1]),
            }
            for operand in &operands[1..] {
                printer.put(symbol);
                printer.widened(operand, levels[1]);
            }
        });
    }

    /// Prints `symbol` before its operand.
    pub fn prefix(&mut self, symbol: &str, operand: &Value, context: Precedence) {
        let repeats_sign =
            operand.op == Operation::Neg || operand.as_constant().is_some_and(is_negative);
        // ISPC takes no cast after an operator.
        let is_set_apart = repeats_sign || self.program.target == Target::Ispc;
        self.grouped(Unary, context, |printer| {
            printer.put(symbol);
            printer.value(operand, if is_set_apart { Atom } else { Unary });
        });
    }

    /// Whether C's operator gives the right value for this arithmetic.
    pub fn has_operator(&self, value: &Value) -> bool {
        let Some(ty) = value.ty.element().filter(|_| self.has_operators(value.ty)) else {
            return false;
        };
        let right = || shared_integer(&value.args[1]);
        match value.op {
            Operation::IntegerPower(_) => matches!(value.args[0].op, Operation::Variable(_)),
            Operation::Binary(BinaryOp::Power) => false,
            Operation::Binary(BinaryOp::FloorDivide | BinaryOp::Remainder) => {
                ty.is_unsigned() && right() > Some(0)
            }
            Operation::Binary(BinaryOp::ShiftLeft | BinaryOp::ShiftRight) => {
                right().is_some_and(|count| (0..8 * ty.size() as i64).contains(&count))
            }
            // The unused lane of three would divide by zero.
            Operation::TruncatedDivide | Operation::TruncatedRemainder => {
                value.ty.as_scalar().is_some()
            }
            _ => true,
        }
    }

    pub fn has_operators(&self, ty: Type) -> bool {
        (ty.as_scalar().is_some() || self.vectors(ty) != Vectors::Structs)
            && !ty.element().is_some_and(|lane| lane.is_complex() || lane.is_half())
    }

    /// Prints arithmetic for which C has an operator.
    pub fn operator(&mut self, value: &Value, context: Precedence) {
        let args = &value.args[..];
        let (symbol, level) = match value.op {
            Operation::Sum => return self.grouped(Sum, context, |printer| printer.sum(args)),
            Operation::Neg => return self.prefix("-", &args[0], context),
            Operation::BitNot => return self.prefix("~", &args[0], context),
            Operation::IntegerPower(factors) => {
                return self.infix(
                    &vec![args[0].clone(); factors.into()],
                    "*",
                    [Product, Unary],
                    context,
                );
            }
            Operation::Product => ("*", Product),
            Operation::Binary(BinaryOp::Remainder) | Operation::TruncatedRemainder => {
                (" % ", Product)
            }
            Operation::Binary(BinaryOp::ShiftLeft) => (" << ", Bits),
            Operation::Binary(BinaryOp::ShiftRight) => (" >> ", Bits),
            Operation::Binary(BinaryOp::BitAnd) => (" & ", Bits),
            Operation::Binary(BinaryOp::BitOr) => (" | ", Bits),
            Operation::Binary(BinaryOp::BitXor) => (" ^ ", Bits),
            _ => (" / ", Product),
        };
        self.infix(args, symbol, [level, Unary], context);
    }

    fn sum(&mut self, terms: &[Value]) {
        self.first_operand(terms, Sum);
        for term in &terms[1..] {
            let leading = if term.op == Operation::Product { &term.args[0] } else { term };
            let magnitude = magnitude_of_negative(leading);
            self.put(if term.op == Operation::Neg || magnitude.is_some() { " - " } else { " + " });
            match (&term.op, magnitude) {
                (Operation::Neg, _) => self.widened(&term.args[0], Product),
                (Operation::Product, Some(magnitude)) => {
                    self.infix(
                        &[&[magnitude], &term.args[1..]].concat(),
                        "*",
                        [Product, Unary],
                        Product,
                    );
                }
                (_, magnitude) => self.widened(magnitude.as_ref().unwrap_or(term), Product),
            }
        }
    }

    /// Prints a comparison of two scalars or vectors.
    pub fn comparison(&mut self, comparison: Comparison, args: &[Value], context: Precedence) {
        if args[0].ty.as_scalar().is_some_and(Scalar::is_half) {
            return self.comparison(comparison, &[widened(&args[0]), widened(&args[1])], context);
        }
        if let Some(ty) = args[0].ty.as_scalar().filter(|ty| ty.is_complex()) {
            let is_equal = comparison == Comparison::Equal;
            return self.grouped(if is_equal { Atom } else { Unary }, context, |printer| {
                printer.put(if is_equal { "" } else { "!" });
                printer.put_function("equal", ty);
                printer.enclosed("(", args, ")");
            });
        }
        self.grouped(Precedence::Comparison, context, |printer| {
            printer.widened(&args[0], Sum);
            printer.put_all([" ", comparison.symbol(), " "]);
            printer.widened(&args[1], Sum);
        });
    }
}

/// A floor division or remainder by a power of two, as a shift or a mask.
pub(crate) fn as_bit_operation(value: &Value) -> Option<Value> {
    let ty = value.ty.element().filter(|ty| ty.is_integer() && !ty.is_unsigned())?;
    let divisor = u64::try_from(shared_integer(&value.args[1])?)
        .ok()
        .filter(|divisor| divisor.is_power_of_two())?;
    let (op, operand) = match value.op {
        Operation::Binary(BinaryOp::FloorDivide) => (BinaryOp::ShiftRight, divisor.ilog2().into()),
        Operation::Binary(BinaryOp::Remainder) => (BinaryOp::BitAnd, divisor as i64 - 1),
        _ => return None,
    };
    Some(Value::new(
        value.ty,
        Operation::Binary(op),
        [value.args[0].clone(), Value::integer(ty, operand).converted(value.ty)],
    ))
}

/// The constant integer that `value` is, or that fills each of its lanes.
fn shared_integer(value: &Value) -> Option<i64> {
    match (value.ty, &value.op) {
        (Type::Vector(..), Operation::Convert) => value.args[0].as_int(),
        _ => value.as_int(),
    }
}

/// `c`, if `value` is the constant `-c` and `c` has the same type.
fn magnitude_of_negative(value: &Value) -> Option<Value> {
    let (ty, number) =
        (value.ty.as_scalar()?, value.as_constant().filter(|&number| is_negative(number))?);
    let magnitude = match number {
        Constant::Int(n) => Constant::Int(n.checked_neg()?),
        _ => Constant::from(-number.as_complex().0),
    };
    (magnitude.convert(ty) == magnitude).then(|| Value::constant(ty, magnitude))
}
