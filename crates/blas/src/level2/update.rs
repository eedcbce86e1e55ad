//! Updates of a band by one or two outer products, and the scaling of an output.

use super::formulas::{CONJUGATED_COLUMNS, CONJUGATED_ROWS, HERMITIAN, RANK_TWO, TINY};
use super::product::class_of;
use super::{Band, along_columns};
use crate::catalog::{Family, KernelId, flag};
use crate::select::{Sink, Vector, ZERO};
use crate::{Call, Complex64, Extent, Order, Result, Routine, Slot, Uplo};

#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn update(call: &Call, band: Band, sink: &mut impl Sink) -> Result {
    use Routine::*;
    let Call { routine, precision, m, n, .. } = *call;
    let (is_general, is_rank_two) = (matches!(routine, Ger | Gerc), matches!(routine, Syr2 | Spr2));
    let x = Vector::of(call.x, if is_general { m } else { n }, precision);
    let y = if is_general || is_rank_two { Vector::of(call.y, n, precision) } else { x };
    // The transpose of `x yᴴ` is `conj(y) xᵀ`.
    let (down, across, conjugated) = match call.order {
        Order::ColumnMajor => (x, y, CONJUGATED_COLUMNS),
        Order::RowMajor => (y, x, CONJUGATED_ROWS),
    };
    let complex = flag(conjugated, routine != Ger) | flag(HERMITIAN, !is_general);
    let variant = flag(RANK_TWO, is_rank_two) | flag(complex, precision.is_complex());
    let kernel =
        KernelId::new(Family::Update, precision, variant, class_of(band, sink.processor()));
    if kernel.class == TINY || (down.stride == 1 && across.stride == 1) {
        return launch(kernel, band, call.alpha, [down, across], sink);
    }
    launch_without_gaps(kernel, band, call.alpha, [down, across], sink)
}

#[inline(never)]
fn launch_without_gaps(
    kernel: KernelId,
    band: Band,
    alpha: Complex64,
    [x, y]: [Vector; 2],
    sink: &mut impl Sink,
) -> Result {
    along_columns(x, false, sink, |sink, x| match kernel.has(RANK_TWO) {
        true => along_columns(y, false, sink, |sink, y| launch(kernel, band, alpha, [x, y], sink)),
        false => launch(kernel, band, alpha, [x, y], sink),
    })
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn launch(
    kernel: KernelId,
    band: Band,
    alpha: Complex64,
    [x, y]: [Vector; 2],
    sink: &mut impl Sink,
) -> Result {
    sink.launch(
        kernel,
        band.sizes(x.stride, y.stride),
        [alpha],
        [band.address, x.address, y.address],
    )
}

/// Does a call of level 2 or 3 that has no products to add: multiplies its output by `beta`, or clears it.
#[inline(never)]
pub(crate) fn scale_output(call: Call, sink: &mut impl Sink) -> Result {
    use Routine::*;
    let (slot, beta) = match call.routine {
        Trmm | Trsm => (Slot::B, ZERO),
        routine if routine.level() == 2 => (Slot::Y, call.beta),
        _ => (Slot::C, call.beta),
    };
    let (operand, extent) = (call[slot], call.extent(slot));
    let (rows, columns, down, across) = match extent {
        Extent::Matrix { inner, outer } => (inner, outer, 1, operand.stride),
        _ => (extent.runs().1, 1, operand.stride.abs(), 0),
    };
    let is_upper = (call.uplo == Uplo::Upper) == (call.order == Order::ColumnMajor);
    let (below, above) = match call.routine {
        Syrk | Herk | Syr2k | Her2k if is_upper => (0, columns),
        Syrk | Herk | Syr2k | Her2k => (rows, 0),
        _ => (rows, columns),
    };
    let is_hermitian = matches!(call.routine, Herk | Her2k).into();
    let sizes =
        [rows, columns, below, above, down, across, call.batch, operand.batch_stride, is_hermitian];
    let kernel = KernelId::new(Family::Scale, call.precision, 0, 0);
    sink.launch(kernel, sizes, [beta], [operand.start(call.precision.bytes())])
}
