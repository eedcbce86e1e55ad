//! Saves and reloads that later steps have left in the wrong launches.
//!
//! Once these are known to be in place, the other checks leave them out, and take the temporaries to
//! last from one launch to the next.

use warpwright_ir::{
    AddressSpace, Diagnostic, ErrorKind, Item, Kernel, Name, NameSet, Result, Space, Statement,
};
use warpwright_prepare::Mark;
use warpwright_prepare::launches::{Stay, outliving, subkernels};

use super::evidence::with_step;
use super::regrouping::fused_loops;

/// The temporaries that are saved and reloaded. Refuses a launch that needs a copy which it lacks.
pub(super) fn check(space: &Space, items: &[Item]) -> Result<NameSet> {
    let kernel = space.kernel();
    let is_copy = |statement: &Statement| Mark::SaveOrReload.is_on(statement);
    if !kernel.statements.iter().any(|statement| is_copy(statement)) {
        return Ok(NameSet::new());
    }
    let mut launches = subkernels(kernel, items);
    let (mut reloaded, mut saved) = (Vec::<NameSet>::new(), Vec::<NameSet>::new());
    for launch in &mut launches {
        let copies = || launch.statements.iter().filter(|statement| is_copy(statement));
        reloaded.push(copies().flat_map(|copy| copy.written()).collect());
        saved.push(copies().flat_map(|copy| copy.read().to_vec()).collect());
        launch.statements.retain(|statement| !is_copy(statement));
    }
    let mut kept: NameSet = reloaded.iter().chain(&saved).flatten().collect();
    kept.retain(|name| {
        kernel.temporaries.get(name).is_some_and(|own| own.space != Some(AddressSpace::Global))
    });
    for copy in kernel.statements.iter().filter(|statement| is_copy(statement)) {
        check_is_whole(kernel, copy, &kept)?;
        check_is_apart(kernel, copy, &kept)?;
    }
    for (&name, stays) in outliving(space, &launches)?.iter().filter(|own| kept.contains(*own.0)) {
        for stay in stays {
            if stay.reloads && !reloaded[stay.subkernel].contains(name) {
                return Err(refusal(kernel, name, stay, "reload"));
            } else if stay.saves && !saved[stay.subkernel].contains(name) {
                return Err(refusal(kernel, name, stay, "save"));
            }
        }
    }
    Ok(kept)
}

/// Refuses a save or reload that later steps have shared out among the owners of separate copies.
fn check_is_whole(kernel: &Kernel, copy: &Statement, kept: &NameSet) -> Result<()> {
    let mut found = None;
    copy.for_each_access(&mut |access| {
        let variable = kernel.variable(access.name).filter(|_| kept.contains(access.name));
        let Some(space) = variable.and_then(|variable| variable.space) else { return };
        let shares_out = |&name: &Name| {
            kernel.loop_tag(name).is_some_and(|tag| tag.has_copies_of(space))
                && access.indices.into_iter().flatten().any(|index| index.mentions(name))
        };
        found = found.or(copy.within.iter().find(shares_out).map(|by| (access.name, by)));
    });
    let Some((name, by)) = found else { return Ok(()) };
    let message = format!(
        "each iteration of `{by}` has its own `{name}`, but `{}` copies only a part of it",
        copy.id
    );
    let error = copy.blame(Diagnostic::new(ErrorKind::MissingDefinition, message));
    Err(with_step(error, kernel, &[by]).help("make `save_and_reload_temporaries` the last step"))
}

/// Refuses a save or reload whose loop over the elements was fused with a loop that uses them.
fn check_is_apart(kernel: &Kernel, copy: &Statement, kept: &NameSet) -> Result<()> {
    let (mut copied, mut axes) = (NameSet::new(), NameSet::new());
    copy.for_each_access(&mut |access| {
        if kept.contains(access.name) {
            copied.insert(access.name);
            access.indices.into_iter().flatten().for_each(|index| axes.extend(&index.names()));
        }
    });
    for user in kernel.statements.iter().filter(|_| !copy.regrouped.is_empty()) {
        let fused = fused_loops(copy, user).intersection(&axes);
        let uses = |&name: &Name| user.read().contains(name) || user.written().any(|it| it == name);
        if let Some(name) = copied.iter().find(uses).filter(|_| !fused.is_empty()) {
            let message = format!(
                "`{}` must copy `{name}` at once, but it now shares {fused} with `{}`",
                copy.id, user.id
            );
            let error = with_step(user.blame(Diagnostic::error(message)), kernel, &fused);
            return Err(error.help("keep the loops apart"));
        }
    }
    Ok(())
}

fn refusal(kernel: &Kernel, name: Name, stay: &Stay, lacking: &str) -> Diagnostic {
    let user = stay.users[0];
    let message = format!(
        "`{name}` must outlive a global barrier, but the sub-kernel of `{}` does not {lacking} it",
        user.id
    );
    let error = user.blame(Diagnostic::new(ErrorKind::MissingDefinition, message));
    let names: Vec<Name> = user.within.iter().chain([name, user.id]).collect();
    with_step(error, kernel, &names).help("make `save_and_reload_temporaries` the last step")
}
