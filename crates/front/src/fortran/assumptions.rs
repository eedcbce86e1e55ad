//! What a subroutine's subscripts ask of its arguments.
//!
//! `a(lda, *)` with `do i = 1, m` is valid Fortran only if `m <= lda`, and has no way to say so.
//! Such conditions become the kernel's assumptions, which every call checks.

use rustc_hash::FxHashSet;
use warpwright_ir::{Access, Action, Expr, Kernel, Name, NameMap, Result, Space, Statement};
use warpwright_poly::{Constraint, Set};

use super::key;
use super::translate::Made;

/// Conditions are left to the bounds check once the assumptions have more alternatives than this.
const MOST_ALTERNATIVES: usize = 16;

/// The values of the arguments for which the affine subscripts that surely run are in bounds.
/// A subscript that is out of bounds whenever it runs is left to the bounds check.
pub(super) fn in_bounds(kernel: &Kernel, made: &Made) -> Result<Set> {
    let space = Space::new(kernel);
    let is_affine = |name| space.is_affine_name(name);
    let (mut assumed, mut seen) = (Set::clone(&kernel.assumptions), FxHashSet::default());
    for statement in kernel.statements.iter() {
        if statement.predicates.iter().any(|predicate| space.condition(predicate).is_none()) {
            continue;
        }
        for (inner_loops, limit) in
            limits(&space, statement).into_iter().chain(callee_limit(&space, statement, made))
        {
            if !seen.insert((
                &statement.within,
                &statement.predicates,
                inner_loops.clone(),
                limit.clone(),
            )) {
                continue;
            }
            let instances = space.instances(statement, &inner_loops)?;
            let names = instances.names();
            if !names.iter().copied().all(is_affine)
                || instances.intersect(&assumed).is_subset(&limit)?
            {
                continue;
            }
            let loops: Vec<Name> = names.into_iter().filter(|&name| kernel.is_loop(name)).collect();
            let faulty = instances.subtract(&limit)?.project_out(&loops)?;
            let narrowed = assumed.subtract(&faulty)?.coalesce()?;
            if narrowed.parts().len() <= MOST_ALTERNATIVES
                && !instances.intersect(&narrowed).is_empty()?
            {
                assumed = narrowed;
            }
        }
    }
    Ok(assumed)
}

/// What must hold of the statement's indices, each with the loops of the sub-array around it.
fn limits(space: &Space, statement: &Statement) -> Vec<(Vec<Name>, Set)> {
    let affine = |expr: &Expr| space.affine(expr);
    let mut limits = Vec::new();
    statement.for_each_access(&mut |Access {
                                        name, indices, inner_loops, is_conditional, ..
                                    }| {
        let lengths = space.kernel().variable(name).and_then(|array| array.shape.axes());
        let Some((indices, lengths)) = indices.zip(lengths).filter(|_| !is_conditional) else {
            return;
        };
        for (index, length) in indices.iter().zip(lengths) {
            let Some(index) = affine(index) else { continue };
            let below =
                length.as_ref().and_then(affine).map(|length| Constraint::lt(&index, length));
            let both = below.into_iter().chain([Constraint::ge(index, 0)]);
            limits.extend(both.map(|limit| (inner_loops.to_vec(), limit.into())));
        }
    });
    limits
}

/// What the callee of `statement` assumes, in terms of the values passed to it.
fn callee_limit(space: &Space, statement: &Statement, made: &Made) -> Option<(Vec<Name>, Set)> {
    let Action::Call { value, .. } = &statement.action else { return None };
    let (_, callee) = made.get(&key(value.callee()?))?;
    let inputs = callee.args.iter().filter(|dummy| dummy.is_input()).zip(value.args());
    let passed = inputs.filter(|(dummy, _)| callee.assumptions.mentions(dummy.name));
    let values: NameMap<_> = passed
        .map(|(dummy, actual)| Some((dummy.name, space.affine(actual)?)))
        .collect::<Option<_>>()?;
    Some((Vec::new(), callee.assumptions.substitute(&|name| values.get(&name).cloned())))
}
