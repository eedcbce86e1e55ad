//! The command line. The binary and the Python package's command both call [`main`].

mod blas;
mod check;
mod explain;
mod inputs;
mod output;
mod profile;
mod run;
mod trace;
mod tune;
mod worker;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueEnum};
use warpwright_ir::{Diagnostic, Result, Target, take_warnings};
use warpwright_runtime::highlight::highlight;
use warpwright_runtime::{list_devices, npy, open_device};

use crate::{KernelFile, generate_code};

/// Passes recurse over expressions, as deep as their stated limit.
const STACK_BYTES: usize = 64 << 20;

/// Compiles loop kernels for CPUs and GPUs.
#[derive(Parser)]
#[command(name = "warpwright", bin_name = "warpwright", version)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Compile a kernel file, check it against the interpreter, and time it
    Run(run::Options),
    /// Report what a kernel file costs, and why
    Explain(explain::Options),
    /// Search for the fastest schedule of a kernel file, and store it for `--auto`
    Tune(tune::Options),
    /// Profile any OpenCL kernel, or a device
    Profile(Box<profile::Options>),
    /// Run a program, and report the times of a sample of its kernels
    Trace(trace::Options),
    /// Print the code of a kernel file
    Emit {
        /// The kernel file
        file: PathBuf,
        /// The language [default: the file's target, or else opencl]
        #[arg(short, long)]
        target: Option<Language>,
    },
    /// Explain and tune the BLAS
    #[command(subcommand)]
    Blas(blas::Command),
    /// List the devices that can run kernels
    Devices,
    /// Serve the process that started this one
    #[command(hide = true)]
    Worker { job: String },
}

#[derive(Clone, Copy, ValueEnum)]
enum Language {
    C,
    Opencl,
    Cuda,
    Ispc,
}

/// Runs the command in `arguments`, which start with the program's name, and returns its exit status:
/// 0 for success, 1 for a refusal or a wrong result, and 2 for a misspelled command.
/// `trace` gives that of the program that it runs.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let command = match CommandLine::try_parse_from(arguments) {
        Ok(line) => line.command,
        Err(error) => {
            _ = error.print();
            return if error.use_stderr() { 2 } else { 0 };
        }
    };
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| {
        let outcome = command.perform();
        let mut warnings = take_warnings();
        warnings.dedup();
        warnings.iter().for_each(|warning| complain("warning", &warning.message));
        outcome
    });
    let outcome = match worker {
        Ok(worker) => {
            worker.join().unwrap_or_else(|_| Err(Diagnostic::bug("the command panicked")))
        }
        Err(error) => Err(Diagnostic::error(format!("cannot start a thread: {error}"))),
    };
    outcome.inspect_err(|error| complain("error", error)).unwrap_or(1)
}

impl Command {
    fn perform(self) -> Result<u8> {
        let outcome = match self {
            Command::Trace(options) => return trace::trace(&options),
            Command::Run(options) => run::run(&options),
            Command::Explain(options) => explain::explain(&options),
            Command::Emit { file, target } => emit(&KernelFile::read(file)?, target),
            Command::Blas(command) => command.perform(),
            Command::Devices => devices(),
            Command::Profile(options) => profile::profile(&options),
            Command::Tune(options) => tune::tune(&options),
            Command::Worker { job } => worker::serve(&job),
        };
        outcome.map(|()| 0)
    }
}

fn emit(file: &KernelFile, language: Option<Language>) -> Result<()> {
    let mut unit = file.transformed()?;
    let target = match language {
        Some(Language::C) => Target::C,
        Some(Language::Opencl) => Target::OpenCl,
        Some(Language::Cuda) => Target::Cuda,
        Some(Language::Ispc) => Target::Ispc,
        None => unit.default_entrypoint()?.settings.target.unwrap_or_default(),
    };
    if file.auto_schedule {
        let name =
            if target == Target::C { "cpu".into() } else { target.to_string().to_lowercase() };
        let device = open_device(&name)
            .map_err(|error| Diagnostic::from(error).note("`auto_schedule` needs the device"))?;
        unit = inputs::scheduled(
            &unit,
            &*device,
            &inputs::with_sizes(&unit, file, Default::default())?,
        )?;
    }
    say_code(&generate_code(&unit, target)?.source())
}

fn say_code(source: &str) -> Result<()> {
    let is_coloured = io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    say(if is_coloured { highlight(source) } else { source.into() }.trim_end())
}

fn devices() -> Result<()> {
    for (kind, found) in list_devices() {
        match found {
            Ok(devices) if devices.is_empty() => row(kind, "none")?,
            Ok(devices) => devices.iter().enumerate().try_for_each(|(number, device)| {
                row(
                    format!("{kind}:{number}"),
                    format!("{device}, {} compute units", device.compute_units),
                )
            })?,
            Err(reason) => row(kind, format!("none: {reason}"))?,
        }
    }
    match open_device("ispc") {
        Ok(device) => row("ispc", device.info()),
        Err(reason) => row("ispc", format!("none: {reason}")),
    }
}

fn row(label: impl Display, text: impl Display) -> Result<()> {
    say(format_args!("{:<10}{text}", label.to_string()))
}

/// A reader that has left, as `head` does, is no error.
fn say(line: impl Display) -> Result<()> {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Diagnostic::error(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

fn complain(level: &str, message: impl Display) {
    _ = writeln!(io::stderr(), "{level}: {message}");
}
