//! Each lane computes whole results: elementwise kernels, stencils, and short sums.

use rustc_hash::FxHashSet;
use warpwright_ir::LoopTag::{Ilp, Lane, Unroll, Vector};
use warpwright_ir::{Name, ReductionOp};

use super::grid::{Span, busy_lanes, covering, divided_up, filling, group_size, on_groups};
use super::nest::Nest;
use super::{BYTES_IN_FLIGHT, SECTOR_BYTES, best_first, has_arrays};
use crate::{AccessForm, Candidate, Request, Steps, rank};

/// Rows shorter than this leave too many lanes idle, so they are joined if they can be.
const SHORT_ROW: i64 = 128;

/// A lane with this many different loads has enough of them in flight for one result.
const MANY_LOADS: usize = 8;

/// How many terms of a reduction share each element of a lane's own row.
const SHARING_TERMS: i64 = 4;

#[derive(Clone, Copy, PartialEq)]
struct Style {
    /// The lanes of a group, and the most of them along the densest loop.
    lanes: i64,
    width: i64,
    vector: i64,
    /// How many vectors each lane computes.
    copies: i64,
}

struct Pointwise<'r> {
    request: &'r Request,
    nest: Nest<'r>,
    /// The parallel loops, densest first, and how many of them become one.
    loops: Vec<Name>,
    joined: usize,
    /// The loop along which neighbouring results share the most reads.
    sweep: Option<Name>,
    /// Whether those along the second densest loop share reads too.
    is_patch: bool,
}

pub(super) fn pointwise(request: &Request) -> Vec<Candidate> {
    let nest = Nest::of(&request.form);
    if nest.parallel.is_empty() || has_arrays(request) {
        return Vec::new();
    }
    let loops = nest.densest_first(nest.parallel.iter().copied());
    let stencils = request.form.stencils();
    let shares = |&name: &Name| stencils.iter().any(|stencil| stencil.span(name) > 0);
    let sweep = loops[1..].iter().copied().rfind(shares);
    let joined = joinable(&nest, &loops, sweep);
    let is_patch = loops.get(joined).is_some_and(|name| shares(name) && Some(*name) != sweep);
    let recipe = Pointwise { request, nest, loops, joined, sweep, is_patch };
    let usual = recipe.usual();
    let mut styles = vec![usual, Style { copies: if usual.copies > 1 { 1 } else { 2 }, ..usual }];
    if request.is_search && recipe.rank() < rank::FALLBACK {
        styles.extend(recipe.variants(usual));
    }
    best_first(styles, |style| Some(recipe.candidate(style)))
}

/// How many of the densest loops to join: short rows, and rows that every access runs straight across.
fn joinable(nest: &Nest, loops: &[Name], sweep: Option<Name>) -> usize {
    let mut length = 1_i64;
    let joins = |pair: &&[Name]| {
        let (inner, outer) = (Span::of(nest.form, pair[0]), pair[1]);
        length = length.saturating_mul(inner.length);
        let is_straight = nest.accesses().all(|access| {
            access.stride(outer).is_some()
                && access.stride(pair[0]).map(|it| it.saturating_mul(inner.length))
                    == access.stride(outer)
        });
        let is_awkward = length < SHORT_ROW && length % 32 != 0;
        inner.is_box()
            && nest.form.loop_form(outer).is_rectangular
            && Some(outer) != sweep
            && (is_straight || is_awkward)
    };
    1 + loops.windows(2).take_while(joins).count()
}

impl Pointwise<'_> {
    fn usual(&self) -> Style {
        let (machine, nest) = (&self.request.machine, &self.nest);
        let lanes = group_size(machine, 256);
        let vector = self.vector_length();
        let wanted = match self.sweep {
            Some(_) => 4,
            None if self.is_busy_with_one_result() => 1,
            None => BYTES_IN_FLIGHT / (vector * nest.element_bytes()),
        };
        let spare = nest.form.points(self.loops.iter().copied()) / (vector * busy_lanes(machine));
        let width = if self.sweep.is_some() { 128 } else { lanes };
        Style { lanes, width, vector, copies: filling(spare, wanted.min(8)) }
    }

    /// Whether more results would only cost a lane registers, or its share of the first cache.
    fn is_busy_with_one_result(&self) -> bool {
        let has_long_body = self.nest.statements.len() > 1 && !self.nest.inner_loops().is_empty();
        has_long_body || self.own_rows().next().is_some() || self.load_count() >= MANY_LOADS
    }

    /// The accesses of which each lane has a row to itself, along some inner loop.
    fn own_rows(&self) -> impl Iterator<Item = &AccessForm> {
        let inner = self.nest.inner_loops();
        self.nest.heavy_accesses().into_iter().filter(move |access| {
            let step = access.stride(self.loops[0]).unwrap_or(0);
            step.saturating_abs() > SECTOR_BYTES / access.element_bytes() as i64
                && access.fastest_loop().is_some_and(|name| inner.contains(name))
        })
    }

    fn load_count(&self) -> usize {
        let loads = self.nest.heavy_accesses().into_iter().filter(|access| !access.is_write);
        loads.map(|load| (load.array, &load.indices)).collect::<FxHashSet<_>>().len()
    }

    /// The loop of a reduction in each term of which a lane reads its row again. A compiler keeps
    /// the row in registers only if its length is fixed.
    fn rereading_loop(&self) -> Option<Name> {
        let form = self.nest.form;
        let rereads = |name: Name, row: &AccessForm| {
            let mut inside = row.loops().skip_while(|&other| other != name);
            row.is_invariant(name)
                && inside.any(|it| !row.is_invariant(it) && !form.loop_form(it).is_fixed)
        };
        let reductions = self.nest.statements.iter().flat_map(|statement| &statement.reductions);
        let free = reductions.filter(|it| !matches!(it.op, ReductionOp::Segmented(_)));
        free.flat_map(|reduction| reduction.loops.iter().copied()).find(|&name| {
            let found = form.loop_form(name);
            found.is_rectangular
                && found.length >= 2 * SHARING_TERMS
                && self.own_rows().any(|row| rereads(name, row))
        })
    }

    fn variants(&self, usual: Style) -> Vec<Style> {
        let shapes: &[[i64; 2]] = match self.sweep {
            Some(_) => &[[256, 32], [256, 64], [256, 128], [256, 256], [512, 128], [1024, 1024]],
            None => &[[256, 256]],
        };
        let mut styles = Vec::new();
        for (&[lanes, width], vector) in shapes.iter().flat_map(|it| [(it, usual.vector), (it, 1)])
        {
            let lanes = group_size(&self.request.machine, lanes);
            styles.extend([2, 4, 8].map(|copies| Style { lanes, width, vector, copies }));
        }
        styles
    }

    fn vector_length(&self) -> i64 {
        let (nest, machine) = (&self.nest, &self.request.machine);
        match (nest.inner_loops().is_empty(), &self.loops[..self.joined]) {
            (false, _) => 1,
            (true, joined) => nest.vector_length(machine, joined),
        }
    }

    /// A sum of products has recipes that reuse its operands.
    fn rank(&self) -> u32 {
        match &self.request.form.contraction {
            Some(product) if product.lengths[2] > 8 => rank::FALLBACK,
            _ => rank::USUAL + 20,
        }
    }

    fn candidate(&self, style: Style) -> Candidate {
        let (form, mut steps) = (&self.request.form, self.request.steps());
        self.map(style, &mut steps);
        let (Style { vector, copies, .. }, densest) = (style, self.loops[0]);
        let terms = form.points(&self.nest.inner_loops());
        let (name, sharing) = match self.sweep {
            Some(sweep) => {
                ("stencil", format!("{copies} neighbours, which share reads along {sweep}"))
            }
            None if terms > 1 => ("pointwise", format!("{copies} whole results")),
            None => ("elementwise", format!("{} elements", copies * vector)),
        };
        let wide = if vector > 1 { format!(", {vector} to an access") } else { String::new() };
        let mut reason = format!(
            "lanes run along {densest}, where memory is densest; each takes {sharing}{wide}"
        );
        if let Some(name) = self.rereading_loop().filter(|_| copies == 1) {
            steps.split_in_slabs(name, SHARING_TERMS, Ilp, [false, true]);
            reason += &format!("; {SHARING_TERMS} values of {name} at once share their loads");
        }
        Candidate::new(name, self.rank(), reason, steps)
            .with("lanes", style.lanes)
            .with("width", style.width)
            .with("vector", vector)
            .with("copies", copies)
    }

    fn map(&self, style: Style, steps: &mut Steps) {
        let spans = |loops: &[Name]| {
            loops.iter().map(|&it| Span::of(self.nest.form, it)).collect::<Vec<_>>()
        };
        let (first, others) = self.loops.split_at(self.joined);
        let mut spans = [vec![Span::joined(steps, &spans(first))], spans(others)].concat();
        let sweep = spans.iter().position(|span| Some(span.name) == self.sweep);
        spans[0].cut(steps, style.vector, Vector);
        let beside = (1..spans.len()).find(|&at| Some(at) != sweep).or(sweep);
        let most = if beside.is_some() { style.width.min(style.lanes) } else { style.lanes };
        let width = covering(spans[0].length, most);
        spans[0].cut(steps, width, Lane(0));
        // Copies go where they leave no tile ragged: along a long row, or else along the longest loop.
        let is_long = spans[0].length % style.copies == 0 || spans[0].length >= 8 * style.copies;
        let longest = (0..spans.len()).max_by_key(|&at| spans[at].length).filter(|_| !is_long);
        let copied = sweep.or(longest).unwrap_or(0);
        // Copies share their inner loops, unless each reads its own bounds for them.
        let inner = self.nest.inner_loops();
        let shares =
            !inner.is_empty() && inner.iter().all(|it| self.nest.form.loop_form(it).is_bounded);
        let tag = if shares { Ilp } else { Unroll };
        if sweep.is_some() {
            let rows = if self.is_patch && style.copies >= 4 { 2 } else { 1 };
            spans[1].cut(steps, rows, tag);
            spans[copied].cut(steps, style.copies / rows, tag);
        }
        if let Some(span) = beside.map(|at| &mut spans[at]) {
            span.cut(steps, covering(span.length, divided_up(style.lanes, width)), Lane(1));
        }
        if sweep.is_none() {
            spans[copied].cut(steps, style.copies, tag);
        }
        on_groups(&self.request.machine, steps, spans);
    }
}
