//! `merge` and `rename_callable`: the names in a unit.

use serde::{Deserialize, Serialize};
use warpwright_ir::typed::Builtin;
use warpwright_ir::{Callable, Diagnostic, ErrorKind, FreshNames, Name, Result, Unit};

use crate::names::{called_functions, rename_calls};

/// One unit with the kernels, functions and entry points of all.
pub fn merge(units: &[Unit]) -> Result<Unit> {
    check_built_in_functions(units)?;
    joined(units)
}

/// Refuses a name that one unit calls as its own callable, and another as the built-in function.
pub(super) fn check_built_in_functions(units: &[Unit]) -> Result<()> {
    let calls = |unit: &Unit, name| unit.kernels().any(|it| called_functions(it).contains(&name));
    for unit in units {
        for &name in unit.callables.keys().filter(|name| Builtin::from_name(name).is_some()) {
            let calls_built_in =
                |other: &Unit| !other.callables.contains_key(&name) && calls(other, name);
            if calls(unit, name) && units.iter().any(calls_built_in) {
                let message = format!(
                    "one unit has its own `{name}`, and another calls the built-in function"
                );
                return Err(
                    Diagnostic::error(message).help("rename the first with `rename_callable`")
                );
            }
        }
    }
    Ok(())
}

/// [`merge`], in which each call finds whatever has its name.
pub(super) fn joined(units: &[Unit]) -> Result<Unit> {
    let Some((first, others)) = units.split_first() else {
        return Err(Diagnostic::new(ErrorKind::Value, "there are no units to merge"));
    };
    let mut merged = first.clone();
    for unit in others {
        merged.entrypoints.extend(&unit.entrypoints);
        for (&name, callable) in unit.callables.iter() {
            if merged
                .callables
                .insert(name, callable.clone())
                .is_some_and(|other| other != *callable)
            {
                return Err(Diagnostic::error(format!(
                    "`{name}` means different things in the units to merge"
                ))
                .help("rename one with `rename_callable`"));
            }
        }
    }
    Ok(merged)
}

/// The options of [`rename_callable`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RenameCallable {
    /// The kernel or function.
    pub old_name: Name,
    /// Its new name; by default, an unused one like the old.
    pub new_name: Option<Name>,
    /// Whether it may replace another callable of that name.
    #[serde(default)]
    pub existing_ok: bool,
}

/// Renames a kernel or a function, and every call of it.
pub fn rename_callable(unit: &Unit, step: &RenameCallable) -> Result<Unit> {
    let (old, names) = (step.old_name, || unit.callables.keys().copied());
    let new = step.new_name.unwrap_or_else(|| names().collect::<FreshNames>().fresh(&old));
    let mut result = unit.clone();
    let mut callable = result
        .callables
        .remove(&old)
        .ok_or_else(|| Diagnostic::unknown("kernel or function", &old, names()))?;
    if let Callable::Kernel(kernel) = &mut callable {
        kernel.name = new;
    }
    if result.callables.insert(new, callable).is_some() && !step.existing_ok {
        return Err(Diagnostic::error(format!("the unit already has a callable named `{new}`"))
            .help("pass `existing_ok=True` to replace it"));
    }
    if result.entrypoints.remove(old) {
        result.entrypoints.insert(new);
    }
    let hides_builtin = new != old && !step.existing_ok && Builtin::from_name(&new).is_some();
    result.map_kernels(|kernel| {
        let mut kernel = kernel.clone();
        if kernel.rules.contains_key(&new) {
            return Err(Diagnostic::error(format!(
                "`{new}` is a rule in the kernel `{}`",
                kernel.name
            )));
        }
        if hides_builtin && called_functions(&kernel).contains(&new) {
            return Err(Diagnostic::error(format!(
                "the kernel `{}` calls the built-in function `{new}`",
                kernel.name
            ))
            .help("pass `existing_ok=True` to replace it"));
        }
        if !kernel.rules.contains_key(&old) {
            rename_calls(&mut kernel, |name| (name == old).then_some(new));
        }
        Ok(kernel)
    })
}
