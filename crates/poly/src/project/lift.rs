//! Floors of hidden names, rewritten as further hidden names.

use super::{Names, Projection};
use crate::{Aff, Atom, Conj, Constraint, Error, Name, Result};

/// Gives each floor that mentions a hidden name a hidden name of its own.
pub(crate) struct Lifter {
    hidden: Names,
    floors: Vec<(Atom, Name)>,
    definitions: Vec<Constraint>,
}

impl Lifter {
    pub fn new(hidden: &[Name]) -> Lifter {
        Lifter { hidden: Names::from_slice(hidden), floors: Vec::new(), definitions: Vec::new() }
    }

    /// The conjunction, lifted, with the definitions of all the new names.
    pub fn finish(mut self, conj: &Conj) -> Result<Projection> {
        let mut rows = Vec::with_capacity(conj.constraints.len() + 4);
        rows.extend(conj.constraints.iter().map(|row| match row.aff.has_floor() {
            true => Constraint::new(self.lift(&row.aff), row.equality),
            false => row.clone(),
        }));
        rows.append(&mut self.definitions);
        if rows.iter().any(|row| row.aff.overflowed()) {
            return Err(Error::Overflow);
        }
        Ok(Projection { hidden: self.hidden, crowded: 2 * rows.len() + 8, rows })
    }

    pub fn lift(&mut self, aff: &Aff) -> Aff {
        aff.map_atoms(&mut |atom| match atom {
            Atom::Floor(floor) if atom.any_var(&|name| self.hidden.contains(&name)) => {
                if let Some((_, name)) = self.floors.iter().find(|known| known.0 == *atom) {
                    return Some(Aff::var(*name));
                }
                let numerator = self.lift(&floor.numerator);
                // No parser produces such a name.
                let name = Name::from(format!("#{}", self.floors.len()));
                let remainder = numerator - Aff::var(name) * floor.denominator;
                self.definitions.extend([
                    Constraint::ge(&remainder, 0),
                    Constraint::lt(remainder, floor.denominator),
                ]);
                self.floors.push((atom.clone(), name));
                self.hidden.push(name);
                Some(Aff::var(name))
            }
            _ => None,
        })
    }
}
