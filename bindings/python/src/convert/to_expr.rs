//! pymbolic's expressions as ours.

use std::cell::Cell;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyComplex, PyFloat, PyInt, PyList, PyString, PyTuple};
use warpwright_front::{SLICE, parse_expr};
use warpwright_ir::{
    BinaryOp, Comparison, Constant, Diagnostic, ErrorKind, Expr, MAX_DEPTH, Name, Op, Real,
    Reduction, ReductionOp, Scalar,
};

use super::{Object, map_items, to_name, to_names, to_tags, to_type};
use crate::error::{Result, expected, type_error, value_error};
use crate::foreign::to_foreign;

/// Objects can share parts, so a few of them can stand for a tree that no pass would get through.
const MOST_NODES: usize = 5_000_000;

/// Reads a text, a number or a pymbolic expression.
pub fn to_expr(value: &Object<'_>) -> Result<Expr> {
    read(value, 0, &Cell::new(0))
}

/// Reads a `ReductionOperation`.
pub fn to_reduction_op(operation: &Object<'_>) -> Result<ReductionOp> {
    match operation.getattr_opt("builtin_name")?.filter(|name| !name.is_none()) {
        Some(name) => Ok(ReductionOp::from_name(&to_name(&name)?)
            .ok_or_else(|| Diagnostic::error(format!("`{name}` is not a reduction")))?),
        None => Ok(ReductionOp::Foreign(to_foreign(operation))),
    }
}

fn read(value: &Object<'_>, depth: usize, size: &Cell<usize>) -> Result<Expr> {
    if depth > MAX_DEPTH {
        return Err(Expr::too_deep().into());
    }
    if size.replace(size.get() + 1) > MOST_NODES {
        let message = format!("an expression has more than {MOST_NODES} nodes once written out");
        return Err(Diagnostic::new(ErrorKind::Limit, message)
            .help("store the parts that it uses more than once in temporaries")
            .into());
    }
    if value.is_exact_instance_of::<PyInt>() {
        integer(value)
    } else if let Ok(text) = value.cast::<PyString>() {
        Ok(parse_expr(text.to_str()?)?)
    } else if let Some(method) = mapper_method(value)? {
        Ok(Reader { node: value, depth: depth + 1, size }
            .read(method.to_str()?)?
            .within_depth_limit()?)
    } else {
        number(value)
    }
}

/// The name by which pymbolic dispatches on `value`. Subclasses inherit it.
fn mapper_method<'py>(value: &Object<'py>) -> Result<Option<Bound<'py, PyString>>> {
    let method = value.getattr_opt(intern!(value.py(), "mapper_method"))?;
    Ok(method.and_then(|method| method.cast_into().ok()))
}

fn integer(value: &Object<'_>) -> Result<Expr> {
    let unsigned = |number| Expr::constant(Scalar::UInt64, Constant::UInt(number));
    (value.extract().map(Expr::Int).or_else(|_| value.extract().map(unsigned)))
        .map_err(|_| value_error(format!("the integer {value} does not fit in 64 bits")))
}

/// Python's own numbers are literals, and numpy's keep their type.
fn number(value: &Object<'_>) -> Result<Expr> {
    let parts = || -> Result<(Real, Real)> {
        Ok((Real(value.getattr("real")?.extract()?), Real(value.getattr("imag")?.extract()?)))
    };
    if let Some(dtype) = value.getattr_opt("dtype")?
        && value.getattr_opt("ndim")?.is_some_and(|rank| rank.eq(0).unwrap_or(false))
        && let Some(ty) = to_type(&dtype)?.as_scalar()
    {
        let constant = match ty {
            Scalar::Bool => Constant::Bool(value.is_truthy()?),
            _ if ty.is_unsigned() => Constant::UInt(value.extract()?),
            _ if ty.is_integer() => Constant::Int(value.extract()?),
            _ => parts().map(|(real, imaginary)| Constant::Complex(real, imaginary))?,
        };
        Ok(Expr::constant(ty, constant))
    } else if value.is_instance_of::<PyBool>() {
        Ok(Expr::constant(Scalar::Bool, Constant::Bool(value.is_truthy()?)))
    } else if value.is_instance_of::<PyInt>() {
        integer(value)
    } else if value.is_instance_of::<PyFloat>() {
        Ok(Expr::float(value.extract()?))
    } else if value.is_instance_of::<PyComplex>() {
        parts().map(|(real, imaginary)| Expr::node(Op::Complex(real, imaginary), []))
    } else {
        Err(expected("an expression", value))
    }
}

/// Reads one pymbolic node.
struct Reader<'a, 'py> {
    node: &'a Object<'py>,
    depth: usize,
    /// How many nodes of the whole expression have been read.
    size: &'a Cell<usize>,
}

impl<'py> Reader<'_, 'py> {
    fn read(&self, method: &str) -> Result<Expr> {
        let binary = |op, left, right| self.operation(Op::Binary(op), &[left, right]);
        let bitwise =
            |op| self.folded(method, |left, right| Expr::node(Op::Binary(op), [left, right]));
        match method {
            "map_variable" => Ok(Expr::Var(to_name(&self.field("name")?)?)),
            "map_tagged_variable" => {
                let name = Expr::Var(to_name(&self.field("name")?)?);
                Ok(name.with_tags(to_tags(&self.field("tags")?)?))
            }
            "map_resolved_function" => self.child("function"),
            "map_subscript" => self.applied("aggregate", Op::Subscript, "index"),
            "map_linear_subscript" => self.applied("aggregate", Op::FlatSubscript, "index"),
            "map_call" => self.applied("function", Op::Call, "parameters"),
            "map_lookup" => {
                self.operation(Op::Field(to_name(&self.field("name")?)?), &["aggregate"])
            }
            "map_sum" => self.chain(method).map(sum),
            "map_product" => self.chain(method).map(product),
            "map_quotient" => binary(BinaryOp::Divide, "numerator", "denominator"),
            "map_floor_div" => binary(BinaryOp::FloorDivide, "numerator", "denominator"),
            "map_remainder" => binary(BinaryOp::Remainder, "numerator", "denominator"),
            "map_power" => binary(BinaryOp::Power, "base", "exponent"),
            "map_left_shift" => binary(BinaryOp::ShiftLeft, "shiftee", "shift"),
            "map_right_shift" => binary(BinaryOp::ShiftRight, "shiftee", "shift"),
            "map_bitwise_and" => bitwise(BinaryOp::BitAnd),
            "map_bitwise_or" => bitwise(BinaryOp::BitOr),
            "map_bitwise_xor" => bitwise(BinaryOp::BitXor),
            "map_bitwise_not" => self.operation(Op::BitNot, &["child"]),
            "map_comparison" => self.operation(Op::Compare(self.comparison()?), &["left", "right"]),
            "map_logical_and" => self.chain(method).map(|all| joined(Op::And, all, truth(true))),
            "map_logical_or" => self.chain(method).map(|any| joined(Op::Or, any, truth(false))),
            "map_logical_not" => self.operation(Op::Not, &["child"]),
            "map_if" => self.operation(Op::If, &["condition", "then", "else_"]),
            "map_min" => self.folded(method, |left, right| Expr::call("minimum", [left, right])),
            "map_max" => self.folded(method, |left, right| Expr::call("maximum", [left, right])),
            "map_type_cast" => self.operation(Op::Cast(to_type(&self.field("type")?)?), &["child"]),
            "map_reduction" => self.reduction(),
            "map_sub_array_ref" => {
                let swept = to_names(&self.field("swept_inames")?)?;
                self.operation(Op::SubArray(swept.into()), &["subscript"])
            }
            "map_common_subexpression" => self.common_subexpression(),
            "map_slice" => self.slice(),
            "map_nan" => self.nan(),
            _ => Err(type_error(format!(
                "a kernel cannot hold an expression of the class `{}`",
                self.node.get_type().name()?
            ))),
        }
    }

    fn field(&self, name: &str) -> Result<Object<'py>> {
        Ok(self.node.getattr(name)?)
    }

    fn child(&self, name: &str) -> Result<Expr> {
        read(&self.field(name)?, self.depth, self.size)
    }

    /// The expressions of a field that holds a tuple of them, or just one.
    fn children(&self, name: &str) -> Result<Vec<Expr>> {
        let field = self.field(name)?;
        if field.is_instance_of::<PyTuple>() || field.is_instance_of::<PyList>() {
            map_items(&field, |child| read(child, self.depth, self.size))
        } else {
            Ok(vec![read(&field, self.depth, self.size)?])
        }
    }

    fn operation(&self, op: Op, fields: &[&str]) -> Result<Expr> {
        let args: Result<Vec<Expr>> = fields.iter().map(|name| self.child(name)).collect();
        Ok(Expr::node(op, args?))
    }

    /// A name, with or without tags, applied to indices or arguments.
    fn applied(&self, head: &str, op: fn(Name) -> Op, args: &str) -> Result<Expr> {
        let (head, args) = (self.child(head)?, self.children(args)?);
        match head.as_variable().map(op) {
            Some(Op::Subscript(_)) if args.is_empty() => Ok(head),
            Some(op) => Ok(head.rebuilt(op, args)),
            None => {
                Err(type_error(format!("only a name can be subscripted or called, not `{head}`")))
            }
        }
    }

    /// The operands of `a + b + c + …`, which Python's operators nest to the left without limit.
    fn chain(&self, method: &str) -> Result<Vec<Expr>> {
        let (mut reversed, mut node) = (Vec::new(), self.node.clone());
        loop {
            let children: Vec<Object> = node.getattr(intern!(node.py(), "children"))?.extract()?;
            let nested = match children.first() {
                Some(first) => mapper_method(first)?.is_some_and(|other| other == method),
                None => false,
            };
            for child in children[usize::from(nested)..].iter().rev() {
                reversed.push(read(child, self.depth, self.size)?);
            }
            if !nested {
                reversed.reverse();
                return Ok(reversed);
            }
            node = children[0].clone();
        }
    }

    /// The operands of an associative operation, joined in pairs as a balanced tree.
    fn folded(&self, method: &str, join: impl Fn(Expr, Expr) -> Expr) -> Result<Expr> {
        let mut level = self.chain(method)?;
        while level.len() > 1 {
            level = level.chunks(2).filter_map(|pair| pair.iter().cloned().reduce(&join)).collect();
        }
        level.pop().ok_or_else(|| value_error("an operation has no operands"))
    }

    fn comparison(&self) -> Result<Comparison> {
        use Comparison::*;
        let symbol = to_name(&self.field("operator")?)?;
        [Less, LessEqual, Equal, NotEqual, GreaterEqual, Greater]
            .into_iter()
            .find(|comparison| comparison.symbol() == &*symbol)
            .ok_or_else(|| value_error(format!("`{symbol}` is not a comparison")))
    }

    fn reduction(&self) -> Result<Expr> {
        let op = to_reduction_op(&self.field("operation")?)?;
        let loops = to_names(&self.field("inames")?)?;
        let simultaneous = self.field("allow_simultaneous")?.is_truthy()?;
        let reduction = Box::new(Reduction { op, loops, simultaneous });
        Ok(Expr::node(Op::Reduce(reduction), self.children("expr")?))
    }

    /// `cse(value, prefix)`, which making a kernel turns into a temporary.
    fn common_subexpression(&self) -> Result<Expr> {
        let prefix = super::optional(&self.field("prefix")?, to_name)?;
        Ok(Expr::call("cse", [self.child("child")?].into_iter().chain(prefix.map(Expr::Var))))
    }

    fn slice(&self) -> Result<Expr> {
        let mut bounds = [SLICE; 3].map(Expr::var);
        for (bound, name) in bounds.iter_mut().zip(["start", "stop", "step"]) {
            if !self.field(name)?.is_none() {
                *bound = self.child(name)?;
            }
        }
        let is_whole = bounds.iter().all(|bound| *bound == Expr::var(SLICE));
        Ok(if is_whole { Expr::var(SLICE) } else { Expr::call(SLICE, bounds) })
    }

    fn nan(&self) -> Result<Expr> {
        let ty = super::optional(&self.field("data_type")?, to_type)?.and_then(|ty| ty.as_scalar());
        Ok(ty.map_or(Expr::float(f64::NAN), |ty| Expr::constant(ty, f64::NAN.into())))
    }
}

fn truth(value: bool) -> Expr {
    Expr::constant(Scalar::Bool, Constant::Bool(value))
}

fn joined(op: Op, mut operands: Vec<Expr>, neutral: Expr) -> Expr {
    if operands.len() > 1 { Expr::node(op, operands) } else { operands.pop().unwrap_or(neutral) }
}

/// pymbolic writes `x - 0.5` as `x + (-0.5)`.
fn sum(mut terms: Vec<Expr>) -> Expr {
    for term in terms.iter_mut().skip(1) {
        if let Expr::Float(Real(value @ ..0.0)) = *term {
            *term = Expr::node(Op::Neg, [Expr::float(-value)]);
        }
    }
    joined(Op::Sum, terms, Expr::Int(0))
}

/// pymbolic writes `-x` as `(-1)*x`.
fn product(mut factors: Vec<Expr>) -> Expr {
    if factors.len() > 1 && factors[0] == Expr::Int(-1) {
        factors.remove(0);
        factors[0] = Expr::node(Op::Neg, [factors[0].clone()]);
    }
    joined(Op::Product, factors, Expr::Int(1))
}
