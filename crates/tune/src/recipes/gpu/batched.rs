//! Many small matrix products: each group copies a few whole matrices to local memory, and each
//! lane keeps a block of one result in registers.

use warpwright_ir::LoopTag::{Ilp, Lane, Unroll};
use warpwright_ir::{AddressSpace, Name};
use warpwright_transform::options::{Names, OneOrMany};
use warpwright_transform::{AddPadding, AddPrefetch, TagArrayAxes};

use super::grid::{Span, divided_up, group_size, on_groups};
use super::nest::Nest;
use super::{best_first, has_arrays};
use crate::{AccessForm, Candidate, ContractionForm, Request, Steps, rank};

/// The longest side of a matrix that the recipe takes.
const LONGEST_SIDE: i64 = 48;

#[derive(Clone, Copy, PartialEq)]
struct Style {
    /// The rows and columns of a lane's block.
    block: [i64; 2],
    /// The most lanes of a group.
    lanes: i64,
}

struct Batched<'r> {
    request: &'r Request,
    product: &'r ContractionForm,
    /// The batch loops, densest first.
    batch: Vec<Name>,
    operands: Vec<&'r AccessForm>,
}

pub(super) fn batched(request: &Request) -> Vec<Candidate> {
    let Some(recipe) = Batched::new(request) else { return Vec::new() };
    // Larger blocks read less local memory, but their stores lie further apart.
    let (block, lanes) = match recipe.product.lengths[0].min(recipe.product.lengths[1]) {
        ..=8 => ([2, 2], 128),
        9..=12 => ([3, 3], 128),
        side @ 13..32 if side % 4 == 0 => ([4, 2], 256),
        13..=19 => ([4, 4], 128),
        _ => ([4, 4], 256),
    };
    let mut styles = vec![Style { block, lanes }, Style { block: [3, 3], lanes: 256 }];
    if request.is_search {
        for block in [[4, 1], [2, 2], [3, 3], [4, 2], [4, 4], [8, 2]] {
            styles.extend([128, 256].map(|lanes| Style { block, lanes }));
        }
    }
    best_first(styles.into_iter().map(|it| recipe.evened(it)), |style| recipe.candidate(style))
}

impl<'r> Batched<'r> {
    fn new(request: &'r Request) -> Option<Batched<'r>> {
        let (form, product) = (&request.form, request.form.contraction.as_ref()?);
        let batch = Nest::of(form).densest_first(product.other_loops());
        let &[depth] = &product.found.depth[..] else { return None };
        let mut operands: Vec<&AccessForm> =
            form.accesses().filter(|it| !it.is_invariant(depth)).collect();
        operands.sort_by_key(|access| access.array);
        operands.dedup_by_key(|access| access.array);
        let is_small =
            |name| Span::of(form, name).is_box() && (2..=LONGEST_SIDE).contains(&form.length(name));
        let applies = [product.rows, product.columns, depth].into_iter().all(is_small)
            && form.length(*batch.first()?) > 1
            && !has_arrays(request)
            && form.accesses().all(|it| {
                it.fastest_loop() != Some(batch[0]) || it.is_invariant(depth) && !it.is_write
            })
            && operands.iter().all(|access| access.is_regular());
        applies.then_some(Batched { request, product, batch, operands })
    }

    /// The lanes along the rows and the columns of one result.
    fn lanes(&self, block: [i64; 2]) -> [i64; 2] {
        [0, 1].map(|side| divided_up(self.product.lengths[side], block[side]))
    }

    /// `style` with the smallest block that needs no more lanes.
    fn evened(&self, style: Style) -> Style {
        Style { block: self.lanes(self.lanes(style.block)), ..style }
    }

    fn candidate(&self, style: Style) -> Option<Candidate> {
        let (form, machine, product) = (&self.request.form, &self.request.machine, self.product);
        let ([down, across], [rows, columns, depth]) = (self.lanes(style.block), product.lengths);
        let bytes: i64 = self.operands.iter().map(|it| it.element_bytes() as i64).sum::<i64>()
            * (rows.max(columns) + 4)
            * (depth + 1);
        let by_lanes = group_size(machine, style.lanes) / (down * across);
        let count = by_lanes
            .min(machine.limits.local_bytes as i64 / bytes)
            .min(machine.limits.lanes[2] as i64);
        if count < 1 {
            return None;
        }
        let mut steps = self.request.steps();
        let mut spans: Vec<Span> = self.batch.iter().map(|&name| Span::of(form, name)).collect();
        let matrix = spans[0].cut(&mut steps, count, Lane(2));
        let outer: Names = spans.iter().map(|span| span.name).collect();
        let swept =
            matrix.into_iter().chain([product.rows, product.columns, product.found.depth[0]]);
        for access in &self.operands {
            let lanes = [across, down, count];
            self.fetch(
                &mut steps,
                access,
                (swept.clone().collect(), outer.clone()),
                lanes,
                style.block,
            );
        }
        for (name, lanes, axis) in [(product.columns, across, 0), (product.rows, down, 1)] {
            let mut span = Span::of(form, name);
            span.cut(&mut steps, lanes, Lane(axis));
            span.finish(&mut steps, Ilp);
        }
        on_groups(machine, &mut steps, spans);
        let [height, width] = style.block;
        let reason = format!(
            "whole {rows} by {depth} and {depth} by {columns} matrices fit in local memory, so a group \
             loads {count} at once, and each lane keeps {height} by {width} results in registers"
        );
        let candidate = Candidate::new("small_products", rank::SPECIAL, reason, steps);
        Some(candidate.with("rows", height).with("columns", width).with("lanes", style.lanes))
    }

    /// Copies the group's part of an operand to local memory, with neighbouring lanes on neighbouring
    /// elements whatever the length of a row.
    fn fetch(
        &self,
        steps: &mut Steps,
        access: &AccessForm,
        (swept, outer): (Names, Names),
        lanes: [i64; 3],
        block: [i64; 2],
    ) {
        let (array, form, product) = (access.array, &self.request.form, self.product);
        let tile = steps.fresh(&format!("{array}_tile"));
        let names = steps.axis_names(access);
        let sides = [self.batch[0], product.rows, product.columns, product.found.depth[0]];
        // Each axis of the tile, with the loop that runs along it.
        let mut axes: Vec<(Name, Name)> = Vec::new();
        for (&name, index) in names.iter().zip(&access.indices) {
            let along =
                sides.into_iter().skip((lanes[2] == 1).into()).find(|&it| index.mentions(it));
            axes.extend(along.map(|along| (name, along)));
        }
        steps.push(AddPrefetch {
            temporary_name: Some(tile),
            dim_arg_names: Names(names),
            temporary_address_space: Some(AddressSpace::Local),
            fetch_outer_inames: Some(outer),
            ..AddPrefetch::new(&array, swept)
        });
        let written = axes.clone();
        axes.sort_by_key(|&(_, along)| access.stride(along).map(i64::unsigned_abs));
        let place =
            |among: &[(Name, Name)], axis| among.iter().position(|it| it == axis).unwrap_or(0);
        if !axes.iter().rev().eq(&written) {
            // The tile's axes nest as the array's do.
            let levels = written.iter().map(|axis| format!("N{}", place(&axes, axis)));
            steps.push(TagArrayAxes {
                ary_names: Names(vec![tile]),
                dim_tags: OneOrMany(levels.collect()),
            });
        }
        let slowest_first: Vec<_> =
            axes.iter().rev().map(|axis| (place(&written, axis), axis.1)).collect();
        self.pad(steps, tile, &slowest_first, block);
        let span = |&(name, along): &(Name, Name)| Span::fixed(name, form.length(along));
        let mut all = Span::joined(steps, &axes.iter().map(span).collect::<Vec<_>>());
        (0..).zip(lanes).for_each(|(axis, length)| _ = all.cut(steps, length, Lane(axis)));
        all.finish(steps, Unroll);
    }

    /// Gives odd strides to what lanes read side by side, and each matrix room for whole blocks, so
    /// that the lanes at a ragged edge need no guards.
    fn pad(&self, steps: &mut Steps, variable: Name, along: &[(usize, Name)], block: [i64; 2]) {
        let (form, product) = (&self.request.form, self.product);
        let [.., (slow_axis, slow), (_, fast)] = *along else { return };
        let covered = |name| match [product.rows, product.columns].iter().position(|&it| it == name)
        {
            Some(side) => self.lanes(block)[side] * block[side],
            None => form.length(name),
        };
        let mut row = form.length(fast);
        if fast == product.found.depth[0] && row % 4 == 0 {
            row += 1;
            steps.push(AddPadding { variable, axis: slow_axis, align_bytes: row });
        }
        if along.len() == 3 && along[0].1 == self.batch[0] {
            let align_bytes = ((covered(slow) - 1) * row + covered(fast).max(row)) | 1;
            steps.push(AddPadding { variable, axis: along[0].0, align_bytes });
        }
    }
}
