//! A bad argument goes to the program's `xerbla_` or `cblas_xerbla`, and any other failure stops it.
//!
//! The handlers are found by name, as the dynamic linker would: a direct call could be bound to ours.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::fmt::Display;
use std::io::Write;
use std::sync::atomic::{AtomicI32, Ordering};
use std::{mem, process, slice};

use warpwright_blas::{Argument, Error, Routine};

type FortranHandler = unsafe extern "C" fn(*const u8, *const c_int, usize);
type CblasHandler = unsafe extern "C" fn(c_int, *const c_char, *const c_char, ...);

/// Why a function computed nothing.
pub enum Failure {
    /// The option of this name has no meaning.
    Option(&'static str),
    Call(Error),
}

#[cold]
#[inline(never)]
pub fn in_fortran(name: &str, routine: Routine, failure: Failure) {
    let position = position(name, routine, failure);
    call_xerbla(format!("{:6}", name.to_uppercase()).as_bytes(), position);
}

#[cold]
#[inline(never)]
pub fn in_cblas(name: &str, routine: Routine, failure: Failure) {
    let name = format!("cblas_{name}");
    let position = position(&name, routine, failure) + c_int::from(routine.level() > 1);
    let name = CString::new(name).unwrap_or_default();
    // SAFETY: CBLAS gives these names these types.
    unsafe {
        // While this is set, netlib's handlers take the position for that of a transposed call.
        let is_row_major = find(c"RowMajorStrg", ROW_MAJOR.as_ptr().cast());
        AtomicI32::from_ptr(is_row_major.cast()).store(0, Ordering::Relaxed);
        let handler: CblasHandler = mem::transmute(find(c"cblas_xerbla", cblas_xerbla as _));
        handler(position, name.as_ptr(), c"".as_ptr());
    }
}

/// Ends the program: netlib's interfaces have no way to return a failure.
#[cold]
pub fn stop(message: impl Display) -> ! {
    say(message);
    process::exit(1)
}

/// The bad argument's place in Fortran's interface. CBLAS's order comes before the first.
fn position(name: &str, routine: Routine, failure: Failure) -> c_int {
    let argument = match failure {
        Failure::Option(option) => Argument::from_name(option),
        Failure::Call(Error::Argument(bad)) => Some(bad.argument),
        Failure::Call(error) => stop(format_args!("{name} failed: {error}")),
    };
    argument.and_then(|argument| routine.position(argument)).unwrap_or(0) as c_int
}

fn call_xerbla(name: &[u8], position: c_int) {
    // SAFETY: netlib gives this name this type.
    unsafe {
        let handler: FortranHandler = mem::transmute(find(c"xerbla_", xerbla as _));
        handler(name.as_ptr(), &position, name.len());
    }
}

/// The program's definition of `symbol`, or else `ours`.
fn find(symbol: &CStr, ours: *mut c_void) -> *mut c_void {
    // SAFETY: the name is a C string.
    let found = unsafe { libc::dlsym(libc::RTLD_DEFAULT, symbol.as_ptr()) };
    if found.is_null() { ours } else { found }
}

fn say(message: impl Display) {
    _ = std::io::stderr().write_all(format!("libblas (Warpwright): {message}\n").as_bytes());
}

fn say_bad_argument(name: &[u8], position: c_int) {
    let name = String::from_utf8_lossy(name);
    say(format_args!("argument {position} of {} has an illegal value", name.trim_end()));
}

#[unsafe(export_name = "RowMajorStrg")]
static ROW_MAJOR: AtomicI32 = AtomicI32::new(0);

/// Programs that were linked with netlib's CBLAS may name it.
#[unsafe(export_name = "CBLAS_CallFromC")]
static CALL_FROM_C: AtomicI32 = AtomicI32::new(0);

/// The default handler, which prints a line and returns.
#[unsafe(export_name = "xerbla_")]
unsafe extern "C" fn xerbla(name: *const u8, position: *const c_int, length: usize) {
    // Callers in C often leave the length out, and end the name with a zero instead.
    const LONGEST_NAME: usize = 32;
    // SAFETY: the name has that length, or ends before it.
    unsafe {
        let length = libc::strnlen(name.cast(), length.min(LONGEST_NAME));
        say_bad_argument(slice::from_raw_parts(name, length), *position);
    }
}

/// `xerbla_` for a name that is an array of letters.
#[unsafe(export_name = "xerbla_array_")]
unsafe extern "C" fn xerbla_array(name: *const u8, length: *const c_int, position: *const c_int) {
    // SAFETY: the caller passes that many letters.
    unsafe { call_xerbla(slice::from_raw_parts(name, (*length).max(0) as usize), *position) }
}

/// The default handler of CBLAS. It does not read the format that follows the name.
#[unsafe(no_mangle)]
unsafe extern "C" fn cblas_xerbla(position: c_int, name: *const c_char) {
    // SAFETY: the name is a C string.
    say_bad_argument(unsafe { CStr::from_ptr(name) }.to_bytes(), position);
}
