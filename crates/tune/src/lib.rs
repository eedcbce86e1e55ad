//! Chooses schedules for kernels, from recipes and from measurements.
//!
//! A [`Request`] holds a typed kernel, a [`Machine`] and typical sizes. Each recipe reads the
//! kernel's [`Form`] and proposes [`Candidate`]s, which are lists of steps. [`auto_schedule`] takes
//! the best one that fits the machine, without running anything.

mod candidate;
mod dependence;
mod form;
mod machine;
mod recipes;
mod request;
mod schedule;

pub use candidate::{Candidate, Steps, rank};
pub use form::*;
pub use machine::Machine;
pub use recipes::candidates;
pub use request::{Request, SizeValues, size_names};
pub use schedule::{Scheduled, auto_schedule, choose};
pub use warpwright_runtime::executor::{Alternative, Choice};
