//! Running a statement in each iteration of a parallel loop that it was written outside of.

use rustc_hash::FxHashSet;
use warpwright_ir::{
    Action, AddressSpace, Diagnostic, Kernel, Name, NameSet, Result, Space, Statement, expand_rules,
};
use warpwright_poly::{Aff, Conj, Constraint, Set};

use crate::access::{Memory, Use, primed, written_memories};

/// Refuses to repeat the `repeated` statements along `loops`, which lie on one hardware axis, if one
/// of them starts a value that the iterations were to pass on to each other.
pub fn check_repeatable<'k>(
    kernel: &Kernel,
    repeated: impl IntoIterator<Item = &'k Statement>,
    loops: &NameSet,
) -> Result<()> {
    let written = repeated.into_iter().flat_map(Statement::written);
    let started: NameSet = written.filter(|&name| kernel.temporaries.contains(name)).collect();
    for statement in kernel.statements.iter().take_while(|_| !started.is_empty()) {
        let Action::Assign { assignee, value, atomicity: None } = &statement.action else {
            continue;
        };
        if let Some(name) = assignee.accessed_name().filter(|&name| started.contains(name))
            && let Some(carrier) = loops.iter().find(|&name| statement.within.contains(name))
            && !assignee.mentions(carrier)
            && kernel.expand(value)?.mentions(name)
        {
            let message = format!(
                "`{name}` passes a value from one iteration of `{carrier}` to the next, so they cannot run in parallel"
            );
            return Err(statement.blame(Diagnostic::error(message).help(format!(
                "leave `{carrier}` sequential; for `{name}` to start anew in each iteration, use `add_inames_to_insn`"
            ))));
        }
    }
    Ok(())
}

/// Refuses `after`, which is `before` with more hardware loops around some statements, if those loops
/// are so ragged that a lane or a group skips a store to its copy of a temporary, and then reads it.
pub fn check_none_skipped(before: &Kernel, after: &Kernel) -> Result<()> {
    let after = expand_rules(after)?;
    let space = Space::new(&after);
    let order: Vec<usize> = (0..after.statements.len()).collect();
    let memories = written_memories(&space, &order)?;
    for memory in memories.iter().filter(|memory| memory.space != AddressSpace::Global) {
        let mut classes = FxHashSet::default();
        let distinct = memory.uses.iter().filter(|access| {
            classes.insert((access.class(), &before.statements[access.position].within))
        });
        let (writes, reads): (Vec<&Use>, Vec<&Use>) = distinct.partition(|own| own.is_write());
        for write in writes {
            let skips = Skips::new(&space, &before.statements[write.position], write.statement)?;
            for read in reads.iter().take_while(|_| !skips.points.parts().is_empty()) {
                if !skips.before(&space, memory, read)?.is_empty()? {
                    return Err(skips.refusal(write, read));
                }
            }
        }
    }
    Ok(())
}

/// The iterations of a statement that some lanes or groups leave out.
struct Skips {
    /// The hardware loops that it has gained.
    added: NameSet,
    /// Its loops that are not on the hardware, which are primed in `points`.
    sequential: NameSet,
    points: Set,
}

impl Skips {
    fn new(space: &Space, before: &Statement, after: &Statement) -> Result<Skips> {
        let added = after.within.difference(&before.within);
        let mut sequential = before.within.clone();
        sequential.retain(|name| !space.kernel().is_on_hardware(name));
        if added.is_empty() || sequential.is_empty() {
            return Ok(Skips { added, sequential, points: Set::empty() });
        }
        let everywhere = space.points(&after.within.difference(&sequential))?;
        let wanted = space.instances(before, &[])?.intersect(&everywhere);
        let points = wanted.subtract(&*space.points(&after.within)?)?;
        let prime = |name| sequential.contains(name).then(|| Aff::var(primed(name)));
        Ok(Skips { points: points.substitute(&prime), added, sequential })
    }

    /// The skipped iterations whose value may reach `read` on the same lane, with those of `read`.
    fn before(&self, space: &Space, memory: &Memory, read: &Use) -> Result<Set> {
        let reader = read.statement;
        let shared = self.sequential.intersection(&reader.within);
        let (fresh, carrying): (Vec<Name>, Vec<Name>) =
            shared.iter().partition(|&name| starts_afresh(memory, name));
        let same = |loops: &[Name]| -> Conj {
            loops.iter().map(|&name| Constraint::equal(name, primed(name))).collect()
        };
        let earlier =
            carrying.iter().map(|&name| same(&fresh).with(Constraint::lt(primed(name), name)));
        let in_order = Set::from_parts(earlier.chain([same(&shared)]));
        let reads = space.instances(reader, &reader.reduced_loops())?;
        Ok(self.points.intersect(&in_order).intersect(&reads))
    }

    fn refusal(&self, write: &Use, read: &Use) -> Diagnostic {
        let message = format!(
            "`{}` needs `{}` from iterations of {} that some values of {} would skip",
            read.statement.id, write.name, self.sequential, self.added
        );
        write.statement.blame(Diagnostic::error(message)).help(format!(
            "the range of {} depends on those loops; use `add_inames_to_insn` to put this statement in a loop over the whole axis",
            self.added
        ))
    }
}

/// Whether no value in `memory` passes from one iteration of the loop `name` to another.
fn starts_afresh(memory: &Memory, name: Name) -> bool {
    let uses = || memory.uses.iter();
    let sets = |access: &Use| {
        access.is_write()
            && access.statement.predicates.is_empty()
            && !access.statement.read().contains(access.name)
    };
    let picks = |access: &Use| access.indices.iter().any(|index| index.mentions(name));
    uses().all(|access| access.statement.within.contains(name))
        && uses().any(sets)
        && (!uses().any(picks) || uses().all(|access| access.indices == memory.uses[0].indices))
}
