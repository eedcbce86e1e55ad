//! Products with a symmetric or Hermitian matrix, and updates of one.

use std::ops::RangeInclusive;

use super::Matrix;
use super::as_real::Band;
use super::formulas::{COPY_CLASSES, copy_class};
use super::gemm::Gemm;
use crate::catalog::{Definition, Family, Formula, KernelId, Processor};
use crate::level2::scaled;
use crate::select::{ONE, Sink, ZERO};
use crate::{Call, Operand, Order, Result, Routine, Side, Transpose, Uplo};

/// A matrix is written out in panels of at most this many elements, or else of this many columns.
const PANEL_ELEMENTS: i64 = 1 << 24;
const FEWEST_PANEL_COLUMNS: i64 = 256;
/// A smaller triangle has too few of the largest tiles to fill a GPU.
const SHORTEST_AS_REAL: i64 = 1280;
/// Past this order, and this many times the number of vectors, writing a matrix out would cost the CPU as much
/// as the product.
const LARGEST_WHOLE: i64 = 128;
const ORDER_PER_VECTOR: i64 = 8;
/// The orders for which the CPU adds a whole product to its transpose, if they are few beside the terms.
const SYMMETRIZED_ORDERS: RangeInclusive<i64> = 5..=2048;

/// `symm` and `hemm`: writes out the whole of `A`, and multiplies by that.
#[inline(never)]
pub(super) fn multiply(call: &Call, sink: &mut impl Sink) -> Result {
    let Call { m, n, alpha, precision, .. } = *call;
    let [a, b, c] = [call.a, call.b, call.c].map(|it| Matrix::of(it, Transpose::None, precision));
    let (order, vectors) = if call.side == Side::Left { (m, n) } else { (n, m) };
    if sink.processor() == Processor::Host
        && order > LARGEST_WHOLE
        && order / ORDER_PER_VECTOR >= vectors
    {
        return multiply_by_halves(call, order, sink);
    }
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
            sink.launch(
                kernel,
                [order, columns, first, a.stride],
                [],
                [a.address, a.address, address],
            )?;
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

/// Takes the two blocks on the diagonal in turn, and then the stored one beside them as it is and turned.
fn multiply_by_halves(call: &Call, order: i64, sink: &mut impl Sink) -> Result {
    let (Call { m, n, alpha, precision, .. }, is_left) = (*call, call.side == Side::Left);
    let half = order / LARGEST_WHOLE * (LARGEST_WHOLE / 2);
    let part = |first: i64, length: i64| {
        let moved =
            |it: Operand, step: i64| Operand { offset: it.offset + (first * step) as u64, ..it };
        let [b, c] = [call.b, call.c].map(|it| moved(it, if is_left { 1 } else { it.stride }));
        let (m, n) = if is_left { (length, n) } else { (m, length) };
        Call { m, n, a: moved(call.a, call.a.stride + 1), b, c, ..*call }
    };
    let (first, second) = (part(0, half), part(half, order - half));
    multiply(&first, sink)?;
    multiply(&second, sink)?;

    let plain = |operand| Matrix::of(operand, Transpose::None, precision);
    let op = if call.routine == Routine::Hemm { Transpose::Conjugate } else { Transpose::Plain };
    let mut triangle = [plain(call.a), Matrix { op, ..plain(call.a) }];
    triangle.rotate_left((call.uplo == Uplo::Upper).into());
    let [below, above] = [triangle[0].from(half, 0), triangle[1].from(0, half)];
    for (to, from, left, right) in
        [(&second, &first, below, above), (&first, &second, above, below)]
    {
        let (terms, a, b) =
            if is_left { (from.m, left, plain(from.b)) } else { (from.n, plain(from.b), right) };
        Gemm { sizes: [to.m, to.n, terms], batch: 1, alpha, beta: ONE, a, b, c: plain(to.c) }
            .run(sink)?;
    }
    Ok(())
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
    let product = |left, right, alpha, beta| {
        let (a, b) = (Matrix::of(left, ops[0], precision), Matrix::of(right, ops[1], precision));
        Gemm { sizes: [n, n, k], batch: 1, alpha, beta, a, b, c }
    };
    let band = Band { below, above, is_hermitian };
    if matches!(routine, Routine::Syrk | Routine::Herk) {
        return update_band(product(call.a, call.a, call.alpha, beta), band, sink);
    }
    let mut factors = [call.alpha, if is_hermitian { call.alpha.conj() } else { call.alpha }];
    factors.rotate_left(is_row_major.into());
    let first = product(call.a, call.b, factors[0], beta);
    if sink.processor() == Processor::Host && SYMMETRIZED_ORDERS.contains(&n) && n / 8 <= k {
        return add_with_transpose(first, band, sink);
    }
    update_band(first, band, sink)?;
    update_band(product(call.b, call.a, factors[1], ONE), band, sink)
}

/// The second product of a rank-2k update is the transpose of the first. One whole product has as many terms
/// as two triangles, but copies its operands once and wastes no blocks on the diagonal.
fn add_with_transpose(product: Gemm, band: Band, sink: &mut impl Sink) -> Result {
    let Gemm { sizes: [n, ..], beta, c, .. } = product;
    let class = copy_class(n * n, sink.processor());
    let kernel = KernelId::new(Family::Symmetrize, c.precision, band.is_hermitian.into(), class);
    sink.with_temporary((n * n) as usize * c.precision.bytes(), |sink, address| {
        Gemm { beta: ZERO, c: Matrix::dense(address, n, c.precision), ..product }.run(sink)?;
        let sizes = [n, n, c.stride, band.below, band.above];
        sink.launch(kernel, sizes, [beta], [address, address, c.address])
    })
}

/// `C = A + Aᵀ + beta C` on a band, or the same with `Aᴴ`. `again` is `a` too.
pub(crate) static SYMMETRIZE: Formula = Formula {
    name: "symmetrize",
    flags: &["hermitian"],
    classes: COPY_CLASSES,
    define: |id, processor| {
        let body = match id.has(1) {
            true => format!(
                "for j, i\n <> new = a[i, j] + conj(again[j, i]) + {}\n c[i, j] = real(new) if i == j else new\n end",
                scaled("(real(c[i, j]) if i == j else c[i, j])")
            ),
            false => format!("c[i, j] = a[i, j] + again[j, i] + {}", scaled("c[i, j]")),
        };
        let (domain, dtype) =
            ("{[j, i]: 0 <= j, i < n and -ku <= i - j <= kl}", id.precision.scalar());
        let definition = Definition::new(&[domain], &body, "n lda ldc kl ku")
            .numbers("beta", dtype)
            .array("a", dtype, "n, n", "1, lda")
            .array("again", dtype, "n, n", "1, lda")
            .array("c", dtype, "n, n", "1, ldc");
        (processor == Processor::Host && (id.precision.is_complex() || !id.has(1)))
            .then_some(definition)
    },
};

fn update_band(product: Gemm, band: Band, sink: &mut impl Sink) -> Result {
    let (Gemm { sizes: [m, n, k], a, b, c, .. }, processor) = (product, sink.processor());
    let class = product.triangle_class(processor);
    // A real product has twice the terms.
    let doubled = Gemm { sizes: [1, 1, k.saturating_mul(2)], ..product };
    if let Some(axis) = doubled.overlong_axis(class, processor) {
        return product.halves(axis).into_iter().try_for_each(|half| update_band(half, band, sink));
    }
    if product.gains_as_real(processor) && n >= SHORTEST_AS_REAL {
        return product.run_as_real(Some(band), sink);
    }
    let sizes = [m, n, k, a.stride, b.stride, c.stride, band.below, band.above];
    product.launch(Family::RankUpdate, class, sizes, sink)
}
