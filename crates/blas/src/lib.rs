//! A BLAS whose kernels are generated: levels 1 to 3 in four precisions, on the CPU, OpenCL and CUDA.
//!
//! ```
//! use warpwright_blas::{Blas, Call, Operands, Precision, Routine, Slot};
//!
//! let (a, x, mut y) = ([1.0, 2.0, 3.0, 4.0], [1.0, 10.0], [0.0; 2]);
//! let call = Call { m: 2, n: 2, ..Call::new(Routine::Gemv, Precision::Double) };
//! let operands = Operands::new().dense(Slot::A, &a[..]).dense(Slot::X, &x[..]).dense(Slot::Y, &mut y[..]);
//! Blas::open("cpu")?.run(&call, operands)?;
//! assert_eq!(y, [31.0, 42.0]);
//! # Ok::<(), warpwright_blas::Error>(())
//! ```
//!
//! # From a call to its kernels
//!
//! 1. A [`Call`] describes a call of any routine. [`Blas::run`] takes it with borrowed memory,
//!    [`Blas::run_on_host`] with raw host pointers, and [`Blas::enqueue`] with device memory and a queue.
//! 2. [`Call::check`] gives the first [`BadArgument`]. netlib's position is [`Routine::position`] of its
//!    argument, and clBLAS's status follows from its argument and its [`Fault`].
//! 3. The selector (`select`) applies netlib's quick returns, and asks the routine's level for launches.
//!    It is plain code that hands them to a *sink*: a device for a real call, or the notes of an explanation.
//! 4. A launch names its kernel by a small number (`catalog`): a formula, a precision, a variant, and a
//!    class of sizes. Sizes and strides are arguments, so a class has one kernel for all its calls.
//! 5. At the first launch (`engine`), a tuning result for about those sizes schedules the formula, or else
//!    the recipes of `warpwright-tune` do for the class's typical sizes, and the device builds it. From then
//!    on it is one lookup in a table, with no lock. On the CPU, a kernel for one thread is a direct call,
//!    to which [`Blas::run_at_once`] passes the arguments of level 1 in registers.
//!
//! [`explain`] reports what the selector does for a call, [`tune`] measures other schedules for its
//! kernels, and [`precompile`] builds the CPU's ahead of time.
//!
//! A new kernel is a `Formula`, a line in the catalog's list of families, and a `Sink::launch` in its level.

// Kernels take raw addresses of device memory.
#![allow(unsafe_code)]

mod catalog;
mod describe;
mod engine;
mod error;
mod explain;
mod level1;
mod level2;
mod level3;
mod safe;
mod select;
mod tuning;

pub use describe::*;
pub use engine::{Blas, default_device, precompile};
pub use error::{Error, Result};
pub use explain::{Explanation, KernelExplanation, LaunchExplanation, explain};
pub use num_complex::Complex64;
pub use safe::{Memory, Operands};
pub use tuning::{KernelTuning, tune};
pub use warpwright_runtime::device::{Address, Queue};
