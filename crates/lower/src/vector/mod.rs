//! `vec` loops as operations on short vectors.
//!
//! The loop's statement is lowered once, for any lane, and that code is then widened. Lanes that
//! must not run, at a ragged edge or under a condition, are left out by masks. What cannot be
//! widened is unrolled.

mod edges;
mod lanes;
mod masks;
mod registers;
mod widen;

pub(crate) use registers::keep_in_registers;
use warpwright_ir::typed::{Builtin, Operation, Value};
use warpwright_ir::{Comparison, Item, Kernel, LoopTag, Name, Result, Scalar, Scope, Target, Type};
use warpwright_poly::{Aff, Conj, Constraint};

use self::masks::Active;
use self::widen::Widener;
use crate::Stmt;
use crate::guards::{Needs, is_false, mentions_any, unproved};
use crate::index::connected;
use crate::outline::Nest;
use crate::routine::{Lowerer, Place};

/// The most lanes of a vector.
const MOST_LANES: i64 = 16;

/// Whether the kernel has `vec` loops that become vector code. On the CPU, lanes that meet at
/// barriers have interleaved variables, so there it is the lanes that become SIMD.
pub(crate) fn has_vectors(kernel: &Kernel, items: &[Item], target: Target) -> bool {
    let mut tags = kernel.loops.values().filter_map(|entry| entry.tag);
    let is_local =
        |item: &Item| matches!(item, Item::Barrier(barrier) if barrier.sync == Scope::Local);
    tags.clone().any(|tag| tag == LoopTag::Vector)
        && match target {
            Target::C => {
                !(tags.any(|tag| matches!(tag, LoopTag::Lane(_))) && items.iter().any(is_local))
            }
            Target::OpenCl | Target::Cuda => true,
            Target::Ispc => false,
        }
}

impl Lowerer<'_> {
    /// The code of a `vec` loop. `unrolled` gives the code that runs it lane by lane.
    pub fn vectorized(
        &self,
        nest: &Nest,
        range: &Conj,
        place: &Place,
        needs: &Needs,
        unrolled: impl FnOnce() -> Result<Vec<Stmt>>,
    ) -> Result<Vec<Stmt>> {
        let name = nest.name;
        let (first, count) =
            self.short_extent(name).map_or_else(|| self.iterations(name, range, place), Ok)?;
        let Some(widener) = Widener::new(self.input, name, count) else { return unrolled() };
        // From here on, the loop's name stands for the lane's number.
        let value = &first + &Aff::var(name);
        let shift = |set: &Conj| set.substitute(&|other| (other == name).then(|| value.clone()));
        let lanes = [Constraint::ge(name, 0), Constraint::lt(name, i64::from(widener.lanes))];
        let mut inside = place.given(&lanes);
        inside.fixed.extend((first.as_constant() != Some(0)).then(|| (name, value.clone())));
        let edges = unproved(shift(range).constraints().iter(), &inside.known)?;
        if is_false(&edges) {
            return Ok(Vec::new());
        }
        let code = self.block(&nest.body, &inside.given(&edges), &needs.map(shift))?;
        if edges.is_empty() {
            return widener.block(&code, None).map_or_else(unrolled, Ok);
        }

        let is_interval = edges.iter().all(|edge| is_plain_bound(edge, name));
        let condition = self.within_edges(name, &edges, &inside)?;
        let active = Active { condition, outer: None, is_inhabited: is_interval };
        if let Some(masked) = widener.block(&code, Some(&active)) {
            let points: Conj = edges.iter().chain(&lanes).cloned().collect();
            let some_lane = if is_interval { points.shadow(&[name])? } else { Conj::universe() };
            return self.choice(&some_lane, place, masked, Vec::new());
        }
        match widener.block(&code, None).filter(|_| is_interval) {
            Some(whole) => {
                let all_lanes = at_ends(&edges, name, widener.lanes);
                self.choice(&all_lanes, place, whole, unrolled()?)
            }
            None => unrolled(),
        }
    }

    /// Whether the lane is within `edges`. All bounds on one side make one comparison, and so one mask.
    fn within_edges(&self, lane: Name, edges: &[Constraint], place: &Place) -> Result<Value> {
        let (at, bounds) = (self.at(place), edges.iter().cloned().collect::<Conj>().bounds(lane));
        let is_plain = edges.iter().all(|edge| !edge.equality && is_plain_bound(edge, lane));
        if !is_plain
            || self.counter != Scalar::Int64
            || bounds.lower.len().max(bounds.upper.len()) < 2
        {
            return Ok(in_64_bits(at.all_of(edges)?));
        }
        let ends: Vec<Aff> = bounds.upper.iter().map(|last| last + 1).collect();
        let sides = [
            (Comparison::GreaterEqual, Builtin::Max, &bounds.lower),
            (Comparison::Less, Builtin::Min, &ends),
        ];
        let compared = sides.into_iter().filter(|side| !side.2.is_empty()).map(
            |(comparison, function, forms)| {
                let sides = [Value::variable(self.counter, lane), at.extreme(function, forms)?];
                Ok(Value::new(Type::BOOL, Operation::Compare(comparison), sides))
            },
        );
        let others = (!bounds.rest.is_universe()).then(|| at.all_of(bounds.rest.constraints()));
        connected(Operation::And, compared.chain(others))
    }

    /// The first value and the length of a loop that is never longer than a vector. A ragged edge that
    /// keeps to those finds its private variables at constant positions.
    pub fn short_extent(&self, name: Name) -> Option<(Aff, usize)> {
        let extent = self.input.space.extent(name).ok()?;
        let length = extent.length.as_constant().filter(|n| (1..=MOST_LANES).contains(n))?;
        Some((extent.first.clone(), length as usize))
    }

    /// Whether `nest` is an innermost loop on a CPU in which only some iterations need masks.
    pub fn steps_through_vectors(&self, nest: &Nest, needs: &Needs) -> bool {
        let tag = |name| self.input.kernel.loop_tag(name);
        let is_unrolled =
            |name| matches!(tag(name), Some(LoopTag::Vector | LoopTag::Ilp | LoopTag::Unroll));
        let is_edge = |c: &Constraint| {
            c.mentions(nest.name) && mentions_any(c, |name| tag(name) == Some(LoopTag::Vector))
        };
        self.input.has_vectors
            && self.grid.lanes.is_empty()
            && nest.inner.iter().all(|name| name == nest.name || is_unrolled(name))
            && needs.iter().flat_map(Conj::constraints).any(is_edge)
    }

    /// `then` where `condition` holds, and `otherwise` elsewhere.
    fn choice(
        &self,
        condition: &Conj,
        place: &Place,
        then: Vec<Stmt>,
        otherwise: Vec<Stmt>,
    ) -> Result<Vec<Stmt>> {
        let test = unproved(condition.constraints().iter(), &place.known)?;
        Ok(match test[..] {
            [] => then,
            _ if is_false(&test) => otherwise,
            _ => vec![Stmt::If { condition: self.at(place).all_of(&test)?, then, otherwise }],
        })
    }
}

/// Whether `edge` cuts off the lanes on one side of an affine form.
fn is_plain_bound(edge: &Constraint, lane: Name) -> bool {
    edge.aff.coefficient(lane).abs() <= 1 && !edge.aff.has_floor()
}

/// That the first and the last lane are within `edges`.
fn at_ends(edges: &[Constraint], lane: Name, lanes: u8) -> Conj {
    let edges: Conj = edges.iter().cloned().collect();
    let at = |number: i64| edges.substitute(&|name| (name == lane).then(|| number.into()));
    at(0).intersect(&at(i64::from(lanes) - 1))
}

/// `condition` with its comparisons in 64 bits, where adding a lane's number cannot overflow.
fn in_64_bits(mut condition: Value) -> Value {
    condition.rewrite(&mut |part| {
        if matches!(part.op, Operation::Compare(_)) {
            part.args
                .iter_mut()
                .for_each(|side| *side = side.clone().converted(Scalar::Int64.into()));
        }
    });
    condition
}
