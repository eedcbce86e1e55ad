//! Why a call failed.

use warpwright_ir::{Diagnostic, ErrorKind};
use warpwright_runtime::device::DeviceError;

use crate::BadArgument;

/// The result of a call.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An argument is wrong. Nothing was touched.
    #[error("{0}")]
    Argument(BadArgument),
    /// A device's compiler, an allocation or a launch failed. The outputs may be partly written.
    #[error("{0}")]
    Device(Box<DeviceError>),
    /// Any other refusal, such as that of a kernel which could not be generated.
    #[error("{0}")]
    Other(Diagnostic),
}

impl From<BadArgument> for Error {
    #[inline]
    fn from(bad: BadArgument) -> Self {
        Self::Argument(bad)
    }
}

impl From<DeviceError> for Error {
    #[cold]
    fn from(error: DeviceError) -> Self {
        Self::Device(Box::new(error))
    }
}

impl From<Diagnostic> for Error {
    fn from(error: Diagnostic) -> Self {
        Self::Other(error)
    }
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        match error {
            Error::Argument(bad) => Diagnostic::new(ErrorKind::Value, bad.to_string()),
            Error::Device(error) => (*error).into(),
            Error::Other(error) => error,
        }
    }
}

impl Error {
    /// Whether a kernel was not built because no compiler could be run.
    pub(crate) fn is_lack_of_compiler(&self) -> bool {
        matches!(self, Error::Device(error) if matches!(**error, DeviceError::Unavailable(_) | DeviceError::Io { .. }))
    }
}
