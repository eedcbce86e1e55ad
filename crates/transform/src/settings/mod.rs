//! Steps on a kernel's parameters, types and options.

mod options;
mod parameters;
mod types;

pub use options::*;
pub use parameters::*;
pub use types::*;
