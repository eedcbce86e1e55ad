//! Making sure that each statement has one loop on each hardware axis of its sub-kernel.
//!
//! The statements around a reduction over lanes or groups have no loop on its axis. Here they get
//! one: over the whole axis if others need their private or local results, or else of one iteration.
//! So does a statement that fills a group's own memory and lacks a group axis, such as a prefetch.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use warpwright_ir::{
    Action, AddressSpace, Diagnostic, Expr, FreshNames, Kernel, LoopTag, Name, NameSet, Result,
    Shuffle, Space, Statement,
};
use warpwright_poly::{Aff, Conj, Constraint, Domain, Set};

use super::tree::{self, Node};
use crate::access::Memory;
use crate::check_repeatable;

/// The kernel with the missing loops added, if any are missing.
pub(super) fn complete(
    space: &Space,
    memories: &[Memory],
    nodes: &[Node],
) -> Result<Option<Kernel>> {
    let kernel = space.kernel();
    if !kernel.has_tag(LoopTag::is_hardware) {
        return Ok(None);
    }
    let mut completed: Option<(Kernel, FreshNames)> = None;
    for mut call in tree::calls(nodes) {
        call.retain(|&position| kernel.statements[position].action != Action::Nop);
        for (axis, (loops, _)) in
            axes_of(kernel, &call)?.into_iter().filter(|(_, (_, users))| *users < call.len())
        {
            let lacking: Vec<usize> = call
                .iter()
                .copied()
                .filter(|&position| loop_on(kernel, &kernel.statements[position], axis).is_none())
                .collect();
            if !kernel.loops.values().any(|entry| entry.reduced && entry.tag == Some(axis))
                && let Some(&position) =
                    lacking.iter().find(|&&position| !stays_in_group(kernel, position, axis))
            {
                return Err(unused_axis(&kernel.statements[position], axis, &loops));
            }
            let everywhere = needed_everywhere(kernel, memories, &lacking, axis, &loops)?;
            let lengths = loops
                .iter()
                .map(|name| Ok(space.extent(name)?.length.clone()))
                .collect::<Result<Vec<_>>>()?;
            let (result, names) =
                completed.get_or_insert_with(|| (kernel.clone(), kernel.fresh_names()));
            let (all, first): (Vec<usize>, Vec<usize>) =
                lacking.iter().partition(|position| everywhere.contains(position));
            check_repeatable(kernel, all.iter().map(|&at| &*kernel.statements[at]), &loops)?;
            add_loop(result, names, "every", axis, &lengths, &all);
            add_loop(result, names, "first", axis, &[Aff::constant(1)], &first);
        }
    }
    Ok(completed.map(|(kernel, _)| kernel))
}

/// Whether `axis` is one of groups, and the statement stores only to a group's own memory.
fn stays_in_group(kernel: &Kernel, position: usize, axis: LoopTag) -> bool {
    let is_own = |assignee: &Expr| {
        let stored = assignee.accessed_name().and_then(|name| kernel.temporaries.get(name));
        stored.is_some_and(|temporary| temporary.space != Some(AddressSpace::Global))
    };
    matches!(
        (axis, &kernel.statements[position].action),
        (LoopTag::Group(_), Action::Assign { assignee, .. }) if is_own(assignee)
    )
}

/// For each axis that the statements use: its loops, and how many statements use it.
fn axes_of(kernel: &Kernel, call: &[usize]) -> Result<BTreeMap<LoopTag, (NameSet, usize)>> {
    let mut axes = BTreeMap::<LoopTag, (NameSet, usize)>::new();
    for run in call.chunk_by(|&a, &b| kernel.statements[a].within == kernel.statements[b].within) {
        let statement = &kernel.statements[run[0]];
        for name in &statement.within {
            let Some(axis) = kernel.loop_tag(name).filter(|tag| tag.is_hardware()) else {
                continue;
            };
            if let Some(other) = loop_on(kernel, statement, axis).filter(|&other| other != name) {
                let message = format!(
                    "`{other}` and `{name}` are both tagged `{axis}`, and one statement lies in both"
                );
                return Err(
                    statement.blame(Diagnostic::error(message).help("give them different axes"))
                );
            }
            let (loops, users) = axes.entry(axis).or_default();
            loops.insert(name);
            *users += run.len();
        }
    }
    Ok(axes)
}

fn loop_on(kernel: &Kernel, statement: &Statement, axis: LoopTag) -> Option<Name> {
    statement.within.iter().find(|&name| kernel.loop_tag(name) == Some(axis))
}

/// Those of the statements `lacking` a loop on `axis` whose results are needed all along it.
fn needed_everywhere(
    kernel: &Kernel,
    memories: &[Memory],
    lacking: &[usize],
    axis: LoopTag,
    loops: &NameSet,
) -> Result<FxHashSet<usize>> {
    let lacking: FxHashSet<usize> = lacking.iter().copied().collect();
    let is_spread =
        |statement: &Statement| loops.iter().any(|name| statement.within.contains(name));
    let is_exchange = |statement: &Statement| {
        let entry = loop_on(kernel, statement, axis).and_then(|name| kernel.loops.get(&name));
        entry.is_some_and(|entry| entry.shuffle == Some(Shuffle::Exchange))
    };
    let (mut pending, mut read_by) = (Vec::new(), BTreeMap::<usize, Vec<usize>>::new());
    for (number, memory) in
        memories.iter().enumerate().filter(|(_, memory)| axis.has_copies_of(memory.space))
    {
        let writers = || memory.uses.iter().filter(|it| it.is_write()).map(|it| it.statement);
        let has_copies = writers().any(is_spread) && !writers().any(is_exchange);
        for read in memory.uses.iter().filter(|access| !access.is_write()) {
            match (lacking.contains(&read.position), has_copies) {
                (true, true) => {
                    return Err(unused_axis(read.statement, axis, loops).note(format!(
                        "it reads `{}`, of which each iteration has its own",
                        read.name
                    )));
                }
                (true, false) => read_by.entry(read.position).or_default().push(number),
                (false, _) => pending.extend(is_spread(read.statement).then_some(number)),
            }
        }
    }
    let (mut needed, mut seen) = (FxHashSet::default(), FxHashSet::default());
    while let Some(number) = pending.pop() {
        let writes = memories[number]
            .uses
            .iter()
            .take(if seen.insert(number) { usize::MAX } else { 0 })
            .filter(|access| access.is_write());
        for write in writes.filter(|write| lacking.contains(&write.position)) {
            needed.insert(write.position);
            pending.extend(read_by.remove(&write.position).unwrap_or_default());
        }
    }
    Ok(needed)
}

/// Puts the statements at `positions` in a new loop on `axis`, as long as the longest of `lengths`.
fn add_loop(
    kernel: &mut Kernel,
    names: &mut FreshNames,
    base: &str,
    axis: LoopTag,
    lengths: &[Aff],
    positions: &[usize],
) {
    if positions.is_empty() {
        return;
    }
    let name = names.fresh(&format!(
        "{base}_{}",
        if matches!(axis, LoopTag::Group(_)) { "group" } else { "lane" }
    ));
    let longest = lengths.iter().filter_map(Aff::as_constant).max().map(Aff::constant);
    let lengths = lengths.iter().filter(|length| length.as_constant().is_none()).chain(&longest);
    let parts = lengths
        .map(|length| Conj::from_iter([Constraint::ge(name, 0), Constraint::lt(name, length)]));
    kernel.domains.push(Domain { dims: vec![name], set: Set::from_parts(parts) });
    kernel.edit_loop(name, |entry| entry.tag = Some(axis));
    for &position in positions {
        kernel.statements[position].within.insert(name);
    }
}

fn unused_axis(statement: &Statement, axis: LoopTag, loops: &NameSet) -> Diagnostic {
    let message = format!(
        "the statement `{}` does not use all hardware axes of its sub-kernel: it has no loop tagged `{axis}`",
        statement.id
    );
    let error = Diagnostic::error(message).note(format!("other statements lie in {loops}"));
    statement.blame(
        error.help("give it one, with `add_inames_to_insn` or `add_inames_for_unused_hw_axes`"),
    )
}
