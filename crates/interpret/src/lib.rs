//! Runs a kernel by its definition: the reference for every test that runs generated code.
//!
//! Arrays are reached by logical index, whatever their layout. Sequential loops nest as
//! [`warpwright_ir::nest`] says. Groups, lanes, `ilp` and `vec` loops run in lock step: innermost,
//! around each statement. An access out of bounds, or a read of something unwritten, is an error.

mod arithmetic;
mod bind;
mod call;
mod copies;
mod evaluate;
mod frame;
mod functions;
mod memory;
mod plan;
mod reduce;
mod scan;
mod tally;
pub mod testing;

use std::collections::BTreeMap;

use warpwright_ir::{Diagnostic, HostArray, Name, Result, State, Unit};

pub use crate::bind::{sizes_of, with_types};
use crate::frame::{Frame, Machine};
use crate::memory::Memory;
use crate::plan::Plan;
use crate::tally::Recorder;
pub use crate::tally::{Event, Tallies, Tally};

/// A call's arrays by name. A scalar is an array of shape `()`: see [`HostArray::scalar`].
pub type Arguments = BTreeMap<Name, HostArray>;

/// The arrays that a call returns, by name.
pub type Outputs = BTreeMap<Name, HostArray>;

/// Runs the kernel `entry`. Types and sizes that it leaves open come from the arguments, and outputs
/// that are not among them start as zeros.
pub fn run(unit: &Unit, entry: Name, arguments: &Arguments) -> Result<Outputs> {
    run_at_most(unit, entry, arguments, u64::MAX)
}

/// Like [`run`], but gives up with [`ErrorKind::Limit`](warpwright_ir::ErrorKind::Limit) after
/// `iterations` iterations of all loops together.
pub fn run_at_most(
    unit: &Unit,
    entry: Name,
    arguments: &Arguments,
    iterations: u64,
) -> Result<Outputs> {
    run_with(unit, entry, arguments, iterations, &mut None)
}

/// Runs the kernel `entry`, which must be preprocessed, and counts what it does.
pub fn tally(unit: &Unit, entry: Name, arguments: &Arguments) -> Result<Tallies> {
    if unit.kernel(entry)?.state == State::Initial {
        return Err(Diagnostic::error("only a preprocessed kernel can be tallied"));
    }
    let mut recorder = Some(Recorder::default());
    run_with(unit, entry, arguments, u64::MAX, &mut recorder)?;
    Ok(recorder.unwrap_or_default().tallies)
}

fn run_with(
    unit: &Unit,
    entry: Name,
    arguments: &Arguments,
    iterations: u64,
    recorder: &mut Option<Recorder>,
) -> Result<Outputs> {
    let unit = with_types(unit, entry, arguments)?;
    let plan = Plan::new(unit.kernel(entry)?, &unit.callables, &[])?;
    let mut machine = Machine {
        memory: Memory::default(),
        iterations_left: iterations,
        recorder: recorder.take(),
    };
    let given = bind::load(&plan.kernel, arguments, &mut machine.memory)?;
    let mut frame = Frame::new(&mut machine, &plan, given)?;
    frame.run(&plan.body)?;
    *recorder = frame.machine.recorder.take();
    Ok(frame.outputs())
}
