//! Kernels that the recipes rewrite or copy from, and recurrences through temporaries.

use warpwright_ir::{Target, Unit};
use warpwright_tune::{Machine, auto_schedule, candidates};

use crate::support::{assert_agrees, request, unit};

/// Checks that the schedule for `n = typical` says `words`, and is right at each of `sizes`.
fn check(written: &Unit, machine: &Machine, typical: i64, words: &str, sizes: &[i64]) {
    let scheduled = auto_schedule(&request(written, machine, &[("n", typical)])).unwrap();
    assert!(scheduled.candidate.reason.contains(words), "{}", scheduled.choice);
    sizes.iter().for_each(|&n| assert_agrees(written, &scheduled.unit, &[("n", n)]));
}

/// Each row fills `t` from its first element on, with `step`.
fn recurrence(step: &str) -> Unit {
    let body =
        format!("for s\n<> t[0] = x[s, 0]\nfor i\n{step}\ny[s, i] = t[i]/(2 + x[s, i])\nend\nend");
    unit(&["{[s, i]: 0 <= s < n and 1 <= i < 20}"], &body, &[("x, y", "n, 20")])
}

#[test]
fn each_row_has_its_own_recurrence() {
    let written = recurrence("t[i] = x[s, i]/(2 + t[i - 1])");
    check(&written, &Machine::avx512(2), 1000, "s in vectors", &[3, 19]);
    check(&written, &Machine::h100(Target::Cuda), 1000, "s on", &[19]);
}

#[test]
fn a_gpu_moves_long_rows_through_local_memory() {
    let written = unit(
        &["{[s, i, k]: 0 <= s < n and 1 <= i, k < n}"],
        "for s\n<> t = x[s, 0]\nfor i\nt = t/2 + x[s, i] - x[s, i - 1]\ny[s, i] = t\nend
         for k\ny[s, n - 1 - k] = y[s, n - 1 - k] + y[s, n - k]/2\nend\nend",
        &[("x, y", "n, n")],
    );
    check(&written, &Machine::h100(Target::Cuda), 1000, "through local memory", &[2, 35]);
}

#[test]
fn a_recurrence_that_reads_the_previous_row_stays_in_order() {
    let steps = [
        "t[i] = t[i] + t[i - 1]",
        "t[i] = t[i - 1] + t[20 - i]",
        "t[i] = t[i - 1] {if=x[s, i] > 0.5}",
        "t[i] = t[i - 1] {if=i != 7}",
    ];
    for step in steps {
        let request = request(&recurrence(step), &Machine::avx2(2), &[]);
        assert!(request.form.parallel_loops().is_empty(), "{step}");
    }
}

#[test]
fn rows_that_are_read_again_are_copied_side_by_side() {
    let written = unit(
        &["{[i, c, d]: 0 <= i < 3*n and 0 <= c, d < n}"],
        "<> least, keys[i] = argmin(c, sum(d, (x[i, d] - y[c, d])**2), c)",
        &[("x", "3*n, n"), ("y", "n, n"), ("keys", "3*n")],
    );
    check(&written, &Machine::avx512(2), 11, "rows of x side by side", &[1, 29]);
    check(&written, &Machine::h100(Target::Cuda), 15, "4 values of c at once", &[1, 14]);
}

#[test]
fn indices_that_wrap_or_stop_at_an_edge_get_vectors() {
    let written = unit(
        &["{[i]: 0 <= i < n}"],
        "y[i] = x[(i + 3) % n] + 2*x[(i - 1) % n] + 3*x[min(max(i - 2, 0) + 5, n - 1)]",
        &[("x, y", "n")],
    );
    check(&written, &Machine::avx2(2), 1000, "i in vectors", &[1, 4, 7, 8, 23]);
}

#[test]
fn a_running_total_becomes_a_scan() {
    let written = unit(
        &["{[r, i, j]: 0 <= r < n and 0 <= j <= i < n}"],
        "y[r, i] = sum(j, x[r, j])",
        &[("x, y", "n, n")],
    );
    check(&written, &Machine::avx2(2), 2000, "continues from the one before", &[1, 13]);
}

#[test]
fn a_repeated_reduction_leaves_its_loop() {
    let written = unit(
        &["{[i, j, k]: 0 <= i, j, k < n}"],
        "y[i, j] = x[i, j]/sum(k, x[i, k])",
        &[("x, y", "n, n")],
    );
    check(&written, &Machine::avx2(2), 500, "partial results of 4 lanes, j in vectors", &[13]);
}

#[test]
fn a_loop_is_distributed_only_along_its_dependences() {
    let nest = |body: &str| {
        let body = format!("for i\n{body}\nend");
        unit(&["{[i]: 1 <= i < n}"], &body, &[("x, y, z", "n + 1")])
    };
    let forward = nest("<> t = 2*x[i]\ny[i] = t\nz[i] = z[i - 1] + y[i - 1]\nx[i] = z[i]");
    for machine in [Machine::avx2(2), Machine::h100(Target::Cuda)] {
        check(&forward, &machine, 100_000, "loops of their own", &[37]);
    }
    for backward in ["y[i] = z[i - 1]\nz[i] = y[i] + 1", "y[i] = x[i]\nz[i] = y[i + 1]"] {
        let proposed = candidates(&request(&nest(backward), &Machine::avx2(2), &[]));
        assert!(proposed.iter().all(|it| !it.parameters.contains_key("distributed")), "{backward}");
    }
}

#[test]
fn the_short_loops_of_tensors_are_joined() {
    let written = unit(
        &["{[a, b, c, i, j, k]: 0 <= a, b, c < n and 0 <= i, j, k < 3}"],
        "z[a, b, i, j] = sum((c, k), x[a, c, i, k]*y[c, b, k, j])",
        &[("x, y, z", "n, n, 3, 3")],
    );
    check(&written, &Machine::avx2(2), 40, "b and j are the columns", &[5]);
}

#[test]
fn a_convolution_on_a_gpu_fills_its_tiles() {
    let written = unit(
        &["{[e, f, i, j, c, p]: 0 <= e, f, i, j, c < n and 0 <= p < 3}"],
        "z[e, f, i, j] = sum((c, p), w[f, c, p]*x[e, c, i, j + p])",
        &[("w", "n, n, 3"), ("x", "n, n, n, n + 2"), ("z", "n, n, n, n")],
    );
    let mut machine = Machine::h100(Target::OpenCl);
    machine.hardware.compute_capability = None;
    check(&written, &machine, 8, "c and p are the terms", &[9]);
}

#[test]
fn lanes_run_along_a_row_that_starts_from_scalars() {
    let rows = |start: &str| {
        let body = format!("for i\n<> s = 1/{start}\nfor j\ny[i, j] = s*x[i, j]\nend\nend");
        unit(&["{[i, j]: 0 <= i, j < n}"], &body, &[("x, y", "n, n")])
    };
    let machine = Machine::h100(Target::Cuda);
    check(&rows("x[i, 0]"), &machine, 1000, "lanes run along j", &[13]);
    check(&rows("y[i, 0]"), &machine, 1000, "lanes run along i", &[13]);
}

#[test]
fn a_sum_over_a_rows_own_temporary_stays_in_its_loops() {
    let body = "for v\n<> t[k] = x[k, v]\ny[i, v] = sum(r, w[i, r]*t[r])\nend";
    let domains = ["{[v, k, i]: 0 <= v < n and 0 <= k, i < 8}", "{[r]: 0 <= r < i}"];
    let written = unit(&domains, body, &[("x, y", "8, n"), ("w", "8, 8")]);
    let scheduled = auto_schedule(&request(&written, &Machine::avx512(2), &[("n", 1000)])).unwrap();
    let is_hoisting = |step| matches!(step, &warpwright_transform::Step::ExtractSubst(_));
    assert!(!scheduled.candidate.steps.iter().any(is_hoisting), "{}", scheduled.choice);
    assert_agrees(&written, &scheduled.unit, &[("n", 19)]);
}
