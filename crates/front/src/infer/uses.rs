//! What each statement reads and writes, gathered once for all passes.

use std::ops::Range;

use smallvec::SmallVec;
use warpwright_ir::{Kernel, Name, NameMap, NameSet, Result, Space, expand_rules};

/// The names in a kernel's statements, with rules expanded. Statements are known by position.
#[derive(Default)]
pub(crate) struct Uses {
    /// All statements' reads, one statement after another.
    reads: Vec<Name>,
    statements: Vec<StatementUses>,
    /// What is done with each name that is not a loop.
    pub names: NameMap<NameUses>,
}

/// The loops that one statement names.
#[derive(Default)]
pub(crate) struct StatementUses {
    reads: Range<usize>,
    /// Those that stand outside any reduction or sub-array over them.
    pub free_loops: NameSet,
    /// Those of its reductions and sub-arrays.
    pub inner_loops: NameSet,
}

/// What the statements do with one name.
#[derive(Default)]
pub(crate) struct NameUses {
    pub writers: SmallVec<[usize; 2]>,
    /// The last statement that reads it.
    pub reader: Option<usize>,
    pub is_subscripted: bool,
}

impl Uses {
    pub fn of(kernel: &Kernel) -> Result<Uses> {
        let mut uses = Uses::default();
        uses.names.reserve(kernel.args.len() + kernel.temporaries.len());
        for (position, statement) in expand_rules(kernel)?.statements.iter().enumerate() {
            let mut own = StatementUses::default();
            let first_read = uses.reads.len();
            statement.for_each_access(&mut |access| {
                for &name in access.inner_loops {
                    own.inner_loops.insert(name);
                }
                if !access.is_write && kernel.is_loop(access.name) {
                    if !access.inner_loops.contains(&access.name) {
                        own.free_loops.insert(access.name);
                    }
                    return;
                }
                let named = uses.names.entry(access.name).or_default();
                named.is_subscripted |= access.indices.is_some() || access.is_flat;
                if !access.is_write {
                    if named.reader.replace(position) != Some(position) {
                        uses.reads.push(access.name);
                    }
                } else if named.writers.last() != Some(&position) {
                    named.writers.push(position);
                }
            });
            if statement.exprs().any(|expr| expr.has_reduction()) {
                own.inner_loops.extend(&statement.reduced_loops());
            }
            own.reads = first_read..uses.reads.len();
            uses.statements.push(own);
        }
        Ok(uses)
    }

    pub fn statement(&self, position: usize) -> &StatementUses {
        &self.statements[position]
    }

    /// The names other than loops that a statement reads, each once.
    pub fn reads(&self, position: usize) -> &[Name] {
        &self.reads[self.statements[position].reads.clone()]
    }

    pub fn writers(&self, name: Name) -> &[usize] {
        self.names.get(&name).map_or(&[], |named| &named.writers)
    }

    /// For each loop whose bounds change while the kernel runs, the loops of other domains and the
    /// written variables that they depend on.
    pub fn changing_bounds(&self, kernel: &Kernel) -> Result<NameMap<NameSet>> {
        let changes = |name: Name| kernel.is_loop(name) || !self.writers(name).is_empty();
        let (mut space, mut bounds) = (None, NameMap::default());
        for domain in kernel.domains.iter() {
            if domain.parameters().into_iter().any(changes) {
                let space = space.get_or_insert_with(|| Space::new(kernel));
                for &name in &domain.dims {
                    let mut names = space.bounding_names(name)?;
                    names.retain(changes);
                    bounds.insert(name, names);
                }
            }
        }
        Ok(bounds)
    }
}
