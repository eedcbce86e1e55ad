//! One view of full, banded and packed matrices.

use std::ops::Range;

use crate::select::advanced;
use crate::{Address, Call, Order, Precision, Routine, Uplo};

/// The elements `(i, j)` of a column-major matrix with `-above <= i - j <= below`.
///
/// Each lies `i + j*stride + curve*j*(j + 1)/2` elements after `address`. Banded storage is full
/// storage with a stride that is one shorter, and the columns of packed storage grow or shrink by one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Band {
    pub address: Address,
    pub precision: Precision,
    pub rows: i64,
    pub columns: i64,
    pub below: i64,
    pub above: i64,
    pub stride: i64,
    pub curve: i64,
}

impl Band {
    /// The stored part of the matrix `A` of a call in level 2. A row-major matrix gives its transpose.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn of(call: &Call) -> Band {
        use Routine::*;
        let Call { routine, precision, m, n, k, kl, ku, .. } = *call;
        let triangle =
            |width| if call.uplo == Uplo::Upper { [n, n, 0, width] } else { [n, n, width, 0] };
        let [rows, columns, below, above] = match routine {
            Gemv | Ger | Gerc => [m, n, m, n],
            Gbmv => [m, n, kl, ku],
            Sbmv | Tbmv | Tbsv => triangle(k),
            _ => triangle(n),
        };
        let [rows, columns, below, above] = match call.order {
            Order::ColumnMajor => [rows, columns, below, above],
            Order::RowMajor => [columns, rows, above, below],
        };
        let (first, stride, curve) = match routine {
            Gbmv | Sbmv | Tbmv | Tbsv => (above, call.a.stride - 1, 0),
            Spmv | Tpmv | Tpsv | Spr | Spr2 if below == 0 => (0, 0, 1),
            Spmv | Tpmv | Tpsv | Spr | Spr2 => (0, n, -1),
            _ => (0, call.a.stride, 0),
        };
        let address = advanced(call.a.start(precision.bytes()), first, precision);
        Band { address, precision, rows, columns, below, above, stride, curve }
    }

    /// Whether a triangle lies on and above the diagonal. The diagonal alone counts as that.
    #[inline(always)]
    pub fn is_upper(self) -> bool {
        self.below == 0
    }

    /// A triangle without its diagonal.
    #[inline(always)]
    pub fn without_diagonal(self) -> Band {
        if self.is_upper() { Band { below: -1, ..self } } else { Band { above: -1, ..self } }
    }

    /// Its part in these rows and columns.
    pub fn block(self, rows: Range<i64>, columns: Range<i64>) -> Band {
        let (i, j) = (rows.start, columns.start);
        let first = i + j * self.stride + self.curve * j * (j + 1) / 2;
        Band {
            address: advanced(self.address, first, self.precision),
            rows: rows.end - i,
            columns: columns.end - j,
            below: self.below - (i - j),
            above: self.above + (i - j),
            stride: self.stride + self.curve * j,
            ..self
        }
    }

    /// Whether it has every element of its rows and columns, at a constant stride.
    #[inline(always)]
    pub fn is_full(self) -> bool {
        self.curve == 0 && self.below >= self.rows - 1 && self.above >= self.columns - 1
    }

    /// The most elements in a column.
    #[inline(always)]
    pub fn column_length(self) -> i64 {
        self.rows.min(self.below + self.above + 1)
    }

    /// The most elements in a row.
    #[inline(always)]
    pub fn row_length(self) -> i64 {
        self.columns.min(self.below + self.above + 1)
    }

    /// The size of its elements, as if every column were as long as the longest.
    #[inline(always)]
    pub fn bytes(self) -> i64 {
        self.columns.saturating_mul(self.column_length() * self.precision.bytes() as i64)
    }

    /// The sizes that every kernel of level 2 takes, with the increments of its two vectors.
    #[inline(always)]
    pub fn sizes(self, incx: i64, incy: i64) -> [i64; 8] {
        [self.rows, self.columns, self.below, self.above, self.stride, self.curve, incx, incy]
    }
}
