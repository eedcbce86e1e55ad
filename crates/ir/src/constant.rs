//! Numbers of a known type.

use std::fmt;
use std::hash::{Hash, Hasher};

use half::{bf16, f16};
use serde::{Deserialize, Serialize};

use crate::Scalar;

/// An `f64` that compares and hashes by its bits.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Real(pub f64);

impl PartialEq for Real {
    fn eq(&self, other: &Real) -> bool {
        self.0.to_bits() == other.0.to_bits()
    }
}

impl Eq for Real {}

impl Hash for Real {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.to_bits());
    }
}

/// A number, held in the widest form of its kind. Its [`Scalar`] type is kept beside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Constant {
    /// A truth value.
    Bool(bool),
    /// A signed integer.
    Int(i64),
    /// An unsigned integer.
    UInt(u64),
    /// A real number.
    Float(Real),
    /// The real and the imaginary part.
    Complex(Real, Real),
}

impl Constant {
    /// The value as `to` holds it: integers wrap, floats round, and float to integer truncates.
    pub fn convert(self, to: Scalar) -> Constant {
        if to.is_half() {
            return Constant::from_half_bits(to, self.half_bits(to));
        }
        let (real, imaginary) = self.as_complex();
        let single = to.precision() == Some(Scalar::Float32);
        let rounded = |x: f64| Real(if single { f64::from(x as f32) } else { x });
        let exact = self.as_integer();
        // Straight from the integer: going through `f64` would round twice.
        let real_part =
            exact.filter(|_| single).map_or(rounded(real), |n| Real(f64::from(n as f32)));
        let spare_bits = 64 - 8 * to.size().min(8) as u32;
        let whole = exact.unwrap_or(real as i128);
        match to {
            Scalar::Bool => Constant::Bool(real != 0.0 || imaginary != 0.0),
            _ if to.is_complex() => Constant::Complex(real_part, rounded(imaginary)),
            _ if to.is_float() => Constant::Float(real_part),
            _ if to.is_unsigned() => Constant::UInt((whole as u64) << spare_bits >> spare_bits),
            _ => Constant::Int((whole as i64) << spare_bits >> spare_bits),
        }
    }

    /// The bits of the nearest value of the half type `ty`.
    pub fn half_bits(self, ty: Scalar) -> u16 {
        let single =
            self.as_integer().map_or_else(|| rounded_to_odd(self.as_complex().0), |n| n as f32);
        match ty {
            Scalar::Float16 => f16::from_f32(single).to_bits(),
            _ => bf16::from_f32(single).to_bits(),
        }
    }

    fn from_half_bits(ty: Scalar, bits: u16) -> Constant {
        Constant::from(match ty {
            Scalar::Float16 => f16::from_bits(bits).to_f64(),
            _ => bf16::from_bits(bits).to_f64(),
        })
    }

    /// The value of an integer or a truth value.
    pub fn as_integer(self) -> Option<i128> {
        match self {
            Constant::Bool(truth) => Some(truth.into()),
            Constant::Int(n) => Some(n.into()),
            Constant::UInt(n) => Some(n.into()),
            Constant::Float(_) | Constant::Complex(..) => None,
        }
    }

    /// The real and the imaginary part.
    pub fn as_complex(self) -> (f64, f64) {
        match self {
            Constant::Bool(truth) => (f64::from(truth), 0.0),
            Constant::Int(n) => (n as f64, 0.0),
            Constant::UInt(n) => (n as f64, 0.0),
            Constant::Float(x) => (x.0, 0.0),
            Constant::Complex(real, imaginary) => (real.0, imaginary.0),
        }
    }

    /// Reads a value of type `ty` from its `ty.size()` little-endian bytes.
    pub fn from_bytes(ty: Scalar, bytes: &[u8]) -> Constant {
        let word =
            |bytes: &[u8]| bytes.iter().rev().fold(0u64, |word, &byte| word << 8 | u64::from(byte));
        let real = |bytes: &[u8]| match bytes.len() {
            4 => Real(f32::from_bits(word(bytes) as u32).into()),
            _ => Real(f64::from_bits(word(bytes))),
        };
        if ty.is_complex() {
            let (first, second) = bytes.split_at(bytes.len() / 2);
            Constant::Complex(real(first), real(second))
        } else if ty.is_half() {
            Constant::from_half_bits(ty, word(bytes) as u16)
        } else if ty.is_float() {
            Constant::Float(real(bytes))
        } else {
            Constant::UInt(word(bytes)).convert(ty)
        }
    }

    /// Writes the value, converted to `ty`, into `ty.size()` little-endian bytes.
    pub fn write_bytes(self, ty: Scalar, bytes: &mut [u8]) {
        let real = |x: Real, bytes: &mut [u8]| match bytes.len() {
            4 => bytes.copy_from_slice(&(x.0 as f32).to_le_bytes()),
            _ => bytes.copy_from_slice(&x.0.to_le_bytes()),
        };
        match self.convert(ty) {
            _ if ty.is_half() => bytes.copy_from_slice(&self.half_bits(ty).to_le_bytes()),
            Constant::Complex(x, y) => {
                let (first, second) = bytes.split_at_mut(ty.size() / 2);
                real(x, first);
                real(y, second);
            }
            Constant::Float(x) => real(x, bytes),
            whole => {
                bytes.copy_from_slice(&whole.as_integer().unwrap_or(0).to_le_bytes()[..ty.size()])
            }
        }
    }
}

/// `x`, or else its neighbour whose last bit is set. Rounding that to a half is like rounding `x`.
fn rounded_to_odd(x: f64) -> f32 {
    let nearest = x as f32;
    if f64::from(nearest) == x || x.is_nan() {
        return nearest;
    }
    f32::from_bits((nearest.to_bits() - u32::from(f64::from(nearest).abs() > x.abs())) | 1)
}

impl From<f64> for Constant {
    fn from(x: f64) -> Constant {
        Constant::Float(Real(x))
    }
}

impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Constant::Bool(truth) => f.write_str(if *truth { "True" } else { "False" }),
            Constant::Int(n) => n.fmt(f),
            Constant::UInt(n) => n.fmt(f),
            Constant::Float(x) => write!(f, "{:?}", x.0),
            Constant::Complex(x, y) if x.0 == 0.0 => write!(f, "{:?}j", y.0),
            Constant::Complex(x, y) => write!(f, "({:?} + {:?}j)", x.0, y.0),
        }
    }
}
