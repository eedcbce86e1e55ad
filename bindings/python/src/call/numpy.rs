//! Reads and makes numpy arrays through their C structs, whose leading fields every numpy version shares.

use std::ffi::{c_char, c_int, c_void};
use std::{mem, ptr, slice};

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyType;
use warpwright_ir::{Constant, Scalar, Type};
use warpwright_runtime::executor::{ArrayView, Place};

const WRITEABLE: c_int = 0x400;
/// The position of `PyArray_NewFromDescr` in numpy's table of functions.
const NEW_FROM_DESCR: usize = 94;
const SWAPPED: c_char = if cfg!(target_endian = "little") { b'>' } else { b'<' } as c_char;

#[repr(C)]
struct ArrayObject {
    head: ffi::PyObject,
    data: usize,
    rank: c_int,
    shape: *const usize,
    strides: *const isize,
    base: *mut ffi::PyObject,
    dtype: *mut ffi::PyObject,
    flags: c_int,
}

#[repr(C)]
struct DtypeObject {
    head: ffi::PyObject,
    scalar_class: *mut ffi::PyObject,
    kind: c_char,
    code: c_char,
    byte_order: c_char,
    flags: c_char,
    number: c_int,
}

type NewFromDescr = unsafe extern "C" fn(
    *mut ffi::PyObject,
    *mut ffi::PyObject,
    c_int,
    *const usize,
    *const isize,
    *mut c_void,
    c_int,
    *mut ffi::PyObject,
) -> *mut ffi::PyObject;

/// What calls use of numpy.
pub(super) struct Numpy {
    pub(super) array_class: Py<PyType>,
    pub(super) scalar_class: Py<PyType>,
    /// In the order of [`Scalar::ALL`]. numpy itself has no `bfloat16`.
    dtypes: Vec<Option<Py<PyAny>>>,
    new_from_descr: NewFromDescr,
}

impl Numpy {
    #[inline]
    pub(super) fn get(py: Python<'_>) -> PyResult<&Self> {
        static NUMPY: PyOnceLock<Numpy> = PyOnceLock::new();
        NUMPY.get_or_try_init(py, || {
            let numpy = py.import("numpy")?;
            let core = py
                .import("numpy._core._multiarray_umath")
                .or_else(|_| py.import("numpy.core._multiarray_umath"))?;
            let capsule = core.getattr("_ARRAY_API")?;
            // SAFETY: the capsule has no name, and holds numpy's table for the life of the process.
            let new_from_descr = unsafe {
                let table = ffi::PyCapsule_GetPointer(capsule.as_ptr(), ptr::null())
                    .cast::<*const c_void>();
                if table.is_null() {
                    return Err(PyErr::fetch(py));
                }
                mem::transmute::<*const c_void, NewFromDescr>(*table.add(NEW_FROM_DESCR))
            };
            let dtype = |scalar: &Scalar| match scalar {
                Scalar::BFloat16 => Ok(None),
                _ => Ok(Some(numpy.call_method1("dtype", (scalar.name(),))?.unbind())),
            };
            Ok(Self {
                array_class: numpy.getattr("ndarray")?.extract()?,
                scalar_class: numpy.getattr("generic")?.extract()?,
                dtypes: Scalar::ALL.iter().map(dtype).collect::<PyResult<_>>()?,
                new_from_descr,
            })
        })
    }

    /// The numpy dtype of `ty`.
    #[inline]
    pub(super) fn dtype<'py>(&self, py: Python<'py>, ty: Type) -> PyResult<Bound<'py, PyAny>> {
        match ty {
            Type::Scalar(scalar) if let Some(known) = &self.dtypes[scalar as usize] => {
                Ok(known.bind(py).clone())
            }
            _ => Ok(crate::convert::from_type(py, ty)?),
        }
    }

    /// The type of what another package calls its dtype.
    #[inline]
    pub(super) fn checked_type(&self, dtype: &Bound<'_, PyAny>) -> PyResult<Type> {
        match self
            .dtypes
            .iter()
            .position(|known| known.as_ref().is_some_and(|known| known.is(dtype)))
        {
            Some(position) => Ok(Scalar::ALL[position].into()),
            // SAFETY: `numpy.dtype` makes a dtype.
            None => unsafe {
                element_type(&dtype.py().import("numpy")?.call_method1("dtype", (dtype,))?)
            },
        }
    }

    /// A new array in C order, with unspecified contents, and its address.
    #[inline]
    pub(super) fn empty<'py>(
        &self,
        py: Python<'py>,
        ty: Type,
        shape: &[usize],
    ) -> PyResult<(Bound<'py, PyAny>, Place)> {
        let (class, dtype) = (self.array_class.as_ptr(), self.dtype(py, ty)?.into_ptr());
        // SAFETY: numpy takes over our reference to the dtype, and returns a new array or null.
        unsafe {
            let rank = shape.len() as c_int;
            let array = (self.new_from_descr)(
                class,
                dtype,
                rank,
                shape.as_ptr(),
                ptr::null(),
                ptr::null_mut(),
                0,
                ptr::null_mut(),
            );
            let array = Bound::from_owned_ptr_or_err(py, array)?;
            let place = Place::Host((*array.as_ptr().cast::<ArrayObject>()).data);
            Ok((array, place))
        }
    }
}

/// # Safety
/// `array` must be a numpy array, and no Python code may run while the view is in use.
#[inline(always)]
pub(super) unsafe fn view<'a>(array: &'a Bound<'_, PyAny>) -> PyResult<ArrayView<'a>> {
    // SAFETY: the caller vouches for the class. An array without axes has null lengths and strides.
    unsafe {
        let fields = array.as_ptr().cast::<ArrayObject>();
        let dtype = element_type(&Borrowed::from_ptr(array.py(), (*fields).dtype))?;
        let ArrayObject { data, rank, shape, strides, flags, .. } = *fields;
        let (shape, strides) = match rank as usize {
            0 => (&[][..], &[][..]),
            rank => (slice::from_raw_parts(shape, rank), slice::from_raw_parts(strides, rank)),
        };
        Ok(ArrayView {
            dtype,
            shape,
            strides,
            place: Place::Host(data),
            is_writable: flags & WRITEABLE != 0,
            may_repack: false,
        })
    }
}

/// # Safety
/// `dtype` must be a numpy dtype.
#[inline(always)]
unsafe fn element_type(dtype: &Bound<'_, PyAny>) -> PyResult<Type> {
    use Scalar::*;
    const LONG: [Scalar; 2] =
        if size_of::<std::ffi::c_long>() == 8 { [Int64, UInt64] } else { [Int32, UInt32] };
    const BY_NUMBER: [Scalar; 13] = [
        Bool, Int8, UInt8, Int16, UInt16, Int32, UInt32, LONG[0], LONG[1], Int64, UInt64, Float32,
        Float64,
    ];
    // SAFETY: the caller vouches for the class.
    let DtypeObject { number, byte_order, .. } = unsafe { &*dtype.as_ptr().cast::<DtypeObject>() };
    match (*number, *byte_order != SWAPPED) {
        (number @ 0..=12, true) => Ok(BY_NUMBER[number as usize].into()),
        (14, true) => Ok(Complex64.into()),
        (15, true) => Ok(Complex128.into()),
        (23, true) => Ok(Float16.into()),
        _ => Ok(crate::convert::to_type(dtype)?),
    }
}

/// # Safety
/// `number` must be a numpy scalar of type `dtype`.
#[inline]
pub(super) unsafe fn scalar_value(number: &Bound<'_, PyAny>, dtype: Scalar) -> Constant {
    // SAFETY: a numpy number lies right after its object's head.
    Constant::from_bytes(dtype, unsafe {
        slice::from_raw_parts(number.as_ptr().add(1).cast(), dtype.size())
    })
}
