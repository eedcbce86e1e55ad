//! The statements, loops and temporaries that replace one statement, and their dependencies.

use rustc_hash::FxHashSet;
use warpwright_ir::{
    Action, AddressSpace, Expr, FreshNames, Kernel, LoopTag, Name, NameMap, NameSet, Result, Scope,
    Shape, Shared, Space, Statement, Type, Variable, WrittenLoop,
};
use warpwright_poly::{Aff, Conj, Constraint, Domain, Set};

use crate::access::has_computed_bounds;
use crate::{Mark, tuples};

/// The kernel that is being built, without its statements.
pub(super) struct Output {
    pub kernel: Kernel,
    names: FreshNames,
    ids: FreshNames,
    positions: NameMap<usize>,
    /// Whether global barriers or computed bounds also order statements that read nothing.
    is_staged: bool,
}

impl Output {
    pub fn new(kernel: Kernel) -> Output {
        let is_barrier =
            |action: &Action| matches!(action, Action::Barrier { sync: Scope::Global, .. });
        let is_staged = kernel.settings.options.insert_gbarriers
            || kernel.statements.iter().any(|statement| {
                is_barrier(&statement.action)
                    || statement.reduced_loops().iter().any(|name| kernel.is_group(name))
            })
            || has_computed_bounds(&kernel);
        Output {
            is_staged,
            names: kernel.fresh_names(),
            ids: kernel.fresh_ids(),
            positions: kernel.statement_positions(),
            kernel,
        }
    }
}

/// A new temporary for each member of a tuple, with a separate part for each iteration that shares it.
pub(super) struct Buffer {
    names: Vec<Name>,
    /// The indices of the current iteration's part.
    part: Vec<Expr>,
}

impl Buffer {
    /// The members, if the buffer holds one tuple for each iteration.
    pub fn members(&self) -> Vec<Expr> {
        self.names.iter().map(|&name| Expr::subscript(name, self.part.iter().cloned())).collect()
    }

    /// The members at `index`, if it holds a row of tuples.
    pub fn at(&self, index: &Aff) -> Vec<Expr> {
        let indices = || self.part.iter().cloned().chain([Expr::from_aff(index)]);
        self.names.iter().map(|&name| Expr::subscript(name, indices())).collect()
    }
}

/// The statements that last used one of the new temporaries.
#[derive(Default)]
struct Users {
    writer: Option<Name>,
    readers: Vec<Name>,
}

/// Collects the statements that replace one, in an order in which they can run.
pub(super) struct Family<'a> {
    pub space: &'a Space<'a>,
    pub output: &'a mut Output,
    pub original: &'a Statement,
    /// The global barrier that new statements follow.
    pub barrier: Option<Name>,
    /// How many of the original's reduced loops over groups have not been reached.
    pub groups_ahead: usize,
    /// The sequential loops along which its scans advance.
    pub sweeps: NameSet,
    /// The sequential loops that the original lies in or reduces over.
    sequential: NameSet,
    users: NameMap<Users>,
    statements: Vec<Statement>,
}

impl<'a> Family<'a> {
    pub fn new(
        space: &'a Space<'a>,
        output: &'a mut Output,
        original: &'a Statement,
    ) -> Family<'a> {
        let kernel = space.kernel();
        let mut groups_ahead = 0;
        for expr in original.exprs() {
            expr.for_each_reduction(&mut |reduction, _| {
                groups_ahead +=
                    reduction.loops.iter().filter(|&&name| kernel.is_group(name)).count();
            });
        }
        let mut sequential = original.within.union(&original.reduced_loops());
        sequential.retain(|name| !kernel.is_concurrent(name));
        Family {
            space,
            output,
            original,
            barrier: None,
            groups_ahead,
            sweeps: NameSet::new(),
            sequential,
            users: NameMap::default(),
            statements: Vec::new(),
        }
    }

    /// Adds a loop over the points that `points` gives for its name.
    pub fn add_loop(
        &mut self,
        base: &str,
        tag: Option<LoopTag>,
        points: impl FnOnce(Name) -> Set,
    ) -> Name {
        let name = self.output.names.fresh(base);
        self.output.kernel.domains.push(Domain { dims: vec![name], set: points(name) });
        self.output.kernel.edit_loop(name, |entry| (entry.tag, entry.reduced) = (tag, true));
        name
    }

    /// Adds a loop from zero to `length - 1`.
    pub fn add_counter(&mut self, base: &str, tag: Option<LoopTag>, length: &Aff) -> Name {
        let points =
            |name| Conj::from_iter([Constraint::ge(name, 0), Constraint::lt(name, length)]);
        self.add_loop(base, tag, |name| points(name).into())
    }

    /// Adds a buffer for statements in `loops`, which holds `row` tuples if that is given.
    pub fn add_buffer(
        &mut self,
        base: &str,
        types: &[Option<Type>],
        space: AddressSpace,
        loops: &NameSet,
        row: Option<&Aff>,
    ) -> Result<Buffer> {
        let (mut part, mut lengths) = (Vec::new(), Vec::new());
        for name in loops {
            let is_shared = |tag: LoopTag| tag.is_hardware() && !tag.has_copies_of(space);
            if self.space.kernel().loop_tag(name).is_some_and(is_shared) {
                let extent = self.space.extent(name)?;
                part.push(Expr::from_aff(&(Aff::var(name) - &extent.first)));
                lengths.push(Expr::from_aff(&extent.length));
            }
        }
        lengths.extend(row.map(Expr::from_aff));
        let mut declare = |ty: &Option<Type>| {
            let name = self.output.names.fresh(base);
            self.output.kernel.temporaries.insert(Variable::temporary(
                name,
                *ty,
                Shape::of(lengths.iter().cloned()),
                Some(space),
            ));
            self.users.insert(name, Users::default());
            name
        };
        Ok(Buffer { names: types.iter().map(&mut declare).collect(), part })
    }

    /// Whether `name` is one of the new temporaries.
    pub fn owns(&self, name: Name) -> bool {
        self.users.contains_key(&name)
    }

    /// Stores `values`, which are one for each assignee or a single call, all at once.
    pub fn store(
        &mut self,
        role: &str,
        loops: &NameSet,
        guards: &[Expr],
        assignees: Vec<Expr>,
        values: Vec<Expr>,
    ) -> Result<()> {
        let value =
            if values.len() == assignees.len() { Expr::tuple(values) } else { values[0].clone() };
        let mut statement = self.relative(role, Action::Call { assignees, value }, loops);
        statement.predicates = guards.to_vec();
        self.order(&mut statement);
        self.push(statement)
    }

    /// Makes all groups finish what was stored so far, before anything that follows.
    pub fn add_global_barrier(&mut self, role: &str, loops: &NameSet) {
        let mut loops = loops.clone();
        loops.retain(|name| !self.space.kernel().is_concurrent(name));
        let mut barrier = self.relative(
            role,
            Action::Barrier { sync: Scope::Global, memory: Scope::Global },
            &loops,
        );
        let open = self.statements.iter().filter(|earlier| loops.is_subset(&earlier.within));
        barrier.depends_on = open.map(|earlier| earlier.id).collect();
        barrier.tags.insert(Mark::AddedBarrier.tag());
        self.barrier = Some(barrier.id);
        self.statements.push(barrier);
    }

    /// All statements, ending with `last`: the original, without its reductions.
    pub fn finish(mut self, mut last: Statement) -> Result<Vec<Statement>> {
        self.add_sweeps(&last.within, &mut last.written_nest);
        let written = std::mem::take(&mut last.depends_on);
        self.order(&mut last);
        last.depends_on.extend(&written);
        self.push(last)?;
        Ok(self.statements)
    }

    fn push(&mut self, statement: Statement) -> Result<()> {
        let Output { kernel, names, ids, .. } = &mut *self.output;
        tuples::split(statement, &mut tuples::Supply { kernel, names, ids }, &mut self.statements)
    }

    fn relative(&mut self, role: &str, action: Action, loops: &NameSet) -> Statement {
        let original = self.original;
        let mut written_nest = original.written_nest.clone();
        if !original.within.is_subset(loops) {
            let left = original.within.difference(loops);
            written_nest
                .retain(|written| !left.iter().any(|name| written.iteration.mentions(name)));
        }
        self.add_sweeps(loops, &mut written_nest);
        Statement {
            within: loops.clone(),
            within_is_final: true,
            depends_on_is_final: true,
            no_sync_with: original.no_sync_with.clone(),
            groups: original.groups.clone(),
            conflicts_with_groups: original.conflicts_with_groups.clone(),
            priority: original.priority,
            written_nest,
            regrouped: original.regrouped.clone(),
            origin: original.origin.clone(),
            ..Statement::new(self.output.ids.fresh(&format!("{}_{role}", original.id)), action)
        }
    }

    /// A scan needs the order of its sweep, as if that were written as a `for` block.
    fn add_sweeps(&self, loops: &NameSet, nest: &mut Shared<Vec<WrittenLoop>>) {
        for name in &self.sweeps.intersection(loops) {
            if !nest.iter().any(|written| written.iteration.mentions(name)) {
                nest.push(WrittenLoop { name, iteration: name.into() });
            }
        }
    }

    /// Gives `statement` its dependencies, and notes its uses of the new temporaries.
    fn order(&mut self, statement: &mut Statement) {
        let read = statement.read();
        let reads_others = read.iter().any(|name| {
            self.space.kernel().variable(name).is_some_and(|variable| !variable.is_value())
        });
        let mut before = if reads_others || self.output.is_staged {
            self.inherited(&statement.within, &read)
        } else {
            Vec::new()
        };
        before.extend(self.barrier);
        for name in &read {
            if let Some(users) = self.users.get_mut(&name) {
                before.extend(users.writer);
                users.readers.push(statement.id);
            }
        }
        for name in statement.written() {
            if let Some(users) = self.users.get_mut(&name) {
                before.extend(users.writer.replace(statement.id));
                before.append(&mut users.readers);
            }
        }
        before.retain(|&id| id != statement.id);
        statement.depends_on = before.into();
    }

    /// The original's dependencies, for a statement in `loops` that reads `read`. It need not wait
    /// for what happens in a loop that it is not in, or for a simultaneous reduction, only for what
    /// those wait for.
    fn inherited(&self, loops: &NameSet, read: &NameSet) -> Vec<Name> {
        let elsewhere = self.sequential.difference(loops);
        let mut pending = self.original.depends_on.to_vec();
        let (mut kept, mut seen) = (Vec::new(), FxHashSet::default());
        while let Some(id) = pending.pop() {
            let Some(&position) = self.output.positions.get(&id).filter(|_| seen.insert(id)) else {
                continue;
            };
            let other = &self.space.kernel().statements[position];
            let is_alongside = || other.reduced_loops().iter().any(|name| loops.contains(name));
            if (elsewhere.iter().any(|name| other.within.contains(name)) || is_alongside())
                && !other.written().any(|name| read.contains(name))
            {
                pending.extend(&other.depends_on);
            } else {
                kept.push(id);
            }
        }
        kept
    }
}
