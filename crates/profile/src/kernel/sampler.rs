//! The parent's side of a profile: it instruments the kernel, and asks a worker for each sample.

use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use warpwright_instrument::{Error, Instrumented, Signature, Source};
use warpwright_ir::{Diagnostic, ErrorKind, Result};
use warpwright_runtime::worker::{Failure, Worker};

use super::faults::{HOW_TO_SET_ARGUMENTS, overrun};
use super::instrumenting::{Loaded, Stored};
use super::requests::{Counted, Job, Opened, Request, received};
use super::{
    Checked, Invocation, KernelProfile, KernelSource, Sample, Sampling, WORKER_JOB, range,
    to_diagnostic, wrong_value,
};
use crate::{Listener, Progress};

/// The time for building the kernel that says where an overrun is.
const TIME_TO_LOCATE: Duration = Duration::from_secs(120);

/// Profiles a kernel in a file, on arguments that are made from its signature.
///
/// If it can be instrumented, each sample runs that form first, whether or not counts are wanted:
/// it checks every access, so the original never runs on arguments that make it overrun.
pub fn profile_kernel(
    source: &KernelSource,
    call: &Invocation,
    sampling: &Sampling,
    listener: Listener<'_>,
) -> Result<KernelProfile> {
    sampling.check()?;
    let loaded = source.load()?;
    let stored = instrument(source, &loaded, sampling.counts || call.save_instrumented.is_some())?;
    if let (Ok(stored), Some(path)) = (&stored, &call.save_instrumented) {
        source.save(&stored.instrumented, path)?;
    }
    let instrumented = stored.as_ref().ok().map(|stored| &stored.instrumented);
    let mut sampler = Sampler::new(sampling, call.timeout, instrumented)?;
    let mut profile = sampler.open(source, loaded.original(), call)?;
    match &stored {
        Ok(stored) if sampling.counts => profile.instrumented_file = Some(stored.file()?),
        Ok(_) => {}
        Err(reason) => profile.checked = Checked::Margins(reason.to_string()),
    }
    profile.announce(listener)?;
    for done in 0..sampling.samples {
        listener(Progress::Step { done, total: sampling.samples })?;
        sampler.sample(&mut profile)?;
    }
    listener(Progress::Step { done: sampling.samples, total: sampling.samples })?;
    Ok(profile)
}

/// The instrumented kernel, or why there is none if the profile can do without.
fn instrument(
    source: &KernelSource,
    loaded: &Loaded,
    is_needed: bool,
) -> Result<Result<Stored, Error>> {
    match source.instrumented(loaded) {
        Err(error) if is_needed => Err(to_diagnostic(error)),
        other => Ok(other),
    }
}

struct Sampler<'a> {
    worker: Worker,
    sampling: &'a Sampling,
    instrumented: Option<&'a Instrumented>,
    timeout: f64,
    /// How much longer kernels may run.
    left: Option<Duration>,
}

impl<'a> Sampler<'a> {
    fn new(
        sampling: &'a Sampling,
        timeout: f64,
        instrumented: Option<&'a Instrumented>,
    ) -> Result<Self> {
        if timeout.is_nan() || timeout < 0.0 {
            return Err(wrong_value(format!(
                "timeout must be seconds, or 0 for none, not {timeout}"
            )));
        }
        let left = Duration::try_from_secs_f64(timeout).ok().filter(|_| timeout > 0.0);
        Ok(Sampler { worker: Worker::new(WORKER_JOB), sampling, instrumented, timeout, left })
    }

    /// Has the worker build the kernel. The profile that this returns has no samples yet.
    fn open(
        &mut self,
        source: &KernelSource,
        original: &Source,
        call: &Invocation,
    ) -> Result<KernelProfile> {
        let (sampling, instrumented) = (self.sampling, self.instrumented);
        let signature: Signature = match instrumented {
            Some(instrumented) => instrumented.signature.clone(),
            None => self.prepare(&Request::Describe {
                device: sampling.device.clone(),
                source: original.clone(),
                kernel: source.kernel.clone(),
            })?,
        };
        let range = range::settle(call, &signature, instrumented.is_some_and(|it| it.uses_groups))?;
        let mut blank = KernelProfile::new(&signature.kernel, sampling);
        let build = |this: &mut Self| {
            this.prepare(&Request::Open(Box::new(Job {
                sampling: sampling.clone(),
                signature: signature.clone(),
                range: range.clone(),
                settings: call.arguments.clone(),
                original: this.runs_original().then(|| original.clone()),
                instrumented: this.instrumented.map(|it| (it.clone(), it.code.clone())),
            })))
        };
        let Opened { device, arguments } = match build(self) {
            Err(refusal) if *refusal.kind() == ErrorKind::Build && instrumented.is_some() => {
                // If the original fails too, its message is the one with the user's own lines.
                self.instrumented = None;
                let opened = build(self)?;
                if sampling.counts {
                    return Err(refusal.note("the original builds, so it can still be timed"));
                }
                let reason = "the driver cannot build the instrumented kernel";
                blank.checked = Checked::Margins(reason.into());
                opened
            }
            opened => opened?,
        };
        let (original_file, files) = (source.file.display().to_string(), original.files.clone());
        Ok(KernelProfile { original_file, device, ranges: vec![range], arguments, files, ..blank })
    }

    /// Counts and directions alone need only the instrumented kernel.
    fn runs_original(&self) -> bool {
        let Sampling { times, counts, directions, .. } = *self.sampling;
        times || self.instrumented.is_none() || !counts && !directions
    }

    fn sample(&mut self, profile: &mut KernelProfile) -> Result<()> {
        let number = profile.samples.len();
        let values: Vec<String> = self.prepare(&Request::Draw(number as u64))?;
        let sample = self.measure(profile).map_err(|error| {
            let (seed, shown) = (self.sampling.seed, values.join(", "));
            let with = if values.is_empty() { "" } else { ", with " };
            let range = range::describe(&profile.ranges[0]);
            let note = format!("in sample {} of seed {seed}, on {range}{with}{shown}", number + 1);
            error.note(note).help(HOW_TO_SET_ARGUMENTS)
        })?;
        profile.samples.push(Sample { values, ..sample });
        Ok(())
    }

    fn measure(&mut self, profile: &mut KernelProfile) -> Result<Sample> {
        let (mut sample, kernel) = (Sample::default(), profile.kernel.clone());
        if let Some(instrumented) = self.instrumented {
            let Some(Counted { counters, milliseconds }) = self.run(&kernel, &Request::Count)?
            else {
                self.left = self.left.map(|left| left.saturating_add(TIME_TO_LOCATE));
                let located = self.run::<()>(&kernel, &Request::Locate).err();
                let located = located.filter(|error| *error.kind() == ErrorKind::Index);
                return Err(located.unwrap_or_else(|| overrun(&kernel, &[])));
            };
            if self.sampling.counts {
                let items = profile.ranges[0].items() as u128;
                let lines = instrumented.line_counts(items, &counters).map_err(to_diagnostic)?;
                profile.add_counts(&mut sample, lines, milliseconds);
            }
        }
        if self.runs_original() {
            sample.times = Some(self.run(&kernel, &Request::Time)?).filter(|_| self.sampling.times);
        }
        if self.sampling.directions {
            sample.bytes = Some(self.prepare(&Request::Directions)?);
        }
        Ok(sample)
    }

    /// Asks for something that runs none of the user's code.
    fn prepare<T: DeserializeOwned>(&mut self, request: &Request) -> Result<T> {
        match self.worker.ask(request, None) {
            Ok(reply) => received(reply),
            Err(Failure::Aborted(error)) => Err(error),
            Err(failure) => Err(Diagnostic::new(
                ErrorKind::Device,
                format!("while it prepared the kernel, the worker process {failure}"),
            )),
        }
    }

    /// Asks for a run, which takes from the time that is left.
    fn run<T: DeserializeOwned>(&mut self, kernel: &str, request: &Request) -> Result<T> {
        let (start, timeout) = (Instant::now(), self.timeout);
        let outcome = self.worker.ask(request, self.left);
        self.left = self.left.map(|left| left.saturating_sub(start.elapsed()));
        let crashed =
            |how: &str| Diagnostic::new(ErrorKind::Device, format!("`{kernel}` crashed: {how}"));
        match outcome.map(received) {
            // On a GPU, a fault comes back as an error of the driver.
            Ok(Err(error)) if *error.kind() == ErrorKind::Device => Err(crashed(error.message())),
            Ok(reply) => reply,
            Err(Failure::Crashed(how)) => Err(crashed(&how)),
            Err(Failure::Aborted(error)) => Err(error),
            Err(Failure::TimedOut(_)) => {
                let message = format!("`{kernel}` timed out: its samples ran for over {timeout} s");
                Err(Diagnostic::new(ErrorKind::Limit, message)
                    .help("if it is only slow, raise `--timeout`; 0 means no limit"))
            }
        }
    }
}
