//! Splitting a loop in two.

use warpwright_poly::{Conj, Constraint};

use super::{Replacement, replace_loops};
use crate::matching::StackMatch;
use crate::{Diagnostic, ErrorKind, Expr, Kernel, Name, Op, Result};

/// Replaces the loop `name` by `inner + outer*length` where `within` selects it. The new loops
/// are untagged.
pub fn split_loop(
    kernel: &Kernel,
    name: Name,
    length: i64,
    (outer, inner): (Name, Name),
    within: &StackMatch,
) -> Result<Kernel> {
    if length < 1 {
        let message = format!("`{name}` cannot be split into pieces of length {length}");
        return Err(Diagnostic::new(ErrorKind::Value, message).help("give a positive length"));
    }
    let value = Expr::Var(inner) + Expr::node(Op::Product, [outer.into(), length.into()]);
    let bounds = Conj::from_iter([Constraint::ge(inner, 0), Constraint::lt(inner, length)]);
    let replacement = Replacement {
        old: vec![(name, value)],
        new: vec![outer, inner],
        constraints: bounds.into(),
    };
    replace_loops(kernel, &[replacement], within)
}
