//! Orders a call after pyopencl's events, and gives pyopencl the call's own.

use std::ffi::c_void;

use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyList;
use warpwright_runtime::device::Queue;
use warpwright_runtime::device::opencl::{Event, OpenCl};
use warpwright_runtime::executor::Plan;

use super::device_arrays::{Home, opencl_handle};
use super::passed::Passed;
use super::raise;
use crate::imports::imported;

/// Makes `queue` wait for `wait_for` and for the events of the arrays.
pub(super) fn wait_for_events(
    passed: &Passed<'_, '_>,
    plan: &Plan,
    queue: &mut Queue,
) -> PyResult<()> {
    for array in plan.arrays().iter().filter_map(|array| opencl_array(passed, array.slot)) {
        wait_for_array(array, queue)?;
    }
    passed
        .wait_for
        .iter()
        .try_for_each(|events| events.try_iter()?.try_for_each(|event| wait_for(&event?, queue)))
}

/// Makes `queue` wait for the events of a pyopencl array.
pub(super) fn wait_for_array(array: &Bound<'_, PyAny>, queue: &mut Queue) -> PyResult<()> {
    events_of(array)?.iter().try_for_each(|event| wait_for(&event, queue))
}

fn wait_for(event: &Bound<'_, PyAny>, queue: &mut Queue) -> PyResult<()> {
    if !event.is_instance(event_class(event.py())?)? {
        return Err(PyTypeError::new_err(format!(
            "`wait_for` takes pyopencl events, not {}",
            event.repr()?
        )));
    }
    // SAFETY: it is an event, which its Python object keeps alive.
    queue.wait_for(unsafe { Event::retain(opencl_handle(event)? as *mut c_void) }.map_err(raise)?);
    Ok(())
}

/// The event of the work on `queue`, which the arrays that it changes are told of.
pub(super) fn record_event<'py>(
    py: Python<'py>,
    device: &OpenCl,
    passed: &Passed<'_, 'py>,
    plan: &Plan,
    queue: &mut Queue,
) -> PyResult<Bound<'py, PyAny>> {
    let changed = plan.arrays().iter().filter(|array| array.is_written || array.is_missing);
    record(py, device, changed.filter_map(|array| opencl_array(passed, array.slot)), queue)
}

/// The event of the work on `queue`, which these pyopencl arrays are told of.
pub(super) fn record<'a, 'py: 'a>(
    py: Python<'py>,
    device: &OpenCl,
    changed: impl Iterator<Item = &'a Bound<'py, PyAny>>,
    queue: &mut Queue,
) -> PyResult<Bound<'py, PyAny>> {
    let (ours, class) = (device.completion(queue).map_err(raise)?, event_class(py)?);
    let event =
        class.call_method1(intern!(py, "from_int_ptr"), (ours.into_raw() as isize, false))?;
    for array in changed {
        let events = events_of(array)?;
        // Ours comes after the array's events, so it stands for them. Other classes also keep host memory alive.
        if events.iter().all(|earlier| earlier.is_exact_instance(class)) {
            events.del_slice(0, events.len())?;
            events.append(&event)?;
        } else {
            array.call_method1(intern!(py, "add_event"), (&event,))?;
        }
    }
    Ok(event)
}

fn opencl_array<'a, 'py>(
    passed: &'a Passed<'_, 'py>,
    slot: usize,
) -> Option<&'a Bound<'py, PyAny>> {
    passed.array(slot).filter(|(_, home)| *home == Home::OpenCl).map(|(array, _)| array)
}

fn events_of<'py>(array: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
    Ok(array.getattr(intern!(array.py(), "events"))?.cast_into()?)
}

fn event_class(py: Python<'_>) -> PyResult<&Bound<'_, PyAny>> {
    imported!(py, "pyopencl", "Event")
}
