//! Elimination of existentially quantified names, exactly or by a convex over-approximation.

mod equality;
mod lift;
mod splinter;

use smallvec::SmallVec;

pub(crate) use self::lift::Lifter;
use crate::error::{Allowance, Budget, check_parts};
use crate::query::{box_extreme, is_feasible, plainly_implies};
use crate::simplify::{boxed_quotient, constant_quotient, drop_redundant};
use crate::{Aff, Atom, Conj, Constraint, Error, Name, Result, Set};

impl Conj {
    /// The values of the other names for which the given names have some value.
    ///
    /// Constraints that do not mention the names stay, unless a tighter parallel one is derived.
    pub fn project_out(&self, names: &[Name]) -> Result<Set> {
        let (mut budget, allowance) = (Budget::new(), Allowance::new());
        let mut parts = Vec::new();
        let mut waiting = vec![Lifter::new(names).finish(self)?];
        while let Some(mut projection) = waiting.pop() {
            if projection.eliminate(Precision::Exact, &mut budget)? {
                let (mut old, new): (Vec<_>, _) =
                    projection.rows.into_iter().partition(|row| self.constraints.contains(row));
                old.extend(drop_redundant(new, &old)?);
                parts.push(old.into_iter().collect());
            } else {
                waiting.extend(projection.split(&mut budget)?.into_iter().rev());
            }
            check_parts(parts.len() + waiting.len())?;
            allowance.check()?;
        }
        Ok(Set::from_parts(parts))
    }

    /// One conjunction that contains [`Conj::project_out`], and equals it on ordinary tiled, triangular and strided
    /// domains. It may have redundant constraints.
    pub fn shadow(&self, names: &[Name]) -> Result<Conj> {
        let mut projection = Lifter::new(names).finish(self)?;
        projection.eliminate(Precision::Convex, &mut Budget::new())?;
        Ok(Conj { constraints: projection.rows })
    }
}

pub(crate) type Names = SmallVec<[Name; 12]>;

#[derive(Clone, Copy, PartialEq)]
enum Precision {
    Exact,
    Convex,
}

/// Constraints in which the hidden names occur outside floors only.
#[derive(Clone)]
pub(crate) struct Projection {
    pub hidden: Names,
    pub rows: Vec<Constraint>,
    /// The number of rows past which redundant ones are looked for.
    crowded: usize,
}

/// How a hidden name is bounded: from above (index 0) and from below (index 1).
#[derive(Clone, Copy)]
struct Usage {
    name: Name,
    rows: [usize; 2],
    non_units: [usize; 2],
}

impl Usage {
    fn growth(&self) -> isize {
        (self.rows[0] * self.rows[1]) as isize - (self.rows[0] + self.rows[1]) as isize
    }
}

impl Projection {
    pub fn is_empty(&self) -> Result<bool> {
        Ok(!is_feasible(&self.rows)?)
    }

    /// Eliminates hidden names while that needs no union. Returns whether all are gone.
    fn eliminate(&mut self, precision: Precision, budget: &mut Budget) -> Result<bool> {
        let allowance = Allowance::new();
        loop {
            allowance.check()?;
            budget.spend(self.rows.len())?;
            if self.solve_equality()?.is_some() {
                continue;
            }
            if self.rows.len() > self.crowded {
                budget.spend(self.rows.len().pow(2))?;
                self.rows = drop_redundant(std::mem::take(&mut self.rows), &[])?.constraints;
                self.crowded = self.crowded.max(self.rows.len() * 3 / 2);
            }
            let mut usages = self.usages();
            let units = usages.iter().filter(|usage| usage.non_units.contains(&0));
            if let Some(usage) = units.min_by_key(|usage| usage.growth()) {
                self.combine_bounds(usage.name, false, budget)?;
                continue;
            }
            usages.sort_by_key(Usage::growth);
            let Some(cheapest) = usages.first() else { return Ok(true) };
            if self.tighten_any(&usages, false)? {
                continue;
            }
            if let Some(usage) = usages.iter().find(|usage| self.has_no_gaps(usage.name)) {
                self.combine_bounds(usage.name, false, budget)?;
            } else if self.tighten_any(&usages, true)? {
                continue;
            } else if precision == Precision::Convex {
                self.add_unit_bounds(cheapest.name)?;
                if self.pivot().is_none() {
                    self.combine_bounds(cheapest.name, false, budget)?;
                }
            } else if !self.round_one_side(&usages)? {
                return Ok(false);
            }
        }
    }

    pub fn is_hidden(&self, atom: &Atom) -> bool {
        matches!(atom, Atom::Var(name) if self.hidden.contains(name))
    }

    /// The hidden names that still occur.
    fn usages(&self) -> SmallVec<[Usage; 12]> {
        let mut usages: SmallVec<[Usage; 12]> = self
            .hidden
            .iter()
            .map(|&name| Usage { name, rows: [0; 2], non_units: [0; 2] })
            .collect();
        for (atom, coefficient) in self.rows.iter().flat_map(|row| row.aff.terms()) {
            if let Some(usage) = usages
                .iter_mut()
                .find(|usage| matches!(atom, Atom::Var(name) if *name == usage.name))
            {
                usage.rows[usize::from(*coefficient > 0)] += 1;
                usage.non_units[usize::from(*coefficient > 0)] +=
                    usize::from(coefficient.abs() > 1);
            }
        }
        usages.retain(|usage| usage.rows != [0; 2]);
        usages
    }

    /// Adds a derived row unless it is plainly implied, and merges it with a parallel one.
    pub fn insert(&mut self, row: Constraint) -> Result<()> {
        if row.aff.overflowed() {
            return Err(Error::Overflow);
        }
        if plainly_implies(&self.rows, &row) {
            return Ok(());
        }
        let opposite =
            self.rows.iter().filter(|old| !row.equality && old.direction(&row) == Some(-1));
        let slack = opposite
            .map(|old| old.aff.constant_term().saturating_add(row.aff.constant_term()))
            .min();
        if row.as_truth() == Some(false) || slack.is_some_and(|slack| slack < 0) {
            self.rows.clear();
            self.rows.push(Constraint::truth(false));
        } else if self.rows.first().and_then(Constraint::as_truth) != Some(false) {
            let row = if slack == Some(0) { Constraint::new(row.aff.clone(), true) } else { row };
            self.rows.retain(|old| !row.subsumes(old));
            self.rows.push(row);
        }
        Ok(())
    }

    pub fn take_rows(&mut self, name: Name) -> SmallVec<[Constraint; 6]> {
        self.rows.extract_if(.., |row| row.aff.coefficient(name) != 0).collect()
    }

    /// Replaces the name's bounds by their pairwise combinations: the real shadow, or the dark shadow, above each
    /// point of which there is surely an integer.
    pub fn combine_bounds(&mut self, name: Name, dark: bool, budget: &mut Budget) -> Result<()> {
        let rows = self.take_rows(name);
        for (real, margin) in bound_pairs(&rows, name) {
            budget.spend(1 + self.rows.len())?;
            self.insert(Constraint::new(if dark { real - margin } else { real }, false))?;
        }
        Ok(())
    }

    /// Whether the dark shadow is the real shadow.
    fn has_no_gaps(&self, name: Name) -> bool {
        bound_pairs(&self.rows, name).all(|(real, margin)| {
            let dark = Constraint::new(&real - margin, false);
            !dark.aff.overflowed() && dark == Constraint::new(real, false)
        })
    }

    /// Gives one bound a unit coefficient, where the other rows decide its rounding: with `0 <= i < 16`,
    /// `16*o + i >= 0` is `o >= 0`.
    fn tighten_any(&mut self, usages: &[Usage], thorough: bool) -> Result<bool> {
        for usage in usages {
            for index in 0..self.rows.len() {
                let size = self.rows[index].aff.coefficient(usage.name).abs();
                if size <= 1 {
                    continue;
                }
                let row = std::mem::replace(&mut self.rows[index], Constraint::truth(true));
                let (whole, remainder) = row.aff.split_multiples(size);
                let rounding = match thorough {
                    true => constant_quotient(&self.rows, &remainder, size)?,
                    false => boxed_quotient(&self.rows, &remainder, size),
                };
                if let Some(rounding) = rounding {
                    self.rows.remove(index);
                    self.insert(Constraint::new(whole + rounding, false))?;
                    return Ok(true);
                }
                self.rows[index] = row;
            }
        }
        Ok(false)
    }

    /// Adds the unit bounds that the name's other bounds imply, which makes its real shadow tighter.
    fn add_unit_bounds(&mut self, name: Name) -> Result<()> {
        let unit_bound = |row: &Constraint| {
            let size = Some(row.aff.coefficient(name).abs()).filter(|&size| size > 1)?;
            let (whole, remainder) = row.aff.split_multiples(size);
            Some(Constraint::new(
                whole + box_extreme(&self.rows, &remainder, 1)?.div_euclid(size),
                false,
            ))
        };
        let implied: Vec<Constraint> = self.rows.iter().filter_map(unit_bound).collect();
        implied.into_iter().try_for_each(|row| self.insert(row))
    }

    /// Gives all the lower or all the upper bounds of one name unit coefficients, by floors of visible names.
    fn round_one_side(&mut self, usages: &[Usage]) -> Result<bool> {
        let coarse = |row: &Constraint, name: Name, sign: i64| {
            Some(row.aff.coefficient(name) * sign).filter(|&size| size > 1)
        };
        let roundable = |name: Name, sign: i64| {
            self.rows.iter().all(|row| {
                let divides = |size: i64| {
                    row.aff
                        .terms()
                        .iter()
                        .all(|term| term.1 % size == 0 || !self.is_hidden(&term.0))
                };
                coarse(row, name, sign).is_none_or(divides)
            })
        };
        let sides = usages.iter().flat_map(|usage| {
            [(usage.non_units[1], usage.name, 1), (usage.non_units[0], usage.name, -1)]
        });
        let Some((_, name, sign)) =
            sides.filter(|side| roundable(side.1, side.2)).min_by_key(|side| side.0)
        else {
            return Ok(false);
        };
        for row in &mut self.rows {
            if let Some(size) = coarse(row, name, sign) {
                *row = Constraint::new(row.aff.floor_div(size), false);
            }
        }
        Ok(true)
    }
}

/// For each lower and upper bound of the name: the combination without it, and how much larger that must be for an
/// integer to lie between the two for certain.
fn bound_pairs(rows: &[Constraint], name: Name) -> impl Iterator<Item = (Aff, i64)> {
    let side = move |sign: i64| {
        rows.iter()
            .map(move |row| (row, row.aff.coefficient(name) * sign))
            .filter(|bound| bound.1 > 0)
    };
    side(1).flat_map(move |(lower, a)| {
        side(-1).map(move |(upper, b)| {
            (
                Aff::combine(b, &lower.aff, a, &upper.aff),
                (a - 1).checked_mul(b - 1).unwrap_or(i64::MIN),
            )
        })
    })
}
