//! Level 1: which kernel does each routine on vectors.
//!
//! Routines that treat real and imaginary parts alike run their real kernels on complex vectors.

mod formulas;
mod largest;
mod rotations;

pub(crate) use formulas::{ASUM, AXPY, COPY, DOT, NRM2, ROT, ROTM, SCAL, SWAP};
use formulas::{
    BRIEF, CONJUGATED, LONG, LONGEST_TINY, MEDIUM, MODERATE, NARROW, PAIRS, ROWS, SHIFTED, SHORT,
    STRIDED, TINY, WIDE, moves,
};
pub(crate) use largest::IAMAX;
use largest::LONGEST_IN_ROWS;
pub(crate) use rotations::{ROTG, ROTMG};

use crate::catalog::{Family, KernelId, Processor, flag};
use crate::select::{Sink, Vector};
use crate::{Address, Call, Complex64, Precision, Result, Routine, Slot};

/// The largest vector for one thread of a CPU, and for a sum in one group of a GPU.
const MOST_BYTES_FOR_A_THREAD: usize = 384 << 10;
const MOST_BYTES_FOR_A_GROUP: usize = 64 << 10;
/// The largest vectors of the classes `brief` and `moderate`.
const MOST_BRIEF_BYTES: usize = 512;
/// The largest real vector of the class `rows`. A complex one must be brief.
const MOST_BYTES_IN_ROWS: usize = 4 << 10;
const MOST_MODERATE_BYTES: usize = 4 << 20;

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn plan(call: &Call, sink: &mut impl Sink) -> Result {
    use Routine::*;
    let Call { routine, precision, alpha, beta, .. } = *call;
    let has_no_terms = matches!(routine, Asum | Iamax) && call.x.stride <= 0;
    let n = if has_no_terms { 0 } else { call.n.max(0) };
    let (x, y) = (Vector::of(call.x, n, precision), Vector::of(call.y, n, precision));
    let (on, both) = (Vectors(x, y), [x.address, y.address]);
    let [a, b, c, result] =
        [call.start(Slot::A), call.start(Slot::B), call.start(Slot::C), call.start(Slot::Result)];
    match routine {
        Copy => copy(x, y, sink),
        Swap => on.launch(sink, Family::Swap, PAIRS, [], both),
        Scal => on.launch(sink, Family::Scal, 0, [alpha], [x.address]),
        RealScal => on.launch(sink, Family::Scal, PAIRS, [alpha], [x.address]),
        Axpy => on.launch(sink, Family::Axpy, 0, [alpha], both),
        Rot => on.launch(sink, Family::Rot, PAIRS, [alpha, beta], both),
        Rotm => on.launch(sink, Family::Rotm, 0, [], [x.address, y.address, a]),
        Dot | Dotc | Dsdot | Sdsdot => {
            let wide =
                flag(WIDE, matches!(routine, Dsdot | Sdsdot)) | flag(SHIFTED, routine == Sdsdot);
            let flags = wide | flag(CONJUGATED, routine == Dotc);
            on.launch(sink, Family::Dot, flags, [alpha], [x.address, y.address, result])
        }
        Nrm2 => on.launch(sink, Family::Nrm2, PAIRS, [], [x.address, result]),
        Asum => on.launch(sink, Family::Asum, PAIRS, [], [x.address, result]),
        Iamax => {
            on.launch(sink, Family::Iamax, flag(NARROW, call.narrow_index), [], [x.address, result])
        }
        Rotg => {
            sink.launch(KernelId::new(Family::Rotg, precision, 0, 0), [], [], [a, b, c, result])
        }
        _ => {
            let arrays = [a, b, call.start(Slot::X), call.start(Slot::Y), result];
            sink.launch(KernelId::new(Family::Rotmg, precision, 0, 0), [], [], arrays)
        }
    }
}

/// Copies `from` to `to`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn copy(from: Vector, to: Vector, sink: &mut impl Sink) -> Result {
    Vectors(from, to).launch(sink, Family::Copy, PAIRS, [], [from.address, to.address])
}

/// `x` and `y`.
#[derive(Clone, Copy)]
struct Vectors(Vector, Vector);

impl Vectors {
    /// Launches the kernel of `family` that suits them. `PAIRS` among the flags asks for a real kernel.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn launch<const N: usize, const A: usize>(
        self,
        sink: &mut impl Sink,
        family: Family,
        flags: u8,
        numbers: [Complex64; N],
        arrays: [Address; A],
    ) -> Result {
        let Vectors(x, y) = self;
        let is_tiny = sink.processor() == Processor::Host && x.length <= LONGEST_TINY;
        let is_paired =
            flags & PAIRS != 0 && x.precision.is_complex() && !(is_tiny && moves(family));
        let precision = if is_paired { x.precision.real() } else { x.precision };
        // This launch stands apart, so that its kernel is a constant where the call is inlined.
        if is_tiny {
            let variant = flags & !PAIRS | STRIDED | flag(PAIRS, is_paired);
            let kernel = KernelId::new(family, precision, variant, TINY);
            return sink.launch(kernel, [x.length, x.stride, y.stride], numbers, arrays);
        }
        let class = self.class(family, sink.processor());
        // One short kernel serves all increments, unless it would step over pairs.
        let is_dense = x.stride == 1 && y.stride == 1 && (class != SHORT || is_paired);
        let (layout, length) = match is_dense {
            true => (flag(STRIDED, class == SHORT), x.length << u8::from(is_paired)),
            false => (STRIDED | flag(PAIRS, is_paired), x.length),
        };
        let kernel = KernelId::new(family, precision, flags & !PAIRS | layout, class);
        sink.launch(kernel, [length, x.stride, y.stride], numbers, arrays)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn class(self, family: Family, processor: Processor) -> u8 {
        let Vectors(x, y) = self;
        let is_sum = matches!(family, Family::Dot | Family::Nrm2 | Family::Asum | Family::Iamax);
        // A C compiler vectorizes what stores, and its scalar tail is cheaper than a masked one.
        let longest_short = match (family, x.precision.is_complex()) {
            (Family::Iamax, is_complex) => {
                if is_complex {
                    24
                } else {
                    36
                }
            }
            (Family::Nrm2, _) if x.precision.real() == Precision::Single => {
                48 / x.precision.bytes() as i64
            }
            (Family::Nrm2, is_complex) => 20 >> u8::from(is_complex),
            (_, is_complex) => (if is_sum { 15 } else { 63 }) >> u8::from(is_complex),
        };
        let most_in_rows =
            if x.precision.is_complex() { MOST_BRIEF_BYTES } else { MOST_BYTES_IN_ROWS };
        match processor {
            Processor::Host if x.length <= longest_short => SHORT,
            // With a stride of zero, each iteration finds what the one before it has stored.
            _ if x.length == 0 || (!is_sum && (x.stride == 0 || y.stride == 0)) => SHORT,
            Processor::Host
                if family == Family::Iamax && x.stride == 1 && x.bytes() <= most_in_rows =>
            {
                ROWS
            }
            Processor::Host
                if is_sum && x.stride == 1 && y.stride == 1 && x.bytes() <= MOST_BRIEF_BYTES =>
            {
                BRIEF
            }
            Processor::Host | Processor::OpenClCpu if family == Family::Iamax => {
                if x.length <= LONGEST_IN_ROWS { MEDIUM } else { SHORT }
            }
            Processor::Host if x.bytes() <= MOST_BYTES_FOR_A_THREAD => MEDIUM,
            Processor::OpenClCpu if is_sum && x.bytes() <= MOST_BYTES_FOR_A_THREAD => MEDIUM,
            Processor::Gpu if is_sum && x.bytes() <= MOST_BYTES_FOR_A_GROUP => MEDIUM,
            Processor::Gpu if x.bytes() <= MOST_MODERATE_BYTES => MODERATE,
            // Comparing the results of many groups takes as long as reading this much.
            Processor::Gpu if family == Family::Iamax && x.bytes() <= 8 * MOST_MODERATE_BYTES => {
                MODERATE
            }
            _ => LONG,
        }
    }
}
