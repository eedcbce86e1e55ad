//! Changing the indices of every access to some arrays.

use warpwright_ir::edit::{Site, rewrite_within};
use warpwright_ir::matching::StackMatch;
use warpwright_ir::{
    Action, Diagnostic, Expr, Kernel, Name, NameSet, Op, Result, Statement, Variable,
};

use super::check_own_values;

/// Replaces each access to one of `arrays` by one to the array and the indices that `change` gives.
/// An access that has no indices to change is refused.
pub fn reindex(
    kernel: &Kernel,
    arrays: &NameSet,
    mut change: impl FnMut(&Variable, &[Expr], &Site<'_>) -> Result<(Name, Vec<Expr>)>,
) -> Result<Kernel> {
    let mut variables = arrays.iter().filter_map(|name| kernel.variable(name));
    variables.try_for_each(|variable| check_own_values(kernel, variable))?;
    let (positions, users) = users_of(kernel, arrays)?;
    for statement in users.statements.iter() {
        if let Action::Code(_) = statement.action
            && let Some(name) =
                statement.written().chain(&statement.read()).find(|&n| arrays.contains(n))
        {
            return Err(statement.blame(has_no_indices(name)));
        }
    }
    let changed = rewrite_within(&users, &StackMatch::default(), |expr, site| {
        let name =
            expr.own_name().filter(|&name| arrays.contains(name) && !site.is_parameter(name));
        let Some(array) = name.and_then(|name| kernel.variable(name)) else { return Ok(None) };
        if !matches!(expr.op(), Some(Op::Subscript(_))) && array.rank() != Some(0) {
            return Err(has_no_indices(array.name));
        }
        array.check_rank(expr.args().len())?;
        let (name, indices) = change(array, expr.args(), site)?;
        let tags = expr.as_node().and_then(|node| node.tags()).cloned();
        let access = Expr::subscript(name, indices);
        Ok(Some(tags.map_or(access.clone(), |tags| access.with_tags(tags))))
    })?;
    let mut result = Kernel { rules: changed.rules, ..kernel.clone() };
    for (position, statement) in positions.into_iter().zip(changed.statements.into_inner()) {
        result.statements[position] = statement;
    }
    Ok(result)
}

/// The positions of the statements that use one of `names`, through rules too, and the kernel
/// that has only those.
pub fn users_of(kernel: &Kernel, names: &NameSet) -> Result<(Vec<usize>, Kernel)> {
    let mut wanted = names.to_vec();
    for (&name, rule) in kernel.rules.iter() {
        let body = kernel.expand(&rule.body)?;
        wanted.extend((!body.names().intersection(names).is_empty()).then_some(name));
    }
    let wanted = NameSet::from(wanted);
    let mut is_use = |part: &Expr| match part.op() {
        Some(Op::Call(name)) => wanted.contains(*name),
        _ => part.own_name().is_some_and(|name| wanted.contains(name)),
    };
    let mut is_user = |statement: &Statement| {
        matches!(&statement.action, Action::Code(code) if code.reads.iter().any(|name| names.contains(name)))
            || statement.exprs().any(|expr| expr.any(&mut is_use))
    };
    let positions: Vec<usize> =
        (0..kernel.statements.len()).filter(|&at| is_user(&kernel.statements[at])).collect();
    let statements = positions.iter().map(|&at| kernel.statements[at].clone()).collect();
    Ok((positions, Kernel { statements, ..kernel.clone() }))
}

fn has_no_indices(name: Name) -> Diagnostic {
    Diagnostic::error(format!(
        "`{name}` is used without an index for each axis, so its axes cannot change"
    ))
}

/// `index` on `axis`, counted from the array's first element.
pub fn from_start(array: &Variable, axis: usize, index: &Expr) -> Expr {
    match array.base_index(axis) {
        Some(base) => (index.clone() - base.clone()).simplified_index(),
        None => index.clone(),
    }
}

/// Refuses an array whose axes cannot change: one with initial values, or without a known rank.
pub fn check_reshapable(array: &Variable) -> Result<usize> {
    let name = array.name;
    if array.as_temporary().is_some_and(|temporary| temporary.initializer.is_some()) {
        return Err(Diagnostic::error(format!(
            "`{name}` has an initializer, so its axes cannot change"
        )));
    }
    let rank = array.shape.axes().map(<[_]>::len);
    rank.ok_or_else(|| {
        Diagnostic::error(format!("the shape of `{name}` is not known")).help("give its `shape`")
    })
}

/// Refuses an `axis` that `array` lacks.
pub fn check_axis(array: &Variable, axis: usize) -> Result<()> {
    match array.rank().unwrap_or(1) {
        rank if axis < rank => Ok(()),
        rank => Err(Diagnostic::error(format!(
            "`{}` has {rank} axes, so it has no axis {axis}",
            array.name
        ))),
    }
}
