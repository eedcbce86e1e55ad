//! Transformations of kernels, as data.
//!
//! Each transformation is a pure function and a struct of its options. [`Step`] is the enum of
//! those structs: Python's keywords and a kernel file's `steps` both deserialize into it, and
//! applying it records it in the kernel's history.

mod data;
mod loops;
mod matrix;
mod names;
pub mod options;
mod order;
mod record;
pub mod rounding;
mod rules;
mod settings;
mod statements;
mod step;
mod unit;

pub use data::*;
pub use loops::*;
pub use matrix::*;
pub use order::{Dependencies, Order};
pub use rules::*;
pub use settings::*;
pub use statements::*;
pub use step::Step;
pub use unit::*;
