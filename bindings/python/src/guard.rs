//! What surrounds every call into the compiler: stack room, panics and warnings.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pyo3::prelude::*;
use warpwright_ir::{Diagnostic, WarningKind, take_warnings, with_stack_room};

use crate::error::Result;
use crate::imports::import_name;

/// Runs `work` with enough stack, turns a panic into an error, and issues the warnings it raised.
pub fn guarded<T>(py: Python<'_>, work: impl FnOnce() -> Result<T>) -> PyResult<T> {
    let outcome = with_stack_room(|| catch_unwind(AssertUnwindSafe(work)));
    let warned = issue_warnings(py);
    let value = outcome.unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        Err(Diagnostic::bug(text).into())
    })?;
    warned.map(|()| value)
}

/// Hands this thread's pending warnings to Python's `warnings`.
pub fn issue_warnings(py: Python<'_>) -> PyResult<()> {
    for warning in take_warnings() {
        let (module, class) = match warning.kind {
            WarningKind::General => ("warpwright.diagnostic", "LoopyWarning"),
            WarningKind::Advisory => ("warpwright.diagnostic", "LoopyAdvisory"),
            WarningKind::WriteRace => ("warpwright.diagnostic", "WriteRaceConditionWarning"),
            WarningKind::Deprecation => ("builtins", "DeprecationWarning"),
        };
        // Level 1 is our own Python wrapper, and level 2 its caller.
        let arguments = (warning.message, import_name(py, module, class)?, 2);
        import_name(py, "warnings", "warn")?.call1(arguments)?;
    }
    Ok(())
}
