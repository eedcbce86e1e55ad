//! From expressions to typed values: promotion, and the precision of literals.

use super::halves::{has_half_factor, widened_term};
use super::literals::{folded, integer};
use super::operators::{
    binary, chain, common_type, compare, convert, member, mistyped, negated, ordered, precision,
    whole,
};
use super::{Operation, Scope, Value};
use crate::Scalar::{Bool, Complex64, Float32, Float64, Int32, Int64, UInt64};
use crate::{Constant, ErrorKind, Expr, Op, Reduction, ReductionOp, Result, Scalar, Type};

/// How float literals get their type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Literals {
    /// For inferring types: `float32` if that is exact, or else `float64` or `complex128`. A literal
    /// that meets a half takes its type, and so does a sum of halves.
    Narrowest,
    /// For computing: the widest among this float type (the assignee's) and those of the operands
    /// that the literal meets, or `float64` if there is none.
    Meeting(Option<Scalar>),
}

impl Literals {
    /// The rule for a value that is stored in a `ty`.
    pub fn assigned_to(ty: Type) -> Literals {
        Literals::Meeting(ty.element().and_then(Scalar::precision))
    }
}

/// The typed form of `expr`, which uses no rules.
pub fn elaborate(scope: &impl Scope, expr: &Expr, literals: Literals) -> Result<Value> {
    Ok(Elaborator { scope, is_index: false }.expr(expr, literals)?.value)
}

/// The typed form of an index. There a `uint64` and a signed integer make an `int64`, not a float.
pub(super) fn elaborate_index(scope: &impl Scope, index: &Expr) -> Result<Value> {
    Ok(Elaborator { scope, is_index: true }.expr(index, Literals::Meeting(None))?.value)
}

/// The typed form of `expr` as it is stored in a `ty`, or tested if `ty` is `bool`.
pub fn elaborate_as(scope: &impl Scope, expr: &Expr, ty: Type) -> Result<Value> {
    let value = elaborate(scope, expr, Literals::assigned_to(ty))?;
    if value.ty.element().is_some_and(Scalar::is_complex)
        && !ty.element().is_some_and(|to| to.is_complex() || to == Bool)
    {
        return Err(mistyped(format!(
            "the complex value `{expr:.80}` cannot be stored as {ty}",
            expr = expr.to_string()
        ))
        .help("take `real(…)` or `abs(…)` of it"));
    }
    convert(value, ty)
}

/// A value, and whether only float literals decide its precision.
pub(super) struct Operand {
    pub value: Value,
    pub is_weak: bool,
}

impl From<Value> for Operand {
    fn from(value: Value) -> Operand {
        Operand { value, is_weak: false }
    }
}

/// Operands that meet in one operation.
pub(super) struct Operands {
    pub values: Vec<Value>,
    pub are_weak: bool,
}

pub(super) struct Elaborator<'s, S> {
    pub scope: &'s S,
    is_index: bool,
}

impl<S: Scope> Elaborator<'_, S> {
    pub fn expr(&self, expr: &Expr, literals: Literals) -> Result<Operand> {
        let node = match expr {
            Expr::Int(n) => return Ok(integer_literal(*n).into()),
            Expr::Float(x) => return Ok(literal(Constant::Float(*x), literals)),
            Expr::Var(name) => return Ok(self.scope.name(*name)?.into()),
            Expr::Node(node) => node,
        };
        let args = node.args();
        let variable = |name| {
            self.scope
                .kernel()
                .find_variable(name)
                .map_err(|e| e.with_kind(ErrorKind::MissingDefinition))
        };
        let value = match node.op() {
            Op::Constant(ty, number) => Value::constant(*ty, *number),
            Op::Complex(real, imaginary) => {
                return Ok(literal(Constant::Complex(*real, *imaginary), literals));
            }
            Op::Tagged(name) => self.scope.name(*name)?,
            Op::Subscript(name) => self.scope.element(variable(*name)?, args)?,
            Op::FlatSubscript(name) => self.scope.flat_element(variable(*name)?, &args[0])?,
            Op::Field(name) => member(self.expr(&args[0], literals)?.value, *name)?,
            Op::SubArray(_) => {
                return Err(mistyped(format!(
                    "the sub-array `{expr}` can only be passed to a kernel"
                )));
            }
            Op::Cast(ty) => convert(self.expr(&args[0], Literals::assigned_to(*ty))?.value, *ty)?,
            Op::And => self.logic(Operation::And, args, literals)?,
            Op::Or => self.logic(Operation::Or, args, literals)?,
            Op::Not => self.logic(Operation::Not, args, literals)?,
            Op::Compare(comparison) => {
                compare(*comparison, self.promoting(args, literals)?.values)?
            }
            Op::Reduce(reduction) => self.reduction(reduction, args, literals)?,
            Op::Call(name) => return self.call(*name, args, literals),
            Op::If => return self.select(args, literals),
            op @ (Op::Sum | Op::Product | Op::Neg | Op::BitNot | Op::Binary(_)) => {
                return self.arithmetic(op, args, literals);
            }
        };
        Ok(value.into())
    }

    /// Elaborates operands that meet, so that literals among them take the others' precision.
    pub fn operands(&self, args: &[Expr], literals: Literals) -> Result<Operands> {
        let (mut values, mut weak, mut widest) =
            (Vec::with_capacity(args.len()), smallvec::SmallVec::<[usize; 4]>::new(), None);
        for (position, arg) in args.iter().enumerate() {
            let operand = self.expr(arg, literals)?;
            if operand.is_weak {
                weak.push(position);
            } else {
                widest = wider(widest, precision(operand.value.ty));
            }
            values.push(operand.value);
        }
        let met = match literals {
            Literals::Meeting(assignee) => wider(widest, assignee)
                .filter(|&met| widest.is_some() && (met.is_half() || Some(met) > assignee)),
            Literals::Narrowest => widest.filter(|widest| widest.is_half()),
        };
        if let Some(met) = met {
            for &position in &weak {
                values[position] = self.with_precision(&args[position], met)?;
            }
        }
        Ok(Operands { values, are_weak: !weak.is_empty() && widest.is_none() })
    }

    /// An operand whose only floats are literals. It rounds to a half once, when it is complete.
    fn with_precision(&self, operand: &Expr, precision: Scalar) -> Result<Value> {
        if let Expr::Float(x) = operand {
            return Ok(Value::constant(precision, Constant::Float(*x)));
        }
        let value = self.expr(operand, Literals::Meeting(Some(precision)))?.value;
        let is_real = value.ty.as_scalar().is_some_and(Scalar::is_float);
        Ok(if precision.is_half() && is_real { value.converted(precision.into()) } else { value })
    }

    /// Operands that promote to one type. No integer literal makes a float of a `uint64` among them.
    pub fn promoting(&self, args: &[Expr], literals: Literals) -> Result<Operands> {
        let Operands { mut values, are_weak } = self.operands(args, literals)?;
        if values.iter().all(|value| value.ty != UInt64.into()) {
            return Ok(Operands { values, are_weak });
        }
        for (arg, value) in args.iter().zip(&mut values) {
            if let Some(natural @ 0..) = integer(arg) {
                *value = Value::integer(UInt64, natural);
            }
        }
        let is_signed = |ty: Scalar| ty.is_integer() && !ty.is_unsigned();
        if self.is_index && values.iter().any(|value| value.ty.as_scalar().is_some_and(is_signed)) {
            for value in values.iter_mut().filter(|value| value.ty == UInt64.into()) {
                *value = value.clone().converted(Int64.into());
            }
        }
        Ok(Operands { values, are_weak })
    }

    pub fn arithmetic(&self, op: &Op, args: &[Expr], literals: Literals) -> Result<Operand> {
        if let Some(folded) = folded(op, args)? {
            return self.expr(&folded, literals);
        }
        let Operands { mut values, are_weak } = self.promoting(args, literals)?;
        let value = match op {
            Op::Sum => chain(Operation::Sum, values, literals)?,
            Op::Product => chain(Operation::Product, values, literals)?,
            Op::Binary(op) => binary(*op, values)?,
            Op::Neg => negated(values.swap_remove(0))?,
            _ if values[0].ty == Type::BOOL => Value::new(Bool, Operation::Not, values),
            _ => Value::new(whole(values[0].ty, "~")?, Operation::BitNot, values),
        };
        Ok(Operand { value, is_weak: are_weak })
    }

    fn logic(&self, op: Operation, args: &[Expr], literals: Literals) -> Result<Value> {
        let truths: Result<Vec<_>> =
            args.iter().map(|arg| convert(self.expr(arg, literals)?.value, Type::BOOL)).collect();
        Ok(Value::new(Bool, op, truths?))
    }

    fn select(&self, args: &[Expr], literals: Literals) -> Result<Operand> {
        let condition = convert(self.expr(&args[0], literals)?.value, Type::BOOL)?;
        let Operands { values, are_weak } = self.promoting(&args[1..], literals)?;
        let ty = common_type(&values)?;
        let args: Vec<_> = [condition]
            .into_iter()
            .chain(values.into_iter().map(|value| value.converted(ty)))
            .collect();
        Ok(Operand { value: Value::new(ty, Operation::Select, args), is_weak: are_weak })
    }

    fn reduction(&self, reduction: &Reduction, args: &[Expr], literals: Literals) -> Result<Value> {
        let mut values = args
            .iter()
            .map(|arg| Ok(self.expr(arg, literals)?.value))
            .collect::<Result<Vec<_>>>()?;
        let Some(first) = values.first() else { return Err(mistyped("a reduction needs a term")) };
        if reduction.loops.is_empty() && args.len() == 1 && !args[0].has_reduction() {
            return Ok(values.swap_remove(0));
        }
        let mut ty = first.ty;
        if reduction.op == ReductionOp::Sum
            && literals != Literals::Narrowest
            && has_half_factor(first)
        {
            values[0] = self.expr(&widened_term(self.scope, &args[0], literals)?, literals)?.value;
            ty = values[0].ty;
        }
        let ty = match (&reduction.op, ty) {
            (ReductionOp::Any | ReductionOp::All, _) => Type::BOOL,
            (ReductionOp::Sum | ReductionOp::Product, Type::BOOL) => Int32.into(),
            (
                ReductionOp::Min | ReductionOp::Max | ReductionOp::ArgMin | ReductionOp::ArgMax,
                ty,
            ) => ordered(ty, "reduced to an extreme")?,
            (_, ty) => ty,
        };
        let first = convert(values.remove(0), ty)?;
        values.insert(0, first);
        Ok(Value::new(ty, Operation::Reduce(Box::new(reduction.clone())), values))
    }
}

fn integer_literal(number: i64) -> Value {
    Value::integer(if i32::try_from(number).is_ok() { Int32 } else { Int64 }, number)
}

fn literal(number: Constant, literals: Literals) -> Operand {
    let is_complex = matches!(number, Constant::Complex(..));
    let typed =
        |precision: Scalar| if is_complex { precision.promote(Complex64) } else { precision };
    let precision = match literals {
        Literals::Meeting(precision) => precision.map_or(Float64, Scalar::widened),
        Literals::Narrowest if !is_complex && number.convert(Float32) == number => Float32,
        Literals::Narrowest => Float64,
    };
    Operand { value: Value::constant(typed(precision), number), is_weak: true }
}

/// The float type that holds both.
fn wider(a: Option<Scalar>, b: Option<Scalar>) -> Option<Scalar> {
    match (a, b) {
        (Some(a), Some(b)) if a.is_half() && b.is_half() => Some(a.promote(b)),
        _ => a.max(b),
    }
}
