//! Loops: their bounds, slabs and unrolling.

use warpwright_ir::typed::Builtin;
use warpwright_ir::{Diagnostic, ErrorKind, LoopTag, Name, NameSet, Result};
use warpwright_poly::{Aff, Bounds, Conj, Constraint};

use crate::bounds::unbounded;
use crate::guards::{Needs, is_false, mentions_any, unproved};
use crate::outline::{self, Nest, Node};
use crate::routine::{Lowerer, Place};
use crate::{Loop, LoopHint, Stmt, work};

/// The most statements that unrolling may make in one routine. A long one counts as several.
const MOST_UNROLLED: usize = 250_000;

/// The most loops with slabs that may nest. Each makes up to three copies of its contents.
const MOST_NESTED_SLABS: usize = 6;

impl Lowerer<'_> {
    /// The code of one loop.
    pub fn nest(&self, nest: &Nest, place: &Place, needs: &Needs) -> Result<Vec<Stmt>> {
        if let Some(block) = self.matrix_block(nest, place, needs)? {
            return Ok(block);
        }
        let Some(condition) = self.whole_tiles(nest, place, needs)? else {
            return self.one_version(nest, place, needs);
        };
        let place = Place { is_in_a_version: true, ..place.clone() };
        self.versions(&condition, &place, |place| self.one_version(nest, place, needs))
    }

    fn one_version(&self, nest: &Nest, place: &Place, needs: &Needs) -> Result<Vec<Stmt>> {
        let tag = self.input.kernel.loop_tag(nest.name);
        let Some(range) = self.range(nest, place, needs)? else { return Ok(Vec::new()) };
        match tag {
            Some(LoopTag::Vector) if self.input.has_vectors => {
                let unrolled = || self.unrolled(nest, &range, place, needs);
                self.vectorized(nest, &range, place, needs, unrolled)
            }
            Some(LoopTag::Unroll | LoopTag::Ilp | LoopTag::Vector) => {
                self.unrolled(nest, &range, place, needs)
            }
            Some(LoopTag::UnrollHint(factor)) => {
                self.peeled(nest, &range, LoopHint::Unroll(factor), place, needs)
            }
            Some(LoopTag::Lane(_)) => {
                self.counted(nest, &range, self.lane_hint(nest), place, needs)
            }
            None if self.is_short_edge(nest, &range, place, needs) => {
                self.unrolled(nest, &range, place, needs)
            }
            _ => self.peeled(nest, &range, LoopHint::Plain, place, needs),
        }
    }

    /// Constraints on the loop's counter, in outer names, that every statement in it needs.
    /// There are none if nothing in it ever runs.
    fn range(&self, nest: &Nest, place: &Place, needs: &Needs) -> Result<Option<Conj>> {
        // All lanes of a group must pass a barrier equally often.
        let is_uniform = nest.has_barrier && !self.input.on_cpu();
        let is_lane = |name| self.is_lane(name);
        let shapes = || nest.shapes.iter().map(|&shape| &self.shapes[shape]);
        let varies = |name| is_lane(name) || shapes().any(|shape| shape.lane_bounds.contains(name));
        let is_hidden =
            |name| name != nest.name && (nest.inner.contains(name) || (is_uniform && varies(name)));
        let seen = |need: &Conj| -> Result<Conj> {
            let mut hidden = NameSet::new();
            need.for_each_var(&mut |name| _ = is_hidden(name) && hidden.insert(name));
            if hidden.is_empty() {
                return Ok(need.clone());
            }
            let on_lanes =
                place.known.constraints().iter().filter(|c| is_uniform && mentions_any(c, is_lane));
            let on_hidden = on_lanes
                .filter(|c| !mentions_any(c, |name| is_hidden(name) && !hidden.contains(name)));
            Ok(need.intersect(&on_hidden.cloned().collect()).shadow(&hidden)?)
        };
        let mut shadows = needs.iter().map(seen).collect::<Result<Vec<_>>>()?;
        shadows.retain(|shadow| !shadow.is_plainly_empty());
        if shadows.is_empty() && !nest.shapes.is_empty() {
            return Ok(None);
        }
        let (mut range, is_whole) = common_constraints(&shadows, nest.name, &place.known)?;
        if !is_whole && is_lane(nest.name) && shapes().any(|shape| shape.is_on_all_lanes) {
            range = range.intersect(&self.input.space.extent(nest.name)?.bounds(nest.name));
        } else if !is_whole {
            range = range.intersect(&seen(&self.own_range(nest, place)?)?);
        }
        let range =
            unproved(range.constraints().iter().filter(|c| c.mentions(nest.name)), &place.known)?;
        if is_false(&range) {
            return Ok(None);
        }
        with_plain_bounds(range.into_iter().collect(), nest.name).map(Some)
    }

    /// The points of the loop and of the outer loops that all its statements share.
    fn own_range(&self, nest: &Nest, place: &Place) -> Result<Conj> {
        let mut shapes = nest.shapes.iter().map(|&shape| self.shapes[shape].loops);
        let mut loops = shapes
            .next()
            .map(|first| shapes.fold(first.clone(), |all, next| all.intersection(next)))
            .unwrap_or_default();
        loops.retain(|name| !nest.inner.contains(name));
        loops.insert(nest.name);
        Ok(self.input.space.points(&loops)?.hull()?.substitute(&|name| place.value_of(name)))
    }

    /// The loop with its slabs apart. Where a side has several bounds, the whole tiles are set apart instead.
    fn peeled(
        &self,
        nest: &Nest,
        range: &Conj,
        hint: LoopHint,
        place: &Place,
        needs: &Needs,
    ) -> Result<Vec<Stmt>> {
        let (name, (first, last)) = (nest.name, self.slabs(nest.name));
        if (first, last) == (0, 0) {
            if self.steps_through_vectors(nest, needs)
                && let Some(code) = self.cut_at_whole_tiles(nest, range, hint, place, needs)?
            {
                return Ok(code);
            }
            return self.counted(nest, range, hint, place, needs);
        }
        if self.nested_slabs(nest) > MOST_NESTED_SLABS {
            let message = format!(
                "more than {MOST_NESTED_SLABS} loops with slabs nest, from `{name}` inwards"
            );
            return Err(Diagnostic::new(ErrorKind::Limit, message)
                .help("split the outer loops without `slabs`"));
        }
        let bounds = range.bounds(name);
        if ((first > 0 && bounds.lower.len() > 1) || (last > 0 && bounds.upper.len() > 1))
            && let Some(code) = self.cut_at_whole_tiles(nest, range, hint, place, needs)?
        {
            return Ok(code);
        }
        let mut code = Vec::new();
        for piece in slab_pieces(range, name, &bounds, (first, last)) {
            let piece: Vec<Constraint> =
                piece.constraints().iter().map(Constraint::without_floor).collect();
            let piece = unproved(piece.iter(), &place.known)?;
            if !is_false(&piece) {
                code.extend(self.counted(
                    nest,
                    &piece.into_iter().collect(),
                    hint,
                    place,
                    needs,
                )?);
            }
        }
        Ok(code)
    }

    /// The most loops with slabs around one statement, from `nest` inwards.
    fn nested_slabs(&self, nest: &Nest) -> usize {
        let inside = nest.body.iter().map(|node| match node {
            Node::Loop(inner) => self.nested_slabs(inner),
            _ => 0,
        });
        usize::from(self.slabs(nest.name) != (0, 0)) + inside.max().unwrap_or(0)
    }

    /// A `for` loop over exactly the bounds and the stride in `range`, or a block if it has one value.
    fn counted(
        &self,
        nest: &Nest,
        range: &Conj,
        hint: LoopHint,
        place: &Place,
        needs: &Needs,
    ) -> Result<Vec<Stmt>> {
        let name = nest.name;
        let (mut bounds, inside) = self.bounds(name, range, place)?;
        // What `range` says of outer names alone still holds: slabs rely on it.
        let outer: Vec<Constraint> =
            range.constraints().iter().filter(|c| !c.mentions(name)).cloned().collect();
        let inside = inside.given(&outer);
        let pipeline = self.pipeline(nest, &inside, needs)?;
        let body =
            if pipeline.is_some() { Vec::new() } else { self.block(&nest.body, &inside, needs)? };
        if body.is_empty() && pipeline.is_none() {
            return Ok(body);
        }
        let step = bounds.stride.as_ref().map_or(1, |(step, _)| *step);
        let upper = bounds.upper.clone();
        bounds.align();
        let at = self.at(place);
        let first = at.extreme(Builtin::Max, &bounds.lower)?;
        let code = if bounds.lower.len() == 1 && bounds.lower == upper && pipeline.is_none() {
            Stmt::Block([Stmt::Let { name, value: first }].into_iter().chain(body).collect())
        } else {
            let counted =
                Loop { name, first, last: at.extreme(Builtin::Min, &upper)?, step, hint, body };
            match pipeline {
                Some(pipeline) => pipeline.into_code(counted),
                None => Stmt::For(Box::new(counted)),
            }
        };
        Ok(vec![if outer.is_empty() {
            code
        } else {
            Stmt::If { condition: at.all_of(&outer)?, then: vec![code], otherwise: Vec::new() }
        }])
    }

    /// The bounds in `range`, and the place inside a loop that keeps to them.
    pub fn bounds(&self, name: Name, range: &Conj, place: &Place) -> Result<(Bounds, Place)> {
        let mut bounds = range.bounds(name);
        for side in [&mut bounds.lower, &mut bounds.upper] {
            for bound in side.iter_mut().filter(|bound| bound.has_floor()) {
                *bound = place.known.simplify_aff(bound)?;
            }
        }
        if bounds.lower.is_empty() || bounds.upper.is_empty() {
            return Err(unbounded(self.input, name));
        }
        let kept = range.constraints().iter().filter(|c| !bounds.rest.constraints().contains(c));
        let is_whole = bounds.stride.is_none()
            || bounds.rest.constraints().iter().all(|c| range.constraints().contains(c));
        let mut inside = place.given(kept.filter(|c| is_whole || !c.aff.has_floor()));
        if self.grid.start(name).is_some() {
            inside.lanes.push(name);
        }
        Ok((bounds, inside))
    }

    /// One copy of the body for each value.
    fn unrolled(
        &self,
        nest: &Nest,
        range: &Conj,
        place: &Place,
        needs: &Needs,
    ) -> Result<Vec<Stmt>> {
        let name = nest.name;
        let (mut start, mut count) = self.iterations(name, range, place)?;
        if start.as_constant().is_none() && self.input.kernel.loop_tag(name) == Some(LoopTag::Ilp) {
            (start, count) = self.short_extent(name).unwrap_or((start, count));
        }
        let size: i64 = outline::statements(&nest.body).into_iter().map(work::weight).sum();
        let made = self.unrolled.get().saturating_add(count.saturating_mul(size.max(1) as usize));
        if made > MOST_UNROLLED {
            let message = format!(
                "unrolling `{name}` would make more code than {MOST_UNROLLED} short statements"
            );
            return Err(Diagnostic::new(ErrorKind::Limit, message)
                .help("split the loop, and unroll only the inner part"));
        }
        self.unrolled.set(made);
        let mut code = Vec::new();
        let mut inside = place.clone();
        for number in 0..count {
            let value = &start + number as i64;
            let needs =
                needs.map(|need| need.substitute(&|other| (other == name).then(|| value.clone())));
            inside.fixed.push((name, value));
            code.extend(self.block(&nest.body, &inside, &needs)?);
            inside.fixed.pop();
        }
        Ok(code)
    }

    /// A first value, and how many values from there on cover `range`.
    pub fn iterations(&self, name: Name, range: &Conj, place: &Place) -> Result<(Aff, usize)> {
        let (bounds, inside) = self.bounds(name, range, place)?;
        let spans = bounds.lower.iter().flat_map(|lower| {
            bounds
                .upper
                .iter()
                .filter_map(move |upper| Some(((upper - lower).as_constant()?, lower)))
        });
        let mut shortest = spans.min();
        for lower in bounds.lower.iter().filter(|_| shortest.is_none()).collect::<Vec<_>>() {
            let span = inside.known.range(&(Aff::var(name) - lower))?.1;
            shortest = shortest.into_iter().chain(span.map(|span| (span, lower))).min();
        }
        match shortest {
            Some((span, lower)) => Ok((lower.clone(), usize::try_from(span.saturating_add(1)).unwrap_or(0))),
            None if inside.known.is_empty()? => Ok((Aff::constant(0), 0)),
            None => Err(Diagnostic::new(ErrorKind::NotStatic, format!("the loop `{name}` cannot be unrolled: no constant bounds its length"))
                .help("split it with `split_iname` and tag the inner loop, or bound its length with `assume`")),
        }
    }
}

/// `range` cut into its `first` iterations, the bulk and its `last` ones, where a side has one bound.
fn slab_pieces(range: &Conj, name: Name, bounds: &Bounds, (first, last): (u32, u32)) -> Vec<Conj> {
    let (mut pieces, mut bulk) = (Vec::new(), range.clone());
    if let ([lower], 1..) = (&bounds.lower[..], first) {
        pieces.push(range.clone().with(Constraint::lt(name, lower + i64::from(first))));
        bulk.add(Constraint::ge(name, lower + i64::from(first)));
    }
    match (&bounds.upper[..], last) {
        ([upper], 1..) => {
            pieces.push(bulk.clone().with(Constraint::le(name, upper - i64::from(last))));
            pieces.push(bulk.with(Constraint::gt(name, upper - i64::from(last))));
        }
        _ => pieces.push(bulk),
    }
    pieces
}

/// The first shadow's constraints on `name` that the others imply, and whether that is all of them.
fn common_constraints(shadows: &[Conj], name: Name, known: &Conj) -> Result<(Conj, bool)> {
    let Some((first, others)) = shadows.split_first() else { return Ok((Conj::universe(), false)) };
    let mut common: Vec<&Constraint> =
        first.constraints().iter().filter(|c| c.mentions(name)).collect();
    let count = common.len();
    for other in others {
        let mut kept = Vec::with_capacity(common.len());
        for constraint in common {
            if other.constraints().contains(constraint)
                || other.intersect(known).implies(constraint)?
            {
                kept.push(constraint);
            }
        }
        common = kept;
    }
    Ok((common.iter().copied().cloned().collect(), common.len() == count))
}

/// `range` with a bound on each side of `name`, where only constraints with floors implied one.
fn with_plain_bounds(mut range: Conj, name: Name) -> Result<Conj> {
    if range.constraints().iter().any(|c| c.aff.has_floor()) {
        let bounds = range.bounds(name);
        if bounds.lower.is_empty() || bounds.upper.is_empty() {
            let (lower, upper) = range.symbolic_range(&Aff::var(name), &|other| other != name)?;
            range.extend(lower.iter().map(|bound| Constraint::ge(name, bound)));
            range.extend(upper.iter().map(|bound| Constraint::le(name, bound)));
        }
    }
    Ok(range)
}
