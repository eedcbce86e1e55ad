//! What an expression means while it is parsed: a fraction of minima and maxima of quasi-affine expressions.

use num_integer::gcd;

use crate::error::check_parts;
use crate::{Aff, Constraint, Error, Result, Set};

/// The most atoms, counted at every depth, that one expression may have.
const MAX_SIZE: usize = 4096;

/// `numerator / denominator`, with a positive denominator.
#[derive(Clone)]
pub struct Value {
    numerator: Tree,
    denominator: i64,
}

/// Sums and monotone functions distribute over the branches, so arithmetic happens at the leaves.
#[derive(Clone)]
enum Tree {
    Leaf(Aff),
    Extreme { greatest: bool, branches: Vec<Tree> },
}

impl From<Aff> for Value {
    fn from(aff: Aff) -> Value {
        Value { numerator: Tree::Leaf(aff), denominator: 1 }
    }
}

impl Value {
    /// The greatest or least of some values.
    pub fn extreme(greatest: bool, values: Vec<Value>) -> Result<Value> {
        let denominator =
            values.iter().try_fold(1, |common, value| lcm(common, value.denominator))?;
        let branches =
            values.into_iter().map(|value| value.numerator.scaled(denominator / value.denominator));
        Value { numerator: Tree::Extreme { greatest, branches: branches.collect() }, denominator }
            .checked()
    }

    /// The expression, if this is an integer without a minimum or maximum.
    pub fn as_aff(&self) -> Option<&Aff> {
        self.as_fraction().filter(|fraction| fraction.1 == 1).map(|fraction| fraction.0)
    }

    fn as_fraction(&self) -> Option<(&Aff, i64)> {
        match &self.numerator {
            Tree::Leaf(aff) => Some((aff, self.denominator)),
            Tree::Extreme { .. } => None,
        }
    }

    /// The numerator and denominator, if this is a number.
    pub fn as_ratio(&self) -> Option<(i64, i64)> {
        self.as_fraction().and_then(|(aff, denominator)| Some((aff.as_constant()?, denominator)))
    }

    /// `self + sign * other`.
    pub fn plus(&self, sign: i64, other: &Value) -> Result<Value> {
        if let (Some(a), Some(b)) = (self.as_aff(), other.as_aff()) {
            return Value::from(Aff::combine(1, a, sign, b)).checked();
        }
        if self.numerator.size() * other.numerator.size() > MAX_SIZE * 16 {
            return Err(Error::TooComplex);
        }
        let denominator = lcm(self.denominator, other.denominator)?;
        let ours = self.numerator.clone().scaled(denominator / self.denominator);
        let theirs = other.numerator.clone().scaled(sign * (denominator / other.denominator));
        let numerator = ours.map(&|a| theirs.clone().map(&|b| Tree::Leaf(b + &a)));
        Value { numerator, denominator }.checked()
    }

    /// `self * numerator / denominator`, for a nonzero denominator.
    pub fn times(self, numerator: i64, denominator: i64) -> Result<Value> {
        let numerator = self.numerator.scaled(numerator * denominator.signum());
        Value {
            numerator,
            denominator: self.denominator.checked_mul(denominator.abs()).ok_or(Error::Overflow)?,
        }
        .checked()
    }

    /// The nearest integer above or below.
    pub fn rounded(self, upward: bool) -> Result<Value> {
        let round = |aff: Aff| {
            if upward { aff.ceil_div(self.denominator) } else { aff.floor_div(self.denominator) }
        };
        Value { numerator: self.numerator.map(&|aff| Tree::Leaf(round(aff))), denominator: 1 }
            .checked()
    }

    /// The set where `self >= other`, or `self > other` if strict.
    pub fn at_least(&self, other: &Value, strict: bool) -> Result<Set> {
        self.plus(-1, other)?.numerator.at_least(strict.into())
    }

    /// The set where the two are equal.
    pub fn equals(&self, other: &Value) -> Result<Set> {
        match self.plus(-1, other)?.numerator {
            Tree::Leaf(difference) => Ok(Constraint::new(difference, true).into()),
            _ => both(self.at_least(other, false)?, other.at_least(self, false)?),
        }
    }

    fn checked(self) -> Result<Value> {
        if self.numerator.overflowed() {
            return Err(Error::Overflow);
        }
        if self.numerator.size() > MAX_SIZE { Err(Error::TooComplex) } else { Ok(self) }
    }
}

impl Tree {
    fn map(self, leaf: &dyn Fn(Aff) -> Tree) -> Tree {
        match self {
            Tree::Leaf(aff) => leaf(aff),
            Tree::Extreme { greatest, branches } => Tree::Extreme {
                greatest,
                branches: branches.into_iter().map(|branch| branch.map(leaf)).collect(),
            },
        }
    }

    fn scaled(self, factor: i64) -> Tree {
        match self {
            Tree::Leaf(aff) => Tree::Leaf(aff * factor),
            Tree::Extreme { greatest, branches } => Tree::Extreme {
                greatest: greatest == (factor >= 0),
                branches: branches.into_iter().map(|branch| branch.scaled(factor)).collect(),
            },
        }
    }

    fn at_least(self, bound: i64) -> Result<Set> {
        match self {
            Tree::Leaf(aff) => match aff - bound {
                aff if aff.overflowed() => Err(Error::Overflow),
                aff => Ok(Constraint::new(aff, false).into()),
            },
            Tree::Extreme { greatest: true, branches } => branches
                .into_iter()
                .try_fold(Set::empty(), |set, branch| either(set, branch.at_least(bound)?)),
            Tree::Extreme { greatest: false, branches } => branches
                .into_iter()
                .try_fold(Set::universe(), |set, branch| both(set, branch.at_least(bound)?)),
        }
    }

    fn overflowed(&self) -> bool {
        match self {
            Tree::Leaf(aff) => aff.overflowed(),
            Tree::Extreme { branches, .. } => branches.iter().any(Tree::overflowed),
        }
    }

    fn size(&self) -> usize {
        match self {
            Tree::Leaf(aff) => size(aff),
            Tree::Extreme { branches, .. } => 1 + branches.iter().map(Tree::size).sum::<usize>(),
        }
    }
}

/// Atoms at every depth. A floor counts for sixteen, which also keeps floors from nesting deeply.
fn size(aff: &Aff) -> usize {
    1 + aff.terms().len()
        + aff.floors().map(|(floor, _)| 15 + size(&floor.numerator)).sum::<usize>()
}

fn lcm(a: i64, b: i64) -> Result<i64> {
    (a / gcd(a, b)).checked_mul(b).ok_or(Error::Overflow)
}

/// The intersection. Once it has many parts, the empty ones are dropped.
pub fn both(mut first: Set, second: Set) -> Result<Set> {
    if let ([ours], [_]) = (&mut first.parts[..], second.parts()) {
        ours.extend(second.into_parts().flatten());
        return Ok(first);
    }
    check_parts(first.parts().len() * second.parts().len())?;
    let product = first.intersect(&second);
    if product.parts().len() <= 4 {
        Ok(product)
    } else {
        Ok(Set::from_parts(product.live_parts()?.into_iter().cloned()))
    }
}

/// The union.
pub fn either(first: Set, second: Set) -> Result<Set> {
    check_parts(first.parts().len() + second.parts().len())?;
    Ok(first.with_parts(second.into_parts()))
}
