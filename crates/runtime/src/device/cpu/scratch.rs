//! Each thread's memory for the local arrays of the group that it runs.

use std::cell::Cell;
use std::ffi::c_void;

use super::allocate_host;
use crate::device::{Buffer, DeviceResult};

/// A thread keeps at most this much between launches.
const KEPT_BYTES: usize = 16 << 20;

thread_local! {
    static KEPT: Cell<Option<Buffer>> = const { Cell::new(None) };
}

/// Calls `action` with at least `bytes` of aligned memory.
#[inline]
pub(super) fn with_scratch(bytes: usize, action: impl FnOnce(*mut c_void)) -> DeviceResult<()> {
    if bytes == 0 {
        action(std::ptr::null_mut());
        return Ok(());
    }
    // A thread that is ending, as in a handler of `atexit`, keeps nothing any more.
    let kept = KEPT.try_with(Cell::take).ok().flatten();
    let buffer =
        kept.filter(|kept| kept.bytes() >= bytes).map_or_else(|| allocate_host(bytes), Ok)?;
    action(buffer.address().handle() as *mut c_void);
    if buffer.bytes() <= KEPT_BYTES {
        _ = KEPT.try_with(|kept| kept.set(Some(buffer)));
    }
    Ok(())
}
