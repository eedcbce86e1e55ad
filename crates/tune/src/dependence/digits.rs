//! Reads a flat index such as `i*n + j` as the indices of several axes.

use warpwright_ir::{Expr, Name, Op, Space};
use warpwright_poly::Constraint;
use warpwright_prepare::access::Use;

/// Expressions that are equal in two of `uses` wherever `index` is: its row and its column, if a
/// size parts them and the column stays within that size. Otherwise `index` itself.
pub(super) fn of(space: &Space, index: &Expr, uses: &[&Use]) -> Vec<Expr> {
    let is_affine = |name| space.is_affine_name(name);
    let parted_by = |size: Name| {
        let (row, column) = linear_in(index, size)?;
        let position = column.to_aff_over(&is_affine)?;
        let limits = [Constraint::ge(&position, 0), Constraint::lt(&position, size)];
        let stays_within = |access: &&Use| {
            let points = space.instances(access.statement, &[]);
            points.is_ok_and(|it| limits.iter().all(|limit| it.implies(limit).unwrap_or(false)))
        };
        uses.iter().all(stays_within).then(|| [of(space, &row, uses), vec![column]].concat())
    };
    let is_size = |&name: &Name| is_affine(name) && !space.kernel().is_loop(name);
    match index.to_aff_over(&is_affine) {
        Some(_) => None,
        None => index.names().iter().filter(is_size).find_map(parted_by),
    }
    .unwrap_or_else(|| vec![index.clone()])
}

/// `(a, b)`, if `expr` is `a*size + b` and neither mentions `size`.
fn linear_in(expr: &Expr, size: Name) -> Option<(Expr, Expr)> {
    let (zero, one) = (Expr::Int(0), Expr::Int(1));
    if !expr.mentions(size) {
        return Some((zero, expr.clone()));
    }
    let mut parts = expr.args().iter().map(|arg| linear_in(arg, size));
    match expr.op() {
        _ if expr.as_variable().is_some() => Some((one, zero)),
        Some(Op::Neg) => parts.next()?.map(|(a, b)| (-a, -b)),
        Some(Op::Sum) => {
            parts.try_fold((zero.clone(), zero), |(a, b), term| term.map(|(c, d)| (a + c, b + d)))
        }
        Some(Op::Product) => parts.try_fold((zero.clone(), one), |(a, b), factor| {
            let (c, d) = factor?;
            (a == zero || c == zero).then(|| (times(&a, &d) + times(&b, &c), times(&b, &d)))
        }),
        _ => None,
    }
}

fn times(left: &Expr, right: &Expr) -> Expr {
    let zero = Expr::Int(0);
    if *left == zero || *right == zero { zero } else { left.clone() * right.clone() }
}
