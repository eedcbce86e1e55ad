//! Steps on contractions.

use warpwright::Name;

use super::{Chooser, Proposal, one};
use crate::pick;

/// Few kernels hold a contraction, and a step on one of its loops ends the chance.
pub(super) const PROPOSALS: &[(usize, Proposal)] =
    &[(60, map_contraction), (10, pipeline_prefetch)];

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
    if rng.u8(..4) == 0 {
        return map_to_instructions(rng, &loops);
    }
    let options = format!(
        "rows = '{}', columns = '{}', unit = '{unit}', tile = {tile:?}, registers = {registers:?}, \
         vector = {vector}, left = '{left}', right = '{right}'",
        loops[0], loops[1]
    );
    one("map_contraction", options)
}

/// The smallest tile of `mma`, which takes `float64` as it is.
fn map_to_instructions(rng: &mut fastrand::Rng, loops: &[Name]) -> Option<Vec<String>> {
    let [left, right] = [0; 2].map(|_| pick(rng, &["local", "packed"]));
    let options = format!(
        "rows = '{}', columns = '{}', unit = 'mma', tile = [16, 8, 4], registers = [2, 2], \
         vector = {}, left = '{left}', right = '{right}'",
        loops[0],
        loops[1],
        rng.i64(1..3)
    );
    one("map_contraction", options)
}

fn pipeline_prefetch(chooser: &mut Chooser) -> Option<Vec<String>> {
    let tile =
        chooser.any(chooser.kernel.temporaries.iter().filter(|it| it.rank() > Some(0)))?.name;
    let (stages, aligns) = (chooser.rng.u8(2..5), chooser.rng.bool());
    one(
        "pipeline_prefetch",
        format!("stages = {stages}, temporaries = '{tile}', align_sources = {aligns}"),
    )
}
