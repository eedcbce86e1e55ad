//! The loops and guards of a statement that fills a tile, or drains it.

use warpwright_ir::{Diagnostic, Expr, Kernel, Name, NameSet, Result, Space, Statement};
use warpwright_poly::{Aff, Conj, Constraint, Domain, Set};

use super::footprint::{Footprint, Region};
use super::safety::bounds_to_check;
use super::sweep::Sweep;
use super::uses::{Touch, as_set, loops_in};

/// A walk over a region of a tile, with one loop for each of the tile's axes.
pub struct Traversal<'a> {
    footprint: &'a Footprint<'a>,
    sweep: &'a Sweep,
    loops: &'a [Name],
    /// What is known wherever the loops run.
    context: Conj,
    /// What keeps loops that existed before inside the region.
    guards: Conj,
    /// Whether the loops reach only elements that are touched.
    is_tight: bool,
}

impl<'a> Traversal<'a> {
    /// Declares those of `loops` that `kernel` lacks, in a domain that nests under the outer loops.
    /// `space` is that of the kernel before.
    pub fn declare(
        kernel: &mut Kernel,
        space: &Space<'_>,
        (footprint, sweep): (&'a Footprint<'a>, &'a Sweep),
        region: &Region,
        loops: &'a [Name],
    ) -> Result<Traversal<'a>> {
        let (old, new): (Vec<Name>, Vec<Name>) =
            loops.iter().partition(|&&name| space.kernel().is_loop(name));
        let (context, guards) = (sweep.context(space, &old)?, Conj::universe());
        let mut walk =
            Traversal { footprint, sweep, loops, context, guards, is_tight: region.is_exact };
        let mut wanted = region.points.substitute(&|name| walk.loop_at(name));
        let mut bounds = Conj::universe();
        for (&name, (_, stored)) in loops.iter().zip(footprint.stored()) {
            let limits = [Constraint::ge(name, 0), Constraint::lt(name, &stored.length)];
            if new.contains(&name) { bounds.extend(limits) } else { wanted.extend(limits) }
        }
        if !old.is_empty() {
            walk.check_old_loops(space, &old, &wanted.intersect(&bounds))?;
        }
        for constraint in wanted.gist(&walk.context.intersect(&bounds))? {
            if new.iter().any(|&name| constraint.mentions(name)) {
                bounds.add(constraint);
            } else if old.iter().any(|&name| constraint.mentions(name)) {
                walk.guards.add(constraint);
            } else {
                walk.is_tight = false;
            }
        }
        walk.context = walk.context.intersect(&bounds).intersect(&walk.guards);
        if !new.is_empty() {
            kernel.domains.push(Domain { dims: new, set: bounds.into() });
        }
        Ok(walk)
    }

    /// Puts `statement` in the loops, and guards it so that it is safe wherever `touches` were.
    /// Unless `spare_elements_are_harmless`, it runs for no element that they cannot reach.
    pub fn place(
        &self,
        kernel: &Kernel,
        statement: &mut Statement,
        touches: &[Touch<'_>],
        spare_elements_are_harmless: bool,
    ) -> Result<()> {
        statement.within = self.sweep.within.iter().chain(self.loops.iter().copied()).collect();
        statement.within_is_final = true;
        statement.predicates.extend(condition(self.guards.clone().into()));
        if self.is_tight && !touches.iter().any(|touch| touch.depends_on_data) {
            return Ok(());
        }
        let space = Space::new(kernel);
        let mut expanded = statement.clone();
        for expr in expanded.exprs_mut() {
            *expr = kernel.expand(expr)?;
        }
        let mut points = Set::from(self.context.clone());
        let reads_temporary = expanded.read().iter().any(|name| kernel.temporaries.contains(name));
        let may_overreach = spare_elements_are_harmless && !reads_temporary;
        let is_safe = |points: &Set| -> Result<bool> {
            Ok(bounds_to_check(&space, &expanded, points)?.is_some_and(|c| c.is_empty()))
        };
        if !(self.is_tight || may_overreach && is_safe(&points)?) {
            let touched = self.footprint.image(touches)?.substitute(&|name| self.loop_at(name));
            if !points.is_subset(&touched)? {
                statement.predicates.extend(condition(touched.gist(&self.context)?));
                points = points.intersect(&touched);
            }
        }
        let shared = self.shared_conditions(&space, touches);
        statement.predicates.extend_from_slice(shared);
        let is_skippable = |touch: &&Touch<'_>| {
            let rest = &touch.used.conditions[shared.len()..];
            touch.used.may_be_skipped || rest.iter().any(|c| as_set(&space, c).is_none())
        };
        if let Some(touch) = touches.iter().find(is_skippable) {
            let bounds = bounds_to_check(&space, &expanded, &points)?;
            let bounds = bounds.ok_or_else(|| unsafe_when_skipped(&expanded, touch))?;
            statement.predicates.extend(bounds);
        }
        Ok(())
    }

    /// The loop that runs over the axis whose positions are called `name`.
    fn loop_at(&self, name: Name) -> Option<Aff> {
        let axis = self.footprint.stored().position(|(_, stored)| stored.position == name)?;
        Some(self.loops[axis].into())
    }

    /// Refuses loops that exist already, unless they reach all of `wanted`.
    fn check_old_loops(&self, space: &Space<'_>, old: &[Name], wanted: &Conj) -> Result<()> {
        let old: NameSet = old.iter().copied().collect();
        let wanted = space.points(&self.sweep.within)?.intersect_conj(wanted);
        let reached = space.points(&self.sweep.within.union(&old))?;
        if wanted.intersect(&space.kernel().assumptions).is_subset(&reached)? {
            return Ok(());
        }
        Err(Diagnostic::error(format!(
            "the loops {old} exist already, and do not run over all the values that are needed"
        ))
        .help("give the new loops names of their own"))
    }

    /// The first conditions of all uses, up to the last that depends on data, while no sweep
    /// changes them.
    fn shared_conditions<'u>(&self, space: &Space<'_>, touches: &[Touch<'u>]) -> &'u [Expr] {
        let kernel = space.kernel();
        let first = &touches[0].used.conditions;
        if first.is_empty() {
            return first;
        }
        let writers = kernel.writers();
        let is_steady = |name| {
            let mut writers = writers.get(&name).into_iter().flatten();
            writers.all(|&at| kernel.statements[at].within.is_subset(&self.sweep.outer))
        };
        let is_shared = |&(at, condition): &(usize, &Expr)| {
            touches.iter().all(|touch| touch.used.conditions.get(at) == Some(condition))
                && loops_in(kernel, std::slice::from_ref(condition)).is_subset(&self.sweep.outer)
                && condition.names().iter().all(is_steady)
        };
        let shared = &first[..first.iter().enumerate().take_while(is_shared).count()];
        let last_opaque = shared.iter().rposition(|condition| as_set(space, condition).is_none());
        &shared[..last_opaque.map_or(0, |last| last + 1)]
    }
}

/// The predicate for `set`, unless it always holds.
fn condition(set: Set) -> Option<Expr> {
    (!set.is_universe()).then(|| Expr::from_set(&set))
}

fn unsafe_when_skipped(statement: &Statement, touch: &Touch<'_>) -> Diagnostic {
    Diagnostic::error(format!(
        "`{}` may be out of bounds where statement `{}` skips it, which depends on data",
        statement.action, touch.used.statement
    ))
    .help("move the condition into a rule with the access, and precompute that rule")
}
