//! Finds and counts the accesses to memory.

use std::cell::Cell;

use warpwright_ir::{AddressSpace, Expr, Name, Op, Result, Statement, Tag, Type, Unit, Variable};

use crate::census::{Census, Occurrences, Place};
use crate::strides::{Strider, Strides};
use crate::walk::Walk;
use crate::{CountMap, Counting, Granularity, counted_kernel};

/// One sort of access to global or local memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AccessKey {
    /// The memory.
    pub space: AddressSpace,
    /// The type of an element.
    pub dtype: Type,
    /// How far apart neighbouring lanes and groups are.
    pub strides: Strides,
    /// Whether it loads or stores.
    pub direction: Direction,
    /// The array.
    pub variable: Name,
    /// The tags on the access.
    pub tags: Vec<Tag>,
    /// Per work item for global memory that differs along lane axis 0, or else per sub-group.
    pub granularity: Granularity,
    /// Where it stands, if counting is by statement.
    pub statement: Option<Name>,
}

/// Which way data moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum Direction {
    Load,
    Store,
}

/// One use of a variable in a statement.
pub(crate) struct Site<'s> {
    pub statement: &'s Statement,
    pub variable: &'s Variable,
    /// The name, with its subscript.
    pub expr: &'s Expr,
    pub direction: Direction,
    pub place: Place,
}

/// How often the kernel `entry` makes each sort of access.
pub fn count_accesses(
    unit: &Unit,
    entry: Name,
    counting: &Counting,
) -> Result<CountMap<AccessKey>> {
    let kernel = &counted_kernel(unit, entry)?;
    let census = &Census::new(kernel)?;
    let (mut found, mut strider) = (Occurrences::new(), Strider::new(census));
    for_each_site(census, counting, |site| {
        let Some(space) = site.shared_space() else { return Ok(()) };
        let strides = strider.strides(&site);
        let is_spread = space == AddressSpace::Global && strides.lanes.iter().any(|it| it.0 == 0);
        let tags = site.expr.as_node().and_then(|node| node.tags());
        let key = AccessKey {
            space,
            dtype: site.variable.require_type()?,
            strides,
            direction: site.direction,
            variable: site.variable.name,
            tags: tags.map_or_else(Vec::new, |tags| tags.to_vec()),
            granularity: if is_spread { Granularity::WorkItem } else { Granularity::Subgroup },
            statement: counting.by_statement.then_some(site.statement.id),
        };
        found.add(key, site.place, 1);
        Ok(())
    })?;
    census.totals(found, counting, |key| key.granularity)
}

/// Visits each use of an argument or a temporary in the statements that count.
pub(crate) fn for_each_site(
    census: &Census,
    counting: &Counting,
    mut found: impl FnMut(Site) -> Result<()>,
) -> Result<()> {
    census.for_each_statement(counting, |statement| {
        // What the next variable in the walk undergoes; `indexof` leaves its own untouched.
        let next = Cell::new(Some(Direction::Load));
        let visit = |expr: &Expr, place: Place| {
            if matches!(expr.op(), Some(Op::Call(name)) if matches!(name.as_str(), "indexof" | "indexof_vec"))
            {
                next.set(None);
            } else if let Some(variable) = expr.own_name().and_then(|it| census.kernel.variable(it))
                && let Some(direction) = next.replace(Some(Direction::Load))
            {
                found(Site { statement, variable, expr, direction, place })?;
            }
            Ok(true)
        };
        let mut walk = Walk { census, statement, visit };
        let place = walk.predicates(&statement.predicates)?;
        statement.value().into_iter().try_for_each(|value| walk.tree(value, place))?;
        statement.assignees().iter().try_for_each(|assignee| {
            next.set(Some(Direction::Store));
            walk.tree(assignee, place)
        })
    })
}

impl Site<'_> {
    /// The variable's address space, unless it is private.
    pub fn shared_space(&self) -> Option<AddressSpace> {
        self.variable.space.filter(|&space| space != AddressSpace::Private)
    }

    pub fn is_flat(&self) -> bool {
        matches!(self.expr.op(), Some(Op::FlatSubscript(_)))
    }

    /// The indices, in terms of loops and sizes as far as they can be.
    pub fn indices(&self, census: &Census) -> impl Iterator<Item = Expr> {
        self.expr.args().iter().map(|index| census.resolved(self.statement, index))
    }
}

impl Direction {
    /// `load` or `store`.
    pub fn name(self) -> &'static str {
        if self == Direction::Load { "load" } else { "store" }
    }
}
