//! Python objects that the bindings use, imported when first needed.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyDict;

/// `module.name`, looked up once for each place that asks: a `PyResult<&Bound<PyAny>>`.
macro_rules! imported {
    ($py:expr, $module:expr, $name:expr) => {{
        static CELL: pyo3::sync::PyOnceLock<pyo3::Py<pyo3::PyAny>> = pyo3::sync::PyOnceLock::new();
        CELL.import($py, $module, $name)
    }};
}

pub(crate) use imported;

/// `module.name`, looked up now.
pub fn import_name<'py>(py: Python<'py>, module: &str, name: &str) -> PyResult<Bound<'py, PyAny>> {
    py.import(module)?.getattr(name)
}

/// Whether the process has imported `module`. If not, no object can be of one of its classes.
pub fn is_imported(py: Python<'_>, module: &str) -> PyResult<bool> {
    static MODULES: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
    MODULES.import(py, "sys", "modules")?.contains(module)
}
