//! `warpwright explain`

use warpwright_ir::{ErrorKind, Result};
use warpwright_profile::Measure;
use warpwright_runtime::open_device;

use super::inputs::{HOW_TO_GIVE_SIZES, Inputs, scheduled, with_sizes};
use super::output::Output;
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
    #[command(flatten)]
    output: Output,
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
    options.output.write(&explanation.report(), || explanation.to_json())
}
