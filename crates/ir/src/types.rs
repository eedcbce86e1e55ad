//! The types of values, and how they promote.

use std::fmt;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Deserializer, Serialize};

use crate::Name;

/// A number or a truth value. The names are numpy's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Scalar {
    Bool,
    Int8,
    UInt8,
    Int16,
    UInt16,
    Int32,
    UInt32,
    Int64,
    UInt64,
    Float16,
    BFloat16,
    Float32,
    Float64,
    Complex64,
    Complex128,
}

use Scalar::*;

impl Scalar {
    /// Every scalar type, narrow ones first.
    pub const ALL: [Scalar; 15] = [
        Bool, Int8, UInt8, Int16, UInt16, Int32, UInt32, Int64, UInt64, Float16, BFloat16, Float32,
        Float64, Complex64, Complex128,
    ];

    /// numpy's name.
    pub fn name(self) -> &'static str {
        const NAMES: [&str; 15] = [
            "bool",
            "int8",
            "uint8",
            "int16",
            "uint16",
            "int32",
            "uint32",
            "int64",
            "uint64",
            "float16",
            "bfloat16",
            "float32",
            "float64",
            "complex64",
            "complex128",
        ];
        NAMES[self as usize]
    }

    /// The type with this numpy name.
    pub fn from_name(name: &str) -> Option<Scalar> {
        let name = match name {
            "bool_" | "b1" => "bool",
            "i1" => "int8",
            "u1" => "uint8",
            "i2" => "int16",
            "u2" => "uint16",
            "intc" | "i4" => "int32",
            "u4" => "uint32",
            "int" | "int_" | "intp" | "i8" => "int64",
            "u8" => "uint64",
            "f2" => "float16",
            "single" | "f4" => "float32",
            "float" | "double" | "f8" => "float64",
            "c8" => "complex64",
            "complex" | "c16" => "complex128",
            name => name,
        };
        Scalar::ALL.into_iter().find(|scalar| scalar.name() == name)
    }

    /// The size in bytes.
    pub fn size(self) -> usize {
        match self {
            Bool | Int8 | UInt8 => 1,
            Int16 | UInt16 | Float16 | BFloat16 => 2,
            Int32 | UInt32 | Float32 => 4,
            Int64 | UInt64 | Float64 | Complex64 => 8,
            Complex128 => 16,
        }
    }

    /// Whether it is a signed or unsigned integer.
    pub fn is_integer(self) -> bool {
        (Int8..=UInt64).contains(&self)
    }

    /// Whether it is an unsigned integer.
    pub fn is_unsigned(self) -> bool {
        matches!(self, UInt8 | UInt16 | UInt32 | UInt64)
    }

    /// Whether it is a real floating-point type.
    pub fn is_float(self) -> bool {
        matches!(self, Float16 | BFloat16 | Float32 | Float64)
    }

    /// Whether it is a float of 16 bits.
    pub fn is_half(self) -> bool {
        matches!(self, Float16 | BFloat16)
    }

    /// The type in which it is computed and summed: `float32` for a half, or else itself.
    pub fn widened(self) -> Scalar {
        if self.is_half() { Float32 } else { self }
    }

    /// Whether it is complex.
    pub fn is_complex(self) -> bool {
        matches!(self, Complex64 | Complex128)
    }

    /// The float type that a real or complex float is made of.
    pub fn precision(self) -> Option<Scalar> {
        match self {
            Float16 | BFloat16 => Some(self),
            Float32 | Complex64 => Some(Float32),
            Float64 | Complex128 => Some(Float64),
            _ => None,
        }
    }

    /// The least and greatest value of an integer type or `bool`.
    pub fn limits(self) -> Option<(i128, i128)> {
        let bits = 8 * self.size();
        match self {
            Bool => Some((0, 1)),
            _ if self.is_unsigned() => Some((0, (1 << bits) - 1)),
            _ if self.is_integer() => Some((-(1 << (bits - 1)), (1 << (bits - 1)) - 1)),
            _ => None,
        }
    }

    /// The type of an operation on both: numpy's for arrays, but `int32` with a float of at most 32
    /// bits is `float32`.
    pub fn promote(self, other: Scalar) -> Scalar {
        let (low, high) = (self.min(other), self.max(other));
        if low == high {
            return high;
        }
        if (low, high.widened()) == (Int32, Float32) {
            return Float32;
        }
        let holds_both = |wide: &Scalar| wide.holds(low) && wide.holds(high);
        Scalar::ALL.into_iter().find(holds_both).unwrap_or(Complex128)
    }

    /// numpy's safe casting.
    fn holds(self, other: Scalar) -> bool {
        match (self.limits(), other.limits()) {
            (Some(own), Some(others)) => own.0 <= others.0 && others.1 <= own.1,
            (Some(_), None) => false,
            (None, Some(_)) if self.is_half() => other.size() == 1,
            (None, None) if self.is_half() => self == other,
            (None, Some(_)) => other.size() <= 2 || self.precision() == Some(Float64),
            (None, None) => {
                self.precision() >= other.precision() && (self.is_complex() || !other.is_complex())
            }
        }
    }
}

/// The type of a value or of an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Type {
    /// One number.
    Scalar(Scalar),
    /// A short vector of 2, 3, 4, 8 or 16 numbers. Three take the room of four.
    Vector(Scalar, u8),
    /// A C struct.
    Struct(#[serde(deserialize_with = "interned")] StructRef),
    /// A C type of which only the name is known. It can be passed on, but not computed with.
    Opaque(Name),
}

type StructRef = &'static StructType;

/// The layout of a C struct.
#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StructType {
    /// Its name in generated code.
    pub name: Name,
    /// Its members, by rising offset.
    pub fields: Vec<Field>,
    /// Its size in bytes, padding included.
    pub size: usize,
}

/// A member of a struct.
#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Field {
    /// Its name.
    pub name: Name,
    /// Its type.
    pub ty: Type,
    /// Its distance from the struct's start, in bytes.
    pub offset: usize,
}

impl StructType {
    /// The type with this layout.
    pub fn intern(self) -> &'static StructType {
        static KNOWN: Mutex<Vec<&'static StructType>> = Mutex::new(Vec::new());
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        known.iter().copied().find(|other| **other == self).unwrap_or_else(|| {
            let leaked = &*Box::leak(Box::new(self));
            known.push(leaked);
            leaked
        })
    }
}

fn interned<'de, D: Deserializer<'de>>(deserializer: D) -> Result<StructRef, D::Error> {
    StructType::deserialize(deserializer).map(StructType::intern)
}

impl Type {
    /// The type of a condition.
    pub const BOOL: Type = Type::Scalar(Bool);

    /// The scalar type, unless this is a vector, struct or opaque.
    pub fn as_scalar(self) -> Option<Scalar> {
        if let Type::Scalar(scalar) = self { Some(scalar) } else { None }
    }

    /// The type of a scalar, or of a vector's lanes.
    pub fn element(self) -> Option<Scalar> {
        match self {
            Type::Scalar(scalar) | Type::Vector(scalar, _) => Some(scalar),
            Type::Struct(_) | Type::Opaque(_) => None,
        }
    }

    /// A vector as long as this one, or else a scalar, of `element`.
    pub fn with_element(self, element: Scalar) -> Type {
        if let Type::Vector(_, lanes) = self {
            Type::Vector(element, lanes)
        } else {
            element.into()
        }
    }

    /// Whether it is a scalar integer.
    pub fn is_integer(self) -> bool {
        self.as_scalar().is_some_and(Scalar::is_integer)
    }

    /// The size in bytes, unless it is opaque.
    pub fn size(self) -> Option<usize> {
        match self {
            Type::Scalar(scalar) => Some(scalar.size()),
            Type::Vector(scalar, lanes) => {
                Some(scalar.size() * usize::from(lanes).next_power_of_two())
            }
            Type::Struct(layout) => Some(layout.size),
            Type::Opaque(_) => None,
        }
    }

    /// The type of an operation on both, if they can meet.
    pub fn promote(self, other: Type) -> Option<Type> {
        match (self, other) {
            _ if self == other => Some(self),
            (Type::Scalar(a), Type::Scalar(b)) => Some(a.promote(b).into()),
            (vector @ Type::Vector(a, _), Type::Scalar(b))
            | (Type::Scalar(b), vector @ Type::Vector(a, _)) => {
                // As in OpenCL, a scalar of the lanes' kind converts to their type.
                let widens = b.precision().is_some() && a.precision().is_none();
                (!b.is_complex())
                    .then(|| vector.with_element(if widens { a.promote(b) } else { a }))
            }
            (Type::Vector(a, n), Type::Vector(b, m)) if n == m => {
                Some(Type::Vector(a.promote(b), n))
            }
            _ => None,
        }
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Type {
        Type::Scalar(scalar)
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Scalar(scalar) => scalar.fmt(f),
            Type::Vector(scalar, lanes) => write!(f, "{scalar}x{lanes}"),
            Type::Struct(layout) => layout.name.fmt(f),
            Type::Opaque(name) => name.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn promotion_is_numpys_but_for_int32_with_float32() {
        for (a, b, promoted) in [
            (Bool, Int8, Int8),
            (Int8, UInt8, Int16),
            (UInt32, Int32, Int64),
            (UInt64, Int8, Float64),
            (UInt8, Float16, Float16),
            (Int8, BFloat16, BFloat16),
            (Int16, Float16, Float32),
            (Int32, BFloat16, Float32),
            (Int64, Float16, Float64),
            (Float16, BFloat16, Float32),
            (Float16, Complex64, Complex64),
            (UInt16, Float32, Float32),
            (Int32, Float32, Float32),
            (UInt32, Float32, Float64),
            (Int64, Float32, Float64),
            (Float32, Complex64, Complex64),
            (Int32, Complex64, Complex128),
            (Float64, Complex64, Complex128),
        ] {
            assert_eq!((a.promote(b), b.promote(a)), (promoted, promoted), "{a} with {b}");
        }
    }
}
