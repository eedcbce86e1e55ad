//! Expressions as affine forms and integer sets, and back.

use warpwright_poly::{Aff, Atom, Constraint, Set};

use super::{BinaryOp, Comparison, Expr, Op};
use crate::Name;

/// A condition with more alternatives than this counts as not affine.
const MOST_ALTERNATIVES: usize = 64;

/// So does a remainder whose dividend names more variables than this, because it doubles them.
const MOST_NAMES_IN_REMAINDER: usize = 64;

impl Expr {
    /// The expression as a quasi-affine form, taking every name to be an integer.
    pub fn to_aff(&self) -> Option<Aff> {
        self.to_aff_over(&|_| true)
    }

    /// The expression as a quasi-affine form in the names that `allowed` accepts.
    pub fn to_aff_over(&self, allowed: &dyn Fn(Name) -> bool) -> Option<Aff> {
        if let Some(name) = self.as_variable() {
            return allowed(name).then(|| Aff::var(name));
        }
        let mut args = self.args().iter().map(|arg| arg.to_aff_over(allowed));
        let divisor = || self.args()[1].as_int().filter(|&divisor| divisor > 0);
        let aff = match self.op() {
            Some(Op::Sum) => args.try_fold(Aff::constant(0), |sum, term| Some(sum + term?))?,
            Some(Op::Product) => {
                args.try_fold(Aff::constant(1), |product, factor| scaled(product, factor?))?
            }
            Some(Op::Neg) => -args.next()??,
            Some(Op::Binary(BinaryOp::FloorDivide)) => args.next()??.floor_div(divisor()?),
            Some(Op::Binary(BinaryOp::Remainder)) => {
                let (dividend, mut names) = (args.next()??, 0);
                dividend.for_each_var(&mut |_| names += 1);
                dividend.modulo(divisor().filter(|_| names <= MOST_NAMES_IN_REMAINDER)?)
            }
            _ => Aff::constant(self.as_int()?),
        };
        (!aff.overflowed()).then_some(aff)
    }

    /// The expression for `aff`: added terms, then subtracted ones, then the constant.
    pub fn from_aff(aff: &Aff) -> Expr {
        let term = |(atom, coefficient): &(Atom, i64)| {
            let atom = match atom {
                Atom::Var(name) => Expr::Var(*name),
                Atom::Floor(floor) => {
                    Expr::from_aff(&floor.numerator).floor_div(Expr::Int(floor.denominator))
                }
            };
            match coefficient.checked_abs() {
                Some(size) if *coefficient < 0 => -(Expr::Int(size) * atom),
                _ => Expr::Int(*coefficient) * atom,
            }
        };
        let with_sign = |positive: bool| {
            aff.terms().iter().filter(move |(_, c)| (*c > 0) == positive).map(term)
        };
        let mut terms: Vec<Expr> = with_sign(true).chain(with_sign(false)).collect();
        match aff.constant_term() {
            0 if !terms.is_empty() => {}
            constant if constant > 0 && with_sign(true).next().is_none() => {
                terms.insert(0, Expr::Int(constant))
            }
            constant => terms.push(Expr::Int(constant)),
        }
        Expr::joined(Op::Sum, terms)
    }

    /// An integer expression with its like terms gathered, wherever it is affine.
    pub fn simplified_index(&self) -> Expr {
        match self {
            Expr::Node(_) => self.to_aff().map_or_else(|| self.clone(), |aff| Expr::from_aff(&aff)),
            leaf => leaf.clone(),
        }
    }

    /// The points at which this condition holds, if it is affine in the integers that `allowed` accepts.
    pub fn to_set_over(&self, allowed: &dyn Fn(Name) -> bool) -> Option<Set> {
        let mut args = self.args().iter().map(|arg| arg.to_set_over(allowed));
        let small = |set: Set| (set.parts().len() <= MOST_ALTERNATIVES).then_some(set);
        match self.op() {
            Some(Op::And) => {
                args.try_fold(Set::universe(), |all, next| small(all.intersect(&next?)))
            }
            Some(Op::Or) => args.try_fold(Set::empty(), |any, next| small(any.union(&next?))),
            Some(Op::Not) => small(args.next()??.complement().ok()?),
            Some(Op::Compare(comparison)) => {
                Some(comparison.set(
                    self.args()[0].to_aff_over(allowed)?,
                    self.args()[1].to_aff_over(allowed)?,
                ))
            }
            _ => Some(Comparison::NotEqual.set(self.to_aff_over(allowed)?, Aff::constant(0))),
        }
    }

    /// The condition that holds at the points of `set`.
    pub fn from_set(set: &Set) -> Expr {
        let comparison = |constraint: &Constraint| {
            let comparison =
                if constraint.equality { Comparison::Equal } else { Comparison::GreaterEqual };
            Expr::from_aff(&constraint.aff).compare(comparison, Expr::Int(0))
        };
        let connected = |op: Op, operands: Vec<Expr>| match operands.len() {
            0 => Expr::Int((op == Op::And).into()),
            _ => Expr::joined(op, operands),
        };
        let parts = set
            .parts()
            .iter()
            .map(|part| connected(Op::And, part.constraints().iter().map(comparison).collect()));
        connected(Op::Or, parts.collect())
    }
}

/// The product of two forms, if one is constant.
fn scaled(left: Aff, right: Aff) -> Option<Aff> {
    match (left.as_constant(), right.as_constant()) {
        (Some(factor), _) => Some(right * factor),
        (_, Some(factor)) => Some(left * factor),
        _ => None,
    }
}

impl Comparison {
    /// The points at which `left` compares with `right` in this way.
    pub fn set(self, left: Aff, right: Aff) -> Set {
        match self {
            Comparison::Less => Constraint::lt(left, right).into(),
            Comparison::LessEqual => Constraint::le(left, right).into(),
            Comparison::Equal => Constraint::equal(left, right).into(),
            Comparison::GreaterEqual => Constraint::ge(left, right).into(),
            Comparison::Greater => Constraint::gt(left, right).into(),
            Comparison::NotEqual => Comparison::Less
                .set(left.clone(), right.clone())
                .union(&Comparison::Greater.set(left, right)),
        }
    }
}
