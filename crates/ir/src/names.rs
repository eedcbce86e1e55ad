//! Collections of names, and a source of unused ones.

use std::fmt;
use std::ops::Deref;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::Name;

/// A hash map keyed by names. Its order follows the names' text, so it is the same in every run.
pub type NameMap<T> = FxHashMap<Name, T>;

/// A small sorted set of names. Build a large one with `collect` or `extend`, not by inserting.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "Vec<Name>")]
pub struct NameSet(SmallVec<[Name; 4]>);

impl NameSet {
    /// The empty set.
    pub const fn new() -> NameSet {
        NameSet(SmallVec::new_const())
    }

    /// Whether `name` is a member.
    pub fn contains(&self, name: Name) -> bool {
        if self.0.len() <= 16 {
            self.0.contains(&name)
        } else {
            self.0.binary_search(&name).is_ok()
        }
    }

    /// Adds `name`; returns whether it is new.
    pub fn insert(&mut self, name: Name) -> bool {
        self.0.binary_search(&name).map_err(|at| self.0.insert(at, name)).is_err()
    }

    /// Removes `name`; returns whether it was there.
    pub fn remove(&mut self, name: Name) -> bool {
        self.0.binary_search(&name).map(|at| self.0.remove(at)).is_ok()
    }

    /// Keeps the members that `keep` accepts.
    pub fn retain(&mut self, mut keep: impl FnMut(Name) -> bool) {
        self.0.retain(|name| keep(*name));
    }

    /// The members, in order.
    pub fn iter(&self) -> std::iter::Copied<std::slice::Iter<'_, Name>> {
        self.0.iter().copied()
    }

    /// The members of either set.
    pub fn union(&self, other: &NameSet) -> NameSet {
        if other.is_empty() { self.clone() } else { self.iter().chain(other).collect() }
    }

    /// The members of both sets.
    pub fn intersection(&self, other: &NameSet) -> NameSet {
        NameSet(self.iter().filter(|&name| other.contains(name)).collect())
    }

    /// The members that `other` lacks.
    pub fn difference(&self, other: &NameSet) -> NameSet {
        NameSet(self.iter().filter(|&name| !other.contains(name)).collect())
    }

    /// Whether `other` has every member.
    pub fn is_subset(&self, other: &NameSet) -> bool {
        self.iter().all(|name| other.contains(name))
    }

    fn put_in_order(&mut self) {
        if self.0.len() > 1 {
            self.0.sort_unstable();
            self.0.dedup();
        }
    }
}

impl Clone for NameSet {
    /// One copy of memory, where `SmallVec` would clone name by name.
    fn clone(&self) -> NameSet {
        NameSet(SmallVec::from_slice(&self.0))
    }
}

impl Deref for NameSet {
    type Target = [Name];

    fn deref(&self) -> &[Name] {
        &self.0
    }
}

impl Extend<Name> for NameSet {
    fn extend<I: IntoIterator<Item = Name>>(&mut self, names: I) {
        names.into_iter().for_each(|name| self.0.push(name));
        self.put_in_order();
    }
}

impl FromIterator<Name> for NameSet {
    fn from_iter<I: IntoIterator<Item = Name>>(names: I) -> NameSet {
        let mut set = NameSet::new();
        set.extend(names);
        set
    }
}

impl From<Vec<Name>> for NameSet {
    fn from(names: Vec<Name>) -> NameSet {
        names.into_iter().collect()
    }
}

impl<const N: usize> From<[Name; N]> for NameSet {
    fn from(names: [Name; N]) -> NameSet {
        names.into_iter().collect()
    }
}

impl<'a> IntoIterator for &'a NameSet {
    type Item = Name;
    type IntoIter = std::iter::Copied<std::slice::Iter<'a, Name>>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl fmt::Debug for NameSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

/// The members, with commas between them.
impl fmt::Display for NameSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, name) in self.iter().enumerate() {
            write!(f, "{}{name}", if position == 0 { "" } else { ", " })?;
        }
        Ok(())
    }
}

/// Hands out names that are not in use: `base`, then `base_0`, `base_1`, ….
#[derive(Clone, Default, Debug)]
pub struct FreshNames {
    taken: FxHashSet<Name>,
    next_suffix: NameMap<usize>,
}

impl FreshNames {
    /// A name like `base` that was neither taken nor handed out before.
    pub fn fresh(&mut self, base: &str) -> Name {
        let base = Name::new(base);
        if self.taken.insert(base) {
            return base;
        }
        let suffix = self.next_suffix.entry(base).or_default();
        loop {
            let candidate = Name::from(format!("{base}_{suffix}"));
            *suffix += 1;
            if self.taken.insert(candidate) {
                return candidate;
            }
        }
    }

    /// Marks `name` as in use; returns whether it was free.
    pub fn take(&mut self, name: Name) -> bool {
        self.taken.insert(name)
    }

    /// Whether `name` is in use.
    pub fn is_taken(&self, name: Name) -> bool {
        self.taken.contains(&name)
    }
}

impl FromIterator<Name> for FreshNames {
    fn from_iter<I: IntoIterator<Item = Name>>(taken: I) -> FreshNames {
        // Room for a usual kernel's names, so that the set need not grow as they come.
        let mut names = FxHashSet::with_capacity_and_hasher(48, FxBuildHasher);
        names.extend(taken);
        FreshNames { taken: names, next_suffix: NameMap::default() }
    }
}
