//! Steps on loops.

mod bounds;
mod chunk;
mod duplicate;
mod fusion;
mod hardware_axes;
mod join;
mod map;
mod nesting;
mod partial_sums;
mod prioritize;
mod reductions;
mod rename;
mod shuffle;
mod split;
mod tag;
mod unused;

use warpwright_ir::matching::StackMatch;
use warpwright_ir::{Diagnostic, Kernel, Name, Result};

pub(crate) use bounds::tightest_length;
pub use chunk::*;
pub use duplicate::*;
pub use fusion::*;
pub use hardware_axes::*;
pub use join::*;
pub use map::*;
pub use nesting::*;
pub use partial_sums::*;
pub use prioritize::*;
pub use reductions::*;
pub use rename::*;
pub use shuffle::*;
pub use split::*;
pub use tag::*;
pub use unused::*;

/// `loops`, unless one is there twice.
fn distinct(loops: &[Name]) -> Result<&[Name]> {
    match (0..loops.len()).find(|&at| loops[..at].contains(&loops[at])) {
        Some(at) => Err(Diagnostic::error(format!("the loop `{}` is named twice", loops[at]))),
        None => Ok(loops),
    }
}

/// Whether `within` may select anything in the kernel. If not, a step has no business with it.
pub(crate) fn reaches_any(kernel: &Kernel, within: &StackMatch) -> Result<bool> {
    for statement in kernel.statements.iter() {
        if within.may_reach(kernel, statement)? {
            return Ok(true);
        }
    }
    Ok(within.is_all())
}
