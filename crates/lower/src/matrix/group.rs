//! `wgmma`: four sub-groups multiply 64 rows by up to 256 columns, from local memory.
//!
//! The lane `t` of the quad `g` in the sub-group `w` holds the rows `16*w + g` and 8 further, and of
//! each 8 columns the two from `2*t` on. A tile must lie in one of a few layouts.

use warpwright_ir::typed::{Operation, Value};
use warpwright_ir::{Result, Swizzle};
use warpwright_poly::Aff;

use super::Partials;
use super::block::Block;
use crate::cube::is_multiple;
use crate::{GroupProduct, Opcode, Stmt, TileLayout};

/// The bytes of one row that an instruction takes, and those of a unit that stays together.
const DEPTH_BYTES: usize = 32;
const UNIT: i64 = 16;

/// The bytes of a swizzled row, and those after which the pattern repeats.
const ROW: i64 = 128;
const PATTERN: i64 = 1024;

/// A descriptor has 14 bits for each offset, in units.
const LARGEST_OFFSET: i64 = UNIT << 14;

/// The rows or columns of one instruction.
struct Panel {
    /// The position of the first, which is the same in all four sub-groups.
    start: Aff,
    /// How far each is from there.
    offsets: Vec<i64>,
}

/// The code of `block`, if its lanes are `t`, `g` and `w` along the three axes.
pub(super) fn multiply(block: &Block) -> Result<Option<Vec<Stmt>>> {
    let Some((left, right)) = panels(block) else { return Ok(None) };
    let of_panel = |rows: &[Vec<Value>]| -> Vec<Value> {
        let pairs = rows[0].chunks(2).zip(rows[1].chunks(2));
        pairs.flat_map(|(upper, lower)| [upper, lower].concat()).collect()
    };
    let sums: Vec<Value> = block.sums.chunks(2).flat_map(of_panel).collect();
    let partials = Partials::new(block, &sums);
    let registers = partials.as_ref().map_or(&sums, |partials| &partials.0);
    let mut code = vec![Opcode::BeginGroupProducts.on([])];
    for product in 0..block.product_count() {
        for term in (0..block.term_count()).step_by(DEPTH_BYTES / block.ty.size()) {
            for (panel, own) in left.iter().zip(registers.chunks(registers.len() / left.len())) {
                let tiles = [(0, panel), (1, &right)];
                let [left, right] = tiles.map(|(side, it)| tile(block, side, it, product, term));
                let (Some(left), Some(right)) = (left?, right?) else { return Ok(None) };
                let accumulates = partials.is_none() || (product, term) != (0, 0);
                let form = GroupProduct { ty: block.ty, layouts: [left.1, right.1], accumulates };
                code.push(Opcode::GroupMultiply(form).on([own, &[left.0, right.0]].concat()));
            }
        }
    }
    code.push(Opcode::CommitGroupProducts.on([]));
    code.push(Opcode::EndGroupProducts.on(registers.clone()));
    code.extend(partials.iter().flat_map(|partials| partials.add_to(&sums)));
    Ok(Some(code))
}

/// A panel for each pair of a lane's rows, and the panel of all columns.
fn panels(block: &Block) -> Option<(Vec<Panel>, Panel)> {
    let [rows, columns] = block.operands.each_ref().map(|operand| &operand.places);
    let lengths = block.lanes.map(|(_, length)| length);
    let fits = lengths[..2] == [4, 8]
        && lengths[2] % 4 == 0
        && block.ty.size() <= size_of::<f32>()
        && (rows.len() % 2, columns.len() % 2) == (0, 0)
        && columns.len() <= 64
        && block.term_count().is_multiple_of(DEPTH_BYTES / block.ty.size())
        && !(block.varies(0, 0) || block.varies(1, 1) || block.varies(1, 2));
    let at = |place: &Aff, axis, number: i64| block.in_lane(place, axis, &number.into());
    let distance = |place: Aff, start: &Aff| (place - start).as_constant();

    let row_panel = |pair: &[Aff]| {
        let start = block.in_lane(&at(&pair[0], 1, 0), 2, &(block.lane(2).floor_div(4) * 4));
        let offsets = |first: i64| -> Option<Vec<i64>> {
            let place =
                |row: i64| at(&at(&pair[row as usize / 8 % 2], 1, row % 8), 2, first + row / 16);
            (0..64).map(|row| distance(place(row), &at(&start, 2, first))).collect()
        };
        let first = offsets(0)?;
        let are_alike = (4..lengths[2]).step_by(4).all(|it| offsets(it).as_ref() == Some(&first));
        are_alike.then_some(Panel { start, offsets: first })
    };
    let left = Some(rows).filter(|_| fits)?.chunks(2).map(row_panel).collect::<Option<_>>()?;
    let start = at(&columns[0], 0, 0);
    let column = |n: usize| distance(at(&columns[n / 8 * 2 + n % 2], 0, n as i64 % 8 / 2), &start);
    let offsets = (0..4 * columns.len()).map(column).collect::<Option<_>>()?;
    Some((left, Panel { start, offsets }))
}

/// The first element and the layout of what one instruction reads of `panel`.
fn tile(
    block: &Block,
    side: usize,
    panel: &Panel,
    product: usize,
    term: usize,
) -> Result<Option<(Value, TileLayout)>> {
    let (operand, size) = (&block.operands[side], block.ty.size());
    let terms = &operand.terms[term..term + DEPTH_BYTES / size];
    let start = block.simplified(&panel.start + (terms[0] + operand.products[product]))?;
    let bytes = |offsets: &[i64]| -> Vec<i64> {
        offsets.iter().map(|offset| (offset - offsets[0]) * size as i64).collect()
    };
    let tile =
        Bytes { start: &start * size as i64, own: bytes(&panel.offsets), terms: bytes(terms) };
    let layout = match operand.array.as_temporary().and_then(|temporary| temporary.swizzle) {
        None => tile.in_units(),
        Some(swizzle) if swizzle != Swizzle::of_hardware(size) => None,
        Some(_) => tile.in_rows().or_else(|| tile.in_transposed_rows()),
    };
    let is_valid = |offset: i64| (0..LARGEST_OFFSET).contains(&offset) && offset % UNIT == 0;
    let Some(layout) = layout.filter(|it| is_valid(it.leading_bytes) && is_valid(it.stride_bytes))
    else {
        return Ok(None);
    };
    let name = operand.array.name;
    block.at.lowerer.align(name, if layout.is_swizzled { PATTERN } else { ROW } as u32);
    Ok(Some((Value::new(block.ty, Operation::Flat(name), [block.at.integer(&start)?]), layout)))
}

/// Where a tile starts, and how far from there each row or column and each term is.
struct Bytes {
    start: Aff,
    own: Vec<i64>,
    terms: Vec<i64>,
}

impl Bytes {
    fn element(&self) -> i64 {
        (DEPTH_BYTES / self.terms.len()) as i64
    }

    /// Without a swizzle, the units of eight rows follow each other.
    fn in_units(&self) -> Option<TileLayout> {
        let leading_bytes = between_runs(&self.terms, self.terms.len() / 2, self.element())?;
        let stride_bytes = between_runs(&self.own, 8, UNIT)?;
        let layout =
            TileLayout { leading_bytes, stride_bytes, is_swizzled: false, is_transposed: false };
        is_multiple(&self.start, UNIT).then_some(layout)
    }

    /// Each swizzled row holds terms of one row or column.
    fn in_rows(&self) -> Option<TileLayout> {
        between_runs(&self.terms, self.terms.len(), self.element())?;
        let stride_bytes = between_runs(&self.own, 8, ROW).filter(|it| it % PATTERN == 0)?;
        let in_row = self.start.constant_term().rem_euclid(ROW);
        let layout = TileLayout {
            leading_bytes: UNIT,
            stride_bytes,
            is_swizzled: true,
            is_transposed: false,
        };
        (in_row % DEPTH_BYTES as i64 == 0 && is_multiple(&(&self.start - in_row), PATTERN))
            .then_some(layout)
    }

    /// Each swizzled row holds one term of 64 rows or columns. Only halves may lie so.
    fn in_transposed_rows(&self) -> Option<TileLayout> {
        let leading_bytes = between_runs(&self.own, 64, 2).filter(|it| it % PATTERN == 0)?;
        let stride_bytes = between_runs(&self.terms, 8, ROW).filter(|it| it % PATTERN == 0)?;
        let layout =
            TileLayout { leading_bytes, stride_bytes, is_swizzled: true, is_transposed: true };
        (self.element() == 2 && is_multiple(&self.start, PATTERN)).then_some(layout)
    }
}

/// The distance between runs, if `offsets` are equally spaced runs of `length` that rise by `step`.
fn between_runs(offsets: &[i64], length: usize, step: i64) -> Option<i64> {
    let distance = offsets.get(length).copied().unwrap_or(0);
    let expected = |at: usize| (at / length) as i64 * distance + (at % length) as i64 * step;
    offsets.iter().enumerate().all(|(at, &offset)| offset == expected(at)).then_some(distance)
}
