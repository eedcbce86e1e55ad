//! New loops: the digits of a tile, and pieces of the old loops' ranges.

use warpwright_ir::{Expr, LoopTag, Name, Result, Space};
use warpwright_poly::{Aff, Conj, Constraint, Domain, Set};

use super::Builder;

/// A loop from zero, as one digit of a position in a tile.
#[derive(Clone, Copy)]
pub(in crate::matrix) struct Digit {
    pub name: Name,
    pub length: i64,
    pub tag: Option<LoopTag>,
}

/// The number with these digits, the most significant first.
pub(in crate::matrix) fn number(digits: &[Digit]) -> Aff {
    digits.iter().fold(Aff::constant(0), |high, digit| high * digit.length + Aff::var(digit.name))
}

/// `outer`, and then the loops of `digits`.
pub(in crate::matrix) fn inside(outer: &[Name], digits: &[Digit]) -> Vec<Name> {
    outer.iter().copied().chain(digits.iter().map(|digit| digit.name)).collect()
}

/// `array[indices]`
pub(in crate::matrix) fn element(array: Name, indices: impl IntoIterator<Item = Aff>) -> Expr {
    Expr::subscript(array, indices.into_iter().map(|index| Expr::from_aff(&index)))
}

/// New loops through the depth: a copy of each outer loop of the sum, then one over tiles.
pub(in crate::matrix) struct Depth {
    pub loops: Vec<Name>,
    /// Each outer loop of the sum, with its value.
    pub(super) values: Vec<(Name, Aff)>,
    /// The values of the tiled loop, in terms of the copies.
    points: Set,
    /// Its first value in the current tile.
    pub start: Aff,
}

impl Depth {
    /// The loop over tiles.
    pub fn tile(&self) -> Name {
        self.loops[self.loops.len() - 1]
    }
}

impl Builder<'_> {
    /// A digit that [`Builder::spread_results`] will declare.
    pub fn digit(&mut self, name: &str, length: i64, tag: impl Into<Option<LoopTag>>) -> Digit {
        Digit { name: self.names.fresh(name), length, tag: tag.into() }
    }

    /// A loop over all values of a digit.
    pub fn whole(&mut self, name: &str, length: i64, tag: impl Into<Option<LoopTag>>) -> Digit {
        let digit = self.digit(name, length, tag);
        self.declare(digit.name, bounds(&digit).into(), digit.tag);
        digit
    }

    /// A loop that runs as often as the variable `count` says.
    pub fn up_to(&mut self, name: &str, count: Name) -> Name {
        let name = self.names.fresh(name);
        let range = Conj::from_iter([Constraint::ge(name, 0), Constraint::lt(name, count)]);
        self.declare(name, range.into(), None);
        name
    }

    /// A loop over those pieces of `step` values from `start` on in which `points` has a value of
    /// `old`. There are at most `most` pieces.
    pub fn pieces(
        &mut self,
        name: &str,
        (old, points): (Name, &Set),
        (start, step): (&Aff, i64),
        most: Option<i64>,
    ) -> Result<Name> {
        let name = self.names.fresh(name);
        let first = Aff::var(name) * step + start;
        let piece =
            Conj::from_iter([Constraint::ge(old, &first), Constraint::lt(old, first + step)]);
        let range = most.map(|most| Constraint::lt(name, most));
        let range: Conj = [Constraint::ge(name, 0)].into_iter().chain(range).collect();
        let set = points.intersect_conj(&piece).project_out(&[old])?;
        self.declare(name, set.intersect_conj(&range), None);
        Ok(name)
    }

    /// Loops through the whole depth, in tiles, where `given` holds.
    pub fn depth(&mut self, label: &str, points: &Set) -> Result<Depth> {
        let (contraction, space) = (self.contraction, Space::new(&self.contraction.kernel));
        let (mut loops, mut values, mut points) = (Vec::new(), Vec::new(), points.clone());
        let mut start = Aff::constant(0);
        for (level, &old) in contraction.depth.iter().enumerate() {
            let inner = &contraction.depth[level + 1..];
            let step = if inner.is_empty() { self.step.tile[2] } else { 1 };
            let first = &space.extent(old)?.first;
            let own = points.project_out(inner)?;
            let name = self.pieces(&format!("{old}_{label}"), (old, &own), (first, step), None)?;
            start = Aff::var(name) * step + first;
            loops.push(name);
            if !inner.is_empty() {
                points = points.substitute(&|name| (name == old).then(|| start.clone()));
                values.push((old, start.clone()));
            }
        }
        Ok(Depth { loops, values, points, start })
    }

    /// A loop over the terms that the current tile of `depth` really has.
    pub fn terms(&mut self, name: &str, depth: &Depth) -> Result<Name> {
        self.term_pieces(name, depth, (&Aff::constant(0), 1), self.step.tile[2])
    }

    /// A loop over at most `most` pieces of `step` of those terms, from the tile's term `first` on.
    pub fn term_pieces(
        &mut self,
        name: &str,
        depth: &Depth,
        (first, step): (&Aff, i64),
        most: i64,
    ) -> Result<Name> {
        let start = &depth.start + first;
        self.pieces(name, (self.depth_loop(), &depth.points), (&start, step), Some(most))
    }

    fn declare(&mut self, name: Name, set: Set, tag: Option<LoopTag>) {
        self.kernel.domains.push(Domain { dims: vec![name], set });
        self.kernel.edit_loop(name, |entry| entry.tag = tag);
    }
}

pub(super) fn bounds(digit: &Digit) -> Conj {
    Conj::from_iter([Constraint::ge(digit.name, 0), Constraint::lt(digit.name, digit.length)])
}
