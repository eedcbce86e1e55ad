//! What the analysis finds in a kernel.

use warpwright_ir::Name;
use warpwright_tune::{Form, Machine};

use crate::support::{request, unit};

const ARRAYS: &[(&str, &str)] = &[
    ("x, y, counts0", "n*n + 2*n + 2"),
    ("a, b", "n + 2, n + 2"),
    ("keys", "n + 2"),
    ("counts", "n"),
];

fn form(domain: &str, body: &str) -> Form {
    request(&unit(&[domain], body, ARRAYS), &Machine::avx2(1), &[("n", 100)]).form
}

/// Checks for each body whether `i` is parallel.
fn assert_parallel(expected: bool, bodies: &[&str]) {
    for body in bodies {
        let form = form("{[i, j, k]: 0 <= i, j, k < n}", &format!("for i\n{body}\nend"));
        assert_eq!(form.loop_form("i".into()).is_parallel, expected, "{body}");
    }
}

#[test]
fn independent_iterations_are_proved_so() {
    assert_parallel(
        true,
        &[
            "y[i] = x[keys[i]]",
            "y[2*i] = y[2*i + 1]",
            "y[i] = y[i + n]",
            "y[i*n + j] = 2*y[i*n + j]",
            "a[i, j + 1] = a[i, j]",
            "a[i, keys[j]] = a[i, keys[j]] + 1",
            "a[0, i] = sum(j, a[j, i])",
            "counts[keys[i]] = counts[keys[i]] + 1 {atomic}",
            "<> t = x[i]\ny[i] = t",
            "<> t = 0.0\nt = t + a[i, j]\ny[i] = t",
            "<> t[j] = a[i, j]\nb[i, k] = t[n - 1 - k] + t[keys[k]]",
            "if x[i] > 0\n<> t = 1.0\nelse\nt = 2.0\nend\ny[i] = t",
        ],
    );
}

#[test]
fn whatever_may_pass_between_iterations_keeps_them_in_order() {
    assert_parallel(
        false,
        &[
            "y[i + 1] = y[i]",
            "y[i] = y[i + 1]",
            "y[0] = x[i]",
            "y[i//2] = x[i]",
            "y[i + j] = a[i, j]",
            "y[i*n + j + k] = 1",
            "y[keys[i]] = x[i]",
            "y[i] = y[keys[i]]",
            "y[i] = sum(j, y[j])",
            "counts[0] = 2*counts[0] + x[i] {atomic}",
            "counts[0] = counts[0] + 1 {atomic}\ncounts[0] = counts[0]*2 {atomic}",
            "counts[0] = counts[0] + 1 {atomic}\ny[i] = counts[0]",
            "if x[i] > 0\n<> t = x[i]\nend\ny[i] = t",
            "if j < i\n<> t[j] = x[i]\nend\nb[i, k] = t[k]",
            "<> c = x[i]\n<> t = 1.0 {if=c}\nc = y[i]\ny[i] = t {if=c}",
            "<> t = x[i]\nend\ny[0] = t\nfor j\nx[j] = 1",
            "y[i] = 1\n... gbarrier",
        ],
    );
}

#[test]
fn a_loop_may_be_parallel_only_inside_another() {
    let form =
        form("{[t, i]: 0 <= t, i < n}", "for t\na[t + 1, i + 1] = a[t, i] + a[t, i + 2]\nend");
    let within = |name: &str| form.loop_form(name.into()).parallel_within.clone();
    assert_eq!((within("t"), within("i")), (None, Some(["t".into()].into())));
    assert!(form.parallel_loops().is_empty());
}

#[test]
fn strides_and_offsets_are_those_at_the_sizes() {
    let form = form(
        "{[i, j]: 1 <= i <= n and 1 <= j <= i}",
        "b[j, i] = a[i - 1, j] + a[i + 1, j] + x[keys[j]]",
    );
    let [i, j] = ["i", "j"].map(Name::new);
    let strides: Vec<_> = form.accesses().map(|it| (it.stride(i), it.stride(j))).collect();
    let (rows, columns) = ((Some(102), Some(1)), (Some(1), Some(102)));
    assert_eq!(strides, [columns, rows, rows, (Some(0), None), (Some(0), Some(1))]);
    let [stencil] = &form.stencils()[..] else { panic!("only `a` is read at several offsets") };
    assert_eq!((stencil.span(i), stencil.span(j)), (2, 0));
    let inner = form.loop_form(j);
    assert_eq!(
        (inner.first, inner.length, inner.is_fixed, inner.is_rectangular),
        (1, 100, false, false)
    );
}

#[test]
fn a_contraction_has_rows_columns_and_a_batch() {
    let written = unit(
        &[
            "{[q, p, i, j, k]: 0 <= q < 2 and 0 <= p < 3 and 0 <= i < 40 and 0 <= j < 50 and 0 <= k < n}",
        ],
        "c[q, p, i, j] = max(sum(k, b[q, k, j]*a[q, p, i, k]), 0)",
        &[("a", "2, 3, 40, n"), ("b", "2, n, 50")],
    );
    let found = request(&written, &Machine::avx2(1), &[("n", 60)]).form.contraction.unwrap();
    assert_eq!(
        ([found.rows, found.columns], found.lengths),
        (["i", "j"].map(Name::new), [40, 50, 60])
    );
    assert_eq!((found.batch, found.outer), (vec!["q".into()], [vec!["p".into()], vec![]]));
}
