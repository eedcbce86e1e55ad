//! Questions that go with the steps on arrays and rules.

use std::collections::BTreeMap;

use pyo3::prelude::*;
use warpwright_transform as transform;

use crate::convert::{Object, to_names};
use crate::guard::guarded;
use crate::record::{KernelArg, UnitArg};

/// Adds this file's functions to the module.
pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(padding_multiple, module)?)?;
    module.add_function(wrap_pyfunction!(rules_matching, module)?)?;
    module.add_function(wrap_pyfunction!(one_rule_matching, module)?)?;
    module.add_function(wrap_pyfunction!(derivative_names, module)?)
}

/// The least block length on `axis` of `array` whose padding wastes at most `waste`.
#[pyfunction]
#[pyo3(signature = (kernel, array, axis, alignment, waste, /))]
fn padding_multiple(
    py: Python<'_>,
    kernel: KernelArg,
    array: &str,
    axis: usize,
    alignment: i64,
    waste: f64,
) -> PyResult<i64> {
    guarded(py, || {
        Ok(transform::find_padding_multiple(
            kernel.0.find_variable(array.into())?,
            axis,
            alignment,
            waste,
        )?)
    })
}

/// The names of the rules that fit a glob.
#[pyfunction]
#[pyo3(signature = (unit, pattern, /))]
fn rules_matching(unit: UnitArg, pattern: &str) -> Vec<&'static str> {
    transform::find_rules_matching(unit.0.kernels(), pattern)
        .iter()
        .map(|name| name.as_str())
        .collect()
}

/// The name of the only rule that fits a glob.
#[pyfunction]
#[pyo3(signature = (unit, pattern, /))]
fn one_rule_matching(py: Python<'_>, unit: UnitArg, pattern: &str) -> PyResult<&'static str> {
    guarded(py, || Ok(transform::find_one_rule_matching(unit.0.kernels(), pattern)?.as_str()))
}

/// The name of each output's derivative.
#[pyfunction]
#[pyo3(signature = (kernel, outputs, by, /))]
fn derivative_names(
    kernel: KernelArg,
    outputs: &Object<'_>,
    by: &str,
) -> PyResult<BTreeMap<&'static str, &'static str>> {
    let names = transform::derivative_names(&kernel.0, &to_names(outputs)?, by.into());
    Ok(names.into_iter().map(|(output, name)| (output.as_str(), name.as_str())).collect())
}
