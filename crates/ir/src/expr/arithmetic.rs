//! Integer arithmetic on expressions, for indices and shapes: building and evaluating.
//!
//! The operators fold constants and drop zeros and ones, which is right for integers only.
//! Build floating-point arithmetic with [`Expr::node`].

use std::ops::{Add, Mul, Neg, Sub};

use super::{BinaryOp, Comparison, Expr, Op};
use crate::Name;

impl Expr {
    /// The value of an integer expression without names.
    pub fn as_int(&self) -> Option<i64> {
        self.evaluate(&|_| None)
    }

    /// The value of an integer expression or a condition (1 or 0), given its names' values.
    /// There is none if a name is missing, a divisor is zero or the result overflows.
    pub fn evaluate(&self, value_of: &impl Fn(Name) -> Option<i64>) -> Option<i64> {
        let node = match self {
            Expr::Int(value) => return Some(*value),
            Expr::Var(name) => return value_of(*name),
            Expr::Float(_) => return None,
            Expr::Node(node) => node,
        };
        let mut args = node.args().iter().map(|arg| arg.evaluate(value_of));
        match node.op() {
            Op::Constant(_, constant) => constant.as_integer()?.try_into().ok(),
            Op::Tagged(name) => value_of(*name),
            Op::Sum => args.try_fold(0i64, |sum, term| sum.checked_add(term?)),
            Op::Product => args.try_fold(1i64, |product, factor| product.checked_mul(factor?)),
            Op::Neg => args.next()??.checked_neg(),
            Op::BitNot => Some(!args.next()??),
            Op::Not => Some((args.next()?? == 0).into()),
            Op::Binary(op) => op.on_integers(args.next()??, args.next()??),
            Op::Compare(comparison) => Some(comparison.holds(args.next()??, args.next()??).into()),
            Op::And => args.find(|truth| truth.is_none_or(|truth| truth == 0)).unwrap_or(Some(1)),
            Op::Or => {
                args.find(|truth| *truth != Some(0)).map_or(Some(0), |truth| truth.map(|_| 1))
            }
            Op::If => node.args()[if args.next()?? != 0 { 1 } else { 2 }].evaluate(value_of),
            Op::Call(name) if name.as_str() == "min" => args.reduce(|a, b| Some(a?.min(b?)))?,
            Op::Call(name) if name.as_str() == "max" => args.reduce(|a, b| Some(a?.max(b?)))?,
            _ => None,
        }
    }

    /// `self // divisor`
    pub fn floor_div(self, divisor: Expr) -> Expr {
        if divisor == Expr::Int(1) { self } else { folded(BinaryOp::FloorDivide, self, divisor) }
    }

    /// `self % divisor`
    pub fn modulo(self, divisor: Expr) -> Expr {
        folded(BinaryOp::Remainder, self, divisor)
    }

    /// The operands of `op` if this is one, or else itself.
    fn operands(&self, op: &Op) -> &[Expr] {
        if self.op() == Some(op) { self.args() } else { std::slice::from_ref(self) }
    }
}

fn folded(op: BinaryOp, left: Expr, right: Expr) -> Expr {
    let expr = Expr::node(Op::Binary(op), [left, right]);
    expr.as_int().map_or(expr, Expr::Int)
}

/// Flattens `left` and `right` into one list for `op`, and gathers their literals into `neutral`.
fn gathered(
    op: &Op,
    left: &Expr,
    right: &Expr,
    neutral: i64,
    fold: fn(i64, i64) -> Option<i64>,
) -> (i64, Vec<Expr>) {
    let (mut literal, mut others) = (neutral, Vec::new());
    for operand in left.operands(op).iter().chain(right.operands(op)) {
        match if let Expr::Int(value) = operand { fold(literal, *value) } else { None } {
            Some(value) => literal = value,
            None => others.push(operand.clone()),
        }
    }
    (literal, others)
}

impl Add for Expr {
    type Output = Expr;

    fn add(self, other: Expr) -> Expr {
        match (&self, &other) {
            (_, Expr::Int(0)) => return self,
            (Expr::Int(0), _) => return other,
            _ => {}
        }
        let (literal, mut terms) = gathered(&Op::Sum, &self, &other, 0, i64::checked_add);
        if literal != 0 || terms.is_empty() {
            terms.push(Expr::Int(literal));
        }
        Expr::joined(Op::Sum, terms)
    }
}

impl Mul for Expr {
    type Output = Expr;

    fn mul(self, other: Expr) -> Expr {
        match (&self, &other) {
            (_, Expr::Int(1)) => return self,
            (Expr::Int(1), _) => return other,
            _ => {}
        }
        let (literal, mut factors) = gathered(&Op::Product, &self, &other, 1, i64::checked_mul);
        if literal == 0 || factors.is_empty() {
            return Expr::Int(literal);
        }
        if literal != 1 {
            factors.insert(0, Expr::Int(literal));
        }
        Expr::joined(Op::Product, factors)
    }
}

impl Neg for Expr {
    type Output = Expr;

    fn neg(self) -> Expr {
        match (&self, self.op()) {
            (Expr::Int(value), _) if *value != i64::MIN => Expr::Int(-value),
            (_, Some(Op::Neg)) => self.args()[0].clone(),
            _ => Expr::node(Op::Neg, [self]),
        }
    }
}

impl Sub for Expr {
    type Output = Expr;

    fn sub(self, other: Expr) -> Expr {
        self + -other
    }
}

impl BinaryOp {
    /// The result on integers, unless it is not an integer that fits.
    pub fn on_integers(self, left: i64, right: i64) -> Option<i64> {
        let rounds_down = || Some(left.checked_rem(right)? != 0 && (left < 0) != (right < 0));
        match self {
            BinaryOp::Divide => None,
            BinaryOp::FloorDivide => Some(left.checked_div(right)? - i64::from(rounds_down()?)),
            BinaryOp::Remainder => {
                Some(left.checked_rem(right)? + if rounds_down()? { right } else { 0 })
            }
            BinaryOp::Power => left.checked_pow(right.try_into().ok()?),
            BinaryOp::ShiftLeft => left.checked_mul(2i64.checked_pow(right.try_into().ok()?)?),
            BinaryOp::ShiftRight => left.checked_shr(right.try_into().ok()?),
            BinaryOp::BitAnd => Some(left & right),
            BinaryOp::BitOr => Some(left | right),
            BinaryOp::BitXor => Some(left ^ right),
        }
    }
}

impl Comparison {
    /// Whether `left` compares with `right` in this way.
    pub fn holds<T: PartialOrd>(self, left: T, right: T) -> bool {
        match self {
            Comparison::Less => left < right,
            Comparison::LessEqual => left <= right,
            Comparison::Equal => left == right,
            Comparison::NotEqual => left != right,
            Comparison::GreaterEqual => left >= right,
            Comparison::Greater => left > right,
        }
    }
}
