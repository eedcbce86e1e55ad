//! The numbers that users give, and those that are drawn, as the bytes of a kernel's types.

use std::fmt;
use std::str::FromStr;

use fastrand::Rng;
use half::f16;
use serde::{Deserialize, Serialize};
use warpwright_instrument::Number;
use warpwright_ir::Constant;

/// A number that has no type yet. It serializes as text, which keeps 64-bit integers and infinities.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[allow(missing_docs)]
pub enum Literal {
    Whole(i128),
    Real(f64),
}

/// Where the values of one number of an argument come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Draw {
    /// These bits.
    Fixed(u64),
    /// From the first of these bits, and up to this many further.
    Whole(u64, u64),
    /// From the first up to the second, which is left out.
    Real(f64, f64),
}

impl Literal {
    /// Its bits as a `number`, unless that cannot hold it.
    pub(super) fn bits(self, number: Number) -> Result<u64, String> {
        let unfit = || format!("{self} is no {}", name(number));
        let Some((least, most)) = limits(number) else {
            let bits = float_bits(self.real(), number);
            let fits = float_value(bits, number).is_finite() == self.real().is_finite();
            return fits.then_some(bits).ok_or_else(unfit);
        };
        let whole = match self {
            Literal::Whole(whole) => Some(whole),
            Literal::Real(real) => (real.fract() == 0.0).then_some(real as i128),
        };
        let fitting = whole.filter(|whole| (least..=most).contains(whole));
        fitting.map(|whole| whole as u64).ok_or_else(unfit)
    }

    /// The `number` at the start of `bytes`.
    pub(super) fn read(number: Number, bytes: &[u8]) -> Literal {
        let bytes = &bytes[..number.bytes()];
        let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let unused = 64 - 8 * bytes.len();
        match number {
            Number::Signed(_) => Literal::Whole(((bits << unused) as i64 >> unused).into()),
            Number::Unsigned(_) | Number::Bool => Literal::Whole(bits.into()),
            Number::Float(8) => Literal::Real(f64::from_bits(bits)),
            // Through text, so that it shows with the digits of a `float` only.
            Number::Float(_) => {
                let value = float_value(bits, number);
                Literal::Real((value as f32).to_string().parse().unwrap_or(value))
            }
        }
    }

    pub(super) fn of(constant: Constant) -> Literal {
        constant.as_integer().map_or_else(|| Literal::Real(constant.as_complex().0), Literal::Whole)
    }

    fn real(self) -> f64 {
        match self {
            Literal::Whole(whole) => whole as f64,
            Literal::Real(real) => real,
        }
    }

    fn ceiling(self) -> i128 {
        match self {
            Literal::Whole(whole) => whole,
            Literal::Real(real) => real.ceil() as i128,
        }
    }
}

impl Draw {
    /// Uniform from `low` up to `high`, as far as `number` holds those.
    pub fn between(number: Number, [low, high]: [Literal; 2]) -> Result<Draw, String> {
        let empty = || format!("no {} lies from {low} up to {high}", name(number));
        if low.real().is_nan() || high.real().is_nan() {
            return Err(empty());
        }
        let Some((least, most)) = limits(number) else {
            let most = match number.bytes() {
                2 => f16::MAX.into(),
                4 => f32::MAX.into(),
                _ => f64::MAX / 2.0,
            };
            let (low, high) = (low.real().max(-most), high.real().min(most));
            return (low < high).then_some(Draw::Real(low, high)).ok_or_else(empty);
        };
        let (first, last) = (low.ceiling().max(least), high.ceiling().saturating_sub(1).min(most));
        (first <= last).then(|| Draw::Whole(first as u64, (last - first) as u64)).ok_or_else(empty)
    }

    #[inline]
    pub fn bits(self, number: Number, rng: &mut Rng) -> u64 {
        match self {
            Draw::Fixed(bits) => bits,
            Draw::Whole(first, further) => first.wrapping_add(rng.u64(..=further)),
            Draw::Real(low, high) => {
                let share = (rng.u64(..) >> 11) as f64 / (1u64 << 53) as f64;
                let bits = float_bits(low + (high - low) * share, number);
                // Rounding may reach the end, which as an index would be one too far.
                if float_value(bits, number) < high { bits } else { float_bits(low, number) }
            }
        }
    }
}

/// Writes the low bytes of `bits` to the start of `into`.
#[inline]
pub(super) fn write(number: Number, bits: u64, into: &mut [u8]) {
    match number.bytes() {
        4 => into[..4].copy_from_slice(&(bits as u32).to_le_bytes()),
        bytes => into[..bytes].copy_from_slice(&bits.to_le_bytes()[..bytes]),
    }
}

fn name(number: Number) -> String {
    format!("`{}`", number.name().unwrap_or_default())
}

/// The least and the greatest value of an integer type.
fn limits(number: Number) -> Option<(i128, i128)> {
    match number {
        Number::Bool => Some((0, 1)),
        Number::Signed(bytes) => Some((-1 << (8 * bytes - 1), (1 << (8 * bytes - 1)) - 1)),
        Number::Unsigned(bytes) => Some((0, (1 << (8 * bytes)) - 1)),
        Number::Float(_) => None,
    }
}

#[inline]
fn float_bits(value: f64, number: Number) -> u64 {
    match number.bytes() {
        2 => f16::from_f64(value).to_bits().into(),
        4 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

#[inline]
fn float_value(bits: u64, number: Number) -> f64 {
    match number.bytes() {
        2 => f16::from_bits(bits as u16).into(),
        4 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

impl FromStr for Literal {
    type Err = String;

    fn from_str(text: &str) -> Result<Literal, String> {
        let text = text.trim();
        let whole = match text.strip_prefix("0x") {
            Some(digits) => i128::from_str_radix(digits, 16),
            None => text.parse(),
        };
        let number = whole.map(Literal::Whole).or_else(|_| text.parse().map(Literal::Real));
        number.map_err(|_| format!("`{text}` is not a number"))
    }
}

impl TryFrom<String> for Literal {
    type Error = String;

    fn try_from(text: String) -> Result<Literal, String> {
        text.parse()
    }
}

impl From<Literal> for String {
    fn from(literal: Literal) -> String {
        literal.to_string()
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Literal::Whole(whole) => write!(f, "{whole}"),
            Literal::Real(real) => write!(f, "{real:?}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finite_number_does_not_become_an_infinity() {
        let single = |value: f64| Literal::Real(value).bits(Number::Float(4));
        assert_eq!(single(1e39), Err("1e39 is no `float`".into()));
        assert_eq!(single(f64::INFINITY), Ok(f32::INFINITY.to_bits().into()));
        assert!(Literal::Whole(70_000).bits(Number::Float(2)).is_err());
    }
}
