//! Values that no longer reach their readers, because a step parted a loop or fused two.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};
use warpwright_ir::{
    Comparison, Diagnostic, Kernel, Name, NameSet, Result, Space, Statement, WrittenLoop,
};
use warpwright_poly::{Aff, Conj, Constraint, Set};
use warpwright_prepare::access::{
    Footprint, FootprintIndex, Memory, Pair, Use, order_id, primed, with_primed_loops,
};

use super::evidence::{Witness, with_step};
use super::excuses::{commute, is_waived};
use super::timeline::Timeline;
use super::values::Values;

/// Whether any step has parted or fused loops.
pub(super) fn is_possible(kernel: &Kernel) -> bool {
    kernel.statements.iter().any(|statement| !statement.regrouped.is_empty())
}

/// Checks each two uses of one element whose statements have been parted or brought together.
pub(super) fn check<'a>(
    space: &'a Space<'a>,
    timeline: &Timeline,
    memories: &[Memory<'a>],
    values: &Values<'a>,
) -> Result<()> {
    for memory in memories {
        let mut regrouped = memory.uses.iter().map(|access| &access.statement.regrouped);
        let first = regrouped.find(|loops| !loops.is_empty());
        if regrouped.any(|loops| !loops.is_empty() && Some(loops) != first) {
            Checker { space, timeline, values, memory }.check()?;
        }
    }
    Ok(())
}

struct Checker<'a, 'b> {
    space: &'a Space<'a>,
    timeline: &'b Timeline,
    values: &'b Values<'a>,
    memory: &'b Memory<'a>,
}

impl<'a> Checker<'a, '_> {
    fn check(&self) -> Result<()> {
        let footprints = Footprint::of_all(self.space, self.memory);
        let mut classes = IndexMap::<_, (&Use, &Footprint), FxBuildHasher>::default();
        for (access, footprint) in self.memory.uses.iter().zip(&footprints) {
            let names: NameSet = access.statement.regrouped.iter().map(|was| was.name).collect();
            if !names.is_empty() {
                classes.entry((access.class(), names)).or_insert((access, footprint));
            }
        }
        let mut index = FootprintIndex::default();
        for (number, (access, footprint)) in classes.values().enumerate() {
            if access.is_write() {
                index.insert(footprint, number);
            }
        }
        for &(access, footprint) in classes.values() {
            let mut seen = FxHashSet::default();
            let near = index.candidates(footprint).filter(|&number| seen.insert(number));
            let writes: Vec<&Use> = near.map(|number| classes[number].0).collect();
            for write in &writes {
                if write.position == access.position
                    || is_waived(self.space.kernel(), self.memory, write, access)
                {
                    continue;
                }
                if !self.timeline.precedes(write.position, access.position) {
                    self.check_fused(access, write)?;
                    continue;
                }
                self.check_fused(write, access)?;
                if !access.is_write()
                    && !self.memory.is_argument
                    && !commute(self.space.kernel(), write, access)
                {
                    self.check_parted(access, write, &writes)?;
                }
            }
        }
        Ok(())
    }

    /// Refuses an iteration of `first` that runs after one of `second`, whose loop came later.
    fn check_fused(&self, first: &Use<'a>, second: &Use<'a>) -> Result<()> {
        let fused = fused_loops(first.statement, second.statement);
        if fused.is_empty() || commute(self.space.kernel(), first, second) {
            return Ok(());
        }
        let shared = self.shared_loops(first, second).difference(&fused);
        let pair = Pair::new(self.space, first, second)?.in_same(&shared);
        if !pair.has_affine_indices {
            return Ok(());
        }
        let now_after = self.timeline.after(first.position, second.position);
        let Some(witness) = Witness::find(&self.in_one_copy(&pair)?.intersect(&now_after))? else {
            return Ok(());
        };
        let message = format!("`{}` has a dependence against the fusion into {fused}", first.name);
        let note = format!(
            "{} {} `{}` before {} {} it; now it comes after{}",
            witness.first(first.statement),
            first.verb(),
            witness.element(&first.expr()),
            witness.second(second.statement),
            second.verb(),
            witness.arguments(self.space.kernel())
        );
        Err(self.refusal(message, note, second, &fused, "keep the loops apart"))
    }

    /// Refuses a `read` that no longer gets what `write` stored in the same iteration of a loop that
    /// they shared. `writes` are all the stores that it may meet.
    fn check_parted(&self, read: &Use<'a>, write: &Use<'a>, writes: &[&Use<'a>]) -> Result<()> {
        let shared = self.shared_loops(read, write);
        let pairs = |first, second: &Use<'a>| {
            let around = shared.intersection(&second.statement.within);
            Pair::new(self.space, first, second).map(|pair| pair.in_same(&around))
        };
        let parted: Vec<Name> = common_loops(read.statement, write.statement)
            .filter(|(own, other)| own.iteration != other.iteration)
            .map(|(own, _)| own.name)
            .collect();
        if parted.is_empty() {
            return Ok(());
        }
        let (pair, iterations) = (pairs(read, write)?, self.iterations(read, write, &parted));
        let has_left = |(own, _): (&WrittenLoop, _)| {
            let is_around = |name| {
                read.statement.within.contains(name) || self.space.kernel().args.contains(name)
            };
            !own.iteration.names().iter().all(is_around)
        };
        // A tile that is filled outside the loop needs the values of all its iterations.
        let needs_all = common_loops(read.statement, write.statement).any(has_left);
        if !pair.has_affine_indices || (iterations.len() < parted.len() && !needs_all) {
            return Ok(());
        }
        let equal: Conj =
            iterations.iter().map(|(own, other)| Constraint::equal(own, other)).collect();
        let inner: Vec<Name> = write.statement.within.iter().map(primed).collect();
        let served = pair.set.intersect_conj(&equal).project_out(&inner)?;
        let mut lost = served.subtract(&self.in_one_copy(&pair)?.project_out(&inner)?)?;
        for &other in writes {
            if std::ptr::eq(other, write) {
                let differ = any_differs(self.iterations(write, write, &parted));
                let varies = self.values.may_differ(write.statement)?.intersect(&differ);
                if pairs(write, write)?.set.intersect(&varies).is_empty()? {
                    continue;
                }
            }
            let pair = pairs(read, other)?;
            if pair.has_affine_indices && lost.is_empty()? {
                let differ = if needs_all && std::ptr::eq(other, write) {
                    Set::universe()
                } else {
                    any_differs(self.iterations(read, other, &parted))
                };
                lost = served.intersect(&self.in_one_copy(&pair)?).intersect(&differ);
            }
        }
        Witness::find(&lost)?
            .map_or(Ok(()), |witness| Err(self.lost_value(read, write, &parted.into(), &witness)))
    }

    fn lost_value(
        &self,
        read: &Use,
        write: &Use,
        parted: &NameSet,
        witness: &Witness,
    ) -> Diagnostic {
        let name = read.name;
        let message = format!(
            "`{name}` cannot carry a value for each iteration of {parted} from one copy of the loop to another"
        );
        let note = format!(
            "{} reads `{}`, which no longer holds what `{}` wrote for that iteration{}",
            witness.first(read.statement),
            witness.element(&read.expr()),
            write.statement.id,
            witness.arguments(self.space.kernel())
        );
        let fix =
            "keep both statements in one loop, or call `privatize_temporaries_with_inames` first";
        self.refusal(
            message,
            note,
            read,
            &read.statement.within.union(&write.statement.within),
            fix,
        )
    }

    /// The loops in whose iterations both lie side by side. Lanes may also serve each other.
    fn shared_loops(&self, first: &Use, second: &Use) -> NameSet {
        let mut shared = first.statement.within.intersection(&second.statement.within);
        shared.retain(|name| !self.space.kernel().is_lane(name));
        shared
    }

    /// The pairs that see the same copy of the memory.
    fn in_one_copy(&self, pair: &Pair) -> Result<Set> {
        Ok(pair.on_same(|tag| tag.has_copies_of(self.memory.space))?.set)
    }

    /// The values that each of the former `loops` has in a pair, where they are affine.
    fn iterations(&self, first: &Use, second: &Use, loops: &[Name]) -> Vec<(Aff, Aff)> {
        let kernel = self.space.kernel();
        let value = |was: &WrittenLoop, access: &Use| {
            was.iteration.to_aff_over(&|name| {
                access.statement.within.contains(name) || kernel.args.contains(name)
            })
        };
        common_loops(first.statement, second.statement)
            .filter(|(own, _)| loops.contains(&own.name))
            .filter_map(|(own, other)| {
                Some((value(own, first)?, with_primed_loops(kernel, &value(other, second)?)))
            })
            .collect()
    }

    fn refusal(
        &self,
        message: String,
        note: String,
        at: &Use,
        loops: &[Name],
        fix: &str,
    ) -> Diagnostic {
        let error = at.statement.blame(Diagnostic::error(message)).note(note);
        with_step(error, self.space.kernel(), loops).help(format!(
            "{fix}; if this is meant, add `{}` to `silenced_warnings`",
            order_id(at.name)
        ))
    }
}

/// The former loops that both statements lay in, as each now has them.
fn common_loops<'s>(
    first: &'s Statement,
    second: &'s Statement,
) -> impl Iterator<Item = (&'s WrittenLoop, &'s WrittenLoop)> {
    first.regrouped.iter().filter_map(|own| {
        Some((own, second.regrouped.iter().find(|other| other.name == own.name)?))
    })
}

/// The loops that the two statements share only because a step fused theirs.
pub(super) fn fused_loops(first: &Statement, second: &Statement) -> NameSet {
    own_loops(first, second).intersection(&own_loops(second, first))
}

/// The loops of `statement` that stand for former ones in which `other` did not lie.
fn own_loops(statement: &Statement, other: &Statement) -> NameSet {
    let is_own = |was: &&WrittenLoop| other.regrouped.iter().all(|other| other.name != was.name);
    let own = statement.regrouped.iter().filter(is_own);
    own.flat_map(|was| was.iteration.names().intersection(&statement.within).to_vec()).collect()
}

fn any_differs(values: Vec<(Aff, Aff)>) -> Set {
    let differs = values.into_iter().map(|(own, other)| Comparison::NotEqual.set(own, other));
    differs.fold(Set::empty(), |any, next| any.union(&next))
}
