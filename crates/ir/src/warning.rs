//! Warnings: findings that do not stop the work.

use std::cell::RefCell;

/// A caller that never takes its warnings keeps no more than this many.
const MOST_PENDING: usize = 1000;

/// A finding that the user should hear of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    /// Which class of warning it is.
    pub kind: WarningKind,
    /// The text, which ends with how to silence it.
    pub message: String,
}

/// The classes of warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WarningKind {
    /// None of the others.
    General,
    /// The result is right, but there may be a better way.
    Advisory,
    /// Parallel iterations may store to one place.
    WriteRace,
    /// A spelling that has a newer form.
    Deprecation,
}

thread_local! {
    static PENDING: RefCell<Vec<Warning>> = const { RefCell::new(Vec::new()) };
}

impl Warning {
    /// Leaves the warning for [`take_warnings`].
    pub fn raise(self) {
        // A thread that is ending, as in a handler of `atexit`, has no list any more.
        _ = PENDING.try_with(|pending| {
            let mut pending = pending.borrow_mut();
            if pending.len() < MOST_PENDING {
                pending.push(self);
            }
        });
    }
}

/// The warnings raised on this thread since the last call.
pub fn take_warnings() -> Vec<Warning> {
    PENDING.try_with(RefCell::take).unwrap_or_default()
}
