//! Triangular solves: one kernel for each block on the diagonal, and products for the rest.

use std::ops::Range;

use super::formulas::{CONJUGATED, MEDIUM, TINY, TRANSPOSED, UPPER, gpu_block};
use super::product::{LONGEST_TINY, Product};
use super::{Op, along_columns};
use crate::catalog::{Family, KernelId, Processor, flag};
use crate::select::{ONE, Sink, Vector};
use crate::{Diag, Result};

/// The order of a block on the CPU, where products are faster than the solving kernel, and behind
/// OpenCL, where a launch costs as much as a small block.
const HOST_BLOCK: i64 = 128;
const OPENCL_CPU_BLOCK: i64 = 1024;

/// `x = op(A)⁻¹ x`
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn solve(matrix: Op, diag: Diag, x: Vector, sink: &mut impl Sink) -> Result {
    if sink.processor() == Processor::Host && matrix.band.column_length() <= LONGEST_TINY {
        return launch(matrix, diag, x, TINY, sink);
    }
    solve_in_blocks(matrix, diag, x, sink)
}

#[inline(never)]
fn solve_in_blocks(matrix: Op, diag: Diag, x: Vector, sink: &mut impl Sink) -> Result {
    let (band, n) = (matrix.band, x.length);
    let order = match sink.processor() {
        Processor::Gpu => gpu_block(band.precision),
        Processor::Host if band.column_length() > 2 * HOST_BLOCK && band.curve == 0 => HOST_BLOCK,
        Processor::OpenClCpu if band.column_length() > OPENCL_CPU_BLOCK => OPENCL_CPU_BLOCK,
        _ => n,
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
            launch(diagonal, diag, x.part(block.clone()), MEDIUM, sink)?;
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
    let sizes = [
        x.length,
        band.below + band.above,
        band.stride,
        band.curve,
        x.stride,
        (diag == Diag::Unit).into(),
    ];
    sink.launch(
        KernelId::new(Family::Solve, band.precision, variant, class),
        sizes,
        [],
        [band.address, x.address],
    )
}
