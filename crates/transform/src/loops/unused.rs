//! `remove_unused_inames`: loops that nothing runs over.

use serde::{Deserialize, Serialize};
use warpwright_ir::edit::remove_unused_loops;
use warpwright_ir::{Kernel, Result};

use crate::options::Names;

/// The options of [`remove_unused_inames`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RemoveUnusedInames {
    /// The loops to remove if they are unused; by default, all.
    pub inames: Option<Names>,
}

/// Removes the loops that nothing runs over, and keeps the bounds that they put on others.
pub fn remove_unused_inames(kernel: &Kernel, step: &RemoveUnusedInames) -> Result<Kernel> {
    let candidates = step.inames.clone().unwrap_or_else(|| kernel.domains.loops().collect());
    let mut result = kernel.clone();
    remove_unused_loops(&mut result, candidates.0, kernel)?;
    Ok(result)
}
