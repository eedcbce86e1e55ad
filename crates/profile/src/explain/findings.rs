//! The accesses that a GPU serves slowly: uncoalesced ones, and those that conflict on banks.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;
use warpwright_analyze::{LanePattern, lane_patterns};
use warpwright_ir::{AddressSpace, Name, Result, Sizes, Unit};

/// Today's GPUs run this many lanes in step, fetch sectors of global memory, and have banks of words.
const SUBGROUP_SIZE: u32 = 32;
const SECTOR_BYTES: i64 = 32;
const BANKS: usize = 32;
const WORD_BYTES: i64 = 4;

/// One slow access.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// The statement that makes it.
    pub statement: Name,
    /// The array with its subscript.
    pub access: String,
    /// `load` or `store`.
    pub direction: &'static str,
    /// What is slow about it.
    #[serde(flatten)]
    pub problem: Problem,
}

/// Why an access is slow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "problem", rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Problem {
    /// A sub-group touches `sectors` of global memory, where neighbouring elements would fit in `needed`.
    Uncoalesced { sectors: i64, needed: i64 },
    /// A sub-group reaches `ways` words in one bank of local memory, where `needed` would do.
    BankConflict { ways: i64, needed: i64 },
    /// Data decides the addresses.
    Indirect,
}

pub(super) fn findings(unit: &Unit, entry: Name, sizes: &Sizes) -> Result<Vec<Finding>> {
    let patterns = lane_patterns(unit, entry, &|name| sizes.get(name), SUBGROUP_SIZE)?;
    let finding = |pattern: &LanePattern| {
        let problem = match (&pattern.offsets, pattern.space) {
            (None, _) => Problem::Indirect,
            (Some(offsets), AddressSpace::Local) => bank_conflict(offsets, pattern.width as i64)?,
            (Some(offsets), _) => uncoalesced(offsets, pattern.width as i64)?,
        };
        let (access, direction) = (pattern.access.to_string(), pattern.direction.name());
        Some(Finding { statement: pattern.statement, access, direction, problem })
    };
    let mut seen = BTreeSet::new();
    let is_new = |it: &Finding| seen.insert((it.statement, it.access.clone(), it.direction));
    Ok(patterns.iter().filter_map(finding).filter(is_new).collect())
}

/// Sectors start wherever that saves one, so a row that is merely misaligned is no finding.
fn uncoalesced(offsets: &[i64], width: i64) -> Option<Problem> {
    let (mut sectors, mut covered) = (0, i64::MIN);
    for &offset in offsets.iter().collect::<BTreeSet<_>>() {
        let start = covered.max(offset);
        let more = in_units(offset + width - start, SECTOR_BYTES);
        (sectors, covered) = (sectors + more, start + more * SECTOR_BYTES);
    }
    let needed = in_units(offsets.len() as i64 * width, SECTOR_BYTES);
    (needed > 0 && sectors >= 2 * needed).then_some(Problem::Uncoalesced { sectors, needed })
}

/// Lanes that read one word get it together.
fn bank_conflict(offsets: &[i64], width: i64) -> Option<Problem> {
    let words_of = |&at: &i64| at.div_euclid(WORD_BYTES)..=(at + width - 1).div_euclid(WORD_BYTES);
    let mut loads = [0; BANKS];
    for word in offsets.iter().flat_map(words_of).collect::<BTreeSet<_>>() {
        loads[word.rem_euclid(BANKS as i64) as usize] += 1;
    }
    let needed = in_units(offsets.len() as i64 * width, BANKS as i64 * WORD_BYTES);
    let ways = loads.into_iter().max()?;
    (ways > needed).then_some(Problem::BankConflict { ways, needed })
}

fn in_units(bytes: i64, unit: i64) -> i64 {
    (bytes.max(0) + unit - 1) / unit
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Problem::Uncoalesced { sectors, needed } => {
                write!(f, "uncoalesced: {sectors} sectors where {needed} would do")
            }
            Problem::BankConflict { ways, needed } => {
                write!(f, "bank conflict: {ways} passes where {needed} would do")
            }
            Problem::Indirect => f.write_str("indirect: data decides the addresses"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn strided(bytes: i64) -> Vec<i64> {
        (0..32).map(|lane| 12 + lane * bytes).collect()
    }

    #[test]
    fn gaps_between_lanes_cost_sectors() {
        let sectors = |sectors| Some(Problem::Uncoalesced { sectors, needed: 4 });
        let found = [0, 4, -4, 8, 4096].map(|stride| uncoalesced(&strided(stride), 4));
        assert_eq!(found, [None, None, None, sectors(8), sectors(32)]);
    }

    #[test]
    fn even_strides_conflict() {
        let ways = |ways| Some(Problem::BankConflict { ways, needed: 1 });
        let found = [0, 4, 8, 128, 132].map(|stride| bank_conflict(&strided(stride), 4));
        assert_eq!(found, [None, None, ways(2), ways(32), None]);
        assert_eq!(bank_conflict(&strided(8), 8), None);
    }
}
