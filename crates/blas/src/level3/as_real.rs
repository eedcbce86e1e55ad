//! Large products in single complex as real ones, for a GPU, whose fastest instructions take only those.
//!
//! The parts of a complex column are a real column of twice the length. With `B` and `C` read so, each
//! column `a` of `A` becomes the two columns `a` and `i a`, and the product takes the same operations.

use super::classes::HUGE;
use super::formulas::{ALIGNED, PAIRED, SCALED};
use super::gemm::Gemm;
use super::{Matrix, copy_kernel};
use crate::catalog::{Family, KernelId, Processor, flag};
use crate::select::{ONE, Sink};
use crate::{Complex64, Precision, Result, Transpose};

/// The further launches pay if no side is shorter than this, and the multiplications are many.
const SHORTEST_SIDE: i64 = 192;
const FEWEST_MULTIPLICATIONS: i64 = 576 * 576 * 576;

/// The diagonals of `C` that a product updates.
#[derive(Clone, Copy)]
pub(super) struct Band {
    pub below: i64,
    pub above: i64,
    pub is_hermitian: bool,
}

impl Gemm {
    #[inline(always)]
    pub fn gains_as_real(&self, processor: Processor) -> bool {
        let [m, n, k] = self.sizes;
        processor == Processor::Gpu
            && self.c.precision == Precision::ComplexSingle
            && m.min(n).min(k) >= SHORTEST_SIDE
            && m.saturating_mul(n).saturating_mul(k) >= FEWEST_MULTIPLICATIONS
    }

    /// Does one product, on all of `C` or on a `band`.
    #[inline(never)]
    pub fn run_as_real(self, band: Option<Band>, sink: &mut impl Sink) -> Result {
        let Gemm { sizes: [m, n, k], alpha, a, b, c, .. } = self;
        let (precision, is_hermitian) = (c.precision, band.is_some_and(|band| band.is_hermitian));
        let copied = if b.op == Transpose::None { 0 } else { k * n };
        sink.with_temporary((2 * m * k + copied) as usize * precision.bytes(), |sink, address| {
            let pairs = Matrix::dense(address, 2 * m, precision);
            let scaling = copy_kernel(a, SCALED);
            for (half, factor) in [(0, alpha), (m, Complex64::new(-alpha.im, alpha.re))] {
                sink.launch(
                    scaling,
                    [m, k, a.stride, pairs.stride],
                    [factor],
                    [a.address, pairs.from(half, 0).address],
                )?;
            }
            let plain = Matrix::dense(pairs.from(0, k).address, k, precision);
            if copied > 0 {
                super::copy([k, n], b, plain, sink)?;
            }
            let beta = if self.beta.im == 0.0 {
                self.beta
            } else {
                self.scale(self.beta, band, sink).map(|()| ONE)?
            };
            let [a, b, c] = [Matrix { stride: m, ..pairs }, if copied > 0 { plain } else { b }, c]
                .map(Matrix::parts);
            let real = Gemm { sizes: [2 * m, n, 2 * k], batch: 1, alpha: ONE, beta, a, b, c };
            let Some(Band { below, above, .. }) = band else { return real.run_plainly(sink) };
            let kernel = KernelId::new(
                Family::RankUpdate,
                c.precision,
                PAIRED | flag(ALIGNED, real.is_aligned()),
                HUGE,
            );
            let sizes = [2 * m, n, 2 * k, a.stride, b.stride, c.stride, below, above];
            sink.launch(kernel, sizes, [ONE, beta], [a.address, b.address, c.address])
        })?;
        // The real parts of the diagonal have not met the imaginary ones, whatever those held.
        let diagonal = Band { below: 0, above: 0, is_hermitian };
        if is_hermitian { self.scale(ONE, Some(diagonal), sink) } else { Ok(()) }
    }

    fn scale(&self, factor: Complex64, band: Option<Band>, sink: &mut impl Sink) -> Result {
        let ([m, n, _], c) = (self.sizes, self.c);
        let Band { below, above, is_hermitian } =
            band.unwrap_or(Band { below: m, above: n, is_hermitian: false });
        let sizes = [m, n, below, above, 1, c.stride, 1, 0, is_hermitian.into()];
        sink.launch(KernelId::new(Family::Scale, c.precision, 0, 0), sizes, [factor], [c.address])
    }
}

impl Matrix {
    /// The real matrix whose columns hold the parts of this one's.
    fn parts(self) -> Matrix {
        Matrix { stride: 2 * self.stride, precision: self.precision.real(), ..self }
    }
}
