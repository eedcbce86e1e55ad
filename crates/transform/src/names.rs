//! Names for what steps add, which must not change the meaning of those in use.
//!
//! A rule's parameter hides its namesake in every rule that the body uses, and a rule hides a
//! function.

use warpwright_ir::edit::{Site, map_exprs};
use warpwright_ir::{Diagnostic, Expr, Kernel, Name, Op, Result};

/// `base`, or the first of `base_0`, `base_1`, … that the kernel does not declare.
pub fn unused_name(kernel: &Kernel, base: &str) -> Name {
    let name = Name::new(base);
    if kernel.declares(name) { kernel.fresh_names().fresh(base) } else { name }
}

/// Refuses a name that the kernel declares.
pub fn check_unused(kernel: &Kernel, name: Name) -> Result<()> {
    if kernel.declares(name) { Err(in_use(name)) } else { Ok(()) }
}

/// Refuses a name under which a new rule would hide something, or be hidden.
pub fn check_rule_name(kernel: &Kernel, name: Name) -> Result<()> {
    let mut is_use = |part: &Expr| part.own_name().or(part.callee()) == Some(name);
    let is_used = kernel.rule_parameters().any(|parameter| parameter == name)
        || all_exprs(kernel).any(|expr| expr.any(&mut is_use));
    if is_used { Err(in_use(name)) } else { check_unused(kernel, name) }
}

fn in_use(name: Name) -> Diagnostic {
    Diagnostic::error(format!("the name `{name}` is already in use")).help("choose another name")
}

/// Refuses to put `names` at `site`, if a parameter gives one of them another meaning there.
pub fn check_visible(site: &Site<'_>, names: impl IntoIterator<Item = Name>) -> Result<()> {
    match names.into_iter().find(|&name| site.resolve(&name.into()) != name.into()) {
        None => Ok(()),
        Some(name) => Err(Diagnostic::error(format!(
            "`{name}` is needed in a rule, but a parameter of that rule hides it"
        ))
        .help("expand that rule first, with `expand_subst`")),
    }
}

/// The functions and kernels that `kernel` calls, with repeats.
pub fn called_functions(kernel: &Kernel) -> Vec<Name> {
    let mut names = Vec::new();
    all_exprs(kernel).for_each(|expr| expr.for_each(&mut |part| names.extend(part.callee())));
    names.retain(|name| !kernel.rules.contains_key(name));
    names
}

/// Replaces the names that statements and rules call.
pub fn rename_calls(kernel: &mut Kernel, new: impl Fn(Name) -> Option<Name>) {
    map_exprs(kernel, |expr| {
        expr.rewrite(&mut |part| match part.callee().and_then(&new) {
            Some(name) => part.with_op(Op::Call(name)),
            None => part,
        })
    });
}

fn all_exprs(kernel: &Kernel) -> impl Iterator<Item = &Expr> {
    let bodies = kernel.rules.values().map(|rule| &rule.body);
    kernel.statements.iter().flat_map(|statement| statement.exprs()).chain(bodies)
}
