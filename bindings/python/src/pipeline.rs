//! The stages that prepare a kernel.

use pyo3::prelude::*;
use warpwright::stages;
use warpwright_transform::{AddAndInferDtypes, add_and_infer_dtypes};

use crate::convert::{Object, optional};
use crate::guard::guarded;
use crate::record::{Model, Subject, to_callables};

/// Adds this file's functions to the module.
pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(infer_unknown_types, module)?)?;
    module.add_function(wrap_pyfunction!(preprocess, module)?)?;
    module.add_function(wrap_pyfunction!(linearize, module)?)
}

/// Fills in the types that follow from those given.
#[pyfunction]
#[pyo3(signature = (t_unit, expect_completion = false))]
fn infer_unknown_types(
    py: Python<'_>,
    t_unit: Subject,
    expect_completion: bool,
) -> PyResult<Model> {
    let options = AddAndInferDtypes { expect_completion, ..AddAndInferDtypes::default() };
    guarded(py, || Ok(t_unit.map_unit(|unit| add_and_infer_dtypes(unit, &options))?))
}

/// Leaves no rules, reductions, callees or automatic choices in the entry points.
#[pyfunction]
#[pyo3(signature = (subject, /))]
fn preprocess(py: Python<'_>, subject: Subject) -> PyResult<Model> {
    guarded(py, || Ok(subject.completed()?.map_unit(warpwright_prepare::preprocess)?))
}

/// Decides the order of execution of a kernel that may call `callables`, or of a unit's entry points.
#[pyfunction]
#[pyo3(signature = (subject, callables, /))]
fn linearize(py: Python<'_>, subject: Subject, callables: &Object<'_>) -> PyResult<Model> {
    guarded(py, || match subject.completed()? {
        Subject::Kernel(kernel) => {
            let callables = optional(callables, to_callables)?.unwrap_or_default();
            Ok(Model::Kernel(stages::linearize_kernel(kernel, callables)?))
        }
        Subject::Unit(unit) => Ok(Model::Unit(stages::linearize_entrypoints(&unit)?)),
    })
}
