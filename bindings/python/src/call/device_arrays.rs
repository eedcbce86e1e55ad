//! Reads the arrays of pyopencl, CuPy and torch, and finds the streams of the last two.

use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};
use smallvec::SmallVec;
use warpwright_ir::{Scalar, Type};
use warpwright_runtime::device::Address;
use warpwright_runtime::executor::{ArrayView, Layout, Place};

use super::dlpack::Exchange;
use super::numpy::Numpy;
use crate::imports::imported;

/// The package that an array belongs to, and its GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Home {
    Numpy,
    TorchOnHost,
    OpenCl,
    Torch(usize),
    Cupy(usize),
}

impl Home {
    pub(super) fn is_host(self) -> bool {
        matches!(self, Self::Numpy | Self::TorchOnHost)
    }

    pub(super) fn gpu(self) -> Option<usize> {
        if let Self::Torch(gpu) | Self::Cupy(gpu) = self { Some(gpu) } else { None }
    }

    /// The `CUstream` on which the package now queues its work.
    #[inline]
    pub(super) fn current_stream(self, py: Python<'_>) -> PyResult<usize> {
        match self {
            Self::Cupy(gpu) => attribute(
                &imported!(py, "cupy.cuda", "get_current_stream")?.call1((gpu,))?,
                intern!(py, "ptr"),
            ),
            Self::Torch(gpu) => match Exchange::of_torch(py)? {
                Some(exchange) => exchange.current_stream(py, gpu),
                None => attribute(
                    &imported!(py, "torch.cuda", "current_stream")?.call1((gpu,))?,
                    intern!(py, "cuda_stream"),
                ),
            },
            _ => Ok(0),
        }
    }
}

/// What a package says of one of its arrays.
pub(super) struct Described {
    pub(super) dtype: Type,
    pub(super) layout: Layout,
    pub(super) place: Place,
    pub(super) home: Home,
}

impl Described {
    #[inline]
    pub(super) fn view(&self) -> ArrayView<'_> {
        let Self { dtype, layout: Layout { ref shape, ref strides, .. }, place, .. } = *self;
        ArrayView { dtype, shape, strides, place, is_writable: true, may_repack: false }
    }

    pub(super) fn opencl(array: &Bound<'_, PyAny>) -> PyResult<Self> {
        let py = array.py();
        let memory = opencl_address(&array.getattr(intern!(py, "base_data"))?)?;
        Self::numpy_like(
            array,
            memory.shifted(attribute(array, intern!(py, "offset"))? as isize),
            Home::OpenCl,
        )
    }

    #[inline]
    pub(super) fn cupy(array: &Bound<'_, PyAny>) -> PyResult<Self> {
        let py = array.py();
        let memory = array.getattr(intern!(py, "data"))?;
        // An empty array has no memory, and may have no device.
        let gpu = memory.getattr(intern!(py, "device_id"))?.extract::<isize>()?.max(0) as usize;
        Self::numpy_like(
            array,
            Address::Pointer(attribute(&memory, intern!(py, "ptr"))?),
            Home::Cupy(gpu),
        )
    }

    #[inline]
    pub(super) fn torch(tensor: &Bound<'_, PyAny>) -> PyResult<Self> {
        let py = tensor.py();
        let described = match Exchange::of_torch(py)? {
            Some(exchange) => exchange.describe(tensor)?,
            None => Self::torch_by_attributes(tensor)?,
        };
        let is = |lazy| tensor.call_method0(lazy)?.is_truthy();
        if is(intern!(py, "is_neg"))?
            || described.dtype.as_scalar().is_some_and(Scalar::is_complex)
                && is(intern!(py, "is_conj"))?
        {
            return Err(PyTypeError::new_err(
                "its memory does not hold its values: call resolve_conj() and resolve_neg() first",
            ));
        }
        Ok(described)
    }

    /// A tensor from its address, GPU, and lengths and strides in elements.
    pub(super) fn tensor(
        dtype: Scalar,
        address: usize,
        gpu: Option<usize>,
        axes: impl Iterator<Item = (i64, i64)>,
    ) -> Self {
        let item_bytes = dtype.size();
        let (shape, strides) = axes
            .map(|(length, stride)| (length as usize, stride as isize * item_bytes as isize))
            .unzip();
        let on_gpu = |gpu| (Place::Device(Address::Pointer(address)), Home::Torch(gpu));
        let (place, home) = gpu.map_or((Place::Host(address), Home::TorchOnHost), on_gpu);
        Self { dtype: dtype.into(), layout: Layout { shape, strides, item_bytes }, place, home }
    }

    fn torch_by_attributes(tensor: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (dtype, address, gpu, axes): (String, _, _, Vec<_>) =
            super::helper!(tensor.py(), "describe_tensor")?.call1((tensor,))?.extract()?;
        let dtype = Scalar::from_name(&dtype)
            .ok_or_else(|| PyTypeError::new_err(format!("kernels do not take {dtype}")))?;
        Ok(Self::tensor(dtype, address, gpu, axes.into_iter()))
    }

    #[inline]
    fn numpy_like(array: &Bound<'_, PyAny>, address: Address, home: Home) -> PyResult<Self> {
        let py = array.py();
        let dtype = Numpy::get(py)?.checked_type(&array.getattr(intern!(py, "dtype"))?)?;
        let (shape, strides) =
            (integers(array, intern!(py, "shape"))?, integers(array, intern!(py, "strides"))?);
        if shape.len() != strides.len()
            || shape.len() > u8::MAX.into()
            || shape.iter().any(|&length| length < 0)
        {
            return Err(PyTypeError::new_err("its shape does not go with its strides"));
        }
        let shape = shape.into_iter().map(|length| length as usize).collect();
        Ok(Self {
            dtype,
            layout: Layout { shape, strides, item_bytes: dtype.size().unwrap_or(1) },
            place: Place::Device(address),
            home,
        })
    }
}

/// The start of a pyopencl buffer or of shared virtual memory. An empty array has neither.
pub(super) fn opencl_address(memory: &Bound<'_, PyAny>) -> PyResult<Address> {
    let py = memory.py();
    if memory.is_none() {
        return Ok(Address::Object { handle: 0, offset: 0 });
    }
    let object = opencl_handle(memory).map(|handle| Address::Object { handle, offset: 0 });
    object.or_else(|_| attribute(memory, intern!(py, "svm_ptr")).map(Address::Pointer))
}

/// The OpenCL handle of a pyopencl object.
pub(super) fn opencl_handle(object: &Bound<'_, PyAny>) -> PyResult<usize> {
    Ok(object.getattr(intern!(object.py(), "int_ptr"))?.extract::<isize>()? as usize)
}

#[inline]
fn attribute(object: &Bound<'_, PyAny>, name: &Bound<'_, PyString>) -> PyResult<usize> {
    object.getattr(name)?.extract()
}

#[inline]
fn integers(
    object: &Bound<'_, PyAny>,
    name: &Bound<'_, PyString>,
) -> PyResult<SmallVec<[isize; 4]>> {
    let mut integers = SmallVec::new();
    for item in object.getattr(name)?.cast::<PyTuple>()?.iter_borrowed() {
        integers.push(item.extract()?);
    }
    Ok(integers)
}
