//! The BLAS of each device, and the running of a call in the order of its package's work.

use std::ffi::c_void;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use warpwright::blas::{Address, Blas, Call, Queue};
use warpwright_runtime::device::cpu::Cpu;
use warpwright_runtime::device::cuda::Cuda;
use warpwright_runtime::device::opencl::OpenCl;
use warpwright_runtime::{Device, trace};

use super::super::classes::Class;
use super::super::device_arrays::opencl_handle;
use super::super::site::{DeviceKey, stream_of};
use super::super::{events, find_drivers, raise};
use super::operands::{Operands, refusal};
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

/// Does `call`, whose operands are these arrays, where they live.
pub(super) fn run(py: Python<'_>, call: &Call, operands: &Operands<'_>) -> PyResult<()> {
    if let Some(queue) = &operands.queue {
        return run_on_opencl(call, operands, queue);
    }
    let (blas, mut queue, is_long) = match operands.home.gpu() {
        Some(gpu) => {
            let open = || Ok(find_drivers(py).and_then(|()| Cuda::open(gpu).map_err(raise))? as _);
            (engine(DeviceKey::Cuda(gpu), open)?, stream_of(py, operands.home)?, false)
        }
        None => {
            let elements =
                operands.arrays.iter().map(|(_, it)| it.operand.layout.shape.iter().product());
            let is_long = elements.max().is_some_and(|most: usize| most > MOST_WITH_THE_LOCK);
            let blas = engine(DeviceKey::Cpu, || Ok(Arc::new(Cpu::default())))?;
            (blas, Queue::default(), is_long)
        }
    };
    // SAFETY: the operands are the arrays', which are kept alive, and no output overlaps another operand.
    let mut run = || unsafe { blas.enqueue(call, &mut queue) };
    if is_long || trace::is_on() { py.detach(run) } else { run() }.map_err(raise)
}

fn run_on_opencl(call: &Call, operands: &Operands<'_>, named: &Object<'_>) -> PyResult<()> {
    if Class::of(named)? != Class::OpenClQueue {
        return Err(expected("a pyopencl queue", named).into());
    }
    let (py, handle) = (named.py(), opencl_handle(named)? as *mut c_void);
    find_drivers(py)?;
    // SAFETY: it is a command queue, and the arrays' buffers are memory objects. Python keeps them alive.
    unsafe {
        let key = DeviceKey::opencl(OpenCl::place_of(handle).map_err(raise)?);
        let blas = engine(key, || Ok(Arc::new(OpenCl::from_queue(handle).map_err(raise)?)))?;
        let queue = &mut Queue::foreign(handle);
        for (slot, array) in &operands.arrays {
            if let Address::Object { handle: buffer @ 1.., .. } = call[*slot].address
                && blas.device().inspect(buffer).map_err(raise)?.is_none()
            {
                return Err(refusal(*slot, "belongs to another context than the queue"));
            }
            events::wait_for_array(&array.object, queue)?;
        }
        py.detach(|| blas.enqueue(call, queue)).map_err(raise)?;
        let device: &dyn std::any::Any = &**blas.device();
        let changed = operands.arrays.iter().filter(|(slot, _)| call.writes(*slot));
        let changed = changed.map(|(_, array)| &array.object);
        device.downcast_ref().map_or(Ok(()), |it| events::record(py, it, changed, queue).map(drop))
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
