//! Products with a symmetric or Hermitian matrix, and updates of one.

use super::Matrix;
use super::as_real::Band;
use super::formulas::copy_class;
use super::gemm::Gemm;
use crate::catalog::{Family, KernelId};
use crate::select::{ONE, Sink};
use crate::{Call, Order, Result, Routine, Side, Transpose, Uplo};

/// A matrix is written out in panels of at most this many elements, or else of this many columns.
const PANEL_ELEMENTS: i64 = 1 << 24;
const FEWEST_PANEL_COLUMNS: i64 = 256;

/// `symm` and `hemm`: writes out the whole of `A`, and multiplies by that.
#[inline(never)]
pub(super) fn multiply(call: &Call, sink: &mut impl Sink) -> Result {
    let Call { m, n, alpha, precision, .. } = *call;
    let [a, b, c] = [call.a, call.b, call.c].map(|it| Matrix::of(it, Transpose::None, precision));
    let order = if call.side == Side::Left { m } else { n };
    let width = (PANEL_ELEMENTS / order).max(FEWEST_PANEL_COLUMNS).min(order);
    let variant = u8::from(call.uplo == Uplo::Upper) | u8::from(call.routine == Routine::Hemm) << 1;
    let kernel = KernelId::new(
        Family::Mirror,
        precision,
        variant,
        copy_class(order * width, sink.processor()),
    );
    sink.with_temporary((order * width) as usize * precision.bytes(), |sink, address| {
        let panel = Matrix::dense(address, order, precision);
        for first in (0..order).step_by(width as usize) {
            let columns = width.min(order - first);
            sink.launch(kernel, [order, columns, first, a.stride], [], [a.address, address])?;
            let (sizes, a, b, c, beta) = match call.side {
                Side::Left => {
                    let beta = if first == 0 { call.beta } else { ONE };
                    ([m, n, columns], panel, b.from(first, 0), c, beta)
                }
                Side::Right => ([m, columns, n], b, panel, c.from(0, first), call.beta),
            };
            Gemm { sizes, batch: 1, alpha, beta, a, b, c }.run(sink)?;
        }
        Ok(())
    })
}

/// `syrk`, `herk`, `syr2k` and `her2k`: one or two products, of which only a triangle is computed.
#[inline(never)]
pub(super) fn update(call: &Call, sink: &mut impl Sink) -> Result {
    let Call { routine, n, k, beta, precision, .. } = *call;
    let (is_row_major, is_hermitian) =
        (call.order == Order::RowMajor, matches!(routine, Routine::Herk | Routine::Her2k));
    let across = if is_hermitian { Transpose::Conjugate } else { Transpose::Plain };
    let ops = match (call.transa == Transpose::None) != is_row_major {
        true => [Transpose::None, across],
        false => [across, Transpose::None],
    };
    let [below, above] = if (call.uplo == Uplo::Upper) != is_row_major { [0, n] } else { [n, 0] };
    let c = Matrix::of(call.c, Transpose::None, precision);
    let mut add = |left, right, alpha, beta| {
        let (a, b) = (Matrix::of(left, ops[0], precision), Matrix::of(right, ops[1], precision));
        let product = Gemm { sizes: [n, n, k], batch: 1, alpha, beta, a, b, c };
        if product.gains_as_real(sink.processor()) {
            return product.run_as_real(Some(Band { below, above, is_hermitian }), sink);
        }
        let sizes = [n, n, k, a.stride, b.stride, c.stride, below, above];
        product.launch(Family::RankUpdate, product.square_class(sink.processor()), sizes, sink)
    };
    if matches!(routine, Routine::Syrk | Routine::Herk) {
        return add(call.a, call.a, call.alpha, beta);
    }
    let mut factors = [call.alpha, if is_hermitian { call.alpha.conj() } else { call.alpha }];
    factors.rotate_left(is_row_major.into());
    add(call.a, call.b, factors[0], beta)?;
    add(call.b, call.a, factors[1], ONE)
}
