//! `join_inames`: several loops become one.

use serde::{Deserialize, Serialize};
use warpwright_ir::edit::{Replacement, replace_loops};
use warpwright_ir::{Diagnostic, ErrorKind, Expr, Kernel, Name, Result, Space};
use warpwright_poly::{Aff, Conj, Constraint, Domain, Set};

use super::bounds::with_old_bounds;
use super::{distinct, tag_loop};
use crate::names::unused_name;
use crate::options::{LoopLabels, Names, Within};

/// The options of [`join_inames`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JoinInames {
    /// The loops, from the one that varies slowest.
    pub inames: Names,
    /// The new loop's name; by default the old names, fastest first, joined by `_and_`.
    pub new_iname: Option<Name>,
    /// The new loop's tags.
    #[serde(default)]
    pub tag: LoopLabels,
    /// Where to join.
    #[serde(default)]
    pub within: Within,
}

/// Replaces loops by one that counts their points from zero. All but the first need a constant
/// bound on their length.
pub fn join_inames(kernel: &Kernel, step: &JoinInames) -> Result<Kernel> {
    distinct(&step.inames)?.iter().try_for_each(|&name| kernel.find_loop(name).map(drop))?;
    let Some((&slowest, faster)) = step.inames.split_first() else {
        return Err(Diagnostic::new(ErrorKind::Value, "there are no loops to join"));
    };
    let joined = step.new_iname.unwrap_or_else(|| {
        let names: Vec<&str> = step.inames.iter().rev().map(|name| name.as_str()).collect();
        unused_name(kernel, &names.join("_and_"))
    });
    let space = Space::new(kernel);
    let (mut old, mut rest, mut stride) = (Vec::new(), Expr::Var(joined), 1i64);
    for &name in faster.iter().rev() {
        let extent = space.extent(name)?;
        let length = extent.length.as_constant().ok_or_else(|| {
            let message = format!(
                "`{name}` has no constant length, so it cannot be joined inside `{slowest}`"
            );
            Diagnostic::new(ErrorKind::NotStatic, message)
                .help("name it first, or use `fix_parameters`")
        })?;
        stride = stride.saturating_mul(length.max(1));
        let length = Expr::Int(length.max(1));
        old.push((name, rest.clone().modulo(length.clone()) + Expr::from_aff(&extent.first)));
        rest = rest.floor_div(length);
    }
    let extent = space.extent(slowest).ok();
    let first = extent.as_ref().map_or(Aff::constant(0), |extent| extent.first.clone());
    let range = extent.iter().flat_map(|extent| {
        [Constraint::ge(joined, 0), Constraint::lt(joined, &extent.length * stride)]
    });
    old.push((slowest, rest + Expr::from_aff(&first)));

    let replacement = Replacement { old, new: vec![joined], constraints: Conj::universe().into() };
    let mut result = replace_loops(kernel, &[with_old_bounds(&space, replacement)?], &step.within)?;
    simplify_own_bounds(&mut result, joined, &range.collect())?;
    tag_loop(&mut result, joined, &step.tag, false)?;
    Ok(result)
}

/// Clears the floors from the constraints that mention no loop but `name`, and adds `range`.
fn simplify_own_bounds(kernel: &mut Kernel, name: Name, range: &Conj) -> Result<()> {
    let home = kernel.find_loop(name)?;
    let Domain { dims, set } = (*kernel.domains[home]).clone();
    let is_own = |c: &Constraint| {
        c.mentions(name) && !c.aff.any_var(&|other| other != name && kernel.is_loop(other))
    };
    let simplified = |part: Conj| -> Result<Conj> {
        let (own, others): (Conj, Conj) = part.into_iter().partition(is_own);
        Ok(others.intersect(range).intersect(&own.gist(range)?))
    };
    let parts = set.into_parts().map(simplified).collect::<Result<Vec<_>>>()?;
    kernel.domains.replace(home, Domain { dims, set: Set::from_parts(parts) });
    Ok(())
}
