//! The order in which to multiply three or more operands.

use super::notation::{Label, Notation};

/// Up to this many operands, every order is tried. More are paired greedily down to this many.
const MOST_SEARCHED: usize = 6;

/// What storing an element and reading it again costs, and what a launch costs, in multiplications.
const STORE_COST: f64 = 4.0;
const LAUNCH_COST: f64 = 2000.0;

/// The arrays that one kernel multiplies, and the indices of its result.
pub(super) type Product = (Vec<usize>, Vec<Label>);

/// An array that still awaits its product: its number and its indices.
type Pending = (usize, Vec<Label>);

/// The products in order. Each result takes the next number after the operands'.
pub(super) fn products(notation: &Notation) -> Vec<Product> {
    let mut pending: Vec<Pending> = notation.moving.iter().cloned().enumerate().collect();
    let (planner, count) = (Planner(notation), pending.len());
    let whole = planner.in_one(&pending);
    if count == 1 || notation.lengths.contains(&0) {
        return whole.1;
    }
    // An index that only one operand has is summed before anything is multiplied.
    let mut sums = Vec::new();
    for position in 0..count {
        let kept = planner.kept(&pending, &[position]);
        let (before, after) = (planner.size(&pending[position].1), planner.size(&kept));
        if after < before && before + LAUNCH_COST < whole.0 / 2.0 {
            pending[position] = (count + sums.len(), kept.clone());
            sums.push((vec![position], kept));
        }
    }
    let rest = planner.cheapest(&pending, count + sums.len()).1;
    [sums, rest].concat()
}

struct Planner<'n>(&'n Notation);

impl Planner<'_> {
    /// The cost and the products of the best order. `next` is the number of the first result.
    fn cheapest(&self, pending: &[Pending], next: usize) -> (f64, Vec<Product>) {
        let mut best = self.in_one(pending);
        if pending.len() <= 2 {
            return best;
        }
        let mut pairs: Vec<([usize; 2], Vec<Label>, f64)> = (1..pending.len())
            .flat_map(|second| (0..second).map(move |first| [first, second]))
            .map(|pair| {
                let kept = self.kept(pending, &pair);
                let work = self.size(&union(pair.iter().map(|&at| &pending[at])));
                let cost = work + STORE_COST * self.size(&kept) + LAUNCH_COST;
                (pair, kept, cost)
            })
            .collect();
        pairs.sort_by(|a, b| a.2.total_cmp(&b.2));
        pairs.truncate(if pending.len() > MOST_SEARCHED { 1 } else { usize::MAX });
        for (pair, kept, cost) in pairs {
            if cost >= best.0 {
                break;
            }
            let others =
                (0..pending.len()).filter(|at| !pair.contains(at)).map(|at| pending[at].clone());
            let rest: Vec<Pending> = others.chain([(next, kept.clone())]).collect();
            let (later_cost, later) = self.cheapest(&rest, next + 1);
            if cost + later_cost < best.0 {
                let first = (pair.map(|at| pending[at].0).to_vec(), kept);
                best = (cost + later_cost, [vec![first], later].concat());
            }
        }
        best
    }

    /// One kernel for all that is left.
    fn in_one(&self, pending: &[Pending]) -> (f64, Vec<Product>) {
        let cost = self.size(&union(pending)) * (pending.len().max(2) - 1) as f64;
        (cost, vec![(pending.iter().map(|it| it.0).collect(), self.0.output.clone())])
    }

    /// The indices of the arrays at `chosen` that the output or another array needs.
    fn kept(&self, pending: &[Pending], chosen: &[usize]) -> Vec<Label> {
        let mut labels = union(chosen.iter().map(|&at| &pending[at]));
        let others = || pending.iter().enumerate().filter(|(at, _)| !chosen.contains(at));
        labels.retain(|it| {
            self.0.output.contains(it) || others().any(|(_, other)| other.1.contains(it))
        });
        labels
    }

    fn size(&self, labels: &[Label]) -> f64 {
        labels.iter().map(|&label| self.0.lengths[label] as f64).product()
    }
}

/// Each index once, in the order of first use.
fn union<'p>(arrays: impl IntoIterator<Item = &'p Pending>) -> Vec<Label> {
    let labels = arrays.into_iter().flat_map(|array| array.1.iter().copied());
    labels.collect::<indexmap::IndexSet<Label>>().into_iter().collect()
}
