//! `warpwright worker`, which the other commands start for work that may crash or hang.

use warpwright_ir::{Diagnostic, Result};
use warpwright_profile::kernel;

pub(super) fn serve(job: &str) -> Result<()> {
    match job {
        warpwright_tune::WORKER_JOB => warpwright_tune::serve_trials(),
        kernel::WORKER_JOB => kernel::serve_samples(),
        _ => Err(Diagnostic::error(format!("there is no job named `{job}`"))),
    }
}
