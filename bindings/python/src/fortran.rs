//! The Fortran front end.

use std::path::PathBuf;

use pyo3::prelude::*;
use warpwright_front::FortranOptions;
use warpwright_ir::Source;

use crate::convert::Object;
use crate::guard::guarded;
use crate::record::{Model, set_setting};

/// Adds this file's functions to the module.
pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(parse_fortran, module)?)?;
    module.add_function(wrap_pyfunction!(fortran_script, module)?)?;
    module.add_function(wrap_pyfunction!(c_preprocess, module)?)
}

/// The translation unit of the subroutines in `source`.
#[pyfunction]
#[pyo3(signature = (source, filename, free_form, seq_dependencies, target, /))]
fn parse_fortran(
    source: &str,
    filename: &str,
    free_form: Option<bool>,
    seq_dependencies: bool,
    target: &Object<'_>,
) -> PyResult<Model> {
    guarded(target.py(), || {
        let mut options = FortranOptions { free_form, seq_dependencies, ..Default::default() };
        if !target.is_none() {
            set_setting(&mut options.settings, "target", target)?;
        }
        Ok(Model::Unit(warpwright_front::parse_fortran(&Source::new(filename, source), &options)?))
    })
}

/// The code of the transformation blocks in `source`, if it has any.
#[pyfunction]
#[pyo3(signature = (source, filename, free_form, /))]
fn fortran_script(
    py: Python<'_>,
    source: &str,
    filename: &str,
    free_form: bool,
) -> PyResult<Option<String>> {
    guarded(py, || {
        Ok(warpwright_front::transform_script(&Source::new(filename, source), free_form)?)
    })
}

/// `source` after the C preprocessor.
#[pyfunction]
#[pyo3(signature = (source, filename, defines, include_paths, /))]
fn c_preprocess(
    py: Python<'_>,
    source: &str,
    filename: &str,
    defines: Vec<String>,
    include_paths: Vec<PathBuf>,
) -> PyResult<String> {
    let source = Source::new(filename, source);
    guarded(py, || Ok(warpwright_front::c_preprocess(&source, &defines, &include_paths)?))
}
