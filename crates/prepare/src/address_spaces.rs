//! Choosing where each temporary lives.

use warpwright_ir::{
    AddressSpace, Diagnostic, Expr, Kernel, LoopTag, Name, NameMap, Result, Statement,
};

use crate::helpers::storage_of;

/// The kernel with an address space for each temporary: private, unless the stored index tells
/// apart all lanes (local) or all groups (global) that store. One that only has values is global.
pub(crate) fn infer_address_spaces(kernel: &Kernel) -> Result<Kernel> {
    let mut result = kernel.clone();
    if kernel.temporaries.iter().all(|temporary| temporary.space.is_some()) {
        return Ok(result);
    }
    let storage = |name: Name| storage_of(kernel, name);
    let stores = || {
        let all = kernel.statements.iter().flat_map(|statement| {
            statement.assignees().iter().map(move |assignee| (&**statement, assignee))
        });
        all.filter_map(|(statement, assignee)| {
            let temporary = kernel.temporaries.get(assignee.accessed_name()?)?;
            temporary.space.is_none().then_some((statement, assignee, temporary.name))
        })
    };
    let mut spaces: NameMap<(AddressSpace, Option<&Statement>)> = NameMap::default();
    for (statement, assignee, name) in
        stores().filter(|(_, assignee, _)| assignee.as_variable().is_none())
    {
        let wanted = wanted_space(kernel, statement, assignee);
        if spaces.get(&storage(name)).is_none_or(|(space, _)| *space < wanted)
            && wanted > AddressSpace::Private
        {
            spaces.insert(storage(name), (wanted, Some(statement)));
        }
    }
    for (statement, assignee, name) in stores().take_while(|_| !spaces.is_empty()) {
        if let Some(&(space, Some(other))) = spaces.get(&storage(name))
            && sharers(kernel, statement, space).next().is_some()
            && wanted_space(kernel, statement, assignee) < space
        {
            return Err(disagreement(name, other, statement));
        }
    }
    for temporary in kernel.temporaries.iter() {
        let Some(details) = temporary.as_temporary() else { continue };
        if let (Some(space), Some(storage)) = (temporary.space, details.base_storage) {
            spaces.insert(storage, (space, None));
        } else if details.initializer.is_some() {
            spaces.entry(temporary.name).or_insert((AddressSpace::Global, None));
        }
    }
    for temporary in result.temporaries.iter_mut().filter(|temporary| temporary.space.is_none()) {
        temporary.space = Some(
            spaces.get(&storage(temporary.name)).map_or(AddressSpace::Private, |(space, _)| *space),
        );
    }
    Ok(result)
}

fn wanted_space(kernel: &Kernel, statement: &Statement, assignee: &Expr) -> AddressSpace {
    let tells_apart = |&space: &AddressSpace| {
        let mut loops = sharers(kernel, statement, space).peekable();
        loops.peek().is_some() && loops.all(|name| assignee.mentions(name))
    };
    [AddressSpace::Global, AddressSpace::Local]
        .into_iter()
        .find(tells_apart)
        .unwrap_or(AddressSpace::Private)
}

/// The statement's loops over groups, for global memory, or over lanes, for local memory.
fn sharers(
    kernel: &Kernel,
    statement: &Statement,
    space: AddressSpace,
) -> impl Iterator<Item = Name> {
    statement.within.iter().filter(move |&name| match kernel.loop_tag(name) {
        Some(LoopTag::Group(_)) => space == AddressSpace::Global,
        tag => tag.is_some_and(LoopTag::is_hardware) && space == AddressSpace::Local,
    })
}

fn disagreement(name: Name, shares: &Statement, keeps: &Statement) -> Diagnostic {
    let message = format!(
        "the statements `{}` and `{}` do not agree on where `{name}` lives",
        shares.id, keeps.id
    );
    Diagnostic::error(message)
        .at(&shares.origin, "this index tells the parallel iterations apart")
        .at(&keeps.origin, "this one does not")
        .help("choose with `set_temporary_address_space`")
}
