//! Whether one statement depends on another, directly or through others.

use std::collections::BinaryHeap;
use std::ops::Range;

use warpwright_ir::Kernel;

/// Answers for statements by position. Chains of dependencies take constant time; the rest is a
/// search that successive questions about one later statement share.
pub(super) struct Reach {
    /// The place of each statement in the order of execution, which all other fields go by.
    ranks: Vec<usize>,
    dependencies: Vec<Vec<usize>>,
    /// In the forest that joins each statement to its latest dependency: the numbers of its subtree.
    subtrees: Vec<Range<usize>>,
    /// The search that last saw each statement.
    seen_by: Vec<usize>,
    search: usize,
    searched_from: Option<usize>,
    frontier: BinaryHeap<usize>,
}

impl Reach {
    /// `order` has every statement's position, dependencies first.
    pub fn new(kernel: &Kernel, order: &[usize]) -> Reach {
        let mut ranks = vec![0; order.len()];
        order.iter().enumerate().for_each(|(rank, &position)| ranks[position] = rank);
        let positions = kernel.statement_positions();
        let of = |&position: &usize| {
            kernel.statements[position]
                .depends_on
                .iter()
                .filter_map(|id| Some(ranks[*positions.get(&id)?]))
                .collect()
        };
        let dependencies: Vec<Vec<usize>> = order.iter().map(of).collect();
        let parents: Vec<Option<usize>> =
            dependencies.iter().map(|all| all.iter().copied().max()).collect();
        Reach {
            subtrees: subtrees(&parents),
            seen_by: vec![0; ranks.len()],
            ranks,
            dependencies,
            search: 0,
            searched_from: None,
            frontier: BinaryHeap::new(),
        }
    }

    /// Whether `later` depends on `earlier`.
    pub fn depends(&mut self, later: usize, earlier: usize) -> bool {
        let (later, earlier) = (self.ranks[later], self.ranks[earlier]);
        if self.searched_from.replace(later) != Some(later) {
            self.search += 1;
            self.frontier.clear();
            self.frontier.push(later);
        }
        while self.seen_by[earlier] != self.search {
            let Some(&next) = self.frontier.peek().filter(|&&next| next > earlier) else {
                return false;
            };
            if self.subtrees[earlier].contains(&self.subtrees[next].start) {
                break;
            }
            self.frontier.pop();
            for &dependency in &self.dependencies[next] {
                if std::mem::replace(&mut self.seen_by[dependency], self.search) != self.search {
                    self.frontier.push(dependency);
                }
            }
        }
        true
    }
}

/// Numbers a forest, in which parents come before their children, so that each subtree is a range.
fn subtrees(parents: &[Option<usize>]) -> Vec<Range<usize>> {
    let mut sizes = vec![1; parents.len()];
    for (node, parent) in parents.iter().enumerate().rev() {
        parent.iter().for_each(|&parent| sizes[parent] += sizes[node]);
    }
    let (mut next_child, mut next_root) = (vec![0; parents.len()], 0);
    let number = |(node, parent): (usize, &Option<usize>)| {
        let next = parent.map_or(&mut next_root, |parent| &mut next_child[parent]);
        let start = std::mem::replace(next, *next + sizes[node]);
        next_child[node] = start + 1;
        start..start + sizes[node]
    };
    parents.iter().enumerate().map(number).collect()
}
