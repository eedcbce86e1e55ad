//! Questions about unions, and their Boolean algebra.

use crate::apart::Outline;
use crate::error::{Allowance, Budget, check_pairs, check_parts};
use crate::{Aff, Conj, Constraint, Name, Result, Set};

impl Set {
    /// Whether there is no integer point, whatever the values of the names.
    pub fn is_empty(&self) -> Result<bool> {
        all(self.parts(), Conj::is_empty)
    }

    /// Whether the constraint holds at every point.
    pub fn implies(&self, goal: &Constraint) -> Result<bool> {
        all(self.parts(), |part| part.implies(goal))
    }

    /// Whether the names take finitely many values for each value of the other names.
    pub fn is_bounded(&self, names: &[Name]) -> Result<bool> {
        all(self.parts(), |part| part.is_bounded(names))
    }

    /// Whether every point is also in the other set.
    pub fn is_subset(&self, other: &Set) -> Result<bool> {
        check_pairs(self.parts.len(), other.parts.len())?;
        all(self.parts(), |part| part.is_covered(other.parts()))
    }

    /// Whether the two have the same points.
    pub fn is_equal(&self, other: &Set) -> Result<bool> {
        Ok(self == other || self.is_subset(other)? && other.is_subset(self)?)
    }

    /// A point with small values: one for each name of the set, in sorted order.
    pub fn sample(&self) -> Result<Option<Vec<(Name, i64)>>> {
        let points: Vec<_> = self
            .parts
            .iter()
            .filter_map(|part| part.sample().transpose())
            .collect::<Result<_>>()?;
        let size = |point: &Vec<(Name, i64)>| {
            point.iter().map(|entry| u128::from(entry.1.unsigned_abs())).sum::<u128>()
        };
        Ok(points.into_iter().min_by_key(size).map(|point| {
            let value =
                |name: Name| point.iter().find(|entry| entry.0 == name).map_or(0, |entry| entry.1);
            self.names().into_iter().map(|name| (name, value(name))).collect()
        }))
    }

    /// The least and greatest value of the expression over all points. `None` is unbounded, or the set is empty.
    pub fn range(&self, aff: &Aff) -> Result<(Option<i64>, Option<i64>)> {
        if let Some(only) = self.as_conj() {
            return only.range(aff);
        }
        let ranges: Vec<_> =
            self.live_parts()?.iter().map(|part| part.range(aff)).collect::<Result<_>>()?;
        let join = |a: (Option<i64>, Option<i64>), b: (Option<i64>, Option<i64>)| {
            (a.0.min(b.0), a.1.zip(b.1).map(|(a, b)| a.max(b)))
        };
        Ok(ranges.into_iter().reduce(join).unwrap_or_default())
    }

    /// The values of the other names for which the given names have some value.
    pub fn project_out(&self, names: &[Name]) -> Result<Set> {
        self.flat_map_parts(|part| Ok(part.project_out(names)?.into_parts()))
    }

    /// Each part's [`Conj::gist`]: within the context, the result has the same points.
    pub fn gist(&self, context: &Conj) -> Result<Set> {
        let gist = self.flat_map_parts(|part| Ok([part.gist(context)?]))?;
        Ok(if gist.is_universe() { Set::universe() } else { gist })
    }

    /// [`Set::intersect`], less each part that has all the constraints of another. Unions that share
    /// their alternatives then do not multiply. It decides nothing, so constraints stay as written.
    pub fn intersect_pruned(&self, other: &Set) -> Result<Set> {
        if self.parts.len() == 1 || other.parts.len() == 1 {
            return Ok(self.intersect(other));
        }
        let narrows = |part: &Conj, wider: &Conj| {
            wider.constraints.iter().rev().all(|constraint| part.constraints.contains(constraint))
        };
        let (mut kept, mut budget) = (Vec::<Conj>::new(), Budget::new());
        for ours in self.parts() {
            for part in other.parts().iter().map(|theirs| ours.intersect(theirs)) {
                budget.spend(kept.len() * part.constraints.len())?;
                if !kept.iter().any(|known| narrows(&part, known)) {
                    kept.retain(|known| !narrows(known, &part));
                    kept.push(part);
                }
            }
        }
        Ok(Set::from_parts(kept))
    }

    /// The points that are not in the other set. Every part of the result has a point.
    pub fn subtract(&self, other: &Set) -> Result<Set> {
        check_pairs(self.parts.len(), other.parts.len())?;
        self.flat_map_parts(|part| part.minus(other.parts()))
    }

    /// The points that are not in this set.
    pub fn complement(&self) -> Result<Set> {
        Set::universe().subtract(self)
    }

    /// The same points in non-empty parts that do not overlap.
    pub fn disjoint(&self) -> Result<Set> {
        check_pairs(self.parts.len(), self.parts.len() / 2)?;
        let mut seen = Vec::<Outline>::new();
        self.flat_map_parts(|part| {
            let outline = Outline::of(part);
            let near = self.parts.iter().zip(&seen).filter(|(_, other)| !other.is_apart(&outline));
            let near: Vec<Conj> = near.map(|(other, _)| other.clone()).collect();
            seen.push(outline);
            part.minus(&near)
        })
    }

    /// The parts that have a point.
    pub(crate) fn live_parts(&self) -> Result<Vec<&Conj>> {
        self.parts
            .iter()
            .filter_map(|part| part.is_empty().map(|empty| (!empty).then_some(part)).transpose())
            .collect()
    }

    fn flat_map_parts<I: IntoIterator<Item = Conj>>(
        &self,
        mut map: impl FnMut(&Conj) -> Result<I>,
    ) -> Result<Set> {
        let (mut parts, allowance) = (Vec::new(), Allowance::new());
        for part in self.parts() {
            allowance.check()?;
            parts.extend(map(part)?);
            check_parts(parts.len())?;
        }
        Ok(Set::from_parts(parts))
    }
}

impl Conj {
    /// Whether every point is in one of the others.
    pub(crate) fn is_covered(&self, others: &[Conj]) -> Result<bool> {
        let Some((last, earlier)) = others.split_last() else { return self.is_empty() };
        if !all(others, |other| Ok(!self.is_subset(other)?))? {
            return Ok(true);
        }
        Ok(!earlier.is_empty() && all(&self.minus(earlier)?, |piece| piece.is_subset(last))?)
    }

    /// The points in none of the others, as disjoint non-empty pieces.
    pub(crate) fn minus(&self, others: &[Conj]) -> Result<Vec<Conj>> {
        let mut pieces = if self.is_empty()? { Vec::new() } else { vec![self.clone()] };
        let allowance = Allowance::new();
        for other in others {
            allowance.check()?;
            check_pairs(pieces.len(), others.len())?;
            for piece in std::mem::take(&mut pieces) {
                piece.push_outside(other, &mut pieces)?;
                check_parts(pieces.len())?;
            }
        }
        Ok(pieces)
    }

    /// Appends the pieces of this non-empty conjunction that lie outside the other.
    fn push_outside(mut self, other: &Conj, pieces: &mut Vec<Conj>) -> Result<()> {
        let cuts = other.gist(&self)?;
        if cuts.is_plainly_empty() {
            pieces.push(self);
            return Ok(());
        }
        for cut in cuts {
            for negation in cut.negated() {
                let piece = self.clone().with(negation);
                // The gist has no redundant inequality, but one side of an equality may be empty.
                if !cut.equality || !piece.is_empty()? {
                    pieces.push(piece);
                }
            }
            self.add(cut);
        }
        Ok(())
    }
}

/// Whether every item passes a test that may fail.
pub(crate) fn all<T>(
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(T) -> Result<bool>,
) -> Result<bool> {
    let allowance = Allowance::new();
    for item in items {
        allowance.check()?;
        if !test(item)? {
            return Ok(false);
        }
    }
    Ok(true)
}
