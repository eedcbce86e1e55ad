//! When each statement of a linearized kernel runs.

use warpwright_ir::{Item, Kernel, LoopTag, Name, Scope};

/// The order of the statements, which are known by their positions, and their sequential loops.
pub(super) struct Timeline {
    pub order: Vec<usize>,
    /// Whether a barrier statement, or any global barrier, says that iterations run in lock step.
    pub has_stated_barrier: bool,
    /// For each statement, its place in `order` and in `nests`.
    places: Vec<(usize, usize)>,
    /// Sequential loops, outermost first, and how many of them run on the host.
    nests: Vec<(Vec<Name>, usize)>,
}

impl Timeline {
    pub fn new(kernel: &Kernel, items: &[Item]) -> Timeline {
        let positions = kernel.statement_positions();
        let places = vec![(0, 0); kernel.statements.len()];
        let mut timeline =
            Timeline { order: Vec::new(), has_stated_barrier: false, places, nests: Vec::new() };
        let is_sequential =
            |name: &Name| !kernel.loop_tag(*name).is_some_and(LoopTag::is_concurrent);
        let mut nest = (Vec::new(), 0);
        for item in items {
            match item {
                Item::Enter(name) if is_sequential(name) => nest.0.push(*name),
                Item::Leave(name) if is_sequential(name) => drop(nest.0.pop()),
                Item::Call(_) => nest.1 = nest.0.len(),
                Item::Barrier(barrier) => {
                    timeline.has_stated_barrier |=
                        barrier.statement.is_some() || barrier.sync == Scope::Global
                }
                Item::Run(id) => {
                    let Some(&position) = positions.get(id) else { continue };
                    if timeline.nests.last() != Some(&nest) {
                        timeline.nests.push(nest.clone());
                    }
                    timeline.places[position] = (timeline.order.len(), timeline.nests.len() - 1);
                    timeline.order.push(position);
                }
                _ => {}
            }
        }
        timeline
    }

    /// Whether `first` runs before `second` in an iteration of the loops that they share.
    pub fn precedes(&self, first: usize, second: usize) -> bool {
        self.places[first].0 < self.places[second].0
    }

    /// The statement's sequential loops, outermost first.
    pub fn loops(&self, position: usize) -> &[Name] {
        &self.nests[self.places[position].1].0
    }

    /// Those of its loops that run on the host.
    pub fn host_loops(&self, position: usize) -> &[Name] {
        let (loops, on_host) = &self.nests[self.places[position].1];
        &loops[..*on_host]
    }
}
