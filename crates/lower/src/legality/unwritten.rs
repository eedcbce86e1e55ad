//! Reads of temporaries that nothing has written.

use rustc_hash::FxHashSet;
use warpwright_ir::{
    AddressSpace, Diagnostic, ErrorKind, Expr, Kernel, Name, NameSet, Op, Result, Space,
};
use warpwright_poly::Set;
use warpwright_prepare::access::{Memory, Pair, Use, primed, storage_of};

use super::evidence::{Witness, with_step};
use super::timeline::Timeline;

/// With more distinct stores than this, the copies of a temporary are not told apart.
pub(super) const MOST_STORES: usize = 16;

/// Refuses a kernel that reads a temporary which has no initializer and which no statement writes.
/// Code for such a kernel can be generated, but must not run.
pub fn check_temporaries_are_written(kernel: &Kernel) -> Result<()> {
    let storage = |name: Name| storage_of(kernel, name);
    let written: FxHashSet<Name> =
        kernel.statements.iter().flat_map(|statement| statement.written()).map(storage).collect();
    let is_blank = |name: Name| starts_blank(kernel, name) && !written.contains(&storage(name));
    if !kernel.temporaries.names().any(is_blank) {
        return Ok(());
    }
    let space = Space::new(kernel);
    for statement in kernel.statements.iter() {
        let bounds = space.points(&statement.within)?.names();
        let is_refused = |&name: &Name| is_blank(name) && !is_waived(kernel, name);
        if let Some(name) = statement.read().iter().chain(bounds).find(is_refused) {
            let error = Diagnostic::new(
                ErrorKind::MissingDefinition,
                format!("`{name}` is read, but no statement writes it"),
            );
            return Err(with_step(statement.blame(error), kernel, &[name])
                .help("write it first, or give it an initializer"));
        }
    }
    Ok(())
}

/// Refuses a read of an element that has been written only in the copies of other lanes, groups or
/// launches. The launches share one copy of each temporary in `kept`.
pub(super) fn check_copies<'a>(
    space: &'a Space<'a>,
    timeline: &Timeline,
    memories: &[Memory<'a>],
    kept: &NameSet,
) -> Result<()> {
    let kernel = space.kernel();
    for memory in memories.iter().filter(|memory| {
        memory.space != AddressSpace::Global && copies_differ(kernel, timeline, memory)
    }) {
        let mut classes = FxHashSet::default();
        let (writes, reads): (Vec<&Use>, Vec<&Use>) = memory
            .uses
            .iter()
            .filter(|access| classes.insert((access.class(), timeline.subkernel(access.position))))
            .partition(|access| access.is_write());
        for read in reads
            .into_iter()
            .filter(|read| writes.len() <= MOST_STORES && !is_waived(kernel, read.name))
        {
            if is_served_nearby(space, timeline, memory, read, &writes)? {
                continue;
            }
            let is_kept = kept.contains(read.name);
            let unwritten =
                written_only_elsewhere(space, timeline, memory, read, &writes, is_kept)?;
            if let Some(witness) = Witness::find(&unwritten)? {
                return Err(refusal(kernel, memory, read, &witness));
            }
        }
    }
    Ok(())
}

/// Whether `name` is a temporary without an initializer.
pub(super) fn starts_blank(kernel: &Kernel, name: Name) -> bool {
    let temporary = kernel.temporaries.get(name).and_then(|variable| variable.as_temporary());
    temporary.is_some_and(|temporary| temporary.initializer.is_none())
}

/// Whether the check is waived for the temporary `name`.
pub(super) fn is_waived(kernel: &Kernel, name: Name) -> bool {
    kernel.is_silenced(&format!("read_no_write({name})"))
}

/// Whether the copies start blank, and are those of several launches, or an index or a predicate
/// writes different parts of each.
fn copies_differ(kernel: &Kernel, timeline: &Timeline, memory: &Memory) -> bool {
    let tells_apart = |expr: &Expr| {
        expr.any(&mut |part| {
            part.as_variable()
                .and_then(|name| kernel.loop_tag(name))
                .is_some_and(|tag| tag.has_copies_of(memory.space))
        })
    };
    let mut writes = memory.uses.iter().filter(|access| access.is_write());
    let (first, last) = (memory.uses[0].position, memory.uses[memory.uses.len() - 1].position);
    let spans_launches = timeline.subkernel(first) != timeline.subkernel(last)
        || !timeline.host_loops(first).is_empty();
    writes.any(|write| {
        (spans_launches || write.indices.iter().chain(&write.statement.predicates).any(tells_apart))
            && starts_blank(kernel, write.name)
    })
}

/// Whether `read` follows a store to its own copy, in the same iteration of the loops that they share,
/// wherever any copy is stored to. That is the usual case, and it takes no projection of those loops.
fn is_served_nearby<'a>(
    space: &'a Space<'a>,
    timeline: &Timeline,
    memory: &Memory,
    read: &Use<'a>,
    writes: &[&Use<'a>],
) -> Result<bool> {
    if writes.iter().any(|write| is_shared_out(space.kernel(), memory, write, read)) {
        return Ok(false);
    }
    let Some(rest) = unserved_nearby(space, timeline, memory, read, writes)? else {
        return Ok(true);
    };
    for write in writes {
        if !Pair::new(space, read, write)?.set.intersect(&rest).is_empty()? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The iterations in which `read` follows no store to its own copy in the same iteration of the loops that
/// they share, unless there are none.
pub(super) fn unserved_nearby<'a>(
    space: &'a Space<'a>,
    timeline: &Timeline,
    memory: &Memory,
    read: &Use<'a>,
    writes: &[&Use<'a>],
) -> Result<Option<Set>> {
    let is_near = |write: &&&Use| {
        timeline.subkernel(write.position) == timeline.subkernel(read.position)
            && !may_be_skipped(space, write, read)
    };
    let served = |write: &Use<'a>, order: &Set| -> Result<Set> {
        let shared = read.statement.within.intersection(&write.statement.within);
        let pair = Pair::new(space, read, write)?.in_same(&shared).narrowed(order);
        let loops: Vec<Name> = write.statement.within.iter().map(primed).collect();
        Ok(pair.on_same(|tag| tag.has_copies_of(memory.space))?.set.project_out(&loops)?)
    };
    let mut rest = served(read, &Set::universe())?;
    for write in writes.iter().filter(is_near) {
        rest = rest.subtract(&served(write, &timeline.after(read.position, write.position))?)?;
        if rest.is_empty()? {
            return Ok(None);
        }
    }
    Ok(Some(rest))
}

/// Whether loops of its own share out the elements of `write`, so that every lane's store is meant to count.
fn is_shared_out(kernel: &Kernel, memory: &Memory, write: &Use, read: &Use) -> bool {
    write.statement.within.difference(&read.statement.within).iter().any(|name| {
        kernel.loop_tag(name).is_some_and(|tag| tag.has_copies_of(memory.space))
            && write.indices.iter().any(|index| index.mentions(name))
    })
}

/// The iterations in which `read` is sure to find an element that only other copies have yet,
/// or to miss a store to it.
fn written_only_elsewhere<'a>(
    space: &'a Space<'a>,
    timeline: &Timeline,
    memory: &Memory,
    read: &Use<'a>,
    writes: &[&Use<'a>],
    is_kept: bool,
) -> Result<Set> {
    let (mut anywhere, mut here, mut missed) = (Set::empty(), Set::empty(), Set::empty());
    let (mut left_behind, mut renewed) = (Set::empty(), Set::empty());
    for write in writes {
        let at_any_time = Pair::new(space, read, write)?;
        let pair = at_any_time.narrowed(&timeline.after(read.position, write.position));
        if !pair.has_affine_indices {
            return Ok(Set::empty());
        }
        let loops: Vec<Name> = write.statement.within.iter().map(primed).collect();
        let reached = pair.set.project_out(&loops)?;
        let side_by_side = at_any_time.on_different(|tag| tag.has_copies_of(memory.space))?.set;
        anywhere = anywhere.union(&reached).union(&side_by_side.project_out(&loops)?);
        if is_kept || timeline.subkernel(write.position) == timeline.subkernel(read.position) {
            let apart = if is_kept { &[] } else { timeline.host_loops(read.position) };
            let in_launch = pair.in_same(apart.iter().copied());
            let own = in_launch
                .on_same(|tag| tag.has_copies_of(memory.space))?
                .set
                .project_out(&loops)?;
            here = here.union(&own);
            if !may_be_skipped(space, write, read) {
                renewed = renewed.union(&own);
            }
            if is_shared_out(space.kernel(), memory, write, read) {
                missed = missed.union(&in_launch.set.project_out(&loops)?.subtract(&own)?);
            }
        } else {
            left_behind = left_behind.union(&reached);
        }
    }
    Ok(anywhere.subtract(&here)?.union(&missed).union(&left_behind.subtract(&renewed)?))
}

/// Whether data decides if `write` happens, with no `else` to it, while `read` happens regardless.
fn may_be_skipped(space: &Space, write: &Use, read: &Use) -> bool {
    let is_known = |test: &Expr| space.condition(test).is_some();
    let tests = &write.statement.predicates;
    !tests.iter().all(is_known)
        && tests.last().is_some_and(|test| test.op() != Some(&Op::Not))
        && !read.is_conditional
        && read.statement.predicates.iter().all(is_known)
}

fn refusal(kernel: &Kernel, memory: &Memory, read: &Use, witness: &Witness) -> Diagnostic {
    let (space, owner) = if memory.space == AddressSpace::Private {
        ("private", "lane")
    } else {
        ("local", "group")
    };
    let message = format!(
        "`{}` is {space}, but a {owner} reads an element that only others, or earlier sub-kernels, write",
        read.name
    );
    let error = read.statement.blame(Diagnostic::new(ErrorKind::MissingDefinition, message));
    let error = error.note(format!(
        "{} reads `{}`{}",
        witness.first(read.statement),
        witness.element(&read.expr()),
        witness.arguments(kernel)
    ));
    with_step(error, kernel, &read.expr().names().union(&read.statement.within))
        .help("share it with `set_temporary_address_space`, keep it with `save_and_reload_temporaries`, or leave the loop sequential")
}
