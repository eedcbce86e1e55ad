//! The functions and constants that every target has.

use std::f64::consts;

use super::Value;
use crate::{Constant, Scalar, Type};

/// How a function's types follow from its arguments, which first promote to one type.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    /// Real floats; integers become `float64`.
    Real,
    /// Real or complex floats; integers become `float64`.
    Analytic,
    /// Integers or real floats.
    Ordered,
    /// Any number.
    Number,
    /// Any number; a complex one gives a real result.
    Part,
    /// Scalar real floats, as the parts of a complex number; integers become `float64`.
    Parts,
    /// Real or complex floats; the result is `bool`.
    Test,
    /// Vectors of real floats; the result is a scalar.
    Dot,
    /// An `int32` order and a real float.
    Bessel,
    /// Two `int32`s and any scalar: the value in the lane whose number differs by the bits of the
    /// first, among as many neighbouring lanes as the second. Only preparing can spell it.
    Shuffle,
}

macro_rules! builtins {
    ($($class:ident $arity:literal: $($variant:ident $name:literal)+;)+) => {
        /// A built-in function. It gives numpy's result where numpy has it, or else C's: `min` and
        /// `max` pass a NaN on, `fmin` and `fmax` skip it, and `round` takes halves away from zero.
        /// `tf32` rounds a `float32` to the nearest one with 11 significant bits.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[allow(missing_docs)]
        pub enum Builtin { $($($variant,)+)+ }

        impl Builtin {
            /// Every built-in function.
            pub const ALL: &[Builtin] = &[$($(Builtin::$variant,)+)+];

            /// Its name in the kernel language.
            pub fn name(self) -> &'static str {
                match self { $($(Builtin::$variant => $name,)+)+ }
            }

            /// The function called `name`.
            pub fn from_name(name: &str) -> Option<Builtin> {
                match name {
                    $($($name => Some(Builtin::$variant),)+)+
                    "pow" => Some(Builtin::Pow),
                    "minimum" => Some(Builtin::Min),
                    "maximum" => Some(Builtin::Max),
                    "mad" => Some(Builtin::Fma),
                    _ => None,
                }
            }

            /// How many arguments it takes.
            pub fn arity(self) -> usize {
                match self { $($(Builtin::$variant)|+ => $arity,)+ }
            }

            fn class(self) -> Class {
                match self { $($(Builtin::$variant)|+ => Class::$class,)+ }
            }
        }
    };
}

builtins! {
    Analytic 1: Sqrt "sqrt" Exp "exp" Log "log" Sin "sin" Cos "cos" Tan "tan" Sinh "sinh" Cosh "cosh" Tanh "tanh";
    Real 1: Asin "asin" Acos "acos" Atan "atan" Asinh "asinh" Acosh "acosh" Atanh "atanh" Rsqrt "rsqrt" Cbrt "cbrt"
        Exp2 "exp2" Exp10 "exp10" Expm1 "expm1" Log2 "log2" Log10 "log10" Log1p "log1p" Erf "erf" Erfc "erfc"
        Tgamma "tgamma" Lgamma "lgamma" Floor "floor" Ceil "ceil" Trunc "trunc" Rint "rint" Round "round" Fabs "fabs";
    Real 2: Atan2 "atan2" Hypot "hypot" Copysign "copysign" Fmod "fmod" Fmin "fmin" Fmax "fmax" Fdim "fdim"
        Nextafter "nextafter";
    Real 3: Fma "fma";
    Real 1: Tf32 "tf32";
    Analytic 2: Pow "power";
    Ordered 1: Sign "sign";
    Ordered 2: Min "min" Max "max";
    Ordered 3: Clamp "clamp";
    Number 1: Conj "conj";
    Part 1: Abs "abs" Real "real" Imag "imag";
    Parts 2: MakeComplex "make_complex";
    Test 1: IsNan "isnan" IsInf "isinf" IsFinite "isfinite";
    Dot 2: Dot "dot";
    Bessel 2: BesselJn "bessel_jn" BesselYn "bessel_yn";
    Shuffle 3: ShuffleXor "shuffle.xor";
}

impl Builtin {
    /// The operands' and the result's type for arguments that promote to `common`, if it takes those.
    pub(super) fn types(self, common: Type) -> Option<(Type, Type)> {
        let element = common.element()?;
        let float = if element.precision().is_some() {
            common
        } else {
            common.with_element(Scalar::Float64)
        };
        let number =
            if element == Scalar::Bool { common.with_element(Scalar::Int32) } else { common };
        match self.class() {
            _ if self == Builtin::Tf32 && element != Scalar::Float32 => None,
            _ if self == Builtin::Nextafter && element.is_half() => None,
            Class::Real | Class::Ordered | Class::Dot | Class::Bessel if element.is_complex() => {
                None
            }
            Class::Real | Class::Analytic | Class::Bessel => Some((float, float)),
            Class::Ordered | Class::Number => Some((number, number)),
            Class::Part => {
                Some((number, element.precision().map_or(number, |real| common.with_element(real))))
            }
            Class::Parts => {
                let real = float.as_scalar().filter(|ty| !ty.is_complex())?.widened();
                Some((real.into(), real.promote(Scalar::Complex64).into()))
            }
            Class::Test => common.as_scalar().map(|_| (float, Type::BOOL)),
            Class::Shuffle => common.as_scalar().map(|_| (common, common)),
            Class::Dot => {
                matches!(common, Type::Vector(..)).then_some((float, float.element()?.into()))
            }
        }
    }

    /// How many of its first operands are `int32`s that take no part in promotion.
    pub(super) fn leading_integers(self) -> usize {
        match self.class() {
            Class::Bessel => 1,
            Class::Shuffle => 2,
            _ => 0,
        }
    }
}

/// The value of a constant that C and OpenCL know by name, such as `M_PI` or `INT_MAX`.
pub fn named_constant(name: &str) -> Option<Value> {
    use Scalar::*;
    let float = |ty, x: f64| Some(Value::constant(ty, x.into()));
    if let Some(name) = name.strip_prefix("M_") {
        let (name, ty) = name.strip_suffix("_F").map_or((name, Float64), |name| (name, Float32));
        let known = [
            ("E", consts::E),
            ("LOG2E", consts::LOG2_E),
            ("LOG10E", consts::LOG10_E),
            ("LN2", consts::LN_2),
            ("LN10", consts::LN_10),
            ("PI", consts::PI),
            ("PI_2", consts::FRAC_PI_2),
            ("PI_4", consts::FRAC_PI_4),
            ("1_PI", consts::FRAC_1_PI),
            ("2_PI", consts::FRAC_2_PI),
            ("2_SQRTPI", consts::FRAC_2_SQRT_PI),
            ("SQRT2", consts::SQRT_2),
            ("SQRT1_2", consts::FRAC_1_SQRT_2),
        ];
        return float(ty, known.iter().find(|(known, _)| *known == name)?.1);
    }
    match name {
        "NAN" => float(Float32, f64::NAN),
        "INFINITY" | "HUGE_VALF" => float(Float32, f64::INFINITY),
        "HUGE_VAL" => float(Float64, f64::INFINITY),
        "FLT_MAX" | "MAXFLOAT" => float(Float32, f32::MAX.into()),
        "FLT_MIN" => float(Float32, f32::MIN_POSITIVE.into()),
        "FLT_EPSILON" => float(Float32, f32::EPSILON.into()),
        "DBL_MAX" => float(Float64, f64::MAX),
        "DBL_MIN" => float(Float64, f64::MIN_POSITIVE),
        "DBL_EPSILON" => float(Float64, f64::EPSILON),
        "FLT_DIG" => Some(Value::integer(Int32, f32::DIGITS.into())),
        "DBL_DIG" => Some(Value::integer(Int32, f64::DIGITS.into())),
        "FLT_MANT_DIG" => Some(Value::integer(Int32, f32::MANTISSA_DIGITS.into())),
        "DBL_MANT_DIG" => Some(Value::integer(Int32, f64::MANTISSA_DIGITS.into())),
        "INT_MAX" => Some(Value::integer(Int32, i32::MAX.into())),
        "INT_MIN" => Some(Value::integer(Int32, i32::MIN.into())),
        "UINT_MAX" => Some(Value::integer(UInt32, u32::MAX.into())),
        "LONG_MAX" => Some(Value::integer(Int64, i64::MAX)),
        "LONG_MIN" => Some(Value::integer(Int64, i64::MIN)),
        "ULONG_MAX" => Some(Value::constant(UInt64, Constant::UInt(u64::MAX))),
        _ => None,
    }
}
