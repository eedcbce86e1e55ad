//! The group and lane axes that statements leave unused.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use warpwright_ir::edit::loops_of;
use warpwright_ir::matching::Match;
use warpwright_ir::{Diagnostic, ErrorKind, Kernel, LoopTag, NameSet, Result};

use crate::options::Query;

/// The options of [`add_inames_for_unused_hw_axes`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AddInamesForUnusedHwAxes {
    /// The statements to change.
    #[serde(default)]
    pub within: Query,
}

/// Puts statements in the loop of each group and lane axis that they lack.
pub fn add_inames_for_unused_hw_axes(
    kernel: &Kernel,
    step: &AddInamesForUnusedHwAxes,
) -> Result<Kernel> {
    let mut axes = BTreeMap::<LoopTag, NameSet>::new();
    for (&name, entry) in kernel.loops.iter() {
        if let Some(tag) = entry.tag.filter(|tag| tag.is_hardware()) {
            axes.entry(tag).or_default().insert(name);
        }
    }
    let automatic = axes.remove(&LoopTag::AutoLane).unwrap_or_default();
    let mut result = kernel.clone();
    for position in step.within.select(kernel)? {
        let statement = &kernel.statements[position];
        if axes.values().all(|loops| statement.within.iter().any(|name| loops.contains(name))) {
            continue;
        }
        let own = loops_of(kernel, statement)?;
        let spreads_itself = own.iter().any(|name| automatic.contains(name));
        let is_missing = |(tag, loops): &(&LoopTag, &NameSet)| {
            let comes_later = spreads_itself && matches!(tag, LoopTag::Lane(_));
            !comes_later && !own.iter().any(|name| loops.contains(name))
        };
        for (tag, loops) in axes.iter().filter(is_missing) {
            let [name] = loops[..] else {
                let error = Diagnostic::error(format!("several loops are tagged {tag}: {loops}"))
                    .help("choose one with `add_inames_to_insn`");
                return Err(statement.blame(error));
            };
            result.statements[position].within.insert(name);
        }
    }
    Ok(result)
}

/// The lowest axis that none of the selected statements uses. `axis` makes its tag, as
/// `LoopTag::Lane` does.
pub fn find_unused_axis_tag(
    kernel: &Kernel,
    axis: fn(u8) -> LoopTag,
    query: &Match,
) -> Result<LoopTag> {
    let selected = query.select(kernel)?;
    let loops = selected.iter().flat_map(|&position| &kernel.statements[position].within);
    let used: std::collections::BTreeSet<LoopTag> =
        loops.filter_map(|name| kernel.loop_tag(name)).collect();
    let unused = (0..=u8::MAX).map(axis).find(|tag| !used.contains(tag));
    unused.ok_or_else(|| Diagnostic::new(ErrorKind::Limit, "every axis is in use"))
}
