//! Expressing loops through new ones: the common part of splitting, joining, copying and mapping.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use warpwright_poly::{Domain, Set};

use super::move_loops::{Index, move_to_loops, with_regrouped};
use super::{remove_unused_loops, used_loops};
use crate::matching::StackMatch;
use crate::space::reduced_loops;
use crate::{Diagnostic, ErrorKind, Expr, Kernel, Name, NameMap, NameSet, Result};

/// New loops that run over the points of old ones.
#[derive(Clone, Debug)]
pub struct Replacement {
    /// Each old loop, with its value in terms of the new ones.
    pub old: Vec<(Name, Expr)>,
    /// The new loops, outermost first.
    pub new: Vec<Name>,
    /// What holds of the new loops beside the old ones' constraints. Those cannot carry over to
    /// a value that is not affine, so then this must say everything.
    pub constraints: Set,
}

impl Replacement {
    /// The loop `new`, which takes the values of `old`.
    pub fn copy(old: Name, new: Name) -> Replacement {
        Replacement { old: vec![(old, new.into())], new: vec![new], constraints: Set::universe() }
    }

    pub(super) fn old_loops(&self) -> impl Iterator<Item = Name> {
        self.old.iter().map(|(old, _)| *old)
    }

    fn replaces_any(&self, loops: &FxHashSet<Name>) -> bool {
        self.old_loops().any(|old| loops.contains(&old))
    }

    fn replaces(&self, name: Name) -> bool {
        self.old.iter().any(|(old, _)| *old == name)
    }

    pub(super) fn value(&self, name: Name) -> Option<Expr> {
        self.old.iter().find(|(old, _)| *old == name).map(|(_, value)| value.clone())
    }

    /// `loops` with the new loops in place of the first old one, and without the other old ones.
    fn spliced(&self, loops: &[Name]) -> Vec<Name> {
        let first = loops.iter().position(|&name| self.replaces(name)).unwrap_or(loops.len());
        let mut spliced: Vec<Name> =
            loops.iter().copied().filter(|&name| !self.replaces(name)).collect();
        spliced.splice(first..first, self.new.iter().copied().filter(|new| !loops.contains(new)));
        spliced
    }

    /// The points of `set`, in terms of the new loops.
    pub(super) fn image(&self, set: &Set) -> Set {
        let affine = |name| self.value(name)?.to_aff();
        let lost: Vec<Name> = self.old_loops().filter(|&old| affine(old).is_none()).collect();
        if lost.is_empty() {
            set.substitute(&affine)
        } else {
            set.without_constraints_on(&lost).substitute(&affine)
        }
    }
}

/// Moves the statements and reductions that `within` selects from old loops to new ones.
///
/// The new loops are declared where the old ones stand, untagged, and take their places in the
/// priorities. Old loops stay only while something still runs over them.
pub fn replace_loops(
    kernel: &Kernel,
    replacements: &[Replacement],
    within: &StackMatch,
) -> Result<Kernel> {
    check_names(kernel, replacements, &mut FxHashSet::default())?;
    let mut result = move_to_loops(kernel, replacements, within)?;
    let still_used = if within.is_all() { FxHashSet::default() } else { used_loops(&result) };
    let old = replacements.iter().flat_map(Replacement::old_loops);
    let parted: NameSet = old.filter(|name| still_used.contains(name)).collect();
    if !parted.is_empty() {
        result = move_to_loops(&with_regrouped(kernel, &parted), replacements, within)?;
        // A copy that no reduction runs over must not begin to limit the loops around it.
        let reduced = reduced_loops(kernel);
        for name in parted.iter().filter(|name| reduced.contains(name)) {
            result.edit_loop(name, |entry| entry.reduced = true);
        }
    }
    for replacement in replacements {
        introduce(&mut result, replacement, replacement.replaces_any(&still_used))?;
    }
    rebound_nested_domains(&mut result, replacements, &still_used)?;
    resize_temporaries(&mut result, replacements);
    remember_former_loops(&mut result, replacements);
    Ok(result)
}

/// Moves what `within` selects to loops that exist, given as [copies](Replacement::copy). Old loops
/// that nothing runs over any more go. The caller sees to it that the bounds agree.
pub fn merge_loops(kernel: &Kernel, merges: &[Replacement], within: &StackMatch) -> Result<Kernel> {
    let fused = merges.iter().flat_map(|merge| merge.old_loops().chain(merge.new.iter().copied()));
    let mut result = move_to_loops(&with_regrouped(kernel, &fused.collect()), merges, within)?;
    let still_used = used_loops(&result);
    for merge in merges {
        carry_over_priorities(&mut result, merge, merge.replaces_any(&still_used));
    }
    rebound_nested_domains(&mut result, merges, &still_used)?;
    remove_unused_loops(&mut result, merges.iter().flat_map(Replacement::old_loops), kernel)?;
    resize_temporaries(&mut result, merges);
    remember_former_loops(&mut result, merges);
    Ok(result)
}

/// Declares [copies](Replacement::copy) that expressions already use, beside their originals.
pub fn declare_copies(kernel: &mut Kernel, copies: &[Replacement]) -> Result<()> {
    copies.iter().try_for_each(|copy| introduce(kernel, copy, true))?;
    rebound_nested_domains(
        kernel,
        copies,
        &copies.iter().flat_map(Replacement::old_loops).collect(),
    )
}

/// Refuses an old loop that does not exist, and a new one whose name is declared or `taken`.
pub(super) fn check_names(
    kernel: &Kernel,
    replacements: &[Replacement],
    taken: &mut FxHashSet<Name>,
) -> Result<()> {
    for replacement in replacements {
        replacement.old.iter().try_for_each(|(old, _)| kernel.find_loop(*old).map(drop))?;
        for &name in &replacement.new {
            if kernel.declares(name) || !taken.insert(name) {
                return Err(Diagnostic::error(format!("the name `{name}` is already in use"))
                    .help("choose another name for the new loop"));
            }
        }
    }
    Ok(())
}

fn introduce(kernel: &mut Kernel, replacement: &Replacement, old_stays: bool) -> Result<()> {
    declare(kernel, replacement, old_stays)?;
    carry_over_priorities(kernel, replacement, old_stays);
    let old = || replacement.old_loops();
    if old().any(|name| kernel.loops.get(&name).is_some_and(|entry| entry.reduced)) {
        replacement.new.iter().for_each(|&new| kernel.edit_loop(new, |entry| entry.reduced = true));
    }
    if !old_stays && old().any(|name| kernel.loops.contains_key(&name)) {
        old().for_each(|name| drop(kernel.loops.remove(&name)));
    }
    Ok(())
}

/// Declares the new loops in the domain of the old ones, which becomes one if it is several.
fn declare(kernel: &mut Kernel, replacement: &Replacement, old_stays: bool) -> Result<()> {
    let mut homes: Vec<usize> =
        replacement.old.iter().filter_map(|(old, _)| kernel.domains.home(*old)).collect();
    homes.sort_unstable();
    homes.dedup();
    let Some((&home, others)) = homes.split_first() else { return Ok(()) };
    let mut domain = (*kernel.domains[home]).clone();
    for &other in others {
        domain.dims.extend(&kernel.domains[other].dims);
        domain.set = domain.set.intersect(&kernel.domains[other].set);
    }
    let image = replacement.image(&domain.set).intersect(&replacement.constraints);
    if old_stays {
        let after = domain.dims.iter().rposition(|&name| replacement.replaces(name));
        let after = after.map_or(0, |last| last + 1);
        domain.dims.splice(after..after, replacement.new.iter().copied());
        domain.set = domain.set.intersect_pruned(&image)?;
    } else {
        domain = Domain { dims: replacement.spliced(&domain.dims), set: image };
    }
    kernel.domains.replace(home, domain);
    if !others.is_empty() {
        let kept = kernel.domains.iter().enumerate().filter(|(at, _)| !others.contains(at));
        kernel.domains = kept.map(|(_, domain)| domain.clone()).collect();
    }
    Ok(())
}

/// Bounds the loops of other domains by the old loops, the new ones or both, as their users need.
fn rebound_nested_domains(
    kernel: &mut Kernel,
    replacements: &[Replacement],
    still_used: &FxHashSet<Name>,
) -> Result<()> {
    let mut nested = NameMap::<Vec<usize>>::default();
    for (position, domain) in kernel.domains.iter().enumerate() {
        domain
            .parameters()
            .into_iter()
            .for_each(|outer| nested.entry(outer).or_default().push(position));
    }
    for replacement in replacements {
        let bounded = replacement.old_loops().filter_map(|old| nested.get(&old)).flatten();
        for position in bounded.copied().collect::<BTreeSet<usize>>() {
            rebound(kernel, position, replacement, replacement.replaces_any(still_used))?;
        }
    }
    Ok(())
}

fn rebound(
    kernel: &mut Kernel,
    position: usize,
    replacement: &Replacement,
    old_stays: bool,
) -> Result<()> {
    let domain = &kernel.domains[position];
    let (under_old, under_new) =
        if old_stays { users_of(kernel, domain, replacement)? } else { (false, true) };
    if !under_new {
        return Ok(());
    }
    let is_lost =
        |(old, value): &&(Name, Expr)| domain.set.mentions(*old) && value.to_aff().is_none();
    if let Some((old, value)) = replacement.old.iter().find(is_lost) {
        let message = format!("`{old}` bounds other loops, so it cannot become `{value}`");
        return Err(Diagnostic::new(ErrorKind::NotAffine, message));
    }
    let image = replacement.image(&domain.set);
    let set = if under_old { domain.set.intersect_pruned(&image)? } else { image };
    let dims = domain.dims.clone();
    kernel.domains.replace(position, Domain { dims, set });
    Ok(())
}

/// Whether the loops of `domain` are used without the new loops, and whether they are used with them.
fn users_of(kernel: &Kernel, domain: &Domain, replacement: &Replacement) -> Result<(bool, bool)> {
    let (mut under_old, mut under_new) = (false, false);
    for statement in kernel.statements.iter() {
        let loops = super::loops_of(kernel, statement)?;
        if domain.dims.iter().any(|&name| loops.contains(name)) {
            let has_new = replacement.new.iter().any(|&name| loops.contains(name));
            under_new |= has_new;
            under_old |= !has_new;
        }
    }
    Ok((under_old, under_new))
}

/// Gives the new loops the old ones' places in the priorities.
fn carry_over_priorities(kernel: &mut Kernel, replacement: &Replacement, old_stays: bool) {
    for position in 0..kernel.priorities.len() {
        let order = &kernel.priorities[position];
        if order.iter().any(|&name| replacement.replaces(name)) {
            let spliced = replacement.spliced(order);
            if old_stays {
                kernel.priorities.push(spliced);
            } else {
                kernel.priorities[position] = spliced;
            }
        }
    }
}

pub(super) fn remember_former_loops(kernel: &mut Kernel, replacements: &[Replacement]) {
    let old = replacements.iter().flat_map(|each| &each.old);
    let gone: NameMap<Expr> = old.filter(|(old, _)| !kernel.is_loop(*old)).cloned().collect();
    if !gone.is_empty() {
        kernel.former_loops.retain(|name, value| {
            *value = value.substitute(&|name| gone.get(&name).cloned());
            kernel.domains.home(*name).is_none()
        });
        kernel.former_loops.extend(gone);
    }
}

/// Rewrites the shapes and base indices that mention loops which their writers have left.
fn resize_temporaries(kernel: &mut Kernel, replacements: &[Replacement]) {
    if kernel.temporaries.is_empty() {
        return;
    }
    let index = Index::new(replacements);
    let is_stale = |expr: &Expr| {
        expr.any(&mut |part| part.as_variable().is_some_and(|name| index.0.contains_key(&name)))
    };
    let stale = kernel.temporaries.iter().filter(|variable| variable.exprs().any(is_stale));
    let stale: Vec<Name> = stale.map(|variable| variable.name).collect();
    if stale.is_empty() {
        return;
    }
    let writers = kernel.writers();
    for name in stale {
        let writers = writers.get(&name).into_iter().flatten();
        let around: NameSet = writers.flat_map(|&at| kernel.statements[at].within.iter()).collect();
        let domains = kernel.domains.clone();
        let value = |old| {
            let has_moved = index.0.get(&old)?.new.iter().any(|&new| around.contains(new));
            index.value(old).filter(|_| has_moved || domains.home(old).is_none())
        };
        for expr in kernel.temporaries.get_mut(name).into_iter().flat_map(|v| v.exprs_mut()) {
            *expr = expr.substitute(&value).simplified_index();
        }
    }
}
