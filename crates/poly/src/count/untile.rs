//! Undoing the split of a loop, so that a tiled domain counts as simply as the original.

use super::polynomial::Polynomial;
use super::sum::Sum;
use crate::{Aff, Atom, Constraint, Name, Result};

/// Two rows that say `0 <= position < length`.
struct Tile<'a> {
    rows: [usize; 2],
    position: &'a Aff,
    length: i64,
}

impl Sum {
    /// Finds hidden names `inner` and `outer` that matter only through `position + length * outer`, where the
    /// position within a tile has `inner` as a unit term, and makes `inner` stand for that sum. Returns whether it did.
    pub(super) fn fuse_tile(&mut self) -> Result<bool> {
        let fusion = self.tiles().find_map(|tile| {
            let units = self
                .region
                .hidden
                .iter()
                .filter(|&&inner| tile.position.coefficient(inner).abs() == 1);
            let pairs = units
                .flat_map(|&inner| self.region.hidden.iter().map(move |&outer| (inner, outer)));
            pairs
                .filter(|&(_, outer)| !tile.position.mentions(outer))
                .find_map(|(inner, outer)| self.fused(&tile, inner, outer))
        });
        let Some((outer, rows, value)) = fusion else { return Ok(false) };
        self.value = value;
        self.forget(outer);
        self.region.rows.clear();
        rows.into_iter().try_for_each(|row| self.region.insert(row))?;
        Ok(true)
    }

    fn tiles(&self) -> impl Iterator<Item = Tile<'_>> {
        let rows = &self.region.rows;
        rows.iter().enumerate().filter(|(_, row)| !row.equality).filter_map(move |(first, row)| {
            let opposes = |other: &Constraint| !other.equality && other.direction(row) == Some(-1);
            let second = first + rows[first..].iter().position(opposes)?;
            let length = row
                .aff
                .constant_term()
                .checked_add(rows[second].aff.constant_term())?
                .checked_add(1)?;
            (length > 1).then_some(Tile { rows: [first, second], position: &row.aff, length })
        })
    }

    /// The name that goes, and the rows and value without it.
    fn fused(
        &self,
        tile: &Tile,
        inner: Name,
        outer: Name,
    ) -> Option<(Name, Vec<Constraint>, Polynomial)> {
        let others = || {
            self.region
                .rows
                .iter()
                .enumerate()
                .filter(|(index, _)| !tile.rows.contains(index))
                .map(|entry| entry.1)
        };
        let weights = |row: &Constraint| {
            (
                row.aff.coefficient(inner) * tile.position.coefficient(inner),
                row.aff.coefficient(outer),
            )
        };
        // The outer name may count up or down; the first row with both names tells which.
        let (fine, coarse) = others().map(weights).find(|weights| weights.0 != 0)?;
        let step = tile.length * fine.signum() * coarse.signum();
        let fits = |(fine, coarse): (i64, i64)| {
            fine.checked_mul(step) == Some(coarse) || fine == 0 && coarse.abs() == 1
        };
        if step == 0 || !others().map(weights).all(fits) {
            return None;
        }
        let whole = Aff::var(inner);
        let excess = &whole - tile.position - Aff::var(outer) * step;
        let mut value = self.value.clone();
        if value.mentions(inner) || value.mentions(outer) {
            let old_inner = Aff::combine(1, &whole, tile.position.coefficient(inner), &excess);
            value = Some(value.replace(&Atom::Var(inner), &Polynomial::from_aff(&old_inner).ok()?))
                .filter(|new| !new.mentions(outer))?;
        }
        let rewrite = |row: &Constraint| match weights(row) {
            (0, 0) => row.clone(),
            // A bound on the tile is a bound on its first or last point.
            (0, coarse) => {
                let sign = coarse * step.signum();
                let slack = if sign > 0 { 0 } else { tile.length - 1 };
                Constraint::new(
                    Aff::combine(tile.length, &row.aff.without(outer), sign, &whole) + slack,
                    false,
                )
            }
            (fine, _) => Constraint::new(Aff::combine(1, &row.aff, fine, &excess), false),
        };
        Some((outer, others().map(rewrite).collect(), value))
    }
}
