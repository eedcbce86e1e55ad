//! Chooses the device and queue of a call, and keeps an executor for each device.

use std::ffi::c_void;
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use warpwright_ir::{Name, Unit};
use warpwright_runtime::device::cuda::{Cuda, add_package_folder};
use warpwright_runtime::device::opencl::OpenCl;
use warpwright_runtime::device::{DeviceResult, Queue};
use warpwright_runtime::{Device, Executor, open_device};

use super::classes::Class;
use super::console::Console;
use super::device_arrays::{Home, opencl_handle};
use super::passed::Passed;
use super::{helper, raise};

/// Where the user asked an executor to run.
pub(super) enum Choice {
    WhereArraysLive,
    Cpu,
    /// On this GPU, or else on that of the arrays.
    Cuda(Option<usize>),
    /// On the call's queue, or else on this queue or device.
    OpenCl {
        device: OpenCl,
        queue: Option<Py<PyAny>>,
    },
}

impl Choice {
    /// From `None`, a device's name, or a pyopencl context or queue.
    pub(super) fn new(device: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        let Some(device) = device else { return Ok(Self::WhereArraysLive) };
        if let Ok(name) = device.extract::<String>() {
            return Self::named(device.py(), &name);
        }
        let (open, queue): (unsafe fn(*mut c_void) -> DeviceResult<OpenCl>, _) =
            match Class::of(device)? {
                Class::OpenClContext => (OpenCl::from_context, None),
                Class::OpenClQueue => (OpenCl::from_queue, Some(device.clone().unbind())),
                _ => {
                    return Err(PyTypeError::new_err(format!(
                        "{} is neither a device's name nor a pyopencl context or queue",
                        device.repr()?
                    )));
                }
            };
        find_drivers(device.py())?;
        // SAFETY: the handle is of the class that `open` takes.
        Ok(Self::OpenCl {
            device: unsafe { open(opencl_handle(device)? as *mut c_void) }.map_err(raise)?,
            queue,
        })
    }

    fn named(py: Python<'_>, name: &str) -> PyResult<Self> {
        if name == "cpu" {
            return Ok(Self::Cpu);
        }
        find_drivers(py)?;
        if name == "cuda" {
            // Opening a GPU takes memory on it, and the arrays may turn out to be on another.
            return Cuda::count().map(|_| Self::Cuda(None)).map_err(raise);
        }
        let device: Arc<dyn std::any::Any + Send + Sync> = open_device(name).map_err(raise)?;
        let opencl = device
            .downcast_ref::<OpenCl>()
            .map(|device| Self::OpenCl { device: device.clone(), queue: None });
        Ok(opencl
            .or(device.downcast_ref::<Cuda>().map(|gpu| Self::Cuda(Some(gpu.number()))))
            .unwrap_or(Self::Cpu))
    }
}

/// An executor and the device that it is for.
pub(super) struct Site {
    pub(super) executor: Executor,
    pub(super) backend: Backend,
}

pub(super) enum Backend {
    Cpu,
    Cuda(Arc<Cuda>),
    OpenCl(OpenCl),
}

/// The executors of one kernel.
pub(super) struct Sites {
    unit: Unit,
    entrypoint: Name,
    choice: Choice,
    known: Mutex<Vec<Arc<Site>>>,
}

impl Sites {
    pub(super) fn new(unit: Unit, entrypoint: Name, choice: Choice) -> Self {
        Self { unit, entrypoint, choice, known: Mutex::default() }
    }

    pub(super) fn unit(&self) -> &Unit {
        &self.unit
    }

    /// Where the call runs. Fills in its pyopencl queue, if it names none and there is one.
    #[inline]
    pub(super) fn choose<'py>(
        &self,
        py: Python<'py>,
        passed: &mut Passed<'_, 'py>,
    ) -> PyResult<(Arc<Site>, Queue)> {
        let home = passed.on_device.map(|(_, home)| home);
        let needs_opencl = passed.queue.is_some() || home == Some(Home::OpenCl);
        match (&self.choice, home.and_then(Home::gpu)) {
            (Choice::WhereArraysLive | Choice::Cpu, None) if !needs_opencl => {
                Ok((self.cpu()?, Queue::default()))
            }
            (Choice::OpenCl { .. } | Choice::WhereArraysLive, None) => self.opencl(py, passed),
            (&Choice::Cuda(chosen), None) if !needs_opencl => {
                Ok((self.cuda(py, chosen.unwrap_or(0))?, Queue::default()))
            }
            (Choice::Cuda(Some(chosen)), Some(gpu)) if *chosen != gpu => {
                Err(self.misplaced(passed))
            }
            (Choice::Cuda(_) | Choice::WhereArraysLive, Some(gpu)) if !needs_opencl => Ok((
                self.cuda(py, gpu)?,
                home.map_or(Ok(Queue::default()), |home| stream_of(py, home))?,
            )),
            _ => Err(self.misplaced(passed)),
        }
    }

    #[inline]
    fn cpu(&self) -> PyResult<Arc<Site>> {
        self.site(|known| matches!(known, Backend::Cpu), || Ok(Backend::Cpu))
    }

    #[inline]
    fn cuda(&self, py: Python<'_>, gpu: usize) -> PyResult<Arc<Site>> {
        let open =
            || find_drivers(py).and_then(|()| Cuda::open(gpu).map(Backend::Cuda).map_err(raise));
        self.site(|known| matches!(known, Backend::Cuda(device) if device.number() == gpu), open)
    }

    fn opencl<'py>(
        &self,
        py: Python<'py>,
        passed: &mut Passed<'_, 'py>,
    ) -> PyResult<(Arc<Site>, Queue)> {
        let is_at = |place| move |known: &Backend| matches!(known, Backend::OpenCl(device) if device.place() == place);
        let own = if let Choice::OpenCl { device, queue } = &self.choice {
            Some((device, queue))
        } else {
            None
        };
        let of_arrays = || {
            let (array, _) = passed.arrays[passed.on_device?.0].as_ref()?;
            array.getattr(intern!(py, "queue")).ok().filter(|queue| !queue.is_none())
        };
        passed.queue = passed
            .queue
            .clone()
            .or_else(|| Some(own?.1.as_ref()?.bind(py).clone()))
            .or_else(of_arrays);
        let Some(queue) = &passed.queue else {
            let Some((device, _)) = own.filter(|_| passed.on_device.is_none()) else {
                return Err(PyTypeError::new_err(
                    "the arrays have no queue: pass one as the first argument",
                ));
            };
            return Ok((
                self.site(is_at(device.place()), || Ok(Backend::OpenCl(device.clone())))?,
                Queue::default(),
            ));
        };
        if Class::of(queue)? != Class::OpenClQueue {
            return Err(positional_arguments());
        }
        find_drivers(py)?;
        let handle = opencl_handle(queue)? as *mut c_void;
        // SAFETY: it is a command queue, which `passed` keeps alive for the call.
        unsafe {
            let open = || OpenCl::from_queue(handle).map(Backend::OpenCl).map_err(raise);
            Ok((
                self.site(is_at(OpenCl::place_of(handle).map_err(raise)?), open)?,
                Queue::foreign(handle),
            ))
        }
    }

    #[inline]
    fn site(
        &self,
        is_wanted: impl Fn(&Backend) -> bool,
        open: impl FnOnce() -> PyResult<Backend>,
    ) -> PyResult<Arc<Site>> {
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(site) = known().iter().find(|site| is_wanted(&site.backend)) {
            return Ok(site.clone());
        }
        let site = Arc::new(self.new_site(open()?)?);
        known().push(site.clone());
        Ok(site)
    }

    #[cold]
    fn new_site(&self, backend: Backend) -> PyResult<Site> {
        let device: Arc<dyn Device> = match &backend {
            Backend::Cpu => open_device("cpu").map_err(raise)?,
            Backend::Cuda(device) => device.clone(),
            Backend::OpenCl(device) => Arc::new(device.clone()),
        };
        let executor =
            Executor::for_entrypoint(&self.unit, self.entrypoint, device).map_err(raise)?;
        Ok(Site { executor: executor.within(Arc::new(Console)), backend })
    }

    #[cold]
    fn misplaced(&self, passed: &Passed<'_, '_>) -> PyErr {
        let device = match self.choice {
            Choice::Cpu => "the CPU".into(),
            Choice::Cuda(Some(gpu)) => format!("CUDA's GPU {gpu}"),
            Choice::Cuda(None) => "CUDA".into(),
            Choice::OpenCl { .. } | Choice::WhereArraysLive => "OpenCL".into(),
        };
        match passed.on_device {
            Some((slot, _)) => PyTypeError::new_err(format!(
                "`{}` is on another device, but the call runs on {device}",
                passed.name(slot)
            )),
            None => PyTypeError::new_err(format!(
                "an executor for {device} takes no queue, and its arguments go by keyword"
            )),
        }
    }
}

pub(super) fn positional_arguments() -> PyErr {
    PyTypeError::new_err(
        "a kernel takes its arguments by keyword; only a pyopencl queue may come first",
    )
}

/// The package's current stream.
#[inline]
pub(super) fn stream_of(py: Python<'_>, home: Home) -> PyResult<Queue> {
    // SAFETY: the package keeps its current stream alive during the call.
    Ok(unsafe { Queue::foreign(home.current_stream(py)? as *mut c_void) })
}

/// Tells the runtime of the libraries that came with Python packages.
fn find_drivers(py: Python<'_>) -> PyResult<()> {
    static DONE: PyOnceLock<()> = PyOnceLock::new();
    let find = || {
        helper!(py, "find_drivers")?
            .call0()?
            .extract()
            .map(|folders: Vec<_>| folders.into_iter().for_each(add_package_folder))
    };
    DONE.get_or_try_init(py, find).copied()
}
