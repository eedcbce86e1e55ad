//! Which lane holds which sums, for each unit.

use warpwright_ir::LoopTag::{self, Ilp, Lane, Vector};
use warpwright_ir::{Diagnostic, ErrorKind, MatrixInstruction, Result, Scalar, Type};

use super::tile::Tile;
use super::{Block, split};
use crate::matrix::builder::{Builder, Digit};
use crate::matrix::{MatrixUnit, Precision, Staging, require_multiple};

/// The most columns of one `wgmma`.
const WIDEST_GROUP_TILE: i64 = 256;

/// What a digit's loop is called, its length and its tag.
type Place = (&'static str, i64, LoopTag);

pub(super) struct Layout {
    pub instruction: Option<MatrixInstruction>,
    pub sum_type: Type,
    pub tiles: [Tile; 2],
    /// The digits of a row and of a column, the most significant first.
    digits: [Vec<Place>; 2],
}

impl Layout {
    pub fn new(builder: &Builder) -> Result<Layout> {
        let step = builder.step;
        let instruction = match step.unit {
            MatrixUnit::Mma => MatrixInstruction::Mma,
            MatrixUnit::Wgmma => MatrixInstruction::Wgmma,
            _ => return Ok(Layout::of_lanes(builder)),
        };
        let ty = operand_type(builder)?;
        check_instruction(builder, instruction, ty)?;
        let [rows, columns] = step.registers;
        let [down, across] = lanes(builder);
        let digits = match instruction {
            MatrixInstruction::Mma => [
                vec![("reg", rows, Ilp), ("lane", down, Lane(1))],
                vec![
                    ("reg", columns / 2, Ilp),
                    ("subgroup", across / 4, Lane(2)),
                    ("lane", 4, Lane(0)),
                    ("vec", 2, Ilp),
                ],
            ],
            MatrixInstruction::Wgmma => [
                vec![
                    ("reg", rows / 2, Ilp),
                    ("subgroup", down / 8, Lane(2)),
                    ("half", 2, Ilp),
                    ("lane", 8, Lane(1)),
                ],
                vec![("reg", columns / 2, Ilp), ("lane", 4, Lane(0)), ("vec", 2, Ilp)],
            ],
        };
        let tiles = [0, 1].map(|side| Tile::for_instruction(builder, side, instruction, ty));
        Ok(Layout { instruction: Some(instruction), sum_type: sum_type(builder), tiles, digits })
    }

    fn of_lanes(builder: &Builder) -> Layout {
        let step = builder.step;
        let tiles = [0, 1].map(|side| Tile::for_lanes(builder, side));
        let digits = [0, 1].map(|side| {
            // A lane's vectors lie along the tile's rows in memory, which may be the depth.
            let has_vectors =
                !tiles[side].has_adjacent_terms() && step.registers[side] % step.vector == 0;
            let vector = if has_vectors { step.vector } else { 1 };
            let lane = ("lane", lanes(builder)[side], Lane(1 - side as u8));
            vec![("reg", step.registers[side] / vector, Ilp), lane, ("vec", vector, Ilp)]
        });
        Layout { instruction: None, sum_type: sum_type(builder), tiles, digits }
    }

    /// The digits of the statement that uses the sums. It takes adjacent columns as a vector.
    pub fn results(&self, builder: &mut Builder) -> Block {
        let mut block = self.named(builder, "", Builder::digit);
        let is_vector =
            |digit: &&mut Digit| digit.length > 1 && digit.length == builder.step.vector;
        if let Some(last) = block[1].last_mut().filter(is_vector) {
            last.tag = Some(Vector);
        }
        block
    }

    /// Loops over all sums of a tile.
    pub fn block(&self, builder: &mut Builder) -> Block {
        self.named(builder, "_sum", Builder::whole)
    }

    /// The length of each lane axis.
    pub fn lanes(&self) -> Vec<i64> {
        let length =
            |axis| self.digits.iter().flatten().find(|it| it.2 == Lane(axis)).map(|it| it.1);
        (0..).map_while(length).collect()
    }

    fn named<'a>(
        &self,
        builder: &mut Builder<'a>,
        label: &str,
        make: fn(&mut Builder<'a>, &str, i64, LoopTag) -> Digit,
    ) -> Block {
        [0, 1].map(|side| {
            let own = builder.factor(side).own;
            let digit = |&(role, length, tag): &Place| {
                make(builder, &format!("{own}{label}_{role}"), length, tag)
            };
            self.digits[side].iter().map(digit).collect()
        })
    }
}

/// The lanes along the rows and along the columns.
fn lanes(builder: &Builder) -> [i64; 2] {
    [0, 1].map(|side| builder.step.tile[side] / builder.step.registers[side])
}

fn sum_type(builder: &Builder) -> Type {
    let ty = builder.contraction.accumulator_type;
    match builder.step.precision {
        Precision::Double if ty == Scalar::Complex64.into() => Scalar::Complex128.into(),
        Precision::Double => Scalar::Float64.into(),
        _ => ty,
    }
}

/// The type of a matrix unit's tiles.
fn operand_type(builder: &Builder) -> Result<Scalar> {
    let (contraction, precision) = (builder.contraction, builder.step.precision);
    let refusal = |message: String, help| Err(Diagnostic::new(ErrorKind::Type, message).help(help));
    match (contraction.operand_type(), precision) {
        (Some(Scalar::Float32), Precision::Split) => Ok(Scalar::BFloat16),
        (Some(ty @ Scalar::Float32), Precision::Tf32 | Precision::Double) => Ok(ty),
        (Some(Scalar::Float32), Precision::Full) => refusal(
            "no matrix instruction multiplies float32 as it is".into(),
            "choose the precision \"split\" or \"double\", which keep all bits, or \"tf32\", which keeps 11",
        ),
        (Some(ty @ Scalar::Complex64), Precision::Double) => Ok(ty),
        (Some(Scalar::Complex64), _) => refusal(
            "matrix instructions multiply complex64 only in complex128".into(),
            "choose the precision \"double\"",
        ),
        (Some(ty), Precision::Full) => Ok(ty),
        (Some(ty), _) => {
            refusal(format!("only float32 has a choice of precision, not {ty}"), "leave it out")
        }
        (None, _) => {
            let (product, sum) = (contraction.product_type, contraction.accumulator_type);
            let message =
                format!("no matrix instruction adds products of {product} to a sum of {sum}");
            refusal(message, "use the unit \"lanes\"")
        }
    }
}

fn check_instruction(builder: &Builder, instruction: MatrixInstruction, ty: Scalar) -> Result<()> {
    let (step, [down, across]) = (builder.step, lanes(builder));
    let refusal = |message: &str| Err(Diagnostic::new(ErrorKind::Value, message.to_owned()));
    if step.staging().contains(&Staging::Direct) {
        return refusal(
            "matrix instructions read their operands from \"local\" or \"packed\" tiles",
        );
    } else if step.vector > 2 {
        return refusal(
            "with matrix instructions a lane has pairs of columns, so `vector` is 1 or 2",
        );
    }
    require_multiple(("a lane's rows", step.registers[0]), ("an instruction's", 2))?;
    require_multiple(("a lane's columns", step.registers[1]), ("an instruction's", 2))?;
    let terms = (32 / ty.size() as i64).max(4);
    require_multiple(("the tile's terms", step.tile[2]), ("an instruction's", terms))?;
    if step.precision == Precision::Split {
        split::check_depth(builder)?;
    }
    if instruction == MatrixInstruction::Mma {
        require_multiple(("the lanes along the columns", across), ("a sub-group's", 4))?;
        return require_multiple(("the lanes along the rows", down), ("a sub-group's", 8));
    }
    if sum_type(builder) != Scalar::Float32.into() {
        return refusal("the unit \"wgmma\" has no float64: use \"mma\"");
    } else if across != 4 || step.tile[1] > WIDEST_GROUP_TILE {
        return refusal(
            "a tile of \"wgmma\" has at most 256 columns, and a lane holds a quarter of them",
        );
    }
    require_multiple(("the lanes along the rows", down), ("four sub-groups'", 32))
}
