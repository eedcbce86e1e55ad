//! Loops of constant extents, whose points are few enough to list.

use warpwright_ir::{Name, Space};
use warpwright_poly::{Aff, Conj, Constraint};

/// No tile in local memory has more elements.
const MOST_POINTS: i64 = 1 << 17;

/// Each loop with its first value and its length.
pub(crate) struct Cube(Vec<(Name, i64, i64)>);

impl Cube {
    /// The box around `loops`, if it is constant and small.
    pub fn new(space: &Space, loops: impl IntoIterator<Item = Name>) -> Option<Cube> {
        let axis = |name| {
            let extent = space.extent(name).ok()?;
            Some((name, extent.first.as_constant()?, extent.length.as_constant()?))
        };
        let cube = Cube(loops.into_iter().map(axis).collect::<Option<_>>()?);
        (cube.0.iter().all(|axis| axis.2 > 0) && cube.len() <= MOST_POINTS).then_some(cube)
    }

    /// The number of points.
    pub fn len(&self) -> i64 {
        self.0.iter().fold(1, |count, axis| count.saturating_mul(axis.2))
    }

    pub fn contains(&self, name: Name) -> bool {
        self.0.iter().any(|axis| axis.0 == name)
    }

    /// The bounds of its loops.
    pub fn facts(&self) -> Conj {
        let bounds = |&(name, first, length): &(Name, i64, i64)| {
            [Constraint::ge(name, first), Constraint::lt(name, first + length)]
        };
        self.0.iter().flat_map(bounds).collect()
    }

    /// The value of the loop `name` at the point with this number.
    pub fn coordinate(&self, mut point: i64, name: Name) -> Option<i64> {
        for &(own, first, length) in &self.0 {
            if own == name {
                return Some(first + point % length);
            }
            point /= length;
        }
        None
    }

    /// `form` at one point.
    pub fn fixed(&self, form: &Aff, point: i64) -> Aff {
        form.substitute(&|name| self.coordinate(point, name).map(Aff::constant))
    }

    /// The value of `form` at each point, unless it depends on other names.
    pub fn values(&self, form: &Aff) -> Option<Vec<i64>> {
        (0..self.len()).map(|point| form.eval(&|name| self.coordinate(point, name))).collect()
    }

    /// The terms of `form` that depend on its loops, and the rest.
    pub fn separate(&self, form: &Aff) -> (Aff, Aff) {
        let own = form.terms_where(|atom, _| atom.any_var(&|name| self.contains(name)));
        let rest = form - &own;
        (own, rest)
    }
}

/// Whether each coefficient of `form` and its constant are multiples of `divisor`.
pub(crate) fn is_multiple(form: &Aff, divisor: i64) -> bool {
    let factors = form.terms().iter().map(|&(_, factor)| factor);
    factors.chain([form.constant_term()]).all(|factor| factor % divisor == 0)
}
