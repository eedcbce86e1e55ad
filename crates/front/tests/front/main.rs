//! The front ends, from text to kernel.

mod expressions;
mod inference;
