//! The range that holds a loop's values in every iteration of the loops around it.

use warpwright_poly::{Aff, Conj, Constraint, Set};

use crate::{Diagnostic, ErrorKind, LoopTag, Name, NameSet, Result};

/// The values that a loop may take, in terms of value arguments.
/// Lane or group number `k` runs the iteration `first + k`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Extent {
    /// No value is lower.
    pub first: Aff,
    /// No value is `first + length` or higher. It is a constant wherever a constant will do.
    pub length: Aff,
    /// The least of these is the tightest length for given arguments.
    pub limits: Vec<Aff>,
}

impl Extent {
    /// The values from `first` on, as a condition on the loop `name`.
    pub fn bounds(&self, name: Name) -> Conj {
        let end = &self.first + &self.length;
        Conj::from_iter([Constraint::ge(name, &self.first), Constraint::lt(name, end)])
    }

    /// The least of these is the length of the hardware axis `tag` that the loop needs. A group's
    /// size is compiled in, so for lanes a constant is better than a tighter bound.
    pub fn limits_along(&self, tag: LoopTag) -> &[Aff] {
        if matches!(tag, LoopTag::Lane(_)) {
            std::slice::from_ref(&self.length)
        } else {
            &self.limits
        }
    }

    /// The extent of the loop `name` at `points`, in terms of `arguments`.
    pub(crate) fn of(name: Name, points: &Set, arguments: &NameSet) -> Result<Extent> {
        let (lower, upper) =
            points.symbolic_range(&Aff::var(name), &|other| arguments.contains(other))?;
        let pairs =
            lower.iter().flat_map(|first| upper.iter().map(move |last| (first, last - first + 1)));
        let shortest = pairs.min_by_key(|(first, length)| {
            (length.as_constant().unwrap_or(i64::MAX), first.terms().len(), length.terms().len())
        });
        match shortest {
            Some((first, mut length)) => {
                if length.as_constant().is_none() {
                    let (_, most) = points.range(&(Aff::var(name) - first + 1))?;
                    length = most.map_or(length, Aff::constant);
                }
                let limits = upper.iter().map(|last| last - first + 1).collect();
                Ok(Extent { first: first.clone(), length, limits })
            }
            None if points.is_empty()? => {
                let zero = Aff::constant(0);
                Ok(Extent { first: zero.clone(), length: zero.clone(), limits: vec![zero] })
            }
            None => Err(Diagnostic::new(
                ErrorKind::NotStatic,
                format!("the loop `{name}` has no bounds that the arguments alone decide"),
            )
            .help("bound it in its domain, or split it and tag only the inner loop")),
        }
    }
}
