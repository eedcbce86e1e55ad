//! Finds the branches that decide which barrier a work-item meets next.
//!
//! The work-items of a group must agree on that. Where they do not, a CPU's driver sends them all
//! the way of the first, and the counts would be those of a run that the source does not describe.

use std::collections::{BTreeSet, HashSet};

use crate::llvm::{Block, Function, Instruction};

const WAITING_BUILT_INS: [&str; 2] = ["_Z7barrier", "_Z17wait_group_events"];

/// Whether a block holds a barrier, or calls one of the functions in `waiting`, which do.
pub(super) fn waits(block: &Block<'_>, waiting: &HashSet<&str>) -> bool {
    block.instructions.iter().filter_map(Instruction::callee).any(|callee| {
        waiting.contains(callee) || WAITING_BUILT_INS.iter().any(|it| callee.starts_with(it))
    })
}

/// The blocks whose successors lead to different next barriers. The function's end counts as one.
pub(super) fn deciding_blocks(
    function: &Function<'_>,
    successors: &[Vec<usize>],
    waiting: &HashSet<&str>,
) -> HashSet<usize> {
    let stops: Vec<bool> = function.blocks.iter().map(|block| waits(block, waiting)).collect();
    if !stops.contains(&true) {
        return HashSet::new();
    }
    let mut predecessors = vec![Vec::new(); stops.len()];
    for (from, targets) in successors.iter().enumerate() {
        targets.iter().for_each(|&to| predecessors[to].push(from));
    }
    let mut next_stops = vec![BTreeSet::new(); stops.len()];
    for stop in (0..stops.len()).filter(|&block| stops[block] || successors[block].is_empty()) {
        let mut open = vec![stop];
        while let Some(block) = open.pop() {
            if next_stops[block].insert(stop) {
                open.extend(predecessors[block].iter().filter(|&&from| !stops[from]));
            }
        }
    }
    let differ = |pair: &[usize]| next_stops[pair[0]] != next_stops[pair[1]];
    (0..stops.len()).filter(|&block| successors[block].windows(2).any(differ)).collect()
}
