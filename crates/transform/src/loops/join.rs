//! `join_inames`: several loops become one.

use serde::{Deserialize, Serialize};
use warpwright_ir::edit::{Replacement, replace_loops};
use warpwright_ir::{Diagnostic, ErrorKind, Expr, Kernel, Name, Result, Space};
use warpwright_poly::{Aff, Conj, Constraint, Domain};

use super::{distinct, tag_loop, unused_name};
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
    let (mut old, mut rest) = (Vec::new(), Expr::Var(joined));
    for &name in faster.iter().rev() {
        let extent = space.extent(name)?;
        let length = extent.length.as_constant().ok_or_else(|| {
            let message = format!(
                "`{name}` has no constant length, so it cannot be joined inside `{slowest}`"
            );
            Diagnostic::new(ErrorKind::NotStatic, message)
                .help("name it first, or use `fix_parameters`")
        })?;
        let length = Expr::Int(length.max(1));
        old.push((name, rest.clone().modulo(length.clone()) + Expr::from_aff(&extent.first)));
        rest = rest.floor_div(length);
    }
    let first = space.extent(slowest).map_or(Aff::constant(0), |extent| extent.first.clone());
    old.push((slowest, rest + Expr::from_aff(&first)));

    let replacement = Replacement { old, new: vec![joined], constraints: Conj::universe().into() };
    let mut result = replace_loops(kernel, &[replacement], &step.within)?;
    simplify_own_bounds(&mut result, joined)?;
    tag_loop(&mut result, joined, &step.tag, false)?;
    Ok(result)
}

/// Clears the floors from the constraints that mention no loop but `name`.
fn simplify_own_bounds(kernel: &mut Kernel, name: Name) -> Result<()> {
    let home = kernel.find_loop(name)?;
    let Domain { dims, set } = (*kernel.domains[home]).clone();
    let Some(conj) = set.as_conj() else { return Ok(()) };
    let is_own = |c: &Constraint| {
        c.mentions(name) && !c.aff.any_var(&|other| other != name && kernel.is_loop(other))
    };
    let (own, others): (Conj, Conj) = conj.constraints().iter().cloned().partition(is_own);
    if !own.is_empty()? {
        kernel
            .domains
            .replace(home, Domain { dims, set: others.intersect(&own.simplify()?).into() });
    }
    Ok(())
}
