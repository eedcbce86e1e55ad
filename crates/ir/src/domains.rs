//! A kernel's domains, indexed by loop.

use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use warpwright_poly::Domain;

use crate::space::Answers;
use crate::{Name, NameMap, Shared};

/// The domains in the order written. Each loop belongs to one of them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Shared<Domain>>", into = "Vec<Shared<Domain>>")]
pub struct Domains {
    list: Vec<Shared<Domain>>,
    homes: NameMap<usize>,
    /// Shared with the domains of the kernels that steps and passes make from this one.
    pub(crate) answers: Arc<Answers>,
}

impl Domains {
    /// The position of the domain that declares the loop `name`.
    pub fn home(&self, name: Name) -> Option<usize> {
        self.homes.get(&name).copied()
    }

    /// What orders loops as they are declared: the position of the domain, and that within it.
    pub fn place(&self, name: Name) -> Option<(usize, usize)> {
        let home = self.home(name)?;
        Some((home, self.list[home].dims.iter().position(|&dim| dim == name)?))
    }

    /// All loops, in the order declared.
    pub fn loops(&self) -> impl Iterator<Item = Name> {
        self.list.iter().flat_map(|domain| domain.dims.iter().copied())
    }

    /// Adds a domain at the end.
    pub fn push(&mut self, domain: impl Into<Shared<Domain>>) {
        let domain = domain.into();
        self.homes.extend(domain.dims.iter().map(|&name| (name, self.list.len())));
        self.list.push(domain);
    }

    /// Puts `domain` in place of the one at `position`.
    pub fn replace(&mut self, position: usize, domain: Domain) {
        for name in &self.list[position].dims {
            if self.homes.get(name) == Some(&position) {
                self.homes.remove(name);
            }
        }
        self.homes.extend(domain.dims.iter().map(|&name| (name, position)));
        self.list[position] = domain.into();
    }
}

impl Deref for Domains {
    type Target = [Shared<Domain>];

    fn deref(&self) -> &[Shared<Domain>] {
        &self.list
    }
}

impl PartialEq for Domains {
    fn eq(&self, other: &Domains) -> bool {
        self.list == other.list
    }
}

impl<D: Into<Shared<Domain>>> FromIterator<D> for Domains {
    fn from_iter<I: IntoIterator<Item = D>>(list: I) -> Domains {
        let mut domains = Domains::default();
        list.into_iter().for_each(|domain| domains.push(domain));
        domains
    }
}

impl From<Vec<Shared<Domain>>> for Domains {
    fn from(list: Vec<Shared<Domain>>) -> Domains {
        list.into_iter().collect()
    }
}

impl From<Domains> for Vec<Shared<Domain>> {
    fn from(domains: Domains) -> Self {
        domains.list
    }
}
