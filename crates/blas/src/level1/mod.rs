//! Level 1: which kernel does each routine on vectors.
//!
//! Routines that treat real and imaginary parts alike run their real kernels on complex vectors.

mod formulas;
mod rotations;

pub(crate) use formulas::{ASUM, AXPY, COPY, DOT, IAMAX, NRM2, ROT, ROTM, SCAL, SWAP};
use formulas::{CONJUGATED, LONG, MEDIUM, NARROW, PAIRS, SHIFTED, SHORT, STRIDED, WIDE};
pub(crate) use rotations::{ROTG, ROTMG};

use crate::catalog::{Family, KernelId, Processor, flag};
use crate::select::{Sink, Vector};
use crate::{Call, Result, Routine, Slot};

/// On the CPU, vectors up to this length are over before a vectorized loop has begun.
const LONGEST_SHORT: i64 = 7;
/// The largest vector for one thread of a CPU, and for a sum in one group of a GPU.
const MOST_BYTES_FOR_A_THREAD: usize = 128 << 10;
const MOST_BYTES_FOR_A_GROUP: usize = 64 << 10;

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn plan(call: &Call, sink: &mut impl Sink) -> Result {
    use Routine::*;
    let Call { routine, precision, alpha, beta, .. } = *call;
    let has_no_terms = matches!(routine, Asum | Iamax) && call.x.stride <= 0;
    let n = if has_no_terms { 0 } else { call.n.max(0) };
    let (x, y) = (Vector::of(call.x, n, precision), Vector::of(call.y, n, precision));
    let start = |slot| call[slot].start(call.element_type(slot).size());
    let (both, processor) = ([x.address, y.address], sink.processor());
    let choose = |family, flags| choose(family, flags, x, y, processor);
    match routine {
        Copy => copy(x, y, sink),
        Swap => launch(sink, choose(Family::Swap, PAIRS), [], both),
        Scal => launch(sink, choose(Family::Scal, 0), [alpha], [x.address]),
        RealScal => launch(sink, choose(Family::Scal, PAIRS), [alpha], [x.address]),
        Axpy => launch(sink, choose(Family::Axpy, 0), [alpha], both),
        Rot => launch(sink, choose(Family::Rot, PAIRS), [alpha, beta], both),
        Rotm => launch(sink, choose(Family::Rotm, 0), [], [x.address, y.address, start(Slot::A)]),
        Dot | Dotc | Dsdot | Sdsdot => {
            let flags = match routine {
                Dotc => CONJUGATED,
                Dsdot => WIDE,
                Sdsdot => WIDE | SHIFTED,
                _ => 0,
            };
            launch(
                sink,
                choose(Family::Dot, flags),
                [alpha],
                [x.address, y.address, start(Slot::Result)],
            )
        }
        Nrm2 => launch(sink, choose(Family::Nrm2, PAIRS), [], [x.address, start(Slot::Result)]),
        Asum => launch(sink, choose(Family::Asum, PAIRS), [], [x.address, start(Slot::Result)]),
        Iamax => {
            let chosen = choose(Family::Iamax, flag(NARROW, call.narrow_index));
            launch(sink, chosen, [], [x.address, start(Slot::Result)])
        }
        Rotg => {
            let arrays = [start(Slot::A), start(Slot::B), start(Slot::C), start(Slot::Result)];
            sink.launch(KernelId::new(Family::Rotg, precision, 0, 0), [], [], arrays)
        }
        _ => {
            let arrays = [
                start(Slot::A),
                start(Slot::B),
                start(Slot::X),
                start(Slot::Y),
                start(Slot::Result),
            ];
            sink.launch(KernelId::new(Family::Rotmg, precision, 0, 0), [], [], arrays)
        }
    }
}

/// Copies `from` to `to`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn copy(from: Vector, to: Vector, sink: &mut impl Sink) -> Result {
    let chosen = choose(Family::Copy, PAIRS, from, to, sink.processor());
    launch(sink, chosen, [], [from.address, to.address])
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn launch<const N: usize, const A: usize>(
    sink: &mut impl Sink,
    (kernel, sizes): (KernelId, [i64; 3]),
    numbers: [crate::Complex64; N],
    arrays: [crate::Address; A],
) -> Result {
    sink.launch(kernel, sizes, numbers, arrays)
}

/// The kernel of `family` for two vectors, and its sizes. `PAIRS` among the flags asks for a real kernel.
#[cfg_attr(not(debug_assertions), inline(always))]
fn choose(
    family: Family,
    flags: u8,
    x: Vector,
    y: Vector,
    processor: Processor,
) -> (KernelId, [i64; 3]) {
    let is_paired = flags & PAIRS != 0 && x.precision.is_complex();
    let precision = if is_paired { x.precision.real() } else { x.precision };
    let is_sum = matches!(family, Family::Dot | Family::Nrm2 | Family::Asum | Family::Iamax);
    let strided = |class| {
        let variant = flags & !PAIRS | STRIDED | flag(PAIRS, is_paired);
        (KernelId::new(family, precision, variant, class), [x.length, x.stride, y.stride])
    };
    if processor == Processor::Host && x.length <= LONGEST_SHORT {
        return strided(SHORT);
    }
    // With a stride of zero, each iteration finds what the one before it has stored.
    if x.length == 0 || (!is_sum && (x.stride == 0 || y.stride == 0)) {
        return strided(SHORT);
    }
    let class = match processor {
        Processor::Host if x.bytes() <= MOST_BYTES_FOR_A_THREAD => MEDIUM,
        Processor::OpenClCpu if is_sum && x.bytes() <= MOST_BYTES_FOR_A_THREAD => MEDIUM,
        Processor::Gpu if is_sum && x.bytes() <= MOST_BYTES_FOR_A_GROUP => MEDIUM,
        _ => LONG,
    };
    if x.stride != 1 || y.stride != 1 {
        return strided(class);
    }
    let length = if is_paired { 2 * x.length } else { x.length };
    (KernelId::new(family, precision, flags & !PAIRS, class), [length, 1, 1])
}
