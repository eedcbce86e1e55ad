//! Inlining.

use warpwright_ir::{ErrorKind, Kernel, Result, Unit};
use warpwright_prepare::prepare;

use crate::support::*;

fn callee(name: &str, domains: &[&str], body: &str) -> Kernel {
    Kernel { name: name.into(), ..kernel(domains, body, "") }
}

fn unit(domains: &[&str], body: &str, callees: &[Kernel]) -> Unit {
    callees.iter().fold(kernel(domains, body, "").into(), |unit: Unit, callee| {
        unit.with_kernel(callee.clone())
    })
}

fn inlined(unit: &Unit) -> Result<Kernel> {
    prepare(unit, unit.entrypoints[0])
}

#[track_caller]
fn check(domains: &[&str], body: &str, callees: &[Kernel]) {
    let unit = unit(domains, body, callees);
    assert_same_results(&unit, &inlined(&unit).unwrap().into());
}

fn reverse() -> Kernel {
    callee("reverse", &["{[i]: 0 <= i < 4}"], "<> t = src[3 - i]\ndst[i] = 2*t")
}

#[test]
fn sub_arrays_may_have_any_strides_and_offsets() {
    let domain = ["{[i, a, b]: 0 <= i < 3 and 1 <= a < 5 and 0 <= b < 4}"];
    check(&domain, "[a]: y[2*a, i] = reverse([b]: x[i, 7 - 2*b])", &[reverse()]);
    check(&domain, "if i != 1\n[a]: y[i, a] = reverse([b]: x[b + i])\nend", &[reverse()]);
}

#[test]
fn callees_call_others_and_are_called_twice() {
    let twice = callee(
        "twice",
        &["{[i]: 0 <= i < 4}"],
        "<> t[i] = 0 {id=a}\n[i]: t[i] = reverse([i]: src[i]) {id=b, dep=a}\n[i]: dst[i] = reverse([i]: t[i]) {dep=b}",
    );
    check(&["{[i]: 0 <= i < 4}"], "[i]: y[i] = twice([i]: x[i])", &[twice, reverse()]);
}

#[test]
fn a_value_argument_may_bound_the_callees_loops() {
    let total = callee("total", &["{[k]: 0 <= k < count}"], "out = sum(k, k + 1)");
    check(&["{[i]: 0 <= i < n}"], "y[i] = total(i + 1)\nz[i] = total((i*i) % 5)", &[total]);
}

#[test]
fn wrong_calls_are_refused() {
    let refusal = |body, callees: &[Kernel]| {
        inlined(&unit(&["{[a, b]: 0 <= a < 4 and 0 <= b < 3}"], body, callees))
    };
    assert_refused(
        refusal("[a]: y[a] = reverse([b]: x[b])", &[reverse()]),
        ErrorKind::Index,
        "does not fit the argument `src`",
    );
    assert_refused(
        refusal("[a]: y[a] = reverse()", &[reverse()]),
        ErrorKind::General,
        "has 1 arguments (src)",
    );
    let endless = callee("endless", &["{[i]: 0 <= i < 4}"], "[i]: dst[i] = endless([i]: src[i])");
    assert_refused(
        refusal("[a]: y[a] = endless([a]: x[a])", &[endless]),
        ErrorKind::Limit,
        "calls itself",
    );
}
