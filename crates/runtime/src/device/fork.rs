//! Tells a forked child from its parent without a system call.

use std::sync::Once;
use std::sync::atomic::{AtomicU32, Ordering};

use super::{DeviceError, DeviceResult};

static FORKS: AtomicU32 = AtomicU32::new(0);

/// The process in which something was made. Threads and drivers do not survive a fork.
#[derive(Clone, Copy, Debug)]
pub(super) struct Process(u32);

impl Process {
    pub(super) fn current() -> Self {
        extern "C" fn count_fork() {
            FORKS.fetch_add(1, Ordering::Relaxed);
        }
        static WATCH: Once = Once::new();
        // SAFETY: the handler only changes an atomic, which is allowed in a forked child.
        WATCH.call_once(|| unsafe {
            libc::pthread_atfork(None, None, Some(count_fork));
        });
        Self(FORKS.load(Ordering::Relaxed))
    }

    pub(super) fn is_current(self) -> bool {
        self.0 == FORKS.load(Ordering::Relaxed)
    }

    /// Refuses to use a driver that a parent process started: it would hang or crash.
    pub(super) fn require_current(self, driver: &str) -> DeviceResult<()> {
        if self.is_current() {
            return Ok(());
        }
        Err(DeviceError::Unavailable(format!(
            "{driver} was started before this process forked, and cannot be used in the child: \
             start workers with `spawn`, or run on the CPU"
        )))
    }
}
