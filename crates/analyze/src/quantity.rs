//! A count, with the sizes for which it holds and how far it can be trusted.

use std::fmt;
use std::ops::{Add, Mul};

use serde::{Deserialize, Serialize};
use warpwright_ir::{Diagnostic, ErrorKind, Kernel, Name, Result, Shared};
use warpwright_poly::{Count, Domain, Set};

/// A number that depends on a kernel's sizes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quantity {
    /// The value. It means nothing if the precision is [`Precision::Unknown`].
    pub count: Count,
    /// The sizes for which it holds.
    pub assumptions: Shared<Set>,
    /// What data has to do with it.
    pub precision: Precision,
}

/// How far the sizes alone decide a count; later variants say less.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Precision {
    /// Fully.
    #[default]
    Exact,
    /// From above: a condition in this statement is taken to let all the work through.
    AtMost(Name),
    /// From above: this loop runs longer in some groups than in others.
    Longest(Name),
    /// Not at all: this loop's bounds are read from memory.
    Unknown(Name),
}

impl Quantity {
    /// The number of points of `domain`, for the sizes that `kernel` assumes.
    pub fn of_points(kernel: &Kernel, domain: &Domain) -> Result<Quantity> {
        Ok(Quantity::new(kernel, domain.set.untidy_count(&domain.dims)?, Precision::Exact))
    }

    pub(crate) fn new(kernel: &Kernel, count: Count, precision: Precision) -> Quantity {
        Quantity { count, assumptions: kernel.assumptions.clone(), precision }
    }

    /// The value at the given sizes. It refuses a count that data decides, a missing size, and sizes
    /// that the assumptions rule out.
    pub fn evaluate(&self, size: &impl Fn(Name) -> Option<i64>) -> Result<i128> {
        self.require_value()?;
        if self.assumptions.contains(size) == Some(false) {
            let message = format!("the sizes break the assumption `{}`", *self.assumptions);
            return Err(Diagnostic::new(ErrorKind::Value, message));
        }
        self.count.evaluate(size).map_err(|error| match error {
            warpwright_poly::Error::MissingValue(name) => missing_size(name),
            error => error.into(),
        })
    }

    /// Refuses a count that data decides, naming the loop.
    pub fn require_value(&self) -> Result<()> {
        let Precision::Unknown(_) = self.precision else { return Ok(()) };
        Err(Diagnostic::new(ErrorKind::NotStatic, format!("the count {self}"))
            .help("`statistics.tally` counts a run of the interpreter on given data"))
    }

    /// The count in the fewest pieces that the assumptions allow.
    pub fn simplified(&self) -> Count {
        let simpler = self.assumptions.as_conj().map(|context| self.count.simplify(context));
        simpler.and_then(Result::ok).unwrap_or_else(|| self.count.clone())
    }

    fn combined(&self, other: &Quantity, count: Count) -> Quantity {
        let assumptions = if self.assumptions == other.assumptions {
            self.assumptions.clone()
        } else {
            self.assumptions.intersect(&other.assumptions).into()
        };
        Quantity { count, assumptions, precision: self.precision.max(other.precision) }
    }
}

/// The error for a size that a count needs.
pub fn missing_size(name: Name) -> Diagnostic {
    Diagnostic::new(ErrorKind::MissingSize, format!("no value was given for the size `{name}`"))
}

/// An exact count that holds for all sizes.
impl From<Count> for Quantity {
    fn from(count: Count) -> Quantity {
        Quantity { count, assumptions: Set::universe().into(), precision: Precision::Exact }
    }
}

impl Add for &Quantity {
    type Output = Quantity;

    fn add(self, other: &Quantity) -> Quantity {
        self.combined(other, &self.count + &other.count)
    }
}

impl Mul for &Quantity {
    type Output = Quantity;

    fn mul(self, other: &Quantity) -> Quantity {
        self.combined(other, &self.count * &other.count)
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.precision {
            Precision::Exact => self.simplified().fmt(f),
            Precision::AtMost(_) | Precision::Longest(_) => {
                write!(f, "at most {}", self.simplified())
            }
            Precision::Unknown(_) => write!(f, "depends on data: {}", self.precision),
        }
    }
}

/// The reason, as a clause.
impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Precision::Exact => f.write_str("the sizes decide it"),
            Precision::AtMost(id) => {
                write!(f, "a condition in the statement `{id}` is not affine in loops and sizes")
            }
            Precision::Longest(name) => write!(f, "the loop `{name}` differs between groups"),
            Precision::Unknown(name) => {
                write!(f, "the bounds of the loop `{name}` are computed as the kernel runs")
            }
        }
    }
}
