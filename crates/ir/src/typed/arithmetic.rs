//! The operations that counting tells apart.

use std::fmt;

use super::{Operation, Value};
use crate::{BinaryOp, Constant, Name, Real};

/// A sort of operation. Comparisons, logic, signs and conversions are not counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Arithmetic {
    /// An addition or a subtraction.
    Add,
    /// A multiplication.
    Multiply,
    /// A quotient or a remainder.
    Divide,
    /// A power.
    Power,
    /// A shift.
    Shift,
    /// `&`, `|`, `^` or `~`.
    Bitwise,
    /// A call of the function with this name.
    Function(&'static str),
}

impl Value {
    /// What this very node computes, and how many times.
    pub fn arithmetic(&self) -> Option<(Arithmetic, i64)> {
        let is_sign = |factor: &&Value| {
            matches!(factor.as_constant(), Some(Constant::Int(-1) | Constant::Float(Real(-1.0))))
        };
        let (arithmetic, times) = match &self.op {
            Operation::Sum => (Arithmetic::Add, self.args.len() as i64 - 1),
            Operation::Product => (
                Arithmetic::Multiply,
                self.args.iter().filter(|it| !is_sign(it)).count() as i64 - 1,
            ),
            Operation::Binary(BinaryOp::Divide | BinaryOp::FloorDivide | BinaryOp::Remainder)
            | Operation::TruncatedDivide
            | Operation::TruncatedRemainder => (Arithmetic::Divide, 1),
            Operation::Binary(BinaryOp::Power) | Operation::IntegerPower(_) => {
                (Arithmetic::Power, 1)
            }
            Operation::Binary(BinaryOp::ShiftLeft | BinaryOp::ShiftRight) => (Arithmetic::Shift, 1),
            Operation::Binary(_) | Operation::BitNot => (Arithmetic::Bitwise, 1),
            Operation::Call(builtin) => (Arithmetic::Function(builtin.name()), 1),
            Operation::Foreign(function) => (Arithmetic::Function(Name::as_str(function.name)), 1),
            _ => return None,
        };
        (times > 0).then_some((arithmetic, times))
    }
}

impl fmt::Display for Arithmetic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Arithmetic::Add => "add",
            Arithmetic::Multiply => "mul",
            Arithmetic::Divide => "div",
            Arithmetic::Power => "pow",
            Arithmetic::Shift => "shift",
            Arithmetic::Bitwise => "bw",
            Arithmetic::Function(name) => return write!(f, "func:{name}"),
        })
    }
}
