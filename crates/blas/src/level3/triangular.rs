//! `trmm` and `trsm`: one kernel for small blocks on the diagonal, and products for the rest.
//!
//! Each of the 24 forms applies a triangle to independent vectors, the columns or the rows of `B`.
//! Their elements are numbered here so that each depends on earlier ones only.

use std::ops::Range;

use super::classes::{SMALL, TINY};
use super::formulas::{ADJACENT, CONJUGATED, SOLVES, SPREAD_TRIANGLE, block_order};
use super::gemm::Gemm;
use super::{Matrix, copy, diagonal};
use crate::catalog::{Family, KernelId, Processor, flag};
use crate::level2::{Blocks, Op};
use crate::select::{ONE, Sink, Vector};
use crate::{Call, Complex64, Diag, Operand, Result, Routine, Side, Transpose, Uplo};

/// The most multiplications on the diagonal for one thread of a CPU.
const MOST_FOR_A_THREAD: i64 = 1 << 18;
/// So few vectors are not worth a SIMD register.
const MOST_TINY: i64 = 4;
/// Nor are columns of this length worth gathering, up to this number of them.
const LARGEST_TINY: [i64; 2] = [12, 256];
/// A CPU transposes `B` unless a side is shorter than this, in parts of about this many elements.
const SHORTEST_TURNED: i64 = 112;
const MOST_TURNED_ELEMENTS: i64 = 1 << 22;

struct Triangle<'c> {
    call: &'c Call,
    a: Matrix,
    b: Matrix,
    order: i64,
    vectors: i64,
    /// Whether element zero is the last in memory.
    is_backward: bool,
    /// The order of the blocks on the diagonal.
    block: i64,
    /// Those blocks, if a GPU has laid them out.
    laid_out: Option<Blocks>,
}

#[inline(never)]
pub(super) fn plan(call: &Call, sink: &mut impl Sink) -> Result {
    let Call { m, n, precision, alpha, .. } = *call;
    let (is_left, is_lower) =
        (call.side == Side::Left, (call.uplo == Uplo::Lower) == (call.transa == Transpose::None));
    let (order, vectors) = if is_left { (m, n) } else { (n, m) };
    let has_own_product = sink.processor() == Processor::Host && call.routine == Routine::Trmm;
    if is_left
        && !has_own_product
        && sink.processor() != Processor::Gpu
        && m.min(n) >= SHORTEST_TURNED
    {
        return on_transposes(call, sink);
    }
    let triangle = Triangle {
        call,
        a: Matrix::of(call.a, call.transa, precision),
        b: Matrix::of(call.b, Transpose::None, precision),
        order,
        vectors,
        is_backward: is_left != is_lower,
        block: block_order(precision, sink.processor())
            << u8::from(has_own_product && !precision.is_complex()),
        laid_out: None,
    };
    match call.routine {
        Routine::Trsm if sink.processor() == Processor::Gpu && order > triangle.block => {
            Blocks::with(Op::of_solve(call), call.diag, sink, |sink, blocks| {
                Triangle { block: Blocks::order(vectors), laid_out: Some(blocks), ..triangle }
                    .solve(0..order, alpha, sink)
            })
        }
        Routine::Trsm => triangle.solve(0..order, alpha, sink),
        _ if has_own_product => triangle.multiply(0..order, sink),
        _ => triangle.multiply_from_copy(sink),
    }
}

/// A CPU's vectors run across the columns of `B`, so it applies the triangle from the right to `Bᵀ` or `Bᴴ`.
fn on_transposes(call: &Call, sink: &mut impl Sink) -> Result {
    let Call { m, n, precision, .. } = *call;
    let (transa, op, alpha) = match call.transa {
        Transpose::None => (Transpose::Plain, Transpose::Plain, call.alpha),
        Transpose::Plain => (Transpose::None, Transpose::Plain, call.alpha),
        Transpose::Conjugate => (Transpose::None, Transpose::Conjugate, call.alpha.conj()),
    };
    let width = (MOST_TURNED_ELEMENTS / m).max(1024).min(n);
    // Columns that lie a power of two apart would share a few sets of the cache.
    let line = 64 / precision.bytes() as i64;
    let stride = (((width + line - 1) / line) | 1) * line;
    sink.with_temporary((stride * m) as usize * precision.bytes(), |sink, address| {
        let turned = Operand::new(address, stride);
        (0..n).step_by(width as usize).try_for_each(|first| {
            let part = Operand { offset: call.b.offset + (first * call.b.stride) as u64, ..call.b };
            let (columns, of) =
                (width.min(n - first), |operand, op| Matrix::of(operand, op, precision));
            copy([columns, m], of(part, op), of(turned, Transpose::None), sink)?;
            plan(
                &Call { side: Side::Right, transa, alpha, m: columns, n: m, b: turned, ..*call },
                sink,
            )?;
            copy([m, columns], of(turned, op), of(part, Transpose::None), sink)
        })
    })
}

impl Triangle<'_> {
    fn solve(&self, range: Range<i64>, alpha: Complex64, sink: &mut impl Sink) -> Result {
        let Some((first, second)) = self.halves(&range) else {
            return self.diagonal(range, alpha, sink);
        };
        self.solve(first.clone(), alpha, sink)?;
        Gemm { alpha: -ONE, beta: alpha, ..self.coupling(&second, &first, self.b) }.run(sink)?;
        self.solve(second, ONE, sink)
    }

    /// In place, the later elements go first.
    fn multiply(&self, range: Range<i64>, sink: &mut impl Sink) -> Result {
        let Some((first, second)) = self.halves(&range) else {
            let (first, order) = (self.lowest(&range), range.end - range.start);
            let (sizes, b) = match self.call.side {
                Side::Left => ([order, self.vectors], self.b.from(first, 0)),
                Side::Right => ([self.vectors, order], self.b.from(0, first)),
            };
            return diagonal::multiply(self.call, sizes, [self.a.from(first, first), b], sink);
        };
        self.multiply(second.clone(), sink)?;
        self.coupling(&second, &first, self.b).run(sink)?;
        self.multiply(first, sink)
    }

    /// With a copy to read, no block waits for another. So all blocks of one size share a launch.
    fn multiply_from_copy(&self, sink: &mut impl Sink) -> Result {
        let Call { m, n, precision, alpha, .. } = *self.call;
        if self.order <= self.block {
            return self.diagonal(0..self.order, alpha, sink);
        }
        sink.with_temporary((m * n) as usize * precision.bytes(), |sink, address| {
            let source = Matrix::dense(address, m, precision);
            copy([m, n], self.b, source, sink)?;
            self.diagonal(0..self.order, alpha, sink)?;
            let sizes = std::iter::successors(Some(self.block), |size| Some(2 * size));
            sizes
                .take_while(|&size| size < self.order)
                .try_for_each(|size| self.add_level(size, source, sink))
        })
    }

    /// Adds what the first half of each run of `2*size` elements gives the second.
    fn add_level(&self, size: i64, source: Matrix, sink: &mut impl Sink) -> Result {
        let (batch, run) =
            (self.order / (2 * size), if self.is_backward { -2 * size } else { 2 * size });
        let pair = |start: i64| {
            let second = start + size..self.order.min(start + 2 * size);
            self.coupling(&second, &(start..start + size), source)
        };
        if batch > 0 {
            let mut product = Gemm { batch, ..pair(0) };
            let (triangle, vectors, axis) = match self.call.side {
                Side::Left => (&mut product.a, &mut product.b, 0),
                Side::Right => (&mut product.b, &mut product.a, 1),
            };
            triangle.batch_stride = run * (triangle.stride + 1);
            vectors.batch_stride = run * vectors.steps()[axis];
            product.c.batch_stride = run * product.c.steps()[axis];
            product.run(sink)?;
        }
        let rest = batch * 2 * size;
        if rest + size < self.order { pair(rest).run(sink) } else { Ok(()) }
    }

    /// Two parts, of which the first holds whole blocks, unless `range` is one block.
    fn halves(&self, range: &Range<i64>) -> Option<(Range<i64>, Range<i64>)> {
        let blocks = (range.end - range.start + self.block - 1) / self.block;
        let middle = range.start + (blocks + 1) / 2 * self.block;
        (blocks > 1).then_some((range.start..middle, middle..range.end))
    }

    /// The place in memory of the element of `range` that comes first there.
    fn lowest(&self, range: &Range<i64>) -> i64 {
        if self.is_backward { self.order - range.end } else { range.start }
    }

    /// The product that adds `alpha` times what the elements `sources` of `from` give to `targets`.
    fn coupling(&self, targets: &Range<i64>, sources: &Range<i64>, from: Matrix) -> Gemm {
        let (target, source) = (self.lowest(targets), self.lowest(sources));
        let (results, terms) = (targets.end - targets.start, sources.end - sources.start);
        let (sizes, a, b, c) = match self.call.side {
            Side::Left => (
                [results, self.vectors, terms],
                self.a.from(target, source),
                from.from(source, 0),
                self.b.from(target, 0),
            ),
            Side::Right => (
                [self.vectors, results, terms],
                from.from(0, source),
                self.a.from(source, target),
                self.b.from(0, target),
            ),
        };
        Gemm { sizes, batch: 1, alpha: self.call.alpha, beta: ONE, a, b, c }
    }

    /// Applies each block on the diagonal in `range` to its own elements.
    fn diagonal(&self, range: Range<i64>, alpha: Complex64, sink: &mut impl Sink) -> Result {
        let (call, order) = (self.call, range.end - range.start);
        let (first, sign) =
            if self.is_backward { (self.order - 1 - range.start, -1) } else { (range.start, 1) };
        let ([down, across], is_left) = (self.a.steps(), call.side == Side::Left);
        let (steps, [along, between]) = match is_left {
            true => ([down, across], [1, self.b.stride]),
            false => ([across, down], [self.b.stride, 1]),
        };
        let address = self.b.advanced(first * along).address;
        if let Some(blocks) = self.laid_out {
            let vector =
                Vector { address, stride: sign * along, length: order, precision: call.precision };
            return blocks.solve(range, alpha, vector, [self.vectors, between], sink);
        }
        let class = match sink.processor() {
            Processor::Host if self.vectors <= MOST_TINY => TINY,
            Processor::Host
                if is_left && order <= LARGEST_TINY[0] && self.vectors <= LARGEST_TINY[1] =>
            {
                TINY
            }
            Processor::Host
                if (order * order).saturating_mul(self.vectors) <= 2 * MOST_FOR_A_THREAD =>
            {
                SMALL
            }
            _ => SPREAD_TRIANGLE,
        };
        let variant = flag(CONJUGATED, self.a.op == Transpose::Conjugate)
            | flag(SOLVES, call.routine == Routine::Trsm)
            | flag(ADJACENT, !is_left && class != TINY);
        let is_unit = (call.diag == Diag::Unit).into();
        sink.launch(
            KernelId::new(Family::Triangle, call.precision, variant, class),
            [order, self.vectors, sign * steps[0], sign * steps[1], sign * along, between, is_unit],
            [alpha],
            [self.a.from(first, first).address, address],
        )
    }
}
