//! Allocates what a call left out, and collects what it returns.

use std::ops::Range;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use warpwright_ir::{Name, Type};
use warpwright_runtime::executor::{Layout, Place, Plan};

use super::device_arrays::{Axes, Described, Home, opencl_address};
use super::helper;
use super::numpy::{self, Numpy};
use super::passed::Passed;

/// Allocates the missing arrays. Returns the temporaries that came from the call's allocator.
#[inline]
pub(super) fn allocate<'py>(
    py: Python<'py>,
    passed: &mut Passed<'_, 'py>,
    plan: &Plan,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    for array in plan.arrays().iter().filter(|array| array.is_missing) {
        let home = home_of_outputs(passed)?;
        let new = NewArray {
            dtype: array.dtype,
            layout: &array.layout,
            storage: (!array.is_plain).then_some(&array.extent),
            home,
            queue: passed.queue.as_ref(),
            allocator: passed.allocator.as_ref(),
        };
        let (object, place) = new.allocate(py, passed.axes)?;
        passed.call.supply(array.slot, place);
        passed.hold(array.slot, object, home);
    }
    let Some(allocator) = &passed.allocator else { return Ok(Vec::new()) };
    let temporary = |&bytes: &usize| {
        let memory =
            if bytes == 0 { py.None().into_bound(py) } else { allocator.call1((bytes,))? };
        passed.call.supply_temporary(opencl_address(&memory)?);
        Ok(memory)
    };
    plan.temporary_bytes().iter().map(temporary).collect()
}

/// The outputs as a tuple, or as a dict.
#[inline]
pub(super) fn collect<'py>(
    py: Python<'py>,
    passed: &Passed<'_, 'py>,
    plan: &Plan,
    by_name: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let output = |&(_, slot): &(Name, usize)| passed.array(slot).map(|(array, _)| array);
    let outputs = plan.variant().outputs();
    let mut values = match outputs {
        [only] => (output(only),).into_pyobject(py)?,
        _ => PyTuple::new(py, outputs.iter().map(output))?,
    };
    if passed.out_host == Some(true) && passed.on_device.is_some() {
        values = helper!(py, "on_host")?.call1((values, &passed.queue))?.cast_into()?;
    }
    if !by_name {
        return Ok(values.into_any());
    }
    let named = PyDict::new(py);
    outputs
        .iter()
        .zip(values)
        .try_for_each(|((name, _), value)| named.set_item(name.as_str(), value))?;
    Ok(named.into_any())
}

#[inline]
fn home_of_outputs(passed: &Passed<'_, '_>) -> PyResult<Home> {
    let on_device = passed.on_device.map(|(_, home)| home);
    let on_queue = passed.queue.is_some().then_some(Home::OpenCl);
    match passed.out_host {
        Some(true) => Ok(passed.on_host.unwrap_or(Home::Numpy)),
        Some(false) => on_device.or(on_queue).ok_or_else(|| {
            PyValueError::new_err("`out_host=False` needs a queue or a device array")
        }),
        None => Ok(on_device.or(passed.on_host).or(on_queue).unwrap_or(Home::Numpy)),
    }
}

/// An array to make, with the package `home`.
pub(super) struct NewArray<'a, 'py> {
    pub(super) dtype: Type,
    pub(super) layout: &'a Layout,
    /// Its bytes relative to element zero, unless it is dense in C order.
    pub(super) storage: Option<&'a Range<isize>>,
    pub(super) home: Home,
    pub(super) queue: Option<&'a Bound<'py, PyAny>>,
    pub(super) allocator: Option<&'a Bound<'py, PyAny>>,
}

impl<'py> NewArray<'_, 'py> {
    #[inline]
    pub(super) fn allocate(
        &self,
        py: Python<'py>,
        axes: &mut Axes,
    ) -> PyResult<(Bound<'py, PyAny>, Place)> {
        match (self.home, self.storage) {
            (Home::Numpy, None) => Numpy::get(py)?.empty(py, self.dtype, &self.layout.shape),
            _ => self.allocate_in_python(py, axes),
        }
    }

    fn allocate_in_python(
        &self,
        py: Python<'py>,
        axes: &mut Axes,
    ) -> PyResult<(Bound<'py, PyAny>, Place)> {
        let NewArray { layout, home, queue, allocator, .. } = *self;
        let (shape, strides) =
            (PyTuple::new(py, &layout.shape)?, PyTuple::new(py, &layout.strides)?);
        let storage = self.storage.map(|extent| (extent.len(), -extent.start, &strides));
        let dtype = || Numpy::get(py)?.dtype(py, self.dtype);
        let object = match home {
            Home::Numpy => helper!(py, "new_numpy_array")?.call1((shape, dtype()?, storage))?,
            Home::OpenCl => helper!(py, "new_opencl_array")?.call1((
                shape,
                dtype()?,
                &strides,
                storage,
                queue,
                allocator,
            ))?,
            Home::Cupy(gpu) => {
                helper!(py, "new_cupy_array")?.call1((shape, dtype()?, storage, gpu))?
            }
            Home::Torch(_) | Home::TorchOnHost => helper!(py, "new_tensor")?.call1((
                shape,
                self.dtype.to_string(),
                storage,
                home.gpu(),
            ))?,
        };
        let place = match home {
            // SAFETY: the helper made a numpy array.
            Home::Numpy => unsafe { numpy::view(&object) }?.place,
            Home::OpenCl => Described::opencl(&object, axes)?.place,
            Home::Cupy(_) => Described::cupy(&object, axes)?.place,
            Home::Torch(_) | Home::TorchOnHost => Described::torch(&object, axes)?.place,
        };
        Ok((object, place))
    }
}
