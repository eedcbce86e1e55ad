//! The part of a kernel that some outputs need, and whether it can run more than once.

use rustc_hash::FxHashSet;
use warpwright_ir::{Diagnostic, Kernel, Name, Result, Statement, Variable};

use crate::order::is_set_anew;
use crate::statements::without_statements;

/// The kernel without the statements, temporaries and outputs that `pending` do not need.
pub fn pruned(kernel: &Kernel, mut pending: Vec<Name>) -> Result<Kernel> {
    let writers = kernel.writers();
    pending.extend(kernel.domains.iter().flat_map(|domain| domain.parameters()));
    let mut needed: FxHashSet<Name> = pending.iter().copied().collect();
    while let Some(name) = pending.pop() {
        for &at in writers.get(&name).into_iter().flatten() {
            let writer = &kernel.statements[at];
            let used = writer.read();
            pending.extend(used.iter().chain(writer.written()).filter(|&name| needed.insert(name)));
        }
    }
    let is_idle = |s: &Statement| {
        !s.assignees().is_empty() && !s.written().any(|name| needed.contains(&name))
    };
    let idle: Vec<usize> =
        (0..kernel.statements.len()).filter(|&at| is_idle(&kernel.statements[at])).collect();
    let mut result = without_statements(kernel, &idle)?;
    result.temporaries.retain(|variable| needed.contains(&variable.name));
    result.args.retain(|arg| needed.contains(&arg.name) || !writers.contains_key(&arg.name));
    Ok(result)
}

/// Refuses a variable that `matters`, if a second run would find in it what the first left.
pub fn check_repeatable(kernel: &Kernel, matters: impl Fn(Name) -> bool) -> Result<()> {
    let mut checked = FxHashSet::default();
    for writer in kernel.statements.iter() {
        for variable in writer.written().filter_map(|name| kernel.variable(name)) {
            let name = variable.name;
            if let Some(why) = first_value(variable, writer)
                && matters(name)
                && checked.insert(name)
                && !is_set_anew(kernel, name)
            {
                return Err(writer.blame(Diagnostic::error(format!(
                    "`{name}` {why}, so the kernel cannot run once for each derivative"
                ))));
            }
        }
    }
    Ok(())
}

/// Why `variable` has a value before `writer` changes it, if it does.
fn first_value(variable: &Variable, writer: &Statement) -> Option<&'static str> {
    match variable.as_temporary() {
        Some(own) => own.initializer.as_ref().map(|_| "has an initializer and changes"),
        None if variable.is_input() => Some("is both an input and an output"),
        None => writer.read().contains(variable.name).then_some("is updated before it is set"),
    }
}
