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
pub mod testing;

use std::collections::BTreeMap;

use warpwright_ir::{HostArray, Name, Result, Unit, expand_rules, infer_types};

use crate::frame::{Frame, Machine};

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
    let unit = infer_types(&bind::with_types(&unit.map_kernels(expand_rules)?, entry, arguments)?)?;
    let mut machine = Machine::new(&unit, iterations);
    let plan = machine.plan(entry)?;
    let given = bind::load(&plan.kernel, arguments, &mut machine.memory)?;
    let mut frame = Frame::new(&mut machine, &plan, given)?;
    frame.run(&plan.body)?;
    Ok(frame.outputs())
}
