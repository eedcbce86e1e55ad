//! Which loops become vectors, by a rough count of cycles.

use warpwright_ir::{Action, BinaryOp, Name, Op, Reduction, ReductionOp};

use super::launch::Launch;
use crate::recipes::cpu::divided_up;
use crate::{AccessForm, Node, Request, StatementForm};

/// The cycles of a call or a division, of one element that is fetched into a vector or stored from
/// it, of waiting for the previous term of a reduction or a recurrence, and of folding a vector.
const CALL: f64 = 12.0;
const GATHER: f64 = 1.5;
const LATENCY: f64 = 3.0;
const FOLD: f64 = 16.0;

/// The longest loop that a C compiler is sure to unroll.
const LONGEST_UNROLLED: f64 = 4.0;

/// Some loops as vectors, and the cycles that the code around them then takes.
#[derive(Clone, Default)]
pub(super) struct Choice {
    pub cycles: f64,
    pub loops: Vec<VectorLoop>,
}

#[derive(Clone, Copy)]
pub(super) struct VectorLoop {
    pub name: Name,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// It holds only statements.
    Innermost,
    /// Its lanes go through loops or reductions together.
    Around,
    /// Each lane reduces some of the terms.
    Reduced,
}

/// Counts cycles for vectors of `lanes`. With one lane, it counts those of the kernel as written.
pub(super) struct Counter<'r> {
    request: &'r Request,
    launch: &'r Launch<'r>,
    lanes: i64,
}

impl<'r> Counter<'r> {
    pub fn new(launch: &'r Launch<'r>, lanes: i64) -> Counter<'r> {
        Counter { request: launch.request, launch, lanes }
    }

    /// The best choice for `nodes`, which lie in the loops `around`.
    pub fn best<'n>(&self, nodes: impl IntoIterator<Item = &'n Node>, around: &[Name]) -> Choice {
        let mut all = Choice::default();
        for node in nodes {
            let own = match node {
                Node::Statement(position) => self.statement(*position),
                Node::Loop(name, inside) => self.nest(node, *name, inside, around),
            };
            all.cycles += own.cycles;
            all.loops.extend(own.loops);
        }
        all
    }

    fn nest(&self, node: &Node, name: Name, inside: &[Node], around: &[Name]) -> Choice {
        let mut within = self.best(inside, &[around, &[name]].concat());
        // Outside vectors, nothing runs while a step of a recurrence waits for the one before.
        if within.loops.is_empty() && self.is_recurrence(name) {
            within.cycles += LATENCY * inside.len() as f64;
        }
        within.cycles *= self.length(name);
        if !self.may_be_vector(node, name, around) {
            return within;
        }
        let cycles =
            self.vectors(name) * inside.iter().map(|node| self.in_lanes(node, name)).sum::<f64>();
        let is_plain = |node: &Node| matches!(node, Node::Statement(at) if self.request.form.statements[*at].reductions.is_empty());
        let role = if inside.iter().all(is_plain) { Role::Innermost } else { Role::Around };
        if cycles < within.cycles {
            Choice { cycles, loops: vec![VectorLoop { name, role }] }
        } else {
            within
        }
    }

    fn is_recurrence(&self, name: Name) -> bool {
        !self.launch.phase.parallel.is_empty()
            && self.request.form.loop_form(name).parallel_within.is_none()
    }

    /// Whether its iterations are independent, and all run the same loops and plain assignments.
    fn may_be_vector(&self, node: &Node, name: Name, around: &[Name]) -> bool {
        let (form, kernel) = (&self.request.form, self.request.kernel());
        let is_regular = |position: usize| {
            let statement = &form.statements[position];
            let mut inner = statement.all_loops();
            matches!(
                kernel.statements[position].action,
                Action::Assign { atomicity: None, .. } | Action::Call { .. }
            ) && inner.all(|name| around.contains(&name) || form.loop_form(name).is_bounded)
        };
        let ordered = form.loop_form(name).parallel_within.as_ref();
        self.lanes > 1
            && ordered.is_some_and(|ordered| ordered.iter().all(|outer| around.contains(&outer)))
            && node.statements().into_iter().all(is_regular)
    }

    /// The cycles of `node` for one vector of the loop `lane` around it.
    fn in_lanes(&self, node: &Node, lane: Name) -> f64 {
        let position = match node {
            Node::Loop(name, inside) => {
                return self.length(*name)
                    * inside.iter().map(|node| self.in_lanes(node, lane)).sum::<f64>();
            }
            Node::Statement(position) => *position,
        };
        let statement = &self.request.form.statements[position];
        let is_private =
            |store: &AccessForm| self.request.form.loop_form(lane).private.contains(store.array);
        let scattered = statement.store().filter(|it| !it.is_contiguous(lane) && !is_private(it));
        // The value is a vector only if that pays for taking it apart.
        let is_costly = !statement.reductions.is_empty() || self.arithmetic(position) > CALL;
        if scattered.is_some_and(|store| !(is_costly && store.is_strided(lane))) {
            return self.lanes as f64 * Counter { lanes: 1, ..*self }.statement(position).cycles;
        }
        let of_access =
            |access: &'r AccessForm| self.terms(statement, access) * self.fetch(access, lane);
        let terms =
            statement.reductions.iter().map(|it| self.points(&it.loops)).sum::<f64>().max(1.0);
        terms * self.arithmetic(position) + statement.accesses.iter().map(of_access).sum::<f64>()
    }

    /// A statement that lies in no `vec` loop. Each of its innermost reductions may have one.
    fn statement(&self, position: usize) -> Choice {
        let statement = &self.request.form.statements[position];
        let mut all = Choice { cycles: self.arithmetic(position), loops: Vec::new() };
        all.cycles += statement
            .accesses
            .iter()
            .filter(|it| self.reduced(statement, it).next().is_none())
            .count() as f64;
        for reduction in &statement.reductions {
            let is_own = |access: &&AccessForm| {
                self.reduced(statement, access)
                    .last()
                    .is_some_and(|name| reduction.loops.contains(&name))
            };
            let loads: Vec<&AccessForm> = statement.accesses.iter().filter(is_own).collect();
            let terms = loads
                .first()
                .map_or(self.points(&reduction.loops), |load| self.terms(statement, load));
            let arithmetic = self.arithmetic(position);
            let mut best = (terms * (LATENCY + arithmetic + loads.len() as f64), None);
            for &name in reduction.loops.iter().filter(|_| self.may_fold(statement, reduction)) {
                let each =
                    arithmetic + loads.iter().map(|load| self.fetch(load, name)).sum::<f64>();
                let folds = terms / self.points(&reduction.loops);
                let cycles = terms / self.length(name) * self.vectors(name) * each + folds * FOLD;
                if cycles < best.0 {
                    best = (cycles, Some(VectorLoop { name, role: Role::Reduced }));
                }
            }
            all.cycles += best.0;
            all.loops.extend(best.1);
        }
        all
    }

    /// Whether the reduction holds no other, and its terms may be combined in any order as vectors.
    fn may_fold(&self, statement: &StatementForm, reduction: &Reduction) -> bool {
        use ReductionOp::{ArgMax, ArgMin, Max, Min, Product, Sum};
        let is_inside_another = |access: &AccessForm| {
            let mut loops =
                self.reduced(statement, access).skip_while(|name| !reduction.loops.contains(name));
            loops.any(|name| !reduction.loops.contains(&name))
        };
        self.lanes > 1
            && matches!(reduction.op, Sum | Product | Min | Max | ArgMin | ArgMax)
            && !statement.accesses.iter().any(is_inside_another)
    }

    /// The loops of the reductions around `access`, outermost first.
    fn reduced<'a>(
        &self,
        statement: &StatementForm,
        access: &'a AccessForm,
    ) -> impl Iterator<Item = Name> + 'a {
        access.strides.iter().skip(statement.loops.len()).map(|&(name, _)| name)
    }

    /// How often one run of the statement makes the access.
    fn terms(&self, statement: &StatementForm, access: &AccessForm) -> f64 {
        self.reduced(statement, access).map(|name| self.length(name)).product()
    }

    /// The cycles of one access for all lanes of the loop `lane`.
    fn fetch(&self, access: &'r AccessForm, lane: Name) -> f64 {
        if access.is_invariant(lane) || access.is_contiguous(lane) {
            return 1.0;
        }
        let gather = GATHER * self.lanes as f64;
        let reads = match self.launch.rows(access, lane) {
            Some(rows) => rows.reads as f64,
            None if access.edged == Some(lane) => self.vectors(lane) / 2.0,
            None => self.repeats(access, lane),
        };
        gather.min(1.0 + gather / reads)
    }

    /// How often the innermost loops within `lane` read one element in a row. A compiler loads it
    /// once, before them. It unrolls the shortest loops, so those are not in the way.
    fn repeats(&self, access: &AccessForm, lane: Name) -> f64 {
        let inner = access.loops().rev().take_while(|&it| it != lane);
        let is_short = |&name: &Name| {
            self.request.form.loop_form(name).is_fixed && self.length(name) <= LONGEST_UNROLLED
        };
        let is_around = |name: &Name| self.launch.phase.parallel.contains(name);
        let inner = inner.filter(|name| !is_short(name) && !is_around(name));
        let repeating = inner.take_while(|&name| !access.is_write && access.is_invariant(name));
        repeating.map(|name| self.length(name)).product()
    }

    /// The cycles of the statement's operations, for one value or one vector.
    fn arithmetic(&self, position: usize) -> f64 {
        let mut cycles = 1.0;
        for expr in self.request.kernel().statements[position].exprs() {
            expr.for_each(&mut |part| {
                if matches!(part.op(), Some(Op::Call(_) | Op::Binary(BinaryOp::Divide))) {
                    cycles += CALL;
                }
            });
        }
        cycles
    }

    fn length(&self, name: Name) -> f64 {
        self.request.form.length(name).max(1) as f64
    }

    fn points(&self, loops: &[Name]) -> f64 {
        loops.iter().map(|&name| self.length(name)).product()
    }

    fn vectors(&self, name: Name) -> f64 {
        divided_up(self.request.form.length(name), self.lanes) as f64
    }
}
