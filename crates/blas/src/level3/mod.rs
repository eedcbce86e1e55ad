//! Level 3: which kernels do each routine on matrices.

use warpwright_ir::Diagnostic;

use crate::select::Sink;
use crate::{Call, Result};

/// The launches of a call that has products to add: no size is zero, and neither is `alpha`.
#[inline(never)]
pub(crate) fn plan(call: Call, _: &mut impl Sink) -> Result {
    Err(Diagnostic::error(format!("`{}` is not implemented", call.name())).into())
}
