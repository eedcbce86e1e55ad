//! Countdowns that a thread has to itself, so that a kernel that is passed over costs no atomic
//! operation. A table stands in for thread-local storage, which costs a call in a shared library.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::rate::Gaps;
use crate::Kind;

const LANE_BITS: u32 = 10;
const NO_OWNER: usize = 0;

/// A lane for each hash of a thread. A thread that ends leaves its lane to the next at its address.
pub(super) struct Lanes {
    lanes: [Lane; 1 << LANE_BITS],
    taken: AtomicU64,
}

#[repr(align(64))]
struct Lane {
    owner: AtomicUsize,
    /// The calls to pass over, by kind. Only the owner touches them.
    left: [AtomicU64; 4],
}

impl Lanes {
    pub(super) const fn new() -> Self {
        const fn free() -> Lane {
            Lane { owner: AtomicUsize::new(NO_OWNER), left: [const { AtomicU64::new(0) }; 4] }
        }
        Self { lanes: [const { free() }; 1 << LANE_BITS], taken: AtomicU64::new(0) }
    }

    /// Counts the call if it is certain to be no sample.
    #[inline(always)]
    pub(super) fn skips(&self, kind: Kind) -> bool {
        let (thread, lane) = self.own();
        let left = &lane.left[kind as usize];
        let count = left.load(Relaxed);
        if lane.owner.load(Relaxed) != thread || count == 0 {
            return false;
        }
        left.store(count - 1, Relaxed);
        true
    }

    /// Counts the call and says whether it is a sample, unless another thread has the lane.
    pub(super) fn step(&self, kind: Kind, gaps: &Gaps) -> Option<bool> {
        let (thread, lane) = self.own();
        if lane.owner.load(Relaxed) != thread {
            lane.owner.compare_exchange(NO_OWNER, thread, Relaxed, Relaxed).ok()?;
            let earlier = self.taken.fetch_add(1, Relaxed);
            lane.left.iter().for_each(|left| left.store(gaps.first(earlier), Relaxed));
        }
        let mut left = lane.left[kind as usize].load(Relaxed);
        let is_sample = gaps.step(&mut left);
        lane.left[kind as usize].store(left, Relaxed);
        Some(is_sample)
    }

    pub(super) fn clear(&self) {
        self.lanes.iter().for_each(|lane| lane.owner.store(NO_OWNER, Relaxed));
        self.taken.store(0, Relaxed);
    }

    #[inline(always)]
    fn own(&self) -> (usize, &Lane) {
        let thread = thread_address();
        let hash = (thread as u32).wrapping_mul(0x9e37_79b1) >> (u32::BITS - LANE_BITS);
        (thread, &self.lanes[hash as usize])
    }
}

/// An address that no other running thread has.
#[inline(always)]
fn thread_address() -> usize {
    let address: usize;
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    // SAFETY: the ABI keeps the thread pointer in the first word of its own segment.
    unsafe {
        std::arch::asm!("mov {}, fs:0", out(reg) address, options(nostack, pure, readonly, preserves_flags));
    }
    #[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
    // SAFETY: it has no precondition.
    unsafe {
        address = libc::pthread_self() as usize;
    }
    address
}
