//! Calls on host memory that run on another device, by way of copies.

use std::slice;

use warpwright_runtime::device::{Buffer, Queue};

use super::Blas;
use crate::select::Effect;
use crate::{Call, Extent, Operand, Result, Room, Routine, Slot};

/// Copies the operands that `call` uses to the device, runs it there, and copies its outputs back.
///
/// # Safety
/// As for [`Blas::run_on_host`], and the call must have passed its check.
#[inline(never)]
pub(super) unsafe fn run_on_copies(blas: &Blas, call: Call) -> Result {
    let (effect, queue) = (call.effect(), &mut Queue::default());
    let is_used = |slot| match effect {
        Effect::None => false,
        Effect::Scales => call.writes(slot),
        // These have no terms, and name no elements, unless the increment is positive.
        Effect::Full => {
            !(matches!(call.routine, Routine::Asum | Routine::Iamax)
                && slot == Slot::X
                && call.x.stride <= 0)
        }
    };
    let (mut on_device, mut copies) = (call, Vec::new());
    for slot in Slot::ALL.into_iter().filter(|&slot| call.extent(slot) != Extent::Unused) {
        let element_bytes = call.element_bytes(slot);
        let bytes = if is_used(slot) {
            (call.span(slot) as usize).saturating_mul(element_bytes)
        } else {
            0
        };
        let buffer = blas.device.allocate_temporary(queue, bytes)?;
        if bytes > 0 {
            let start = call[slot].start(element_bytes).handle() as *const u8;
            // SAFETY: the caller vouches for the operand, and the buffer has its size.
            unsafe {
                blas.device.upload(queue, buffer.address(), slice::from_raw_parts(start, bytes))
            }?;
        }
        on_device[slot] =
            Operand { address: buffer.address(), offset: 0, room: Room::Unknown, ..call[slot] };
        copies.push((slot, buffer));
    }
    // SAFETY: the copies hold what the call uses, and live until the downloads have waited for it.
    unsafe { blas.enqueue(&on_device, queue) }?;
    for (slot, buffer) in
        copies.iter().filter(|(slot, buffer)| call.writes(*slot) && buffer.bytes() > 0)
    {
        // SAFETY: the caller vouches for the operand.
        unsafe { copy_back(blas, queue, &call, *slot, buffer) }?;
    }
    Ok(())
}

/// Stores the operand's own elements alone: other threads may be at work in its gaps.
unsafe fn copy_back(
    blas: &Blas,
    queue: &mut Queue,
    call: &Call,
    slot: Slot,
    buffer: &Buffer,
) -> Result {
    let mut bytes = vec![0; buffer.bytes()];
    // SAFETY: the bytes have the buffer's size.
    unsafe { blas.device.download(queue, &mut bytes, buffer.address()) }?;
    let (operand, size, (inner, outer)) =
        (call[slot], call.element_bytes(slot), call.extent(slot).runs());
    let start = operand.start(size).handle() as *mut u8;
    let firsts = (0..call.batch).flat_map(|matrix| {
        (0..outer).map(move |run| matrix * operand.batch_stride + run * operand.stride.abs())
    });
    for first in firsts.map(|first| first as usize * size) {
        let run = &bytes[first..][..inner as usize * size];
        // SAFETY: the run lies in the operand.
        unsafe { start.add(first).copy_from_nonoverlapping(run.as_ptr(), run.len()) };
    }
    Ok(())
}
