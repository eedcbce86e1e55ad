//! Local and global barriers, sub-kernels and hardware axes.

use warpwright_ir::{ErrorKind, Kernel, Name};
use warpwright_prepare::{global_barrier_order, most_recent_global_barrier, subkernels};

use crate::support::*;

const DOMAIN: [&str; 1] = ["{[g, l, m, k]: 0 <= g < 4 and 0 <= l, m < 8 and 0 <= k < n}"];

fn on_lanes(body: &str) -> Kernel {
    kernel(&DOMAIN, body, "l:l.0 m:l.0 g:g.0")
}

#[test]
fn only_accesses_across_lanes_need_a_barrier() {
    let exchange = |index: &str| {
        outline(&on_lanes(&format!("<> t[l] = x[l] {{id=w}}\ny[m] = t[{index}] {{id=r}}")))
    };
    assert_eq!(exchange("7 - m"), "{w | r}");
    assert_eq!(exchange("m"), "{w r}");
}

#[test]
fn a_loop_needs_one_for_its_back_edge() {
    let body = "for k\n<> t[l] = x[k, l] {id=w}\ny[k, m] = t[7 - m] {id=r}\nend";
    assert_eq!(outline(&on_lanes(body)), "{k(| w | r)}");
    let body = "for k\nz[k, l] = x[k, l] {id=w}\ny[k, m] = z[k, 7 - m] {id=r}\nend";
    assert_eq!(outline(&on_lanes(body)), "{k(w |g r)}");
}

#[test]
fn a_barrier_in_a_loop_protects_nothing_outside() {
    let body = "<> t[l] = x[l] {id=w}\nfor k\n... lbarrier {id=b, dep=w}\nend\ny[m] = t[7 - m] {id=r, dep=b}";
    assert_eq!(outline(&on_lanes(body)), "{w k(|) | r}");
}

#[test]
fn one_barrier_serves_several_arrays_and_nosync_waives_it() {
    let body = "<> s[l] = x[l] {id=v}\n<> t[l] = x[l] {id=w}\ny[m] = s[7 - m] {id=q, dep=w}\nz[m] = t[7 - m] {id=r}";
    assert_eq!(outline(&on_lanes(body)), "{v w | q r}");
    assert_eq!(
        outline(&on_lanes("<> t[l] = x[l] {id=w}\ny[m] = t[7 - m] {id=r, nosync=w}")),
        "{w r}"
    );
}

#[test]
fn global_memory_across_the_lanes_of_one_group() {
    assert_eq!(
        outline(&on_lanes("y[g, l] = x[g, l] {id=w}\nz[g, m] = y[g, 7 - m] {id=r}")),
        "{w |g r}"
    );
}

#[test]
fn a_condition_on_data_hides_no_hazard() {
    let body = "for g, l\ny[g] = l {id=w, if=x[g, l] > 0}\nz[g, l] = y[g] {id=r}\nend";
    assert_eq!(outline(&on_lanes(body)), "{w |g r}");
}

#[test]
fn a_dependence_across_groups_needs_a_global_barrier() {
    let mut across = on_lanes("y[g, l] = x[g, l] {id=w}\nz[g, m] = y[3 - g, m] {id=r}");
    assert_refused(
        prepared(&across),
        ErrorKind::MissingBarrier,
        "`y` needs a global barrier between `w` and `r`",
    );
    across.settings.options.insert_gbarriers = true;
    assert_eq!(outline(&across), "{w} || {r}");
}

#[test]
fn loops_around_a_global_barrier_run_on_the_host() {
    let body = "for k\ny[g] = z[3 - g] {id=w, dep=*}\n... gbarrier {id=b, dep=w}\nz[g] = y[3 - g] {id=r, dep=b}\n... gbarrier {id=c, dep=r}\nend";
    let stepped = on_lanes(body);
    assert_eq!(outline(&stepped), "k({w} || {r} ||)");
    assert_eq!(
        subkernels(&prepared(&stepped).unwrap()).unwrap(),
        ["loopy_kernel", "loopy_kernel_0"].map(Name::new)
    );
    assert_eq!(global_barrier_order(&stepped).unwrap(), ["b", "c"].map(Name::new));
    let latest = |id: &str| most_recent_global_barrier(&stepped, id.into()).unwrap();
    assert_eq!((latest("w"), latest("r")), (None, Some("b".into())));
}

#[test]
fn an_empty_kernel_has_one_sub_kernel() {
    assert_eq!(outline(&kernel(&[], "", "")), "{}");
}

#[test]
fn each_statement_has_one_loop_on_each_axis() {
    assert_refused(
        prepared(&on_lanes("y[g, l] = 1\nz[g] = 2")),
        ErrorKind::General,
        "no loop tagged `l.0`",
    );
    assert_refused(prepared(&on_lanes("y[l, m] = 1")), ErrorKind::General, "both tagged `l.0`");
}

#[test]
fn lanes_must_agree_on_the_bound_of_a_loop_with_a_barrier() {
    let body = "for l\n<> stop = l + 1 {id=s}\nfor k\n<> t[l] = k {id=w, dep=s}\ny[l] = t[7 - l]\nend\nend";
    let ragged = kernel(&["{[l]: 0 <= l < 8}", "{[k]: 0 <= k < stop}"], body, "l:l.0");
    assert_refused(
        prepared(&ragged),
        ErrorKind::General,
        "`stop` bounds the loop `k`, which holds a barrier",
    );
}

#[test]
fn each_statement_has_its_own_ilp_and_vec_loops() {
    let wrapped = kernel(
        &["{[v, i, k]: 0 <= v, i, k < 4}"],
        "y[v, i, k] = 1 {id=a}\nz[i, k] = 2 {id=b}",
        "v:vec i:ilp",
    );
    assert_eq!(outline(&wrapped), "{k(i(v(a)) i(b))}");
}
