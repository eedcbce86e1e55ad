//! A seeded slice of the fuzzer.

use std::collections::BTreeSet;
use std::ops::Range;

use warpwright::Step;
use warpwright_fuzz::{Case, campaign};

/// The steps whose purpose is to change what a kernel computes, or to waive what protects it.
const CHANGE_RESULTS: &[&str] = &[
    "add_inames_to_insn",
    "add_nosync",
    "diff_kernel",
    "remove_inames_from_insn",
    "remove_instructions",
    "remove_predicates_from_insn",
];

fn agrees_on(device: &str, seeds: Range<u64>) {
    let report =
        campaign(&warpwright::open_device(device).unwrap(), Case::generate, seeds, 2, |_, _| ());
    assert!(report.failures.is_empty(), "{report}");
    assert!(report.agreed > 3 * report.refused.total(), "most cases must run: {report}");
}

#[test]
fn the_cpu_agrees_with_the_interpreter() {
    agrees_on("cpu", 0..100);
}

#[test]
fn opencl_agrees_with_the_interpreter() {
    agrees_on("opencl", 400..430);
}

#[test]
fn automatic_schedules_agree_with_the_interpreter() {
    let cpu = warpwright::open_device("cpu").unwrap();
    let report = campaign(&cpu, Case::automatic, 0..40, 2, |_, _| ());
    assert!(report.failures.is_empty() && report.refused.total() == 0, "{report}");
    assert!(report.steps["split_iname"] > 20, "most cases must be parallel: {:?}", report.steps);
}

#[test]
fn every_step_that_keeps_results_gets_into_some_case() {
    let mut missing: BTreeSet<&str> =
        Step::NAMES.iter().copied().filter(|name| !CHANGE_RESULTS.contains(name)).collect();
    // Any first seed will do. This one soon meets the rarest steps, and no slow contraction.
    let is_complete = (840..3000).map(Case::generate).any(|case| {
        case.step_names().for_each(|name| _ = missing.remove(name));
        missing.is_empty()
    });
    assert!(is_complete, "no case has {missing:?}");
}

#[test]
fn shrinking_keeps_only_what_the_failure_needs() {
    let splits = |case: &Case| case.steps.iter().any(|step| step.contains("split_iname"));
    let case = (0..).map(Case::generate).find(|case| case.steps.len() > 3 && splits(case)).unwrap();
    let small = case.shrunk(splits);
    assert_eq!(small.steps.len(), 1);
    assert!(small.sizes.iter().all(|(_, size)| *size <= 1));
}
