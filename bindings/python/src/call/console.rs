//! Python as an executor's environment.

use pyo3::prelude::*;
use warpwright_ir::{Diagnostic, Result};
use warpwright_runtime::executor::Environment;

use super::helper;
use crate::error::Error;
use crate::guard::guarded;

pub(super) struct Console;

impl Environment for Console {
    fn show(&self, text: &str) -> Result<()> {
        Python::attach(|py| py.import("builtins")?.call_method1("print", (text,)).map(drop))
            .map_err(carry)
    }

    fn is_terminal(&self) -> bool {
        Python::attach(|py| {
            py.import("sys")?.getattr("stdout")?.call_method0("isatty")?.is_truthy()
        })
        .unwrap_or(false)
    }

    fn run_slow(&self, work: &mut (dyn FnMut() + Send)) -> Result<()> {
        let without_gil = |py: Python<'_>| {
            py.detach(work);
            Ok(())
        };
        Python::attach(|py| guarded(py, || without_gil(py))).map_err(carry)
    }

    fn build_options(&self, source: &str) -> Vec<String> {
        if !source.contains("<pyopencl-") {
            return Vec::new();
        }
        Python::attach(|py| helper!(py, "pyopencl_header_options")?.call0()?.extract())
            .unwrap_or_default()
    }
}

fn carry(exception: PyErr) -> Diagnostic {
    Error::from(exception).into()
}
