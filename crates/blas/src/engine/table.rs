//! A table whose entries are each filled once, and read without a lock.

use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

pub(super) struct Table<T> {
    entries: Box<[AtomicPtr<T>]>,
    owns: PhantomData<Box<T>>,
}

impl<T> Table<T> {
    /// An empty table. The pages of entries that stay empty are never touched.
    pub fn new(length: usize) -> Table<T> {
        // SAFETY: zero bits are a null pointer.
        Table { entries: unsafe { Box::new_zeroed_slice(length).assume_init() }, owns: PhantomData }
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<&T> {
        // SAFETY: an entry is null, or points to a value that lives as long as the table.
        unsafe { self.entries.get(index)?.load(Ordering::Acquire).as_ref() }
    }

    /// Fills an entry, unless another thread has, and returns what it holds.
    pub fn insert(&self, index: usize, value: T) -> &T {
        let new = Box::into_raw(Box::new(value));
        let swapped = self.entries[index].compare_exchange(
            ptr::null_mut(),
            new,
            Ordering::AcqRel,
            Ordering::Acquire,
        );
        // SAFETY: the winner now belongs to the table, and nobody else has seen the loser.
        unsafe { &*swapped.map_or_else(|earlier| (earlier, drop(Box::from_raw(new))).0, |_| new) }
    }
}

impl<T> Drop for Table<T> {
    fn drop(&mut self) {
        for entry in
            self.entries.iter_mut().map(|entry| *entry.get_mut()).filter(|entry| !entry.is_null())
        {
            // SAFETY: it came from a box, and no borrow of the table is left.
            drop(unsafe { Box::from_raw(entry) });
        }
    }
}
