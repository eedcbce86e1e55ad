//! An array of numbers from any package, with its layout.

use std::ops::Range;

use pyo3::prelude::*;
use warpwright_ir::Type;
use warpwright_runtime::device::Address;
use warpwright_runtime::executor::{ArrayView, Layout, Place};
use warpwright_tune::{Operand, number_type};

use super::classes::Class;
use super::device_arrays::{Axes, Described, Home};
use super::outputs::NewArray;
use super::{numpy, raise};
use crate::convert::Object;

pub(super) struct Array<'py> {
    pub(super) object: Object<'py>,
    pub(super) operand: Operand,
    pub(super) place: Place,
    pub(super) home: Home,
    pub(super) is_writable: bool,
}

impl<'py> Array<'py> {
    pub(super) fn of(object: Object<'py>, axes: &mut Axes) -> PyResult<Self> {
        let described = match Class::of(&object)? {
            Class::NumpyArray => None,
            Class::OpenClArray => Some(Described::opencl(&object, axes)?),
            Class::Cupy => Some(Described::cupy(&object, axes)?),
            Class::Torch => Some(Described::torch(&object, axes)?),
            _ => return Err(crate::error::expected("an array", &object).into()),
        };
        let (view, home) = match described {
            Some(described) => (described.view(axes), described.home),
            // SAFETY: it is a numpy array, and the view is copied before any Python code runs.
            None => (unsafe { numpy::view(&object) }?, Home::Numpy),
        };
        let ArrayView { dtype, shape, strides, place, is_writable, .. } = view;
        let layout = Layout {
            shape: shape.into(),
            strides: strides.into(),
            item_bytes: dtype.size().unwrap_or(1),
        };
        let dtype = number_type(dtype).map_err(raise)?;
        let alignment = dtype.precision().unwrap_or(dtype).size();
        let is_aligned = !matches!(place, Place::Host(address) if address % alignment != 0);
        if !is_aligned || layout.strides.iter().any(|stride| stride % dtype.size() as isize != 0) {
            return Err(crate::error::value_error("an array's elements are not aligned").into());
        }
        Ok(Array { operand: Operand { dtype, layout }, object, place, home, is_writable })
    }

    pub(super) fn new(
        py: Python<'py>,
        operand: &Operand,
        home: Home,
        queue: Option<&Object<'py>>,
        axes: &mut Axes,
    ) -> PyResult<Self> {
        let (dtype, layout) = (Type::from(operand.dtype), &operand.layout);
        let new = NewArray { dtype, layout, storage: None, home, queue, allocator: None };
        let (object, place) = new.allocate(py, axes)?;
        Ok(Array { object, operand: operand.clone(), place, home, is_writable: true })
    }

    pub(super) fn view<'a>(&self, layout: &'a Layout) -> ArrayView<'a> {
        let Array { place, is_writable, .. } = *self;
        let (shape, strides) = (&layout.shape[..], &layout.strides[..]);
        ArrayView {
            dtype: self.operand.dtype.into(),
            shape,
            strides,
            place,
            is_writable,
            may_repack: false,
        }
    }

    pub(super) fn may_overlap(&self, other: &Array) -> bool {
        let ((memory, own), (other_memory, others)) = (self.bytes(), other.bytes());
        memory == other_memory && own.start < others.end && others.start < own.end
    }

    /// Its OpenCL buffer, or zero, and the range that its elements span there.
    pub(super) fn bytes(&self) -> (usize, Range<usize>) {
        let (memory, start) = match self.place {
            Place::Host(address) | Place::Device(Address::Pointer(address)) => (0, address),
            Place::Device(Address::Object { handle, offset }) => (handle, offset),
        };
        let extent = self.operand.layout.extent();
        (memory, start.wrapping_add_signed(extent.start)..start.wrapping_add_signed(extent.end))
    }
}
