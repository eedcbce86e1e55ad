//! `duplicate_inames`: some statements get their own copies of loops.

use serde::{Deserialize, Serialize};
use warpwright_ir::edit::{Replacement, replace_loops};
use warpwright_ir::{Diagnostic, ErrorKind, Kernel, Name, Result};

use super::{distinct, reaches_any, tag_loop};
use crate::options::{ByName, LoopLabels, Names, OneOrMany, Within};

/// The options of [`duplicate_inames`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DuplicateInames {
    /// The loops to copy.
    pub inames: Names,
    /// What moves to the copies.
    #[serde(default)]
    pub within: Within,
    /// A name for each copy. An empty one is made from the old name and `suffix`.
    #[serde(default)]
    pub new_inames: OneOrMany<String>,
    /// What made-up names end with.
    #[serde(default)]
    pub suffix: String,
    /// The tags for the copies, by the old names.
    #[serde(default)]
    pub tags: ByName<LoopLabels>,
}

/// Moves what `within` selects to untagged copies of the loops.
pub fn duplicate_inames(kernel: &Kernel, step: &DuplicateInames) -> Result<Kernel> {
    if !reaches_any(kernel, &step.within)? {
        return Ok(kernel.clone());
    }
    let given: Vec<&str> =
        step.new_inames.iter().flat_map(|text| text.split(',')).map(str::trim).collect();
    if !given.is_empty() && given.len() != step.inames.len() {
        let message =
            format!("there are {} new names for {} loops", given.len(), step.inames.len());
        return Err(Diagnostic::new(ErrorKind::Value, message));
    }
    let mut fresh = kernel.fresh_names();
    given.iter().for_each(|name| _ = fresh.take(Name::new(name)));
    let copy = |(position, &old): (usize, &Name)| match given.get(position) {
        Some(name) if !name.is_empty() => Replacement::copy(old, Name::new(name)),
        _ => Replacement::copy(old, fresh.fresh(&format!("{old}{}", step.suffix))),
    };
    let copies: Vec<Replacement> = distinct(&step.inames)?.iter().enumerate().map(copy).collect();
    let mut result = replace_loops(kernel, &copies, &step.within)?;
    for (old, labels) in step.tags.iter() {
        let position = step.inames.iter().position(|name| name == old).ok_or_else(|| {
            Diagnostic::error(format!("`{old}` has a tag, but is not among the loops to duplicate"))
                .help("give the tags by the old names")
        })?;
        tag_loop(&mut result, copies[position].new[0], labels, false)?;
    }
    Ok(result)
}
