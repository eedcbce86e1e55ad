//! Why a query has no answer.

use std::cell::Cell;

use serde::{Deserialize, Serialize};

use crate::Name;

/// The result of a query. An answer is always exact; otherwise there is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The reason that a query was given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, thiserror::Error)]
pub enum Error {
    /// The work budget ran out.
    #[error(
        "the integer set is too complex (the limits are {MAX_STEPS} steps a query and {MAX_PARTS} parts a union)"
    )]
    TooComplex,
    /// A coefficient or a result is too large.
    #[error("a coefficient or bound does not fit in 64 bits")]
    Overflow,
    /// The points cannot be listed or counted.
    #[error("the integer set is unbounded")]
    Unbounded,
    /// A count with fractions in it has no integer value.
    #[error("the count is not a whole number")]
    Fraction,
    /// A name has no value.
    #[error("no value was given for `{0}`")]
    MissingValue(Name),
}

/// The most steps (rows combined or compared) that one decision or projection may take.
pub const MAX_STEPS: u64 = 5_000_000;

/// The most conjunctions that a computed union may have.
pub const MAX_PARTS: usize = 4096;

/// The steps left to one query.
pub(crate) struct Budget(u64);

impl Budget {
    pub fn new() -> Budget {
        Budget(MAX_STEPS)
    }

    #[inline]
    pub fn spend(&mut self, steps: usize) -> Result<()> {
        self.0 = self.0.checked_sub(steps as u64).ok_or(Error::TooComplex)?;
        Ok(())
    }
}

impl Drop for Budget {
    fn drop(&mut self) {
        SPENT.set(SPENT.get().wrapping_add(MAX_STEPS - self.0));
    }
}

thread_local! {
    /// The steps of all queries that this thread has finished.
    static SPENT: Cell<u64> = const { Cell::new(0) };
}

/// A limit on the steps of all the decisions that one projection, or one operation on a union, asks for.
/// Each is within its own budget too.
pub(crate) struct Allowance(u64);

impl Allowance {
    pub fn new() -> Allowance {
        Allowance(SPENT.get())
    }

    pub fn check(&self) -> Result<()> {
        if SPENT.get().wrapping_sub(self.0) > 10 * MAX_STEPS {
            Err(Error::TooComplex)
        } else {
            Ok(())
        }
    }
}

/// The most pairs of parts that one operation on unions may compare.
pub(crate) const MAX_PAIRS: usize = MAX_STEPS as usize / 20;

/// Refuses to compare more than [`MAX_PAIRS`] pairs.
pub(crate) fn check_pairs(left: usize, right: usize) -> Result<()> {
    if left.saturating_mul(right) > MAX_PAIRS { Err(Error::TooComplex) } else { Ok(()) }
}

/// Refuses a union that has grown past [`MAX_PARTS`].
pub(crate) fn check_parts(count: usize) -> Result<()> {
    if count > MAX_PARTS { Err(Error::TooComplex) } else { Ok(()) }
}
