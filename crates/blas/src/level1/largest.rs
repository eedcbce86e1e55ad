//! The kernels that find the largest element.
//!
//! netlib starts from the first element and takes each that is greater, so only a first NaN wins.

use warpwright_ir::Scalar;

use super::formulas::{ALONG, BRIEF, MEDIUM, NARROW, SHORT, along_vectors, formula};
use crate::Precision;
use crate::catalog::{Formula, KernelId, Processor};

/// The bytes of a row in [`by_columns`]: two of the widest vectors. A long vector pays for more.
const ROW_BYTES: usize = 128;
/// The elements of a row for a brief vector, where comparing the columns at the end costs the most.
const BRIEF_ROW: usize = 8;
/// The longest vector whose rows an `int32` can number.
pub(super) const LONGEST_IN_ROWS: i64 = 1 << 33;

pub(crate) static IAMAX: Formula = formula("amax", |id, processor| {
    let size = if id.precision.is_complex() {
        "fabs(real(x[k])) + fabs(imag(x[k]))"
    } else {
        "fabs(x[k])"
    };
    let in_rows = id.class != SHORT && processor != Processor::Gpu;
    let (domains, search) = match id.class {
        _ if in_rows => by_columns(id),
        SHORT => (
            ALONG.into(),
            format!(
                "<{}> top = -1\n<int64> place = -1\nfor i\nplace = i if size(i) > top else place\ntop = size(i) if size(i) > top else top\nend",
                id.precision.real().scalar().name()
            ),
        ),
        _ => (ALONG.into(), "<> top, <> place = argmax(i, key(i), i)".into()),
    };
    let body = format!(
        "size(k) := {size}
        key(k) := size(k) if size(k) >= 0 else -1
        {search}
        result = 1 if n > 0 and isnan(size(0)) else place + 1"
    );
    let index = if id.has(NARROW) { Scalar::UInt32 } else { Scalar::Int64 };
    let domains: Vec<String> = domains.lines().map(Into::into).collect();
    let mut definition =
        along_vectors(id, processor, NARROW, &body)?.over(&domains).array("result", index, "", "");
    definition.is_final = in_rows;
    Some(definition)
});

/// The domains and the search of a CPU, whose vectors are slow to carry the rules of `argmax` for ties and
/// NaNs. The vector is read as rows, and each column keeps its largest element and the first row of that.
fn by_columns(id: KernelId) -> (String, String) {
    let width = match id.class {
        BRIEF => BRIEF_ROW,
        MEDIUM => ROW_BYTES / id.precision.bytes(),
        _ => 4 * ROW_BYTES / id.precision.bytes(),
    };
    let real = id.precision.real();
    let (row, real) =
        (if real == Precision::Single { "int32" } else { "int64" }, real.scalar().name());
    let domains = format!(
        "{{[e, f, g]: 0 <= e, f, g < {width}}}
        {{[r, c]: 0 <= r and 0 <= c < {width} and {width}*r + c < n}}"
    );
    let search = format!(
        "<{real}> best[e] = -1
        <{row}> row[e] = 0
        for r
            row[c] = {row}(r) if size({width}*r + c) > best[c] else row[c]
            best[c] = size({width}*r + c) if size({width}*r + c) > best[c] else best[c]
        end
        <> top = reduce(max, f, best[f])
        <> place = reduce(min, g, {width}*int64(row[g]) + g if best[g] == top else n)"
    );
    (domains, search)
}
