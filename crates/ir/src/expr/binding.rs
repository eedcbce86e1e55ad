//! The precedence of operators, which the parser and the printer must agree on.

use super::BinaryOp;

/// How tightly an operator binds, loosest first. The order is Python's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Binding {
    /// Looser than every operator.
    Anything,
    Select,
    Or,
    And,
    Not,
    Compare,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Product,
    Sign,
    Power,
    /// Tighter than every operator.
    Atom,
}

impl BinaryOp {
    /// How tightly it binds.
    pub fn binding(self) -> Binding {
        match self {
            BinaryOp::Divide | BinaryOp::FloorDivide | BinaryOp::Remainder => Binding::Product,
            BinaryOp::Power => Binding::Power,
            BinaryOp::ShiftLeft | BinaryOp::ShiftRight => Binding::Shift,
            BinaryOp::BitAnd => Binding::BitAnd,
            BinaryOp::BitOr => Binding::BitOr,
            BinaryOp::BitXor => Binding::BitXor,
        }
    }
}
