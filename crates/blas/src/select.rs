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

#[cfg(test)]
mod tests {
    use rustc_hash::FxHashSet;

    use super::*;
    use crate::explain::launches_of;
    use crate::{Argument, Diag, Extent, Order, Side, Slot, Transpose, Uplo};

    fn random_call(routine: Routine, precision: Precision, random: &mut fastrand::Rng) -> Call {
        let mut call = Call { alpha: 2.0.into(), ..Call::new(routine, precision) };
        let longest = [25, 14, 11][usize::from(routine.level()) - 1];
        for argument in routine.arguments() {
            let (bits, flip) = (random.u32(..=longest), random.bool());
            let size = random.i64(..).rem_euclid(1 << bits) + 1;
            let op = [Transpose::None, Transpose::Plain, Transpose::Conjugate][random.usize(..3)];
            match argument {
                Argument::TransA => call.transa = op,
                Argument::TransB => call.transb = op,
                Argument::Side if flip => call.side = Side::Right,
                Argument::Uplo if flip => call.uplo = Uplo::Lower,
                Argument::Diag if flip => call.diag = Diag::Unit,
                Argument::Beta if flip => call.beta = Complex64::new(1.0, 1.0),
                Argument::M => call.m = size,
                Argument::N => call.n = size,
                Argument::K => call.k = size - 1,
                Argument::Kl => call.kl = size - 1,
                Argument::Ku => call.ku = size - 1,
                Argument::Batch => call.batch = size,
                Argument::Stride(slot) if flip => call[slot].stride = random.i64(-2..=2),
                _ => {}
            }
        }
        call.order = if random.bool() { Order::RowMajor } else { Order::ColumnMajor };
        for slot in Slot::ALL {
            if let Extent::Matrix { inner, outer } = call.extent(slot) {
                (call[slot].stride, call[slot].batch_stride) = (inner.max(1), inner * outer);
            }
        }
        call
    }

    /// Only kernels that have a definition are precompiled, and a direct call checks no argument.
    #[test]
    fn every_launch_has_a_definition_with_its_sizes() {
        let (random, mut seen) = (&mut fastrand::Rng::with_seed(0), FxHashSet::default());
        for processor in [Processor::Host, Processor::OpenClCpu, Processor::Gpu] {
            for (_, routine, precision) in Routine::all_named() {
                let calls = (0..150).map(|_| random_call(routine, precision, random));
                for call in calls.filter(|call| call.check().is_ok()) {
                    for (id, sizes) in launches_of(&call, processor).unwrap() {
                        if seen.insert((id.index(), processor as u8, sizes.len())) {
                            let taken = id.definition(processor).map(|it| it.sizes().count());
                            assert_eq!(taken, Some(sizes.len()), "{} for {call}", id.name());
                        }
                    }
                }
            }
        }
    }
}
