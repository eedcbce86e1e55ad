//! The statements of one launch, and how they move through memory.

use std::cmp::Reverse;

use warpwright_ir::{Expr, Name, NameSet};

use super::SECTOR_BYTES;
use crate::{AccessForm, Form, Machine, StatementForm};

/// The most lanes that a vector of small elements gets.
const LONGEST_VECTOR: i64 = 8;

/// Statements, and the parallel loops that hold them all.
pub(super) struct Nest<'f> {
    pub form: &'f Form,
    pub statements: Vec<&'f StatementForm>,
    /// Outermost first.
    pub parallel: Vec<Name>,
}

impl<'f> Nest<'f> {
    /// The whole kernel.
    pub fn of(form: &'f Form) -> Nest<'f> {
        Nest { form, statements: form.statements.iter().collect(), parallel: form.parallel_loops() }
    }

    pub fn accesses(&self) -> impl Iterator<Item = &'f AccessForm> + Clone {
        self.statements.iter().flat_map(|statement| &statement.accesses)
    }

    /// The loops inside the parallel ones, those of reductions among them.
    pub fn inner_loops(&self) -> NameSet {
        let own = |it: &&'f StatementForm| it.all_loops();
        self.statements.iter().flat_map(own).filter(|name| !self.parallel.contains(name)).collect()
    }

    /// How many bytes the access touches, at the typical sizes.
    pub fn footprint(&self, access: &AccessForm) -> i64 {
        let moving = access.moving_loops();
        self.form.points(moving).saturating_mul(access.element_bytes() as i64)
    }

    /// The accesses that make up most of the traffic. Caches serve the others.
    pub fn heavy_accesses(&self) -> Vec<&'f AccessForm> {
        let most = self.accesses().map(|access| self.footprint(access)).max().unwrap_or(0);
        self.accesses().filter(|access| self.footprint(access) > most / 8).collect()
    }

    /// `loops` in the order in which lanes should take them: first the one with the shortest steps.
    pub fn densest_first(&self, loops: impl IntoIterator<Item = Name>) -> Vec<Name> {
        let heavy = self.heavy_accesses();
        // The bytes that a step skips, up to a sector; a store costs twice as much as a load.
        let distance = |access: &AccessForm, name| {
            let elements = access.stride(name).map_or(u64::MAX, i64::unsigned_abs);
            elements.saturating_mul(access.element_bytes() as u64)
        };
        let cost = |name| -> (u64, u64) {
            let near = heavy
                .iter()
                .map(|it| distance(it, name).min(SECTOR_BYTES as u64) << u8::from(it.is_write));
            let moves = heavy.iter().any(|it| it.stride(name) != Some(0));
            let far = heavy.iter().map(|it| distance(it, name)).fold(0, u64::saturating_add);
            (if moves { near.sum() } else { u64::MAX }, far)
        };
        let mut loops: Vec<(usize, Name)> = loops.into_iter().enumerate().collect();
        loops.sort_by_cached_key(|&(depth, name)| {
            (self.form.length(name) < 2, cost(name), Reverse(depth))
        });
        loops.into_iter().map(|(_, name)| name).collect()
    }

    /// How many iterations one access of a lane can cover, of the loop that `joined` (densest first)
    /// become. It is one unless the heavy accesses are adjacent along that loop, and start at
    /// multiples of the vector at the typical sizes.
    pub fn vector_length(&self, machine: &Machine, joined: &[Name]) -> i64 {
        let mut heavy = self.heavy_accesses();
        heavy.retain(|access| joined.iter().any(|&name| !access.is_invariant(name)));
        let narrowest = heavy.iter().map(|access| access.element_bytes()).min();
        let length = narrowest.map_or(1, |bytes| machine.vector_length(bytes)).min(LONGEST_VECTOR);
        // Where rows hold whole vectors, no vector reaches from one into the next.
        let along = if self.form.length(joined[0]) % length == 0 { &joined[..1] } else { joined };
        let is_plain = self.statements.iter().all(|statement| statement.is_plain);
        let fits = |access: &&AccessForm| {
            along.iter().all(|&name| access.is_invariant(name))
                || self.is_aligned(access, along, length)
        };
        if is_plain && heavy.iter().all(fits) { length } else { 1 }
    }

    fn is_aligned(&self, access: &AccessForm, along: &[Name], length: i64) -> bool {
        let steps_evenly = |&(name, _): &(Name, _)| match along.iter().position(|&it| it == name) {
            Some(0) => access.is_contiguous(name),
            Some(at) => access.stride(name) == Some(self.form.points(along[..at].iter().copied())),
            None => access.stride(name).is_some_and(|stride| stride % length == 0),
        };
        let is_shifted = |index: &Expr| {
            along.iter().any(|&name| index.mentions(name))
                && index.to_aff().is_none_or(|form| form.constant_term() % length != 0)
        };
        access.dtype.as_scalar().is_some_and(|ty| !ty.is_complex())
            && !access.is_conditional
            && access.strides.iter().all(steps_evenly)
            && !access.indices.iter().any(is_shifted)
    }

    /// The size of the largest heavy element.
    pub fn element_bytes(&self) -> i64 {
        self.heavy_accesses().iter().map(|it| it.element_bytes() as i64).max().unwrap_or(4)
    }
}
