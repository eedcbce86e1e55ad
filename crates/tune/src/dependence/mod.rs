//! Proves which loops have independent iterations. What cannot be decided counts as a dependence.

mod coverage;
mod digits;
mod distribution;

use rustc_hash::FxHashSet;
use warpwright_ir::{
    Action, BinaryOp, Callables, Comparison, Expr, Item, Kernel, LoopTag, Name, NameMap, NameSet,
    Op, Result, Space, Statement, nest,
};
use warpwright_poly::Aff;
use warpwright_prepare::access::{
    Memory, Pair, Use, UseKind, pinned_loops, primed, written_memories,
};
use warpwright_prepare::{ReductionOptions, realize_reduction};

use self::coverage::Coverage;
pub(crate) use self::distribution::distributable;

/// With more pairs of distinct accesses to one array, a loop is not examined, to keep time linear.
const MOST_PAIRS: usize = 1024;

/// What is proved of one loop.
#[derive(Default)]
pub(crate) struct Independence {
    /// The temporaries of which each iteration may have its own copy.
    pub private: NameSet,
    /// With those copies, its iterations are independent within one iteration of these outer loops.
    pub within: Option<NameSet>,
}

/// What is proved of each loop that holds a statement, in a kernel with sequential loops only.
pub(crate) fn analyze(kernel: &Kernel, callables: &Callables) -> Result<NameMap<Independence>> {
    let kernel = realize_reduction(kernel, callables, &ReductionOptions::default())?;
    let space = Space::new(&kernel);
    let (order, outer_loops) = order_and_outer_loops(&space)?;
    let ordered = loops_kept_in_order(&space);
    // For each loop, how many of its outer loops must be in one iteration.
    let mut depths: NameMap<Option<usize>> =
        outer_loops.keys().map(|&name| (name, (!ordered.contains(&name)).then_some(0))).collect();
    let mut private = NameMap::<Vec<Name>>::default();
    let coverage = Coverage::new(&space, &order, &outer_loops);
    for memory in written_memories(&space, &order)? {
        let covered = coverage.of(&memory);
        for (name, uses) in uses_by_writing_loop(&memory) {
            let outer = &outer_loops[&name];
            if covered.as_ref().is_some_and(|covered| covered.is_private_to(name, outer)) {
                private.entry(name).or_default().push(uses[0].name);
            } else if let Some(known) = depths[&name] {
                let needed = needed_depth(&space, name, outer, &uses);
                depths.insert(name, needed.map(|needed| needed.max(known)));
            }
        }
    }
    let facts = depths.into_iter().map(|(name, depth)| {
        let within = depth.map(|depth| outer_loops[&name][..depth].iter().copied().collect());
        (name, Independence { private: private.remove(&name).unwrap_or_default().into(), within })
    });
    Ok(facts.collect())
}

/// The statements' positions in the order of execution, and the loops around each loop.
fn order_and_outer_loops(space: &Space) -> Result<(Vec<usize>, NameMap<Vec<Name>>)> {
    let positions = space.kernel().statement_positions();
    let (mut order, mut outer_loops, mut open) = (Vec::new(), NameMap::default(), Vec::new());
    for item in nest(space)? {
        match item {
            Item::Enter(name) => {
                outer_loops.insert(name, open.clone());
                open.push(name);
            }
            Item::Leave(_) => _ = open.pop(),
            Item::Run(id) => order.push(positions[&id]),
            Item::Call(_) | Item::Return(_) | Item::Barrier(_) => {}
        }
    }
    Ok((order, outer_loops))
}

/// The loops that reduce, that the user has tagged, or that hold effects which no access shows.
fn loops_kept_in_order(space: &Space) -> FxHashSet<Name> {
    let kernel = space.kernel();
    let is_opaque = |statement: &Statement| match &statement.action {
        Action::Code(_) | Action::Barrier { .. } => true,
        Action::Call { assignees, value } => {
            assignees.is_empty() || value.any(&mut |it| matches!(it.op(), Some(Op::SubArray(_))))
        }
        Action::Assign { .. } | Action::Nop => false,
    };
    let writers = kernel.writers();
    let is_changing = |name: Name| kernel.args.contains(name) && writers.contains_key(&name);
    let has_changing_bound = kernel.domains.iter().flat_map(|it| it.parameters()).any(is_changing);
    let is_kept = |&name: &Name| {
        let is_tagged = kernel.loop_tag(name).is_some_and(|tag| tag != LoopTag::Sequential);
        has_changing_bound || is_tagged || space.is_reduced(name)
    };
    let opaque = kernel.statements.iter().filter(|it| is_opaque(it)).flat_map(|it| &it.within);
    kernel.domains.loops().filter(is_kept).chain(opaque).collect()
}

/// For each loop in which `memory` is stored to, its uses there: one of each class.
fn uses_by_writing_loop<'m, 'k>(memory: &'m Memory<'k>) -> NameMap<Vec<&'m Use<'k>>> {
    let mut by_loop = NameMap::<Vec<&Use>>::default();
    let mut seen = FxHashSet::default();
    // Atomic updates of one class may differ in what they do.
    for access in
        memory.uses.iter().filter(|it| it.kind == UseKind::Update || seen.insert(it.class()))
    {
        access
            .statement
            .within
            .iter()
            .for_each(|name| by_loop.entry(name).or_default().push(access));
    }
    by_loop.retain(|_, uses| uses.iter().any(|access| access.is_write()));
    by_loop
}

/// How many of the `outer` loops must be in one iteration, so that no two iterations of the loop
/// `name` meet in `uses`.
fn needed_depth(space: &Space, name: Name, outer: &[Name], uses: &[&Use]) -> Option<usize> {
    if updates_commute(uses) || shared_indices_pin(space, name, uses) {
        return Some(0);
    }
    let stores = || uses.iter().filter(|access| access.is_write());
    if stores().count() * uses.len() > MOST_PAIRS {
        return None;
    }
    let apart = Comparison::NotEqual.set(Aff::var(name), Aff::var(primed(name)));
    let mut depth = 0;
    for (store, other) in stores().flat_map(|store| uses.iter().map(move |other| (store, other))) {
        let pairs = Pair::new(space, store, other).ok()?.narrowed(&apart);
        let is_free = |&depth: &usize| {
            pairs.in_same(outer[..depth].iter().copied()).set.is_empty().unwrap_or(false)
        };
        depth = (depth..=outer.len()).find(is_free)?;
    }
    Some(depth)
}

/// Whether the indices that all uses have in common plainly tell the loop's iterations apart.
fn shared_indices_pin(space: &Space, name: Name, uses: &[&Use]) -> bool {
    let first = uses[0];
    let is_shared = |&(axis, index): &(usize, &Expr)| {
        uses.iter().all(|other| other.name == first.name && other.indices.get(axis) == Some(index))
    };
    let shared = first.indices.iter().enumerate().filter(is_shared);
    let digits: Vec<Expr> = shared.flat_map(|(_, index)| digits::of(space, index, uses)).collect();
    let pinned = pinned_loops(space, &digits);
    let shifted = || digits.iter().map(|index| without_settled_terms(space, index, &pinned));
    pinned.contains(name) || pinned_loops(space, &shifted().collect::<Vec<_>>()).contains(name)
}

/// A sum without the terms that the `pinned` loops and the sizes settle, such as `j*(j + 1)//2`.
fn without_settled_terms(space: &Space, index: &Expr, pinned: &NameSet) -> Expr {
    let is_settled = |name| match space.kernel().is_loop(name) {
        true => pinned.contains(name),
        false => space.is_affine_name(name) && space.kernel().args.contains(name),
    };
    let varies = |term: &&Expr| {
        term.any(&mut |part| {
            matches!(part.op(), Some(Op::Call(_)))
                || part.own_name().is_some_and(|it| !is_settled(it))
        })
    };
    match index.op() {
        Some(Op::Sum) => Expr::node(Op::Sum, index.args().iter().filter(varies).cloned()),
        _ => index.clone(),
    }
}

/// Whether all uses are atomic updates by one operation, whose order does not matter.
fn updates_commute(uses: &[&Use]) -> bool {
    let first = commuting_operation(uses[0]);
    first.is_some() && uses.iter().all(|access| commuting_operation(access) == first)
}

/// The operation of an atomic update such as `x = x + …`, `x*…` or `min(x, …)`.
fn commuting_operation<'k>(access: &Use<'k>) -> Option<&'k Op> {
    let statement = Some(access.statement).filter(|_| access.kind == UseKind::Update)?;
    let (assignee, value) = (statement.assignees().first()?, statement.value()?);
    let commutes = match value.op()? {
        Op::Sum | Op::Product => true,
        Op::Binary(op) => matches!(op, BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor),
        Op::Call(name) => ["min", "max", "fmin", "fmax"].contains(&name.as_str()),
        _ => false,
    };
    let own: Vec<&Expr> = value.args().iter().filter(|arg| arg.mentions(access.name)).collect();
    let is_tested = statement.predicates.iter().any(|it| it.mentions(access.name));
    value.op().filter(|_| commutes && own == [assignee] && !is_tested)
}
