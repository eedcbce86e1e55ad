//! The small functions that netlib's BLAS exports beside its routines.

use std::ffi::c_int;

use crate::values::{C32, C64};

/// Whether two letters are the same in either case.
#[unsafe(export_name = "lsame_")]
extern "C" fn lsame(first: &u8, second: &u8) -> c_int {
    first.eq_ignore_ascii_case(second).into()
}

/// Exports the sum of the magnitudes of a complex number's parts, under each name.
macro_rules! magnitudes {
    ($($name:ident: $complex:ty => $real:ty),*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(z: &$complex) -> $real {
            z.0.abs() + z.1.abs()
        }
    )*};
}

magnitudes!(scabs1_: C32 => f32, dcabs1_: C64 => f64, cblas_scabs1: C32 => f32, cblas_dcabs1: C64 => f64);
