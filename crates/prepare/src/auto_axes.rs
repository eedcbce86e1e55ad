//! Choosing lane axes for the loops tagged `l.auto`.
//!
//! Axis 0 goes to the loop that steps least through global memory, so that neighbouring lanes touch
//! neighbouring elements. Each other axis goes to the loop that keeps most of its lanes busy. A loop
//! longer than its axis is split, and what is left over when the axes run out is sequential.

use std::collections::BTreeMap;

use warpwright_ir::edit::{Replacement, loops_of, replace_loops};
use warpwright_ir::matching::StackMatch;
use warpwright_ir::{
    AddressSpace, AxisLayout, Expr, FreshNames, Kernel, Loop, LoopTag, Name, NameMap, NameSet,
    Result, Role, Space, Statement, expand_rules,
};
use warpwright_poly::{Aff, Conj, Constraint};

/// Stands for a parameter without a typical value, when strides are ranked.
const TYPICAL_SIZE: i64 = 1000;

/// The shortest stride loses axis 0 if another loop would keep this many times more lanes busy.
const MOST_IDLE_FOR_STRIDE: f64 = 8.0;

/// The number of lanes along each axis.
type LaneSizes = BTreeMap<u8, i64>;

/// Replaces each `l.auto` tag by lane axes of the sizes that the kernel already uses.
pub fn assign_automatic_axes(kernel: &Kernel) -> Result<Kernel> {
    let is_automatic = |name: &Name| kernel.loop_tag(*name) == Some(LoopTag::AutoLane);
    let automatic: Vec<Name> = kernel.loops.keys().copied().filter(is_automatic).collect();
    if automatic.is_empty() {
        return Ok(kernel.clone());
    }
    let expanded = expand_rules(kernel)?;
    let plans = plan(&expanded, &automatic)?;

    let mut fresh = kernel.fresh_names();
    let mut tags: Vec<(Name, Option<LoopTag>)> = Vec::new();
    let mut splits = Vec::new();
    for name in automatic {
        match plans.get(&name) {
            Some(plan) if plan.needs_split() => {
                splits.push(plan.split(name, &mut fresh, &mut tags))
            }
            plan => {
                let axis = plan.and_then(|plan| plan.axes.first());
                tags.push((name, axis.map(|&(axis, _)| LoopTag::Lane(axis))));
            }
        }
    }
    let mut result = match &splits[..] {
        [] => kernel.clone(),
        splits => replace_loops(kernel, splits, &StackMatch::default())?,
    };
    tags.into_iter().for_each(|(name, tag)| result.edit_loop(name, |entry| entry.tag = tag));
    Ok(result)
}

/// Tags `l.auto` the untagged loops of fetches that have no lanes, while their readers do.
pub(crate) fn with_needed_lanes(kernel: &Kernel) -> Result<Kernel> {
    let mut result = kernel.clone();
    let is_open = |entry: &Loop| entry.lanes_if_needed && entry.tag.is_none();
    if !kernel.loops.values().any(is_open) {
        return Ok(result);
    }
    let is_lane =
        |name| matches!(kernel.loop_tag(name), Some(LoopTag::Lane(_) | LoopTag::AutoLane));
    let mut feeds_lanes = Vec::new();
    for reader in kernel.statements.iter() {
        if loops_of(kernel, reader)?.iter().any(is_lane) {
            feeds_lanes.extend(&reader.depends_on);
        }
    }
    let feeds_lanes = NameSet::from(feeds_lanes);
    let is_private =
        |name| kernel.variable(name).is_some_and(|v| v.space == Some(AddressSpace::Private));
    for fetch in kernel.statements.iter().filter(|fetch| feeds_lanes.contains(fetch.id)) {
        if !fetch.within.iter().any(is_lane) && !fetch.written().any(is_private) {
            for name in
                fetch.within.iter().filter(|name| kernel.loops.get(name).is_some_and(is_open))
            {
                result.edit_loop(name, |entry| entry.tag = Some(LoopTag::AutoLane));
            }
        }
    }
    Ok(result)
}

/// How one automatic loop spreads over lanes.
struct Plan {
    first: Aff,
    /// How many iterations each lane is left with, if that is known.
    left: Option<i64>,
    /// Its axes with their sizes, from the one along which it steps by one.
    axes: Vec<(u8, i64)>,
    /// The statements in it.
    statements: Vec<usize>,
    is_settled: bool,
}

impl Plan {
    fn needs_split(&self) -> bool {
        self.axes.len() > 1 || (self.axes.len() == 1 && self.left != Some(1))
    }

    /// The share of `size` lanes that would have work.
    fn busy_share(&self, size: i64) -> f64 {
        self.left.map_or(1.0, |left| left as f64 / (rounds(left, size) * size) as f64)
    }

    /// The loops that replace `name`. Their tags go to `tags`.
    fn split(
        &self,
        name: Name,
        fresh: &mut FreshNames,
        tags: &mut Vec<(Name, Option<LoopTag>)>,
    ) -> Replacement {
        let (mut value, mut step, mut rest) = (Expr::from_aff(&self.first), 1, name.to_string());
        let (mut new, mut bounds) = (Vec::new(), Conj::universe());
        for (position, &(axis, size)) in self.axes.iter().enumerate() {
            let is_last = position + 1 == self.axes.len() && self.left == Some(1);
            let part = fresh.fresh(&if is_last { rest.clone() } else { format!("{rest}_inner") });
            bounds.extend([Constraint::ge(part, 0), Constraint::lt(part, size)]);
            tags.push((part, Some(LoopTag::Lane(axis))));
            value = value + Expr::Int(step) * part.into();
            new.insert(0, part);
            step = step.saturating_mul(size);
            rest.push_str("_outer");
        }
        if self.left != Some(1) {
            new.insert(0, fresh.fresh(&rest));
            value = value + Expr::Int(step) * new[0].into();
        }
        Replacement { old: vec![(name, value)], new, constraints: bounds.into() }
    }
}

fn rounds(iterations: i64, lanes: i64) -> i64 {
    (iterations - 1) / lanes + 1
}

fn plan(kernel: &Kernel, automatic: &[Name]) -> Result<NameMap<Plan>> {
    let space = Space::new(kernel);
    let mut plans = NameMap::<Plan>::default();
    for (position, statement) in kernel.statements.iter().enumerate() {
        for name in statement.within.iter().filter(|name| automatic.binary_search(name).is_ok()) {
            plans.entry(name).or_insert_with(|| unplanned(&space, name)).statements.push(position);
        }
    }
    let sizes = lane_sizes(&space)?;
    for statement in kernel.statements.iter() {
        let is_open = |name: &Name| plans.get(name).is_some_and(|plan| !plan.is_settled);
        let open: Vec<Name> = statement.within.iter().filter(is_open).collect();
        if open.is_empty() {
            continue;
        }
        let ranked = by_rising_stride(kernel, statement, open);
        let own = sizes.get(&Some(group_loops(kernel, statement))).or(sizes.get(&None));
        for (&axis, &size) in own.into_iter().flatten() {
            if let Some(plan) =
                choose(kernel, &plans, &ranked, axis, size).and_then(|name| plans.get_mut(&name))
            {
                plan.axes.push((axis, size));
                plan.left = plan.left.map(|left| rounds(left, size));
            }
        }
        ranked.iter().for_each(|name| {
            plans.get_mut(name).into_iter().for_each(|plan| plan.is_settled = true)
        });
    }
    Ok(plans)
}

/// A loop whose bounds come from data has no extent. It is split from zero, which suits any bounds.
fn unplanned(space: &Space, name: Name) -> Plan {
    let extent = space.extent(name).ok();
    let left = extent.as_ref().and_then(|extent| extent.length.as_constant()).map(|n| n.max(1));
    let first = extent.map_or(Aff::constant(0), |extent| extent.first.clone());
    Plan { first, left, axes: Vec::new(), statements: Vec::new(), is_settled: false }
}

/// The loop among `ranked` that gets `axis`, if some loop holds no statement that already uses it.
fn choose(
    kernel: &Kernel,
    plans: &NameMap<Plan>,
    ranked: &[Name],
    axis: u8,
    size: i64,
) -> Option<Name> {
    let has_axis = |name: Name| match plans.get(&name) {
        Some(plan) => plan.axes.iter().any(|&(taken, _)| taken == axis),
        None => kernel.loop_tag(name) == Some(LoopTag::Lane(axis)),
    };
    let uses_axis = |&position: &usize| {
        let statement = &kernel.statements[position];
        statement.within.iter().chain(&statement.reduced_loops()).any(has_axis)
    };
    let free = ranked.iter().filter(|name| !plans[*name].statements.iter().any(uses_axis));
    let shares: Vec<(Name, f64)> =
        free.map(|&name| (name, plans[&name].busy_share(size))).collect();
    let best = shares.iter().map(|&(_, share)| share).fold(0.0, f64::max);
    let enough = if axis == 0 { best / MOST_IDLE_FOR_STRIDE } else { best };
    let is_long = |name: &Name| plans[name].left != Some(1);
    let fitting = || shares.iter().filter(|(_, share)| *share >= enough).map(|&(name, _)| name);
    fitting().find(is_long).or_else(|| fitting().next())
}

/// The lane sizes of the whole kernel, under `None`, and those beside each set of group loops,
/// which tell one sub-kernel from another.
fn lane_sizes(space: &Space) -> Result<BTreeMap<Option<NameSet>, LaneSizes>> {
    let kernel = space.kernel();
    let mut sizes = BTreeMap::<_, LaneSizes>::new();
    for statement in kernel.statements.iter() {
        for name in statement.within.iter().chain(&statement.reduced_loops()) {
            let Some(LoopTag::Lane(axis)) = kernel.loop_tag(name) else { continue };
            // One lane is always there, whatever a parameter makes of the axis.
            let length = space.extent(name)?.length.as_constant().unwrap_or(1).max(1);
            for key in [None, Some(group_loops(kernel, statement))] {
                let size = sizes.entry(key).or_default().entry(axis).or_default();
                *size = length.max(*size);
            }
        }
    }
    sizes.entry(None).or_default();
    let fixed = kernel.settings.local_sizes.iter().map(|(&axis, &size)| (axis, size.max(1).into()));
    sizes.values_mut().for_each(|sizes| sizes.extend(fixed.clone()));
    Ok(sizes)
}

fn group_loops(kernel: &Kernel, statement: &Statement) -> NameSet {
    let is_group = |&name: &Name| kernel.is_group(name);
    statement.within.iter().filter(is_group).collect()
}

/// Sorts `loops` by how far they step in global memory, and then in the other arrays.
fn by_rising_stride(kernel: &Kernel, statement: &Statement, mut loops: Vec<Name>) -> Vec<Name> {
    let typical = |name| match kernel.args.get(name).map(|arg| &arg.role) {
        Some(Role::Value { approximately: Some(value) }) => Some(*value),
        _ => Some(TYPICAL_SIZE),
    };
    let mut strides = NameMap::<[i64; 2]>::default();
    statement.for_each_access(&mut |access| {
        let (Some(array), Some(indices)) = (kernel.variable(access.name), access.indices) else {
            return;
        };
        let layout = array.layout().unwrap_or_default();
        let stride = |axis: usize| match layout.get(axis) {
            Some(AxisLayout::Stride(stride)) => stride.evaluate(&typical).unwrap_or(TYPICAL_SIZE),
            Some(AxisLayout::Vector(_)) => 1,
            _ => TYPICAL_SIZE.saturating_pow((indices.len() - 1 - axis) as u32),
        };
        for &name in &loops {
            let along = |(axis, index)| {
                step_of(index, name, &typical).saturating_mul(stride(axis).saturating_abs())
            };
            let step = indices.iter().enumerate().map(along).fold(0, i64::saturating_add);
            let total = &mut strides.entry(name).or_default()
                [usize::from(array.space != Some(AddressSpace::Global))];
            *total = total.saturating_add(step);
        }
    });
    let nonzero_first = |stride: i64| if stride == 0 { i64::MAX } else { stride };
    loops.sort_by_key(|name| strides.get(name).copied().unwrap_or_default().map(nonzero_first));
    loops
}

/// How far `index` typically moves when the loop `name` moves by one.
fn step_of(index: &Expr, name: Name, typical: &impl Fn(Name) -> Option<i64>) -> i64 {
    if !index.mentions(name) {
        return 0;
    }
    let at =
        |value| index.evaluate(&|other| if other == name { Some(value) } else { typical(other) });
    let step = at(1).zip(at(0)).map(|(next, first)| next.saturating_sub(first).saturating_abs());
    step.map_or(TYPICAL_SIZE, |step| step.max(1))
}
