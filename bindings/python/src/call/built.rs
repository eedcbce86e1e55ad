//! What an executor built for one set of types, for Python to inspect.

use std::sync::Arc;

use pyo3::prelude::*;
use warpwright_ir::Unit;
use warpwright_runtime::executor;

use super::raise;
use crate::record::Model;

/// A kernel with all its types, prepared for one device.
#[pyclass(frozen, module = "warpwright._core")]
pub struct Variant {
    unit: Unit,
    variant: Arc<executor::Variant>,
}

impl Variant {
    pub(super) fn new(unit: &Unit, variant: Arc<executor::Variant>) -> Self {
        Self { unit: unit.with_kernel(variant.kernel().clone()), variant }
    }
}

#[pymethods]
impl Variant {
    /// The unit, with its entry point typed and linearized.
    fn unit(&self) -> Model {
        Model::Unit(self.unit.clone())
    }

    /// The names of the arguments that the kernel stores to.
    fn written(&self) -> Vec<&'static str> {
        let parameters = self.variant.program().parameters.iter();
        parameters
            .filter(|parameter| parameter.is_written)
            .map(|parameter| parameter.name.as_str())
            .collect()
    }

    /// What the host does for one call, as text.
    fn launches(&self) -> String {
        self.variant.describe_launches()
    }

    /// Builds the code, and returns its text.
    fn source(&self) -> PyResult<&str> {
        Ok(&self.variant.code().map_err(raise)?.source().text)
    }

    /// Builds the code, and returns the name and the handle of each function.
    fn functions(&self) -> PyResult<Vec<(&str, usize)>> {
        Ok(self
            .variant
            .code()
            .map_err(raise)?
            .functions()
            .map(|(name, function)| (name, function.handle()))
            .collect())
    }
}

/// C, OpenCL C or CUDA with a terminal's colours.
#[pyfunction]
pub(super) fn highlight(code: &str) -> String {
    warpwright_runtime::highlight::highlight(code)
}
