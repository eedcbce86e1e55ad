//! The values that loops take.

use warpwright_ir::{Diagnostic, Name, NameSet, Result, Space};
use warpwright_poly::{Aff, Set};

use crate::copies::Axis;

/// Bounds on one loop in terms of other names. Values between them may lie outside the domain.
pub(crate) struct Range {
    /// The lower and the upper bounds in each part of the domain.
    parts: Vec<(Vec<Aff>, Vec<Aff>)>,
}

/// Loops that run inside others, and the exact set of their points.
pub(crate) struct Scan {
    pub levels: Vec<Level>,
    pub points: Set,
}

pub(crate) struct Level {
    pub name: Name,
    pub range: Range,
    /// For a concurrent loop: its axis, and its value at position zero there.
    pub axis: Option<(Axis, Aff)>,
}

impl Scan {
    /// `loops`, outermost first, inside the loops `outer`.
    pub fn new(space: &Space, outer: &NameSet, loops: &[Name]) -> Result<Scan> {
        let mut known = outer.clone();
        let mut levels = Vec::new();
        for &name in loops {
            let range = Range::new(space, &known, name)?;
            let axis = Axis::of(space.kernel(), name).map(|axis| {
                (axis, space.extent(name).map_or(Aff::constant(0), |extent| extent.first.clone()))
            });
            levels.push(Level { name, range, axis });
            known.insert(name);
        }
        Ok(Scan { levels, points: Set::clone(&*space.points(&known)?) })
    }
}

impl Range {
    pub fn new(space: &Space, outer: &NameSet, name: Name) -> Result<Range> {
        let mut parts = Vec::new();
        for part in space.points(&outer.union(&[name].into()))?.parts() {
            let (lower, upper) = part.symbolic_range(&name.into(), &|other| other != name)?;
            if !lower.is_empty() && !upper.is_empty() {
                parts.push((lower, upper));
            } else if !part.is_empty()? {
                return Err(Diagnostic::error(format!("the loop `{name}` is unbounded"))
                    .help("give it a lower and an upper bound in its domain"));
            }
        }
        Ok(Range { parts })
    }

    /// The names that the bounds use.
    pub fn names(&self) -> NameSet {
        let mut names = Vec::new();
        for bound in self.parts.iter().flat_map(|(lower, upper)| lower.iter().chain(upper)) {
            bound.for_each_var(&mut |name| names.push(name));
        }
        names.into()
    }

    /// The first and the last value, or `None` if a bound has no value.
    pub fn evaluate(&self, value_of: &impl Fn(Name) -> Option<i64>) -> Option<Span> {
        let mut span = Span::EMPTY;
        for (lower, upper) in &self.parts {
            let first = lower
                .iter()
                .try_fold(i64::MIN, |most, bound| Some(most.max(bound.eval(value_of)?)))?;
            let last = upper
                .iter()
                .try_fold(i64::MAX, |least, bound| Some(least.min(bound.eval(value_of)?)))?;
            span = span.hull(Span { first, last });
        }
        Some(span)
    }
}

/// The integers from `first` to `last`, both included.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub first: i64,
    pub last: i64,
}

impl Span {
    pub const EMPTY: Span = Span { first: 0, last: -1 };

    pub fn hull(self, other: Span) -> Span {
        match (self.first > self.last, other.first > other.last) {
            (_, true) => self,
            (true, _) => other,
            _ => Span { first: self.first.min(other.first), last: self.last.max(other.last) },
        }
    }
}
