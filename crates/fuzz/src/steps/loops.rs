//! Steps on loops.

use warpwright::Name;
use warpwright::ir::LoopTag;

use super::{Chooser, Proposal, listed, one, step};
use crate::{chance, pick};

pub(super) const PROPOSALS: &[(usize, Proposal)] = &[
    (14, |c| spread(c)),
    (10, |c| split(c)),
    (12, |c| {
        let ([name], length) = (c.loops()?, pick(c.rng, &[2, 3, 4, 4, 8, 8, 16]));
        one(
            "split_iname",
            format!("iname = '{name}', inner_length = {length}, inner_tag = 'vec'{}", slabs(c)),
        )
    }),
    (5, |c| {
        let ([name], tag) = (
            c.loops()?,
            pick(c.rng, &["unr", "ilp", "ilp.seq", "vec", "unr_hint", "ord", "g.0", "l.0", "l.1"]),
        );
        one("tag_inames", format!("iname_to_tag = '{name}:{tag}'"))
    }),
    (1, |c| one("untag_inames", format!("iname_to_untag = '{}'", c.any(c.kernel.loops.keys())?))),
    (4, |c| {
        one(
            pick(c.rng, &["prioritize_loops", "set_loop_priority"]),
            format!("loop_priority = '{}'", listed(&c.loops::<2>()?)),
        )
    }),
    (2, |c| {
        one(
            "chunk_iname",
            format!(
                "iname = '{}', num_chunks = {}{}",
                c.loops::<1>()?[0],
                c.rng.i64(1..5),
                c.within()
            ),
        )
    }),
    (3, |c| one("join_inames", format!("inames = '{}'{}", listed(&c.loops::<2>()?), c.within()))),
    (2, |c| {
        one(
            "duplicate_inames",
            format!("inames = '{}', within = 'id:{}'", c.loops::<1>()?[0], c.statement()?.id),
        )
    }),
    (1, |c| {
        one(
            "rename_iname",
            format!(
                "old_iname = '{}', new_iname = '{}'{}",
                c.loops::<1>()?[0],
                c.fresh("r"),
                c.within()
            ),
        )
    }),
    (12, |c| {
        let [old, new] = c.separate_loops()?;
        one(
            "rename_inames",
            format!("old_inames = '{old}', new_iname = '{new}', existing_ok = true"),
        )
    }),
    (2, |c| {
        let (loops, count) = (c.separate_loops()?, c.rng.usize(1..3));
        one(
            "rename_inames_in_batch",
            format!("batches = {{ {} = '{}' }}", c.fresh("r"), listed(&loops[..count])),
        )
    }),
    (2, |c| {
        let ([old], new, sign) = (c.loops()?, c.fresh("u"), pick(c.rng, &["+", "+", "-"]));
        one(
            "affine_map_inames",
            format!(
                "old_inames = '{old}', new_inames = '{new}', equations = '{new} = 3 {sign} {old}'"
            ),
        )
    }),
    (2, |c| {
        let ([i, j], u, v) = (c.loops()?, c.fresh("u"), c.fresh("v"));
        one(
            "map_domain",
            format!(
                "transform_map = '{{[{i}, {j}] -> [{u}, {v}]: {u} = {i} + {j} and {v} = {j}}}'"
            ),
        )
    }),
    (1, |_| one("remove_unused_inames", "")),
    (2, |c| {
        let (statement, direction) =
            (c.statement()?, pick(c.rng, &["split_reduction_inward", "split_reduction_outward"]));
        one(direction, format!("inames = '{}'", c.any(&statement.reduced_loops())?))
    }),
    (1, |_| one("make_reduction_inames_unique", "")),
    (2, |c| {
        one(
            "realize_reduction",
            pick(c.rng, &["", "force_scan = true", "automagic_scans_ok = true"]),
        )
    }),
];

fn split(c: &mut Chooser) -> Option<Vec<String>> {
    let [name] = c.loops()?;
    let tag = pick(c.rng, &["", "", "unr", "unr", "ilp", "ilp.seq", "vec"]);
    let tag = if tag.is_empty() { String::new() } else { format!(", inner_tag = '{tag}'") };
    one(
        "split_iname",
        format!(
            "iname = '{name}', inner_length = {}{tag}{}{}",
            c.rng.i64(1..6),
            slabs(c),
            c.within()
        ),
    )
}

fn slabs(c: &mut Chooser) -> String {
    if chance(c.rng, 30) {
        format!(", slabs = [{}, {}]", c.rng.u32(0..2), c.rng.u32(0..3))
    } else {
        String::new()
    }
}

/// Gives every statement a loop on the next free axis: groups, lanes or both.
fn spread(c: &mut Chooser) -> Option<Vec<String>> {
    let free = |tag: fn(u8) -> LoopTag| {
        (0..3).map(tag).find(|&tag| c.kernel.loops.values().all(|entry| entry.tag != Some(tag)))
    };
    let (group, lane) = (free(LoopTag::Group)?, free(LoopTag::Lane)?);
    let tags = match c.rng.u32(..5) {
        0 => format!("outer_tag = '{group}'"),
        1 | 2 => format!("inner_tag = '{lane}'"),
        _ => format!("outer_tag = '{group}', inner_tag = '{lane}'"),
    };
    let (mut chosen, mut steps) = (Vec::<Name>::new(), Vec::new());
    for statement in c.kernel.statements.iter() {
        let loops = c.loops_of(statement);
        let own = loops
            .iter()
            .find(|&&name| statement.within.contains(name))
            .filter(|_| chance(c.rng, 75));
        if let Some(&name) =
            own.or(loops.first()).filter(|_| !loops.iter().any(|name| chosen.contains(name)))
        {
            let length = pick(c.rng, &[1, 2, 3, 4, 4, 5, 8]);
            steps.push(step(
                "split_iname",
                format!("iname = '{name}', inner_length = {length}, {tags}{}", slabs(c)),
            ));
            chosen.push(name);
        }
    }
    if chance(c.rng, 15) {
        steps.push(step("add_inames_for_unused_hw_axes", ""));
    }
    Some(steps)
}
