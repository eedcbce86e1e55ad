//! One equality or inequality.

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

use crate::{Aff, Atom, Name};

/// `aff >= 0` or `aff == 0`, with coprime coefficients. It is never changed, so its clones share it.
#[derive(Clone, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "Relation", into = "Relation")]
pub struct Constraint {
    relation: Arc<Relation>,
    /// That of the left side. It tells most constraints apart without a look inside.
    fingerprint: i64,
}

/// What a [`Constraint`] says.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Relation {
    /// The left side. In an equality its first coefficient is positive.
    pub aff: Aff,
    /// Whether the left side is zero, and not merely non-negative.
    pub equality: bool,
}

impl Constraint {
    /// `aff == 0` or `aff >= 0`, normalized. A constraint without names becomes `0 >= 0` or `-1 >= 0`.
    pub fn new(aff: Aff, equality: bool) -> Constraint {
        if let Some(value) = aff.as_constant() {
            return Constraint::truth(if equality { value == 0 } else { value >= 0 });
        }
        let content = aff.content();
        if equality && content > 1 && aff.constant_term() % content != 0 {
            return Constraint::truth(false);
        }
        let aff = aff.divided(content);
        let flip = equality && aff.terms().first().is_some_and(|term| term.1 < 0);
        Relation { aff: if flip { -aff } else { aff }, equality }.into()
    }

    /// The constraint that always or never holds.
    pub fn truth(holds: bool) -> Constraint {
        Relation { aff: Aff::constant(if holds { 0 } else { -1 }), equality: false }.into()
    }

    /// `a >= b`.
    pub fn ge(a: impl Into<Aff>, b: impl Into<Aff>) -> Constraint {
        Constraint::new(a.into() - b.into(), false)
    }

    /// `a <= b`.
    pub fn le(a: impl Into<Aff>, b: impl Into<Aff>) -> Constraint {
        Constraint::ge(b, a)
    }

    /// `a > b`.
    pub fn gt(a: impl Into<Aff>, b: impl Into<Aff>) -> Constraint {
        Constraint::new(a.into() - b.into() - 1, false)
    }

    /// `a < b`.
    pub fn lt(a: impl Into<Aff>, b: impl Into<Aff>) -> Constraint {
        Constraint::gt(b, a)
    }

    /// `a == b`.
    pub fn equal(a: impl Into<Aff>, b: impl Into<Aff>) -> Constraint {
        Constraint::new(a.into() - b.into(), true)
    }

    /// Whether it holds, if it has no names.
    #[inline]
    pub fn as_truth(&self) -> Option<bool> {
        self.aff.as_constant().map(|value| if self.equality { value == 0 } else { value >= 0 })
    }

    /// The negation, as a disjunction of disjoint cases.
    pub fn negated(&self) -> SmallVec<[Constraint; 2]> {
        let below = Constraint::new(-&self.aff - 1, false);
        if self.equality {
            smallvec![below, Constraint::new(&self.aff - 1, false)]
        } else {
            smallvec![below]
        }
    }

    /// The same condition as one or two inequalities.
    pub fn inequalities(&self) -> impl Iterator<Item = Constraint> + use<> {
        let at_least_zero = |aff| Constraint::from(Relation { aff, equality: false });
        let own = if self.equality { at_least_zero(self.aff.clone()) } else { self.clone() };
        std::iter::once(own).chain(self.equality.then(|| at_least_zero(-&self.aff)))
    }

    /// The same inequality without its one floor, if that is a unit term: `floor(n/4) >= i` is `n >= 4*i`.
    pub fn without_floor(&self) -> Constraint {
        let mut floors = self.aff.floors();
        if let (Some((floor, sign @ (1 | -1))), None, false) =
            (floors.next(), floors.next(), self.equality)
        {
            let rest = Aff::combine(1, &self.aff, -sign, &Atom::Floor(floor.clone()).into());
            let slack = if sign > 0 { 0 } else { floor.denominator - 1 };
            let scaled = Aff::combine(floor.denominator, &rest, sign, &floor.numerator) + slack;
            if !scaled.overflowed() {
                return Constraint::new(scaled, false).without_floor();
            }
        }
        self.clone()
    }

    /// Whether the name occurs.
    pub fn mentions(&self, name: Name) -> bool {
        self.aff.mentions(name)
    }

    /// Visits every occurrence of a name.
    pub fn for_each_var(&self, visit: &mut impl FnMut(Name)) {
        self.aff.for_each_var(visit);
    }

    /// Replaces names, all at once.
    pub fn substitute(&self, replacement: &dyn Fn(Name) -> Option<Aff>) -> Constraint {
        match self.aff.substituted(replacement) {
            Some(aff) => Constraint::new(aff, self.equality),
            None => self.clone(),
        }
    }

    /// Whether it holds at a point; `None` if a name has no value.
    pub fn holds(&self, value_of: &impl Fn(Name) -> Option<i64>) -> Option<bool> {
        self.aff
            .eval_wide(value_of)
            .map(|value| if self.equality { value == 0 } else { value >= 0 })
    }

    /// `(dividend, modulus, remainder)` if this says `dividend mod modulus = remainder`, for a floor that passes the test.
    pub(crate) fn as_remainder(&self, test: impl Fn(&Atom) -> bool) -> Option<(&Aff, i64, Aff)> {
        self.aff.terms().iter().filter(|_| self.equality).find_map(|(atom, coefficient)| match atom
        {
            Atom::Floor(floor) if coefficient.abs() == floor.denominator && test(atom) => {
                let modulo =
                    Aff::combine(1, &floor.numerator, -floor.denominator, &atom.clone().into());
                Some((
                    &floor.numerator,
                    floor.denominator,
                    Aff::combine(1, &modulo, coefficient.signum(), &self.aff),
                ))
            }
            _ => None,
        })
    }

    /// Whether this one constraint implies the other, judged by their constants when their terms are parallel.
    #[inline]
    pub(crate) fn subsumes(&self, other: &Constraint) -> bool {
        let Some(sign) = self.direction(other) else { return false };
        let (ours, theirs) = (sign * self.aff.constant_term(), other.aff.constant_term());
        match other.equality {
            true => self.equality && ours == theirs,
            false => (sign == 1 || self.equality) && ours <= theirs,
        }
    }

    /// `1` if the two have the same terms, `-1` if they have opposite terms.
    #[inline]
    pub(crate) fn direction(&self, other: &Constraint) -> Option<i64> {
        if self.fingerprint.unsigned_abs() != other.fingerprint.unsigned_abs() {
            return None;
        }
        self.aff.direction(&other.aff)
    }
}

impl From<Relation> for Constraint {
    fn from(relation: Relation) -> Constraint {
        Constraint { fingerprint: relation.aff.fingerprint(), relation: Arc::new(relation) }
    }
}

impl From<Constraint> for Relation {
    fn from(constraint: Constraint) -> Relation {
        Arc::unwrap_or_clone(constraint.relation)
    }
}

impl Deref for Constraint {
    type Target = Relation;

    #[inline]
    fn deref(&self) -> &Relation {
        &self.relation
    }
}

impl PartialEq for Constraint {
    #[inline]
    fn eq(&self, other: &Constraint) -> bool {
        self.fingerprint == other.fingerprint && self.relation == other.relation
    }
}

impl Hash for Constraint {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.fingerprint, self.aff.constant_term()).hash(state);
    }
}
