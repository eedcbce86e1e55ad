//! `warpwright explain`

use std::fs;
use std::path::PathBuf;

use clap::ValueEnum;
use warpwright_ir::{Diagnostic, ErrorKind, Result};
use warpwright_profile::Measure;
use warpwright_runtime::open_device;

use super::inputs::{HOW_TO_GIVE_SIZES, Inputs, scheduled, with_sizes};
use super::say;
use crate::KernelFile;

#[derive(clap::Args)]
pub(super) struct Options {
    #[command(flatten)]
    inputs: Inputs,
    /// Schedule the kernel after its steps: as `tune` found best, or else by the recipes
    #[arg(short, long)]
    auto: bool,
    /// Time the kernel too, and place it on the device's roofline
    #[arg(short, long)]
    run: bool,
    /// As --run, but measure the device's peaks anew
    #[arg(long)]
    remeasure: bool,
    /// The form of the report [default: by the output's extension, or else text]
    #[arg(short, long)]
    format: Option<Format>,
    /// Write the report to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Html,
}

pub(super) fn explain(options: &Options) -> Result<()> {
    let file = KernelFile::read(&options.inputs.file)?;
    let device = open_device(&options.inputs.device)?;
    let mut unit = file.transformed()?;
    let given = with_sizes(&unit, &file, options.inputs.given()?)?;
    if options.auto || file.auto_schedule {
        unit = scheduled(&unit, &*device, &given)?;
    }
    let (entry, measure) =
        (unit.default_entrypoint()?.name, Measure::new(options.run, options.remeasure));
    let explanation =
        warpwright_profile::explain(&unit, entry, &device, given, measure).map_err(|error| {
            if *error.kind() == ErrorKind::MissingSize {
                error.help(HOW_TO_GIVE_SIZES)
            } else {
                error
            }
        })?;

    let by_extension =
        || Format::from_str(options.output.as_ref()?.extension()?.to_str()?, true).ok();
    let text = match options.format.or_else(by_extension).unwrap_or(Format::Text) {
        Format::Text => explanation.report().to_string(),
        Format::Json => explanation.to_json()?,
        Format::Html => explanation.report().to_html(),
    };
    let Some(path) = &options.output else { return say(text.trim_end()) };
    fs::write(path, format!("{}\n", text.trim_end()))
        .map_err(|error| Diagnostic::error(format!("cannot write `{}`: {error}", path.display())))
}
