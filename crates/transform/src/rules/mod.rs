//! Steps on rules and expressions.

mod extract;

pub use extract::*;
