//! Proves that a kernel stores to every element of an array, whose old contents then do not matter.

use warpwright_ir::{Expr, Kernel, Name, NameMap, NameSet, Op, Space, Statement, Variable};
use warpwright_poly::{Aff, Conj, Constraint, Set};

/// With more stores than this, clearing the array is cheaper than the proof.
const MOST_STORES: usize = 64;

/// The array arguments that the kernel stores to everywhere, and never reads.
pub(super) fn overwritten_arrays(kernel: &Kernel) -> NameSet {
    let mut stores: NameMap<Vec<(&Statement, &Expr)>> = kernel
        .args
        .iter()
        .filter(|array| !array.is_value())
        .map(|array| (array.name, Vec::new()))
        .collect();
    for statement in kernel.statements.iter() {
        statement.for_each_access(&mut |access| {
            _ = (!access.is_write).then(|| stores.remove(&access.name))
        });
        // Hand-written code may declare more than it stores.
        for assignee in statement.assignees().iter().filter(|_| statement.value().is_some()) {
            if let Some(stores) = assignee.own_name().and_then(|name| stores.get_mut(&name)) {
                stores.push((statement, assignee));
            }
        }
    }
    let space = Space::new(kernel);
    let is_covered = |array: &Variable| covers(&space, array, stores.get(&array.name)?);
    kernel
        .args
        .iter()
        .filter(|array| is_covered(array) == Some(true))
        .map(|array| array.name)
        .collect()
}

fn covers(space: &Space<'_>, array: &Variable, stores: &[(&Statement, &Expr)]) -> Option<bool> {
    if stores.is_empty() || stores.len() > MOST_STORES {
        return None;
    }
    let lengths = array.shape.lengths()?;
    let axes: Vec<Name> =
        (0..lengths.len()).map(|axis| Name::from(format!("axis {axis}"))).collect();
    let mut elements = Conj::universe();
    for (&axis, length) in axes.iter().zip(&lengths) {
        elements.extend([Constraint::ge(axis, 0), Constraint::lt(axis, length.to_aff()?)]);
    }
    let footprints = stores
        .iter()
        .filter_map(|&(statement, assignee)| footprint(space, statement, assignee, &axes));
    let stored = footprints.fold(Set::empty(), |all, next| all.union(&next));
    space.kernel().assumptions.intersect_conj(&elements).is_subset(&stored).ok()
}

/// The elements that the store is sure to reach.
fn footprint(
    space: &Space<'_>,
    statement: &Statement,
    assignee: &Expr,
    axes: &[Name],
) -> Option<Set> {
    let is_affine = |name| space.is_affine_name(name);
    let is_exact =
        statement.predicates.iter().all(|predicate| predicate.to_set_over(&is_affine).is_some());
    if !is_exact
        || assignee.args().len() != axes.len()
        || matches!(assignee.op(), Some(Op::FlatSubscript(_)))
    {
        return None;
    }
    let equal = |(index, &axis): (&Expr, &Name)| {
        Some(Constraint::equal(index.to_aff_over(&is_affine)?, Aff::var(axis)))
    };
    let indices: Conj = assignee.args().iter().zip(axes).map(equal).collect::<Option<_>>()?;
    let points = space.instances(statement, &[]).ok()?;
    points
        .names()
        .into_iter()
        .all(is_affine)
        .then(|| points.intersect_conj(&indices).project_out(&statement.within).ok())?
}
