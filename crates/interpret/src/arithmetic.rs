//! The operators on numbers, as numpy computes them.
//!
//! Each works in the widest type of its kind and rounds to `ty`. For `float32` that gives the
//! correctly rounded sum, product and quotient, since a `float64` has more than twice its digits.

use num_complex::Complex64;
use warpwright_ir::{BinaryOp, Comparison, Constant, Real, Scalar};

/// A number in the form that computing takes.
#[derive(Clone, Copy)]
pub(crate) enum Wide {
    Whole(i128),
    Float(f64),
    Complex(Complex64),
}

use Wide::{Complex, Float, Whole};

impl Wide {
    pub fn of(number: Constant) -> Wide {
        match number {
            Constant::Bool(truth) => Whole(truth.into()),
            Constant::Int(n) => Whole(n.into()),
            Constant::UInt(n) => Whole(n.into()),
            Constant::Float(x) => Float(x.0),
            Constant::Complex(..) => Complex(complex(number)),
        }
    }

    pub fn rounded(self, ty: Scalar) -> Constant {
        let number = match self {
            Whole(n) => Constant::Int(n as i64),
            Float(x) => x.into(),
            Complex(z) => Constant::Complex(Real(z.re), Real(z.im)),
        };
        number.convert(ty)
    }
}

pub(crate) fn complex(number: Constant) -> Complex64 {
    let (real, imaginary) = number.as_complex();
    Complex64::new(real, imaginary)
}

pub(crate) fn add(ty: Scalar, a: Constant, b: Constant) -> Constant {
    match (Wide::of(a), Wide::of(b)) {
        (Whole(a), Whole(b)) => Whole(a + b),
        (Float(a), Float(b)) => Float(a + b),
        _ => Complex(complex(a) + complex(b)),
    }
    .rounded(ty)
}

pub(crate) fn multiply(ty: Scalar, a: Constant, b: Constant) -> Constant {
    match (Wide::of(a), Wide::of(b)) {
        (Whole(a), Whole(b)) => Whole(a.wrapping_mul(b)),
        (Float(a), Float(b)) => Float(a * b),
        _ => Complex(complex(a) * complex(b)),
    }
    .rounded(ty)
}

pub(crate) fn negate(ty: Scalar, a: Constant) -> Constant {
    match Wide::of(a) {
        Whole(a) => Whole(-a),
        Float(a) => Float(-a),
        Complex(a) => Complex(-a),
    }
    .rounded(ty)
}

pub(crate) fn compare(comparison: Comparison, a: Constant, b: Constant) -> bool {
    match (Wide::of(a), Wide::of(b)) {
        (Whole(a), Whole(b)) => comparison.holds(a, b),
        (Float(a), Float(b)) => comparison.holds(a, b),
        _ => (complex(a) == complex(b)) == (comparison == Comparison::Equal),
    }
}

pub(crate) fn binary(op: BinaryOp, ty: Scalar, a: Constant, b: Constant) -> Constant {
    match (Wide::of(a), Wide::of(b)) {
        (Whole(a), Whole(b)) => Whole(on_integers(op, a, b, 8 * ty.size() as i128)),
        (Float(a), Float(b)) => Float(match op {
            BinaryOp::FloorDivide => floor_quotient(ty, a, b),
            BinaryOp::Remainder => remainder(a, b),
            BinaryOp::Power => a.powf(b),
            _ => a / b,
        }),
        _ if op == BinaryOp::Power => Complex(complex_power(complex(a), complex(b))),
        _ => Complex(complex_quotient(complex(a), complex(b))),
    }
    .rounded(ty)
}

fn on_integers(op: BinaryOp, a: i128, b: i128, bits: i128) -> i128 {
    let floor = || a / b - i128::from(a % b != 0 && (a < 0) != (b < 0));
    let shift = if (0..bits).contains(&b) { b } else { bits };
    match op {
        BinaryOp::Divide | BinaryOp::FloorDivide | BinaryOp::Remainder if b == 0 => 0,
        BinaryOp::Divide | BinaryOp::FloorDivide => floor(),
        BinaryOp::Remainder => a - b * floor(),
        BinaryOp::Power => integer_power(a, b),
        BinaryOp::ShiftLeft => a << shift,
        BinaryOp::ShiftRight => a >> shift,
        BinaryOp::BitAnd => a & b,
        BinaryOp::BitOr => a | b,
        BinaryOp::BitXor => a ^ b,
    }
}

/// numpy refuses a negative exponent. Here it gives the real power, truncated.
fn integer_power(mut base: i128, exponent: i128) -> i128 {
    if exponent < 0 && base.abs() != 1 {
        return 0;
    }
    let (mut power, mut rest) = (1_i128, exponent.abs());
    while rest > 0 {
        power = if rest % 2 == 1 { power.wrapping_mul(base) } else { power };
        base = base.wrapping_mul(base);
        rest /= 2;
    }
    power
}

fn remainder(a: f64, b: f64) -> f64 {
    match a % b {
        0.0 => 0.0_f64.copysign(b),
        rest if (rest < 0.0) != (b < 0.0) => rest + b,
        rest => rest,
    }
}

/// The quotient that goes with [`remainder`], which `floor(a / b)` is not when the division rounds up.
fn floor_quotient(ty: Scalar, a: f64, b: f64) -> f64 {
    if b == 0.0 {
        return a / b;
    }
    let round = |x: f64| Float(x).rounded(ty.widened()).as_complex().0;
    let rest = a % b;
    let quotient =
        round(round(round(a - rest) / b) - f64::from(rest != 0.0 && (rest < 0.0) != (b < 0.0)));
    if quotient == 0.0 {
        return 0.0_f64.copysign(a / b);
    }
    quotient.floor() + f64::from(quotient - quotient.floor() > 0.5)
}

/// Smith's method, which avoids the overflow of `|b|²`.
fn complex_quotient(a: Complex64, b: Complex64) -> Complex64 {
    if b.re == 0.0 && b.im == 0.0 {
        a / 0.0
    } else if b.re.abs() >= b.im.abs() {
        let ratio = b.im / b.re;
        Complex64::new(a.re + a.im * ratio, a.im - a.re * ratio) / (b.re + b.im * ratio)
    } else {
        let ratio = b.re / b.im;
        Complex64::new(a.re * ratio + a.im, a.im * ratio - a.re) / (b.re * ratio + b.im)
    }
}

fn complex_power(a: Complex64, b: Complex64) -> Complex64 {
    if b == Complex64::ZERO {
        Complex64::ONE
    } else if a == Complex64::ZERO {
        if b.re > 0.0 { a } else { Complex64::new(f64::NAN, f64::NAN) }
    } else {
        (b * a.ln()).exp()
    }
}
