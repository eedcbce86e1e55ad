//! Tuning: tries candidates within a time budget, and stores what comes of each.
//!
//! A [`Search`] keeps the books. [`tune`] tries its candidates one after another on a [`Bench`]; a
//! caller with many machines hands them out itself, and records the outcomes as they come back.

mod bench;
mod progress;
mod space;
mod trial;

use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use warpwright_interpret::Arguments;
use warpwright_ir::{Diagnostic, ErrorKind, Result};

pub use self::bench::{Bench, Job};
pub use self::progress::Progress;
pub use self::space::{grid, steps_between};
pub(crate) use self::trial::spell;
pub use self::trial::{Outcome, WORKER_JOB, serve_trials};
use crate::schedule::measured;
use crate::{Candidate, Record, Request, Scheduled, Store, candidates, choose};

/// How to search.
#[derive(Clone, Debug)]
pub struct TuneOptions {
    /// The search ends after this long, unless no candidate has a time yet.
    pub budget: Duration,
    /// How long one candidate may take to build and run, beside a few runs of the reference.
    /// By default a third of the budget, from 10 to 60 seconds.
    pub timeout: Option<Duration>,
    /// Arguments to use instead of generated ones. Indices and arrays without a shape need this.
    pub inputs: Arguments,
    /// The error that a float may have, relative to its array's largest. By default it follows from
    /// the type and the length of the sums.
    pub tolerance: Option<f64>,
    /// The candidates to try, in this order, instead of the recipes'.
    pub space: Option<Vec<Candidate>>,
}

impl Default for TuneOptions {
    fn default() -> TuneOptions {
        let (budget, inputs) = (Duration::from_secs(60), Arguments::new());
        TuneOptions { budget, timeout: None, inputs, tolerance: None, space: None }
    }
}

/// A candidate, and what is known of it.
#[derive(Clone, Debug)]
pub struct Trial {
    /// The candidate.
    pub candidate: Candidate,
    /// What came of it, unless the budget ended first.
    pub outcome: Option<Outcome>,
    /// Whether that was found by an earlier search.
    pub is_resumed: bool,
}

/// The result of a search.
#[derive(Clone, Debug)]
pub struct Tuned {
    /// The kernel under the fastest candidate.
    pub scheduled: Scheduled,
    /// That candidate's position among the trials.
    pub best: usize,
    /// The seconds for one call of it.
    pub seconds: f64,
    /// Every candidate, in the order given.
    pub trials: Vec<Trial>,
}

/// A search in progress.
pub struct Search {
    request: Request,
    store: Store,
    job: Job,
    trials: Vec<Trial>,
    next: usize,
    start: Instant,
    budget: Duration,
    tolerance: Option<f64>,
}

/// Searches on the device called `device`, which must be the request's machine.
/// `report` is called before each trial, and after the last.
pub fn tune(
    request: &Request,
    device: &str,
    options: TuneOptions,
    mut report: impl FnMut(&Progress) -> Result<()>,
) -> Result<Tuned> {
    let mut search = Search::new(request, device, options)?;
    let mut bench = Bench::new(search.job.clone());
    report(&search.progress())?;
    while let Some(position) = search.take_next() {
        if let Some(outcome) = bench.run(search.candidate(position), search.time_left())? {
            search.record(position, outcome)?;
        }
        report(&search.progress())?;
    }
    search.finish()
}

impl Search {
    /// Starts the clock, and takes what the request's store already knows of the candidates.
    pub fn new(request: &Request, device: &str, mut options: TuneOptions) -> Result<Search> {
        let (start, mut request) = (Instant::now(), request.clone());
        request.is_search = true;
        request.require_sizes()?;
        let store = request.store.clone().map_or_else(Store::from_environment, Ok)?;
        let space = options.space.take().unwrap_or_else(|| candidates(&request));
        let TuneOptions { budget, tolerance, .. } = options;
        let job = Job::new(&request, device, options)?;

        let stands = |it: &Record| it.tolerance == tolerance && it.outcome.stands(job.timeout);
        let stored = request.records(&store).into_iter().filter(stands);
        let known: FxHashMap<_, _> =
            stored.map(|it| (it.candidate.identity(), it.outcome)).collect();
        let trials = space.into_iter().map(|candidate| {
            let outcome = known.get(&candidate.identity()).cloned();
            Trial { is_resumed: outcome.is_some(), candidate, outcome }
        });
        Ok(Search {
            trials: trials.collect(),
            request,
            store,
            job,
            next: 0,
            start,
            budget,
            tolerance,
        })
    }

    /// All that a [`Bench`] needs, on this machine or on another.
    pub fn job(&self) -> &Job {
        &self.job
    }

    /// The candidate at `position`.
    pub fn candidate(&self, position: usize) -> &Candidate {
        &self.trials[position].candidate
    }

    /// The position of the next candidate to try, unless none or no time is left.
    pub fn take_next(&mut self) -> Option<usize> {
        let position =
            (self.next..self.trials.len()).find(|&at| self.trials[at].outcome.is_none())?;
        self.next = position + 1;
        (!self.time_left().is_zero()).then_some(position)
    }

    /// What is left of the budget. Until some candidate has a time, there is more, so that even the
    /// shortest search has a result.
    pub fn time_left(&self) -> Duration {
        let grace = self.best().map_or(self.job.first_trial_limit(), |_| Duration::ZERO);
        self.budget.saturating_add(grace).saturating_sub(self.start.elapsed())
    }

    /// Notes what came of a candidate, and stores what a later search need not find again.
    pub fn record(&mut self, position: usize, outcome: Outcome) -> Result<()> {
        let (request, trial) = (&self.request, &mut self.trials[position]);
        trial.outcome = Some(outcome.clone());
        if !outcome.stands(Duration::ZERO) {
            return Ok(());
        }
        let (sizes, candidate) = (request.open_sizes(), trial.candidate.clone());
        let record = Record { sizes, candidate, tolerance: self.tolerance, outcome };
        self.store.add(&request.written, &request.machine, &record)
    }

    /// How far it has come.
    pub fn progress(&self) -> Progress {
        let outcomes = || self.trials.iter().filter_map(|trial| trial.outcome.as_ref());
        Progress {
            done: outcomes().count(),
            failed: outcomes().filter(|outcome| outcome.seconds().is_none()).count(),
            total: self.trials.len(),
            elapsed: self.start.elapsed(),
            budget: self.budget,
            best_seconds: self.best().map(|(_, seconds)| seconds),
        }
    }

    /// The fastest candidate so far, or an error that says why none has a time.
    pub fn finish(&self) -> Result<Tuned> {
        let (best, seconds) = self.best().ok_or_else(|| self.nothing_ran())?;
        let timed = self.timed().map(|(at, seconds)| (self.candidate(at).clone(), seconds));
        let scheduled = choose(&self.request, measured(timed.collect()))?;
        Ok(Tuned { scheduled, best, seconds, trials: self.trials.clone() })
    }

    fn timed(&self) -> impl Iterator<Item = (usize, f64)> {
        let trials = self.trials.iter().enumerate();
        trials.filter_map(|(position, trial)| Some((position, trial.outcome.as_ref()?.seconds()?)))
    }

    fn best(&self) -> Option<(usize, f64)> {
        self.timed().min_by(|a, b| a.1.total_cmp(&b.1))
    }

    fn nothing_ran(&self) -> Diagnostic {
        let count = self.trials.len();
        let error = match count {
            0 => Diagnostic::new(ErrorKind::Value, "the space has no candidates"),
            _ => Diagnostic::error(format!("none of the {count} candidates ran and was right")),
        };
        let failures = self.trials.iter().filter_map(|it| Some((it, it.outcome.as_ref()?)));
        failures.take(5).fold(error, |error, (trial, outcome)| {
            error.note(format!("{}: {outcome}", trial.title()))
        })
    }
}

impl Trial {
    /// Its recipe and parameters.
    pub fn title(&self) -> String {
        self.candidate.describe().title()
    }
}
