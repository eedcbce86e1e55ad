//! `rename_iname` and its kin. Giving several loops one name fuses them.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use warpwright_ir::edit::{Replacement, loops_of, merge_loops, replace_loops};
use warpwright_ir::matching::StackMatch;
use warpwright_ir::{Diagnostic, Kernel, Name, NameMap, NameSet, Result, Space};
use warpwright_poly::Aff;

use super::{reaches_any, tag_loop};
use crate::options::{ByName, LoopLabel, Names, Within, yes};

/// The options of [`rename_iname`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RenameIname {
    /// The loop.
    pub old_iname: Name,
    /// Its new name.
    pub new_iname: Name,
    /// Whether the new name may be that of a loop, with which it then fuses.
    #[serde(default)]
    pub existing_ok: bool,
    /// Where to rename.
    #[serde(default)]
    pub within: Within,
    /// Whether the new loop gets the old one's tags.
    #[serde(default = "yes")]
    pub preserve_tags: bool,
    /// Whether fusing loops that run over different points is refused.
    #[serde(default = "yes")]
    pub raise_on_domain_mismatch: bool,
}

/// The options of [`rename_inames`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RenameInames {
    /// The loops to fuse.
    pub old_inames: Names,
    /// Their one new name.
    pub new_iname: Name,
    /// Whether the new name may be that of a loop, with which they then fuse.
    #[serde(default)]
    pub existing_ok: bool,
    /// Where to rename.
    #[serde(default)]
    pub within: Within,
    /// Whether fusing loops that run over different points is refused.
    #[serde(default = "yes")]
    pub raise_on_domain_mismatch: bool,
}

/// The options of [`rename_inames_in_batch`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RenameInamesInBatch {
    /// For each new name, the loops that fuse under it.
    pub batches: ByName<Names>,
}

/// Renames a loop.
pub fn rename_iname(kernel: &Kernel, step: &RenameIname) -> Result<Kernel> {
    let (old, new) = (step.old_iname, step.new_iname);
    if !reaches_any(kernel, &step.within)? {
        return Ok(kernel.clone());
    }
    let batch = [(new, old.into())];
    let mut result =
        rename(kernel, &batch, step.existing_ok, &step.within, step.raise_on_domain_mismatch)?;
    if let Some(entry) = kernel.loops.get(&old).filter(|_| step.preserve_tags) {
        tag_loop(&mut result, new, entry.tag.map(LoopLabel::Run).as_slice(), false)?;
        result.edit_loop(new, |renamed| {
            entry.tags.iter().for_each(|tag| renamed.tags.insert(tag.clone()));
            renamed.slabs = renamed.slabs.max(entry.slabs);
        });
    }
    Ok(result)
}

/// Gives several loops one name. It takes none of their tags.
pub fn rename_inames(kernel: &Kernel, step: &RenameInames) -> Result<Kernel> {
    if !reaches_any(kernel, &step.within)? {
        return Ok(kernel.clone());
    }
    let batch = [(step.new_iname, step.old_inames.clone())];
    rename(kernel, &batch, step.existing_ok, &step.within, step.raise_on_domain_mismatch)
}

/// [`rename_inames`] for many groups of loops at once.
pub fn rename_inames_in_batch(kernel: &Kernel, step: &RenameInamesInBatch) -> Result<Kernel> {
    rename(kernel, &step.batches, false, &StackMatch::default(), true)
}

fn rename(
    kernel: &Kernel,
    batches: &[(Name, Names)],
    existing_ok: bool,
    within: &StackMatch,
    check_points: bool,
) -> Result<Kernel> {
    let (mut copies, mut merges) = (Vec::new(), Vec::new());
    let mut new_names = NameMap::default();
    for (new, loops) in batches {
        for (position, &old) in loops.iter().enumerate() {
            kernel.find_loop(old)?;
            if old == *new || new_names.insert(old, *new).is_some() {
                return Err(Diagnostic::error(format!("`{old}` is named twice in the renaming")));
            }
            let is_merged = position > 0 || kernel.is_loop(*new);
            if is_merged { &mut merges } else { &mut copies }.push(Replacement::copy(old, *new));
        }
        if kernel.is_loop(*new) && !existing_ok {
            return Err(Diagnostic::error(format!("there is already a loop named `{new}`"))
                .help("pass `existing_ok=True` to fuse with it"));
        }
    }
    let renamed =
        if copies.is_empty() { kernel.clone() } else { replace_loops(kernel, &copies, within)? };
    if merges.is_empty() {
        return Ok(renamed);
    }
    let fused = merge_loops(&renamed, &merges, within)?;
    if check_points {
        check_same_points(kernel, &fused, &new_names)?;
    }
    Ok(fused)
}

/// Refuses a fusion after which some statement or reduction runs over other points.
fn check_same_points(before: &Kernel, after: &Kernel, new_names: &NameMap<Name>) -> Result<()> {
    let (old_space, new_space) = (Space::new(before), Space::new(after));
    let mut checked = FxHashSet::<(NameSet, NameSet)>::default();
    for (old, new) in before.statements.iter().zip(after.statements.iter()) {
        let with_inner = (loops_of(before, old)?, loops_of(after, new)?);
        for (old_loops, new_loops) in [(old.within.clone(), new.within.clone()), with_inner] {
            if !checked.insert((old_loops.clone(), new_loops.clone())) {
                continue;
            }
            let renamed = |name| {
                new_names.get(&name).filter(|_| !new_loops.contains(name)).map(|&new| Aff::var(new))
            };
            let (was, is) =
                (old_space.points(&old_loops)?.substitute(&renamed), new_space.points(&new_loops)?);
            let assumed = &before.assumptions;
            if was != *is && !was.intersect(assumed).is_equal(&is.intersect(assumed))? {
                let error = Diagnostic::error("the loops to fuse do not run over the same points")
                    .note(format!("the statement would run where {is}, and not where {was}"))
                    .help("to change its points on purpose, pass `raise_on_domain_mismatch=False`");
                return Err(old.blame(error));
            }
        }
    }
    Ok(())
}
