//! A second version of a loop for whole tiles, where it has constant bounds and no guards.

use warpwright_ir::{AddressSpace, Item, Kernel, LoopTag, Name, NameSet, Result, Scope, Target};
use warpwright_poly::{Aff, Conj, Constraint};

use crate::guards::{Needs, is_false, mentions_any, unproved};
use crate::outline::{self, Nest};
use crate::routine::{Lowerer, Place};

/// Larger loops are not worth compiling twice: their bounds cost little beside their bodies.
const MOST_STATEMENTS: usize = 48;

/// The most copies that a loop at a ragged edge is unrolled into.
const MOST_EDGE_COPIES: usize = 8;

/// With more local barriers than this, OpenCL code that may reach PoCL keeps each loop in one version.
const MOST_BARRIERS: usize = 8;

/// PoCL adds barriers to loops that all lanes run alike, and copies all the code after a barrier
/// that stands under a condition. Each loop in two versions then doubles the time of its build.
/// Vectors without lanes are a CPU's schedule, which gets the one version that it has in C.
pub(crate) fn allows_versions(kernel: &Kernel, items: &[Item], target: Target) -> bool {
    let is_local = |item: &&Item| matches!(item, Item::Barrier(it) if it.sync == Scope::Local);
    let tags = || kernel.loops.values().filter_map(|entry| entry.tag);
    let is_for_cpu = || {
        tags().any(|tag| tag == LoopTag::Vector)
            && !tags().any(|tag| matches!(tag, LoopTag::Lane(_)))
    };
    target != Target::OpenCl
        || kernel.settings.options.compute_capability.is_some()
        || (items.iter().filter(is_local).count() <= MOST_BARRIERS && !is_for_cpu())
}

impl Lowerer<'_> {
    /// The condition under which `nest` gets a second version, if it does.
    /// It is the same for all lanes of a group.
    pub fn whole_tiles(
        &self,
        nest: &Nest,
        place: &Place,
        needs: &Needs,
    ) -> Result<Option<Vec<Constraint>>> {
        if !self.gains_by_versions(nest, place, needs)
            || outline::statements(&nest.body).len() > MOST_STATEMENTS
        {
            return Ok(None);
        }
        self.tiles_are_whole(nest, &nest.inner, place, needs)
    }

    /// The condition under which only each other limits the `inner` loops of `nest`, if it is worth a test.
    pub fn tiles_are_whole(
        &self,
        nest: &Nest,
        inner: &NameSet,
        place: &Place,
        needs: &Needs,
    ) -> Result<Option<Vec<Constraint>>> {
        if nest.has_barrier {
            return Ok(None);
        }
        let lanes = if self.input.on_cpu() { &Conj::universe() } else { &self.grid.lane_facts };
        let is_inner = |name| inner.contains(name) || lanes.mentions(name) && self.is_lane(name);
        let mut condition = Conj::universe();
        for need in needs.iter() {
            narrow(&mut condition, &need.intersect(lanes), &is_inner, &place.known)?;
        }
        let condition = unproved(condition.constraints().iter(), &place.known)?;
        Ok(Some(condition).filter(|condition| !condition.is_empty() && !is_false(condition)))
    }

    /// On the CPU, those are the outermost loop with lanes in it and each innermost lane loop.
    /// On a GPU, it is a loop that would test the guards of `ilp` copies in every iteration,
    /// or one whose length depends on the lane: it cannot unroll, so its loads wait for each other.
    /// So do those of an unrolled loop, if each copy has a guard.
    fn gains_by_versions(&self, nest: &Nest, place: &Place, needs: &Needs) -> bool {
        let tag = |name| self.input.kernel.loop_tag(name);
        if self.input.on_cpu() {
            let is_innermost =
                nest.inner.iter().all(|name| self.is_lane(name) == (name == nest.name));
            is_innermost
                || (!place.is_in_a_version && nest.inner.iter().any(|name| self.is_lane(name)))
        } else {
            let is_ilp = |name| tag(name) == Some(LoopTag::Ilp);
            if matches!(tag(nest.name), Some(LoopTag::Ilp | LoopTag::Unroll))
                && self.loads_together(nest, place)
            {
                return true;
            }
            self.input.allows_versions
                && !place.is_in_a_version
                && !is_ilp(nest.name)
                && (nest.inner.iter().any(is_ilp)
                    || (tag(nest.name).is_none() && self.is_shared_evenly(nest.name, needs)))
        }
    }

    /// Whether `nest` is the outermost unrolled loop around reads of global memory by many lanes.
    fn loads_together(&self, nest: &Nest, place: &Place) -> bool {
        let kernel = self.input.kernel;
        let is_global =
            |name| kernel.variable(name).is_some_and(|it| it.space == Some(AddressSpace::Global));
        place.fixed.is_empty()
            && !self.grid.lanes.is_empty()
            // Slabs already set the whole tiles apart.
            && self.grid.loops.iter().all(|(name, ..)| self.slabs(*name) == (0, 0))
            && outline::statements(&nest.body).iter().any(|it| it.read().iter().any(is_global))
    }

    /// Whether `nest` copies a little of a ragged tile on a GPU. With a guard for each iteration in
    /// place of its bounds, its loads overlap as they do in a whole tile.
    pub fn is_short_edge(&self, nest: &Nest, range: &Conj, place: &Place, needs: &Needs) -> bool {
        let is_short = |(_, count): (Aff, usize)| (2..=MOST_EDGE_COPIES).contains(&count);
        !self.input.on_cpu()
            && place.is_in_a_version
            && nest.inner.len() + place.fixed.len() <= 2
            && range.bounds(nest.name).upper.len() > 1
            && self.is_shared_evenly(nest.name, needs)
            && self.iterations(nest.name, range, place).is_ok_and(is_short)
    }

    /// Whether the loop `name` shares a range with the lanes, and each lane gets as much of a whole one.
    fn is_shared_evenly(&self, name: Name, needs: &Needs) -> bool {
        let is_of_tile = |c: &&Constraint| {
            mentions_any(c, |other| self.is_lane(other))
                && !mentions_any(c, |other| other != name && !self.is_lane(other))
        };
        let tile: Conj =
            needs.iter().flat_map(Conj::constraints).filter(is_of_tile).cloned().collect();
        let is_even = |bound: &Aff| {
            self.grid
                .lane_facts
                .simplify_aff(bound)
                .is_ok_and(|bound| bound.as_constant().is_some())
        };
        tile.bounds(name).upper.first().is_some_and(is_even)
    }

    pub fn is_lane(&self, name: Name) -> bool {
        self.input.kernel.is_lane(name)
    }
}

/// Adds what the outer names must satisfy for the inner ones to be limited only by each other.
fn narrow(
    condition: &mut Conj,
    need: &Conj,
    is_inner: &impl Fn(Name) -> bool,
    known: &Conj,
) -> Result<()> {
    let is_outer = |name| !is_inner(name);
    let on_inner =
        need.constraints().iter().filter(|constraint| mentions_any(constraint, is_inner));
    let (coupled, tile): (Vec<_>, Vec<_>) =
        on_inner.partition(|constraint| mentions_any(constraint, is_outer));
    let tile: Conj = tile.into_iter().cloned().collect();
    for constraint in coupled.into_iter().filter(|constraint| !constraint.equality) {
        let inner = constraint.aff.terms_where(|atom, _| atom.any_var(is_inner));
        if let (false, (Some(least), _)) = (inner.any_var(&is_outer), tile.range(&inner)?) {
            let narrowed =
                condition.clone().with(Constraint::ge(&constraint.aff - &inner + least, 0));
            if !narrowed.is_disjoint(known)? {
                *condition = narrowed;
            }
        }
    }
    Ok(())
}
