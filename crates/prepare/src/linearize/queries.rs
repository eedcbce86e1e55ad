//! Questions about sub-kernels and global barriers.

use warpwright_ir::{Action, Diagnostic, Item, Kernel, Name, NameSet, Result, Scope, Space, nest};

use super::reach::Reach;
use crate::access::positions_in_order;

/// The names of a linearized kernel's sub-kernels, in order.
pub fn subkernels(kernel: &Kernel) -> Result<Vec<Name>> {
    Ok(statements_by_subkernel(kernel)?.into_iter().map(|(name, _)| name).collect())
}

/// Each sub-kernel of a linearized kernel, with the ids of its statements.
pub fn statements_by_subkernel(kernel: &Kernel) -> Result<Vec<(Name, NameSet)>> {
    let items = kernel.linearization.as_ref().ok_or_else(|| {
        Diagnostic::error(format!("the kernel `{}` has no sub-kernels yet", kernel.name))
            .help("call `linearize` first")
    })?;
    let mut calls: Vec<(Name, Vec<Name>)> = Vec::new();
    for item in items.iter() {
        match (item, calls.last_mut()) {
            (Item::Call(name), _) => calls.push((*name, Vec::new())),
            (Item::Run(id), Some((_, ids))) => ids.push(*id),
            (Item::Barrier(barrier), Some((_, ids))) if barrier.sync == Scope::Local => {
                ids.extend(barrier.statement)
            }
            _ => {}
        }
    }
    Ok(calls.into_iter().map(|(name, ids)| (name, ids.into())).collect())
}

/// The ids of the global barriers, each of which must depend on the one before.
pub fn global_barrier_order(kernel: &Kernel) -> Result<Vec<Name>> {
    let (barriers, _) = ordered_barriers(kernel)?;
    Ok(barriers.into_iter().map(|position| kernel.statements[position].id).collect())
}

/// The id of the last global barrier that the statement `id` depends on.
pub fn most_recent_global_barrier(kernel: &Kernel, id: Name) -> Result<Option<Name>> {
    let position = kernel.find_statement(id)?;
    let (barriers, mut reach) = ordered_barriers(kernel)?;
    let latest = barriers.into_iter().rev().find(|&barrier| reach.depends(position, barrier));
    Ok(latest.map(|barrier| kernel.statements[barrier].id))
}

fn ordered_barriers(kernel: &Kernel) -> Result<(Vec<usize>, Reach)> {
    // Only dependencies count, so the loops need not be able to nest yet.
    let mut flat = kernel.clone();
    flat.statements.iter_mut().for_each(|statement| statement.within = NameSet::new());
    let order = positions_in_order(&nest(&Space::new(&flat))?, &kernel.statement_positions());
    let mut reach = Reach::new(kernel, &order);
    let is_global = |&position: &usize| {
        matches!(kernel.statements[position].action, Action::Barrier { sync: Scope::Global, .. })
    };
    let barriers: Vec<usize> = order.into_iter().filter(is_global).collect();
    if let Some(pair) = barriers.windows(2).find(|pair| !reach.depends(pair[1], pair[0])) {
        let (first, second) = (kernel.statements[pair[0]].id, kernel.statements[pair[1]].id);
        return Err(Diagnostic::error(format!(
            "no dependency orders the global barriers `{first}` and `{second}`"
        ))
        .help(format!("add `dep={first}` to `{second}`")));
    }
    Ok((barriers, reach))
}
