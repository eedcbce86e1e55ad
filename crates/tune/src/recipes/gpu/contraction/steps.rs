//! The steps of one style, and the words that explain it.

use warpwright_ir::LoopTag::{Group, Lane, Sequential};
use warpwright_ir::Name;
use warpwright_transform::options::Names;
use warpwright_transform::{
    LEAST_SPLIT_TERMS, MapContraction, MatrixUnit, PipelinePrefetch, Precision,
    SplitReductionAcrossGroups, Staging, TagInames,
};

use super::super::grid::{Span, covering, divided_up, filling, group_size, on_groups};
use super::{Product, Style, VECTOR_BYTES};
use crate::{Candidate, Machine, Steps, rank};

/// With fewer rows, columns or terms, a tile is mostly padding.
const SHORTEST_SIDE: i64 = 8;

/// How many partial results one lane adds up, before lanes share them.
const MOST_FOLDED: i64 = 16;

impl Product<'_> {
    pub(super) fn candidate(&self, style: &Style) -> Candidate {
        let (mut steps, block) = (self.request.steps(), &style.block);
        let (mut loops, mut batch) = ([self.form.rows, self.form.columns], None);
        if style.parts > 1 {
            loops = self.share_depth(&mut steps, style);
        } else {
            batch = self.spread_batches(&mut steps, style);
        }
        let widest = (0..2).map(|side| self.element_bytes(block, side)).fold(1, i64::max);
        let [down, across] = self.tile_counts(block);
        steps.push(MapContraction {
            vector: match block.unit {
                MatrixUnit::Lanes => filling(VECTOR_BYTES / widest, block.registers[1]),
                _ => 2,
            },
            left: style.staging[0],
            right: style.staging[1],
            // Only the first axis is long on every device.
            group_axes: if down >= across { [0, 1] } else { [1, 0] },
            precision: block.precision,
            ..MapContraction::new(loops, block.unit, block.tile, block.registers)
        });
        if let Some(batch) = batch.filter(|batch| batch.length > down.min(across)) {
            self.trade_axis(&mut steps, loops[usize::from(down >= across)], batch);
        }
        let temporaries = Names(self.fetched_tiles(&mut steps, style));
        if style.stages > 1 && !temporaries.is_empty() {
            steps.push(PipelinePrefetch {
                stages: style.stages,
                temporaries,
                align_sources: self.copies_boxes(style),
            });
        }
        if style.parts > 1 {
            self.fold_parts(&mut steps, style.parts);
        }
        let recipe = match (block.precision, block.unit) {
            (Precision::Split, _) => "split_product",
            (_, MatrixUnit::Lanes) => "register_tiles",
            _ => "matrix_instructions",
        };
        let is_thin = self.form.lengths.iter().any(|&length| length < SHORTEST_SIDE);
        let packed = style.staging.iter().filter(|&&it| it == Staging::Packed).count();
        Candidate::new(
            recipe,
            if is_thin { rank::FALLBACK } else { rank::USUAL },
            self.reason(style),
            steps,
        )
        .with("rows", block.tile[0])
        .with("columns", block.tile[1])
        .with("terms", block.tile[2])
        .with("wgmma", (block.unit == MatrixUnit::Wgmma).into())
        .with("packed", packed as i64)
        .with("parts", style.parts)
    }

    /// The names that `map_contraction` gives the local tiles which come from global memory.
    fn fetched_tiles(&self, steps: &mut Steps, style: &Style) -> Vec<Name> {
        let found = &self.form.found;
        let tiles = [0, 1].map(|side| steps.fresh(&format!("{}_tile", found.label(side))));
        let is_fetched = |&side: &usize| {
            let is_argument = |name| self.request.kernel().args.contains(name);
            style.staging[side] == Staging::Packed
                || found.factors[side].array.is_some_and(is_argument)
        };
        (0..2).filter(is_fetched).map(|side| tiles[side]).collect()
    }

    /// Puts the other parallel loops on the third group axis, as far as they can be joined. Returns
    /// the longest of the rest.
    fn spread_batches(&self, steps: &mut Steps, style: &Style) -> Option<Span> {
        let spans =
            self.form.other_loops().into_iter().map(|name| Span::of(&self.request.form, name));
        let (mut joined, mut open): (Vec<Span>, Vec<Span>) =
            spans.filter(|span| span.is_rectangular).partition(Span::is_box);
        open.sort_by_key(|span| span.length);
        joined.extend(open.pop());
        let batch = (!joined.is_empty()).then(|| Span::joined(steps, &joined))?;
        // A packed operand would get room for a whole round of batches, however few there are.
        if style.staging.contains(&Staging::Packed) {
            steps.tag(batch.name, Group(2));
            return None;
        }
        on_group_axis(&self.request.machine, steps, batch, 2);
        open.pop()
    }

    /// Gives the second group axis to the loop `batch`. Each group then loops over the tiles of `side`.
    fn trade_axis(&self, steps: &mut Steps, side: Name, batch: Span) {
        let tiles = steps.fresh(&format!("{side}_tile"));
        steps.push(TagInames { force: true, ..TagInames::new([(tiles, Sequential)]) });
        on_group_axis(&self.request.machine, steps, batch, 1);
    }

    /// Gives each part of the terms groups of its own, and returns their rows and columns.
    fn share_depth(&self, steps: &mut Steps, style: &Style) -> [Name; 2] {
        let iname = self.form.found.depth[0];
        steps.push(SplitReductionAcrossGroups {
            iname,
            inner_length: self.part_length(&style.block, style.parts),
            num_parts: (!self.request.form.loop_form(iname).is_fixed).then_some(style.parts),
            outer_tag: Group(2).into(),
        });
        [self.form.rows, self.form.columns].map(|name| steps.fresh(&format!("{name}_partial")))
    }

    /// Spreads the statement that adds up the parts.
    fn fold_parts(&self, steps: &mut Steps, parts: i64) {
        let (machine, form) = (&self.request.machine, self.form);
        let [mut rows, mut columns] =
            [form.rows, form.columns].map(|name| Span::of(&self.request.form, name));
        let lanes = group_size(machine, 256);
        let sharing =
            if parts > MOST_FOLDED { covering(divided_up(parts, 4), lanes / 8) } else { 1 };
        let across = covering(columns.length, lanes / sharing);
        columns.cut(steps, across, Lane(0));
        if sharing > 1 {
            let fold = steps.fresh(&format!("{}_fold", form.found.depth[0]));
            steps.split(fold, sharing, None, Lane(1));
        } else {
            rows.cut(steps, lanes / across, Lane(1));
        }
        on_groups(machine, steps, vec![rows, columns]);
    }

    fn reason(&self, style: &Style) -> String {
        let (block, found) = (&style.block, &self.form.found);
        let instruction = if block.unit == MatrixUnit::Mma { "mma.sync" } else { "wgmma" };
        let mut parts = vec![match (block.precision, block.unit) {
            (Precision::Split, _) => format!(
                "each float32 is split exactly into three bfloat16 parts, and {instruction} adds six of their \
                 products; sums of under {LEAST_SPLIT_TERMS} terms, or with an operand beyond 2^±50, are computed \
                 in plain float32 (WARPWRIGHT_NO_SPLIT=1 turns the split off)"
            ),
            (Precision::Double, _) => {
                format!(
                    "mma.sync multiplies and sums the {} operands in float64",
                    found.product_type
                )
            }
            (_, MatrixUnit::Lanes) => {
                let [rows, columns] = block.registers;
                format!(
                    "each lane keeps {rows} by {columns} sums in registers, in plain {}",
                    found.accumulator_type
                )
            }
            _ => format!("{instruction} multiplies the operands as they are"),
        }];
        let ([rows, columns, _], tiles) = (block.tile, self.tiles(block));
        let units = self.request.machine.compute_units;
        parts.push(format!("{tiles} tiles of {rows} by {columns} share {units} compute units"));
        if style.parts > 1 {
            parts.push(format!("{} groups share the terms of each", style.parts));
        }
        let packed = (0..2).filter(|&side| style.staging[side] == Staging::Packed);
        let packed: Vec<&str> = packed.map(|side| found.label(side)).collect();
        if !packed.is_empty() {
            parts.push(format!("an earlier pass copies {} into whole tiles", packed.join(" and ")));
        }
        if style.stages > 1 {
            parts.push(format!("fetches run through {} stages", style.stages));
        }
        parts.join("; ")
    }
}

/// Where the axis may be too short for `span`, each group loops over its share.
fn on_group_axis(machine: &Machine, steps: &mut Steps, span: Span, axis: u8) {
    let most = machine.limits.groups[usize::from(axis)];
    if most >= i32::MAX as u64 || span.is_fixed && span.length as u64 <= most {
        steps.tag(span.name, Group(axis));
    } else {
        steps.split(span.name, filling(most as i64, i64::MAX), None, Group(axis));
    }
}
