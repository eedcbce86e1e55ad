//! A kernel compiler for CPUs and GPUs.
//!
//! Write what to compute with [`kernel`], say how with [`Step`]s, and then print the code with
//! [`generate_code`] or run it with an [`Executor`].
//!
//! ```
//! use warpwright::ir::LoopTag::{Group, Lane};
//! use warpwright::transform::SplitIname;
//! use warpwright::{Arguments, Executor, Step, open_device};
//!
//! let unit = warpwright::kernel(&["{[i]: 0 <= i < n}"], "y[i] = a*x[i] + 1")?;
//! let unit = Step::from(SplitIname::new("i", 64).tagged(Group(0), Lane(0))).apply(&unit)?;
//!
//! let executor = Executor::new(&unit, open_device("cpu")?)?;
//! let (x, mut y) = ([1.0_f32, 2.0, 3.0], [0.0_f32; 3]);
//! executor.run(Arguments::new().value("a", 2.0_f32).slice("x", &x, &[3]).slice_mut("y", &mut y, &[3]))?;
//! assert_eq!(y, [3.0, 5.0, 7.0]);
//! # Ok::<(), warpwright::Diagnostic>(())
//! ```
//!
//! A [`KernelFile`] holds a kernel and its steps as TOML. Each layer of the compiler is a module here.

pub mod cli;
mod file;
pub mod queries;
pub mod stages;
pub mod trace;

pub use file::KernelFile;
pub use warpwright_emit::Code;
pub use warpwright_front::{KernelSpec, make_kernel};
pub use warpwright_ir::{Diagnostic, HostArray, Kernel, Name, Result, Target, Unit};
pub use warpwright_runtime::{
    Arguments, DeviceArray, Executor, Outputs, list_devices, open_device,
};
pub use warpwright_transform::Step;
pub use warpwright_tune::{Machine, Request, auto_schedule, einsum};
pub use {
    warpwright_analyze as analyze, warpwright_blas as blas, warpwright_emit as emit,
    warpwright_front as front, warpwright_interpret as interpret, warpwright_ir as ir,
    warpwright_lower as lower, warpwright_poly as poly, warpwright_prepare as prepare,
    warpwright_profile as profile, warpwright_runtime as runtime,
    warpwright_transform as transform, warpwright_tune as tune,
};

/// A unit of one kernel whose arguments are all inferred. [`make_kernel`] takes more options.
///
/// ```
/// let error = warpwright::kernel(&["{[i]: 0 <= i < n}"], "y[i] = 2*").unwrap_err();
/// assert_eq!(*error.kind(), warpwright::ir::ErrorKind::Syntax);
/// ```
pub fn kernel(domains: &[&str], body: &str) -> Result<Unit> {
    front::kernel(domains, body).and_then(front::with_library)
}

/// The code of the unit's entry point, for use outside Warpwright. Its inputs must have types.
///
/// ```
/// use warpwright::ir::Scalar;
/// use warpwright::transform::AddDtypes;
/// use warpwright::{Step, Target};
///
/// let unit = warpwright::kernel(&["{[i]: 0 <= i < n}"], "y[i] = 2*x[i]")?;
/// let unit = Step::from(AddDtypes::new([("x", Scalar::Float32)])).apply(&unit)?;
/// let code = warpwright::generate_code(&unit, Target::Cuda)?;
/// assert!(code.source().contains("y[i] = 2.0f*x[i];"));
/// # Ok::<(), warpwright::Diagnostic>(())
/// ```
pub fn generate_code(unit: &Unit, target: Target) -> Result<Code> {
    ir::with_stack_room(|| {
        let unit = &unit.clone().with_shuffles(target == Target::Cuda);
        let kernel = prepare::prepare(unit, unit.default_entrypoint()?.name)?;
        emit::emit(&lower::lower(&kernel, &unit.callables, target)?, emit::Form::Standalone)
    })
}
