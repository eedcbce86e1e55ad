//! Replacing parameters by numbers.

use warpwright_poly::{Aff, Conj, Constraint, Domain};

use super::substitute_within;
use crate::matching::StackMatch;
use crate::{Constant, Diagnostic, ErrorKind, Expr, Kernel, Name, NameMap, Op, Result, Scalar};

/// Puts each value in place of its parameter: in domains, assumptions and shapes, and in the
/// expressions that `within` selects. The argument goes, unless other expressions still use it;
/// then the kernel assumes its value.
pub fn fix_parameters(
    kernel: &Kernel,
    values: &[(Name, Expr)],
    within: &StackMatch,
) -> Result<Kernel> {
    let typed = values.iter().map(|(name, value)| Ok((*name, typed_value(kernel, *name, value)?)));
    let typed: NameMap<Expr> = typed.collect::<Result<_>>()?;
    let value = |name| values.iter().find(|(fixed, _)| *fixed == name).map(|(_, value)| value);
    let mut result = substitute_within(kernel, within, &|name| typed.get(&name).cloned())?;
    fix_in_sets(&mut result, values)?;

    let is_stale = |expr: &Expr| values.iter().any(|(name, _)| expr.mentions(*name));
    for variable in kernel.variables().filter(|variable| variable.exprs().any(is_stale)) {
        for expr in result.variable_mut(variable.name).into_iter().flat_map(|v| v.exprs_mut()) {
            *expr = expr.substitute(&|name| value(name).cloned()).simplified_index();
        }
    }
    for (position, statement) in kernel.statements.iter().enumerate() {
        if statement.former_values().any(is_stale) {
            result.statements[position].substitute_in_written_nest(&|name| value(name).cloned());
        }
    }
    if result.former_loops.values().any(is_stale) {
        let former = result.former_loops.values_mut();
        former.for_each(|expr| *expr = expr.substitute(&|name| value(name).cloned()));
    }
    for (name, value) in values {
        if !is_still_read(&result, *name, within)? {
            result.args.retain(|arg| arg.name != *name);
        } else if let Some(value) = value.as_int() {
            let holds = Conj::from(Constraint::equal(*name, value));
            result.assumptions = result.assumptions.intersect_conj(&holds).into();
        }
    }
    Ok(result)
}

/// The literal for `value`, with the type of the argument `name` where that differs from its own.
fn typed_value(kernel: &Kernel, name: Name, value: &Expr) -> Result<Expr> {
    let variable = kernel.variable(name);
    if variable.map_or(kernel.declares(name), |variable| !variable.is_value()) {
        return Err(Diagnostic::error(format!(
            "`{name}` is not a parameter, so it cannot be fixed"
        ))
        .help("only arguments that are passed by value are"));
    }
    let Some(ty) = variable.and_then(|variable| variable.dtype?.as_scalar()) else {
        return Ok(value.clone());
    };
    let Some(constant) = number(value) else { return Ok(value.clone()) };
    let fits = match (ty.limits(), constant.as_integer()) {
        (Some((least, most)), Some(whole)) => (least..=most).contains(&whole),
        (Some(_), None) => false,
        (None, _) => ty.is_complex() || !matches!(constant, Constant::Complex(..)),
    };
    if !fits {
        let message = format!("`{name}` has the type {ty}, which cannot hold {value}");
        return Err(Diagnostic::new(ErrorKind::Value, message));
    }
    Ok(if ty == Scalar::Int32 { value.clone() } else { Expr::constant(ty, constant) })
}

fn number(value: &Expr) -> Option<Constant> {
    match (value, value.op()) {
        (Expr::Float(real), _) => Some(Constant::Float(*real)),
        (_, Some(Op::Constant(_, constant))) => Some(*constant),
        (_, Some(Op::Complex(real, imaginary))) => Some(Constant::Complex(*real, *imaginary)),
        (_, Some(Op::Neg)) if let Expr::Float(real) = value.args()[0] => Some((-real.0).into()),
        _ => value.as_int().map(Constant::Int),
    }
}

fn fix_in_sets(kernel: &mut Kernel, values: &[(Name, Expr)]) -> Result<()> {
    for (name, value) in values {
        let affine = value.to_aff();
        let replacement = |other| -> Option<Aff> { affine.clone().filter(|_| other == *name) };
        let is_bound = kernel.domains.iter().any(|domain| domain.set.mentions(*name));
        if affine.is_none() && (is_bound || kernel.assumptions.mentions(*name)) {
            let message = format!("`{name}` bounds loops, so it needs an integer, not {value}");
            return Err(Diagnostic::new(ErrorKind::Value, message));
        }
        for position in 0..kernel.domains.len() {
            let Domain { dims, set } = &*kernel.domains[position];
            if set.mentions(*name) {
                let domain = Domain { dims: dims.clone(), set: set.substitute(&replacement) };
                kernel.domains.replace(position, domain);
            }
        }
        if kernel.assumptions.mentions(*name) {
            let assumptions = kernel.assumptions.substitute(&replacement);
            if assumptions.is_empty()? {
                let message = format!("`{name}` = {value} contradicts the kernel's assumptions");
                return Err(Diagnostic::new(ErrorKind::Value, message)
                    .note(format!("it assumes {}", *kernel.assumptions)));
            }
            kernel.assumptions = assumptions.into();
        }
    }
    Ok(())
}

/// Whether a statement in the target's language, or an expression outside `within`, reads `name`.
fn is_still_read(kernel: &Kernel, name: Name, within: &StackMatch) -> Result<bool> {
    for statement in kernel.statements.iter() {
        if statement.value().is_none() && statement.read().contains(name) {
            return Ok(true);
        }
        for expr in statement.exprs().filter(|_| !within.is_all()) {
            if kernel.expand(expr)?.mentions(name) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
