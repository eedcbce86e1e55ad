//! The points over which statements run.

use warpwright_front::kernel;
use warpwright_ir::{Name, Space};

/// The values of `i` for a statement in that loop alone, where `n` is 4 and `m` is 0.
fn values(domains: &[&str], body: &str) -> Vec<i64> {
    let kernel = kernel(domains, body).unwrap();
    let points = Space::new(&kernel).points(&[Name::new("i")].into()).unwrap();
    let holds = |&i: &i64| {
        let known = [("i", i), ("n", 4), ("m", 0)];
        points.contains(&|name| Some(known.iter().find(|it| it.0 == name.as_str())?.1)).unwrap()
    };
    (-8..8).filter(holds).collect()
}

#[test]
fn only_loops_that_share_a_constraint_limit_each_other() {
    for (constraints, expected) in [
        ("0 <= j < m", &[0, 1, 2, 3][..]),
        ("0 <= j < 0", &[0, 1, 2, 3]),
        ("0 <= j < i", &[1, 2, 3]),
        ("i = 2*j", &[0, 2]),
        ("0 <= j < 2 and m > 0", &[]),
    ] {
        let domain = format!("{{[i, j]: 0 <= i < n and {constraints}}}");
        assert_eq!(values(&[&domain], "y = i"), expected, "{constraints}");
    }
}

#[test]
fn a_reduced_loop_limits_only_what_is_unbounded_without_it() {
    for (constraints, expected) in [
        ("0 <= i < n and 0 <= j < i", &[0, 1, 2, 3][..]),
        ("0 <= i < n and 0 <= j < m", &[0, 1, 2, 3]),
        ("0 <= i, j < n and (j < i - 2 or j > i + 2)", &[0, 1, 2, 3]),
        ("0 <= j < i < n", &[1, 2, 3]),
    ] {
        let domain = format!("{{[i, j]: {constraints}}}");
        assert_eq!(values(&[&domain], "y[i] = sum(j, 1)"), expected, "{constraints}");
    }
}

#[test]
fn a_nested_domain_follows_the_one_around_it() {
    assert_eq!(values(&["{[j]: 0 <= j < n}", "{[i]: 0 <= i < j}"], "y[j, i] = 1"), [0, 1, 2]);
    assert_eq!(values(&["{[i]: 0 <= i < n}", "{[j]: 0 <= j < i}"], "y[i, j] = 1"), [0, 1, 2, 3]);
}

#[test]
fn an_extent_covers_every_outer_iteration() {
    let kernel = kernel(&["{[i, j]: 2 <= i < 6 and i <= j < 2*i}"], "y[i, j] = 1").unwrap();
    let extent = Space::new(&kernel).extent("j".into()).unwrap();
    assert_eq!((extent.first.as_constant(), extent.length.as_constant()), (Some(2), Some(8)));
}

#[test]
fn a_value_without_a_type_may_lie_between_integers_unless_it_is_a_size() {
    let made =
        kernel(&["{[i]: 0 <= i < n}"], "y[i] = 1 {if=0 < p < 1}\nz[i] = 1 {if=0 < n < 1}").unwrap();
    let space = Space::new(&made);
    let is_empty =
        |at: usize| space.instances(&made.statements[at], &[]).unwrap().is_empty().unwrap();
    assert_eq!([is_empty(0), is_empty(1)], [false, true]);
}
