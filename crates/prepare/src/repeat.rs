//! Running a statement in each iteration of a parallel loop that it was written outside of.

use warpwright_ir::{Action, Diagnostic, Kernel, NameSet, Result, Statement};

/// Refuses to repeat the `repeated` statements along `loops`, which lie on one hardware axis, if one
/// of them starts a value that the iterations were to pass on to each other.
pub fn check_repeatable<'k>(
    kernel: &Kernel,
    repeated: impl IntoIterator<Item = &'k Statement>,
    loops: &NameSet,
) -> Result<()> {
    let written = repeated.into_iter().flat_map(Statement::written);
    let started: NameSet = written.filter(|&name| kernel.temporaries.contains(name)).collect();
    for statement in kernel.statements.iter().take_while(|_| !started.is_empty()) {
        let Action::Assign { assignee, value, atomicity: None } = &statement.action else {
            continue;
        };
        if let Some(name) = assignee.accessed_name().filter(|&name| started.contains(name))
            && let Some(carrier) = loops.iter().find(|&name| statement.within.contains(name))
            && !assignee.mentions(carrier)
            && kernel.expand(value)?.mentions(name)
        {
            let message = format!(
                "`{name}` passes a value from one iteration of `{carrier}` to the next, so they cannot run in parallel"
            );
            return Err(statement.blame(Diagnostic::error(message).help(format!(
                "leave `{carrier}` sequential; for `{name}` to start anew in each iteration, use `add_inames_to_insn`"
            ))));
        }
    }
    Ok(())
}
