//! The front ends, from text to kernel.

mod errors;
mod expressions;
mod fuzz;
mod inference;
mod nesting;
mod space;
mod typing;
mod verifier;
