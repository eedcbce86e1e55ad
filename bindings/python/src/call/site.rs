//! Chooses the device and queue of a call, and keeps an executor for each device.

use std::ffi::c_void;
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use warpwright_ir::{Name, Unit};
use warpwright_runtime::device::cpu::Cpu;
use warpwright_runtime::device::cuda::{Cuda, add_package_folder};
use warpwright_runtime::device::opencl::OpenCl;
use warpwright_runtime::device::{DeviceResult, Queue};
use warpwright_runtime::{Device, Executor, open_device};

use super::classes::Class;
use super::console::Console;
use super::device_arrays::{Home, opencl_handle};
use super::passed::Passed;
use super::raise;

/// Where the user asked an executor to run.
pub(super) enum Choice {
    WhereArraysLive,
    /// On the CPU, through this device's compiler.
    Cpu(Arc<dyn Device>),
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
        let device = unsafe { open(opencl_handle(device)? as *mut c_void) }.map_err(raise)?;
        Ok(Self::OpenCl { device, queue })
    }

    fn named(py: Python<'_>, name: &str) -> PyResult<Self> {
        if !matches!(name, "cpu" | "ispc") {
            find_drivers(py)?;
        }
        if name == "cuda" {
            // Opening a GPU takes memory on it, and the arrays may turn out to be on another.
            return Cuda::count().map(|_| Self::Cuda(None)).map_err(raise);
        }
        let opened = open_device(name).map_err(raise)?;
        let device: &dyn std::any::Any = &*opened;
        let opencl = device
            .downcast_ref::<OpenCl>()
            .map(|device| Self::OpenCl { device: device.clone(), queue: None });
        Ok(opencl
            .or(device.downcast_ref::<Cuda>().map(|gpu| Self::Cuda(Some(gpu.number()))))
            .unwrap_or(Self::Cpu(opened)))
    }
}

/// The device for a name, or for a pyopencl context or queue. `None` is the CPU.
pub fn to_device(device: Option<&Bound<'_, PyAny>>) -> PyResult<Arc<dyn Device>> {
    Ok(match Choice::new(device)? {
        Choice::WhereArraysLive => Arc::new(Cpu::default()),
        Choice::Cpu(device) => device,
        Choice::Cuda(gpu) => Cuda::open(gpu.unwrap_or(0)).map_err(raise)?,
        Choice::OpenCl { device, .. } => Arc::new(device),
    })
}

/// An executor and the device that it is for.
pub(super) struct Site {
    pub(super) executor: Executor,
    pub(super) backend: Backend,
    pub(super) device: DeviceKey,
}

/// Tells devices apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DeviceKey {
    Cpu,
    Cuda(usize),
    /// A context and a device.
    OpenCl(usize, usize),
}

impl DeviceKey {
    pub(super) fn opencl((context, device): (*mut c_void, *mut c_void)) -> Self {
        Self::OpenCl(context as usize, device as usize)
    }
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
        queue: &mut Queue,
    ) -> PyResult<DeviceKey> {
        let home = passed.on_device.map(|(_, home)| home);
        let needs_opencl = passed.queue.is_some() || home == Some(Home::OpenCl);
        match (&self.choice, home.and_then(|home| Some((home, home.gpu()?)))) {
            (Choice::WhereArraysLive | Choice::Cpu(_), None) if !needs_opencl => Ok(DeviceKey::Cpu),
            (Choice::OpenCl { .. } | Choice::WhereArraysLive, None) => {
                self.choose_opencl(py, passed, queue)
            }
            (&Choice::Cuda(chosen), None) if !needs_opencl => {
                Ok(DeviceKey::Cuda(chosen.unwrap_or(0)))
            }
            (&Choice::Cuda(Some(chosen)), Some((_, gpu))) if chosen != gpu => {
                Err(self.misplaced(passed))
            }
            (Choice::Cuda(_) | Choice::WhereArraysLive, Some((home, gpu))) if !needs_opencl => {
                *queue = stream_of(py, home)?;
                Ok(DeviceKey::Cuda(gpu))
            }
            _ => Err(self.misplaced(passed)),
        }
    }

    /// The executor for the device that [`Sites::choose`] found for `passed`.
    pub(super) fn site(
        &self,
        py: Python<'_>,
        device: DeviceKey,
        passed: &Passed<'_, '_>,
    ) -> PyResult<Arc<Site>> {
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(site) = known().iter().find(|site| site.device == device) {
            return Ok(site.clone());
        }
        let (backend, opened) = self.open(py, device, passed)?;
        let executor =
            Executor::for_entrypoint(&self.unit, self.entrypoint, opened).map_err(raise)?;
        let site = Arc::new(Site { executor: executor.within(Arc::new(Console)), backend, device });
        known().push(site.clone());
        Ok(site)
    }

    fn choose_opencl<'py>(
        &self,
        py: Python<'py>,
        passed: &mut Passed<'_, 'py>,
        queue: &mut Queue,
    ) -> PyResult<DeviceKey> {
        if passed.queue.is_none() {
            passed.queue = self.default_queue(py, passed);
        }
        match (&passed.queue, &self.choice) {
            (Some(named), _) if Class::of(named)? == Class::OpenClQueue => {
                find_drivers(py)?;
                let handle = opencl_handle(named)? as *mut c_void;
                // SAFETY: it is a command queue, which `passed` keeps alive for the call.
                unsafe {
                    *queue = Queue::foreign(handle);
                    OpenCl::place_of(handle).map(DeviceKey::opencl).map_err(raise)
                }
            }
            (Some(_), _) => Err(positional_arguments()),
            (None, Choice::OpenCl { device, .. }) if passed.on_device.is_none() => {
                Ok(DeviceKey::opencl(device.place()))
            }
            (None, _) => Err(PyTypeError::new_err(
                "the arrays have no queue: pass one as the first argument",
            )),
        }
    }

    /// The executor's pyopencl queue, or else that of the first device array.
    fn default_queue<'py>(
        &self,
        py: Python<'py>,
        passed: &Passed<'_, 'py>,
    ) -> Option<Bound<'py, PyAny>> {
        if let Choice::OpenCl { queue: Some(queue), .. } = &self.choice {
            return Some(queue.bind(py).clone());
        }
        let (array, _) = passed.array(passed.on_device?.0)?;
        array.getattr(intern!(py, "queue")).ok().filter(|queue| !queue.is_none())
    }

    fn open(
        &self,
        py: Python<'_>,
        device: DeviceKey,
        passed: &Passed<'_, '_>,
    ) -> PyResult<(Backend, Arc<dyn Device>)> {
        let opencl = match (device, &passed.queue, &self.choice) {
            (_, _, Choice::Cpu(chosen)) => return Ok((Backend::Cpu, chosen.clone())),
            (DeviceKey::Cuda(gpu), ..) => {
                find_drivers(py)?;
                let gpu = Cuda::open(gpu).map_err(raise)?;
                return Ok((Backend::Cuda(gpu.clone()), gpu));
            }
            (DeviceKey::OpenCl(..), Some(queue), _) => {
                // SAFETY: choosing the device found it to be a command queue.
                unsafe { OpenCl::from_queue(opencl_handle(queue)? as *mut c_void) }
                    .map_err(raise)?
            }
            (DeviceKey::OpenCl(..), None, Choice::OpenCl { device, .. }) => device.clone(),
            _ => return Ok((Backend::Cpu, Arc::new(Cpu::default()))),
        };
        Ok((Backend::OpenCl(opencl.clone()), Arc::new(opencl)))
    }

    #[cold]
    fn misplaced(&self, passed: &Passed<'_, '_>) -> PyErr {
        let device = match self.choice {
            Choice::Cpu(_) => "the CPU".into(),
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
pub fn find_drivers(py: Python<'_>) -> PyResult<()> {
    static DONE: PyOnceLock<()> = PyOnceLock::new();
    let find = || {
        crate::imports::imported!(py, "warpwright._drivers", "find_drivers")?
            .call0()?
            .extract()
            .map(|folders: Vec<_>| folders.into_iter().for_each(add_package_folder))
    };
    DONE.get_or_try_init(py, find).copied()
}
