//! Races between the parallel iterations of one statement. Barriers order those of different ones.

use std::cell::OnceCell;

use rustc_hash::FxHashSet;
use warpwright_ir::{
    Action, AddressSpace, Comparison, Diagnostic, Expr, Kernel, LoopTag, Name, NameSet, Result,
    Space, Statement, WarningKind,
};
use warpwright_poly::Set;
use warpwright_prepare::access::{
    Memory, Pair, Use, UseKind, parallel_loops, pinned_loops, primed, race_id,
};

use super::evidence::{Witness, warn_if_found, with_step};
use super::timeline::Timeline;
use super::values::Values;

/// Whether the kernel has parallel iterations at all.
pub(super) fn is_possible(kernel: &Kernel) -> bool {
    kernel.has_tag(LoopTag::is_concurrent)
}

/// Refuses a store that another iteration of its statement reads, or overwrites with another value.
pub(super) fn check<'a>(
    space: &'a Space<'a>,
    timeline: &Timeline,
    memories: &[Memory<'a>],
    values: &Values<'a>,
) -> Result<()> {
    let checker = Checker { space, timeline, values };
    let mut cleared = FxHashSet::default();
    let has_ilp = space.kernel().has_tag(LoopTag::is_per_statement);
    for memory in memories.iter().filter(|memory| has_ilp || memory.space != AddressSpace::Private)
    {
        for uses in memory.uses.chunk_by(|a, b| a.position == b.position) {
            for write in uses.iter().filter(|access| access.is_write()) {
                if is_waived(space.kernel(), memory, write.statement) {
                    continue;
                }
                let loops = parallel_loops(space.kernel(), write.statement, memory.space);
                let is_own = OnceCell::new();
                let is_own = || {
                    *is_own.get_or_init(|| loops.is_subset(&pinned_loops(space, &write.indices)))
                };
                for other in uses
                    .iter()
                    .filter(|other| other.kind != UseKind::Bound && write.conflicts_with(other))
                {
                    let is_plain = loops.is_empty()
                        || (other.name == write.name && other.indices == write.indices && is_own());
                    if !is_plain
                        && (other.is_write() || cleared.insert((write.class(), other.class())))
                    {
                        checker.pair(memory, &loops, write, other)?;
                    }
                }
            }
        }
    }
    Ok(())
}

/// Whether the races of `statement` in `memory` are the user's own business.
fn is_waived(kernel: &Kernel, memory: &Memory, statement: &Statement) -> bool {
    matches!(statement.action, Action::Code(_))
        || statement.waives_sync(statement.id, memory.scope())
        || !kernel.settings.silenced_warnings.is_empty() && kernel.is_silenced(&race_id(statement))
}

struct Checker<'a, 'b> {
    space: &'a Space<'a>,
    timeline: &'b Timeline,
    values: &'b Values<'a>,
}

impl<'a> Checker<'a, '_> {
    /// Whether the iterations of `parallel` overwrite different parts of a temporary that another
    /// statement fills too. Each would then find more than its own stores, even if the values agree.
    fn fills_own_part(&self, memory: &Memory, write: &Use, parallel: Name) -> Result<bool> {
        let is_rival = |other: &Use| other.is_write() && other.position != write.position;
        if memory.is_argument || !memory.uses.iter().any(is_rival) {
            return Ok(false);
        }
        let picks = |name| {
            name != parallel
                && self.space.kernel().is_loop(name)
                && write.indices.iter().any(|index| index.mentions(name))
        };
        let is_mute = |index: &Expr| !index.mentions(parallel);
        let points = self.space.points(&write.statement.within)?;
        let mut constraints = points.constraints();
        Ok(write.indices.iter().all(is_mute)
            && constraints.any(|c| c.mentions(parallel) && c.aff.any_var(&picks)))
    }

    /// Those of `pair` in which the two uses meet, if that is known. In a temporary, these include the
    /// iterations that meet whatever their computed bounds are, unless a loop is empty.
    fn sure_pairs(
        &self,
        memory: &Memory,
        write: &Use<'a>,
        other: &Use<'a>,
        pair: &Pair<'a>,
    ) -> Result<Option<Pair<'a>>> {
        let (space, statement) = (self.space, write.statement);
        if pair.is_exact {
            return Ok(Some(pair.clone()));
        }

        let is_unconditional = !other.is_conditional
            && statement.predicates.iter().all(|test| space.condition(test).is_some());
        if memory.is_argument || !pair.has_affine_indices || !is_unconditional {
            return Ok(None);
        }
        let (mut bounds, mut bounded) = (Vec::new(), Vec::new());
        for name in &statement.within {
            for bound in
                space.bounding_names(name)?.iter().filter(|&bound| !space.is_affine_name(bound))
            {
                bounds.extend([bound, primed(bound)]);
                bounded.extend([name, primed(name)]);
            }
        }
        let anywhere = Use { indices: Default::default(), ..write.clone() };
        let both_run = Pair::new(space, &anywhere, &anywhere)?.set.project_out(&bounded)?;
        let may_miss = both_run.subtract(&pair.set.project_out(&bounded)?)?.project_out(&bounds)?;
        Ok(Some(pair.narrowed(&Set::universe().subtract(&may_miss)?)))
    }

    /// Checks two uses in one statement, whose iterations of `loops` share `memory`.
    fn pair(
        &self,
        memory: &Memory,
        loops: &NameSet,
        write: &Use<'a>,
        other: &Use<'a>,
    ) -> Result<()> {
        let (kernel, statement) = (self.space.kernel(), write.statement);

        let pair = Pair::new(self.space, write, other)?;
        let race = |pair: &Pair<'a>| self.race(memory, loops, write, other, pair);
        if let Some(sure) = self.sure_pairs(memory, write, other, &pair)? {
            return race(&sure)?.map_or(Ok(()), Err);
        } else if pair.has_known_elements {
            warn_if_found(kernel, WarningKind::WriteRace, &race_id(statement), race(&pair));
        }
        Ok(())
    }

    /// The refusal for one of `pair` whose iterations run side by side.
    fn race(
        &self,
        memory: &Memory,
        loops: &NameSet,
        write: &Use<'a>,
        other: &Use<'a>,
        pair: &Pair<'a>,
    ) -> Result<Option<Diagnostic>> {
        let (kernel, statement) = (self.space.kernel(), write.statement);

        let unshared = statement
            .within
            .iter()
            .filter(|&name| kernel.is_on_hardware(name) && !loops.contains(name));
        let pair =
            pair.in_same(unshared.chain(self.timeline.host_loops(write.position).iter().copied()));
        // Groups keep no pace with each other. Lanes do, because barriers part their iterations.
        let in_step = pair.in_same(self.timeline.loops(write.position).iter().copied());
        for name in loops {
            let differ = Comparison::NotEqual.set(name.into(), primed(name).into());
            let mut racing: Set =
                if kernel.is_group(name) { &pair } else { &in_step }.narrowed(&differ).set;
            if std::ptr::eq(write, other)
                && !racing.is_empty()?
                && !self.fills_own_part(memory, write, name)?
            {
                racing = racing.intersect(&self.values.may_differ(statement)?);
            }
            if let Some(witness) = Witness::find(&racing)? {
                return Ok(Some(refusal(kernel, name, write, other, &witness)));
            }
        }
        Ok(None)
    }
}

fn refusal(
    kernel: &Kernel,
    parallel: Name,
    write: &Use,
    other: &Use,
    witness: &Witness,
) -> Diagnostic {
    let statement = write.statement;
    let tag = kernel.loop_tag(parallel).map(|tag| tag.to_string()).unwrap_or_default();
    let message = format!(
        "`{}` has a race between iterations of `{parallel}`, which is tagged `{tag}`",
        write.name
    );
    let error = statement
        .blame(Diagnostic::new(witness.kind(kernel, statement, statement), message))
        .note(format!(
            "{} writes `{}`, and {} {} it{}",
            witness.first(statement),
            witness.element(&write.expr()),
            witness.second(statement),
            other.verb(),
            witness.arguments(kernel)
        ));
    with_step(error, kernel, &[parallel]).help(format!(
        "leave `{parallel}` sequential, or use a reduction or `{{atomic}}`; if the race is meant, add `{}` to `silenced_warnings`",
        race_id(statement)
    ))
}
