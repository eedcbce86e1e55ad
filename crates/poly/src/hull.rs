//! Convex descriptions of unions: merged parts, hulls and common bounds.

use crate::apart::Outline;
use crate::error::{Allowance, MAX_PAIRS, check_pairs};
use crate::union::all;
use crate::{Aff, Conj, Constraint, Error, Name, Result, Set};

impl Set {
    /// The same points in fewer parts: empty and contained parts go, and two parts become one where the constraints
    /// that hold on both describe their union. In a very large union, the later parts stay as they are.
    pub fn coalesce(&self) -> Result<Set> {
        let (mut done, mut attempts) = (Vec::<(Conj, Outline)>::new(), 0..MAX_PAIRS / 10);
        let allowance = Allowance::new();
        for part in self.live_parts()? {
            allowance.check()?;
            let (mut part, mut index, mut place) = (part.clone(), 0, done.len());
            let mut outline = Outline::of(&part);
            while index < done.len() && attempts.next().is_some() {
                let (other, around) = &done[index];
                match if around.is_apart(&outline) { None } else { other.merge(&part)? } {
                    Some(merged) => {
                        done.remove(index);
                        outline = Outline::of(&merged);
                        (part, place, index) = (merged, place.min(index), 0);
                    }
                    None => index += 1,
                }
            }
            done.insert(place.min(done.len()), (part, outline));
        }
        Ok(Set::from_parts(done.into_iter().map(|(part, _)| part)))
    }

    /// A conjunction that contains the set: each constraint of a part, and a bound on each side of each name, moved
    /// out just far enough to hold on all parts.
    pub fn hull(&self) -> Result<Conj> {
        let parts = self.live_parts()?;
        match parts[..] {
            [] => return Ok(Conj::empty()),
            [only] => return Ok(only.clone()),
            _ => {}
        }
        let written =
            parts.iter().flat_map(|part| part.constraints()).flat_map(Constraint::inequalities);
        let axes = self.names().into_iter().flat_map(|name| [Aff::var(name), -Aff::var(name)]);
        let (mut hull, allowance) = (Conj::universe(), Allowance::new());
        for direction in distinct_directions(
            written.map(|constraint| constraint.aff.clone()).chain(axes),
            parts.len(),
        )? {
            allowance.check()?;
            hull.extend(minimum(&parts, &direction)?.map(|least| Constraint::ge(direction, least)));
        }
        hull.simplify()
    }

    /// Inclusive lower and upper bounds of the expression in the kept names alone, each valid on the whole union.
    pub fn symbolic_range(
        &self,
        aff: &Aff,
        keep: &impl Fn(Name) -> bool,
    ) -> Result<(Vec<Aff>, Vec<Aff>)> {
        if let Some(only) = self.as_conj() {
            return only.symbolic_range(aff, keep);
        }
        let parts = self.live_parts()?;
        let (mut lower, mut negated_upper) = (Vec::new(), Vec::new());
        let allowance = Allowance::new();
        for part in &parts {
            allowance.check()?;
            let (below, above) = part.symbolic_range(aff, keep)?;
            lower.extend(below);
            negated_upper.extend(above.into_iter().map(|bound| -bound));
        }
        let upper =
            common_lower_bounds(&parts, &-aff, negated_upper)?.into_iter().map(|bound| -bound);
        Ok((common_lower_bounds(&parts, aff, lower)?, upper.collect()))
    }
}

impl Conj {
    /// The union as one conjunction, if the constraints that hold on both describe it.
    pub(crate) fn merge(&self, other: &Conj) -> Result<Option<Conj>> {
        if other.is_subset(self)? {
            return Ok(Some(self.clone()));
        }
        if self.is_subset(other)? {
            return Ok(Some(other.clone()));
        }
        let mut shared = Conj::universe();
        for (source, target) in [(self, other), (other, self)] {
            for inequality in source.constraints.iter().flat_map(Constraint::inequalities) {
                if target.implies(&inequality)? {
                    shared.add(inequality);
                }
            }
        }
        let exact =
            all(&shared.minus(std::slice::from_ref(self))?, |piece| piece.is_subset(other))?;
        exact.then(|| shared.simplify()).transpose()
    }
}

/// The candidates, each shifted to be a tight lower bound of the expression on all parts, less the redundant ones.
fn common_lower_bounds(parts: &[&Conj], aff: &Aff, candidates: Vec<Aff>) -> Result<Vec<Aff>> {
    let (mut bounds, allowance) = (Vec::<Aff>::new(), Allowance::new());
    if parts.is_empty() {
        return Ok(bounds);
    }
    for direction in
        distinct_directions(candidates.into_iter().chain([Aff::default()]), parts.len())?
    {
        allowance.check()?;
        bounds.extend(minimum(parts, &(aff - &direction))?.map(|least| direction + least));
    }
    check_pairs(bounds.len(), bounds.len())?;
    for index in (0..bounds.len()).rev() {
        allowance.check()?;
        let bound = bounds.remove(index);
        let covers = |other: &Aff| all(parts, |part| part.implies(&Constraint::ge(other, &bound)));
        if all(&bounds, |other| Ok(!covers(other)?))? {
            bounds.insert(index, bound);
        }
    }
    if bounds.iter().any(Aff::overflowed) { Err(Error::Overflow) } else { Ok(bounds) }
}

/// The expressions without their constants, each once, if they are few enough to try on every part.
fn distinct_directions(affs: impl Iterator<Item = Aff>, parts: usize) -> Result<Vec<Aff>> {
    let mut directions = Vec::new();
    for direction in affs.map(|aff| &aff - aff.constant_term()) {
        if !directions.contains(&direction) {
            directions.push(direction);
            check_pairs(directions.len(), parts)?;
        }
    }
    Ok(directions)
}

/// The least value of the expression on some non-empty parts.
fn minimum(parts: &[&Conj], aff: &Aff) -> Result<Option<i64>> {
    let mut least = i64::MAX;
    for part in parts {
        let Some(value) = part.minimum(aff)? else { return Ok(None) };
        least = least.min(value);
    }
    Ok(Some(least))
}
