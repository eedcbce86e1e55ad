//! Steps on rules and expressions.

mod assignment;
mod common_factors;
mod diff;
mod expand;
mod extract;
mod fold;
mod reduction_term;

pub use assignment::*;
pub use common_factors::*;
pub use diff::*;
pub use expand::*;
pub use extract::*;
pub use fold::*;
pub use reduction_term::*;
