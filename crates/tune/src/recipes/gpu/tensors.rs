//! Sums of products with several loops on one side, each of which would leave a tile mostly empty.

use warpwright_transform::rounding::rounded_up;

use super::contraction::contraction;
use crate::recipes::joins::Joins;
use crate::{Candidate, Request};

/// The rows, the columns and the terms of a usual tile.
const TILE: [i64; 3] = [64, 64, 32];

/// A loop that fills this much of its tiles stays alone, since joined loops cost divisions.
const LEAST_PERCENT: i64 = 80;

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
    let filled =
        |side: usize| lengths[side].saturating_mul(100) / rounded_up(lengths[side], TILE[side]);
    let is_short = [0, 1, 2].map(|side| filled(side) < LEAST_PERCENT);
    Joins::new(request, product).propose(is_short, contraction)
}
