//! The steps for one launch: its vectors, the blocks around them, and its groups.

use std::cmp::Reverse;

use warpwright_ir::LoopTag::{Group, Ilp, IlpSequential, Vector};
use warpwright_ir::{Name, NameSet, Op, ReductionOp};

use super::Style;
use super::blocks::BLOCK_ROWS;
use super::choice::{Counter, Role, VectorLoop};
use crate::recipes::cpu::groups::{Outer, spread};
use crate::recipes::cpu::{balanced, cache_bytes, divided_up, lanes_covering, lanes_for};
use crate::recipes::general::Phase;
use crate::{AccessForm, LoopForm, Node, Request, StatementForm, Steps};

/// With a smaller gain than this, the C compiler does as well with the general recipe's lanes.
const LEAST_GAIN: f64 = 0.35;

/// Unrolling makes about this many statements at most. Longer code hides its own latency.
const MOST_COPIES: i64 = 32;

/// The bytes that one group reads of a reduction that groups share.
const SHARE_BYTES: i64 = 256 << 10;

/// One launch, and what its recipe knows of it.
pub(super) struct Launch<'r> {
    pub request: &'r Request,
    pub phase: &'r Phase<'r>,
    pub style: Style,
    pub statements: Vec<&'r StatementForm>,
    /// The size of its widest element, and how many of those a vector holds.
    pub bytes: i64,
    pub lanes: i64,
}

impl<'r> Launch<'r> {
    pub fn new(request: &'r Request, phase: &'r Phase<'r>, style: Style) -> Launch<'r> {
        let (kernel, positions) =
            (request.kernel(), phase.nodes.iter().flat_map(|node| node.statements()));
        let mut bytes = 1;
        for position in positions.clone() {
            kernel.statements[position].for_each_access(&mut |access| {
                let variable = kernel.variable(access.name);
                let ty = variable.filter(|it| {
                    it.rank() != Some(0) || !it.dtype.is_some_and(|ty| ty.is_integer())
                });
                bytes = bytes.max(ty.and_then(|it| it.dtype?.size()).unwrap_or(1));
            });
            kernel.statements[position].value().into_iter().for_each(|value| {
                value.for_each(&mut |part| {
                    if let Some(Op::Cast(ty)) = part.op()
                        && !ty.is_integer()
                    {
                        bytes = bytes.max(ty.size().unwrap_or(1));
                    }
                });
            });
        }
        let statements = positions.map(|position| &request.form.statements[position]).collect();
        let lanes = (lanes_for(&request.machine, bytes) >> u8::from(style.is_narrow)).max(1);
        Launch { request, phase, style, statements, bytes: bytes as i64, lanes }
    }

    /// Adds the steps, and returns the launch's kind and what they do. It adds none if vectors gain little.
    pub fn map(&self, steps: &mut Steps) -> Option<(&'static str, String)> {
        let count = |lanes| Counter::new(self, lanes).best(self.nodes(), &self.phase.host);
        let (mut choice, scalar) = (count(self.lanes), count(1));
        if choice.loops.is_empty()
            || scalar.cycles < choice.cycles * (LEAST_GAIN * self.lanes as f64).min(2.5)
        {
            return None;
        }
        // A C compiler fits more narrow integers in a register than a `vec` loop has lanes.
        let is_narrow =
            |access: &AccessForm| access.dtype.is_integer() && access.element_bytes() < 4;
        let is_integral = self.accesses().all(|access| access.dtype.is_integer());
        if is_integral && self.accesses().any(is_narrow) && self.is_innermost_but_for_its_band() {
            return None;
        }
        let mut seen = NameSet::new();
        choice.loops.retain(|vector| seen.insert(vector.name));
        let (mut outer, mut notes) = (self.outer_loops(), Vec::new());
        let shared = self.share_reduction(&choice.loops, steps, &mut notes);
        let rows = self.block(&choice.loops, &mut outer, shared.is_some(), steps, &mut notes);
        for vector in &choice.loops {
            let name =
                shared.filter(|(old, _)| *old == vector.name).map_or(vector.name, |(_, new)| new);
            let rest = self.vectorize(vector, name, rows, &outer, steps, &mut notes);
            match outer.iter().position(|it| it.name == vector.name) {
                Some(position) => {
                    outer.remove(position);
                    outer.push(rest);
                }
                None => self.order_terms(vector.name, rest.name, shared, steps),
            }
        }
        self.block_planes(&mut outer, steps, &mut notes);
        match shared {
            // A loop around the barrier between a shared reduction's stages would be one of the host.
            Some(_) => (1..).zip(&outer).for_each(|(axis, it)| steps.tag(it.name, Group(axis))),
            None => spread(&self.request.machine, steps, &outer, choice.cycles),
        }
        Some((self.kind(), notes.join(", ")))
    }

    pub fn nodes(&self) -> impl Iterator<Item = &'r Node> {
        self.phase.nodes.iter().copied()
    }

    pub fn accesses(&self) -> impl Iterator<Item = &'r AccessForm> {
        self.statements.iter().flat_map(|statement| &statement.accesses)
    }

    /// The parallel loops, with those that take the longest steps through memory first.
    pub fn outer_loops(&self) -> Vec<Outer> {
        let mut loops = self.phase.parallel.clone();
        loops.sort_by_cached_key(|&name| Reverse(self.distance(name)));
        loops
            .into_iter()
            .map(|name| Outer { name, length: self.length(name), may_split: true })
            .collect()
    }

    pub fn distance(&self, name: Name) -> u64 {
        self.accesses()
            .map(|access| access.stride(name).map_or(1 << 20, i64::unsigned_abs))
            .fold(0, u64::saturating_add)
    }

    fn length(&self, name: Name) -> i64 {
        self.request.form.length(name)
    }

    fn kind(&self) -> &'static str {
        match () {
            () if self.statements.iter().any(|statement| !statement.reductions.is_empty()) => {
                "reduction"
            }
            () if !self.request.form.stencils().is_empty() => "stencil",
            () => "elementwise",
        }
    }

    /// The launch's statement, if it has just one, with one reduction, and no other loops.
    pub fn lone_reduction(&self) -> Option<&'r StatementForm> {
        let &[statement] = &self.statements[..] else { return None };
        let has_no_others =
            statement.loops.len() == self.phase.host.len() + self.phase.parallel.len();
        (statement.reductions.len() == 1 && has_no_others && !self.style.is_plain)
            .then_some(statement)
    }

    /// Gives groups a part each of a long reduction with few results. Returns the loop that it cut,
    /// and the loop within a part.
    fn share_reduction(
        &self,
        vectors: &[VectorLoop],
        steps: &mut Steps,
        notes: &mut Vec<String>,
    ) -> Option<(Name, Name)> {
        let (form, reduction) = (&self.request.form, &self.lone_reduction()?.reductions[0]);
        let results = form.points(self.phase.parallel.iter().copied()).max(1);
        let most_results =
            if vectors[0].role == Role::Reduced { 2 * BLOCK_ROWS } else { 4096 / self.bytes };
        let mut loops = reduction.loops.clone();
        loops.sort_by_cached_key(|&name| (self.length(name) < 16, Reverse(self.distance(name))));
        let name = *loops.first().filter(|&&name| form.loop_form(name).is_bounded)?;
        let step_bytes =
            form.points(loops[1..].iter().copied()).max(1).saturating_mul(results * self.bytes);
        let part = (divided_up(SHARE_BYTES, step_bytes) as u64).next_power_of_two() as i64;
        let has_order = matches!(reduction.op, ReductionOp::Segmented(_));
        if has_order
            || results > most_results
            || self.phase.parallel.len() > 2
            || self.length(name) < 2 * part
        {
            return None;
        }
        notes.push(format!("each group reduces {part} values of {name}"));
        Some((name, steps.split(name, part, Group(0), None).1))
    }

    /// Cuts `name`, which stands for the loop of `vector`, into vectors. Returns what is left of it.
    fn vectorize(
        &self,
        vector: &VectorLoop,
        name: Name,
        rows: i64,
        around: &[Outer],
        steps: &mut Steps,
        notes: &mut Vec<String>,
    ) -> Outer {
        let found = self.request.form.loop_form(vector.name);
        let lanes = if found.is_fixed {
            lanes_covering(found.length, self.lanes).max(2)
        } else {
            self.lanes
        };
        let (vectors, strip) = (divided_up(found.length, lanes), self.strip(vector));
        // Enough independent vectors to hide the latency of their sums.
        let usual = match vector.role {
            Role::Innermost => 1,
            Role::Around if self.is_innermost_but_for_its_band() => 1,
            Role::Around if self.goes_lane_by_lane(vector.name) => 1,
            Role::Around => {
                balanced(vectors, (self.request.machine.vector_registers as i64 / 4 / rows).max(2))
            }
            Role::Reduced => (8 / rows).min(self.chains(vector.name)).min(vectors / 2).max(1),
        };
        let count = self.style.unroll.or(strip).unwrap_or(usual.min(self.most_copies(found)));
        let (step, has_loops_inside) =
            (count * lanes, vector.role == Role::Around && !self.is_innermost_but_for_its_band());
        let is_ragged = |edge: i64| !found.is_rectangular || edge % step != 0;
        let has_slabs = has_loops_inside && strip.is_none() && vectors > count;
        let slabs =
            [is_ragged(found.first), !found.is_fixed || is_ragged(found.first + found.length)];
        let slabs = slabs.map(|is_needed| is_needed && has_slabs);
        let (outer, inner) =
            steps.split_in_slabs(name, step, (count == 1).then_some(Vector), slabs);
        let others = around.iter().map(|it| it.name).filter(|&other| other != name);
        let around = self.phase.host.iter().copied().chain(others).chain([outer]).collect();
        let copied = self.copy_rows(vector.name, inner, &around, steps);
        if count > 1 {
            steps.split(
                inner,
                lanes,
                if strip == Some(count) { IlpSequential } else { Ilp },
                Vector,
            );
        }
        notes.push(match (vector.role, count) {
            (_, 1) => format!("{} in vectors of {lanes}", vector.name),
            (Role::Reduced, _) => {
                format!("{} in {count} partial results of {lanes} lanes", vector.name)
            }
            _ => format!("{} in {count} vectors of {lanes} at a time", vector.name),
        });
        notes.extend(copied.iter().map(|array| format!("the lanes' rows of {array} side by side")));
        Outer { name: outer, length: divided_up(found.length, step), may_split: !has_slabs }
    }

    /// The most vectors of `lane` at a time. Their temporaries, and a running sum of each, take up to
    /// half of the registers.
    fn most_copies(&self, lane: &LoopForm) -> i64 {
        let temporaries = &self.request.kernel().temporaries;
        let own = lane.private.iter().filter(|&name| temporaries.contains(name)).count();
        let has_sum = self.statements.iter().any(|statement| !statement.reductions.is_empty());
        let room = self.request.machine.vector_registers / 2 / (own + usize::from(has_sum)).max(1);
        (MOST_COPIES / self.statements.len() as i64).min(room as i64).max(1)
    }

    /// Whether vectors along `lane` are put together or taken apart in the innermost loops. That
    /// work hides the latency of their arithmetic.
    fn goes_lane_by_lane(&self, lane: Name) -> bool {
        let depth = self.phase.host.len() + self.phase.parallel.len();
        let deepest = self.accesses().map(|access| access.strides.len()).max().unwrap_or(0);
        let is_apart = |access: &'r AccessForm| {
            access.strides.len() >= deepest.max(depth + 1)
                && access.is_strided(lane)
                && self.rows(access, lane).is_none()
        };
        self.accesses().any(is_apart)
    }

    /// How many partial results of the reduction over `name` keep the arithmetic busy. A sum waits
    /// for an addition, and an extreme for comparisons and a blend.
    fn chains(&self, name: Name) -> i64 {
        let mut reductions = self.statements.iter().flat_map(|statement| &statement.reductions);
        let is_extreme = reductions.any(|it| {
            it.loops.contains(&name) && matches!(it.op, ReductionOp::Min | ReductionOp::Max)
        });
        if is_extreme { 8 } else { 4 }
    }

    /// Whether the parallel loops hold nothing but statements, so that any of them can be innermost.
    pub fn is_innermost_but_for_its_band(&self) -> bool {
        let depth = self.phase.host.len() + self.phase.parallel.len();
        self.statements
            .iter()
            .all(|statement| statement.loops.len() == depth && statement.reductions.is_empty())
    }

    /// For a reduction down the long rows of a large array, the vectors of a row that are read in one
    /// go. Memory delivers such strips much faster than the few lines that registers could take.
    fn strip(&self, vector: &VectorLoop) -> Option<i64> {
        let (form, machine, statement) =
            (&self.request.form, &self.request.machine, self.lone_reduction()?);
        let is_large = |load: &AccessForm| {
            let is_far = |&name: &Name| {
                load.stride(name).is_some_and(|stride| stride.abs() * self.bytes > 1024)
            };
            let rows = form.points(statement.reduced_loops().filter(is_far));
            load.is_contiguous(vector.name)
                && rows > 16
                && rows.saturating_mul(self.length(vector.name) * self.bytes)
                    > cache_bytes(machine, 1) / 2
        };
        let vectors = divided_up(self.length(vector.name), self.lanes);
        let threads =
            if vectors * self.lanes * self.bytes > 4096 { machine.compute_units as i64 } else { 1 };
        let most = cache_bytes(machine, 0) / 3 / (self.lanes * self.bytes);
        let strips = divided_up(divided_up(vectors, most), threads) * threads;
        (vector.role == Role::Around && vectors > 16 && statement.loads().any(is_large))
            .then(|| divided_up(vectors, strips).max(16))
    }

    /// Nests the other loops of the reduction over `lane` around `rest`, the densest innermost.
    fn order_terms(&self, lane: Name, rest: Name, shared: Option<(Name, Name)>, steps: &mut Steps) {
        let mut reductions = self.statements.iter().flat_map(|statement| &statement.reductions);
        let Some(reduction) = reductions.find(|it| it.loops.len() > 1 && it.loops.contains(&lane))
        else {
            return;
        };
        let mut others: Vec<Name> =
            reduction.loops.iter().copied().filter(|&name| name != lane).collect();
        others.sort_by_cached_key(|&name| Reverse(self.distance(name)));
        let renamed = |name| shared.filter(|(old, _)| *old == name).map_or(name, |(_, new)| new);
        steps.prioritize(others.into_iter().map(renamed).chain([rest]));
    }
}
