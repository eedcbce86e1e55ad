//! Address spaces, private copies, layout arguments and tuples.

use warpwright_ir::{AddressSpace, AxisTag, ErrorKind, Expr, Kernel, Name, Offset, Role, Shape};
use warpwright_prepare::privatize;

use crate::support::*;

const DOMAIN: [&str; 1] = ["{[g, l, i]: 0 <= g < 3 and 0 <= l < 8 and 2 <= i < 6}"];

fn temporary(kernel: &Kernel) -> warpwright_ir::Variable {
    prepared(kernel).unwrap().variable("t".into()).unwrap().clone()
}

#[test]
fn the_stored_index_decides_the_address_space() {
    for (index, space) in [
        ("0", AddressSpace::Private),
        ("l", AddressSpace::Local),
        ("8*g + l", AddressSpace::Global),
    ] {
        let body = format!("for g, l\n<> t[{index}] = x[g, l]\ny[g, l] = t[{index}]\nend");
        assert_eq!(temporary(&kernel(&DOMAIN, &body, "g:g.0 l:l.0")).space, Some(space));
    }
    let mixed = kernel(&DOMAIN, "for l\n<> t[l] = 1 {id=a}\nt[0] = 2 {dep=a}\nend", "l:l.0");
    assert_refused(prepared(&mixed), ErrorKind::General, "do not agree on where `t` lives");
}

#[test]
fn ilp_and_vec_loops_get_their_own_copies() {
    let body = "for i\n<> t[l] = x[i, l]\ny[i, g] = t[g]\nend";
    for (tag, last) in
        [("i:ilp", AxisTag::Nested { level: 0, pad_to: None }), ("i:vec", AxisTag::Vector)]
    {
        let tagged = kernel(&DOMAIN, body, tag);
        let copies = temporary(&tagged);
        assert_eq!(
            (&copies.shape, &copies.axis_tags()[1]),
            (&Shape::of([Expr::Int(8), Expr::Int(4)]), &last)
        );
        assert_same_results(&kernel(&DOMAIN, body, "").into(), &prepared(&tagged).unwrap().into());
    }
}

#[test]
fn a_temporary_that_cannot_have_copies_is_named() {
    let outside = kernel(&DOMAIN, "for i\n<> t = x[i]\nend\ny = t {inames=}", "");
    assert_refused(
        privatize(&outside, &[Name::new("i")].into(), None),
        ErrorKind::General,
        "also used outside",
    );
    let bound = kernel(
        &["{[i]: 0 <= i < 4}", "{[k]: 0 <= k < t}"],
        "for i\n<> t = i\ny[i] = sum(k, k)\nend",
        "i:ilp",
    );
    assert_refused(prepared(&bound), ErrorKind::General, "`t` bounds the loop k");
}

#[test]
fn automatic_offsets_and_strides_become_arguments() {
    let mut copy = kernel(&DOMAIN, "y[l] = x[l]", "");
    let x = copy.variable_mut("x".into()).unwrap();
    (x.offset, x.axes) = (Offset::Auto, Some(vec![AxisTag::AutoStride]));
    assert_eq!(
        prepared(&copy).unwrap().args.names().collect::<Vec<_>>(),
        ["x", "y", "x_offset", "x_stride0"].map(Name::new)
    );
}

#[test]
fn a_sep_axis_becomes_one_array_for_each_index() {
    let plain =
        kernel(&DOMAIN, "<> t[g, l] = x[l] + g\ny[i] = t[0, i] - t[2, i] {inames=i}", "g:unr");
    let separate = |mut kernel: Kernel, name: &str| {
        kernel.variable_mut(name.into()).unwrap().axes =
            Some(vec![AxisTag::Separate, AxisTag::Nested { level: 0, pad_to: None }]);
        prepared(&kernel).unwrap()
    };
    assert_same_results(&plain.clone().into(), &separate(plain, "t").into());
    let parts = separate(kernel(&DOMAIN, "y[g, l] = g", "g:unr"), "y");
    assert!(
        matches!(&parts.variable("y_s2".into()).unwrap().role, Role::Array { part_of, .. } if *part_of == Some(("y".into(), vec![2])))
    );
}

#[test]
fn a_tuple_is_stored_all_at_once() {
    let swap = kernel(&DOMAIN, "if x[l] < y[l]\nx[l], y[l] = make_tuple(y[l], x[l])\nend", "");
    assert_same_results(&swap.clone().into(), &prepared(&swap).unwrap().into());
}
