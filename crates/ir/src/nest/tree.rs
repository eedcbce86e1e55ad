//! Which loop encloses which.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    Diagnostic, ErrorKind, Kernel, Name, NameMap, NameSet, Result, Statement, WarningKind,
};

pub(super) const ROOT: usize = 0;

/// The deepest nest that we take. Passes recurse over loops, so this bounds their stack.
const MOST_NESTED_LOOPS: usize = 128;

#[derive(Clone, Copy)]
pub(super) enum Member {
    Root,
    Loop(Name),
    Statement(usize),
}

pub(super) struct Node {
    pub member: Member,
    pub children: Vec<usize>,
    /// The highest priority of a statement in it.
    pub priority: i64,
    parent: usize,
    depth: usize,
}

/// The loops and statements, with the contents of each loop still unordered.
pub(super) struct Tree {
    pub nodes: Vec<Node>,
    /// The node of each statement.
    pub leaves: Vec<usize>,
}

impl Tree {
    pub fn new(kernel: &Kernel) -> Result<Tree> {
        let ranking = Ranking::new(kernel);
        let root = Node {
            member: Member::Root,
            children: Vec::new(),
            priority: 0,
            parent: ROOT,
            depth: 0,
        };
        let mut tree =
            Tree { nodes: vec![root], leaves: Vec::with_capacity(kernel.statements.len()) };
        let mut loops = NameMap::<usize>::default();
        let mut innermost = FxHashMap::<&NameSet, usize>::default();
        for (position, statement) in kernel.statements.iter().enumerate() {
            let parent = match innermost.get(&statement.within) {
                Some(&node) => node,
                None => tree.open(&ranking, &mut loops, statement)?,
            };
            innermost.insert(&statement.within, parent);
            let leaf = tree.add(parent, Member::Statement(position));
            tree.leaves.push(leaf);
            let mut node = leaf;
            while node != ROOT && tree.nodes[node].priority < statement.priority {
                tree.nodes[node].priority = statement.priority;
                node = tree.nodes[node].parent;
            }
        }
        Ok(tree)
    }

    /// The ancestors of two nodes that have one parent, unless one node holds the other.
    pub fn siblings_above(&self, mut first: usize, mut second: usize) -> Option<(usize, usize)> {
        while self.nodes[first].parent != self.nodes[second].parent {
            let deeper = if self.nodes[first].depth > self.nodes[second].depth {
                &mut first
            } else {
                &mut second
            };
            *deeper = self.nodes[*deeper].parent;
        }
        (first != second).then_some((first, second))
    }

    /// Finds or adds the loops of `statement`, and returns the innermost.
    fn open(
        &mut self,
        ranking: &Ranking,
        loops: &mut NameMap<usize>,
        statement: &Statement,
    ) -> Result<usize> {
        let mut parent = ROOT;
        for name in ranking.outermost_first(statement)? {
            let node = *loops.entry(name).or_insert_with(|| self.add(parent, Member::Loop(name)));
            if self.nodes[node].parent != parent {
                return Err(ranking.overlap(name));
            }
            parent = node;
        }
        Ok(parent)
    }

    fn add(&mut self, parent: usize, member: Member) -> usize {
        let (node, depth) = (self.nodes.len(), self.nodes[parent].depth + 1);
        self.nodes.push(Node { member, children: Vec::new(), priority: i64::MIN, parent, depth });
        self.nodes[parent].children.push(node);
        node
    }
}

/// What decides the order of one statement's loops.
struct Ranking<'k> {
    kernel: &'k Kernel,
    /// For each sequential loop, how many statements it holds, and the first of them.
    holds: NameMap<(usize, &'k Statement)>,
    /// For each loop, those that priorities put directly inside it.
    preferred_inside: NameMap<Vec<Name>>,
}

impl<'k> Ranking<'k> {
    fn new(kernel: &'k Kernel) -> Ranking<'k> {
        let mut holds = NameMap::default();
        for statement in kernel.statements.iter() {
            for name in &statement.within {
                holds.entry(name).or_insert((0, &**statement)).0 += 1;
            }
        }
        holds.retain(|&name, _| !kernel.is_concurrent(name));
        let mut preferred_inside = NameMap::<Vec<Name>>::default();
        for pair in kernel.priorities.iter().flat_map(|order| order.windows(2)) {
            preferred_inside.entry(pair[0]).or_default().push(pair[1]);
        }
        Ranking { kernel, holds, preferred_inside }
    }

    /// A loop that holds more statements goes outside. Priorities break ties, then the order in
    /// which the loops were written, then that of the domains.
    fn outermost_first(&self, statement: &Statement) -> Result<Vec<Name>> {
        let mut left: Vec<Name> =
            statement.within.iter().filter(|name| self.holds.contains_key(name)).collect();
        if left.len() > MOST_NESTED_LOOPS {
            let message = format!("more than {MOST_NESTED_LOOPS} loops are nested");
            return Err(statement.blame(Diagnostic::new(ErrorKind::Limit, message)));
        }
        left.sort_by_cached_key(|&name| {
            (
                Reverse(self.holds[&name].0),
                self.written_depth(name),
                self.kernel.domains.place(name),
            )
        });
        if self.preferred_inside.is_empty() {
            return Ok(left);
        }
        let inside: NameMap<_> =
            left.iter().map(|&name| (name, self.all_preferred_inside(name))).collect();
        let mut ordered = Vec::with_capacity(left.len());
        while let Some(&first) = left.first() {
            let (tied, deeper) = left
                .split_at(left.partition_point(|name| self.holds[name].0 == self.holds[&first].0));
            let outside = |among: &[Name], name: Name| {
                among.iter().copied().find(|&other| other != name && inside[&other].contains(&name))
            };
            let Some(next) = tied.iter().position(|&name| outside(tied, name).is_none()) else {
                let tied: NameSet = tied.iter().copied().collect();
                let message = format!("the priorities of the loops {tied} form a cycle");
                return Err(Diagnostic::new(ErrorKind::Unschedulable, message)
                    .help("replace them with `set_loop_priority`"));
            };
            if let Some(wanted) = outside(deeper, left[next]) {
                let message = format!(
                    "`{wanted}` cannot enclose `{}`, which holds statements outside it",
                    left[next]
                );
                self.kernel.warn(WarningKind::General, "unmet_loop_priority", message);
            }
            ordered.push(left.remove(next));
        }
        Ok(ordered)
    }

    fn written_depth(&self, name: Name) -> usize {
        let nest = &self.holds[&name].1.written_nest;
        nest.iter().position(|written| written.iteration.mentions(name)).unwrap_or(usize::MAX)
    }

    fn all_preferred_inside(&self, name: Name) -> FxHashSet<Name> {
        let (mut found, mut pending) = (FxHashSet::default(), vec![name]);
        while let Some(outer) = pending.pop() {
            pending.extend(
                self.preferred_inside
                    .get(&outer)
                    .into_iter()
                    .flatten()
                    .filter(|&&inner| found.insert(inner)),
            );
        }
        found
    }

    /// The error for a loop that shares only some statements with another.
    fn overlap(&self, name: Name) -> Diagnostic {
        let statements = || self.kernel.statements.iter();
        let only_in = |inside: Name, outside: Name| {
            statements().find(|s| s.within.contains(inside) && !s.within.contains(outside))
        };
        let neighbours: NameSet =
            statements().filter(|s| s.within.contains(name)).flat_map(|s| &s.within).collect();
        let mut sequential = neighbours.iter().filter(|other| self.holds.contains_key(other));
        let Some((other, first, second)) = sequential
            .find_map(|other| Some((other, only_in(name, other)?, only_in(other, name)?)))
        else {
            return Diagnostic::bug(format!("the loop `{name}` has two parents"));
        };
        let message = format!(
            "the loops `{name}` and `{other}` share statements, but neither can enclose the other"
        );
        Diagnostic::new(ErrorKind::Unschedulable, message)
            .at(&first.origin, format!("only in `{name}`"))
            .at(&second.origin, format!("only in `{other}`"))
            .note(format!(
                "`{}` is only in `{name}`, and `{}` is only in `{other}`",
                first.id, second.id
            ))
            .help(format!(
                "give one a loop of its own: duplicate_inames(knl, \"{name}\", within=\"id:{}\")",
                first.id
            ))
    }
}
