//! Splitting, chunking, joining and mapping loops.

use crate::support::*;
use warpwright_ir::Unit;

const SPLIT_I: &str = r#"split_iname = { iname = "i", inner_length = 4 }"#;

fn triangle() -> Unit {
    unit(&["{[i, j]: 0 <= i < n and 0 <= j < i}"], "y[i] = sum(j, a[i, j])")
}

fn rectangle() -> Unit {
    unit(&["{[i, j]: 1 <= i < n and 2 <= j < 7}"], "y[i, j] = a[j, i] + 100*i + j")
}

#[test]
fn a_split_keeps_the_results_on_every_shape_of_domain() {
    for domains in [
        &["{[i, j]: -3 <= i < n and 0 <= j < m}"][..],
        &["{[i, j]: 0 <= j <= i < n}"],
        &["{[i, j]: 0 <= i < n and i mod 3 = 1 and 0 <= j < 2}"],
        &["{[i]: 0 <= i < n}", "{[j]: i <= j < n}"],
        &["{[i, j]: 0 <= j < 3 and (0 <= i < 2 or 5 <= i < 11)}"],
    ] {
        let kernel = same(&unit(domains, "y[i + 3, j] = i - 2*j"), SPLIT_I);
        assert_eq!(loops(&kernel), "i_outer i_inner j");
    }
}

#[test]
fn a_split_reduction_still_stores_its_neutral_element() {
    let steps = format!("{SPLIT_I}\n{}", SPLIT_I.replace("\"i\"", "\"j\""));
    assert_eq!(
        same(&triangle(), &steps).statements[0].reduced_loops().to_string(),
        "j_inner, j_outer"
    );
}

#[test]
fn a_split_names_tags_and_peels_its_parts_and_keeps_priorities() {
    let kernel = same(
        &rectangle(),
        r#"prioritize_loops = { loop_priority = "j, i" }
        split_iname = { iname = "i", inner_length = 4, inner_iname = "lane", outer_tag = "g.0", inner_tag = "l.0", slabs = [0, 1] }"#,
    );
    assert_eq!(loops(&kernel), "i_outer:g.0 lane:l.0 j");
    assert_eq!(kernel.loops[&"i_outer".into()].slabs, (0, 1));
    assert_eq!(format!("{:?}", kernel.priorities), "[[j, i_outer, lane]]");
}

#[test]
fn a_partial_split_copies_a_shared_rule_and_leaves_other_statements_shared() {
    let before = unit(
        &["{[i]: 0 <= i < n}"],
        "f(k) := x[i] + k\ng(i) := 2*i\ny[i] = f(1) + g(3) {id=a}\nz[i] = f(2) {id=b}\nw[0] = 1",
    );
    let kernel =
        same(&before, r#"split_iname = { iname = "i", inner_length = 4, within = "id:a" }"#);
    assert_eq!(loops(&kernel), "i i_outer i_inner");
    assert_eq!(format!("{:?}", kernel.rules.keys()), "[f, f_0, g]");
    let unsplit = &before.default_entrypoint().unwrap().statements;
    // The statement that stays in `i` only notes that the loop was parted.
    assert!(kernel.statements[1].value().unwrap().is(unsplit[1].value().unwrap()));
    assert!(kernel.statements[2].is(&unsplit[2]));
    assert_eq!(format!("{:?}", same(&before, SPLIT_I).rules.keys()), "[f, g]");
}

#[test]
fn a_split_keeps_the_written_order() {
    let kernel = same(&unit(&["{[i]: 1 <= i < n}"], "for i\nx[i] = x[i - 1] + 1\nend"), SPLIT_I);
    assert_eq!(kernel.statements[0].written_nest[0].iteration.to_string(), "i_inner + i_outer*4");
}

#[test]
fn bad_splits_are_refused() {
    let unit = rectangle();
    refused(&unit, &SPLIT_I.replace("\"i\"", "\"k\""), "there is no loop named `k`");
    refused(&unit, &SPLIT_I.replace('4', "0"), "pieces of length 0");
    refused(&unit, &SPLIT_I.replace('4', "4, inner_iname = 'a'"), "`a` is already in use");
    refused(&unit, &SPLIT_I.replace('4', "4, inner_tag = 'l'"), "`l` is not a loop tag");
    refused(&unit, &SPLIT_I.replace('4', "4, slab = 1"), "unknown field `slab`");
    refused(&unit, &format!("tag_inames.iname_to_tag = 'i:g.0'\n{SPLIT_I}"), "`i` is tagged g.0");
}

#[test]
fn chunks_cover_the_loop_whatever_its_length() {
    for name in ["i", "j"] {
        let kernel =
            same(&rectangle(), &format!("chunk_iname = {{ iname = '{name}', num_chunks = 3 }}"));
        assert!(loops(&kernel).contains(&format!("{name}_outer {name}_inner")));
    }
    let chunk = "chunk_iname = { iname = 'i', num_chunks = 3 }";
    same(&unit(&["{[i, j]: 0 <= j <= i < 8}"], "y[i, j] = i + j"), chunk);
    refused(&triangle(), chunk, "cannot be cut into chunks");
}

#[test]
fn joined_loops_count_from_zero_with_the_last_fastest() {
    let kernel = same(&rectangle(), "join_inames = { inames = 'i, j', tag = 'g.0' }");
    assert_eq!(loops(&kernel), "j_and_i:g.0");
    assert_eq!(
        kernel.statements[0].assignees()[0].to_string(),
        "y[j_and_i // 5 + 1, j_and_i % 5 + 2]"
    );
    same(
        &unit(&["{[i]: 0 <= i < 5}", "{[j]: 0 <= j <= i}"], "y[0] = sum([i, j], a[i, j])"),
        "join_inames.inames = 'i, j'",
    );
    refused(&rectangle(), "join_inames.inames = 'j, i'", "`i` has no constant length");
    let uneven = unit(&["{[i, j]: 0 <= i, j < 4}"], "y[i, j] = 1\nz[i] = 2");
    refused(&uneven, "join_inames.inames = 'i, j'", "only a part of the loops");
}

#[test]
fn a_loop_that_only_a_reduction_bounds_keeps_that_bound_when_joined() {
    let band =
        unit(&["{[i, j, k]: 0 <= i < 4 and j < 6 and 0 <= k < j - i}"], "y[i, j] = sum(k, k + 1)");
    same(&band, "join_inames.inames = 'i, j'");
}

#[test]
fn maps_skew_and_tile() {
    let skew =
        "affine_map_inames = { old_inames = 'i', new_inames = 'k', equations = 'k = i + j' }";
    assert_eq!(loops(&same(&rectangle(), skew)), "k j");
    let tile = "map_domain.transform_map = '{[i, j] -> [t, d, r]: i = 4*t + r and 0 <= r < 4 and d = i - j}'";
    assert_eq!(loops(&same(&rectangle(), tile)), "t d r");
}

#[test]
fn a_map_that_loses_or_repeats_points_is_refused() {
    for (map, words) in [
        ("{[i] -> [k]: i = 2*k}", "no image for i = 1"),
        ("{[i] -> [k, r]: i = 2*k + r and 0 <= r < 3}", "do not determine `k`"),
        ("{[i, j] -> [k]: k = i + j}", "new loops do not determine i, j"),
        ("{[i] -> [a]: a = i}", "`a` is already in use"),
    ] {
        refused(&rectangle(), &format!("map_domain.transform_map = '{map}'"), words);
    }
}

#[test]
fn reductions_split_into_nested_ones() {
    let total = unit(&["{[i, j]: 0 <= i < n and 0 <= j <= i}"], "y[0] = sum([i, j], a[i, j])");
    for (side, outer) in [("inward", "i"), ("outward", "j")] {
        let kernel = same(&total, &format!("split_reduction_{side}.inames = 'j'"));
        let mut order = Vec::new();
        kernel.statements[0]
            .value()
            .unwrap()
            .for_each_reduction(&mut |r, _| order.push(r.loops.clone()));
        assert_eq!((order.len(), order[0][0].as_str()), (2, outer));
    }
}

#[test]
fn each_reduction_gets_its_own_loop_through_rules_too() {
    let shared = unit(
        &["{[i]: 0 <= i < n}"],
        "term := x[i]\ny[0] = sum(i, term) + max(i, 2*term)\nz[0] = sum(i, i)",
    );
    let after =
        apply(&shared, "tag_inames.iname_to_tag = 'i:unr'\nmake_reduction_inames_unique = {}")
            .unwrap();
    assert_eq!(loops(after.default_entrypoint().unwrap()), "i:unr i_1:unr i_0:unr");
    let apart = unit(
        &["{[i, j, k]: 0 <= i, j, k < n}"],
        "y[0] = sum(i, x[i]) + max(j, 2*x[j])\nz[0] = sum(k, k)",
    );
    assert_same_results(&apart, &after);
}

#[test]
fn partial_sums_copy_tied_loops_together() {
    let domain = "{[i, j, k]: 0 <= i, j < 6 and (i + j) mod 3 = 1 and 0 <= k < 9}";
    let steps = "split_reduction_across_groups = { iname = 'k', inner_length = 4 }";
    let kernel = same(&unit(&[domain], "y[i, j] = sum(k, a[i, k]*b[k, j])"), steps);
    let mut constraints = kernel.domains[0].set.constraints();
    assert!(!constraints.any(|it| it.mentions("i".into()) && it.mentions("j_partial".into())));
}
