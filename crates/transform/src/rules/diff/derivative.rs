//! The derivative of an expression.

use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LN_10};

use warpwright_ir::{BinaryOp, Comparison, Diagnostic, Expr, Name, Op, ReductionOp, Result};

/// A derivative; `None` is zero.
pub type Slope = Option<Expr>;

/// The derivative of `expr`, given that of each variable and element in it.
pub fn derivative(expr: &Expr, of_access: &impl Fn(&Expr) -> Result<Slope>) -> Result<Slope> {
    if expr.own_name().is_some() {
        return of_access(expr);
    }
    let (Some(op), args) = (expr.op(), expr.args()) else { return Ok(None) };
    if matches!(op, Op::Compare(_) | Op::And | Op::Or | Op::Not | Op::Binary(BinaryOp::FloorDivide))
        || matches!(op, Op::Cast(ty) if ty.is_integer())
    {
        return Ok(None);
    }
    let slopes =
        args.iter().map(|arg| derivative(arg, of_access)).collect::<Result<Vec<Slope>>>()?;
    if slopes.iter().all(Option::is_none) {
        return Ok(None);
    }
    let or_zero = |at: usize| slopes[at].clone().unwrap_or(Expr::Int(0));
    let term = |(at, slope): (usize, &Slope)| {
        let factor =
            |slope: &Expr| partial(op, args, at).map(|partial| product([partial, slope.clone()]));
        slope.as_ref().map(|slope| factor(slope).ok_or_else(|| not_differentiable(expr)))
    };
    Ok(Some(match op {
        Op::Sum => Expr::joined(Op::Sum, slopes.iter().flatten().cloned().collect()),
        Op::Neg | Op::Cast(_) => Expr::node(op.clone(), [or_zero(0)]),
        Op::Call(name) if name.as_str() == "make_complex" && args.len() == 2 => {
            Expr::node(op.clone(), [or_zero(0), or_zero(1)])
        }
        Op::If => Expr::select(args[0].clone(), or_zero(1), or_zero(2)),
        Op::Reduce(sum) if sum.op == ReductionOp::Sum => Expr::node(op.clone(), [or_zero(0)]),
        _ => Expr::joined(
            Op::Sum,
            slopes.iter().enumerate().filter_map(term).collect::<Result<_>>()?,
        ),
    }))
}

/// The derivative of `op` on `args` by the argument `at`.
fn partial(op: &Op, args: &[Expr], at: usize) -> Option<Expr> {
    let name = match op {
        Op::Product => return Some(product(args[..at].iter().chain(&args[at + 1..]).cloned())),
        Op::Binary(BinaryOp::Divide) if at == 0 => return Some(over(args[1].clone())),
        Op::Binary(BinaryOp::Divide) => return Some(-divide(args[0].clone(), square(&args[1]))),
        Op::Binary(BinaryOp::Remainder) if at == 0 => return Some(Expr::Int(1)),
        Op::Binary(BinaryOp::Power) => "power",
        Op::Call(name) => name.as_str(),
        _ => return None,
    };
    match args {
        [x] => of_function(name, x),
        [x, y] => of_pair(name, x, y, at == 0),
        [x, y, _] if name == "fma" || name == "mad" => {
            [y.clone(), x.clone(), Expr::Int(1)].into_iter().nth(at)
        }
        _ => None,
    }
}

fn of_function(name: &str, x: &Expr) -> Option<Expr> {
    let call = |name: &str| Expr::call(name, [x.clone()]);
    let root = |of: Expr| Expr::call("sqrt", [of]);
    let sum = |a: Expr, b: Expr| Expr::node(Op::Sum, [a, b]);
    Some(match name {
        "sin" => call("cos"),
        "cos" => -call("sin"),
        "tan" => over(square(&call("cos"))),
        "sinh" => call("cosh"),
        "cosh" => call("sinh"),
        "tanh" => over(square(&call("cosh"))),
        "asin" => over(root(sum(1.into(), -square(x)))),
        "acos" => -over(root(sum(1.into(), -square(x)))),
        "atan" => over(sum(1.into(), square(x))),
        "asinh" => over(root(sum(square(x), 1.into()))),
        "acosh" => over(root(sum(square(x), (-1).into()))),
        "atanh" => over(sum(1.into(), -square(x))),
        "exp" | "expm1" => call("exp"),
        "exp2" => product([Expr::float(LN_2), call(name)]),
        "exp10" => product([Expr::float(LN_10), call(name)]),
        "log" => over(x.clone()),
        "log1p" => over(sum(1.into(), x.clone())),
        "log2" => over(product([Expr::float(LN_2), x.clone()])),
        "log10" => over(product([Expr::float(LN_10), x.clone()])),
        "sqrt" => divide(Expr::float(0.5), call(name)),
        "rsqrt" => divide(product([Expr::float(-0.5), call(name)]), x.clone()),
        "cbrt" => over(product([3.into(), square(&call(name))])),
        "erf" => product([Expr::float(FRAC_2_SQRT_PI), Expr::call("exp", [-square(x)])]),
        "erfc" => -of_function("erf", x)?,
        "abs" | "fabs" => call("sign"),
        "floor" | "ceil" | "trunc" | "rint" | "round" | "sign" => Expr::Int(0),
        _ => return None,
    })
}

fn of_pair(name: &str, x: &Expr, y: &Expr, by_first: bool) -> Option<Expr> {
    let (own, other) = if by_first { (x, y) } else { (y, x) };
    let picks_first = |comparison| {
        let (first, second) = (i64::from(by_first), i64::from(!by_first));
        Expr::select(x.clone().compare(comparison, y.clone()), first.into(), second.into())
    };
    let power = |exponent| Expr::node(Op::Binary(BinaryOp::Power), [x.clone(), exponent]);
    Some(match name {
        "power" | "pow" if by_first => match y.as_int() {
            Some(0) => Expr::Int(0),
            Some(2) => product([y.clone(), x.clone()]),
            _ => product([y.clone(), power(y.clone() - Expr::Int(1))]),
        },
        "power" | "pow" => product([power(y.clone()), Expr::call("log", [x.clone()])]),
        "min" | "fmin" | "minimum" => picks_first(Comparison::LessEqual),
        "max" | "fmax" | "maximum" => picks_first(Comparison::GreaterEqual),
        "hypot" => divide(own.clone(), Expr::call(Name::new(name), [x.clone(), y.clone()])),
        "atan2" => {
            let numerator = if by_first { other.clone() } else { -other.clone() };
            divide(numerator, Expr::node(Op::Sum, [square(x), square(y)]))
        }
        _ => return None,
    })
}

fn product(factors: impl IntoIterator<Item = Expr>) -> Expr {
    let factors: Vec<Expr> = factors.into_iter().filter(|factor| *factor != Expr::Int(1)).collect();
    if factors.is_empty() { Expr::Int(1) } else { Expr::joined(Op::Product, factors) }
}

fn divide(numerator: Expr, denominator: Expr) -> Expr {
    Expr::node(Op::Binary(BinaryOp::Divide), [numerator, denominator])
}

fn over(denominator: Expr) -> Expr {
    divide(Expr::Int(1), denominator)
}

fn square(x: &Expr) -> Expr {
    Expr::node(Op::Binary(BinaryOp::Power), [x.clone(), Expr::Int(2)])
}

fn not_differentiable(expr: &Expr) -> Diagnostic {
    Diagnostic::error(format!("the derivative of `{:.200}` is not known", expr.to_string()))
}
