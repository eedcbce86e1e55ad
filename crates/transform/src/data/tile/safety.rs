//! Whether an expression can be evaluated at points where the kernel did not evaluate it.

use warpwright_ir::{Access, Comparison, Expr, Result, Space, Statement, Variable};
use warpwright_poly::Set;

/// What must hold beside `points` for every access of `statement` to be in bounds, in an order in
/// which it can be tested.
///
/// Only accesses that are always evaluated give conditions, so each condition holds wherever the
/// statement was safe. There is no answer if another access may be out of bounds.
pub fn bounds_to_check(
    space: &Space<'_>,
    statement: &Statement,
    points: &Set,
) -> Result<Option<Vec<Expr>>> {
    let mut accesses = Vec::new();
    statement.for_each_access(&mut |access| {
        if let Some(array) = space.kernel().variable(access.name).filter(|v| v.rank() != Some(0)) {
            let is_certain = !access.is_conditional && access.inner_loops.is_empty();
            accesses.push((in_bounds(array, access), is_certain, access.inner_loops.to_vec()));
        }
    });
    let mut conditions = Vec::new();
    // An access comes before those in its indices, which must be tested first.
    for (bounds, is_certain, inner_loops) in accesses.into_iter().rev() {
        let Some(bounds) = bounds else { return Ok(None) };
        let points = if inner_loops.is_empty() {
            points.clone()
        } else {
            points.intersect(&*space.points(&statement.within.union(&inner_loops.into()))?)
        };
        for bound in bounds {
            let holds = bound.to_set_over(&|name| space.is_affine_name(name));
            match (holds.map_or(Ok(false), |holds| points.is_subset(&holds))?, is_certain) {
                (true, _) => {}
                (false, true) if conditions.contains(&bound) => {}
                (false, true) => conditions.push(bound),
                (false, false) => return Ok(None),
            }
        }
    }
    Ok(Some(conditions))
}

/// The conditions under which `access` lies in `array`, if its shape is known.
fn in_bounds(array: &Variable, access: Access<'_>) -> Option<Vec<Expr>> {
    let (indices, lengths) = (access.indices?, array.shape.axes()?);
    let mut bounds = Vec::new();
    for (axis, index) in indices.iter().enumerate() {
        let first = array.base_index(axis).cloned().unwrap_or(Expr::Int(0));
        let end = first.clone() + lengths.get(axis)?.clone()?;
        bounds.push(index.clone().compare(Comparison::GreaterEqual, first));
        bounds.push(index.clone().compare(Comparison::Less, end));
    }
    Some(bounds)
}
