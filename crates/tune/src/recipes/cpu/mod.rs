//! Recipes for CPUs, through C or through OpenCL.
//!
//! No choice that orders the terms of a sum depends on the number of threads, so results do not either.

mod bands;
mod chains;
mod contraction;
mod groups;
mod triangles;
mod vectors;

use warpwright_transform::rounding::{divided_up, rounded_up};

use super::Recipe;
use crate::Machine;

pub(super) const RECIPES: &[Recipe] = &[
    contraction::contraction,
    triangles::triangles,
    bands::bands,
    vectors::vectors,
    chains::chains,
];

/// The most lanes of a `vec` loop.
const MOST_LANES: i64 = 16;

/// How many elements of this size a `vec` loop takes. Narrow ones are computed as four bytes.
fn lanes_for(machine: &Machine, element_bytes: usize) -> i64 {
    machine.vector_length(element_bytes.max(4)).min(MOST_LANES)
}

/// The fewest lanes, of at most `most`, that hold `length` elements.
fn lanes_covering(length: i64, most: i64) -> i64 {
    ((length.max(1) as u64).next_power_of_two() as i64).min(most)
}

/// The size of the first or second cache.
fn cache_bytes(machine: &Machine, level: usize) -> i64 {
    const USUAL: [i64; 2] = [32 << 10, 512 << 10];
    Some(machine.cache_bytes[level] as i64).filter(|&bytes| bytes > 0).unwrap_or(USUAL[level])
}

/// The length of the fewest equal pieces, of at most `most`, that cover `length`.
fn balanced(length: i64, most: i64) -> i64 {
    divided_up(length, divided_up(length, most))
}
