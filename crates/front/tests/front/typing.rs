//! The types of expressions and of variables.

use warpwright_front::{kernel, parse_expr};
use warpwright_ir::typed::{KernelScope, Literals, Value, elaborate};
use warpwright_ir::{Callables, Kernel, Result, Scalar, infer_kernel_types, require_types};

use Scalar::*;

const INPUTS: [(&str, Scalar); 7] = [
    ("b", Bool),
    ("c", Int8),
    ("k", Int32),
    ("u", UInt64),
    ("f", Float32),
    ("d", Float64),
    ("z", Complex64),
];

fn inferred(body: &str) -> Result<Kernel> {
    let mut kernel = kernel(&["{[i]: 0 <= i < n}"], body)?;
    for (name, ty) in INPUTS {
        kernel.variable_mut(name.into()).into_iter().for_each(|it| it.dtype = Some(ty.into()));
    }
    infer_kernel_types(&kernel, &Callables::default())
}

fn type_of_t(body: &str) -> Scalar {
    let kernel = inferred(body).unwrap();
    kernel.find_variable("t".into()).unwrap().dtype.unwrap().as_scalar().unwrap()
}

/// `text` as it is computed for a store to a `ty`.
fn stored(text: &str, ty: Scalar) -> Result<Value> {
    let kernel = inferred("y[i] = b + c + k + u + f + d + z")?;
    let scope = KernelScope { kernel: &kernel, callables: &Callables::default() };
    elaborate(&scope, &parse_expr(text)?, Literals::assigned_to(ty.into()))
}

#[test]
fn operands_promote() {
    for (text, ty) in [
        ("c + c", Int8),
        ("c + 1", Int32),
        ("b + b*k", Int32),
        ("k*f", Float32),
        ("k/k", Float64),
        ("2*z", Complex64),
        ("abs(z)", Float32),
        ("sqrt(k)", Float64),
        ("f if b else d", Float64),
        ("f < d", Bool),
        ("0.5*f", Float32),
        ("0.1*f", Float64),
        ("u + k", Float64),
        ("1 + 2 + u", UInt64),
        ("u & (1 << 4)", UInt64),
        ("max(u, 2*3)", UInt64),
        ("1 << 30", Int32),
        ("1 << 31", Int64),
        ("sum(i, f > 0)", Int32),
    ] {
        assert_eq!(type_of_t(&format!("<> t = {text}")), ty, "{text}");
    }
}

#[test]
fn a_float_literal_takes_the_widest_float_around_it() {
    for (text, assignee, ty) in [
        ("0.1*f", Float32, Float32),
        ("0.1*f", Float64, Float64),
        ("0.1*f", Int32, Float32),
        ("0.5*k", Int32, Float64),
        ("sqrt(2.0)*f", Int32, Float32),
        ("1.0/3.0", Float32, Float32),
    ] {
        assert_eq!(stored(text, assignee).unwrap().ty, ty.into(), "{text} in {assignee:?}");
    }
    let product = stored("0.1*d", Float32).unwrap();
    assert_eq!(product.args[0].as_constant(), Some(0.1.into()));
}

#[test]
fn integer_literals_do_not_wrap() {
    for (text, number) in
        [("1 << 40", 1 << 40), ("2**40", 1 << 40), ("100000*100000", 10i64.pow(10))]
    {
        assert_eq!(stored(text, Int64).unwrap().as_int(), Some(number), "{text}");
    }
    assert_eq!(stored("65536*65536*k", Int64).unwrap().args[0].as_int(), Some(1 << 32));
    assert_eq!(stored("2**-2", Float64).unwrap().as_constant(), Some(0.25.into()));
    assert_eq!(stored("10**20", Float64).unwrap().as_constant(), Some(1e20.into()));
}

#[test]
fn what_has_no_value_is_refused() {
    for (text, words) in [
        ("1 << 64", "fits in int64"),
        ("f & 1", "takes integers"),
        ("z < 1", "no order"),
        ("y[f]", "not an integer"),
        ("sin(f, f)", "takes 1 arguments"),
    ] {
        let error = stored(text, Float64).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_variable_holds_all_that_is_stored_in_it() {
    assert_eq!(type_of_t("<> t = c {id=a}\nt = f {dep=a}"), Float32);
    assert_eq!(type_of_t("<> t = 0 {id=a}\nt = t + d {dep=a}"), Float64);
    assert_eq!(type_of_t("t[i] = t[i] + c"), Int8);
    assert_eq!(type_of_t("<> t = s\n<> s = r\n<> r = z"), Complex64);
    assert_eq!(type_of_t("<> t = 0 {id=a}\n<> s = t*f {id=b, dep=*a}\nt = s + d {dep=b}"), Float64);
    assert_eq!(type_of_t("<> s, <> t = argmax(i, f*i, i)"), Int32);
    assert_eq!(type_of_t("<> t = n"), Int32);
}

#[test]
fn an_untyped_input_is_named() {
    let error = require_types(&inferred("<> t = x[i]\ny[i] = t*f").unwrap(), &Default::default())
        .unwrap_err();
    assert!(error.to_string().contains("the type of `x` is not known"), "{error}");
}
