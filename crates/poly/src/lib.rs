//! Exact integer sets and quasi-affine expressions.
//!
//! A set is a formula over [`Name`]s, without quantifiers: dimensions and parameters are both just names, so nothing
//! needs aligning. Projection removes quantifiers exactly, by floors and unions. A query gives the exact answer or
//! an [`Error`], never a guess.
//!
//! ```
//! use warpwright_poly::{Name, parse_aff, parse_domain};
//!
//! let tiled = parse_domain("{ [outer, inner] : 0 <= inner < 16 and 0 <= 16*outer + inner < n }")?;
//! let index = parse_aff("16*outer + inner")?;
//! let (lower, upper) = tiled.set.symbolic_range(&index, &|name| name == Name::new("n"))?;
//! assert_eq!(format!("{lower:?} {upper:?}"), "[0] [n - 1]");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod aff;
mod apart;
mod bounds;
mod conj;
mod constraint;
mod count;
mod error;
mod hull;
mod name;
mod parse;
mod points;
mod print;
mod project;
mod query;
mod set;
mod simplify;
mod solve;
mod union;

pub use aff::{Aff, Atom, Floor};
pub use bounds::Bounds;
pub use conj::Conj;
pub use constraint::{Constraint, Relation};
pub use count::{Count, parse_count};
pub use error::{Error, MAX_PARTS, MAX_STEPS, Result};
pub use name::Name;
pub use parse::{ParseError, parse_aff, parse_domain, parse_map, parse_set};
pub use set::{Domain, Map, Set};
