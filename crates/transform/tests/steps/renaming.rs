//! Tagging, copying, renaming and fusing loops.

use crate::support::*;
use warpwright_ir::matching::Match;
use warpwright_ir::{LoopTag, Name, Unit};
use warpwright_transform::*;

fn two_nests(second: &str) -> Unit {
    let body = format!("t[i] = 2*x[i] {{id=a}}\ny[j] = {second} {{id=b}}");
    unit(&["{[i]: 0 <= i < 9}", "{[j]: 0 <= j < 9}"], &body)
}

#[test]
fn tags_take_globs_and_conflict_unless_forced() {
    let tagged = apply(&two_nests("t[j]"), "tag_inames.iname_to_tag = { '*' = 'unr' }").unwrap();
    assert_eq!(loops(tagged.default_entrypoint().unwrap()), "i:unr j:unr");
    refused(&tagged, "tag_inames.iname_to_tag = 'i:l.0'", "cannot also be tagged l.0");
    refused(&tagged, "tag_inames.iname_to_tag = 'k:l.0'", "no loop named `k`");
    let steps = "tag_inames = { iname_to_tag = [['i', 'ord'], ['k', 'g.0']], force = true, ignore_nonexistent = true }
        untag_inames.iname_to_untag = 'j'";
    assert_eq!(loops(&same(&tagged, steps)), "i:ord j");
}

#[test]
fn priorities_accumulate_unless_set() {
    let steps = "prioritize_loops.loop_priority = 'i, j'\nprioritize_loops.loop_priority = ['j']";
    assert_eq!(same(&two_nests("1"), steps).priorities.len(), 2);
    let replaced =
        same(&two_nests("1"), &format!("{steps}\nset_loop_priority.loop_priority = 'j, i'"));
    assert_eq!(format!("{:?}", replaced.priorities), "[[j, i]]");
}

#[test]
fn copies_keep_the_ties_between_loops() {
    let triangle = unit(&["{[i, j]: 0 <= j <= i < n}"], "y[i, j] = i {id=a}\nz[i, j] = j {id=b}");
    let steps = "duplicate_inames = { inames = 'i, j', within = 'id:b', new_inames = 'p,', suffix = '_b', tags = 'i:g.0' }";
    assert_eq!(loops(&same(&triangle, steps)), "i p:g.0 j j_b");
    let nested =
        unit(&["{[i]: 0 <= i < n}", "{[j]: 0 <= j <= i}"], "y[i] = 1 {id=a}\nz[i, j] = j {id=b}");
    let kernel = same(&nested, "duplicate_inames = { inames = 'i', within = 'id:b' }");
    assert_eq!(format!("{:?}", kernel.domains[1].parameters()), "[i_0]");
}

#[test]
fn renaming_keeps_tags_and_fuses_only_on_request() {
    let steps =
        "tag_inames.iname_to_tag = 'i:unr'\nrename_iname = { old_iname = 'i', new_iname = 'k' }";
    assert_eq!(loops(&same(&two_nests("t[j]"), steps)), "k:unr j");
    let fuse = "rename_iname = { old_iname = 'j', new_iname = 'i', existing_ok = true }";
    assert_eq!(loops(&same(&two_nests("t[j]"), fuse)), "i");
    assert_eq!(
        loops(&same(
            &two_nests("t[j]"),
            "rename_inames = { old_inames = 'i, j', new_iname = 'k' }"
        )),
        "k"
    );
    refused(&two_nests("t[j]"), &fuse.replace("true", "false"), "existing_ok=True");
    refused(
        &unit(&["{[i, j]: 0 <= i < 9 and 0 <= j < 8}"], "x[i] = 1\ny[j] = 2"),
        fuse,
        "do not run over the same points",
    );
    refused(&unit(&["{[i, j]: 0 <= i, j < 9}"], "x[i, j] = 1"), fuse, "cannot become one loop");
    refused(
        &unit(&["{[i, j]: 0 <= i, j < 9}"], "x[i] = sum(j, i + j)"),
        fuse,
        "cannot become one loop",
    );
}

#[test]
fn loops_fuse_unless_one_reads_ahead_of_the_other() {
    for (second, groups) in [("t[j]", 1), ("t[j // 2]", 1), ("t[8 - j]", 2)] {
        let before = two_nests(second);
        let candidates = ["i", "j"].map(Name::new).into();
        let found = get_kennedy_unweighted_fusion_candidates(
            before.default_entrypoint().unwrap(),
            &candidates,
            "f",
        )
        .unwrap();
        assert_eq!(found.len(), groups, "{second}");
        let batches =
            found.into_iter().map(|(name, loops)| (name, options::Names(loops.to_vec()))).collect();
        assert_same_results(
            &before,
            &Step::from(RenameInamesInBatch { batches }).apply(&before).unwrap(),
        );
    }
}

#[test]
fn a_statement_between_two_loops_keeps_them_apart() {
    let body = "t[i] = x[i]\n<> last = t[8]\ny[j] = last\nz[k] = 1";
    let between = unit(&["{[i, j, k]: 0 <= i, j, k < 9}"], body);
    let candidates = ["i", "j", "k"].map(Name::new).into();
    let found = get_kennedy_unweighted_fusion_candidates(
        between.default_entrypoint().unwrap(),
        &candidates,
        "f",
    );
    assert_eq!(format!("{:?}", found.unwrap()), "[(f, {i, k}), (f_0, {j})]");
}

#[test]
fn reductions_fuse_at_one_level_unless_one_needs_the_others_result() {
    let groups = |body: &str| {
        let unit = unit(&["{[i, j, k]: 0 <= i, j, k < 9}"], body);
        let candidates = ["j", "k"].map(Name::new).into();
        get_kennedy_unweighted_fusion_candidates(
            unit.default_entrypoint().unwrap(),
            &candidates,
            "f",
        )
        .map(|found| found.len())
    };
    assert_eq!(groups("y[i] = sum(j, x[i, j]) + max(k, x[k, i])").unwrap(), 1);
    assert_eq!(groups("y[i] = sum(j, x[i, j])\nz[0] = sum(k, k)").unwrap(), 2);
    assert_eq!(groups("<> s = sum(j, x[j])\nz[0] = sum(k, s*x[k])").unwrap(), 2);
    assert!(groups("y[j, k] = 1").unwrap_err().message().contains("nested within one another"));
}

#[test]
fn every_duplication_option_lets_crossing_loops_nest() {
    let crossing = unit(&["{[i, j]: 0 <= i, j < 3}"], "x[i] = 1\ny[j] = 2\nz[i, j] = 3");
    let kernel = crossing.default_entrypoint().unwrap();
    assert!(!has_schedulable_iname_nesting(kernel));
    let options = get_iname_duplication_options(kernel);
    assert_eq!(options.len(), 4);
    for (name, ids) in options {
        let after = apply(
            &crossing,
            &format!("duplicate_inames = {{ inames = '{name}', within = 'id:{ids}' }}"),
        )
        .unwrap();
        assert!(has_schedulable_iname_nesting(after.default_entrypoint().unwrap()));
    }
}

#[test]
fn an_unused_loop_goes_and_leaves_its_bounds() {
    let spare = unit(&["{[i, j, k]: 0 <= i <= j < n and 0 <= k < m}"], "y[i] = 1");
    assert_eq!(loops(&same(&spare, "remove_unused_inames = {}")), "i");
}

#[test]
fn statements_join_the_axes_that_they_lack() {
    let tagged = apply(&two_nests("1"), "tag_inames.iname_to_tag = 'i:l.0, j:g.0'").unwrap();
    let free =
        find_unused_axis_tag(tagged.default_entrypoint().unwrap(), LoopTag::Lane, &Match::All);
    assert_eq!(free.unwrap(), LoopTag::Lane(1));
    let filled = apply(&tagged, "add_inames_for_unused_hw_axes = {}").unwrap();
    assert!(filled.default_entrypoint().unwrap().statements.iter().all(|s| s.within.len() == 2));
}

#[test]
fn copies_of_a_union_multiply_only_its_own_alternatives() {
    let body = "x[i, j] = 1 {id=a}\ny[i, j] = 2 {id=b}\nz[i, j] = 3 {id=c}\nw[i, j] = 4";
    let union = unit(&["{[i, j]: 0 <= i < 3 and 0 <= j < 9 and (j < 2 or j > 4)}"], body);
    let copy = |id| format!("duplicate_inames = {{ inames = 'i, j', within = 'id:{id}' }}");
    let kernel = same(&union, &["a", "b", "c"].map(copy).join("\n"));
    assert_eq!(kernel.domains[0].set.parts().len(), 16);
}
