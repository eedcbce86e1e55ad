//! Reductions, alone or several in a row: lanes share the terms, and groups too if results are few.

mod batch;
mod layout;

use warpwright_ir::{Name, NameSet};
use warpwright_transform::SplitReductionAcrossGroups;

use self::layout::{Layout, Style};
use super::best_first;
use super::grid::busy_lanes;
use super::nest::Nest;
use crate::recipes::draft::Draft;
use crate::recipes::hoisting::hoisted;
use crate::{Candidate, Request, Steps, rank};

/// The most parts that a reduction is split into. One group then combines them, and
/// has fewer lanes for that where results lie side by side.
const MOST_PARTS: i64 = 4096;

/// How many times the groups of a split reduction fill the machine.
const WAVES: i64 = 8;

/// A second launch costs about as much as this many rounds of loads.
const LEAST_ROUNDS: i64 = 8;

/// A style, and among how many groups the terms of one result are split.
type Choice = (Style, i64);

pub(super) fn reduction(request: &Request) -> Vec<Candidate> {
    if request.form.statements.iter().all(|statement| statement.reductions.is_empty()) {
        return Vec::new();
    }
    let draft = hoisted(request);
    let Some(layout) = Layout::new(&request.machine, Nest::of(&draft.request.form)) else {
        return Vec::new();
    };
    let usual = layout.usual();
    let with_parts = |style: Style, waves: i64| (style, parts(request, &layout, style, waves));
    let plain = Style { vector: 1, copies: 1, ..usual };
    let mut choices = vec![with_parts(usual, WAVES), with_parts(plain, WAVES)];
    if request.is_search && rank_of(request, &layout, choices[0].1) < rank::FALLBACK {
        choices.extend(layout.variants().into_iter().map(|style| with_parts(style, WAVES)));
        choices.extend([1, 2, 4].map(|waves| with_parts(usual, waves)));
    }
    best_first(choices, |choice| candidate(request, &draft, &layout, choice))
}

/// How many groups should share the terms of a result, to fill the machine `waves` times.
fn parts(request: &Request, layout: &Layout, style: Style, waves: i64) -> i64 {
    let Some(split) = split_loop(layout, style) else { return 1 };
    let form = layout.nest.form;
    let lanes = layout.groups(style).saturating_mul(style.across * style.beside).max(1);
    let to_fill = |times: i64| times * busy_lanes(&request.machine) / lanes;
    let terms = form.points(&layout.nest.inner_loops());
    let rounds = terms / block(layout, style, layout.shared[0]);
    if rounds < LEAST_ROUNDS || request.machine.compute_units == 1 {
        return 1;
    }
    let most = if layout.is_by_row { MOST_PARTS } else { MOST_PARTS / 8 };
    // More than one wave evens out slow groups, if each still has enough to do.
    let wanted = to_fill(1).max(to_fill(waves).min(rounds / LEAST_ROUNDS));
    wanted.min(form.length(split) / block(layout, style, split)).clamp(1, most)
}

/// The reduced loop with the most blocks, if all reductions share their loops and no other loop is
/// inside the results.
fn split_loop(layout: &Layout, style: Style) -> Option<Name> {
    let nest = &layout.nest;
    let mut reductions = nest.statements.iter().flat_map(|statement| &statement.reductions);
    let loops: NameSet = reductions.next()?.loops.iter().copied().collect();
    let blocks = |&name: &Name| nest.form.length(name) / block(layout, style, name);
    loops.iter().max_by_key(blocks).filter(|_| nest.inner_loops() == loops)
}

/// A matrix product has recipes that reuse its operands.
fn rank_of(request: &Request, layout: &Layout, parts: i64) -> u32 {
    let product = request.form.contraction.as_ref();
    let reuses = product.is_some_and(|it| it.lengths[0].min(it.lengths[1]) > 1);
    if reuses || !layout.pays(parts) { rank::FALLBACK + 10 } else { rank::USUAL }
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
    if layout.nest.parallel.is_empty() && !layout.pays(parts) {
        return None;
    }
    let mut reason = layout.describe(style);
    let steps = match split_loop(layout, style).filter(|_| parts > 1) {
        None => {
            let mut steps = draft.steps();
            layout.map(style, draft.request.kernel(), &mut steps);
            steps
        }
        Some(iname) => {
            let (inner_length, num_parts) = (block(layout, style, iname), Some(parts));
            let outer_tag = Default::default();
            let split = SplitReductionAcrossGroups { iname, inner_length, num_parts, outer_tag };
            reason +=
                &format!("; results are too few to fill the machine, so {parts} groups share each");
            in_two_stages(request, layout, style, &draft.then([split.into()]).ok()?)?
        }
    };
    let name = match (layout.nest.parallel.is_empty(), layout.is_by_row) {
        (true, _) => "whole_reduction",
        (false, true) => "row_reduction",
        (false, false) => "column_reduction",
    };
    let candidate = Candidate::new(name, rank_of(request, layout, parts), reason, steps);
    let Style { across, beside, vector, copies } = style;
    let candidate = candidate.with("lanes", across).with("beside", beside).with("parts", parts);
    Some(candidate.with("vector", vector).with("copies", copies))
}

/// Maps the statements that compute partial results as `whole` would be, and then the others.
fn in_two_stages(request: &Request, whole: &Layout, style: Style, draft: &Draft) -> Option<Steps> {
    let form = &draft.request.form;
    let is_old = |id| whole.nest.statements.iter().any(|statement| statement.id == id);
    let working = form.statements.iter().filter(|it| is_old(it.id) || !it.reductions.is_empty());
    let (second, first): (Vec<_>, Vec<_>) = working.partition(|statement| is_old(statement.id));
    let first = Nest { form, parallel: first.first()?.loops.clone(), statements: first };
    let first = whole.for_parts(first)?;
    let second = Nest { form, statements: second, parallel: whole.nest.parallel.clone() };
    let second = Layout::new(&request.machine, second)?;
    let mut steps = draft.steps();
    first.map(style, draft.request.kernel(), &mut steps);
    second.map(second.usual(), draft.request.kernel(), &mut steps);
    Some(steps)
}
