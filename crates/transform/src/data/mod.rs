//! Steps on arrays and temporaries.

mod axes;
mod precompute;
mod prefetch;
pub(crate) mod tile;

use warpwright_ir::{Diagnostic, Kernel, Name, Result, Variable};

pub use axes::*;
pub use precompute::*;
pub use prefetch::*;

/// The array or temporary called `name`, to change.
fn array_mut(kernel: &mut Kernel, name: Name) -> Result<&mut Variable> {
    kernel.find_variable(name)?;
    let array = kernel.variable_mut(name).filter(|variable| !variable.is_value());
    array
        .ok_or_else(|| Diagnostic::error(format!("`{name}` is passed by value, so it has no axes")))
}

/// The name `given`, or else an unused one like `base`.
fn new_or_given(kernel: &Kernel, given: Option<Name>, base: &str) -> Name {
    given.unwrap_or_else(|| crate::loops::unused_name(kernel, base))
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
