//! A sub-kernel as loops around runs of statements, before it has bounds or guards.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpwright_ir::{
    Action, BarrierItem, Diagnostic, Expr, Item, Loop, LoopTag, Name, NameMap, NameSet, Result,
    Statement,
};
use warpwright_poly::{Conj, Set};
use warpwright_prepare::access::{LaneBounds, lane_loops, positions_in_order, written_memories};

use crate::Input;
use crate::unguarded::widened_points;

/// The points of some statements: those of their loops at which their affine predicates hold.
pub(crate) struct Shape<'k> {
    pub loops: &'k NameSet,
    /// A convex set around the points.
    pub hull: Conj,
    /// The points themselves, where they are fewer than the hull's.
    pub exact: Option<Set>,
    /// The predicates that the points account for.
    pub predicates: Vec<&'k Expr>,
    /// The temporaries in `hull` of which each lane has a value of its own.
    pub lane_bounds: NameSet,
    /// Whether idle lanes run it too, because it computes a bound for the whole group.
    pub is_on_all_lanes: bool,
}

/// The position of a [`Shape`] in [`Outline::shapes`].
pub(crate) type ShapeId = usize;

pub(crate) enum Node<'k> {
    Run(Run<'k>),
    Loop(Nest<'k>),
    Barrier(&'k BarrierItem),
}

/// Statements that follow each other and have one shape.
pub(crate) struct Run<'k> {
    pub shape: ShapeId,
    pub statements: Vec<&'k Statement>,
    /// The temporaries that it writes and that bound some loop. Only its last statement does so.
    pub written_bounds: NameSet,
}

/// A loop and its contents.
pub(crate) struct Nest<'k> {
    pub name: Name,
    pub body: Vec<Node<'k>>,
    /// The shapes of all runs in it, sorted.
    pub shapes: SmallVec<[ShapeId; 4]>,
    /// What has no fixed value at its start: itself, the loops in it and the bounds written in it.
    pub inner: NameSet,
    pub has_barrier: bool,
}

pub(crate) struct Outline<'k> {
    pub shapes: Vec<Shape<'k>>,
    pub body: Vec<Node<'k>>,
}

impl<'k> Nest<'k> {
    pub fn new(name: Name, body: Vec<Node<'k>>) -> Nest<'k> {
        let mut shapes: SmallVec<_> = body.iter().flat_map(Node::shapes).copied().collect();
        shapes.sort_unstable();
        shapes.dedup();
        let inner = body.iter().flat_map(Node::changes).copied().chain([name]).collect();
        let has_barrier = body.iter().any(Node::has_barrier);
        Nest { name, body, shapes, inner, has_barrier }
    }
}

impl<'k> Node<'k> {
    pub fn shapes(&self) -> &[ShapeId] {
        match self {
            Node::Run(run) => std::slice::from_ref(&run.shape),
            Node::Loop(nest) => &nest.shapes,
            Node::Barrier(_) => &[],
        }
    }

    /// The loops that it runs and the bounds that it writes.
    pub fn changes(&self) -> &[Name] {
        match self {
            Node::Run(run) => &run.written_bounds,
            Node::Loop(nest) => &nest.inner,
            Node::Barrier(_) => &[],
        }
    }

    pub fn has_barrier(&self) -> bool {
        matches!(self, Node::Barrier(_) | Node::Loop(Nest { has_barrier: true, .. }))
    }

    /// Visits the runs in it, in order.
    pub fn for_each_run<'n>(&'n self, visit: &mut impl FnMut(&'n Run<'k>)) {
        match self {
            Node::Run(run) => visit(run),
            Node::Loop(nest) => nest.body.iter().for_each(|node| node.for_each_run(visit)),
            Node::Barrier(_) => {}
        }
    }
}

/// The statements in `nodes`, in order.
pub(crate) fn statements<'k>(nodes: &[Node<'k>]) -> Vec<&'k Statement> {
    let mut all = Vec::new();
    nodes.iter().for_each(|node| node.for_each_run(&mut |run| all.extend(&run.statements)));
    all
}

/// Whether a statement gives no code.
pub(crate) fn is_idle(statement: &Statement) -> bool {
    matches!(statement.action, Action::Nop | Action::Barrier { .. })
}

impl<'k> Outline<'k> {
    /// The outline of the items between a call and its return.
    pub fn new(
        input: &Input<'k>,
        positions: &NameMap<usize>,
        items: &'k [Item],
    ) -> Result<Outline<'k>> {
        let mut builder = Builder {
            input,
            positions,
            items,
            shapes: Vec::new(),
            ids: FxHashMap::default(),
            bounds: NameSet::new(),
            lane_bounds: LaneBounds::default(),
            widened: NameMap::default(),
        };
        if !input.on_cpu() && !input.has_functions() {
            builder.widened = widened_points(&input.space, positions, items)?;
        }
        if !input.kernel.temporaries.is_empty() {
            let mut names = Vec::new();
            input
                .kernel
                .domains
                .iter()
                .for_each(|domain| domain.set.for_each_var(&mut |name| names.push(name)));
            builder.bounds =
                names.into_iter().filter(|&name| input.kernel.temporaries.contains(name)).collect();
        }
        let is_lane = |entry: &Loop| matches!(entry.tag, Some(LoopTag::Lane(_)));
        if !builder.bounds.is_empty() && input.kernel.loops.values().any(is_lane) {
            let memories = written_memories(&input.space, &positions_in_order(items, positions))?;
            builder.lane_bounds = LaneBounds::new(&input.space, &memories)?;
        }
        let body = builder.block()?;
        Ok(Outline { shapes: builder.shapes, body })
    }
}

struct Builder<'a, 'k> {
    input: &'a Input<'k>,
    positions: &'a NameMap<usize>,
    items: &'k [Item],
    shapes: Vec<Shape<'k>>,
    ids: FxHashMap<(&'k NameSet, &'k [Expr], bool), ShapeId>,
    /// The temporaries that bound loops.
    bounds: NameSet,
    lane_bounds: LaneBounds,
    /// The points of the statements that run on more than their own.
    widened: NameMap<Conj>,
}

impl<'k> Builder<'_, 'k> {
    fn block(&mut self) -> Result<Vec<Node<'k>>> {
        let kernel = self.input.kernel;
        let mut nodes = Vec::new();
        while let Some(item) = self.items.split_off_first() {
            match item {
                Item::Run(id) => {
                    let position = self.positions.get(id).ok_or_else(|| {
                        Diagnostic::bug(format!("`{id}` is linearized but missing"))
                    })?;
                    self.add(&kernel.statements[*position], &mut nodes)?;
                }
                Item::Enter(name) if kernel.is_on_hardware(*name) => nodes.extend(self.block()?),
                Item::Enter(name) => {
                    let body = self.block()?;
                    nodes.extend((!body.is_empty()).then(|| Node::Loop(Nest::new(*name, body))));
                }
                Item::Leave(_) => break,
                Item::Barrier(barrier) => nodes.push(Node::Barrier(barrier)),
                Item::Call(name) | Item::Return(name) => {
                    return Err(Diagnostic::bug(format!("`{name}` is inside another sub-kernel")));
                }
            }
        }
        Ok(nodes)
    }

    fn add(&mut self, statement: &'k Statement, nodes: &mut Vec<Node<'k>>) -> Result<()> {
        if is_idle(statement) {
            return Ok(());
        }
        let shape = self.shape_of(statement).map_err(|error| statement.blame(error))?;
        let written_bounds =
            statement.written().filter(|&name| self.bounds.contains(name)).collect();
        match nodes.last_mut() {
            Some(Node::Run(run)) if run.shape == shape && run.written_bounds.is_empty() => {
                run.statements.push(statement);
                run.written_bounds = written_bounds;
            }
            _ => nodes.push(Node::Run(Run { shape, statements: vec![statement], written_bounds })),
        }
        Ok(())
    }

    fn shape_of(&mut self, statement: &'k Statement) -> Result<ShapeId> {
        if let Some(hull) = self.widened.remove(&statement.id) {
            self.shapes.push(Shape {
                loops: &statement.within,
                hull,
                exact: None,
                predicates: Vec::new(),
                lane_bounds: NameSet::new(),
                is_on_all_lanes: false,
            });
            return Ok(self.shapes.len() - 1);
        }
        let is_index = |name| crate::index::is_fixed_integer(self.input.kernel, name);
        let convex = |predicate: &Expr| {
            predicate.to_set_over(&is_index).filter(|set| set.as_conj().is_some())
        };
        let affine: SmallVec<[_; 1]> =
            statement.predicates.iter().filter_map(|p| Some((p, convex(p)?))).collect();
        let is_on_all_lanes = matches!(statement.action, Action::Assign { .. })
            && statement.written().any(|name| self.lane_bounds.uniform.contains(&name));
        let predicates = if affine.is_empty() { &[] } else { &statement.predicates[..] };
        let key = (&statement.within, predicates, is_on_all_lanes);
        if let Some(&id) = self.ids.get(&key) {
            return Ok(id);
        }
        let mut points = self.input.space.points(&statement.within)?;
        if is_on_all_lanes {
            points = self.on_all_lanes(&points, statement)?.into();
        }
        let (hull, exact) = match points.as_conj() {
            Some(convex) => (convex.clone(), None),
            None => {
                let points = points.coalesce()?;
                (points.hull()?, points.as_conj().is_none().then_some(points))
            }
        };
        let hull = affine
            .iter()
            .flat_map(|(_, set)| set.as_conj())
            .fold(hull, |hull, holds| hull.intersect(holds));
        let mut lane_bounds = NameSet::new();
        let varying = &self.lane_bounds.varying;
        hull.for_each_var(&mut |name| _ = varying.contains(&name) && lane_bounds.insert(name));
        self.shapes.push(Shape {
            lane_bounds,
            is_on_all_lanes,
            loops: &statement.within,
            hull,
            exact,
            predicates: affine.iter().map(|(p, _)| *p).collect(),
        });
        self.ids.insert(key, self.shapes.len() - 1);
        Ok(self.shapes.len() - 1)
    }

    /// Every lane, wherever one lane is among the `points` of `statement`.
    fn on_all_lanes(&self, points: &Set, statement: &Statement) -> Result<Set> {
        let lanes = lane_loops(self.input.kernel, statement);
        let mut points = points.project_out(&lanes)?;
        for name in lanes.iter().filter(|_| self.input.on_cpu()) {
            points = points.intersect_conj(&self.input.space.extent(name)?.bounds(name));
        }
        Ok(points)
    }
}
