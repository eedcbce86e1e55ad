//! Level 3: which kernels do each routine on matrices.
//!
//! A row-major call becomes the column-major one on the transposes. Nearly all of each routine's
//! work is then done by `gemm`.

mod as_real;
mod as_vector;
mod classes;
mod diagonal;
mod formulas;
mod gemm;
mod symmetric;
mod triangular;

pub(crate) use diagonal::TRIANGULAR_PRODUCT;
pub(crate) use formulas::{
    BATCHED_GEMM, COPY_MATRIX, GEMM, MIRROR, RANK_UPDATE, SHAPED_GEMM, TRIANGLE,
};
pub(crate) use symmetric::SYMMETRIZE;

use crate::catalog::{Family, KernelId, flag};
use crate::select::{Sink, advanced};
use crate::{Address, Call, Operand, Order, Precision, Result, Routine, Side, Transpose};

/// The launches of a call that has products to add: no size is zero, and neither is `alpha`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn plan(call: &Call, sink: &mut impl Sink) -> Result {
    use Routine::*;
    match call.routine {
        Gemm | GemmBatched => gemm::Gemm::of(call).run(sink),
        // Only a copy leaves this function, so that an inlined call need not be stored.
        Syrk | Herk | Syr2k | Her2k => symmetric::update(&{ *call }, sink),
        Symm | Hemm => symmetric::multiply(&on_columns(call), sink),
        _ => triangular::plan(&on_columns(call), sink),
    }
}

/// A call whose square `A` multiplies from one side, in column-major order.
#[inline]
fn on_columns(call: &Call) -> Call {
    if call.order == Order::ColumnMajor {
        return *call;
    }
    let side = if call.side == Side::Left { Side::Right } else { Side::Left };
    Call { side, uplo: call.uplo.flipped(), m: call.n, n: call.m, ..*call }
}

fn copy([rows, columns]: [i64; 2], from: Matrix, to: Matrix, sink: &mut impl Sink) -> Result {
    let class = formulas::copy_class(rows * columns, sink.processor());
    sink.launch(
        KernelId { class, ..copy_kernel(from, 0) },
        [rows, columns, from.stride, to.stride],
        [],
        [from.address, to.address],
    )
}

fn copy_kernel(from: Matrix, flags: u8) -> KernelId {
    KernelId::new(Family::CopyMatrix, from.precision, from.flags() | flags, formulas::SPREAD_COPY)
}

/// `op` of a column-major matrix, or of each in a batch.
#[derive(Clone, Copy)]
struct Matrix {
    address: Address,
    stride: i64,
    batch_stride: i64,
    op: Transpose,
    precision: Precision,
}

impl Matrix {
    #[inline]
    fn of(operand: Operand, op: Transpose, precision: Precision) -> Matrix {
        let Operand { stride, batch_stride, .. } = operand;
        let op = if op == Transpose::Conjugate && !precision.is_complex() {
            Transpose::Plain
        } else {
            op
        };
        Matrix { address: operand.start(precision.bytes()), stride, batch_stride, op, precision }
    }

    /// A matrix of the library's own.
    #[inline]
    fn dense(address: Address, rows: i64, precision: Precision) -> Matrix {
        Matrix { address, stride: rows, batch_stride: 0, op: Transpose::None, precision }
    }

    /// The distances to the next row and to the next column.
    #[inline]
    fn steps(self) -> [i64; 2] {
        if self.op == Transpose::None { [1, self.stride] } else { [self.stride, 1] }
    }

    /// The part from this row and this column on.
    #[inline]
    fn from(self, row: i64, column: i64) -> Matrix {
        let [down, across] = self.steps();
        self.advanced(row * down + column * across)
    }

    #[inline]
    fn advanced(self, count: i64) -> Matrix {
        Matrix { address: advanced(self.address, count, self.precision), ..self }
    }

    /// Its two bits of a product's variant.
    #[inline]
    fn flags(self) -> u8 {
        flag(formulas::TRANSPOSED, self.op != Transpose::None)
            | flag(formulas::CONJUGATED, self.op == Transpose::Conjugate)
    }
}
