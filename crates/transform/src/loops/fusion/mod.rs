//! Which sibling loops can fuse, by Kennedy and McKinley's typed fusion.
//!
//! The loop nests and statements of one level form a graph of dependencies. Each gets a stage: that
//! of its predecessors, or one more where it cannot fuse with them. Loops of one stage and range fuse.

mod level;

use std::collections::BTreeMap;

use warpwright_ir::{Expr, Kernel, Name, NameMap, NameSet, Result, Space, Statement, expand_rules};
use warpwright_poly::{Aff, Conj, Constraint, Set};

use level::{Level, Task, Tasks};

/// Groups `candidates` so that fusing each group keeps the results. The groups get unused names
/// like `prefix`, for [`rename_inames_in_batch`](crate::rename_inames_in_batch()).
pub fn get_kennedy_unweighted_fusion_candidates(
    kernel: &Kernel,
    candidates: &NameSet,
    prefix: &str,
) -> Result<Vec<(Name, NameSet)>> {
    candidates.iter().try_for_each(|name| kernel.find_loop(name).map(drop))?;
    let expanded = expand_rules(kernel)?;
    let (space, tasks) = (Space::new(&expanded), Tasks::new(&expanded));
    let (mut fresh, mut groups) = (kernel.fresh_names(), Vec::new());
    for level in tasks.levels(candidates)? {
        groups.extend(groups_at(&space, &tasks, &level)?.map(|loops| (fresh.fresh(prefix), loops)));
    }
    Ok(groups)
}

fn groups_at(
    space: &Space,
    tasks: &Tasks,
    level: &Level,
) -> Result<impl Iterator<Item = NameSet> + use<>> {
    let ranges = range_classes(space, level)?;
    let mut stages = vec![0; level.nests.len()];
    // For each array, the reads and the writes so far.
    let mut earlier_uses = NameMap::<[Vec<Use>; 2]>::default();
    let mut groups = BTreeMap::<(usize, usize), Vec<Name>>::new();
    for position in level.in_order()? {
        let nest = &level.nests[position];
        let after = |&before: &usize| {
            stages[before]
                + usize::from(ranges[before].is_some() && ranges[before] != ranges[position])
        };
        stages[position] = nest.predecessors.iter().map(after).max().unwrap_or(0);
        let (Some(candidate), Some(range)) = (nest.candidate, ranges[position]) else { continue };
        let own_uses =
            |&task: &usize| uses_in(space.kernel(), position, candidate, &tasks.list[task]);
        let uses: Vec<Use> = nest.tasks.iter().flat_map(own_uses).collect();
        for later in &uses {
            let earlier = earlier_uses.entry(later.array).or_default();
            for earlier in earlier[usize::from(!later.is_write)..].iter().flatten() {
                if stages[earlier.nest] >= stages[position]
                    && runs_backwards(space, &level.outer, earlier, later)?
                {
                    stages[position] = stages[earlier.nest] + 1;
                }
            }
        }
        for used in uses {
            earlier_uses.entry(used.array).or_default()[usize::from(used.is_write)].push(used);
        }
        groups.entry((stages[position], range)).or_default().push(candidate);
    }
    Ok(groups.into_values().map(NameSet::from))
}

/// For each nest that is a candidate, a number that those with the same range share.
fn range_classes(space: &Space, level: &Level) -> Result<Vec<Option<usize>>> {
    let counter = Aff::var(Name::new("fused'"));
    let mut known: Vec<Set> = Vec::new();
    let mut class_of = |name: Name| -> Result<usize> {
        let points = space.points(&level.outer.union(&[name].into()))?;
        let range = points.substitute(&|other| (other == name).then(|| counter.clone()));
        let range = range.intersect(&space.kernel().assumptions);
        for (class, other) in known.iter().enumerate() {
            if *other == range || other.is_equal(&range)? {
                return Ok(class);
            }
        }
        known.push(range);
        Ok(known.len() - 1)
    };
    level.nests.iter().map(|nest| nest.candidate.map(&mut class_of).transpose()).collect()
}

/// An access in a candidate's nest.
struct Use<'k> {
    nest: usize,
    candidate: Name,
    statement: &'k Statement,
    array: Name,
    indices: Vec<Expr>,
    inner_loops: Vec<Name>,
    is_write: bool,
}

fn uses_in<'t>(kernel: &Kernel, nest: usize, candidate: Name, task: &'t Task) -> Vec<Use<'t>> {
    let mut uses = Vec::new();
    task.statement.for_each_access(&mut |access| {
        let Some(variable) = kernel.variable(access.name).filter(|v| !v.is_value()) else { return };
        // Only a call's sub-arrays have inner loops that belong to no task.
        let is_swept = task.reduced.is_empty() && !task.statement.exprs().any(Expr::has_reduction);
        if is_swept || access.inner_loops == task.reduced {
            let storage = variable.base_storage();
            uses.push(Use {
                nest,
                candidate,
                statement: task.statement,
                array: storage.unwrap_or(access.name),
                indices: access.indices.filter(|_| storage.is_none()).unwrap_or_default().to_vec(),
                inner_loops: access.inner_loops.to_vec(),
                is_write: access.is_write,
            });
        }
    });
    uses
}

/// Whether `later` may touch an element in an iteration before the one in which `earlier` does.
/// Parallel loops have no order, so there any other iteration counts.
fn runs_backwards(space: &Space, outer: &NameSet, earlier: &Use, later: &Use) -> Result<bool> {
    let kernel = space.kernel();
    let twin = |name: Name| Aff::var(format!("{name}'").into());
    let renamed = |name| (kernel.is_loop(name) && !outer.contains(name)).then(|| twin(name));
    let affine = |index: &Expr| space.affine(index);
    let same_element: Conj = (earlier.indices.iter().zip(&later.indices))
        .filter_map(|(a, b)| Some(Constraint::equal(affine(a)?, affine(b)?.substitute(&renamed))))
        .collect();
    let pairs = space
        .instances(earlier.statement, &earlier.inner_loops)?
        .intersect(&space.instances(later.statement, &later.inner_loops)?.substitute(&renamed))
        .intersect_conj(&same_element);
    let allowed =
        if kernel.is_concurrent(earlier.candidate) || kernel.is_concurrent(later.candidate) {
            Constraint::equal(earlier.candidate, twin(later.candidate))
        } else {
            Constraint::le(earlier.candidate, twin(later.candidate))
        };
    Ok(!pairs.implies(&allowed)?)
}
