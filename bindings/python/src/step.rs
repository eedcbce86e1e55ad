//! Transformations: every `Step` through one entry, and users' own through another.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use warpwright_ir::Kernel;
use warpwright_transform::Step;

use crate::convert::{Object, from_keywords};
use crate::error::Error;
use crate::guard::guarded;
use crate::record::{KernelArg, Model, Subject};

/// Adds this file's functions to the module.
pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(apply_step, module)?)?;
    module.add_function(wrap_pyfunction!(map_kernels, module)?)?;
    module.add_function(wrap_pyfunction!(make_program, module)?)?;
    module.add_function(wrap_pyfunction!(with_kernel, module)?)
}

/// Applies the step `name` to a kernel or a unit. Options that are `None` keep their defaults.
#[pyfunction]
#[pyo3(signature = (subject, name, /, **options))]
fn apply_step(
    py: Python<'_>,
    subject: Subject,
    name: &str,
    options: Option<Bound<'_, PyDict>>,
) -> PyResult<Model> {
    guarded(py, || {
        let step: Step = from_keywords(name, &options.unwrap_or_else(|| PyDict::new(py)))?;
        Ok(match subject {
            Subject::Kernel(kernel) => Model::Kernel(step.apply_to_kernel(&kernel)?),
            Subject::Unit(unit) => Model::Unit(step.apply(&unit)?),
        })
    })
}

/// Replaces each kernel by `change` of it.
#[pyfunction]
#[pyo3(signature = (subject, change, /))]
fn map_kernels(py: Python<'_>, subject: Subject, change: &Object<'_>) -> PyResult<Model> {
    let call = |kernel: &Kernel| -> PyResult<Kernel> {
        let KernelArg(changed) = change.call1((Model::Kernel(kernel.clone()),))?.extract()?;
        Ok(Kernel { name: kernel.name, ..changed })
    };
    guarded(py, || Ok(subject.map_kernels(|kernel| Ok(call(kernel).map_err(Error::from)?))?))
}

/// The translation unit whose only entry point is `kernel`.
#[pyfunction]
fn make_program(kernel: Subject) -> Model {
    Model::Unit(kernel.into_unit())
}

/// A copy of `unit` in which `kernel` is added, or replaces the one of its name.
#[pyfunction]
#[pyo3(signature = (unit, kernel, /))]
fn with_kernel(unit: Subject, kernel: KernelArg) -> Model {
    Model::Unit(unit.into_unit().with_kernel(kernel.0))
}
