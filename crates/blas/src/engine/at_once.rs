//! The shortest way to a kernel of level 1 on the CPU, where a whole call takes a few nanoseconds.
//!
//! Each routine of that level is one launch. If its kernel is built and runs on one thread, its C function
//! gets the arguments in registers. Otherwise nothing has happened, and the call can go the usual way.

use std::mem::transmute;
use std::sync::atomic::{AtomicUsize, Ordering};

use num_complex::Complex32;
use warpwright_runtime::trace;

use super::Blas;
use crate::catalog::{KernelId, Processor};
use crate::select::{Sink, select};
use crate::{Address, Call, Complex64, Precision, Result};

/// The address of the C function of each kernel, or zero.
pub(super) struct PlainFunctions(Box<[AtomicUsize; KernelId::COUNT]>);

impl PlainFunctions {
    /// None so far. The pages that stay empty are never touched.
    pub fn new() -> PlainFunctions {
        // SAFETY: zero bits are the number zero.
        PlainFunctions(unsafe { Box::new_zeroed().assume_init() })
    }

    /// Notes a function that lives as long as this table.
    pub fn insert(&self, kernel: KernelId, address: usize) {
        self.0[kernel.index()].store(address, Ordering::Release);
    }
}

impl Blas {
    /// Does `call` if that takes no more than its checks and one function, and tells whether it has.
    /// It does so for most calls of level 1 on the CPU, once [`Blas::run_on_host`] has done a like one.
    ///
    /// A caller that leaves all else to a function of its own needs no stack frame for this.
    ///
    /// # Safety
    /// As for [`Blas::run_on_host`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn run_at_once(&self, call: &Call) -> bool {
        // Vectors that run backwards are rare, and would cost all others some registers.
        if call.routine.level() != 1 || call.x.stride < 0 || call.y.stride < 0 || trace::is_on() {
            std::hint::cold_path();
            return false;
        }
        let mut sink = AtOnce { functions: &self.plain_functions, has_missed: false };
        call.check().is_ok() && select(call, &mut sink).is_ok() && !sink.has_missed
    }
}

/// Only [`Blas::run_at_once`] makes one, and its caller vouches for the operands.
struct AtOnce<'a> {
    functions: &'a PlainFunctions,
    has_missed: bool,
}

impl Sink for AtOnce<'_> {
    /// Other devices have no functions, so each launch misses.
    #[inline(always)]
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
        let function = self.functions.0[kernel.index()].load(Ordering::Acquire);
        if function == 0 {
            std::hint::cold_path();
            self.has_missed = true;
            return Ok(());
        }
        let arguments = (&sizes[..], &numbers[..], &arrays[..]);
        // SAFETY: the selector passes the arguments of the kernel's definition, in its precision.
        self.has_missed = !unsafe {
            match kernel.precision {
                Precision::Single => call(function, arguments, |it| it.re as f32),
                Precision::Double => call(function, arguments, |it| it.re),
                Precision::ComplexSingle => {
                    call(function, arguments, |it| Complex32::new(it.re as f32, it.im as f32))
                }
                Precision::ComplexDouble => call(function, arguments, |it| it),
            }
        };
        Ok(())
    }

    #[inline(always)]
    fn with_temporary(&mut self, _: usize, _: impl FnOnce(&mut Self, Address) -> Result) -> Result {
        self.has_missed = true;
        Ok(())
    }
}

/// Calls `function`, unless no kernel along vectors has so many arguments of each kind.
///
/// # Safety
/// These must be its arguments, with numbers of the type `T`.
#[cfg_attr(not(debug_assertions), inline(always))]
unsafe fn call<T>(
    function: usize,
    (sizes, numbers, arrays): (&[i64], &[Complex64], &[Address]),
    rounded: impl Fn(Complex64) -> T,
) -> bool {
    macro_rules! by_arguments {
        (@as $name:ident $type:ty) => { $type };
        ($([$($number:ident)*] [$($array:ident)*])*) => {
            match (sizes, numbers, arrays) {
                // SAFETY: the caller vouches for the function's type.
                $((&[n, incx, incy], &[$($number),*], &[$($array),*]) => unsafe {
                    let function: unsafe extern "C" fn(
                        i64, i64, i64, $(by_arguments!(@as $number T),)* $(by_arguments!(@as $array usize)),*
                    ) = transmute(function);
                    function(n, incx, incy, $(rounded($number),)* $($array.handle()),*);
                    true
                })*
                _ => false,
            }
        };
    }
    by_arguments!([] [x y]  [] [x y z]  [alpha] [x]  [alpha] [x y]  [alpha] [x y z]  [c s] [x y])
}
