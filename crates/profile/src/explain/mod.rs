//! Everything that can be said of one kernel on one device, at given sizes.

mod costs;
mod findings;
mod launches;
mod measurement;
mod present;
mod tree;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use costs::{Amount, ArrayTraffic, Costs, OperationCount, StatementCost, float_operations};
pub use findings::{Finding, Problem};
pub use launches::{LaunchShape, Usage};
pub use measurement::{Bound, Measurement};
use serde::Serialize;
pub use tree::{TreeLine, TreeNode};
use warpwright_analyze::{estimate_registers, missing_size};
use warpwright_interpret::testing::with_seeded_inputs;
use warpwright_interpret::{Arguments, sizes_of, with_types};
use warpwright_ir::{
    AddressSpace, Diagnostic, ErrorKind, Kernel, Name, Result, Sizes, Unit, infer_types,
};
use warpwright_runtime::{Device, Executor};
use warpwright_tune::{Choice, size_names};

use crate::{Peaks, Timing};

/// How much [`explain`] measures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Measure {
    /// Nothing: the kernel is compiled, but not run.
    #[default]
    Nothing,
    /// The kernel's time. The device's peaks come from the cache, if they are there.
    Kernel,
    /// The kernel's time, and the device's peaks anew.
    KernelAndPeaks,
}

impl Measure {
    /// For the two switches that users have; `remeasure` implies `run`.
    pub fn new(run: bool, remeasure: bool) -> Measure {
        match (run, remeasure) {
            (_, true) => Measure::KernelAndPeaks,
            (true, _) => Measure::Kernel,
            _ => Measure::Nothing,
        }
    }
}

/// What a kernel costs, and why.
#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    /// The kernel's name.
    pub kernel: Name,
    /// The device, with its compiler or driver.
    pub device: String,
    /// The sizes at which everything is counted.
    pub sizes: BTreeMap<Name, i64>,
    /// Which recipe or tuning result chose its steps, if one did.
    pub schedule: Option<Choice>,
    /// The steps that made the kernel, first to last.
    pub steps: Vec<String>,
    /// Its launches, loops, statements and barriers, in order of execution.
    pub loop_tree: Vec<TreeLine>,
    /// Its sub-kernels.
    pub launches: Vec<LaunchShape>,
    /// The most values that one loop body uses, plus the elements of private arrays.
    pub estimated_registers: usize,
    /// What it computes and moves.
    #[serde(flatten)]
    pub costs: Costs,
    /// The accesses that a GPU serves slowly.
    pub findings: Vec<Finding>,
    /// What a run showed.
    pub measurement: Option<Measurement>,
    /// The code that the device compiled.
    pub code: String,
}

/// Explains the kernel `entry`. `given` must settle its sizes, by value or through the shapes of
/// arrays. A run generates the arguments that it lacks.
pub fn explain(
    unit: &Unit,
    entry: Name,
    device: &Arc<dyn Device>,
    given: Arguments,
    measure: Measure,
) -> Result<Explanation> {
    let unit = &with_types(&infer_types(unit)?, entry, &given)?;
    let kernel = unit.kernel(entry)?;
    let known = sizes_of(kernel, &given);
    let sizes = required_sizes(kernel, &known)?;

    let executor = Executor::for_entrypoint(unit, entry, device.clone())?;
    let variant = executor.variant(&vec![None; executor.signature().arguments().len()])?;
    let prepared = &unit.with_kernel(variant.kernel().clone());
    let costs = Costs::new(prepared, entry, &known)?;
    let measurement = match measure {
        Measure::Nothing => None,
        Measure::Kernel | Measure::KernelAndPeaks => {
            let arguments = with_seeded_inputs(unit, entry, given, 0)?;
            let timing = Timing::measure(&executor, &arguments)?;
            let peaks = if measure == Measure::Kernel { Peaks::of } else { Peaks::measure };
            Some(Measurement::new(timing, peaks(device)?, &costs))
        }
    };
    let steps = kernel.history.latest_first().filter(|entry| Choice::in_entry(*entry).is_none());
    let mut steps: Vec<String> = steps.map(ToString::to_string).collect();
    steps.reverse();
    let loop_tree = tree::loop_tree(variant.kernel(), &known);
    Ok(Explanation {
        kernel: entry,
        device: device.info().to_string(),
        sizes,
        schedule: Choice::of(kernel).cloned(),
        steps,
        launches: launches::launch_shapes(&variant, &loop_tree, &known)?,
        loop_tree,
        estimated_registers: estimate_registers(prepared, entry)?
            .saturating_add(private_elements(variant.kernel(), &known)),
        costs,
        findings: findings::findings(prepared, entry, &known)?,
        measurement,
        code: variant.code()?.source().text.clone(),
    })
}

impl Explanation {
    /// All of it, as JSON.
    pub fn to_json(&self) -> Result<String> {
        serde_json::to_string_pretty(self).map_err(Diagnostic::bug)
    }
}

fn private_elements(kernel: &Kernel, sizes: &Sizes) -> usize {
    let arrays = kernel.temporaries.iter().filter(|it| it.rank() != Some(0));
    let private = arrays.filter(|array| array.space == Some(AddressSpace::Private));
    let lengths = private.filter_map(|array| sizes.evaluate(&array.storage_size().ok()?));
    lengths.fold(0, |total, length| total.saturating_add(length.max(0) as usize))
}

fn required_sizes(kernel: &Kernel, known: &Sizes) -> Result<BTreeMap<Name, i64>> {
    let names = size_names(kernel);
    let value = |name| Ok((name, known.get(name).ok_or_else(|| missing_size(name))?));
    let sizes = names.iter().map(value).collect::<Result<_>>()?;
    if kernel.assumptions.contains(&|name| known.get(name)) == Some(false) {
        let (sizes, assumed) = (known.describe(names.iter()), &*kernel.assumptions);
        return Err(Diagnostic::new(
            ErrorKind::Value,
            format!("{sizes} breaks the assumption `{assumed}`"),
        ));
    }
    Ok(sizes)
}
