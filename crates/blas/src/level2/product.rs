//! Products of a band and a vector.

use super::formulas::{
    BANDED, CONJUGATED, IN_PARTS, LARGE, MEDIUM, MIRRORED, PART_COLUMNS, TINY, TRANSPOSED, UPPER,
};
use super::{Band, Op, along_columns};
use crate::catalog::{Family, KernelId, Processor, flag};
use crate::select::{Sink, Vector, ZERO};
use crate::{Complex64, Result};

/// On the CPU, columns up to this length are over before a vectorized loop has begun.
pub(super) const LONGEST_TINY: i64 = 6;
/// The largest matrix for one thread of a CPU.
const MOST_BYTES_FOR_A_THREAD: i64 = 256 << 10;

/// `y = alpha op(A) x + beta y`
#[derive(Clone, Copy)]
pub(super) struct Product {
    pub matrix: Op,
    pub alpha: Complex64,
    pub x: Vector,
    pub beta: Complex64,
    pub y: Vector,
}

/// The class of a kernel that visits each element of `band` once.
#[inline]
pub(super) fn class_of(band: Band, processor: Processor) -> u8 {
    match processor {
        Processor::Host if band.column_length() <= LONGEST_TINY => TINY,
        Processor::Host if band.bytes() <= MOST_BYTES_FOR_A_THREAD => MEDIUM,
        _ => LARGE,
    }
}

impl Product {
    /// The product with the elements that are stored.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn general(self, sink: &mut impl Sink) -> Result {
        let Op { band, is_transposed, is_conjugated } = self.matrix;
        let variant = flag(TRANSPOSED, is_transposed)
            | flag(CONJUGATED, is_conjugated)
            | flag(BANDED, !band.is_full());
        let kernel = KernelId::new(
            Family::Product,
            band.precision,
            variant,
            class_of(band, sink.processor()),
        );
        if kernel.class == TINY || !is_transposed || self.x.stride == 1 {
            return self.launch(kernel, sink);
        }
        self.launch_without_gaps(kernel, sink)
    }

    /// The product with a triangle and its mirror image.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn symmetric(self, sink: &mut impl Sink) -> Result {
        let Op { band, is_conjugated, .. } = self.matrix;
        let (conjugated, class) =
            (flag(CONJUGATED, is_conjugated), class_of(band, sink.processor()));
        if sink.processor() == Processor::Gpu {
            let variant = conjugated | MIRRORED | flag(UPPER, band.is_upper());
            return self
                .launch(KernelId::new(Family::Product, band.precision, variant, class), sink);
        }
        let strict =
            Product { matrix: Op { band: band.without_diagonal(), ..self.matrix }, ..self };
        let kernel = KernelId::new(Family::SymmetricProduct, band.precision, conjugated, class);
        if class == TINY { strict.launch(kernel, sink) } else { strict.sweep_columns(kernel, sink) }
    }

    /// A CPU reads each column once, and adds to all of `y` meanwhile. So threads each sum a part of the
    /// columns in a vector of their own, which pays only if the columns are nearly as long as that.
    #[inline(never)]
    fn sweep_columns(self, kernel: KernelId, sink: &mut impl Sink) -> Result {
        let (band, n) = (self.matrix.band, self.y.length);
        along_columns(self.x, false, sink, |sink, x| {
            if kernel.class == MEDIUM || n < 4 * PART_COLUMNS || band.column_length() < n / 4 {
                return along_columns(self.y, true, sink, |sink, y| {
                    Product { x, y, ..self }.launch(KernelId { class: MEDIUM, ..kernel }, sink)
                });
            }
            let parts = (n + PART_COLUMNS - 1) / PART_COLUMNS;
            sink.with_temporary(self.y.bytes().saturating_mul(parts as usize), |sink, address| {
                let in_parts = KernelId { variant: kernel.variant | IN_PARTS, ..kernel };
                Product { x, y: Vector { address, stride: 1, ..self.y }, beta: ZERO, ..self }
                    .launch(in_parts, sink)?;
                let gather = KernelId::new(Family::Gather, band.precision, 0, 0);
                sink.launch(
                    gather,
                    [n, parts, self.y.stride],
                    [self.beta],
                    [address, self.y.address],
                )
            })
        })
    }

    #[inline(never)]
    fn launch_without_gaps(self, kernel: KernelId, sink: &mut impl Sink) -> Result {
        along_columns(self.x, false, sink, |sink, x| Product { x, ..self }.launch(kernel, sink))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn launch(self, kernel: KernelId, sink: &mut impl Sink) -> Result {
        let Product { matrix: Op { band, .. }, alpha, x, beta, y } = self;
        sink.launch(
            kernel,
            band.sizes(x.stride, y.stride),
            [alpha, beta],
            [band.address, x.address, y.address],
        )
    }
}
