//! `realize_reduction` and `inline_callable_kernel`: passes of preparing, taken early.

use serde::{Deserialize, Serialize};
use warpwright_ir::{Callables, Kernel, Name, Result, Unit};
use warpwright_prepare::{ReductionOptions, Scans, inline_calls};

use crate::options::{Names, yes};

/// The options of [`realize_reduction`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RealizeReduction {
    /// The ids of the statements to change; by default, all.
    pub insn_id_filter: Option<Names>,
    /// Whether an accumulator's type may be left to be inferred later.
    #[serde(default = "yes")]
    pub unknown_types_ok: bool,
    /// Whether a reduction becomes a scan where it can.
    #[serde(default)]
    pub automagic_scans_ok: bool,
    /// Whether every reduction must become a scan.
    #[serde(default)]
    pub force_scan: bool,
    /// The loop along which scans advance. Giving it asks for scans where they are possible.
    pub force_outer_iname_for_scan: Option<Name>,
}

impl Default for RealizeReduction {
    fn default() -> Self {
        Self {
            insn_id_filter: None,
            unknown_types_ok: true,
            automagic_scans_ok: false,
            force_scan: false,
            force_outer_iname_for_scan: None,
        }
    }
}

/// The options of [`inline_callable_kernel`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InlineCallableKernel {
    /// The kernel whose calls to replace.
    pub function_name: Name,
}

/// Replaces reductions by statements on accumulators, which later steps can then transform.
pub fn realize_reduction(
    kernel: &Kernel,
    callables: &Callables,
    step: &RealizeReduction,
) -> Result<Kernel> {
    let sweep = step.force_outer_iname_for_scan;
    let scans = match (step.force_scan, step.automagic_scans_ok || sweep.is_some()) {
        (true, _) => Scans::Always,
        (false, true) => Scans::WherePossible,
        (false, false) => Scans::Never,
    };
    let statements = step.insn_id_filter.as_ref().map(Names::to_set);
    let options =
        ReductionOptions { statements, require_types: !step.unknown_types_ok, scans, sweep };
    warpwright_prepare::realize_reduction(kernel, callables, &options)
}

/// Replaces each call of a kernel by that kernel's statements.
pub fn inline_callable_kernel(unit: &Unit, step: &InlineCallableKernel) -> Result<Unit> {
    unit.kernel(step.function_name)?;
    unit.map_kernels(|kernel| inline_calls(kernel, &unit.callables, Some(step.function_name)))
}
