//! Steps on statements.

use crate::support::*;
use warpwright_ir::Unit;

fn chain() -> Unit {
    let body = "x[i] = 1 {id=a}\ny[j] = 2 {id=b, dep=a}\nz[0] = 3 {id=c, dep=b, nosync=b}";
    unit(&["{[i, j]: 0 <= i, j < 4}"], body)
}

#[test]
fn removing_a_statement_bridges_its_dependencies_and_drops_its_loop() {
    let after = apply(&chain(), "remove_instructions.insn_ids = 'b'").unwrap();
    let kernel = after.default_entrypoint().unwrap();
    assert_eq!(statement(kernel, "c").depends_on.to_string(), "a");
    assert_eq!((loops(kernel).as_str(), statement(kernel, "c").no_sync_with.len()), ("i", 0));
    refused(&chain(), "remove_instructions.insn_ids = 'd'", "no statement named `d`");
}

#[test]
fn references_follow_a_new_id() {
    let kernel = same(&chain(), "replace_instruction_ids.replacements = { b = ['mid', 'a'] }");
    assert_eq!(statement(&kernel, "c").depends_on.to_string(), "a, mid");
    refused(
        &chain(),
        "replace_instruction_ids.replacements = { b = 'a' }",
        "two statements would have the id `a`",
    );
}

#[test]
fn dependencies_and_barriers_go_where_queries_say() {
    let kernel = same(
        &chain(),
        "add_dependency = { insn_match = 'writes:z', depends_on = 'a' }
        add_barrier = { insn_before = 'id:a', insn_after = 'not id:a', synchronization_kind = 'local' }",
    );
    assert_eq!(statement(&kernel, "c").depends_on.to_string(), "a, b, l_barrier");
    assert_eq!(statement(&kernel, "l_barrier").depends_on.to_string(), "a");
    refused(
        &chain(),
        "add_dependency = { insn_match = 'id:d', depends_on = 'a' }",
        "no statement matches `id:d`",
    );
}

#[test]
fn nosync_needs_an_order_or_force() {
    let kernel = same(
        &chain(),
        "add_nosync = { scope = 'local', source = 'a', sink = 'c', bidirectional = true }",
    );
    assert_eq!(format!("{:?}", statement(&kernel, "a").no_sync_with), "[(c, Local)]");
    refused(&chain(), "add_nosync = { scope = 'any', source = 'c', sink = 'a' }", "force=True");
}

#[test]
fn attributes_change_on_the_selected_statements_only() {
    let kernel = same(
        &chain(),
        "tag_instructions = { new_tag = 'late', within = 'id:c' }
        set_instruction_priority = { insn_match = 'tag:la*', priority = 5 }
        add_inames_to_insn = { inames = 'j', insn_match = 'tag:late' }",
    );
    assert_eq!(kernel.statements.iter().map(|s| s.priority).collect::<Vec<_>>(), [0, 0, 5]);
    assert_eq!(statement(&kernel, "c").within.to_string(), "j");
}

#[test]
fn a_statement_leaves_a_loop_once_nothing_in_it_mentions_the_loop() {
    let guarded = unit(&["{[i]: 0 <= i < 4}"], "for i\nif i > 1\ny[0] = 1 {id=a}\nend\nend");
    let leave = "remove_inames_from_insn = { inames = 'i', insn_match = 'id:a' }";
    refused(&guarded, leave, "`i` is used by the statement");
    let kernel =
        same(&guarded, &format!("remove_predicates_from_insn.predicates = 'i > 1'\n{leave}"));
    assert!(kernel.statements[0].within.is_empty());
}

#[test]
fn integer_temporaries_cancel_in_indices() {
    let shifted =
        unit(&["{[j]: 0 <= j < 4}"], "<> s = 2\ny[j] = x[j] + x[4*(j // 4 + s) + j - 4*s]");
    assert_eq!(
        same(&shifted, "simplify_indices = {}").statements[1].action.to_string(),
        "y[j] = x[j] + x[j]"
    );
}

#[test]
fn indices_lose_the_divisions_that_bounds_decide() {
    let tiled = unit(
        &["{[i, j]: 0 <= i < 5 and 0 <= j < 4}"],
        "y[(4*i + j) // 4, (4*i + j) % 4] = x[i // 2 + j - j]",
    );
    assert_eq!(
        same(&tiled, "simplify_indices = {}").statements[0].action.to_string(),
        "y[i, j] = x[i // 2]"
    );
}
