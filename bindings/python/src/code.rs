//! Source code for a unit's entry points, and the command line.

use std::ffi::OsString;

use pyo3::prelude::*;
use warpwright::stages;
use warpwright_emit::{Code, Function};

use crate::call::find_drivers;
use crate::guard::guarded;
use crate::record::UnitArg;

/// Adds this file's class and functions to the module.
pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<GeneratedCode>()?;
    module.add_function(wrap_pyfunction!(generate, module)?)?;
    module.add_function(wrap_pyfunction!(run_command, module)?)
}

/// Runs the command line, and returns its exit status.
#[pyfunction]
#[pyo3(signature = (arguments, /))]
fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> PyResult<u8> {
    find_drivers(py)?;
    Ok(py.detach(|| warpwright::cli::main(arguments)))
}

/// The code of each entry point, in the language that it names or else in OpenCL C.
#[pyfunction]
#[pyo3(signature = (unit, /))]
fn generate(py: Python<'_>, unit: UnitArg) -> PyResult<GeneratedCode> {
    guarded(py, || Ok(GeneratedCode { code: stages::generate_entrypoints(&unit.0)? }))
}

/// The source code of a unit.
#[pyclass(frozen, module = "warpwright._core")]
pub struct GeneratedCode {
    code: Code,
}

/// A function's name, declaration and body.
type Parts = (String, String, String);

fn parts(function: &Function) -> Parts {
    (function.name.clone(), function.declaration.clone(), function.body.clone())
}

#[pymethods]
impl GeneratedCode {
    /// The text before the functions.
    #[getter]
    fn preamble(&self) -> &str {
        &self.code.preamble
    }

    /// The functions that run on the device.
    #[getter]
    fn routines(&self) -> Vec<Parts> {
        self.code.routines.iter().map(parts).collect()
    }

    /// The functions that launch them, if the target has any.
    #[getter]
    fn hosts(&self) -> Vec<Parts> {
        self.code.host.iter().map(parts).collect()
    }

    fn device_code(&self) -> String {
        self.code.device_code()
    }

    fn host_code(&self) -> String {
        self.code.host_code()
    }

    fn source(&self) -> String {
        self.code.source()
    }
}
