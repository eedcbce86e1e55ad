//! Steps on a kernel's list of arguments.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use warpwright_ir::edit::rewrite_within;
use warpwright_ir::matching::StackMatch;
use warpwright_ir::{
    Action, ArrayKind, Diagnostic, Expr, Kernel, Name, NameSet, Result, Role, Shared, Variable,
    expand_rules,
};
use warpwright_poly::{Aff, Domain};

use crate::names::check_unused;
use crate::options::Names;

/// The options of [`set_argument_order`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SetArgumentOrder {
    /// All the arguments.
    pub arg_names: Names,
}

/// Puts the arguments in another order.
pub fn set_argument_order(kernel: &Kernel, step: &SetArgumentOrder) -> Result<Kernel> {
    let args = step.arg_names.iter().map(|&name| argument(kernel, name).cloned());
    let result = Kernel { args: args.collect::<Result<_>>()?, ..kernel.clone() };
    let missing: NameSet =
        kernel.args.names().filter(|&name| !result.args.contains(name)).collect();
    if missing.is_empty() {
        return Ok(result);
    }
    Err(Diagnostic::error(format!("the new order of the arguments leaves out {missing}")))
}

/// The options of [`rename_argument`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RenameArgument {
    /// The argument.
    pub old_name: Name,
    /// Its new name.
    pub new_name: Name,
    /// Whether it may merge into an argument that has that name.
    #[serde(default)]
    pub existing_ok: bool,
}

/// Renames an argument in statements, rules, shapes, domains and assumptions.
pub fn rename_argument(kernel: &Kernel, step: &RenameArgument) -> Result<Kernel> {
    let (old, new) = (step.old_name, step.new_name);
    let renamed = Variable { name: new, ..(**argument(kernel, old)?).clone() };
    let (place, renamed) = match kernel.args.get(new) {
        Some(existing) if step.existing_ok => (new, merged(existing, &renamed, old)?),
        _ => check_unused(kernel, new).map(|()| (old, renamed))?,
    };
    let as_expr = |name| (name == old).then_some(Expr::Var(new));
    let mut result = rewrite_within(kernel, &StackMatch::default(), |expr, site| {
        if expr.own_name() != Some(old) || site.is_parameter(old) {
            return Ok(None);
        } else if site.is_parameter(new) {
            return Err(Diagnostic::error(format!(
                "`{new}` is the name of a rule's parameter, which would hide the argument"
            )));
        }
        Ok(Some(expr.with_own_name(new.into())))
    })?;
    for (statement, before) in result.statements.iter_mut().zip(kernel.statements.iter()) {
        if let Action::Code(_) = before.action
            && before.written().chain(&before.read()).any(|name| name == old)
        {
            let message =
                format!("`{old}` is used in the target's language, so it cannot be renamed");
            return Err(before.blame(Diagnostic::error(message)));
        } else if before.former_values().any(|value| value.mentions(old)) {
            statement.substitute_in_written_nest(&as_expr);
        }
    }
    let kept = kernel.args.iter().filter(|arg| arg.name != old || place == old);
    result.args = kept
        .map(|arg| if arg.name == place { renamed.clone().into() } else { arg.clone() })
        .collect();
    for variable in result.args.iter_mut().chain(result.temporaries.iter_mut()) {
        if variable.exprs().any(|expr| expr.mentions(old)) {
            variable.exprs_mut().for_each(|expr| *expr = expr.substitute(&as_expr));
        }
    }
    result.former_loops.values_mut().for_each(|value| *value = value.substitute(&as_expr));
    let as_aff = |name| (name == old).then(|| Aff::var(new));
    result.assumptions = kernel.assumptions.substitute(&as_aff).into();
    for (position, domain) in kernel.domains.iter().enumerate().filter(|(_, d)| d.set.mentions(old))
    {
        result.domains.replace(
            position,
            Domain { dims: domain.dims.clone(), set: domain.set.substitute(&as_aff) },
        );
    }
    Ok(result)
}

/// `existing`, which now also does the work of `other`, once called `old`.
fn merged(existing: &Variable, other: &Variable, old: Name) -> Result<Variable> {
    let has_other_type = existing.dtype.zip(other.dtype).is_some_and(|(a, b)| a != b);
    if has_other_type || existing.is_value() != other.is_value() || existing.rank() != other.rank()
    {
        let new = existing.name;
        return Err(Diagnostic::error(format!(
            "`{old}` cannot merge into `{new}`: their types or axes differ"
        )));
    }
    let mut merged = Variable { dtype: existing.dtype.or(other.dtype), ..existing.clone() };
    if let Role::Array { is_input, is_output, .. } = &mut merged.role {
        *is_input = Some(existing.is_input() || other.is_input());
        *is_output = Some(existing.is_output() || other.is_output());
    }
    Ok(merged)
}

/// The options of [`remove_unused_arguments`]: there are none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RemoveUnusedArguments {}

/// Removes the arguments that no statement, domain or remaining variable mentions.
pub fn remove_unused_arguments(kernel: &Kernel, _: &RemoveUnusedArguments) -> Result<Kernel> {
    let mut used = FxHashSet::default();
    for statement in expand_rules(kernel)?.statements.iter() {
        statement.for_each_access(&mut |access| _ = used.insert(access.name));
    }
    used.extend(kernel.domains.iter().flat_map(|domain| domain.parameters()));
    let storage = kernel.temporaries.iter().filter_map(|v| v.base_storage());
    used.extend(storage);
    let remaining =
        kernel.variables().filter(|v| v.as_temporary().is_some() || used.contains(&v.name));
    let sizes: Vec<NameSet> = remaining.flat_map(Variable::exprs).map(Expr::names).collect();
    used.extend(sizes.iter().flatten());

    let mut result = kernel.clone();
    result.args.retain(|arg| used.contains(&arg.name));
    let gone: Vec<Name> =
        kernel.assumptions.names().into_iter().filter(|name| !used.contains(name)).collect();
    if !gone.is_empty() {
        result.assumptions = kernel.assumptions.project_out(&gone)?.into();
    }
    Ok(result)
}

/// The options of [`change_arg_to_image`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChangeArgToImage {
    /// The argument.
    pub name: Name,
}

/// Makes an array argument an image.
pub fn change_arg_to_image(kernel: &Kernel, step: &ChangeArgToImage) -> Result<Kernel> {
    let mut image = argument(kernel, step.name)?.clone();
    match (image.rank(), &mut image.role) {
        (Some(1..=3), Role::Array { kind, .. }) => *kind = ArrayKind::Image,
        _ => {
            return Err(Diagnostic::error(format!(
                "`{}` needs one to three axes to be an image",
                step.name
            )));
        }
    }
    let mut result = kernel.clone();
    result.args.insert(image);
    Ok(result)
}

/// The argument called `name`, or an error that suggests the nearest.
pub(crate) fn argument(kernel: &Kernel, name: Name) -> Result<&Shared<Variable>> {
    kernel.args.get(name).ok_or_else(|| Diagnostic::unknown("argument", &name, kernel.args.names()))
}
