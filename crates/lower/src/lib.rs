//! From a linearized kernel to a typed loop tree and launch plan.

mod program;

pub use program::*;
