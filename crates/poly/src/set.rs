//! Unions of conjunctions, and sets with named dimensions.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{Aff, Conj, Constraint, Name};

/// A union of conjunctions, which may overlap.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Set {
    pub(crate) parts: SmallVec<[Conj; 1]>,
}

/// A set in which some names are dimensions; the others are parameters.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Domain {
    /// The dimensions, in the order written.
    pub dims: Vec<Name>,
    /// The condition on dimensions and parameters.
    pub set: Set,
}

/// A relation between two tuples of distinct names.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Map {
    /// The tuple before the arrow.
    pub inputs: Vec<Name>,
    /// The tuple after the arrow.
    pub outputs: Vec<Name>,
    /// The condition on both tuples and the parameters.
    pub set: Set,
}

impl Set {
    /// Every point.
    pub fn universe() -> Set {
        Conj::universe().into()
    }

    /// No point.
    pub fn empty() -> Set {
        Set { parts: SmallVec::new() }
    }

    /// The union of the parts, less duplicates. A part that is plainly empty stays only if there is no other.
    pub fn from_parts(parts: impl IntoIterator<Item = Conj>) -> Set {
        Set::empty().with_parts(parts)
    }

    /// This set and more parts, by the rules of [`Set::from_parts`].
    pub(crate) fn with_parts(mut self, parts: impl IntoIterator<Item = Conj>) -> Set {
        for part in parts {
            match &mut self.parts[..] {
                [] => self.parts.push(part),
                _ if part.is_plainly_empty() => {}
                [only] if only.is_plainly_empty() => *only = part,
                known if known.contains(&part) => {}
                _ => self.parts.push(part),
            }
        }
        self
    }

    /// The conjunctions. Some may be empty.
    #[inline]
    pub fn parts(&self) -> &[Conj] {
        &self.parts
    }

    /// The conjunctions, by value.
    pub fn into_parts(self) -> impl Iterator<Item = Conj> {
        self.parts.into_iter()
    }

    /// The conjunction, if there is exactly one.
    pub fn as_conj(&self) -> Option<&Conj> {
        match self.parts() {
            [only] => Some(only),
            _ => None,
        }
    }

    /// Whether some part has no constraints.
    pub fn is_universe(&self) -> bool {
        self.parts.iter().any(Conj::is_universe)
    }

    /// The points of both: one part for each pair of parts.
    pub fn intersect(&self, other: &Set) -> Set {
        Set::from_parts(
            self.parts
                .iter()
                .flat_map(|ours| other.parts.iter().map(|theirs| ours.intersect(theirs))),
        )
    }

    /// The points that are also in the conjunction.
    pub fn intersect_conj(&self, other: &Conj) -> Set {
        Set::from_parts(self.parts.iter().map(|part| part.intersect(other)))
    }

    /// The points of either.
    pub fn union(&self, other: &Set) -> Set {
        self.clone().with_parts(other.parts.iter().cloned())
    }

    /// Replaces names, all at once.
    pub fn substitute(&self, replacement: &dyn Fn(Name) -> Option<Aff>) -> Set {
        Set::from_parts(self.parts.iter().map(|part| part.substitute(replacement)))
    }

    /// The constraints of all parts.
    pub fn constraints(&self) -> impl Iterator<Item = &Constraint> {
        self.parts.iter().flat_map(Conj::constraints)
    }

    /// The set without the constraints that mention one of the names.
    pub fn without_constraints_on(&self, names: &[Name]) -> Set {
        let stays =
            |constraint: &&Constraint| !constraint.aff.any_var(&|name| names.contains(&name));
        let part = |part: &Conj| part.constraints().iter().filter(stays).cloned().collect();
        Set::from_parts(self.parts.iter().map(part))
    }

    /// Whether the name occurs.
    pub fn mentions(&self, name: Name) -> bool {
        self.parts.iter().any(|part| part.mentions(name))
    }

    /// Visits every occurrence of a name.
    pub fn for_each_var(&self, visit: &mut impl FnMut(Name)) {
        self.parts.iter().for_each(|part| part.for_each_var(visit));
    }

    /// The names that occur, sorted.
    pub fn names(&self) -> Vec<Name> {
        self.names_except(|_| false)
    }

    fn names_except(&self, skip: impl Fn(Name) -> bool) -> Vec<Name> {
        let mut names = Vec::new();
        self.for_each_var(&mut |name| names.extend((!skip(name)).then_some(name)));
        names.sort_unstable();
        names.dedup();
        names
    }

    /// Whether the point is in the set; `None` if that depends on a name without a value.
    pub fn contains(&self, value_of: &impl Fn(Name) -> Option<i64>) -> Option<bool> {
        let mut answer = Some(false);
        for part in &self.parts {
            match part.contains(value_of) {
                Some(true) => return Some(true),
                Some(false) => {}
                None => answer = None,
            }
        }
        answer
    }
}

impl From<Conj> for Set {
    fn from(conj: Conj) -> Set {
        Set { parts: SmallVec::from_buf([conj]) }
    }
}

impl From<Constraint> for Set {
    fn from(constraint: Constraint) -> Set {
        Conj::from(constraint).into()
    }
}

impl Domain {
    /// The names that occur and are not dimensions, sorted.
    pub fn parameters(&self) -> Vec<Name> {
        self.set.names_except(|name| self.dims.contains(&name))
    }
}

impl Map {
    /// The names that occur and are in neither tuple, sorted.
    pub fn parameters(&self) -> Vec<Name> {
        self.set.names_except(|name| self.inputs.contains(&name) || self.outputs.contains(&name))
    }
}
