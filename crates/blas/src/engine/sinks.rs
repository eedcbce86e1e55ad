//! The sinks that launch what the selector chooses.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use warpwright_runtime::device::Queue;

use super::builds::Builds;
use super::loaded::{Cell, Loaded, Values};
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

/// Room for a small temporary.
#[repr(C, align(64))]
struct OnStack([u8; 1024]);

/// The address of each argument's value, in order.
#[repr(C)]
struct Addresses<const S: usize, const N: usize, const A: usize>(
    [usize; S],
    [usize; N],
    [usize; A],
);

/// A loop that always unrolls in place. Those of iterators and arrays are calls, which may stay.
macro_rules! for_each_place {
    ($place:ident in $count:ident => $action:expr) => {
        let mut $place = 0;
        while $place != $count {
            $action;
            $place += 1;
        }
    };
}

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
        let (mut cells, mut pointers) = ([Cell::ZERO; N], [0; A]);
        for_each_place!(place in N => cells[place] = Cell::number(numbers[place], kernel.precision));
        for_each_place!(place in A => pointers[place] = arrays[place].handle());
        let direct = if let Some(&Builds { direct: Some(direct), .. }) =
            self.0.kernels.get(kernel.index())
        {
            direct
        } else {
            std::hint::cold_path();
            let loaded = self.0.build_for(kernel, &sizes)?;
            let Some(direct) = loaded.direct else {
                return self.launch_by_plan(loaded, &sizes, &cells, &pointers);
            };
            direct
        };
        let mut addresses = Addresses([0; S], [0; N], [0; A]);
        for_each_place!(place in S => addresses.0[place] = &raw const sizes[place] as usize);
        for_each_place!(place in N => addresses.1[place] = &raw const cells[place] as usize);
        for_each_place!(place in A => addresses.2[place] = &raw const pointers[place] as usize);
        // SAFETY: the selector passes the arguments of the kernel's definition, which are all its parameters.
        unsafe { direct.call((&raw const addresses).cast::<*const c_void>()) };
        Ok(())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn with_temporary(
        &mut self,
        bytes: usize,
        action: impl FnOnce(&mut Self, Address) -> Result,
    ) -> Result {
        let mut on_stack = MaybeUninit::<OnStack>::uninit();
        let (address, borrowed) = if bytes <= size_of::<OnStack>() {
            (Address::Pointer(on_stack.as_mut_ptr() as usize), None)
        } else {
            let buffer = workspace::borrow(&*self.0.device, bytes)?;
            (buffer.address(), Some(buffer))
        };
        action(self, address)?;
        if let Some(buffer) = borrowed {
            workspace::give_back(buffer);
        }
        Ok(())
    }
}

impl OnHost<'_> {
    #[inline(never)]
    fn launch_by_plan(
        &self,
        loaded: &Loaded,
        sizes: &[i64],
        numbers: &[Cell],
        pointers: &[usize],
    ) -> Result {
        let values = &mut Values::default();
        values.set(sizes, numbers, pointers.iter().map(|&pointer| Address::Pointer(pointer)));
        // SAFETY: the selector passes the arguments of the kernel's definition.
        unsafe { loaded.launch(&*self.0.device, &mut Queue::default(), values) }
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
        let values = &mut Values::default();
        values.set(&sizes, &numbers.map(|number| Cell::number(number, kernel.precision)), arrays);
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
        let buffer = self.blas.device.allocate_temporary(self.queue, bytes)?;
        action(self, buffer.address())
    }
}
