//! Profiles of devices and of kernels.

use std::path::PathBuf;

use pyo3::prelude::*;
use warpwright_interpret::Arguments;
use warpwright_ir::Diagnostic;
use warpwright_profile::kernel::{self, Invocation, KernelSource, OPCODES, Sampling};
use warpwright_profile::{DeviceChoice, Listener, Profile, Progress, Report};

use crate::call::find_drivers;
use crate::convert::{Object, from_python, to_host_arrays};
use crate::error::{Error, Result};
use crate::guard::guarded;
use crate::record::UnitArg;
use crate::statistics::entry_of;

/// Adds this file's class and functions to the module.
pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Profiled>()?;
    module.add_function(wrap_pyfunction!(profile_device, module)?)?;
    module.add_function(wrap_pyfunction!(profile_file, module)?)?;
    module.add_function(wrap_pyfunction!(profile_generated, module)?)?;
    module.add_function(wrap_pyfunction!(static_counts, module)?)?;
    module.add_function(wrap_pyfunction!(save_instrumented, module)?)
}

/// A finished profile.
#[pyclass(frozen, module = "warpwright._core")]
pub struct Profiled {
    report: Report,
    json: String,
}

#[pymethods]
impl Profiled {
    fn text(&self) -> String {
        self.report.to_string()
    }

    fn json(&self) -> &str {
        &self.json
    }

    fn page(&self) -> String {
        self.report.to_html()
    }

    fn fragment(&self) -> String {
        self.report.to_html_fragment()
    }
}

#[pyfunction]
fn profile_device(device: &Object<'_>, largest: usize, verbose: bool) -> PyResult<Profiled> {
    guarded(device.py(), || {
        let choice: DeviceChoice = from_python(device)?;
        measure(device.py(), verbose, |to| warpwright_profile::profile_device(&choice, largest, to))
    })
}

#[pyfunction]
fn profile_file(
    source: &Object<'_>,
    call: &Object<'_>,
    sampling: &Object<'_>,
    verbose: bool,
) -> PyResult<Profiled> {
    let py = source.py();
    guarded(py, || {
        let (source, call, sampling): (KernelSource, Invocation, Sampling) =
            (from_python(source)?, from_python(call)?, from_python(sampling)?);
        measure(py, verbose, |listener| kernel::profile_kernel(&source, &call, &sampling, listener))
    })
}

#[pyfunction]
fn profile_generated(
    unit: UnitArg,
    entrypoint: Option<&str>,
    given: &Object<'_>,
    sampling: &Object<'_>,
    verbose: bool,
) -> PyResult<Profiled> {
    let py = given.py();
    guarded(py, || {
        let (entry, sampling): (_, Sampling) =
            (entry_of(&unit.0, entrypoint)?, from_python(sampling)?);
        let given: Arguments = to_host_arrays(given)?;
        measure(py, verbose, |to| kernel::profile_generated(&unit.0, entry, &given, &sampling, to))
    })
}

#[pyfunction]
fn static_counts(source: &Object<'_>) -> PyResult<Vec<(&'static str, u64)>> {
    let py = source.py();
    guarded(py, || {
        let source: KernelSource = from_python(source)?;
        let counts = py.detach(|| source.static_counts())?;
        Ok(OPCODES.into_iter().zip(counts.0.map(|count| count as u64)).collect())
    })
}

#[pyfunction]
fn save_instrumented(source: &Object<'_>, path: PathBuf) -> PyResult<()> {
    let py = source.py();
    guarded(py, || {
        let source: KernelSource = from_python(source)?;
        Ok(py.detach(|| source.save_instrumented(&path))?)
    })
}

/// Runs `work` while other threads may run. Ctrl-C ends it at its next step.
fn measure<P: Profile>(
    py: Python<'_>,
    verbose: bool,
    work: impl FnOnce(Listener<'_>) -> warpwright_ir::Result<P> + Send,
) -> Result<Profiled> {
    find_drivers(py)?;
    let hear = |py: Python<'_>, progress: Progress<'_>| {
        if let (Progress::Note(line), true) = (progress, verbose) {
            py.import("sys")?.getattr("stderr")?.call_method1("write", (format!("{line}\n"),))?;
        }
        py.check_signals()
    };
    let profiled = py.detach(|| {
        let profile = work(&mut |progress| {
            Python::attach(|py| hear(py, progress)).map_err(|it| Diagnostic::from(Error::from(it)))
        })?;
        Ok::<_, Diagnostic>(Profiled { report: profile.report(), json: profile.to_json()? })
    });
    Ok(profiled?)
}
