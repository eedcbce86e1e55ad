//! The hardware axes of each sub-kernel, and their lengths.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use warpwright_ir::{
    Action, Diagnostic, ErrorKind, Item, Kernel, LoopTag, Name, NameMap, NameSet, Result, Scope,
    Space, Unit,
};
use warpwright_poly::{Aff, Conj, Constraint, Count, Set};

use crate::counted_kernel;

pub(crate) struct Grids {
    /// Statements that are not here belong to the first sub-kernel.
    launches: NameMap<usize>,
    grids: Vec<Grid>,
}

/// The loops on each hardware axis of one sub-kernel.
#[derive(Default)]
pub(crate) struct Grid {
    axes: BTreeMap<LoopTag, NameSet>,
    subgroups: OnceCell<Count>,
}

/// The kernel in its order of execution. A statement outside a hardware axis, which generating code
/// refuses, is taken to run all along that axis.
pub(crate) fn linearized(unit: &Unit, entry: Name) -> Result<Kernel> {
    let kernel = counted_kernel(unit, entry)?;
    let (grids, mut spread) = (Grids::new(&Space::new(&kernel))?, kernel.clone());
    // Linearizing itself places the statements around a reduction on the reduction's axis.
    let reduced: Vec<LoopTag> =
        kernel.loops.values().filter(|entry| entry.reduced).filter_map(|entry| entry.tag).collect();
    for (position, statement) in kernel.statements.iter().enumerate() {
        let is_used =
            |axis| statement.within.iter().any(|name| kernel.loop_tag(name) == Some(axis));
        let is_inert = matches!(statement.action, Action::Barrier { .. } | Action::Nop);
        for (&axis, loops) in &grids.grid(grids.launch_of(statement.id)).axes {
            if !(is_inert || is_used(axis) || reduced.contains(&axis)) {
                spread.statements[position].within.insert(loops[0]);
            }
        }
    }
    warpwright_prepare::linearize(&spread, &unit.callables)
}

impl Grids {
    pub fn new(space: &Space) -> Result<Grids> {
        let (kernel, launches) = (space.kernel(), launches(space)?);
        let last = launches.values().max().copied().unwrap_or(0);
        let mut grids = Grids { launches, grids: (0..=last).map(|_| Grid::default()).collect() };
        for statement in kernel.statements.iter() {
            let launch = grids.launch_of(statement.id);
            for name in &statement.within {
                if let Some(tag) = kernel.loop_tag(name).filter(|tag| tag.is_hardware()) {
                    grids.grids[launch].axes.entry(tag).or_default().insert(name);
                }
            }
        }
        Ok(grids)
    }

    pub fn launch_of(&self, statement: Name) -> usize {
        self.launches.get(&statement).copied().unwrap_or(0)
    }

    pub fn grid(&self, launch: usize) -> &Grid {
        &self.grids[launch]
    }

    /// The hardware loops of a sub-kernel.
    pub fn loops(&self, launch: usize) -> impl Iterator<Item = Name> {
        self.grids.get(launch).into_iter().flat_map(|grid| grid.axes.values().flatten())
    }
}

/// The number of each statement's sub-kernel. Only a kernel with several needs an order for that.
fn launches(space: &Space) -> Result<NameMap<usize>> {
    let kernel = space.kernel();
    let splits = |action: &Action| matches!(action, Action::Barrier { sync: Scope::Global, .. });
    let items = match &kernel.linearization {
        None if kernel.settings.options.insert_gbarriers
            || kernel.statements.iter().any(|statement| splits(&statement.action)) =>
        {
            Some(warpwright_prepare::outline(space)?.into())
        }
        items => items.clone(),
    };
    let (mut launches, mut launch) = (NameMap::default(), 0);
    for item in items.iter().flat_map(|items| items.iter()) {
        match item {
            Item::Return(_) => launch += 1,
            Item::Run(id) => _ = launches.insert(*id, launch),
            _ => {}
        }
    }
    Ok(launches)
}

impl Grid {
    pub fn axes(&self) -> impl Iterator<Item = LoopTag> {
        self.axes.keys().copied()
    }

    pub fn lane_axes(&self) -> impl Iterator<Item = LoopTag> {
        self.axes().filter(|axis| matches!(axis, LoopTag::Lane(_)))
    }

    /// How many groups or lanes lie along `axis`.
    pub fn length(&self, space: &Space, axis: LoopTag) -> Result<Count> {
        chunks(&self.limits(space, axis)?, 1, 1)
    }

    /// How many sub-groups of `size` lanes make up a group. A grid is asked about one size only.
    pub fn subgroups(&self, space: &Space, size: u32) -> Result<&Count> {
        if let Some(known) = self.subgroups.get() {
            return Ok(known);
        }
        let (mut constant, mut varying) = (1i64, None);
        for axis in self.lane_axes() {
            let limits = self.limits(space, axis)?;
            match longest(&limits) {
                Some(length) => constant = constant.saturating_mul(length),
                None if varying.is_none() => varying = Some(limits),
                None => {
                    let message = "sub-groups cannot be counted when two lane axes vary in length";
                    return Err(Diagnostic::new(ErrorKind::NotStatic, message)
                        .help("fix a size with `fix_parameters`, or pass `subgroup_size=1`"));
                }
            }
        }
        let count = chunks(&varying.unwrap_or(vec![vec![1.into()]]), constant, size)?;
        Ok(self.subgroups.get_or_init(|| count))
    }

    /// The axis is as long as the least of each list, for the list where that is greatest.
    fn limits(&self, space: &Space, axis: LoopTag) -> Result<Vec<Vec<Aff>>> {
        if let LoopTag::Lane(number) = axis
            && let Some(&fixed) = space.kernel().settings.local_sizes.get(&number)
        {
            return Ok(vec![vec![Aff::constant(fixed.into())]]);
        }
        let limits = |name| Ok(space.extent(name)?.limits_along(axis).to_vec());
        self.axes[&axis].iter().map(limits).collect()
    }
}

/// The length that `limits` describe, if it is a constant.
fn longest(limits: &[Vec<Aff>]) -> Option<i64> {
    limits.iter().try_fold(0, |longest, limits| match &limits[..] {
        [only] => Some(only.as_constant()?.max(longest)),
        _ => None,
    })
}

/// `ceil(factor*length / size)`, for the length that `limits` describe.
fn chunks(limits: &[Vec<Aff>], factor: i64, size: u32) -> Result<Count> {
    if size == 0 {
        return Err(Diagnostic::new(ErrorKind::Value, "`subgroup_size` must be at least 1"));
    }
    if let Some(length) = longest(limits) {
        return Ok(Count::from_aff(&(Aff::constant(length) * factor).ceil_div(size.into()))?);
    }
    let chunk = Name::new("chunk#");
    let below = |limits: &Vec<Aff>| {
        let start = Aff::var(chunk) * size.into();
        let ends = limits.iter().map(|limit| Constraint::lt(&start, limit.clone() * factor));
        ends.collect::<Conj>().with(Constraint::ge(chunk, 0))
    };
    Ok(Set::from_parts(limits.iter().map(below)).count(&[chunk])?)
}
