//! Exact parametric counting: piecewise quasi-polynomials, and their sums over integer sets.

mod polynomial;
mod sum;
mod text;
mod tidy;
mod untile;

use std::ops::{Add, AddAssign, Mul, Neg, Sub};

use num_traits::One;
use serde::{Deserialize, Serialize};

use self::polynomial::Polynomial;
pub use self::text::parse_count;
use crate::error::check_parts;
use crate::{Aff, Conj, Error, Name, Result, Set};

/// A piecewise quasi-polynomial: the sum of those pieces whose conditions hold, and zero where none does.
///
/// Arithmetic is exact at any size and asks the solver nothing, so pieces may overlap until [`Count::simplify`].
///
/// ```
/// use warpwright_poly::parse_domain;
///
/// let triangle = parse_domain("{ [i, j] : 0 <= j <= i < n }")?;
/// let count = triangle.set.count(&triangle.dims)?;
/// assert_eq!(count.to_string(), "[n] -> { (1/2 * n^2 + 1/2 * n) : n >= 1 }");
/// assert_eq!(count.evaluate(&|_| Some(100))?, 5050);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Count {
    /// Sorted by their conditions, which differ and have sorted constraints. No value is zero.
    pieces: Vec<Piece>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Piece {
    condition: Conj,
    value: Polynomial,
}

impl Set {
    /// The number of values that the names take together, as a function of the other names.
    pub fn count(&self, names: &[Name]) -> Result<Count> {
        self.untidy_count(names)?.simplify(&Conj::universe())
    }

    /// [`Set::count`] before [`Count::simplify`], which is most of the work and changes no value.
    pub fn untidy_count(&self, names: &[Name]) -> Result<Count> {
        let mut total = Count::zero();
        for Piece { condition, .. } in Count::constant(1).restrict(self)?.pieces {
            match product_of_factors(&condition, names) {
                Err(Error::Unbounded) if condition.is_empty()? => {}
                product => total += &product?,
            }
        }
        Ok(total)
    }
}

/// Counts the names that no constraint ties together apart, and multiplies.
fn product_of_factors(region: &Conj, names: &[Name]) -> Result<Count> {
    let ones =
        |condition| Count::from_pieces([Piece { condition, value: Polynomial::constant(1) }]);
    let (mut rest, mut waiting) = (region.constraints.to_vec(), names.to_vec());
    let mut product = Count::constant(1);
    while let Some(first) = waiting.pop() {
        let (mut tied, mut rows, mut done) = (vec![first], Conj::universe(), 0);
        while let Some(&name) = tied.get(done) {
            rows.extend(rest.extract_if(.., |row| row.mentions(name)));
            tied.extend(waiting.extract_if(.., |other| rows.mentions(*other)));
            done += 1;
        }
        let factor = ones(rows).untidy_sum(&tied)?;
        check_parts(product.pieces.len().saturating_mul(factor.pieces.len()))?;
        product = &product * &factor;
    }
    Ok(&product * &ones(rest.into_iter().collect()))
}

impl Count {
    /// Zero everywhere.
    pub fn zero() -> Count {
        Count::default()
    }

    /// One number everywhere.
    pub fn constant(value: i64) -> Count {
        Count::from_pieces([Piece {
            condition: Conj::universe(),
            value: Polynomial::constant(value),
        }])
    }

    /// The value of an expression, everywhere.
    pub fn from_aff(aff: &Aff) -> Result<Count> {
        Ok(Count::from_pieces([Piece {
            condition: Conj::universe(),
            value: Polynomial::from_aff(aff)?,
        }]))
    }

    fn from_pieces(pieces: impl IntoIterator<Item = Piece>) -> Count {
        let mut count = Count::zero();
        pieces.into_iter().for_each(|piece| count.insert(piece));
        count
    }

    fn insert(&mut self, mut piece: Piece) {
        if piece.value.is_zero() || piece.condition.is_plainly_empty() {
            return;
        }
        piece.condition.constraints.sort_unstable();
        match self
            .pieces
            .binary_search_by(|old| old.condition.constraints.cmp(&piece.condition.constraints))
        {
            Err(index) => self.pieces.insert(index, piece),
            Ok(index) => {
                self.pieces[index].value = self.pieces[index].value.plus(&piece.value);
                if self.pieces[index].value.is_zero() {
                    self.pieces.remove(index);
                }
            }
        }
    }

    /// Whether there are no pieces.
    pub fn is_zero(&self) -> bool {
        self.pieces.is_empty()
    }

    /// The value, if it depends on no name and is an integer that fits.
    pub fn as_constant(&self) -> Option<i128> {
        self.evaluate(&|_| None).ok()
    }

    /// The names that occur, sorted.
    pub fn names(&self) -> Vec<Name> {
        let mut names = Vec::new();
        for piece in &self.pieces {
            piece.for_each_var(&mut |name| names.push(name));
        }
        names.sort_unstable();
        names.dedup();
        names
    }

    /// The value at a point. A name that matters and has no value is an error that names it.
    pub fn evaluate(&self, value_of: &impl Fn(Name) -> Option<i64>) -> Result<i128> {
        let mut total = Polynomial::constant(0);
        for piece in &self.pieces {
            let failure = || {
                let mut missing = None;
                piece.for_each_var(&mut |name| {
                    missing = missing.or(value_of(name).is_none().then_some(name))
                });
                missing.map_or(Error::Overflow, Error::MissingValue)
            };
            if piece.condition.contains(value_of).ok_or_else(failure)? {
                total = total.plus(&piece.value.evaluate(value_of).ok_or_else(failure)?);
            }
        }
        match total.terms.first() {
            None => Ok(0),
            Some(_) if !total.denominator.is_one() => Err(Error::Fraction),
            Some((_, value)) => value.try_into().map_err(|_| Error::Overflow),
        }
    }

    /// `self * factor`.
    pub fn scale(&self, factor: i64) -> Count {
        let scaled = |piece: &Piece| Piece {
            condition: piece.condition.clone(),
            value: piece.value.scaled(factor, 1),
        };
        Count::from_pieces(self.pieces.iter().map(scaled))
    }

    /// The same values within the set, and zero outside it.
    pub fn restrict(&self, set: &Set) -> Result<Count> {
        let disjoint = if set.parts().len() > 1 { &set.coalesce()?.disjoint()? } else { set };
        Ok(Count::from_pieces(self.pieces.iter().flat_map(|piece| {
            disjoint.parts().iter().map(|part| Piece {
                condition: piece.condition.intersect(part),
                value: piece.value.clone(),
            })
        })))
    }

    /// Replaces names, all at once.
    pub fn substitute(&self, replacement: &dyn Fn(Name) -> Option<Aff>) -> Result<Count> {
        let mut result = Count::zero();
        for piece in &self.pieces {
            let value = piece
                .value
                .map_atoms(|atom| Ok(Aff::from(atom.clone()).substitute(replacement)))?;
            result.insert(Piece { condition: piece.condition.substitute(replacement), value });
        }
        Ok(result)
    }
}

impl Piece {
    fn for_each_var(&self, visit: &mut impl FnMut(Name)) {
        self.condition.for_each_var(visit);
        self.value.atoms().for_each(|atom| Aff::from(atom.clone()).for_each_var(visit));
    }
}

impl From<i64> for Count {
    fn from(value: i64) -> Count {
        Count::constant(value)
    }
}

impl AddAssign<&Count> for Count {
    fn add_assign(&mut self, other: &Count) {
        other.pieces.iter().for_each(|piece| self.insert(piece.clone()));
    }
}

impl Add for &Count {
    type Output = Count;

    fn add(self, other: &Count) -> Count {
        let mut sum = self.clone();
        sum += other;
        sum
    }
}

impl Neg for &Count {
    type Output = Count;

    fn neg(self) -> Count {
        self.scale(-1)
    }
}

impl Sub for &Count {
    type Output = Count;

    fn sub(self, other: &Count) -> Count {
        self + &-other
    }
}

impl Mul for &Count {
    type Output = Count;

    fn mul(self, other: &Count) -> Count {
        Count::from_pieces(self.pieces.iter().flat_map(|a| {
            other.pieces.iter().map(|b| Piece {
                condition: a.condition.intersect(&b.condition),
                value: a.value.times(&b.value),
            })
        }))
    }
}
