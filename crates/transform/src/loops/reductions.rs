//! Steps on the loops of reductions.

use serde::{Deserialize, Serialize};
use warpwright_ir::edit::{Replacement, declare_copies, rewrite_within};
use warpwright_ir::{Expr, Kernel, Name, NameMap, Op, Reduction, Result};

use super::distinct;
use crate::options::{Names, Within};

/// The options of [`split_reduction_inward`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SplitReductionInward {
    /// The loops of the inner reduction.
    pub inames: Names,
    /// The reductions to split.
    #[serde(default)]
    pub within: Within,
}

/// The options of [`split_reduction_outward`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SplitReductionOutward {
    /// The loops of the outer reduction.
    pub inames: Names,
    /// The reductions to split.
    #[serde(default)]
    pub within: Within,
}

/// The options of [`make_reduction_inames_unique`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MakeReductionInamesUnique {
    /// The loops to copy; by default, all that reductions share.
    pub inames: Option<Names>,
    /// The reductions that may move to copies.
    #[serde(default)]
    pub within: Within,
}

/// Turns `sum([i, j], x)` into `sum(i, sum(j, x))`, given `j`.
pub fn split_reduction_inward(kernel: &Kernel, step: &SplitReductionInward) -> Result<Kernel> {
    split_reductions(kernel, &step.inames, &step.within, |named, others| (others, named))
}

/// Turns `sum([i, j], x)` into `sum(j, sum(i, x))`, given `j`.
pub fn split_reduction_outward(kernel: &Kernel, step: &SplitReductionOutward) -> Result<Kernel> {
    split_reductions(kernel, &step.inames, &step.within, |named, others| (named, others))
}

type Loops = Vec<Name>;

fn split_reductions(
    kernel: &Kernel,
    loops: &Names,
    within: &Within,
    outer_and_inner: fn(Loops, Loops) -> (Loops, Loops),
) -> Result<Kernel> {
    distinct(loops)?.iter().try_for_each(|&name| kernel.find_loop(name).map(drop))?;
    rewrite_within(kernel, within, |expr, site| {
        let Some(Op::Reduce(reduction)) = expr.op().filter(|_| site.is_selected()) else {
            return Ok(None);
        };
        let (named, others): (Loops, Loops) =
            reduction.loops.iter().partition(|name| loops.contains(name));
        if named.len() < loops.len() || named.is_empty() || others.is_empty() {
            return Ok(None);
        }
        let (outer, inner) = outer_and_inner(named, others);
        let inside = Expr::node(over(reduction, inner), expr.args().iter().cloned());
        Ok(Some(expr.rebuilt(over(reduction, outer), [inside])))
    })
}

fn over(reduction: &Reduction, loops: Loops) -> Op {
    Op::Reduce(Box::new(Reduction { loops, ..reduction.clone() }))
}

/// Gives each reduction loops of its own, with the same tags, unless it is simultaneous.
pub fn make_reduction_inames_unique(
    kernel: &Kernel,
    step: &MakeReductionInamesUnique,
) -> Result<Kernel> {
    let (names, copies) = names_by_reduction(kernel, step)?;
    // The rewrite meets a loop's uses just before the reduction over it, so counting pairs them.
    let mut finished = NameMap::<usize>::default();
    let mut result = rewrite_within(kernel, &step.within, |expr, site| {
        let mut current = |name: Name, advance: usize| {
            let count = finished.entry(name).or_default();
            *count += advance;
            names.get(&name).and_then(|names| names.get(*count - advance)).copied().unwrap_or(name)
        };
        if let Some(Op::Reduce(reduction)) = expr.op() {
            let loops: Loops = reduction.loops.iter().map(|&name| current(name, 1)).collect();
            let is_changed = loops != reduction.loops;
            return Ok(is_changed
                .then(|| expr.rebuilt(over(reduction, loops), expr.args().iter().cloned())));
        }
        let is_reduced = |&name: &Name| {
            site.inner_loops().any(|inner| inner == name) && !site.is_parameter(name)
        };
        Ok(expr.as_variable().filter(is_reduced).map(|name| current(name, 0).into()))
    })?;
    declare_copies(&mut result, &copies)?;
    for copy in &copies {
        if let Some(original) = kernel.loops.get(&copy.old[0].0) {
            result.edit_loop(copy.new[0], |entry| entry.clone_from(original));
        }
    }
    Ok(result)
}

/// For each loop, its name in each reduction over it, in the order of rewriting; and the new ones.
fn names_by_reduction(
    kernel: &Kernel,
    step: &MakeReductionInamesUnique,
) -> Result<(NameMap<Loops>, Vec<Replacement>)> {
    let (mut names, mut copies) = (NameMap::<Loops>::default(), Vec::new());
    let mut fresh = kernel.unhidden_names();
    let mut claimed = rustc_hash::FxHashSet::default();
    rewrite_within(kernel, &step.within, |expr, site| {
        let Some(Op::Reduce(reduction)) = expr.op() else { return Ok(None) };
        for &name in &reduction.loops {
            let is_named = step.inames.as_ref().is_none_or(|loops| loops.contains(&name));
            let may_move = is_named && site.is_selected() && !reduction.simultaneous;
            let own = if may_move && !claimed.insert(name) { fresh.fresh(&name) } else { name };
            copies.extend((own != name).then(|| Replacement::copy(name, own)));
            names.entry(name).or_default().push(own);
        }
        Ok(None)
    })?;
    Ok((names, copies))
}
