//! Loop bounds that statements compute.

use std::collections::BTreeMap;

use warpwright_ir::{Diagnostic, Name, Result, Space};

use super::tree::Node;
use crate::access::{LaneBounds, Memory, has_computed_bounds};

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
    let varying = LaneBounds::new(space, memories)?.varying;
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
            } else if varying.contains(&bound) && has_barrier() {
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
