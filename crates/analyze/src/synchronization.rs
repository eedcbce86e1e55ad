//! Counts launches, and the barriers that one work item meets.

use rustc_hash::FxHashMap;
use warpwright_ir::{Item, Name, NameSet, Result, Scope, Target, Unit};
use warpwright_poly::Count;

use crate::census::{Census, cached};
use crate::emitted::Emitted;
use crate::grid::linearized;
use crate::{CountMap, Precision, Quantity};

/// An event at which work items wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Synchronization {
    /// The start of a sub-kernel.
    Launch,
    /// A barrier among the lanes of a group, or among all groups.
    Barrier(Scope),
}

/// How often one work item of the kernel `entry` meets each sort of event in the generated
/// GPU code. For a kernel that has no such code, the domains of the loops stand in for it.
pub fn count_synchronization(unit: &Unit, entry: Name) -> Result<CountMap<Synchronization>> {
    let kernel = &linearized(unit, entry)?;
    let census = Census::new(kernel)?;
    let items = || kernel.linearization.iter().flat_map(|items| items.iter());
    let program = items()
        .any(|item| matches!(item, Item::Barrier(_)))
        .then(|| warpwright_lower::lower(kernel, &unit.callables, Target::OpenCl).ok())
        .flatten();
    let emitted = program.as_ref().map(|program| Emitted::new(&census, program));
    let (mut counts, mut known) = (CountMap::default(), FxHashMap::default());
    let (mut open, mut launch) = (NameSet::new(), 0);
    for item in items() {
        match item {
            Item::Enter(name) => _ = open.insert(*name),
            Item::Leave(name) => _ = open.remove(*name),
            Item::Return(_) => launch += 1,
            _ => {}
        }
        let event = match item {
            Item::Call(_) => Synchronization::Launch,
            Item::Barrier(barrier) => Synchronization::Barrier(barrier.sync),
            _ => continue,
        };
        let inside = (event == Synchronization::Barrier(Scope::Local)).then_some(launch);
        if let (Some(emitted), Some(_)) = (&emitted, inside) {
            if !counts.contains_key(&event) {
                counts.insert(event, emitted.local_barriers()?);
            }
            continue;
        }
        let times = cached(&mut known, (open.clone(), inside), || match &emitted {
            Some(emitted) => emitted.on_host(&open),
            None => iterations(&census, &open, inside),
        })?;
        counts.entry(event).and_modify(|total| *total = &*total + times).or_insert(times.clone());
    }
    census.warn_of_bounds(counts.values().map(|count| count.precision));
    Ok(counts)
}

/// How often `loops` go round by their domains, on the host or in a group of the sub-kernel `launch`.
fn iterations(census: &Census, loops: &NameSet, launch: Option<usize>) -> Result<Quantity> {
    let kernel = census.kernel;
    let points = match census.points(loops)? {
        Ok(points) => points,
        Err(name) => return Ok(Quantity::new(kernel, Count::zero(), Precision::Unknown(name))),
    };
    let mut precision = Precision::Exact;
    let hardware = launch.into_iter().flat_map(|launch| census.grids.loops(launch));
    for group in hardware.filter(|&name| kernel.is_group(name)) {
        let groups = census.space.points(&[group].into())?;
        for name in loops {
            let apart = census.space.points(&[name].into())?.intersect(&groups);
            if !apart.is_subset(&*census.space.points(&[name, group].into())?)? {
                precision = Precision::Longest(name);
            }
        }
    }
    Ok(Quantity::new(kernel, points.untidy_count(loops)?, precision))
}

impl Synchronization {
    /// `kernel_launch`, `barrier_local` or `barrier_global`.
    pub fn name(self) -> &'static str {
        match self {
            Synchronization::Launch => "kernel_launch",
            Synchronization::Barrier(Scope::Local) => "barrier_local",
            Synchronization::Barrier(Scope::Global) => "barrier_global",
        }
    }
}
