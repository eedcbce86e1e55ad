//! Steps for the memory system of a GPU.

use warpwright::ir::LoopTag;

use super::{Chooser, Proposal, one, step};
use crate::pick;

pub(super) const PROPOSALS: &[(usize, Proposal)] =
    &[(15, split_across_groups), (15, shuffle), (8, share_and_shuffle), (15, swizzle)];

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

/// Shares a reduction among as many lanes as part of a sub-group, or one, or several.
fn share_and_shuffle(chooser: &mut Chooser) -> Option<Vec<String>> {
    let reduced = chooser.statement()?.reduced_loops();
    let (name, lanes) = (chooser.any(&reduced)?, pick(chooser.rng, &[2, 4, 8, 16, 32, 64]));
    Some(vec![
        step("split_iname", format!("iname = '{name}', inner_length = {lanes}, inner_tag = 'l.0'")),
        step("shuffle_reduction", format!("inames = '{name}_inner'")),
    ])
}

fn swizzle(chooser: &mut Chooser) -> Option<Vec<String>> {
    let tiles = chooser.kernel.temporaries.iter().filter(|it| it.rank() > Some(1));
    let (name, unit) = (chooser.any(tiles)?.name, pick(chooser.rng, &[1, 1, 2]));
    one("swizzle_array", format!("variable = '{name}', unit = {unit}"))
}
