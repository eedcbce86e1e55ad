//! Numbers, options and events, as clBLAS passes them.

use std::ffi::c_int;
use std::{ptr, slice};

use cl3::types::{cl_event, cl_uint};
use warpwright_blas::{Complex64, Diag, Order, Precision, Side, Transpose, Uplo};
use warpwright_runtime::device::opencl::Event;

use crate::status::{Result, Status};

/// `cl_float2`
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub struct C32(f32, f32);

/// `cl_double2`
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct C64(f64, f64);

/// The type of a routine's elements.
pub trait Element {
    const PRECISION: Precision;
    type Real;

    fn widen(self) -> Complex64;
}

macro_rules! elements {
    ($($element:ty: $precision:ident $real:ty, |$number:ident| $parts:expr;)*) => {$(
        impl Element for $element {
            const PRECISION: Precision = Precision::$precision;
            type Real = $real;

            fn widen(self) -> Complex64 {
                let $number = self;
                let parts: [$real; 2] = $parts;
                Complex64::new(parts[0].into(), parts[1].into())
            }
        }
    )*};
}

elements! {
    f32: Single f32, |x| [x, 0.0];
    f64: Double f64, |x| [x, 0.0];
    C32: ComplexSingle f32, |z| [z.0, z.1];
    C64: ComplexDouble f64, |z| [z.0, z.1];
}

/// A size beyond `i64` fits no buffer either.
pub fn size(value: usize) -> i64 {
    value.try_into().unwrap_or(i64::MAX)
}

/// The value of one of clBLAS's enums.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Code(c_int);

impl Code {
    pub const COLUMN_MAJOR: Code = Code(1);

    pub fn order(self) -> Result<Order> {
        self.among(&[Order::RowMajor, Order::ColumnMajor])
    }

    pub fn transpose(self) -> Result<Transpose> {
        self.among(&[Transpose::None, Transpose::Plain, Transpose::Conjugate])
    }

    pub fn side(self) -> Result<Side> {
        self.among(&[Side::Left, Side::Right])
    }

    pub fn uplo(self) -> Result<Uplo> {
        self.among(&[Uplo::Upper, Uplo::Lower])
    }

    pub fn diag(self) -> Result<Diag> {
        self.among(&[Diag::Unit, Diag::NonUnit])
    }

    fn among<T: Copy>(self, choices: &[T]) -> Result<T> {
        choices.get(self.0 as usize).copied().ok_or(Status::INVALID_VALUE)
    }
}

/// The number and the address of the events that a call waits for.
#[derive(Clone, Copy)]
pub struct WaitList(pub cl_uint, pub *const cl_event);

impl WaitList {
    /// The same as OpenCL takes it: without an address if it is empty.
    pub fn checked(self) -> Result<WaitList> {
        match self {
            WaitList(0, _) => Ok(WaitList(0, ptr::null())),
            WaitList(_, events) if events.is_null() => Err(Status::INVALID_EVENT_WAIT_LIST),
            _ => Ok(self),
        }
    }

    /// A reference to each event.
    ///
    /// # Safety
    /// The list must have its length.
    pub unsafe fn retain(self) -> Result<Vec<Event>> {
        let events = match self.checked()? {
            WaitList(0, _) => &[],
            // SAFETY: the caller vouches for the list.
            WaitList(count, events) => unsafe { slice::from_raw_parts(events, count as usize) },
        };
        // SAFETY: the driver refuses what is no event.
        let retained = events.iter().map(|&event| unsafe { Event::retain(event) });
        retained.map(|event| event.or(Err(Status::INVALID_EVENT_WAIT_LIST))).collect()
    }
}

/// Stores an output that the caller may have left out.
///
/// # Safety
/// `place` must be null, or be writable.
pub unsafe fn give<T>(place: *mut T, value: T) {
    if !place.is_null() {
        // SAFETY: the caller vouches for the place.
        unsafe { place.write(value) };
    }
}
