//! Steps on whole units, and ways to make and show them.

mod callables;
mod fuse;
mod graph;
mod pack;
mod realize;
mod templates;

pub use callables::*;
pub use fuse::*;
pub use graph::*;
pub use pack::*;
pub use realize::*;
pub use templates::*;
