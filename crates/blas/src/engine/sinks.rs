//! The sinks that launch what the selector chooses.

use std::ffi::c_void;

use warpwright_runtime::device::Queue;

use super::loaded::{Cell, Values};
use super::{Blas, workspace};
use crate::catalog::{KernelId, Processor};
use crate::select::Sink;
use crate::{Address, Complex64, Result};

/// Runs launches on the CPU. Only [`Blas`]'s unsafe methods make one, and they vouch for the operands.
pub(super) struct OnHost<'a>(pub &'a Blas);

/// Puts launches on a queue of any other device, with the same promise.
pub(super) struct OnQueue<'a> {
    pub blas: &'a Blas,
    pub queue: &'a mut Queue,
}

/// The address of each argument's value, in order.
#[repr(C)]
struct Addresses<const S: usize, const N: usize, const A: usize>(
    [usize; S],
    [usize; N],
    [usize; A],
);

impl Sink for OnHost<'_> {
    #[inline]
    fn processor(&self) -> Processor {
        Processor::Host
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn launch<const S: usize, const N: usize, const A: usize>(
        &mut self,
        kernel: KernelId,
        sizes: [i64; S],
        numbers: [Complex64; N],
        arrays: [Address; A],
    ) -> Result {
        let numbers = numbers.map(|number| Cell::number(number, kernel.precision));
        let pointers = arrays.map(Address::handle);
        let Some(direct) = self.0.kernels.get(kernel.index()).and_then(|builds| builds.direct)
        else {
            std::hint::cold_path();
            return self.launch_by_plan(kernel, &sizes, &numbers, &pointers);
        };
        let addresses =
            Addresses(addresses_of(&sizes), addresses_of(&numbers), addresses_of(&pointers));
        // SAFETY: the selector passes the arguments of the kernel's definition, which are all its parameters.
        unsafe { direct.call((&raw const addresses).cast::<*const c_void>()) };
        Ok(())
    }

    #[inline]
    fn with_temporary(
        &mut self,
        bytes: usize,
        action: impl FnOnce(&mut Self, Address) -> Result,
    ) -> Result {
        let buffer = workspace::borrow(&*self.0.device, bytes)?;
        let outcome = action(self, buffer.address());
        workspace::give_back(buffer);
        outcome
    }
}

impl OnHost<'_> {
    #[inline(never)]
    fn launch_by_plan(
        &self,
        kernel: KernelId,
        sizes: &[i64],
        numbers: &[Cell],
        pointers: &[usize],
    ) -> Result {
        let values =
            Values::new(sizes, numbers, pointers.iter().map(|&pointer| Address::Pointer(pointer)));
        // SAFETY: the selector passes the arguments of the kernel's definition.
        unsafe {
            self.0.build_for(kernel, sizes)?.launch(&*self.0.device, &mut Queue::default(), values)
        }
    }
}

impl Sink for OnQueue<'_> {
    fn processor(&self) -> Processor {
        self.blas.processor
    }

    fn launch<const S: usize, const N: usize, const A: usize>(
        &mut self,
        kernel: KernelId,
        sizes: [i64; S],
        numbers: [Complex64; N],
        arrays: [Address; A],
    ) -> Result {
        let values = Values::new(
            &sizes,
            &numbers.map(|number| Cell::number(number, kernel.precision)),
            arrays,
        );
        // SAFETY: the selector passes the arguments of the kernel's definition.
        unsafe {
            self.blas.build_for(kernel, &sizes)?.launch(&*self.blas.device, self.queue, values)
        }
    }

    fn with_temporary(
        &mut self,
        bytes: usize,
        action: impl FnOnce(&mut Self, Address) -> Result,
    ) -> Result {
        let buffer = self.blas.device.allocate(self.queue, bytes)?;
        action(self, buffer.address())
    }
}

#[inline]
fn addresses_of<T, const N: usize>(values: &[T; N]) -> [usize; N] {
    std::array::from_fn(|place| &raw const values[place] as usize)
}
