//! Shorter descriptions of the same points.

use num_integer::gcd;
use smallvec::SmallVec;

use crate::error::Allowance;
use crate::query::{box_extreme, plainly_implies};
use crate::solve::{Minimum, Rows, Table};
use crate::{Aff, Atom, Conj, Constraint, Error, Relation, Result};

impl Conj {
    /// The same points, with hidden equalities written as equalities and no redundant constraint.
    pub fn simplify(&self) -> Result<Conj> {
        let mut constraints = self.with_equalities_found()?.constraints;
        for index in 0..constraints.len() {
            if constraints[index].aff.has_floor() {
                let old = std::mem::replace(&mut constraints[index], Constraint::truth(true));
                constraints[index] =
                    Constraint::new(simplify_aff(&constraints, &old.aff)?, old.equality)
                        .without_floor();
            }
        }
        drop_redundant(constraints, &[])
    }

    fn with_equalities_found(&self) -> Result<Conj> {
        let (mut table, mut rows) = (Table::default(), Rows::new());
        table.load(&self.constraints, &mut rows)?;
        let strict = self
            .constraints
            .iter()
            .zip(&rows)
            .map(|(c, row)| if c.equality { *row } else { row.at_least(1) });
        if table.is_feasible(&strict.collect::<Rows>())? {
            return Ok(self.clone());
        }
        let found = self.constraints.iter().zip(&rows).map(|(constraint, row)| {
            Ok(Constraint::new(
                constraint.aff.clone(),
                constraint.equality || !table.allows(&rows, row.at_least(1))?,
            ))
        });
        if table.is_feasible(&rows)? { found.collect() } else { Ok(Conj::empty()) }
    }

    /// The constraints that the context and the others leave necessary: within the context, the result has the same
    /// points. Floors that the context decides are removed.
    pub fn gist(&self, context: &Conj) -> Result<Conj> {
        let mut open = Vec::new();
        for constraint in
            self.constraints.iter().filter(|goal| !plainly_implies(&context.constraints, goal))
        {
            open.push(match constraint.aff.has_floor() {
                true => {
                    Constraint::new(context.simplify_aff(&constraint.aff)?, constraint.equality)
                }
                false => constraint.clone(),
            });
        }
        drop_redundant(open, &context.constraints)
    }

    /// An expression with the same value at every point, without the floors that the set decides. It has no name
    /// that the original lacks.
    pub fn simplify_aff(&self, aff: &Aff) -> Result<Aff> {
        simplify_aff(&self.constraints, aff)
    }
}

/// Drops each constraint that the context and the rest imply, trying the longest first.
pub(crate) fn drop_redundant(
    mut constraints: Vec<Constraint>,
    context: &[Constraint],
) -> Result<Conj> {
    constraints.retain(|constraint| constraint.as_truth() != Some(true));
    if constraints.is_empty() {
        return Ok(Conj::universe());
    }
    let mut order: SmallVec<[usize; 16]> = (0..constraints.len()).collect();
    order.sort_by_key(|&index| {
        let Relation { aff, equality } = &*constraints[index];
        (!equality, aff.has_floor(), aff.terms().len())
    });
    let mut needed: SmallVec<[bool; 16]> = SmallVec::from_elem(true, constraints.len());
    {
        let (mut table, mut rows) = (Table::default(), Rows::new());
        table.load(context, &mut rows)?;
        for &index in &order {
            rows.push(table.constraint(&constraints[index])?);
        }
        if !table.is_feasible(&rows)? {
            return Ok(Conj::empty());
        }
        let allowance = Allowance::new();
        for (position, &index) in order.iter().enumerate().rev() {
            allowance.check()?;
            let goal = rows.swap_remove(context.len() + position);
            needed[index] = !table.forces(&rows, goal)?;
            rows.extend(needed[index].then_some(goal));
        }
    }
    let mut needed = needed.iter();
    constraints.retain(|_| needed.next() == Some(&true));
    Ok(Conj { constraints })
}

fn simplify_aff(context: &[Constraint], aff: &Aff) -> Result<Aff> {
    let mut result = aff.clone();
    if aff.has_floor() {
        result = Aff::constant(aff.constant_term());
        for (atom, coefficient) in aff.terms() {
            let term = match atom {
                Atom::Var(name) => Aff::var(*name),
                Atom::Floor(floor) => {
                    quotient(context, &simplify_aff(context, &floor.numerator)?, floor.denominator)?
                }
            };
            result = Aff::combine(1, &result, *coefficient, &term);
        }
        for known in context.iter().filter(|known| known.equality) {
            result = cancel_floor(&result, &known.aff).unwrap_or(result);
        }
    }
    if result.overflowed() { Err(Error::Overflow) } else { Ok(result) }
}

/// The expression less a multiple of one that is zero, if that removes a floor and brings no new name.
fn cancel_floor(aff: &Aff, zero: &Aff) -> Option<Aff> {
    let candidates = zero.floors().flat_map(|(floor, step)| {
        let matching = aff
            .floors()
            .filter(move |(ours, coefficient)| *ours == floor && coefficient % step == 0);
        matching.map(move |(_, coefficient)| Aff::combine(1, aff, -coefficient / step, zero))
    });
    candidates
        .filter(|new| !new.overflowed() && new.floors().count() < aff.floors().count())
        .find(|new| !adds_name(new, aff))
}

fn adds_name(new: &Aff, old: &Aff) -> bool {
    new.any_var(&|name| !old.mentions(name))
}

/// `floor(numerator / denominator)`, as simply as the context allows.
fn quotient(context: &[Constraint], numerator: &Aff, denominator: i64) -> Result<Aff> {
    let (whole, remainder) = numerator.split_multiples(denominator);
    if let Some(value) = constant_quotient(context, &remainder, denominator)? {
        return Ok(whole + value);
    }
    // A constraint may hold the remainder near a multiple of the denominator, as `n mod 4 = 0` does.
    for known in context
        .iter()
        .filter(|known| known.aff.terms().len() > 1 && !adds_name(&known.aff, numerator))
    {
        for sign in [1, -1] {
            let (multiple, left) =
                Aff::combine(1, &remainder, -sign, &known.aff).split_multiples(denominator);
            if let Some(left) = left.as_constant()
                && let Some(value) =
                    constant_quotient(context, &(&known.aff * sign + left), denominator)?
            {
                return Ok(whole + multiple + value);
            }
        }
    }
    // Divide by a factor of the denominator first, if that much is decided.
    let mut factors: SmallVec<[i64; 4]> =
        remainder.terms().iter().map(|term| gcd(term.1, denominator)).collect();
    factors.sort_unstable();
    factors.dedup();
    for &factor in factors.iter().rev().filter(|&&factor| factor > 1) {
        let (coarse, fine) = remainder.split_multiples(factor);
        if let Some(value) = constant_quotient(context, &fine, factor)? {
            return Ok(whole + quotient(context, &(coarse + value), denominator / factor)?);
        }
    }
    Ok(numerator.floor_div(denominator))
}

/// `floor(numerator / denominator)`, if it is found to be the same at every point.
pub(crate) fn constant_quotient(
    context: &[Constraint],
    numerator: &Aff,
    denominator: i64,
) -> Result<Option<i64>> {
    if let Some(value) = boxed_quotient(context, numerator, denominator) {
        return Ok(Some(value));
    }
    let (mut table, mut rows) = (Table::default(), Rows::new());
    table.load(context, &mut rows)?;
    let (numerator, denominator) = (table.expression(numerator)?, i128::from(denominator));
    let least = match table.quick_minimum(&rows, numerator)? {
        Minimum::At(least) => least,
        // The numerator is a remainder, so zero is the likely quotient.
        Minimum::Unknown if table.forces(&rows, numerator)? => 0,
        Minimum::Unknown | Minimum::Absent => return Ok(None),
    };
    let value = least.div_euclid(denominator);
    let constant = !table.allows(&rows, numerator.at_least((value + 1) * denominator))?;
    Ok(i64::try_from(value).ok().filter(|_| constant))
}

/// [`constant_quotient`], by the constant bounds of single atoms alone.
pub(crate) fn boxed_quotient(
    context: &[Constraint],
    numerator: &Aff,
    denominator: i64,
) -> Option<i64> {
    let value = box_extreme(context, numerator, -1)?.div_euclid(denominator);
    (value == box_extreme(context, numerator, 1)?.div_euclid(denominator)).then_some(value)
}
