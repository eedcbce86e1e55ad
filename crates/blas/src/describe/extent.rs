//! Which elements of each operand a call names, of what type, and whether it reads or writes them.

use warpwright_ir::Scalar;
use warpwright_runtime::device::Address;

use super::Routine::*;
use super::{Call, Operand, Order, Side, Slot, Transpose};

/// The elements of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Extent {
    /// The routine has no such operand.
    Unused,
    /// Neighbours, as in a packed matrix or a result. The stride is ignored.
    Dense(i64),
    /// Elements that lie a stride apart.
    Vector(i64),
    /// `outer` runs of `inner` neighbours, which lie a stride apart.
    Matrix { inner: i64, outer: i64 },
}

impl Extent {
    /// How many elements lie from the lowest to the highest of one vector or matrix, both included.
    #[inline(always)]
    pub fn span(self, stride: i64) -> u64 {
        let (inner, outer) = self.runs();
        if inner <= 0 || outer <= 0 {
            return 0;
        }
        (outer as u64 - 1).saturating_mul(stride.unsigned_abs()).saturating_add(inner as u64)
    }

    /// The length and the number of its runs of neighbours.
    #[inline(always)]
    pub fn runs(self) -> (i64, i64) {
        match self {
            Extent::Unused => (0, 0),
            Extent::Dense(length) => (length, 1),
            Extent::Vector(length) => (1, length),
            Extent::Matrix { inner, outer } => (inner, outer),
        }
    }
}

impl Call {
    /// The elements of the operand in `slot`; in a batch, those of one matrix.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn extent(&self, slot: Slot) -> Extent {
        let Call { m, n, k, kl, ku, transa, transb, .. } = *self;
        let stored = |rows, columns, op| {
            let is_turned = (op != Transpose::None) != (self.order == Order::RowMajor);
            let (inner, outer) = if is_turned { (columns, rows) } else { (rows, columns) };
            Extent::Matrix { inner, outer }
        };
        let plain = |rows, columns| stored(rows, columns, Transpose::None);
        let (outputs, inputs) = if transa == Transpose::None { (m, n) } else { (n, m) };
        let order_of_a = if self.side == Side::Left { m } else { n };
        match (self.routine, slot) {
            (Rotg, Slot::A | Slot::B | Slot::C)
            | (Rotmg, Slot::A | Slot::B | Slot::X | Slot::Y) => Extent::Dense(1),
            (Rotm, Slot::A) | (Rotmg, Slot::Result) => Extent::Dense(5),
            (Dot | Dotc | Dsdot | Sdsdot | Nrm2 | Asum | Iamax | Rotg, Slot::Result) => {
                Extent::Dense(1)
            }
            (Rotg, _) => Extent::Unused,
            (Gemv | Gbmv, Slot::X) => Extent::Vector(inputs),
            (Gemv | Gbmv, Slot::Y) => Extent::Vector(outputs),
            (Ger | Gerc, Slot::X) => Extent::Vector(m),
            (Scal | RealScal | Nrm2 | Asum | Iamax | Syr | Spr, Slot::Y)
            | (Trmv | Tbmv | Tpmv | Trsv | Tbsv | Tpsv, Slot::Y) => Extent::Unused,
            (routine, Slot::X | Slot::Y) if routine.level() < 3 => Extent::Vector(n),
            (Gemv | Ger | Gerc, Slot::A) => plain(m, n),
            (Gbmv, Slot::A) => {
                let outer = if self.order == Order::RowMajor { m } else { n };
                Extent::Matrix { inner: kl.saturating_add(ku).saturating_add(1), outer }
            }
            (Symv | Trmv | Trsv | Syr | Syr2, Slot::A) => plain(n, n),
            (Sbmv | Tbmv | Tbsv, Slot::A) => {
                Extent::Matrix { inner: k.saturating_add(1), outer: n }
            }
            (Spmv | Tpmv | Tpsv | Spr | Spr2, Slot::A) => {
                Extent::Dense(n.saturating_mul(n.saturating_add(1)) / 2)
            }
            (Gemm | GemmBatched, Slot::A) => stored(m, k, transa),
            (Gemm | GemmBatched, Slot::B) => stored(k, n, transb),
            (Symm | Hemm | Trmm | Trsm, Slot::A) => plain(order_of_a, order_of_a),
            (Symm | Hemm | Trmm | Trsm, Slot::B) | (Gemm | GemmBatched | Symm | Hemm, Slot::C) => {
                plain(m, n)
            }
            (Syrk | Herk | Syr2k | Her2k, Slot::A) | (Syr2k | Her2k, Slot::B) => {
                stored(n, k, transa)
            }
            (Syrk | Herk | Syr2k | Her2k, Slot::C) => plain(n, n),
            _ => Extent::Unused,
        }
    }

    /// How many elements lie from the lowest to the highest of the operand in `slot`, over all of a batch.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn span(&self, slot: Slot) -> u64 {
        let Operand { stride, batch_stride, .. } = self[slot];
        let one = self.extent(slot).span(stride).min(i64::MAX as u64);
        Extent::Matrix { inner: one as i64, outer: self.batch }.span(batch_stride)
    }

    /// The type of the elements in `slot`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn element_type(&self, slot: Slot) -> Scalar {
        match (self.routine, slot) {
            (Nrm2 | Asum, Slot::Result) | (Rotg, Slot::C) => self.precision.real().scalar(),
            (Dsdot, Slot::Result) => Scalar::Float64,
            (Iamax, Slot::Result) if self.narrow_index => Scalar::UInt32,
            (Iamax, Slot::Result) => Scalar::Int64,
            _ => self.precision.scalar(),
        }
    }

    /// The size of the elements in `slot`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn element_bytes(&self, slot: Slot) -> usize {
        match self.element_type(slot) {
            Scalar::Float32 | Scalar::UInt32 => 4,
            Scalar::Complex128 => 16,
            _ => 8,
        }
    }

    /// The lowest element of the operand in `slot`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn start(&self, slot: Slot) -> Address {
        self[slot].start(self.element_bytes(slot))
    }

    /// Whether the routine stores to the operand in `slot`.
    pub fn writes(&self, slot: Slot) -> bool {
        let outputs: &[Slot] = match self.routine {
            Swap | Rot | Rotm => &[Slot::X, Slot::Y],
            Scal | RealScal | Trmv | Tbmv | Tpmv | Trsv | Tbsv | Tpsv => &[Slot::X],
            Copy | Axpy | Gemv | Gbmv | Symv | Sbmv | Spmv => &[Slot::Y],
            Dot | Dotc | Dsdot | Sdsdot | Nrm2 | Asum | Iamax => &[Slot::Result],
            Rotg if self.precision.is_complex() => &[Slot::A, Slot::C, Slot::Result],
            Rotg => &[Slot::A, Slot::B, Slot::C, Slot::Result],
            Rotmg => &[Slot::A, Slot::B, Slot::X, Slot::Result],
            Ger | Gerc | Syr | Spr | Syr2 | Spr2 => &[Slot::A],
            Trmm | Trsm => &[Slot::B],
            Gemm | GemmBatched | Symm | Hemm | Syrk | Herk | Syr2k | Her2k => &[Slot::C],
        };
        outputs.contains(&slot)
    }
}
