//! Expressions as the user wrote them: untyped, immutable and shared.

mod affine;
mod arithmetic;
mod binding;
mod print;
mod walk;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

pub use self::binding::Binding;
use crate::{Constant, Diagnostic, ErrorKind, Foreign, Name, Real, Result, Scalar, Tags, Type};

/// The deepest expression that we take. Passes recurse, so this bounds their stack.
/// The terms of a sum or a product count as one level, however many there are.
pub const MAX_DEPTH: usize = 400;

/// The function that `(a, b)` calls.
const TUPLE: &str = "make_tuple";

/// An expression.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Expr {
    /// An integer literal.
    Int(i64),
    /// A float literal. Its precision depends on where it stands.
    Float(Real),
    /// A scalar, a loop, a symbol, or a rule without parameters.
    Var(Name),
    /// An operation.
    Node(Arc<Node>),
}

/// An operation on its arguments.
#[derive(PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Node {
    op: Op,
    args: SmallVec<[Expr; 2]>,
    tags: Option<Box<Tags>>,
    depth: u32,
    has_reduction: bool,
}

/// What a [`Node`] does.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Op {
    /// A literal with a type of its own, such as `0.1f` or `True`.
    Constant(Scalar, Constant),
    /// A complex literal. Its precision depends on where it stands.
    Complex(Real, Real),
    /// A name that carries tags: `name$tag`.
    Tagged(Name),
    /// An element of an array; the arguments are the indices.
    Subscript(Name),
    /// An element by its position in memory: `a[[i]]`.
    FlatSubscript(Name),
    /// A member of a struct or a lane of a vector.
    Field(Name),
    /// `[swept]: a[…]`: part of an array, passed to a kernel. The argument is the subscript.
    SubArray(Box<[Name]>),
    /// A call of a rule, a kernel or a function.
    Call(Name),
    /// A conversion.
    Cast(Type),
    /// The sum, from left to right. A [`Op::Neg`] among the terms is subtracted.
    Sum,
    /// The product, from left to right.
    Product,
    /// `-x`
    Neg,
    /// An operator on two arguments.
    Binary(BinaryOp),
    /// `~x`
    BitNot,
    /// A comparison of two arguments.
    Compare(Comparison),
    /// Whether all hold; it stops at the first that does not.
    And,
    /// Whether any holds; it stops at the first that does.
    Or,
    /// `not x`
    Not,
    /// The second argument if the first holds, or else the third. Only that one is evaluated.
    If,
    /// A reduction. Operations on tuples have one argument for each member.
    Reduce(Box<Reduction>),
}

/// The operators with two arguments. They mean what they do in Python.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum BinaryOp {
    Divide,
    FloorDivide,
    Remainder,
    Power,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitOr,
    BitXor,
}

/// The comparisons.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Comparison {
    Less,
    LessEqual,
    Equal,
    NotEqual,
    GreaterEqual,
    Greater,
}

/// What a reduction computes, and over which loops.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Reduction {
    /// How terms combine.
    pub op: ReductionOp,
    /// The loops that it runs over.
    pub loops: Vec<Name>,
    /// Whether other reductions and statements may share those loops.
    pub simultaneous: bool,
}

/// How the terms of a reduction combine.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum ReductionOp {
    Sum,
    Product,
    Min,
    Max,
    Any,
    All,
    /// Takes a value and an index, and gives the least value with its index.
    ArgMin,
    /// Takes a value and an index, and gives the greatest value with its index.
    ArgMax,
    /// Takes a value and a flag; a term whose flag is set starts the reduction anew.
    Segmented(Box<ReductionOp>),
    /// An operation of the user's.
    Foreign(Foreign),
}

impl Node {
    /// What it does.
    pub fn op(&self) -> &Op {
        &self.op
    }

    /// Its arguments.
    pub fn args(&self) -> &[Expr] {
        &self.args
    }

    /// The user's labels on it.
    pub fn tags(&self) -> Option<&Tags> {
        self.tags.as_deref()
    }
}

impl ReductionOp {
    /// Whether it is `argmin` or `argmax`.
    pub fn finds_index(&self) -> bool {
        matches!(self, ReductionOp::ArgMin | ReductionOp::ArgMax)
    }
}

impl Expr {
    /// `op` on `args`, exactly as given. The arithmetic operators on `Expr` simplify instead.
    pub fn node(op: Op, args: impl IntoIterator<Item = Expr>) -> Expr {
        Expr::build(op, args.into_iter().collect(), None)
    }

    fn build(op: Op, args: SmallVec<[Expr; 2]>, tags: Option<Box<Tags>>) -> Expr {
        let depth = 1 + args.iter().map(Expr::depth).max().unwrap_or(0) as u32;
        let has_reduction = matches!(op, Op::Reduce(_)) || args.iter().any(Expr::has_reduction);
        Expr::Node(Arc::new(Node { op, args, tags, depth, has_reduction }))
    }

    /// `op` on `operands`, or the operand itself if there is only one.
    pub fn joined(op: Op, mut operands: Vec<Expr>) -> Expr {
        if operands.len() == 1 { operands.swap_remove(0) } else { Expr::node(op, operands) }
    }

    /// `(a, b, …)`
    pub fn tuple(members: impl IntoIterator<Item = Expr>) -> Expr {
        Expr::call(TUPLE, members)
    }

    /// `not self`
    pub fn negation(&self) -> Expr {
        Expr::node(Op::Not, [self.clone()])
    }

    /// The name `text`.
    pub fn var(text: &str) -> Expr {
        Expr::Var(Name::new(text))
    }

    /// A float literal.
    pub fn float(value: f64) -> Expr {
        Expr::Float(Real(value))
    }

    /// A literal of type `ty`.
    pub fn constant(ty: Scalar, value: Constant) -> Expr {
        Expr::node(Op::Constant(ty, value.convert(ty)), [])
    }

    /// `array[indices]`, or the bare name if there are no indices.
    pub fn subscript(array: Name, indices: impl IntoIterator<Item = Expr>) -> Expr {
        let indices: SmallVec<_> = indices.into_iter().collect();
        if indices.is_empty() {
            Expr::Var(array)
        } else {
            Expr::build(Op::Subscript(array), indices, None)
        }
    }

    /// `function(args)`
    pub fn call(function: impl Into<Name>, args: impl IntoIterator<Item = Expr>) -> Expr {
        Expr::node(Op::Call(function.into()), args)
    }

    /// `self` compared with `other`.
    pub fn compare(self, comparison: Comparison, other: Expr) -> Expr {
        Expr::node(Op::Compare(comparison), [self, other])
    }

    /// `then if condition else otherwise`
    pub fn select(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
        Expr::node(Op::If, [condition, then, otherwise])
    }

    /// The same name, access, call or reduction with these tags in place of its own.
    pub fn with_tags(&self, tags: Tags) -> Expr {
        let tags = (!tags.is_empty()).then(|| Box::new(tags));
        match (self.as_variable(), self) {
            (Some(name), _) if tags.is_none() => Expr::Var(name),
            (Some(name), _) => Expr::build(Op::Tagged(name), SmallVec::new(), tags),
            (None, Expr::Node(node)) => Expr::build(node.op.clone(), node.args.clone(), tags),
            (None, literal) => literal.clone(),
        }
    }

    /// `op` on `args`, with this expression's tags.
    pub fn rebuilt(&self, op: Op, args: impl IntoIterator<Item = Expr>) -> Expr {
        Expr::build(
            op,
            args.into_iter().collect(),
            self.as_node().and_then(|node| node.tags.clone()),
        )
    }

    /// The operation, unless it is a literal or a name.
    pub fn as_node(&self) -> Option<&Node> {
        if let Expr::Node(node) = self { Some(node) } else { None }
    }

    /// What the operation does.
    pub fn op(&self) -> Option<&Op> {
        self.as_node().map(Node::op)
    }

    /// The operation's arguments; a literal or a name has none.
    pub fn args(&self) -> &[Expr] {
        self.as_node().map_or(&[], Node::args)
    }

    /// The name, tagged or not.
    pub fn as_variable(&self) -> Option<Name> {
        match (self, self.op()) {
            (Expr::Var(name), _) | (_, Some(Op::Tagged(name))) => Some(*name),
            _ => None,
        }
    }

    /// The rule, kernel or function, if this is a call.
    pub fn callee(&self) -> Option<Name> {
        if let Some(Op::Call(name)) = self.op() { Some(*name) } else { None }
    }

    /// The members, if this is a tuple.
    pub fn members(&self) -> Option<&[Expr]> {
        (self.callee()?.as_str() == TUPLE).then(|| self.args())
    }

    /// The loops that this very node runs over, if it is a reduction or a sub-array.
    pub fn own_loops(&self) -> &[Name] {
        match self.op() {
            Some(Op::Reduce(reduction)) => &reduction.loops,
            Some(Op::SubArray(swept)) => swept,
            _ => &[],
        }
    }

    /// The subscript of a sub-array, or else itself.
    pub fn element(&self) -> &Expr {
        if let Some(Op::SubArray(_)) = self.op() { &self.args()[0] } else { self }
    }

    /// The variable that this name, element, member or sub-array is part of.
    pub fn accessed_name(&self) -> Option<Name> {
        match self.op() {
            Some(Op::Subscript(name) | Op::FlatSubscript(name)) => Some(*name),
            Some(Op::Field(_) | Op::SubArray(_)) => self.args()[0].accessed_name(),
            _ => self.as_variable(),
        }
    }

    /// Whether a reduction is anywhere in it. It does not look into rules.
    pub fn has_reduction(&self) -> bool {
        self.as_node().is_some_and(|node| node.has_reduction)
    }

    /// How many operations lie on the longest path to a leaf.
    pub fn depth(&self) -> usize {
        self.as_node().map_or(0, |node| node.depth as usize)
    }

    /// Refuses an expression deeper than [`MAX_DEPTH`]. Whatever deepens expressions calls this.
    pub fn within_depth_limit(self) -> Result<Expr> {
        if self.depth() <= MAX_DEPTH { Ok(self) } else { Err(Expr::too_deep()) }
    }

    /// The refusal of an expression deeper than [`MAX_DEPTH`].
    pub fn too_deep() -> Diagnostic {
        let message = format!("an expression is nested more than {MAX_DEPTH} deep");
        Diagnostic::new(ErrorKind::Limit, message).help("store part of it in a temporary")
    }
}

impl From<i64> for Expr {
    fn from(value: i64) -> Expr {
        Expr::Int(value)
    }
}

impl From<Name> for Expr {
    fn from(name: Name) -> Expr {
        Expr::Var(name)
    }
}
