//! The recipe for any kernel, on a CPU and on a GPU.

use warpwright_ir::{Target, Unit};
use warpwright_runtime::executor::check_launches;
use warpwright_tune::{Machine, auto_schedule, candidates, choose};

use crate::support::{assert_agrees, request, unit};

/// Checks that the recipe's first candidate fits, says `words`, and is right at another size.
fn check(written: &Unit, words: &str) {
    for machine in [Machine::avx2(2), Machine::h100(Target::OpenCl)] {
        let request = request(written, &machine, &[("n", 20_000)]);
        let mut proposed = candidates(&request);
        proposed.retain(|candidate| candidate.recipe == "general");
        proposed.truncate(1);
        let scheduled = choose(&request, proposed).unwrap();
        assert!(scheduled.candidate.reason.contains(words), "{}", scheduled.choice);
        assert_agrees(written, &scheduled.unit, &[("n", 37)]);
    }
}

#[test]
fn elimination_is_parallel_within_each_pivot() {
    let written = unit(
        &["{[k, r, i, j]: 0 <= k < n and k < r, i, j < n}"],
        "for k\n<> pivot = a[k, k] + n\na[r, k] = a[r, k]/pivot\na[i, j] = a[i, j] - a[i, k]*a[k, j]\nend",
        &[("a", "n, n")],
    );
    check(&written, "k must run in order");
}

#[test]
fn a_recurrence_stays_between_parallel_nests() {
    let written = unit(
        &["{[i]: 0 <= i < n}", "{[s]: 1 <= s < n}", "{[j]: 0 <= j < n}", "{[k]: 0 <= k < n}"],
        "for i\n<> t = 2*x[i]\n<> run[i] = t\nend
         for s\nt = run[s - 1]\nrun[s] = run[s] + t\nend
         <> total = sum(k, run[k])
         y[j] = run[j]/total",
        &[("x, y", "n")],
    );
    check(&written, "the terms of k");
}

#[test]
fn a_solve_is_parallel_across_its_columns() {
    let written = unit(
        &["{[i, c, j]: 0 <= i, c < n and 0 <= j < i}"],
        "for i\nb[i, c] = b[i, c] - sum(j, a[i, j]*b[j, c])/n\nend",
        &[("a, b", "n, n")],
    );
    check(&written, "c on groups");
}

#[test]
fn a_kernel_with_no_independent_loop_runs_as_written() {
    let written = unit(
        &["{[i]: 0 <= i < n}"],
        "for i\ny[keys[i]] = y[i] + 1\nend",
        &[("y", "n"), ("keys", "n")],
    );
    let scheduled = auto_schedule(&request(&written, &Machine::h100(Target::Cuda), &[])).unwrap();
    assert!(scheduled.candidate.steps.is_empty(), "{}", scheduled.choice);
}

#[test]
fn sizes_beyond_the_typical_ones_still_fit_the_grid() {
    let written =
        unit(&["{[i, j, k]: 0 <= i < n and 0 <= j, k < m}"], "a[i, j, k] = i", &[("a", "n, m, m")]);
    let machine = Machine::h100(Target::Cuda);
    let typical = request(&written, &machine, &[("n", 4), ("m", 500)]);
    let mut proposed = candidates(&typical);
    proposed.retain(|candidate| candidate.recipe == "general");
    let scheduled = choose(&typical, proposed).unwrap().unit;
    let kernel = warpwright_prepare::prepare(&scheduled, typical.kernel().name).unwrap();
    let program = warpwright_lower::lower(&kernel, &scheduled.callables, Target::Cuda).unwrap();
    let long = request(&written, &machine, &[("n", 1_000_000), ("m", 2)]);
    check_launches(&program, &long.known_sizes(), &machine.info()).unwrap();
}
