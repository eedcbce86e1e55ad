//! Triangular solves: one kernel for each block on the diagonal, and products for the rest.

use std::ops::Range;

use super::eliminate::{Blocks, ORDER};
use super::product::Product;
use super::text::{column_stride, conjugated, on_matrix, stored};
use super::{Op, along_columns};
use crate::catalog::{Class, Definition, Family, Formula, KernelId, Processor, Spread, flag};
use crate::select::{ONE, Sink, Vector};
use crate::{Diag, Result};

pub(super) const CONJUGATED: u8 = 1;
pub(super) const TRANSPOSED: u8 = 2;
pub(super) const UPPER: u8 = 4;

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
        sizes: &[("n", 128), ("k", 128), ("lda", 128)],
    },
];

/// The longest columns that the CPU solves as they are stored, and as rows, whose sums are not vectorized.
const LONGEST_TINY: i64 = 8;
const LONGEST_TINY_ROW: i64 = 32;
/// The order of a block on the CPU, where products are faster than the solving kernel, and behind OpenCL,
/// where a launch costs as much as a small block.
const HOST_BLOCK: i64 = 128;
const OPENCL_CPU_BLOCK: i64 = 2048;
/// The most rows whose blocks a GPU lays out at once.
const MOST_LAID_OUT: i64 = 32 * ORDER;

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
        Processor::Gpu => return eliminate(matrix, diag, x, sink),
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

/// A GPU takes each block's unknowns out of all later equations, which gives its products many results.
fn eliminate(matrix: Op, diag: Diag, x: Vector, sink: &mut impl Sink) -> Result {
    let (band, n) = (matrix.band, x.length);
    let is_backward = band.is_upper() != matrix.is_transposed;
    let in_memory =
        |Range { start, end }| if is_backward { n - end..n - start } else { start..end };
    let in_order =
        if is_backward { Vector { stride: -x.stride, length: n, ..x.part(n - 1..n) } } else { x };
    for first in (0..n).step_by(MOST_LAID_OUT as usize) {
        let last = n.min(first + MOST_LAID_OUT);
        let part =
            Op { band: band.block(in_memory(first..last), in_memory(first..last)), ..matrix };
        Blocks::with(part, diag, sink, |sink, blocks| {
            (first..last).step_by(ORDER as usize).try_for_each(|start| {
                let end = last.min(start + ORDER);
                blocks.solve(
                    start - first..end - first,
                    ONE,
                    in_order.part(start..end),
                    [1, 0],
                    sink,
                )?;
                let open = end..n.min(end + band.column_length() - 1);
                subtract(matrix, in_memory(start..end), in_memory(open), x, sink)
            })
        })?;
    }
    Ok(())
}

/// Subtracts from `x` its product with the part of `columns` that lies off their diagonal block.
fn subtract_columns(matrix: Op, columns: Range<i64>, x: Vector, sink: &mut impl Sink) -> Result {
    let band = matrix.band;
    let rows = match band.is_upper() {
        true => (columns.start - band.above).max(0)..columns.start,
        false => columns.end..(columns.end + band.below).min(band.rows),
    };
    let (known, open) = if matrix.is_transposed { (rows, columns) } else { (columns, rows) };
    subtract(matrix, known, open, x, sink)
}

/// Takes the `known` elements of `x` out of the equations of the `open` ones.
fn subtract(
    matrix: Op,
    known: Range<i64>,
    open: Range<i64>,
    x: Vector,
    sink: &mut impl Sink,
) -> Result {
    if known.is_empty() || open.is_empty() {
        return Ok(());
    }
    let (rows, columns) = if matrix.is_transposed { (&known, &open) } else { (&open, &known) };
    let matrix = Op { band: matrix.band.block(rows.clone(), columns.clone()), ..matrix };
    Product { matrix, alpha: -ONE, x: x.part(known), beta: ONE, y: x.part(open) }.general(sink)
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn launch(matrix: Op, diag: Diag, x: Vector, class: u8, sink: &mut impl Sink) -> Result {
    let Op { band, is_transposed, is_conjugated } = matrix;
    let variant = flag(TRANSPOSED, is_transposed)
        | flag(CONJUGATED, is_conjugated)
        | flag(UPPER, band.is_upper());
    let kernel = KernelId::new(Family::Solve, band.precision, variant, class);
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
    flags: &["conj", "transposed", "upper"],
    classes: CLASSES,
    define: |id, processor| {
        let definition = match (processor, id.class) {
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
pub(super) fn unknown(id: KernelId, step: &str) -> String {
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
