//! A long reduction that vectors do not help, such as one over strided elements.

use warpwright_ir::LoopTag::Ilp;
use warpwright_ir::ReductionOp;

use crate::{Candidate, Request, rank};

/// Enough sums to hide the latency of an addition.
const CHAINS: i64 = 8;

pub(super) fn chains(request: &Request) -> Vec<Candidate> {
    let [statement] = &request.form.statements[..] else { return Vec::new() };
    let ([reduction], []) = (&statement.reductions[..], &statement.loops[..]) else {
        return Vec::new();
    };
    let (ReductionOp::Sum, &[term]) = (&reduction.op, &reduction.loops[..]) else {
        return Vec::new();
    };
    if request.form.length(term) < 8 * CHAINS || !request.form.loop_form(term).is_rectangular {
        return Vec::new();
    }
    let mut steps = request.steps();
    steps.split_in_slabs(term, CHAINS, Ilp, [false, true]);
    let reason = format!("{CHAINS} partial sums of {term} do not wait for each other");
    vec![Candidate::new("chains", rank::FALLBACK, reason, steps)]
}
