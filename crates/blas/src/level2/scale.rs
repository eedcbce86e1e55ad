//! Calls that have no products to add.

use crate::catalog::{Class, Definition, Family, Formula, KernelId, Spread};
use crate::select::{Sink, ZERO};
use crate::{Call, Extent, Order, Result, Routine, Slot, Uplo};

/// Multiplies the output of a call of level 2 or 3 by `beta`, or clears it.
#[inline(never)]
pub(crate) fn scale_output(call: Call, sink: &mut impl Sink) -> Result {
    use Routine::*;
    let (slot, beta) = match call.routine {
        Trmm | Trsm => (Slot::B, ZERO),
        routine if routine.level() == 2 => (Slot::Y, call.beta),
        _ => (Slot::C, call.beta),
    };
    let (operand, extent) = (call[slot], call.extent(slot));
    let (rows, columns, down, across) = match extent {
        Extent::Matrix { inner, outer } => (inner, outer, 1, operand.stride),
        _ => (extent.runs().1, 1, operand.stride.abs(), 0),
    };
    let is_upper = (call.uplo == Uplo::Upper) == (call.order == Order::ColumnMajor);
    let (below, above) = match call.routine {
        Syrk | Herk | Syr2k | Her2k if is_upper => (0, columns),
        Syrk | Herk | Syr2k | Her2k => (rows, 0),
        _ => (rows, columns),
    };
    let is_hermitian = matches!(call.routine, Herk | Her2k).into();
    let sizes =
        [rows, columns, below, above, down, across, call.batch, operand.batch_stride, is_hermitian];
    let kernel = KernelId::new(Family::Scale, call.precision, 0, 0);
    sink.launch(kernel, sizes, [beta], [operand.start(call.precision.bytes())])
}

/// `C = beta C` on the same band of each matrix in a batch.
pub(crate) static SCALE: Formula = Formula {
    name: "scale",
    flags: &[],
    classes: &[Class {
        name: "output",
        rule: "`alpha` or the length of the sums is zero, so no other operand is read",
        spread: Spread::Device,
        sizes: &[
            ("m", 4096),
            ("n", 1024),
            ("kl", 4096),
            ("ku", 1024),
            ("ldc", 4096),
            ("stridec", 1 << 22),
        ],
    }],
    define: |id, _| {
        let domain =
            "{[p, j, i]: 0 <= p < batch and 0 <= j < n and 0 <= i < m and -ku <= i - j <= kl}";
        let body = "c[i, j, p] = 0 if beta == 0 else \
            real(beta)*real(c[i, j, p]) if hermitian != 0 and i == j else beta*c[i, j, p]";
        let (dtype, sizes) = (id.precision.scalar(), "m n kl ku inc ldc batch stridec hermitian");
        let definition = Definition::new(&[domain], body, sizes).numbers("beta", dtype);
        Some(definition.array("c", dtype, "m, n, batch", "inc, ldc, stridec"))
    },
};
