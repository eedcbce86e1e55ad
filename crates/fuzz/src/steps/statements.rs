//! Steps on statements, parameters and units.

use super::{Proposal, listed, one, step};
use crate::pick;

pub(super) const PROPOSALS: &[(usize, Proposal)] = &[
    (1, |c| {
        one(
            "tag_instructions",
            format!(
                "new_tag = '{}', within = 'id:{}'",
                pick(c.rng, &["marked", "!streaming_store"]),
                c.statement()?.id
            ),
        )
    }),
    (1, |c| {
        one(
            "set_instruction_priority",
            format!("insn_match = 'id:{}', priority = {}", c.statement()?.id, c.rng.i64(-2..3)),
        )
    }),
    (1, |c| {
        one(
            "add_dependency",
            format!(
                "insn_match = 'id:{}', depends_on = 'id:{}'",
                c.statement()?.id,
                c.statement()?.id
            ),
        )
    }),
    (3, |c| {
        let (after, scope) = (c.statement()?, pick(c.rng, &["local", "global", "global"]));
        let before = c.any(&after.depends_on)?;
        let earlier = c.kernel.statements.iter().find(|statement| statement.id == before)?;
        let around = listed(&earlier.within.intersection(&after.within));
        let barrier = step(
            "add_barrier",
            format!(
                "insn_before = 'id:{before}', insn_after = 'id:{}', synchronization_kind = '{scope}', within_inames = '{around}'",
                after.id
            ),
        );
        Some(
            [barrier]
                .into_iter()
                .chain((scope == "global").then(|| step("save_and_reload_temporaries", "")))
                .collect(),
        )
    }),
    (1, |c| {
        one(
            "replace_instruction_ids",
            format!("replacements = {{ '{}' = '{}' }}", c.statement()?.id, c.fresh("renamed")),
        )
    }),
    (1, |_| one("simplify_indices", "")),
    (2, |c| {
        let (name, size) = c.any(c.sizes)?;
        let promise = pick(
            c.rng,
            &[
                format!("{name} <= {}", size + 3),
                format!("{name} >= {size}"),
                format!("{name} mod 2 = {}", size % 2),
            ],
        );
        one("assume", format!("assumptions = '{promise}'"))
    }),
    (2, |c| {
        c.any(c.sizes).and_then(|(name, size)| one("fix_parameters", format!("{name} = {size}")))
    }),
    (1, |_| one("add_dtypes", "dtype_dict = { keys = 'int32' }")),
    (1, |_| one("add_and_infer_dtypes", "dtype_dict = {}")),
    (1, |c| {
        one("set_options", pick(c.rng, &["insert_gbarriers = true", "annotate_inames = true"]))
    }),
    (40, |c| {
        let statement = c.statement()?;
        let Some(warpwright::ir::Op::Call(callee)) = statement.value()?.op() else { return None };
        match c.rng.u32(..3) {
            0 => one("inline_callable_kernel", format!("function_name = '{callee}'")),
            1 => one("pack_and_unpack_args_for_call", format!("call_name = '{callee}'")),
            _ => one(
                "rename_callable",
                format!("old_name = '{callee}', new_name = '{}'", c.fresh("callee")),
            ),
        }
    }),
];
