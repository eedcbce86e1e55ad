//! `warpwright run`

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use warpwright_interpret::testing::with_seeded_inputs;
use warpwright_interpret::{Arguments, Outputs, with_types};
use warpwright_ir::{
    Constant, Diagnostic, HostArray, Kernel, Name, Result, Scalar, Unit, infer_types,
};
use warpwright_runtime::{Executor, open_device};

use super::check::{Check, describe, sizes_among};
use super::operations::float_operations;
use super::timing::{Timing, spelled};
use super::{npy, row};
use crate::KernelFile;

#[derive(clap::Args)]
pub(super) struct Options {
    /// The kernel file
    file: PathBuf,
    /// The device, as `warpwright devices` names it
    #[arg(short, long, default_value = "cpu")]
    device: String,
    /// Give a size or another scalar argument a value
    #[arg(short, long, value_name = "NAME=NUMBER", value_parser = scalar)]
    set: Vec<(Name, HostArray)>,
    /// Read an argument from a .npy file instead of generating it
    #[arg(short, long, value_name = "NAME=FILE", value_parser = named)]
    input: Vec<(Name, String)>,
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
    let mut file = KernelFile::read(&options.file)?;
    let device = open_device(&options.device)?;
    let mut given: Arguments = options.set.iter().cloned().collect();
    for (name, path) in &options.input {
        given.insert(*name, npy::read(Path::new(path))?);
    }

    let start = Instant::now();
    let unit = file.transformed()?;
    let entry = unit.default_entrypoint()?.name;
    // Sizes keep the type that inference gives them, whatever the numbers on the command line look like.
    let unit = with_types(&infer_types(&unit)?, entry, &given)?;
    let executor = Executor::new(&unit, device.clone())?;
    executor.variant(&vec![None; executor.signature().arguments().len()])?.code()?;
    let compile_time = start.elapsed();

    let arguments =
        with_seeded_inputs(&unit, entry, with_sizes(&unit, &file, given.clone())?, options.seed)
            .map_err(|error| {
                error.help("give sizes in the file's `sizes`, or with `--set NAME=NUMBER`")
            })?;
    let kernel = unit.kernel(entry)?;
    let sizes = sizes_among(kernel, &arguments);
    row("kernel", format!("{entry}{}", describe(&sizes)))?;
    row("device", device.info())?;
    row("compile", spelled(compile_time))?;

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
    let timing = Timing::measure(&executor, kernel, &arguments)?;
    row("time", &timing)?;
    row(
        "rate",
        timing.rates(
            float_operations(&file.unit, &arguments),
            bytes_moved(kernel, &arguments, &outputs),
        ),
    )?;
    options.save.as_ref().map_or(Ok(()), |folder| save(folder, &outputs))
}

/// The file's sizes fill in what the command line leaves open.
fn with_sizes(unit: &Unit, file: &KernelFile, mut given: Arguments) -> Result<Arguments> {
    let kernel = unit.default_entrypoint()?;
    let known = warpwright_interpret::sizes_of(kernel, &given);
    for (&name, &size) in file
        .sizes
        .iter()
        .filter(|(name, _)| kernel.args.contains(**name) && known.get(**name).is_none())
    {
        given.entry(name).or_insert_with(|| HostArray::scalar(Scalar::Int64, Constant::Int(size)));
    }
    Ok(given)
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

fn named(text: &str) -> Result<(Name, String), String> {
    let (name, value) = text.split_once('=').ok_or("it has no `=`")?;
    Ok((name.trim().into(), value.trim().to_owned()))
}

fn scalar(text: &str) -> Result<(Name, HostArray), String> {
    let (name, number) = named(text)?;
    match (number.parse::<i64>(), number.parse::<f64>()) {
        (Ok(whole), _) => Ok((name, HostArray::scalar(Scalar::Int64, Constant::Int(whole)))),
        (_, Ok(real)) => Ok((name, HostArray::scalar(Scalar::Float64, real.into()))),
        _ => Err(format!("`{number}` is not a number")),
    }
}
