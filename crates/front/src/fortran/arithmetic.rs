//! Fortran's rules for types and operators.

use warpwright_ir::{
    BinaryOp, Comparison, Constant, Diagnostic, ErrorKind, Expr, Op, Result, Scalar,
};
use warpwright_poly::{Conj, Constraint};

use super::symbols::Symbols;

/// Parameters and integer divisions repeat their operands; this bounds what they grow to.
const MOST_NODES: usize = 5_000_000;

/// An expression of the kernel language, with its type in Fortran if that is known.
#[derive(Clone)]
pub(super) struct Typed {
    pub expr: Expr,
    pub ty: Option<Scalar>,
    /// At least the number of its nodes.
    pub size: usize,
}

impl Typed {
    pub fn leaf(expr: Expr, ty: Option<Scalar>) -> Typed {
        Typed { expr, ty, size: 1 }
    }

    pub fn constant(ty: Scalar, value: Constant) -> Typed {
        match value.convert(ty) {
            Constant::Int(value) if ty == Scalar::Int32 => Typed::leaf(Expr::Int(value), Some(ty)),
            _ => Typed::leaf(Expr::constant(ty, value), Some(ty)),
        }
    }

    pub fn literal(literal: &Expr) -> Typed {
        match (literal, literal.op()) {
            (Expr::Int(value), _) => {
                let fits = i32::try_from(*value).is_ok();
                Typed::constant(
                    if fits { Scalar::Int32 } else { Scalar::Int64 },
                    Constant::Int(*value),
                )
            }
            (Expr::Float(value), _) => Typed::constant(Scalar::Float64, Constant::Float(*value)),
            (_, Some(Op::Constant(ty, value))) => Typed::constant(*ty, *value),
            _ => Typed::leaf(literal.clone(), None),
        }
    }

    pub fn node(op: Op, args: Vec<Typed>, ty: Option<Scalar>) -> Result<Typed> {
        let size = 1 + args.iter().map(|arg| arg.size).sum::<usize>();
        if size > MOST_NODES {
            let message = format!("an expression grows to more than {MOST_NODES} operations");
            return Err(
                Diagnostic::new(ErrorKind::Limit, message).help("store part of it in a variable")
            );
        }
        let expr = Expr::node(op, args.into_iter().map(|arg| arg.expr)).within_depth_limit()?;
        Ok(Typed { expr, ty, size })
    }

    pub fn call(function: &str, args: Vec<Typed>, ty: Option<Scalar>) -> Result<Typed> {
        Typed::node(Op::Call(function.into()), args, ty)
    }

    pub fn converted(self, ty: Scalar) -> Typed {
        match (&self.expr, self.expr.op()) {
            _ if self.ty == Some(ty) => self,
            (Expr::Int(value), _) => Typed::constant(ty, Constant::Int(*value)),
            (_, Some(Op::Constant(_, value))) => Typed::constant(ty, *value),
            _ => Typed {
                expr: Expr::node(Op::Cast(ty.into()), [self.expr]),
                ty: Some(ty),
                size: self.size + 1,
            },
        }
    }

    pub fn negated(self) -> Typed {
        Typed { expr: -self.expr, size: self.size + 1, ..self }
    }

    /// `self >= 0`
    pub fn sign_test(self) -> Result<Typed> {
        let zero = Typed::literal(&Expr::Int(0));
        Typed::node(Op::Compare(Comparison::GreaterEqual), vec![self, zero], Some(Scalar::Bool))
    }

    pub fn select(condition: Typed, then: Typed, otherwise: Typed) -> Result<Typed> {
        let ty = then.ty.or(otherwise.ty);
        Typed::node(Op::If, vec![condition, then, otherwise], ty)
    }
}

/// The type of an operation on all of `args`. An integer takes the type of a real that it meets.
/// Where a type is unknown, the result is known only to be real if another operand is.
pub(super) fn common_type(args: &[Typed]) -> Option<Scalar> {
    let known = || args.iter().filter_map(|arg| arg.ty);
    let real = known().filter(|ty| ty.precision().is_some()).reduce(Scalar::promote);
    real.or_else(|| known().reduce(Scalar::promote).filter(|_| known().count() == args.len()))
}

/// Converts the integers that the kernel language would promote to more than Fortran's `ty`.
fn balanced(args: Vec<Typed>, ty: Option<Scalar>) -> Vec<Typed> {
    let balance = |arg: Typed| match arg.ty.zip(ty) {
        Some((own, ty)) if own.promote(ty) != ty => arg.converted(ty),
        _ => arg,
    };
    args.into_iter().map(balance).collect()
}

impl Symbols {
    /// Fortran's `op` on `args`.
    pub fn operation(&self, op: &Op, args: Vec<Typed>) -> Result<Typed> {
        let ty = common_type(&args);
        match (op, &args[..]) {
            (Op::And | Op::Or | Op::Not, _) => Typed::node(op.clone(), args, Some(Scalar::Bool)),
            (Op::Compare(_), _) => Typed::node(op.clone(), balanced(args, ty), Some(Scalar::Bool)),
            (Op::Binary(BinaryOp::Divide), [left, right]) if ty.is_none_or(Scalar::is_integer) => {
                if ty.is_none() && self.facts.is_some() {
                    return Err(undecided(left, right));
                }
                self.truncated(BinaryOp::FloorDivide, left.clone(), right.clone())
            }
            // The kernel language would make a float of `10**(-3)`, since it has only literals.
            (Op::Binary(BinaryOp::Power), [base, exponent])
                if let Some(whole) = ty.filter(|ty| ty.is_integer())
                    && exponent.expr.as_int().is_some_and(|exponent| exponent < 0) =>
            {
                let base = Typed::node(Op::Cast(whole.into()), vec![base.clone()], ty)?;
                Typed::node(op.clone(), vec![base, exponent.clone()], ty)
            }
            // In `m*n*x`, the integers meet each other before they meet the real.
            (Op::Sum | Op::Product, _) => {
                let integers =
                    args.iter().take_while(|arg| arg.ty.is_some_and(Scalar::is_integer)).count();
                let mut args = args;
                if 1 < integers && integers < args.len() {
                    let leading: Vec<Typed> = args.drain(..integers).collect();
                    args.insert(0, self.operation(op, leading)?);
                }
                Typed::node(op.clone(), balanced(args, ty), ty)
            }
            _ => Typed::node(op.clone(), balanced(args, ty), ty),
        }
    }

    /// The quotient rounded toward zero, or its remainder. `op` is the one that rounds down.
    pub fn truncated(&self, op: BinaryOp, left: Typed, right: Typed) -> Result<Typed> {
        let ty = common_type(&[left.clone(), right.clone()]);
        let apply = |left: Typed| Typed::node(Op::Binary(op), vec![left, right.clone()], ty);
        let (rounded_down, rounded_up) =
            (apply(left.clone())?, apply(left.clone().negated())?.negated());
        let same_signs =
            match (self.is_surely_not_negative(&left)?, self.is_surely_not_negative(&right)?) {
                (true, true) => return Ok(rounded_down),
                (false, true) => left.sign_test()?,
                _ => {
                    let signs = vec![left.sign_test()?, right.sign_test()?];
                    Typed::node(Op::Compare(Comparison::Equal), signs, Some(Scalar::Bool))?
                }
            };
        Typed::select(same_signs, rounded_down, rounded_up)
    }

    /// Whether `facts` imply `goal`, if need be by assuming that lengths are not negative.
    fn follows(&self, facts: &Conj, goal: &Constraint) -> Result<bool> {
        if facts.implies(goal)? {
            return Ok(true);
        }
        let mut needed = self.lengths.clone();
        if !facts.intersect(&needed).implies(goal)? {
            return Ok(false);
        }
        for length in self.lengths.constraints() {
            let others: Conj =
                needed.constraints().iter().filter(|it| *it != length).cloned().collect();
            if facts.intersect(&others).implies(goal)? {
                needed = others;
            }
        }
        self.assumed.borrow_mut().extend(needed);
        Ok(true)
    }

    fn is_surely_not_negative(&self, value: &Typed) -> Result<bool> {
        let aff = value.expr.to_aff_over(&|name| !self.written.contains(&name));
        Ok(match (&self.facts, aff) {
            (Some(facts), Some(aff)) => self.follows(facts, &Constraint::ge(aff, 0))?,
            (None, Some(aff)) => aff.as_constant().is_none_or(|value| value >= 0),
            (facts, None) => facts.is_none(),
        })
    }
}

fn undecided(left: &Typed, right: &Typed) -> Diagnostic {
    let unknown = if left.ty.is_none() { left } else { right };
    let message = format!(
        "`{}` has no type, so it is not known whether this division truncates",
        unknown.expr
    );
    Diagnostic::new(ErrorKind::TypeInference, message).help("declare it")
}
