//! `fuse_kernels`: several kernels become one, and share the loops and arguments that they name alike.

use warpwright_ir::edit::{map_exprs, substitute_within};
use warpwright_ir::matching::StackMatch;
use warpwright_ir::{
    Action, Diagnostic, ErrorKind, Expr, FreshNames, Kernel, Name, NameMap, NameSet, Result, Role,
    Rule, Settings, Shape, Space, Symbols, Unit, Variable, expand_rules,
};
use warpwright_poly::{Aff, Domain};

use super::callables::{check_built_in_functions, joined};
use crate::loops::tag_loop;
use crate::names::{called_functions, rename_calls};
use crate::options::LoopLabel;
use crate::statements::replace_ids;
use crate::step::unprepared;

/// A variable that one of the fused kernels writes and another then uses.
#[derive(Clone, Copy, Debug)]
pub struct DataFlow {
    /// The variable.
    pub variable: Name,
    /// The position of the kernel that writes it.
    pub from: usize,
    /// The position of the kernel that reads or overwrites it.
    pub to: usize,
}

/// Fuses the entry points of `units` into one kernel, named by joining their names with `_and_`.
/// Temporaries, rules and ids stay apart; `suffixes`, one for each kernel, mark the
/// temporaries whose names several kernels use.
pub fn fuse_kernels(
    units: &[Unit],
    suffixes: Option<&[String]>,
    data_flow: &[DataFlow],
) -> Result<Unit> {
    let kernels: Vec<&Kernel> =
        units.iter().map(Unit::default_entrypoint).collect::<Result<_>>()?;
    if kernels.is_empty() || suffixes.is_some_and(|suffixes| suffixes.len() != kernels.len()) {
        return Err(Diagnostic::new(
            ErrorKind::Value,
            "fusing needs kernels, and one suffix for each or none",
        ));
    }
    check_built_in_functions(units)?;
    let shared =
        kernels.iter().flat_map(|kernel| kernel.args.names().chain(kernel.domains.loops()));
    let (mut names, mut ids): (FreshNames, _) = (shared.collect(), FreshNames::default());
    let has_rules = kernels.iter().any(|kernel| !kernel.rules.is_empty());
    let callers = kernels.iter().filter(|_| has_rules);
    let functions: NameSet = callers.flat_map(|kernel| called_functions(kernel)).collect();
    let is_hidden = |name| names.is_taken(name);
    let spelled = kernels.iter().map(|kernel| kernel.with_constants_spelled_out(&is_hidden));
    let (spelled, symbols): (Vec<Kernel>, Vec<Symbols>) = spelled.collect::<Result<_>>()?;
    symbols.iter().flat_map(Symbols::keys).for_each(|&name| _ = names.take(name));
    let mut parts = Vec::new();
    for (position, kernel) in spelled.iter().enumerate() {
        let suffix = suffixes.map_or("", |suffixes| &suffixes[position]);
        let marked = |name: Name| {
            let is_shared = kernels.iter().filter(|other| other.declares(name)).count() > 1;
            format!("{name}{}", if is_shared { suffix } else { "" })
        };
        parts.push(kept_apart(kernel, &marked, &functions, &mut names, &mut ids)?);
    }
    data_flow.iter().try_for_each(|flow| add_flow(&mut parts, flow))?;
    let mut fused = unprepared(parts[0].clone());
    parts[1..].iter().try_for_each(|part| absorb(&mut fused, part))?;
    symbols.iter().try_for_each(|symbols| fused.check_symbols(symbols))?;
    fused.history.push(Name::new("fuse_kernels"));

    let callees = units.iter().zip(&kernels).map(|(unit, kernel)| {
        let mut callables = unit.callables.clone();
        callables.remove(&kernel.name);
        Unit { callables, entrypoints: NameSet::new() }
    });
    joined(&callees.chain([fused.into()]).collect::<Vec<_>>())
}

/// The kernel with unused names for its temporaries, storage, rules and statements. No rule takes
/// the name of one of `functions`.
fn kept_apart(
    kernel: &Kernel,
    marked: &impl Fn(Name) -> String,
    functions: &NameSet,
    names: &mut FreshNames,
    ids: &mut FreshNames,
) -> Result<Kernel> {
    let storage: NameSet = kernel.temporaries.iter().filter_map(|v| v.base_storage()).collect();
    let parameters: NameSet = kernel.rule_parameters().collect();
    let mut fresh = |old: Name, base: &str, avoided: &NameSet| loop {
        let new = names.fresh(base);
        if (new == old || !parameters.contains(new)) && !avoided.contains(new) {
            break (old, new);
        }
    };
    let own = kernel.temporaries.names().chain(&storage);
    let own = own.map(|name| fresh(name, &marked(name), &NameSet::new()));
    let mut result =
        with_temporaries_renamed(kernel, &own.filter(|(old, new)| old != new).collect())?;
    let rules = kernel.rules.keys().map(|&name| fresh(name, &name, functions));
    rename_rules(&mut result, &rules.filter(|(old, new)| old != new).collect());

    let new_ids =
        kernel.statements.iter().map(|statement| (statement.id, vec![ids.fresh(&statement.id)]));
    let new_ids = new_ids.filter(|(old, new)| *old != new[0]).collect();
    result.statements.iter_mut().for_each(|statement| replace_ids(statement, &new_ids));
    Ok(result)
}

/// A parameter that has the name of a rule follows it, and so hides what it hid before.
fn rename_rules(kernel: &mut Kernel, renamed: &NameMap<Name>) {
    if renamed.is_empty() {
        return;
    }
    let new = |name: Name| renamed.get(&name).copied();
    rename_calls(kernel, new);
    map_exprs(kernel, |expr| expr.substitute(&|name| new(name).map(Expr::Var)));
    let entry = |(&name, rule): (&Name, &Rule)| {
        let parameters = rule.parameters.iter().map(|&own| new(own).unwrap_or(own)).collect();
        (new(name).unwrap_or(name), Rule { parameters, ..rule.clone() })
    };
    kernel.rules = kernel.rules.iter().map(entry).collect();
}

fn with_temporaries_renamed(kernel: &Kernel, renamed: &NameMap<Name>) -> Result<Kernel> {
    if renamed.is_empty() {
        return Ok(kernel.clone());
    }
    for statement in
        kernel.statements.iter().filter(|statement| matches!(statement.action, Action::Code(_)))
    {
        if let Some(name) = statement
            .read()
            .iter()
            .chain(statement.written())
            .find(|name| renamed.contains_key(name))
        {
            let message = format!(
                "`{name}` must be renamed to fuse the kernels, but text in the target's language uses it"
            );
            return Err(statement.blame(Diagnostic::error(message)));
        }
    }
    let new = |name: Name| renamed.get(&name).copied();
    let mut result =
        substitute_within(kernel, &StackMatch::default(), &|name| new(name).map(Expr::Var))?;
    let variable = |old: &Variable| {
        let mut variable = Variable { name: new(old.name).unwrap_or(old.name), ..old.clone() };
        variable
            .exprs_mut()
            .for_each(|expr| *expr = expr.substitute(&|name| new(name).map(Expr::Var)));
        if let Some(storage) = variable.as_temporary_mut().and_then(|t| t.base_storage.as_mut()) {
            *storage = new(*storage).unwrap_or(*storage);
        }
        variable
    };
    result.temporaries = kernel.temporaries.iter().map(|old| variable(old)).collect();
    let domain = |old: &Domain| Domain {
        dims: old.dims.clone(),
        set: old.set.substitute(&|name| new(name).map(Aff::var)),
    };
    result.domains = kernel.domains.iter().map(|old| domain(old)).collect();
    Ok(result)
}

fn add_flow(parts: &mut [Kernel], flow: &DataFlow) -> Result<()> {
    let DataFlow { variable, from, to } = *flow;
    if from.max(to) >= parts.len() || from == to {
        let message = format!(
            "`{variable}` cannot flow from kernel {from} to kernel {to} of {}",
            parts.len()
        );
        return Err(Diagnostic::new(ErrorKind::Value, message));
    }
    parts[from].find_variable(variable)?;
    parts[to].find_variable(variable)?;
    let writers = parts[from]
        .statements
        .iter()
        .filter(|statement| statement.written().any(|name| name == variable));
    let writers: Vec<Name> = writers.map(|statement| statement.id).collect();
    for (position, statement) in expand_rules(&parts[to])?.statements.iter().enumerate() {
        if statement.read().contains(variable) || statement.written().any(|name| name == variable) {
            parts[to].statements[position].depends_on.extend(writers.iter().copied());
        }
    }
    if let Some(Variable { role: Role::Array { is_input, .. }, .. }) =
        parts[to].variable_mut(variable).filter(|_| !writers.is_empty())
    {
        *is_input = Some(false);
    }
    Ok(())
}

fn absorb(fused: &mut Kernel, part: &Kernel) -> Result<()> {
    fused.assumptions = fused.assumptions.intersect(&part.assumptions).into();
    absorb_domains(fused, part)?;
    for arg in part.args.iter() {
        if fused.is_loop(arg.name) {
            return Err(disagreement(arg.name, "whether it is a loop"));
        }
        let merged = fused
            .args
            .get(arg.name)
            .map_or(Ok((**arg).clone()), |known| merged_argument(known, arg))?;
        fused.args.insert(merged);
    }
    for (&name, entry) in part.loops.iter() {
        tag_loop(fused, name, entry.tag.map(LoopLabel::Run).as_slice(), false)?;
        fused.edit_loop(name, |own| {
            entry.tags.iter().for_each(|tag| own.tags.insert(tag.clone()));
            (own.slabs, own.reduced) = (own.slabs.max(entry.slabs), own.reduced || entry.reduced);
        });
    }
    fused.name = format!("{}_and_{}", fused.name, part.name).into();
    fused.statements.extend(part.statements.iter().cloned());
    part.temporaries.iter().for_each(|variable| fused.temporaries.insert(variable.clone()));
    fused.rules.extend(part.rules.iter().map(|(name, rule)| (*name, rule.clone())));
    fused.former_loops.extend(part.former_loops.iter().map(|(name, value)| (*name, value.clone())));
    add_missing(&mut fused.priorities, &part.priorities);
    absorb_settings(&mut fused.settings, &part.settings)
}

/// Loops of one name must run over the same points.
fn absorb_domains(fused: &mut Kernel, part: &Kernel) -> Result<()> {
    let before = fused.clone();
    let (ours, theirs) = (Space::new(&before), Space::new(part));
    for domain in part.domains.iter() {
        if let Some(&name) = domain.dims.iter().find(|&&name| before.variable(name).is_some()) {
            return Err(disagreement(name, "whether it is a loop"));
        }
        let (shared, new): (NameSet, NameSet) =
            domain.dims.iter().copied().partition(|&name| before.is_loop(name));
        let Some(&first) = shared.first() else {
            fused.domains.push(domain.clone());
            continue;
        };
        let (a, b) = (ours.points(&shared)?, theirs.points(&shared)?);
        if a != b
            && !a.intersect(&before.assumptions).is_equal(&b.intersect(&before.assumptions))?
        {
            return Err(
                disagreement(first, "its bounds").note(format!("one has {a}, and the other {b}"))
            );
        }
        if !new.is_empty() {
            let dims: Vec<Name> =
                domain.dims.iter().copied().filter(|&name| new.contains(name)).collect();
            let home = fused.find_loop(first)?;
            if shared.iter().all(|name| fused.domains.home(name) == Some(home)) {
                let known = &fused.domains[home];
                let joint = Domain {
                    dims: [&known.dims[..], &dims].concat(),
                    set: known.set.intersect(&domain.set),
                };
                fused.domains.replace(home, joint);
            } else {
                fused.domains.push(Domain { dims, set: domain.set.clone() });
            }
        }
    }
    Ok(())
}

fn merged_argument(first: &Variable, second: &Variable) -> Result<Variable> {
    let mut merged = first.clone();
    merged.dtype =
        agreed(first.dtype, second.dtype).ok_or_else(|| disagreement(first.name, "its type"))?;
    if first.shape == Shape::Unknown && first.axes.is_none() {
        (merged.shape, merged.axes, merged.order) =
            (second.shape.clone(), second.axes.clone(), second.order);
    } else if second.shape != Shape::Unknown
        && (first.shape != second.shape || first.layout().ok() != second.layout().ok())
    {
        return Err(disagreement(first.name, "its shape or strides"));
    }
    match (&mut merged.role, &second.role) {
        (Role::Value { .. }, Role::Value { .. }) => {}
        (Role::Array { kind, is_input, is_output, .. }, Role::Array { kind: other, .. })
            if kind == other && first.offset == second.offset =>
        {
            *is_input = Some(first.is_input() || second.is_input());
            *is_output = Some(first.is_output() || second.is_output());
        }
        _ => return Err(disagreement(first.name, "how it is passed")),
    }
    merged.alignment = first.alignment.max(second.alignment);
    merged.for_atomic |= second.for_atomic;
    second.tags.iter().for_each(|tag| merged.tags.insert(tag.clone()));
    Ok(merged)
}

fn absorb_settings(fused: &mut Settings, part: &Settings) -> Result<()> {
    let conflict =
        |what: &str| Diagnostic::error(format!("the kernels to fuse have different {what}"));
    if fused.index_type != part.index_type {
        return Err(conflict("index types"));
    }
    fused.target = agreed(fused.target, part.target).ok_or_else(|| conflict("targets"))?;
    fused.target_object = fused.target_object.take().or_else(|| part.target_object.clone());
    for (&axis, &size) in &part.local_sizes {
        if *fused.local_sizes.entry(axis).or_insert(size) != size {
            return Err(conflict("local sizes"));
        }
    }
    add_missing(&mut fused.options.build_options, &part.options.build_options);
    add_missing(&mut fused.preambles, &part.preambles);
    add_missing(&mut fused.preamble_generators, &part.preamble_generators);
    add_missing(&mut fused.symbol_manglers, &part.symbol_manglers);
    add_missing(&mut fused.silenced_warnings, &part.silenced_warnings);
    part.tags.iter().for_each(|tag| fused.tags.insert(tag.clone()));
    Ok(())
}

/// What either says, unless they say different things.
fn agreed<T: PartialEq>(first: Option<T>, second: Option<T>) -> Option<Option<T>> {
    (first.is_none() || second.is_none() || first == second).then(|| first.or(second))
}

fn add_missing<T: Clone + PartialEq>(list: &mut Vec<T>, more: &[T]) {
    let missing: Vec<T> = more.iter().filter(|item| !list.contains(item)).cloned().collect();
    list.extend(missing);
}

fn disagreement(name: Name, what: &str) -> Diagnostic {
    Diagnostic::error(format!(
        "`{name}` is in two of the kernels to fuse, which disagree on {what}"
    ))
    .help("rename it in one of them")
}
