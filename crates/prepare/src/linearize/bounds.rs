//! Loop bounds that statements compute.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use warpwright_ir::{AddressSpace, Diagnostic, Kernel, LoopTag, Name, Result, Space};

use super::tree::Node;
use crate::access::{Memory, has_computed_bounds};

/// Refuses a loop whose bound is a temporary that is written inside it, or, if the loop holds a
/// barrier, one that differs between lanes.
pub(super) fn check(space: &Space, memories: &[Memory], nodes: &[Node]) -> Result<()> {
    let kernel = space.kernel();
    if !has_computed_bounds(kernel) {
        return Ok(());
    }
    let mut loops = Vec::new();
    nodes.iter().for_each(|node| node.collect_loops(&mut loops));
    let by_name: BTreeMap<Name, &Memory> =
        memories.iter().filter_map(|memory| Some((memory.uses.first()?.name, memory))).collect();
    for (name, body) in loops {
        let has_barrier =
            || body.iter().any(|node| node.any(&mut |node| matches!(node, Node::Barrier(_))));
        for bound in &space.bounding_names(name)? {
            let Some(memory) = by_name.get(&bound) else { continue };
            let writes = || memory.uses.iter().filter(|access| access.is_write());
            let problem = if writes().all(|write| write.statement.within.contains(name))
                && space.points(&[name].into())?.mentions(bound)
            {
                "but is only written inside it"
            } else if differs_between_lanes(kernel, &by_name, bound) && has_barrier() {
                "which holds a barrier, but may differ between lanes"
            } else {
                continue;
            };
            let error = Diagnostic::error(format!("`{bound}` bounds the loop `{name}`, {problem}"));
            let error = error.help("compute the bound before the loop, and with one value for all lanes if they must meet");
            return Err(writes().take(1).fold(error, |error, write| write.statement.blame(error)));
        }
    }
    Ok(())
}

/// Whether the temporary `name` is private, and computed from a loop over lanes.
fn differs_between_lanes(kernel: &Kernel, memories: &BTreeMap<Name, &Memory>, name: Name) -> bool {
    let (mut pending, mut seen) = (vec![name], FxHashSet::default());
    while let Some(name) = pending.pop() {
        if matches!(kernel.loop_tag(name), Some(LoopTag::Lane(_))) {
            return true;
        }
        if let Some(memory) = memories
            .get(&name)
            .filter(|memory| memory.space == AddressSpace::Private && seen.insert(name))
        {
            memory
                .uses
                .iter()
                .filter(|access| access.is_write())
                .for_each(|write| pending.extend(&write.statement.read()));
        }
    }
    false
}
