//! `explain`, and the forms of its result.

use pyo3::prelude::*;
use warpwright_interpret::Arguments;
use warpwright_profile::{Explanation, Measure};

use crate::call::to_device;
use crate::convert::{Object, to_host_arrays};
use crate::guard::guarded;
use crate::record::UnitArg;
use crate::statistics::entry_of;

/// Adds this file's class to the module.
pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Explained>()
}

/// What a kernel costs on a device.
#[pyclass(frozen, module = "warpwright._core")]
pub struct Explained(Explanation);

#[pymethods]
impl Explained {
    #[new]
    fn new(
        unit: UnitArg,
        entrypoint: Option<&str>,
        device: Option<&Object<'_>>,
        given: &Object<'_>,
        run: bool,
        remeasure: bool,
    ) -> PyResult<Explained> {
        let (py, device) = (given.py(), to_device(device)?);
        guarded(py, || {
            let (entry, measure) = (entry_of(&unit.0, entrypoint)?, Measure::new(run, remeasure));
            let given: Arguments = to_host_arrays(given)?;
            Ok(Explained(
                py.detach(|| warpwright_profile::explain(&unit.0, entry, &device, given, measure))?,
            ))
        })
    }

    fn text(&self) -> String {
        self.0.report().to_string()
    }

    fn json(&self, py: Python<'_>) -> PyResult<String> {
        guarded(py, || Ok(self.0.to_json()?))
    }

    fn page(&self) -> String {
        self.0.report().to_html()
    }

    fn fragment(&self) -> String {
        self.0.report().to_html_fragment()
    }
}
