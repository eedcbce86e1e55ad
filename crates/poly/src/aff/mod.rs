//! Quasi-affine expressions: integer combinations of names and floors.

mod operators;

use std::cmp::Ordering;
use std::sync::Arc;

use num_integer::gcd;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::Name;

/// What a coefficient multiplies.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Atom {
    /// A dimension or a parameter.
    Var(Name),
    /// A quotient, rounded down.
    Floor(Arc<Floor>),
}

/// `floor(numerator / denominator)`, as built by [`Aff::floor_div`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Floor {
    /// No coefficient is a multiple of the denominator, and the constant lies in `0..denominator`.
    pub numerator: Aff,
    /// Greater than one.
    pub denominator: i64,
}

/// A sum of atoms with integer coefficients, plus a constant.
///
/// Terms are sorted and nonzero, so equal sums compare equal. Arithmetic that overflows poisons the value as a NaN
/// does: see [`Aff::overflowed`].
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Aff {
    terms: Terms,
    constant: i64,
}

type Terms = SmallVec<[(Atom, i64); 3]>;

/// The constant of an overflowed value. No other value holds this number, so negation is always safe.
const POISON: i64 = i64::MIN;

impl Atom {
    /// Whether the name occurs, at any depth.
    #[inline]
    pub fn mentions(&self, name: Name) -> bool {
        match self {
            Atom::Var(var) => *var == name,
            Atom::Floor(floor) => floor.numerator.mentions(name),
        }
    }

    /// Whether some name, at any depth, passes the test.
    #[inline]
    pub fn any_var(&self, test: &impl Fn(Name) -> bool) -> bool {
        match self {
            Atom::Var(var) => test(*var),
            Atom::Floor(floor) => floor.numerator.any_var(test),
        }
    }

    pub(crate) fn eval_wide(&self, value_of: &impl Fn(Name) -> Option<i64>) -> Option<i128> {
        match self {
            Atom::Var(name) => value_of(*name).map(i128::from),
            Atom::Floor(floor) => {
                Some(floor.numerator.eval_wide(value_of)?.div_euclid(floor.denominator.into()))
            }
        }
    }
}

impl Aff {
    /// A number.
    #[inline]
    pub fn constant(value: i64) -> Aff {
        Aff { terms: Terms::new(), constant: value }
    }

    /// A name.
    #[inline]
    pub fn var(name: Name) -> Aff {
        Atom::Var(name).into()
    }

    /// The sum of terms given in any order, and a constant.
    pub fn from_terms(terms: impl IntoIterator<Item = (Atom, i64)>, constant: i64) -> Aff {
        let mut sorted: Terms = terms.into_iter().collect();
        sorted.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let mut overflowed = constant == POISON;
        sorted.dedup_by(|later, first| {
            let same = later.0 == first.0;
            if same {
                let (sum, wrapped) = first.1.overflowing_add(later.1);
                overflowed |= wrapped;
                first.1 = sum;
            }
            same
        });
        sorted.retain(|term| term.1 != 0);
        if overflowed || sorted.iter().any(|term| term.1 == POISON) {
            return Aff::constant(POISON);
        }
        Aff { terms: sorted, constant }
    }

    /// The atoms and their nonzero coefficients: names first, in order.
    #[inline]
    pub fn terms(&self) -> &[(Atom, i64)] {
        &self.terms
    }

    /// The term that has no atom.
    #[inline]
    pub fn constant_term(&self) -> i64 {
        self.constant
    }

    /// The value, if this is a number.
    #[inline]
    pub fn as_constant(&self) -> Option<i64> {
        (self.terms.is_empty() && !self.overflowed()).then_some(self.constant)
    }

    /// The name, if this is one name and nothing else.
    pub fn as_var(&self) -> Option<Name> {
        match self.terms() {
            [(Atom::Var(name), 1)] if self.constant == 0 => Some(*name),
            _ => None,
        }
    }

    /// Whether the arithmetic that made this value overflowed. Queries on such a value fail.
    #[inline]
    pub fn overflowed(&self) -> bool {
        self.constant == POISON
    }

    /// The coefficient of the name outside floors.
    #[inline]
    pub fn coefficient(&self, name: Name) -> i64 {
        self.terms
            .iter()
            .find(|term| matches!(term.0, Atom::Var(var) if var == name))
            .map_or(0, |term| term.1)
    }

    /// Whether the name occurs, inside or outside floors.
    pub fn mentions(&self, name: Name) -> bool {
        self.terms.iter().any(|term| term.0.mentions(name))
    }

    /// Whether some name, inside or outside floors, passes the test.
    pub fn any_var(&self, test: &impl Fn(Name) -> bool) -> bool {
        self.terms.iter().any(|term| term.0.any_var(test))
    }

    /// Whether any term is a floor.
    #[inline]
    pub fn has_floor(&self) -> bool {
        matches!(self.terms.last(), Some((Atom::Floor(_), _)))
    }

    /// The floors that are terms of this sum, with their coefficients.
    pub fn floors(&self) -> impl Iterator<Item = (&Arc<Floor>, i64)> {
        self.terms.iter().filter_map(|(atom, coefficient)| match atom {
            Atom::Floor(floor) => Some((floor, *coefficient)),
            Atom::Var(_) => None,
        })
    }

    /// Visits every occurrence of a name.
    pub fn for_each_var(&self, visit: &mut impl FnMut(Name)) {
        for (atom, _) in &self.terms {
            match atom {
                Atom::Var(name) => visit(*name),
                Atom::Floor(floor) => floor.numerator.for_each_var(visit),
            }
        }
    }

    /// Replaces names, all at once.
    pub fn substitute(&self, replacement: &dyn Fn(Name) -> Option<Aff>) -> Aff {
        self.substituted(replacement).unwrap_or_else(|| self.clone())
    }

    /// [`Aff::substitute`], if it replaces anything.
    pub(crate) fn substituted(&self, replacement: &dyn Fn(Name) -> Option<Aff>) -> Option<Aff> {
        self.with_atoms_replaced(&mut |atom| match atom {
            Atom::Var(name) => replacement(*name),
            Atom::Floor(floor) => {
                let numerator = floor.numerator.substituted(replacement)?;
                (numerator != floor.numerator).then(|| numerator.floor_div(floor.denominator))
            }
        })
    }

    /// Replaces the atoms of this sum, without looking inside floors.
    pub fn map_atoms(&self, replacement: &mut dyn FnMut(&Atom) -> Option<Aff>) -> Aff {
        self.with_atoms_replaced(replacement).unwrap_or_else(|| self.clone())
    }

    fn with_atoms_replaced(
        &self,
        replacement: &mut dyn FnMut(&Atom) -> Option<Aff>,
    ) -> Option<Aff> {
        let mut terms = self.terms.iter().enumerate();
        let (first, mut replaced) =
            terms.find_map(|(at, term)| Some((at, replacement(&term.0)? * term.1)))?;
        let mut kept = Aff::constant(self.constant);
        self.terms[..first].iter().for_each(|term| kept.terms.push(term.clone()));
        for (_, (atom, coefficient)) in terms {
            match replacement(atom) {
                Some(value) => replaced = Aff::combine(1, &replaced, *coefficient, &value),
                None => kept.terms.push((atom.clone(), *coefficient)),
            }
        }
        Some(kept + replaced)
    }

    /// The value; `None` if a name has none or the result does not fit.
    pub fn eval(&self, value_of: &impl Fn(Name) -> Option<i64>) -> Option<i64> {
        self.eval_wide(value_of)?.try_into().ok()
    }

    pub(crate) fn eval_wide(&self, value_of: &impl Fn(Name) -> Option<i64>) -> Option<i128> {
        if self.overflowed() {
            return None;
        }
        self.terms.iter().try_fold(i128::from(self.constant), |sum, (atom, coefficient)| {
            sum.checked_add(atom.eval_wide(value_of)?.checked_mul((*coefficient).into())?)
        })
    }

    /// `floor(self / divisor)`, with exact multiples taken out of the floor. A divisor below one poisons the result.
    pub fn floor_div(&self, divisor: i64) -> Aff {
        if divisor < 1 || self.overflowed() {
            return Aff::constant(POISON);
        }
        if divisor == 1 {
            return self.clone();
        }
        let (whole, remainder) = self.split_multiples(divisor);
        if remainder.terms.is_empty() {
            return whole;
        }
        let common = gcd(remainder.content(), divisor);
        let (numerator, denominator) = (remainder.divided(common), divisor / common);
        if let [(Atom::Floor(inner), 1)] = numerator.terms()
            && let Some(product) = inner.denominator.checked_mul(denominator)
        {
            return whole
                + (&inner.numerator + numerator.constant * inner.denominator).floor_div(product);
        }
        whole + Aff::from(Atom::Floor(Arc::new(Floor { numerator, denominator })))
    }

    /// `ceil(self / divisor)`, for a positive divisor.
    pub fn ceil_div(&self, divisor: i64) -> Aff {
        (self + divisor.saturating_sub(1)).floor_div(divisor)
    }

    /// The remainder in `0..divisor`, for a positive divisor.
    pub fn modulo(&self, divisor: i64) -> Aff {
        Aff::combine(1, self, divisor.saturating_neg(), &self.floor_div(divisor))
    }

    /// `(whole, remainder)` with `self = divisor * whole + remainder`, where the remainder has the terms that the
    /// divisor does not divide and a constant in `0..divisor`.
    pub(crate) fn split_multiples(&self, divisor: i64) -> (Aff, Aff) {
        let mut whole = Aff::constant(self.constant.div_euclid(divisor));
        let mut remainder = Aff::constant(self.constant.rem_euclid(divisor));
        for (atom, coefficient) in &self.terms {
            match coefficient % divisor {
                0 => whole.terms.push((atom.clone(), coefficient / divisor)),
                _ => remainder.terms.push((atom.clone(), *coefficient)),
            }
        }
        (whole, remainder)
    }

    /// The greatest common divisor of the coefficients; zero for a number.
    #[inline]
    pub fn content(&self) -> i64 {
        if self.terms.iter().any(|term| term.1.abs() == 1) {
            return 1;
        }
        self.terms.iter().fold(0, |common, term| gcd(common, term.1))
    }

    /// Divides by a positive divisor of every coefficient, rounding the constant down.
    pub(crate) fn divided(mut self, divisor: i64) -> Aff {
        if divisor > 1 {
            self.terms.iter_mut().for_each(|term| term.1 /= divisor);
            self.constant = self.constant.div_euclid(divisor);
        }
        self
    }

    /// The terms that pass the test, without the constant.
    pub fn terms_where(&self, test: impl Fn(&Atom, i64) -> bool) -> Aff {
        let kept = self.terms.iter().filter(|(atom, coefficient)| test(atom, *coefficient));
        Aff { terms: kept.cloned().collect(), constant: 0 }
    }

    /// This sum without the name's own term.
    pub fn without(&self, name: Name) -> Aff {
        let others = self.terms.iter().filter(|term| term.0 != Atom::Var(name));
        Aff { terms: others.cloned().collect(), constant: self.constant }
    }

    /// A hash of the terms. Opposite terms have the opposite one.
    pub(crate) fn fingerprint(&self) -> i64 {
        self.terms.iter().fold(0, |sum, (atom, coefficient)| {
            let atom = match atom {
                Atom::Var(name) => name.fingerprint(),
                Atom::Floor(floor) => {
                    floor.numerator.fingerprint().rotate_left(17) ^ floor.denominator
                }
            };
            sum.wrapping_add(atom.wrapping_mul(*coefficient))
        })
    }

    /// `1` if the two sums have the same terms, `-1` if they have opposite terms.
    #[inline]
    pub(crate) fn direction(&self, other: &Aff) -> Option<i64> {
        let (ours, theirs) = (self.terms(), other.terms());
        if ours.len() != theirs.len() {
            return None;
        }
        let sign = if ours.first()?.1 == theirs[0].1 { 1 } else { -1 };
        ours.iter().zip(theirs).all(|(a, b)| a.1 == sign * b.1 && a.0 == b.0).then_some(sign)
    }

    /// `a * x + b * y`.
    pub fn combine(a: i64, x: &Aff, b: i64, y: &Aff) -> Aff {
        let mut overflowed = x.overflowed() || y.overflowed();
        let mut mix = |p: i64, q: i64| {
            let wide =
                (i128::from(a) * i128::from(p)).saturating_add(i128::from(b) * i128::from(q));
            overflowed |= wide.unsigned_abs() > i64::MAX as u128;
            wide as i64
        };
        let mut sum = Aff::constant(mix(x.constant, y.constant));
        let (mut left, mut right) = (x.terms(), y.terms());
        loop {
            let order = match (left.first(), right.first()) {
                (Some(p), Some(q)) => p.0.cmp(&q.0),
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
                (None, None) => break,
            };
            let p = if order.is_le() { left.split_off_first() } else { None };
            let q = if order.is_ge() { right.split_off_first() } else { None };
            let coefficient = mix(p.map_or(0, |term| term.1), q.map_or(0, |term| term.1));
            if let Some((atom, _)) = p.or(q).filter(|_| coefficient != 0) {
                sum.terms.push((atom.clone(), coefficient));
            }
        }
        if overflowed { Aff::constant(POISON) } else { sum }
    }
}

impl From<i64> for Aff {
    #[inline]
    fn from(value: i64) -> Aff {
        Aff::constant(value)
    }
}

impl From<Name> for Aff {
    #[inline]
    fn from(name: Name) -> Aff {
        Aff::var(name)
    }
}

impl From<Atom> for Aff {
    #[inline]
    fn from(atom: Atom) -> Aff {
        let mut terms = Terms::new();
        terms.push((atom, 1));
        Aff { terms, constant: 0 }
    }
}

impl From<&Aff> for Aff {
    #[inline]
    fn from(aff: &Aff) -> Aff {
        aff.clone()
    }
}
