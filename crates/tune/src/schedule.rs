//! `auto_schedule`: the best candidate that fits the machine.

use warpwright_ir::{Diagnostic, ErrorKind, Result, Unit, take_warnings, with_stack_room};
use warpwright_runtime::executor::{Alternative, Choice, check_launches};

use crate::search::spell;
use crate::{Candidate, Request, candidates};

/// How many runners-up a choice remembers.
const RUNNERS_UP: usize = 3;

/// A kernel with its schedule.
#[derive(Clone, Debug)]
pub struct Scheduled {
    /// The request's unit after the steps. Its entry point remembers the choice.
    pub unit: Unit,
    /// The candidate that was taken.
    pub candidate: Candidate,
    /// Why, and what came second.
    pub choice: Choice,
}

/// Schedules a kernel without running anything: as tuning found best, or else as the recipes do.
pub fn auto_schedule(request: &Request) -> Result<Scheduled> {
    with_stack_room(|| {
        let (tuned, mut proposed) = (tuned(request), candidates(request));
        let is_same =
            |a: &Candidate, b: &Candidate| (&a.recipe, &a.parameters) == (&b.recipe, &b.parameters);
        proposed.retain(|candidate| !tuned.iter().any(|other| is_same(candidate, other)));
        choose(request, [tuned, proposed].concat())
    })
}

/// The candidates that the store has a time for, fastest first. A recipe's count only while it
/// still applies, because a setting may have turned it off.
fn tuned(request: &Request) -> Vec<Candidate> {
    let records = request.store.iter().flat_map(|store| request.records(store));
    let mut timed: Vec<_> =
        records.filter_map(|it| Some((it.candidate, it.outcome.seconds()?))).collect();
    if !timed.iter().all(|(candidate, _)| candidate.is_own()) {
        let mut search = request.clone();
        search.is_search = true;
        let proposed = candidates(&search);
        timed.retain(|(it, _)| {
            it.is_own() || proposed.iter().any(|other| other.recipe == it.recipe)
        });
    }
    measured(timed)
}

/// The candidates by their times, which become their reasons.
pub fn measured(mut timed: Vec<(Candidate, f64)>) -> Vec<Candidate> {
    timed.sort_by(|a, b| a.1.total_cmp(&b.1));
    let count = timed.len();
    let explained = timed.into_iter().zip(1..).map(|((candidate, seconds), place)| {
        let time = spell(seconds);
        let reason = format!("tuned to {time}, place {place} of {count}; {}", candidate.reason);
        Candidate { reason, ..candidate }
    });
    explained.collect()
}

/// The first of `candidates` that lowers, and that fits the machine at the request's sizes.
pub fn choose(request: &Request, candidates: Vec<Candidate>) -> Result<Scheduled> {
    let (mut refused, mut last_refusal) = (Vec::new(), None);
    let mut rest = candidates.into_iter();
    while let Some(candidate) = rest.next() {
        match fitted(request, &candidate) {
            Ok(unit) => {
                let runners_up = rest.take(RUNNERS_UP).map(|other| other.describe()).collect();
                let choice = Choice { chosen: candidate.describe(), runners_up, refused };
                let mut kernel = unit.default_entrypoint()?.clone();
                kernel.history.push(choice.clone());
                return Ok(Scheduled { unit: unit.with_kernel(kernel), candidate, choice });
            }
            Err(error) if matches!(error.kind(), ErrorKind::Callback(_)) => return Err(error),
            Err(error) => {
                refused
                    .push(Alternative { reason: error.message().into(), ..candidate.describe() });
                last_refusal = Some(error);
            }
        }
    }
    Err(last_refusal.unwrap_or_else(|| Diagnostic::error("there is no schedule to choose from")))
}

/// The request's unit after the candidate's steps, unless the machine could not run it.
pub(crate) fn fitted(request: &Request, candidate: &Candidate) -> Result<Unit> {
    let earlier_warnings = take_warnings();
    let checked = request.apply(candidate).and_then(|unit| {
        let on_machine = unit.clone().for_device(request.machine.compute_capability);
        let kernel = warpwright_prepare::prepare(&on_machine, request.kernel().name)?;
        let program = warpwright_lower::lower(&kernel, &unit.callables, request.machine.target)?;
        check_launches(&program, &request.known_sizes(), &request.machine.info()).map(|()| unit)
    });
    // Whatever this trial warned of comes up again when the kernel is built.
    take_warnings();
    earlier_warnings.into_iter().for_each(|warning| warning.raise());
    checked
}
