//! How to build and launch an instrumented kernel, and how to read what it leaves.
//!
//! [`KERNEL`] takes the original's arguments, then the size in bytes of each of its pointers as a
//! `ulong`, then the buffers `totals`, `notes`, `faults` and `slots`, which start as zeros, and
//! then the slots' stride as a `ulong`.
//!
//! A work-item counts in registers. When it ends, it adds each counter to `totals` atomically.
//! Built with [`WITH_SLOTS`], it stores the low byte to a slot of its own instead, and [`SUM_KERNEL`]
//! adds the slots up afterwards. Only a long-running work-item then pays for an atomic, and a CPU
//! can still run short ones in SIMD lanes.
//!
//! A work-item that goes wrong stores [`OVERRAN`] or [`DIVERGED`] to a byte of `faults`, which
//! has [`FAULT_ROWS`] rows as long as a group's first axis.

use crate::{Instrumented, Object, Place};

/// The instrumented kernel's name.
pub const KERNEL: &str = "ww_counted";

/// A build option: `slots` has a row of bytes for each counter.
pub const WITH_SLOTS: &str = "-DWW_SLOTS";

/// A build option: the kernel fills in `notes`, which slows it down.
pub const WITH_NOTES: &str = "-DWW_NOTES";

/// A macro that may give the three sizes of a group, so that a compiler leaves registers for it.
pub const GROUP_MACRO: &str = "WW_GROUP";

/// The kernel in [`SUM_CODE`]. It takes the slots, a buffer with a `uint` for each
/// [`SLOTS_IN_A_SUM`] of them, and the number of those. It needs a work-item for each.
pub const SUM_KERNEL: &str = "ww_sum";

/// The source of [`SUM_KERNEL`].
pub const SUM_CODE: &str = include_str!("sum.cl");

/// How many slots one work-item of [`SUM_KERNEL`] adds up.
pub const SLOTS_IN_A_SUM: usize = 256;

/// A bit of a fault: an access was out of bounds, and was skipped.
pub const OVERRAN: u8 = 1;

/// A bit of a fault: the driver sent a work-item against its own condition, to keep its group
/// together at a barrier.
pub const DIVERGED: u8 = 2;

/// Groups take turns at this many rows of faults. On some CPUs even a store that is masked off takes
/// its cache line from the other cores.
pub const FAULT_ROWS: usize = 32;

/// Work-items spread their atomic additions over this many rows of 64-bit totals.
pub(crate) const TOTAL_ROWS: usize = 64;

/// The 32-bit words of one object's note, in the order of `prelude.cl`.
const NOTE_WORDS: usize = 5;

/// What a run did with one object.
#[derive(Clone, Debug)]
pub struct Note<'a> {
    /// The object.
    pub object: &'a Object,
    /// Whether anything loaded from it.
    pub is_read: bool,
    /// Whether anything stored to it.
    pub is_written: bool,
    /// Its accesses out of bounds.
    pub overrun: Option<Overrun<'a>>,
}

/// Accesses outside an object.
#[derive(Clone, Debug)]
pub struct Overrun<'a> {
    /// The line of one of them.
    pub place: &'a Place,
    /// Whether that one is a store.
    pub writes: bool,
    /// Whether any lies before the object's start.
    pub is_before: bool,
    /// The size that would hold all the others, unless that is 4 GiB or more.
    pub needed_bytes: Option<u64>,
}

impl Instrumented {
    /// The size of `totals`.
    pub fn totals_bytes(&self) -> usize {
        TOTAL_ROWS * self.counters * size_of::<u64>()
    }

    /// The size of `notes`.
    pub fn notes_bytes(&self) -> usize {
        self.objects.len() * NOTE_WORDS * size_of::<u32>()
    }

    /// Each counter's sum over all work-items, from `totals` and the results of [`SUM_KERNEL`].
    pub fn read_counters(&self, totals: &[u8], sums: &[u8]) -> Vec<u128> {
        let mut counters = vec![0; self.counters];
        for (counter, total) in (0..self.counters).cycle().zip(totals.as_chunks().0) {
            counters[counter] += u128::from(u64::from_le_bytes(*total));
        }
        let sums = sums.as_chunks().0;
        let rows = sums.chunks((sums.len() / self.counters.max(1)).max(1));
        for (counter, row) in counters.iter_mut().zip(rows) {
            *counter += row.iter().map(|sum| u128::from(u32::from_le_bytes(*sum))).sum::<u128>();
        }
        counters
    }

    /// What `notes` says of each object.
    pub fn read_notes(&self, notes: &[u8]) -> Vec<Note<'_>> {
        let words: Vec<u32> =
            notes.as_chunks().0.iter().map(|it| u32::from_le_bytes(*it)).collect();
        let note = |(object, &[read, written, site, before, end]): (_, &[u32; NOTE_WORDS])| Note {
            object,
            is_read: read != 0,
            is_written: written != 0,
            overrun: self.places.get(!site as usize / 2).map(|place| Overrun {
                place,
                writes: !site % 2 == 1,
                is_before: before != 0,
                needed_bytes: (end != u32::MAX).then_some(end.into()),
            }),
        };
        self.objects.iter().zip(words.as_chunks().0).map(note).collect()
    }
}
