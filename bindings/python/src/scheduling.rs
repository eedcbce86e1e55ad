//! `auto_schedule`, the candidates behind it, and how worker processes start.

use std::path::PathBuf;
use std::process::Command;

use pyo3::prelude::*;
use pyo3::types::PyBool;
use warpwright_interpret::Arguments;
use warpwright_ir::{Diagnostic, Name, NameSet};
use warpwright_runtime::worker::Launcher;
use warpwright_tune::{Machine, Request, Store, auto_schedule, candidates, choose};

use crate::call::to_device;
use crate::convert::{Object, to_host_arrays, to_name_set};
use crate::error::{Error, Result, value_error};
use crate::guard::guarded;
use crate::imports::imported;
use crate::record::{Model, UnitArg};

/// Adds this file's classes and functions to the module.
pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let check_interrupt = || in_python(|py| Ok(py.check_signals()?));
    Launcher { command: worker_command, check_interrupt }.install();
    module.add_function(wrap_pyfunction!(describe_machine, module)?)?;
    module.add_class::<ScheduleRequest>()
}

fn worker_command() -> warpwright_ir::Result<Command> {
    in_python(|py| {
        let (program, arguments): (PathBuf, Vec<String>) =
            imported!(py, "warpwright._worker", "command")?.call0()?.extract()?;
        let mut command = Command::new(program);
        command.args(arguments);
        Ok(command)
    })
}

fn in_python<T>(work: impl FnOnce(Python<'_>) -> Result<T>) -> warpwright_ir::Result<T> {
    Python::attach(work).map_err(Diagnostic::from)
}

/// What recipes know of a device, as JSON.
#[pyfunction]
#[pyo3(signature = (device, /))]
fn describe_machine(py: Python<'_>, device: Option<&Object<'_>>) -> PyResult<String> {
    let machine = Machine::of(&*to_device(device)?);
    guarded(py, || Ok(serde_json::to_string(&machine).map_err(Diagnostic::bug)?))
}

/// A kernel, a machine and sizes.
#[pyclass(frozen, module = "warpwright._core")]
pub struct ScheduleRequest {
    pub(crate) request: Request,
    pub(crate) given: Arguments,
}

#[pymethods]
impl ScheduleRequest {
    #[new]
    fn new(
        unit: UnitArg,
        entrypoint: Option<&str>,
        machine: &str,
        given: &Object<'_>,
        fix_sizes: &Object<'_>,
        store: Option<PathBuf>,
    ) -> PyResult<Self> {
        guarded(given.py(), || {
            let (UnitArg(mut unit), machine) = (unit, serde_json::from_str::<Machine>(machine));
            let machine =
                machine.map_err(|error| value_error(format!("not a machine: {error}")))?;
            if let Some(name) = entrypoint {
                unit.entrypoints = [unit.kernel(Name::new(name))?.name].into();
            }
            let fixed = match fix_sizes.cast::<PyBool>() {
                Ok(all) => (!all.is_true()).then(NameSet::new),
                Err(_) => Some(to_name_set(fix_sizes)?),
            };
            let given: Arguments = to_host_arrays(given)?;
            let mut request = Request::for_arguments(&unit, &machine, &given, fixed.as_ref())?;
            request.store = store.map(Store::at).or(request.store);
            Ok(ScheduleRequest { request, given })
        })
    }

    /// The kernel that a user's own steps start from.
    fn written(&self) -> Model {
        Model::Unit(self.request.written.clone())
    }

    /// The kernel under the best schedule.
    fn schedule(&self, py: Python<'_>) -> PyResult<Model> {
        guarded(py, || Ok(Model::Unit(auto_schedule(&self.request)?.unit)))
    }

    /// The title, the reason and the kernel of each candidate that fits the machine, best first.
    fn candidates(&self, py: Python<'_>) -> PyResult<Vec<(String, String, Model)>> {
        guarded(py, || {
            let mut request = self.request.clone();
            request.is_search = true;
            let fitting =
                candidates(&request).into_iter().flat_map(|it| choose(&request, vec![it]));
            let row = |it: warpwright_tune::Scheduled| {
                (it.choice.chosen.title(), it.candidate.reason, Model::Unit(it.unit))
            };
            Ok::<_, Error>(fitting.map(row).collect())
        })
    }
}
