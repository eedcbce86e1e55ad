//! Converts a call's keywords into the runtime's description of it.

use std::ptr;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyDict, PyString};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpwright_ir::{Constant, Name, Real, Type};
use warpwright_runtime::executor::{ArrayView, Call, Place, Signature};

use super::classes::Class;
use super::device_arrays::{Axes, Described, Home, opencl_handle};
use super::{helper, numpy, raise};
use crate::imports::imported;

/// What a keyword stands for.
#[derive(Clone, Copy)]
enum Keyword {
    Slot(usize),
    /// An array with `sep` axes.
    Parts(Name),
    Queue,
    Allocator,
    WaitFor,
    OutHost,
}

/// A kernel's keywords, found by the address of their interned strings.
pub(super) struct Keywords {
    pub(super) signature: Signature,
    by_address: FxHashMap<usize, (Py<PyString>, Keyword)>,
}

impl Keywords {
    pub(super) fn new(py: Python<'_>, signature: Signature) -> Self {
        use Keyword::*;
        let own = [
            ("queue", Queue),
            ("allocator", Allocator),
            ("wait_for", WaitFor),
            ("out_host", OutHost),
        ];
        let arguments = signature.arguments().iter().enumerate();
        let arguments = arguments.map(|(slot, it)| {
            (it.name.as_str(), if it.part.is_some() { Parts(it.name) } else { Slot(slot) })
        });
        let interned = own
            .into_iter()
            .chain(arguments)
            .map(|(name, keyword)| (PyString::intern(py, name).unbind(), keyword));
        Self {
            by_address: interned.map(|entry| (entry.0.as_ptr() as usize, entry)).collect(),
            signature,
        }
    }

    #[inline]
    fn find(&self, name: &Bound<'_, PyAny>) -> PyResult<Keyword> {
        self.known(name).map_or_else(|| self.find_by_text(name), Ok)
    }

    #[inline]
    fn known(&self, name: &Bound<'_, PyAny>) -> Option<Keyword> {
        self.by_address.get(&(name.as_ptr() as usize)).map(|&(_, keyword)| keyword)
    }

    #[cold]
    fn find_by_text(&self, name: &Bound<'_, PyAny>) -> PyResult<Keyword> {
        let text = name.cast::<PyString>()?.to_cow()?;
        match self.known(&PyString::intern(name.py(), &text)) {
            Some(keyword) => Ok(keyword),
            None => self
                .signature
                .slots(Name::new(&text))
                .map(|_| Keyword::Parts(Name::new(&text)))
                .map_err(raise),
        }
    }
}

type HeldArray<'py> = (Bound<'py, PyAny>, Home);

/// The arguments of one call.
pub(super) struct Passed<'a, 'py> {
    pub(super) signature: &'a Signature,
    pub(super) call: &'a mut Call,
    pub(super) axes: &'a mut Axes,
    /// By slot, as far as the last array.
    arrays: SmallVec<[Option<HeldArray<'py>>; 8]>,
    /// The slot and home of the first array on a device.
    pub(super) on_device: Option<(usize, Home)>,
    /// Another package with arrays on the same GPU.
    pub(super) other_package: Option<Home>,
    /// The package of the host arrays: torch, if any is torch's.
    pub(super) on_host: Option<Home>,
    pub(super) queue: Option<Bound<'py, PyAny>>,
    pub(super) allocator: Option<Bound<'py, PyAny>>,
    pub(super) wait_for: Option<Bound<'py, PyAny>>,
    pub(super) out_host: Option<bool>,
    /// Structs and vectors that are passed by value.
    records: Vec<Bound<'py, PyAny>>,
}

impl<'a, 'py> Passed<'a, 'py> {
    /// Starts `call` anew.
    #[inline(always)]
    pub(super) fn new(signature: &'a Signature, call: &'a mut Call, axes: &'a mut Axes) -> Self {
        call.clear();
        Self {
            signature,
            call,
            axes,
            arrays: SmallVec::new(),
            on_device: None,
            other_package: None,
            on_host: None,
            queue: None,
            allocator: None,
            wait_for: None,
            out_host: None,
            records: Vec::new(),
        }
    }

    /// A keyword whose value is `None` counts as left out.
    #[inline]
    pub(super) fn read(&mut self, keywords: &Keywords, given: &Bound<'py, PyDict>) -> PyResult<()> {
        let (mut position, mut name, mut value) = (0, ptr::null_mut(), ptr::null_mut());
        // SAFETY: it is a dict, and each entry is taken before any Python code can run.
        while let Some((name, value)) = unsafe {
            (ffi::PyDict_Next(given.as_ptr(), &mut position, &mut name, &mut value) != 0).then(
                || {
                    (
                        Bound::from_borrowed_ptr(given.py(), name),
                        Bound::from_borrowed_ptr(given.py(), value),
                    )
                },
            )
        } {
            match keywords.find(&name)? {
                _ if value.is_none() => {}
                Keyword::Slot(slot) => {
                    self.argument(slot, value).map_err(|error| name_the_argument(&name, error))?
                }
                Keyword::Parts(array) => {
                    self.parts(array, &value).map_err(|error| name_the_argument(&name, error))?
                }
                Keyword::Queue => self.queue = Some(value),
                Keyword::Allocator => self.allocator = Some(value),
                Keyword::WaitFor => self.wait_for = Some(value),
                Keyword::OutHost => self.out_host = Some(value.is_truthy()?),
            }
        }
        Ok(())
    }

    /// The array in `slot`.
    #[inline]
    pub(super) fn array(&self, slot: usize) -> Option<&HeldArray<'py>> {
        self.arrays.get(slot)?.as_ref()
    }

    /// Keeps the array in `slot` alive for the call.
    #[inline(always)]
    pub(super) fn hold(&mut self, slot: usize, array: Bound<'py, PyAny>, home: Home) {
        while self.arrays.len() <= slot {
            self.arrays.push(None);
        }
        self.arrays[slot] = Some((array, home));
        if home.is_host() && self.on_host != Some(Home::TorchOnHost) {
            self.on_host = Some(home);
        }
    }

    pub(super) fn name(&self, slot: usize) -> Name {
        self.signature.arguments()[slot].name
    }

    #[inline(always)]
    fn argument(&mut self, slot: usize, value: Bound<'py, PyAny>) -> PyResult<()> {
        let (class, takes_array) =
            (Class::of(&value)?, self.signature.arguments()[slot].array.is_some());
        if class != Class::NumpyArray || !takes_array {
            return self.other_argument(slot, value, class, takes_array);
        }
        // SAFETY: it is a numpy array, and the view is used at once.
        self.call.array(slot, unsafe { numpy::view(&value) }?);
        self.hold(slot, value, Home::Numpy);
        Ok(())
    }

    fn other_argument(
        &mut self,
        slot: usize,
        value: Bound<'py, PyAny>,
        class: Class,
        takes_array: bool,
    ) -> PyResult<()> {
        let described = match class {
            Class::NumpyArray => return self.numpy_value(slot, value),
            Class::NumpyNumber(dtype) if !takes_array => {
                // SAFETY: its class is that of this dtype.
                self.call.number(slot, unsafe { numpy::scalar_value(&value, dtype) }, Some(dtype));
                return Ok(());
            }
            Class::NumpyNumber(_) | Class::NumpyRecord => {
                return self
                    .argument(slot, imported!(value.py(), "numpy", "asarray")?.call1((value,))?);
            }
            Class::OpenClImage => {
                self.call.image(slot, opencl_handle(&value)?);
                return self.note_array(slot, value, Home::OpenCl);
            }
            Class::OpenClArray => Described::opencl(&value, self.axes)?,
            Class::Cupy => Described::cupy(&value, self.axes)?,
            Class::Torch => Described::torch(&value, self.axes)?,
            class => {
                return python_number(&value, class)
                    .map(|number| self.call.number(slot, number, None));
            }
        };
        self.call.array(slot, described.view(self.axes));
        self.note_array(slot, value, described.home)
    }

    /// A numpy array for an argument that is passed by value.
    fn numpy_value(&mut self, slot: usize, array: Bound<'py, PyAny>) -> PyResult<()> {
        // SAFETY: it is a numpy array, and the view is used at once.
        match unsafe { numpy::view(&array) }? {
            ArrayView {
                shape: [],
                dtype: Type::Scalar(dtype),
                place: Place::Host(address),
                ..
            } => {
                // SAFETY: an array without axes holds one element.
                let bytes =
                    unsafe { std::slice::from_raw_parts(address as *const u8, dtype.size()) };
                self.call.number(slot, Constant::from_bytes(dtype, bytes), Some(dtype));
            }
            view => {
                self.call.array(slot, view);
                self.records.push(array);
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn note_array(
        &mut self,
        slot: usize,
        array: Bound<'py, PyAny>,
        home: Home,
    ) -> PyResult<()> {
        self.hold(slot, array, home);
        match self.on_device {
            _ if home.is_host() => {}
            None => self.on_device = Some((slot, home)),
            Some((_, first)) if first == home => {}
            Some((_, first)) if first.gpu() == home.gpu() => self.other_package = Some(home),
            Some((first, _)) => {
                return Err(PyValueError::new_err(format!(
                    "it is on another device than `{}`",
                    self.name(first)
                )));
            }
        }
        Ok(())
    }

    fn parts(&mut self, name: Name, whole: &Bound<'py, PyAny>) -> PyResult<()> {
        let (signature, take_part) = (self.signature, helper!(whole.py(), "take_part")?);
        for slot in signature.slots(name).map_err(raise)? {
            if let Some(part) = &signature.arguments()[slot].part {
                self.argument(
                    slot,
                    take_part.call1((whole, &part.axes, &part.indices, part.rank))?,
                )?;
            }
        }
        Ok(())
    }
}

#[inline]
fn python_number(value: &Bound<'_, PyAny>, class: Class) -> PyResult<Constant> {
    let float = || value.extract::<f64>().map(Constant::from);
    match class {
        Class::Bool => value.is_truthy().map(Constant::Bool),
        Class::Int => value
            .extract()
            .map(Constant::Int)
            .or_else(|_| value.extract().map(Constant::UInt))
            .or_else(|_| float()),
        Class::Float => float(),
        Class::Complex => Ok(value
            .cast::<PyComplex>()
            .map(|it| Constant::Complex(Real(it.real()), Real(it.imag())))?),
        _ => Err(PyTypeError::new_err(format!(
            "kernels take numbers and the arrays of numpy, pyopencl, torch and CuPy, but not {}",
            value.get_type().name()?
        ))),
    }
}

#[cold]
fn name_the_argument(name: &Bound<'_, PyAny>, cause: PyErr) -> PyErr {
    let py = name.py();
    let message = format!("the argument `{name}` cannot be used: {}", cause.value(py));
    match cause.is_instance_of::<PyValueError>(py) {
        true => PyValueError::new_err(message),
        false if cause.is_instance_of::<pyo3::exceptions::PyException>(py) => {
            PyTypeError::new_err(message)
        }
        false => cause,
    }
}
