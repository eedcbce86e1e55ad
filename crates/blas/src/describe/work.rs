//! How much a call computes and moves, by the usual counts.

use super::Routine::*;
use super::{Argument, Call, Side, Slot};
use crate::select::Effect;

impl Call {
    /// Its floating-point operations, to the leading order. A complex multiply-add counts as eight.
    pub fn operations(&self) -> f64 {
        let [m, n, k, batch] = [self.m, self.n, self.k, self.batch].map(|size| size.max(0) as f64);
        let order = if self.side == Side::Left { m } else { n };
        let multiply_adds = match self.routine {
            _ if self.effect() != Effect::Full => 0.0,
            Swap | Copy | Rotg | Rotmg => 0.0,
            Scal | RealScal | Asum | Iamax => n / 2.0,
            Axpy | Dot | Dotc | Dsdot | Sdsdot | Nrm2 => n,
            Rot | Rotm => 3.0 * n,
            Symv | Sbmv | Spmv | Syr2 | Spr2 => 2.0 * self.elements(Slot::A),
            Gemm | GemmBatched => m * n * k * batch,
            Symm | Hemm => m * n * order,
            Trmm | Trsm => m * n * order / 2.0,
            Syrk | Herk => n * n * k / 2.0,
            Syr2k | Her2k => n * n * k,
            _ => self.elements(Slot::A),
        };
        let of_complex =
            if matches!(self.routine, RealScal | Asum | Iamax | Nrm2 | Rot) { 4.0 } else { 8.0 };
        multiply_adds * if self.precision.is_complex() { of_complex } else { 2.0 }
    }

    /// The bytes that it loads and stores, if each element moves once in each direction that it must.
    pub fn bytes(&self) -> f64 {
        let is_cleared = self.routine.position(Argument::Beta).is_some() && self.beta == 0.0.into();
        let is_overwritten = |slot| {
            slot == Slot::Result || self.routine == Copy || (is_cleared && self.routine != Rot)
        };
        let moved = |slot| {
            let trips = match (self.effect(), self.writes(slot)) {
                (Effect::None, _) | (Effect::Scales, false) => 0.0,
                (_, true) if !is_overwritten(slot) => 2.0,
                _ => 1.0,
            };
            trips * self.elements(slot) * self.element_bytes(slot) as f64
        };
        Slot::ALL.into_iter().map(moved).sum()
    }

    /// How many elements of the operand it uses.
    fn elements(&self, slot: Slot) -> f64 {
        let (inner, outer) = self.extent(slot).runs();
        let is_triangle = matches!(
            (self.routine, slot),
            (Symv | Trmv | Trsv | Syr | Syr2 | Symm | Hemm | Trmm | Trsm, Slot::A)
                | (Syrk | Herk | Syr2k | Her2k, Slot::C)
        );
        let run = if is_triangle { (inner + 1) as f64 / 2.0 } else { inner as f64 };
        run * outer.max(0) as f64 * self.batch as f64
    }
}
