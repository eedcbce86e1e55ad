//! What can go wrong on a device.

use std::io;

/// The result of a device operation.
pub type DeviceResult<T> = Result<T, DeviceError>;

/// A failure of a compiler, a driver or a device.
#[derive(Debug, thiserror::Error)]
pub enum DeviceError {
    /// A compiler, driver or device is missing or unusable. The text says what to do.
    #[error("{0}")]
    Unavailable(String),
    /// The compiler refused the source.
    #[error("building `{name}` with {compiler} failed:\n{log}")]
    Build {
        /// The source's name.
        name: String,
        /// The compiler and its options.
        compiler: String,
        /// What the compiler printed.
        log: String,
    },
    /// A launch asks for more than the device has.
    #[error("{0}")]
    Limit(String),
    /// An allocation failed.
    #[error("cannot allocate {0} bytes")]
    OutOfMemory(usize),
    /// A driver returned an error code.
    #[error("{call} failed: {text} ({code})")]
    Driver {
        /// The driver's function.
        call: &'static str,
        /// The driver's code.
        code: i32,
        /// The code's name.
        text: String,
    },
    /// A file or a process could not be used.
    #[error("cannot {action}: {cause}")]
    Io {
        /// What was being done.
        action: String,
        /// The operating system's error.
        cause: io::Error,
    },
}

impl DeviceError {
    /// For `map_err`: says what was being done.
    pub(crate) fn during(action: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::Io { action: action.into(), cause }
    }
}
