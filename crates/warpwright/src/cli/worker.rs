//! `warpwright worker`, which the other commands start for work that may crash or hang.

use warpwright_ir::{Diagnostic, Result};

pub(super) fn serve(job: &str) -> Result<()> {
    match job {
        warpwright_tune::WORKER_JOB => warpwright_tune::serve_trials(),
        _ => Err(Diagnostic::error(format!("there is no job named `{job}`"))),
    }
}
