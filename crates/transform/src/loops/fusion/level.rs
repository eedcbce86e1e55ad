//! The loop nests that stand side by side within the same outer loops, and their dependencies.

use std::collections::BTreeMap;

use warpwright_ir::{
    Diagnostic, ErrorKind, Expr, Kernel, Name, NameMap, NameSet, Op, Result, Statement,
};

/// A statement, or one of its reductions, which runs before the rest of it.
pub(super) struct Task<'k> {
    pub statement: &'k Statement,
    /// The loops of the reduction and of those around it.
    pub reduced: Vec<Name>,
    loops: NameSet,
    /// The reductions directly inside it.
    operands: Vec<usize>,
}

/// All tasks of a kernel.
pub(super) struct Tasks<'k> {
    pub list: Vec<Task<'k>>,
    by_id: NameMap<usize>,
    by_loop: NameMap<Vec<usize>>,
}

/// What some loops hold.
pub(super) struct Level {
    pub outer: NameSet,
    pub nests: Vec<Nest>,
}

/// A loop with all that is in it, or a lone task.
#[derive(Default)]
pub(super) struct Nest {
    pub candidate: Option<Name>,
    pub tasks: Vec<usize>,
    pub predecessors: Vec<usize>,
}

impl<'k> Tasks<'k> {
    pub fn new(kernel: &'k Kernel) -> Tasks<'k> {
        let mut tasks =
            Tasks { list: Vec::new(), by_id: NameMap::default(), by_loop: NameMap::default() };
        for statement in kernel.statements.iter() {
            let own = tasks.add(statement, Vec::new());
            tasks.by_id.insert(statement.id, own);
            statement.exprs().for_each(|expr| tasks.add_reductions(expr, own));
        }
        tasks
    }

    fn add(&mut self, statement: &'k Statement, reduced: Vec<Name>) -> usize {
        let loops: NameSet = statement.within.iter().chain(reduced.iter().copied()).collect();
        loops.iter().for_each(|name| self.by_loop.entry(name).or_default().push(self.list.len()));
        self.list.push(Task { statement, reduced, loops, operands: Vec::new() });
        self.list.len() - 1
    }

    fn add_reductions(&mut self, expr: &Expr, mut parent: usize) {
        if let Some(Op::Reduce(reduction)) = expr.op() {
            let reduced = [&self.list[parent].reduced[..], &reduction.loops].concat();
            let task = self.add(self.list[parent].statement, reduced);
            self.list[parent].operands.push(task);
            parent = task;
        }
        expr.args()
            .iter()
            .filter(|arg| arg.has_reduction())
            .for_each(|arg| self.add_reductions(arg, parent));
    }

    /// The levels that the candidates stand at.
    pub fn levels(&self, candidates: &NameSet) -> Result<Vec<Level>> {
        for task in &self.list {
            if let [first, second, ..] = task.loops.intersection(candidates)[..] {
                let message = format!(
                    "`{first}` and `{second}` can be nested within one another, so they cannot fuse"
                );
                return Err(task.statement.blame(Diagnostic::error(message)));
            }
        }
        let mut by_outer = BTreeMap::<NameSet, NameSet>::new();
        for name in candidates.iter().filter(|name| self.by_loop.contains_key(name)) {
            by_outer.entry(self.loops_outside(name)).or_default().insert(name);
        }
        by_outer.into_iter().map(|(outer, own)| self.level(outer, &own)).collect()
    }

    /// The loops that hold more than `name` does, or that were written around it.
    fn loops_outside(&self, name: Name) -> NameSet {
        let members = &self.by_loop[&name];
        let first = &self.list[members[0]];
        let written = &first.statement.written_nest;
        let depth = |name| written.iter().position(|block| block.iteration.mentions(name));
        let is_outside = |&other: &Name| {
            let is_written_outside = depth(other).is_some() && depth(other) < depth(name);
            (self.by_loop[&other].len() > members.len() || is_written_outside)
                && members.iter().all(|&member| self.list[member].loops.contains(other))
        };
        first.loops.iter().filter(is_outside).collect()
    }

    fn level(&self, outer: NameSet, candidates: &NameSet) -> Result<Level> {
        let inside =
            match outer.iter().map(|name| &self.by_loop[&name]).min_by_key(|tasks| tasks.len()) {
                Some(tasks) => tasks
                    .iter()
                    .copied()
                    .filter(|&task| outer.is_subset(&self.list[task].loops))
                    .collect(),
                None => Vec::from_iter(0..self.list.len()),
            };
        let (mut nests, mut nest_of) = (Vec::new(), rustc_hash::FxHashMap::default());
        let mut entered: rustc_hash::FxHashSet<Name> = outer.iter().collect();
        for first in inside {
            let (mut nest, mut pending) = (Nest::default(), vec![first]);
            while let Some(task) = pending.pop() {
                if *nest_of.entry(task).or_insert(nests.len()) == nests.len() {
                    nest.tasks.push(task);
                    let new = self.list[task].loops.iter().filter(|&name| entered.insert(name));
                    pending.extend(new.flat_map(|name| &self.by_loop[&name]));
                }
            }
            nest.tasks.sort_unstable();
            nest.tasks.dedup();
            if !nest.tasks.is_empty() {
                nest.candidate = self.candidate_around(&nest, candidates)?;
                nests.push(nest);
            }
        }
        for (position, nest) in nests.iter_mut().enumerate() {
            let before = nest.tasks.iter().flat_map(|&task| self.dependencies(task));
            let others = before.filter_map(|task| nest_of.get(&task).copied());
            nest.predecessors = others.filter(|&other| other != position).collect();
        }
        Ok(Level { outer, nests })
    }

    fn dependencies(&self, task: usize) -> impl Iterator<Item = usize> {
        let Task { statement, operands, .. } = &self.list[task];
        statement.depends_on.iter().filter_map(|id| self.by_id.get(&id)).chain(operands).copied()
    }

    /// The candidate that holds all of `nest`, if any candidate is in it.
    fn candidate_around(&self, nest: &Nest, candidates: &NameSet) -> Result<Option<Name>> {
        let found = nest
            .tasks
            .iter()
            .flat_map(|&task| &self.list[task].loops)
            .find(|&name| candidates.contains(name));
        match found {
            Some(name) if self.by_loop[&name].len() < nest.tasks.len() => Err(Diagnostic::new(
                ErrorKind::Unschedulable,
                format!("`{name}` does not nest with the loops that it shares statements with"),
            )
            .help("see `get_iname_duplication_options`")),
            _ => Ok(found),
        }
    }
}

impl Level {
    /// The nests, each after its predecessors.
    pub fn in_order(&self) -> Result<Vec<usize>> {
        let mut waits: Vec<usize> = self.nests.iter().map(|nest| nest.predecessors.len()).collect();
        let mut successors = vec![Vec::new(); waits.len()];
        for (position, nest) in self.nests.iter().enumerate() {
            nest.predecessors.iter().for_each(|&before| successors[before].push(position));
        }
        let mut order: Vec<usize> = (0..waits.len()).filter(|&nest| waits[nest] == 0).collect();
        let mut next = 0;
        while let Some(&done) = order.get(next) {
            for &after in &successors[done] {
                waits[after] -= 1;
                order.extend((waits[after] == 0).then_some(after));
            }
            next += 1;
        }
        if order.len() < waits.len() {
            return Err(Diagnostic::new(
                ErrorKind::DependencyCycle,
                "the loops to fuse depend on each other in a cycle",
            ));
        }
        Ok(order)
    }
}
