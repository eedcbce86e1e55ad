//! `libblas.so.3`: the Fortran and CBLAS interfaces, on host memory.
//!
//! `routines` lists each signature once, and the macros of `export` make both functions of it for each
//! precision. A function fills in a `Call` and inlines the core, so that no decision on the routine is left.

// Every function here is called from C or Fortran.
#![allow(unsafe_code)]

#[macro_use]
mod export;

mod device;
mod errors;
mod helpers;
mod routines;
mod values;
