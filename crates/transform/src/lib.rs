//! Transformations of kernels, as data.
//!
//! Each transformation is a pure function and a struct of its options. [`Step`] is the enum of
//! those structs: Python's keywords and a kernel file's `steps` both deserialize into it, and
//! applying it records it in the kernel's history.

mod loops;
pub mod options;
mod record;
mod settings;
mod statements;
mod step;
mod unit;

pub use loops::*;
pub use settings::*;
pub use statements::*;
pub use step::Step;
pub use unit::*;
