//! `mma.sync`: a sub-group multiplies 16 rows by 8 columns, from registers.
//!
//! Its 32 lanes are 8 quads. A quad holds two rows of the sums, and each of its lanes two columns.
//! Of the operands, a lane holds a quarter of the terms: of its own rows, and of the one column
//! that has its quad's number. A complex product is four real ones, on the parts of those registers.

use rustc_hash::FxHashMap;
use warpwright_ir::typed::{Builtin, Operation, Value};
use warpwright_ir::{BinaryOp, Result, Scalar};
use warpwright_poly::Aff;

use super::Partials;
use super::block::{Block, Operand};
use crate::access::Position;
use crate::cube::is_multiple;
use crate::{Opcode, Stmt};

const QUAD: usize = 4;

/// For each real product in a complex one, whether it takes the imaginary part of each operand.
const COMPLEX_PARTS: [[bool; 2]; 4] = [[false, false], [false, true], [true, true], [true, false]];

/// The code of `block`, if the lanes of a quad lie along l.0 and the quads along l.1.
pub(super) fn multiply(block: &Block) -> Result<Option<Vec<Stmt>>> {
    let Some(mut loader) = Loader::new(block) else { return Ok(None) };
    let (rows, columns) = (block.sums.len() / 2, block.sums[0].len() / 2);
    let tiles: Vec<[usize; 2]> =
        (0..rows).flat_map(|i| (0..columns).map(move |j| [i, j])).collect();
    let sums = |[i, j]: [usize; 2]| {
        [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(h, c)| block.sums[2 * i + h][2 * j + c].clone())
    };
    let starts = (0..block.term_count()).step_by(loader.depth);
    let Some(partials) = Partials::new(block, &sums([0, 0])) else {
        for start in starts {
            let operands = tiles.iter().map(|&tile| loader.operands(&sums(tile), tile, 0, start));
            let operands = operands.collect::<Result<Vec<_>>>()?;
            loader.multiply(&operands);
        }
        return Ok(Some(loader.code));
    };
    for tile in tiles {
        let clear = |it: &Value| Stmt::store(it.clone(), Value::integer(block.ty.widened(), 0));
        loader.code.extend(partials.0.iter().map(clear));
        for product in 0..block.product_count() {
            for start in starts.clone() {
                let operands = loader.operands(&partials.0, tile, product, start)?;
                loader.multiply(&[operands]);
            }
        }
        loader.code.extend(partials.add_to(&sums(tile)));
    }
    Ok(Some(loader.code))
}

/// Writes the instructions, and loads each register before its first use.
struct Loader<'a> {
    block: &'a Block<'a>,
    opcode: Opcode,
    /// The terms of one instruction, and of one register.
    depth: usize,
    packed: usize,
    /// Where this lane finds its rows, and its column of each tile.
    places: [Vec<Aff>; 2],
    /// By side, place, the product's offset and the first term of the quad.
    loaded: FxHashMap<(usize, usize, i64, usize), Value>,
    code: Vec<Stmt>,
}

impl<'a> Loader<'a> {
    fn new(block: &'a Block<'a>) -> Option<Loader<'a>> {
        let (depth, packed) = match block.ty {
            Scalar::Float64 | Scalar::Complex128 => (4, 1),
            Scalar::Float32 => (8, 1),
            _ => (16, 2),
        };
        let [left, right] = &block.operands;
        let is_even = |operand: &Operand| {
            operand.places.len().is_multiple_of(2)
                && operand.terms.len().is_multiple_of(depth)
                && operand.terms.chunks(QUAD * packed).all(|terms| steps_evenly(terms, packed))
        };
        let has_quads = block.lanes[0].1 == QUAD as i64 && block.lanes[1].1 % 8 == 0;
        if !has_quads
            || block.varies(0, 0)
            || block.varies(1, 1)
            || !is_even(left)
            || !is_even(right)
        {
            return None;
        }
        // The quad with the number `2*t + c` loads the column that the lane `t` has as its `c`.
        let quad = block.lane(1).modulo(8);
        let column = |pair: &[Aff]| {
            let distance = block.simplified(&pair[1] - &pair[0]).ok()?.as_constant()?;
            Some(block.in_lane(&pair[0], 0, &quad.floor_div(2)) + quad.modulo(2) * distance)
        };
        let places =
            [left.places.clone(), right.places.chunks(2).map(column).collect::<Option<_>>()?];
        let is_old = block.at.lowerer.input.compute_capability() < Some(90);
        let opcode = match block.ty.precision()? {
            Scalar::Float64 if is_old => Opcode::MultiplyInHalves,
            ty => Opcode::Multiply(ty),
        };
        let (loaded, code) = Default::default();
        Some(Loader { block, opcode, depth, packed, places, loaded, code })
    }

    /// Those of the instruction that adds the terms from `start` on, of one product, to the `sums` of one tile.
    fn operands(
        &mut self,
        sums: &[Value],
        [row, column]: [usize; 2],
        product: usize,
        start: usize,
    ) -> Result<Vec<Value>> {
        let mut operands = sums.to_vec();
        for (side, places) in [2 * row..2 * row + 2, column..column + 1].into_iter().enumerate() {
            for term in (start..start + self.depth).step_by(QUAD * self.packed) {
                for place in places.clone() {
                    operands.push(self.register(side, place, product, term)?);
                }
            }
        }
        Ok(operands)
    }

    /// Multiplies each of these lists of operands.
    fn multiply(&mut self, tiles: &[Vec<Value>]) {
        if !self.block.ty.is_complex() {
            return self.code.extend(tiles.iter().map(|operands| self.opcode.on(&operands[..])));
        }
        for parts in COMPLEX_PARTS {
            tiles.iter().for_each(|operands| self.multiply_parts(operands, parts));
        }
    }

    /// Adds the product of one part of each operand to the part of the sums that it belongs to.
    fn multiply_parts(&mut self, operands: &[Value], are_imaginary @ [left, right]: [bool; 2]) {
        let part = |value: &Value, is_imaginary| {
            let part = if is_imaginary { Builtin::Imag } else { Builtin::Real };
            Value::new(Scalar::Float64, Operation::Call(part), [value.clone()])
        };
        let turns = |side: usize| are_imaginary[side] && self.block.operands[side].is_conjugated;
        let mut factor = part(&operands[6], right);
        if (left && right) ^ turns(0) ^ turns(1) {
            factor = Value::new(factor.ty, Operation::Neg, [factor]);
        }
        let sums = operands[..4].iter().map(|sum| part(sum, left != right));
        let rows = operands[4..6].iter().map(|row| part(row, left));
        self.code.push(self.opcode.on(sums.chain(rows).chain([factor]).collect::<Vec<_>>()));
    }

    fn register(
        &mut self,
        side: usize,
        place: usize,
        product: usize,
        term: usize,
    ) -> Result<Value> {
        let (block, operand) = (self.block, &self.block.operands[side]);
        let key = (side, place, operand.products[product], term);
        if let Some(register) = self.loaded.get(&key) {
            return Ok(register.clone());
        }
        let terms = &operand.terms[term..];
        let own_terms = block.lane(0) * (terms[self.packed] - terms[0]) + terms[0];
        let first = block.simplified(&self.places[side][place] + own_terms + key.2)?;
        let mut value = load(block, operand, first, terms[1] - terms[0])?;
        if side == 0 && operand.array.dtype == Some(Scalar::Complex128.into()) {
            // An instruction takes two rows in adjacent registers. `ptxas` moves the parts of a load there
            // for each use, but puts the result of an addition there once.
            value = Value::new(value.ty, Operation::Sum, [value, Value::integer(block.ty, 0)]);
        }
        let wish = format!("{}_{}", ["left", "right"][side], self.loaded.len());
        let name = block.at.lowerer.own_name(&wish);
        let register = Value::variable(value.ty, name);
        self.code.push(Stmt::Let { name, value });
        self.loaded.insert(key, register.clone());
        Ok(register)
    }
}

/// Whether the lanes of a quad, each with `packed` of these terms, find theirs at equal distances.
fn steps_evenly(terms: &[i64], packed: usize) -> bool {
    terms.windows(packed + 1).all(|run| run[packed] - run[0] == terms[packed] - terms[0])
}

/// The register with the element at `first`. For halves it also holds the one `distance` further.
fn load(block: &Block, operand: &Operand, first: Aff, distance: i64) -> Result<Value> {
    let element = |position: Aff| block.at.stored(operand.array, Position::from(position));
    let bits =
        |ty, position| Result::<_>::Ok(Value::new(ty, Operation::Aligned, [element(position)?]));
    let swizzle = operand.array.as_temporary().and_then(|temporary| temporary.swizzle);
    let is_word = distance == 1 && is_multiple(&first, 2) && swizzle.is_none_or(|it| it.unit > 1);
    match block.ty {
        Scalar::Float64 | Scalar::Complex128 => Ok(element(first)?.converted(block.ty.into())),
        ty if ty == Scalar::Float32 || is_word => {
            block.at.lowerer.align(operand.array.name, size_of::<u32>() as u32);
            bits(Scalar::UInt32, first)
        }
        _ => {
            let word =
                |op, args: [Value; 2]| Value::new(Scalar::UInt32, Operation::Binary(op), args);
            let half = |position| {
                Result::<_>::Ok(bits(Scalar::UInt16, position)?.converted(Scalar::UInt32.into()))
            };
            let shift = Value::integer(Scalar::UInt32, 16);
            let high = word(BinaryOp::ShiftLeft, [half(&first + distance)?, shift]);
            Ok(word(BinaryOp::BitOr, [half(first)?, high]))
        }
    }
}
