//! One sub-kernel.

use std::cell::RefCell;

use warpwright_ir::typed::{Operation, Value};
use warpwright_ir::{Expr, Item, LoopTag, Name, NameMap, Result, Scalar, Target};
use warpwright_poly::{Aff, Conj, Constraint};

use crate::access::Layouts;
use crate::additions::Additions;
use crate::aligned::mark_aligned;
use crate::cpu::{self, LaneCopies};
use crate::grid::Grid;
use crate::guards::Needs;
use crate::outline::{Node, Outline, Shape};
use crate::rejoin::rejoin_lanes;
use crate::storage::{self, Globals};
use crate::{Input, Parameter, Routine, Stmt, dynamic_local, instruction, pipeline, work};

/// A sub-kernel in the linearization, and what holds when the host launches it.
pub(crate) struct Launch<'a, 'k> {
    pub name: Name,
    pub items: &'k [Item],
    pub positions: &'a NameMap<usize>,
    pub host_loops: &'a [Name],
    pub known: &'a Conj,
}

/// What the lowering of one routine's code reads.
pub(crate) struct Lowerer<'a> {
    pub input: &'a Input<'a>,
    pub shapes: &'a [Shape<'a>],
    pub grid: &'a Grid,
    pub host_loops: &'a [Name],
    pub copies: &'a LaneCopies,
    /// The type of loop counters and positions in memory.
    pub counter: Scalar,
    pub layouts: RefCell<Layouts>,
    pub additions: RefCell<Additions>,
    /// How many statements unrolling has made so far.
    pub unrolled: std::cell::Cell<usize>,
}

/// What holds at a place in the code.
#[derive(Clone)]
pub(crate) struct Place {
    pub known: Conj,
    /// The values of the unrolled loops around it.
    pub fixed: Vec<(Name, Aff)>,
    /// CPU: the lane loops around it.
    pub lanes: Vec<Name>,
    /// Whether a loop around it has a version for whole tiles.
    pub is_in_a_version: bool,
}

impl Place {
    /// The place inside a condition.
    pub fn given<'c>(&self, facts: impl IntoIterator<Item = &'c Constraint>) -> Place {
        let mut inside = self.clone();
        inside.known.extend(facts.into_iter().cloned());
        inside
    }

    pub fn value_of(&self, name: Name) -> Option<Aff> {
        self.fixed.iter().find(|(fixed, _)| *fixed == name).map(|(_, value)| value.clone())
    }
}

pub(crate) fn lower<'k>(
    input: &Input<'k>,
    globals: &Globals,
    launch: &Launch<'_, 'k>,
) -> Result<Routine> {
    let Outline { shapes, mut body } = Outline::new(input, launch.positions, launch.items)?;
    let grid = Grid::new(input, &shapes)?;
    let on_cpu = input.on_cpu();
    let work = if on_cpu {
        work::estimate(input, &shapes, &body, launch.host_loops)
    } else {
        Expr::Int(i64::MAX)
    };
    let mut place = Place {
        known: launch.known.intersect(&grid.group_facts),
        fixed: Vec::new(),
        lanes: Vec::new(),
        is_in_a_version: false,
    };
    let mut copies = LaneCopies::default();
    if on_cpu {
        body = cpu::add_lane_loops(input, &shapes, &grid, body)?;
        copies = LaneCopies::new(input, &body)?;
    } else {
        place.known = place.known.intersect(&grid.lane_facts);
    }
    let lowerer = Lowerer {
        input,
        shapes: &shapes,
        grid: &grid,
        host_loops: launch.host_loops,
        copies: &copies,
        counter: counter_type(input, &shapes),
        layouts: RefCell::default(),
        additions: RefCell::default(),
        unrolled: 0.into(),
    };
    let body = lowerer.body(&body, &place)?;
    let locals = storage::Locals::new(&lowerer, globals, &body, launch.known)?;
    let mut routine = Routine {
        name: launch.name,
        parameters: parameters(input, globals, locals.global_temporaries, launch.host_loops),
        groups: grid.groups.clone(),
        lanes: if on_cpu { Vec::new() } else { grid.lanes.clone() },
        work,
        scratch_bytes: locals.scratch_bytes,
        tile_maps: Vec::new(),
        declarations: locals.declarations,
        body,
    };
    lowerer.finish(&mut routine, &place)?;
    Ok(routine)
}

/// The arguments, then the global temporaries, then the host's loops.
fn parameters(
    input: &Input,
    globals: &Globals,
    temporaries: Vec<Parameter>,
    host_loops: &[Name],
) -> Vec<Parameter> {
    let ty = input.kernel.settings.index_type.into();
    let host_loop = |&name| Parameter { name, ty, array: None, image_rank: 0, is_written: false };
    globals
        .arguments
        .iter()
        .cloned()
        .chain(temporaries)
        .chain(host_loops.iter().map(host_loop))
        .collect()
}

impl Lowerer<'_> {
    /// The passes over the whole code of a routine, which starts at `place`.
    fn finish(&self, routine: &mut Routine, place: &Place) -> Result<()> {
        let (input, mut additions) = (self.input, self.additions.take());
        additions.add_to(routine);
        if input.target == Target::C {
            cpu::gather_atomic_sums(&self.at(place), routine)?;
        }
        if !input.on_cpu()
            && input.kernel.loops.values().any(|entry| entry.tag == Some(LoopTag::Vector))
        {
            mark_aligned(input.kernel, routine);
        }
        if input.compute_capability() >= Some(80) {
            pipeline::copy_asynchronously(input.kernel, routine, &additions.staged);
            instruction::publish_stores(&mut routine.body);
        }
        if input.target == Target::Cuda {
            dynamic_local::move_to_launch(routine);
        }
        Ok(())
    }

    /// Names the hardware loops that the code uses, and then runs it.
    fn body(&self, nodes: &[Node], place: &Place) -> Result<Vec<Stmt>> {
        let needs = Needs::of(self.shapes);
        // Some drivers mishandle a barrier under any condition, so there all groups share one version.
        let code = if self.input.target == Target::OpenCl && nodes.iter().any(Node::has_barrier) {
            let mut code = self.block(nodes, place, &needs)?;
            rejoin_lanes(&mut code);
            code
        } else {
            self.peel_groups(0, nodes, place, &needs)?
        };
        let mut is_used: NameMap<bool> =
            self.grid.loops.iter().map(|(name, ..)| (*name, false)).collect();
        if !is_used.is_empty() {
            code.iter().for_each(|stmt| {
                stmt.for_each_name(&mut |name| {
                    is_used.get_mut(&name).into_iter().for_each(|used| *used = true)
                })
            });
        }
        let mut body = Vec::with_capacity(is_used.len() + code.len());
        for (name, tag, start) in self.grid.loops.iter().filter(|(name, ..)| is_used[name]) {
            let number = match *tag {
                LoopTag::Group(axis) => Operation::GroupId(axis),
                LoopTag::Lane(axis) if !self.input.on_cpu() => Operation::LaneId(axis),
                _ => continue,
            };
            let mut value = Value::new(self.counter, number, []);
            if start.as_constant() != Some(0) {
                value = Value::new(
                    self.counter,
                    Operation::Sum,
                    [value, self.at(place).counter_value(start)?],
                );
            }
            body.push(Stmt::Let { name: *name, value });
        }
        body.extend(code);
        Ok(body)
    }

    /// Gives the groups between the slabs of each axis from `axis` on a version of the code to themselves.
    fn peel_groups(
        &self,
        axis: u8,
        nodes: &[Node],
        place: &Place,
        needs: &Needs,
    ) -> Result<Vec<Stmt>> {
        if usize::from(axis) >= self.grid.groups.len() {
            return self.block(nodes, place, needs);
        }
        let on_axis = self.grid.loops.iter().filter(|(_, tag, _)| *tag == LoopTag::Group(axis));
        let bulk: Vec<Constraint> =
            on_axis.flat_map(|(name, ..)| self.between_slabs(*name)).collect();
        self.versions(&bulk, place, |place| self.peel_groups(axis + 1, nodes, place, needs))
    }

    fn between_slabs(&self, name: Name) -> Vec<Constraint> {
        let (first, last) = self.slabs(name);
        if (first, last) == (0, 0) {
            return Vec::new();
        }
        let bounds = self.grid.group_facts.bounds(name);
        let after_first = bounds
            .lower
            .iter()
            .filter(|_| first > 0)
            .map(|bound| Constraint::ge(name, bound + i64::from(first)));
        let before_last = bounds
            .upper
            .iter()
            .filter(|_| last > 0)
            .map(|bound| Constraint::le(name, bound - i64::from(last)));
        after_first.chain(before_last).map(|c| c.without_floor()).collect()
    }

    pub fn slabs(&self, name: Name) -> (u32, u32) {
        self.input.kernel.loops.get(&name).map_or((0, 0), |entry| entry.slabs)
    }
}

/// The type of counters and positions. On the CPU, addresses have 64 bits, and a C compiler cannot
/// vectorize over a narrower index that may wrap. Elsewhere it has to hold the computed bounds.
fn counter_type(input: &Input, shapes: &[Shape]) -> Scalar {
    let kernel = input.kernel;
    let is_wide = |name| {
        let ty = kernel.temporaries.get(name).and_then(|bound| bound.dtype?.as_scalar());
        ty.is_some_and(|ty| ty >= Scalar::UInt32)
    };
    let mut constraints = shapes.iter().flat_map(|shape| shape.hull.constraints());
    if input.on_cpu() || constraints.any(|constraint| constraint.aff.any_var(&is_wide)) {
        Scalar::Int64
    } else {
        kernel.settings.index_type
    }
}
