//! Dependences that run against the order of the `for` blocks as they were written.

use std::cell::OnceCell;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};
use warpwright_ir::{
    Diagnostic, Expr, Kernel, LoopTag, Name, NameMap, NameSet, Result, Space, Statement,
    WarningKind, WrittenLoop,
};
use warpwright_poly::{Aff, Atom, Constraint, Set};
use warpwright_prepare::access::{
    Footprint, FootprintIndex, Memory, Pair, Use, UseKind, order_id, pinned_loops,
    with_primed_loops,
};

use super::evidence::{Witness, warn_if_found, with_step};
use super::excuses::{commute, is_waived, update_of};
use super::regrouping::fused_loops;
use super::settled::settled_loops;
use super::timeline::{Timeline, lexically_less};
use super::values::Values;

/// Whether steps may have changed the order of any written iterations.
pub(super) fn is_possible(space: &Space, timeline: &Timeline) -> bool {
    let (mut iterations, mut owners) = (NameMap::<&Expr>::default(), NameMap::<Name>::default());
    let mut previous: Option<&Statement> = None;
    !timeline.order.iter().all(|&position| {
        let statement = &*space.kernel().statements[position];
        if previous.replace(statement).is_some_and(|other| {
            other.written_nest == statement.written_nest && other.within == statement.within
        }) {
            return true;
        }
        // Neither parted nor fused: each written loop has one form, and each loop serves one written loop.
        let mut is_intact = |written: &'_ WrittenLoop| {
            let loops = written.iteration.names();
            loops
                .iter()
                .filter(|&name| statement.within.contains(name))
                .all(|name| *owners.entry(name).or_insert(written.name) == written.name)
        };
        statement.written_nest.iter().all(|written| {
            *iterations.entry(written.name).or_insert(&written.iteration) == &written.iteration
                && is_intact(written)
        }) && counts_upward(space, &statement.written_nest, timeline.loops(position))
    })
}

/// Whether `loops`, outermost first, are the digits of the iterations of `nest`, highest first.
fn counts_upward(space: &Space, nest: &[WrittenLoop], loops: &[Name]) -> bool {
    let mut loops = loops.iter();
    nest.iter().all(|written| {
        let Some(iteration) = written.iteration.to_aff() else { return false };
        let mut digits: Vec<&(Atom, i64)> = iteration
            .terms()
            .iter()
            .filter(|(atom, _)| atom.any_var(&|name| space.kernel().is_loop(name)))
            .collect();
        digits.sort_by_key(|(_, weight)| -weight);
        digits
            .iter()
            .all(|(atom, weight)| *weight > 0 && loops.any(|&name| *atom == Atom::Var(name)))
            && (digits.len() <= 1
                || pinned_loops(space, [&written.iteration]).len() == digits.len())
    })
}

/// Refuses two accesses to one element, one of them a store, that now happen the other way round.
pub(super) fn check<'a>(
    space: &'a Space<'a>,
    timeline: &Timeline,
    memories: &[Memory<'a>],
    values: &Values<'a>,
) -> Result<()> {
    for memory in memories {
        if memory.uses.iter().all(|access| access.statement.written_nest.is_empty()) {
            continue;
        }
        let Some(settled) = settled_loops(space, timeline, memory) else { continue };
        let is_settled = |written: &WrittenLoop| {
            written
                .iteration
                .names()
                .iter()
                .all(|name| settled.contains(name) || !space.kernel().is_loop(name))
        };
        if !memory.uses.iter().all(|access| access.statement.written_nest.iter().all(is_settled)) {
            Checker { space, timeline, values, memory, settled, reads_ahead: OnceCell::new() }
                .check()?;
        }
    }
    Ok(())
}

struct Checker<'a, 'b> {
    space: &'a Space<'a>,
    timeline: &'b Timeline,
    values: &'b Values<'a>,
    memory: &'b Memory<'a>,
    /// Loops between whose iterations no value passes through this memory.
    settled: NameSet,
    /// The blocks in which an iteration reads what a later one stores.
    reads_ahead: OnceCell<NameSet>,
}

impl<'a> Checker<'a, '_> {
    /// Checks the uses of each outermost block and of each outermost loop. Others keep their order.
    fn check(&self) -> Result<()> {
        let footprints = Footprint::of_all(self.space, self.memory);
        let mut groups =
            IndexMap::<(bool, Name), Vec<(&Use, &Footprint)>, FxBuildHasher>::default();
        for (access, footprint) in self.memory.uses.iter().zip(&footprints) {
            let Some(block) =
                access.statement.written_nest.first().filter(|_| access.kind != UseKind::Bound)
            else {
                continue;
            };
            let outermost = self.timeline.loops(access.position).first();
            for key in outermost.map(|&name| (false, name)).into_iter().chain([(true, block.name)])
            {
                groups.entry(key).or_default().push((access, footprint));
            }
        }
        let block = |(access, _): &(&Use, _)| access.statement.written_nest[0].name;
        groups.retain(|&(is_block, _), uses| {
            is_block || uses.iter().any(|other| block(other) != block(&uses[0]))
        });
        groups.values().try_for_each(|uses| self.check_classes(uses))
    }

    fn check_classes(&self, uses: &[(&Use<'a>, &Footprint)]) -> Result<()> {
        // The first and the last use of each class.
        let mut classes = IndexMap::<_, (&Use, &Use, &Footprint), FxBuildHasher>::default();
        for &(access, footprint) in uses {
            classes
                .entry((access.class(), update_of(self.space.kernel(), access)))
                .or_insert((access, access, footprint))
                .1 = access;
        }
        let mut writes = FootprintIndex::default();
        for (number, (first, _, footprint)) in classes.values().enumerate() {
            if first.is_write() {
                writes.insert(footprint, number);
            }
        }
        let mut done = FxHashSet::default();
        for (number, (.., footprint)) in classes.values().enumerate() {
            for (source, sink) in
                writes.candidates(footprint).flat_map(|write| [(write, number), (number, write)])
            {
                if done.insert((source, sink)) {
                    self.check_pair(classes[source].1, classes[sink].0)?;
                }
            }
        }
        Ok(())
    }

    /// Refuses an iteration of `source` that was written before one of `sink`, and now runs after it.
    fn check_pair(&self, source: &Use<'a>, sink: &Use<'a>) -> Result<()> {
        let kernel = self.space.kernel();
        if !source.conflicts_with(sink)
            || commute(kernel, source, sink)
            || is_waived(kernel, self.memory, source, sink)
        {
            return Ok(());
        }
        let (Some(written), pair) =
            (self.written_before(source, sink), Pair::new(self.space, source, sink)?)
        else {
            return Ok(());
        };
        let reversal = || self.reversal(source, sink, &pair, &written);
        if pair.is_exact {
            return reversal()?.map_or(Ok(()), Err);
        } else if pair.has_known_elements {
            warn_if_found(kernel, WarningKind::General, &order_id(source.name), reversal());
        }
        Ok(())
    }

    /// The refusal for one of `pair` that is in order as `written`, and that now runs the other way round.
    fn reversal(
        &self,
        source: &Use<'a>,
        sink: &Use<'a>,
        pair: &Pair<'a>,
        written: &Set,
    ) -> Result<Option<Diagnostic>> {
        let kernel = self.space.kernel();
        let shared = source.statement.within.intersection(&sink.statement.within);
        let mut ordered = fused_loops(source.statement, sink.statement);
        for block in source.statement.written_nest.iter().chain(sink.statement.written_nest.iter())
        {
            ordered.extend(&block.iteration.names());
        }
        let has_no_order = |name| !ordered.contains(name) && !kernel.is_concurrent(name);
        let pair = pair.in_same(shared.iter().filter(|&name| {
            has_no_order(name) || (self.settled.contains(name) && !kernel.is_on_hardware(name))
        }));
        let pair = pair.on_same(|tag| tag.has_copies_of(self.memory.space))?;
        let mut reversed = pair
            .set
            .intersect(written)
            .intersect(&self.timeline.after(source.position, sink.position));
        if std::ptr::eq(source, sink) && !reversed.is_empty()? {
            reversed = reversed.intersect(&self.values.may_differ(source.statement)?);
        }
        Ok(Witness::find(&reversed)?.map(|witness| refusal(kernel, source, sink, &witness)))
    }

    /// The pairs in which `source` comes first as written, unless an iteration is not affine.
    fn written_before(&self, source: &Use, sink: &Use) -> Option<Set> {
        let (own, others) = (&source.statement.written_nest[..], &sink.statement.written_nest[..]);
        let common = own.iter().zip(others).take_while(|(a, b)| a.name == b.name).count();
        let kernel = self.space.kernel();
        let is_outside = |written: &WrittenLoop, access: &Use| {
            let is_known =
                |name| access.statement.within.contains(name) || kernel.args.contains(name);
            !written.iteration.names().iter().all(is_known)
        };
        let is_shared =
            |name| source.statement.within.contains(name) && sink.statement.within.contains(name);
        let mut levels = Vec::new();
        for (a, b) in own.iter().zip(others).take(common) {
            if self.is_meant_parallel(a, source, sink) && self.is_meant_parallel(b, source, sink) {
                continue;
            }
            let affine = |written: &WrittenLoop| {
                written.iteration.to_aff_over(&|name| !kernel.temporaries.contains(name))
            };
            let (mut first, mut second) = (affine(a)?, affine(b)?);
            // A tile is copied outside the swept part of a block, so only the rest can be compared.
            if is_outside(a, source) || is_outside(b, sink) {
                let outer =
                    |aff: Aff| aff.substitute(&|name| (!is_shared(name)).then(Aff::default));
                (first, second) = (outer(first), outer(second));
            }
            levels.push((first, with_primed_loops(kernel, &second)));
        }
        // Separate blocks run one after the other.
        let is_apart = |nest: &[WrittenLoop], other: &[WrittenLoop]| {
            nest.get(common)
                .is_some_and(|next| other.iter().all(|written| written.name != next.name))
        };
        let in_sequence = is_apart(own, others)
            && is_apart(others, own)
            && self.timeline.precedes(source.position, sink.position);
        Some(lexically_less(levels, in_sequence))
    }

    /// Whether the block's iterations exchange values in lock step by design: across a barrier, or as
    /// lanes do through a temporary that they could not use in the written order.
    fn is_meant_parallel(&self, written: &WrittenLoop, source: &Use, sink: &Use) -> bool {
        let kernel = self.space.kernel();
        let mut loops = written.iteration.names();
        loops.retain(|name| kernel.is_loop(name));
        let are_all = |test: fn(LoopTag) -> bool| {
            loops.iter().all(|name| kernel.loop_tag(name).is_some_and(test))
        };
        let reads_ahead = || {
            self.reads_ahead.get_or_init(|| self.blocks_that_read_ahead()).contains(written.name)
        };
        // All that an added barrier asks for is that the reads after it find the stores before it.
        let is_asked_for =
            !source.is_write() && self.timeline.precedes(sink.position, source.position);
        loops.is_empty()
            || (are_all(LoopTag::is_hardware)
                && self.timeline.has_barrier_between(source.position, sink.position, is_asked_for))
            || (are_all(LoopTag::is_hardware) && !self.memory.is_argument && reads_ahead())
    }

    /// The blocks in which an iteration may read an element that a later one stores.
    fn blocks_that_read_ahead(&self) -> NameSet {
        let mut classes = FxHashSet::default();
        let distinct = self.memory.uses.iter().filter(|access| classes.insert(access.class()));
        let (writes, reads): (Vec<&Use>, Vec<&Use>) =
            distinct.partition(|access| access.is_write());
        let mut blocks = NameSet::new();
        for (read, write) in
            reads.iter().flat_map(|read| writes.iter().map(move |write| (read, write)))
        {
            let nests = read.statement.written_nest.iter().zip(write.statement.written_nest.iter());
            for (own, other) in nests.take_while(|(own, other)| own.name == other.name) {
                let is_never_ahead = || {
                    let ahead = Constraint::lt(
                        own.iteration.to_aff()?,
                        with_primed_loops(self.space.kernel(), &other.iteration.to_aff()?),
                    );
                    Pair::new(self.space, read, write)
                        .ok()?
                        .narrowed(&ahead.into())
                        .set
                        .is_empty()
                        .ok()
                };
                if !blocks.contains(own.name) && is_never_ahead() != Some(true) {
                    blocks.insert(own.name);
                }
            }
        }
        blocks
    }
}

fn refusal(kernel: &Kernel, source: &Use, sink: &Use, witness: &Witness) -> Diagnostic {
    let (first, second) = (source.statement, sink.statement);
    let blocks: NameSet = first
        .written_nest
        .iter()
        .chain(second.written_nest.iter())
        .map(|written| written.name)
        .collect();
    let message = format!(
        "`{}` has a dependence against the new order of the loops written as {blocks}",
        source.name
    );
    let error =
        second.blame(Diagnostic::new(witness.kind(kernel, first, second), message)).note(format!(
            "as written, {} {} `{}` before {} {} it; now it comes after{}",
            witness.first(first),
            source.verb(),
            witness.element(&source.expr()),
            witness.second(second),
            sink.verb(),
            witness.arguments(kernel)
        ));
    with_step(error, kernel, &first.within.union(&second.within)).help(format!(
        "keep the written order; if it does not matter, add `{}` to `silenced_warnings`",
        order_id(source.name)
    ))
}
