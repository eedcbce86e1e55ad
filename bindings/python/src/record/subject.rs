//! Arguments that may be a kernel or a translation unit.

use pyo3::prelude::*;
use warpwright::stages::{completed, has_open_variables};
use warpwright_ir::{Kernel, Unit};

use super::{Model, to_model};
use crate::guard::guarded;

/// A kernel or a unit, to be given back as the same sort.
#[allow(missing_docs)]
pub enum Subject {
    Kernel(Kernel),
    Unit(Unit),
}

/// A kernel, or the only entry point of a unit.
pub struct KernelArg(pub Kernel);

/// A unit, or a kernel as the only entry point of one, [completed](Subject::completed).
pub struct UnitArg(pub Unit);

impl Subject {
    /// The unit, or the one whose only entry point is the kernel.
    pub fn into_unit(self) -> Unit {
        match self {
            Subject::Kernel(kernel) => kernel.into(),
            Subject::Unit(unit) => unit,
        }
    }

    /// The kernel, or those of the unit.
    pub fn kernels(&self) -> impl Iterator<Item = &Kernel> {
        let (own, unit) = match self {
            Subject::Kernel(kernel) => (Some(kernel), None),
            Subject::Unit(unit) => (None, Some(unit)),
        };
        own.into_iter().chain(unit.into_iter().flat_map(Unit::kernels))
    }

    /// The same, with what direct edits left open of its variables inferred.
    pub fn completed(self) -> warpwright_ir::Result<Subject> {
        Ok(match self {
            Subject::Kernel(kernel) if has_open_variables(&kernel) => {
                Subject::Kernel(completed(&kernel)?)
            }
            Subject::Unit(unit) if unit.kernels().any(has_open_variables) => {
                Subject::Unit(unit.map_kernels(completed)?)
            }
            complete => complete,
        })
    }

    /// Replaces the kernel, or each kernel of the unit.
    pub fn map_kernels(
        &self,
        mut change: impl FnMut(&Kernel) -> warpwright_ir::Result<Kernel>,
    ) -> warpwright_ir::Result<Model> {
        match self {
            Subject::Kernel(kernel) => change(kernel).map(Model::Kernel),
            Subject::Unit(unit) => unit.map_kernels(change).map(Model::Unit),
        }
    }

    /// Replaces the unit; a kernel stands in a unit of its own meanwhile.
    pub fn map_unit(
        &self,
        change: impl FnOnce(&Unit) -> warpwright_ir::Result<Unit>,
    ) -> warpwright_ir::Result<Model> {
        match self {
            Subject::Kernel(kernel) => {
                Ok(Model::Kernel(change(&kernel.clone().into())?.default_entrypoint()?.clone()))
            }
            Subject::Unit(unit) => change(unit).map(Model::Unit),
        }
    }
}

impl<'py> FromPyObject<'_, 'py> for Subject {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, 'py, PyAny>) -> PyResult<Subject> {
        Ok(to_model(&value, "a kernel or a translation unit", |model| match model {
            Model::Kernel(kernel) => Some(Subject::Kernel(kernel.clone())),
            Model::Unit(unit) => Some(Subject::Unit(unit.clone())),
            _ => None,
        })?)
    }
}

impl<'py> FromPyObject<'_, 'py> for KernelArg {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, 'py, PyAny>) -> PyResult<KernelArg> {
        match value.extract()? {
            Subject::Kernel(kernel) => Ok(KernelArg(kernel)),
            Subject::Unit(unit) => (unit.default_entrypoint().cloned().map(KernelArg))
                .map_err(|error| crate::error::to_exception(value.py(), &error)),
        }
    }
}

impl<'py> FromPyObject<'_, 'py> for UnitArg {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, 'py, PyAny>) -> PyResult<UnitArg> {
        let subject: Subject = value.extract()?;
        if !subject.kernels().any(has_open_variables) {
            return Ok(UnitArg(subject.into_unit()));
        }
        guarded(value.py(), || Ok(UnitArg(subject.completed()?.into_unit())))
    }
}
