//! A kernel's arguments, or its temporaries.

use std::ops::Index;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use crate::{Name, Shared, Variable};

/// Variables in the order declared, found by name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Shared<Variable>>", into = "Vec<Shared<Variable>>")]
pub struct Variables(IndexMap<Name, Shared<Variable>, FxBuildHasher>);

impl Variables {
    /// The variable called `name`.
    pub fn get(&self, name: Name) -> Option<&Shared<Variable>> {
        self.0.get(&name)
    }

    /// The variable called `name`, to change in all but its name.
    pub fn get_mut(&mut self, name: Name) -> Option<&mut Variable> {
        self.0.get_mut(&name).map(|variable| &mut **variable)
    }

    /// Whether one is called `name`.
    pub fn contains(&self, name: Name) -> bool {
        self.0.contains_key(&name)
    }

    /// The place of `name` in the order.
    pub fn position(&self, name: Name) -> Option<usize> {
        self.0.get_index_of(&name)
    }

    /// Replaces the variable of the same name, or adds this one at the end.
    pub fn insert(&mut self, variable: impl Into<Shared<Variable>>) {
        let variable = variable.into();
        self.0.insert(variable.name, variable);
    }

    /// Keeps those that `keep` accepts.
    pub fn retain(&mut self, mut keep: impl FnMut(&Variable) -> bool) {
        self.0.retain(|_, variable| keep(variable));
    }

    /// The variables, in order.
    pub fn iter(&self) -> indexmap::map::Values<'_, Name, Shared<Variable>> {
        self.0.values()
    }

    /// The variables, to change in all but their names.
    pub fn iter_mut(&mut self) -> indexmap::map::ValuesMut<'_, Name, Shared<Variable>> {
        self.0.values_mut()
    }

    /// Their names, in order.
    pub fn names(&self) -> impl Iterator<Item = Name> {
        self.0.keys().copied()
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Index<usize> for Variables {
    type Output = Shared<Variable>;

    fn index(&self, position: usize) -> &Shared<Variable> {
        &self.0[position]
    }
}

impl PartialEq for Variables {
    fn eq(&self, other: &Variables) -> bool {
        self.iter().eq(other.iter())
    }
}

impl<V: Into<Shared<Variable>>> FromIterator<V> for Variables {
    fn from_iter<I: IntoIterator<Item = V>>(list: I) -> Variables {
        Variables(
            list.into_iter().map(Into::into).map(|variable| (variable.name, variable)).collect(),
        )
    }
}

impl From<Vec<Shared<Variable>>> for Variables {
    fn from(list: Vec<Shared<Variable>>) -> Variables {
        list.into_iter().collect()
    }
}

impl From<Variables> for Vec<Shared<Variable>> {
    fn from(variables: Variables) -> Self {
        variables.0.into_values().collect()
    }
}
