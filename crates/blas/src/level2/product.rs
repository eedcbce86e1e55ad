//! Products of a band and a vector.

use super::classes::{
    CLASSES, HUGE, LARGE, MEDIUM, NARROW, SMALL, TALL, TINY, WIDE, class_of, direct_class,
};
use super::text::{SIZES, column_stride, conjugated, on_matrix, scaled, stored};
use super::{Op, along_columns};
use crate::catalog::{Definition, Family, Formula, KernelId, Processor, flag};
use crate::select::{Sink, Vector};
use crate::{Complex64, Result};

pub(super) const CONJUGATED: u8 = 1;
const TRANSPOSED: u8 = 2;
/// The matrix may lack elements, and may be packed.
const BANDED: u8 = 4;
/// The band is a triangle, each of whose elements also stands for its conjugate across the diagonal.
pub(super) const MIRRORED: u8 = 8;
/// That triangle is the upper one.
pub(super) const UPPER: u8 = 16;

/// On a GPU, where each lane finds each column for itself, only this variant takes packed storage.
const PACKED: u8 = 32;

/// On the CPU, sums up to this length are over before a vectorized loop has begun.
const LONGEST_TINY: i64 = 8;
/// The same for sums down the columns of a band, whose vectors need masks at both ends.
const LONGEST_TINY_IN_BAND: i64 = 14;

/// `y = alpha op(A) x + beta y`
#[derive(Clone, Copy)]
pub(super) struct Product {
    pub matrix: Op,
    pub alpha: Complex64,
    pub x: Vector,
    pub beta: Complex64,
    pub y: Vector,
}

impl Product {
    /// The product with the elements that are stored.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn general(self, sink: &mut impl Sink) -> Result {
        let Op { band, is_transposed, is_conjugated } = self.matrix;
        let variant = flag(TRANSPOSED, is_transposed)
            | flag(CONJUGATED, is_conjugated)
            | flag(BANDED, !band.is_full());
        let kernel = KernelId::new(Family::Product, band.precision, variant, TINY);
        let longest =
            if is_transposed && !band.is_full() { LONGEST_TINY_IN_BAND } else { LONGEST_TINY };
        let is_tiny =
            band.column_length() <= longest && (is_transposed || band.row_length() <= LONGEST_TINY);
        let is_dense = if is_transposed { self.x.stride } else { self.y.stride } == 1;
        match direct_class(band, sink.processor(), is_tiny, is_dense) {
            Some(class) => self.launch(KernelId { class, ..kernel }, sink),
            None => self.in_its_class(kernel, sink),
        }
    }

    /// Launches the variant of `kernel` in the class of the band, which is not tiny.
    #[inline(never)]
    pub fn in_its_class(self, kernel: KernelId, sink: &mut impl Sink) -> Result {
        let (band, processor) = (self.matrix.band, sink.processor());
        let terms = if kernel.has(TRANSPOSED) { band.column_length() } else { band.row_length() };
        let class = match class_of(band, processor) {
            LARGE | HUGE if processor == Processor::Gpu && terms <= 512 => SMALL,
            class => class,
        };
        let variant = kernel.variant | flag(PACKED, processor == Processor::Gpu && band.curve != 0);
        let kernel = merged(KernelId { class, variant, ..kernel }, processor);
        match kernel.has(TRANSPOSED) {
            true => along_columns(self.x, false, sink, |sink, x| {
                Product { x, ..self }.launch(kernel, sink)
            }),
            false => along_columns(self.y, true, sink, |sink, y| {
                Product { y, ..self }.launch(kernel, sink)
            }),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn launch(self, kernel: KernelId, sink: &mut impl Sink) -> Result {
        let Product { matrix: Op { band, .. }, alpha, x, beta, y } = self;
        sink.launch(
            kernel,
            band.sizes(x.stride, y.stride),
            [alpha, beta],
            [band.address, x.address, y.address],
        )
    }
}

/// The kernel that serves `id`. On a CPU, many classes would get the same schedule.
#[inline]
fn merged(id: KernelId, processor: Processor) -> KernelId {
    let class = match (id.class, id.has(TRANSPOSED), id.has(BANDED)) {
        _ if processor == Processor::Gpu => id.class,
        (TINY | MEDIUM, ..) | (TALL, true, false) | (WIDE, _, false) | (NARROW, false, true) => {
            id.class
        }
        (HUGE | TALL, false, _) => HUGE,
        _ => LARGE,
    };
    KernelId { class, ..id }
}

pub(crate) static PRODUCT: Formula = Formula {
    name: "mv",
    flags: &["conj", "transposed", "band", "mirrored", "upper", "packed"],
    classes: CLASSES,
    define: |id, processor| {
        let is_gpu = processor == Processor::Gpu;
        let at = |i: &str, j: &str| {
            if id.has(PACKED) || !is_gpu { stored(i, j) } else { format!("a[{i}, {j}]") }
        };
        let is_mirrored = id.variant & !(CONJUGATED | UPPER | PACKED) == MIRRORED && is_gpu;
        let (limits, element) = match id.variant & !(CONJUGATED | TRANSPOSED | flag(PACKED, is_gpu))
        {
            _ if merged(id, processor) != id => return None,
            0 if !id.has(PACKED) => ("", conjugated(id.has(CONJUGATED), "a[i, j]")),
            BANDED => (" and -ku <= i - j <= kl", conjugated(id.has(CONJUGATED), &at("i", "j"))),
            _ if is_mirrored => (" and -kl - ku <= i - j <= kl + ku", mirrored(id, at)),
            _ => return None,
        };
        let [output, term, outputs, terms, incx, incy] = match id.has(TRANSPOSED) {
            true => ["j", "i", "n", "m", column_stride(id, processor, "incx"), "incy"],
            false => ["i", "j", "m", "n", "incx", column_stride(id, processor, "incy")],
        };
        let (y, dtype) = (format!("y[{output}]"), id.precision.scalar());
        let domain = format!("{{[i, j]: 0 <= i < m and 0 <= j < n{limits}}}");
        let body = format!("{y} = alpha*sum({term}, {element}*x[{term}]) + {}", scaled(&y));
        let definition =
            on_matrix(id, CONJUGATED, Definition::new(&[&domain], &body, SIZES), "m, n")?;
        let definition = if is_mirrored { definition.assuming("m = n") } else { definition };
        let definition = definition.numbers("alpha beta", dtype).array("x", dtype, terms, incx);
        Some(definition.array("y", dtype, outputs, incy))
    },
};

/// The element `(i, j)` of a Hermitian matrix of which one triangle is stored.
fn mirrored(id: KernelId, at: impl Fn(&str, &str) -> String) -> String {
    let (row, column) =
        if id.has(UPPER) { ("min(i, j)", "max(i, j)") } else { ("max(i, j)", "min(i, j)") };
    let element = at(row, column);
    if !id.precision.is_complex() {
        return element;
    }
    let is_plain = if id.has(UPPER) != id.has(CONJUGATED) { "i < j" } else { "i > j" };
    // A sign in the place of a third branch lets the loads of several terms overlap.
    let whole = format!("real({element}) + 1j*(imag({element})*(1 if {is_plain} else -1))");
    format!("(real({element}) if i == j else {whole})")
}
