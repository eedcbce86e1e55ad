//! Setting up and tearing down, and the kernels that are kept in between.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cl3::types::{cl_command_queue, cl_context, cl_uint, cl_ulong};
use warpwright_blas::Blas;
use warpwright_runtime::device::opencl::OpenCl;

use crate::status::{Result, Status};
use crate::values::give;

const VERSION: [cl_uint; 3] = [2, 12, 0];

static IS_SET_UP: AtomicBool = AtomicBool::new(false);

/// The BLAS for one device in one context. It holds a reference to the context.
pub struct Engine {
    pub device: OpenCl,
    pub blas: Blas,
}

pub fn is_set_up() -> bool {
    IS_SET_UP.load(Ordering::Relaxed)
}

/// The engine for the context and the device of `queue`.
///
/// # Safety
/// `queue` must be a command queue.
pub unsafe fn engine_for(queue: cl_command_queue) -> Result<Arc<Engine>> {
    // SAFETY: the caller vouches for the queue.
    let place = unsafe { OpenCl::place_of(queue) }?;
    let mut engines = engines();
    if let Some(known) = engines.iter().find(|engine| engine.device.place() == place) {
        return Ok(known.clone());
    }
    // SAFETY: as above.
    let device = unsafe { OpenCl::from_queue(queue) }?;
    let engine = Arc::new(Engine { blas: Blas::new(Arc::new(device.clone())), device });
    engines.push(engine.clone());
    Ok(engine)
}

fn engines() -> MutexGuard<'static, Vec<Arc<Engine>>> {
    static ENGINES: Mutex<Vec<Arc<Engine>>> = Mutex::new(Vec::new());
    ENGINES.lock().unwrap_or_else(PoisonError::into_inner)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clblasGetVersion(
    major: *mut cl_uint,
    minor: *mut cl_uint,
    patch: *mut cl_uint,
) -> Status {
    for (place, number) in [major, minor, patch].into_iter().zip(VERSION) {
        // SAFETY: the caller passes places for the numbers.
        unsafe { give(place, number) };
    }
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn clblasSetup() -> Status {
    IS_SET_UP.store(true, Ordering::Relaxed);
    Status::SUCCESS
}

/// A call that another thread is still making keeps its engine until it returns.
#[unsafe(no_mangle)]
extern "C" fn clblasTeardown() {
    IS_SET_UP.store(false, Ordering::Relaxed);
    let _released_without_the_lock = std::mem::take(&mut *engines());
}

/// No kernel uses images, so this only hands out a number.
#[unsafe(no_mangle)]
unsafe extern "C" fn clblasAddScratchImage(
    _context: cl_context,
    _width: usize,
    _height: usize,
    status: *mut Status,
) -> cl_ulong {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    let (outcome, image) = match is_set_up() {
        true => (Status::SUCCESS, NEXT.fetch_add(1, Ordering::Relaxed)),
        false => (Status::NOT_INITIALIZED, 0),
    };
    // SAFETY: the caller passes a place for the status, or null.
    unsafe { give(status, outcome) };
    image
}

#[unsafe(no_mangle)]
extern "C" fn clblasRemoveScratchImage(_image: cl_ulong) -> Status {
    if is_set_up() { Status::SUCCESS } else { Status::NOT_INITIALIZED }
}
