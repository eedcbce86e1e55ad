//! The arithmetic operators of [`Aff`].

use std::ops::{Add, AddAssign, Mul, Neg, Sub, SubAssign};

use super::{Aff, POISON};

impl Add<i64> for Aff {
    type Output = Aff;

    #[inline]
    fn add(mut self, offset: i64) -> Aff {
        match self.constant.checked_add(offset) {
            Some(sum) if sum != POISON && !self.overflowed() => self.constant = sum,
            _ => return Aff::constant(POISON),
        }
        self
    }
}

impl Sub<i64> for Aff {
    type Output = Aff;

    #[inline]
    fn sub(self, offset: i64) -> Aff {
        offset.checked_neg().map_or(Aff::constant(POISON), |negated| self.add(negated))
    }
}

impl Mul<i64> for Aff {
    type Output = Aff;

    fn mul(mut self, factor: i64) -> Aff {
        let scale = |value: &mut i64| {
            *value = value.checked_mul(factor).unwrap_or(POISON);
            *value != POISON
        };
        if self.overflowed()
            || !scale(&mut self.constant)
            || !self.terms.iter_mut().all(|term| scale(&mut term.1))
        {
            return Aff::constant(POISON);
        }
        if factor == 0 { Aff::default() } else { self }
    }
}

impl Neg for Aff {
    type Output = Aff;

    fn neg(self) -> Aff {
        self * -1
    }
}

impl Neg for &Aff {
    type Output = Aff;

    fn neg(self) -> Aff {
        -self.clone()
    }
}

macro_rules! by_reference_with_number {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator<i64> for &Aff {
            type Output = Aff;

            fn $method(self, number: i64) -> Aff {
                self.clone().$method(number)
            }
        }
    )*};
}

by_reference_with_number!(Add add, Sub sub, Mul mul);

macro_rules! sums {
    ($($left:ty, $right:ty);*) => {$(
        impl Add<$right> for $left {
            type Output = Aff;

            fn add(self, other: $right) -> Aff {
                match (self.as_constant(), other.as_constant()) {
                    (_, Some(number)) => self + number,
                    (Some(number), _) => other + number,
                    _ => Aff::combine(1, &self, 1, &other),
                }
            }
        }

        impl Sub<$right> for $left {
            type Output = Aff;

            fn sub(self, other: $right) -> Aff {
                match other.as_constant() {
                    Some(number) => self - number,
                    None => Aff::combine(1, &self, -1, &other),
                }
            }
        }
    )*};
}

sums!(Aff, Aff; Aff, &Aff; &Aff, Aff; &Aff, &Aff);

impl<T> AddAssign<T> for Aff
where
    Aff: Add<T, Output = Aff>,
{
    fn add_assign(&mut self, other: T) {
        *self = std::mem::take(self) + other;
    }
}

impl<T> SubAssign<T> for Aff
where
    Aff: Sub<T, Output = Aff>,
{
    fn sub_assign(&mut self, other: T) {
        *self = std::mem::take(self) - other;
    }
}
