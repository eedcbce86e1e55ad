//! General products, and the class of each shape.

use super::Matrix;
use super::classes::{
    BATCH, DEEP, HUGE, LARGE, LITTLE, LONG, MEDIUM, MIDDLE, MODEST, SHALLOW, SHORT, SMALL, TALL,
    THIN, TINY, WIDE,
};
use super::formulas::{ALIGNED, ALIGNMENT, BARE, OF_B};
use crate::catalog::{Family, KernelId, Processor, flag};
use crate::select::{ONE, Sink, ZERO};
use crate::{Address, Call, Complex64, Order, Precision, Result, Transpose};

/// No side of a tiny product is longer.
const LONGEST_TINY: i64 = 4;
/// No column of a little one is longer.
const LONGEST_LITTLE: i64 = 32;
/// Or else it has too few columns to pay for a copy of `A`.
const MOST_LITTLE_COLUMNS: i64 = 16;
/// The most work for one thread of a CPU, in multiplications of single precision.
const MOST_FOR_A_THREAD: i64 = 100 * 100 * 100;
/// The most for a product that a thread does whole, in a batch. None takes less time than the least here.
const MOST_IN_A_BATCH: i64 = 128 * 128 * 128;
const LEAST_IN_A_BATCH: i64 = 32 * 32 * 32;
/// The fewest products for which a kernel of their very shape is built.
const FEWEST_SHAPED: i64 = 1024;
/// On the CPU, so many results in all are enough too.
const FEWEST_SHAPED_RESULTS: i64 = 1 << 15;
/// No side of a product in a batch is longer, if the batch is what fills the device.
const LONGEST_IN_BATCH: i64 = KernelId::LONGEST_SIDE as i64;
/// The most results of these classes on a GPU.
const MOST_MEDIUM: i64 = 320 * 320;
const MOST_MIDDLE: i64 = 832 * 832;
const MOST_LARGE: i64 = 1536 * 1536;
/// A side that covers only a part of a GPU's usual tile.
const NARROW: i64 = 48;
/// The most products in one launch, which is the shortest group axis of a GPU.
const MOST_IN_A_LAUNCH: i64 = 65_535;
/// The longest side whose smallest tiles fit that axis.
const LONGEST_IN_A_LAUNCH: i64 = 16 * MOST_IN_A_LAUNCH;
/// With 32-bit indices, an operand has at most so many elements, if it is padded by the largest tile.
/// That leaves room for three parts of each.
const MOST_INDEXED: i64 = 1 << 29;
const LARGEST_TILE: i64 = 128;

/// `C = alpha A B + beta C`, where `A` has `m` rows and `B` has `n` columns.
#[derive(Clone, Copy)]
pub(super) struct Gemm {
    pub sizes: [i64; 3],
    pub batch: i64,
    pub alpha: Complex64,
    pub beta: Complex64,
    pub a: Matrix,
    pub b: Matrix,
    pub c: Matrix,
}

impl Gemm {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn of(call: &Call) -> Gemm {
        let Call { m, n, k, batch, alpha, beta, precision, .. } = *call;
        let a = Matrix::of(call.a, call.transa, precision);
        let b = Matrix::of(call.b, call.transb, precision);
        let c = Matrix::of(call.c, Transpose::None, precision);
        let (sizes, a, b) =
            if call.order == Order::RowMajor { ([n, m, k], b, a) } else { ([m, n, k], a, b) };
        Gemm { sizes, batch, alpha, beta, a, b, c }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn run(self, sink: &mut impl Sink) -> Result {
        if self.batch > 1 {
            return self.run_batch(sink);
        }
        if self.gains_as_real(sink.processor()) {
            return self.run_as_real(None, sink);
        }
        if self.gains_as_vector(sink.processor()) {
            return self.run_as_vector(sink);
        }
        self.run_plainly(sink)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn run_plainly(self, sink: &mut impl Sink) -> Result {
        let (Gemm { sizes: [m, n, k], a, b, c, .. }, class) = (self, self.class(sink.processor()));
        if let Some(axis) = self.overlong_axis(class, sink.processor()) {
            return self.run_in_halves(axis, sink);
        }
        self.launch(Family::Gemm, class, [m, n, k, a.stride, b.stride, c.stride], sink)
    }

    /// The place among its sizes of one that is too long for a GPU's launch. A class that is made for
    /// a long side has it on the long axis.
    #[inline(always)]
    pub fn overlong_axis(&self, class: u8, processor: Processor) -> Option<usize> {
        let is_overlong = |&axis: &usize| {
            self.sizes[axis] > LONGEST_IN_A_LAUNCH && class != [TALL, WIDE, DEEP][axis]
        };
        if processor == Processor::Gpu { (0..3).find(is_overlong) } else { None }
    }

    #[inline(never)]
    fn run_in_halves(self, axis: usize, sink: &mut impl Sink) -> Result {
        self.halves(axis).into_iter().try_for_each(|half| half.run_plainly(sink))
    }

    /// Two products that do this one in turn, each with a part of one of its sizes.
    pub fn halves(self, axis: usize) -> [Gemm; 2] {
        let (mut first, mut rest, mut start) = (self.sizes, self.sizes, [0; 3]);
        start[axis] = self.sizes[axis] / (2 * LARGEST_TILE) * LARGEST_TILE;
        (first[axis], rest[axis]) = (start[axis], self.sizes[axis] - start[axis]);
        let [i, j, l] = start;
        let (a, b, c) = (self.a.from(i, l), self.b.from(l, j), self.c.from(i, j));
        let beta = if l > 0 { ONE } else { self.beta };
        [Gemm { sizes: first, ..self }, Gemm { sizes: rest, beta, a, b, c, ..self }]
    }

    /// Launches a kernel of `family`, which takes a product's numbers and matrices.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn launch<const S: usize>(
        &self,
        family: Family,
        class: u8,
        sizes: [i64; S],
        sink: &mut impl Sink,
    ) -> Result {
        let mut kernel = self.kernel(family, class);
        kernel.variant |= flag(ALIGNED, sink.processor() == Processor::Gpu && self.is_aligned());
        sink.launch(kernel, sizes, [self.alpha, self.beta], self.addresses())
    }

    /// Whether it keeps the promises of [`ALIGNED`].
    pub fn is_aligned(&self) -> bool {
        let (Gemm { sizes: [m, n, k], batch, a, b, c, .. }, bytes) =
            (*self, self.c.precision.bytes() as i64);
        let is_whole = |stride: i64| stride > 0 && stride % (ALIGNMENT / bytes) == 0;
        let has_aligned_columns = |matrix: Matrix| {
            matrix.address.position().is_multiple_of(ALIGNMENT as usize)
                && is_whole(matrix.stride)
                && (batch == 1 || is_whole(matrix.batch_stride))
        };
        let fits = |(matrix, rows, columns): (Matrix, i64, i64)| {
            let lines = if matrix.op == Transpose::None { columns } else { rows };
            let [down, across] = [matrix.stride, lines].map(|it| it.saturating_add(LARGEST_TILE));
            let each = down.saturating_mul(across).max(matrix.batch_stride.saturating_abs());
            let offset = matches!(matrix.address, Address::Object { offset, .. } if offset as i64 / bytes > MOST_INDEXED);
            each.saturating_mul(batch) <= MOST_INDEXED && !offset
        };
        [a, b].into_iter().all(has_aligned_columns)
            && [(a, m, k), (b, k, n), (c, m, n)].into_iter().all(fits)
    }

    #[inline(always)]
    fn kernel(&self, family: Family, class: u8) -> KernelId {
        KernelId::new(family, self.c.precision, self.a.flags() | (self.b.flags() * OF_B), class)
    }

    #[inline(always)]
    fn addresses(&self) -> [Address; 3] {
        [self.a.address, self.b.address, self.c.address]
    }

    /// The sizes, if the batch is long, and its matrices are small and leave no gaps.
    fn dense_shape(&self, processor: Processor) -> Option<[u8; 3]> {
        let [m, n, k] = self.sizes;
        let is_dense = |(matrix, rows, columns): (Matrix, i64, i64)| {
            let stride = if matrix.op == Transpose::None { rows } else { columns };
            (matrix.stride, matrix.batch_stride) == (stride, rows * columns)
        };
        let results = m.saturating_mul(n).saturating_mul(self.batch);
        let is_long = self.batch >= FEWEST_SHAPED
            || processor == Processor::Host && results >= FEWEST_SHAPED_RESULTS;
        let is_shaped = is_long
            && m.max(n).max(k) <= LONGEST_IN_BATCH
            && [(self.a, m, k), (self.b, k, n), (self.c, m, n)].into_iter().all(is_dense);
        is_shaped.then(|| self.sizes.map(|size| size as u8))
    }

    /// The class of one product with about as many rows as columns.
    #[inline]
    pub fn square_class(&self, processor: Processor) -> u8 {
        let [m, n, k] = self.sizes;
        let results = m.saturating_mul(n).saturating_mul(self.batch);
        match processor {
            Processor::Host if m.max(n) <= LONGEST_TINY && k <= 8 * LONGEST_TINY => TINY,
            Processor::Host if is_for_one_thread(self.sizes, self.c.precision) => {
                if m <= LONGEST_LITTLE || n <= MOST_LITTLE_COLUMNS { LITTLE } else { SMALL }
            }
            // Threads need several tiles each, or one is left with a sliver.
            Processor::Host if results < 224 * 224 || m <= 128 && n < 1536 => MODEST,
            Processor::Host if self.b.op != Transpose::None && m.min(n) < 1536 => MEDIUM,
            Processor::Gpu => self.class_on_gpu(results),
            _ if m.min(n) < 768 => MEDIUM,
            _ => LARGE,
        }
    }

    /// The class of a product of which one triangle is computed.
    #[inline]
    pub fn triangle_class(&self, processor: Processor) -> u8 {
        let [m, n, _] = self.sizes;
        match processor {
            Processor::Gpu if let class @ (LONG | DEEP) = self.class(processor) => class,
            // If all groups start at once, the empty ones leave some compute units with little to do.
            Processor::Gpu if n <= 800 && self.c.precision.is_complex() => MEDIUM,
            Processor::Gpu => self.class_on_gpu(m.saturating_mul(n) / 2),
            _ => self.square_class(processor),
        }
    }

    fn class_on_gpu(&self, results: i64) -> u8 {
        let k = self.sizes[2];
        let may_copy = k >= 192 && results.saturating_mul(k) >= 768 * 768 * 768;
        // Only single precision is faster from copies, which hold its parts.
        let is_split = may_copy && self.c.precision == Precision::Single;
        match results {
            ..=MOST_MEDIUM if self.batch == 1 => MEDIUM,
            ..=MOST_MIDDLE if !is_split || results <= MOST_MIDDLE / 2 => MIDDLE,
            _ if !may_copy => SHALLOW,
            ..=MOST_LARGE => LARGE,
            _ => HUGE,
        }
    }

    #[inline]
    fn class(&self, processor: Processor) -> u8 {
        let [m, n, k] = self.sizes;
        match processor {
            Processor::Gpu if m.max(n) <= 4 * NARROW && k >= 1 << 17 => DEEP,
            Processor::Gpu if m.max(n) <= 4 * NARROW && k >= 12 * m.max(n).max(64) => LONG,
            Processor::Gpu if n.max(k) <= LONGEST_IN_BATCH && m >= 1 << 14 => TALL,
            Processor::Gpu if m.max(k) <= LONGEST_IN_BATCH && n >= 1 << 14 => WIDE,
            Processor::Gpu if n <= NARROW && m.min(k) >= 1024 => THIN,
            Processor::Gpu if m <= NARROW && n.min(k) >= 1024 => SHORT,
            _ => self.square_class(processor),
        }
    }

    /// Does the products of a batch one by one, with one kernel.
    fn run_in_turn(&self, sink: &mut impl Sink) -> Result {
        let Gemm { sizes: [m, n, k], alpha, beta, a, b, c, .. } = *self;
        let kernel = self.kernel(Family::Gemm, self.class(sink.processor()));
        for place in 0..self.batch {
            let at = |matrix: Matrix| matrix.advanced(place * matrix.batch_stride).address;
            let sizes = [m, n, k, a.stride, b.stride, c.stride];
            sink.launch(kernel, sizes, [alpha, beta], [at(a), at(b), at(c)])?;
        }
        Ok(())
    }

    #[inline(never)]
    fn run_batch(self, sink: &mut impl Sink) -> Result {
        let (Gemm { sizes: [m, n, k], a, b, c, .. }, processor) = (self, sink.processor());
        if let Some(shape) = self.dense_shape(processor) {
            let mut kernel = KernelId { shape: Some(shape), ..self.kernel(Family::ShapedGemm, 0) };
            kernel.variant |=
                flag(BARE, processor == Processor::Host && [self.alpha, self.beta] == [ONE, ZERO]);
            match sink.launch(kernel, [self.batch], [self.alpha, self.beta], self.addresses()) {
                Err(error) if error.is_lack_of_compiler() => {}
                outcome => return outcome,
            }
        }
        let each = cost(self.sizes, c.precision);
        let is_light = each.max(LEAST_IN_A_BATCH).saturating_mul(self.batch) <= MOST_FOR_A_THREAD;
        if processor == Processor::Host && is_light {
            return self.run_in_turn(sink);
        }
        let (class, at_once) = match processor {
            _ if m.max(n).max(k) <= LONGEST_IN_BATCH => (BATCH, self.batch),
            // A CPU's threads share the products of a batch, until each alone keeps them busy.
            Processor::Host if each <= MOST_IN_A_BATCH => (BATCH, self.batch),
            Processor::Host => (BATCH, 1),
            _ if self.overlong_axis(BATCH, processor).is_some() => (BATCH, 1),
            _ if self.gains_as_real(processor) && m.min(n) >= 512 => (BATCH, 1),
            Processor::Gpu if m.min(n) < 128 && c.precision.is_complex() => (BATCH, self.batch),
            Processor::Gpu if m.min(n) < 128 && self.square_class(processor) != MIDDLE => {
                (SHALLOW, MOST_IN_A_LAUNCH)
            }
            _ => (self.square_class(processor), MOST_IN_A_LAUNCH),
        };
        for first in (0..self.batch).step_by(at_once as usize) {
            let [a, b, c] = [a, b, c].map(|matrix| matrix.advanced(first * matrix.batch_stride));
            let part = Gemm { a, b, c, batch: at_once.min(self.batch - first), ..self };
            if part.batch == 1 {
                part.run(sink)?;
                continue;
            }
            let [sa, sb, sc] = [a, b, c].map(|matrix| matrix.batch_stride);
            let sizes = [m, n, k, a.stride, b.stride, c.stride, part.batch, sa, sb, sc];
            part.launch(Family::BatchedGemm, class, sizes, sink)?;
        }
        Ok(())
    }
}

/// Whether a product of these sizes is too little work for a second thread of the CPU.
#[inline]
pub(super) fn is_for_one_thread(sizes: [i64; 3], precision: Precision) -> bool {
    cost(sizes, precision) <= MOST_FOR_A_THREAD
}

/// The work of a product, in multiplications of single precision.
#[inline]
fn cost(sizes: [i64; 3], precision: Precision) -> i64 {
    let each = (precision.bytes() as i64 / 4) << u8::from(precision.is_complex());
    sizes.into_iter().fold(each, i64::saturating_mul)
}
