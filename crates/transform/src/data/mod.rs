//! Steps on arrays and temporaries.

mod arguments;
mod axes;
mod batch;
mod buffer;
mod concatenate;
mod padding;
mod pipeline;
mod precompute;
mod prefetch;
mod privatize;
mod reindex;
mod save;
mod split_axis;
mod storage;
mod swizzle;
pub(crate) mod tile;

use warpwright_ir::{Diagnostic, Kernel, LoopTag, Name, Result, Variable};
use warpwright_prepare::assign_automatic_axes;

pub use arguments::*;
pub use axes::*;
pub use batch::*;
pub use buffer::*;
pub use concatenate::*;
pub use padding::*;
pub use pipeline::*;
pub use precompute::*;
pub use prefetch::*;
pub use privatize::*;
pub(crate) use reindex::check_axis;
pub use save::*;
pub use split_axis::*;
pub use storage::*;
pub use swizzle::*;

/// The array or temporary called `name`, to change.
fn array_mut(kernel: &mut Kernel, name: Name) -> Result<&mut Variable> {
    kernel.find_variable(name)?;
    let array = kernel.variable_mut(name).filter(|variable| !variable.is_value());
    array
        .ok_or_else(|| Diagnostic::error(format!("`{name}` is passed by value, so it has no axes")))
}

/// The temporary called `name`, to change.
fn temporary_mut(kernel: &mut Kernel, name: Name) -> Result<&mut Variable> {
    if !kernel.temporaries.contains(name) {
        return Err(Diagnostic::unknown("temporary", &name, kernel.temporaries.names()));
    }
    array_mut(kernel, name)
}

/// What the names of new loops call `axis` of `array`: its name, or else its number.
fn axis_label(array: &Variable, axis: usize) -> String {
    let name = array.axis_names.as_ref().and_then(|names| names.get(axis));
    name.map_or(axis.to_string(), ToString::to_string)
}

/// Chooses axes for the `l.auto` loops of a new tile at once, so that later steps can name their
/// parts. In a kernel that has no lanes yet, the choice waits for preparing.
fn with_axes_chosen(kernel: Kernel) -> Result<Kernel> {
    let has_lanes = kernel.loops.values().any(|entry| matches!(entry.tag, Some(LoopTag::Lane(_))));
    if has_lanes { assign_automatic_axes(&kernel) } else { Ok(kernel) }
}

/// The name `given`, or else an unused one like `base`.
fn new_or_given(kernel: &Kernel, given: Option<Name>, base: &str) -> Name {
    given.unwrap_or_else(|| crate::names::unused_name(kernel, base))
}

/// The id `given`, which must be free, or else a free one like `base`.
fn new_id(kernel: &Kernel, given: Option<Name>, base: &str) -> Result<Name> {
    let id = given.unwrap_or_else(|| base.into());
    match (kernel.statements.iter().any(|statement| statement.id == id), given) {
        (false, _) => Ok(id),
        (true, None) => Ok(kernel.fresh_ids().fresh(base)),
        (true, Some(_)) => {
            Err(Diagnostic::error(format!("the statement id `{id}` is already in use")))
        }
    }
}
