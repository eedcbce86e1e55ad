//! Steps on contractions.

use super::{Chooser, Proposal, one};
use crate::pick;

/// Few kernels hold a contraction, and a step on one of its loops ends the chance.
pub(super) const PROPOSALS: &[(usize, Proposal)] = &[(60, map_contraction)];

fn map_contraction(chooser: &mut Chooser) -> Option<Vec<String>> {
    let statements = chooser.kernel.statements.iter();
    let summing = statements.filter(|s| s.within.len() > 1 && !s.reduced_loops().is_empty());
    let mut loops = chooser.any(summing)?.within.to_vec();
    let rng = &mut *chooser.rng;
    rng.shuffle(&mut loops);
    let vector = pick(rng, &[1, 2, 4]);
    let registers = [vector * rng.i64(1..3), vector * rng.i64(1..3)];
    let tile = [registers[0] * rng.i64(1..4), registers[1] * rng.i64(1..4), rng.i64(1..7)];
    let [left, right] = [0; 2].map(|_| pick(rng, &["direct", "local", "packed"]));
    let unit = pick(rng, &["simd", "lanes"]);
    let options = format!(
        "rows = '{}', columns = '{}', unit = '{unit}', tile = {tile:?}, registers = {registers:?}, \
         vector = {vector}, left = '{left}', right = '{right}'",
        loops[0], loops[1]
    );
    one("map_contraction", options)
}
