//! Expressions in the kernel language's own syntax.

use std::fmt::{self, Display, Formatter};

use super::{BinaryOp, Binding, Comparison, Expr, Node, Op, Reduction, ReductionOp};
use crate::{Constant, Scalar};

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Expr::Int(value) => write!(f, "{value}"),
            Expr::Float(value) => write!(f, "{:?}", value.0),
            Expr::Var(name) => f.write_str(name),
            Expr::Node(node) => write_node(f, node, binding(self)),
        }
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

fn binding(expr: &Expr) -> Binding {
    match (expr, expr.op()) {
        (Expr::Int(..0), _) => Binding::Sign,
        (Expr::Float(value), _) if value.0.is_sign_negative() => Binding::Sign,
        (_, Some(Op::Sum)) => Binding::Sum,
        (_, Some(Op::Product)) => Binding::Product,
        (_, Some(Op::Neg | Op::BitNot | Op::Constant(..) | Op::Complex(..))) => Binding::Sign,
        (_, Some(Op::Binary(op))) => op.binding(),
        (_, Some(Op::Compare(_))) => Binding::Compare,
        (_, Some(Op::And)) => Binding::And,
        (_, Some(Op::Or)) => Binding::Or,
        (_, Some(Op::Not)) => Binding::Not,
        (_, Some(Op::If | Op::SubArray(_))) => Binding::Select,
        _ => Binding::Atom,
    }
}

/// An operand, in parentheses unless it binds more tightly than the operator beside it.
struct Operand<'a>(&'a Expr, Binding);

impl Display for Operand<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if binding(self.0) > self.1 { write!(f, "{}", self.0) } else { write!(f, "({})", self.0) }
    }
}

fn write_list(
    f: &mut Formatter<'_>,
    separator: &str,
    items: impl IntoIterator<Item = impl Display>,
) -> fmt::Result {
    let mut before = "";
    items
        .into_iter()
        .try_for_each(|item| write!(f, "{}{item}", std::mem::replace(&mut before, separator)))
}

fn write_node(f: &mut Formatter<'_>, node: &Node, own: Binding) -> fmt::Result {
    let args = node.args();
    let operands = || args.iter().map(|arg| Operand(arg, own));
    let applied = |f: &mut Formatter<'_>, name: &dyn Display, open: &str, close: &str| {
        write!(f, "{name}")?;
        node.tags()
            .into_iter()
            .flat_map(|tags| tags.iter())
            .try_for_each(|tag| write!(f, "${tag}"))?;
        f.write_str(open)?;
        write_list(f, ", ", args)?;
        f.write_str(close)
    };
    match node.op() {
        Op::Constant(Scalar::Bool, truth) => write!(f, "{truth}"),
        Op::Constant(Scalar::Float32, Constant::Float(x)) if x.0.is_finite() => {
            write!(f, "{:?}f", x.0 as f32)
        }
        Op::Constant(ty, value) => write!(f, "{ty}({value})"),
        Op::Complex(real, imaginary) => write!(f, "{}", Constant::Complex(*real, *imaginary)),
        Op::Tagged(name) => applied(f, name, "", ""),
        Op::Subscript(name) => applied(f, name, "[", "]"),
        Op::FlatSubscript(name) => applied(f, name, "[[", "]]"),
        Op::Call(name) => applied(f, name, "(", ")"),
        Op::Cast(ty) => applied(f, ty, "(", ")"),
        Op::Field(name) => write!(f, "{}.{name}", Operand(&args[0], Binding::Power)),
        Op::SubArray(swept) => {
            f.write_str("[")?;
            write_list(f, ", ", swept.iter())?;
            write!(f, "]: {}", args[0])
        }
        Op::Sum => write_sum(f, args),
        Op::Product => write_list(f, "*", operands()),
        Op::Neg => write!(f, "-{}", Operand(&args[0], own)),
        Op::BitNot => write!(f, "~{}", Operand(&args[0], own)),
        Op::Not => write!(f, "not {}", Operand(&args[0], Binding::Power)),
        Op::Binary(BinaryOp::Power) => write_list(f, "**", operands()),
        Op::Binary(op) => {
            write!(f, "{} {} {}", Operand(&args[0], own), op.symbol(), Operand(&args[1], own))
        }
        Op::Compare(op) => {
            // C and Python disagree on bitwise operators here, so those get parentheses.
            let [left, right] = [0, 1].map(|side| Operand(&args[side], Binding::BitAnd));
            write!(f, "{left} {} {right}", op.symbol())
        }
        Op::And => write_list(f, " and ", operands()),
        Op::Or => write_list(f, " or ", operands()),
        Op::If => write!(
            f,
            "{} if {} else {}",
            Operand(&args[1], own),
            Operand(&args[0], own),
            Operand(&args[2], own)
        ),
        Op::Reduce(reduction) => write_reduction(f, reduction, args),
    }
}

fn write_reduction(f: &mut Formatter<'_>, reduction: &Reduction, terms: &[Expr]) -> fmt::Result {
    let prefix = if reduction.simultaneous { "simul_" } else { "" };
    write!(f, "{prefix}reduce({}, [", reduction.op)?;
    write_list(f, ", ", &reduction.loops)?;
    f.write_str("], ")?;
    write_list(f, ", ", terms)?;
    f.write_str(")")
}

fn write_sum(f: &mut Formatter<'_>, terms: &[Expr]) -> fmt::Result {
    for (position, term) in terms.iter().enumerate() {
        match (term, term.op()) {
            _ if position == 0 => write!(f, "{}", Operand(term, Binding::Sum))?,
            (Expr::Int(value @ ..0), _) => write!(f, " - {}", value.unsigned_abs())?,
            (_, Some(Op::Neg)) => write!(f, " - {}", Operand(&term.args()[0], Binding::Sum))?,
            _ => write!(f, " + {}", Operand(term, Binding::Sum))?,
        }
    }
    Ok(())
}

impl BinaryOp {
    /// Its spelling in the kernel language.
    pub fn symbol(self) -> &'static str {
        match self {
            BinaryOp::Divide => "/",
            BinaryOp::FloorDivide => "//",
            BinaryOp::Remainder => "%",
            BinaryOp::Power => "**",
            BinaryOp::ShiftLeft => "<<",
            BinaryOp::ShiftRight => ">>",
            BinaryOp::BitAnd => "&",
            BinaryOp::BitOr => "|",
            BinaryOp::BitXor => "^",
        }
    }
}

impl Comparison {
    /// Its spelling, in the kernel language and in C.
    pub fn symbol(self) -> &'static str {
        match self {
            Comparison::Less => "<",
            Comparison::LessEqual => "<=",
            Comparison::Equal => "==",
            Comparison::NotEqual => "!=",
            Comparison::GreaterEqual => ">=",
            Comparison::Greater => ">",
        }
    }
}

impl ReductionOp {
    /// The built-in operation with this name.
    pub fn from_name(name: &str) -> Option<ReductionOp> {
        Some(match name {
            "sum" => ReductionOp::Sum,
            "product" => ReductionOp::Product,
            "min" => ReductionOp::Min,
            "max" => ReductionOp::Max,
            "any" => ReductionOp::Any,
            "all" => ReductionOp::All,
            "argmin" => ReductionOp::ArgMin,
            "argmax" => ReductionOp::ArgMax,
            "segmented(sum)" => ReductionOp::Segmented(Box::new(ReductionOp::Sum)),
            "segmented(product)" => ReductionOp::Segmented(Box::new(ReductionOp::Product)),
            _ => return None,
        })
    }
}

impl Display for ReductionOp {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            ReductionOp::Sum => "sum",
            ReductionOp::Product => "product",
            ReductionOp::Min => "min",
            ReductionOp::Max => "max",
            ReductionOp::Any => "any",
            ReductionOp::All => "all",
            ReductionOp::ArgMin => "argmin",
            ReductionOp::ArgMax => "argmax",
            ReductionOp::Segmented(inner) => return write!(f, "segmented({inner})"),
            ReductionOp::Foreign(op) => return write!(f, "{op:?}"),
        })
    }
}
