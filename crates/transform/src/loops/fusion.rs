//! Which sibling loops can fuse, by Kennedy and McKinley's typed fusion.
//!
//! The loop nests and statements of one level form a graph of dependencies. Each gets a stage: that
//! of its predecessors, or one more where it cannot fuse with them. Loops of one stage and range fuse.

use std::collections::BTreeMap;

use warpwright_ir::{
    Diagnostic, ErrorKind, Expr, Kernel, Name, NameMap, NameSet, Result, Space, Statement, edit,
    expand_rules,
};
use warpwright_poly::{Aff, Conj, Constraint, Set};

/// Groups `candidates`, which must be sibling loops, so that fusing each group keeps the results.
/// The groups get unused names like `prefix`, for [`rename_inames_in_batch`](crate::rename_inames_in_batch()).
pub fn get_kennedy_unweighted_fusion_candidates(
    kernel: &Kernel,
    candidates: &NameSet,
    prefix: &str,
) -> Result<Vec<(Name, NameSet)>> {
    candidates.iter().try_for_each(|name| kernel.find_loop(name).map(drop))?;
    let mut fresh = kernel.fresh_names();
    let kernel = &expand_rules(kernel)?;
    let level = Level::new(kernel, candidates)?;
    let space = Space::new(kernel);
    let ranges = range_classes(&space, &level)?;

    let mut stages = vec![0; level.nests.len()];
    let mut earlier_uses = NameMap::<[Vec<Use>; 2]>::default();
    let mut groups = BTreeMap::<(usize, usize), NameSet>::new();
    for position in level.in_order()? {
        let nest = &level.nests[position];
        let after = |&before: &usize| {
            stages[before]
                + usize::from(ranges[before].is_some() && ranges[before] != ranges[position])
        };
        stages[position] = nest.predecessors.iter().map(after).max().unwrap_or(0);
        let (Some(candidate), Some(range)) = (nest.candidate, ranges[position]) else { continue };
        let uses = uses_in(kernel, position, candidate, &nest.statements);
        for later in &uses {
            let earlier = earlier_uses.entry(later.array).or_default();
            for earlier in earlier[usize::from(!later.is_write)..].iter().flatten() {
                if stages[earlier.nest] >= stages[position]
                    && runs_backwards(&space, &level.outer, earlier, later)?
                {
                    stages[position] = stages[earlier.nest] + 1;
                }
            }
        }
        for used in uses {
            earlier_uses.entry(used.array).or_default()[usize::from(used.is_write)].push(used);
        }
        groups.entry((stages[position], range)).or_default().insert(candidate);
    }
    Ok(groups.into_values().map(|loops| (fresh.fresh(prefix), loops)).collect())
}

/// What the loops around the candidates hold.
struct Level {
    outer: NameSet,
    nests: Vec<Nest>,
}

/// A loop with all that is in it, or a lone statement.
#[derive(Default)]
struct Nest {
    candidate: Option<Name>,
    statements: Vec<usize>,
    predecessors: Vec<usize>,
}

impl Level {
    fn new(kernel: &Kernel, candidates: &NameSet) -> Result<Level> {
        let loops = kernel.statements.iter().map(|statement| edit::loops_of(kernel, statement));
        let loops: Vec<NameSet> = loops.collect::<Result<_>>()?;
        let mut members = NameMap::<Vec<usize>>::default();
        for (position, own) in loops.iter().enumerate() {
            own.iter().for_each(|name| members.entry(name).or_default().push(position));
        }
        let in_candidates = candidates.iter().flat_map(|name| members.get(&name)).flatten();
        let outer = in_candidates.map(|&position| loops[position].difference(candidates));
        let outer = outer.reduce(|a, b| a.intersection(&b)).unwrap_or_default();

        let (mut nests, mut nest_of) = (Vec::new(), NameMap::<usize>::default());
        for (first, statement) in kernel.statements.iter().enumerate() {
            if !outer.is_subset(&loops[first]) || nest_of.contains_key(&statement.id) {
                continue;
            }
            let (mut nest, mut pending) = (Nest::default(), vec![first]);
            while let Some(position) = pending.pop() {
                if nest_of.insert(kernel.statements[position].id, nests.len()).is_none() {
                    nest.statements.push(position);
                    let inner = loops[position].difference(&outer);
                    pending.extend(inner.iter().flat_map(|name| members.remove(&name)).flatten());
                }
            }
            nest.candidate = sole_candidate(&nest, &loops, candidates)?;
            nests.push(nest);
        }
        for (position, nest) in nests.iter_mut().enumerate() {
            let dependencies =
                nest.statements.iter().flat_map(|&at| &kernel.statements[at].depends_on);
            let others = dependencies.filter_map(|id| nest_of.get(&id).copied());
            nest.predecessors = others.filter(|&other| other != position).collect();
        }
        Ok(Level { outer, nests })
    }

    /// The nests, each after its predecessors.
    fn in_order(&self) -> Result<Vec<usize>> {
        let mut waits: Vec<usize> = self.nests.iter().map(|nest| nest.predecessors.len()).collect();
        let mut successors = vec![Vec::new(); waits.len()];
        for (position, nest) in self.nests.iter().enumerate() {
            nest.predecessors.iter().for_each(|&before| successors[before].push(position));
        }
        let mut order: Vec<usize> = (0..waits.len()).filter(|&nest| waits[nest] == 0).collect();
        let mut next = 0;
        while let Some(&done) = order.get(next) {
            for &after in &successors[done] {
                waits[after] -= 1;
                order.extend((waits[after] == 0).then_some(after));
            }
            next += 1;
        }
        if order.len() < waits.len() {
            return Err(Diagnostic::new(
                ErrorKind::DependencyCycle,
                "the loops to fuse depend on each other in a cycle",
            ));
        }
        Ok(order)
    }
}

/// The candidate that holds all of `nest`, if any candidate is in it.
fn sole_candidate(nest: &Nest, loops: &[NameSet], candidates: &NameSet) -> Result<Option<Name>> {
    let own = |&position: &usize| loops[position].intersection(candidates);
    let all: NameSet = nest.statements.iter().flat_map(|position| own(position).to_vec()).collect();
    if all.len() > 1 || nest.statements.iter().any(|position| own(position) != all) {
        return Err(Diagnostic::error(format!(
            "the loops to fuse do not all nest at one level: look at {all}"
        ))
        .help("fuse the outer loops first"));
    }
    Ok(all.first().copied())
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

fn uses_in<'k>(
    kernel: &'k Kernel,
    nest: usize,
    candidate: Name,
    statements: &[usize],
) -> Vec<Use<'k>> {
    let mut uses = Vec::new();
    for statement in statements.iter().map(|&position| &*kernel.statements[position]) {
        statement.for_each_access(&mut |access| {
            let Some(variable) = kernel.variable(access.name).filter(|v| !v.is_value()) else {
                return;
            };
            let storage = variable.as_temporary().and_then(|temporary| temporary.base_storage);
            let indices = access.indices.filter(|_| storage.is_none()).unwrap_or_default().to_vec();
            let (array, inner_loops) =
                (storage.unwrap_or(access.name), access.inner_loops.to_vec());
            uses.push(Use {
                nest,
                candidate,
                statement,
                array,
                indices,
                inner_loops,
                is_write: access.is_write,
            });
        });
    }
    uses
}

/// Whether `later` may touch an element in an iteration before the one in which `earlier` does.
/// Parallel loops have no order, so there any other iteration counts.
fn runs_backwards(space: &Space, outer: &NameSet, earlier: &Use, later: &Use) -> Result<bool> {
    let kernel = space.kernel();
    let twin = |name: Name| Aff::var(format!("{name}'").into());
    let renamed = |name| (kernel.is_loop(name) && !outer.contains(name)).then(|| twin(name));
    let affine = |index: &Expr| index.to_aff_over(&|name| space.is_affine_name(name));
    let same_element: Conj = (earlier.indices.iter().zip(&later.indices))
        .filter_map(|(a, b)| Some(Constraint::equal(affine(a)?, affine(b)?.substitute(&renamed))))
        .collect();
    let pairs = space
        .instances(earlier.statement, &earlier.inner_loops)?
        .intersect(&space.instances(later.statement, &later.inner_loops)?.substitute(&renamed))
        .intersect_conj(&same_element);
    let is_concurrent =
        |used: &Use| kernel.loop_tag(used.candidate).is_some_and(|tag| tag.is_concurrent());
    let allowed = if is_concurrent(earlier) || is_concurrent(later) {
        Constraint::equal(earlier.candidate, twin(later.candidate))
    } else {
        Constraint::le(earlier.candidate, twin(later.candidate))
    };
    Ok(!pairs.implies(&allowed)?)
}
