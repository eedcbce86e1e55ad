//! Solving equalities for hidden names.

use super::Projection;
use crate::{Aff, Atom, Constraint, Name, Result};

/// A one-to-one change of variables that an equality allowed.
pub(crate) struct Solved {
    pub name: Name,
    /// The expression that was zero.
    equality: Aff,
    /// If the name stays: the multiples of other hidden names that it absorbed.
    pub shift: Option<Aff>,
}

impl Solved {
    /// The old value of the name, in the new variables.
    pub fn value(&self) -> Aff {
        let pivot = self.equality.coefficient(self.name);
        match &self.shift {
            Some(shift) => Aff::var(self.name) - shift,
            None => (self.equality.without(self.name) * -pivot.signum()).floor_div(pivot.abs()),
        }
    }
}

impl Projection {
    /// Uses an equality to remove a hidden name, or to shrink its coefficients as Euclid's algorithm does.
    pub fn solve_equality(&mut self) -> Result<Option<Solved>> {
        let Some((row, name)) = self.pivot() else { return Ok(None) };
        let equality = self.rows[row].aff.clone();
        let pivot = equality.coefficient(name);
        let others = equality
            .terms()
            .iter()
            .filter(|term| pivot.abs() > 1 && self.is_hidden(&term.0) && term.0 != Atom::Var(name));
        let quotients = others.map(|(atom, coefficient)| (atom.clone(), coefficient / pivot));
        let shift = Some(Aff::from_terms(quotients, 0)).filter(|shift| !shift.terms().is_empty());
        for row in self.take_rows(name) {
            let coefficient = row.aff.coefficient(name);
            let aff = match &shift {
                Some(shift) => Aff::combine(1, &row.aff, -coefficient, shift),
                None => {
                    Aff::combine(pivot.abs(), &row.aff, -coefficient * pivot.signum(), &equality)
                }
            };
            self.insert(Constraint::new(aff, row.equality))?;
        }
        if pivot.abs() > 1 && shift.is_none() {
            let multiple = equality.without(name);
            let sign = multiple.terms().first().map_or(1, |term| term.1.signum());
            self.insert(Constraint::new((multiple * sign).modulo(pivot.abs()), true))?;
        }
        Ok(Some(Solved { name, equality, shift }))
    }

    /// The equality and the hidden name with the smallest coefficient.
    pub(super) fn pivot(&self) -> Option<(usize, Name)> {
        let equalities = self.rows.iter().enumerate().filter(|(_, row)| row.equality);
        let terms = equalities
            .flat_map(|(index, row)| row.aff.terms().iter().map(move |term| (index, term)));
        let hidden = terms.filter_map(|(index, (atom, coefficient))| match atom {
            Atom::Var(name) if self.hidden.contains(name) => {
                Some((coefficient.abs(), index, *name))
            }
            _ => None,
        });
        hidden.min_by_key(|choice| choice.0).map(|(_, index, name)| (index, name))
    }
}
