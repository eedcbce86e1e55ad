//! The pairs of accesses that need a barrier between them.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use warpwright_ir::{
    AddressSpace, BarrierItem, Diagnostic, ErrorKind, Expr, LoopTag, Name, NameSet, Result, Scope,
    Space,
};
use warpwright_poly::{Atom, Constraint};

use crate::access::{Footprint, FootprintIndex, Memory, Pair, Use, UseKind, pinned_loops, primed};

/// The uses that one sort of barrier may have to order. They are known by their numbers.
pub(super) struct Hazards<'a> {
    pub space: &'a Space<'a>,
    /// Who waits at such a barrier.
    pub sync: Scope,
    /// The memory that it orders.
    pub memory: Scope,
    entries: Vec<Entry<'a>>,
    /// The uses of each statement, by position.
    by_statement: FxHashMap<usize, Vec<usize>>,
    /// The answers so far, by the classes of two uses and by their [`Relation`].
    verdicts: FxHashMap<(usize, usize, usize, bool), bool>,
}

struct Entry<'a> {
    access: &'a Use<'a>,
    memory: usize,
    /// The number of the first use that behaves the same.
    class: usize,
    footprint: Footprint,
}

/// How the iterations of two uses relate.
#[derive(Clone, Copy)]
pub(super) struct Relation<'l> {
    /// The sequential loops around both, outermost first.
    pub loops: &'l [Name],
    /// Whether the later use is in a later iteration of the innermost, and not in the same.
    pub is_carried: bool,
}

/// The uses since the last barrier.
#[derive(Default)]
pub(super) struct Pending {
    classes: FxHashSet<usize>,
    /// For each memory, its reads and its writes.
    indices: BTreeMap<usize, [FootprintIndex; 2]>,
}

impl<'a> Hazards<'a> {
    /// The hazards for barriers that make `sync` wait and order `memory`.
    pub fn new(
        space: &'a Space<'a>,
        memories: &'a [Memory<'a>],
        sync: Scope,
        memory: Scope,
    ) -> Hazards<'a> {
        let mut hazards = Hazards {
            space,
            sync,
            memory,
            entries: Vec::new(),
            by_statement: FxHashMap::default(),
            verdicts: FxHashMap::default(),
        };
        let kernel = space.kernel();
        if !kernel.loops.values().any(|entry| entry.tag.is_some_and(|tag| hazards.crosses(tag))) {
            return hazards;
        }
        let wanted =
            if memory == Scope::Global { AddressSpace::Global } else { AddressSpace::Local };
        for (number, shared) in
            memories.iter().enumerate().filter(|(_, shared)| shared.space == wanted)
        {
            let has_rivals = hazards.orders_repeats()
                || shared.uses.iter().any(|other| other.position != shared.uses[0].position);
            if has_rivals && !hazards.has_one_owner(shared) {
                hazards.add(number, shared);
            }
        }
        hazards
    }

    /// Whether there is nothing to order.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The uses of the statement at `position`.
    pub fn uses_of(&self, position: usize) -> Vec<usize> {
        self.by_statement.get(&position).cloned().unwrap_or_default()
    }

    /// Adds `uses` to `pending`.
    pub fn remember(&self, pending: &mut Pending, uses: &[usize]) {
        for &number in uses {
            let entry = &self.entries[number];
            if pending.classes.insert(entry.class) {
                pending.indices.entry(entry.memory).or_default()
                    [usize::from(entry.access.is_write())]
                .insert(&entry.footprint, number);
            }
        }
    }

    /// A use in `pending` and one of `uses` that need a barrier between them.
    pub fn find(
        &mut self,
        pending: &Pending,
        uses: &[usize],
        relation: Relation,
    ) -> Result<Option<(usize, usize)>> {
        for &later in uses {
            let entry = &self.entries[later];
            let Some([reads, writes]) = pending.indices.get(&entry.memory) else { continue };
            let rivals = [Some(writes), entry.access.is_write().then_some(reads)];
            let candidates: Vec<usize> = rivals
                .into_iter()
                .flatten()
                .flat_map(|index| index.candidates(&entry.footprint))
                .collect();
            for earlier in candidates {
                let key = (
                    self.entries[earlier].class,
                    self.entries[later].class,
                    relation.loops.len(),
                    relation.is_carried,
                );
                let verdict = match self.verdicts.get(&key) {
                    Some(&verdict) => verdict,
                    None => self.needs_barrier(
                        self.entries[earlier].access,
                        self.entries[later].access,
                        relation,
                    )?,
                };
                self.verdicts.insert(key, verdict);
                if verdict {
                    return Ok(Some((earlier, later)));
                }
            }
        }
        Ok(None)
    }

    /// The barrier between two uses.
    pub fn barrier(&self, (earlier, later): (usize, usize)) -> BarrierItem {
        let (earlier, later) = (self.entries[earlier].access, self.entries[later].access);
        let comment =
            format!("for {} ({} follows {})", later.name, later.statement.id, earlier.statement.id);
        BarrierItem { sync: self.sync, memory: self.memory, comment, statement: None }
    }

    /// The refusal for a global barrier that is missing between two uses.
    pub fn missing(&self, (earlier, later): (usize, usize)) -> Diagnostic {
        let (earlier, later) = (self.entries[earlier].access, self.entries[later].access);
        let (first, second) = (earlier.statement, later.statement);
        let message = format!(
            "`{}` needs a global barrier between `{}` and `{}`: `{}` and `{}` may be the same element in different groups",
            later.name,
            first.id,
            second.id,
            earlier.expr(),
            later.expr()
        );
        Diagnostic::new(ErrorKind::MissingBarrier, message)
            .at(&first.origin, "this comes first")
            .at(&second.origin, "this may run in another group")
            .help(format!("add `... gbarrier` between them, set the option `insert_gbarriers`, or waive it with `nosync={}@global`", first.id))
    }

    /// Whether this sort of barrier orders the iterations of loops with `tag`.
    fn crosses(&self, tag: LoopTag) -> bool {
        tag.is_hardware() && matches!(tag, LoopTag::Group(_)) == (self.sync == Scope::Global)
    }

    /// Whether it looks at two iterations of one statement. If no barrier can be added for them,
    /// they are left to the check for races.
    fn orders_repeats(&self) -> bool {
        self.sync == Scope::Local || self.space.kernel().settings.options.insert_gbarriers
    }

    /// Whether each element is plainly used by one lane, or one group, alone.
    fn has_one_owner(&self, memory: &Memory) -> bool {
        let first = &memory.uses[0];
        let own = self.crossed_loops(first);
        let mut is_shared = vec![true; first.indices.len()];
        for other in &memory.uses[1..] {
            let Some(indices) =
                self.indices_in(other, first, &own).filter(|_| other.name == first.name)
            else {
                return false;
            };
            for (axis, is_shared) in is_shared.iter_mut().enumerate() {
                *is_shared &= indices.get(axis) == first.indices.get(axis);
            }
        }
        let shared = first
            .indices
            .iter()
            .zip(is_shared)
            .filter_map(|(index, is_shared)| is_shared.then_some(index));
        own.is_empty() || own.is_subset(&pinned_loops(self.space, shared))
    }

    fn crossed_loops(&self, access: &Use) -> NameSet {
        let is_crossed =
            |&name: &Name| self.space.kernel().loop_tag(name).is_some_and(|tag| self.crosses(tag));
        access.statement.within.iter().filter(is_crossed).collect()
    }

    /// The indices of `access` in terms of `loops`, which are those of `model`, if its own loops on
    /// the same axes have the same extents.
    fn indices_in<'u>(
        &self,
        access: &'u Use,
        model: &Use,
        loops: &NameSet,
    ) -> Option<Cow<'u, [Expr]>> {
        if access.statement.within == model.statement.within {
            return Some(Cow::Borrowed(&access.indices));
        }
        let (kernel, own) = (self.space.kernel(), self.crossed_loops(access));
        let twin = |name: Name| {
            loops.iter().find(|&other| {
                own.contains(name) && kernel.loop_tag(other) == kernel.loop_tag(name)
            })
        };
        let indices: Vec<Expr> = access
            .indices
            .iter()
            .map(|index| index.substitute(&|name| twin(name).map(Expr::Var)))
            .collect();
        let is_alike = |name: Name| {
            twin(name).is_some_and(|twin| {
                twin == name || self.space.extent(twin).ok() == self.space.extent(name).ok()
            })
        };
        let shares_an_axis = indices.iter().zip(&model.indices).any(|(a, b)| a == b);
        (own.len() == loops.len() && (own.is_empty() || shares_an_axis) && own.iter().all(is_alike))
            .then_some(Cow::Owned(indices))
    }

    /// Whether the lanes plainly step through the memory differently in the two uses, so that it is
    /// not worth asking whether they really meet.
    fn lanes_differ(&self, first: &Use, second: &Use) -> bool {
        let kernel = self.space.kernel();
        let steps = |index: &Expr| {
            let index = index.to_aff()?;
            let step = |(atom, weight): &(Atom, i64)| match atom {
                Atom::Var(name) => {
                    Some((kernel.loop_tag(*name).filter(|&tag| self.crosses(tag))?, *weight))
                }
                Atom::Floor(_) => None,
            };
            (!index.has_floor())
                .then(|| index.terms().iter().filter_map(step).collect::<BTreeSet<_>>())
        };
        let axes = || first.indices.iter().zip(&second.indices);
        first.statement.predicates.is_empty()
            && second.statement.predicates.is_empty()
            && axes().all(|(a, b)| a.as_int().zip(b.as_int()).is_none_or(|(a, b)| a == b))
            && axes().any(|(a, b)| steps(a).zip(steps(b)).is_some_and(|(a, b)| a != b))
    }

    fn add(&mut self, memory: usize, shared: &'a Memory<'a>) {
        let has_waivers =
            shared.uses.iter().any(|access| !access.statement.no_sync_with.is_empty());
        let mut classes = FxHashMap::default();
        for (access, footprint) in shared.uses.iter().zip(Footprint::of_all(self.space, shared)) {
            let number = self.entries.len();
            let class = *classes
                .entry((access.class(), has_waivers.then_some(access.position)))
                .or_insert(number);
            self.entries.push(Entry { access, memory, class, footprint });
            self.by_statement.entry(access.position).or_default().push(number);
        }
    }

    fn needs_barrier(
        &self,
        earlier: &Use<'a>,
        later: &Use<'a>,
        relation: Relation,
    ) -> Result<bool> {
        let (first, second) = (earlier.statement, later.statement);
        let waives =
            |scope| first.waives_sync(second.id, scope) || second.waives_sync(first.id, scope);
        let is_left = first.id == second.id && !self.orders_repeats();
        if is_left || !earlier.conflicts_with(later) || waives(self.sync) || waives(self.memory) {
            return Ok(false);
        }
        if self.memory == Scope::Local && self.lanes_differ(earlier, later) {
            return Ok(true);
        }
        let mut pair = Pair::new(self.space, earlier, later)?;
        // An index that cannot be decided is trusted to be each iteration's own, if both use the same.
        let is_alike = earlier.indices == later.indices
            && first.within == second.within
            && !earlier.indices.is_empty();
        // Indices that follow from the counters alone, as those of chunks do, get a barrier to be safe.
        let is_computed = |access: &Use| {
            let mut indices = access.indices.iter();
            !access.indices.is_empty()
                && indices
                    .all(|index| index.names().iter().all(|name| self.space.is_affine_name(name)))
        };
        let is_guarded = self.sync == Scope::Local && is_computed(earlier) && is_computed(later);
        if self.memory == Scope::Global
            && !pair.has_known_elements
            && (is_alike || (first.id == second.id && !is_guarded))
            && earlier.kind != UseKind::Bound
        {
            return Ok(false);
        }
        let (same, carried) =
            relation.loops.split_at(relation.loops.len() - usize::from(relation.is_carried));
        pair = pair.in_same(same.iter().copied());
        // In local memory, statements that exchange values meet at the back edge too, as in loopy.
        let is_exchange = self.memory == Scope::Local && first.id != second.id;
        if let ([carried], false) = (carried, is_exchange) {
            pair = pair.narrowed(&Constraint::lt(*carried, primed(*carried)).into());
        }
        if self.sync == Scope::Local {
            pair = pair.on_same(|tag| matches!(tag, LoopTag::Group(_)))?;
        }
        Ok(!pair.on_different(|tag| self.crosses(tag))?.set.is_empty()?)
    }
}
