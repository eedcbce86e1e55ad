//! Small questions and edits that several passes share.

use warpwright_ir::{AddressSpace, Expr, Kernel, LoopTag, Name, NameMap, Op, Shared, Statement};

/// The memory in which the iterations of a concurrent loop meet.
pub(crate) fn sharing(kernel: &Kernel, name: Name) -> Option<AddressSpace> {
    match kernel.loop_tag(name)? {
        LoopTag::Group(_) => Some(AddressSpace::Global),
        LoopTag::Lane(_) | LoopTag::AutoLane => Some(AddressSpace::Local),
        tag => tag.is_per_statement().then_some(AddressSpace::Private),
    }
}

/// `loops` in the order of their domains, but with `vec` loops last.
pub(crate) fn outermost_first(kernel: &Kernel, loops: impl Iterator<Item = Name>) -> Vec<Name> {
    let mut loops: Vec<Name> = loops.collect();
    loops.sort_by_key(|&name| {
        (kernel.loop_tag(name) == Some(LoopTag::Vector), kernel.domains.place(name))
    });
    loops
}

/// The storage that the temporary `name` shares with others, or else `name`.
pub fn storage_of(kernel: &Kernel, name: Name) -> Name {
    kernel.temporaries.get(name).and_then(|variable| variable.base_storage()).unwrap_or(name)
}

/// Makes each `nosync` that names a statement cover the `relatives` that replace it.
pub(crate) fn extend_waivers(statements: &mut [Shared<Statement>], relatives: &NameMap<Vec<Name>>) {
    for statement in statements.iter_mut().filter(|statement| !statement.no_sync_with.is_empty()) {
        let is_own = |id: Name| relatives[&id].contains(&statement.id);
        let covered = |&(id, scope)| match relatives.get(&id) {
            Some(ids) if !is_own(id) => ids.iter().map(|&id| (id, scope)).collect(),
            Some(_) => Vec::new(),
            None => vec![(id, scope)],
        };
        statement.no_sync_with = statement.no_sync_with.iter().flat_map(covered).collect();
    }
}

/// `assignee` with `change` of each index that chooses its element.
pub(crate) fn map_indices(assignee: &Expr, change: &mut impl FnMut(&Expr) -> Expr) -> Expr {
    match assignee.op() {
        Some(Op::Field(_)) => assignee.map_args(|whole| map_indices(whole, change)),
        _ => assignee.map_args(change),
    }
}
