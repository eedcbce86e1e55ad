//! The sets of points at which things happen, and how often each happens.

use std::cell::{OnceCell, RefCell};
use std::collections::hash_map::Entry;
use std::hash::Hash;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};
use warpwright_ir::{
    Action, Expr, Kernel, LoopTag, Name, NameSet, Result, Space, Statement, WarningKind,
};
use warpwright_poly::{Count, Set};

use crate::definitions::Definitions;
use crate::grid::Grids;
use crate::{CountMap, Counting, Granularity, Precision, Quantity, UPPER_BOUND_WARNING};

/// A preprocessed kernel, and what counting has found out about it.
pub(crate) struct Census<'k> {
    pub kernel: &'k Kernel,
    pub space: Space<'k>,
    pub grids: Grids,
    definitions: OnceCell<Definitions<'k>>,
    regions: RefCell<IndexSet<Region, FxBuildHasher>>,
}

/// Iterations of one sub-kernel. Statements that run at the same ones share a region and its count.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Region {
    pub launch: usize,
    pub loops: NameSet,
    condition: Option<Set>,
}

/// Where an expression is evaluated: throughout a region, or at most there.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub region: usize,
    pub precision: Precision,
}

/// The points of some loops in terms of the sizes, or the loop whose bounds are data.
pub(crate) type Points = std::result::Result<Set, Name>;

/// How many times each key occurs in each region.
pub(crate) struct Occurrences<K>(IndexMap<(K, usize), (i64, Precision), FxBuildHasher>);

impl<'k> Census<'k> {
    pub fn new(kernel: &'k Kernel) -> Result<Census<'k>> {
        let space = Space::new(kernel);
        Ok(Census {
            kernel,
            grids: Grids::new(&space)?,
            space,
            definitions: OnceCell::new(),
            regions: RefCell::default(),
        })
    }

    /// Calls `visit` on the statements that count, and places its errors.
    pub fn for_each_statement(
        &self,
        counting: &Counting,
        mut visit: impl FnMut(&'k Statement) -> Result<()>,
    ) -> Result<()> {
        for statement in self.kernel.statements.iter() {
            match statement.action {
                Action::Barrier { .. } | Action::Nop => {}
                _ if !counting.within.matches(self.kernel, statement)? => {}
                Action::Code(_) => self.kernel.warn(
                    WarningKind::General,
                    "count_skips_code",
                    format_args!("the counts leave out the C statement `{}`", statement.id),
                ),
                _ => visit(statement).map_err(|error| statement.blame(error))?,
            }
        }
        Ok(())
    }

    /// Every iteration of the statement's loops.
    pub fn place_of(&self, statement: &Statement) -> Place {
        let launch = self.grids.launch_of(statement.id);
        let region = Region { launch, loops: statement.within.clone(), condition: None };
        Place {
            region: self.regions.borrow_mut().insert_full(region).0,
            precision: Precision::Exact,
        }
    }

    /// The part of `place` at which `condition` holds.
    pub fn narrowed(&self, place: Place, condition: Set) -> Place {
        let mut region = self.region(place.region);
        region.condition = Some(match &region.condition {
            Some(earlier) => earlier.intersect(&condition),
            None => condition,
        });
        Place { region: self.regions.borrow_mut().insert_full(region).0, ..place }
    }

    pub fn region(&self, region: usize) -> Region {
        self.regions.borrow()[region].clone()
    }

    /// `expr` without the temporaries that only name functions of loops and sizes.
    pub fn resolved(&self, reader: &Statement, expr: &Expr) -> Expr {
        let is_temporary = |part: &Expr| {
            part.own_name().is_some_and(|name| self.kernel.temporaries.contains(name))
        };
        if expr.any(&mut { is_temporary }) {
            self.definitions().resolve(reader, expr)
        } else {
            expr.clone()
        }
    }

    pub fn points_of(&self, region: &Region) -> Result<Points> {
        let narrow = |points: Set| match &region.condition {
            Some(condition) => points.intersect(condition),
            None => points,
        };
        Ok(self.points(&region.loops)?.map(narrow))
    }

    pub fn points(&self, loops: &NameSet) -> Result<Points> {
        let points = Set::clone(&*self.space.points(loops)?);
        let is_known = |name| loops.contains(name) || !self.kernel.is_loop(name);
        match self.without_temporaries(points, is_known) {
            Ok(points) => Ok(Ok(points)),
            Err(bound) => self.bounded_by(loops, bound).map(Err),
        }
    }

    /// `points` with the values of the temporaries in it, or one that has none in known names.
    pub fn without_temporaries(
        &self,
        mut points: Set,
        is_known: impl Fn(Name) -> bool,
    ) -> std::result::Result<Set, Name> {
        for name in points.names().into_iter().filter(|&name| !self.space.is_affine_name(name)) {
            let value = self.definitions().of_bound(name);
            let value = value.filter(|value| value.names().iter().all(&is_known));
            let value = value.and_then(|value| self.space.affine(value)).ok_or(name)?;
            points = points.substitute(&|other| (other == name).then(|| value.clone()));
        }
        Ok(points)
    }

    /// The counts of `occurrences`. It warns once if some are only upper bounds.
    pub fn totals<K: Hash + Eq>(
        &self,
        occurrences: Occurrences<K>,
        counting: &Counting,
        granularity: impl Fn(&K) -> Granularity,
    ) -> Result<CountMap<K>> {
        let mut runs = FxHashMap::<_, (Count, Precision)>::default();
        let mut totals = CountMap::default();
        for ((key, region), (times, precision)) in occurrences.0 {
            let by_subgroup =
                granularity(&key) == Granularity::Subgroup && counting.subgroup_size != 1;
            let (count, known) = cached(&mut runs, (region, by_subgroup), || {
                self.runs(&self.region(region), by_subgroup, counting)
            })?;
            let zero = || Quantity::new(self.kernel, Count::zero(), Precision::Exact);
            let total = totals.entry(key).or_insert_with(zero);
            total.count += &count.scale(times);
            total.precision = total.precision.max(precision).max(*known);
        }
        self.warn_of_bounds(totals.values().map(|total| total.precision));
        Ok(totals)
    }

    pub fn warn_of_bounds(&self, mut precisions: impl Iterator<Item = Precision>) {
        let is_bound = |it: &Precision| matches!(it, Precision::AtMost(_) | Precision::Longest(_));
        if let Some(reason) = precisions.find(is_bound) {
            let message = format_args!("some counts are upper bounds, because {reason}");
            self.kernel.warn(WarningKind::General, UPPER_BOUND_WARNING, message);
        }
    }

    fn runs(
        &self,
        region: &Region,
        by_subgroup: bool,
        counting: &Counting,
    ) -> Result<(Count, Precision)> {
        let points = match self.points_of(region)? {
            Ok(points) => points,
            Err(name) => return Ok((Count::zero(), Precision::Unknown(name))),
        };
        let is_lane = |tag: Option<LoopTag>| matches!(tag, Some(LoopTag::Lane(_)));
        let grid = self.grids.grid(region.launch);
        let (lanes, counted): (Vec<Name>, Vec<Name>) = region
            .loops
            .iter()
            .partition(|&name| by_subgroup && is_lane(self.kernel.loop_tag(name)));
        let points = if lanes.is_empty() { points } else { points.project_out(&lanes)? };
        let mut count = points.untidy_count(&counted)?;
        if by_subgroup {
            count = &count * grid.subgroups(&self.space, counting.subgroup_size)?;
        }
        for axis in grid.axes().filter(|_| counting.redundant_work) {
            let is_used = region.loops.iter().any(|name| self.kernel.loop_tag(name) == Some(axis));
            if !(is_used || by_subgroup && is_lane(Some(axis))) {
                count = &count * &grid.length(&self.space, axis)?;
            }
        }
        Ok((count, Precision::Exact))
    }

    fn definitions(&self) -> &Definitions<'k> {
        self.definitions.get_or_init(|| Definitions::new(&self.space))
    }

    /// The loop among `loops` that `bound` bounds, directly or through other loops.
    fn bounded_by(&self, loops: &NameSet, bound: Name) -> Result<Name> {
        let is_in_own_bounds = |name: Name| {
            let domain = self.kernel.domains.home(name).map(|home| &self.kernel.domains[home]);
            let parts = domain.iter().flat_map(|domain| domain.set.parts());
            parts.flat_map(|part| part.constraints()).any(|c| c.mentions(name) && c.mentions(bound))
        };
        if let Some(name) = loops.iter().find(|&name| is_in_own_bounds(name)) {
            return Ok(name);
        }
        for name in loops {
            if self.space.points(&[name].into())?.mentions(bound) {
                return Ok(name);
            }
        }
        Ok(loops[0])
    }
}

/// The entry for `key`, which `find` supplies the first time.
pub(crate) fn cached<K: Hash + Eq, V>(
    known: &mut FxHashMap<K, V>,
    key: K,
    find: impl FnOnce() -> Result<V>,
) -> Result<&V> {
    Ok(match known.entry(key) {
        Entry::Occupied(entry) => entry.into_mut(),
        Entry::Vacant(entry) => entry.insert(find()?),
    })
}

impl<K: Hash + Eq> Occurrences<K> {
    pub fn new() -> Occurrences<K> {
        Occurrences(IndexMap::default())
    }

    pub fn add(&mut self, key: K, place: Place, times: i64) {
        let (total, precision) = self.0.entry((key, place.region)).or_default();
        *total += times;
        *precision = place.precision.max(*precision);
    }
}
