//! Tiles: temporaries that hold the part of an array or a rule that some loops sweep.
//!
//! `precompute`, `add_prefetch` and `buffer_array` all find the [uses] of their subject, choose
//! the loops of a [sweep], and lay out its [footprint]. A [traversal] then fills or drains the tile.

pub mod fill;
pub mod footprint;
pub mod hazards;
mod pattern;
mod safety;
pub mod source;
pub mod sweep;
pub mod traversal;
pub mod uses;

pub use pattern::Pattern;
