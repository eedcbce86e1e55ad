//! `chunk_iname`: one loop becomes a fixed number of chunks.

use serde::{Deserialize, Serialize};
use warpwright_ir::edit::{Replacement, loops_of, replace_loops};
use warpwright_ir::{Diagnostic, ErrorKind, Expr, Kernel, Name, NameSet, Result, Space};
use warpwright_poly::{Aff, Conj, Constraint};

use super::bounds::with_old_bounds;
use super::split::{SplitIname, split_by};
use crate::options::{LoopLabels, Within, yes};

/// The options of [`chunk_iname`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChunkIname {
    /// The loop to cut.
    #[serde(alias = "split_iname")]
    pub iname: Name,
    /// The length of the outer loop.
    pub num_chunks: i64,
    /// The outer loop's name; by default `{iname}_outer`.
    pub outer_iname: Option<Name>,
    /// The inner loop's name; by default `{iname}_inner`.
    pub inner_iname: Option<Name>,
    /// The outer loop's tags.
    #[serde(default)]
    pub outer_tag: LoopLabels,
    /// The inner loop's tags.
    #[serde(default)]
    pub inner_tag: LoopLabels,
    /// How many first and last iterations of the outer loop get code of their own.
    #[serde(default)]
    pub slabs: (u32, u32),
    /// Whether a tagged loop is refused. Otherwise its tag is dropped.
    #[serde(default = "yes")]
    pub do_tagged_check: bool,
    /// Where to cut.
    #[serde(default)]
    pub within: Within,
}

/// Cuts a loop into `num_chunks` runs of consecutive iterations. If they cannot all be equally
/// long, the first ones are longer by one.
pub fn chunk_iname(kernel: &Kernel, step: &ChunkIname) -> Result<Kernel> {
    let ChunkIname { iname, num_chunks, outer_iname, inner_iname, slabs, do_tagged_check, .. } =
        *step;
    if num_chunks < 1 {
        let message = format!("`{iname}` cannot be cut into {num_chunks} chunks");
        return Err(Diagnostic::new(ErrorKind::Value, message).help("give a positive number"));
    }
    let naming = SplitIname {
        outer_iname,
        inner_iname,
        outer_tag: step.outer_tag.clone(),
        inner_tag: step.inner_tag.clone(),
        slabs,
        do_tagged_check,
        within: step.within.clone(),
        ..SplitIname::new(iname, num_chunks)
    };
    split_by(kernel, &naming, |(outer, inner)| {
        let (first, size) = range_of(kernel, iname, num_chunks)?;
        let longer_chunks = size.modulo(num_chunks);
        let is_even = kernel.assumptions.implies(&Constraint::equal(&longer_chunks, 0))?;
        let mut start = Expr::Var(outer) * Expr::from_aff(&size.floor_div(num_chunks));
        if !is_even {
            start = start + Expr::call("min", [outer.into(), Expr::from_aff(&longer_chunks)]);
        }
        let bounds = Conj::from_iter([
            Constraint::ge(outer, 0),
            Constraint::lt(outer, num_chunks),
            Constraint::ge(inner, 0),
            Constraint::lt(Aff::var(inner) * num_chunks + Aff::var(outer), size),
        ]);
        let old = vec![(iname, Expr::Var(inner) + start + Expr::from_aff(&first))];
        let replacement = Replacement { old, new: vec![outer, inner], constraints: bounds.into() };
        replace_loops(kernel, &[with_old_bounds(&Space::new(kernel), replacement)?], &step.within)
    })
}

/// The first value and the length of the loop. Unless the chunks have one constant length, the
/// index is not affine, and then these two must be all that the domain says of the loop.
fn range_of(kernel: &Kernel, name: Name, chunks: i64) -> Result<(Aff, Aff)> {
    let domain = &kernel.domains[kernel.find_loop(name)?];
    if let Some(conj) = domain.set.as_conj() {
        let own: Conj = conj.constraints().iter().filter(|c| c.mentions(name)).cloned().collect();
        let stands_alone = !domain.dims.iter().any(|&other| other != name && own.mentions(other));
        let bounds = own.gist(&kernel.assumptions.hull()?)?.bounds(name);
        if let ([first], [last], None) = (&bounds.lower[..], &bounds.upper[..], &bounds.stride)
            && stands_alone
            && bounds.rest.is_universe()
            && knows_its_bounds(kernel, name, &own)?
        {
            return Ok((first.clone(), last - first + 1));
        }
    }
    let extent = Space::new(kernel).extent(name)?;
    match extent.length.as_constant() {
        Some(length) => Ok((extent.first.clone(), Aff::constant(length).ceil_div(chunks) * chunks)),
        None => Err(Diagnostic::error(format!(
            "`{name}` cannot be cut into chunks: it needs one lower and one upper bound, and no tie to the other loops of its domain"
        ))
        .help("use `split_iname`, or fix the loop's length")),
    }
}

/// Whether each statement in the loop `name` also lies in the loops that its `bounds` mention.
fn knows_its_bounds(kernel: &Kernel, name: Name, bounds: &Conj) -> Result<bool> {
    let mut outer = NameSet::new();
    bounds.for_each_var(&mut |other| {
        _ = other != name && kernel.is_loop(other) && outer.insert(other)
    });
    for statement in kernel.statements.iter().take_while(|_| !outer.is_empty()) {
        let loops = loops_of(kernel, statement)?;
        if loops.contains(name) && !outer.is_subset(&loops) {
            return Ok(false);
        }
    }
    Ok(true)
}
