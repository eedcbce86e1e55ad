//! Sums of products, on the units of `map_contraction`. A rough model of time ranks their tiles.

mod blocks;
mod steps;

use warpwright_ir::{AxisLayout, Offset, Op, Target};
use warpwright_poly::{Aff, Conj, Constraint};
use warpwright_transform::{Factor, LEAST_SPLIT_TERMS, MatrixUnit, Precision, Staging};

use self::blocks::Block;
use super::grid::divided_up;
use crate::{Candidate, ContractionForm, Request};

/// The bytes that a copy moves in a microsecond, and the microseconds that one more launch takes.
const BANDWIDTH: f64 = 2.6e6;
const LAUNCH: f64 = 2.5;

/// A group that gets fewer terms spends its time starting and ending.
const FEWEST_SHARED_TERMS: i64 = 256;

/// Local memory that is left for a pipeline's signals and alignment.
const SPARE_BYTES: i64 = 1024;

const VECTOR_BYTES: i64 = 16;

/// How many candidates a tuner gets.
const SEARCHED: usize = 32;

/// What the recipe's candidates differ in.
#[derive(Clone, Copy, PartialEq)]
struct Style {
    block: Block,
    staging: [Staging; 2],
    /// One means no pipeline.
    stages: u8,
    /// How many groups share the terms of one tile.
    parts: i64,
}

struct Product<'r> {
    request: &'r Request,
    form: &'r ContractionForm,
}

pub(super) fn contraction(request: &Request) -> Vec<Candidate> {
    let Some(form) = &request.form.contraction else { return Vec::new() };
    let product = Product { request, form };
    let blocks = blocks::offered(&request.machine, form);
    let mut styles: Vec<Style> =
        blocks.into_iter().flat_map(|block| product.styles(block)).collect();
    styles.sort_by(|a, b| product.microseconds(a).total_cmp(&product.microseconds(b)));
    // One that needs no global memory stays, in case the others are refused.
    let plain =
        styles.iter().position(|style| style.parts == 1 && style.staging == [Staging::Local; 2]);
    let count = if request.is_search { SEARCHED } else { 2 };
    let kept = |&(at, _): &(usize, Style)| at < count || Some(at) == plain;
    styles
        .into_iter()
        .enumerate()
        .filter(kept)
        .map(|(_, style)| product.candidate(&style))
        .collect()
}

impl Product<'_> {
    /// The ways to run `block` that fit the machine.
    fn styles(&self, block: Block) -> Vec<Style> {
        let limits = &self.request.machine.limits;
        let lanes = block.tile[0] * block.tile[1] / (block.registers[0] * block.registers[1]);
        let in_place = [0, 1].map(|side| self.cheapest_staging(&block, side));
        let mut stagings = vec![in_place, [Staging::Packed; 2]];
        stagings.dedup();
        let mut styles = Vec::new();
        for staging in stagings.into_iter().filter(|_| lanes as u64 <= limits.lane_count) {
            for parts in self.parts(&block) {
                let room =
                    (limits.local_bytes as i64 - SPARE_BYTES) / self.stage_bytes(&block, staging);
                let steps = divided_up(self.part_length(&block, parts), block.tile[2]);
                // Without asynchronous copies, a lane waits for its loads in any case.
                // With them, it need not wait for each guarded load in turn, even in a single step.
                let useful = match steps {
                    _ if self.request.machine.compute_capability < Some(80) => 1,
                    ..=1 if self.is_fixed() => 1,
                    ..=1 => 2,
                    _ => block.stages.into(),
                };
                let stages = room.min(useful);
                styles.extend((stages > 0).then_some(Style {
                    block,
                    staging,
                    stages: stages as u8,
                    parts,
                }));
            }
        }
        styles
    }

    /// Whether the number of terms is the same at all sizes.
    fn is_fixed(&self) -> bool {
        self.form.found.depth.iter().all(|&name| self.request.form.loop_form(name).is_fixed)
    }

    /// Parts of a split operand, and halves that cannot be copied in bulk, are made once for all groups.
    fn cheapest_staging(&self, block: &Block, side: usize) -> Staging {
        let factor = &self.form.found.factors[side];
        let is_local = match block.unit {
            _ if block.precision == Precision::Split => false,
            MatrixUnit::Mma | MatrixUnit::Wgmma if self.element_bytes(block, side) == 2 => {
                self.has_aligned_rows(factor)
                    && (block.unit == MatrixUnit::Wgmma || factor.runs_along_depth)
            }
            _ => true,
        };
        if is_local { Staging::Local } else { Staging::Packed }
    }

    /// Whether the operand is an array whose rows start at multiples of a vector, at all sizes.
    fn has_aligned_rows(&self, factor: &Factor) -> bool {
        let (kernel, value) =
            (self.request.kernel(), factor.unconjugated().unwrap_or(&factor.value));
        let Some(&Op::Subscript(name)) = value.op() else { return false };
        let Some(array) = kernel.args.get(name).filter(|it| it.offset == Offset::At(0.into()))
        else {
            return false;
        };
        let stride = |axis| {
            if let AxisLayout::Stride(stride) = axis { stride.to_aff_over(&|_| true) } else { None }
        };
        let strides = array.layout().ok().and_then(|it| it.into_iter().map(stride).collect());
        let unit = (VECTOR_BYTES / factor.ty.size().unwrap_or(1) as i64).max(1);
        let is_dense = |stride: &Aff| stride.as_constant() == Some(1);
        let is_whole = |stride: &Aff| match stride.as_constant() {
            Some(known) => known % unit == 0,
            None => {
                let whole = Conj::from_iter([Constraint::equal(stride.modulo(unit), 0)]);
                kernel.assumptions.is_subset(&whole.into()).unwrap_or(false)
            }
        };
        strides.is_some_and(|strides: Vec<Aff>| {
            strides.iter().any(is_dense) && strides.iter().all(|it| is_dense(it) || is_whole(it))
        })
    }

    /// Whether the style's local tiles can come from the bulk copy engine.
    fn copies_boxes(&self, style: &Style) -> bool {
        let (machine, factors) = (&self.request.machine, &self.form.found.factors);
        let is_whole = |side: usize| {
            style.staging[side] == Staging::Packed || self.has_aligned_rows(&factors[side])
        };
        machine.compute_capability >= Some(90)
            && machine.target == Target::Cuda
            && style.stages > 1
            && is_whole(0)
            && is_whole(1)
    }

    /// One part, and where the tiles are too few for the machine, enough to fill it once or more.
    fn parts(&self, block: &Block) -> Vec<i64> {
        let (units, tiles) = (self.request.machine.compute_units as i64, self.tiles(block));
        let can_share = self.form.found.depth.len() == 1 && self.form.other_loops().is_empty();
        let most =
            if can_share && tiles < units { self.form.lengths[2] / FEWEST_SHARED_TERMS } else { 1 };
        let mut parts = [0, 1, 2, 4].map(|waves| (waves * units / tiles).min(most).max(1)).to_vec();
        parts.dedup();
        parts
    }

    fn part_length(&self, block: &Block, parts: i64) -> i64 {
        let unit =
            if block.precision == Precision::Split { LEAST_SPLIT_TERMS } else { block.tile[2] };
        divided_up(self.form.lengths[2], parts * unit) * unit
    }

    fn tile_counts(&self, block: &Block) -> [i64; 2] {
        [0, 1].map(|side| divided_up(self.form.lengths[side], block.tile[side]).max(1))
    }

    /// The number of tiles of results, in all batches.
    fn tiles(&self, block: &Block) -> i64 {
        let batches = self.request.form.points(self.form.other_loops()).max(1);
        self.tile_counts(block).into_iter().fold(batches, i64::saturating_mul)
    }

    /// The size of an operand's element in a tile.
    fn element_bytes(&self, block: &Block, side: usize) -> i64 {
        let found = &self.form.found;
        match (block.precision, found.operand_type()) {
            (Precision::Split, _) => 6,
            (_, Some(ty)) if block.unit != MatrixUnit::Lanes => ty.size() as i64,
            _ => found.factors[side].ty.size().unwrap_or(4) as i64,
        }
    }

    /// The local memory of one stage, with the padding of rows.
    fn stage_bytes(&self, block: &Block, staging: [Staging; 2]) -> i64 {
        let of_side = |side: usize| {
            let (size, along_depth) =
                (self.element_bytes(block, side), self.form.found.factors[side].runs_along_depth);
            let is_padded = staging[side] == Staging::Local && block.unit != MatrixUnit::Wgmma;
            let padding = if is_padded {
                (2 * VECTOR_BYTES).max(4 * size * i64::from(along_depth))
            } else {
                0
            };
            block.tile[side] * block.tile[2] * size
                + padding * block.tile[if along_depth { side } else { 2 }]
        };
        of_side(0) + of_side(1)
    }

    fn microseconds(&self, style: &Style) -> f64 {
        let (Style { block, staging, parts, .. }, [rows, columns, terms]) =
            (style, self.form.lengths);
        let (units, batches) = (
            self.request.machine.compute_units as i64,
            self.request.form.points(self.form.other_loops()),
        );
        let groups = self.tiles(block).saturating_mul(*parts);
        let work = (block.tile[0] * block.tile[1]) as f64 * self.part_length(block, *parts) as f64;
        let mut time = divided_up(groups, units) as f64 * work / (1e3 * block.speed as f64)
            * self.slowdown(style, groups);
        let sum_bytes = self.form.found.accumulator_type.size().unwrap_or(4) as i64;
        if self.resident_groups(style) == 1 {
            // No other group computes while this one stores its results.
            let bytes = (block.tile[0] * block.tile[1] * sum_bytes * units) as f64;
            time += (groups as f64 / units as f64) * bytes / BANDWIDTH;
        }
        for side in (0..2).filter(|&side| staging[side] == Staging::Packed) {
            let bytes = self.element_bytes(block, side)
                + self.form.found.factors[side].ty.size().unwrap_or(4) as i64;
            time += LAUNCH
                + [self.form.lengths[side], terms, batches, bytes]
                    .map(|it| it as f64)
                    .iter()
                    .product::<f64>()
                    / BANDWIDTH;
        }
        if *parts > 1 {
            time += LAUNCH + (rows * columns * 2 * parts * sum_bytes) as f64 / BANDWIDTH;
        }
        time
    }

    /// How many groups fit the local memory of a compute unit. Only CUDA tells how much that is.
    fn resident_groups(&self, style: &Style) -> i64 {
        let machine = &self.request.machine;
        let bytes = i64::from(style.stages) * self.stage_bytes(&style.block, style.staging);
        match machine.target {
            Target::Cuda => machine.limits.local_bytes as i64 / (bytes + SPARE_BYTES),
            _ => i64::MAX,
        }
    }

    /// What a style loses against its block's speed.
    fn slowdown(&self, style: &Style, groups: i64) -> f64 {
        let (block, units) = (&style.block, self.request.machine.compute_units as i64);
        let is_direct = style.staging == [Staging::Packed; 2] || self.copies_boxes(style);
        let lanes = block.tile[0] * block.tile[1] / (block.registers[0] * block.registers[1]);
        let at_once = divided_up(groups, units).min(self.resident_groups(style));
        let has_few_stages = style.stages < block.stages.min(3) && block.unit != MatrixUnit::Lanes;
        let waits = style.stages == 1 && self.part_length(block, style.parts) > block.tile[2];
        let losses = [
            (!is_direct, 1.15),
            (lanes.saturating_mul(at_once) < 256, 1.2),
            (has_few_stages, 1.03),
            (waits, 1.3),
        ];
        losses.iter().filter(|loss| loss.0).map(|loss| loss.1).product()
    }
}
