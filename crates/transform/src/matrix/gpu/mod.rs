//! The units `lanes`, `mma` and `wgmma`: each lane of a group keeps a tile of sums in registers,
//! and the lanes copy the operands' tiles to local memory together.
//!
//! ```text
//! sums = 0
//! for each tile of the depth
//!     copy both tiles
//!     for each term: sums += left*right
//! the statement, on sums
//! ```
//!
//! The units differ in which lane holds which sums, and in how a tile lies in memory.

mod copy;
mod layout;
mod split;
mod tile;

pub use split::LEAST_SPLIT_TERMS;
use warpwright_ir::typed::Builtin;
use warpwright_ir::{AddressSpace, Expr, Kernel, LoopTag, Name, Op, Result, Type};
use warpwright_poly::Aff;

use self::layout::Layout;
use super::builder::{Builder, Depth, Digit, element, inside, number};
use super::{Precision, Staging};

/// The digits of a lane's rows, and those of its columns.
type Block = [Vec<Digit>; 2];

pub(super) fn build(mut builder: Builder) -> Result<Kernel> {
    let (step, layout) = (builder.step, Layout::new(&builder)?);
    let mut packed = [None, None];
    for side in (0..2).filter(|&side| step.staging()[side] == Staging::Packed) {
        packed[side] = Some(copy::pack(&mut builder, &layout, side)?);
    }
    let (ty, shape) = (layout.sum_type, step.registers.map(Aff::constant));
    let sums = Sums(builder.temporary("acc", ty, AddressSpace::Private, &shape));
    let results = layout.results(&mut builder);
    let result = converted(sums.at(&results), ty, builder.contraction.accumulator_type);
    builder.spread_results([&results[0], &results[1]], result)?;

    let (block, group) = (layout.block(&mut builder), builder.group_loops());
    builder.assign("clear_sums", &inside(&group, &block.concat()), sums.at(&block), Expr::Int(0));
    let depth = builder.depth("tile", &builder.contraction.depth_points)?;
    let outer = [group, depth.loops.clone()].concat();
    let mut tiles = [None, None];
    for side in (0..2).filter(|&side| step.staging()[side] != Staging::Direct) {
        let source = packed[side].as_ref();
        tiles[side] = Some(copy::fetch(&mut builder, &layout, side, source, (&outer, &depth))?);
    }
    multiply(&mut builder, &layout, (&sums, &block), tiles, (&outer, &depth))?;
    if step.precision == Precision::Split {
        split::guard(&mut builder, &sums, &block)?;
    }
    Ok(builder.finish())
}

/// A lane's sums.
struct Sums(Name);

impl Sums {
    fn at(&self, block: &Block) -> Expr {
        element(self.0, block.iter().map(|digits| in_lane(digits)))
    }
}

/// The number of a row or column among the lane's own.
fn in_lane(digits: &[Digit]) -> Aff {
    number(&digits.iter().copied().filter(|digit| !is_lane(digit)).collect::<Vec<_>>())
}

fn is_lane(digit: &Digit) -> bool {
    matches!(digit.tag, Some(LoopTag::Lane(_)))
}

/// Adds the products of the current tiles to the sums.
fn multiply(
    builder: &mut Builder,
    layout: &Layout,
    (sums, block): (&Sums, &Block),
    tiles: [Option<Name>; 2],
    (outer, depth): (&[Name], &Depth),
) -> Result<()> {
    let tag = layout.instruction.is_none().then_some(LoopTag::UnrollHint(None));
    let term = builder.whole(&format!("{}_inner", builder.depth_loop()), builder.step.tile[2], tag);
    let loops = inside(&inside(outer, &[term]), &block.concat());
    let read = |side: usize, part: i64| {
        let (own, term, tile) = (number(&block[side]), number(&[term]), &layout.tiles[side]);
        let Some(array) = tiles[side] else {
            return builder.padded(side, &(builder.tile_start(side) + own), (depth, &term), &loops);
        };
        let ty = if layout.instruction.is_some() { layout.sum_type } else { tile.ty };
        let value = converted(element(array, tile.indices(part, &own, &term)), tile.ty, ty);
        Ok(match builder.factor(side).unconjugated() {
            Some(_) => Expr::call(Builtin::Conj.name(), [value]),
            None => value,
        })
    };
    let value = match layout.instruction {
        None => builder.accumulated(sums.at(block), [read(0, 0)?, read(1, 0)?]),
        Some(_) => {
            let is_split = builder.step.precision == Precision::Split;
            let product = |&[left, right]: &[i64; 2]| {
                Ok(Expr::node(Op::Product, [read(0, left)?, read(1, right)?]))
            };
            let products =
                if is_split { &split::PRODUCTS[..] } else { &[[0, 0]] }.iter().map(product);
            Expr::node(Op::Sum, products.chain([Ok(sums.at(block))]).collect::<Result<Vec<_>>>()?)
        }
    };
    let statement = builder.assign("multiply", &loops, sums.at(block), value);
    statement.tags = layout.instruction.iter().map(|instruction| instruction.tag()).collect();
    Ok(())
}

fn converted(value: Expr, from: Type, to: Type) -> Expr {
    if from == to { value } else { Expr::node(Op::Cast(to), [value]) }
}
