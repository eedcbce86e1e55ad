//! Refusing statements that can mean nothing.

use warpwright_ir::{
    ArrayKind, Diagnostic, ErrorKind, Kernel, Name, NameSet, Origin, Result, Role, Statement,
};

use crate::infer::Uses;

/// Refuses a `for` line or a statement that lies in a loop that no domain declares.
pub(super) fn check_loop_names(kernel: &Kernel, opened: &[(Name, Origin)]) -> Result<()> {
    for (name, origin) in opened {
        kernel.find_loop(*name).map_err(|error| error.at(origin, ""))?;
    }
    kernel
        .statements
        .iter()
        .try_for_each(|statement| are_loops(kernel, statement, &statement.within))
}

fn are_loops(kernel: &Kernel, statement: &Statement, names: &NameSet) -> Result<()> {
    let checked = names.iter().try_for_each(|name| kernel.find_loop(name).map(drop));
    checked.map_err(|error| statement.blame(error))
}

pub(super) fn check_statements(kernel: &Kernel, uses: &Uses) -> Result<()> {
    for (position, statement) in kernel.statements.iter().enumerate() {
        are_loops(kernel, statement, &uses.statement(position).inner_loops)?;
        let checked = statement.written().try_for_each(|name| check_writable(kernel, name));
        checked.map_err(|error| statement.blame(error))?;
    }
    Ok(())
}

fn check_writable(kernel: &Kernel, name: Name) -> Result<()> {
    let (what, help) = match kernel.variable(name).map(|variable| &variable.role) {
        Some(Role::Value { .. }) => {
            ("passed by value", "declare it as an array of shape `()`, or store to a temporary")
        }
        Some(Role::Array { kind: ArrayKind::Constant, .. }) => {
            ("in constant memory", "declare it as a `GlobalArg`")
        }
        Some(Role::Temporary(temporary)) if temporary.read_only => {
            ("read-only", "declare it with `read_only=False`")
        }
        Some(_) => return Ok(()),
        None if kernel.is_loop(name) => ("a loop", "store to a temporary: `<> name = …`"),
        None if kernel.rules.contains_key(&name) => ("a rule", "store to a variable"),
        None => {
            let known = kernel.variables().map(|variable| variable.name);
            return Err(Diagnostic::unknown("argument or temporary", &name, known)
                .with_kind(ErrorKind::MissingDefinition)
                .help("declare a temporary with `<>`, or end the list of arguments with `...`"));
        }
    };
    Err(Diagnostic::error(format!("`{name}` is {what}, so nothing can be stored to it")).help(help))
}
