//! Which loops of a sum of products are its rows, its columns and its batch.

use std::cmp::Reverse;

use warpwright_ir::{Callables, Kernel, Name};
use warpwright_transform::Contraction;

use super::{AccessForm, Form};

/// A sum of products whose rows and columns are parallel loops around every statement.
#[derive(Clone, Debug)]
pub struct ContractionForm {
    /// The operands, the depth and the types, as `map_contraction` sees them.
    pub found: Contraction,
    /// The longest loop that only the left operand depends on.
    pub rows: Name,
    /// A loop that only the right operand depends on: if possible, the densest in the result.
    pub columns: Name,
    /// The other parallel loops that only the left, and only the right operand depends on.
    pub outer: [Vec<Name>; 2],
    /// The parallel loops that both operands depend on, or neither.
    pub batch: Vec<Name>,
    /// The numbers of rows, of columns and of terms, at the typical sizes.
    pub lengths: [i64; 3],
}

impl ContractionForm {
    /// All parallel loops but the rows and the columns.
    pub fn other_loops(&self) -> Vec<Name> {
        [&self.batch[..], &self.outer[0], &self.outer[1]].concat()
    }
}

pub(super) fn find(form: &Form, kernel: &Kernel, callables: &Callables) -> Option<ContractionForm> {
    let parallel = form.parallel_loops();
    let summing = form.statements.iter().filter(|statement| !statement.reductions.is_empty());
    let is_reused = |&name: &Name| {
        let mut terms = summing.clone().flat_map(|statement| statement.loads());
        terms.any(|load| load.is_invariant(name))
    };
    let sides: Vec<Name> = parallel.iter().copied().filter(is_reused).collect();
    let store = form.last_store();
    // A joined loop has no one stride, but it is dense if it moves along the last axis.
    let is_last = |it: &AccessForm, name| it.indices.last().is_some_and(|at| at.mentions(name));
    let stride = |name| store.and_then(|it| it.stride(name).or(is_last(it, name).then_some(1)));
    let distance = |name| stride(name).map_or(u64::MAX, i64::unsigned_abs);
    let mut pairs: Vec<[Name; 2]> = sides
        .iter()
        .flat_map(|&a| sides.iter().filter(move |&&b| a != b).map(move |&b| [a, b]))
        .collect();
    pairs.sort_by_key(|&[rows, columns]| (distance(columns), Reverse(form.length(rows))));
    let found =
        pairs.into_iter().find_map(|pair| Contraction::find(kernel, callables, pair).ok())?;

    let [rows, columns] = [0, 1].map(|side| found.factors[side].own);
    let (mut outer, mut batch) = ([Vec::new(), Vec::new()], Vec::new());
    for name in parallel.into_iter().filter(|&name| name != rows && name != columns) {
        match [0, 1].map(|side| found.factors[side].value.mentions(name)) {
            [true, false] => outer[0].push(name),
            [false, true] => outer[1].push(name),
            _ => batch.push(name),
        }
    }
    let lengths =
        [form.length(rows), form.length(columns), form.points(found.depth.iter().copied())];
    Some(ContractionForm { found, rows, columns, outer, batch, lengths })
}
