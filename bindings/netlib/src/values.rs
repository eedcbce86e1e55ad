//! Numbers and options, as Fortran and CBLAS pass and return them.

use std::ffi::c_int;

use warpwright_blas::{Complex64, Diag, Order, Precision, Side, Transpose, Uplo};

/// A complex number. It is returned in the same registers as C's and Fortran's.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Complex<R>(pub R, pub R);

pub type C32 = Complex<f32>;
pub type C64 = Complex<f64>;

/// The type of a routine's elements.
pub trait Element: Copy {
    const PRECISION: Precision;
    type Real;
    /// CBLAS passes a real factor by value, and a complex one by address.
    type CblasFactor;

    fn widen(self) -> Complex64;
}

/// A parameter that stands for a `V`.
pub trait Read<V> {
    /// # Safety
    /// An address must be that of a value.
    unsafe fn read(self) -> V;
}

/// A function's result, and what each interface returns for it.
pub trait Returned {
    type Fortran;
    type Cblas;

    fn to_fortran(self) -> Self::Fortran;
    fn to_cblas(self) -> Self::Cblas;
}

/// A result on the stack. In the slot of a `push`, its narrow store would stall the `pop`.
#[repr(align(16))]
pub struct Apart<T>(pub T);

macro_rules! elements {
    ($($real:ty: $precision:ident $complex_precision:ident),*) => {$(
        impl Element for $real {
            const PRECISION: Precision = Precision::$precision;
            type Real = $real;
            type CblasFactor = $real;

            #[inline]
            fn widen(self) -> Complex64 {
                Complex64::new(self.into(), 0.0)
            }
        }

        impl Read<$real> for $real {
            #[inline]
            unsafe fn read(self) -> Self {
                self
            }
        }

        impl Element for Complex<$real> {
            const PRECISION: Precision = Precision::$complex_precision;
            type Real = $real;
            type CblasFactor = ByAddress<Self>;

            #[inline]
            fn widen(self) -> Complex64 {
                Complex64::new(self.0.into(), self.1.into())
            }
        }
    )*};
}

elements!(f32: Single ComplexSingle, f64: Double ComplexDouble);

impl<R> Read<Self> for Complex<R> {
    #[inline]
    unsafe fn read(self) -> Self {
        self
    }
}

impl Read<i64> for c_int {
    #[inline]
    unsafe fn read(self) -> i64 {
        self.into()
    }
}

/// Fortran's way to pass anything.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct ByAddress<T>(*const T);

impl<V, T: Copy + Read<V>> Read<V> for ByAddress<T> {
    #[inline]
    unsafe fn read(self) -> V {
        // SAFETY: the caller vouches for the address.
        unsafe { T::read(*self.0) }
    }
}

impl<T: Element> Returned for T {
    type Fortran = T;
    type Cblas = T;

    #[inline]
    fn to_fortran(self) -> T {
        self
    }

    #[inline]
    fn to_cblas(self) -> T {
        self
    }
}

/// A place in a vector, which CBLAS counts from 0 and Fortran from 1. Both give 0 for none.
impl Returned for i64 {
    type Fortran = c_int;
    type Cblas = usize;

    #[inline]
    fn to_fortran(self) -> c_int {
        self as c_int
    }

    #[inline]
    fn to_cblas(self) -> usize {
        (self as usize).saturating_sub(1)
    }
}

/// An option of Fortran's: the first letter of a string, in either case.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Letter(u8);

/// An option of CBLAS's.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Code(c_int);

macro_rules! options {
    ($($option:ident { $($variant:ident $($letter:literal)? = $code:literal),* })*) => {$(
        impl Read<Option<$option>> for Code {
            #[inline]
            unsafe fn read(self) -> Option<$option> {
                match self.0 {
                    $($code => Some($option::$variant),)*
                    _ => None,
                }
            }
        }
        options!(@letters $option $($($variant $letter)?)*);
    )*};
    (@letters $option:ident) => {};
    (@letters $option:ident $($variant:ident $letter:literal)+) => {
        impl Read<Option<$option>> for Letter {
            #[inline]
            unsafe fn read(self) -> Option<$option> {
                // The two cases of a letter differ in this bit alone.
                match self.0 & !0x20 {
                    $($letter => Some($option::$variant),)+
                    _ => None,
                }
            }
        }
    };
}

options! {
    Order { RowMajor = 101, ColumnMajor = 102 }
    Transpose { None b'N' = 111, Plain b'T' = 112, Conjugate b'C' = 113 }
    Uplo { Upper b'U' = 121, Lower b'L' = 122 }
    Diag { NonUnit b'N' = 131, Unit b'U' = 132 }
    Side { Left b'L' = 141, Right b'R' = 142 }
}
