//! Whether loops can nest, given that each is entered once, and which copies would let them.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use warpwright_ir::{Kernel, LoopTag, Name, NameMap, NameSet};

/// Whether, of any two sequential loops that share a statement, one holds all of the other's.
pub fn has_schedulable_iname_nesting(kernel: &Kernel) -> bool {
    crossing_loops(kernel).is_empty()
}

/// Loops that cannot nest, each with the ids of statements that could move to a copy of it.
/// Taking any one of them, again and again, ends with a kernel that nests.
pub fn get_iname_duplication_options(kernel: &Kernel) -> Vec<(Name, NameSet)> {
    let crossing = crossing_loops(kernel);
    let mut options = BTreeMap::<(Name, Name, bool), Vec<Name>>::new();
    for statement in kernel.statements.iter() {
        for name in &statement.within {
            for &other in crossing.get(&name).into_iter().flatten() {
                let side = (name, other, statement.within.contains(other));
                options.entry(side).or_default().push(statement.id);
            }
        }
    }
    let mut seen = FxHashSet::default();
    let options = options.into_iter().map(|((name, ..), ids)| (name, NameSet::from(ids)));
    options.filter(|option| seen.insert(option.clone())).collect()
}

/// Each loop that cannot nest, with the ids of its statements, grouped by the loops that they lie in.
/// Any proper subset of the groups can move to a copy of the loop.
pub fn statements_of_crossing_loops(kernel: &Kernel) -> BTreeMap<Name, Vec<Vec<Name>>> {
    let crossing = crossing_loops(kernel);
    let mut nests = BTreeMap::<Vec<Name>, Vec<Name>>::new();
    for statement in kernel.statements.iter() {
        nests.entry(statement.within.iter().collect()).or_default().push(statement.id);
    }
    let mut groups = BTreeMap::<Name, Vec<Vec<Name>>>::new();
    for (nest, ids) in nests {
        for name in nest.into_iter().filter(|name| crossing.contains_key(name)) {
            groups.entry(name).or_default().push(ids.clone());
        }
    }
    groups
}

/// For each loop, those with which it shares some of its statements and some of theirs, but not all.
fn crossing_loops(kernel: &Kernel) -> NameMap<Vec<Name>> {
    let nests: FxHashSet<&NameSet> =
        kernel.statements.iter().map(|statement| &statement.within).collect();
    let is_sequential = |name: &Name| !kernel.loop_tag(*name).is_some_and(LoopTag::is_concurrent);
    let mut shared = FxHashMap::<(Name, Name), usize>::default();
    for nest in nests {
        let loops = || nest.iter().filter(is_sequential);
        for pair in loops().flat_map(|first| loops().map(move |second| (first, second))) {
            *shared.entry(pair).or_default() += 1;
        }
    }
    let mut crossing = NameMap::<Vec<Name>>::default();
    for (&(first, second), &both) in &shared {
        if both < shared[&(first, first)] && both < shared[&(second, second)] {
            crossing.entry(first).or_default().push(second);
        }
    }
    crossing
}
