//! The kernel language and Fortran front ends.
//!
//! [`make_kernel`] reads a [`KernelSpec`] and infers what it leaves out: arguments, shapes, the
//! loops around each statement, and dependencies.
//!
//! ```
//! let kernel = warpwright_front::kernel(&["{[i]: 0 <= i < n}"], "y[i] = x[i + 1] - x[i]")?;
//! let x = kernel.find_variable("x".into())?;
//! assert_eq!(x.shape, warpwright_front::parse_shape("n + 1")?);
//! # Ok::<(), warpwright_ir::Diagnostic>(())
//! ```

mod create;
mod fortran;
mod infer;
mod library;
mod parse;
mod spec;

pub use create::{kernel, make_kernel, replace_statements};
pub use fortran::{FortranOptions, c_preprocess, parse_fortran, transform_script};
pub use infer::{access_ranges, infer_dependencies, infer_input_output, infer_shapes};
pub use library::with_library;
pub use parse::{
    SLICE, parse_assumptions, parse_axis_tags, parse_domain, parse_expr, parse_exprs, parse_shape,
    parse_type, set_reduction_lookup,
};
pub use spec::{BodyItem, DataItem, Draft, KernelSpec, TextOr};
