//! The last resort of the solver: try each value of the narrowest direction.
//!
//! Each branch adds an equality, so the depth is at most the number of variables. The search is complete for
//! unbounded sets too: if no row is bounded above, the set holds balls of any size, and so an integer point.

use super::int::Int;
use super::simplex::Simplex;
use super::system::{FIRST_VARIABLE, System};
use crate::Result;
use crate::error::Budget;

/// A direction wider than this is worth a change of variables that may reveal a narrower one.
const NARROW: i64 = 3;

/// What the rational relaxation says.
enum Survey<T> {
    Decided(bool),
    Open(Slices<T>),
}

/// The narrowest row or variable, and its values.
struct Slices<T> {
    direction: usize,
    low: T,
    high: T,
    /// For each row, the inverse of the number of its values.
    weights: Vec<f64>,
}

impl<T: Int> System<T> {
    /// Whether these inequalities have an integer solution.
    pub(super) fn branch(mut self, budget: &mut Budget) -> Result<bool> {
        let mut survey = self.survey(budget)?;
        if let Survey::Open(slices) = &survey
            && slices.high.plus(&-slices.low.clone())? > NARROW.into()
            && self.reduce_basis(&slices.weights, budget)?
        {
            survey = self.survey(budget)?;
        }
        let Slices { direction, low, high, .. } = match survey {
            Survey::Decided(answer) => return Ok(answer),
            Survey::Open(slices) => slices,
        };
        // The middle slices are the largest.
        let mut down = low.plus(&high)?.div_floor(&2.into());
        let mut up = down.plus(&T::one())?;
        while down >= low {
            if self.slice(direction, &down)?.solve(budget)?
                || up <= high && self.slice(direction, &up)?.solve(budget)?
            {
                return Ok(true);
            }
            (down, up) = (down.plus(&-T::one())?, up.plus(&T::one())?);
        }
        Ok(false)
    }

    fn survey(&self, budget: &mut Budget) -> Result<Survey<T>> {
        let Some(mut simplex) = Simplex::new(self, budget)? else {
            return Ok(Survey::Decided(false));
        };
        let mut narrowest: Option<(T, usize, T, T)> = None;
        let mut weights = vec![0.0; simplex.len()];
        for (direction, weight) in weights.iter_mut().enumerate() {
            if simplex.is_integral() {
                return Ok(Survey::Decided(true));
            }
            let Some(high) = simplex.extreme(direction, true, budget)? else { continue };
            let Some(low) = simplex.extreme(direction, false, budget)? else { continue };
            let span = high.plus(&-low.clone())?;
            if span.is_negative() {
                return Ok(Survey::Decided(false));
            }
            *weight = 1.0 / (approximate(&span) + 1.0);
            if narrowest.as_ref().is_none_or(|best| span < best.0) {
                narrowest = Some((span, direction, low, high));
            }
        }
        Ok(match narrowest {
            Some((_, direction, low, high)) => {
                Survey::Open(Slices { direction, low, high, weights })
            }
            None => Survey::Decided(true),
        })
    }

    /// The system with a row's slack, or a variable, fixed.
    fn slice(&self, direction: usize, value: &T) -> Result<System<T>> {
        let mut slice = self.clone();
        let cells = slice.start_row();
        match direction.checked_sub(self.len()) {
            Some(variable) => cells[FIRST_VARIABLE + variable] = T::one(),
            None => cells.clone_from_slice(self.row(direction)),
        }
        cells[0] = cells[0].plus(&-value.clone())?;
        slice.finish_row(true)?;
        Ok(slice)
    }

    /// Shortens the columns against each other, in the metric in which the set is about round. Floating point only
    /// picks the steps, each of which is exact. Returns whether anything changed.
    fn reduce_basis(&mut self, weights: &[f64], budget: &mut Budget) -> Result<bool> {
        let columns = FIRST_VARIABLE..self.width;
        for round in 0..64 {
            let mut changed = false;
            for source in columns.clone() {
                budget.spend(self.len() * self.width)?;
                for target in columns.clone().filter(|&target| target != source) {
                    let ratio =
                        self.dot(weights, target, source) / self.dot(weights, source, source);
                    if ratio.is_finite() && ratio.abs() > 0.51 {
                        self.add_column(
                            target,
                            &T::from(-ratio.round().clamp(-1e15, 1e15) as i64),
                            source,
                        )?;
                        changed = true;
                    }
                }
            }
            if !changed {
                return Ok(round > 0);
            }
        }
        Ok(true)
    }

    fn dot(&self, weights: &[f64], a: usize, b: usize) -> f64 {
        let scaled = |row: usize, column: usize| approximate(self.cell(row, column)) * weights[row];
        (0..self.len()).map(|row| scaled(row, a) * scaled(row, b)).sum()
    }
}

fn approximate<T: Int>(value: &T) -> f64 {
    value.to_f64().unwrap_or(f64::NAN)
}
