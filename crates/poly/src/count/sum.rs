//! Symbolic summation, one name at a time.
//!
//! Floors of summed names become summed names, equalities are solved, and tiles are fused back into the index that
//! they split. Then a name whose bounds are quasi-affine in the others is summed in closed form, once for each choice
//! of greatest lower and least upper bound. If there is no such name, another is split by its residues.

use num_integer::{Integer, gcd};

use super::polynomial::Polynomial;
use super::{Count, Piece};

use crate::error::{Budget, check_parts};
use crate::project::{Lifter, Projection};
use crate::query::extent;
use crate::{Aff, Atom, Conj, Constraint, Error, Name, Result};

impl Count {
    /// The sum over all integer values of the names. [`Count::restrict`] confines it to a set.
    pub fn sum(&self, names: &[Name]) -> Result<Count> {
        self.untidy_sum(names)?.simplify(&Conj::universe())
    }

    /// [`Count::sum`], in pieces that may overlap.
    pub(super) fn untidy_sum(&self, names: &[Name]) -> Result<Count> {
        let mut waiting: Vec<Sum> =
            self.pieces.iter().map(|piece| Sum::new(piece, names)).collect::<Result<_>>()?;
        let (mut total, mut budget) = (Count::zero(), Budget::new());
        while let Some(sum) = waiting.pop() {
            budget.spend(sum.region.rows.len().pow(2) + sum.value.terms.len())?;
            if sum.region.hidden.is_empty() {
                let condition = Conj::from_iter(sum.region.rows).simplify()?;
                total.insert(Piece { condition, value: sum.value });
            } else {
                sum.advance(&mut waiting)?;
            }
            check_parts(waiting.len().max(total.pieces.len()))?;
        }
        Ok(total)
    }
}

/// The sum of a polynomial over the hidden names of a region. No floor mentions those names.
#[derive(Clone)]
pub(super) struct Sum {
    pub region: Projection,
    pub value: Polynomial,
}

/// What summing over one name would take.
struct Choice {
    name: Name,
    /// The number of pairs of bounds.
    chambers: usize,
    /// The number of bounds that need a floor.
    floors: usize,
    /// The other hidden names that would be inside those floors, each with the modulus that frees it.
    obstacles: Vec<(Name, i64)>,
}

impl Sum {
    fn new(piece: &Piece, names: &[Name]) -> Result<Sum> {
        let mut lifter = Lifter::new(names);
        let value = piece.value.map_atoms(|atom| Ok(lifter.lift(&atom.clone().into())))?;
        Ok(Sum { region: lifter.finish(&piece.condition)?, value })
    }

    /// Replaces this sum by simpler ones that add up to it.
    fn advance(mut self, waiting: &mut Vec<Sum>) -> Result<()> {
        self.shrink()?;
        // A name with one bound on each side needs no solver.
        if let Some(choice) =
            self.best_choice().filter(|choice| choice.chambers == 1 && choice.floors == 0)
        {
            return self.sum_over(choice.name, waiting);
        }
        let simple = Conj::from_iter(std::mem::take(&mut self.region.rows)).simplify()?;
        if simple.is_plainly_empty() || self.value.is_zero() {
            return Ok(());
        }
        self.region.rows = simple.constraints;
        let changed = self.shrink()?;
        match self.best_choice().filter(|_| !changed) {
            None => waiting.push(self),
            Some(choice) if choice.chambers == 0 => return Err(Error::Unbounded),
            Some(choice) => match choice.obstacles.first() {
                Some(&(name, modulus)) => self.split(name, modulus, waiting)?,
                None => self.sum_over(choice.name, waiting)?,
            },
        }
        Ok(())
    }

    /// Removes hidden names by one-to-one changes of variables. Returns whether there were any.
    fn shrink(&mut self) -> Result<bool> {
        let mut changed = false;
        loop {
            if let Some(step) = self.region.solve_equality()? {
                if self.value.mentions(step.name) {
                    self.replace_in_value(step.name, &step.value())?;
                }
                if step.shift.is_none() {
                    self.forget(step.name);
                }
            } else if !self.fuse_tile()? {
                return Ok(changed);
            }
            changed = true;
        }
    }

    pub fn forget(&mut self, name: Name) {
        self.region.hidden.retain(|hidden| *hidden != name);
    }

    fn replace_in_value(&mut self, name: Name, value: &Aff) -> Result<()> {
        self.value = self.value.replace(&Atom::Var(name), &Polynomial::from_aff(value)?);
        Ok(())
    }

    fn best_choice(&self) -> Option<Choice> {
        self.region.hidden.iter().map(|&name| self.choice(name)).min_by_key(|choice| {
            let cases = choice
                .obstacles
                .iter()
                .fold(1, |cases: i64, obstacle| cases.saturating_mul(obstacle.1));
            (choice.chambers > 0, cases, choice.chambers, choice.floors)
        })
    }

    fn choice(&self, name: Name) -> Choice {
        let (mut sides, mut floors, mut obstacles) = ([0, 0], 0, Vec::<(Name, i64)>::new());
        for row in &self.region.rows {
            let coefficient = row.aff.coefficient(name);
            sides[usize::from(coefficient > 0)] += usize::from(coefficient != 0);
            if coefficient.abs() <= 1 {
                continue;
            }
            floors += 1;
            for &other in &self.region.hidden {
                let modulus = coefficient.abs() / gcd(coefficient, row.aff.coefficient(other));
                match obstacles.iter_mut().find(|obstacle| obstacle.0 == other) {
                    Some((_, known)) => {
                        *known =
                            i128::from(*known).lcm(&modulus.into()).try_into().unwrap_or(i64::MAX)
                    }
                    None => obstacles.extend((modulus > 1).then_some((other, modulus))),
                }
            }
        }
        Choice { name, chambers: sides[0] * sides[1], floors, obstacles }
    }

    /// One sum for each pair of bounds, where they are the tightest; a tie goes to the earlier bound.
    fn sum_over(mut self, name: Name, waiting: &mut Vec<Sum>) -> Result<()> {
        let bounds = Conj { constraints: self.region.take_rows(name).into_vec() }.bounds(name);
        self.forget(name);
        for (low, lower) in bounds.lower.iter().enumerate() {
            for (high, upper) in bounds.upper.iter().enumerate() {
                let mut region = self.region.clone();
                for (index, other) in bounds.lower.iter().enumerate() {
                    region.insert(Constraint::ge(lower, other + i64::from(index < low)))?;
                }
                for (index, other) in bounds.upper.iter().enumerate() {
                    region.insert(Constraint::le(upper + i64::from(index < high), other))?;
                }
                region.insert(Constraint::le(lower, upper))?;
                let alone = bounds.lower.len() * bounds.upper.len() == 1;
                if alone || !region.is_empty()? {
                    waiting.push(Sum { region, value: self.value.sum(name, lower, upper)? });
                }
            }
        }
        Ok(())
    }

    /// One sum for each residue of the name, or for each of its values if those are fewer.
    fn split(&self, name: Name, modulus: i64, waiting: &mut Vec<Sum>) -> Result<()> {
        let (values, base) = match extent(&self.region.rows, &name.into())? {
            (Some(least), Some(greatest)) if greatest.saturating_sub(least) < modulus => {
                (least..=greatest, None)
            }
            _ => (0..=modulus - 1, Some(Aff::var(name) * modulus)),
        };
        check_parts(values.size_hint().0)?;
        for offset in values {
            let mut case = self.clone();
            let value = base.clone().unwrap_or_default() + offset;
            for row in case.region.take_rows(name) {
                case.region
                    .insert(row.substitute(&|other| (other == name).then(|| value.clone())))?;
            }
            case.replace_in_value(name, &value)?;
            if base.is_none() {
                case.forget(name);
            }
            waiting.push(case);
        }
        Ok(())
    }
}
