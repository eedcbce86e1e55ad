//! Exact integer sets and quasi-affine expressions.

mod name;

pub use name::Name;
