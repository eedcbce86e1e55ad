//! Reductions and scans.

use warpwright_ir::{Callables, ErrorKind, Kernel, Result, Scalar};
use warpwright_prepare::{ReductionOptions, Scans, realize_reduction};

use crate::support::*;

/// The statements give the untagged kernel's results under each set of tags.
#[track_caller]
fn check(domains: &[&str], body: &str, taggings: &[&str]) {
    let plain = kernel(domains, body, "");
    for tags in taggings {
        let realized = prepared(&tagged(plain.clone(), tags))
            .unwrap_or_else(|error| panic!("{tags}: {error}"));
        assert!(realized.statements.iter().all(|statement| statement.reduced_loops().is_empty()));
        assert_same_results(&plain.clone().into(), &realized.into());
    }
}

fn scanned(kernel: &Kernel, scans: Scans) -> Result<Kernel> {
    realize_reduction(kernel, &Callables::new(), &ReductionOptions { scans, ..Default::default() })
}

#[test]
fn every_operation_under_every_tag() {
    let domain = ["{[o, i]: 0 <= i < 8 and 0 <= 8*o + i < n}"];
    let tags =
        ["", "i:unr", "i:ilp", "i:vec", "i:l.0", "o:g.0", "o:g.0 i:l.0", "o:g.0 i:g.1", "i:g.0"];
    for body in [
        "y = sum([o, i], x[8*o + i])",
        "y = product([o, i], 0.5 + x[8*o + i])",
        "y = min([o, i], x[8*o + i])",
        "y = max([o, i], -x[8*o + i])",
        "y = reduce(any, [o, i], x[8*o + i] > 0.9)",
        "y = reduce(all, [o, i], x[8*o + i] > 0.1)",
        "y = sum([o, i], x[8*o + i] > 0.5)",
        "y, at = argmax([o, i], floor(3*x[8*o + i]), 8*o + i)",
        "y, at = argmin([o, i], (5*i + o) % 7, 8*o + i)",
        "y, cut = reduce(segmented(sum), [o, i], x[8*o + i], (8*o + i) % 13 == 2)",
    ] {
        check(&domain, body, &tags);
    }
}

#[test]
fn long_and_ragged_rows_of_lanes() {
    for length in [1, 33, 64, 100] {
        let domain = format!("{{[r, i]: 0 <= r < 3 and 2 <= i < 2 + {length} - r}}");
        check(
            &[&domain],
            "y[r] = sum(i, x[i])",
            &["i:l.0", "i:l.0 r:l.1", "i:l.0 r:g.0", "i:l.0 r:ilp"],
        );
        check(
            &[&domain],
            "y[r], cut[r] = reduce(segmented(sum), i, x[i], i % 19 == 3)",
            &["i:l.0"],
        );
    }
}

#[test]
fn nested_and_sibling_reductions() {
    let domain = ["{[a, b]: 0 <= a < 5 and 0 <= b < 6}"];
    let tags = [
        "",
        "a:l.0",
        "b:l.0",
        "a:l.1 b:l.0",
        "a:g.0",
        "b:g.0",
        "a:g.0 b:l.0",
        "a:l.0 b:g.0",
        "a:ilp b:l.0",
    ];
    check(&domain, "y = max(a, w[a]*sum(b, x[a, b]))", &tags);
    check(
        &domain,
        "y = sum(a, w[a])/sum(b, v[b])",
        &[&tags[..], &["a:g.0 b:g.0", "a:l.0 b:l.0"]].concat(),
    );
}

#[test]
fn a_result_reaches_all_lanes_and_groups_that_use_it() {
    let body = "<> total = sum(a, x[a])\ny[b] = x[b]/total";
    check(
        &["{[a]: 0 <= a < 6}", "{[b]: 0 <= b < 9}"],
        body,
        &["a:l.0", "a:l.0 b:l.0", "a:g.0 b:g.0"],
    );
}

#[test]
fn no_terms_give_the_neutral_element() {
    check(
        &["{[i, j]: 0 <= i < 4 and 0 <= j < i}"],
        "y[i] = product(j, x[j])",
        &["", "j:l.0", "j:g.0"],
    );
}

#[test]
fn terms_are_not_evaluated_where_the_branch_is_not_taken() {
    let domain = ["{[i, j]: 0 <= i < 4 and 0 <= j < 3}"];
    for guarded in [
        "y[i] = sum(j, x[i - 1, j]) if i > 0 else 7",
        "y[i] = i == 0 or sum(j, x[i - 1, j]) > 1.5",
        "if i > 0\nif sum(j, x[i - 1, j]) > 1\ny[i] = 1\nend\nend",
    ] {
        check(&domain, guarded, &["", "j:l.0", "j:ilp"]);
    }
}

#[test]
fn simultaneous_reductions_share_their_loop() {
    let body = "for i\n<> t = 2*x[i] {id=t}\nend\ny = simul_reduce(sum, i, t) + simul_reduce(max, i, t) {id=y}";
    check(&["{[i]: 0 <= i < 7}"], body, &["", "i:l.0", "i:ilp"]);
    let order = outline(&kernel(&["{[i]: 0 <= i < 7}"], body, ""));
    assert_eq!(order.matches("i(").count(), 1, "{order}");
}

#[test]
fn a_reduction_does_not_wait_for_its_siblings_loop() {
    let body = "for p\n<> a = x[p]\nend\nfor q\n<> b = x[q]\nend\ny = simul_reduce(sum, p, a)*simul_reduce(sum, q, b)";
    let order = outline(&kernel(&["{[p, q]: 0 <= p, q < 4}"], body, ""));
    assert!(
        order.contains("p(insn insn_1_p_update)") && order.contains("q(insn_0 insn_1_q_update)"),
        "{order}"
    );
}

#[test]
fn a_tree_over_lanes_has_two_barriers() {
    let order = outline(&kernel(&["{[i]: 0 <= i < 256}"], "y = sum(i, x[i])", "i:l.0"));
    assert_eq!(order.matches('|').count(), 2, "{order}");
    assert!(!order.contains("_init |"), "{order}");
}

#[test]
fn the_accumulator_has_the_type_of_the_terms() {
    let mut narrow = kernel(&["{[i]: 0 <= i < 4}"], "y = sum(i, x[i])", "");
    narrow.variable_mut("x".into()).unwrap().dtype = Some(Scalar::UInt64.into());
    assert_eq!(
        prepared(&narrow).unwrap().variable("acc_i".into()).unwrap().dtype,
        Some(Scalar::UInt64.into())
    );
}

#[test]
fn scans_in_sequence_and_over_lanes() {
    for length in [1, 16, 70] {
        for terms in [
            "0 <= j <= i",
            "0 <= j < i",
            "3 <= j <= 2*i + 1",
            "0 <= j <= i and j < 9",
            "0 <= j <= i and i mod 3 = 2",
        ] {
            let domain = format!("{{[i, j]: 2 <= i < 2 + {length} and {terms}}}");
            for body in [
                "y[i] = sum(j, x[j])",
                "y[i], at[i] = argmax(j, x[j], j)",
                "y[i], cut[i] = reduce(segmented(sum), j, 1.5*j, j % 11 == 4)",
            ] {
                if length == 1 && terms.contains("j < 9") {
                    continue;
                }
                let plain = kernel(&[&domain], body, "");
                for tags in ["", "i:l.0"] {
                    let scan = scanned(&tagged(plain.clone(), tags), Scans::Always).unwrap();
                    assert_same_results(&plain.clone().into(), &prepared(&scan).unwrap().into());
                }
            }
        }
    }
}

#[test]
fn a_sequential_scan_has_one_loop() {
    let plain = kernel(&["{[i, j]: 0 <= i < n and 0 <= j <= i}"], "y[i] = sum(j, x[j]) {id=y}", "");
    assert_eq!(
        outline(&scanned(&plain, Scans::WherePossible).unwrap()),
        "{y_j_init i(y_j_update y)}"
    );
}

#[test]
fn what_is_no_scan_is_refused_or_left_alone() {
    for (terms, body, reason) in [
        ("i <= j < 8", "y[i] = sum(j, x[j])", "loses values"),
        ("0 <= j <= i", "y[i] = sum(j, i*x[j])", "uses `i`"),
        ("0 <= j <= i", "x[i] = sum(j, x[j])", "uses `x`"),
        ("0 <= j < 8", "y[i] = sum(j, x[j])", "no loop around it"),
    ] {
        let plain = kernel(&[&format!("{{[i, j]: 0 <= i < 8 and {terms}}}")], body, "");
        assert_refused(scanned(&plain, Scans::Always), ErrorKind::NotTriangular, reason);
        assert_same_results(
            &plain.clone().into(),
            &scanned(&plain, Scans::WherePossible).unwrap().into(),
        );
    }
}
