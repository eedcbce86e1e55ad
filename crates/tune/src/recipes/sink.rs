//! Moving a loop inside another, past the statements that lie beside that.

use warpwright_ir::matching::Match;
use warpwright_ir::{Kernel, Name, NameSet, Statement};
use warpwright_transform::options::{Names, Within};
use warpwright_transform::{DuplicateInames, PrivatizeTemporariesWithInames, RealizeReduction};

use crate::{Request, Steps};

/// Lets the loop `outer` move inside `inner`: its iterations get their own temporaries, and the statements
/// before and after `inner` get copies of it, which this returns.
pub(super) fn sink(
    request: &Request,
    steps: &mut Steps,
    outer: Name,
    inner: Name,
) -> Option<Vec<Name>> {
    steps.push(RealizeReduction::default());
    steps.push(PrivatizeTemporariesWithInames {
        privatizing_inames: Names(vec![outer]),
        only_var_names: None,
    });
    let so_far = Vec::from(steps.clone());
    let unit = so_far.iter().try_fold(request.unit.clone(), |unit, step| step.apply(&unit)).ok()?;
    let sides = beside(unit.default_entrypoint().ok()?, outer, inner);
    Some(
        sides.iter().filter(|ids| !ids.is_empty()).map(|ids| copy_for(steps, outer, ids)).collect(),
    )
}

/// Gives the statements `ids` a copy of the loop `name`, and returns that.
pub(super) fn copy_for(steps: &mut Steps, name: Name, ids: &[Name]) -> Name {
    let copy = steps.fresh(&format!("{name}_copy"));
    let within = Within(Match::Or(ids.iter().copied().map(Match::id).collect()).into());
    let (inames, new_inames) = (Names(vec![name]), copy.to_string().into());
    steps.push(DuplicateInames { inames, new_inames, within, ..DuplicateInames::default() });
    copy
}

/// The statements in `outer` but not in `inner`: those that wait for none in `inner`, and the others.
fn beside(kernel: &Kernel, outer: Name, inner: Name) -> [Vec<Name>; 2] {
    let statements = || kernel.statements.iter();
    let mut late: NameSet =
        statements().filter(|it| it.within.contains(inner)).map(|it| it.id).collect();
    let waits = |late: &NameSet, it: &Statement| it.depends_on.iter().any(|id| late.contains(id));
    while let Some(next) = statements().find(|it| !late.contains(it.id) && waits(&late, it)) {
        late.insert(next.id);
    }
    let outside =
        || statements().filter(|it| it.within.contains(outer) && !it.within.contains(inner));
    [false, true].map(|is_late| {
        outside().map(|it| it.id).filter(|&id| late.contains(id) == is_late).collect()
    })
}
