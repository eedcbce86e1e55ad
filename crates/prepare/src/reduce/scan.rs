//! Scans: reductions whose terms only grow in number as an outer loop, the sweep, advances.

use warpwright_ir::{AddressSpace, Expr, LoopTag, Name, NameSet, Reduction, Result, Statement};
use warpwright_poly::{Aff, Conj, Constraint, Set};

use super::family::Buffer;
use super::operation::Operation;
use super::rows::{run_length, square_side};
use super::stages::{Partial, Spread};
use super::{Place, Realizer};
use crate::access::primed;

/// The longest row that one lane scans alone.
const LONGEST_PLAIN_SCAN: i64 = 64;

/// A reduction that can reuse its result from the sweep's previous iteration.
pub(super) struct Scan {
    sweep: Name,
    reduced: Name,
    /// The terms that each iteration of the sweep adds.
    added: Set,
}

/// A scan, or why there is none.
type Finding = Result<Scan, String>;

impl Realizer<'_> {
    /// The scan that computes `reduction`.
    pub(super) fn find_scan(
        &self,
        reduction: &Reduction,
        args: &[Expr],
        place: &Place,
    ) -> Result<Finding> {
        let space = self.family.space;
        let [reduced] = reduction.loops[..] else { return Ok(Err("it has several loops".into())) };
        if place.loops.iter().any(|name| !space.kernel().is_loop(name)) {
            return Ok(Err("it lies inside another scan".into()));
        }
        let (outer, terms) =
            (space.points(&place.loops)?, space.points(&place.inside(&[reduced]).loops)?);
        let (Some(outer), Some(terms)) = (outer.as_conj(), terms.as_conj()) else {
            return Ok(Err("its domain is a union".into()));
        };
        let bounds = |name: Name| {
            terms.constraints().iter().any(|c| c.mentions(name) && c.mentions(reduced))
        };
        let is_candidate =
            |&name: &Name| self.options.sweep.map_or_else(|| bounds(name), |sweep| sweep == name);
        let mut finding = Err(format!("no loop around it bounds `{reduced}`"));
        for sweep in place.loops.iter().filter(is_candidate) {
            finding = match self.obstacle(sweep, reduced, args, place, terms)? {
                Some(reason) => Err(reason),
                None => added_terms(sweep, reduced, outer, terms, &space.kernel().assumptions)?,
            };
            if finding.is_ok() {
                break;
            }
        }
        Ok(finding)
    }

    /// Why a term cannot be computed once for all iterations of `sweep`.
    fn obstacle(
        &self,
        sweep: Name,
        reduced: Name,
        args: &[Expr],
        place: &Place,
        terms: &Conj,
    ) -> Result<Option<String>> {
        let space = self.family.space;
        let tag = space.kernel().loop_tag(sweep);
        if let Some(tag) = tag.filter(|tag| tag.is_concurrent() && !matches!(tag, LoopTag::Lane(_)))
        {
            return Ok(Some(format!(
                "`{sweep}` is tagged `{tag}`, and scans run in sequence or over lanes"
            )));
        }
        if let Some(other) =
            space.kernel().statements.iter().find(|other| other.within.contains(reduced))
        {
            return Ok(Some(format!("the statement `{}` also lies in `{reduced}`", other.id)));
        }
        let mut inner = NameSet::new();
        args.iter().for_each(|arg| {
            arg.for_each_reduction(&mut |nested, _| inner.extend(nested.loops.iter().copied()))
        });
        let nested = space.points(&place.inside(&[reduced]).loops.union(&inner))?.gist(terms)?;
        if nested.mentions(sweep) || nested.mentions(reduced) {
            return Ok(Some(format!("the bounds of {inner} change with `{sweep}` or `{reduced}`")));
        }
        let trails = terms.implies(&Constraint::le(reduced, sweep))?;
        let bounds: Vec<Expr> = terms
            .names()
            .into_iter()
            .chain(nested.names())
            .filter(|&name| name != sweep)
            .map(Expr::Var)
            .collect();
        let mut changing = None;
        for expr in args.iter().chain(&place.guards).chain(&bounds) {
            expr.for_each(&mut |part| {
                let Some(name) = part.own_name() else { return };
                if name == sweep
                    || self.family.owns(name)
                    || self.changes(part, sweep, trails.then_some(reduced))
                {
                    changing = Some(name);
                }
            });
        }
        Ok(changing.map(|name| format!("it uses `{name}`, which changes with `{sweep}`")))
    }

    /// Whether the sweep may store to `read` after a term has used it. `trailing` never passes the sweep.
    fn changes(&self, read: &Expr, sweep: Name, trailing: Option<Name>) -> bool {
        let (kernel, original) = (self.family.space.kernel(), self.family.original);
        let newest = read.substitute(&|name| (Some(name) == trailing).then_some(Expr::Var(sweep)));
        let fills_in_order = |writer: &Statement| {
            original.depends_on.contains(writer.id)
                && writer.assignees() == std::slice::from_ref(&newest)
                && newest.args().contains(&Expr::Var(sweep))
        };
        let is_parallel = kernel.is_concurrent(sweep);
        let is_private = read
            .own_name()
            .and_then(|name| kernel.variable(name))
            .is_some_and(|variable| variable.space == Some(AddressSpace::Private));
        let writers = kernel
            .statements
            .iter()
            .filter(|writer| writer.written().any(|name| Some(name) == read.own_name()));
        writers
            .filter(|writer| writer.within.contains(sweep))
            .any(|writer| !fills_in_order(writer) || (is_parallel && is_private))
    }

    /// The members of the result of `reduction`, computed as `scan`.
    pub(super) fn scan(
        &mut self,
        reduction: &Reduction,
        args: &[Expr],
        place: &Place,
        scan: &Scan,
    ) -> Result<Vec<Expr>> {
        let Scan { sweep, reduced, .. } = *scan;
        let kernel = self.family.space.kernel();
        self.family.groups_ahead -= usize::from(kernel.is_group(reduced));
        let (value, loops) = self.added_loop(scan, place)?;
        let args: Vec<Expr> = args
            .iter()
            .map(|arg| arg.substitute(&|name| (name == reduced).then(|| value.clone())))
            .collect();
        let (barrier, inside) = (self.family.barrier, place.inside(&loops));
        let mut added = self.term(reduction, &args, &inside)?;
        let outer = place.loops.difference(&[sweep].into());
        let members = if kernel.is_concurrent(sweep) {
            if !loops.is_empty() {
                added = self.accumulate(&place.loops, &loops, added, barrier)?;
            }
            let spread = self.spread(sweep, &outer)?;
            let row = self.store_row(&outer, &spread, &added)?;
            self.scan_row(&outer, &spread, &row, &added.operation)?
        } else {
            self.family.sweeps.insert(sweep);
            let total = self.start(&reduced, &outer, &added.operation, AddressSpace::Private)?;
            self.update(&reduced, &inside.loops, &total, &added)?;
            total
        };
        self.kept_across_barriers(&reduced, &place.loops, Partial::stored(added.operation, members))
    }

    /// The reduced loop's value for the terms that an iteration adds, and a loop over them if needed.
    fn added_loop(&mut self, scan: &Scan, place: &Place) -> Result<(Expr, Vec<Name>)> {
        let (space, reduced) = (self.family.space, scan.reduced);
        let outer = space.points(&place.loops)?.intersect(&space.kernel().assumptions);
        if let Some(added) = scan.added.as_conj()
            && let Some([value]) = added.solve_for(&[reduced])?.as_deref()
            && outer.is_subset(
                &scan.added.substitute(&|name| (name == reduced).then(|| value.clone())),
            )?
        {
            return Ok((Expr::from_aff(value), Vec::new()));
        }
        let renamed =
            |new: Name| scan.added.substitute(&|name| (name == reduced).then(|| new.into()));
        let name = self.family.add_loop(&format!("{reduced}_new"), None, renamed);
        Ok((name.into(), vec![name]))
    }

    /// Scans a row in local memory, and returns each lane's result. In a long row, several lanes each
    /// scan one run, and each result then takes in the total of the runs before its own.
    fn scan_row(
        &mut self,
        outer: &NameSet,
        spread: &Spread,
        row: &Buffer,
        operation: &Operation,
    ) -> Result<Vec<Expr>> {
        let (name, length) = (spread.name, &spread.length);
        let leader =
            self.family.add_counter(&format!("{name}_leader"), Some(spread.tag), &1.into());
        let alone = &outer.union(&[leader].into());
        let Some(long) = length.as_constant().filter(|&length| length > LONGEST_PLAIN_SCAN) else {
            let step = self.family.add_counter(&format!("{name}_scan"), None, length);
            self.scan_in_place(alone, step, row.at(&step.into()), operation)?;
            return Ok(row.at(&spread.index()));
        };
        let width = square_side(long);
        let (lanes, step, index) = self.share_row(name, spread.tag, width, length, true);
        let around = outer.union(&[lanes.name].into());
        let total = self.scan_in_place(&around, step, row.at(&index), operation)?;

        let totals = self.scan_runs(name, (outer, alone), &lanes, total, operation)?;
        let loops = outer.union(&[name].into());
        let result = self.family.add_buffer(
            &format!("acc_{name}"),
            &operation.types,
            AddressSpace::Private,
            &loops,
            None,
        )?;
        let before = totals.at(&spread.index().floor_div(run_length(long, width)));
        self.family.store(
            &format!("{name}_join"),
            &loops,
            &[],
            result.members(),
            operation.combine(&before, &row.at(&spread.index()))?,
        )?;
        Ok(result.members())
    }

    /// A row with the total of all runs before each, given each lane's own `total`. One lane, in the loops
    /// `alone`, adds them up.
    fn scan_runs(
        &mut self,
        name: Name,
        (outer, alone): (&NameSet, &NameSet),
        lanes: &Spread,
        total: Vec<Expr>,
        operation: &Operation,
    ) -> Result<Buffer> {
        let (base, length) = (format!("runs_{name}"), &lanes.length + 1);
        let totals = self.family.add_buffer(
            &base,
            &operation.types,
            AddressSpace::Local,
            outer,
            Some(&length),
        )?;
        let (first, own) = (totals.at(&Aff::constant(0)), totals.at(&(lanes.index() + 1)));
        self.family.store(&format!("{name}_first"), alone, &[], first, operation.neutral()?)?;
        let around = outer.union(&[lanes.name].into());
        self.family.store(&format!("{name}_run"), &around, &[], own, total)?;
        let run = self.family.add_counter(&format!("{name}_run"), None, &lanes.length);
        self.scan_in_place(alone, run, totals.at(&run.into()), operation)?;
        Ok(totals)
    }

    /// Replaces `element` with the running total in each iteration of `step`, and returns the total.
    fn scan_in_place(
        &mut self,
        outer: &NameSet,
        step: Name,
        element: Vec<Expr>,
        operation: &Operation,
    ) -> Result<Vec<Expr>> {
        let total = self
            .accumulate(
                outer,
                &[step],
                Partial::stored(operation.clone(), element.clone()),
                self.family.barrier,
            )?
            .members;
        self.family.store(
            &format!("{step}_store"),
            &outer.union(&[step].into()),
            &[],
            element,
            total.clone(),
        )?;
        Ok(total)
    }
}

/// The scan along `sweep`, if each iteration has all terms of the one before.
fn added_terms(
    sweep: Name,
    reduced: Name,
    outer: &Conj,
    terms: &Conj,
    assumptions: &Set,
) -> Result<Finding> {
    let stride = outer.bounds(sweep).stride.map_or(1, |(stride, _)| stride);
    let at = |points: &Conj, value: Aff| {
        points.substitute(&|name| (name == sweep).then(|| value.clone()))
    };
    let previous = |points: &Conj| at(points, Aff::var(sweep) - stride);
    let context = assumptions.intersect_conj(outer);
    let has_earlier = at(outer, primed(sweep).into()).with(Constraint::lt(primed(sweep), sweep));
    if !context.intersect_conj(&has_earlier).is_subset(&previous(outer).into())? {
        return Ok(Err(format!("the values of `{sweep}` are not evenly spaced")));
    }
    let kept = context.intersect_conj(&previous(outer)).intersect_conj(&previous(terms));
    let now = Set::from(terms.clone());
    if !kept.is_subset(&now)? {
        return Ok(Err(format!("`{reduced}` loses values as `{sweep}` advances")));
    }
    let added = now.subtract(&previous(&outer.intersect(terms)).into())?.coalesce()?;
    // The new terms continue the old ones, so that they combine in order.
    let later_before = kept.substitute(&|name| (name == reduced).then(|| primed(reduced).into()));
    if !added
        .intersect(&later_before)
        .intersect_conj(&Constraint::lt(reduced, primed(reduced)).into())
        .is_empty()?
    {
        return Ok(Err(format!("the lower bound of `{reduced}` changes with `{sweep}`")));
    }
    Ok(Ok(Scan { sweep, reduced, added }))
}
