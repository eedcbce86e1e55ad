//! A GPU's product of a large Hermitian matrix and a vector, which reads the triangle once.
//!
//! A group takes one square tile, and adds up both its rows and its columns. Each sum has a place
//! of its own, and a second launch adds up those of each result.

use super::product::{CONJUGATED, Product};
use super::symmetric::GATHERED_TILES;
use super::text::{conjugated, on_matrix};
use crate::catalog::{Class, Definition, Family, Formula, KernelId, Processor, Spread, flag};
use crate::select::Sink;
use crate::{Precision, Result};

const UPPER: u8 = 2;

/// The order of a tile.
fn order(precision: Precision) -> i64 {
    if precision == Precision::ComplexDouble { 32 } else { 64 }
}

impl Product {
    /// The product with a whole triangle in full storage, and its mirror image.
    #[inline(never)]
    pub fn by_tiles(self, sink: &mut impl Sink) -> Result {
        let Product { matrix, alpha, x, beta, y } = self;
        let (band, n) = (matrix.band, y.length);
        let variant = flag(CONJUGATED, matrix.is_conjugated) | flag(UPPER, band.is_upper());
        let tiles = KernelId::new(Family::SymmetricTiles, band.precision, variant, 0);
        let gather = KernelId::new(Family::Gather, band.precision, 0, GATHERED_TILES);
        let parts = (n - 1) / order(band.precision) + 2;
        sink.with_temporary(y.bytes().saturating_mul(parts as usize), |sink, sums| {
            sink.launch(
                tiles,
                [n, band.stride, x.stride],
                [alpha],
                [band.address, x.address, sums],
            )?;
            sink.launch(gather, [n, parts, y.stride], [beta], [sums, y.address])
        })
    }
}

/// `sums` gets a column for each tile along a side, and one more: a tile on the diagonal fills two.
pub(crate) static SYMMETRIC_TILES: Formula = Formula {
    name: "symv_tiles",
    flags: &["conj", "upper"],
    classes: &[Class {
        name: "huge",
        rule: "the triangle is too large to be read twice",
        spread: Spread::Device,
        sizes: &[("n", 8192), ("lda", 8192)],
    }],
    define: |id, processor| (processor == Processor::Gpu).then(|| definition(id)).flatten(),
};

/// Loads past the edge repeat the last row or column, so that none waits for a condition. No sum takes those.
fn definition(id: KernelId) -> Option<Definition> {
    let (order, dtype) = (order(id.precision), id.precision.scalar());
    let (top, left) = (format!("{order}*p"), format!("{order}*q"));
    let (tiles, [row_place, column_place]) = match id.has(UPPER) {
        true => (format!("0 <= p <= q and {left} < n"), ["q + 1", "p"]),
        false => (format!("0 <= q <= p and {top} < n"), ["q", "p + 1"]),
    };
    let is_stored = |row: &str, column: &str| match id.has(UPPER) {
        true => format!("{top} + {row} < {left} + {column} < n"),
        false => format!("{left} + {column} < {top} + {row} < n"),
    };
    let own = conjugated(id.has(CONJUGATED), "tile[s, i]");
    let mirrored = conjugated(id.precision.is_complex() && !id.has(CONJUGATED), "tile[j, t]");
    let body = format!(
        "for q, p
            <> tile[c, r] = a[min({top} + r, n - 1), min({left} + c, n - 1)]
            for e
                <> down[e] = x[min({top} + e, n - 1)]
                <> across[e] = x[min({left} + e, n - 1)]
            end
            if {top} + i < n
                sums[{top} + i, {row_place}] = alpha*(sum(s, {own}*across[s]) + (real(tile[i, i])*across[i] if p == q else 0))
            end
            if {left} + j < n
                sums[{left} + j, {column_place}] = alpha*sum(t, {mirrored}*down[t])
            end
        end"
    );
    let domains = [
        format!("{{[q, p]: {tiles}}}"),
        format!("{{[c, r, e, i, j]: 0 <= c, r, e, i, j < {order}}}"),
        format!("{{[s]: 0 <= s < {order} and {}}}", is_stored("i", "s")),
        format!("{{[t]: 0 <= t < {order} and {}}}", is_stored("t", "j")),
    ];
    let definition = Definition::new(&[], &body, "n lda incx").over(&domains).assuming("n >= 1");
    let definition = on_matrix(id, CONJUGATED, definition.numbers("alpha", dtype), "n, n")?;
    let shape = format!("n, (n - 1)//{order} + 2");
    Some(
        definition
            .array("x", dtype, "n", "incx")
            .array("sums", dtype, &shape, "1, n")
            .in_trials(Some(&[])),
    )
}
