//! DLPack's table of C functions, through which recent versions of torch describe a tensor at once.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr;

use pyo3::exceptions::PyTypeError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use warpwright_ir::Scalar;

use super::device_arrays::{Axes, Described};

const HOST: i32 = 1;
const CUDA: i32 = 2;
const PINNED_HOST: i32 = 3;

/// `DLPackExchangeAPI`, in major version 1.
#[repr(C)]
pub(super) struct Exchange {
    version: [u32; 2],
    unused: [usize; 4],
    describe: Option<unsafe extern "C" fn(*mut ffi::PyObject, *mut Tensor) -> c_int>,
    current_stream: unsafe extern "C" fn(i32, i32, *mut *mut c_void) -> c_int,
}

/// `DLTensor`
#[repr(C)]
struct Tensor {
    data: usize,
    device_type: i32,
    device: i32,
    rank: i32,
    type_code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

impl Exchange {
    #[inline]
    pub(super) fn of_torch(py: Python<'_>) -> PyResult<Option<&'static Self>> {
        static TABLE: PyOnceLock<Option<&'static Exchange>> = PyOnceLock::new();
        let find = || {
            let Some(capsule) =
                py.import("torch")?.getattr("Tensor")?.getattr_opt("__dlpack_c_exchange_api__")?
            else {
                return Ok(None);
            };
            let (capsule, name) = (capsule.as_ptr(), c"dlpack_exchange_api".as_ptr());
            // SAFETY: a capsule of this name holds the table, which lives as long as the process.
            let table = unsafe {
                (ffi::PyCapsule_IsValid(capsule, name) != 0)
                    .then(|| &*ffi::PyCapsule_GetPointer(capsule, name).cast::<Self>())
            };
            Ok(table.filter(|table| table.version[0] == 1 && table.describe.is_some()))
        };
        TABLE.get_or_try_init(py, find).copied()
    }

    #[inline(always)]
    pub(super) fn describe(
        &self,
        tensor: &Bound<'_, PyAny>,
        axes: &mut Axes,
    ) -> PyResult<Described> {
        let mut filled = MaybeUninit::uninit();
        // SAFETY: the object is one of torch's tensors, and success fills the struct.
        let Tensor {
            data,
            device_type,
            device,
            rank,
            type_code,
            bits,
            lanes,
            shape,
            strides,
            byte_offset,
        } = unsafe {
            if self
                .describe
                .is_none_or(|describe| describe(tensor.as_ptr(), filled.as_mut_ptr()) != 0)
            {
                return Err(PyErr::fetch(tensor.py()));
            }
            filled.assume_init()
        };
        let refuse =
            |what| PyTypeError::new_err(format!("kernels do not take a tensor with this {what}"));
        let dtype =
            scalar(type_code, bits).filter(|_| lanes == 1).ok_or_else(|| refuse("dtype"))?;
        let gpu = match device_type {
            HOST | PINNED_HOST => None,
            CUDA => Some(device as u16),
            _ => return Err(refuse("device")),
        };
        // SAFETY: there is a length and a stride for each axis, for as long as we hold the GIL.
        let steps =
            (0..rank as usize).map(|axis| unsafe { (*shape.add(axis), *strides.add(axis)) });
        axes.set(dtype, steps);
        Ok(Described::tensor(dtype, data + byte_offset as usize, gpu))
    }

    #[inline]
    pub(super) fn current_stream(&self, py: Python<'_>, gpu: u16) -> PyResult<usize> {
        let mut stream = ptr::null_mut();
        // SAFETY: it writes one handle, or sets an exception.
        let status = unsafe { (self.current_stream)(CUDA, gpu.into(), &mut stream) };
        if status == 0 { Ok(stream as usize) } else { Err(PyErr::fetch(py)) }
    }
}

fn scalar(type_code: u8, bits: u8) -> Option<Scalar> {
    let is_of_kind = |scalar: Scalar| match type_code {
        0 => scalar.is_integer() && !scalar.is_unsigned(),
        1 => scalar.is_unsigned(),
        2 => scalar.is_float() && scalar != Scalar::BFloat16,
        4 => scalar == Scalar::BFloat16,
        5 => scalar.is_complex(),
        6 => scalar == Scalar::Bool,
        _ => false,
    };
    Scalar::ALL
        .into_iter()
        .find(|&scalar| 8 * scalar.size() == usize::from(bits) && is_of_kind(scalar))
}
