//! The loops between whose iterations no value passes through a memory.

use rustc_hash::{FxHashMap, FxHashSet};
use warpwright_ir::{Expr, Name, NameSet, Op, Result, Space, WrittenLoop};
use warpwright_poly::Set;
use warpwright_prepare::access::{Memory, Pair, Use, UseKind, pinned_loops, primed};

use super::timeline::Timeline;

/// With more pairs of a store and a read that are not plainly of one element, none is looked at.
const MOST_PAIRS: usize = 256;

/// Those loops for `memory`; `None` is all of them.
pub(super) fn settled_loops<'a>(
    space: &'a Space<'a>,
    timeline: &Timeline,
    memory: &Memory<'a>,
) -> Option<NameSet> {
    let first = &memory.uses[0];
    let is_scratch = !memory.is_argument && is_defined_first(memory);
    let is_alongside = |other: &Use| {
        other.statement.within == first.statement.within
            && other.statement.written_nest == first.statement.written_nest
    };
    if is_scratch && first.indices.is_empty() && memory.uses.iter().all(is_alongside) {
        return None;
    }
    let mut settled = owning_loops(space, memory);
    if is_scratch {
        let starts_afresh = |&name: &Name| {
            memory.uses.iter().all(|access| {
                access.statement.within.contains(name)
                    && !access.indices.iter().any(|index| index.mentions(name))
            })
        };
        let amid = loops_amid_a_window(timeline, memory);
        let mut afresh = first.statement.within.difference(&amid);
        afresh.retain(|name| starts_afresh(&name));
        // Where the integer sets run out of their budget, nothing is decided.
        if !afresh.is_empty() && !misses_a_store(space, timeline, memory, &afresh).unwrap_or(false)
        {
            settled.extend(&afresh);
        }
    }
    Some(settled)
}

/// Whether some read is sure to find no earlier store to its element in the same iteration of
/// `loops`, although another iteration has one.
fn misses_a_store<'a>(
    space: &'a Space<'a>,
    timeline: &Timeline,
    memory: &Memory<'a>,
    loops: &NameSet,
) -> Result<bool> {
    let (mut classes, mut stored) = (FxHashSet::default(), FxHashMap::<_, &NameSet>::default());
    let (mut writes, mut reads) = (Vec::new(), Vec::new());
    for access in memory.uses.iter().filter(|access| classes.insert(access.class())) {
        let within = &access.statement.within;
        if access.is_write() {
            stored.entry(&access.indices).or_insert(within);
            writes.push(access);
        } else if !stored.get(&access.indices).is_some_and(|around| around.is_subset(within)) {
            reads.push(access);
        }
    }
    for read in reads.iter().filter(|_| reads.len() * writes.len() <= MOST_PAIRS) {
        let (mut anywhere, mut served) = (Set::empty(), Vec::new());
        for write in &writes {
            let pair = Pair::new(space, read, write)?;
            let own: Vec<Name> = write.statement.within.iter().map(primed).collect();
            let earlier = pair
                .in_same(loops.iter().filter(|&name| !space.kernel().is_on_hardware(name)))
                .narrowed(&timeline.after(read.position, write.position));
            served.push(earlier.set.project_out(&own)?);
            if pair.is_exact {
                anywhere = anywhere.union(&pair.set.project_out(&own)?);
            }
        }
        if !served.iter().try_fold(anywhere, |rest, part| rest.subtract(part))?.is_empty()? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The loops that lie inside a block, as written or now, whose iterations use each other's elements.
/// Those loops do not start afresh, although a store comes first in them.
fn loops_amid_a_window(timeline: &Timeline, memory: &Memory) -> NameSet {
    let (first, mut amid) = (&memory.uses[0], NameSet::new());
    if memory.uses.iter().all(|other| other.indices == first.indices) {
        return amid;
    }
    let is_window = |&(depth, block): &(usize, &WrittenLoop)| {
        let is_common = |other: &Use| {
            other.statement.written_nest.get(depth).is_some_and(|own| own.name == block.name)
        };
        let picks = |name| first.indices.iter().any(|index| index.mentions(name));
        memory.uses.iter().all(is_common) && block.iteration.names().iter().any(picks)
    };
    if let Some((depth, _)) = first.statement.written_nest.iter().enumerate().find(is_window) {
        for access in &memory.uses {
            let nest = &access.statement.written_nest;
            let inside = timeline
                .loops(access.position)
                .iter()
                .skip_while(|&&name| !nest[depth].iteration.mentions(name));
            amid.extend(inside.copied());
            nest[depth + 1..].iter().for_each(|block| amid.extend(&block.iteration.names()));
        }
    }
    amid
}

/// The loops that have equal values whenever two uses touch the same element, judged by the indices
/// that all uses share.
fn owning_loops(space: &Space, memory: &Memory) -> NameSet {
    let first = &memory.uses[0];
    let is_shared = |&(axis, index): &(usize, &Expr)| {
        memory
            .uses
            .iter()
            .all(|other| other.name == first.name && other.indices.get(axis) == Some(index))
    };
    pinned_loops(space, first.indices.iter().enumerate().filter(is_shared).map(|(_, index)| index))
}

/// Whether a store comes before every read, so that no value is carried in from an earlier iteration.
fn is_defined_first(memory: &Memory) -> bool {
    let mut common: Vec<&Expr> = memory.uses[0].statement.predicates.iter().collect();
    memory
        .uses
        .iter()
        .for_each(|access| common.retain(|test| access.statement.predicates.contains(test)));
    let mut defined = Defined::default();
    memory.uses.iter().all(|access| {
        let tests = access.statement.predicates.iter().filter(|test| !common.contains(test));
        let path = defined.path(tests);
        let fixed = access.indices.iter().map(Expr::as_int).collect::<Option<_>>();
        match (access.kind, fixed.map(Elements::Fixed)) {
            (UseKind::Write, elements) => {
                defined.store(&path, elements.unwrap_or(Elements::Varying));
                defined.store(&path, Elements::Some);
                true
            }
            (_, Some(fixed)) => {
                defined.has(&path, &fixed) || defined.has(&path, &Elements::Varying)
            }
            (_, None) => defined.has(&path, &Elements::Some),
        }
    })
}

/// What a store is known to set.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Elements {
    /// The one with these indices.
    Fixed(Vec<i64>),
    /// Those of indices that vary, which may be all that are read.
    Varying,
    /// Any at all.
    Some,
}

/// A list of predicates, by number. Zero is the empty one.
type Branch = usize;

/// The elements that are set so far, in each branch.
#[derive(Default)]
struct Defined<'k> {
    branches: FxHashMap<(Branch, &'k Expr), Branch>,
    stored: FxHashSet<(Branch, Elements)>,
}

/// The branches around a statement from the outermost in, each with the one that it is the `else` of.
type Path = Vec<(Branch, Option<Branch>)>;

impl<'k> Defined<'k> {
    fn path(&mut self, tests: impl Iterator<Item = &'k Expr>) -> Path {
        let (mut path, mut outer) = (vec![(0, None)], 0);
        for test in tests {
            let denied = test.args().first().filter(|_| test.op() == Some(&Op::Not));
            let other = denied.and_then(|denied| self.branches.get(&(outer, denied)).copied());
            let unused = self.branches.len() + 1;
            outer = *self.branches.entry((outer, test)).or_insert(unused);
            path.push((outer, other));
        }
        path
    }

    /// What both a branch and its `else` set is set in the branch around them.
    fn store(&mut self, path: &Path, elements: Elements) {
        for &(branch, other) in path.iter().rev() {
            self.stored.insert((branch, elements.clone()));
            if !other.is_some_and(|other| self.stored.contains(&(other, elements.clone()))) {
                return;
            }
        }
    }

    fn has(&self, path: &Path, elements: &Elements) -> bool {
        path.iter().any(|&(branch, _)| self.stored.contains(&(branch, elements.clone())))
    }
}
