//! Reads the arrays of pyopencl, CuPy and torch, and finds the streams of the last two.

use std::sync::LazyLock;

use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyString, PyTuple};
use warpwright_ir::{Scalar, Type};
use warpwright_runtime::device::Address;
use warpwright_runtime::device::cuda::Cuda;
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
    Torch(u16),
    Cupy(u16),
}

impl Home {
    pub(super) fn is_host(self) -> bool {
        matches!(self, Self::Numpy | Self::TorchOnHost)
    }

    pub(super) fn gpu(self) -> Option<usize> {
        if let Self::Torch(gpu) | Self::Cupy(gpu) = self { Some(gpu.into()) } else { None }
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

/// The lengths and strides of the array that was last described.
#[derive(Default)]
pub(super) struct Axes {
    shape: Vec<usize>,
    strides: Vec<isize>,
}

/// What a package says of one of its arrays, beside its axes.
#[derive(Clone, Copy)]
pub(super) struct Described {
    pub(super) dtype: Type,
    pub(super) place: Place,
    pub(super) home: Home,
}

impl Described {
    #[inline(always)]
    pub(super) fn view(self, Axes { shape, strides }: &Axes) -> ArrayView<'_> {
        ArrayView {
            dtype: self.dtype,
            shape,
            strides,
            place: self.place,
            is_writable: true,
            may_repack: false,
        }
    }

    pub(super) fn opencl(array: &Bound<'_, PyAny>, axes: &mut Axes) -> PyResult<Self> {
        let py = array.py();
        let memory = opencl_address(&array.getattr(intern!(py, "base_data"))?)?;
        let place =
            Place::Device(memory.shifted(attribute(array, intern!(py, "offset"))? as isize));
        axes.read_shape(array)?;
        axes.read_strides(array)?;
        Ok(Self { dtype: dtype_of(array)?, place, home: Home::OpenCl })
    }

    #[inline(always)]
    pub(super) fn cupy(array: &Bound<'_, PyAny>, axes: &mut Axes) -> PyResult<Self> {
        let py = array.py();
        let (dtype, memory) = (dtype_of(array)?, array.getattr(intern!(py, "data"))?);
        let gpu = match has_one_gpu() {
            true => 0,
            // An empty array has no memory, and may have no device.
            false => memory.getattr(intern!(py, "device_id"))?.extract::<isize>()?.max(0) as u16,
        };
        let place = Place::Device(Address::Pointer(attribute(&memory, intern!(py, "ptr"))?));
        // CuPy builds a tuple each time that it is asked for a shape or for strides.
        if attribute(array, intern!(py, "ndim"))? == 1 {
            axes.shape.clear();
            axes.shape.push(attribute(array, intern!(py, "size"))?);
        } else {
            axes.read_shape(array)?;
        }
        if array
            .getattr(intern!(py, "_c_contiguous"))
            .is_ok_and(|flag| flag.is(&*PyBool::new(py, true)))
        {
            axes.set_dense_strides(dtype.size().unwrap_or(0));
        } else {
            axes.read_strides(array)?;
        }
        Ok(Self { dtype, place, home: Home::Cupy(gpu) })
    }

    #[inline(always)]
    pub(super) fn torch(tensor: &Bound<'_, PyAny>, axes: &mut Axes) -> PyResult<Self> {
        let py = tensor.py();
        let described = match Exchange::of_torch(py)? {
            Some(exchange) => exchange.describe(tensor, axes)?,
            None => Self::torch_by_attributes(tensor, axes)?,
        };
        let is = |lazy| tensor.call_method0(lazy)?.is_truthy();
        let is_complex = described.dtype.as_scalar().is_some_and(Scalar::is_complex);
        if is(intern!(py, "is_neg"))? || is_complex && is(intern!(py, "is_conj"))? {
            return Err(PyTypeError::new_err(
                "its memory does not hold its values: call resolve_conj() and resolve_neg() first",
            ));
        }
        Ok(described)
    }

    /// A tensor from its address and its GPU.
    #[inline(always)]
    pub(super) fn tensor(dtype: Scalar, address: usize, gpu: Option<u16>) -> Self {
        let on_gpu = |gpu| (Place::Device(Address::Pointer(address)), Home::Torch(gpu));
        let (place, home) = gpu.map_or((Place::Host(address), Home::TorchOnHost), on_gpu);
        Self { dtype: dtype.into(), place, home }
    }

    fn torch_by_attributes(tensor: &Bound<'_, PyAny>, axes: &mut Axes) -> PyResult<Self> {
        let (dtype, address, gpu, steps): (String, _, _, Vec<_>) =
            super::helper!(tensor.py(), "describe_tensor")?.call1((tensor,))?.extract()?;
        let dtype = Scalar::from_name(&dtype)
            .ok_or_else(|| PyTypeError::new_err(format!("kernels do not take {dtype}")))?;
        axes.set(dtype, steps.into_iter());
        Ok(Self::tensor(dtype, address, gpu))
    }
}

impl Axes {
    /// Takes lengths, and strides in elements.
    #[inline(always)]
    pub(super) fn set(&mut self, dtype: Scalar, steps: impl Iterator<Item = (i64, i64)>) {
        self.shape.clear();
        self.strides.clear();
        for (length, stride) in steps {
            self.shape.push(length as usize);
            self.strides.push(stride as isize * dtype.size() as isize);
        }
    }

    #[inline(always)]
    fn read_shape(&mut self, array: &Bound<'_, PyAny>) -> PyResult<()> {
        self.shape.clear();
        for length in
            array.getattr(intern!(array.py(), "shape"))?.cast::<PyTuple>()?.iter_borrowed()
        {
            self.shape.push(length.extract::<isize>()?.try_into()?);
        }
        Ok(())
    }

    fn read_strides(&mut self, array: &Bound<'_, PyAny>) -> PyResult<()> {
        self.strides.clear();
        for stride in
            array.getattr(intern!(array.py(), "strides"))?.cast::<PyTuple>()?.iter_borrowed()
        {
            self.strides.push(stride.extract()?);
        }
        if self.shape.len() != self.strides.len() {
            return Err(PyTypeError::new_err("its shape does not go with its strides"));
        }
        Ok(())
    }

    #[inline(always)]
    fn set_dense_strides(&mut self, item_bytes: usize) {
        self.strides.resize(self.shape.len(), 0);
        Layout::write_dense_strides(&self.shape, item_bytes, &mut self.strides);
    }
}

#[inline]
fn has_one_gpu() -> bool {
    static ANSWER: LazyLock<bool> = LazyLock::new(|| Cuda::count().is_ok_and(|count| count == 1));
    *ANSWER
}

#[inline(always)]
fn dtype_of(array: &Bound<'_, PyAny>) -> PyResult<Type> {
    Numpy::get(array.py())?.checked_type(&array.getattr(intern!(array.py(), "dtype"))?)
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
