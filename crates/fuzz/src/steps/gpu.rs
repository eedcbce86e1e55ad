//! Steps for the memory system of a GPU.

use warpwright::ir::LoopTag;

use super::{Chooser, Proposal, one};
use crate::pick;

pub(super) const PROPOSALS: &[(usize, Proposal)] =
    &[(15, split_across_groups), (15, shuffle), (6, swizzle)];

fn split_across_groups(chooser: &mut Chooser) -> Option<Vec<String>> {
    let reduced = chooser.statement()?.reduced_loops();
    let (name, length) = (chooser.any(&reduced)?, chooser.rng.i64(1..6));
    let parts = pick(chooser.rng, &["", ", num_parts = 1", ", num_parts = 3"]);
    let tag = pick(chooser.rng, &["", ", outer_tag = 'g.0'", ", outer_tag = 'g.1'"]);
    let options = format!("iname = '{name}', inner_length = {length}{parts}{tag}");
    one("split_reduction_across_groups", options)
}

fn shuffle(chooser: &mut Chooser) -> Option<Vec<String>> {
    let (kernel, reduced) = (chooser.kernel, chooser.statement()?.reduced_loops());
    let lanes = reduced.iter().filter(|&name| kernel.loop_tag(name) == Some(LoopTag::Lane(0)));
    one("shuffle_reduction", format!("inames = '{}'", chooser.any(lanes)?))
}

fn swizzle(chooser: &mut Chooser) -> Option<Vec<String>> {
    let (name, unit) = (chooser.temporary()?, pick(chooser.rng, &[1, 1, 2]));
    one("swizzle_array", format!("variable = '{name}', unit = {unit}"))
}
