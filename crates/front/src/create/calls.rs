//! Calls whose meaning depends on the kernel around them: `min`, `max` and `cse`.

use warpwright_ir::{
    Action, Expr, FreshNames, Kernel, Name, NameMap, NameSet, Op, Reduction, ReductionOp, Shape,
    Shared, Statement, Variable,
};

fn called(expr: &Expr) -> &'static str {
    expr.callee().map_or("", Name::as_str)
}

/// Makes `min(i, x)` and `max(i, x)` reductions, where `i` is a loop that has no value there.
/// Returns whether any statement has a `cse`; in a rule, that is dropped.
pub(super) fn resolve_extrema(kernel: &mut Kernel) -> bool {
    let is_special = |expr: &Expr| matches!(called(expr), "min" | "max" | "cse");
    let (domains, mut has_shared_values) = (kernel.domains.clone(), false);
    let is_loop = |name| domains.home(name).is_some();
    for statement in kernel.statements.iter_mut() {
        if statement.exprs().any(|expr| expr.any(&mut |part| is_special(part))) {
            let mut valued = statement.within.clone();
            statement.exprs().for_each(|expr| note_values(expr, &mut Vec::new(), &mut valued));
            for expr in statement.exprs_mut() {
                has_shared_values |= expr.any(&mut |part| called(part) == "cse");
                *expr = with_reductions(expr, &is_loop, &valued);
            }
        }
    }
    for rule in kernel.rules.values_mut() {
        let mut valued: NameSet = rule.parameters.iter().copied().collect();
        note_values(&rule.body, &mut Vec::new(), &mut valued);
        rule.body = without_marks(&with_reductions(&rule.body, &is_loop, &valued));
    }
    has_shared_values
}

/// The operation and the loop, if this call could be a reduction.
fn as_extremum(expr: &Expr) -> Option<(ReductionOp, Name)> {
    match (called(expr), expr.args()) {
        ("min", [Expr::Var(name), _]) => Some((ReductionOp::Min, *name)),
        ("max", [Expr::Var(name), _]) => Some((ReductionOp::Max, *name)),
        _ => None,
    }
}

/// Adds the names that are used outside everything that could reduce over them.
fn note_values(expr: &Expr, bound: &mut Vec<Name>, valued: &mut NameSet) {
    if let Some(name) = expr.as_variable().filter(|name| !bound.contains(name)) {
        valued.insert(name);
    }
    let outer = bound.len();
    bound.extend(expr.own_loops().iter().copied().chain(as_extremum(expr).map(|(_, name)| name)));
    expr.args().iter().for_each(|arg| note_values(arg, bound, valued));
    bound.truncate(outer);
}

fn with_reductions(expr: &Expr, is_loop: &impl Fn(Name) -> bool, valued: &NameSet) -> Expr {
    let expr = match as_extremum(expr) {
        Some((op, name)) if is_loop(name) && !valued.contains(name) => {
            let reduction = Reduction { op, loops: vec![name], simultaneous: false };
            expr.rebuilt(Op::Reduce(Box::new(reduction)), [expr.args()[1].clone()])
        }
        _ => expr.clone(),
    };
    match expr.own_loops() {
        [] => expr.map_args(|arg| with_reductions(arg, is_loop, valued)),
        loops => {
            let valued = valued.iter().chain(loops.iter().copied()).collect();
            expr.map_args(|arg| with_reductions(arg, is_loop, &valued))
        }
    }
}

/// The value of `cse(value)` or `cse(value, name)`, and the name.
fn as_shared_value(expr: &Expr) -> Option<(&Expr, &'static str)> {
    match (called(expr), expr.args()) {
        ("cse", [value]) => Some((value, "cse_expr")),
        ("cse", [value, Expr::Var(name)]) => Some((value, name.as_str())),
        _ => None,
    }
}

fn without_marks(expr: &Expr) -> Expr {
    expr.rewrite(&mut |part| {
        as_shared_value(&part).map_or(part.clone(), |(value, _)| value.clone())
    })
}

/// Computes each distinct `cse(…)` of a statement in a temporary, just before the statement.
/// One that is evaluated conditionally or inside a reduction stays where it is.
/// So do those of an atomic statement, and of the `duplicated` ones, which leave their loops.
/// Returns the position of each new statement, with the id of the one that it serves.
pub(super) fn store_shared_values(
    kernel: &mut Kernel,
    duplicated: &NameMap<NameSet>,
) -> Vec<(usize, Name)> {
    let mut names = kernel.fresh_names();
    for statement in kernel.statements.iter() {
        for expr in statement.exprs() {
            without_marks(expr).names().iter().for_each(|name| _ = names.take(name));
        }
    }
    let mut hoist =
        Hoist { names, ids: kernel.fresh_ids(), statements: Vec::new(), stored: Vec::new() };
    let mut served = Vec::new();
    for mut statement in std::mem::take(&mut *kernel.statements) {
        statement.predicates = statement.predicates.iter().map(without_marks).collect();
        let (user, start) = (statement.clone(), hoist.statements.len());
        let stays = duplicated.contains_key(&user.id)
            || matches!(user.action, Action::Assign { atomicity: Some(_), .. });
        for expr in statement.exprs_mut() {
            *expr = if stays { without_marks(expr) } else { hoist.expr(expr, &user) };
        }
        for (_, name, id) in hoist.stored.drain(..) {
            kernel.temporaries.insert(Variable::temporary(name, None, Shape::of([]), None));
            statement.depends_on.insert(id);
        }
        served.extend((start..hoist.statements.len()).map(|position| (position, user.id)));
        hoist.statements.push(statement);
    }
    kernel.statements = hoist.statements.into();
    served
}

struct Hoist {
    names: FreshNames,
    ids: FreshNames,
    statements: Vec<Shared<Statement>>,
    /// The current statement's values, with their temporaries and the statements that set them.
    stored: Vec<(Expr, Name, Name)>,
}

impl Hoist {
    fn expr(&mut self, expr: &Expr, user: &Statement) -> Expr {
        if matches!(expr.op(), Some(Op::If | Op::And | Op::Or | Op::Reduce(_) | Op::SubArray(_))) {
            return without_marks(expr);
        }
        let inside = expr.map_args(|arg| self.expr(arg, user));
        let Some((value, prefix)) = as_shared_value(&inside) else { return inside };
        if let Some((_, name, _)) = self.stored.iter().find(|(known, ..)| known == value) {
            return Expr::Var(*name);
        }
        let (name, id) = (self.names.fresh(prefix), self.ids.fresh(prefix));
        let action =
            Action::Assign { assignee: name.into(), value: value.clone(), atomicity: None };
        let mut store = Statement { id, action, ..user.clone() };
        store.depends_on.extend(self.stored.iter().map(|(.., id)| *id));
        self.statements.push(store.into());
        self.stored.push((value.clone(), name, id));
        Expr::Var(name)
    }
}
