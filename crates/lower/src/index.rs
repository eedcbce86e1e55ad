//! Affine forms and constraints as values that read well.

use std::cmp::Reverse;

use warpwright_ir::typed::{Builtin, Operation, Scope, Value};
use warpwright_ir::{
    BinaryOp, Comparison, Constant, Diagnostic, ErrorKind, Kernel, Name, Result, Scalar, Type,
};
use warpwright_poly::{Aff, Atom, Constraint, Set};

use crate::access::At;

/// Whether arithmetic on `ty` is that of the integers, short of overflow.
pub(crate) fn is_index_type(ty: Option<Type>) -> bool {
    matches!(ty, Some(Type::Scalar(Scalar::Int32 | Scalar::Int64)))
}

/// Whether `name` is a loop, or an argument that can stand in an affine form.
pub(crate) fn is_fixed_integer(kernel: &Kernel, name: Name) -> bool {
    kernel.is_loop(name)
        || kernel.args.get(name).is_some_and(|arg| arg.is_value() && is_index_type(arg.dtype))
}

/// `op` on integers, in the widest of their types and `least`.
pub(crate) fn integer_operation(op: Operation, mut args: Vec<Value>, least: Scalar) -> Value {
    if args.len() == 1 && op != Operation::Neg {
        return args.swap_remove(0);
    }
    let ty =
        if args.iter().any(|arg| arg.ty == Scalar::Int64.into()) { Scalar::Int64 } else { least };
    Value::new(ty, op, args.into_iter().map(|arg| arg.converted(ty.into())).collect::<Vec<_>>())
}

/// A value of a loop as a `ty`. Each call checks those that are not constants.
pub(crate) fn narrowed(value: Value, ty: Scalar) -> Result<Value> {
    let before = value.as_int();
    let value = value.converted(ty.into());
    match before {
        Some(number) if value.as_int() != before => {
            let message =
                format!("a loop reaches {number}, which is past the index type {}", ty.name());
            Err(Diagnostic::new(ErrorKind::Limit, message)
                .help("make the kernel with `index_dtype=np.int64`"))
        }
        _ => Ok(value),
    }
}

impl At<'_> {
    /// `form` in the counters' type or a wider one.
    pub fn integer(&self, form: &Aff) -> Result<Value> {
        let terms = self.terms(form)?;
        Ok(if terms.is_empty() { self.literal(0) } else { self.operation(Operation::Sum, terms) })
    }

    /// `form` in the counters' type.
    pub fn counter_value(&self, form: &Aff) -> Result<Value> {
        narrowed(self.integer(form)?, self.lowerer.counter)
    }

    /// The least or the greatest of `forms`, as a loop's bound.
    pub fn extreme(&self, function: Builtin, forms: &[Aff]) -> Result<Value> {
        let mut values = forms.iter().map(|form| self.integer(form));
        let first = values.next().unwrap_or_else(|| Err(Diagnostic::bug("a loop has no bound")))?;
        let value = values.try_fold(first, |all, next| {
            next.map(|next| self.operation(Operation::Call(function), vec![all, next]))
        })?;
        narrowed(value, self.lowerer.counter)
    }

    /// Whether all of `constraints` hold.
    pub fn all_of(&self, constraints: &[Constraint]) -> Result<Value> {
        connected(Operation::And, constraints.iter().map(|constraint| self.comparison(constraint)))
    }

    /// Whether the point is in `set`.
    pub fn any_of(&self, set: &Set) -> Result<Value> {
        connected(Operation::Or, set.parts().iter().map(|part| self.all_of(part.constraints())))
    }

    pub fn operation(&self, op: Operation, args: Vec<Value>) -> Value {
        integer_operation(op, args, self.lowerer.counter)
    }

    /// An integer of any type as one that index arithmetic can use.
    pub fn widened(&self, value: Value) -> Value {
        let is_wide = value.ty.as_scalar().is_some_and(|ty| ty >= Scalar::UInt32);
        value.converted(if is_wide { Scalar::Int64 } else { self.lowerer.counter }.into())
    }

    /// The terms of `form`: added ones by falling coefficient, subtracted ones, then the constant.
    pub fn terms(&self, form: &Aff) -> Result<Vec<Value>> {
        if form.overflowed() {
            return Err(Diagnostic::new(
                ErrorKind::Limit,
                "an index or a loop bound overflows 64 bits",
            ));
        }
        let mut factors = Vec::with_capacity(form.terms().len() + 1);
        let plain =
            if form.has_floor() { &self.take_remainders(form, &mut factors)? } else { form };
        for (atom, coefficient) in plain.terms() {
            factors.push((*coefficient, self.atom(atom)?));
        }
        factors.sort_by_key(|&(coefficient, _)| {
            (coefficient < 0, Reverse(coefficient.unsigned_abs()))
        });
        let leads = factors.first().is_some_and(|&(coefficient, _)| coefficient < 0);
        let mut terms: Vec<Value> = factors
            .into_iter()
            .map(|(coefficient, value)| self.multiple(coefficient, value))
            .collect();
        match plain.constant_term() {
            0 => {}
            constant if constant > 0 && leads => terms.insert(0, self.literal(constant)),
            constant => terms.push(self.literal(constant)),
        }
        Ok(terms)
    }

    fn literal(&self, number: i64) -> Value {
        let counter = self.lowerer.counter;
        let fits =
            counter.limits().is_some_and(|(least, most)| (least..=most).contains(&number.into()));
        Value::integer(if fits { counter } else { Scalar::Int64 }, number)
    }

    fn multiple(&self, coefficient: i64, value: Value) -> Value {
        match coefficient {
            1 => value,
            _ if coefficient < 0 && coefficient != i64::MIN => {
                self.operation(Operation::Neg, vec![self.multiple(-coefficient, value)])
            }
            _ => self.operation(Operation::Product, vec![self.literal(coefficient), value]),
        }
    }

    fn atom(&self, atom: &Atom) -> Result<Value> {
        match atom {
            Atom::Var(name) if self.kernel().is_loop(*name) => {
                Ok(self.widened(self.counter(*name)))
            }
            Atom::Var(name) => {
                let value = self.name(*name)?;
                if value.ty.element().is_some_and(|ty| ty.limits().is_none()) {
                    let message = format!(
                        "`{name}` bounds a loop or shapes an array, so it must be an integer, not {}",
                        value.ty
                    );
                    return Err(Diagnostic::new(ErrorKind::Type, message));
                }
                Ok(self.widened(value))
            }
            Atom::Floor(floor) => self.divided(
                &floor.numerator,
                floor.denominator,
                Operation::TruncatedDivide,
                BinaryOp::FloorDivide,
            ),
        }
    }

    /// C's operator where the dividend cannot be negative, or else Python's.
    fn divided(
        &self,
        dividend: &Aff,
        divisor: i64,
        truncated: Operation,
        floored: BinaryOp,
    ) -> Result<Value> {
        let is_natural = self.place.known.implies(&Constraint::ge(dividend, 0))?;
        let op = if is_natural { truncated } else { Operation::Binary(floored) };
        Ok(self.operation(op, vec![self.integer(dividend)?, self.literal(divisor)]))
    }

    /// Finds each `x - k*floor(x/k)` in `form`, and returns what is left.
    fn take_remainders(&self, form: &Aff, factors: &mut Vec<(i64, Value)>) -> Result<Aff> {
        let mut left = form.clone();
        for (atom, coefficient) in form.terms() {
            if let Atom::Floor(floor) = atom
                && coefficient % floor.denominator == 0
            {
                let times = -coefficient / floor.denominator;
                let without = &left - &(floor.numerator.modulo(floor.denominator) * times);
                if without.terms().len() + 1 < left.terms().len() {
                    factors.push((
                        times,
                        self.divided(
                            &floor.numerator,
                            floor.denominator,
                            Operation::TruncatedRemainder,
                            BinaryOp::Remainder,
                        )?,
                    ));
                    left = without;
                }
            }
        }
        Ok(left)
    }

    /// A comparison without subtractions, and with the loops on the left where that is possible.
    fn comparison(&self, constraint: &Constraint) -> Result<Value> {
        let form = &constraint.without_floor().aff;
        let side =
            |sign: i64| form.terms_where(|_, coefficient| coefficient.signum() == sign) * sign;
        let (more, less, constant) = (side(1), side(-1), form.constant_term());
        let (left, comparison, right) = match () {
            () if constraint.equality && form.has_floor() => {
                (form - constant, Comparison::Equal, Aff::constant(0) - constant)
            }
            () if constraint.equality => (more, Comparison::Equal, less - constant),
            () if less.terms().is_empty() => {
                (more, Comparison::GreaterEqual, Aff::constant(0) - constant)
            }
            () if more.terms().is_empty() => (less, Comparison::Less, Aff::constant(constant) + 1),
            () if constant < 0 => (less - (constant + 1), Comparison::Less, more),
            () => (less, Comparison::LessEqual, more + constant),
        };
        let compared = self.operation(
            Operation::Compare(comparison),
            vec![self.integer(&left)?, self.integer(&right)?],
        );
        Ok(Value { ty: Type::BOOL, ..compared })
    }
}

/// `And` or `Or` of any number of conditions.
pub(crate) fn connected(
    op: Operation,
    conditions: impl Iterator<Item = Result<Value>>,
) -> Result<Value> {
    let mut conditions = conditions.collect::<Result<Vec<_>>>()?;
    Ok(match conditions.len() {
        0 => Value::constant(Scalar::Bool, Constant::Bool(op == Operation::And)),
        1 => conditions.swap_remove(0),
        _ => Value::new(Type::BOOL, op, conditions),
    })
}
