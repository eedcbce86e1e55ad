//! Tells what an argument is by its class, without importing any package.

use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyComplex, PyDict, PyFloat, PyInt, PyType};
use warpwright_ir::Scalar;

use super::numpy::Numpy;

/// What an argument can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    NumpyArray,
    NumpyNumber(Scalar),
    /// A numpy scalar that is a struct or a vector.
    NumpyRecord,
    Bool,
    Int,
    Float,
    Complex,
    OpenClArray,
    OpenClImage,
    OpenClQueue,
    OpenClContext,
    Torch,
    Cupy,
    Other,
}

const PACKAGE_CLASSES: [(&str, &str, Class); 6] = [
    ("pyopencl.array", "Array", Class::OpenClArray),
    ("pyopencl", "Image", Class::OpenClImage),
    ("pyopencl", "CommandQueue", Class::OpenClQueue),
    ("pyopencl", "Context", Class::OpenClContext),
    ("torch", "Tensor", Class::Torch),
    ("cupy", "ndarray", Class::Cupy),
];

impl Class {
    #[inline(always)]
    pub(super) fn of(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        let numpy = Numpy::get(object.py())?;
        let is_array = object.get_type_ptr().cast() == numpy.array_class.as_ptr();
        if is_array { Ok(Self::NumpyArray) } else { Self::remembered(object, numpy) }
    }

    fn remembered(object: &Bound<'_, PyAny>, numpy: &Numpy) -> PyResult<Self> {
        // Holding the classes keeps their addresses from being reused.
        static SEEN: Mutex<Vec<(Py<PyType>, Class)>> = Mutex::new(Vec::new());
        let seen = || SEEN.lock().unwrap_or_else(PoisonError::into_inner);
        let class = object.get_type_ptr().cast();
        if let Some(&(_, known)) = seen().iter().find(|(seen, _)| seen.as_ptr() == class) {
            return Ok(known);
        }
        let found = Self::find(&object.get_type(), numpy)?;
        if found != Self::Other {
            seen().push((object.get_type().unbind(), found));
        }
        Ok(found)
    }

    #[cold]
    fn find(class: &Bound<'_, PyType>, numpy: &Numpy) -> PyResult<Self> {
        let py = class.py();
        if class.is_subclass(numpy.scalar_class.bind(py))? {
            let scalar = numpy.checked_type(class).ok().and_then(|ty| ty.as_scalar());
            return Ok(scalar.map_or(Self::NumpyRecord, Self::NumpyNumber));
        }
        let mut known = vec![
            (numpy.array_class.bind(py).clone().into_any(), Self::NumpyArray),
            (py.get_type::<PyBool>().into_any(), Self::Bool),
            (py.get_type::<PyInt>().into_any(), Self::Int),
            (py.get_type::<PyFloat>().into_any(), Self::Float),
            (py.get_type::<PyComplex>().into_any(), Self::Complex),
        ];
        let modules = py.import("sys")?.getattr("modules")?.cast_into::<PyDict>()?;
        for (module, name, kind) in PACKAGE_CLASSES {
            known.extend(
                modules
                    .get_item(module)?
                    .and_then(|module| Some((module.getattr(name).ok()?, kind))),
            );
        }
        let base = known.into_iter().find(|(base, _)| class.is_subclass(base).unwrap_or(false));
        Ok(base.map_or(Self::Other, |(_, kind)| kind))
    }
}
