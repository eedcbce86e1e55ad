//! Finding the loops that are in use, and removing those that are not.

use rustc_hash::FxHashSet;
use warpwright_poly::{Domain, Set};

use super::used_rules;
use crate::space::reduced_loops;
use crate::{Expr, Kernel, Name, NameSet, Op, Result, Statement};

/// The loops that some statement, reduction or sub-array runs over.
pub fn used_loops(kernel: &Kernel) -> FxHashSet<Name> {
    let mut used = FxHashSet::default();
    for statement in kernel.statements.iter() {
        used.extend(&statement.within);
        statement.exprs().for_each(|expr| add_inner_loops(expr, &mut used));
    }
    used_rules(kernel).iter().for_each(|name| add_inner_loops(&kernel.rules[name].body, &mut used));
    used
}

/// The loops around `statement` and those of its reductions and sub-arrays, in rules too.
pub fn loops_of(kernel: &Kernel, statement: &Statement) -> Result<NameSet> {
    let mut loops = statement.within.to_vec();
    for expr in statement.exprs() {
        add_inner_loops(&kernel.expand(expr)?, &mut loops);
    }
    Ok(loops.into())
}

fn add_inner_loops(expr: &Expr, loops: &mut impl Extend<Name>) {
    expr.for_each_reduction(&mut |reduction, _| loops.extend(reduction.loops.iter().copied()));
    for operand in std::iter::once(expr).chain(expr.args()) {
        if let Some(Op::SubArray(swept)) = operand.op() {
            loops.extend(swept.iter().copied());
        }
    }
}

/// Removes those of `candidates` that nothing runs over and that bound no loop of another domain.
/// `before` is the kernel in which they were last used, which tells the reduced ones.
pub fn remove_unused_loops(
    kernel: &mut Kernel,
    candidates: impl IntoIterator<Item = Name>,
    before: &Kernel,
) -> Result<()> {
    let used = used_loops(kernel);
    let mut unused: FxHashSet<Name> = candidates
        .into_iter()
        .filter(|name| kernel.is_loop(*name) && !used.contains(name))
        .collect();
    spare_outer_loops(kernel, &mut unused);
    if unused.is_empty() {
        return Ok(());
    }
    let reduced = reduced_loops(before);
    let mut domains = Vec::new();
    for domain in kernel.domains.iter() {
        let (gone, dims): (Vec<Name>, Vec<Name>) =
            domain.dims.iter().partition(|name| unused.contains(name));
        if dims.is_empty() && !gone.is_empty() {
            continue;
        }
        if gone.is_empty() {
            domains.push(domain.clone());
        } else {
            let set = without_loops(domain, &gone, &reduced)?;
            domains.push(Domain { dims, set }.into());
        }
    }
    kernel.domains = domains.into_iter().collect();
    kernel.loops.retain(|name, _| !unused.contains(name));
    kernel.priorities.iter_mut().for_each(|order| order.retain(|name| !unused.contains(name)));
    kernel.priorities.retain(|order| !order.is_empty());
    Ok(())
}

/// Takes out of `unused` the loops that bound the domain of a loop that stays.
fn spare_outer_loops(kernel: &Kernel, unused: &mut FxHashSet<Name>) {
    if unused.is_empty() {
        return;
    }
    let stays = |domain: &Domain| domain.dims.iter().any(|name| !unused.contains(name));
    let mut pending: Vec<usize> =
        (0..kernel.domains.len()).filter(|&at| stays(&kernel.domains[at])).collect();
    while let Some(position) = pending.pop() {
        let spared =
            kernel.domains[position].parameters().into_iter().filter(|outer| unused.remove(outer));
        pending.extend(spared.filter_map(|outer| kernel.domains.home(outer)));
    }
}

/// The set over which the other loops of `domain` run, by the rules of [`Space`](crate::Space).
fn without_loops(domain: &Domain, gone: &[Name], reduced: &FxHashSet<Name>) -> Result<Set> {
    let kept: Vec<Name> = domain.dims.iter().copied().filter(|name| !gone.contains(name)).collect();
    let tied = tied_to(&domain.set, &kept, &domain.dims);
    let (tied, apart): (Vec<Name>, Vec<Name>) = gone.iter().partition(|name| tied.contains(name));
    let mut set = domain.set.without_constraints_on(&apart);
    let inner: Vec<Name> = tied.iter().copied().filter(|name| reduced.contains(name)).collect();
    if !inner.is_empty() {
        let outside = set.without_constraints_on(&inner);
        let left = tied.iter().filter(|name| !inner.contains(name));
        if outside.is_bounded(&kept.iter().chain(left).copied().collect::<Vec<_>>())? {
            set = outside;
        }
    }
    Ok(if tied.is_empty() { set } else { set.project_out(&tied)? })
}

/// Those of `loops` that a chain of constraints ties to one of `start`. A union ties all.
fn tied_to(set: &Set, start: &[Name], loops: &[Name]) -> Vec<Name> {
    let Some(conj) = set.as_conj() else { return loops.to_vec() };
    let mut tied = start.to_vec();
    let mut next = 0;
    while let Some(&name) = tied.get(next) {
        for constraint in conj.constraints().iter().filter(|c| c.mentions(name)) {
            constraint.for_each_var(&mut |other| {
                if loops.contains(&other) && !tied.contains(&other) {
                    tied.push(other);
                }
            });
        }
        next += 1;
    }
    tied
}
