//! In the worker process: computes the reference once, and checks and times each candidate.

use std::ffi::OsString;
use std::fmt;
use std::fs::{self, File};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use warpwright_interpret::testing::{compare_within, tolerance, with_seeded_inputs};
use warpwright_interpret::{Arguments, Outputs, run_at_most};
use warpwright_ir::{
    Constant, Diagnostic, ErrorKind, HostArray, Result, Scalar, Unit, take_warnings,
};
use warpwright_runtime::{Device, Executor, open_device, worker};

use crate::recipes::general_candidates;
use crate::schedule::fitted;
use crate::{Candidate, Machine, Request, SizeValues, Stopwatch, choose};

/// The name under which the command line offers [`serve_trials`].
pub const WORKER_JOB: &str = "tune";

/// A kernel with more iterations has the general recipe as its reference, not the interpreter.
const MOST_INTERPRETED: i64 = 200_000;

/// A candidate is timed for this long, in rounds that are long enough to hide the wait at their end.
const DURATION: Duration = Duration::from_millis(100);
const ROUND_SECONDS: f64 = 1e-3;
const FEWEST_ROUNDS: usize = 3;

/// What came of a candidate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It is right, and one call takes this many seconds.
    Timed(f64),
    /// Its steps, the compiler or the device refused it.
    Refused(String),
    /// Its result is not the reference's.
    Wrong(String),
    /// It ended its process, or failed on the device.
    Crashed(String),
    /// It was stopped after this many seconds.
    TimedOut(f64),
    /// The machine that had it went away.
    Lost(String),
}

impl Outcome {
    /// The seconds for one call, if it is right.
    pub fn seconds(&self) -> Option<f64> {
        if let Outcome::Timed(seconds) = self { Some(*seconds) } else { None }
    }

    /// Its kind, as the store spells it.
    pub fn status(&self) -> &'static str {
        match self {
            Outcome::Timed(_) => "timed",
            Outcome::Refused(_) => "refused",
            Outcome::Wrong(_) => "wrong",
            Outcome::Crashed(_) => "crashed",
            Outcome::TimedOut(_) => "timed_out",
            Outcome::Lost(_) => "lost",
        }
    }

    /// Whether a search with this time-out need not try the candidate again. A refusal is quick to
    /// repeat, and its cause, such as a missing compiler or a full disk, may have passed.
    pub(super) fn stands(&self, timeout: Duration) -> bool {
        match self {
            Outcome::TimedOut(seconds) => *seconds >= timeout.as_secs_f64(),
            Outcome::Refused(_) | Outcome::Lost(_) => false,
            Outcome::Timed(_) | Outcome::Wrong(_) | Outcome::Crashed(_) => true,
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Outcome::Timed(seconds) => f.write_str(&spell(*seconds)),
            Outcome::TimedOut(seconds) => write!(f, "timed out after {seconds:.1} s"),
            Outcome::Refused(why)
            | Outcome::Wrong(why)
            | Outcome::Crashed(why)
            | Outcome::Lost(why) => {
                write!(f, "{}: {why}", self.status())
            }
        }
    }
}

/// `12.34µs`
pub(crate) fn spell(seconds: f64) -> String {
    format!("{:.2?}", Duration::try_from_secs_f64(seconds).unwrap_or_default())
}

/// What stays the same for all trials of a search.
#[derive(Serialize, Deserialize)]
pub(super) struct Setup {
    pub unit: Unit,
    pub machine: Machine,
    pub device: String,
    pub sizes: SizeValues,
    pub inputs: Arguments,
    pub tolerance: Option<f64>,
}

/// A request to the worker. The reply is an [`Outcome`]: of the reference, or of the candidate.
#[derive(Serialize, Deserialize)]
pub(super) enum Ask {
    /// The path of a file that holds a [`Setup`].
    SetUp(OsString),
    Try(Candidate),
}

/// Answers a [`Bench`](super::Bench) until it leaves.
pub fn serve_trials() -> Result<()> {
    let mut reference = None;
    worker::serve(|ask| {
        take_warnings();
        let outcome = match (ask, &reference) {
            (Ask::SetUp(path), _) => Reference::load(&path).map(|(loaded, seconds)| {
                reference = Some(loaded);
                Outcome::Timed(seconds)
            }),
            (Ask::Try(candidate), Some(reference)) => Ok(reference.judge(&candidate)),
            (Ask::Try(_), None) => Err(Diagnostic::bug("a trial came before its job")),
        };
        outcome.unwrap_or_else(|error| Outcome::Refused(error.to_string()))
    })
}

struct Reference {
    request: Request,
    device: Arc<dyn Device>,
    arguments: Arguments,
    expected: Outputs,
    tolerance: f64,
}

impl Reference {
    /// The reference, and the seconds that it took to run.
    fn load(path: &OsString) -> Result<(Reference, f64)> {
        let bytes = fs::read(path).map_err(|error| Diagnostic::error(error.to_string()))?;
        let Setup { unit, machine, device, sizes, mut inputs, tolerance: allowed } =
            postcard::from_bytes(&bytes).map_err(|error| {
                Diagnostic::error(format!("the worker cannot rebuild the kernel: {error}")).help(
                    "define the classes of its attached objects in modules that can be imported",
                )
            })?;
        let device = open_device(&device)?;
        check_machine(&machine, &Machine::of(&*device))?;
        let request = Request::new(&unit, &machine, &sizes)?;
        for (name, size) in sizes {
            inputs
                .entry(name)
                .or_insert_with(|| HostArray::scalar(Scalar::Int64, Constant::Int(size)));
        }
        let arguments = with_seeded_inputs(&unit, request.kernel().name, inputs, 0)?;
        let tolerance = allowed.unwrap_or_else(|| usual_tolerance(&request, &arguments));
        let (expected, seconds) = expected(&request, &device, &arguments)?;
        Ok((Reference { request, device, arguments, expected, tolerance }, seconds))
    }

    fn judge(&self, candidate: &Candidate) -> Outcome {
        self.measure(candidate).unwrap_or_else(|error| match error.kind() {
            ErrorKind::Device => Outcome::Crashed(error.message().into()),
            _ => Outcome::Refused(error.message().into()),
        })
    }

    fn measure(&self, candidate: &Candidate) -> Result<Outcome> {
        let unit = fitted(&self.request, candidate)?;
        let (kernel, executor) =
            (unit.default_entrypoint()?, Executor::new(&unit, self.device.clone())?);
        // A step may have fixed a size.
        let mut arguments = self.arguments.clone();
        arguments.retain(|name, _| kernel.args.contains(*name));
        if let Err(error) =
            compare_within(&self.expected, &call(&executor, &arguments)?, self.tolerance)
        {
            return Ok(Outcome::Wrong(error.message().into()));
        }
        let mut stopwatch = Stopwatch::calling(call_unchecked, &executor, &arguments)?;
        let _alone = wait_for_other_timings();
        let (start, mut best) = (Instant::now(), stopwatch.time(1)?);
        let (calls, mut rounds) = ((ROUND_SECONDS / best).clamp(1.0, 1000.0) as u32, 1);
        while start.elapsed() < DURATION || rounds < FEWEST_ROUNDS && best < 1.0 {
            best = best.min(stopwatch.time(calls)?);
            rounds += 1;
        }
        Ok(Outcome::Timed(best))
    }
}

/// Checks indices too, unless the kernel holds its user's own code.
fn call(executor: &Executor, arguments: &Arguments) -> Result<Outputs> {
    match executor.has_foreign_code() {
        true => call_unchecked(executor, arguments.into()),
        false => executor.run(arguments),
    }
}

#[allow(unsafe_code)]
fn call_unchecked(
    executor: &Executor,
    arguments: warpwright_runtime::Arguments,
) -> Result<Outputs> {
    // SAFETY: this process exists to contain what compiled code does, and ends after any fault.
    unsafe { executor.run_unchecked(arguments) }
}

fn check_machine(wanted: &Machine, found: &Machine) -> Result<()> {
    let describe = |it: &Machine| format!("{} with {} compute units", it.name, it.compute_units);
    let (wanted, found) = (describe(wanted), describe(found));
    if wanted == found {
        return Ok(());
    }
    Err(Diagnostic::error(format!("the search is for {wanted}, but this worker has {found}"))
        .help("give the search only machines of one kind"))
}

/// The kernel's result by its definition, or else under the general recipe.
fn expected(
    request: &Request,
    device: &Arc<dyn Device>,
    arguments: &Arguments,
) -> Result<(Outputs, f64)> {
    let form = &request.form;
    let points = form.statements.iter().map(|it| form.points(it.all_loops()));
    if points.fold(0, i64::saturating_add) <= MOST_INTERPRETED {
        let (unit, entry) = (&request.written, request.kernel().name);
        // The interpreter cannot run a user's functions; whatever else stops it stops the device too.
        if let Ok(outputs) = run_at_most(unit, entry, arguments, 4 * MOST_INTERPRETED as u64) {
            return Ok((outputs, 0.0));
        }
    }
    let executor =
        Executor::new(&choose(request, general_candidates(request))?.unit, device.clone())?;
    let start = Instant::now();
    Ok((call(&executor, arguments)?, start.elapsed().as_secs_f64()))
}

/// Rounding errors grow with the root of a sum's length, in the reference as in the candidate.
fn usual_tolerance(request: &Request, arguments: &Arguments) -> f64 {
    let form = &request.form;
    let terms = form.statements.iter().map(|it| form.points(it.reduced_loops())).max().unwrap_or(1);
    let tolerance = tolerance(arguments);
    let rounding = if tolerance < 1e-8 { f64::EPSILON } else { f32::EPSILON.into() };
    tolerance.max(4.0 * rounding * (terms as f64).sqrt())
}

/// Workers on one host build side by side, but time one after another.
fn wait_for_other_timings() -> Option<File> {
    let path = std::env::temp_dir().join("warpwright-timing.lock");
    let file = File::open(&path).or_else(|_| File::create_new(&path)).ok()?;
    let start = Instant::now();
    // One that is stopped or slow must not run the others into their time-outs.
    while file.try_lock().is_err() && start.elapsed() < 10 * DURATION {
        std::thread::sleep(DURATION / 20);
    }
    Some(file)
}
