//! Tries candidates in a worker process, so that one which crashes or hangs costs only itself.

use std::io::Write;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use warpwright_ir::{Diagnostic, ErrorKind, Result};
use warpwright_runtime::worker::{Failure, Worker};

use super::TuneOptions;
use super::trial::{Ask, Outcome, Setup, WORKER_JOB};
use crate::{Candidate, Request};

/// A slow kernel gets this many runs of its reference on top of the time-out.
const REFERENCE_RUNS: f64 = 8.0;

/// The kernel, the device and the inputs of a search, in a form that can travel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    setup: Vec<u8>,
    pub(super) timeout: Duration,
    /// How long the reference may take.
    setup_limit: Duration,
}

impl Job {
    pub(super) fn new(request: &Request, device: &str, options: TuneOptions) -> Result<Job> {
        let TuneOptions { budget, timeout, mut inputs, tolerance, .. } = options;
        if let Some(tolerance) = tolerance.filter(|it| !(0.0..f64::INFINITY).contains(it)) {
            let message =
                format!("`tolerance` must be finite and not negative, but is {tolerance}");
            return Err(Diagnostic::new(ErrorKind::Value, message));
        }
        inputs.retain(|name, _| request.kernel().args.contains(*name));
        let usual = (budget / 3).clamp(Duration::from_secs(10), Duration::from_secs(60));
        let (unit, machine) = (request.written.clone(), request.machine.clone());
        let (device, sizes) = (device.into(), request.open_sizes());
        let setup = postcard::to_stdvec(&Setup { unit, machine, device, sizes, inputs, tolerance });
        let setup = setup.map_err(|_| {
            Diagnostic::error("an object attached to the kernel cannot be sent to a worker process")
                .help("make it picklable")
        })?;
        let timeout = timeout.unwrap_or(usual);
        Ok(Job { setup, timeout, setup_limit: budget.max(timeout).max(Duration::from_secs(120)) })
    }

    /// How long a new worker may take for its first trial.
    pub(super) fn first_trial_limit(&self) -> Duration {
        self.setup_limit.saturating_add(self.timeout)
    }

    /// The job as bytes, for [`Job::from_bytes`] of the same release.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        postcard::to_stdvec(&(env!("CARGO_PKG_VERSION"), self)).map_err(Diagnostic::bug)
    }

    /// The job that [`Job::to_bytes`] wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Job> {
        match postcard::from_bytes(bytes) {
            Ok((env!("CARGO_PKG_VERSION"), job)) => Ok(job),
            _ => Err(Diagnostic::error("the search was started by another release of Warpwright")
                .help("install one release on all machines")),
        }
    }
}

/// A worker process that holds one job's inputs and reference results.
pub struct Bench {
    job: Job,
    worker: Worker,
    /// How long one run of the reference took.
    reference: Duration,
}

impl Bench {
    /// The process starts with the first trial.
    pub fn new(job: Job) -> Bench {
        Bench { job, worker: Worker::new(WORKER_JOB), reference: Duration::ZERO }
    }

    /// Whether it was made for `job`.
    pub fn serves(&self, job: &Job) -> bool {
        self.job == *job
    }

    /// Builds, checks and times a candidate. There is no outcome if `time_left` runs out first.
    /// An error is the fault of the job, not of the candidate.
    pub fn run(&mut self, candidate: &Candidate, time_left: Duration) -> Result<Option<Outcome>> {
        let start = std::time::Instant::now();
        let left = || time_left.saturating_sub(start.elapsed());
        if !self.worker.is_running() && !self.set_up(left())? {
            return Ok(None);
        }
        let limit = self.job.timeout.saturating_add(self.reference.mul_f64(REFERENCE_RUNS));
        let outcome = match self.worker.ask(&Ask::Try(candidate.clone()), Some(limit.min(left()))) {
            Ok(outcome) => outcome,
            Err(Failure::Crashed(how)) => Outcome::Crashed(how),
            Err(Failure::TimedOut(waited)) if waited < limit => return Ok(None),
            Err(Failure::TimedOut(_)) => Outcome::TimedOut(self.job.timeout.as_secs_f64()),
            Err(Failure::Aborted(error)) => return Err(error),
        };
        // It may have written where it should not, or have left the device unusable.
        if matches!(outcome, Outcome::Wrong(_) | Outcome::Crashed(_)) {
            self.worker.stop();
        }
        Ok(Some(outcome))
    }

    /// Starts the process, and returns whether it was ready in time. Inputs may be large, so they
    /// go through a file.
    fn set_up(&mut self, time_left: Duration) -> Result<bool> {
        let written = tempfile::NamedTempFile::new()
            .and_then(|mut file| file.write_all(&self.job.setup).map(|()| file));
        let file = written.map_err(|error| {
            Diagnostic::error(format!("cannot write a temporary file: {error}"))
        })?;
        let (ask, limit) = (Ask::SetUp(file.path().into()), self.job.setup_limit);
        let why = match self.worker.ask(&ask, Some(limit.min(time_left))) {
            Ok(Outcome::Timed(seconds)) => {
                self.reference = Duration::from_secs_f64(seconds);
                return Ok(true);
            }
            Ok(Outcome::Refused(why)) => why,
            Ok(other) => other.to_string(),
            Err(Failure::TimedOut(waited)) if waited < limit => return Ok(false),
            Err(Failure::Aborted(error)) => return Err(error),
            Err(failure) => format!("it {failure}"),
        };
        self.worker.stop();
        Err(Diagnostic::error(format!("cannot compute the reference result: {why}")))
    }
}
