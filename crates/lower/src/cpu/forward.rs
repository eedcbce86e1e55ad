//! Index values that the user named, put back where they are used.
//!
//! A C compiler sees `x[at]` as a gather and `if (at < n)` as a mask. With `at` replaced by its
//! affine value, they become a contiguous load and a loop bound.

use warpwright_ir::{Action, AddressSpace, Expr, Item, Kernel, LoopTag, NameMap, Statement};

use crate::wrapping::LARGEST_STRIDE;

/// The kernel without the private scalars that only name an affine value, if it has any.
pub(crate) fn forward_indices(kernel: &Kernel, items: &[Item]) -> Option<Kernel> {
    let has_lanes = kernel.loops.values().any(|entry| matches!(entry.tag, Some(LoopTag::Lane(_))));
    let mut definitions: NameMap<&Statement> = NameMap::default();
    for statement in
        kernel.statements.iter().filter(|statement| has_lanes && names_index(kernel, statement))
    {
        definitions.extend(statement.written().map(|name| (name, &**statement)));
    }
    if definitions.is_empty() {
        return None;
    }
    kernel
        .domains
        .iter()
        .for_each(|domain| domain.set.for_each_var(&mut |name| _ = definitions.remove(&name)));
    let run = |(step, item): (usize, &Item)| Some((item.statement()?, step));
    let steps: NameMap<usize> = items.iter().enumerate().filter_map(run).collect();
    for statement in kernel.statements.iter() {
        statement.for_each_access(&mut |access| {
            let Some(definition) =
                definitions.get(&access.name).filter(|definition| definition.id != statement.id)
            else {
                return;
            };
            let sees_it = definition.within.is_subset(&statement.within)
                && steps.get(&definition.id) < steps.get(&statement.id);
            if access.is_write || !sees_it || matches!(statement.action, Action::Code(_)) {
                definitions.remove(&access.name);
            }
        });
    }
    let mut forwarded = kernel.clone();
    for statement in forwarded.statements.iter_mut() {
        if statement.written().any(|name| definitions.contains_key(&name)) {
            statement.action = Action::Nop;
        } else if statement.read().iter().any(|name| definitions.contains_key(&name)) {
            statement.substitute(&|name| definitions.get(&name)?.value().cloned());
        }
    }
    Some(forwarded)
}

/// Whether `statement` always sets a private scalar of the index type to an affine value.
fn names_index(kernel: &Kernel, statement: &Statement) -> bool {
    let Action::Assign { assignee: Expr::Var(name), value, atomicity: None } = &statement.action
    else {
        return false;
    };
    let index_type = Some(kernel.settings.index_type.into());
    let is_plain = kernel.temporaries.get(*name).is_some_and(|variable| {
        variable.dtype == index_type
            && variable.space == Some(AddressSpace::Private)
            && variable.as_temporary().is_some_and(|temporary| temporary.base_storage.is_none())
    });
    let is_index = |name| {
        kernel.is_loop(name)
            || kernel.args.get(name).is_some_and(|arg| arg.is_value() && arg.dtype == index_type)
    };
    is_plain
        && statement.predicates.is_empty()
        && value.to_aff_over(&is_index).is_some_and(|form| {
            let sizes = form
                .terms()
                .iter()
                .map(|(_, coefficient)| *coefficient)
                .chain([form.constant_term()]);
            !form.terms().is_empty()
                && !form.has_floor()
                && sizes.map(i64::unsigned_abs).all(|size| size <= LARGEST_STRIDE)
        })
}
