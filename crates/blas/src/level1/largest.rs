//! The kernels that find the largest element.
//!
//! netlib starts from the first element and takes each that is greater, so only a first NaN wins.

use warpwright_ir::Scalar;

use super::formulas::{ALONG, LONG, NARROW, ROWS, SHORT, TINY, along_vectors, formula};
use crate::Precision;
use crate::catalog::{Formula, KernelId, Processor};

/// The bytes of a row in [`by_columns`]: eight of the widest vectors, whose comparisons overlap.
const ROW_BYTES: usize = 512;
/// The same in the class `rows`, where folding the columns costs the most.
const SHORT_ROW_BYTES: usize = 64;
/// The longest vector whose elements an `int32` can number.
pub(super) const LONGEST_IN_ROWS: i64 = 1 << 30;

pub(crate) static IAMAX: Formula = formula("amax", |id, processor| {
    let size = if id.precision.is_complex() {
        "fabs(real(x[k])) + fabs(imag(x[k]))"
    } else {
        "fabs(x[k])"
    };
    let in_rows = !matches!(id.class, TINY | SHORT) && processor != Processor::Gpu;
    let (domains, search) = match id.class {
        LONG if in_rows => return None,
        _ if in_rows => by_columns(id),
        TINY | SHORT => (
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
    definition.is_final = in_rows && id.class != ROWS;
    Some(definition)
});

/// The domains and the search of a CPU, whose vectors are slow to carry the rules of `argmax` for ties and
/// NaNs. The vector is read as rows, and each column keeps its largest element and the first place of that.
/// Then the columns are folded: in halves where a C compiler is to find the vectors, or else by reductions.
fn by_columns(id: KernelId) -> (String, String) {
    let width = if id.class == ROWS { SHORT_ROW_BYTES } else { ROW_BYTES } / id.precision.bytes();
    let real = id.precision.real();
    let (int, real) =
        (if real == Precision::Single { "int32" } else { "int64" }, real.scalar().name());
    let mut domains = format!(
        "{{[e]: 0 <= e < {width}}}
        {{[r, c]: 0 <= r and 0 <= c < {width} and {width}*r + c < n}}"
    );
    // `fmax` is one instruction on vectors, but a C compiler does not vectorize it.
    let own = format!("size({width}*r + c)");
    let larger = match id.class {
        ROWS => format!("fmax({own}, best[c])"),
        _ => format!("{own} if {own} > best[c] else best[c]"),
    };
    let mut search = format!(
        "<{real}> best[e] = -1
        <{int}> at[e] = 0
        for r
            at[c] = {int}({width}*r) + {int}(c) if {own} > best[c] else at[c]
            best[c] = {larger}
        end"
    );
    if id.class == ROWS {
        domains += &format!("\n{{[f, g]: 0 <= f, g < {width}}}");
        search += &format!(
            "
            <> top = max(f, best[f])
            <> place = min(g, at[g] if best[g] == top else {int}(n))"
        );
        return (domains, search);
    }
    for half in (0..width.ilog2()).rev().map(|power| 1 << power) {
        let (low, high) = (format!("h{half}"), format!("h{half} + {half}"));
        domains += &format!("\n{{[{low}]: 0 <= {low} < {half}}}");
        search += &format!(
            "
            for {low}
                at[{low}] = at[{high}] if best[{high}] > best[{low}] else at[{low}] if best[{high}] < best[{low}] else minimum(at[{low}], at[{high}])
                best[{low}] = best[{high}] if best[{high}] > best[{low}] else best[{low}]
            end"
        );
    }
    (domains, search + "\n<int64> place = at[0] if n > 0 else -1")
}
