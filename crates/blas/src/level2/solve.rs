//! Triangular solves: one kernel for each block on the diagonal, and products for the rest.

use std::ops::Range;

use super::product::Product;
use super::text::{column_stride, conjugated, on_matrix, stored};
use super::{Op, along_columns};
use crate::catalog::{Class, Definition, Family, Formula, KernelId, Processor, Spread, flag};
use crate::select::{ONE, Sink, Vector};
use crate::{Diag, Result};

const CONJUGATED: u8 = 1;
const TRANSPOSED: u8 = 2;
const UPPER: u8 = 4;
/// The triangle is whole and in full storage. That saves a GPU's lanes most of their instructions.
const FULL: u8 = 8;

const TINY: u8 = super::classes::TINY;
const DENSE: u8 = 1;
const BLOCK: u8 = 2;
const CLASSES: &[Class] = &[
    Class {
        name: "tiny",
        rule: "the columns are too short to vectorize",
        spread: Spread::Plain,
        sizes: &[],
    },
    Class {
        name: "dense",
        rule: "each column waits for the one before it, and masked stores would stall it",
        spread: Spread::Plain,
        sizes: &[],
    },
    Class {
        name: "block",
        rule: "one group solves a block on the diagonal",
        spread: Spread::OneGroup,
        sizes: &[("n", GPU_BLOCK), ("k", GPU_BLOCK), ("lda", GPU_BLOCK)],
    },
];

/// The longest columns that the CPU solves as they are stored, and as rows, whose sums are not vectorized.
const LONGEST_TINY: i64 = 8;
const LONGEST_TINY_ROW: i64 = 32;
/// The order of a block on the CPU, where products are faster than the solving kernel; behind OpenCL,
/// where a launch costs as much as a small block; and on a GPU, where each row has a lane.
const HOST_BLOCK: i64 = 128;
const OPENCL_CPU_BLOCK: i64 = 2048;
const GPU_BLOCK: i64 = 128;
/// The unknowns that a GPU finds between two barriers.
const AT_ONCE: i64 = 4;

/// `x = op(A)⁻¹ x`
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn solve(matrix: Op, diag: Diag, x: Vector, sink: &mut impl Sink) -> Result {
    let longest = if matrix.is_transposed { LONGEST_TINY_ROW + 1 } else { LONGEST_TINY };
    if sink.processor() == Processor::Host && matrix.band.column_length() <= longest {
        return launch(matrix, diag, x, TINY, sink);
    }
    solve_in_blocks(matrix, diag, x, sink)
}

#[inline(never)]
fn solve_in_blocks(matrix: Op, diag: Diag, x: Vector, sink: &mut impl Sink) -> Result {
    let (band, n) = (matrix.band, x.length);
    let (order, class) = match sink.processor() {
        Processor::Host if matrix.is_transposed => (LONGEST_TINY_ROW / 2, TINY),
        Processor::Host if band.column_length() > 2 * HOST_BLOCK => (HOST_BLOCK, DENSE),
        Processor::Host => (n, DENSE),
        Processor::OpenClCpu if band.column_length() > OPENCL_CPU_BLOCK => {
            (OPENCL_CPU_BLOCK / 4, BLOCK)
        }
        Processor::OpenClCpu => (n, BLOCK),
        Processor::Gpu => (gpu_block(matrix.is_transposed), BLOCK),
    };
    along_columns(x, true, sink, |sink, x| {
        let (count, is_backward) =
            ((n + order - 1) / order, band.is_upper() != matrix.is_transposed);
        for step in 0..count {
            let first = order * if is_backward { count - 1 - step } else { step };
            let block = first..n.min(first + order);
            // The other elements of the block's columns join it to what is solved, or to what is not yet.
            if matrix.is_transposed {
                subtract_columns(matrix, block.clone(), x, sink)?;
            }
            let diagonal = Op { band: band.block(block.clone(), block.clone()), ..matrix };
            launch(diagonal, diag, x.part(block.clone()), class, sink)?;
            if !matrix.is_transposed {
                subtract_columns(matrix, block, x, sink)?;
            }
        }
        Ok(())
    })
}

/// Subtracts from `x` its product with the part of `columns` that lies off their diagonal block.
fn subtract_columns(matrix: Op, columns: Range<i64>, x: Vector, sink: &mut impl Sink) -> Result {
    let band = matrix.band;
    let rows = match band.is_upper() {
        true => (columns.start - band.above).max(0)..columns.start,
        false => columns.end..(columns.end + band.below).min(band.rows),
    };
    if rows.is_empty() {
        return Ok(());
    }
    let matrix = Op { band: band.block(rows.clone(), columns.clone()), ..matrix };
    let (known, open) = if matrix.is_transposed { (rows, columns) } else { (columns, rows) };
    Product { matrix, alpha: -ONE, x: x.part(known), beta: ONE, y: x.part(open) }.general(sink)
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn launch(matrix: Op, diag: Diag, x: Vector, class: u8, sink: &mut impl Sink) -> Result {
    let Op { band, is_transposed, is_conjugated } = matrix;
    let variant = flag(TRANSPOSED, is_transposed)
        | flag(CONJUGATED, is_conjugated)
        | flag(UPPER, band.is_upper());
    let is_full =
        sink.processor() == Processor::Gpu && band.curve == 0 && band.column_length() == x.length;
    let kernel = KernelId::new(Family::Solve, band.precision, variant | flag(FULL, is_full), class);
    let (diagonals, unit) = (band.below + band.above, (diag == Diag::Unit).into());
    sink.launch(
        kernel,
        [x.length, diagonals, band.stride, band.curve, x.stride, unit],
        [],
        [band.address, x.address],
    )
}

/// The triangle has `k` diagonals beside the main one, which is all ones unless `unit` is zero.
pub(crate) static SOLVE: Formula = Formula {
    name: "trsv",
    flags: &["conj", "transposed", "upper", "full"],
    classes: CLASSES,
    define: |id, processor| {
        let definition = match (processor, id.class) {
            (Processor::Gpu, BLOCK) => by_eliminating(id),
            _ if id.has(FULL) => return None,
            (Processor::Host, TINY) | (Processor::OpenClCpu, BLOCK) => by_columns(id),
            (Processor::Host, DENSE) if !id.has(TRANSPOSED) => by_columns(id),
            _ => return None,
        };
        let (dtype, incx) = (id.precision.scalar(), column_stride(id, processor, "incx"));
        // A random triangle is too near to singular for the results of trials to be compared.
        Some(
            on_matrix(id, CONJUGATED, definition, "n, n")?
                .array("x", dtype, "n", incx)
                .in_trials(None),
        )
    },
};

const SIZES: &str = "n k lda curve incx unit";

/// The unknown that is found in step number `step`.
fn unknown(id: KernelId, step: &str) -> String {
    if id.has(UPPER) == id.has(TRANSPOSED) { step.into() } else { format!("(n - 1 - {step})") }
}

/// Each step reads one stored column, as a CPU likes.
fn by_columns(id: KernelId) -> Definition {
    let j = unknown(id, "step");
    let (rows, i) = match (id.has(TRANSPOSED) && id.class == TINY, id.has(UPPER)) {
        // A plain sum takes the latest unknown last, so that the others need not wait for it.
        (true, _) => ("0 <= i and step - k <= i < step".into(), unknown(id, "i")),
        (false, true) => (format!("0 <= i and {j} - k <= i < {j}"), "i".into()),
        (false, false) => (format!("i < n and {j} < i <= {j} + k"), "i".into()),
    };
    let [element, diagonal] = [&i, &j].map(|row| conjugated(id.has(CONJUGATED), &stored(row, &j)));
    let body = match id.has(TRANSPOSED) {
        true => format!(
            "for step
                <> rest = x[{j}] - sum(i, {element}*x[{i}])
                x[{j}] = rest if unit != 0 else rest/{diagonal}
            end"
        ),
        false => format!(
            "for step
                <> solved = x[{j}] if unit != 0 else x[{j}]/{diagonal}
                x[{j}] = solved
                x[i] = x[i] - solved*{element}
            end"
        ),
    };
    Definition::new(&["{[step]: 0 <= step < n}", &format!("{{[i]: {rows}}}")], &body, SIZES)
}

/// The order of the blocks that one group of a GPU solves. The lanes read a transposed one far apart.
fn gpu_block(is_transposed: bool) -> i64 {
    if is_transposed { GPU_BLOCK } else { 2 * GPU_BLOCK }
}

/// Each step takes [`AT_ONCE`] unknowns out of all later equations. Every lane finds those for itself,
/// which is quicker than a barrier for each. No division lies between two steps.
fn by_eliminating(id: KernelId) -> Definition {
    let order = gpu_block(id.has(TRANSPOSED));
    let (row, column) = (unknown(id, "r"), unknown(id, "c"));
    let (i, j) = if id.has(TRANSPOSED) { (column, row) } else { (row, column) };
    let element = conjugated(
        id.has(CONJUGATED),
        &if id.has(FULL) { format!("a[{i}, {j}]") } else { stored(&i, &j) },
    );
    let (in_band, within) = match id.has(FULL) {
        true => (String::new(), String::new()),
        false => {
            (" if r <= c + k else 0".into(), format!(" and i < {AT_ONCE}*step + {AT_ONCE} + k"))
        }
    };
    let mut body = format!(
        "entry(r, c) := {element}{in_band}
        <> rest[first] = x[{}] if first < n else 0
        <> inverse[first] = 1 if unit != 0 or first >= n else 1/entry(first, first)\n",
        unknown(id, "first"),
    );
    for back in 1..AT_ONCE {
        body += &format!(
            "<> near{back}[first] = entry(first, first - {back}) if first < n and first % {AT_ONCE} >= {back} else 0\n"
        );
    }
    let each = |line: &dyn Fn(i64) -> String| (0..AT_ONCE).map(line).collect::<String>();
    let known = each(&|q| {
        let earlier: String =
            (0..q).map(|p| format!(" - near{}[s + {q}]*known{p}(s)", q - p)).collect();
        format!("known{q}(s) := (rest[s + {q}]{earlier})*inverse[s + {q}]\n")
    });
    body += &format!(
        "{known}for step, i\n{}rest[i] = rest[i]{}\nend\nx[{}] = {}0",
        each(&|q| format!("<> element{q} = entry(i, {AT_ONCE}*step + {q})\n")),
        each(&|q| format!(" - element{q}*known{q}({AT_ONCE}*step)")),
        unknown(id, "last"),
        each(&|q| format!("known{q}(last - {q}) if last % {AT_ONCE} == {q} else ")),
    );
    let domains = [
        format!("{{[first]: 0 <= first < {order}}}"),
        format!("{{[step, i]: 0 <= step and {AT_ONCE}*step + {AT_ONCE} <= i < n{within}}}"),
        "{[last]: 0 <= last < n}".into(),
    ];
    Definition::new(&[], &body, SIZES).over(&domains).assuming(&format!("n <= {order}"))
}
