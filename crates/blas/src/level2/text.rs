//! The pieces of kernel text that the formulas on a [`Band`](super::Band) share.

use super::classes::TINY;
use crate::catalog::{Definition, KernelId, Processor};

/// The names of [`Band::sizes`](super::Band::sizes).
pub(super) const SIZES: &str = "m n kl ku lda curve incx incy";

/// Adds the matrix `a`, unless the variant has flags that only `complex` numbers need, and they are real.
pub(super) fn on_matrix(
    id: KernelId,
    complex: u8,
    definition: Definition,
    shape: &str,
) -> Option<Definition> {
    let is_needed = id.precision.is_complex() || !id.has(complex);
    let full_storage = &[("curve", "0")];
    is_needed.then(|| {
        definition.array("a", id.precision.scalar(), shape, "1, lda").in_trials(Some(full_storage))
    })
}

/// The element of the band in row `i` and column `j`.
pub(super) fn stored(i: &str, j: &str) -> String {
    format!("a[{i} + curve*({j}*({j} + 1)//2), {j}]")
}

/// `beta` times `element`, which is not read if that is zero.
pub(crate) fn scaled(element: &str) -> String {
    format!("(0 if beta == 0 else beta*{element})")
}

pub(crate) fn conjugated(is_conjugated: bool, value: &str) -> String {
    if is_conjugated { format!("conj({value})") } else { value.to_owned() }
}

/// The stride of a vector that runs beside the columns. A CPU's vectorized kernels need one.
pub(super) fn column_stride(
    id: KernelId,
    processor: Processor,
    increment: &'static str,
) -> &'static str {
    if id.class == TINY || processor == Processor::Gpu { increment } else { "1" }
}
