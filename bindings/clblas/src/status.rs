//! clBLAS's status codes, and the one for each failure.

use std::ffi::c_int;
use std::fmt::Display;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};

use warpwright_blas::{Argument, BadArgument, Error, Fault, Routine, Slot};
use warpwright_runtime::device::DeviceError;

pub type Result<T = ()> = std::result::Result<T, Status>;

/// `clblasStatus`, which also holds any code of OpenCL's.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Status(pub c_int);

impl Status {
    pub const SUCCESS: Status = Status(0);
    pub const COMPILER_NOT_AVAILABLE: Status = Status(-3);
    pub const OUT_OF_RESOURCES: Status = Status(-5);
    pub const BUILD_PROGRAM_FAILURE: Status = Status(-11);
    pub const INVALID_VALUE: Status = Status(-30);
    pub const INVALID_CONTEXT: Status = Status(-34);
    pub const INVALID_COMMAND_QUEUE: Status = Status(-36);
    pub const INVALID_EVENT_WAIT_LIST: Status = Status(-57);
    pub const INVALID_OPERATION: Status = Status(-59);
    pub const NOT_INITIALIZED: Status = Status(-1023);

    /// The first of five codes each, which are those of `A`, `B`, `C`, `X` and `Y`.
    const INVALID_BUFFER: c_int = -1022;
    const INVALID_STRIDE: c_int = -1016;
    const INSUFFICIENT_BUFFER: c_int = -1011;

    /// The status of `work`. No panic reaches the caller.
    pub fn of(work: impl FnOnce() -> Result) -> Status {
        match catch_unwind(AssertUnwindSafe(work)) {
            Ok(outcome) => outcome.err().unwrap_or(Status::SUCCESS),
            Err(_) => Status::INVALID_OPERATION,
        }
    }

    pub fn of_error(routine: Routine, error: Error) -> Status {
        match error {
            Error::Argument(bad) => Status::of_argument(routine, bad),
            Error::Device(error) => (*error).into(),
            Error::Other(error) => Status::BUILD_PROGRAM_FAILURE.explained(error),
        }
    }

    pub fn of_argument(routine: Routine, BadArgument { argument, fault }: BadArgument) -> Status {
        let (first, slot) = match (argument, fault) {
            (Argument::Stride(slot), _) => (Status::INVALID_STRIDE, slot),
            (Argument::Data(slot), Fault::Missing) => (Status::INVALID_BUFFER, slot),
            (Argument::Data(slot), _) => (Status::INSUFFICIENT_BUFFER, slot),
            _ => return Status::INVALID_VALUE,
        };
        // Level 1's results and parameters have no codes of their own.
        let slot = if routine.level() == 1 && slot != Slot::Y { Slot::X } else { slot };
        Status(first + slot as c_int)
    }

    /// A code cannot hold a compiler's log, or the name of a file.
    fn explained(self, cause: impl Display) -> Status {
        _ = std::io::stderr().write_all(format!("libclBLAS (Warpwright): {cause}\n").as_bytes());
        self
    }
}

impl From<c_int> for Status {
    fn from(code: c_int) -> Status {
        Status(code)
    }
}

impl From<DeviceError> for Status {
    fn from(error: DeviceError) -> Status {
        match error {
            DeviceError::Driver { code, .. } => Status(code),
            DeviceError::OutOfMemory(_) => Status::OUT_OF_RESOURCES,
            DeviceError::Build { .. } => Status::BUILD_PROGRAM_FAILURE.explained(error),
            DeviceError::Unavailable(_) => Status::COMPILER_NOT_AVAILABLE.explained(error),
            DeviceError::Limit(_) | DeviceError::Io { .. } => {
                Status::OUT_OF_RESOURCES.explained(error)
            }
        }
    }
}
