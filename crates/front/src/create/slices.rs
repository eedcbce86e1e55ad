//! Slices and whole arrays in calls, which become sub-arrays over new loops.

use warpwright_ir::typed::Builtin;
use warpwright_ir::{Action, Diagnostic, Expr, FreshNames, Kernel, Op, Result, Statement};
use warpwright_poly::{Aff, Conj, Constraint, Domain};

use crate::parse::SLICE;

/// Turns `y[:, 0] = f(x[2:8:2], z)` into a call on sub-arrays, and refuses slices anywhere else.
pub(super) fn make_sub_arrays(kernel: &mut Kernel) -> Result<()> {
    let mut names = None;
    for position in 0..kernel.statements.len() {
        let statement = &kernel.statements[position];
        if takes_arrays(kernel, statement) {
            let statement = statement.clone();
            let names = names.get_or_insert_with(|| unused_names(kernel));
            let action = Slicer { kernel, names }
                .call(&statement)
                .map_err(|error| statement.blame(error))?;
            kernel.statements[position].action = action;
        }
        let statement = &kernel.statements[position];
        if statement.exprs().any(|expr| expr.any(&mut |part| is_slice(part))) {
            return Err(statement.blame(
                Diagnostic::error("only the arguments and assignees of a call can have slices")
                    .help("index the array with a loop"),
            ));
        }
    }
    Ok(())
}

fn unused_names(kernel: &Kernel) -> FreshNames {
    let mut names = kernel.fresh_names();
    let mut take = |name| _ = names.take(name);
    kernel.domains.iter().for_each(|domain| domain.set.for_each_var(&mut take));
    for statement in kernel.statements.iter() {
        statement.for_each_access(&mut |access| take(access.name));
    }
    names
}

fn is_slice(expr: &Expr) -> bool {
    matches!((expr, expr.op()), (Expr::Var(name), _) | (_, Some(Op::Call(name))) if name.as_str() == SLICE)
}

/// Whether `expr` is an array with a slice, or a whole array of known rank.
fn is_array(kernel: &Kernel, expr: &Expr) -> bool {
    match (expr, expr.op()) {
        (Expr::Var(name), _) => kernel
            .variable(*name)
            .and_then(|array| array.shape.axes())
            .is_some_and(|axes| !axes.is_empty()),
        (_, Some(Op::Subscript(_))) => expr.args().iter().any(is_slice),
        _ => false,
    }
}

fn takes_arrays(kernel: &Kernel, statement: &Statement) -> bool {
    statement.value().is_some_and(|value| {
        matches!(value.op(), Some(Op::Call(name))
            if Builtin::from_name(name).is_none() && !kernel.rules.contains_key(name))
            && statement.assignees().iter().chain(value.args()).any(|expr| is_array(kernel, expr))
    })
}

struct Slicer<'k> {
    kernel: &'k mut Kernel,
    names: &'k mut FreshNames,
}

impl Slicer<'_> {
    fn call(&mut self, statement: &Statement) -> Result<Action> {
        let assignees =
            statement.assignees().iter().map(|expr| self.sub_array(expr)).collect::<Result<_>>()?;
        let value = statement.value().ok_or_else(|| Diagnostic::bug("a call has no value"))?;
        Ok(Action::Call { assignees, value: value.try_map_args(|arg| self.sub_array(arg))? })
    }

    fn sub_array(&mut self, expr: &Expr) -> Result<Expr> {
        let Some(array) = expr.own_name().filter(|_| is_array(self.kernel, expr)) else {
            return Ok(expr.clone());
        };
        let lengths = self
            .kernel
            .variable(array)
            .and_then(|array| array.shape.axes())
            .unwrap_or_default()
            .to_vec();
        let mut indices = expr.args().to_vec();
        if indices.is_empty() {
            indices.resize(lengths.len(), Expr::var(SLICE));
        }
        let (mut loops, mut points) = (Vec::new(), Conj::universe());
        for (axis, index) in indices.iter_mut().enumerate().filter(|(_, index)| is_slice(index)) {
            let name = self.names.fresh("i");
            let length = lengths.get(axis).and_then(Option::as_ref);
            let (first, step, end) = bounds(index, length).map_err(|reason| {
                Diagnostic::error(format!("`{array}` cannot be sliced on axis {axis}: {reason}"))
                    .help(format!(
                        "declare its shape, or write a sub-array such as `[i]: {array}[i]`"
                    ))
            })?;
            let value = first + Aff::var(name) * step;
            points.add(Constraint::ge(name, 0));
            points.add(if step > 0 {
                Constraint::lt(&value, end)
            } else {
                Constraint::gt(&value, end)
            });
            *index = Expr::from_aff(&value);
            loops.push(name);
        }
        self.kernel.domains.push(Domain { dims: loops.clone(), set: points.into() });
        Ok(Expr::node(Op::SubArray(loops.into()), [expr.rebuilt(Op::Subscript(array), indices)]))
    }
}

/// The first index, the step and the excluded end of a slice. A negative number counts from the end,
/// but a slice that runs backwards to -1 includes index 0.
fn bounds(slice: &Expr, length: Option<&Expr>) -> Result<(Aff, i64, Aff), &'static str> {
    let part = |position| slice.args().get(position).filter(|part| !is_slice(part));
    let length = || length.and_then(Expr::to_aff).ok_or("its length is not known");
    let step = part(2).map_or(Some(1), Expr::as_int).filter(|&step| step != 0);
    let step = step.ok_or("the step must be a number other than 0")?;
    let given = |bound: &Expr| match bound.as_int() {
        Some(back @ ..0) => Ok(length()? + back),
        _ => bound.to_aff().ok_or("a bound is not affine"),
    };
    let first = match part(0) {
        Some(first) => given(first)?,
        None if step > 0 => Aff::constant(0),
        None => length()? - 1,
    };
    let end = match part(1) {
        Some(Expr::Int(-1)) if step < 0 => Aff::constant(-1),
        Some(end) => given(end)?,
        None if step > 0 => length()?,
        None => Aff::constant(-1),
    };
    Ok((first, step, end))
}
