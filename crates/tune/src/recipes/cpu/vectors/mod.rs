//! Elementwise kernels, stencils, transposes, reductions and chains of them, as `vec` loops.
//!
//! The kernel is cut into launches as the general recipe cuts it. In each, a rough count of cycles
//! decides which loops become vectors: a parallel one, whose lanes then go through everything inside
//! it together, or those further in, down to the loops of reductions.

mod blocks;
mod choice;
mod columns;
mod launch;
mod transpose;

use warpwright_ir::Target;

use self::launch::Launch;
use crate::recipes::general::{Phase, in_launches, map_to_lanes, summary};
use crate::recipes::hoisting::hoisted;
use crate::{Candidate, Node, Request, rank};

/// A launch that a host loop repeats needs this many points to be worth its start.
const FEWEST_REPEATED_POINTS: i64 = 1 << 14;

/// What the recipe's candidates differ in.
#[derive(Clone, Copy, Default)]
struct Style {
    /// How many vectors a loop takes at once, instead of the usual number.
    unroll: Option<i64>,
    /// Whether to use half of each vector register.
    is_narrow: bool,
    /// Whether to leave out the blocks, the copies and the shared reductions, which not every kernel allows.
    is_plain: bool,
}

pub(super) fn vectors(request: &Request) -> Vec<Candidate> {
    match request.machine.target {
        Target::Ispc => Vec::new(),
        _ => hoisted(request).propose(in_all_styles),
    }
}

fn in_all_styles(request: &Request) -> Vec<Candidate> {
    let mut styles = vec![Style::default(), Style { is_plain: true, ..Style::default() }];
    if request.is_search {
        styles
            .extend([1, 2, 4, 8].map(|unroll| Style { unroll: Some(unroll), ..Style::default() }));
        styles.push(Style { is_narrow: true, ..Style::default() });
    }
    let mut found: Vec<Candidate> = Vec::new();
    for candidate in styles.into_iter().filter_map(|style| candidate(request, style)) {
        if found.iter().all(|earlier| earlier.reason != candidate.reason) {
            found.push(candidate);
        }
    }
    found
}

fn candidate(request: &Request, style: Style) -> Option<Candidate> {
    let is_worth_launching =
        |phase: &Phase| phase.host.is_empty() || points(request, phase) >= FEWEST_REPEATED_POINTS;
    let cut = in_launches(request, !style.is_plain).filter(|(phases, _)| {
        phases.iter().filter(|phase| phase.is_parallel()).any(is_worth_launching)
    });
    let (phases, mut steps) = cut.unwrap_or_else(|| {
        let nodes = request.form.tree.iter().collect();
        (
            vec![Phase { host: Vec::new(), nodes, parallel: Vec::new(), reduced: None }],
            request.steps(),
        )
    });
    let (mut kind, mut notes) = (None, Vec::new());
    for phase in &phases {
        let launch = Launch::new(request, phase, style);
        match transpose::map(&launch, &mut steps).or_else(|| launch.map(&mut steps)) {
            Some((own, note)) => {
                kind = kind.or(Some(own));
                notes.push(note);
            }
            None => notes.extend(map_to_lanes(request, phase, &mut steps)),
        }
    }
    let rank = if request.form.contraction.is_some() { rank::FALLBACK } else { rank::USUAL };
    Some(
        Candidate::new(kind?, rank, summary(&phases, notes), steps)
            .with("unroll", style.unroll.unwrap_or(0))
            .with("narrow", style.is_narrow.into())
            .with("plain", style.is_plain.into()),
    )
}

/// How often one launch of `phase` computes its busiest statement, or a term of it.
fn points(request: &Request, phase: &Phase) -> i64 {
    let of_statement = |position: usize| {
        let statement = &request.form.statements[position];
        let loops = statement.all_loops();
        request.form.points(loops.filter(|name| !phase.host.contains(name)))
    };
    phase.nodes.iter().copied().flat_map(Node::statements).map(of_statement).max().unwrap_or(0)
}
