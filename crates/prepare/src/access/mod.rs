//! Which statements use which memory, and when two uses touch the same element.

mod footprint;
mod lane_bounds;
mod pair;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use warpwright_ir::{
    Action, AddressSpace, Atomicity, Expr, Item, Kernel, Name, NameMap, NameSet, Result, Scope,
    Space, Statement,
};

pub use self::footprint::{Footprint, FootprintIndex};
pub use self::lane_bounds::{LaneBounds, lane_loops};
pub(crate) use self::pair::Instances;
pub use self::pair::{Pair, pinned_loops, primed, with_primed_loops};
use crate::helpers::sharing;
pub use crate::helpers::storage_of;

/// One access to a variable, in a kernel without rules or reductions.
#[derive(Clone, Debug)]
pub struct Use<'k> {
    /// The statement that makes it.
    pub statement: &'k Statement,
    /// That statement's position in the kernel.
    pub position: usize,
    /// The variable.
    pub name: Name,
    /// One index for each axis; none if it may touch any element.
    pub indices: SmallVec<[Expr; 2]>,
    /// What it does.
    pub kind: UseKind,
    /// Whether it lies in an operand that may be skipped.
    pub is_conditional: bool,
}

/// What a [`Use`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UseKind {
    /// It reads.
    Read,
    /// A loop around the statement reads its bound.
    Bound,
    /// It stores.
    Write,
    /// It reads and stores atomically.
    Update,
}

impl Use<'_> {
    /// Whether it stores.
    pub fn is_write(&self) -> bool {
        matches!(self.kind, UseKind::Write | UseKind::Update)
    }

    /// What it does, for messages.
    pub fn verb(&self) -> &'static str {
        if self.is_write() { "writes" } else { "reads" }
    }

    /// Whether the order of the two matters when they touch one element.
    pub fn conflicts_with(&self, other: &Use) -> bool {
        (self.is_write() || other.is_write())
            && (self.kind, other.kind) != (UseKind::Update, UseKind::Update)
    }

    /// The access as it was written.
    pub fn expr(&self) -> Expr {
        Expr::subscript(self.name, self.indices.iter().cloned())
    }

    /// All that decides which elements it touches when. Uses of one class need one analysis.
    pub fn class(&self) -> UseClass<'_> {
        (
            self.name,
            self.kind,
            self.is_conditional.then_some(self.position),
            &self.indices,
            &self.statement.within,
            &self.statement.predicates,
        )
    }
}

/// See [`Use::class`].
pub type UseClass<'u> = (Name, UseKind, Option<usize>, &'u [Expr], &'u NameSet, &'u [Expr]);

/// The uses of one variable, or of all temporaries that share one storage.
#[derive(Debug)]
pub struct Memory<'k> {
    /// Where it lives.
    pub space: AddressSpace,
    /// Whether it is an argument.
    pub is_argument: bool,
    /// The uses in the order of execution. A statement reads before it stores.
    pub uses: Vec<Use<'k>>,
}

impl Memory<'_> {
    /// The scope of the `nosync` that waives the order of its uses.
    pub fn scope(&self) -> Scope {
        if self.space == AddressSpace::Global { Scope::Global } else { Scope::Local }
    }
}

/// The positions of the statements that `items` run, in order.
pub fn positions_in_order(items: &[Item], positions: &NameMap<usize>) -> Vec<usize> {
    items.iter().filter_map(|item| positions.get(&item.statement()?).copied()).collect()
}

/// The uses of each memory that the statements at the positions `order` store to.
pub fn written_memories<'k>(space: &Space<'k>, order: &[usize]) -> Result<Vec<Memory<'k>>> {
    let kernel = space.kernel();
    let has_aliases = kernel.temporaries.iter().any(|variable| variable.base_storage().is_some());
    let storage = |name| if has_aliases { storage_of(kernel, name) } else { name };
    let mut memories = IndexMap::<Name, Memory, FxBuildHasher>::default();
    for name in order.iter().flat_map(|&position| kernel.statements[position].written()) {
        memories.entry(storage(name)).or_insert_with(|| Memory {
            space: kernel
                .variable(name)
                .and_then(|variable| variable.space)
                .unwrap_or(AddressSpace::Private),
            is_argument: kernel.args.contains(name),
            uses: Vec::new(),
        });
    }
    let has_computed_bounds = has_computed_bounds(kernel);
    for &position in order {
        let statement = &*kernel.statements[position];
        let mut record = |name, indices: &[Expr], kind, is_conditional| {
            if let Some(memory) = memories.get_mut(&storage(name)) {
                memory.uses.push(Use {
                    statement,
                    position,
                    name,
                    indices: indices.iter().cloned().collect(),
                    kind,
                    is_conditional,
                });
            }
        };
        if has_computed_bounds {
            space
                .points(&statement.within)?
                .names()
                .into_iter()
                .for_each(|name| record(name, &[], UseKind::Bound, false));
        }
        for_each_use(statement, record);
    }
    Ok(memories.into_values().collect())
}

/// Visits the name, the indices and the kind of each use, and whether it is conditional. Reads come first.
pub(crate) fn for_each_use(
    statement: &Statement,
    mut visit: impl FnMut(Name, &[Expr], UseKind, bool),
) {
    let updated = match &statement.action {
        Action::Assign { assignee, atomicity: Some(Atomicity::Update), .. } => Some(assignee),
        _ => None,
    };
    let mut stores = SmallVec::<[(Name, SmallVec<[Expr; 2]>); 1]>::new();
    statement.for_each_access(&mut |access| {
        let indices = access.indices.filter(|_| access.inner_loops.is_empty()).unwrap_or_default();
        let is_it =
            |updated: &Expr| updated.own_name() == Some(access.name) && updated.args() == indices;
        if access.is_write {
            stores.push((access.name, indices.iter().cloned().collect()));
        } else if stores.is_empty() || !updated.is_some_and(is_it) {
            // The predicates come before the assignee, and are no part of an atomic update.
            visit(access.name, indices, UseKind::Read, access.is_conditional);
        }
    });
    let kind = if updated.is_some() { UseKind::Update } else { UseKind::Write };
    stores.into_iter().for_each(|(name, indices)| visit(name, &indices, kind, false));
}

/// The loops of `statement` whose iterations run side by side and share memory in `space`.
pub fn parallel_loops(kernel: &Kernel, statement: &Statement, space: AddressSpace) -> NameSet {
    let shares = |&name: &Name| sharing(kernel, name).is_some_and(|least| least <= space);
    statement.within.iter().filter(shares).collect()
}

/// The id with which `silenced_warnings` waives the races of `statement`.
pub fn race_id(statement: &Statement) -> String {
    format!("write_race({})", statement.id)
}

/// The id with which `silenced_warnings` waives the order of the uses of `array`.
pub fn order_id(array: Name) -> String {
    format!("loop_order({array})")
}

/// Whether some loop's bound is a temporary.
pub(crate) fn has_computed_bounds(kernel: &Kernel) -> bool {
    let mut found = false;
    for domain in kernel.domains.iter().take_while(|_| !kernel.temporaries.is_empty()) {
        domain.set.for_each_var(&mut |name| found |= kernel.temporaries.contains(name));
    }
    found
}
