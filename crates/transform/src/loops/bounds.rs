//! Keeping the points of loops whose replacements bring bounds of their own.

use warpwright_ir::edit::Replacement;
use warpwright_ir::{Expr, Extent, NameSet, Result, Space};
use warpwright_poly::Conj;

/// Adds to `replacement` what the old loops' points say of them.
///
/// A constraint on a reduced loop limits the loops outside only while they are unbounded without
/// it, and the new bounds may end that.
pub(super) fn with_old_bounds(space: &Space, mut replacement: Replacement) -> Result<Replacement> {
    let kernel = space.kernel();
    let old: NameSet = replacement.old.iter().map(|(old, _)| *old).collect();
    let homes = old.iter().filter_map(|name| kernel.domains.home(name));
    let neighbours = homes.flat_map(|home| kernel.domains[home].dims.iter().copied());
    let around = neighbours.filter(|&name| !space.is_reduced(name)).chain(&old).collect();
    let points = space.points(&around)?;
    let value = |name| replacement.old.iter().find(|(old, _)| *old == name)?.1.to_aff();
    if let Some(conj) = points.as_conj().filter(|_| old.iter().all(|name| value(name).is_some())) {
        let own = conj.constraints().iter().filter(|c| old.iter().any(|name| c.mentions(name)));
        let bounds: Conj = own.map(|constraint| constraint.substitute(&value)).collect();
        replacement.constraints = replacement.constraints.intersect_conj(&bounds);
    }
    Ok(replacement)
}

/// The length of a global array's axis that a loop indexes. A constant bound may be far more than
/// the arguments need, as after a split for a device's limit.
pub(crate) fn tightest_length(extent: &Extent) -> Expr {
    match &extent.limits[..] {
        [] | [_] => Expr::from_aff(&extent.length),
        limits => Expr::call("min", limits.iter().map(Expr::from_aff)),
    }
}
