//! Sums of products with several loops on one side, each of which would leave a tile mostly empty.

use super::contraction::contraction;
use crate::recipes::joins::Joins;
use crate::{Candidate, Request};

/// Loops of these lengths fill the rows, the columns and the terms of the tiles by themselves.
const LONG_ENOUGH: [i64; 3] = [256, 256, 64];

/// A product with fewer terms is bound by memory, which its own loops pass through in order.
const FEWEST_TERMS: i64 = 24;

pub(super) fn tensors(request: &Request) -> Vec<Candidate> {
    let Some(product) =
        request.form.contraction.as_ref().filter(|it| it.lengths[2] >= FEWEST_TERMS)
    else {
        return Vec::new();
    };
    let tiled = product.found.depth.last().map_or(1, |&name| request.form.length(name));
    let lengths = [product.lengths[0], product.lengths[1], tiled];
    let is_short = [0, 1, 2].map(|side| lengths[side] < LONG_ENOUGH[side]);
    Joins::new(request, product).propose(is_short, contraction)
}
