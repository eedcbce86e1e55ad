//! Exact integer sets and quasi-affine expressions.

mod aff;
mod conj;
mod constraint;
#[allow(dead_code)]
mod error;
mod name;
mod pending;
mod print;
mod set;

pub use aff::{Aff, Atom, Floor};
pub use conj::Conj;
pub use constraint::Constraint;
pub use error::{Error, MAX_PARTS, MAX_STEPS, Result};
pub use name::Name;
pub use pending::*;
pub use set::{Domain, Map, Set};
