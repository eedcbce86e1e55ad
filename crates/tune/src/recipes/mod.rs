//! The recipes. Each is a function from a [`Request`] to its candidates, best first.
//!
//! A recipe gives none for a kernel that is not of its form. Its steps may be refused, and then the
//! next candidate is taken; but steps that lower must be right at every size.

mod cpu;
mod distribution;
mod draft;
mod general;
mod gpu;
mod hoisting;
mod joins;
mod scans;
mod sink;

pub(crate) use self::general::general as general_candidates;
use crate::{Candidate, Request, rank};

/// A function that proposes schedules.
type Recipe = fn(&Request) -> Vec<Candidate>;

/// What all recipes propose, best first. The last runs the kernel as it is written.
pub fn candidates(request: &Request) -> Vec<Candidate> {
    let mut all = if request.form.is_scheduled { Vec::new() } else { for_rewritten(request) };
    all.extend(for_its_form(request));
    all.sort_by_key(|candidate| candidate.rank);
    all
}

/// The candidates that first rewrite the kernel, so that it has less work or more parallel loops.
fn for_rewritten(request: &Request) -> Vec<Candidate> {
    if let Some(draft) = scans::with_scans(request) {
        let note = "each total continues from the one before";
        let all = draft.propose_as("scan", note, for_its_form).into_iter();
        return all.map(|candidate| Candidate { rank: rank::SPECIAL, ..candidate }).collect();
    }
    let Some(draft) = distribution::distributed(request) else { return Vec::new() };
    let note = "statements get loops of their own";
    let all = draft.propose_as("distributed", note, for_its_form).into_iter();
    all.filter(|candidate| candidate.rank <= rank::GENERAL).collect()
}

fn for_its_form(request: &Request) -> Vec<Candidate> {
    let special = match (request.form.is_scheduled, request.machine.is_gpu) {
        (true, _) => &[],
        (false, true) => gpu::RECIPES,
        (false, false) => cpu::RECIPES,
    };
    let mut all: Vec<Candidate> = special.iter().flat_map(|recipe| recipe(request)).collect();
    all.extend(general_candidates(request));
    all.sort_by_key(|candidate| candidate.rank);
    all
}
