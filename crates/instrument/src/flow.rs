//! Places the fewest counters on a function's edges, and works out every block's count from them.
//!
//! What enters a block leaves it. So the edges of a spanning tree need no counters: each follows
//! from the others at one of its ends.

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A function's control flow. Block 0 is the entry, and the block after the last is the exit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Flow {
    /// The edges out of each block.
    edges: Vec<Vec<Edge>>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Edge {
    to: usize,
    counter: Option<usize>,
}

impl Flow {
    /// Takes counters from `next_counter` on. A block without successors leads to the exit.
    pub fn new(successors: Vec<Vec<usize>>, next_counter: &mut usize) -> Flow {
        let exit = successors.len();
        let mut leaders: Vec<usize> = (0..=exit).collect();
        let mut edge = |from: usize, to: usize| {
            let (left, right) = (leader(&mut leaders, from), leader(&mut leaders, to));
            leaders[left] = right;
            let counter = (left == right).then_some(*next_counter);
            *next_counter += usize::from(left == right);
            Edge { to, counter }
        };
        let out_of = |(from, mut targets): (usize, Vec<usize>)| {
            targets.extend(targets.is_empty().then_some(exit));
            targets.sort_unstable();
            targets.dedup();
            targets.into_iter().map(|to| edge(from, to)).collect()
        };
        Flow { edges: successors.into_iter().enumerate().map(out_of).collect() }
    }

    /// The counter on an edge, if it has one. No target means the exit.
    pub fn counter(&self, from: usize, to: Option<usize>) -> Option<usize> {
        let to = to.unwrap_or(self.edges.len());
        self.edges[from].iter().find(|edge| edge.to == to)?.counter
    }

    /// All its counters.
    pub fn counters(&self) -> impl Iterator<Item = usize> {
        self.edges.iter().flatten().filter_map(|edge| edge.counter)
    }

    /// Whether it has this many blocks, and refers to no block or counter that does not exist.
    pub fn fits(&self, blocks: usize, counters: usize) -> bool {
        let fits = |edge: &Edge| edge.to <= blocks && edge.counter.is_none_or(|it| it < counters);
        self.edges.len() == blocks && self.edges.iter().flatten().all(fits)
    }

    /// How often each block ran, given how often the function was called.
    pub fn executions(&self, calls: u128, counters: &[u128]) -> Result<Vec<u128>> {
        let exit = self.edges.len();
        // What is known to leave each block, and what is known to enter it beyond that.
        let (mut leaving, mut surplus) = (vec![0; exit + 1], vec![0; exit + 1]);
        surplus[0] += calls as i128;
        surplus[exit] -= calls as i128;
        let (mut tree, mut touching) = (Vec::new(), vec![Vec::new(); exit + 1]);
        for (from, edges) in self.edges.iter().enumerate() {
            for &Edge { to, counter } in edges {
                if let Some(counter) = counter {
                    leaving[from] += counters[counter];
                    surplus[from] -= counters[counter] as i128;
                    surplus[to] += counters[counter] as i128;
                } else {
                    touching[from].push(tree.len());
                    touching[to].push(tree.len());
                    tree.push(Some((from, to)));
                }
            }
        }
        let mut unknown: Vec<usize> = touching.iter().map(Vec::len).collect();
        let mut leaves: Vec<usize> = (0..=exit).filter(|&block| unknown[block] == 1).collect();
        while let Some(leaf) = leaves.pop() {
            let last = touching[leaf].iter().find_map(|&edge| tree[edge].take());
            let Some((from, to)) = last else { continue };
            let (count, other) =
                if leaf == from { (surplus[leaf], to) } else { (-surplus[leaf], from) };
            leaving[from] += u128::try_from(count).map_err(|_| Error::Inconsistent)?;
            surplus[from] -= count;
            surplus[to] += count;
            unknown[other] -= 1;
            leaves.extend((unknown[other] == 1).then_some(other));
        }
        leaving.truncate(exit);
        if surplus.iter().any(|&left| left != 0) { Err(Error::Inconsistent) } else { Ok(leaving) }
    }
}

/// The block that stands for all those that the tree so far joins to `block`.
fn leader(leaders: &mut [usize], mut block: usize) -> usize {
    while leaders[block] != block {
        leaders[block] = leaders[leaders[block]];
        block = leaders[block];
    }
    block
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn random_walks_are_recovered_from_their_counters() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let blocks = rng.usize(1..12);
            let targets = |from: usize| match blocks - from {
                1 => Vec::new(),
                _ => vec![from + 1, rng.usize(1..blocks), rng.usize(1..blocks)],
            };
            let successors: Vec<Vec<usize>> = (0..blocks).map(targets).collect();
            let mut counters = 0;
            let flow = Flow::new(successors.clone(), &mut counters);
            let (mut counted, mut visits) = (vec![0; counters], vec![0; blocks]);
            for _ in 0..5 {
                let mut at = Some(0);
                while let Some(from) = at {
                    visits[from] += 1;
                    at = rng.choice(&successors[from]).copied();
                    flow.counter(from, at).into_iter().for_each(|counter| counted[counter] += 1);
                }
            }
            assert_eq!(flow.executions(5, &counted).unwrap(), visits);
        }
    }

    #[test]
    fn a_branch_taken_more_often_than_reached_is_refused() {
        let flow = Flow::new(vec![vec![1, 2], vec![2], vec![]], &mut 0);
        assert_eq!(flow.executions(4, &[3]).unwrap(), [4, 3, 4]);
        assert!(matches!(flow.executions(4, &[5]), Err(Error::Inconsistent)));
    }
}
