//! The invariants that every pass may rely on, and must keep.

use rustc_hash::FxHashSet;

use crate::{
    Action, Diagnostic, ErrorKind, Item, Kernel, Name, Result, State, Statement, Variable,
};

/// Refuses a kernel that breaks one of these invariants. The time is linear in its size.
///
/// - Each loop has one domain. Loops, arguments, temporaries and rules have distinct names.
/// - Arguments and temporaries are in their own lists, and say the same of their number of axes
///   in their shape, axis tags, axis names and base indices.
/// - Only loops have loop tags.
/// - Ids are distinct. A statement depends only on others that exist.
/// - A statement lies in loops that exist, among them all that it mentions and does not reduce over.
/// - A statement stores only to arrays and temporaries.
/// - From [`State::Preprocessed`] on, there are no rules and no reductions.
/// - Just the state [`State::Linearized`] has a linearization. Its loops and sub-kernels nest, and
///   it runs each statement once, and none that does not exist.
///
/// What a user may get wrong for a while (types, bounds, cycles, races) is checked elsewhere.
pub fn verify(kernel: &Kernel) -> Result<()> {
    check_names(kernel)?;
    kernel.variables().try_for_each(check_axes)?;
    let mut ids = FxHashSet::default();
    if let Some(second) = kernel.statements.iter().find(|statement| !ids.insert(statement.id)) {
        return refuse(format!("two statements have the id `{}`", second.id));
    }
    for statement in kernel.statements.iter() {
        check_statement(kernel, statement, &ids).map_err(|error| statement.blame(error))?;
    }
    if let Some(name) = kernel.rules.keys().next().filter(|_| kernel.state > State::Initial) {
        return refuse(format!("the rule `{name}` is left in a preprocessed kernel"));
    }
    match (&kernel.linearization, kernel.state == State::Linearized) {
        (Some(items), true) => check_linearization(kernel, items, ids),
        (None, false) => Ok(()),
        (Some(_), false) => refuse("a kernel that is not linearized has a linearization".into()),
        (None, true) => refuse("a linearized kernel has no linearization".into()),
    }
}

fn refuse(message: String) -> Result<()> {
    Err(Diagnostic::error(message))
}

fn check_names(kernel: &Kernel) -> Result<()> {
    let mut seen = FxHashSet::default();
    let variables = kernel.variables().map(|variable| variable.name);
    let mut names = kernel.domains.loops().chain(variables).chain(kernel.rules.keys().copied());
    if let Some(name) = names.find(|&name| !seen.insert(name)) {
        return refuse(format!("`{name}` is declared twice"));
    }
    let misplaced_args = kernel.args.iter().filter(|arg| arg.as_temporary().is_some());
    let misplaced = kernel.temporaries.iter().filter(|variable| variable.as_temporary().is_none());
    if let Some(variable) = misplaced_args.chain(misplaced).next() {
        return refuse(format!("`{}` is listed among the wrong sort of variables", variable.name));
    }
    match kernel.loops.keys().find(|&&name| !kernel.is_loop(name)) {
        Some(name) => refuse(format!("`{name}` has a loop's attributes, but is in no domain")),
        None => Ok(()),
    }
}

fn check_axes(variable: &Variable) -> Result<()> {
    let temporary = variable.as_temporary();
    let counts = [
        ("axis tags", variable.axes.as_ref().map(Vec::len)),
        ("axis names", variable.axis_names.as_ref().map(Vec::len)),
        ("base indices", temporary.and_then(|own| own.base_indices.as_ref()).map(Vec::len)),
        ("stored lengths", temporary.and_then(|own| own.storage_shape.as_ref()).map(Vec::len)),
    ];
    for (what, count) in counts {
        if let Some((count, rank)) =
            count.zip(variable.rank()).filter(|(count, rank)| count != rank)
        {
            return refuse(format!("`{}` has {rank} axes, but {count} {what}", variable.name));
        }
    }
    Ok(())
}

fn check_statement(kernel: &Kernel, statement: &Statement, ids: &FxHashSet<Name>) -> Result<()> {
    if let Some(id) = statement.depends_on.iter().find(|id| !ids.contains(id)) {
        return Err(Diagnostic::unknown("statement", &id, ids.iter().copied()));
    }
    if statement.depends_on.contains(statement.id) {
        return refuse(format!("`{}` depends on itself", statement.id));
    }
    statement.within.iter().try_for_each(|name| kernel.find_loop(name).map(drop))?;
    for name in statement.written() {
        if kernel.find_variable(name)?.is_value() {
            return refuse(format!("`{name}` is passed by value, so nothing can be stored to it"));
        }
    }
    if statement.exprs().any(|expr| expr.has_reduction()) {
        if kernel.state > State::Initial {
            return refuse("a reduction is left in a preprocessed kernel".into());
        }
        statement.reduced_loops().iter().try_for_each(|name| kernel.find_loop(name).map(drop))?;
    }
    // A rule may reduce over a loop in its arguments, so only statements without rules can tell.
    let mut outside = None;
    statement.for_each_access(&mut |access| {
        let name = access.name;
        if !statement.within.contains(name)
            && kernel.is_loop(name)
            && !access.inner_loops.contains(&name)
        {
            outside = Some(name);
        }
    });
    let uses_rules =
        || statement.exprs().any(|expr| expr.any(&mut |part| kernel.rule_used_by(part).is_some()));
    match outside.filter(|_| !uses_rules()) {
        Some(name) => refuse(format!("`{name}` is used outside its loop")),
        None => Ok(()),
    }
}

fn check_linearization(
    kernel: &Kernel,
    items: &[Item],
    mut not_run: FxHashSet<Name>,
) -> Result<()> {
    let mut open = Vec::new();
    for item in items {
        match item {
            Item::Call(name) => open.push(Item::Return(*name)),
            Item::Enter(name) => open.push(kernel.find_loop(*name).map(|_| Item::Leave(*name))?),
            Item::Return(name) | Item::Leave(name) if open.pop().as_ref() != Some(item) => {
                return refuse(format!(
                    "the linearization closes `{name}`, which is not innermost"
                ));
            }
            Item::Run(id) if !not_run.remove(id) => {
                return refuse(format!(
                    "the linearization runs `{id}` twice, or it does not exist"
                ));
            }
            _ => {}
        }
    }
    let acts =
        |statement: &Statement| !matches!(statement.action, Action::Nop | Action::Barrier { .. });
    if let Some(left) =
        kernel.statements.iter().find(|left| acts(left) && not_run.contains(&left.id))
    {
        let message = format!("the linearization does not run `{}`", left.id);
        return Err(Diagnostic::new(ErrorKind::Unschedulable, message)
            .help("to have the order decided anew, copy the kernel with `linearization=None`"));
    }
    match open.last() {
        Some(Item::Return(name) | Item::Leave(name)) => {
            refuse(format!("the linearization leaves `{name}` open"))
        }
        _ => Ok(()),
    }
}
