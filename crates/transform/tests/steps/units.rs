//! Steps on units, and kernels from templates.

use crate::support::*;
use warpwright_ir::{Kernel, NameSet, Unit};
use warpwright_transform::*;

fn named(name: &str, domain: &str, body: &str) -> Unit {
    Kernel { name: name.into(), ..unit(&[domain], body).default_entrypoint().unwrap().clone() }
        .into()
}

fn with_callee() -> Unit {
    let callee = named("twice", "{[p, q]: 0 <= p, q < 2}", "o[p, q] = 2*v[p, q] + q");
    let body = "[i, j]: y[i, k, j] = twice([i, j]: x[j, k, i]) {id=call}\nz[k] = y[1, k, 0]";
    let caller = named("main", "{[i, j, k]: 0 <= i, j < 2 and 0 <= k < 3}", body);
    merge(&[caller, Unit { entrypoints: NameSet::new(), ..callee }]).unwrap()
}

#[test]
fn a_step_passes_over_the_kernels_that_lack_its_loop() {
    let after = apply(&with_callee(), "split_iname = { iname = 'p', inner_length = 2 }").unwrap();
    assert_same_results(&with_callee(), &after);
    assert_eq!(loops(after.kernel("twice".into()).unwrap()), "p_outer p_inner q");
    refused(
        &with_callee(),
        "split_iname = { iname = 'i', inner_length = 2 }",
        "axis of a sub-array",
    );
}

#[test]
fn calls_follow_a_renamed_callee() {
    let kernel = same(&with_callee(), "rename_callable.old_name = 'twice'");
    assert!(kernel.statements[0].action.to_string().contains("twice_0("));
    refused(
        &with_callee(),
        "rename_callable = { old_name = 'twice', new_name = 'main' }",
        "existing_ok",
    );
}

#[test]
fn different_kernels_of_one_name_do_not_merge() {
    let error =
        merge(&[with_callee(), named("twice", "{[i]: 0 <= i < 2}", "o[i] = 1")]).unwrap_err();
    assert!(error.message().contains("`twice` means different things"));
}

#[test]
fn packed_calls_give_the_same_results() {
    let kernel = same(&with_callee(), "pack_and_unpack_args_for_call.call_name = 'twice'");
    assert_eq!(format!("{:?}", kernel.temporaries.names().collect::<Vec<_>>()), "[x_pack, y_pack]");
}

#[test]
fn packing_gives_a_sub_array_the_callees_shape() {
    let callee = named("flat", "{[p]: 0 <= p < 6}", "o[p] = p*v[p]");
    let domain = "{[i, j]: 0 <= i < 2 and 0 <= j < 3}";
    let caller = named("main", domain, "[i, j]: y[j, i] = flat([i, j]: x[j, i])");
    let both = merge(&[caller, Unit { entrypoints: NameSet::new(), ..callee }]).unwrap();
    let packed = apply(&both, "pack_and_unpack_args_for_call.call_name = 'flat'").unwrap();
    assert_same_results(&unit(&[domain], "y[j, i] = (3*i + j)*x[j, i]"), &packed);
}

#[test]
fn fused_kernels_share_loops_and_keep_temporaries_and_rules_apart() {
    let domain = "{[i]: 0 <= i < n}";
    let first = named("a", domain, "f(k) := k + 1\n<> t = f(x[i])\ny[i] = t");
    let second = named("b", domain, "f(k) := 3*k\n<> t = f(y[i])\nz[i] = t");
    let flow = [DataFlow { variable: "y".into(), from: 0, to: 1 }];
    let fused = fuse_kernels(&[first.clone(), second], None, &flow).unwrap();
    assert_same_results(&unit(&[domain], "y[i] = x[i] + 1\nz[i] = 3*(x[i] + 1)"), &fused);
    assert!(!fused.kernel("a_and_b".into()).unwrap().find_variable("y".into()).unwrap().is_input());

    let pair = [first.clone(), named("b", domain, "<> t = 1\n<> u = t\nz[i] = u")];
    let marked = fuse_kernels(&pair, Some(&["_a".into(), "_b".into()]), &[]).unwrap();
    let names: Vec<_> = marked.kernels().flat_map(|kernel| kernel.temporaries.names()).collect();
    assert_eq!(format!("{names:?}"), "[t_a, t_b, u]");

    let error =
        fuse_kernels(&[first, named("b", "{[i]: 1 <= i < n}", "z[i] = 1")], None, &[]).unwrap_err();
    assert!(error.message().contains("disagree on its bounds"));
}

#[test]
fn a_flow_orders_two_writers() {
    let parts =
        [named("a", "{[i]: 0 <= i < n}", "y[i] = 1"), named("b", "{[j]: 0 <= j < n}", "y[j] = 2")];
    let fused =
        fuse_kernels(&parts, None, &[DataFlow { variable: "y".into(), from: 1, to: 0 }]).unwrap();
    assert_same_results(&parts[0], &fused);
}

#[test]
fn an_einsum_is_the_sum_that_it_spells() {
    let einsum = make_einsum("ij,jk->ik", &["a".into(), "b".into()]).unwrap();
    let written = unit(
        &["{[i, j, k]: 0 <= i < Ni and 0 <= j < Nj and 0 <= k < Nk}"],
        "out[i, k] = sum(j, a[i, j]*b[j, k])",
    );
    let sizes = [("Ni", 2), ("Nj", 3), ("Nk", 4)];
    assert_eq!(outputs(&typed(einsum).into(), &sizes), outputs(&written, &sizes));
    for (spec, words) in [
        ("ij", "`->` is missing"),
        ("ij->k", "in no operand"),
        ("ij->ii", "twice"),
        ("i,j->i", "2 operands"),
    ] {
        assert!(make_einsum(spec, &["a".into()]).unwrap_err().message().contains(words));
    }
}

#[test]
fn a_copy_kernel_unrolls_separate_axes() {
    assert_eq!(loops(&make_copy_kernel("sep,c", Some("f,f")).unwrap()), "i0:unr i1");
}

#[test]
fn the_graph_has_an_edge_for_each_dependency_and_a_box_for_each_loop() {
    let unit = unit(&["{[i]: 0 <= i < 4}"], "x[i] = 1 {id=a}\ny[i] = x[i] {id=b}");
    let graph = get_dot_dependency_graph(unit.default_entrypoint().unwrap(), true, false);
    assert!(graph.contains(r#""a" -> "b";"#) && graph.contains("cluster_i"), "{graph}");
}
