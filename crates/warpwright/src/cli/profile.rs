//! `warpwright profile`

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use warpwright_ir::{Diagnostic, ErrorKind, Result};
use warpwright_profile::kernel::{
    CacheUse, Invocation, KernelProfile, KernelSource, Literal, Sampling, Setting,
    profile_generated, profile_kernel,
};
use warpwright_profile::{DeviceChoice, LARGEST_COPY, Listener, Profile, Progress, profile_device};
use warpwright_runtime::npy;

use super::inputs::{HOW_TO_GIVE_SIZES, named, scalar, scheduled, with_sizes};
use super::output::Output;
use crate::KernelFile;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub(super) struct Options {
    #[command(subcommand)]
    subject: Option<Subject>,
    #[command(flatten)]
    kernel: KernelOptions,
}

#[derive(clap::Subcommand)]
enum Subject {
    /// Time a kernel, and count the LLVM instructions that it executes (the default)
    Kernel(Box<KernelOptions>),
    /// Measure a device's latencies, bandwidths and peaks
    Device(DeviceOptions),
}

#[derive(clap::Args)]
struct Shared {
    /// The OpenCL platform's position
    #[arg(short, long, default_value_t = 0)]
    platform: usize,
    /// The device's position on it, or a name from `warpwright devices`, such as cuda
    #[arg(short, long, default_value = "0")]
    device: String,
    /// Name the device, the ranges and the arguments, on standard error
    #[arg(short, long)]
    verbose: bool,
    /// Short for --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
struct DeviceOptions {
    /// The largest copy, in bytes
    #[arg(long, value_name = "BYTES", default_value_t = LARGEST_COPY)]
    largest: usize,
    #[command(flatten)]
    shared: Shared,
}

#[derive(clap::Args)]
#[command(mut_arg("format", |format| format.short(None)))]
struct KernelOptions {
    /// OpenCL C, an instrumented file, or a Warpwright kernel file (.toml)
    #[arg(short, long, required = true)]
    file: Option<PathBuf>,
    /// The kernel [default: the file's only one]
    #[arg(short, long)]
    kernel: Option<String>,
    /// The number of work-items: N, or N,M or N,M,K
    #[arg(short, long, value_delimiter = ',', value_name = "SIZES")]
    gsize: Vec<usize>,
    /// The size of a work-group [default: the driver's choice]
    #[arg(short, long, value_delimiter = ',', value_name = "SIZES")]
    lsize: Option<Vec<usize>>,
    /// How many times to run, each time on new arguments
    #[arg(short, long, default_value_t = 1)]
    samples: usize,
    /// The seconds that all samples may take together; 0 means no limit
    #[arg(short = 'x', long, default_value_t = 30.0)]
    timeout: f64,
    /// Count the LLVM instructions that it executes
    #[arg(short, long)]
    inst_counts: bool,
    /// Time it
    #[arg(short, long)]
    time_it: bool,
    /// Report the bytes that it needs and gives, and time only those copies
    #[arg(short = 'm', long = "fine_mem_handling", alias = "fine-mem-handling")]
    fine_mem_handling: bool,
    /// Decides the random arguments
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Fix an argument or a member: n=100, shape.rows=8, or v=1,2,3,4
    #[arg(long, value_name = "NAME=NUMBERS")]
    set: Vec<String>,
    /// Give a buffer this many elements [default: the number of work-items]
    #[arg(long, value_name = "NAME=N")]
    length: Vec<String>,
    /// Draw an argument's numbers from LOW up to HIGH, which is left out
    #[arg(long, value_name = "NAME=LOW:HIGH")]
    range: Vec<String>,
    /// Read an argument from a .npy file
    #[arg(long, value_name = "NAME=FILE")]
    input: Vec<String>,
    /// Define a macro
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Look for headers in this folder too
    #[arg(short = 'I', long = "include", value_name = "FOLDER")]
    include_paths: Vec<PathBuf>,
    /// Write the instrumented kernel to a file that needs no clang; without --gsize, do only that
    #[arg(long, value_name = "FILE")]
    save_instrumented: Option<PathBuf>,
    /// Remove all instrumented kernels from the cache first
    #[arg(long)]
    clear_cache: bool,
    /// Instrument the kernel anew
    #[arg(long)]
    ignore_cache: bool,
    /// Accepted as in oclude: this cache limits its own size, and never warns
    #[arg(long)]
    no_cache_warnings: bool,
    #[command(flatten)]
    shared: Shared,
}

pub(super) fn profile(options: &Options) -> Result<()> {
    match &options.subject {
        None => options.kernel.perform(),
        Some(Subject::Kernel(kernel)) => kernel.perform(),
        Some(Subject::Device(DeviceOptions { largest, shared })) => shared
            .report("measurements", |listener| {
                profile_device(&shared.device(), *largest, listener)
            }),
    }
}

impl Shared {
    fn device(&self) -> DeviceChoice {
        DeviceChoice { platform: self.platform, device: self.device.clone() }
    }

    /// Runs `measure` under a progress bar, which shows only in a terminal, and writes its result.
    fn report<P: Profile>(
        &self,
        steps: &'static str,
        measure: impl FnOnce(Listener<'_>) -> Result<P>,
    ) -> Result<()> {
        let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} {msg}, {eta} left");
        let bar = ProgressBar::no_length().with_style(style.map_err(Diagnostic::bug)?);
        let bar = bar.with_message(steps).with_finish(ProgressFinish::AndClear);
        let profile = measure(&mut |progress| {
            match progress {
                Progress::Note(line) if self.verbose => {
                    _ = bar.suspend(|| writeln!(io::stderr(), "{line}"))
                }
                Progress::Note(_) => {}
                Progress::Step { done, total } => bar.update(|state| {
                    state.set_len(total as u64);
                    state.set_pos(done as u64);
                }),
            }
            Ok(())
        })?;
        drop(bar);
        self.output.or_json(self.json).write(&profile.report(), || profile.to_json())
    }
}

impl KernelOptions {
    fn perform(&self) -> Result<()> {
        let cache = match (self.clear_cache, self.ignore_cache) {
            (true, _) => CacheUse::Clear,
            (_, true) => CacheUse::Ignore,
            _ => CacheUse::Use,
        };
        let source = KernelSource {
            file: self.file.clone().unwrap_or_default(),
            kernel: self.kernel.clone(),
            defines: self.defines.clone(),
            include_paths: self.include_paths.clone(),
            cache,
        };
        let sampling = Sampling {
            device: self.shared.device(),
            samples: self.samples,
            seed: self.seed,
            counts: self.inst_counts,
            times: self.time_it,
            directions: self.fine_mem_handling,
        };
        if source.file.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml")) {
            return self.shared.report("samples", |to| self.generated(&source, &sampling, to));
        }
        match &self.save_instrumented {
            Some(path) if self.gsize.is_empty() && !self.inst_counts && !self.time_it => {
                return source.save_instrumented(path);
            }
            _ if self.gsize.is_empty() => {
                return Err(Diagnostic::error("give the number of work-items with `--gsize`"));
            }
            _ => {}
        }
        let call = Invocation {
            gsize: self.gsize.clone(),
            lsize: self.lsize.clone(),
            arguments: self.settings()?,
            timeout: self.timeout,
            save_instrumented: self.save_instrumented.clone(),
        };
        self.shared
            .report("samples", |listener| profile_kernel(&source, &call, &sampling, listener))
    }

    fn settings(&self) -> Result<BTreeMap<String, Setting>> {
        let mut settings = BTreeMap::<String, Setting>::new();
        type Apply = fn(&mut Setting, &str) -> Result<(), String>;
        let options: [(&str, &[String], Apply); 4] = [
            ("set", &self.set, |setting, text| {
                setting.value = Some(text.split(',').map(str::parse).collect::<Result<_, _>>()?);
                Ok(())
            }),
            ("length", &self.length, |setting, text| {
                setting.length = Some(text.parse().map_err(|_| format!("`{text}` is no length"))?);
                Ok(())
            }),
            ("range", &self.range, |setting, text| {
                let (low, high) = text.split_once(':').ok_or("a range is LOW:HIGH")?;
                setting.range = Some([low.parse::<Literal>()?, high.parse()?]);
                Ok(())
            }),
            ("input", &self.input, |setting, text| {
                setting.file = Some(text.into());
                Ok(())
            }),
        ];
        for (option, texts, apply) in options {
            for text in texts {
                named(text)
                    .and_then(|(name, value)| {
                        apply(settings.entry(name.to_string()).or_default(), &value)
                    })
                    .map_err(|cause| misread(option, text, &cause))?;
            }
        }
        Ok(settings)
    }

    /// Profiles a Warpwright kernel, whose schedule and shapes settle its launches.
    fn generated(
        &self,
        source: &KernelSource,
        sampling: &Sampling,
        listener: Listener<'_>,
    ) -> Result<KernelProfile> {
        let misplaced = [
            ("gsize", !self.gsize.is_empty()),
            ("lsize", self.lsize.is_some()),
            ("length", !self.length.is_empty()),
            ("range", !self.range.is_empty()),
            ("define", !self.defines.is_empty()),
            ("include", !self.include_paths.is_empty()),
            ("save-instrumented", self.save_instrumented.is_some()),
            ("clear-cache", self.clear_cache),
            ("ignore-cache", self.ignore_cache),
        ];
        if let Some((option, _)) = misplaced.iter().find(|option| option.1) {
            let message = format!("`--{option}` is for OpenCL C, and not for a kernel file");
            return Err(Diagnostic::error(message).help(HOW_TO_GIVE_SIZES));
        }
        let values =
            self.set.iter().map(|it| scalar(it).map_err(|cause| misread("set", it, &cause)));
        let arrays = self.input.iter().map(|text| {
            let (name, path) = named(text).map_err(|cause| misread("input", text, &cause))?;
            Ok((name, npy::read(path.as_ref())?))
        });
        let file = KernelFile::read(&source.file)?;
        let mut unit = file.transformed()?;
        let given = with_sizes(&unit, &file, values.chain(arrays).collect::<Result<_>>()?)?;
        if file.auto_schedule {
            unit = scheduled(&unit, &*sampling.device.open()?, &given)?;
        }
        let entry = match &self.kernel {
            Some(name) => name.as_str().into(),
            None => unit.default_entrypoint()?.name,
        };
        let mut profile =
            profile_generated(&unit, entry, &given, sampling, listener).map_err(|error| {
                if *error.kind() == ErrorKind::MissingSize {
                    error.help(HOW_TO_GIVE_SIZES)
                } else {
                    error
                }
            })?;
        profile.original_file = source.file.display().to_string();
        Ok(profile)
    }
}

fn misread(option: &str, text: &str, cause: &str) -> Diagnostic {
    Diagnostic::new(ErrorKind::Value, format!("cannot read `--{option} {text}`: {cause}"))
}
