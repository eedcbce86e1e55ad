//! `warpwright run`

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use warpwright_interpret::testing::with_seeded_inputs;
use warpwright_interpret::{Arguments, Outputs, sizes_of, with_types};
use warpwright_ir::{Diagnostic, Kernel, Result, Unit, infer_types};
use warpwright_profile::units::metric;
use warpwright_profile::{Timing, float_operations};
use warpwright_runtime::{Executor, open_device};
use warpwright_tune::Choice;

use super::check::{Check, describe, sizes_among};
use super::inputs::{HOW_TO_GIVE_SIZES, Inputs, scheduled, with_sizes};
use super::{npy, row};
use crate::KernelFile;

#[derive(clap::Args)]
pub(super) struct Options {
    #[command(flatten)]
    inputs: Inputs,
    /// Schedule the kernel after its steps: as `tune` found best, or else by the recipes
    #[arg(short, long)]
    auto: bool,
    /// Write each output to FOLDER/NAME.npy
    #[arg(long, value_name = "FOLDER")]
    save: Option<PathBuf>,
    /// The seed of the generated inputs
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Do not compare with the interpreter
    #[arg(long)]
    no_check: bool,
}

pub(super) fn run(options: &Options) -> Result<()> {
    let mut file = KernelFile::read(&options.inputs.file)?;
    let device = open_device(&options.inputs.device)?;
    let given = options.inputs.given()?;

    let start = Instant::now();
    let unit = file.transformed()?;
    let entry = unit.default_entrypoint()?.name;
    // Sizes keep the type that inference gives them, whatever the numbers on the command line look like.
    let mut unit = with_types(&infer_types(&unit)?, entry, &given)?;
    if options.auto || file.auto_schedule {
        unit = scheduled(&unit, &*device, &with_sizes(&unit, &file, given.clone())?)?;
    }
    let executor = Executor::new(&unit, device.clone())?;
    executor.variant(&vec![None; executor.signature().arguments().len()])?.code()?;
    let compile_time = start.elapsed();

    let arguments =
        with_seeded_inputs(&unit, entry, with_sizes(&unit, &file, given.clone())?, options.seed)
            .map_err(|error| error.help(HOW_TO_GIVE_SIZES))?;
    let kernel = unit.kernel(entry)?;
    let sizes = sizes_among(kernel, &arguments);
    row("kernel", format!("{entry}{}", describe(&sizes)))?;
    row("device", device.info())?;
    Choice::of(kernel).map_or(Ok(()), |choice| row("schedule", &choice.chosen))?;
    row("compile", metric(compile_time.as_secs_f64(), "s"))?;

    let outputs = executor.run(&arguments)?;
    if !options.no_check {
        file.unit = keeping_types(&file.unit, kernel)?;
        let check = Check {
            written: &file.unit,
            transformed: &unit,
            executor: &executor,
            seed: options.seed,
        };
        row("check", check.perform(&arguments, &given)?)?;
    }
    let timing = Timing::measure(&executor, &arguments)?;
    row("time", timing.to_string())?;
    let operations = float_operations(&unit, entry, &sizes_of(kernel, &arguments)).ok();
    let exact = operations.filter(|count| count.caveat.is_none()).and_then(|count| count.value);
    row("rate", rates(&timing, exact, bytes_moved(kernel, &arguments, &outputs)))?;
    options.save.as_ref().map_or(Ok(()), |folder| save(folder, &outputs))
}

fn rates(timing: &Timing, operations: Option<i128>, bytes: usize) -> String {
    let rate = |amount: f64| amount / timing.seconds / 1e9;
    let arithmetic = operations
        .filter(|&count| count > 0)
        .map(|count| format!("{:.2} GFLOP/s, ", rate(count as f64)));
    format!("{}{:.2} GB/s of arguments", arithmetic.unwrap_or_default(), rate(bytes as f64))
}

/// The unit as written, with the types that steps and inputs gave to its arguments.
fn keeping_types(written: &Unit, transformed: &Kernel) -> Result<Unit> {
    let mut kernel = written.default_entrypoint()?.clone();
    for variable in kernel.args.iter_mut() {
        variable.dtype = variable.dtype.or_else(|| transformed.args.get(variable.name)?.dtype);
    }
    Ok(written.with_kernel(kernel))
}

/// Each input is read once at least, and each output is written.
fn bytes_moved(kernel: &Kernel, arguments: &Arguments, outputs: &Outputs) -> usize {
    let inputs = kernel
        .args
        .iter()
        .filter(|variable| variable.is_input())
        .filter_map(|variable| arguments.get(&variable.name));
    inputs.chain(outputs.values()).map(|array| array.bytes.len()).sum()
}

fn save(folder: &Path, outputs: &Outputs) -> Result<()> {
    fs::create_dir_all(folder).map_err(|error| {
        Diagnostic::error(format!("cannot make `{}`: {error}", folder.display()))
    })?;
    for (name, array) in outputs {
        let path = folder.join(format!("{name}.npy"));
        npy::write(&path, array)?;
        row("saved", path.display())?;
    }
    Ok(())
}
