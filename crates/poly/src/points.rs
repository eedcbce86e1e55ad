//! Enumeration of the points of a set.

use crate::{Aff, Bounds, Conj, Error, Name, Result, Set};

impl Set {
    /// Visits the values of the names at each point once, in lexicographic order, given the value of every other name.
    pub fn for_each_point(
        &self,
        names: &[Name],
        value_of: &impl Fn(Name) -> Option<i64>,
        visit: &mut impl FnMut(&[i64]),
    ) -> Result<()> {
        let fixed = self.substitute(&|name| {
            if names.contains(&name) { None } else { value_of(name).map(Aff::constant) }
        });
        let parts = fixed.live_parts()?;
        if let Some(missing) =
            parts.iter().flat_map(|part| part.names()).find(|name| !names.contains(name))
        {
            return Err(Error::MissingValue(missing));
        }
        let nests: Vec<Vec<Bounds>> =
            parts.iter().map(|part| loop_nest(part, names)).collect::<Result<_>>()?;
        let nests: Vec<&[Bounds]> = nests.iter().map(Vec::as_slice).collect();
        if nests.is_empty() {
            Ok(())
        } else {
            Walk { names, point: Vec::new() }.descend(&nests, visit)
        }
    }
}

/// A loop for each name, outermost first. The innermost has all the constraints.
fn loop_nest(part: &Conj, names: &[Name]) -> Result<Vec<Bounds>> {
    let mut nest = Vec::with_capacity(names.len());
    let mut outer = part.clone();
    for &name in names.iter().rev() {
        let mut bounds = outer.bounds(name);
        if bounds.lower.is_empty() || bounds.upper.is_empty() {
            let (Some(least), Some(greatest)) = part.range(&name.into())? else {
                return Err(Error::Unbounded);
            };
            bounds.lower.push(least.into());
            bounds.upper.push(greatest.into());
        }
        bounds.align();
        nest.push(bounds);
        outer = outer.shadow(&[name])?;
    }
    nest.reverse();
    Ok(nest)
}

struct Walk<'a> {
    names: &'a [Name],
    point: Vec<i64>,
}

/// The values that one part's loop has yet to take.
struct Cursor<'a> {
    nest: &'a [Bounds],
    next: i128,
    last: i128,
}

impl Walk<'_> {
    fn value(&self, name: Name) -> Option<i64> {
        self.names.iter().zip(&self.point).find(|entry| *entry.0 == name).map(|entry| *entry.1)
    }

    fn cursor<'n>(&self, nest: &'n [Bounds]) -> Result<Cursor<'n>> {
        let value = |bound: &Aff| bound.eval_wide(&|name| self.value(name)).ok_or(Error::Overflow);
        let next =
            nest[0].lower.iter().try_fold(i128::MIN, |most, bound| Ok(most.max(value(bound)?)))?;
        let last = nest[0]
            .upper
            .iter()
            .try_fold(i128::MAX, |least, bound| Ok(least.min(value(bound)?)))?;
        Ok(Cursor { nest, next, last })
    }

    /// Runs the outermost loops of all the nests in step.
    fn descend(&mut self, nests: &[&[Bounds]], visit: &mut impl FnMut(&[i64])) -> Result<()> {
        if self.point.len() == self.names.len() {
            visit(&self.point);
            return Ok(());
        }
        let mut cursors: Vec<Cursor> =
            nests.iter().map(|nest| self.cursor(nest)).collect::<Result<_>>()?;
        let mut inner = Vec::with_capacity(nests.len());
        while let Some(value) = cursors
            .iter()
            .filter(|cursor| cursor.next <= cursor.last)
            .map(|cursor| cursor.next)
            .min()
        {
            self.point.push(value.try_into().map_err(|_| Error::Overflow)?);
            inner.clear();
            for cursor in
                cursors.iter_mut().filter(|cursor| cursor.next == value && value <= cursor.last)
            {
                let bounds = &cursor.nest[0];
                cursor.next += bounds.stride.as_ref().map_or(1, |stride| i128::from(stride.0));
                if bounds.rest.contains(&|name| self.value(name)).ok_or(Error::Overflow)? {
                    inner.push(&cursor.nest[1..]);
                }
            }
            if !inner.is_empty() {
                self.descend(&inner, visit)?;
            }
            self.point.pop();
        }
        Ok(())
    }
}
