//! The unit `lanes`: each lane of a group keeps a tile of sums in registers, and the lanes copy
//! the operands' tiles to local memory together.

use warpwright_ir::{AddressSpace, Expr, Kernel, LoopTag, Name, Result};
use warpwright_poly::Aff;

use super::builder::{Builder, Depth, Digit, Packed, element, inside, number};
use super::{Staging, require_multiple};

pub(super) fn build(mut builder: Builder) -> Result<Kernel> {
    let (step, ty) = (builder.step, builder.contraction.accumulator_type);
    require_multiple(("a lane's rows", step.registers[0]), ("the vector", step.vector))?;
    let packed = [pack(&mut builder, 0)?, pack(&mut builder, 1)?];
    let shape = step.registers.map(Aff::constant);
    let sums = builder.temporary("acc", ty, AddressSpace::Private, &shape);
    let sum_at =
        |digits: &[[Digit; 3]; 2]| element(sums, digits.map(|[high, _, low]| number(&[high, low])));

    let results = [0, 1].map(|side| digits(&mut builder, side, "", Builder::digit));
    builder.spread_results([&results[0], &results[1]], sum_at(&results))?;
    let block = [0, 1].map(|side| digits(&mut builder, side, "_sum", Builder::whole));
    let group = builder.group_loops();
    builder.assign("clear_sums", &inside(&group, &block.concat()), sum_at(&block), Expr::Int(0));

    let depth = builder.depth("tile", &builder.contraction.depth_points)?;
    let outer = [group, depth.loops.clone()].concat();
    let tiles = [0, 1].map(|side| fetch(&mut builder, side, packed[side].as_ref(), &outer, &depth));
    let name = format!("{}_inner", builder.depth_loop());
    let term = builder.whole(&name, step.tile[2], LoopTag::UnrollHint(None));
    let loops = inside(&inside(&outer, &[term]), &block.concat());
    let [left, right] = tiles;
    let read = |side: usize, tile: Option<Name>| {
        let (own, term) = (number(&block[side]), number(&[term]));
        match tile {
            Some(tile) => Ok(element(tile, [term, own])),
            None => {
                builder.padded(side, &(builder.tile_start(side) + own), (&depth, &term), &loops)
            }
        }
    };
    let sum = builder.accumulated(sum_at(&block), [read(0, left?)?, read(1, right?)?]);
    builder.assign("multiply", &loops, sum_at(&block), sum);
    Ok(builder.finish())
}

/// A row or column of a tile: which of the lane's vectors, the lane, and the place in the vector.
fn digits<'a>(
    builder: &mut Builder<'a>,
    side: usize,
    label: &str,
    make: fn(&mut Builder<'a>, &str, i64, LoopTag) -> Digit,
) -> [Digit; 3] {
    let (step, own) = (builder.step, builder.factor(side).own);
    let (lanes, axis) = lane_axis(builder, side);
    [
        make(
            builder,
            &format!("{own}{label}_reg"),
            step.registers[side] / step.vector,
            LoopTag::Ilp,
        ),
        make(builder, &format!("{own}{label}_lane"), lanes, axis),
        make(builder, &format!("{own}{label}_vec"), step.vector, LoopTag::Ilp),
    ]
}

fn lane_axis(builder: &Builder, side: usize) -> (i64, LoopTag) {
    (builder.step.tile[side] / builder.step.registers[side], LoopTag::Lane(1 - side as u8))
}

fn pack(builder: &mut Builder, side: usize) -> Result<Option<Packed>> {
    let step = builder.step;
    if step.staging()[side] != Staging::Packed {
        return Ok(None);
    }
    let (packed, at) = builder.pack(side, step.tile[side], &[step.tile[2], step.tile[side]])?;
    let copy =
        SharedCopy::new(builder, side, "pack", builder.factor(side).runs_along_depth, &at.loops);
    let value =
        builder.padded(side, &(&at.start + &copy.own), (&at.depth, &copy.term), &copy.loops)?;
    let place = packed.element(at.number, &at.depth, [copy.term.clone(), copy.own.clone()]);
    copy.add(builder, place, value);
    builder.end_subkernel();
    Ok(Some(packed))
}

/// Copies the current tile of an operand to local memory, term by term, unless it is read in place.
fn fetch(
    builder: &mut Builder,
    side: usize,
    packed: Option<&Packed>,
    outer: &[Name],
    depth: &Depth,
) -> Result<Option<Name>> {
    let (step, factor) = (builder.step, builder.factor(side));
    if step.staging()[side] == Staging::Direct {
        return Ok(None);
    }
    let transposes = packed.is_none() && factor.runs_along_depth;
    // Lanes that store down a column would otherwise all meet in one bank.
    let length = step.tile[side] + if transposes { step.vector } else { 0 };
    let shape = [step.tile[2], length].map(Aff::constant);
    let tile = builder.temporary(
        &format!("{}_tile", builder.label(side)),
        factor.ty,
        AddressSpace::Local,
        &shape,
    );
    let copy = SharedCopy::new(builder, side, "fetch", transposes, outer);
    let indices = [copy.term.clone(), copy.own.clone()];
    let value = match packed {
        Some(packed) => packed.element(builder.tiles[side].into(), depth, indices.clone()),
        None => builder.padded(
            side,
            &(builder.tile_start(side) + &copy.own),
            (depth, &copy.term),
            &copy.loops,
        )?,
    };
    copy.add(builder, element(tile, indices), value);
    Ok(Some(tile))
}

/// The loops in which all lanes of a group share the elements of one tile.
struct SharedCopy {
    id: String,
    loops: Vec<Name>,
    /// The element's row or column in the tile.
    own: Aff,
    /// Its place along the depth.
    term: Aff,
    /// What leaves some lanes idle in the last round.
    condition: Option<Expr>,
}

impl SharedCopy {
    /// Adjacent lanes take adjacent terms if `along_depth`, and adjacent rows or columns if not.
    fn new(
        builder: &mut Builder,
        side: usize,
        verb: &str,
        along_depth: bool,
        outer: &[Name],
    ) -> SharedCopy {
        let (tile, id) = (builder.step.tile, format!("{verb}_{}", builder.label(side)));
        let [(rows, row_axis), (columns, column_axis)] =
            [0, 1].map(|side| lane_axis(builder, side));
        let (size, lanes) = (tile[side] * tile[2], rows * columns);
        let digits = [
            builder.whole(&format!("{id}_round"), (size + lanes - 1) / lanes, LoopTag::Unroll),
            builder.whole(&format!("{id}_row"), rows, row_axis),
            builder.whole(&format!("{id}_column"), columns, column_axis),
        ];
        let (position, run) = (number(&digits), if along_depth { tile[2] } else { tile[side] });
        let (fast, slow) = (position.modulo(run), position.floor_div(run));
        let (own, term) = if along_depth { (slow, fast) } else { (fast, slow) };
        let is_inside =
            Expr::from_aff(&position).compare(warpwright_ir::Comparison::Less, size.into());
        let condition = (size % lanes != 0).then_some(is_inside);
        SharedCopy { id, loops: inside(outer, &digits), own, term, condition }
    }

    fn add(self, builder: &mut Builder, place: Expr, value: Expr) {
        builder.assign(&self.id, &self.loops, place, value).predicates.extend(self.condition);
    }
}
