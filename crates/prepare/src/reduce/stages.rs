//! A reduction as stages, from the innermost loop out.
//!
//! Sequential loops update an accumulator. The iterations of a concurrent loop each store their
//! value in a row, which a sequential loop then folds. Several lanes share the folding of a long row,
//! and a vector is folded by halves.

use std::cmp::Reverse;

use warpwright_ir::{AddressSpace, Diagnostic, Expr, LoopTag, Name, NameSet, Reduction, Result};
use warpwright_poly::{Aff, Domain};

use super::family::Buffer;
use super::operation::{Operation, is_ordered};
use super::rows::square_side;
use super::{Place, Realizer};
use crate::helpers::sharing;

/// The longest row that one lane folds alone.
const LONGEST_PLAIN_FOLD: i64 = 32;

/// What some loops of a reduction have come to.
pub(super) struct Partial {
    pub operation: Operation,
    pub members: Vec<Expr>,
    /// Where these fail, the members must not be evaluated, and the value is the neutral element.
    pub guards: Vec<Expr>,
}

impl Partial {
    pub fn stored(operation: Operation, members: Vec<Expr>) -> Partial {
        Partial { operation, members, guards: Vec::new() }
    }
}

/// A concurrent loop.
pub(super) struct Spread {
    pub name: Name,
    pub tag: LoopTag,
    pub first: Aff,
    pub length: Aff,
    /// Whether it always takes all `length` values.
    pub is_full: bool,
}

impl Spread {
    /// The current iteration's place in a row.
    pub fn index(&self) -> Aff {
        Aff::var(self.name) - &self.first
    }
}

impl Realizer<'_> {
    /// The members of the result of `reduction`.
    pub(super) fn reduce(
        &mut self,
        reduction: &Reduction,
        args: &[Expr],
        place: &Place,
    ) -> Result<Vec<Expr>> {
        let kernel = self.family.space.kernel();
        let mut loops = reduction.loops.clone();
        if !is_ordered(&reduction.op) {
            let is_vector = |name| kernel.loop_tag(name) == Some(LoopTag::Vector);
            loops.sort_by_key(|&name| Reverse((sharing(kernel, name), is_vector(name))));
        }
        self.family.groups_ahead -= loops.iter().filter(|&&name| kernel.is_group(name)).count();
        self.keep_within_extents(&place.loops, &loops)?;
        let result = self.stages(reduction, args, place, &loops)?;
        self.kept_across_barriers(&label(&loops), &place.loops, result)
    }

    /// A statement outside the sequential `loops` is free of their bounds, so it could pass the
    /// extents of the concurrent ones, which size their rows. Those extents become bounds.
    fn keep_within_extents(&mut self, outer: &NameSet, loops: &[Name]) -> Result<()> {
        let space = self.family.space;
        let spread: NameSet =
            loops.iter().copied().filter(|&name| sharing(space.kernel(), name).is_some()).collect();
        if spread.len() < 2 {
            return Ok(());
        }
        let points = space.points(&outer.union(&spread))?.intersect(&space.kernel().assumptions);
        for name in &spread {
            let bounds = space.extent(name)?.bounds(name);
            let domains = &mut self.family.output.kernel.domains;
            if let Some(home) = domains.home(name)
                && !points.is_subset(&bounds.clone().into())?
            {
                let Domain { dims, set } = Domain::clone(&domains[home]);
                domains.replace(home, Domain { dims, set: set.intersect_conj(&bounds) });
            }
        }
        Ok(())
    }

    /// The members of `result`, from global memory if a global barrier comes before their use.
    pub(super) fn kept_across_barriers(
        &mut self,
        label: &str,
        loops: &NameSet,
        result: Partial,
    ) -> Result<Vec<Expr>> {
        if self.family.groups_ahead == 0 {
            return Ok(result.members);
        }
        let kept = self.family.add_buffer(
            &format!("result_{label}"),
            &result.operation.types,
            AddressSpace::Global,
            loops,
            None,
        )?;
        self.family.store(&format!("{label}_keep"), loops, &[], kept.members(), result.members)?;
        Ok(kept.members())
    }

    /// The reduction over `loops`, which are outermost first.
    fn stages(
        &mut self,
        reduction: &Reduction,
        args: &[Expr],
        place: &Place,
        loops: &[Name],
    ) -> Result<Partial> {
        let Some(&first) = loops.first() else { return self.term(reduction, args, place) };
        let kernel = self.family.space.kernel();
        let sequential = loops.iter().take_while(|&&name| sharing(kernel, name).is_none()).count();
        let (own, rest) = loops.split_at(sequential.max(1));
        let barrier = self.family.barrier;
        let inner = self.stages(reduction, args, &place.inside(own), rest)?;
        if sequential > 0 {
            if sequential > 1 && is_ordered(&reduction.op) {
                self.family.output.kernel.priorities.push(own.to_vec());
            }
            return self.accumulate(&place.loops, own, inner, barrier);
        }
        let spread = self.spread(first, &place.loops)?;
        let helpers = match spread.tag {
            LoopTag::Group(_) => self.lanes_among(rest)?,
            _ => None,
        };
        self.collapse(&place.loops, &spread, inner, helpers)
    }

    /// One term of the reduction.
    pub(super) fn term(
        &mut self,
        reduction: &Reduction,
        args: &[Expr],
        place: &Place,
    ) -> Result<Partial> {
        let (members, types) = self.terms(reduction, args, place)?;
        Ok(Partial {
            operation: Operation { op: reduction.op.clone(), types },
            members,
            guards: place.guards.clone(),
        })
    }

    /// Combines `inner` over the sequential `loops`, which `barrier` was the last to precede.
    pub(super) fn accumulate(
        &mut self,
        outer: &NameSet,
        loops: &[Name],
        inner: Partial,
        barrier: Option<Name>,
    ) -> Result<Partial> {
        let label = label(loops);
        let all: NameSet = outer.iter().chain(loops.iter().copied()).collect();
        let space = if barrier == self.family.barrier {
            AddressSpace::Private
        } else {
            AddressSpace::Global
        };
        let latest = std::mem::replace(&mut self.family.barrier, barrier);
        let total = self.start(&label, outer, &inner.operation, space)?;
        self.family.barrier = latest;
        self.update(&label, &all, &total, &inner)?;
        Ok(Partial::stored(inner.operation, total))
    }

    /// Declares an accumulator, sets it to the neutral element, and returns its members.
    pub(super) fn start(
        &mut self,
        label: &str,
        loops: &NameSet,
        operation: &Operation,
        space: AddressSpace,
    ) -> Result<Vec<Expr>> {
        let total = self
            .family
            .add_buffer(&format!("acc_{label}"), &operation.types, space, loops, None)?
            .members();
        self.family.store(
            &format!("{label}_init"),
            loops,
            &[],
            total.clone(),
            operation.neutral()?,
        )?;
        Ok(total)
    }

    /// Combines `next` into the accumulator `total`.
    pub(super) fn update(
        &mut self,
        label: &str,
        loops: &NameSet,
        total: &[Expr],
        next: &Partial,
    ) -> Result<()> {
        let Partial { operation, members, guards } = next;
        let mut members = members.clone();
        if !operation.reads_once() && members.iter().any(|member| member.depth() > 0) {
            members = self.evaluated(label, loops, next)?.members;
        }
        self.family.store(
            &format!("{label}_update"),
            loops,
            guards,
            total.to_vec(),
            operation.combine(total, &members)?,
        )
    }

    /// `term` with its members in private variables.
    pub(super) fn evaluated(
        &mut self,
        label: &str,
        loops: &NameSet,
        term: &Partial,
    ) -> Result<Partial> {
        let Partial { operation, members, guards } = term;
        let (base, space) = (format!("term_{label}"), AddressSpace::Private);
        let stored = self.family.add_buffer(&base, &operation.types, space, loops, None)?.members();
        self.family.store(
            &format!("{label}_term"),
            loops,
            guards,
            stored.clone(),
            members.clone(),
        )?;
        Ok(Partial { operation: operation.clone(), members: stored, guards: guards.clone() })
    }

    /// The concurrent loop `name`, inside `outer`.
    pub(super) fn spread(&self, name: Name, outer: &NameSet) -> Result<Spread> {
        let space = self.family.space;
        let kernel = space.kernel();
        let tag =
            kernel.loop_tag(name).filter(|&tag| tag != LoopTag::AutoLane).ok_or_else(|| {
                Diagnostic::error(format!("the reduced loop `{name}` has no axis yet"))
                    .help("tag it `l.0` instead of `l.auto`")
            })?;
        if let Some(other) =
            outer.iter().find(|&other| tag.is_hardware() && kernel.loop_tag(other) == Some(tag))
        {
            return Err(Diagnostic::error(format!(
                "the reduced loop `{name}` and the loop `{other}` around it are both tagged `{tag}`"
            ))
            .help("give them different axes"));
        }
        let extent = space.extent(name)?;
        let whole = space
            .points(outer)?
            .intersect(&kernel.assumptions)
            .intersect_conj(&extent.bounds(name));
        let is_full = whole.is_subset(&*space.points(&outer.union(&[name].into()))?)?;
        Ok(Spread {
            name,
            tag,
            first: extent.first.clone(),
            length: extent.length.clone(),
            is_full,
        })
    }

    /// The tag and length of a loop over lanes among `loops`.
    fn lanes_among(&self, loops: &[Name]) -> Result<Option<(LoopTag, i64)>> {
        let space = self.family.space;
        let lanes = loops.iter().find_map(|&name| match space.kernel().loop_tag(name) {
            Some(tag @ LoopTag::Lane(_)) => Some((tag, name)),
            _ => None,
        });
        let Some((tag, name)) = lanes else { return Ok(None) };
        Ok(space.extent(name)?.length.as_constant().map(|length| (tag, length)))
    }

    /// Combines `inner` over a concurrent loop. `helpers` are lanes that can share the folding.
    fn collapse(
        &mut self,
        outer: &NameSet,
        spread: &Spread,
        inner: Partial,
        helpers: Option<(LoopTag, i64)>,
    ) -> Result<Partial> {
        if self.shuffles(spread.name, &inner.operation) {
            return self.butterfly(outer, spread, inner);
        }
        let row = self.store_row(outer, spread, &inner)?;
        let (name, length, operation) = (spread.name, &spread.length, inner.operation);
        if let (LoopTag::Vector, Some(lanes @ (4 | 8 | 16))) = (spread.tag, length.as_constant())
            && !is_ordered(&operation.op)
        {
            return self.fold_halves(outer, name, lanes / 2, &row, operation);
        }
        if matches!(spread.tag, LoopTag::Group(_)) {
            self.family.add_global_barrier(&format!("{name}_barrier"), outer);
        }
        let helpers = match (spread.tag, length.as_constant()) {
            (_, Some(..=LONGEST_PLAIN_FOLD)) => None,
            (LoopTag::Lane(_), Some(length)) => Some((spread.tag, square_side(length))),
            _ => helpers.filter(|_| !is_ordered(&operation.op)),
        };
        let barrier = self.family.barrier;
        let Some((tag, width)) = helpers.filter(|&(_, width)| width > 0) else {
            let unrolled = spread.tag.is_per_statement() && length.as_constant().is_some();
            let step = self.family.add_counter(
                &format!("{name}_fold"),
                unrolled.then_some(LoopTag::Unroll),
                length,
            );
            return self.accumulate(
                outer,
                &[step],
                Partial::stored(operation, row.at(&step.into())),
                barrier,
            );
        };
        let (lanes, step, index) =
            self.share_row(name, tag, width, length, is_ordered(&operation.op));
        let around = outer.union(&[lanes.name].into());
        let share =
            self.accumulate(&around, &[step], Partial::stored(operation, row.at(&index)), barrier)?;
        self.collapse(outer, &lanes, share, None)
    }

    /// Combines the two halves of a vector, each of `lanes` lanes, and goes on with the result.
    fn fold_halves(
        &mut self,
        outer: &NameSet,
        name: Name,
        lanes: i64,
        row: &Buffer,
        operation: Operation,
    ) -> Result<Partial> {
        let (tag, length) = (LoopTag::Vector, Aff::constant(lanes));
        let base = format!("{}_of_{lanes}", name.split("_of_").next().unwrap_or_default());
        let name = self.family.add_counter(&base, Some(tag), &length);
        let members =
            operation.combine(&row.at(&name.into()), &row.at(&(Aff::var(name) + lanes)))?;
        let half = Spread { name, tag, first: Aff::constant(0), length, is_full: true };
        self.collapse(outer, &half, Partial::stored(operation, members), None)
    }
}

/// The part of new names that tells which loops they serve.
fn label(loops: &[Name]) -> String {
    loops.iter().map(|name| name.as_str()).collect::<Vec<_>>().join("_")
}
