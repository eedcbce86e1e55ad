//! Transformations: every `Step` through one entry, and users' own through another.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use warpwright_ir::{Kernel, Name, Tag};
use warpwright_transform::options::{LoopLabel, OneOrMany};
use warpwright_transform::{Step, UntagInames};

use crate::convert::{Object, from_keywords, from_loop_tag};
use crate::error::{Error, Result};
use crate::foreign::object_of;
use crate::guard::guarded;
use crate::record::{KernelArg, Model, Subject};

/// Adds this file's functions to the module.
pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(apply_step, module)?)?;
    module.add_function(wrap_pyfunction!(untag_by_class, module)?)?;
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
        applied(&step, subject)
    })
}

fn applied(step: &Step, subject: Subject) -> Result<Model> {
    Ok(match subject {
        Subject::Kernel(kernel) => Model::Kernel(step.apply_to_kernel(&kernel)?),
        Subject::Unit(unit) => Model::Unit(step.apply(&unit)?),
    })
}

/// Applies `untag_inames` to those tags of the loop `name` that are instances of `tag_type`.
#[pyfunction]
#[pyo3(signature = (subject, name, tag_type, /))]
fn untag_by_class(subject: Subject, name: &str, tag_type: &Object<'_>) -> PyResult<Model> {
    let (py, name) = (tag_type.py(), Name::new(name));
    guarded(py, || {
        let mut tags = Vec::new();
        for entry in subject.kernels().filter_map(|kernel| kernel.loops.get(&name)) {
            if let Some(tag) = entry.tag
                && from_loop_tag(py, tag)?.is_instance(tag_type)?
            {
                tags.push(LoopLabel::Run(tag));
            }
            for tag in entry.tags.iter() {
                if let Tag::Foreign(label) = tag
                    && object_of(py, label).map_or(Ok(false), |own| own.is_instance(tag_type))?
                {
                    tags.push(LoopLabel::User(label.clone()));
                }
            }
        }
        applied(&UntagInames { iname_to_untag: name, tags: Some(OneOrMany(tags)) }.into(), subject)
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
