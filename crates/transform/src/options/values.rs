//! Expressions and types as options.

use std::ops::Deref;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use warpwright_front::{parse_expr, parse_type};
use warpwright_ir::{Constant, Diagnostic, Expr, Result, Scalar, Type};

/// An expression, from text or a number.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "GivenFormula", into = "GivenFormula")]
pub struct Formula(pub Expr);

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "expected an expression or a number")]
enum GivenFormula {
    Truth(bool),
    Whole(i64),
    Real(f64),
    Text(String),
}

impl Deref for Formula {
    type Target = Expr;

    fn deref(&self) -> &Expr {
        &self.0
    }
}

impl From<i64> for Formula {
    fn from(value: i64) -> Formula {
        Formula(value.into())
    }
}

impl FromStr for Formula {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Formula> {
        parse_expr(text).map(Formula)
    }
}

impl TryFrom<GivenFormula> for Formula {
    type Error = Diagnostic;

    fn try_from(given: GivenFormula) -> Result<Formula> {
        match given {
            GivenFormula::Truth(truth) => {
                Ok(Formula(Expr::constant(Scalar::Bool, Constant::Bool(truth))))
            }
            GivenFormula::Whole(value) => Ok(value.into()),
            GivenFormula::Real(value) => Ok(Formula(Expr::float(value))),
            GivenFormula::Text(text) => text.parse(),
        }
    }
}

impl From<Formula> for GivenFormula {
    fn from(formula: Formula) -> GivenFormula {
        match formula.0 {
            Expr::Int(value) => GivenFormula::Whole(value),
            expr => GivenFormula::Text(expr.to_string()),
        }
    }
}

/// A type, from its name or its stored form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "GivenType", into = "GivenType")]
pub struct Dtype(pub Type);

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a type, such as `float32`")]
enum GivenType {
    Named(String),
    Stored(Type),
}

impl From<Scalar> for Dtype {
    fn from(scalar: Scalar) -> Dtype {
        Dtype(scalar.into())
    }
}

impl TryFrom<GivenType> for Dtype {
    type Error = Diagnostic;

    fn try_from(given: GivenType) -> Result<Dtype> {
        match given {
            GivenType::Named(name) => parse_type(&name).map(Dtype),
            GivenType::Stored(ty) => Ok(Dtype(ty)),
        }
    }
}

impl From<Dtype> for GivenType {
    fn from(dtype: Dtype) -> GivenType {
        dtype
            .0
            .as_scalar()
            .map_or(GivenType::Stored(dtype.0), |ty| GivenType::Named(ty.to_string()))
    }
}
