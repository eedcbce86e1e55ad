//! The order of execution that a kernel's definition implies.
//!
//! Each loop is entered once, so the statements' loop sets already decide which loop encloses
//! which. What is left is to order loops that hold the same statements, and to sort each loop's
//! contents topologically. Nothing is searched.

mod edges;
mod tree;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use self::tree::{Member, ROOT, Tree};
use crate::{Diagnostic, ErrorKind, Item, Kernel, Result, Space};

/// The statements in order, inside their loops: `Enter`, `Leave` and `Run` items only.
/// Concurrent loops (groups, lanes, `ilp` and `vec`) are left out.
pub fn nest(space: &Space) -> Result<Vec<Item>> {
    let kernel = space.kernel();
    let tree = Tree::new(kernel)?;
    let mut sorter = Sorter {
        kernel,
        tree: &tree,
        successors: vec![Vec::new(); tree.nodes.len()],
        waiting: vec![0; tree.nodes.len()],
        items: Vec::with_capacity(tree.nodes.len()),
    };
    let edges = edges::between_statements(kernel)?;
    for &(before, after) in &edges {
        sorter.order(tree.leaves[before], tree.leaves[after]);
    }
    sorter.order_bounds_first(space)?;
    match sorter.emit(ROOT) {
        Ok(()) => Ok(sorter.items),
        Err(parent) => Err(edges::cycle(kernel, &edges).unwrap_or_else(|| sorter.deadlock(parent))),
    }
}

struct Sorter<'a> {
    kernel: &'a Kernel,
    tree: &'a Tree,
    /// For each node, its siblings that wait for it.
    successors: Vec<Vec<usize>>,
    /// For each node, how many siblings it still waits for.
    waiting: Vec<usize>,
    items: Vec<Item>,
}

impl Sorter<'_> {
    /// Puts `before` first, in the innermost loop that holds both.
    fn order(&mut self, before: usize, after: usize) {
        if let Some((before, after)) = self.tree.siblings_above(before, after) {
            self.successors[before].push(after);
            self.waiting[after] += 1;
        }
    }

    /// Puts the sole writer of a temporary before the loops that it bounds.
    fn order_bounds_first(&mut self, space: &Space) -> Result<()> {
        let mut writers = None;
        for (node, entry) in self.tree.nodes.iter().enumerate() {
            let Member::Loop(name) = entry.member else { continue };
            for bound in space
                .bounding_names(name)?
                .iter()
                .filter(|&bound| self.kernel.temporaries.contains(bound))
            {
                if let Some([writer]) = writers
                    .get_or_insert_with(|| self.kernel.writers())
                    .get(&bound)
                    .map(Vec::as_slice)
                {
                    self.order(self.tree.leaves[*writer], node);
                }
            }
        }
        Ok(())
    }

    /// Lists the contents of `parent`. The error is the node whose contents wait for each other.
    fn emit(&mut self, parent: usize) -> Result<(), usize> {
        let nodes = &self.tree.nodes;
        // Nodes are numbered by their first statement, so the lowest number is the first written.
        let rank = |node: usize| (nodes[node].priority, Reverse(node));
        let children = &nodes[parent].children;
        let mut ready: BinaryHeap<_> = children
            .iter()
            .filter(|&&child| self.waiting[child] == 0)
            .map(|&child| rank(child))
            .collect();
        let mut left = children.len();
        while let Some((_, Reverse(node))) = ready.pop() {
            match nodes[node].member {
                Member::Loop(name) => {
                    self.items.push(Item::Enter(name));
                    self.emit(node)?;
                    self.items.push(Item::Leave(name));
                }
                Member::Statement(position) => {
                    self.items.push(Item::Run(self.kernel.statements[position].id))
                }
                Member::Root => {}
            }
            left -= 1;
            for &next in &self.successors[node] {
                self.waiting[next] -= 1;
                if self.waiting[next] == 0 {
                    ready.push(rank(next));
                }
            }
        }
        if left == 0 { Ok(()) } else { Err(parent) }
    }

    /// Explains why the contents of `parent` have no order, though the dependencies have no cycle.
    fn deadlock(&self, parent: usize) -> Diagnostic {
        let stuck = self.tree.nodes[parent]
            .children
            .iter()
            .copied()
            .filter(|&child| self.waiting[child] > 0);
        let edges: Vec<_> = stuck
            .flat_map(|node| self.successors[node].iter().map(move |&next| (node, next)))
            .collect();
        let ring = edges::find_ring(self.tree.nodes.len(), &edges).unwrap_or_default();
        let describe = |&node: &usize| match self.tree.nodes[node].member {
            Member::Loop(name) => format!("the loop `{name}`"),
            Member::Statement(position) => {
                format!("the statement `{}`", self.kernel.statements[position].id)
            }
            Member::Root => String::new(),
        };
        let ring: Vec<String> = ring.iter().chain(ring.first()).map(describe).collect();
        let message =
            format!("no order of execution exists: {}", ring.join(" must finish before "));
        Diagnostic::new(ErrorKind::Unschedulable, message)
            .note("each loop is entered only once")
            .help("give some of these statements a loop of their own, with `duplicate_inames`")
    }
}
