//! Steps on contractions.

use warpwright::ir::Scalar;

use super::{Chooser, Proposal, one, step};
use crate::{chance, pick};

/// Few kernels hold a contraction, and a step on one of its loops ends the chance.
pub(super) const PROPOSALS: &[(usize, Proposal)] =
    &[(120, map_contraction), (15, pipeline_prefetch)];

fn map_contraction(chooser: &mut Chooser) -> Option<Vec<String>> {
    let statements = chooser.kernel.statements.iter();
    let summing = statements.filter(|s| s.within.len() > 1 && !s.reduced_loops().is_empty());
    let mut loops = chooser.any(summing)?.within.to_vec();
    let input = chooser.kernel.variable("b".into())?.dtype?.as_scalar()?;
    let rng = &mut *chooser.rng;
    rng.shuffle(&mut loops);
    let layout =
        if !input.is_integer() && rng.bool() { instructions(rng, input) } else { registers(rng) };
    let options = format!("rows = '{}', columns = '{}', {layout}", loops[0], loops[1]);
    let mut steps = vec![step("map_contraction", options)];
    if chance(rng, 30) {
        steps.push(step("pipeline_prefetch", stages(rng)));
    }
    Some(steps)
}

/// The options for the units that need no special instructions.
fn registers(rng: &mut fastrand::Rng) -> String {
    let vector = pick(rng, &[1, 2, 4]);
    let registers = [vector * rng.i64(1..3), vector * rng.i64(1..3)];
    let tile = [registers[0] * rng.i64(1..4), registers[1] * rng.i64(1..4), rng.i64(1..9)];
    let [left, right] = [0; 2].map(|_| pick(rng, &["direct", "local", "packed"]));
    let unit = pick(rng, &["simd", "lanes"]);
    format!(
        "unit = '{unit}', tile = {tile:?}, registers = {registers:?}, vector = {vector}, \
         left = '{left}', right = '{right}'"
    )
}

/// The options for a small tile on tensor cores, with operands of the type `input`.
fn instructions(rng: &mut fastrand::Rng, input: Scalar) -> String {
    let (precision, least_terms) = match input {
        Scalar::Float32 => pick(rng, &[("split", 16), ("double", 8)]),
        Scalar::Complex64 => ("double", 4),
        Scalar::Complex128 => ("full", 4),
        _ => ("full", 32 / input.size() as i64),
    };
    let (unit, lanes) = if least_terms == 16 && rng.bool() { ("wgmma", 32) } else { ("mma", 8) };
    let registers = [2, 2 * rng.i64(1..3)];
    let tile = [2 * lanes, 4 * registers[1], least_terms * pick(rng, &[1, 2, 4])];
    let [left, right] = [0; 2].map(|_| pick(rng, &["local", "packed"]));
    format!(
        "unit = '{unit}', tile = {tile:?}, registers = {registers:?}, vector = {}, \
         left = '{left}', right = '{right}', precision = '{precision}'",
        rng.i64(1..3)
    )
}

fn pipeline_prefetch(chooser: &mut Chooser) -> Option<Vec<String>> {
    let tile =
        chooser.any(chooser.kernel.temporaries.iter().filter(|it| it.rank() > Some(0)))?.name;
    one("pipeline_prefetch", format!("{}, temporaries = '{tile}'", stages(chooser.rng)))
}

fn stages(rng: &mut fastrand::Rng) -> String {
    format!("stages = {}, align_sources = {}", rng.u8(2..5), rng.bool())
}
