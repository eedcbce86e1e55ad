//! `map_contraction`: a sum of products becomes blocks that suit a device's arithmetic.
//!
//! The result is an ordinary kernel. The products run over whole tiles of operands that are padded
//! with zeros, so they need no guards; only the statement that uses the sum keeps its bounds.

mod builder;
mod contraction;
mod gpu;
mod simd;
mod ties;

use serde::{Deserialize, Serialize};
use warpwright_ir::{Callables, Diagnostic, ErrorKind, Kernel, Name, Result};

pub use contraction::{Contraction, Factor};
pub use gpu::LEAST_SPLIT_TERMS;

/// The longest side of a tile.
const LONGEST_TILE: i64 = 1 << 16;

/// The most sums that one lane holds. Each is a statement of the generated code.
const MOST_ACCUMULATORS: i64 = 1024;

/// The options of [`map_contraction`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MapContraction {
    /// The loop that only the left operand depends on.
    pub rows: Name,
    /// The loop that only the right operand depends on. Adjacent lanes run along it.
    pub columns: Name,
    /// What computes a block.
    pub unit: MatrixUnit,
    /// The rows and columns of a group's results, and the terms that it takes at a time.
    pub tile: [i64; 3],
    /// The rows and columns of the results that one lane holds in registers.
    pub registers: [i64; 2],
    /// How many adjacent elements are loaded as one.
    #[serde(default = "one")]
    pub vector: i64,
    /// Where the left operand is read from.
    #[serde(default)]
    pub left: Staging,
    /// Where the right operand is read from.
    #[serde(default)]
    pub right: Staging,
    /// The group axes of the rows and of the columns.
    #[serde(default = "columns_first")]
    pub group_axes: [u8; 2],
    /// How matrix instructions take `float32` operands.
    #[serde(default)]
    pub precision: Precision,
}

/// What computes a block of a contraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MatrixUnit {
    /// A micro-kernel on a CPU's vector registers.
    Simd,
    /// The lanes of a group, each with a tile in registers.
    Lanes,
    /// NVIDIA's `mma.sync`, from compute capability 8.0 on. Other devices run it as `lanes`.
    Mma,
    /// NVIDIA's `wgmma`, on compute capability 9.0 through CUDA. Other devices run it as `lanes`.
    Wgmma,
}

/// How matrix instructions take `float32` operands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Precision {
    /// The operands are multiplied as they are.
    #[default]
    Full,
    /// As three `bfloat16` parts each, within the error bound of a plain product on every input.
    Split,
    /// Widened to `float64`, in which they are summed too. So are the parts of `complex64` ones.
    Double,
    /// Rounded to 11 significant bits, which changes the result.
    Tf32,
}

/// Where the products read an operand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Staging {
    /// Where it is.
    Direct,
    /// From a tile that each group copies for itself.
    #[default]
    Local,
    /// From a copy in tile order, which an earlier sub-kernel makes once for all groups.
    Packed,
}

fn one() -> i64 {
    1
}

fn columns_first() -> [u8; 2] {
    [1, 0]
}

impl MapContraction {
    /// Tiles of these sizes, with both operands in local memory and no vectors.
    pub fn new(
        [rows, columns]: [Name; 2],
        unit: MatrixUnit,
        tile: [i64; 3],
        registers: [i64; 2],
    ) -> MapContraction {
        MapContraction {
            rows,
            columns,
            unit,
            tile,
            registers,
            vector: one(),
            left: Staging::default(),
            right: Staging::default(),
            group_axes: columns_first(),
            precision: Precision::default(),
        }
    }

    fn staging(&self) -> [Staging; 2] {
        [self.left, self.right]
    }

    fn check_sizes(&self) -> Result<()> {
        let mut sizes = self.tile.iter().chain(&self.registers).chain([&self.vector]);
        if let Some(size) = sizes.find(|size| !(1..=LONGEST_TILE).contains(size)) {
            let message = format!("the sizes of a tile are from 1 to {LONGEST_TILE}, not {size}");
            return Err(Diagnostic::new(ErrorKind::Value, message));
        }
        if self.registers[0] * self.registers[1] > MOST_ACCUMULATORS {
            let message = format!("a lane can hold at most {MOST_ACCUMULATORS} results");
            return Err(Diagnostic::new(ErrorKind::Limit, message).help("lower `registers`"));
        }
        if self.precision != Precision::Full
            && matches!(self.unit, MatrixUnit::Simd | MatrixUnit::Lanes)
        {
            let message = "only the units \"mma\" and \"wgmma\" have a choice of `precision`";
            return Err(Diagnostic::new(ErrorKind::Value, message));
        }
        if self.group_axes[0] == self.group_axes[1] {
            return Err(Diagnostic::new(ErrorKind::Value, "the two `group_axes` must differ"));
        }
        require_multiple(("the tile's rows", self.tile[0]), ("a lane's", self.registers[0]))?;
        require_multiple(("the tile's columns", self.tile[1]), ("a lane's", self.registers[1]))?;
        require_multiple(("a lane's columns", self.registers[1]), ("the vector", self.vector))
    }
}

/// Computes the sum that [`Contraction::find`] finds tile by tile, with the tiles as groups.
pub fn map_contraction(
    kernel: &Kernel,
    callables: &Callables,
    step: &MapContraction,
) -> Result<Kernel> {
    step.check_sizes()?;
    let contraction = Contraction::find(kernel, callables, [step.rows, step.columns])?;
    let builder = builder::Builder::new(&contraction, step)?;
    match step.unit {
        MatrixUnit::Simd => simd::build(builder),
        MatrixUnit::Lanes | MatrixUnit::Mma | MatrixUnit::Wgmma => gpu::build(builder),
    }
}

fn require_multiple((whole, size): (&str, i64), (part, divisor): (&str, i64)) -> Result<()> {
    if size % divisor == 0 {
        return Ok(());
    }
    let message = format!("{whole} ({size}) must be a multiple of {part} ({divisor})");
    Err(Diagnostic::new(ErrorKind::Value, message))
}
