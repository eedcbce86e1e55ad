//! The books of a search, and its trials, which may run in another process or on another machine.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use warpwright_ir::Diagnostic;
use warpwright_tune::{Bench, Candidate, Job, Outcome, TuneOptions, grid, steps_between};

use crate::call::forget_einsum_plans;
use crate::error::{Result, value_error};
use crate::guard::guarded;
use crate::record::{Model, UnitArg};
use crate::scheduling::ScheduleRequest;

/// A bench that no trial has come for in this long gives its process up.
const IDLE_LIMIT: Duration = Duration::from_secs(10);

/// Adds this file's class and functions to the module.
pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(space_points, module)?)?;
    module.add_function(wrap_pyfunction!(run_trial, module)?)?;
    module.add_function(wrap_pyfunction!(close_benches, module)?)?;
    module.add_class::<Search>()
}

/// The position of each parameter's value, for each point of a space.
#[pyfunction]
#[pyo3(signature = (lengths, /))]
fn space_points(py: Python<'_>, lengths: Vec<usize>) -> PyResult<Vec<Vec<usize>>> {
    guarded(py, || Ok(grid(&lengths)?))
}

/// A point of a user's space: the text of each value, and its kernel or why it has none.
type Point = (Vec<(String, String)>, Option<UnitArg>, String);

/// A trial's title, its recipe's parameters, status, seconds, outcome in words, and whether it is resumed.
type Row = (String, Vec<(String, i64)>, &'static str, Option<f64>, String, bool);

/// A search whose trials its caller runs.
#[pyclass(module = "warpwright._core")]
struct Search(warpwright_tune::Search);

#[pymethods]
impl Search {
    #[new]
    fn new(
        request: &Bound<'_, ScheduleRequest>,
        device: &str,
        budget: f64,
        timeout: Option<f64>,
        tolerance: Option<f64>,
        points: Option<Vec<Point>>,
    ) -> PyResult<Search> {
        let ScheduleRequest { request: asked, given } = request.get();
        guarded(request.py(), || {
            let own = |(values, unit, _): &Point| {
                let steps = unit.as_ref().map(|unit| steps_between(&asked.written, &unit.0));
                Ok(Candidate::own(values, steps.transpose()?.unwrap_or_default()))
            };
            let options = TuneOptions {
                budget: duration("budget", budget)?,
                timeout: timeout.map(|seconds| duration("timeout", seconds)).transpose()?,
                inputs: given.clone(),
                tolerance,
                space: points
                    .as_ref()
                    .map(|it| it.iter().map(own).collect::<Result<_>>())
                    .transpose()?,
            };
            let mut search = warpwright_tune::Search::new(asked, device, options)?;
            for (position, (_, unit, why)) in points.into_iter().flatten().enumerate() {
                if unit.is_none() {
                    search.record(position, Outcome::Refused(why))?;
                }
            }
            Ok(Search(search))
        })
    }

    /// What each trial needs, beside its candidate.
    fn job(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        guarded(py, || Ok(self.0.job().to_bytes()?))
    }

    /// The position and the text of the next candidate, unless none or no time is left.
    fn take_next(&mut self, py: Python<'_>) -> PyResult<Option<(usize, String)>> {
        let Some(position) = self.0.take_next() else { return Ok(None) };
        guarded(py, || Ok(Some((position, to_json(self.0.candidate(position))?))))
    }

    fn seconds_left(&self) -> f64 {
        self.0.time_left().as_secs_f64()
    }

    /// Takes what [`run_trial`] returned.
    fn record(&mut self, py: Python<'_>, position: usize, outcome: &str) -> PyResult<()> {
        guarded(py, || Ok(self.0.record(position, from_json(outcome)?)?))
    }

    /// Notes that a trial did not come back.
    fn record_lost(&mut self, py: Python<'_>, position: usize, why: String) -> PyResult<()> {
        guarded(py, || Ok(self.0.record(position, Outcome::Lost(why))?))
    }

    fn progress(&self) -> String {
        self.0.progress().to_string()
    }

    /// The best kernel, its position, and a row for each trial.
    fn finish(&self, py: Python<'_>) -> PyResult<(Model, usize, Vec<Row>)> {
        forget_einsum_plans();
        let tuned = guarded(py, || Ok(self.0.finish()?))?;
        let rows = tuned.trials.iter().map(|trial| {
            let outcome = trial.outcome.as_ref();
            (
                trial.title(),
                trial.candidate.parameters.clone().into_iter().collect(),
                outcome.map_or("untried", Outcome::status),
                outcome.and_then(Outcome::seconds),
                outcome.map_or("not tried".into(), Outcome::to_string),
                trial.is_resumed,
            )
        });
        Ok((Model::Unit(tuned.scheduled.unit), tuned.best, rows.collect()))
    }
}

/// The benches between two trials, each with the time of its last.
fn idle_benches() -> MutexGuard<'static, Vec<(Bench, Instant)>> {
    static IDLE: Mutex<Vec<(Bench, Instant)>> = Mutex::new(Vec::new());
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Tries a candidate in a worker process, which is kept for the job's next. Returns the outcome as
/// text, unless the time ran out.
#[pyfunction]
#[pyo3(signature = (job, candidate, seconds_left, /))]
fn run_trial(
    py: Python<'_>,
    job: &[u8],
    candidate: &str,
    seconds_left: f64,
) -> PyResult<Option<String>> {
    guarded(py, || {
        let (job, candidate) = (Job::from_bytes(job)?, from_json(candidate)?);
        let kept = idle_benches().extract_if(.., |(bench, _)| bench.serves(&job)).next();
        let mut bench = kept.map_or_else(|| Bench::new(job), |(bench, _)| bench);
        let time_left = duration("the time left", seconds_left)?;
        let outcome = py.detach(|| bench.run(&candidate, time_left))?;
        idle_benches().push((bench, Instant::now()));
        // Nobody tells a remote machine that the search is over.
        _ = std::thread::Builder::new().spawn(|| {
            std::thread::sleep(IDLE_LIMIT);
            idle_benches().retain(|(_, since)| since.elapsed() < IDLE_LIMIT);
        });
        outcome.map(|outcome| to_json(&outcome)).transpose()
    })
}

/// Ends the idle worker processes of this process.
#[pyfunction]
fn close_benches() {
    idle_benches().clear();
}

fn duration(name: &str, seconds: f64) -> Result<Duration> {
    if seconds >= 0.0 {
        return Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
    }
    Err(value_error(format!("`{name}` must be a number of seconds, not {seconds}")))
}

fn to_json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value)
        .map_err(|error| value_error(format!("cannot send these steps: {error}")))
}

fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    Ok(serde_json::from_str(text).map_err(Diagnostic::bug)?)
}
