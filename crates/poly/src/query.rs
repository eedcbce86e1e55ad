//! Yes-or-no and numeric questions about a conjunction.

use smallvec::{SmallVec, smallvec};

use crate::solve::{Rows, Table};
use crate::{Aff, Atom, Conj, Constraint, Error, Name, Result};

impl Conj {
    /// Whether there is no integer point, whatever the values of the names.
    pub fn is_empty(&self) -> Result<bool> {
        Ok(!is_feasible(&self.constraints)?)
    }

    /// Whether no point is in both.
    pub fn is_disjoint(&self, other: &Conj) -> Result<bool> {
        let (mut table, mut rows) = (Table::default(), Rows::new());
        table.load(&self.constraints, &mut rows)?;
        table.load(&other.constraints, &mut rows)?;
        Ok(!table.is_feasible(&rows)?)
    }

    /// Whether the constraint holds at every point.
    pub fn implies(&self, goal: &Constraint) -> Result<bool> {
        self.implies_all(std::slice::from_ref(goal))
    }

    /// Whether every point is also in the other conjunction.
    pub fn is_subset(&self, other: &Conj) -> Result<bool> {
        self.implies_all(&other.constraints)
    }

    fn implies_all(&self, goals: &[Constraint]) -> Result<bool> {
        let mut open =
            goals.iter().filter(|goal| !plainly_implies(&self.constraints, goal)).peekable();
        if open.peek().is_none() {
            return Ok(true);
        }
        let (mut table, mut rows) = (Table::default(), Rows::new());
        table.load(&self.constraints, &mut rows)?;
        for goal in open {
            let goal = table.constraint(goal)?;
            if !table.forces(&rows, goal)? {
                return Ok(!table.is_feasible(&rows)?);
            }
        }
        Ok(true)
    }

    /// A point, as a value for each name in sorted order. Each value is the least non-negative one that the earlier
    /// values allow, or else the greatest.
    pub fn sample(&self) -> Result<Option<Vec<(Name, i64)>>> {
        let names = self.names();
        let variables: Vec<Aff> = names.iter().copied().map(Aff::var).collect();
        let (mut table, mut rows) = (Table::default(), Rows::new());
        table.load(&self.constraints, &mut rows)?;
        if !table.is_feasible(&rows)? {
            return Ok(None);
        }
        let mut point = Vec::with_capacity(names.len());
        for (name, variable) in names.into_iter().zip(&variables) {
            let variable = table.expression(variable)?;
            let (sign, size) = if table.allows(&rows, variable)? {
                (1, variable)
            } else {
                (-1, variable.opposite())
            };
            rows.push(size);
            let least = table.minimum(&rows, size)?.ok_or(Error::Unbounded)?;
            rows.push(size.equal_to(least));
            point.push((name, narrow(sign * least)?));
        }
        Ok(Some(point))
    }

    /// The least and greatest value of the expression over all points. `None` is unbounded, or the set is empty.
    pub fn range(&self, aff: &Aff) -> Result<(Option<i64>, Option<i64>)> {
        if !aff.overflowed() && self.is_empty()? {
            Ok((None, None))
        } else {
            extent(&self.constraints, aff)
        }
    }

    /// The least value of the expression, for a set known to have a point.
    pub(crate) fn minimum(&self, aff: &Aff) -> Result<Option<i64>> {
        let (mut table, mut rows) = (Table::default(), Rows::new());
        table.load(&self.constraints, &mut rows)?;
        let expression = table.expression(aff)?;
        table.minimum(&rows, expression)?.map(narrow).transpose()
    }

    /// Whether the names take finitely many values for each value of the other names.
    pub fn is_bounded(&self, names: &[Name]) -> Result<bool> {
        if self.is_plainly_bounded(names) {
            return Ok(true);
        }
        let fixed: Vec<Aff> =
            self.names().into_iter().filter(|name| !names.contains(name)).map(Aff::var).collect();
        let variables: Vec<Aff> = names.iter().copied().map(Aff::var).collect();
        let (mut table, mut rows) = (Table::default(), Rows::new());
        table.load(&self.constraints, &mut rows)?;
        if !table.is_feasible(&rows)? {
            return Ok(true);
        }
        for parameter in &fixed {
            rows.push(table.expression(parameter)?.equal_to(0));
        }
        for variable in &variables {
            let variable = table.expression(variable)?;
            if table.recedes(&rows, variable)? || table.recedes(&rows, variable.opposite())? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether bounds spread to both sides of every name, one constraint at a time.
    fn is_plainly_bounded(&self, names: &[Name]) -> bool {
        let mut bounded: SmallVec<[[bool; 2]; 16]> = smallvec![[false; 2]; names.len()];
        let usable = |constraint: &&Constraint| {
            constraint
                .aff
                .floors()
                .all(|(floor, _)| !floor.numerator.any_var(&|name| names.contains(&name)))
        };
        let mut progress = true;
        while std::mem::take(&mut progress) {
            for constraint in self.constraints.iter().filter(usable) {
                for sign in &[1, -1][..1 + usize::from(constraint.equality)] {
                    // Each term is bounded below once all the others are bounded above.
                    let terms = constraint.aff.terms().iter().filter_map(|(atom, coefficient)| {
                        let index = names.iter().position(|name| *atom == Atom::Var(*name))?;
                        Some((index, usize::from(coefficient * sign > 0)))
                    });
                    let terms: SmallVec<[(usize, usize); 4]> = terms.collect();
                    let open =
                        terms.iter().filter(|&&(index, above)| !bounded[index][above]).count();
                    for &(index, above) in &terms {
                        if open == usize::from(!bounded[index][above]) {
                            progress |= !std::mem::replace(&mut bounded[index][1 - above], true);
                        }
                    }
                }
            }
        }
        bounded.iter().all(|sides| *sides == [true; 2])
    }
}

/// Whether the constraints have a solution.
pub(crate) fn is_feasible(constraints: &[Constraint]) -> Result<bool> {
    let (mut table, mut rows) = (Table::default(), Rows::new());
    table.load(constraints, &mut rows)?;
    table.is_feasible(&rows)
}

/// Valid bounds of the expression, which are exact if the constraints have a solution.
pub(crate) fn extent(constraints: &[Constraint], aff: &Aff) -> Result<(Option<i64>, Option<i64>)> {
    let (mut table, mut rows) = (Table::default(), Rows::new());
    table.load(constraints, &mut rows)?;
    let expression = table.expression(aff)?;
    let least = table.minimum(&rows, expression)?.map(narrow).transpose()?;
    let greatest =
        table.minimum(&rows, expression.opposite())?.map(|value| narrow(-value)).transpose()?;
    Ok((least, greatest))
}

/// Whether one parallel constraint, or the constant bounds of single atoms, imply the goal.
pub(crate) fn plainly_implies(constraints: &[Constraint], goal: &Constraint) -> bool {
    constraints.iter().any(|known| known.subsumes(goal))
        || !goal.equality && box_extreme(constraints, &goal.aff, -1).is_some_and(|least| least >= 0)
}

/// The greatest (`side` 1) or least (`side` -1) value of the expression that the constant bounds of its atoms allow.
pub(crate) fn box_extreme(constraints: &[Constraint], aff: &Aff, side: i64) -> Option<i64> {
    let start = (!aff.overflowed()).then_some(aff.constant_term())?;
    aff.terms().iter().try_fold(start, |sum, (atom, coefficient)| {
        let wanted = -side * coefficient.signum();
        let bound = constraints.iter().find_map(|known| match known.aff.terms() {
            [(bounded, sign)]
                if (*sign == wanted || known.equality && *sign == -wanted) && bounded == atom =>
            {
                Some(-sign * known.aff.constant_term())
            }
            _ => None,
        });
        sum.checked_add(coefficient.checked_mul(bound?)?)
    })
}

fn narrow(value: i128) -> Result<i64> {
    value.try_into().map_err(|_| Error::Overflow)
}
