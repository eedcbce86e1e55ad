//! The numbers that the solver works on: checked machine words first, big integers after an overflow.

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, ToPrimitive};

use crate::{Error, Result};

/// An integer whose operations are exact or report [`Error::Overflow`]. Negation never overflows.
pub trait Int: Clone + Integer + Signed + ToPrimitive + From<i64> {
    fn from_wide(value: i128) -> Result<Self>;

    /// `a * x + b * y`.
    fn mix(a: &Self, x: &Self, b: &Self, y: &Self) -> Result<Self>;

    /// `(a * x - b * y) / divisor`, where the division is exact.
    fn cross(a: &Self, x: &Self, b: &Self, y: &Self, divisor: &Self) -> Result<Self>;

    /// Compares `a * x` with `b * y`.
    fn compare_products(a: &Self, x: &Self, b: &Self, y: &Self) -> Ordering;

    #[inline]
    fn plus(&self, other: &Self) -> Result<Self> {
        Self::mix(&Self::one(), self, &Self::one(), other)
    }
}

#[inline]
fn product(a: &i64, b: &i64) -> i128 {
    i128::from(*a) * i128::from(*b)
}

impl Int for i64 {
    #[inline]
    fn from_wide(value: i128) -> Result<i64> {
        i64::try_from(value).ok().filter(|&value| value != i64::MIN).ok_or(Error::Overflow)
    }

    #[inline]
    fn mix(a: &i64, x: &i64, b: &i64, y: &i64) -> Result<i64> {
        i64::from_wide(product(a, x) + product(b, y))
    }

    #[inline]
    fn cross(a: &i64, x: &i64, b: &i64, y: &i64, divisor: &i64) -> Result<i64> {
        let wide = product(a, x) - product(b, y);
        i64::from_wide(wide)
            .map(|narrow| narrow / divisor)
            .or_else(|_| i64::from_wide(wide / i128::from(*divisor)))
    }

    #[inline]
    fn compare_products(a: &i64, x: &i64, b: &i64, y: &i64) -> Ordering {
        product(a, x).cmp(&product(b, y))
    }
}

impl Int for BigInt {
    fn from_wide(value: i128) -> Result<BigInt> {
        Ok(value.into())
    }

    fn mix(a: &BigInt, x: &BigInt, b: &BigInt, y: &BigInt) -> Result<BigInt> {
        within_limit(a * x + b * y)
    }

    fn cross(a: &BigInt, x: &BigInt, b: &BigInt, y: &BigInt, divisor: &BigInt) -> Result<BigInt> {
        within_limit((a * x - b * y) / divisor)
    }

    fn compare_products(a: &BigInt, x: &BigInt, b: &BigInt, y: &BigInt) -> Ordering {
        (a * x).cmp(&(b * y))
    }
}

/// Keeps the cost of one step bounded.
fn within_limit(value: BigInt) -> Result<BigInt> {
    if value.bits() > 4096 { Err(Error::TooComplex) } else { Ok(value) }
}
