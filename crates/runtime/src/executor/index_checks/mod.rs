//! Checks, while a kernel runs, the indices that cannot be proved within bounds beforehand.
//!
//! Each such index becomes one more predicate of its statement, so a bad access is never made. The
//! predicate reads its bounds from one row of a table, and leaves an index outside them there.

mod instrument;
mod within;

use std::slice;

use warpwright_ir::{Callables, Diagnostic, ErrorKind, Expr, Kernel, Name, Offset, Result};

use super::Plan;
use crate::device::{Address, Buffer, Queue};

/// A kernel with its checks.
pub(super) struct IndexChecks {
    pub(super) kernel: Kernel,
    pub(super) callables: Callables,
    /// The argument that points to the table.
    pub(super) table: Name,
    /// In the order of execution, so that the first fault is not the consequence of another.
    sites: Vec<Site>,
}

/// One index that is checked.
struct Site {
    /// The statement's position.
    statement: usize,
    access: Expr,
    array: Name,
    /// The axis, or none for a position in the array's memory.
    axis: Option<usize>,
}

/// A site's row of the table, as `within.rs` reads it.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Row {
    first: i64,
    end: i64,
    has_failed: i64,
    index: i64,
}

/// The table of one run, on the device.
pub(super) struct Table<'a> {
    checks: &'a IndexChecks,
    rows: Vec<Row>,
    buffer: Buffer,
}

impl<'a> Table<'a> {
    pub(super) fn new(checks: &'a IndexChecks, plan: &Plan, queue: &mut Queue) -> Result<Self> {
        let mut rows: Vec<Row> =
            checks.sites.iter().map(|site| row(site, plan).unwrap_or_default()).collect();
        let buffer = plan.variant.device.allocate(queue, size_of_val(&*rows))?;
        // SAFETY: the buffer has the rows' size.
        unsafe { plan.variant.device.upload(queue, buffer.address(), bytes_of(&mut rows)) }?;
        Ok(Self { checks, rows, buffer })
    }

    pub(super) fn address(&self) -> Address {
        self.buffer.address()
    }

    /// Waits for the kernel, and reports the first index that was out of bounds.
    pub(super) fn report(mut self, plan: &Plan, queue: &mut Queue) -> Result<()> {
        // SAFETY: the buffer has the rows' size.
        unsafe {
            plan.variant.device.download(queue, bytes_of(&mut self.rows), self.buffer.address())
        }?;
        let Some((site, row)) =
            self.checks.sites.iter().zip(&self.rows).find(|(_, row)| row.has_failed != 0)
        else {
            return Ok(());
        };
        let (Site { access, array, .. }, Row { first, end, index, .. }) = (site, row);
        let place = site.axis.map_or("its memory".into(), |axis| format!("axis {axis}"));
        let message = format!(
            "`{array}` is indexed out of bounds by `{access}`: {index} is outside {first}..{end} on {place}"
        );
        let error = Diagnostic::new(ErrorKind::Index, message).note("the outputs are incomplete");
        Err(plan.variant.kernel.statements[site.statement].blame(error))
    }
}

/// The site's bounds at the plan's sizes. Without them, no index passes.
fn row(site: &Site, plan: &Plan) -> Option<Row> {
    let (variable, value) =
        (plan.variant.kernel.variable(site.array)?, |expr: &Expr| plan.sizes.evaluate(expr));
    let given = plan.arrays.iter().find(|array| array.name == site.array);
    let (first, length) = match (site.axis, given) {
        (Some(axis), _) => (
            variable.base_index(axis).map_or(Some(0), value)?,
            value(variable.stored_length(axis)?)?,
        ),
        (None, None) => (0, value(&variable.storage_size().ok()?)?),
        (None, Some(array)) => {
            let (extent, item_bytes) = (array.kernel_side().1, array.layout.item_bytes as isize);
            let offset = if let Offset::At(offset) = &variable.offset { value(offset)? } else { 0 };
            (
                ((array.origin + extent.start) / item_bytes) as i64 - offset,
                extent.len() as i64 / item_bytes as i64,
            )
        }
    };
    Some(Row { first, end: first.checked_add(length)?, ..Row::default() })
}

fn bytes_of(rows: &mut [Row]) -> &mut [u8] {
    // SAFETY: a row is four integers, which take any bits.
    unsafe { slice::from_raw_parts_mut(rows.as_mut_ptr().cast(), size_of_val(rows)) }
}
