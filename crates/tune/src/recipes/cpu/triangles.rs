//! Products with a triangle or a band. Their terms form no tiles, so `map_contraction` refuses them.

use warpwright_ir::LoopTag::{Ilp, Vector};
use warpwright_ir::{Kernel, Name, ReductionOp, Target};
use warpwright_poly::Conj;

use super::groups::{Outer, spread};
use super::{divided_up, lanes_for};
use crate::{AccessForm, Candidate, Request, rank};

/// The sums of a block, in vectors: enough to hide the latency of each.
const SUMS: i64 = 8;

/// A sum of products, whose bounds depend on its row or on its column.
struct Product<'r> {
    request: &'r Request,
    rows: Name,
    /// The loop along which the results are adjacent.
    columns: Name,
    term: Name,
    lanes: i64,
}

pub(super) fn triangles(request: &Request) -> Vec<Candidate> {
    let Some(product) = Product::find(request) else { return Vec::new() };
    // Each vector that the diagonal crosses needs a mask of its own for each term.
    let vectors = if product.bounds_terms(product.columns) { [1, 2] } else { [2, 1] };
    vectors.map(|vectors| product.candidate(vectors)).into()
}

impl<'r> Product<'r> {
    fn find(request: &'r Request) -> Option<Product<'r>> {
        let form = &request.form;
        let [statement] = &form.statements[..] else { return None };
        let ([reduction], store) = (&statement.reductions[..], statement.store()?) else {
            return None;
        };
        let (ReductionOp::Sum, &[term]) = (&reduction.op, &reduction.loops[..]) else {
            return None;
        };
        let (rows, columns) = match form.parallel_loops()[..] {
            [a, b] | [b, a] if store.is_contiguous(b) => (a, b),
            _ => return None,
        };
        let is_shared_along = |name| {
            statement.loads().any(|load| !load.is_invariant(term) && load.is_invariant(name))
        };
        let is_dense = |it: &AccessForm| it.is_contiguous(columns) || it.is_invariant(columns);
        let lanes =
            lanes_for(&request.machine, form.accesses().map(|it| it.element_bytes()).max()?);
        let product = Product { request, rows, columns, term, lanes };
        let fits = statement.is_plain
            && statement.loops.len() == 2
            && form.loop_form(term).is_bounded
            && product.bounds_terms(rows) != product.bounds_terms(columns)
            && [rows, columns].into_iter().all(is_shared_along)
            && form.accesses().all(is_dense)
            && store.dtype.as_scalar().is_some_and(|ty| ty.precision().is_some())
            && request.machine.target != Target::Ispc;
        (fits && lanes > 1).then_some(product)
    }

    fn bounds_terms(&self, name: Name) -> bool {
        are_tied(self.request.kernel(), self.term, name)
    }

    fn candidate(&self, vectors: i64) -> Candidate {
        let (request, lanes, mut steps) = (self.request, self.lanes, self.request.steps());
        let (height, width) = (SUMS / vectors, vectors * lanes);
        let (rows, _) = steps.split_in_slabs(self.rows, height, Some(Ilp), [false, true]);
        let (columns, within) = steps.split_in_slabs(
            self.columns,
            width,
            (vectors == 1).then_some(Vector),
            [false, vectors > 1],
        );
        if vectors > 1 {
            steps.split(within, lanes, Ilp, Vector);
        }
        let blocks = |name, old, step| Outer {
            name,
            length: divided_up(request.form.length(old), step),
            may_split: false,
        };
        let mut loops = [blocks(rows, self.rows, height), blocks(columns, self.columns, width)];
        // Threads share the loop whose iterations all have as many terms.
        loops.rotate_left(self.bounds_terms(self.rows).into());
        let cycles = request.form.points([self.rows, self.columns, self.term]) / (4 * lanes);
        spread(&request.machine, &mut steps, &loops, cycles as f64);
        let reason = format!(
            "{height} by {width} sums stay in vector registers, and each takes only its own values of {}",
            self.term
        );
        Candidate::new("band_blocks", rank::SPECIAL, reason, steps).with("vectors", vectors)
    }
}

/// Whether a constraint on the loop `own` mentions the loop `other`.
fn are_tied(kernel: &Kernel, own: Name, other: Name) -> bool {
    let parts = kernel.domains.home(own).map(|home| kernel.domains[home].set.parts());
    let mut constraints = parts.into_iter().flatten().flat_map(Conj::constraints);
    constraints.any(|constraint| constraint.mentions(own) && constraint.mentions(other))
}
