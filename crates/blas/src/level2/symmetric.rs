//! Products of a Hermitian matrix and a vector.
//!
//! A GPU computes each result from the triangle and its mirror image, unless its cache is too small for that
//! (`tiles`). A CPU reads each column once, and adds to all of `y` meanwhile, so threads each sum a part
//! of the columns in a vector of their own.

use std::ops::Range;

use super::classes::{CLASSES, HUGE, LARGE, MEDIUM, TINY, class_of};
use super::product::{CONJUGATED, MIRRORED, Product, UPPER};
use super::text::{SIZES, column_stride, conjugated, on_matrix, scaled, stored};
use super::{Op, along_columns};
use crate::Result;
use crate::catalog::{Class, Definition, Family, Formula, KernelId, Processor, Spread, flag};
use crate::select::{ONE, Sink, Vector, ZERO};

/// The whole lower or upper triangle is in full storage, which leaves a kernel fewer edges to mask.
const FULL_LOWER: u8 = 2;
const FULL_UPPER: u8 = 4;

/// The columns in a part.
const PART: i64 = 128;
/// On the CPU, real and complex columns up to these lengths are faster without masked stores.
const LONGEST_TINY: [i64; 2] = [60, 24];
/// So many real elements fill any vector register a whole number of times.
const WHOLE_VECTORS: i64 = 16;

impl Product {
    /// The product with a triangle and its mirror image.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn symmetric(self, sink: &mut impl Sink) -> Result {
        let Op { band, is_conjugated, .. } = self.matrix;
        let conjugated = flag(CONJUGATED, is_conjugated);
        if sink.processor() == Processor::Gpu {
            let is_full = band.curve == 0 && band.column_length() == band.rows;
            if is_full && class_of(band, Processor::Gpu) == HUGE {
                return self.by_tiles(sink);
            }
            let variant = conjugated | MIRRORED | flag(UPPER, band.is_upper());
            return self
                .in_its_class(KernelId::new(Family::Product, band.precision, variant, TINY), sink);
        }
        let strict =
            Product { matrix: Op { band: band.without_diagonal(), ..self.matrix }, ..self };
        let kernel = KernelId::new(Family::SymmetricProduct, band.precision, conjugated, TINY);
        let longest = LONGEST_TINY[usize::from(band.precision.is_complex())];
        let is_tiny = sink.processor() == Processor::Host && band.column_length() <= longest;
        if is_tiny { strict.launch(kernel, sink) } else { strict.sweep_columns(kernel, sink) }
    }

    /// Takes the first `ragged` columns of a lower triangle apart. Each of the others then ends with a whole
    /// vector, and does not wait for the masked store of the one before it.
    fn peel_columns(self, ragged: i64, kernel: KernelId, sink: &mut impl Sink) -> Result {
        let Product { matrix, x, y, .. } = self;
        let (first, rest) = (0..ragged, ragged..y.length);
        let block = |rows: &Range<i64>, columns: &Range<i64>| Product {
            matrix: Op { band: matrix.band.block(rows.clone(), columns.clone()), ..matrix },
            x: x.part(columns.clone()),
            y: y.part(rows.clone()),
            ..self
        };
        block(&first, &first).launch(kernel, sink)?;
        block(&rest, &rest).sweep_columns(kernel, sink)?;
        let below = Product { beta: ONE, ..block(&rest, &first) };
        below.general(sink)?;
        let matrix = Op { is_transposed: true, ..below.matrix };
        Product { matrix, x: x.part(rest), y: y.part(first), ..below }.general(sink)
    }

    #[inline(never)]
    fn sweep_columns(self, kernel: KernelId, sink: &mut impl Sink) -> Result {
        let (band, n) = (self.matrix.band, self.y.length);
        let triangle = if band.below < 0 { FULL_UPPER } else { FULL_LOWER };
        let is_full =
            band.curve == 0 && band.column_length() >= n - 1 && !band.precision.is_complex();
        let is_ragged = is_full && triangle == FULL_LOWER && n % WHOLE_VECTORS != 0;
        if is_ragged && n <= 3 * PART && sink.processor() == Processor::Host {
            return self.peel_columns(n % WHOLE_VECTORS, kernel, sink);
        }
        let kernel = KernelId { variant: kernel.variant | flag(triangle, is_full), ..kernel };
        along_columns(self.x, false, sink, |sink, x| {
            // Parts pay only if their columns are nearly as long as their vectors.
            if n <= 3 * PART || band.column_length() < n / 4 {
                return along_columns(self.y, true, sink, |sink, y| {
                    Product { x, y, ..self }.launch(KernelId { class: MEDIUM, ..kernel }, sink)
                });
            }
            let parts = (n + PART - 1) / PART;
            sink.with_temporary(self.y.bytes().saturating_mul(parts as usize), |sink, address| {
                let y = Vector { address, stride: 1, ..self.y };
                Product { x, y, beta: ZERO, ..self }
                    .launch(KernelId { class: LARGE, ..kernel }, sink)?;
                along_columns(self.y, true, sink, |sink, y| {
                    let gather = KernelId::new(Family::Gather, band.precision, 0, 0);
                    sink.launch(gather, [n, parts, 1], [self.beta], [address, y.address])
                })
            })
        })
    }
}

/// The band leaves out the diagonal. In the class `large`, `y` has a column for each part.
pub(crate) static SYMMETRIC_PRODUCT: Formula = Formula {
    name: "symv",
    flags: &["conj", "lower", "upper"],
    classes: CLASSES,
    define: |id, processor| {
        if processor == Processor::Gpu || ![TINY, MEDIUM, LARGE].contains(&id.class) {
            return None;
        }
        let (rows, [element, diagonal]) = match id.variant & !CONJUGATED {
            0 => ("{[i]: 0 <= i < n and -ku <= i - j <= kl}", [stored("i", "j"), stored("j", "j")]),
            _ if id.class == TINY || id.precision.is_complex() => return None,
            FULL_LOWER => ("{[i]: j < i < n}", ["a[i, j]", "a[j, j]"].map(Into::into)),
            FULL_UPPER => ("{[i]: 0 <= i < j}", ["a[i, j]", "a[j, j]"].map(Into::into)),
            _ => return None,
        };
        let own = conjugated(id.has(CONJUGATED), &element);
        let across = conjugated(id.precision.is_complex() && !id.has(CONJUGATED), &element);
        let (part, start, open, close) = match id.class {
            LARGE => (", p", "0".into(), "for p", "end"),
            _ => ("", scaled("y[r]"), "", ""),
        };
        let body = format!(
            "{open}
            y[r{part}] = {start}
            for j
                <> factor = alpha*x[j]
                y[i{part}] = y[i{part}] + factor*{own}
                <> total = simul_reduce(sum, i, {across}*x[i])
                y[j{part}] = y[j{part}] + (factor*real({diagonal}) + alpha*total)
            end
            {close}"
        );
        let parts = format!("{{[p]: 0 <= p and {PART}*p < n}}");
        let columns = format!("{{[j]: 0 <= j < n and {PART}*p <= j < {PART}*p + {PART}}}");
        let (all, dtype) = ("{[r]: 0 <= r < n}", id.precision.scalar());
        let [incx, incy] = ["incx", "incy"].map(|name| column_stride(id, processor, name));
        let (domains, shape, strides) = match id.class {
            LARGE => {
                (vec![&*parts, &columns, rows, all], format!("n, (n + {PART} - 1)//{PART}"), "1, n")
            }
            _ => (vec!["{[j]: 0 <= j < n}", rows, all], "n".into(), incy),
        };
        let definition =
            on_matrix(id, CONJUGATED, Definition::new(&domains, &body, SIZES), "n, n")?;
        let definition = definition.numbers("alpha beta", dtype).array("x", dtype, "n", incx);
        Some(definition.array("y", dtype, &shape, strides))
    },
};

/// The class of [`GATHER`] on a GPU.
pub(super) const GATHERED_TILES: u8 = 1;

/// Adds up the parts.
pub(crate) static GATHER: Formula = Formula {
    name: "gather",
    flags: &[],
    classes: &[
        Class {
            name: "parts",
            rule: "threads have summed parts of a symmetric product apart",
            spread: Spread::Device,
            sizes: &[("n", 1024), ("parts", 8)],
        },
        Class {
            name: "tiles",
            rule: "groups have summed the tiles of a symmetric product apart",
            spread: Spread::Device,
            sizes: &[("n", 8192), ("parts", 129)],
        },
    ],
    define: |id, processor| {
        let (dtype, body) =
            (id.precision.scalar(), format!("y[i] = sum(p, sums[i, p]) + {}", scaled("y[i]")));
        let definition =
            Definition::new(&["{[i, p]: 0 <= i < n and 0 <= p < parts}"], &body, "n parts incy");
        let definition = definition.numbers("beta", dtype).array("sums", dtype, "n, parts", "1, n");
        let is_gpu = processor == Processor::Gpu;
        let definition = definition.array("y", dtype, "n", if is_gpu { "incy" } else { "1" });
        (is_gpu == (id.class == GATHERED_TILES)).then_some(definition)
    },
};
