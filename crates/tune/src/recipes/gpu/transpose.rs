//! Kernels that read along one loop and write along another: tiles turn in local memory.

use warpwright_ir::LoopTag::{Lane, Unroll};
use warpwright_ir::{AddressSpace, Name};
use warpwright_transform::options::Names;
use warpwright_transform::{AddPaddingToAvoidBankConflicts, AddPrefetch};

use super::grid::{Span, covering, divided_up, group_size, on_groups};
use super::nest::Nest;
use super::{SECTOR_BYTES, best_first, has_arrays};
use crate::{AccessForm, Candidate, Request, Steps, rank};

/// Neighbouring lanes read all of a matrix up to this size, so the cache turns it.
const LARGEST_CACHED: i64 = 512;

/// A tile's length along the loop that is written, and along the loop that is read.
type Tile = [i64; 2];

struct Transpose<'r> {
    request: &'r Request,
    /// The loop along which stores are dense, and that along which the turned reads are.
    loops: [Name; 2],
    others: Vec<Name>,
    turned: Vec<&'r AccessForm>,
    /// Whether the rows of the result start inside sectors of memory.
    has_ragged_stores: bool,
}

pub(super) fn transpose(request: &Request) -> Vec<Candidate> {
    let Some(recipe) = Transpose::new(request) else { return Vec::new() };
    let bytes: usize = recipe.turned.iter().map(|access| access.element_bytes()).sum();
    let mut tiles = match (bytes, recipe.has_ragged_stores) {
        (..=4, false) => vec![[64, 64], [32, 32]],
        // A row that starts inside a sector leaves two partly written, so rows should be long.
        (..=8, true) => vec![[128, 16], [32, 32]],
        _ => vec![[32, 32], [16, 16]],
    };
    if request.is_search {
        tiles.extend([[32, 64], [64, 32], [64, 64], [128, 16], [128, 32], [256, 16], [256, 32]]);
    }
    best_first(tiles.into_iter().map(|tile| recipe.fitted(tile)), |tile| {
        Some(recipe.candidate(tile))
    })
}

impl<'r> Transpose<'r> {
    fn new(request: &'r Request) -> Option<Transpose<'r>> {
        let nest = Nest::of(&request.form);
        let heavy = nest.heavy_accesses();
        let store = heavy.iter().find(|access| access.is_write)?;
        let written = store.fastest_loop()?;
        let is_across = |access: &&AccessForm| {
            access.fastest_loop().is_some_and(|name| name != written)
                && !access.is_invariant(written)
                && access.is_regular()
        };
        let mut turned: Vec<&AccessForm> = heavy.iter().copied().filter(is_across).collect();
        let read = turned.first()?.fastest_loop()?;
        // A tile holds every read of its array, so there must be just this one.
        let is_alone = |it: &AccessForm| {
            nest.accesses().all(|other| {
                other.array != it.array || (other.indices == it.indices && !other.is_write)
            })
        };
        turned.retain(|access| access.fastest_loop() == Some(read) && is_alone(access));
        turned.sort_by_key(|access| access.array);
        turned.dedup_by_key(|access| access.array);
        let mut others = nest.densest_first(nest.parallel.iter().copied());
        others.retain(|&name| name != written && name != read);
        let applies = !turned.is_empty()
            && !has_arrays(request)
            && others.len() + 2 == nest.parallel.len()
            && nest.inner_loops().is_empty()
            && [written, read].iter().all(|&name| request.form.length(name) > 1)
            && request.form.points([written, read]) > LARGEST_CACHED;
        let row_bytes = store.stride(read)?.saturating_mul(store.element_bytes() as i64);
        let has_ragged_stores = row_bytes % SECTOR_BYTES != 0;
        applies.then_some(Transpose {
            request,
            loops: [written, read],
            others,
            turned,
            has_ragged_stores,
        })
    }

    /// `tile` with a side cut down to a short loop, and the other grown to make up for it.
    fn fitted(&self, tile: Tile) -> Tile {
        let area = tile[0] * tile[1];
        let lengths = self.loops.map(|name| self.request.form.length(name));
        let first = covering(lengths[0], (area / covering(lengths[1], tile[1])).min(512));
        [first, covering(lengths[1], (area / first).min(512))]
    }

    fn candidate(&self, tile: Tile) -> Candidate {
        let (form, mut steps) = (&self.request.form, self.request.steps());
        let mut spans = self.loops.map(|name| Span::of(form, name));
        let inner = [0, 1].map(|side| {
            let (outer, inner) = steps.split(spans[side].name, tile[side], None, None);
            spans[side].name = outer;
            spans[side].length = divided_up(spans[side].length, tile[side]);
            inner
        });
        let outer = spans.iter().map(|span| span.name).chain(self.others.iter().copied()).collect();
        for access in &self.turned {
            let [across, along] = self.fetch(&mut steps, access, inner, &outer);
            self.on_lanes(&mut steps, [along, across], [tile[1], tile[0]]);
        }
        self.on_lanes(&mut steps, inner, tile);
        steps.push(AddPaddingToAvoidBankConflicts::default());
        let others = self.others.iter().map(|&name| Span::of(form, name));
        on_groups(&self.request.machine, &mut steps, spans.into_iter().chain(others).collect());
        let ([written, read], array) = (self.loops, self.turned[0].array);
        let reason = format!(
            "{array} is dense along {read} and the result along {written}, so tiles of {} by {} turn in local memory",
            tile[0], tile[1]
        );
        Candidate::new("transpose", rank::USUAL, reason, steps)
            .with("width", tile[0])
            .with("height", tile[1])
    }

    /// Copies the tile of `access` to local memory. Returns the copy's loop for each of `self.loops`.
    fn fetch(
        &self,
        steps: &mut Steps,
        access: &AccessForm,
        inner: [Name; 2],
        outer: &Names,
    ) -> [Name; 2] {
        let array = access.array;
        let names = steps.axis_names(access);
        let axis_of = |name| access.indices.iter().position(|index| index.mentions(name));
        let loops = self.loops.map(|name| names[axis_of(name).unwrap_or(0)]);
        steps.push(AddPrefetch {
            dim_arg_names: Names(names),
            temporary_address_space: Some(AddressSpace::Local),
            fetch_outer_inames: Some(outer.clone()),
            ..AddPrefetch::new(&array, Names(inner.into()))
        });
        loops
    }

    /// Spreads two loops of a tile over a group's lanes, with neighbours along the first.
    fn on_lanes(&self, steps: &mut Steps, loops: [Name; 2], lengths: [i64; 2]) {
        let lanes = group_size(&self.request.machine, 256).min(lengths[0] * lengths[1]);
        let spans = [0, 1].map(|at| Span::fixed(loops[at], lengths[at]));
        let mut all = Span::joined(steps, &spans);
        all.cut(steps, lanes, Lane(0));
        all.finish(steps, Unroll);
    }
}
