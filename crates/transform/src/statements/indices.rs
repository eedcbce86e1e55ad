//! `simplify_indices`: affine indices in their simplest form.

use serde::{Deserialize, Serialize};
use warpwright_ir::edit::{Site, rewrite_within};
use warpwright_ir::matching::StackMatch;
use warpwright_ir::{Expr, Kernel, Op, Result, Space, Type};

/// The options of [`simplify_indices`]: it has none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SimplifyIndices {}

/// Gathers like terms in affine indices, and drops the `//` and `%` that the loops' bounds decide.
pub fn simplify_indices(kernel: &Kernel, _: &SimplifyIndices) -> Result<Kernel> {
    let space = Space::new(kernel);
    rewrite_within(kernel, &StackMatch::default(), |expr, site| match expr.op() {
        Some(Op::Subscript(_) | Op::FlatSubscript(_)) => {
            expr.try_map_args(|index| simplified(&space, site, index)).map(Some)
        }
        _ => Ok(None),
    })
}

fn simplified(space: &Space, site: &Site<'_>, index: &Expr) -> Result<Expr> {
    let kernel = space.kernel();
    let is_whole =
        |name| kernel.variable(name).is_some_and(|v| v.dtype.is_none_or(Type::is_integer));
    let is_affine = |name| (kernel.is_loop(name) || is_whole(name)) && !site.is_parameter(name);
    let Some(mut aff) = index.as_node().and_then(|_| index.to_aff_over(&is_affine)) else {
        return Ok(index.clone());
    };
    if aff.has_floor() {
        let loops = site.statement().within.iter().chain(site.inner_loops()).collect();
        let points = space.points(&loops)?.intersect(&kernel.assumptions);
        aff = match points.as_conj() {
            Some(conj) => conj.simplify_aff(&aff)?,
            None => points.hull()?.simplify_aff(&aff)?,
        };
    }
    let simplest = Expr::from_aff(&aff);
    Ok(if size(&simplest) < size(index) { simplest } else { index.clone() })
}

fn size(expr: &Expr) -> usize {
    1 + expr.args().iter().map(size).sum::<usize>()
}
