//! `warpwright._core`: the extension module behind the Python package.
//!
//! Everything here converts Python objects, calls the compiler or the runtime, and converts back.

mod call;
mod code;
mod convert;
mod data;
mod error;
mod explain;
mod foreign;
mod fortran;
mod guard;
mod hooks;
mod imports;
mod make;
mod matching;
mod pipeline;
mod profile;
mod queries;
mod record;
mod scheduling;
mod statistics;
mod step;
mod text;
mod trace;
mod transform;
mod tuning;

use pyo3::prelude::*;
use warpwright_ir::Foreign;

/// The compiler makes many small, short-lived allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    Foreign::set_reader(foreign::read_foreign);
    warpwright_front::set_reduction_lookup(hooks::find_reduction);
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    call::register(module)?;
    code::register(module)?;
    data::register(module)?;
    explain::register(module)?;
    fortran::register(module)?;
    make::register(module)?;
    matching::register(module)?;
    pipeline::register(module)?;
    profile::register(module)?;
    queries::register(module)?;
    record::register(module)?;
    scheduling::register(module)?;
    statistics::register(module)?;
    step::register(module)?;
    text::register(module)?;
    trace::register(module)?;
    transform::register(module)?;
    tuning::register(module)?;
    // PyO3 lists what is added; `_core.pyi` is the one list that is kept.
    module.delattr("__all__")
}
