//! `libclBLAS.so.2`: the interface of clBLAS 2.12, on the caller's OpenCL buffers and queues.
//!
//! `routines` lists each BLAS signature once, and the macros of `export` make a function of it for each
//! precision. `auxiliary` has the functions that create, copy and fill matrices.

// Every function here is called from C, under clBLAS's names.
#![allow(unsafe_code, non_snake_case)]

#[macro_use]
mod export;

mod auxiliary;
mod blocks;
mod calls;
mod library;
mod routines;
mod status;
mod values;
