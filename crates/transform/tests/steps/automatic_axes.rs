//! The axes that `l.auto` becomes.

use crate::support::*;
use warpwright_prepare::assign_automatic_axes;

/// The loops of `fetch`, which is tagged `l.auto` in a kernel with 8 by 4 lanes.
fn assigned(bounds: &str, fetch: &str) -> String {
    let domains = [&format!("{{[p, q]: {bounds}}}")[..], "{[x, y]: 0 <= x < 8 and 0 <= y < 4}"];
    let before = unit(&domains, &format!("{fetch}\nout[y, x] = 1"));
    let tagged =
        apply(&before, "tag_inames.iname_to_tag = 'x:l.0, y:l.1, p:l.auto, q:l.auto'").unwrap();
    let after = assign_automatic_axes(tagged.default_entrypoint().unwrap()).unwrap();
    assert_same_results(&before, &after.clone().into());
    loops(&after).replace(" x:l.0 y:l.1", "")
}

#[test]
fn axis_zero_follows_the_shortest_stride() {
    assert_eq!(assigned("0 <= p < 4 and 0 <= q < 8", "b[p, q] = a[p, q]"), "p:l.1 q:l.0");
    assert_eq!(assigned("0 <= p < 8 and 0 <= q < 4", "b[q, p] = a[q, p]"), "p:l.0 q:l.1");
}

#[test]
fn long_loops_split_from_their_first_value() {
    let tags = assigned("0 <= p < n and 3 <= q < 19", "b[p, q] = a[p, q]");
    assert_eq!(tags, "p_outer p_inner:l.1 q_outer q_inner:l.0");
}

#[test]
fn one_loop_fills_every_axis_even_if_it_is_short() {
    assert_eq!(assigned("0 <= p < 6 and q = 0", "b[p] = a[p]"), "p_outer:l.1 p_inner:l.0 q");
}

#[test]
fn without_lanes_the_loop_is_sequential() {
    let tagged =
        apply(&unit(&["{[i]: 0 <= i < 4}"], "y[i] = 1"), "tag_inames.iname_to_tag = 'i:l.auto'")
            .unwrap();
    assert_eq!(loops(&assign_automatic_axes(tagged.default_entrypoint().unwrap()).unwrap()), "i");
}
