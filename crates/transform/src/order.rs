//! Which statements come before and after others.

use rustc_hash::FxHashSet;
use warpwright_ir::{Action, Kernel, Name, NameMap, NameSet, Scope, Shared, Statement};

/// A kernel's dependencies, in both directions.
#[derive(Default)]
pub struct Dependencies {
    earlier: NameMap<Vec<Name>>,
    later: NameMap<Vec<Name>>,
}

impl Dependencies {
    /// Those of `kernel`.
    pub fn of(kernel: &Kernel) -> Dependencies {
        let mut edges = Dependencies::default();
        for statement in kernel.statements.iter() {
            for first in &statement.depends_on {
                edges.earlier.entry(statement.id).or_default().push(first);
                edges.later.entry(first).or_default().push(statement.id);
            }
        }
        edges
    }

    /// The statements that `id` depends on, directly or not.
    pub fn before(&self, id: Name) -> FxHashSet<Name> {
        reached(&self.earlier, [id])
    }

    /// The order around the statements `chosen`, through any chain of dependencies.
    pub fn around(&self, chosen: impl IntoIterator<Item = Name>) -> Order {
        let chosen: FxHashSet<Name> = chosen.into_iter().collect();
        Order {
            before: reached(&self.earlier, chosen.iter().copied()),
            after: reached(&self.later, chosen.iter().copied()),
            chosen,
        }
    }
}

/// The statements on which some of a few chosen ones depend, and those that depend on them.
pub struct Order {
    before: FxHashSet<Name>,
    after: FxHashSet<Name>,
    chosen: FxHashSet<Name>,
}

impl Order {
    /// Whether `id` depends on some chosen statement.
    pub fn is_after(&self, id: Name) -> bool {
        self.after.contains(&id)
    }

    /// Whether some chosen statement depends on `id`.
    pub fn is_before(&self, id: Name) -> bool {
        self.before.contains(&id)
    }

    /// Whether `id` is chosen, or depends on a chosen statement.
    pub fn is_at_or_after(&self, id: Name) -> bool {
        self.chosen.contains(&id) || self.is_after(id)
    }

    /// Whether `id` is before some chosen statement, and need not wait for any.
    pub fn is_before_all(&self, id: Name) -> bool {
        self.is_before(id) && !self.is_at_or_after(id)
    }
}

/// Everything at the end of one or more `edges` from `start`.
fn reached(edges: &NameMap<Vec<Name>>, start: impl IntoIterator<Item = Name>) -> FxHashSet<Name> {
    let mut reached = FxHashSet::default();
    let mut pending: Vec<Name> = start.into_iter().collect();
    while let Some(id) = pending.pop() {
        let next = edges.get(&id).into_iter().flatten();
        pending.extend(next.filter(|&&next| reached.insert(next)));
    }
    reached
}

/// Whether `statement` makes all groups wait.
pub fn is_global_barrier(statement: &Statement) -> bool {
    matches!(statement.action, Action::Barrier { sync: Scope::Global, .. })
}

/// Those of `loops` whose iterations run one after another.
pub fn sequential(kernel: &Kernel, loops: &NameSet) -> NameSet {
    loops.iter().filter(|&name| !kernel.is_concurrent(name)).collect()
}

/// Whether every statement that reads `name` comes after one that writes it without reading it.
/// It does not look into rules.
pub fn is_set_anew(kernel: &Kernel, name: Name) -> bool {
    let sets = |s: &&Shared<Statement>| {
        s.predicates.is_empty()
            && s.written().any(|other| other == name)
            && !s.read().contains(name)
    };
    let order =
        Dependencies::of(kernel).around(kernel.statements.iter().filter(sets).map(|s| s.id));
    kernel
        .statements
        .iter()
        .all(|reader| !reader.read().contains(name) || order.is_after(reader.id))
}
