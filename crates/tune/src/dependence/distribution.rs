//! Where the contents of a nest can be cut into nests that run one after another.

use rustc_hash::FxHashMap;
use warpwright_ir::{Comparison, Kernel, Name, Space};
use warpwright_poly::Aff;
use warpwright_prepare::access::{Pair, Use, primed, written_memories};

use super::MOST_PAIRS;

/// Joins those of `parts` that must stay in the loops `band` together. Each part is the positions
/// of some statements, and the parts are in the order of execution.
pub(crate) fn distributable(
    kernel: &Kernel,
    band: &[Name],
    parts: &[Vec<usize>],
) -> Option<Vec<Vec<usize>>> {
    let space = Space::new(kernel);
    let numbered =
        (0..).zip(parts).flat_map(|(number, part)| part.iter().map(move |&at| (at, number)));
    let numbers: FxHashMap<usize, usize> = numbered.collect();
    // Whether each part stays with the one before it.
    let mut is_tied = vec![false; parts.len()];
    for memory in written_memories(&space, &parts.concat()).ok()? {
        let uses = Some(&memory.uses).filter(|uses| uses.len().pow(2) <= 2 * MOST_PAIRS)?;
        for (early, late) in uses.iter().flat_map(|early| uses.iter().map(move |it| (early, it))) {
            let between = numbers.get(&early.position)? + 1..numbers.get(&late.position)? + 1;
            let is_open = between.clone().any(|number| !is_tied[number]);
            if is_open && may_come_first(&space, band, late, early) {
                is_tied[between].fill(true);
            }
        }
    }
    let mut joined: Vec<Vec<usize>> = Vec::new();
    for (part, is_tied) in parts.iter().zip(is_tied) {
        match joined.last_mut().filter(|_| is_tied) {
            Some(last) => last.extend(part),
            None => joined.push(part.clone()),
        }
    }
    Some(joined)
}

/// Whether `first` may conflict with `second` of a later iteration of the loops `band`.
fn may_come_first(space: &Space, band: &[Name], first: &Use, second: &Use) -> bool {
    if !first.is_write() && !second.is_write() {
        return false;
    }
    let Ok(pairs) = Pair::new(space, first, second) else { return true };
    band.iter().enumerate().any(|(depth, &name)| {
        let later = Comparison::Less.set(Aff::var(name), Aff::var(primed(name)));
        let carried = pairs.in_same(band[..depth].iter().copied()).narrowed(&later);
        !carried.set.is_empty().unwrap_or(false)
    })
}
