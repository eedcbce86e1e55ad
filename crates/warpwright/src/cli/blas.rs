//! `warpwright blas`

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::Duration;

use clap::{Subcommand, ValueEnum};
use warpwright_blas::{
    Argument, Call, Diag, Extent, KernelTuning, Order, Routine, Side, Slot, Transpose, Uplo,
};
use warpwright_ir::{Diagnostic, ErrorKind, Result, Target};
use warpwright_runtime::open_device;
use warpwright_tune::Machine;

use super::{say, say_code};

#[derive(Subcommand)]
pub(super) enum Command {
    /// Show the kernels that a call runs, their steps and launch sizes, and why they were chosen
    Explain {
        #[command(flatten)]
        call: CallOptions,
        /// Explain for a machine that is not at hand, instead of the device
        #[arg(long, conflicts_with = "device")]
        machine: Option<Model>,
        /// Print the kernels' source too
        #[arg(short, long)]
        source: bool,
        /// Print everything as JSON
        #[arg(long)]
        json: bool,
    },
    /// Measure the schedules of a call's kernels; later calls of about those sizes take the fastest
    Tune {
        #[command(flatten)]
        call: CallOptions,
        /// How long to search, in seconds
        #[arg(short, long, default_value = "60", value_parser = seconds)]
        budget: Duration,
    },
    /// Compile the default CPU kernels ahead of time, as scripts/install-libs does
    Precompile {
        /// Where to put them
        folder: PathBuf,
    },
}

#[derive(clap::Args)]
pub(super) struct CallOptions {
    /// The routine, such as sgemm or dznrm2
    routine: String,
    /// Its sizes in netlib's order, such as m n k; then any other argument as NAME=VALUE, such as
    /// transa=t, uplo=l, lda=2048, incx=-1, beta=1 or order=row
    #[arg(allow_negative_numbers = true)]
    arguments: Vec<String>,
    /// cpu, opencl, opencl:N, cuda or cuda:N [default: $WARPWRIGHT_BLAS_DEVICE, or else cpu]
    #[arg(short, long)]
    device: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Model {
    Avx2,
    Avx512,
    Neon,
    H100,
    H100Opencl,
}

/// The threads of a CPU that is not at hand.
const MODEL_THREADS: usize = 8;

impl Command {
    pub(super) fn perform(self) -> Result<()> {
        match self {
            Command::Explain { call, machine, source, json } => {
                let machine = machine.map_or_else(
                    || open_device(&call.device()).map(|it| Machine::of(&*it)),
                    |it| Ok(it.machine()),
                )?;
                let explanation = warpwright_blas::explain(&call.call()?, &machine)?;
                if json {
                    return say(
                        serde_json::to_string_pretty(&explanation).map_err(Diagnostic::bug)?
                    );
                }
                say(explanation.to_string().trim_end())?;
                let shown = explanation.kernels.iter().filter(|_| source);
                shown
                    .into_iter()
                    .try_for_each(|kernel| say("").and_then(|()| say_code(&kernel.source)))
            }
            Command::Tune { call, budget } => tune(&call, budget),
            Command::Precompile { folder } => {
                let count = warpwright_blas::precompile(&folder)?;
                say(format_args!("compiled {count} kernels into {}", folder.display()))
            }
        }
    }
}

fn tune(options: &CallOptions, budget: Duration) -> Result<()> {
    let (call, is_watched) = (options.call()?, io::stderr().is_terminal());
    let show = |line: std::fmt::Arguments| {
        _ = is_watched && write!(io::stderr(), "\r\x1b[K{line}").is_ok()
    };
    let found = warpwright_blas::tune(&call, &options.device(), budget, |kernel, progress| {
        show(format_args!("{kernel} {progress}"));
        Ok(())
    });
    show(format_args!(""));
    say(call)?;
    let found = found?;
    if found.is_empty() {
        return say("No kernel runs: the call has nothing to change.");
    }
    for KernelTuning { name, tuned } in found {
        let Some(tuned) = tuned else {
            say(format_args!("{name}: has no schedules to choose among"))?;
            continue;
        };
        let outcome = |place: usize| {
            tuned.trials[place].outcome.as_ref().map_or("not run".into(), ToString::to_string)
        };
        let tried = tuned.trials.iter().filter(|trial| trial.outcome.is_some()).count();
        let (best, all) = (tuned.trials[tuned.best].title(), tuned.trials.len());
        say(format_args!(
            "{name}: {} by {best}; the default: {}; tried {tried} of {all}",
            outcome(tuned.best),
            outcome(0)
        ))?;
    }
    Ok(())
}

impl CallOptions {
    fn device(&self) -> String {
        self.device.clone().unwrap_or_else(warpwright_blas::default_device)
    }

    /// Leading dimensions and batch strides that are not given leave no gaps.
    fn call(&self) -> Result<Call> {
        let (routine, precision) = Routine::from_name(&self.routine)?;
        let is_size = |it: &Argument| {
            matches!(
                it,
                Argument::M
                    | Argument::N
                    | Argument::K
                    | Argument::Kl
                    | Argument::Ku
                    | Argument::Batch
            )
        };
        let sizes: Vec<&str> = routine.arguments().filter(is_size).map(Argument::name).collect();
        let (named, plain): (Vec<_>, Vec<_>) =
            self.arguments.iter().partition(|word| word.contains('='));
        let mut given: Vec<(&str, &str)> =
            sizes.iter().copied().zip(plain.iter().map(|it| it.as_str())).collect();
        given.extend(named.iter().filter_map(|word| word.split_once('=')));
        if plain.len() > sizes.len()
            || !sizes.iter().all(|size| given.iter().any(|(name, _)| name == size))
        {
            return Err(refusal(format!(
                "`{}` takes the sizes [{}]",
                self.routine,
                sizes.join(" ")
            )));
        }
        let is_repeated = |name| given.iter().filter(|(other, _)| *other == name).count() > 1;
        if let Some((name, _)) = given.iter().find(|(name, _)| is_repeated(*name)) {
            return Err(refusal(format!("`{name}` is given twice")));
        }
        let mut call = Call::new(routine, precision);
        given.iter().try_for_each(|&(name, value)| set(&mut call, name, value))?;
        let is_open = |argument: Argument| !given.iter().any(|(name, _)| *name == argument.name());
        for slot in Slot::ALL {
            let extent @ Extent::Matrix { inner, outer } = call.extent(slot) else { continue };
            if is_open(Argument::Stride(slot)) {
                call[slot].stride = inner.max(1);
            }
            if is_open(Argument::BatchStride(slot))
                && routine == Routine::GemmBatched
                && extent.span(1) > 0
            {
                call[slot].batch_stride = call[slot].stride.saturating_mul(outer);
            }
        }
        Ok(call)
    }
}

fn set(call: &mut Call, name: &str, value: &str) -> Result<()> {
    let wrong = |expected: &str| refusal(format!("`{name}` must be {expected}, not `{value}`"));
    let integer = || value.replace('_', "").parse::<i64>().map_err(|_| wrong("an integer"));
    let number = || value.parse().map_err(|_| wrong("a number, such as 0.5 or 1+2i"));
    let transposes = [
        ("none", Transpose::None),
        ("transpose", Transpose::Plain),
        ("conjugate", Transpose::Conjugate),
    ];
    if name == "order" && call.routine.level() > 1 {
        call.order =
            word(value, [("column", Order::ColumnMajor), ("row", Order::RowMajor)], wrong)?;
        return Ok(());
    }
    if name == "index" && call.routine == Routine::Iamax {
        call.narrow_index = word(value, [("wide", false), ("narrow", true)], wrong)?;
        return Ok(());
    }
    let known = || call.routine.arguments().filter(|it| !matches!(it, Argument::Data(_)));
    match known().find(|argument| argument.name() == name) {
        Some(Argument::TransA) => call.transa = word(value, transposes, wrong)?,
        Some(Argument::TransB) => call.transb = word(value, transposes, wrong)?,
        Some(Argument::Side) => {
            call.side = word(value, [("left", Side::Left), ("right", Side::Right)], wrong)?
        }
        Some(Argument::Uplo) => {
            call.uplo = word(value, [("upper", Uplo::Upper), ("lower", Uplo::Lower)], wrong)?
        }
        Some(Argument::Diag) => {
            call.diag = word(value, [("nonunit", Diag::NonUnit), ("unit", Diag::Unit)], wrong)?
        }
        Some(Argument::M) => call.m = integer()?,
        Some(Argument::N) => call.n = integer()?,
        Some(Argument::K) => call.k = integer()?,
        Some(Argument::Kl) => call.kl = integer()?,
        Some(Argument::Ku) => call.ku = integer()?,
        Some(Argument::Batch) => call.batch = integer()?,
        Some(Argument::Alpha) => call.alpha = number()?,
        Some(Argument::Beta) => call.beta = number()?,
        Some(Argument::Stride(slot)) => call[slot].stride = integer()?,
        Some(Argument::BatchStride(slot)) => call[slot].batch_stride = integer()?,
        _ => return Err(Diagnostic::unknown("argument", name, known().map(|it| it.name().into()))),
    }
    Ok(())
}

/// The choice whose word starts with `value`, in either case, as netlib's letters do.
fn word<T, const N: usize>(
    value: &str,
    choices: [(&str, T); N],
    wrong: impl Fn(&str) -> Diagnostic,
) -> Result<T> {
    let (words, start) =
        (choices.each_ref().map(|(word, _)| *word).join(" or "), value.to_lowercase());
    let found = choices.into_iter().find(|(word, _)| !start.is_empty() && word.starts_with(&start));
    found.map(|(_, choice)| choice).ok_or_else(|| wrong(&words))
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or("it must be a number of seconds")
}

fn refusal(message: String) -> Diagnostic {
    Diagnostic::new(ErrorKind::Value, message)
}

impl Model {
    fn machine(self) -> Machine {
        match self {
            Model::Avx2 => Machine::avx2(MODEL_THREADS),
            Model::Avx512 => Machine::avx512(MODEL_THREADS),
            Model::Neon => Machine::neon(MODEL_THREADS),
            Model::H100 => Machine::h100(Target::Cuda),
            Model::H100Opencl => Machine::h100(Target::OpenCl),
        }
    }
}
