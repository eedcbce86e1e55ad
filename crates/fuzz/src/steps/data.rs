//! Steps on arrays, temporaries, rules and expressions.

use warpwright::Name;
use warpwright::ir::{LoopTag, Op, Statement, Variable};

use super::{Chooser, Proposal, listed, one, step};
use crate::{chance, pick};

pub(super) const PROPOSALS: &[(usize, Proposal)] = &[
    (14, |c| {
        let statement = c.statement()?;
        let array =
            c.any(statement.read().iter().filter(|&name| {
                c.kernel.variable(name).is_some_and(|array| array.rank() > Some(0))
            }))?;
        one(
            "add_prefetch",
            format!(
                "var_name = '{array}', sweep_inames = '{}'{}{}",
                sweep(c, statement),
                tile_options(c),
                if c.rng.bool() {
                    format!(", within = 'id:{}'", statement.id)
                } else {
                    String::new()
                }
            ),
        )
    }),
    (8, |c| {
        let statement = c.statement()?;
        let uses = |rule: &&Name| {
            statement.exprs().any(|expr| expr.any(&mut |part| part.op() == Some(&Op::Call(**rule))))
        };
        let rule = c.any(c.kernel.rules.keys().filter(uses))?;
        one(
            "precompute",
            format!(
                "subst_use = '{rule}', sweep_inames = '{}'{}",
                sweep(c, statement),
                tile_options(c)
            ),
        )
    }),
    (5, |c| {
        let statement = c.statement()?;
        let array = statement.written().find(|&name| c.kernel.args.contains(name))?;
        one(
            "buffer_array",
            format!(
                "var_name = '{array}', buffer_inames = '{}'{}",
                sweep(c, statement),
                tile_options(c)
            ),
        )
    }),
    (2, |c| {
        let (template, parameters) =
            pick(c.rng, &[("a[p]", "p"), ("b[p, q]", "p, q"), ("a[p]*b[q, r]", "p, q, r")]);
        one(
            "extract_subst",
            format!(
                "subst_name = '{}', template = '{template}', parameters = '{parameters}'",
                c.fresh("rule")
            ),
        )
    }),
    (1, |_| one("expand_subst", "")),
    (2, |c| one("assignment_to_subst", format!("lhs_name = '{}'", c.temporary()?))),
    (1, |_| one("fold_constants", "")),
    (4, |c| one("collect_common_factors_on_increment", format!("var_name = '{}'", c.temporary()?))),
    (2, |c| {
        let array = c.any(c.kernel.variables().filter(|array| array.rank() == Some(2)))?;
        one(
            "tag_array_axes",
            format!(
                "ary_names = '{}', dim_tags = '{}'",
                array.name,
                pick(c.rng, &["f,f", "N0,N1", "c,vec"])
            ),
        )
    }),
    (1, |_| one("set_array_axis_names", "ary_names = 'b', dim_names = 'row, column'")),
    (1, |c| {
        one("add_padding", format!("variable = '{}', axis = 0, align_bytes = 64", c.array()?.name))
    }),
    (2, |c| {
        let array = c.array()?;
        let (axis, count) = (c.rng.usize(..array.rank()?), c.rng.i64(2..5));
        one(
            "split_array_axis",
            format!("array_names = '{}', axis_nr = {axis}, count = {count}", array.name),
        )
    }),
    (1, |c| {
        one(
            "split_array_dim",
            format!("arrays_and_axes = [['{}', 0, 'C']], count = 2", c.temporary()?),
        )
    }),
    (2, |c| {
        let first = c.array()?;
        let is_alike = |other: &&Variable| {
            other.name != first.name
                && (other.dtype, other.rank()) == (first.dtype, first.rank())
                && other.as_temporary().is_some() == first.as_temporary().is_some()
        };
        let (second, both) = (c.any(c.kernel.variables().filter(is_alike))?.name, c.fresh("both"));
        one(
            "concatenate_arrays",
            format!("array_names = '{}, {second}', new_name = '{both}'", first.name),
        )
    }),
    (4, |c| {
        let alias =
            step("alias_temporaries", format!("names = '{}, {}'", c.temporary()?, c.temporary()?));
        Some(
            [alias]
                .into_iter()
                .chain(c.rng.bool().then(|| step("allocate_temporaries_for_base_storage", "")))
                .collect(),
        )
    }),
    (2, |c| {
        let space = pick(c.rng, &["private", "local", "global"]);
        one(
            "set_temporary_address_space",
            format!("temp_var_names = '{}', address_space = '{space}'", c.temporary()?),
        )
    }),
    (2, |c| {
        let options = format!("privatizing_inames = '{}'", c.loops::<1>()?[0]);
        let undo = c.rng.bool().then(|| step("unprivatize_temporaries_with_inames", &options));
        Some([step("privatize_temporaries_with_inames", options)].into_iter().chain(undo).collect())
    }),
    (1, |c| {
        let old = c.any(c.kernel.args.names())?;
        one("rename_argument", format!("old_name = '{old}', new_name = '{}'", c.fresh("given")))
    }),
    (2, |c| {
        let arrays = c.kernel.args.iter().filter(|array| array.rank() > Some(0));
        let names: Vec<Name> = arrays.map(|array| array.name).collect();
        let (names, sequential) = (listed(&names), c.rng.bool());
        one(
            "to_batched",
            format!("nbatches = 2, batch_varying_args = '{names}', sequential = {sequential}"),
        )
    }),
    (1, |_| one("change_arg_to_image", "name = 'b'")),
    (1, |_| one("add_padding_to_avoid_bank_conflicts", "")),
    (2, |c| {
        let statement = c.statement()?;
        let mut reductions = Vec::new();
        statement
            .value()?
            .for_each_reduction(&mut |found, _| reductions.push(listed(&found.loops)));
        one("reduction_arg_to_subst_rule", format!("inames = '{}'", c.any(reductions)?))
    }),
    (1, |c| {
        let mut names: Vec<Name> = c.kernel.args.names().collect();
        c.rng.shuffle(&mut names);
        one("set_argument_order", format!("arg_names = '{}'", listed(&names)))
    }),
    (1, |_| one("remove_unused_arguments", "")),
];

/// Some of a statement's loops, and always its lanes.
fn sweep(c: &mut Chooser, statement: &Statement) -> String {
    let mut loops = statement.within.union(&statement.reduced_loops());
    loops.retain(|name| match c.kernel.loop_tag(name) {
        Some(LoopTag::Group(_)) => false,
        Some(LoopTag::Lane(_)) => chance(c.rng, 90),
        _ => chance(c.rng, if name.ends_with("_outer") { 10 } else { 60 }),
    });
    listed(&loops)
}

fn tile_options(c: &mut Chooser) -> String {
    let tag = pick(
        c.rng,
        &["", ", default_tag = 'l.auto'", ", default_tag = 'l.auto'", ", default_tag = 'unr'"],
    );
    format!("{tag}, fetch_bounding_box = {}", c.rng.bool())
}
