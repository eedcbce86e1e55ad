//! Whether an expression can be evaluated at points where the kernel did not evaluate it.

use warpwright_ir::{Access, Expr, Name, Result, Space, Statement, Variable};
use warpwright_poly::{Aff, Conj, Constraint, Set};

/// What must hold beside `points` for every access of `statement` to be in bounds.
///
/// Only accesses that are always evaluated give conditions, so each condition holds wherever the
/// statement was safe. There is no answer if another access may be out of bounds.
pub fn bounds_to_check(
    space: &Space<'_>,
    statement: &Statement,
    points: &Set,
) -> Result<Option<Conj>> {
    let mut accesses = Vec::new();
    statement.for_each_access(&mut |access| {
        if let Some(array) = space.kernel().variable(access.name).filter(|v| v.rank() != Some(0)) {
            let is_certain = !access.is_conditional && access.inner_loops.is_empty();
            accesses.push((
                in_bounds(space, array, access),
                is_certain,
                access.inner_loops.to_vec(),
            ));
        }
    });
    let mut conditions = Conj::universe();
    for (bounds, is_certain, inner_loops) in accesses {
        let Some(bounds) = bounds else { return Ok(None) };
        let points = if inner_loops.is_empty() {
            points.clone()
        } else {
            points.intersect(&*space.points(&statement.within.union(&inner_loops.into()))?)
        };
        for bound in bounds {
            match (points.implies(&bound)?, is_certain) {
                (true, _) => {}
                (false, true) => conditions.add(bound),
                (false, false) => return Ok(None),
            }
        }
    }
    Ok(Some(conditions))
}

/// The constraints under which `access` lies in `array`, if they are known and affine.
fn in_bounds(space: &Space<'_>, array: &Variable, access: Access<'_>) -> Option<Conj> {
    let affine = |expr: &Expr| expr.to_aff_over(&|name: Name| space.is_affine_name(name));
    let (indices, lengths) = (access.indices?, array.shape.axes()?);
    let mut bounds = Conj::universe();
    for (axis, index) in indices.iter().enumerate() {
        let base = array.base_index(axis).map_or(Some(Aff::default()), affine)?;
        let distance = affine(index)? - base;
        bounds.add(Constraint::lt(&distance, affine(lengths.get(axis)?.as_ref()?)?));
        bounds.add(Constraint::ge(distance, 0));
    }
    Some(bounds)
}
