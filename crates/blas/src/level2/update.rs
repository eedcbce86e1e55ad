//! Updates of a band by one or two outer products.

use super::classes::{CLASSES, HUGE, LARGE, MEDIUM, NARROW, SMALL, TINY, class_of, direct_class};
use super::text::{SIZES, column_stride, conjugated, on_matrix, stored};
use super::{Band, along_columns};
use crate::catalog::{Definition, Family, Formula, KernelId, Processor, flag};
use crate::select::{Sink, Vector};
use crate::{Call, Complex64, Order, Result, Routine};

const RANK_TWO: u8 = 1;
/// The factors that vary down a column, or those that vary along a row, are conjugated.
const CONJUGATED_ROWS: u8 = 2;
const CONJUGATED_COLUMNS: u8 = 4;
/// The diagonal stays real.
const HERMITIAN: u8 = 8;

/// On the CPU, columns up to this length are over before a vectorized loop has begun.
const LONGEST_TINY: i64 = 6;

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
    let kernel = KernelId::new(Family::Update, precision, variant, TINY);
    let (is_tiny, is_dense) =
        (band.column_length() <= LONGEST_TINY, down.stride == 1 && across.stride == 1);
    match direct_class(band, sink.processor(), is_tiny, is_dense) {
        Some(class) => launch(KernelId { class, ..kernel }, band, call.alpha, [down, across], sink),
        None => in_its_class(kernel, band, call.alpha, [down, across], sink),
    }
}

#[inline(never)]
fn in_its_class(
    kernel: KernelId,
    band: Band,
    alpha: Complex64,
    [x, y]: [Vector; 2],
    sink: &mut impl Sink,
) -> Result {
    let kernel =
        merged(KernelId { class: class_of(band, sink.processor()), ..kernel }, sink.processor());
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

/// The kernel that serves `id`. Many classes would get the same schedule.
#[inline]
fn merged(id: KernelId, processor: Processor) -> KernelId {
    let class = match (id.class, processor) {
        (NARROW, Processor::Gpu) => SMALL,
        (HUGE, _) => LARGE,
        (TINY | MEDIUM, _) | (_, Processor::Gpu) => id.class,
        _ => LARGE,
    };
    KernelId { class, ..id }
}

/// `A += alpha x yᵀ`, and for rank two also `conj(alpha) y xᵀ`, with the conjugations of the flags.
pub(crate) static UPDATE: Formula = Formula {
    name: "update",
    flags: &["rank2", "conjrows", "conjcolumns", "hermitian"],
    classes: CLASSES,
    define: |id, processor| {
        let is_used = match (id.variant & (CONJUGATED_ROWS | CONJUGATED_COLUMNS)).count_ones() {
            _ if id.precision.is_complex() && id.has(RANK_TWO) && !id.has(HERMITIAN) => false,
            conjugations => conjugations == 1 || (conjugations == 0 && !id.has(HERMITIAN)),
        };
        if !is_used || merged(id, processor) != id {
            return None;
        }
        let [incx, incy] = ["incx", "incy"].map(|name| column_stride(id, processor, name));
        let (x, y, incy) =
            if id.has(RANK_TWO) { ("max(m, n)", "max(m, n)", incy) } else { ("m", "n", "incy") };
        let (dtype, complex) =
            (id.precision.scalar(), CONJUGATED_ROWS | CONJUGATED_COLUMNS | HERMITIAN);
        let domain = "{[j, i]: 0 <= j < n and 0 <= i < m and -ku <= i - j <= kl}";
        let definition = on_matrix(
            id,
            complex,
            Definition::new(&[domain], &body(id, processor), SIZES),
            "m, n",
        )?;
        let definition = definition
            .numbers("alpha", dtype)
            .array("x", dtype, x, incx)
            .array("y", dtype, y, incy);
        Some(if id.has(HERMITIAN) { definition.assuming("m = n") } else { definition })
    },
};

fn body(id: KernelId, processor: Processor) -> String {
    let term = |alpha: &str, down: &str, across: &str| {
        let down = conjugated(id.has(CONJUGATED_ROWS), &format!("{down}[i]"));
        format!(
            "{down}*({alpha}*{})",
            conjugated(id.has(CONJUGATED_COLUMNS), &format!("{across}[j]"))
        )
    };
    let (element, diagonal) = (stored("i", "j"), stored("j", "j"));
    let mut sum = format!("{element} + {}", term("alpha", "x", "y"));
    if id.has(RANK_TWO) {
        sum = format!("{sum} + {}", term(&conjugated(id.has(HERMITIAN), "alpha"), "y", "x"));
    }
    match (id.has(HERMITIAN), processor) {
        (false, _) => format!("{element} = {sum}"),
        (true, Processor::Gpu) => {
            format!("for j, i\n <> new = {sum}\n {element} = real(new) if i == j else new\n end")
        }
        (true, _) => format!("for j\n {element} = {sum}\n {diagonal} = real({diagonal})\n end"),
    }
}
