//! The recipes. Each is a function from a [`Request`] to its candidates, best first.
//!
//! A recipe gives none for a kernel that is not of its form. Its steps may be refused, and then the
//! next candidate is taken; but steps that lower must be right at every size.

mod cpu;
mod general;
mod gpu;
mod sink;

pub(crate) use self::general::general as general_candidates;
use crate::{Candidate, Request};

/// A function that proposes schedules.
type Recipe = fn(&Request) -> Vec<Candidate>;

/// What all recipes propose, best first. The last runs the kernel as it is written.
pub fn candidates(request: &Request) -> Vec<Candidate> {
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
