//! Accesses that no dependency orders.

use warpwright_ir::{ErrorKind, Kernel};

use crate::support::*;

fn over_i(body: &str) -> Kernel {
    kernel(&["{[i]: 0 <= i < 8}"], body, "")
}

#[test]
fn overlapping_accesses_need_a_dependency() {
    for body in
        ["y[i] = 1 {id=a}\ny[i + 7] = 2 {id=b}", "y[i] = 1 {id=a}\nz[i] = y[0] {id=b, dep=*}"]
    {
        assert_refused(
            prepared(&over_i(body)),
            ErrorKind::AccessNotOrdered,
            "no dependency orders them",
        );
    }
}

#[test]
fn disjoint_exclusive_and_waived_accesses_need_none() {
    for body in [
        "y[i] = 1\ny[i + 8] = 2",
        "y[2*i] = 1\ny[2*i + 1] = 2",
        "if x[i] > 0\ny[i] = 1\nelse\ny[i] = 2\nend",
        "y[i] = 1 {id=a}\ny[i] = 2 {nosync=a}",
        "for i\ny[i] = 1 {id=a}\n... nop {id=b, dep=a}\n... nop {id=c}\n... nop {id=d, dep=b:c}\n... nop {id=e, dep=c}\ny[i] = 2 {dep=d:e}\nend",
    ] {
        prepared(&over_i(body)).unwrap();
    }
}

#[test]
fn a_scalar_needs_none_if_its_statements_run_as_written() {
    let body = "<> t = 1 {id=a}\nt = t + 2 {id=b}\ny = t {id=c}";
    assert_eq!(outline(&over_i(body)), "{a b c}");
    let hurried = over_i(&body.replace("id=c", "id=c, priority=1"));
    assert_refused(prepared(&hurried), ErrorKind::AccessNotOrdered, "`c` reads `t`");
}

#[test]
fn rows_of_a_flat_array_are_told_apart() {
    let rows = |last: &str| {
        let lines: String = (0..50).map(|k| format!("y[i + {k}*n] = {k}\n")).collect();
        prepared(&kernel(&["{[i]: 0 <= i < n}"], &format!("{lines}y[{last}] = 0"), ""))
    };
    rows("i + 50*n").unwrap();
    assert_refused(rows("i + 49*n + 1"), ErrorKind::AccessNotOrdered, "`insn_48`");
}

#[test]
fn one_overlap_is_found_among_many_stores() {
    for index in
        [|k: usize| format!("{k}"), |k| format!("300*i + {k}"), |k| format!("i + {}", 8 * k)]
    {
        let mut lines: Vec<String> = (0..300).map(|k| format!("y[{}] = {k}", index(k))).collect();
        prepared(&over_i(&lines.join("\n"))).unwrap();
        lines.push(format!("y[{} + 0] = 0", index(123)));
        assert_refused(
            prepared(&over_i(&lines.join("\n"))),
            ErrorKind::AccessNotOrdered,
            "`insn_122`",
        );
    }
}
