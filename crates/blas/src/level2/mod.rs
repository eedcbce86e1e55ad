//! Level 2: which kernels do each routine on a matrix and vectors.
//!
//! Every matrix becomes a column-major [`Band`], so that one kernel serves all three storages.

mod band;
mod classes;
mod eliminate;
mod product;
mod scale;
mod solve;
mod symmetric;
mod text;
mod tiles;
mod update;

use band::Band;
pub(crate) use eliminate::{Blocks, ELIMINATE, LAY_OUT};
pub(crate) use product::PRODUCT;
use product::Product;
pub(crate) use scale::{SCALE, scale_output};
pub(crate) use solve::SOLVE;
pub(crate) use symmetric::{GATHER, SYMMETRIC_PRODUCT};
pub(crate) use text::{conjugated, scaled};
pub(crate) use tiles::SYMMETRIC_TILES;
pub(crate) use update::UPDATE;

use crate::catalog::Processor;
use crate::select::{ONE, Sink, Vector, ZERO};
use crate::{Call, Diag, Order, Result, Routine, Side, Transpose, level1};

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn plan(call: &Call, sink: &mut impl Sink) -> Result {
    use Routine::*;
    let Call { routine, precision, alpha, beta, m, n, .. } = *call;
    let (band, is_row_major) = (Band::of(call), call.order == Order::RowMajor);
    let is_transposed = (call.transa != Transpose::None) != is_row_major;
    let is_conjugated = call.transa == Transpose::Conjugate && precision.is_complex();
    let matrix = Op { band, is_transposed, is_conjugated };
    let (x, y) = (Vector::of(call.x, n, precision), Vector::of(call.y, n, precision));
    match routine {
        Gemv | Gbmv => {
            let (outputs, inputs) = if call.transa == Transpose::None { (m, n) } else { (n, m) };
            let (x, y) =
                (Vector::of(call.x, inputs, precision), Vector::of(call.y, outputs, precision));
            Product { matrix, alpha, x, beta, y }.general(sink)
        }
        Symv | Sbmv | Spmv => {
            let is_conjugated = is_row_major && precision.is_complex();
            let matrix = Op { band, is_transposed: false, is_conjugated };
            Product { matrix, alpha, x, beta, y }.symmetric(sink)
        }
        Trmv | Tbmv | Tpmv => multiply_in_place(matrix, call.diag, x, sink),
        Trsv | Tbsv | Tpsv => solve::solve(matrix, call.diag, x, sink),
        _ => update::update(call, band, sink),
    }
}

/// A band as an operand: `op(A)`.
#[derive(Clone, Copy)]
pub(crate) struct Op {
    band: Band,
    is_transposed: bool,
    is_conjugated: bool,
}

impl Op {
    /// What a column-major `trsm` applies to each column of `B`, or from the right to each row.
    pub fn of_solve(call: &Call) -> Op {
        let is_right = call.side == Side::Right;
        let n = if is_right { call.n } else { call.m };
        Op {
            band: Band::of(&Call { n, order: Order::ColumnMajor, ..*call }),
            is_transposed: (call.transa != Transpose::None) != is_right,
            is_conjugated: call.transa == Transpose::Conjugate && call.precision.is_complex(),
        }
    }
}

/// Multiplies a copy of `x` by a triangle. What `x` holds already stands for a unit diagonal.
#[cfg_attr(not(debug_assertions), inline(always))]
fn multiply_in_place(matrix: Op, diag: Diag, x: Vector, sink: &mut impl Sink) -> Result {
    let (band, beta) = match diag {
        Diag::Unit => (matrix.band.without_diagonal(), ONE),
        Diag::NonUnit => (matrix.band, ZERO),
    };
    with_copy(
        x,
        sink,
        #[cfg_attr(not(debug_assertions), inline(always))]
        |sink, copy| {
            Product { matrix: Op { band, ..matrix }, alpha: ONE, x: copy, beta, y: x }.general(sink)
        },
    )
}

/// Lends `action` a copy of `x` whose elements are neighbours.
#[cfg_attr(not(debug_assertions), inline(always))]
fn with_copy<S: Sink>(
    x: Vector,
    sink: &mut S,
    action: impl FnOnce(&mut S, Vector) -> Result,
) -> Result {
    sink.with_temporary(
        x.bytes(),
        #[cfg_attr(not(debug_assertions), inline(always))]
        |sink, address| {
            let copy = Vector { address, stride: 1, ..x };
            level1::copy(x, copy, sink)?;
            action(sink, copy)
        },
    )
}

/// Lends `action` the vector `x` as a CPU's vectorized kernels need it along a column: without gaps.
/// `action` may change it if `is_written`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn along_columns<S: Sink>(
    x: Vector,
    is_written: bool,
    sink: &mut S,
    action: impl FnOnce(&mut S, Vector) -> Result,
) -> Result {
    if x.stride == 1 || sink.processor() == Processor::Gpu {
        return action(sink, x);
    }
    with_copy(x, sink, |sink, copy| {
        action(sink, copy)?;
        if is_written { level1::copy(copy, x, sink) } else { Ok(()) }
    })
}
