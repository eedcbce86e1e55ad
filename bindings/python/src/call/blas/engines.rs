//! The BLAS of each device, and the running of a call in the order of its package's work.

use std::ffi::c_void;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use warpwright::blas::{Blas, Call, Queue};
use warpwright_runtime::device::cpu::Cpu;
use warpwright_runtime::device::cuda::Cuda;
use warpwright_runtime::device::opencl::OpenCl;
use warpwright_runtime::{Device, trace};

use super::super::classes::Class;
use super::super::device_arrays::opencl_handle;
use super::super::site::{DeviceKey, stream_of};
use super::super::{events, find_drivers, raise};
use super::operands::Operands;
use crate::convert::Object;
use crate::error::expected;

/// A call on the CPU with more elements in an array lets other Python threads run.
const MOST_WITH_THE_LOCK: usize = 1 << 12;

fn engines() -> MutexGuard<'static, Vec<(DeviceKey, Arc<Blas>)>> {
    static ENGINES: Mutex<Vec<(DeviceKey, Arc<Blas>)>> = Mutex::new(Vec::new());
    ENGINES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Releases the BLAS's kernels, and the OpenCL contexts that they hold.
#[pyfunction]
pub fn forget_blas_kernels() {
    let _dropped_without_the_lock = std::mem::take(&mut *engines());
}

/// The BLAS of the device on which these arrays live.
pub(super) fn for_operands(py: Python<'_>, operands: &Operands<'_>) -> PyResult<Arc<Blas>> {
    if let Some(queue) = &operands.queue {
        let handle = queue_handle(queue)?;
        find_drivers(py)?;
        // SAFETY: it is a command queue, which Python keeps alive.
        return unsafe {
            let key = DeviceKey::opencl(OpenCl::place_of(handle).map_err(raise)?);
            engine(key, || Ok(Arc::new(OpenCl::from_queue(handle).map_err(raise)?)))
        };
    }
    match operands.home.gpu() {
        Some(gpu) => engine(DeviceKey::Cuda(gpu), || {
            Ok(find_drivers(py).and_then(|()| Cuda::open(gpu).map_err(raise))? as _)
        }),
        None => engine(DeviceKey::Cpu, || Ok(Arc::new(Cpu::default()))),
    }
}

/// Does `call`, whose operands are these arrays, on their BLAS.
pub(super) fn run(
    py: Python<'_>,
    blas: &Blas,
    call: &Call,
    operands: &Operands<'_>,
) -> PyResult<()> {
    if let Some(queue) = &operands.queue {
        return run_on_opencl(blas, call, operands, queue);
    }
    let (mut queue, is_long) = if operands.home.is_host() {
        let elements =
            operands.arrays.iter().map(|(_, it)| it.operand.layout.shape.iter().product());
        (Queue::default(), elements.max().is_some_and(|most: usize| most > MOST_WITH_THE_LOCK))
    } else {
        (stream_of(py, operands.home)?, false)
    };
    // SAFETY: the operands are the arrays', which are kept alive, and no output overlaps another operand.
    let mut run = || unsafe { blas.enqueue(call, &mut queue) };
    if is_long || trace::is_on() { py.detach(run) } else { run() }.map_err(raise)
}

fn run_on_opencl(
    blas: &Blas,
    call: &Call,
    operands: &Operands<'_>,
    named: &Object<'_>,
) -> PyResult<()> {
    let py = named.py();
    // SAFETY: it is a command queue, which Python keeps alive.
    let queue = &mut unsafe { Queue::foreign(opencl_handle(named)? as *mut c_void) };
    operands
        .arrays
        .iter()
        .try_for_each(|(_, array)| events::wait_for_array(&array.object, queue))?;
    // SAFETY: the arrays fit their buffers, which are kept alive, and no output overlaps another operand.
    py.detach(|| unsafe { blas.enqueue(call, queue) }).map_err(raise)?;
    let device: &dyn std::any::Any = &**blas.device();
    let changed = operands.arrays.iter().filter(|(slot, _)| call.writes(*slot));
    let changed = changed.map(|(_, array)| &array.object);
    device.downcast_ref().map_or(Ok(()), |it| events::record(py, it, changed, queue).map(drop))
}

fn queue_handle(queue: &Object<'_>) -> PyResult<*mut c_void> {
    match Class::of(queue)? {
        Class::OpenClQueue => Ok(opencl_handle(queue)? as *mut c_void),
        _ => Err(expected("a pyopencl queue", queue).into()),
    }
}

fn engine(key: DeviceKey, open: impl FnOnce() -> PyResult<Arc<dyn Device>>) -> PyResult<Arc<Blas>> {
    if let Some((_, known)) = engines().iter().find(|(known, _)| *known == key) {
        return Ok(known.clone());
    }
    let blas = Arc::new(Blas::new(open()?));
    engines().push((key, blas.clone()));
    Ok(blas)
}
