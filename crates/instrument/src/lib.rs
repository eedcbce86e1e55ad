//! Rewrites OpenCL C kernels so that they count their LLVM instructions and check their accesses.
//!
//! clang turns a [`Source`] into unoptimized LLVM text. This crate reads that text, notes what each
//! basic block holds, and translates it back to OpenCL C with counters on some edges between blocks.
//! The result, [`Instrumented`], is plain source that any OpenCL 1.2 driver can build.

mod clang;
mod counts;
mod flow;
mod guards;
mod instrumented;
pub mod launch;
mod llvm;
pub mod probe;
mod signature;
mod source;
mod translate;

pub use clang::{Clang, Compiled};
pub use counts::{Counts, LineCounts, OPCODES, Place};
pub use instrumented::{Instrumented, Object};
pub use signature::{Element, Field, Number, Parameter, Signature, Space};
pub use source::{Source, SourceFile};

/// The result of reading, compiling or instrumenting.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a kernel cannot be instrumented.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// A file or a definition cannot be read.
    #[error("{0}")]
    Input(String),
    /// There is no usable clang. The text says what to install.
    #[error("{0}")]
    NoClang(String),
    /// clang refused the source, with this message.
    #[error("clang cannot compile the kernel:\n{0}")]
    Compile(String),
    /// The source has no such kernel, or has several and none was named.
    #[error("{0}")]
    Kernel(String),
    /// The kernel uses this, which has no translation.
    #[error("the profiler does not support {0}")]
    Unsupported(String),
    /// The counters describe no possible run.
    #[error(
        "the counters contradict each other, as when only part of a work-group reaches a barrier"
    )]
    Inconsistent,
}

/// The position of the kernel `wanted` among `names`. Without a name, that of the only kernel.
pub fn choose_kernel(file: &str, names: &[String], wanted: Option<&str>) -> Result<usize> {
    let found = match wanted {
        Some(wanted) => names.iter().position(|name| name == wanted),
        None => (names.len() == 1).then_some(0),
    };
    found.ok_or_else(|| {
        let listed = format!("`{}`", names.join("`, `"));
        Error::Kernel(match wanted {
            _ if names.is_empty() => format!("`{file}` has no kernels"),
            Some(wanted) => format!("`{file}` has no kernel `{wanted}`; its kernels are {listed}"),
            None => format!("`{file}` has several kernels; name one of {listed}"),
        })
    })
}

fn unsupported<T>(what: impl Into<String>) -> Result<T> {
    Err(Error::Unsupported(what.into()))
}
