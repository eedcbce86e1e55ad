//! Shorter descriptions of the same count.

use super::polynomial::Polynomial;
use super::{Count, Piece};
use crate::{Aff, Atom, Conj, Result};

/// Past this many regions, overlapping pieces are the shorter description.
const MAX_REGIONS: usize = 24;

impl Count {
    /// The same values within the context, in few pieces that do not overlap (unless that would take very many),
    /// without the conditions and floors that the context decides.
    pub fn simplify(&self, context: &Conj) -> Result<Count> {
        let mut overlapping = Count::zero();
        for piece in &self.pieces {
            overlapping.insert(Piece {
                condition: piece.condition.gist(context)?,
                value: piece.value.clone(),
            });
        }
        let regions = overlapping.regions(context)?;
        let mut result: Vec<Piece> = Vec::new();
        for piece in regions.as_ref().unwrap_or(&overlapping.pieces) {
            let condition = piece.condition.intersect(context);
            let mut piece = Piece { value: without_floors(&piece.value, &condition)?, condition };
            if piece.value.is_zero() {
                continue;
            }
            while regions.is_some()
                && let Some(merged) = piece.merge_with_one_of(&mut result)?
            {
                piece = merged;
            }
            result.push(piece);
        }
        if !context.is_universe() {
            for piece in &mut result {
                piece.condition = piece.condition.gist(context)?;
            }
        }
        Ok(Count::from_pieces(result))
    }

    /// The pieces cut where they overlap; `None` if there would be too many.
    fn regions(&self, context: &Conj) -> Result<Option<Vec<Piece>>> {
        if self.pieces.len() <= 1 || self.pieces.len() > MAX_REGIONS {
            return Ok(None);
        }
        let mut regions: Vec<Piece> = Vec::new();
        for piece in &self.pieces {
            let condition = piece.condition.intersect(context);
            let covered: Vec<Conj> =
                regions.iter().map(|region| region.condition.clone()).collect();
            let mut next = pieces(condition.minus(&covered)?, &piece.value)?;
            for region in regions {
                if region.condition.is_disjoint(&condition)? {
                    next.push(region);
                } else {
                    next.extend(pieces(
                        vec![region.condition.intersect(&condition)],
                        &region.value.plus(&piece.value),
                    )?);
                    next.extend(pieces(
                        region.condition.minus(std::slice::from_ref(&condition))?,
                        &region.value,
                    )?);
                }
            }
            regions = next;
            if regions.len() > MAX_REGIONS {
                return Ok(None);
            }
        }
        Ok(Some(regions))
    }
}

fn pieces(conditions: Vec<Conj>, value: &Polynomial) -> Result<Vec<Piece>> {
    conditions
        .iter()
        .map(|condition| Ok(Piece { condition: condition.simplify()?, value: value.clone() }))
        .collect()
}

impl Piece {
    /// Takes out a neighbour such that one formula and one conjunction describe both, and returns those.
    fn merge_with_one_of(&self, others: &mut Vec<Piece>) -> Result<Option<Piece>> {
        for (index, other) in others.iter().enumerate() {
            let difference = other.value.minus(&self.value);
            let value = if vanishes(&difference, &self.condition)? {
                other.value.clone()
            } else if vanishes(&difference, &other.condition)? {
                self.value.clone()
            } else {
                continue;
            };
            if let Some(condition) = other.condition.merge(&self.condition)? {
                others.remove(index);
                return Ok(Some(Piece { condition, value }));
            }
        }
        Ok(None)
    }
}

/// The polynomial without the floors that the condition decides: where `n mod 4 = 0`, `floor(n/4)` is `n/4`.
fn without_floors(value: &Polynomial, condition: &Conj) -> Result<Polynomial> {
    if value.atoms().all(|atom| matches!(atom, Atom::Var(_))) {
        return Ok(value.clone());
    }
    let mut value = value.map_atoms(|atom| condition.simplify_aff(&atom.clone().into()))?;
    for equality in condition.constraints().iter().filter(|row| row.equality && row.aff.has_floor())
    {
        if !equality.aff.any_var(&|name| !value.mentions(name)) {
            value = apply_equality(&value, &equality.aff)?;
        }
    }
    Ok(value)
}

/// Whether the condition's equalities show the polynomial to be zero.
fn vanishes(value: &Polynomial, condition: &Conj) -> Result<bool> {
    let mut value = without_floors(value, condition)?;
    let mut zeros: Vec<Aff> = condition
        .constraints()
        .iter()
        .filter(|row| row.equality)
        .map(|row| row.aff.clone())
        .collect();
    while let Some(zero) = zeros.pop() {
        let Some((atom, pivot)) = zero.terms().last() else { continue };
        value = apply_equality(&value, &zero)?;
        for other in &mut zeros {
            let factor = other.terms().iter().find(|term| term.0 == *atom).map_or(0, |term| term.1);
            *other = Aff::combine(*pivot, other, -factor, &zero);
        }
    }
    Ok(value.is_zero())
}

/// Solves `zero = 0` for its last atom, and replaces that atom.
fn apply_equality(value: &Polynomial, zero: &Aff) -> Result<Polynomial> {
    let Some((atom, pivot)) = zero.terms().last() else { return Ok(value.clone()) };
    let rest = Aff::combine(1, zero, -pivot, &atom.clone().into());
    Ok(value.replace(atom, &Polynomial::from_aff(&rest)?.scaled(-1, *pivot)))
}
