//! What a tool remembers between a begin and its end.

use std::sync::Mutex;

use rustc_hash::FxHashMap;

use crate::lock;

/// A host that never ends its spans makes a tool hold no more than this many.
const MOST_OPEN: usize = 1 << 16;

/// Values by id. Ids count from 1 and are never reused, so a stray end finds nothing.
pub(crate) struct OpenSpans<T>(Mutex<(u64, FxHashMap<u64, T>)>);

impl<T> OpenSpans<T> {
    /// Returns the value's id, or 0 if there is no room.
    pub(crate) fn open(&self, value: T) -> u64 {
        let (last, values) = &mut *lock(&self.0);
        if values.len() >= MOST_OPEN {
            return 0;
        }
        *last += 1;
        values.insert(*last, value);
        *last
    }

    pub(crate) fn close(&self, id: u64) -> Option<T> {
        lock(&self.0).1.remove(&id)
    }
}

impl<T> Default for OpenSpans<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}
