//! Fortran's intrinsic functions.

use warpwright_ir::typed::Builtin;
use warpwright_ir::{BinaryOp, Constant, Diagnostic, ErrorKind, Expr, Name, Op, Result, Scalar};

use super::arithmetic::{Typed, common_type};
use super::key;
use super::symbols::Symbols;
use super::syntax::{COMPLEX_LITERAL, KIND_KEYWORD, OF_KIND};

/// Functions whose result has their arguments' type, with their names in the kernel language
/// where those differ.
const ELEMENTAL: &str = "sqrt exp log log10 sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh \
    erf erfc hypot min max gamma=tgamma log_gamma=lgamma aint=trunc anint=round conjg=conj";

/// The generic function for each of Fortran 77's specific names that is not `d` or `c` and its own.
const SPECIFIC: &str = "alog=log alog10=log10 iabs=abs amin1=min dmin1=min min0=min amax1=max dmax1=max max0=max \
    amod=mod isign=sign idim=dim dint=aint dnint=anint ifix=int idint=int idnint=nint dimag=aimag dfloat=dble";

/// The kind of a type: the bytes in a number, or in each part of a complex one.
pub(super) fn kind_of(ty: Scalar) -> i64 {
    ty.precision().unwrap_or(ty).size() as i64
}

/// The kinds that `iso_fortran_env` and `iso_c_binding` name.
pub(super) fn named_kind(name: &str) -> Option<i64> {
    match name {
        "int8" | "c_int8_t" => Some(1),
        "int16" | "c_int16_t" => Some(2),
        "int32" | "real32" | "c_int" | "c_int32_t" | "c_float" => Some(4),
        "int64" | "real64" | "c_int64_t" | "c_double" => Some(8),
        _ => None,
    }
}

fn lookup(table: &'static str, name: &str) -> Option<&'static str> {
    let mut entries =
        table.split_whitespace().map(|entry| entry.split_once('=').unwrap_or((entry, entry)));
    entries.find(|entry| entry.0 == name).map(|entry| entry.1)
}

/// The value of `name(args)`.
pub(super) fn call(symbols: &Symbols, name: Name, args: &[Expr]) -> Result<Typed> {
    let written = key(name);
    let has_prefixed_form = |rest: &&str| {
        lookup(ELEMENTAL, rest).is_some() || ["abs", "mod", "sign", "dim"].contains(rest)
    };
    let generic =
        lookup(SPECIFIC, &written).or(written.strip_prefix(['d', 'c']).filter(has_prefixed_form));
    let generic = generic.unwrap_or(&written);
    let (kind, args) = match (generic, args) {
        (_, [args @ .., last]) if last.op() == Some(&Op::Call(KIND_KEYWORD.into())) => {
            (last.args().first(), args)
        }
        (OF_KIND | "int" | "nint" | "real" | "floor" | "ceiling", [_, kind])
        | ("cmplx", [_, _, kind]) => (Some(kind), &args[..args.len() - 1]),
        _ => (None, args),
    };
    let args: Vec<Typed> = args.iter().map(|arg| symbols.value(arg)).collect::<Result<_>>()?;
    let sized = |ty: Scalar| kind.map_or(Ok(ty), |kind| symbols.with_kind(ty, kind));
    let found = match conversion(generic, &args, &sized)? {
        None if kind.is_none() => inquiry(generic, &args)
            .map(Ok)
            .or_else(|| computation(symbols, generic, &args))
            .transpose()?,
        found => found,
    };
    found.ok_or_else(|| {
        let message = format!(
            "`{name}` is neither an array nor an intrinsic function that takes these arguments"
        );
        Diagnostic::new(ErrorKind::MissingDefinition, message)
    })
}

/// `sized` gives a type the kind that the call asks for.
fn conversion(
    name: &str,
    args: &[Typed],
    sized: &impl Fn(Scalar) -> Result<Scalar>,
) -> Result<Option<Typed>> {
    let real_part = |x: &Typed| match x.ty.filter(|ty| ty.is_complex()) {
        Some(ty) => Typed::call("real", vec![x.clone()], ty.precision()),
        None => Ok(x.clone()),
    };
    let rounded = |function, x: &Typed| {
        Ok(Typed::call(function, vec![x.clone()], x.ty)?.converted(sized(Scalar::Int32)?))
    };
    let complex = |ty: Scalar, parts: [&Typed; 2]| {
        let parts = parts.map(|part| part.clone().converted(ty.precision().unwrap_or(ty)));
        Typed::call(Builtin::MakeComplex.name(), parts.into(), Some(ty))
    };
    let value = match (name, args) {
        (OF_KIND, [x]) => Ok(x.clone().converted(sized(x.ty.unwrap_or(Scalar::Int32))?)),
        ("int", [x]) => Ok(real_part(x)?.converted(sized(Scalar::Int32)?)),
        ("real" | "float" | "sngl", [x]) => {
            let own = x.ty.filter(|ty| ty.is_complex()).and_then(Scalar::precision);
            Ok(real_part(x)?.converted(sized(own.unwrap_or(Scalar::Float32))?))
        }
        ("dble", [x]) => Ok(real_part(x)?.converted(Scalar::Float64)),
        ("nint", [x]) => rounded("round", x),
        ("floor", [x]) => rounded("floor", x),
        ("ceiling", [x]) => rounded("ceil", x),
        ("cmplx", [x]) => Ok(x.clone().converted(sized(Scalar::Complex64)?)),
        ("cmplx", [x, y]) => complex(sized(Scalar::Complex64)?, [x, y]),
        ("dcmplx", [x]) => Ok(x.clone().converted(Scalar::Complex128)),
        ("dcmplx", [x, y]) => complex(Scalar::Complex128, [x, y]),
        (COMPLEX_LITERAL, [x, y]) if common_type(args) == Some(Scalar::Float64) => {
            complex(Scalar::Complex128, [x, y])
        }
        (COMPLEX_LITERAL, [x, y]) => complex(Scalar::Complex64, [x, y]),
        _ => return Ok(None),
    };
    value.map(Some)
}

/// The functions whose value is known without running anything.
fn inquiry(name: &str, args: &[Typed]) -> Option<Typed> {
    let ty = args.first()?.ty?;
    let whole = |value| Some(Typed::literal(&Expr::Int(value)));
    let real = |single: f32, double: f64| match ty {
        Scalar::Float32 => Some(Typed::constant(ty, f64::from(single).into())),
        Scalar::Float64 => Some(Typed::constant(ty, double.into())),
        _ => None,
    };
    let smallest_kind = |limits: &[(i64, i64)], wanted: &Typed| {
        let wanted = wanted.expr.as_int()?;
        limits.iter().find(|(_, most)| wanted <= *most).map(|(kind, _)| *kind)
    };
    let real_kind = |digits| smallest_kind(&[(4, 6), (8, 15)], digits);
    match (name, args) {
        ("kind", [_]) => whole(kind_of(ty)),
        ("selected_int_kind", [digits]) => {
            whole(smallest_kind(&[(1, 2), (2, 4), (4, 9), (8, 18)], digits)?)
        }
        ("selected_real_kind", [digits]) => whole(real_kind(digits)?),
        ("selected_real_kind", [digits, range]) => {
            whole(real_kind(digits)?.max(smallest_kind(&[(4, 37), (8, 307)], range)?))
        }
        ("huge", [_]) if ty.is_integer() => {
            Some(Typed::constant(ty, Constant::Int(ty.limits()?.1 as i64)))
        }
        ("huge", [_]) => real(f32::MAX, f64::MAX),
        ("tiny", [_]) => real(f32::MIN_POSITIVE, f64::MIN_POSITIVE),
        ("epsilon", [_]) => real(f32::EPSILON, f64::EPSILON),
        _ => None,
    }
}

fn computation(symbols: &Symbols, name: &str, args: &[Typed]) -> Option<Result<Typed>> {
    let ty = common_type(args);
    let is_real = ty.is_some_and(Scalar::is_float);
    let part = ty.map(|ty| ty.precision().unwrap_or(ty));
    let call = |function, ty| Typed::call(function, args.to_vec(), ty);
    let binary = |op| Typed::node(Op::Binary(op), args.to_vec(), ty);
    Some(match (name, args) {
        ("abs", [_]) => call("abs", part),
        ("aimag", [_]) => call("imag", part),
        ("mod", [_, _]) if is_real => call("fmod", ty),
        ("mod", [x, y]) => symbols.truncated(BinaryOp::Remainder, x.clone(), y.clone()),
        ("modulo", [_, _]) => binary(BinaryOp::Remainder),
        ("sign", [_, _]) if is_real => call("copysign", ty),
        ("sign", [x, y]) => with_sign(x, y),
        ("dim", [x, y]) => {
            Typed::node(Op::Sum, vec![x.clone(), y.clone().negated()], ty).and_then(|difference| {
                Typed::call("max", vec![difference, Typed::literal(&Expr::Int(0))], ty)
            })
        }
        ("merge", [then, otherwise, condition]) => {
            Typed::select(condition.clone(), then.clone(), otherwise.clone())
        }
        ("iand", [_, _]) => binary(BinaryOp::BitAnd),
        ("ior", [_, _]) => binary(BinaryOp::BitOr),
        ("ieor", [_, _]) => binary(BinaryOp::BitXor),
        ("shiftl", [_, _]) => binary(BinaryOp::ShiftLeft),
        ("shifta", [_, _]) => binary(BinaryOp::ShiftRight),
        ("not", [_]) => Typed::node(Op::BitNot, args.to_vec(), ty),
        _ => {
            let function = lookup(ELEMENTAL, name)?;
            let takes_many = matches!(function, "min" | "max") && args.len() > 2;
            (takes_many || Builtin::from_name(function)?.arity() == args.len())
                .then(|| call(function, ty))?
        }
    })
}

/// The size of the integer `size`, with the sign of `sign`.
fn with_sign(size: &Typed, sign: &Typed) -> Result<Typed> {
    let size = Typed::call("abs", vec![size.clone()], size.ty)?;
    Typed::select(sign.clone().sign_test()?, size.clone(), size.negated())
}
