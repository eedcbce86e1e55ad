//! The one selector: from a checked call to launches of kernels.

use num_complex::Complex64;
use warpwright_runtime::device::Address;

use crate::catalog::{KernelId, Processor};
use crate::{Call, Precision, Result, Routine, level1, level2, level3};

pub(crate) const ZERO: Complex64 = Complex64::new(0.0, 0.0);
pub(crate) const ONE: Complex64 = Complex64::new(1.0, 0.0);

/// What takes the launches of a call, in order: a device, or the notes for an explanation.
pub(crate) trait Sink {
    /// The sort of device.
    fn processor(&self) -> Processor;

    /// Launches a kernel with the arguments of its [`Definition`](crate::catalog::Definition).
    /// Each array is the address of its element zero. The numbers are rounded to the kernel's precision.
    fn launch<const S: usize, const N: usize, const A: usize>(
        &mut self,
        kernel: KernelId,
        sizes: [i64; S],
        numbers: [Complex64; N],
        arrays: [Address; A],
    ) -> Result;

    /// Lends `action` device memory with unspecified contents, aligned for any access.
    fn with_temporary(
        &mut self,
        bytes: usize,
        action: impl FnOnce(&mut Self, Address) -> Result,
    ) -> Result;
}

/// Gives `sink` the launches that do `call`, which has passed its check.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn select(call: &Call, sink: &mut impl Sink) -> Result {
    let [alpha, beta] = call.factors();
    let call = &Call { alpha, beta, ..*call };
    match call.effect() {
        Effect::None => Ok(()),
        Effect::Scales => level2::scale_output(*call, sink),
        Effect::Full if call.routine.level() == 1 => level1::plan(call, sink),
        Effect::Full if call.routine.level() == 2 => level2::plan(call, sink),
        Effect::Full => level3::plan(call, sink),
    }
}

/// How much of its work a call does, by netlib's rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// It touches nothing.
    None,
    /// It multiplies its output by `beta`, or by zero if it has none, and reads no other operand.
    Scales,
    /// All of it.
    Full,
}

impl Call {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn effect(&self) -> Effect {
        use Routine::*;
        let (Call { m, n, k, batch, .. }, [alpha, beta]) = (*self, self.factors());
        let (is_idle, has_no_terms) = match self.routine {
            Dot | Dotc | Dsdot | Sdsdot | Nrm2 | Asum | Iamax | Rotg | Rotmg => (false, false),
            Swap | Copy | Rot | Rotm => (n <= 0, false),
            Scal | RealScal => (n <= 0 || self.x.stride <= 0 || alpha == ONE, false),
            Axpy | Syr | Spr | Syr2 | Spr2 => (n <= 0 || alpha == ZERO, false),
            Ger | Gerc => (m == 0 || n == 0 || alpha == ZERO, false),
            Trmv | Tbmv | Tpmv | Trsv | Tbsv | Tpsv => (n == 0, false),
            Symv | Sbmv | Spmv => (n == 0, alpha == ZERO),
            Gemv | Gbmv | Symm | Hemm | Trmm | Trsm => (m == 0 || n == 0, alpha == ZERO),
            Gemm | GemmBatched => (m == 0 || n == 0 || batch == 0, k == 0 || alpha == ZERO),
            Syrk | Herk | Syr2k | Her2k => (n == 0, k == 0 || alpha == ZERO),
        };
        match (is_idle, has_no_terms) {
            (false, false) => Effect::Full,
            (false, true) if beta != ONE || matches!(self.routine, Trmm | Trsm) => Effect::Scales,
            _ => Effect::None,
        }
    }
}

/// The place `count` elements after `address`.
#[inline(always)]
pub(crate) fn advanced(address: Address, count: i64, precision: Precision) -> Address {
    address.shifted((count as isize).wrapping_mul(precision.bytes() as isize))
}

/// A vector as kernels take it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Vector {
    /// Its element zero, which is the highest if the stride is negative.
    pub address: Address,
    pub stride: i64,
    pub length: i64,
    pub precision: Precision,
}

impl Vector {
    /// The vector of `length` elements in `operand`.
    #[inline(always)]
    pub fn of(operand: crate::Operand, length: i64, precision: Precision) -> Vector {
        let (mut address, stride) = (operand.start(precision.bytes()), operand.stride);
        if stride < 0 {
            std::hint::cold_path();
            address = advanced(address, (1 - length).wrapping_mul(stride), precision);
        }
        Vector { address, stride, length, precision }
    }

    /// Its elements in `range`.
    #[inline(always)]
    pub fn part(self, range: std::ops::Range<i64>) -> Vector {
        let address = advanced(self.address, range.start.wrapping_mul(self.stride), self.precision);
        Vector { address, length: range.end - range.start, ..self }
    }

    /// The size of its elements, without the gaps.
    #[inline(always)]
    pub fn bytes(self) -> usize {
        (self.length as usize).saturating_mul(self.precision.bytes())
    }
}
