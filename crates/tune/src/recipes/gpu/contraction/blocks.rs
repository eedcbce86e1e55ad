//! The tiles that each unit offers, with their speeds on a full compute unit.

use warpwright_ir::{Scalar, Target};
use warpwright_runtime::device::setting;
use warpwright_transform::MatrixUnit::{self, Lanes, Mma, Wgmma};
use warpwright_transform::{LEAST_SPLIT_TERMS, Precision};

use crate::{ContractionForm, Machine};

/// A tile and the way in which a group computes it.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Block {
    pub unit: MatrixUnit,
    pub precision: Precision,
    pub tile: [i64; 3],
    pub registers: [i64; 2],
    /// The stages that it likes, if local memory has room.
    pub stages: u8,
    /// Thousands of multiply-adds in a microsecond on one of an H100's compute units. On other
    /// GPUs only the ratios count.
    pub speed: i64,
}

/// A tile, a lane's registers, the stages and the speed.
type Row = ([i64; 3], [i64; 2], u8, i64);

const LANES: &[Row] = &[
    ([128, 128, 16], [8, 8], 3, 165),
    ([128, 64, 16], [8, 4], 3, 145),
    ([64, 64, 16], [4, 4], 3, 120),
    ([128, 32, 32], [8, 4], 3, 125),
    ([32, 128, 32], [4, 8], 3, 125),
    ([128, 16, 16], [4, 4], 3, 100),
    ([16, 128, 16], [4, 4], 3, 100),
    ([32, 32, 32], [4, 4], 4, 95),
    ([16, 32, 32], [2, 2], 4, 50),
    ([16, 16, 16], [2, 2], 3, 35),
];

const DOUBLE: &[Row] = &[
    ([128, 128, 32], [8, 8], 3, 230),
    ([64, 64, 16], [4, 8], 3, 195),
    ([128, 32, 16], [4, 8], 3, 170),
    ([32, 128, 16], [4, 8], 3, 170),
    ([32, 32, 32], [2, 4], 3, 120),
    ([128, 16, 16], [4, 4], 3, 120),
    ([16, 32, 32], [2, 2], 4, 70),
];

const WIDENED: &[Row] = &[
    ([128, 128, 32], [8, 8], 3, 225),
    ([64, 64, 32], [4, 8], 3, 230),
    ([128, 32, 32], [4, 8], 3, 200),
    ([32, 128, 32], [4, 8], 3, 200),
    ([32, 32, 64], [2, 4], 3, 140),
    ([128, 16, 16], [4, 4], 3, 130),
    ([16, 32, 64], [2, 2], 4, 75),
];

const COMPLEX: &[Row] = &[
    ([64, 64, 16], [4, 8], 3, 56),
    ([128, 64, 16], [4, 8], 3, 55),
    ([64, 64, 8], [4, 8], 4, 52),
    ([32, 32, 16], [2, 4], 3, 48),
    ([16, 32, 32], [2, 2], 4, 35),
    ([16, 32, 16], [2, 2], 4, 29),
];

const HALVES: &[Row] = &[
    ([128, 128, 32], [8, 16], 3, 1500),
    ([64, 64, 32], [4, 8], 3, 900),
    ([32, 32, 32], [2, 4], 3, 400),
];

const HALVES_IN_GROUPS: &[Row] = &[
    ([128, 256, 64], [2, 64], 4, 2550),
    ([128, 128, 64], [2, 32], 4, 1800),
    ([64, 128, 64], [2, 32], 4, 1500),
    ([64, 64, 64], [2, 16], 4, 1000),
];

const SPLIT: &[Row] = &[([128, 64, 16], [8, 8], 3, 275), ([64, 64, 16], [4, 8], 3, 220)];

const SPLIT_IN_GROUPS: &[Row] = &[
    ([128, 128, 32], [2, 32], 4, 520),
    ([64, 128, 32], [2, 32], 3, 430),
    ([64, 64, 32], [2, 16], 4, 380),
];

/// The blocks with which `machine` can compute `product`.
pub(super) fn offered(machine: &Machine, product: &ContractionForm) -> Vec<Block> {
    let blocks = |unit, precision, rows: &'static [Row]| {
        rows.iter().map(move |&(tile, registers, stages, speed)| Block {
            unit,
            precision,
            tile,
            registers,
            stages,
            speed,
        })
    };
    let mut all: Vec<Block> = blocks(Lanes, Precision::Full, LANES).collect();
    // A third of the registers may hold sums. Wider numbers take as much longer, and complex ones twice that.
    let sum = product.found.accumulator_type;
    let words = sum.size().unwrap_or(4).div_ceil(4) as i64;
    all.retain(|it| {
        it.registers[0] * it.registers[1] * words <= (machine.vector_registers as i64 / 3).max(64)
    });
    let cost = words << u8::from(sum.as_scalar().is_some_and(Scalar::is_complex));
    all.iter_mut().for_each(|block| block.speed /= cost);

    let is_hopper = machine.compute_capability == Some(90);
    let mut add = |precision, rows, rows_in_groups| {
        all.extend(blocks(Mma, precision, rows));
        let has_groups = is_hopper && machine.target == Target::Cuda;
        all.extend(blocks(Wgmma, precision, rows_in_groups).filter(|_| has_groups));
    };
    match product.found.operand_type().filter(|_| machine.compute_capability >= Some(80)) {
        Some(Scalar::Float64) => add(Precision::Full, DOUBLE, &[]),
        Some(Scalar::Complex128) => add(Precision::Full, COMPLEX, &[]),
        Some(Scalar::Complex64) if is_hopper => add(Precision::Double, COMPLEX, &[]),
        Some(Scalar::Complex64) => {}
        Some(Scalar::Float32) => {
            if may_split(machine) && product.lengths[2] >= LEAST_SPLIT_TERMS {
                add(Precision::Split, SPLIT, SPLIT_IN_GROUPS);
            }
            // Its `float64` units are as fast as its lanes are in `float32`, and need fewer loads.
            if is_hopper {
                add(Precision::Double, WIDENED, &[]);
            }
        }
        Some(_) => add(Precision::Full, HALVES, HALVES_IN_GROUPS),
        None => {}
    }
    all
}

/// Six products pay only on GPUs whose matrix units are many times faster than their lanes.
fn may_split(machine: &Machine) -> bool {
    matches!(machine.compute_capability, Some(80 | 90..=103))
        && setting("WARPWRIGHT_NO_SPLIT").is_none_or(|value| value == "0")
}
