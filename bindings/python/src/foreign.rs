//! Python objects inside kernels, and how they are written as bytes.

use std::cell::RefCell;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use warpwright_ir::matching::Matcher;
use warpwright_ir::{
    Diagnostic, Foreign, ForeignValue, Function, PreambleGenerator, SymbolMangler, UserReduction,
};

use crate::error::Result;
use crate::imports::imported;

/// A user's object. The hooks that it offers are in [`crate::hooks`].
pub struct PythonObject(pub Py<PyAny>);

/// How Python objects are written while a value is serialized.
enum Encoding {
    /// Pickled.
    Pickle,
    /// As a digest that is the same in every process. It cannot be read back.
    Digest,
    /// As a position in this list.
    Listed(Vec<Py<PyAny>>),
}

thread_local! {
    static ENCODING: RefCell<Encoding> = const { RefCell::new(Encoding::Pickle) };
}

/// `object`, to be kept in a kernel.
pub fn to_foreign(object: &Bound<'_, PyAny>) -> Foreign {
    Foreign::new(PythonObject(object.clone().unbind()))
}

/// The object that `foreign` holds, if it is Python's.
pub fn object_of<'py>(py: Python<'py>, foreign: &Foreign) -> Option<Bound<'py, PyAny>> {
    foreign.downcast::<PythonObject>().map(|object| object.0.bind(py).clone())
}

/// Runs `work` with objects written as, and read from, positions in `objects`, and returns the list.
pub fn with_listed_objects<T>(
    objects: Vec<Py<PyAny>>,
    work: impl FnOnce() -> T,
) -> (T, Vec<Py<PyAny>>) {
    match with_encoding(Encoding::Listed(objects), work) {
        (value, Encoding::Listed(objects)) => (value, objects),
        (value, _) => (value, Vec::new()),
    }
}

/// Runs `work` with objects written as their stable digests.
pub fn with_digests<T>(work: impl FnOnce() -> T) -> T {
    with_encoding(Encoding::Digest, work).0
}

fn with_encoding<T>(encoding: Encoding, work: impl FnOnce() -> T) -> (T, Encoding) {
    let outer = ENCODING.replace(encoding);
    let value = catch_unwind(AssertUnwindSafe(work));
    let inner = ENCODING.replace(outer);
    (value.unwrap_or_else(|panic| resume_unwind(panic)), inner)
}

/// The inverse of [`PythonObject::to_bytes`].
pub fn read_foreign(bytes: &[u8]) -> warpwright_ir::Result<Foreign> {
    Python::attach(|py| {
        let listed = ENCODING.with_borrow(|encoding| {
            let Encoding::Listed(objects) = encoding else { return None };
            let position = u32::from_le_bytes(bytes.try_into().ok()?);
            Some(objects.get(position as usize)?.bind(py).clone())
        });
        let unpickled = || -> Result<_> {
            Ok(imported!(py, "pickle", "loads")?.call1((PyBytes::new(py, bytes),))?)
        };
        Ok(to_foreign(&listed.map_or_else(unpickled, Ok)?))
    })
}

impl PythonObject {
    fn encoded(&self, py: Python<'_>) -> Result<Vec<u8>> {
        let mut is_digest = false;
        let position = ENCODING.with_borrow_mut(|encoding| {
            is_digest = matches!(encoding, Encoding::Digest);
            let Encoding::Listed(objects) = encoding else { return None };
            objects.push(self.0.clone_ref(py));
            Some(objects.len() as u32 - 1)
        });
        let encoder = match position {
            Some(position) => return Ok(position.to_le_bytes().to_vec()),
            None if is_digest => imported!(py, "warpwright.caching", "stable_digest")?,
            None => imported!(py, "pickle", "dumps")?,
        };
        Ok(encoder.call1((&self.0,))?.extract()?)
    }
}

impl ForeignValue for PythonObject {
    fn equals(&self, other: &dyn ForeignValue) -> bool {
        (other as &dyn std::any::Any).downcast_ref::<PythonObject>().is_some_and(|other| {
            self.0.is(&other.0)
                || Python::attach(|py| self.0.bind(py).eq(&other.0).unwrap_or(false))
        })
    }

    fn to_bytes(&self) -> warpwright_ir::Result<Vec<u8>> {
        Python::attach(|py| self.encoded(py).map_err(Diagnostic::from))
    }

    fn as_function(&self) -> Option<&dyn Function> {
        Some(self)
    }

    fn as_matcher(&self) -> Option<&dyn Matcher> {
        Some(self)
    }

    fn as_reduction(&self) -> Option<&dyn UserReduction> {
        Some(self)
    }

    fn as_symbol_mangler(&self) -> Option<&dyn SymbolMangler> {
        Some(self)
    }

    fn as_preamble_generator(&self) -> Option<&dyn PreambleGenerator> {
        Some(self)
    }
}

impl fmt::Display for PythonObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Python::attach(|py| self.0.bind(py).fmt(f))
    }
}
