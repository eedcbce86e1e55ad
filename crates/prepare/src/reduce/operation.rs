//! The neutral element of each operation, and how it combines two tuples.

use warpwright_ir::{
    BinaryOp, Comparison, Constant, Diagnostic, ErrorKind, Expr, Foreign, Op, ReductionOp, Result,
    Scalar, Type, UserReduction,
};

/// The index that `argmin` and `argmax` give for no terms.
pub(super) const NO_INDEX: i64 = -1;

/// The third member of a term of `argmin` or `argmax`, whose index may be [`NO_INDEX`] itself.
pub(super) const IS_A_TERM: (Expr, Scalar) = (Expr::Int(0), Scalar::Int32);

/// An operation on members of these types. For `argmin` and `argmax`, the last is [`NO_INDEX`] only
/// where there are no terms, or where an unsigned index is the highest.
#[derive(Clone)]
pub(super) struct Operation {
    pub op: ReductionOp,
    pub types: Vec<Option<Type>>,
}

/// Refuses a term with the wrong number of members.
pub(super) fn check_arity(op: &ReductionOp, given: usize) -> Result<()> {
    let wanted = match op {
        ReductionOp::Foreign(_) => given,
        ReductionOp::ArgMin | ReductionOp::ArgMax | ReductionOp::Segmented(_) => 2,
        _ => 1,
    };
    if wanted == given {
        return Ok(());
    }
    Err(Diagnostic::new(
        ErrorKind::Type,
        format!("`{op}` takes {wanted} values for each term, but is given {given}"),
    ))
}

/// Whether the result depends on the order of the terms.
pub(super) fn is_ordered(op: &ReductionOp) -> bool {
    matches!(op, ReductionOp::Segmented(_))
}

impl Operation {
    /// The result for no terms.
    pub fn neutral(&self) -> Result<Vec<Expr>> {
        // Every type absorbs `bool`, so a member whose type is inferred later gets that of its terms.
        let number = |member: usize, is_one: bool| match self.types[member] {
            Some(_) => Expr::Int(is_one.into()),
            None => truth(is_one),
        };
        Ok(match &self.op {
            ReductionOp::Sum => vec![number(0, false)],
            ReductionOp::Product => vec![number(0, true)],
            ReductionOp::Any => vec![truth(false)],
            ReductionOp::All => vec![truth(true)],
            ReductionOp::Min => vec![self.limit(true)?],
            ReductionOp::Max => vec![self.limit(false)?],
            ReductionOp::ArgMin | ReductionOp::ArgMax => {
                let indices = (1..self.types.len()).map(|member| self.no_index(member));
                [self.limit(self.op == ReductionOp::ArgMin)?].into_iter().chain(indices).collect()
            }
            ReductionOp::Segmented(op) => {
                vec![self.on_values(op).neutral()?.swap_remove(0), number(1, false)]
            }
            ReductionOp::Foreign(op) => self.checked(users(op)?.neutral(&self.types)?)?,
        })
    }

    /// The result for `left` followed by `right`: an expression for each member, or one call.
    pub fn combine(&self, left: &[Expr], right: &[Expr]) -> Result<Vec<Expr>> {
        let pair = |member: usize| [left[member].clone(), right[member].clone()];
        Ok(match &self.op {
            ReductionOp::Sum => vec![Expr::node(Op::Sum, pair(0))],
            ReductionOp::Product => vec![Expr::node(Op::Product, pair(0))],
            ReductionOp::Any => vec![Expr::node(Op::Or, pair(0))],
            ReductionOp::All => vec![Expr::node(Op::And, pair(0))],
            ReductionOp::Min => vec![Expr::call("min", pair(0))],
            ReductionOp::Max => vec![Expr::call("max", pair(0))],
            ReductionOp::ArgMin => self.better(Comparison::Less, left, right),
            ReductionOp::ArgMax => self.better(Comparison::Greater, left, right),
            ReductionOp::Segmented(op) => {
                let continued = self.on_values(op).combine(&left[..1], &right[..1])?.swap_remove(0);
                let is_whole =
                    self.types[1].and_then(Type::as_scalar).is_none_or(Scalar::is_integer);
                let either = if is_whole { Op::Binary(BinaryOp::BitOr) } else { Op::Or };
                vec![
                    Expr::select(right[1].clone(), right[0].clone(), continued),
                    Expr::node(either, pair(1)),
                ]
            }
            ReductionOp::Foreign(op) => {
                self.checked(users(op)?.combine(&self.types, left, right)?)?
            }
        })
    }

    /// Whether [`Operation::combine`] uses each member of `right` just once, whatever its value.
    pub fn reads_once(&self) -> bool {
        matches!(
            self.op,
            ReductionOp::Sum
                | ReductionOp::Product
                | ReductionOp::Min
                | ReductionOp::Max
                | ReductionOp::Any
                | ReductionOp::All
        )
    }

    /// The pair whose value wins `comparison`. As in numpy, a NaN wins, and so does the lower index.
    fn better(&self, comparison: Comparison, left: &[Expr], right: &[Expr]) -> Vec<Expr> {
        let compare = |a: &Expr, comparison, b: &Expr| a.clone().compare(comparison, b.clone());
        let (all, any) = (
            |args: Vec<Expr>| Expr::node(Op::And, args),
            |args: Vec<Expr>| Expr::node(Op::Or, args),
        );
        let last = self.types.len() - 1;
        let comes_first = any(vec![
            compare(&left[last], Comparison::Equal, &self.no_index(last)),
            all(vec![
                compare(&right[1], Comparison::Less, &left[1]),
                compare(&right[last], Comparison::NotEqual, &self.no_index(last)),
            ]),
        ]);
        let mut wins = vec![
            compare(&right[0], comparison, &left[0]),
            all(vec![compare(&right[0], Comparison::Equal, &left[0]), comes_first.clone()]),
        ];
        if self.types[0].and_then(Type::as_scalar).is_some_and(Scalar::is_float) {
            let is_nan = |value: &Expr| Expr::call("isnan", [value.clone()]);
            wins.push(all(vec![
                is_nan(&right[0]),
                any(vec![is_nan(&left[0]).negation(), comes_first]),
            ]));
        }
        let wins = any(wins);
        left.iter()
            .zip(right)
            .map(|(left, right)| Expr::select(wins.clone(), right.clone(), left.clone()))
            .collect()
    }

    fn no_index(&self, member: usize) -> Expr {
        match self.types[member].and_then(Type::as_scalar) {
            Some(ty) if ty.is_unsigned() => Expr::constant(ty, Constant::Int(NO_INDEX)),
            _ => Expr::Int(NO_INDEX),
        }
    }

    /// The highest or the lowest value of the first member's type.
    fn limit(&self, highest: bool) -> Result<Expr> {
        let ty = self.types[0].and_then(Type::element).ok_or_else(|| {
            Diagnostic::new(
                ErrorKind::TypeInference,
                format!("`{}` needs the type of its terms, which is not known", self.op),
            )
            .help("give the arguments' types first, with `add_dtypes`")
        })?;
        let value = match ty.limits() {
            Some((_, most)) if highest => Constant::UInt(most as u64),
            Some((least, _)) => Constant::Int(least as i64),
            None => if highest { f64::INFINITY } else { f64::NEG_INFINITY }.into(),
        };
        Ok(Expr::constant(ty, value))
    }

    fn on_values(&self, op: &ReductionOp) -> Operation {
        Operation { op: op.clone(), types: self.types[..1].to_vec() }
    }

    /// Refuses what a user's operation returned, unless it fits the members.
    fn checked(&self, members: Vec<Expr>) -> Result<Vec<Expr>> {
        let is_call = matches!(&members[..], [only] if matches!(only.op(), Some(Op::Call(_))));
        if is_call || members.len() == self.types.len() {
            return Ok(members);
        }
        let message = format!(
            "`{}` gives {} values for {} members",
            self.op,
            members.len(),
            self.types.len()
        );
        Err(Diagnostic::new(ErrorKind::Type, message))
    }
}

pub(super) fn truth(holds: bool) -> Expr {
    Expr::constant(Scalar::Bool, Constant::Bool(holds))
}

fn users(op: &Foreign) -> Result<&dyn UserReduction> {
    op.as_reduction().ok_or_else(|| {
        Diagnostic::new(ErrorKind::Type, format!("`{op:?}` is not a reduction operation"))
    })
}
