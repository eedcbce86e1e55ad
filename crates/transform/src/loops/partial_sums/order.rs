//! The global barrier between the stages, and the side of it on which each statement runs.

use rustc_hash::FxHashSet;
use warpwright_ir::{
    Action, Diagnostic, Kernel, Name, NameMap, NameSet, Result, Scope, Space, Statement,
};

use warpwright_prepare::Mark;

use super::stages::Stage;

/// Adds the barrier. Only the first stages and what they need come before it.
pub(super) fn separate(kernel: &mut Kernel, stages: &[Stage]) -> Result<()> {
    let needed = needed_by(kernel, stages)?;
    let is_first = |id| stages.iter().any(|stage| stage.id == id);
    let id = kernel.fresh_ids().fresh(&format!("{}_barrier", stages[0].id));
    for statement in kernel.statements.iter_mut() {
        if is_first(statement.id) {
            statement.depends_on = needed.clone();
        } else if !needed.contains(statement.id) {
            statement.depends_on.insert(id);
        }
    }
    let barrier = Statement {
        within_is_final: true,
        depends_on: stages.iter().map(|stage| stage.id).collect(),
        depends_on_is_final: true,
        tags: [Mark::AddedBarrier.tag()].into_iter().collect(),
        ..Statement::new(id, Action::Barrier { sync: Scope::Global, memory: Scope::Global })
    };
    kernel.statements.push(barrier.into());
    Ok(())
}

/// The statements that must be complete before the first stages, with all others in their loops.
fn needed_by(kernel: &Kernel, stages: &[Stage]) -> Result<NameSet> {
    let graph = Graph::new(kernel, stages);
    let mut needed = FxHashSet::default();
    for stage in stages {
        let first = graph.statement(stage.id);
        let mut read = first.read();
        for name in &first.within.union(&first.reduced_loops()) {
            read.extend(&Space::new(kernel).bounding_names(name)?);
        }
        let matters = |&id: &Name| {
            let other = graph.statement(id);
            matches!(other.action, Action::Barrier { sync: Scope::Global, .. })
                || other.written().any(|name| read.contains(name))
        };
        let is_earlier = |&id: &Name| id != stage.user || !first.within.is_empty();
        let around = graph.closure(stage.user).into_iter().filter(is_earlier);
        for source in around.filter(matters) {
            if needed.contains(&source) {
                continue;
            }
            let with_it = graph.closure(source);
            if let Some(stage) = stages.iter().find(|stage| with_it.contains(&stage.user)) {
                return Err(graph.statement(stage.user).blame(inseparable(source)));
            }
            needed.extend(with_it);
        }
    }
    Ok(needed.into_iter().collect())
}

fn inseparable(source: Name) -> Diagnostic {
    let message = format!(
        "the terms of the reduction wait for `{source}`, which cannot finish before the partial results are computed"
    );
    Diagnostic::error(message)
        .note("it shares a loop with a reduction that is split, or needs the result of one")
        .help("part them with `duplicate_inames` or `make_reduction_inames_unique`, or use `assignment_to_subst`")
}

/// The statements of the kernel, and those in each loop apart from the first stages.
struct Graph<'k> {
    kernel: &'k Kernel,
    positions: NameMap<usize>,
    in_loop: NameMap<Vec<Name>>,
}

impl<'k> Graph<'k> {
    fn new(kernel: &'k Kernel, stages: &[Stage]) -> Graph<'k> {
        let mut in_loop = NameMap::<Vec<Name>>::default();
        for statement in kernel.statements.iter() {
            if stages.iter().all(|stage| stage.id != statement.id) {
                statement
                    .within
                    .iter()
                    .for_each(|it| in_loop.entry(it).or_default().push(statement.id));
            }
        }
        Graph { kernel, positions: kernel.statement_positions(), in_loop }
    }

    fn statement(&self, id: Name) -> &'k Statement {
        &self.kernel.statements[self.positions[&id]]
    }

    /// This statement, and in turn those that one waits for or shares a loop with.
    fn closure(&self, start: Name) -> Vec<Name> {
        let mut pending = vec![start];
        let (mut found, mut seen, mut loops) =
            (Vec::new(), FxHashSet::default(), FxHashSet::default());
        while let Some(id) = pending.pop() {
            if self.positions.contains_key(&id) && seen.insert(id) {
                let statement = self.statement(id);
                pending.extend(&statement.depends_on);
                let entered = statement.within.iter().filter(|&name| loops.insert(name));
                pending.extend(entered.flat_map(|name| &self.in_loop[&name]));
                found.push(id);
            }
        }
        found
    }
}
