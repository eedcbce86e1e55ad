//! Source code for a unit's entry points.

use pyo3::prelude::*;
use warpwright_emit::{Code, Form, Function, emit};
use warpwright_ir::{Diagnostic, Name};
use warpwright_lower::lower;
use warpwright_prepare::prepare;

use crate::guard::guarded;
use crate::record::UnitArg;

/// Adds this file's class and function to the module.
pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<GeneratedCode>()?;
    module.add_function(wrap_pyfunction!(generate, module)?)
}

/// The code of each entry point, in the language that it names or else in OpenCL C.
#[pyfunction]
#[pyo3(signature = (unit, /))]
fn generate(py: Python<'_>, unit: UnitArg) -> PyResult<Vec<GeneratedCode>> {
    let UnitArg(unit) = unit;
    guarded(py, || {
        if unit.entrypoints.is_empty() {
            return Err(Diagnostic::error("the translation unit has no entry point")
                .help("name one with `with_entrypoints`")
                .into());
        }
        let code_of = |entry: Name| -> warpwright_ir::Result<_> {
            let kernel = prepare(&unit, entry)?;
            let program =
                lower(&kernel, &unit.callables, kernel.settings.target.unwrap_or_default())?;
            Ok(GeneratedCode { entry, code: emit(&program, Form::Standalone)? })
        };
        Ok(unit.entrypoints.iter().map(code_of).collect::<warpwright_ir::Result<_>>()?)
    })
}

/// The source code of one entry point.
#[pyclass(frozen, module = "warpwright._core")]
pub struct GeneratedCode {
    entry: Name,
    code: Code,
}

/// A function's name, declaration and body.
type Parts = (String, String, String);

fn parts(function: &Function) -> Parts {
    (function.name.to_string(), function.declaration.clone(), function.body.clone())
}

#[pymethods]
impl GeneratedCode {
    /// The entry point's name.
    #[getter]
    fn entry(&self) -> &str {
        self.entry.as_str()
    }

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

    /// The function that launches them, if the target has one.
    #[getter]
    fn host(&self) -> Option<Parts> {
        self.code.host.as_ref().map(parts)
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
