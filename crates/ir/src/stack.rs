//! Room on the stack for passes that recurse over expressions.

/// Enough for every pass over an expression of [`MAX_DEPTH`](crate::MAX_DEPTH).
const STACK_NEEDED: usize = 6 << 20;

/// Runs `work` on this thread, but on a larger stack if too little of its own is left.
pub fn with_stack_room<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_NEEDED, 4 * STACK_NEEDED, work)
}
