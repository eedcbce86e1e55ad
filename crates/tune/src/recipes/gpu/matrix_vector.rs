//! A sum that passes once over a band, a triangle or a matrix of moderate size, in one launch.
//! Each group takes a few results, and its lanes form a patch that slides along their terms.

use warpwright_ir::LoopTag::{Lane, Unroll};
use warpwright_ir::{Name, ReductionOp};
use warpwright_transform::ShuffleReduction;

use super::grid::{Span, busy_lanes, covering, filling, group_size, on_groups};
use super::{SECTOR_BYTES, best_first};
use crate::{Candidate, Request, rank};

/// A larger full matrix pays for the second launch that lets groups share a sum.
const MOST_FULL_BYTES: i64 = 32 << 20;
/// With fewer results, too much of the machine would be idle.
const FEWEST_RESULTS: i64 = 64;

/// The lanes along the results and along the terms, and the terms that each lane has in flight.
#[derive(Clone, Copy, PartialEq)]
struct Patch {
    results: i64,
    terms: i64,
    copies: i64,
}

#[derive(Clone, Copy)]
struct Sum<'r> {
    request: &'r Request,
    result: Name,
    term: Name,
    /// How many terms a result has, and how large each element is.
    length: i64,
    bytes: i64,
    /// Whether the matrix is contiguous along the terms, and along the results. A mirrored one is neither.
    is_by_term: bool,
    is_by_result: bool,
}

pub(super) fn matrix_vector(request: &Request) -> Vec<Candidate> {
    let Some(sum) = Sum::find(request) else { return Vec::new() };
    let usual = sum.usual();
    let mut patches = vec![usual, Patch { copies: 1, ..usual }];
    if request.is_search {
        let around =
            |length: i64| [length, length / 2, length * 2].into_iter().filter(|&it| it > 0);
        for (results, terms) in
            around(usual.results).flat_map(|it| around(usual.terms).map(move |terms| (it, terms)))
        {
            patches.extend([2, 4, 8].map(|copies| Patch { results, terms, copies }));
        }
    }
    patches.retain(|patch| patch.results * patch.terms <= group_size(&request.machine, 1024));
    best_first(patches, |patch| Some(sum.candidate(patch)))
}

impl<'r> Sum<'r> {
    fn find(request: &'r Request) -> Option<Sum<'r>> {
        let form = &request.form;
        let ([statement], &[result]) = (&form.statements[..], &form.parallel_loops()[..]) else {
            return None;
        };
        let [reduction] = &statement.reductions[..] else { return None };
        let (ReductionOp::Sum, &[term], [_]) =
            (&reduction.op, &reduction.loops[..], &statement.loops[..])
        else {
            return None;
        };
        let matrix = statement
            .loads()
            .find(|load| !load.is_invariant(result) && !load.is_invariant(term))?;
        let (is_by_term, is_by_result) = (matrix.is_contiguous(term), matrix.is_contiguous(result));
        let (length, bytes) = (request.middle_length(term, result), matrix.element_bytes() as i64);
        let is_moderate = length.saturating_mul(form.length(result) * bytes) <= MOST_FULL_BYTES;
        let is_full = form.loop_form(term).is_rectangular;
        let fits = form.loop_form(term).is_bounded
            && form.length(result) >= FEWEST_RESULTS
            && (!is_full || (is_by_result && !is_by_term && is_moderate && length > 32));
        fits.then_some(Sum { request, result, term, length, bytes, is_by_term, is_by_result })
    }

    fn usual(&self) -> Patch {
        let (machine, count) = (&self.request.machine, self.request.form.length(self.result));
        let copies = filling(32 / self.bytes, 8).max(4);
        // Each lane gets a round of copies at least, unless the machine would be idle.
        let wanted = filling(self.length / copies, 1024).max(filling(self.length / 2, 8));
        let enough = covering(2 * busy_lanes(machine) / count, 256);
        let (results, terms) = if self.is_by_term {
            let terms = wanted.min(enough.max(64)).min(group_size(machine, 256));
            (filling(group_size(machine, 128) / terms, 32), terms)
        } else {
            // Groups of a triangle differ in length, so each compute unit should get several.
            let most = if self.is_by_result { 32 } else { 8 };
            let each = if self.request.form.loop_form(self.term).is_rectangular { 1 } else { 3 };
            let groups = each * machine.compute_units as i64 * 7 / 8;
            let results =
                filling(count / groups.max(1), most).max((SECTOR_BYTES / self.bytes).max(4));
            (
                results,
                wanted
                    .min(enough.max(256 / results))
                    .min(group_size(machine, 512) / results)
                    .max(1),
            )
        };
        Patch { results, terms, copies: filling(self.length / terms, copies) }
    }

    fn candidate(&self, Patch { results, terms, copies }: Patch) -> Candidate {
        let (Sum { request, result, term, .. }, mut steps) = (*self, self.request.steps());
        let (term_axis, result_axis) = if self.is_by_term { (0, 1) } else { (1, 0) };
        let mut along = Span::of(&request.form, term);
        let lanes = along.cut(&mut steps, terms, Lane(term_axis));
        along.cut(&mut steps, copies, Unroll);
        if let Some(lanes) = lanes.filter(|_| self.is_by_term && !along.is_fixed) {
            steps.push(ShuffleReduction { inames: lanes.into() });
        }
        let mut across = Span::of(&request.form, result);
        across.cut(&mut steps, results, Lane(result_axis));
        on_groups(&request.machine, &mut steps, vec![across]);
        let reason = format!(
            "in one launch, each group takes {results} values of {result}, and {terms} lanes share the terms of each"
        );
        let candidate = Candidate::new("matrix_vector", rank::SPECIAL, reason, steps);
        candidate.with("results", results).with("terms", terms).with("copies", copies)
    }
}
