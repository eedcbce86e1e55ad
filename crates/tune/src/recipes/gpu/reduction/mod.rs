//! Reductions, alone or several in a row: lanes share the terms, and groups too if results are few.

mod draft;
mod layout;

use warpwright_ir::{Name, NameSet};
use warpwright_transform::SplitReductionAcrossGroups;

use self::draft::Draft;
use self::layout::{Layout, Style};
use super::best_first;
use super::grid::busy_lanes;
use super::nest::Nest;
use crate::{Candidate, Request, rank};

/// The most parts that a reduction is split into. One group then combines them.
const MOST_PARTS: i64 = 4096;

/// A style, and among how many groups the terms of one result are split.
type Choice = (Style, i64);

pub(super) fn reduction(request: &Request) -> Vec<Candidate> {
    if request.form.statements.iter().all(|statement| statement.reductions.is_empty()) {
        return Vec::new();
    }
    let draft = Draft::new(request);
    let Some(layout) = Layout::new(&request.machine, Nest::of(&draft.form)) else {
        return Vec::new();
    };
    let usual = layout.usual();
    let with_parts = |style: Style, waves: i64| (style, parts(request, &layout, style, waves));
    let mut choices =
        vec![with_parts(usual, 2), with_parts(Style { vector: 1, copies: 2, ..usual }, 2)];
    if request.is_search {
        choices.extend(layout.variants().into_iter().map(|style| with_parts(style, 2)));
        choices.extend([1, 4, 8].map(|waves| with_parts(usual, waves)));
    }
    best_first(choices, |choice| candidate(request, &draft, &layout, choice))
}

/// How many groups should share the terms of a result, to fill the machine `waves` times.
fn parts(request: &Request, layout: &Layout, style: Style, waves: i64) -> i64 {
    let Some(split) = split_loop(layout) else { return 1 };
    let (form, machine) = (layout.nest.form, &request.machine);
    let lanes = layout.groups(style).saturating_mul(style.across * style.beside);
    let blocks = form.length(split) / block(layout, style, split);
    // A second launch costs about as much as reading a few blocks.
    let terms = form.points(&layout.nest.inner_loops()) / (style.across * style.copies);
    if lanes >= busy_lanes(machine) / 2 || terms < 16 {
        return 1;
    }
    (waves * busy_lanes(machine) / lanes.max(1)).clamp(1, blocks.clamp(1, MOST_PARTS))
}

/// The longest reduced loop, if all reductions run over it and no other loop is inside the results.
fn split_loop(layout: &Layout) -> Option<Name> {
    let nest = &layout.nest;
    let mut reductions = nest.statements.iter().flat_map(|statement| &statement.reductions);
    let loops: NameSet = reductions.next()?.loops.iter().copied().collect();
    let is_alone = nest.inner_loops() == loops;
    loops.iter().max_by_key(|&name| nest.form.length(name)).filter(|_| is_alone)
}

/// The iterations of `name` that a group covers in one round.
fn block(layout: &Layout, style: Style, name: Name) -> i64 {
    let vector = if layout.is_by_row { style.vector } else { 1 };
    if layout.shared.contains(name) { style.across * style.copies * vector } else { 1 }
}

fn candidate(
    request: &Request,
    draft: &Draft,
    layout: &Layout,
    (style, parts): Choice,
) -> Option<Candidate> {
    let mut reason = layout.describe(style);
    let steps = match split_loop(layout).filter(|_| parts > 1) {
        None => draft.finish(|steps| layout.map(style, draft.kernel(), steps)),
        Some(iname) => {
            let (inner_length, num_parts) = (block(layout, style, iname), Some(parts));
            let outer_tag = Default::default();
            let split = SplitReductionAcrossGroups { iname, inner_length, num_parts, outer_tag };
            reason +=
                &format!("; results are too few to fill the machine, so {parts} groups share each");
            in_two_stages(request, layout, style, &draft.then(request, split).ok()?)?
        }
    };
    let name = match (layout.nest.parallel.is_empty(), layout.is_by_row) {
        (true, _) => "whole_reduction",
        (false, true) => "row_reduction",
        (false, false) => "column_reduction",
    };
    // A matrix product has recipes that reuse its operands.
    let reuses =
        request.form.contraction.as_ref().is_some_and(|it| it.lengths[0].min(it.lengths[1]) > 1);
    let rank = if reuses || !layout.pays(style, parts) { rank::FALLBACK + 10 } else { rank::USUAL };
    let candidate = Candidate::new(name, rank, reason, steps).with("lanes", style.across);
    Some(
        candidate
            .with("beside", style.beside)
            .with("vector", style.vector)
            .with("copies", style.copies)
            .with("parts", parts),
    )
}

/// Maps the statements that compute partial results as `whole` would be, and then the others.
fn in_two_stages(
    request: &Request,
    whole: &Layout,
    style: Style,
    draft: &Draft,
) -> Option<crate::Steps> {
    let form = &draft.form;
    let is_old = |id| whole.nest.statements.iter().any(|statement| statement.id == id);
    let working = form.statements.iter().filter(|it| is_old(it.id) || !it.reductions.is_empty());
    let (second, first): (Vec<_>, Vec<_>) = working.partition(|statement| is_old(statement.id));
    let first = Nest { form, parallel: first.first()?.loops.clone(), statements: first };
    let first = whole.for_parts(first)?;
    let second = Nest { form, statements: second, parallel: whole.nest.parallel.clone() };
    let second = Layout::new(&request.machine, second)?;
    Some(draft.finish(|steps| {
        first.map(style, draft.kernel(), steps);
        second.map(second.usual(), draft.kernel(), steps);
    }))
}
