//! Subroutines as written.
//!
//! Expressions are [`Expr`]s that still have Fortran's meaning: `a(i)` is a call whether or not `a`
//! is an array, `/` may truncate, and a float literal is a `real*8`.

use warpwright_ir::{Expr, Name, Origin, Scalar};

/// The function that `1.5_dp` calls on `1.5` and `dp`.
pub(super) const OF_KIND: &str = "_";

/// The function that `kind=8`, as an argument, calls on `8`.
pub(super) const KIND_KEYWORD: &str = "kind=";

/// The function that `(1.0, 2.0)` calls.
pub(super) const COMPLEX_LITERAL: &str = "(,)";

#[derive(Default)]
pub(super) struct Declarations {
    /// What `implicit` says of ranges of first letters; the last entry for a letter holds.
    pub implicit: Vec<(char, char, Option<TypeSpec>)>,
    pub entities: Vec<Entity>,
}

pub(super) struct Subroutine {
    pub name: Name,
    pub dummies: Vec<Name>,
    pub declarations: Declarations,
    pub body: Vec<Item>,
    pub origin: Origin,
}

/// A type such as `real*8` or `real(dp)`.
#[derive(Clone)]
pub(super) struct TypeSpec {
    /// The type without a kind.
    pub default: Scalar,
    /// The bytes in one number, or in each part of a complex one.
    pub kind: Option<Expr>,
}

/// What one statement says of one name.
#[derive(Clone)]
pub(super) struct Entity {
    pub name: Name,
    pub ty: Option<TypeSpec>,
    /// The lowest index of each axis, and the highest unless it is `*`.
    pub bounds: Option<Vec<(Expr, Option<Expr>)>>,
    /// Whether it is an input, and whether it is an output.
    pub intent: Option<(bool, bool)>,
    /// The value of a `parameter`.
    pub value: Option<Expr>,
    pub origin: Origin,
}

/// An executable statement.
pub(super) struct Item {
    pub kind: Kind,
    /// The tags of the `!$loopy begin tagged` regions around it.
    pub tags: Vec<Name>,
    pub origin: Origin,
}

pub(super) enum Kind {
    Assign {
        assignee: Expr,
        value: Expr,
    },
    Call {
        callee: Name,
        args: Vec<Expr>,
    },
    Do(Do),
    /// Each branch with its condition; `else` has none.
    If(Vec<(Option<Expr>, Vec<Item>)>),
}

pub(super) struct Do {
    pub variable: Name,
    pub first: Expr,
    pub last: Expr,
    pub step: Expr,
    pub body: Vec<Item>,
}

impl Item {
    /// The expressions of this very statement.
    pub fn exprs(&self) -> Vec<&Expr> {
        match &self.kind {
            Kind::Assign { assignee, value } => vec![assignee, value],
            Kind::Call { args, .. } => args.iter().collect(),
            Kind::Do(Do { first, last, step, .. }) => vec![first, last, step],
            Kind::If(branches) => branches.iter().flat_map(|(condition, _)| condition).collect(),
        }
    }

    /// The statements directly inside it.
    pub fn children(&self) -> Vec<&Item> {
        match &self.kind {
            Kind::Do(Do { body, .. }) => body.iter().collect(),
            Kind::If(branches) => branches.iter().flat_map(|(_, body)| body).collect(),
            Kind::Assign { .. } | Kind::Call { .. } => Vec::new(),
        }
    }
}

/// The statements at every depth, in the order written.
pub(super) fn all_items(body: &[Item]) -> impl Iterator<Item = &Item> {
    let mut pending: Vec<&Item> = body.iter().rev().collect();
    std::iter::from_fn(move || {
        let item = pending.pop()?;
        pending.extend(item.children().into_iter().rev());
        Some(item)
    })
}
