//! When each statement of a linearized kernel runs.

use warpwright_ir::{Item, Kernel, Name, Scope};
use warpwright_poly::{Aff, Conj, Constraint, Set};
use warpwright_prepare::Mark;
use warpwright_prepare::access::primed;

/// The order of the statements, which are known by their positions, and their sequential loops.
pub(super) struct Timeline {
    pub order: Vec<usize>,
    stated_barriers: Vec<StatedBarrier>,
    pub has_global_barrier: bool,
    /// For each statement, its place in `order` and in `nests`.
    places: Vec<(usize, usize)>,
    nests: Vec<Nest>,
}

/// A barrier statement, or a global barrier.
struct StatedBarrier {
    /// How many statements come before it.
    place: usize,
    outermost_loop: Option<Name>,
    /// Whether it is part of the kernel as written, and not the work of a step or an option.
    is_written: bool,
}

#[derive(Clone, Default, PartialEq)]
struct Nest {
    /// Sequential loops, outermost first.
    loops: Vec<Name>,
    /// How many of them run on the host.
    on_host: usize,
    subkernel: Option<Name>,
}

impl Timeline {
    pub fn new(kernel: &Kernel, items: &[Item]) -> Timeline {
        let positions = kernel.statement_positions();
        let places = vec![(0, 0); kernel.statements.len()];
        let mut timeline = Timeline {
            order: Vec::new(),
            stated_barriers: Vec::new(),
            has_global_barrier: false,
            places,
            nests: Vec::new(),
        };
        let is_sequential = |name: &Name| !kernel.is_concurrent(*name);
        let mut nest = Nest::default();
        for item in items {
            match item {
                Item::Enter(name) if is_sequential(name) => nest.loops.push(*name),
                Item::Leave(name) if is_sequential(name) => drop(nest.loops.pop()),
                Item::Call(name) => {
                    (nest.on_host, nest.subkernel) = (nest.loops.len(), Some(*name))
                }
                Item::Barrier(barrier) => {
                    timeline.has_global_barrier |= barrier.sync == Scope::Global;
                    if barrier.statement.is_some() || barrier.sync == Scope::Global {
                        let position = barrier.statement.and_then(|id| positions.get(&id));
                        timeline.stated_barriers.push(StatedBarrier {
                            place: timeline.order.len(),
                            outermost_loop: nest.loops.first().copied(),
                            is_written: position.is_some_and(|&position| {
                                !Mark::AddedBarrier.is_on(&kernel.statements[position])
                            }),
                        });
                    }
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

    /// The pairs of iterations in which `first` runs after `second`, whose loops are primed.
    pub fn after(&self, first: usize, second: usize) -> Set {
        let shared = self.loops(first).iter().zip(self.loops(second)).take_while(|(a, b)| a == b);
        lexically_less(
            shared.map(|(&name, _)| (primed(name).into(), name.into())),
            self.precedes(second, first),
        )
    }

    /// Whether a barrier of the kernel as written, or any stated one if `or_added`, comes between
    /// the statements, and so says that they run in lock step.
    pub fn has_barrier_between(&self, first: usize, second: usize, or_added: bool) -> bool {
        let (own, other) = (self.places[first].0, self.places[second].0);
        let around =
            self.loops(first).first().filter(|&name| self.loops(second).first() == Some(name));
        let mut barriers = self.stated_barriers.iter().filter(|own| own.is_written || or_added);
        barriers.any(|barrier| {
            (own.min(other) < barrier.place && barrier.place <= own.max(other))
                || (around.is_some() && around == barrier.outermost_loop.as_ref())
        })
    }

    /// The statement's sequential loops, outermost first.
    pub fn loops(&self, position: usize) -> &[Name] {
        &self.nest(position).loops
    }

    /// Those of its loops that run on the host.
    pub fn host_loops(&self, position: usize) -> &[Name] {
        &self.loops(position)[..self.nest(position).on_host]
    }

    /// The statement's sub-kernel.
    pub fn subkernel(&self, position: usize) -> Option<Name> {
        self.nest(position).subkernel
    }

    fn nest(&self, position: usize) -> &Nest {
        &self.nests[self.places[position].1]
    }
}

/// The points at which the left values come before the right ones, or equal them if `or_equal`.
pub(super) fn lexically_less(levels: impl IntoIterator<Item = (Aff, Aff)>, or_equal: bool) -> Set {
    let (mut parts, mut equal) = (Vec::new(), Conj::universe());
    for (left, right) in levels {
        parts.push(equal.clone().with(Constraint::lt(&left, &right)));
        equal.add(Constraint::equal(left, right));
    }
    Set::from_parts(parts.into_iter().chain(or_equal.then_some(equal)))
}
