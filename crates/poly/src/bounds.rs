//! Bounds of a name or an expression in terms of other names.

use num_integer::{Integer, gcd};
use serde::{Deserialize, Serialize};

use crate::project::Names;
use crate::simplify::drop_redundant;
use crate::{Aff, Conj, Constraint, Error, Name, Result};

/// A conjunction, read as a loop over one name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Bounds {
    /// The name is at least each of these.
    pub lower: Vec<Aff>,
    /// The name is at most each of these.
    pub upper: Vec<Aff>,
    /// `(step, offset)`: the name is congruent to the offset modulo the step.
    pub stride: Option<(i64, Aff)>,
    /// The other constraints, among them those that have the name inside a floor.
    pub rest: Conj,
}

impl Bounds {
    /// Moves each bound inward to the nearest value on the stride.
    pub fn align(&mut self) {
        if let Some((step, offset)) = &self.stride {
            self.lower
                .iter_mut()
                .for_each(|bound| *bound = (&*bound - offset).ceil_div(*step) * *step + offset);
            self.upper
                .iter_mut()
                .for_each(|bound| *bound = (&*bound - offset).floor_div(*step) * *step + offset);
        }
    }

    /// Records the constraint as the stride, if it is a congruence that is linear in the name.
    fn take_stride(&mut self, constraint: &Constraint, name: Name) -> bool {
        let Some((dividend, modulus, remainder)) =
            constraint.as_remainder(|atom| atom.mentions(name))
        else {
            return false;
        };
        let offset = dividend.without(name) - &remainder;
        if self.stride.is_some()
            || offset.overflowed()
            || offset.mentions(name)
            || remainder.mentions(name)
        {
            return false;
        }
        let common = gcd(dividend.coefficient(name), modulus);
        let step = modulus / common;
        let inverse = (dividend.coefficient(name) / common).extended_gcd(&step).x;
        let residue =
            |value: i64| (i128::from(value) * i128::from(-inverse)).rem_euclid(step.into()) as i64;
        let balanced = |value: i64| if value > step / 2 { value - step } else { value };
        let reduced = offset.floor_div(common);
        let terms = reduced
            .terms()
            .iter()
            .map(|(atom, coefficient)| (atom.clone(), balanced(residue(*coefficient))));
        self.stride = Some((step, Aff::from_terms(terms, residue(reduced.constant_term()))));
        self.rest.add(Constraint::equal(offset.modulo(common), 0));
        self.rest.extend([Constraint::ge(&remainder, 0), Constraint::lt(&remainder, modulus)]);
        true
    }
}

impl Conj {
    /// Sorts the constraints into inclusive bounds of the name, a stride and the rest. Nothing is derived.
    pub fn bounds(&self, name: Name) -> Bounds {
        let mut bounds = Bounds::default();
        for constraint in &self.constraints {
            let coefficient = constraint.aff.coefficient(name);
            if in_floor(&constraint.aff, name) {
                if !bounds.take_stride(constraint, name) {
                    bounds.rest.add(constraint.clone());
                }
            } else if coefficient == 0 {
                bounds.rest.constraints.push(constraint.clone());
            } else {
                let multiple = constraint.aff.without(name) * -coefficient.signum();
                if coefficient > 0 || constraint.equality {
                    bounds.lower.push(multiple.ceil_div(coefficient.abs()));
                }
                if coefficient < 0 || constraint.equality {
                    bounds.upper.push(multiple.floor_div(coefficient.abs()));
                }
            }
        }
        bounds
    }

    /// Inclusive lower and upper bounds of the expression in the kept names alone, none of them redundant. They are
    /// tight where [`Conj::shadow`] is exact. An empty set may give none.
    pub fn symbolic_range(
        &self,
        aff: &Aff,
        keep: &dyn Fn(Name) -> bool,
    ) -> Result<(Vec<Aff>, Vec<Aff>)> {
        let fixed = aff.map_atoms(&mut |atom| atom.any_var(&|name| !keep(name)).then(Aff::default));
        let varying = aff - &fixed;
        let (lower, upper, scale) = match varying.terms() {
            [] => (vec![Aff::default()], vec![Aff::default()], 1),
            terms => {
                let scale = varying.content() * terms[0].1.signum();
                let bounds =
                    self.value_bounds(&(&varying * scale.signum()).divided(scale.abs()), keep)?;
                if scale > 0 {
                    (bounds.lower, bounds.upper, scale)
                } else {
                    (bounds.upper, bounds.lower, scale)
                }
            }
        };
        let restore = |mut bounds: Vec<Aff>| {
            bounds.iter_mut().for_each(|bound| *bound = Aff::combine(scale, bound, 1, &fixed));
            if bounds.iter().chain([&fixed]).any(Aff::overflowed) {
                Err(Error::Overflow)
            } else {
                Ok(bounds)
            }
        };
        Ok((restore(lower)?, restore(upper)?))
    }

    fn value_bounds(&self, aff: &Aff, keep: &dyn Fn(Name) -> bool) -> Result<Bounds> {
        let mut hidden = Names::new();
        let mut hide =
            |name: Name| hidden.extend((!keep(name) && !hidden.contains(&name)).then_some(name));
        self.for_each_var(&mut hide);
        aff.for_each_var(&mut hide);
        let plain = aff
            .as_var()
            .filter(|&name| !self.constraints.iter().any(|row| in_floor(&row.aff, name)));
        let (value, shadow) = match plain {
            Some(name) => {
                hidden.retain(|other| *other != name);
                (name, self.shadow(&hidden)?)
            }
            None => {
                let value = Name::new("#value");
                (value, self.clone().with(Constraint::equal(value, aff)).shadow(&hidden)?)
            }
        };
        let mut bounds = shadow.bounds(value);
        if bounds.lower.len() > 1 || bounds.upper.len() > 1 {
            let is_bound =
                |row: &Constraint| row.aff.coefficient(value) != 0 && !in_floor(&row.aff, value);
            let rows = shadow.constraints.iter().filter(|row| is_bound(row)).cloned().collect();
            let needed = drop_redundant(rows, &shadow.shadow(&[value])?.constraints)?.bounds(value);
            (bounds.lower, bounds.upper) = (needed.lower, needed.upper);
        }
        bounds.align();
        Ok(bounds)
    }

    /// Each of the names as a quasi-affine function of the other names, if the set determines them so.
    pub fn solve_for(&self, names: &[Name]) -> Result<Option<Vec<Aff>>> {
        let mut solutions = vec![Aff::default(); names.len()];
        if self.is_empty()? {
            return Ok(Some(solutions));
        }
        let mut conj = self.clone();
        let mut unsolved: Vec<usize> = (0..names.len()).collect();
        while !unsolved.is_empty() {
            let known = |name: Name| unsolved.iter().all(|&index| names[index] != name);
            let mut found = unsolved.iter().filter_map(|&index| {
                conj.value_of(names[index], &known)
                    .map(|value| value.map(|value| (index, value)))
                    .transpose()
            });
            let Some((index, value)) = found.next().transpose()? else { return Ok(None) };
            conj = conj.substitute(&|name| (name == names[index]).then(|| value.clone()));
            solutions[index] = value;
            unsolved.retain(|&other| other != index);
        }
        Ok(Some(solutions))
    }

    /// The simplest bound of the name that it always equals.
    fn value_of(&self, name: Name, known: &dyn Fn(Name) -> bool) -> Result<Option<Aff>> {
        let (mut candidates, upper) = self.symbolic_range(&name.into(), known)?;
        candidates.extend(upper);
        candidates.sort_by_key(|candidate| (candidate.floors().count(), candidate.terms().len()));
        for candidate in candidates {
            if self.implies(&Constraint::equal(name, &candidate))? {
                return Ok(Some(self.simplify_aff(&candidate)?));
            }
        }
        Ok(None)
    }
}

/// Whether the name occurs inside a floor.
pub(crate) fn in_floor(aff: &Aff, name: Name) -> bool {
    aff.has_floor() && aff.floors().any(|(floor, _)| floor.numerator.mentions(name))
}
