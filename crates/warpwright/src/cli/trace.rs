//! `warpwright trace`

use std::ffi::OsString;
use std::path::PathBuf;

use warpwright_ir::{Diagnostic, Result};
use warpwright_trace::command::{Recording, find_libraries};
use warpwright_trace::record::files_in;
use warpwright_trace::{Rate, Summary};

use super::complain;
use super::output::Output;
use crate::trace::report;

/// Where timelines go if no directory is named.
const TIMELINE_DIRECTORY: &str = "warpwright-trace";

const WITHOUT_LIBRARIES: &str = "only Warpwright's kernels are traced. For those of Kokkos, run \
    `scripts/install-libs PREFIX` in Warpwright's source, and pass `--libraries PREFIX/lib`";

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(subcommand_value_name = "ACTION", subcommand_help_heading = "Actions")]
pub(super) struct Options {
    #[command(subcommand)]
    action: Option<Action>,
    /// Pass over this many calls of each kernel before each sample [default: 0]
    #[arg(short, long, value_name = "CALLS", allow_negative_numbers = true)]
    skip: Option<u64>,
    /// Sample each call with this chance instead, from 0 to 100
    #[arg(short, long, allow_negative_numbers = true)]
    percent: Option<f64>,
    /// The seed of those draws
    #[arg(long)]
    seed: Option<u64>,
    /// Write a timeline for Perfetto too, by default into `warpwright-trace`
    #[arg(short, long)]
    timeline: bool,
    /// Keep each process's files in this directory
    #[arg(short, long)]
    directory: Option<PathBuf>,
    /// The directory of libwarpwright_sampler.so, which Kokkos programs need [default: search]
    #[arg(long, value_name = "DIRECTORY")]
    libraries: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    /// The program to run, with its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Merge the files of timers and timelines into one report
    Report {
        /// Files, or directories of them
        #[arg(default_value = ".")]
        paths: Vec<PathBuf>,
        #[command(flatten)]
        output: Output,
    },
}

/// Returns the exit status, which is the traced program's own.
pub(super) fn trace(options: &Options) -> Result<u8> {
    match &options.action {
        Some(Action::Report { paths, output }) => show(&gather(paths)?, output).map(|()| 0),
        None => record(options),
    }
}

fn record(options: &Options) -> Result<u8> {
    let rate = Rate::new(options.skip, options.percent, options.seed).map_err(refusal)?;
    let kept = options.directory.clone().or(options.timeline.then(|| TIMELINE_DIRECTORY.into()));
    let temporary;
    let directory = match &kept {
        Some(directory) => directory,
        None => {
            temporary = tempfile::tempdir().map_err(|error| {
                Diagnostic::error(format!("cannot make a temporary directory: {error}"))
            })?;
            temporary.path()
        }
    };
    let libraries = options.libraries.clone().or_else(find_libraries);
    let recording =
        Recording { rate, directory, timeline: options.timeline, libraries: libraries.as_deref() };

    let earlier = files_in(directory).unwrap_or_default();
    let (program, arguments) = (&options.command[0], &options.command[1..]);
    let status = recording.run(program, arguments).map_err(refusal)?;
    let mut files = files_in(directory).map_err(refusal)?;
    files.retain(|file| !earlier.contains(file));
    if files.is_empty() {
        complain("warning", why_nothing(status));
    } else if let Some(directory) = &kept {
        complain("note", format_args!("the records are in `{}`", directory.display()));
    }
    if libraries.is_none() {
        complain("note", WITHOUT_LIBRARIES);
    }
    show(&files, &options.output).map(|()| status)
}

fn why_nothing(status: u8) -> &'static str {
    match status {
        128.. => "the program was killed before it left a record: only --timeline survives that",
        _ => {
            "the program left no record: it ran no kernel that is traced, or did not finalize Kokkos"
        }
    }
}

fn gather(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        let found =
            if path.is_dir() { files_in(path).map_err(refusal)? } else { vec![path.clone()] };
        if found.is_empty() {
            let message = format!("`{}` holds no *.timer.json or *.timeline.json", path.display());
            return Err(Diagnostic::error(message));
        }
        files.extend(found);
    }
    Ok(files)
}

fn show(files: &[PathBuf], output: &Output) -> Result<()> {
    let summary = Summary::read(files).map_err(refusal)?;
    output.write(&report(&summary), || Ok(summary.to_json()))
}

fn refusal(error: warpwright_trace::Error) -> Diagnostic {
    Diagnostic::error(error.to_string())
}
