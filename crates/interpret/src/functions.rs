//! The built-in functions on numbers.

use num_complex::Complex64;
use warpwright_ir::typed::Builtin::{self, *};
use warpwright_ir::{Comparison, Constant, Scalar};

use crate::arithmetic::Wide::{self, Complex, Float, Whole};
use crate::arithmetic::compare;

/// `builtin(args)` as a `ty`, or `None` if it does not take such numbers.
pub(crate) fn apply(builtin: Builtin, ty: Scalar, args: &[Constant]) -> Option<Constant> {
    let real = |position: usize| args[position].as_complex().0;
    let single = |position: usize| real(position) as f32;
    let order = || real(0) as i32;
    let result = match (builtin, Wide::of(args[0])) {
        (Min | Max, _) => return Some(extreme(builtin, args[0], args[1])),
        (Clamp, _) => return Some(extreme(Min, extreme(Max, args[0], args[1]), args[2])),
        (MakeComplex, _) => Complex(Complex64::new(real(0), real(1))),
        (BesselJn, _) => Float(libm::jn(order(), real(1))),
        (BesselYn, _) => Float(libm::yn(order(), real(1))),
        (Fma, _) if ty == Scalar::Float32 => Float(single(0).mul_add(single(1), single(2)).into()),
        (Fma, _) => Float(real(0).mul_add(real(1), real(2))),
        (Nextafter, _) if ty == Scalar::Float32 => {
            Float(libm::nextafterf(single(0), single(1)).into())
        }
        (_, Whole(n)) => Whole(of_integer(builtin, n)?),
        (_, Float(x)) if args.len() == 2 => Float(of_two_reals(builtin, x, real(1))?),
        (_, Float(x)) => Float(of_real(builtin, x)?),
        (_, Complex(z)) => of_complex(builtin, z)?,
    };
    Some(result.rounded(ty))
}

/// The `Min` or `Max` of two numbers. A NaN wins.
pub(crate) fn extreme(which: Builtin, a: Constant, b: Constant) -> Constant {
    if beats(which, b, a) { b } else { a }
}

/// Whether `a` is strictly nearer to the `Min` or `Max` than `b`, counting a NaN as nearest.
pub(crate) fn beats(which: Builtin, a: Constant, b: Constant) -> bool {
    let is_nan = |number: Constant| number.as_complex().0.is_nan();
    let nearer = if which == Min { Comparison::Less } else { Comparison::Greater };
    compare(nearer, a, b) || (is_nan(a) && !is_nan(b))
}

fn of_integer(builtin: Builtin, n: i128) -> Option<i128> {
    match builtin {
        Abs => Some(n.abs()),
        Sign => Some(n.signum()),
        Conj | Real => Some(n),
        Imag => Some(0),
        _ => None,
    }
}

fn of_real(builtin: Builtin, x: f64) -> Option<f64> {
    Some(match builtin {
        Sqrt => x.sqrt(),
        Rsqrt => x.sqrt().recip(),
        Cbrt => x.cbrt(),
        Exp => x.exp(),
        Exp2 => x.exp2(),
        Exp10 => libm::exp10(x),
        Expm1 => x.exp_m1(),
        Log => x.ln(),
        Log2 => x.log2(),
        Log10 => x.log10(),
        Log1p => x.ln_1p(),
        Sin => x.sin(),
        Cos => x.cos(),
        Tan => x.tan(),
        Sinh => x.sinh(),
        Cosh => x.cosh(),
        Tanh => x.tanh(),
        Asin => x.asin(),
        Acos => x.acos(),
        Atan => x.atan(),
        Asinh => libm::asinh(x),
        Acosh => libm::acosh(x),
        Atanh => libm::atanh(x),
        Erf => libm::erf(x),
        Erfc => libm::erfc(x),
        Tgamma => libm::tgamma(x),
        Lgamma => libm::lgamma(x),
        Floor => x.floor(),
        Ceil => x.ceil(),
        Trunc => x.trunc(),
        Rint => x.round_ties_even(),
        Round => x.round(),
        Tf32 => tf32(x as f32).into(),
        Abs | Fabs => x.abs(),
        Sign if x == 0.0 => 0.0,
        Sign => x.signum(),
        Conj | Real => x,
        Imag => 0.0,
        IsNan => x.is_nan().into(),
        IsInf => x.is_infinite().into(),
        IsFinite => x.is_finite().into(),
        _ => return None,
    })
}

/// `x` without its last 13 bits, rounded to the nearest and to even.
fn tf32(x: f32) -> f32 {
    let bits = x.to_bits();
    if x.is_nan() { f32::NAN } else { f32::from_bits((bits + 0xfff + (bits >> 13 & 1)) & !0x1fff) }
}

fn of_two_reals(builtin: Builtin, x: f64, y: f64) -> Option<f64> {
    Some(match builtin {
        Atan2 => x.atan2(y),
        Hypot => x.hypot(y),
        Copysign => x.copysign(y),
        Fmod => x % y,
        Fmin => x.min(y),
        Fmax => x.max(y),
        Fdim => libm::fdim(x, y),
        Nextafter => libm::nextafter(x, y),
        _ => return None,
    })
}

fn of_complex(builtin: Builtin, z: Complex64) -> Option<Wide> {
    Some(match builtin {
        Sqrt => Complex(z.sqrt()),
        Exp => Complex(z.exp()),
        Log => Complex(z.ln()),
        Sin => Complex(z.sin()),
        Cos => Complex(z.cos()),
        Tan => Complex(-Complex64::I * complex_tanh(Complex64::I * z)),
        Sinh => Complex(z.sinh()),
        Cosh => Complex(z.cosh()),
        Tanh => Complex(complex_tanh(z)),
        Conj => Complex(z.conj()),
        Abs => Float(z.norm()),
        Real => Float(z.re),
        Imag => Float(z.im),
        IsNan => Whole(z.is_nan().into()),
        IsInf => Whole((z.re.is_infinite() || z.im.is_infinite()).into()),
        IsFinite => Whole(z.is_finite().into()),
        _ => return None,
    })
}

/// The usual quotient overflows long after it has reached ±1.
fn complex_tanh(z: Complex64) -> Complex64 {
    if z.re.abs() > 300.0 { z.re.signum().into() } else { z.tanh() }
}
