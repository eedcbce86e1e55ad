//! Conjunctions of constraints, kept as written.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::{Aff, Constraint, Name};

/// Up to this many new constraints, duplicates are found faster by comparing than by hashing.
const FEW_CONSTRAINTS: usize = 64;

/// The integer points that meet all of some constraints.
///
/// Building one drops only duplicates and constraints that are trivially true. Implied constraints stay, and none
/// is derived, until a query such as [`Conj::simplify`] is asked to.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Conj {
    pub(crate) constraints: Vec<Constraint>,
}

impl Conj {
    /// Every point.
    pub fn universe() -> Conj {
        Conj::default()
    }

    /// No point.
    pub fn empty() -> Conj {
        Constraint::truth(false).into()
    }

    /// Adds a constraint.
    pub fn add(&mut self, constraint: Constraint) {
        if constraint.as_truth() != Some(true) && !self.constraints.contains(&constraint) {
            self.constraints.push(constraint);
        }
    }

    /// This conjunction and one more constraint.
    pub fn with(mut self, constraint: Constraint) -> Conj {
        self.add(constraint);
        self
    }

    /// The constraints, in the order in which they were added.
    #[inline]
    pub fn constraints(&self) -> &[Constraint] {
        &self.constraints
    }

    /// Whether there are no constraints.
    pub fn is_universe(&self) -> bool {
        self.constraints.is_empty()
    }

    /// Whether one constraint is false by itself. [`Conj::is_empty`] is the exact test.
    pub fn is_plainly_empty(&self) -> bool {
        self.constraints.iter().any(|constraint| constraint.as_truth() == Some(false))
    }

    /// The constraints of both.
    pub fn intersect(&self, other: &Conj) -> Conj {
        let mut constraints = Vec::with_capacity(self.constraints.len() + other.constraints.len());
        constraints.extend_from_slice(&self.constraints);
        constraints.extend(
            other.constraints.iter().filter(|new| !self.constraints.contains(new)).cloned(),
        );
        Conj { constraints }
    }

    /// Replaces names, all at once.
    pub fn substitute(&self, replacement: &dyn Fn(Name) -> Option<Aff>) -> Conj {
        self.constraints.iter().map(|constraint| constraint.substitute(replacement)).collect()
    }

    /// Whether the name occurs.
    pub fn mentions(&self, name: Name) -> bool {
        self.constraints.iter().any(|constraint| constraint.mentions(name))
    }

    /// Visits every occurrence of a name.
    pub fn for_each_var(&self, visit: &mut impl FnMut(Name)) {
        self.constraints.iter().for_each(|constraint| constraint.for_each_var(visit));
    }

    /// The names that occur, sorted.
    pub fn names(&self) -> Vec<Name> {
        let mut names = Vec::new();
        self.for_each_var(&mut |name| names.push(name));
        names.sort_unstable();
        names.dedup();
        names
    }

    /// Whether the point is in the set; `None` if that depends on a name without a value.
    pub fn contains(&self, value_of: &impl Fn(Name) -> Option<i64>) -> Option<bool> {
        let mut answer = Some(true);
        for constraint in &self.constraints {
            match constraint.holds(value_of) {
                Some(true) => {}
                Some(false) => return Some(false),
                None => answer = None,
            }
        }
        answer
    }
}

impl From<Constraint> for Conj {
    fn from(constraint: Constraint) -> Conj {
        Conj::universe().with(constraint)
    }
}

impl Extend<Constraint> for Conj {
    fn extend<I: IntoIterator<Item = Constraint>>(&mut self, constraints: I) {
        let constraints = constraints.into_iter();
        self.constraints.reserve(constraints.size_hint().0);
        if constraints.size_hint().0 <= FEW_CONSTRAINTS {
            return constraints.for_each(|constraint| self.add(constraint));
        }
        let mut known: FxHashSet<Constraint> = self.constraints.iter().cloned().collect();
        self.constraints.extend(
            constraints.filter(|new| new.as_truth() != Some(true) && known.insert(new.clone())),
        );
    }
}

impl FromIterator<Constraint> for Conj {
    fn from_iter<I: IntoIterator<Item = Constraint>>(constraints: I) -> Conj {
        let mut conj = Conj::universe();
        conj.extend(constraints);
        conj
    }
}

impl IntoIterator for Conj {
    type Item = Constraint;
    type IntoIter = std::vec::IntoIter<Constraint>;

    fn into_iter(self) -> Self::IntoIter {
        self.constraints.into_iter()
    }
}
