//! Steps on statements.

mod attributes;
mod barrier;
mod dependencies;
mod ids;
mod indices;

use warpwright_ir::matching::Match;
use warpwright_ir::{Diagnostic, Kernel, Result, Statement};

pub use attributes::*;
pub use barrier::*;
pub use dependencies::*;
pub use ids::*;
pub use indices::*;

/// The kernel with `edit` applied to each statement that `query` selects.
fn edit_statements(
    kernel: &Kernel,
    query: &Match,
    mut edit: impl FnMut(&mut Statement) -> Result<()>,
) -> Result<Kernel> {
    let mut result = kernel.clone();
    for position in query.select(kernel)? {
        edit(&mut result.statements[position])
            .map_err(|error| kernel.statements[position].blame(error))?;
    }
    Ok(result)
}

/// The positions of the statements that `query` selects, of which there must be one.
fn select_some(kernel: &Kernel, query: &Match) -> Result<Vec<usize>> {
    let selected = query.select(kernel)?;
    if selected.is_empty() {
        return Err(
            Diagnostic::error(format!("no statement matches `{query}`")).about_unknown_name()
        );
    }
    Ok(selected)
}
