//! Profiles one kernel on an OpenCL device: its times, and the LLVM instructions that it executes.
//!
//! A kernel in a file gets arguments made from its signature, which may crash it, so a worker
//! process runs it ([`session`]). A Warpwright kernel runs in this process ([`generated`]).

// Kernels take raw device addresses.
#![allow(unsafe_code)]

mod arguments;
mod bench;
mod counter;
mod describe;
mod faults;
mod generated;
mod guarded;
mod instrumenting;
mod numbers;
mod present;
mod range;
mod requests;
mod results;
mod sampler;
mod session;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use arguments::{ArgumentInfo, Setting};
pub use generated::profile_generated;
pub use instrumenting::{CacheUse, KernelSource};
pub use numbers::Literal;
pub use results::{Bytes, Checked, KernelProfile, Sample, Spread, Times};
pub use sampler::profile_kernel;
use serde::{Deserialize, Serialize};
pub use session::{WORKER_JOB, serve_samples};
pub use warpwright_instrument::{Counts, OPCODES};
use warpwright_ir::{Diagnostic, ErrorKind, Result};

use crate::DeviceChoice;

/// The most samples in one profile.
const MOST_SAMPLES: usize = 1_000_000;

/// What to measure, where, and how often.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sampling {
    /// The device.
    pub device: DeviceChoice,
    /// How many times to run the kernel, each time on new arguments.
    pub samples: usize,
    /// Decides every random argument.
    pub seed: u64,
    /// Whether to count instructions.
    pub counts: bool,
    /// Whether to time the kernel.
    pub times: bool,
    /// Whether to find which way each argument moves, and to copy it only that way.
    pub directions: bool,
}

/// How to launch a kernel from a file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Invocation {
    /// The work-items along each of up to three axes.
    pub gsize: Vec<usize>,
    /// Those of one group. By default the driver chooses, unless the choice matters to the kernel.
    pub lsize: Option<Vec<usize>>,
    /// What is fixed, by the name of an argument or of a member, as in `shape.rows`.
    pub arguments: BTreeMap<String, Setting>,
    /// The seconds that all samples together may run for. Zero means no limit.
    pub timeout: f64,
    /// A file to write the instrumented kernel to.
    pub save_instrumented: Option<PathBuf>,
}

impl Default for Sampling {
    fn default() -> Sampling {
        let device = DeviceChoice::default();
        Sampling { device, samples: 1, seed: 0, counts: false, times: false, directions: false }
    }
}

impl Sampling {
    fn check(&self) -> Result<()> {
        if (1..=MOST_SAMPLES).contains(&self.samples) {
            return Ok(());
        }
        Err(wrong_value(format!("samples must be from 1 to {MOST_SAMPLES}, not {}", self.samples)))
    }
}

fn wrong_value(message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(ErrorKind::Value, message)
}

fn to_diagnostic(error: warpwright_instrument::Error) -> Diagnostic {
    use warpwright_instrument::Error;
    let kind = match error {
        Error::Input(_) | Error::Kernel(_) => ErrorKind::Value,
        Error::NoClang(_) | Error::Compile(_) => ErrorKind::Build,
        Error::Unsupported(_) | Error::Inconsistent => ErrorKind::General,
    };
    Diagnostic::new(kind, error.to_string())
}
