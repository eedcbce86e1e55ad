//! Expressing loops through new ones: the common part of splitting, joining, copying and mapping.

use rustc_hash::FxHashSet;
use warpwright_poly::{Conj, Constraint, Domain, Set};

use super::rewrite::{rewrite_within, with_op};
use super::used_loops;
use crate::matching::StackMatch;
use crate::{
    Diagnostic, ErrorKind, Expr, Kernel, Name, NameMap, NameSet, Op, Reduction, Result, Shared,
    Statement, WrittenLoop,
};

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

    fn replaces(&self, name: Name) -> bool {
        self.old.iter().any(|(old, _)| *old == name)
    }

    fn value(&self, name: Name) -> Option<Expr> {
        self.old.iter().find(|(old, _)| *old == name).map(|(_, value)| value.clone())
    }

    /// `loops` with the new loops in place of the first old one, and without the other old ones.
    fn spliced(&self, loops: &[Name]) -> Vec<Name> {
        let first = loops.iter().position(|&name| self.replaces(name)).unwrap_or(loops.len());
        let mut spliced: Vec<Name> =
            loops.iter().copied().filter(|&name| !self.replaces(name)).collect();
        spliced.splice(first..first, self.new.iter().copied());
        spliced
    }

    /// Refuses a statement or reduction that runs over `loops`, unless all old loops are among them.
    fn check_all_among(&self, loops: &[Name], owner: &str) -> Result<()> {
        let Some((missing, _)) = self.old.iter().find(|(old, _)| !loops.contains(old)) else {
            return Ok(());
        };
        let old: NameSet = self.old.iter().map(|(old, _)| *old).collect();
        Err(Diagnostic::error(format!(
            "{owner} runs over only a part of the loops {old}: it lacks `{missing}`"
        ))
        .help("give it loops of its own with `duplicate_inames`, or leave it out with `within`"))
    }

    /// The points of `set`, in terms of the new loops.
    fn image(&self, set: &Set) -> Set {
        let affine = |name| self.value(name)?.to_aff();
        let lost: Vec<Name> =
            self.old.iter().map(|(old, _)| *old).filter(|&old| affine(old).is_none()).collect();
        let carries_over = |c: &&Constraint| !lost.iter().any(|&name| c.mentions(name));
        let part = |part: &Conj| {
            part.constraints().iter().filter(carries_over).map(|c| c.substitute(&affine)).collect()
        };
        Set::from_parts(set.parts().iter().map(part))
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
    let mut taken = FxHashSet::default();
    for replacement in replacements {
        replacement.old.iter().try_for_each(|(old, _)| kernel.find_loop(*old).map(drop))?;
        for &name in &replacement.new {
            if kernel.declares(name) || !taken.insert(name) {
                return Err(Diagnostic::error(format!("the name `{name}` is already in use"))
                    .help("choose another name for the new loop"));
            }
        }
    }
    let mut result = move_to_loops(kernel, replacements, within)?;
    let still_used = if within.is_all() { FxHashSet::default() } else { used_loops(&result) };
    for replacement in replacements {
        let stays = replacement.old.iter().any(|(old, _)| still_used.contains(old));
        declare(&mut result, replacement, stays);
        rebound_nested_domains(&mut result, replacement, stays)?;
        carry_over_attributes(&mut result, replacement, stays);
    }
    resize_temporaries(&mut result, replacements);
    remember_former_loops(&mut result, replacements);
    Ok(result)
}

/// The part of [`replace_loops`] that changes statements and rules. It declares nothing.
pub fn move_to_loops(
    kernel: &Kernel,
    replacements: &[Replacement],
    within: &StackMatch,
) -> Result<Kernel> {
    let index = Index::new(replacements);
    let mut result = rewrite_within(kernel, within, |expr, site| match expr.op() {
        Some(Op::Reduce(reduction)) if site.is_selected() => {
            let loops = index.moved(&reduction.loops, "a reduction")?;
            let reduce = |loops| Op::Reduce(Box::new(Reduction { loops, ..(**reduction).clone() }));
            Ok(loops.map(|loops| with_op(expr, reduce(loops))))
        }
        Some(Op::SubArray(swept)) if site.is_selected() => index.moved_sub_array(expr, swept),
        _ => {
            let is_moved = |&name: &Name| site.selects_owner_of(name) && !site.is_parameter(name);
            let Some(value) =
                expr.as_variable().filter(is_moved).and_then(|name| index.value(name))
            else {
                return Ok(None);
            };
            match value
                .names()
                .iter()
                .find(|&name| !site.uses().is_empty() && site.is_parameter(name))
            {
                Some(name) => Err(Diagnostic::error(format!(
                    "`{name}` is the name of a rule's parameter, which would hide the loop"
                ))
                .help("choose another name for the new loop")),
                None => Ok(Some(value)),
            }
        }
    })?;
    let mut last_nest = None;
    for (position, statement) in kernel.statements.iter().enumerate() {
        if statement.within.iter().any(|name| index.0.contains_key(&name))
            && within.matches(kernel, statement, &[])?
        {
            index
                .move_statement(&mut result.statements[position], &mut last_nest)
                .map_err(|error| statement.blame(error))?;
        }
    }
    Ok(result)
}

/// The replacement of each old loop.
struct Index<'r>(NameMap<&'r Replacement>);

type Nest = Shared<Vec<WrittenLoop>>;

impl<'r> Index<'r> {
    fn new(replacements: &'r [Replacement]) -> Index<'r> {
        let entries = |each: &'r Replacement| each.old.iter().map(move |(old, _)| (*old, each));
        Index(replacements.iter().flat_map(entries).collect())
    }

    fn value(&self, name: Name) -> Option<Expr> {
        self.0.get(&name)?.value(name)
    }

    /// The loops to run over in place of `loops`, if they differ.
    fn moved(&self, loops: &[Name], owner: &str) -> Result<Option<Vec<Name>>> {
        if !loops.iter().any(|name| self.0.contains_key(name)) {
            return Ok(None);
        }
        let mut moved = Vec::with_capacity(loops.len() + 1);
        for name in loops {
            let replacement = self.0.get(name);
            replacement.map_or(Ok(()), |each| each.check_all_among(loops, owner))?;
            for new in replacement.map_or(std::slice::from_ref(name), |each| &each.new) {
                if !moved.contains(new) {
                    moved.push(*new);
                }
            }
        }
        Ok(Some(moved))
    }

    fn moved_sub_array(&self, expr: &Expr, swept: &[Name]) -> Result<Option<Expr>> {
        let is_reshaped =
            |&&name: &&Name| self.value(name).is_some_and(|v| v.as_variable().is_none());
        if let Some(name) = swept.iter().find(is_reshaped) {
            return Err(Diagnostic::error(format!(
                "`{name}` spans an axis of a sub-array that is passed to a kernel, so it can only be renamed"
            ))
            .help("inline the callee first"));
        }
        let renamed =
            |&name| self.value(name).and_then(|value| value.as_variable()).unwrap_or(name);
        let moved: Box<[Name]> = swept.iter().map(renamed).collect();
        Ok((*moved != *swept).then(|| with_op(expr, Op::SubArray(moved))))
    }

    /// Statements of one block share their written nest, and `last` lets them go on doing so.
    fn move_statement(
        &self,
        statement: &mut Statement,
        last: &mut Option<(Nest, Nest)>,
    ) -> Result<()> {
        if let Some(loops) = self.moved(&statement.within, "the statement")? {
            statement.within = loops.into();
        }
        match last {
            Some((old, new)) if old.is(&statement.written_nest) => {
                statement.written_nest = new.clone()
            }
            _ => {
                let old = statement.written_nest.clone();
                statement.substitute_in_written_nest(&|name| self.value(name));
                *last = Some((old, statement.written_nest.clone()));
            }
        }
        Ok(())
    }
}

/// Declares the new loops in the domain of the old ones, which becomes one if it is several.
fn declare(kernel: &mut Kernel, replacement: &Replacement, old_stays: bool) {
    let mut homes: Vec<usize> =
        replacement.old.iter().filter_map(|(old, _)| kernel.domains.home(*old)).collect();
    homes.sort_unstable();
    homes.dedup();
    let Some((&home, others)) = homes.split_first() else { return };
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
        domain.set = domain.set.intersect(&image);
    } else {
        domain = Domain { dims: replacement.spliced(&domain.dims), set: image };
    }
    kernel.domains.replace(home, domain);
    if !others.is_empty() {
        let kept = kernel.domains.iter().enumerate().filter(|(at, _)| !others.contains(at));
        kernel.domains = kept.map(|(_, domain)| domain.clone()).collect();
    }
}

/// Bounds the loops of other domains by the old loops, the new ones or both, as their users need.
fn rebound_nested_domains(
    kernel: &mut Kernel,
    replacement: &Replacement,
    old_stays: bool,
) -> Result<()> {
    let home = replacement.new.first().and_then(|&name| kernel.domains.home(name));
    for position in (0..kernel.domains.len()).filter(|&position| Some(position) != home) {
        let domain = &kernel.domains[position];
        let bounding = || replacement.old.iter().filter(|(old, _)| domain.set.mentions(*old));
        if bounding().next().is_none() {
            continue;
        }
        let (under_old, under_new) =
            if old_stays { users_of(kernel, domain, replacement)? } else { (false, true) };
        if !under_new {
            continue;
        }
        if let Some((old, value)) = bounding().find(|(_, value)| value.to_aff().is_none()) {
            let message = format!("`{old}` bounds other loops, so it cannot become `{value}`");
            return Err(Diagnostic::new(ErrorKind::NotAffine, message));
        }
        let image = replacement.image(&domain.set);
        let set = if under_old { domain.set.intersect(&image) } else { image };
        let dims = domain.dims.clone();
        kernel.domains.replace(position, Domain { dims, set });
    }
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

/// Hands on the old loops' places in the priorities, and their being reduced.
fn carry_over_attributes(kernel: &mut Kernel, replacement: &Replacement, old_stays: bool) {
    let old = || replacement.old.iter().map(|(old, _)| old);
    if old().any(|name| kernel.loops.get(name).is_some_and(|entry| entry.reduced)) {
        replacement.new.iter().for_each(|&new| kernel.edit_loop(new, |entry| entry.reduced = true));
    }
    if !old_stays && old().any(|name| kernel.loops.contains_key(name)) {
        old().for_each(|name| drop(kernel.loops.remove(name)));
    }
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

fn remember_former_loops(kernel: &mut Kernel, replacements: &[Replacement]) {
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
