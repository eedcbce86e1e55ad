//! A seeded slice of the fuzzer.

use std::ops::Range;

use warpwright_fuzz::{Case, campaign};

fn agrees_on(device: &str, seeds: Range<u64>) {
    let report = campaign(&warpwright::open_device(device).unwrap(), seeds, 2, |_| ());
    assert!(report.failures.is_empty(), "{report}");
    assert!(report.agreed > 3 * report.refused(), "most cases must run: {report}");
}

#[test]
fn the_cpu_agrees_with_the_interpreter() {
    agrees_on("cpu", 0..400);
}

#[test]
fn opencl_agrees_with_the_interpreter() {
    agrees_on("opencl", 400..460);
}

#[test]
fn shrinking_keeps_only_what_the_failure_needs() {
    let splits = |case: &Case| case.steps.iter().any(|step| step.contains("split_iname"));
    let case = (0..).map(Case::generate).find(|case| case.steps.len() > 3 && splits(case)).unwrap();
    let small = case.shrunk(splits);
    assert_eq!(small.steps.len(), 1);
    assert!(small.sizes.iter().all(|(_, size)| *size <= 1));
}
