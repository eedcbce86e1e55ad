//! `add_prefetch`, `precompute` and `buffer_array`.

use warpwright_ir::{Kernel, Shape, Unit};

use crate::support::{apply, assert_same_results, loops, refused, same, shape, statement, unit};

const SPLIT: &str = r#"split_iname = { iname = "i", inner_length = 4 }"#;

fn vector(body: &str) -> Unit {
    unit(&["{[i]: 0<=i<n}"], body)
}

fn prefetch(options: &str) -> String {
    format!("{SPLIT}\nadd_prefetch = {{ var_name = 'a', sweep_inames = 'i_inner', {options} }}")
        .replace(",  }", " }")
}

fn precompute(rule: &str) -> String {
    format!("{SPLIT}\nprecompute = {{ subst_use = '{rule}', sweep_inames = 'i_inner' }}")
}

/// The kernel in which `array` has the shape `lengths`.
fn with_shape(unit: &Unit, array: &str, lengths: &str) -> Unit {
    let mut kernel: Kernel = unit.default_entrypoint().unwrap().clone();
    let shape: Shape = warpwright_front::parse_shape(lengths).unwrap();
    kernel.variable_mut(array.into()).unwrap().shape = shape;
    kernel.into()
}

#[test]
fn tiles_of_a_matrix_product_have_constant_shapes_and_few_constraints() {
    let product = unit(&["{[i,j,k]: 0<=i,j<n and 0<=k<m}"], "c[i,j] = sum(k, a[i,k]*b[k,j])");
    let kernel = same(
        &product,
        &format!(
            "{SPLIT}
        tag_inames = {{ iname_to_tag = 'i_outer:g.0, i_inner:l.0, j:l.1' }}
        split_iname = {{ iname = 'k', inner_length = 3 }}
        add_prefetch = {{ var_name = 'a', sweep_inames = 'k_inner, i_inner' }}
        add_prefetch = {{ var_name = 'b[k, :]', sweep_inames = 'k_inner' }}"
        ),
    );
    assert_eq!(
        (shape(&kernel, "a_fetch"), shape(&kernel, "b_fetch")),
        ("4, 3".into(), "3, n".into())
    );
    let fetch = statement(&kernel, "a_fetch_rule");
    assert_eq!(
        fetch.action.to_string(),
        "a_fetch[a_dim_0, a_dim_1] = a[a_dim_0 + 4*i_outer, a_dim_1 + 3*k_outer]"
    );
    assert_eq!(fetch.within.to_string(), "a_dim_0, a_dim_1, i_outer, k_outer");
    assert!(fetch.predicates.is_empty());
    assert_eq!(kernel.domains[1].set.parts()[0].constraints().len(), 6);
}

#[test]
fn an_axis_with_one_value_takes_no_storage() {
    let rows = unit(&["{[i,j]: 0<=i<n and 0<=j<5}"], "y[i] = sum(j, a[i,j])");
    let kernel = same(&rows, "add_prefetch = { var_name = 'a', sweep_inames = 'j' }");
    assert_eq!((shape(&kernel, "a_fetch"), loops(&kernel)), ("5".into(), "i j a_dim_1".into()));
    assert_eq!(shape(&same(&rows, "add_prefetch = { var_name = 'a' }"), "a_fetch"), "");
}

#[test]
fn a_band_is_stored_from_its_own_start() {
    let band = unit(&["{[i,j]: 0<=i<n and i<=j<i+3}"], "y[i] = sum(j, a[j])");
    assert_eq!(
        shape(&same(&band, "add_prefetch = { var_name = 'a', sweep_inames = 'j' }"), "a_fetch"),
        "3"
    );
}

#[test]
fn halos_strides_and_reversals_are_covered() {
    for (body, length) in [
        ("y[i] = a[i] + a[i+2]", "6"),
        ("y[i] = a[i] + a[i+9]", "13"),
        ("y[i] = a[3*i]", "10"),
        ("y[i] = a[n-1-i]", "4"),
        ("y[i] = a[i // 2]", "2"),
        ("y[i] = a[i] + a[n-1-i]", "n"),
    ] {
        for boxed in ["fetch_bounding_box = false", "fetch_bounding_box = true"] {
            assert_eq!(shape(&same(&vector(body), &prefetch(boxed)), "a_fetch"), length, "{body}");
        }
    }
}

#[test]
fn conditions_keep_a_fetch_inside_the_array() {
    for body in [
        "y[i] = a[i-1] if i > 0 else 0",
        "y[i] = a[i+1] {if=i+1<n}",
        "y[i] = a[i+1] if x[i] > 2 else 0",
    ] {
        let guarded = with_shape(&vector(&format!("{body}\nz[i] = a[i]")), "a", "n");
        same(&guarded, &prefetch(""));
        same(&guarded, &prefetch("fetch_bounding_box = true"));
    }
}

#[test]
fn a_rule_that_may_be_unsafe_where_data_skips_it_is_refused() {
    let gather = with_shape(&vector("f(k) := a[k*k]\ny[i] = f(i) if x[i] > 2 else 0"), "a", "n");
    same(&gather, &precompute("f"));
    let unbounded = with_shape(&gather, "a", "None");
    refused(&unbounded, &precompute("f"), "may be out of bounds where statement `insn` skips it");
    let kernel = same(&gather, "precompute = { subst_use = 'f' }");
    assert_eq!(statement(&kernel, "f").predicates[0].to_string(), "x[i] > 2");
}

#[test]
fn a_fetch_waits_for_writers_and_barriers() {
    let body = "<> a[j] = 2*x[j] {id=write}\n... gbarrier {id=meet, dep=write}\ny[i] = a[n-1-i] {dep=meet}";
    let kernel = same(&unit(&["{[i,j]: 0<=i,j<n}"], body), &prefetch(""));
    assert_eq!(statement(&kernel, "a_fetch_rule").depends_on.to_string(), "meet, write");
}

#[test]
fn a_fetch_stays_in_the_loop_that_changes_its_source() {
    let sweeps = unit(&["{[t,i]: 0<=t<m and 0<=i<n}"], "for t, i\na[i] = 2*a[i] + t\nend");
    assert!(statement(&same(&sweeps, &prefetch("")), "a_fetch_rule").within.contains("t".into()));
    refused(&sweeps, &prefetch("fetch_outer_inames = 'i_outer'"), "`a` changes in the loops");
}

#[test]
fn values_that_change_during_the_sweep_are_refused() {
    refused(
        &vector("for i\na[i+1] = 2*a[i]\nend"),
        &prefetch(""),
        "`a` changes in the loops i_inner",
    );
    refused(
        &vector("<> t = x[i]\nf := 2*t*i\ny[i] = f"),
        &precompute("f"),
        "`t` changes in the loops i_inner",
    );
    let between = vector("y[i] = a[i] {id=one}\na[i] = 0 {id=two, dep=one}\nz[i] = a[i] {dep=two}");
    refused(&between, "add_prefetch = { var_name = 'a' }", "one copy cannot serve both");
    same(&vector("for i\na[i] = 2*a[i+1]\nend"), &prefetch(""));
}

#[test]
fn a_sweep_that_reorders_a_written_nest_is_refused() {
    let skewed = unit(&["{[i,j]: 0<=i<n and 0<=j<3}"], "for i, j\na[i+1, j] = 2*a[i, j+1]\nend");
    refused(&skewed, &prefetch(""), "because `j` would move outside the swept loops");
    refused(&skewed, &buffer(""), "because `j` would move outside the swept loops");
}

#[test]
fn a_sweep_past_a_dependence_between_parallel_iterations_is_refused() {
    for (column, tag) in [(0, "l.0"), (2, "l.0"), (2, "ilp"), (2, "ilp.seq"), (2, "vec")] {
        let body = format!("for i, j\na[i+1, j+1] = 2*a[i, j+{column}]\nend");
        let skewed = unit(&["{[i,j]: 0<=i<n and 0<=j<3}"], &body);
        let steps = format!("tag_inames = {{ iname_to_tag = 'j:{tag}' }}\n{}", prefetch(""));
        refused(&skewed, &steps, "because `j` would move outside the swept loops");
    }
}

#[test]
fn only_tagged_and_covered_uses_are_redirected() {
    let pairs = unit(&["{[i,j]: 0<=i,j<n}"], "y[i] = sum(j, a$near[i]*a[j])");
    let tagged = same(&pairs, "add_prefetch = { var_name = 'a$near' }");
    assert_eq!(statement(&tagged, "insn").read().to_string(), "a, a_near_fetch, i, j");
    let covered = same(&pairs, "add_prefetch = { var_name = 'a[i]' }");
    assert_eq!(statement(&covered, "insn").read().to_string(), "a, a_fetch, i, j");
    refused(&pairs, "add_prefetch = { var_name = 'a$far' }", "no selected use");
}

#[test]
fn a_rule_sees_its_free_loops_through_other_rules() {
    let body = "e(k) := a[k]*j\nf(k) := e(k) + e(k+1)\ng(k) := 2*f(k)\ny[i,j] = g(i) + e(0)";
    let nested = unit(&["{[i,j]: 0<=i<n and 0<=j<3}"], body);
    let kernel = same(
        &nested,
        &format!("{SPLIT}\nprecompute = {{ subst_use = 'f', sweep_inames = 'i_inner, j' }}"),
    );
    assert_eq!(
        (shape(&kernel, "f_0"), loops(&kernel)),
        ("3, 4".into(), "i_outer i_inner j f_j k".into())
    );
    assert!(!kernel.rules.contains_key(&"f".into()));
    let ordered = same(
        &nested,
        "precompute = { subst_use = 'f', sweep_inames = 'i, j', storage_axes = [0, 'j'], storage_axis_to_tag = { j = 'unr' } }",
    );
    assert_eq!((shape(&ordered, "f_0"), loops(&ordered)), ("n, 3".into(), "i j k f_j:unr".into()));
}

#[test]
fn a_reduction_that_a_swept_loop_bounds_gets_loops_of_its_own() {
    let triangle = unit(&["{[i,j]: 0<=i<n and 0<=j<i}"], "f(k) := sum(j, a[j]*k)\ny[i] = f(i)");
    assert_eq!(shape(&same(&triangle, &precompute("f")), "f_0"), "4");
}

#[test]
fn loops_that_exist_are_reused_if_they_are_long_enough() {
    let two = unit(
        &["{[i,j]: 0<=i<5 and 0<=j<3}"],
        "f(k) := 2*a[k]\ng(k) := 3*b[k]\ny[i] = f(i)\nz[j] = g(j)",
    );
    let step = |rule, sweep| {
        format!(
            "precompute = {{ subst_use = '{rule}', sweep_inames = '{sweep}', precompute_inames = 'p' }}\n"
        )
    };
    assert_eq!(loops(&same(&two, &(step("f", "i") + &step("g", "j")))), "i j p");
    refused(&two, &(step("g", "j") + &step("f", "i")), "do not run over all the values");
}

#[test]
fn an_indirect_index_is_kept_unless_it_is_swept() {
    let gather = unit(&["{[i,j]: 0<=i<3 and 0<=j<4}"], "y[i,j] = a[i*i, j]");
    let gather = with_shape(&gather, "a", "9, 4");
    same(&gather, "add_prefetch = { var_name = 'a', sweep_inames = 'j' }");
    refused(
        &gather,
        "add_prefetch = { var_name = 'a', sweep_inames = 'i' }",
        "`i*i` in statement `insn` is not affine",
    );
}

fn buffer(options: &str) -> String {
    format!(
        "{SPLIT}\nbuffer_array = {{ var_name = 'a', buffer_inames = 'i_inner', default_tag = 'for'{options} }}"
    )
}

#[test]
fn a_buffer_is_filled_before_its_updates_and_stored_after_them() {
    let body = "a[i] = a[i] + b[i,j] {id=add}\ny[k] = a[n-1-k] {id=read, dep=add, inames=k}";
    let totals = unit(&["{[i,j]: 0<=i<n and 0<=j<3}", "{[k]: 0<=k<n}"], body);
    for formulas in ["", ", init_expression = 0, store_expression = 'base + buffer'"] {
        let kernel = same(&totals, &buffer(&format!(", within = 'id:add'{formulas}")));
        assert_eq!(shape(&kernel, "a_buf"), "4");
        assert_eq!(statement(&kernel, "store_a").within.to_string(), "a_store_0, i_outer");
        assert!(statement(&kernel, "read").depends_on.contains("store_a".into()));
    }
}

#[test]
fn a_buffer_stores_only_what_was_written() {
    for body in [
        "a[2*i] = a[2*i+1]",
        "a[3*i] = 1 {id=one}\na[3*i+2] = 2 {dep=one}",
        "a[i] = 0 {if=a[i]>0.5}",
    ] {
        same(&vector(body), &buffer(""));
        same(&vector(body), &buffer(", fetch_bounding_box = true"));
    }
    same(&vector("a[3*i] = 1 {id=one}\na[3*i+2] = 2 {dep=one}"), &buffer(", init_expression = 7"));
}

#[test]
fn an_array_cannot_be_used_beside_its_buffer() {
    let both = vector("a[i] = 2*a[i] {id=double}\ny[i] = a[i] {dep=double}");
    refused(
        &both,
        &buffer(", within = 'id:double'"),
        "`a` is used directly while its values are in `a_buf`",
    );
}

/// A nest with random bounds, indices and conditions, in which `a` is read and perhaps written.
fn random_nest(random: &mut fastrand::Rng) -> (Unit, String) {
    let mut pick = |choices: &[&'static str]| choices[random.usize(..choices.len())];
    let inner = pick(&["0<=j<3", "0<=j<=i", "i<=j<i+3", "0<=j<m", "1<=j<6 and j mod 2 = 1"]);
    let indices = ["i", "j", "i+j", "i+2", "2*i+1", "i//3", "n-i", "j%2", "3"];
    let [p, q, r, s, t, u] = [(); 6].map(|()| pick(&indices));
    let condition = pick(&["1", "1", "i > 1", "i != j", "x[i] > 0.5", "a[i, 0] > 0.3"]);
    let body = match pick(&["read", "sum", "update", "shift"]) {
        "read" => format!("y[i, j] = f({p}, {q}) + (f({r}, {s}) if {condition} else 0)"),
        "sum" => format!("y[i] = sum(j, f({p}, {q})*f({r}, {s}) if {condition} else 0)"),
        "update" => format!("for i, j\na[{p}, {q}] = f({p}, {q}) + x[i] {{if={condition}}}\nend"),
        _ => format!("for i, j\na[{t}, {u}] = 0.5*f({p}, {q}) + x[i] {{if={condition}}}\nend"),
    };
    let rule = pick(&["a[k, l]", "a[k, l] + a[l, k]", "a[k, l]*i"]);
    let nest =
        unit(&[&format!("{{[i,j]: 0<=i<n and {inner}}}")], &format!("f(k, l) := {rule}\n{body}"));
    let sweeps = ["i_inner", "", "j", "i_inner, j", "i_outer, i_inner, j"];
    // A sum's loop cannot move outside a loop of its statement.
    let sweep = pick(&sweeps[usize::from(body.contains("sum"))..]);
    let step = match pick(&["fetch", "compute", "buffer"]) {
        "fetch" => format!("add_prefetch = {{ var_name = 'a', sweep_inames = '{sweep}'"),
        "compute" => format!("precompute = {{ subst_use = 'f', sweep_inames = '{sweep}'"),
        _ => format!(
            "buffer_array = {{ var_name = 'a', buffer_inames = '{sweep}', default_tag = 'for'"
        ),
    };
    let order = "prioritize_loops = { loop_priority = 'i_outer, i_inner, j' }";
    (
        nest,
        format!("{SPLIT}\n{order}\n{step}, fetch_bounding_box = {} }}", pick(&["true", "false"])),
    )
}

#[test]
fn random_tiles_keep_the_results_or_are_refused() {
    const CASES: u64 = 50;
    let mut refusals = 0;
    for seed in 0..CASES {
        let (nest, steps) = random_nest(&mut fastrand::Rng::with_seed(seed));
        match apply(&nest, &steps) {
            Ok(tiled) => assert_same_results(&nest, &tiled),
            Err(_) => refusals += 1,
        }
    }
    assert!(3 * refusals < CASES, "{refusals} of {CASES} are refused");
}
