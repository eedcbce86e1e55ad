//! `split_reduction_across_groups`: partial results in global memory, and a second sub-kernel that
//! combines them in a fixed order.

mod order;
mod stages;

use serde::{Deserialize, Serialize};
use warpwright_ir::edit::{Replacement, replace_loops};
use warpwright_ir::matching::{Match, StackMatch, StackPart};
use warpwright_ir::{
    Callables, Diagnostic, ErrorKind, Expr, Kernel, Name, NameSet, Op, Result, expand_rules,
    infer_kernel_types,
};
use warpwright_poly::{Aff, Conj, Constraint, Domain};

use self::stages::Stage;
use super::tag_loop;
use crate::names::unused_name;
use crate::options::LoopLabels;

/// The options of [`split_reduction_across_groups`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SplitReductionAcrossGroups {
    /// The reduced loop.
    pub iname: Name,
    /// How many consecutive terms make a block.
    pub inner_length: i64,
    /// How many parts take blocks in turn; by default each block is a part.
    pub num_parts: Option<i64>,
    /// The tags of the loop over parts.
    #[serde(default)]
    pub outer_tag: LoopLabels,
}

/// Gives each reduction over `k` a statement `{id}_partial`, which reduces one part of the terms to
/// an element of the global temporary `{id}_parts`. After a global barrier, the original statement
/// reduces those elements over the loop `k_fold`.
///
/// The new statement lies in `k_part` and in a copy `i_partial` of each loop `i` of the original. It
/// reduces over `k_inner`, and with `num_parts` over `k_round` too.
pub fn split_reduction_across_groups(
    kernel: &Kernel,
    callables: &Callables,
    step: &SplitReductionAcrossGroups,
) -> Result<Kernel> {
    check(kernel, step)?;
    let mut result = infer_kernel_types(&expand_rules(kernel)?, callables)?;
    let stages = stages::add(&mut result, callables, step.iname)?;
    order::separate(&mut result, &stages)?;
    let (result, copies) = with_own_loops(&result, &stages)?;
    let (mut result, part) = with_parts(&result, step)?;
    for stage in &stages {
        stage.connect(&mut result, step.iname, part, &copies)?;
    }
    tag_loop(&mut result, part, &step.outer_tag, false)?;
    Ok(result)
}

fn check(kernel: &Kernel, step: &SplitReductionAcrossGroups) -> Result<()> {
    let name = step.iname;
    kernel.find_loop(name)?;
    if step.inner_length < 1 || step.num_parts.is_some_and(|parts| parts < 1) {
        let message = format!("`inner_length` and `num_parts` must be positive to split `{name}`");
        return Err(Diagnostic::new(ErrorKind::Value, message));
    }
    if let Some(tag) = kernel.loop_tag(name) {
        return Err(Diagnostic::error(format!("`{name}` is tagged {tag}, so it cannot be split"))
            .help("split it first, and tag the parts"));
    }
    match kernel.statements.iter().find(|statement| statement.within.contains(name)) {
        Some(statement) => Err(statement.blame(
            Diagnostic::error(format!("`{name}` is not only the loop of reductions"))
                .help("give the other statements a copy of it, with `duplicate_inames`"),
        )),
        None => Ok(()),
    }
}

/// Moves the first stages to copies of their loops, which are tagged alike.
fn with_own_loops(kernel: &Kernel, stages: &[Stage]) -> Result<(Kernel, Vec<Replacement>)> {
    let loops: NameSet = stages.iter().flat_map(|stage| stage.loops.iter().copied()).collect();
    let mut names = kernel.fresh_names();
    let copy = |name| Replacement::copy(name, names.fresh(&format!("{name}_partial")));
    let copies: Vec<Replacement> =
        kernel.domains.loops().filter(|&name| loops.contains(name)).map(copy).collect();
    let first_stages = Match::Or(stages.iter().map(|stage| Match::id(stage.id)).collect());
    let within = StackMatch { parts: vec![StackPart::One(first_stages)] };
    let mut result = replace_loops(kernel, &copies, &within)?;
    for copy in &copies {
        if let Some(original) = kernel.loops.get(&copy.old[0].0) {
            result.edit_loop(copy.new[0], |entry| entry.clone_from(original));
        }
    }
    untie(kernel, &mut result, &copies)?;
    Ok((result, copies))
}

/// Bounds the copies by each other, as their originals were `before`. Loops that are copied one by one
/// are tied in every mixture of copies and originals too. No stage has those, and they make projections costly.
fn untie(before: &Kernel, after: &mut Kernel, copies: &[Replacement]) -> Result<()> {
    let copy_of = |name| copies.iter().find(|it| it.old[0].0 == name).map(|it| Aff::var(it.new[0]));
    for copy in copies {
        let original = &before.domains[before.find_loop(copy.old[0].0)?].set;
        let home = after.find_loop(copy.new[0])?;
        let dims = after.domains[home].dims.clone();
        let set = original.intersect_pruned(&original.substitute(&copy_of))?;
        after.domains.replace(home, Domain { dims, set });
    }
    Ok(())
}

/// Cuts the reduced loop, and returns the loop over parts.
fn with_parts(kernel: &Kernel, step: &SplitReductionAcrossGroups) -> Result<(Kernel, Name)> {
    let [round, part, inner] = ["round", "part", "inner"]
        .map(|role| unused_name(kernel, &format!("{}_{role}", step.iname)));
    let times = |name: Name, factor: i64| Expr::node(Op::Product, [name.into(), factor.into()]);
    let mut value = Expr::Var(inner) + times(part, step.inner_length);
    let bounds =
        Conj::from_iter([Constraint::ge(inner, 0), Constraint::lt(inner, step.inner_length)]);
    let mut new = vec![part, inner];
    if let Some(parts) = step.num_parts {
        value = value + times(round, parts.saturating_mul(step.inner_length));
        new.insert(1, round);
    }
    let cut = Replacement { old: vec![(step.iname, value)], new, constraints: bounds.into() };
    let mut result = replace_loops(kernel, &[cut], &StackMatch::default())?;
    // It must not begin to limit the loops around the reduction.
    result.edit_loop(part, |entry| entry.reduced = true);
    if let Some(parts) = step.num_parts {
        count_apart(&mut result, part, parts)?;
    }
    Ok((result, part))
}

/// Declares `part` in a domain of its own, so that a part without terms is still computed, whatever
/// steps do to its loop.
fn count_apart(kernel: &mut Kernel, part: Name, parts: i64) -> Result<()> {
    let home = kernel.find_loop(part)?;
    let mut rest = (*kernel.domains[home]).clone();
    rest.dims.retain(|&name| name != part);
    let range = Conj::from_iter([Constraint::ge(part, 0), Constraint::lt(part, parts)]);
    let mut domains: Vec<_> = kernel.domains.iter().cloned().collect();
    domains
        .splice(home..=home, [Domain { dims: vec![part], set: range.into() }.into(), rest.into()]);
    kernel.domains = domains.into_iter().collect();
    Ok(())
}
