//! The passes that make a kernel ready for lowering.
//!
//! [`preprocess`] leaves only plain statements on declared memory. [`linearize`] then puts them in
//! order, with their barriers. Each pass returns at once if it has nothing to do.

pub mod access;
mod address_spaces;
mod arguments;
mod auto_axes;
mod copies;
mod helpers;
mod inline;
pub mod launches;
mod linearize;
mod marks;
mod privatize;
mod reduce;
mod repeat;
mod separate;
mod spelled_calls;
mod tuples;

use warpwright_ir::{
    Callables, Diagnostic, Kernel, Name, Result, State, Unit, expand_rules, infer_kernel_types,
    require_types, verify,
};

pub use auto_axes::assign_automatic_axes;
pub use copies::check_carried_copies;
pub use inline::inline_calls;
pub use linearize::{
    global_barrier_order, linearize, most_recent_global_barrier, outline, statements_by_subkernel,
    subkernels,
};
pub use marks::Mark;
pub use privatize::privatize;
pub use reduce::{ReductionOptions, Scans, realize_reduction, shuffled_lanes};
pub use repeat::{check_none_skipped, check_repeatable};
pub use separate::MOST_PARTS;

type Pass = (&'static str, fn(&Kernel, &Callables) -> Result<Kernel>);

/// The passes that find every type that can be found.
const TYPING: &[Pass] = &[
    ("inline-calls", |kernel, callables| inline_calls(kernel, callables, None)),
    ("expand-rules", |kernel, _| expand_rules(kernel)),
    ("infer-types", infer_kernel_types),
];

const SIMPLIFYING: &[Pass] = &[
    ("find-needed-lanes", |kernel, _| auto_axes::with_needed_lanes(kernel)),
    ("assign-automatic-axes", |kernel, _| assign_automatic_axes(kernel)),
    // Accumulators need types, and trees need axes.
    ("realize-reductions", |kernel, callables| {
        realize_reduction(kernel, callables, &ReductionOptions::default())
    }),
    ("split-tuples", tuples::split_tuples),
    ("add-layout-arguments", |kernel, _| Ok(arguments::add_layout_arguments(kernel))),
    ("separate-arrays", |kernel, _| separate::separate_arrays(kernel)),
    ("infer-address-spaces", |kernel, _| address_spaces::infer_address_spaces(kernel)),
    ("check-carried-copies", |kernel, _| {
        copies::check_parallel_copies(kernel).map(|()| kernel.clone())
    }),
    ("privatize-for-ilp", |kernel, _| privatize::privatize_for_ilp(kernel)),
    // Addresses need the final layouts.
    ("spell-calls", spelled_calls::spell_calls),
];

/// The entry point `entry`, typed, preprocessed and linearized, from any state.
pub fn prepare(unit: &Unit, entry: Name) -> Result<Kernel> {
    let typed = run(TYPING, unit.kernel(entry)?, &unit.callables)?;
    require_types(&typed, &unit.callables)?;
    reduce::check_late_types(&typed)?;
    if typed.state == State::Linearized {
        return linearize(&typed, &unit.callables);
    }
    linearize(&simplify(&typed, &unit.callables)?, &unit.callables)
}

/// The unit with no rules, reductions, calls of kernels or automatic choices left in its entry
/// points. Types that cannot be inferred stay unknown.
pub fn preprocess(unit: &Unit) -> Result<Unit> {
    unit.map_kernels(|kernel| {
        if unit.entrypoints.contains(kernel.name) && kernel.state == State::Initial {
            preprocess_kernel(kernel, &unit.callables)
        } else {
            Ok(kernel.clone())
        }
    })
}

fn preprocess_kernel(kernel: &Kernel, callables: &Callables) -> Result<Kernel> {
    simplify(&run(TYPING, kernel, callables)?, callables)
}

fn simplify(kernel: &Kernel, callables: &Callables) -> Result<Kernel> {
    Ok(Kernel {
        state: State::Preprocessed,
        linearization: None,
        ..run(SIMPLIFYING, kernel, callables)?
    })
}

/// Runs `passes`, unless the user's edits broke the kernel.
/// A debug build makes sure that none of them breaks a well-formed kernel.
fn run(passes: &[Pass], kernel: &Kernel, callables: &Callables) -> Result<Kernel> {
    if kernel.history.has_direct_edit() {
        verify(kernel)?;
    }
    let verifies = cfg!(debug_assertions) && verify(kernel).is_ok();
    passes.iter().try_fold(kernel.clone(), |before, (name, pass)| {
        let after = pass(&before, callables)?;
        if verifies && after != before {
            verify(&after)
                .map_err(|fault| Diagnostic::bug(format!("after the pass {name}: {fault}")))?;
        }
        Ok(after)
    })
}
