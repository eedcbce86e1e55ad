//! Inferring what a kernel leaves unsaid. Every pass looks through rules.

mod dependencies;
mod directions;
mod loops;
mod ranges;
mod shapes;
mod uses;

use warpwright_ir::{Expr, Kernel, Name, Result};

pub(crate) use self::dependencies::depend_on_sole_writers;
pub(crate) use self::directions::mark_directions;
pub(crate) use self::loops::{add_implied_loops, add_mentioned_loops};
pub use self::shapes::infer_shapes;
pub(crate) use self::uses::Uses;

/// Makes each statement depend on the sole writer of each variable that it reads or that bounds
/// its loops, unless its dependencies are final.
pub fn infer_dependencies(kernel: &mut Kernel) -> Result<()> {
    depend_on_sole_writers(kernel, &Uses::of(kernel)?)
}

/// Says of each array argument, where that is open, whether it is an input and an output.
pub fn infer_input_output(kernel: &mut Kernel) -> Result<()> {
    mark_directions(kernel, &Uses::of(kernel)?);
    Ok(())
}

/// The lowest and the highest index with which each axis of `array` is accessed, in terms of
/// value arguments. Indices that are not affine are left out; an axis with no other is refused.
pub fn access_ranges(kernel: &Kernel, array: Name) -> Result<Vec<(Expr, Expr)>> {
    shapes::ranges_of(kernel, array)
}
