//! Recipes for GPUs.

mod batched;
mod contraction;
mod grid;
mod lock_step;
mod matrix_vector;
mod nest;
mod pointwise;
mod prologue;
mod reduction;
mod registers;
mod stages;
mod sweeps;
mod tensors;
mod transpose;

use super::Recipe;
use crate::{Candidate, Request};

pub(super) const RECIPES: &[Recipe] = &[
    batched::batched,
    registers::registers,
    stages::stages,
    tensors::tensors,
    contraction::contraction,
    transpose::transpose,
    reduction::reduction,
    sweeps::sweeps,
    prologue::prologue,
    pointwise::pointwise,
    lock_step::lock_step,
    matrix_vector::matrix_vector,
];

/// What a lane should ask of each array before it waits, so that the lanes of a compute unit cover
/// the latency of memory.
const BYTES_IN_FLIGHT: i64 = 32;

/// The least that memory moves at once.
const SECTOR_BYTES: i64 = 32;

/// Whether a temporary is an array, which lanes could not simply each have a copy of.
fn has_arrays(request: &Request) -> bool {
    request.kernel().temporaries.iter().any(|temporary| temporary.rank() != Some(0))
}

/// The candidate of each distinct style that has one.
fn best_first<S: Copy + PartialEq>(
    styles: impl IntoIterator<Item = S>,
    candidate: impl FnMut(S) -> Option<Candidate>,
) -> Vec<Candidate> {
    let mut distinct = Vec::new();
    for style in styles {
        distinct.extend((!distinct.contains(&style)).then_some(style));
    }
    distinct.into_iter().filter_map(candidate).collect()
}
