//! Chooses schedules for kernels, from recipes and from measurements.
//!
//! A [`Request`] holds a typed kernel, a [`Machine`] and typical sizes. Each recipe reads the
//! kernel's [`Form`] and proposes [`Candidate`]s, which are lists of steps. [`auto_schedule`] takes
//! the best one that fits the machine, without running anything. [`tune`] measures them instead,
//! and leaves what it finds in a [`Store`], where `auto_schedule` looks first.

mod candidate;
mod dependence;
mod einsum;
mod form;
mod machine;
mod recipes;
mod request;
mod schedule;
mod search;
mod store;
mod timing;

pub use candidate::{Candidate, Steps, rank};
pub use einsum::{Einsum, EinsumOutput, Operand, Stage, einsum, number_type, plan_einsum};
pub use form::*;
pub use machine::Machine;
pub use recipes::candidates;
pub use request::{Request, SizeValues, size_names};
pub use schedule::{Scheduled, auto_schedule, choose, measured};
pub use search::*;
pub use store::{Record, Store};
pub use timing::Stopwatch;
pub use warpwright_runtime::executor::{Alternative, Choice};
