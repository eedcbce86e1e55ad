//! Which lanes share the terms of one result, and which results lie side by side in a group.

use warpwright_ir::LoopTag::{Lane, Unroll, Vector};
use warpwright_ir::{AddressSpace, Kernel, Name, NameSet, Reduction};
use warpwright_transform::options::Names;
use warpwright_transform::{
    PrivatizeTemporariesWithInames, SetTemporaryAddressSpace, ShuffleReduction,
};

use super::super::grid::{Span, busy_lanes, covering, divided_up, filling, group_size, on_groups};
use super::super::nest::Nest;
use super::super::{BYTES_IN_FLIGHT, SECTOR_BYTES};
use super::batch::Batch;
use crate::{AccessForm, Machine, StatementForm, Steps};

/// Lanes take a longer loop instead of a denser one that is shorter than this.
const SHORT_ROW: i64 = 16;

/// The most elements of a row that a lane keeps in registers from one pass to the next.
const MOST_KEPT: i64 = 32;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Style {
    /// The lanes that share the terms of one result.
    pub across: i64,
    /// The lanes that work on different results.
    pub beside: i64,
    /// How many adjacent elements a lane reads at once.
    pub vector: i64,
    /// How many such reads it has in flight.
    pub copies: i64,
}

pub(super) struct Layout<'f> {
    machine: &'f Machine,
    pub nest: Nest<'f>,
    /// The loops that the lanes of a result share: one for each reduction, and for each inner nest.
    pub shared: NameSet,
    /// The parallel loops, densest first.
    results: Vec<Name>,
    /// Whether the terms of a result are neighbours in memory. If not, the results are.
    pub is_by_row: bool,
    /// Whether the shared loop is a block of terms, which a group covers at once.
    is_block: bool,
}

impl<'f> Layout<'f> {
    pub fn new(machine: &'f Machine, nest: Nest<'f>) -> Option<Layout<'f>> {
        let form = nest.form;
        let densest = |loops: Vec<Name>| {
            let can_share = |&it: &Name| {
                let found = form.loop_form(it);
                found.is_bounded && (found.is_reduced || found.is_parallel)
            };
            let loops = nest.densest_first(loops.into_iter().filter(can_share));
            loops.iter().copied().rev().max_by_key(|&name| form.length(name).min(SHORT_ROW))
        };
        let mut shared = NameSet::new();
        for statement in &nest.statements {
            let mut inner = statement.loops.clone();
            inner.retain(|name| !nest.parallel.contains(name));
            if inner.is_empty() {
                shared
                    .extend(statement.reductions.iter().filter_map(|it| densest(it.loops.clone())));
            } else {
                shared.insert(densest(inner)?);
            }
        }
        let results = nest.densest_first(nest.parallel.iter().copied());
        let is_by_row = results.first().is_none_or(|&result| {
            let is_denser = |name| nest.densest_first([name, result])[0] == name;
            form.length(result) < 2 || shared.iter().any(is_denser)
        });
        let layout = Layout { machine, nest, shared, results, is_by_row, is_block: false };
        layout.is_sound().then_some(layout)
    }

    /// Whether lanes can share the loops: those that hold statements are parallel, and lie directly
    /// in the loops over results.
    fn is_sound(&self) -> bool {
        let is_shared = |name: &Name| self.shared.contains(*name);
        let fits = |statement: &&StatementForm| {
            let around: Vec<Name> = statement.loops.iter().copied().filter(is_shared).collect();
            let in_reduction = |it: &Reduction| it.loops.iter().copied().filter(is_shared).count();
            statement.loops.len() <= self.nest.parallel.len() + 1
                && around.iter().all(|&name| self.nest.form.loop_form(name).is_parallel)
                && statement.reductions.iter().all(|it| around.len() + in_reduction(it) <= 1)
        };
        !self.shared.is_empty() && self.nest.statements.iter().all(fits)
    }

    /// The same layout for `nest`, which computes partial results. Its loop over parts comes last.
    pub fn for_parts<'p>(&self, nest: Nest<'p>) -> Option<Layout<'p>>
    where
        'f: 'p,
    {
        let form = nest.form;
        let reduced = nest.statements.first()?.reduced_loops().collect::<Vec<_>>();
        let kept = reduced.iter().copied().find(|&name| self.shared.contains(name));
        // A block of terms replaces the loop that was split, after the loop over rounds.
        let block = reduced.iter().copied().rfind(|name| !self.nest.inner_loops().contains(*name));
        let mut results = nest.densest_first(nest.parallel.iter().copied());
        results.sort_by_key(|&name| form.loop_form(name).is_reduced);
        let (machine, shared) = (self.machine, [kept.or(block)?].into());
        Some(Layout {
            machine,
            nest,
            shared,
            results,
            is_by_row: self.is_by_row,
            is_block: kept.is_none(),
        })
    }

    pub fn usual(&self) -> Style {
        let (machine, nest) = (self.machine, &self.nest);
        let along = if self.is_by_row { &self.shared[..] } else { &self.results[..1] };
        let vectors = along.iter().map(|&name| {
            let vector = nest.vector_length(machine, &[name]);
            if nest.form.length(name) >= 2 * vector { vector } else { 1 }
        });
        let vector = vectors.min().unwrap_or(1);
        let copies = filling(BYTES_IN_FLIGHT / (vector * nest.element_bytes()), 8);
        if self.is_by_row {
            return self.usual_by_row(vector, copies);
        }
        let (lanes, terms) = (group_size(machine, 256), self.terms());
        let results = divided_up(nest.form.length(self.results[0]), vector);
        let beside = covering(results, lanes.min(if vector > 1 { 32 } else { 64 }));
        let across = filling(terms, lanes / beside);
        Style { across, beside, vector, copies: filling(terms / across, copies.min(4)) }
    }

    fn usual_by_row(&self, vector: i64, mut copies: i64) -> Style {
        let (machine, terms) = (self.machine, self.terms());
        let vectors = divided_up(terms, vector);
        let to_fill = filling(busy_lanes(machine) / self.result_count(), 256);
        let across = covering(divided_up(vectors, copies), 256);
        let mut across = across.max(filling(vectors, to_fill.max(8)));
        if self.shared.len() > 1 {
            // Long rows get large groups, so that few are open at once and they stay in the cache.
            across = across.max(filling(terms / MOST_KEPT, 1024));
            copies = (2 * copies).min(8);
        }
        let across = group_size(machine, across);
        if self.keeps_rows(across) {
            return self.by_row(across, 1, divided_up(terms, across));
        }
        self.by_row(across, vector, filling(divided_up(vectors, across), copies))
    }

    /// Whether rows can stay in registers from pass to pass. Unrolled passes share their loads and
    /// what they compute from them, unless the versions for aligned vectors stand in between.
    fn keeps_rows(&self, across: i64) -> bool {
        self.shared.len() > 1
            && self.shared.iter().all(|name| self.nest.form.loop_form(name).is_fixed)
            && divided_up(self.terms(), across) <= MOST_KEPT
            && self.nest.element_bytes() > 2
    }

    /// Styles around the usual one, for a tuner.
    pub fn variants(&self) -> Vec<Style> {
        let usual = self.usual();
        let mut styles = Vec::new();
        for (vector, copies) in
            [usual.vector, 1].into_iter().flat_map(|it| [2, 4, 8].map(|n| (it, n)))
        {
            for scaled in [1, 2, 4] {
                styles.push(match self.is_by_row {
                    true => {
                        let across = group_size(self.machine, usual.across * scaled / 2);
                        self.by_row(across, vector, copies)
                    }
                    false => {
                        let lanes = usual.across * usual.beside;
                        let beside = (usual.beside * scaled).min(lanes);
                        Style { across: lanes / beside, beside, vector, copies }
                    }
                });
            }
        }
        styles
    }

    fn by_row(&self, across: i64, vector: i64, copies: i64) -> Style {
        let rows = self.results.first().map_or(1, |&name| self.nest.form.length(name));
        // Rows in one group would wait for each other at each pass's barrier.
        let waits = self.shared.len() > 1 && across > self.machine.subgroup_size as i64;
        let beside = filling(rows, if waits { 1 } else { group_size(self.machine, 128) / across });
        Style { across, beside, vector, copies }
    }

    fn terms(&self) -> i64 {
        self.shared.iter().map(|name| self.nest.form.length(name)).max().unwrap_or(1).max(1)
    }

    fn result_count(&self) -> i64 {
        self.nest.form.points(self.results.iter().copied()).max(1)
    }

    /// How many groups the results make.
    pub fn groups(&self, style: Style) -> i64 {
        divided_up(
            self.result_count(),
            style.beside * if self.is_by_row { 1 } else { style.vector },
        )
    }

    /// Whether sharing terms beats giving each lane whole results, or each nest a launch of its own.
    pub fn pays(&self, parts: i64) -> bool {
        let nest = &self.nest;
        let Some(&result) = self.results.first() else {
            return parts > 1 || self.terms() < 1 << 16;
        };
        let is_streamed = |access: &&AccessForm| {
            !access.is_invariant(result) && self.shared.iter().any(|it| !access.is_invariant(it))
        };
        let busy = busy_lanes(self.machine);
        match (nest.heavy_accesses().iter().any(is_streamed), self.is_by_row) {
            (true, true) => self.terms() * nest.element_bytes() > SECTOR_BYTES,
            (true, false) => self.terms() > 16 && self.result_count() < 2 * busy,
            (false, _) => self.terms() > 16 && self.result_count() < busy / 2,
        }
    }

    pub fn describe(&self, style: Style) -> String {
        let Style { across, beside, vector, .. } = style;
        let (shared, wide) = (&self.shared, format!(", {vector} elements to an access"));
        let wide = if vector > 1 { &wide } else { "" };
        match self.results.first().filter(|_| !self.is_by_row) {
            None => format!(
                "terms are dense along {shared}, so {across} neighbouring lanes share them{wide}"
            ),
            Some(result) => format!(
                "memory is dense along {result}, so {beside} neighbouring lanes take different results{wide}, \
                 and {across} such rows of lanes share the terms of {shared}"
            ),
        }
    }

    pub fn map(&self, style: Style, kernel: &Kernel, steps: &mut Steps) {
        let form = self.nest.form;
        self.place_temporaries(kernel, steps);
        let (term_vector, result_vector) =
            if self.is_by_row { (style.vector, 1) } else { (1, style.vector) };
        let (term_axis, result_axis) = if self.is_by_row { (0, 1) } else { (1, 0) };
        let mut batches = Vec::new();
        for name in &self.shared {
            let block = Span::fixed(name, term_vector * style.across * style.copies);
            let mut span = if self.is_block { block } else { Span::of(form, name) };
            let vector = span.cut(steps, term_vector, Vector);
            let lanes = span.cut(steps, style.across, Lane(term_axis));
            let copies = span.cut(steps, style.copies, Unroll);
            let found = form.loop_form(name);
            let is_full = !found.is_fixed || found.length >= style.across * term_vector;
            if let Some(lanes) = lanes.filter(|_| self.is_by_row && found.is_reduced && is_full) {
                steps.push(ShuffleReduction { inames: lanes.into() });
            }
            if self.is_by_row && !found.is_reduced && !self.keeps_rows(style.across) {
                batches.extend(copies.map(|copies| Batch { name, copies, vector }));
            }
        }
        batches.iter().for_each(|batch| batch.load_first(&self.nest, steps));
        let mut spans: Vec<Span> = self.results.iter().map(|&name| Span::of(form, name)).collect();
        if let Some(first) = spans.first_mut() {
            first.cut(steps, result_vector, Vector);
            first.cut(steps, style.beside, Lane(result_axis));
        }
        on_groups(self.machine, steps, spans);
    }

    /// Arrays pass values from lane to lane, so each iteration gets its own, in global memory.
    fn place_temporaries(&self, kernel: &Kernel, steps: &mut Steps) {
        let written = self.nest.accesses().filter(|access| access.is_write).map(|it| it.array);
        let arrays: NameSet = written.filter(|&name| kernel.temporaries.contains(name)).collect();
        if arrays.is_empty() {
            return;
        }
        let names: Names = arrays.iter().collect();
        let privatizing_inames = self.nest.parallel.iter().copied().chain(&self.shared).collect();
        steps.push(PrivatizeTemporariesWithInames {
            privatizing_inames,
            only_var_names: Some(names.clone()),
        });
        steps.push(SetTemporaryAddressSpace {
            temp_var_names: names,
            address_space: AddressSpace::Global,
        });
    }
}
