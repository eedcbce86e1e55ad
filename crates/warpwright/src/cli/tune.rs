//! `warpwright tune`

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use warpwright_ir::{ErrorKind, NameSet, Result};
use warpwright_runtime::open_device;
use warpwright_tune::{Machine, Progress, Request, Trial, TuneOptions};

use super::inputs::{HOW_TO_GIVE_SIZES, Inputs, with_sizes};
use super::{row, say};
use crate::KernelFile;

/// Of a larger space, only the fastest candidates and the first failures are listed.
const MOST_LISTED: usize = 20;

#[derive(clap::Args)]
pub(super) struct Options {
    #[command(flatten)]
    inputs: Inputs,
    /// How long to search; a later search goes on from there
    #[arg(short, long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    budget: Duration,
    /// How long one candidate may take [default: a third of the budget, from 10 to 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// The error that a float may have, relative to its array's largest
    #[arg(long)]
    tolerance: Option<f64>,
}

pub(super) fn tune(options: &Options) -> Result<()> {
    let Options { inputs, budget, timeout, tolerance } = options;
    let file = KernelFile::read(&inputs.file)?;
    let (device, unit) = (open_device(&inputs.device)?, file.transformed()?);
    let given = with_sizes(&unit, &file, inputs.given()?)?;
    let request =
        Request::for_arguments(&unit, &Machine::of(&*device), &given, Some(&NameSet::new()))?;
    let (budget, timeout, tolerance) = (*budget, *timeout, *tolerance);
    let search = TuneOptions { budget, timeout, inputs: given, tolerance, space: file.space };
    let tuned = warpwright_tune::tune(&request, &inputs.device, search, show_progress);
    draw("\n");
    let tuned = tuned.map_err(|error| match error.kind() {
        ErrorKind::MissingSize => error.help(HOW_TO_GIVE_SIZES),
        _ => error,
    })?;

    let tried: Vec<&Trial> = tuned.trials.iter().filter(|it| it.outcome.is_some()).collect();
    let resumed = tried.iter().filter(|trial| trial.is_resumed).count();
    list(&tried)?;
    row("device", device.info())?;
    row("tried", format!("{} of {}, {resumed} of them earlier", tried.len(), tuned.trials.len()))?;
    row("best", tuned.scheduled.choice.chosen)?;
    tuned.scheduled.candidate.steps.iter().try_for_each(|step| row("step", step))?;
    request.store.map_or(Ok(()), |store| row("stored", store.folder().display()))
}

fn list(tried: &[&Trial]) -> Result<()> {
    let seconds = |trial: &Trial| trial.outcome.as_ref()?.seconds();
    let (mut timed, failed): (Vec<&Trial>, Vec<&Trial>) =
        tried.iter().partition(|it| seconds(it).is_some());
    timed.sort_by(|a, b| seconds(a).partial_cmp(&seconds(b)).unwrap_or(std::cmp::Ordering::Equal));
    let listed = || timed.iter().take(MOST_LISTED).chain(failed.iter().take(MOST_LISTED));
    let width = listed().map(|trial| trial.title().chars().count()).max().unwrap_or(0);
    for (trial, outcome) in listed().filter_map(|it| Some((it, it.outcome.as_ref()?))) {
        say(format_args!("{:width$}  {outcome}", trial.title()))?;
    }
    say("")
}

fn show_progress(progress: &Progress) -> Result<()> {
    draw(&format!("\r{progress}"));
    Ok(())
}

fn draw(text: &str) {
    if io::stderr().is_terminal() {
        _ = io::stderr().write_all(text.as_bytes());
    }
}

fn seconds(text: &str) -> Result<Duration, String> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or_else(|| format!("`{text}` is not a number of seconds"))
}
