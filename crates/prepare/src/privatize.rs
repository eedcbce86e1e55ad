//! Giving each iteration of some loops its own copy of a temporary.

use std::collections::BTreeMap;

use warpwright_ir::{
    Action, AxisTag, Diagnostic, ErrorKind, Expr, Kernel, LoopTag, Name, NameSet, Op, Result,
    Shape, Space, Statement, Variable, expand_rules,
};
use warpwright_poly::Aff;

use crate::helpers::outermost_first;
use crate::{Mark, check_carried_copies};

/// For each temporary, the loops for which it gains an axis.
type Plan = BTreeMap<Name, NameSet>;

/// The kernel in which each temporary (of `only`, if given) has a further axis for each of `loops`
/// that its writers lie in and do not index it with. A `vec` loop gives a `vec` axis.
pub fn privatize(kernel: &Kernel, loops: &NameSet, only: Option<&NameSet>) -> Result<Kernel> {
    loops.iter().try_for_each(|name| kernel.find_loop(name).map(drop))?;
    if let Some(name) = only.into_iter().flatten().find(|&name| !kernel.temporaries.contains(name))
    {
        return Err(Diagnostic::unknown("temporary", &name, kernel.temporaries.names()));
    }
    let mut plan = plan(kernel, loops);
    plan.retain(|&name, _| only.is_none_or(|only| only.contains(name)));
    let expanded = expand_rules(kernel)?;
    check_carried_copies(&expanded, |temporary, name| {
        plan.get(&temporary.name).is_some_and(|loops| loops.contains(name))
    })?;
    for statement in expanded.statements.iter() {
        if let Some((name, missing)) = uses_outside(statement, &plan).first() {
            let message = format!(
                "`{name}` cannot have a copy for each `{missing}`, because it is also used outside that loop"
            );
            return Err(statement.blame(
                Diagnostic::error(message)
                    .help("add the loop to this statement with `add_inames_to_insn`"),
            ));
        }
    }
    let in_rules = kernel
        .rules
        .values()
        .any(|rule| rule.body.names().iter().any(|name| plan.contains_key(&name)));
    apply(if in_rules { &expanded } else { kernel }, &plan)
}

/// The kernel in which the iterations of `ilp` and `vec` loops have their own temporaries. One
/// that is also used outside the loop stays shared, and is left to the check for races.
pub(crate) fn privatize_for_ilp(kernel: &Kernel) -> Result<Kernel> {
    let tagged =
        kernel.loops.iter().filter(|(_, entry)| entry.tag.is_some_and(LoopTag::is_per_statement));
    let loops: NameSet = tagged.map(|(name, _)| *name).collect();
    let mut plan = if loops.is_empty() { Plan::new() } else { plan(kernel, &loops) };
    if plan.is_empty() {
        return Ok(kernel.clone());
    }
    for statement in kernel.statements.iter() {
        for (name, missing) in uses_outside(statement, &plan) {
            plan.entry(name).or_default().remove(missing);
        }
    }
    plan.retain(|_, loops| !loops.is_empty());
    apply(kernel, &plan)
}

fn plan(kernel: &Kernel, loops: &NameSet) -> Plan {
    let mut plan = Plan::new();
    let (saves, others): (Vec<_>, Vec<_>) =
        kernel.statements.iter().partition(|statement| Mark::SaveOrReload.is_on(statement));
    for statement in others {
        let around = statement.within.intersection(loops);
        let is_update = matches!(statement.action, Action::Assign { atomicity: Some(_), .. });
        for assignee in statement.assignees().iter().filter(|_| !around.is_empty() && !is_update) {
            let Some(name) =
                assignee.accessed_name().filter(|&name| kernel.temporaries.contains(name))
            else {
                continue;
            };
            let unused = around.difference(&assignee.names());
            if !unused.is_empty() {
                plan.entry(name).or_default().extend(&unused);
            }
        }
    }
    // A slot has as many copies as the temporary that is saved in it.
    for save in saves {
        let copied: NameSet =
            save.read().iter().filter_map(|name| plan.get(&name)).flatten().collect();
        let unused = copied.intersection(&save.within);
        for slot in save.written().filter(|_| !unused.is_empty()) {
            plan.entry(slot).or_default().extend(&unused);
        }
    }
    plan
}

/// The planned temporaries that `statement` uses, each with a loop of its plan that it is not in.
fn uses_outside(statement: &Statement, plan: &Plan) -> Vec<(Name, Name)> {
    let mut found = Vec::new();
    statement.for_each_access(&mut |access| {
        let loops = plan.get(&access.name).into_iter().flatten();
        let missing = loops.filter(|&name| {
            !statement.within.contains(name) && !access.inner_loops.contains(&name)
        });
        found.extend(missing.map(|name| (access.name, name)));
    });
    found
}

fn apply(kernel: &Kernel, plan: &Plan) -> Result<Kernel> {
    check_bounds(kernel, plan)?;
    let space = Space::new(kernel);
    let mut result = kernel.clone();
    let mut added: BTreeMap<Name, Vec<Expr>> = BTreeMap::new();
    for (&name, loops) in plan {
        let Some(variable) = result.temporaries.get_mut(name) else { continue };
        for axis in outermost_first(kernel, loops.iter()) {
            let extent = space.extent(axis)?;
            add_axis(
                variable,
                Expr::from_aff(&extent.length),
                kernel.loop_tag(axis) == Some(LoopTag::Vector),
            )?;
            added.entry(name).or_default().push(Expr::from_aff(&(Aff::var(axis) - &extent.first)));
        }
    }
    for statement in result.statements.iter_mut() {
        let mut used = None;
        statement.for_each_access(&mut |access| {
            used = used.or(added.contains_key(&access.name).then_some(access.name))
        });
        let Some(used) = used else { continue };
        let original = statement.clone();
        if matches!(statement.action, Action::Code(_)) {
            return Err(original.blame(cannot_copy(used, "code in the target's language uses it")));
        }
        for expr in statement.exprs_mut() {
            *expr = indexed(expr, &added).map_err(|error| original.blame(error))?;
        }
    }
    Ok(result)
}

/// Refuses to copy a temporary that bounds a loop, which would then have several lengths at once.
fn check_bounds(kernel: &Kernel, plan: &Plan) -> Result<()> {
    for domain in kernel.domains.iter() {
        if let Some((name, loops)) =
            domain.parameters().iter().find_map(|name| plan.get_key_value(name))
        {
            let bounded: NameSet = domain.dims.iter().copied().collect();
            return Err(Diagnostic::error(format!("`{name}` bounds the loop {bounded}, but has a different value for each iteration of {loops}"))
                .help(format!("make {loops} a plain or unrolled loop")));
        }
    }
    Ok(())
}

/// Adds a last, contiguous axis.
fn add_axis(variable: &mut Variable, length: Expr, is_vector: bool) -> Result<()> {
    if variable.as_temporary().is_some_and(|temporary| temporary.initializer.is_some()) {
        return Err(cannot_copy(variable.name, "it has an initializer"));
    }
    let mut tags = variable.axis_tags();
    let is_vector =
        is_vector && !tags.contains(&AxisTag::Vector) && matches!(length.as_int(), Some(2..=16));
    let Shape::Known(lengths) = &mut variable.shape else {
        return Err(cannot_copy(variable.name, "its shape is not known"));
    };
    lengths.push(Some(length.clone()));
    for tag in tags.iter_mut().filter(|_| !is_vector) {
        match tag {
            AxisTag::Nested { level, .. } => *level += 1,
            AxisTag::Stride(stride) => *stride = stride.clone() * length.clone(),
            _ => {}
        }
    }
    tags.push(if is_vector { AxisTag::Vector } else { AxisTag::Nested { level: 0, pad_to: None } });
    variable.axes = (tags != AxisTag::dense(tags.len(), variable.order)).then_some(tags);
    if let Some(names) = &mut variable.axis_names {
        names.push(format!("axis{}", names.len()).into());
    }
    if let Some(temporary) = variable.as_temporary_mut() {
        temporary.base_indices.iter_mut().for_each(|bases| bases.push(Expr::Int(0)));
        temporary.storage_shape.iter_mut().for_each(|lengths| lengths.push(length.clone()));
    }
    Ok(())
}

fn indexed(expr: &Expr, added: &BTreeMap<Name, Vec<Expr>>) -> Result<Expr> {
    let expr = expr.try_map_args(|arg| indexed(arg, added))?;
    let Some((&name, indices)) = expr.own_name().and_then(|name| added.get_key_value(&name)) else {
        return Ok(expr);
    };
    if matches!(expr.op(), Some(Op::FlatSubscript(_))) {
        return Err(cannot_copy(name, "it is indexed by position in memory"));
    }
    Ok(expr.rebuilt(Op::Subscript(name), expr.args().iter().chain(indices).cloned()))
}

fn cannot_copy(name: Name, reason: &str) -> Diagnostic {
    Diagnostic::new(
        ErrorKind::General,
        format!("`{name}` cannot have a copy for each iteration, because {reason}"),
    )
}
