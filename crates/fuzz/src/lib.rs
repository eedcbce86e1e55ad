//! A differential fuzzer: random kernels under random steps, against the interpreter.
//!
//! Each seed gives one [`Case`], which prints as a kernel file. The interpreter runs the kernel as
//! written, a device runs it after the steps, and they must agree unless the compiler refuses.

mod arrays;
mod automatic;
mod campaign;
mod case;
mod kernels;
mod steps;
mod trial;

pub use campaign::{Report, Tally, campaign};
pub use case::{Case, Dropped};
pub use trial::Verdict;

/// One of `choices`, which is not empty.
fn pick<T: Clone>(rng: &mut fastrand::Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

/// True in `percent` of the calls.
fn chance(rng: &mut fastrand::Rng, percent: u32) -> bool {
    rng.u32(..100) < percent
}
