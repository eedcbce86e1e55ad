//! Steps on the axes, storage and arguments of a kernel.

use warpwright_interpret::testing::{compare, seeded_inputs};
use warpwright_interpret::{Arguments, run};
use warpwright_ir::{AxisLayout, HostArray, Kernel, Offset, Unit};
use warpwright_transform::find_padding_multiple;

use crate::support::{apply, outputs, refused, same, shape, statement, unit};

fn rows() -> Unit {
    unit(&["{[i,j]: 0<=i<n and 0<=j<5}"], "y[i,j] = 2*a[i,j]")
}

fn applied(unit: &Unit, steps: &str) -> Kernel {
    apply(unit, steps).unwrap().default_entrypoint().unwrap().clone()
}

fn strides(kernel: &Kernel, name: &str) -> String {
    let text = |step: AxisLayout| match step {
        AxisLayout::Stride(stride) => stride.to_string(),
        other => format!("{other:?}"),
    };
    let layout = kernel.find_variable(name.into()).unwrap().layout().unwrap();
    layout.into_iter().map(text).collect::<Vec<_>>().join(", ")
}

fn arguments(kernel: &Kernel) -> String {
    kernel.args.names().map(|name| name.as_str()).collect::<Vec<_>>().join(" ")
}

#[test]
fn axes_are_tagged_by_position_or_by_name() {
    let tagged = |tags: &str| {
        let name = "set_array_axis_names = { ary_names = 'a', dim_names = 'row, column' }";
        strides(
            &same(
                &rows(),
                &format!("{name}\ntag_array_axes = {{ ary_names = 'a', dim_tags = '{tags}' }}"),
            ),
            "a",
        )
    };
    assert_eq!(tagged("f, f"), "1, n");
    assert_eq!(tagged("N1, N0, N2?"), "5, 1");
    assert_eq!(tagged("column:sep"), "1, Separate");
    refused(
        &rows(),
        "tag_array_axes = { ary_names = 'a', dim_tags = 'c' }",
        "1 axis tags, for 2 axes",
    );
    refused(&rows(), "tag_array_axes = { ary_names = 'n', dim_tags = 'c' }", "passed by value");
}

#[test]
fn padding_grows_the_axes_that_step_over_it() {
    let padded = |axis| {
        strides(
            &same(
                &rows(),
                &format!("add_padding = {{ variable = 'a', axis = {axis}, align_bytes = 8 }}"),
            ),
            "a",
        )
    };
    assert_eq!((padded(0), padded(1)), ("8, 1".into(), "40, 8".into()));
    let given = "tag_array_axes = { ary_names = 'a', dim_tags = 'stride:5, stride:1' }";
    refused(
        &rows(),
        &format!("{given}\nadd_padding = {{ variable = 'a', axis = 1, align_bytes = 8 }}"),
        "overlap axis 0",
    );
    let kernel = applied(&rows(), "");
    let multiple = |alignment, waste| {
        find_padding_multiple(kernel.variable("a".into()).unwrap(), 0, alignment, waste).unwrap()
    };
    assert_eq!([multiple(32, 0.1), multiple(128, 0.1), multiple(256, 0.02)], [6, 24, 51]);
}

#[test]
fn local_rows_get_an_odd_length() {
    let tile = unit(&["{[i,j,k,l]: 0<=i,j,k,l<4}"], "<> t[i,j] = a[i,j]\ny[k,l] = t[l,k]");
    let steps = |limit| {
        format!(
            "set_temporary_address_space = {{ temp_var_names = 't', address_space = 'local' }}
        add_padding_to_avoid_bank_conflicts = {{ max_nbytes = {limit} }}"
        )
    };
    assert_eq!(strides(&same(&tile, &steps(160)), "t"), "5, 1");
    assert_eq!(strides(&same(&tile, &steps(159)), "t"), "4, 1");
}

#[test]
fn a_split_axis_holds_the_same_elements() {
    let staged = unit(&["{[i,k]: 0<=i,k<n}"], "<> t[i+2] = 2*a[i]\ny[k] = t[n+1-k]");
    let kernel = same(
        &staged,
        "split_array_axis = { array_names = 't', axis_nr = 0, count = 4, order = 'F' }",
    );
    assert_eq!(
        (shape(&kernel, "t"), strides(&kernel, "t")),
        ("4, (n + 3) // 4".into(), "1, 4".into())
    );
    let both = applied(
        &rows(),
        "split_array_dim = { arrays_and_axes = [['a', 0], ['y', 0, 'F']], count = 4 }",
    );
    assert_eq!(
        statement(&both, "insn").action.to_string(),
        "y[i_inner, i_outer, j] = 2*a[i_outer, i_inner, j]"
    );
    refused(
        &rows(),
        "split_array_axis = { array_names = 'a', axis_nr = 2, count = 4 }",
        "has no axis 2",
    );
    refused(
        &rows(),
        "split_array_axis = { array_names = 'a', axis_nr = 0, count = 0 }",
        "blocks of length 0",
    );
}

#[test]
fn arrays_of_one_type_are_joined() {
    let parts = unit(
        &["{[i]: 0<=i<n}"],
        "<> p[i+1] = a[i]\n<> q[i] = 2*a[i]\n<> r[i] = i\ny[i] = p[i+1]*q[i] + r[i]",
    );
    assert_eq!(
        shape(&same(&parts, "concatenate_arrays = { array_names = 'p, q', new_name = 'c' }"), "c"),
        "2*n"
    );
    refused(&parts, "concatenate_arrays = { array_names = 'p, r' }", "their types differ");
}

#[test]
fn aliased_temporaries_take_turns() {
    let domains = ["{[i,j,k,l]: 0<=i,j,k,l<4}"];
    let apart = unit(&domains, "<> p[i] = a[i]\n<> q[j] = 2*a[j]\ny[k] = p[3-k]\nz[l] = q[3-l]");
    let alias = "alias_temporaries = { names = 'p, q' }";
    same(&apart, alias);
    let side_by_side = same(
        &apart,
        &format!("{alias}\nallocate_temporaries_for_base_storage = {{ aliased = false }}"),
    );
    assert_eq!(side_by_side.variable("q".into()).unwrap().offset, Offset::At(4.into()));
    let limited = same(
        &apart,
        &format!(
            "{alias}\nallocate_temporaries_for_base_storage = {{ aliased = false, max_nbytes = 40 }}"
        ),
    );
    assert_eq!(
        limited.variable("q".into()).unwrap().as_temporary().unwrap().base_storage,
        Some("temp_storage_0".into())
    );
    refused(&unit(&domains, "<> p = a[0]\n<> q = a[1]\ny[0] = p + q"), alias, "needed at once");
    let carried =
        "<> p = 0 {id=zero}\nfor i\np = p + a[i] {id=add, dep=zero}\n<> q = a[i]\ny[i] = q\nend";
    refused(&unit(&domains, carried), alias, "`p` keeps its values across the loops");
}

#[test]
fn privatizing_is_undone() {
    let body =
        "for i\n<> t = 0 {id=zero}\nt = t + a[i,j] {id=add, dep=zero}\ny[i] = t {dep=add}\nend";
    let sums = unit(&["{[i,j]: 0<=i<6 and 0<=j<n}"], body);
    let there = "privatize_temporaries_with_inames = { privatizing_inames = 'i' }";
    assert_eq!(shape(&same(&sums, there), "t"), "6");
    let back = same(&sums, &format!("{there}\nun{there}"));
    assert_eq!(&back, sums.default_entrypoint().unwrap());
    let shifted =
        unit(&["{[i]: 1<=i<6}"], "for i\n<> t[i] = a[i]\ny[i] = t[i-1] if i > 1 else 0\nend");
    refused(&shifted, &format!("un{there}"), "do not all have the same loop");
    let carried = "for j, i\n<> t[i] = 0 {id=zero, if=j==0}\nt[i] = t[i] + a[i,j] {dep=zero}\nend";
    refused(
        &unit(&["{[j,i]: 0<=i,j<6}"], carried),
        &format!("un{there}"),
        "from one iteration of j to the next",
    );
}

#[test]
fn arguments_are_reordered_renamed_and_removed() {
    assert_eq!(
        arguments(&same(&rows(), "set_argument_order = { arg_names = 'y, n, a' }")),
        "y n a"
    );
    refused(&rows(), "set_argument_order = { arg_names = 'y' }", "leaves out a, n");
    let renamed = apply(&rows(), "rename_argument = { old_name = 'n', new_name = 'm' }").unwrap();
    assert_eq!(outputs(&renamed, &[("m", 3)]), outputs(&rows(), &[("n", 3)]));
    refused(&rows(), "rename_argument = { old_name = 'a', new_name = 'y' }", "already in use");
    assert_eq!(
        arguments(&applied(
            &rows(),
            "rename_argument = { old_name = 'a', new_name = 'y', existing_ok = true }"
        )),
        "n y"
    );
    let two = unit(&["{[i]: 0<=i<n}", "{[j]: 0<=j<m}"], "y[i] = a[i]\nz[j] = b[j] {id=second}");
    let pruned = applied(
        &two,
        "remove_instructions = { insn_ids = 'second' }\nremove_unused_arguments = {}",
    );
    assert_eq!(arguments(&pruned), "a n y");
    refused(&rows(), "change_arg_to_image = { name = 'n' }", "one to three axes");
}

#[test]
fn a_batch_gives_each_member_its_own_result() {
    let single = unit(&["{[i,j]: 0<=i,j<3}"], "<> t = 2*s\ny[i] = t*sum(j, a[i,j]*x[j])");
    let entry = single.default_entrypoint().unwrap().name;
    let member = |array: &HostArray, at: usize| {
        let size = array.bytes.len() / 2;
        HostArray {
            dtype: array.dtype,
            shape: array.shape[1..].to_vec(),
            bytes: array.bytes[at * size..][..size].to_vec(),
        }
    };
    for (sequential, copies) in [(false, "m"), (true, "")] {
        let step = format!(
            "to_batched = {{ nbatches = 'm', batch_varying_args = 'y, x, s', sequential = {sequential} }}"
        );
        let batched = apply(&single, &step).unwrap();
        assert_eq!(shape(batched.default_entrypoint().unwrap(), "t"), copies);
        let inputs = seeded_inputs(&batched, entry, &[("m", 2)], 1).unwrap();
        let all = run(&batched, entry, &inputs).unwrap();
        for at in 0..2 {
            let mut own: Arguments =
                ["x", "s"].map(|name| (name.into(), member(&inputs[&name.into()], at))).into();
            own.insert("a".into(), inputs[&"a".into()].clone());
            compare(
                &run(&single, entry, &own).unwrap(),
                &[("y".into(), member(&all[&"y".into()], at))].into(),
            )
            .unwrap();
        }
    }
    refused(
        &rows(),
        "to_batched = { nbatches = 2, batch_varying_args = 'n' }",
        "cannot vary within the batch",
    );
}

#[test]
fn values_that_outlive_a_launch_are_saved_and_reloaded() {
    let body = "for i
        <> t = a[i] {id=write}
        <> brief = 2*t {id=brief}
        z[i] = brief {id=use}
        ... gbarrier {id=meet, dep=use}
        y[i] = t {dep=meet}
    end";
    let steps =
        "split_iname = { iname = 'i', inner_length = 4, outer_tag = 'g.0', inner_tag = 'l.0' }
        save_and_reload_temporaries = {}";
    let kernel = applied(&unit(&["{[i]: 0<=i<12}"], body), steps);
    assert_eq!(shape(&kernel, "t_save_slot"), "3, 4");
    assert!(!kernel.declares("brief_save_slot".into()));
    assert!(statement(&kernel, "meet").depends_on.contains("t.save".into()));
    assert!(statement(&kernel, "t.reload").depends_on.contains("meet".into()));
    let on_the_host = same(&unit(&["{[i]: 0<=i<n}"], body), "save_and_reload_temporaries = {}");
    assert_eq!(statement(&on_the_host, "t.reload").within.to_string(), "i");
}

#[test]
fn a_loop_that_ends_one_temporary_and_starts_another_keeps_them_apart() {
    let body = "<> t[i] = 2*x[i]\nfor j\n <> kept = t[7 - j]\n <> u[j] = kept\nend\ny[k] = u[k]";
    let overlapping = unit(&["{[i, j, k]: 0 <= i, j, k < 8}"], body);
    refused(&overlapping, "alias_temporaries.names = 't, u'", "keeps its values across the loops");
}
