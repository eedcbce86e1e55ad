//! The one place where diagnostics become exceptions, and exceptions become diagnostics.

use pyo3::prelude::*;
use warpwright_ir::{Diagnostic, ErrorKind};

use crate::foreign::{object_of, to_foreign};
use crate::imports::import_name;

/// The result of anything that both Python and the compiler can make fail.
pub type Result<T> = std::result::Result<T, Error>;

/// A Python exception that `?` also makes from a [`Diagnostic`].
#[derive(Debug)]
pub struct Error(PyErr);

/// An argument of the wrong type.
pub fn type_error(message: impl Into<String>) -> Error {
    Diagnostic::new(ErrorKind::Type, message).into()
}

/// An argument of the right type with a wrong value.
pub fn value_error(message: impl Into<String>) -> Error {
    Diagnostic::new(ErrorKind::Value, message).into()
}

/// `found` is not the `wanted` sort of object.
pub fn expected(wanted: &str, found: &Bound<'_, PyAny>) -> Error {
    let class = found.get_type().name().map(|name| name.to_string()).unwrap_or_default();
    type_error(format!("expected {wanted}, but got an object of type `{class}`"))
}

/// The exception for `diagnostic`. What a callback raised comes back as it was.
pub fn to_exception(py: Python<'_>, diagnostic: &Diagnostic) -> PyErr {
    let class = match diagnostic.kind() {
        ErrorKind::Callback(raised) => match object_of(py, raised) {
            Some(exception) => return PyErr::from_value(exception),
            None => "LoopyError",
        },
        ErrorKind::General => "LoopyError",
        ErrorKind::Syntax => "LoopySyntaxError",
        ErrorKind::Index => "LoopyIndexError",
        ErrorKind::MissingDefinition => "MissingDefinitionError",
        ErrorKind::MissingBarrier => "MissingBarrierError",
        ErrorKind::AccessNotOrdered => "VariableAccessNotOrdered",
        ErrorKind::DependencyCycle => "DependencyCycleFound",
        ErrorKind::TypeInference => "DependencyTypeInferenceFailure",
        ErrorKind::Unschedulable => "UnscheduledInstructionError",
        ErrorKind::NotTriangular => "ReductionIsNotTriangularError",
        ErrorKind::NotStatic => "StaticValueFindingError",
        ErrorKind::NotAffine => "ExpressionNotAffineError",
        ErrorKind::Type => "LoopyTypeError",
        ErrorKind::Value => "LoopyValueError",
        ErrorKind::MissingSize => "MissingSizeError",
        ErrorKind::Limit => "LimitError",
        ErrorKind::Build => "BuildError",
        ErrorKind::Device => "DeviceError",
        ErrorKind::Bug => "InternalError",
    };
    import_name(py, "warpwright.diagnostic", class)
        .and_then(|class| class.call1((diagnostic.to_string(),)))
        .map_or_else(|failure| failure, PyErr::from_value)
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Error {
        Error(Python::attach(|py| to_exception(py, &diagnostic)))
    }
}

impl From<warpwright_poly::Error> for Error {
    fn from(error: warpwright_poly::Error) -> Error {
        Diagnostic::from(error).into()
    }
}

impl From<PyErr> for Error {
    fn from(exception: PyErr) -> Error {
        Error(exception)
    }
}

impl From<std::convert::Infallible> for Error {
    fn from(never: std::convert::Infallible) -> Error {
        match never {}
    }
}

impl From<Error> for PyErr {
    fn from(error: Error) -> PyErr {
        error.0
    }
}

/// Carries the exception through the compiler, to be raised again on the other side.
impl From<Error> for Diagnostic {
    fn from(error: Error) -> Diagnostic {
        Python::attach(|py| {
            let message = error.0.to_string();
            let exception = error.0.into_value(py).into_bound(py);
            Diagnostic::new(ErrorKind::Callback(to_foreign(&exception)), message)
        })
    }
}
