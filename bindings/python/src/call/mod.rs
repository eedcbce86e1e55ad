//! Calls kernels from Python.
//!
//! A repeated call allocates nothing but its results: it finds keywords by address, reads numpy's
//! structs directly, and reuses the runtime's plan.

// Arrays, queues and events cross the boundary as raw handles.
#![allow(unsafe_code)]

mod arrays;
mod blas;
mod built;
mod classes;
mod console;
mod device_arrays;
mod dlpack;
mod einsum;
mod events;
mod numpy;
mod outputs;
mod passed;
mod site;

use std::sync::{Arc, Mutex};

use device_arrays::Axes;
pub use einsum::forget_einsum_plans;
use passed::{Keywords, Passed};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
pub use site::find_drivers;
pub use site::to_device;
use site::{Backend, Choice, Site, Sites, stream_of};
use warpwright_ir::{Diagnostic, Name};
use warpwright_runtime::device::Queue;
use warpwright_runtime::executor::{Call, Frame, Plan, Signature};

use crate::error::{Error, type_error};
use crate::record::UnitArg;

/// Adds the executor's classes to the module.
pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(built::highlight, module)?)?;
    module.add_function(wrap_pyfunction!(einsum::einsum, module)?)?;
    module.add_function(wrap_pyfunction!(einsum::einsum_kernels, module)?)?;
    module.add_function(wrap_pyfunction!(blas::forget_blas_kernels, module)?)?;
    module.add_class::<blas::BlasRoutine>()?;
    module.add_class::<Executor>()?;
    module.add_class::<built::Variant>()
}

/// Runs one entry point of a unit. It compiles once for each device and set of argument types.
#[pyclass(frozen, subclass, module = "warpwright._core")]
pub struct Executor {
    keywords: Keywords,
    sites: Sites,
    returns_dict: bool,
    workspace: Mutex<Workspace>,
}

/// What one call leaves for the next.
struct Workspace {
    call: Call,
    axes: Axes,
    frame: Frame,
    last: Option<(Arc<Site>, Arc<Plan>)>,
}

impl Workspace {
    fn new(signature: &Signature) -> Self {
        Self {
            call: Call::new(signature),
            axes: Axes::default(),
            frame: Frame::default(),
            last: None,
        }
    }
}

#[pymethods]
impl Executor {
    #[new]
    #[pyo3(signature = (unit, entrypoint=None, device=None))]
    fn new(
        py: Python<'_>,
        unit: UnitArg,
        entrypoint: Option<&str>,
        device: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let UnitArg(unit) = unit;
        let kernel = entrypoint
            .map_or_else(|| unit.default_entrypoint(), |name| unit.kernel(name.into()))
            .map_err(raise)?;
        let signature = Signature::of(kernel).map_err(raise)?;
        Ok(Self {
            workspace: Mutex::new(Workspace::new(&signature)),
            keywords: Keywords::new(py, signature),
            returns_dict: kernel.settings.options.return_dict,
            sites: Sites::new(unit.clone(), kernel.name, Choice::new(device)?),
        })
    }

    /// Runs the kernel, and returns its event (or None) and its outputs.
    #[pyo3(signature = (*args, **kwargs))]
    fn __call__<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        self.call_with(args.py(), |passed| {
            match args.len() {
                0 => {}
                1 => passed.queue = Some(args.get_item(0)?).filter(|queue| !queue.is_none()),
                _ => return Err(site::positional_arguments()),
            }
            kwargs.map_or(Ok(()), |kwargs| passed.read(&self.keywords, kwargs))
        })
    }

    /// The types that these arguments give to those of the kernel that have none.
    fn _open_types<'py>(&self, arguments: &Bound<'py, PyDict>) -> PyResult<Bound<'py, PyDict>> {
        let (py, signature) = (arguments.py(), &self.keywords.signature);
        let Workspace { call, axes, .. } = &mut Workspace::new(signature);
        let mut passed = Passed::new(signature, call, axes);
        passed.read(&self.keywords, arguments)?;
        let types = PyDict::new(py);
        for (argument, given) in signature.arguments().iter().zip(signature.open_types(passed.call))
        {
            if let Some(given) = given {
                types.set_item(
                    argument.name.as_str(),
                    crate::convert::from_loopy_type(py, given)?,
                )?;
            }
        }
        Ok(types)
    }

    /// The kernel with these types, for the device of a call that passes no arrays.
    fn _variant(&self, types: &Bound<'_, PyDict>) -> PyResult<built::Variant> {
        let signature = &self.keywords.signature;
        let mut open = vec![None; signature.arguments().len()];
        for (name, given) in types {
            let given = crate::convert::to_open_type(&given)?;
            for slot in signature.slots(Name::new(name.extract()?)).map_err(raise)? {
                open[slot] = given.filter(|_| signature.arguments()[slot].dtype.is_none());
            }
        }
        let (py, Workspace { call, axes, .. }) = (types.py(), &mut Workspace::new(signature));
        let passed = &mut Passed::new(signature, call, axes);
        let site =
            self.sites.site(py, self.sites.choose(py, passed, &mut Queue::default())?, passed)?;
        Ok(built::Variant::new(self.sites.unit(), site.executor.variant(&open).map_err(raise)?))
    }
}

impl Executor {
    /// Runs the kernel on the arguments that `pass` supplies.
    #[inline]
    fn call_with<'py>(
        &self,
        py: Python<'py>,
        pass: impl FnOnce(&mut Passed<'_, 'py>) -> PyResult<()>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let (mut kept, mut fresh) = (self.workspace.try_lock(), None);
        let Workspace { call, axes, frame, last } = match &mut kept {
            Ok(workspace) => &mut **workspace,
            // Another thread is in a long call.
            Err(_) => fresh.insert(Workspace::new(&self.keywords.signature)),
        };
        let queue = &mut Queue::default();
        let passed = &mut Passed::new(&self.keywords.signature, call, axes);
        pass(passed)?;
        let device = self.sites.choose(py, passed, queue)?;
        let (site, plan) = match last {
            Some(same) if same.0.device == device && same.1.serves(passed.call) => same,
            _ => {
                let site = self.sites.site(py, device, passed)?;
                let plan = site.executor.plan(passed.call).map_err(raise)?;
                last.insert((site, plan))
            }
        };
        let _temporaries = outputs::allocate(py, passed, plan)?;
        let event = run_in_order(py, site, plan, passed, frame, queue)?;
        (event, outputs::collect(py, passed, plan, self.returns_dict)?).into_pyobject(py)
    }
}

/// Runs the call after the work that its arrays wait for, and returns its OpenCL event.
#[inline]
fn run_in_order<'py>(
    py: Python<'py>,
    site: &Site,
    plan: &Plan,
    passed: &Passed<'_, 'py>,
    frame: &mut Frame,
    queue: &mut Queue,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let may_wait = || passed.on_host.is_some() || warpwright_runtime::trace::is_on();
    let blocks = plan.is_long() || !matches!(site.backend, Backend::Cpu) && may_wait();
    let mut run = |queue: &mut Queue| {
        let call = &*passed.call;
        // SAFETY: the plan is this call's, and `passed` keeps its arrays alive. Their packages order
        // the reuse of memory after the work on their queues.
        let mut run = || unsafe { plan.run(call, frame, queue) };
        if blocks { py.detach(run) } else { run() }.map_err(raise)
    };
    match (&site.backend, passed.other_package) {
        (Backend::OpenCl(device), _) => {
            events::wait_for_events(passed, plan, queue)?;
            run(queue)?;
            passed
                .queue
                .as_ref()
                .map(|_| events::record_event(py, device, passed, plan, queue))
                .transpose()
        }
        _ if passed.wait_for.is_some() || passed.allocator.is_some() => {
            Err(type_error("`wait_for` and `allocator` are for calls on OpenCL").into())
        }
        (Backend::Cuda(device), Some(package)) => {
            let other = stream_of(py, package)?;
            device.order_after(queue, &other).map_err(raise)?;
            run(queue)?;
            device.order_after(&other, queue).map_err(raise).map(|()| None)
        }
        _ => run(queue).map(|()| None),
    }
}

/// A Python function that uses an array package.
macro_rules! helper {
    ($py:expr, $name:literal) => {
        crate::imports::imported!($py, "warpwright.target._arrays", $name)
    };
}

use helper;

#[cold]
fn raise(error: impl Into<Diagnostic>) -> PyErr {
    Error::from(error.into()).into()
}
