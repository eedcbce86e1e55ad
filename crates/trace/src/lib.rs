//! The Kokkos Tools interface: a host, a sampler and recorders.
//!
//! Everything that receives events is a [`Tool`]: the [`sampler`], the [`record`]ers, and any shared
//! library with `kokkosp_` functions. [`export_tool!`] makes such a library of a tool. The [`host`]
//! sends this process's events to tools, and a [`Trace`] attaches a sampler and a timer to it.

// This crate is the boundary with hosts and tools in C.
#![allow(unsafe_code)]

pub mod abi;
mod by_kernel;
mod chain;
pub mod command;
mod console;
mod device;
pub mod export;
pub mod host;
mod library;
mod open_spans;
pub mod record;
pub mod sampler;
mod session;
mod settings;
mod tool;

use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use abi::{Kind, Work};
pub use console::printable;
pub use device::Backend;
pub use record::{KernelTimes, Process, Summary};
pub use sampler::Rate;
pub use session::Trace;
pub use tool::{Event, Memory, Tool};

/// A malformed setting, a tool that does not load, or a file that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(String);

/// A result with this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// For `map_err`: says what could not be done to which file.
    fn cannot<E: fmt::Display>(verb: &str, path: &std::path::Path) -> impl Fn(E) -> Self {
        move |error| Self(format!("cannot {verb} `{}`: {error}", path.display()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// No update here leaves its data half done, so a poisoned lock is as good as any.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
