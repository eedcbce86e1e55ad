//! Temporary memory on the host, which each thread keeps between calls.

use std::cell::RefCell;

use warpwright_runtime::device::{Buffer, Device, DeviceResult, Queue};

/// A larger buffer goes back to the system.
const MOST_KEPT_BYTES: usize = 64 << 20;

thread_local! {
    /// Loans nest, so the same call finds the same buffer at each depth again.
    static KEPT: RefCell<Vec<Buffer>> = const { RefCell::new(Vec::new()) };
}

/// At least `bytes` of the memory of `cpu`.
#[inline(never)]
pub(super) fn borrow(cpu: &dyn Device, bytes: usize) -> DeviceResult<Buffer> {
    // A thread that is ending has none any more.
    let kept = KEPT.try_with(|kept| kept.borrow_mut().pop()).ok().flatten();
    match kept.filter(|buffer| buffer.bytes() >= bytes) {
        Some(buffer) => Ok(buffer),
        None if bytes > MOST_KEPT_BYTES => cpu.allocate(&mut Queue::default(), bytes),
        None => cpu.allocate(&mut Queue::default(), bytes.next_power_of_two()),
    }
}

/// Ends the latest loan.
#[inline(never)]
pub(super) fn give_back(buffer: Buffer) {
    if buffer.bytes() <= MOST_KEPT_BYTES {
        _ = KEPT.try_with(|kept| kept.borrow_mut().push(buffer));
    }
}
