//! `assignment_to_subst`: a variable's assignments become rules, and its reads uses of them.

mod flow;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use warpwright_ir::edit::{Site, rewrite_within};
use warpwright_ir::typed::{KernelScope, Literals, elaborate};
use warpwright_ir::{
    Action, Callables, Diagnostic, Expr, FreshNames, Kernel, Name, NameSet, Op, Result, Rule,
    Space, Statement, Tags, Variable, expand_rules,
};
use warpwright_prepare::check_carried_copies;

use self::flow::Flow;
use crate::data::check_own_values;
use crate::data::tile::uses::{Use, element_indices};
use crate::names::check_visible;
use crate::options::{Names, Within};
use crate::{RemoveInstructions, remove_instructions};

/// The options of [`assignment_to_subst`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AssignmentToSubst {
    /// The variable.
    pub lhs_name: Name,
    /// Loops that the rules take as parameters, after the variable's indices.
    #[serde(default)]
    pub extra_arguments: Names,
    /// The reads to replace.
    #[serde(default)]
    pub within: Within,
    /// Whether an argument stays, with its assignments, when nothing reads it any more.
    #[serde(default)]
    pub force_retain_argument: bool,
}

/// Computes a variable's values where they are read. Each assignment that reaches a read becomes
/// the rule `{name}_subst`; the variable and its assignments go once nothing reads it.
pub fn assignment_to_subst(
    kernel: &Kernel,
    callables: &Callables,
    step: &AssignmentToSubst,
) -> Result<Kernel> {
    let variable = kernel.find_variable(step.lhs_name)?;
    step.extra_arguments.iter().try_for_each(|&name| kernel.find_loop(name).map(drop))?;
    check_own_values(kernel, variable)?;
    let (space, mut rule_names) = (Space::new(kernel), kernel.unhidden_names());
    if variable.rank() > Some(0) {
        check_carried_copies(&expand_rules(kernel)?, |temporary, _| {
            temporary.name == variable.name
        })?;
    }
    let flow = Flow::new(&space, variable);
    // For each assignment that reaches a read, its rule and those reads.
    let mut reached = IndexMap::<Name, (Name, Vec<Use>)>::new();
    let mut result = rewrite_within(kernel, &step.within, |expr, site: &Site<'_>| {
        let indices = element_indices(variable, expr, site)?.filter(|_| !site.is_assignee());
        let Some(indices) = indices else { return Ok(None) };
        let used = Use::at(kernel, site, &indices)?;
        let source = flow.source_of(&used)?;
        if !site.uses().is_empty() {
            check_visible(
                site,
                free_names(kernel, source)?.iter().chain(step.extra_arguments.iter().copied()),
            )?;
        }
        let new = || (rule_names.fresh(&format!("{}_subst", variable.name)), Vec::new());
        let (rule, uses) = reached.entry(source.id).or_insert_with(new);
        uses.push(used);
        let arguments: Vec<Expr> =
            indices.into_iter().chain(step.extra_arguments.iter().map(|&n| n.into())).collect();
        Ok(Some(if arguments.is_empty() { (*rule).into() } else { Expr::call(*rule, arguments) }))
    })?;
    if reached.is_empty() {
        return Err(Diagnostic::unknown("selected read of a variable", &variable.name, []));
    }
    let (positions, mut names) = (kernel.statement_positions(), kernel.fresh_names());
    for (id, (name, _)) in &reached {
        let source = &result.statements[positions[id]];
        let convert = |value| {
            converted(
                KernelScope { kernel, callables },
                variable,
                &kernel.statements[positions[id]],
                value,
            )
        };
        let rule = rule_of(&result, source, &step.extra_arguments, &mut names, convert);
        let rule = rule.map_err(|error| source.blame(error))?;
        result.rules.insert(*name, rule);
    }
    for (id, (_, uses)) in &reached {
        let source = &kernel.statements[positions[id]];
        let value = result.statements[positions[id]]
            .value()
            .map_or(Ok(0.into()), |value| result.expand(value))?;
        for used in uses {
            for later in flow.check_recomputable(source, &value, used)? {
                result.statements[positions[&later]].depends_on.insert(used.statement);
            }
        }
    }
    let is_kept = step.force_retain_argument && kernel.args.contains(variable.name);
    if is_kept { Ok(result) } else { without_variable(result, variable.name) }
}

/// The names in the value of `source` that its rule will take from the place of use.
fn free_names(kernel: &Kernel, source: &Statement) -> Result<NameSet> {
    let Some(value) = source.value() else { return Ok(NameSet::new()) };
    let indices = flow::index_loops(kernel, source).unwrap_or_default();
    Ok(value.names().union(&kernel.expand(value)?.names()).difference(&indices.into()))
}

/// The rule that gives what `source` stores.
fn rule_of(
    kernel: &Kernel,
    source: &Statement,
    extra: &[Name],
    names: &mut FreshNames,
    convert: impl Fn(Expr) -> Expr,
) -> Result<Rule> {
    let (Action::Assign { assignee, value, atomicity: None }, Some(indices)) =
        (&source.action, flow::index_loops(kernel, source))
    else {
        return Err(Diagnostic::error(
            "only a plain assignment whose indices are distinct loops can become a rule",
        ));
    };
    let old: Vec<Name> = indices.into_iter().chain(extra.iter().copied()).collect();
    let parameters: Vec<Name> = old.iter().map(|name| names.fresh(name)).collect();
    let parameter =
        |name| Some(Expr::Var(parameters[old.iter().position(|&other| other == name)?]));
    let is_through_rule = |part: &Expr| {
        let body = kernel.rule_used_by(part).and_then(|(_, rule)| kernel.expand(&rule.body).ok());
        body.is_some_and(|body| old.iter().any(|&name| body.mentions(name)))
    };
    let must_expand = assignee.as_node().is_some() || !extra.is_empty();
    let value = if must_expand && value.any(&mut { is_through_rule }) {
        kernel.expand(value)?
    } else {
        value.clone()
    };
    Ok(Rule { body: convert(value.substitute(&parameter)), parameters, tags: Tags::default() })
}

/// `value`, converted as `source` converts it, unless it is known to have the variable's type.
fn converted(scope: KernelScope<'_>, variable: &Variable, source: &Statement, value: Expr) -> Expr {
    let Some(dtype) = variable.dtype else { return value };
    let original = source.value().and_then(|value| scope.kernel.expand(value).ok());
    let has_type = |literals| {
        original.as_ref().is_some_and(|value| {
            elaborate(&scope, value, literals).is_ok_and(|value| value.ty == dtype)
        })
    };
    if has_type(Literals::Meeting(None)) { value } else { Expr::node(Op::Cast(dtype), [value]) }
}

/// The kernel without the variable `name` and its assignments, if nothing else needs it.
fn without_variable(kernel: Kernel, name: Name) -> Result<Kernel> {
    let expanded = expand_rules(&kernel)?;
    let is_source = |statement: &Statement| matches!(&statement.action, Action::Assign { assignee, .. } if assignee.accessed_name() == Some(name));
    let needs = |statement: &Statement| {
        statement.read().contains(name)
            || !is_source(statement) && statement.written().any(|other| other == name)
    };
    let is_needed = expanded.statements.iter().any(|statement| needs(statement))
        || kernel.size_names().contains(&name);
    if is_needed {
        return Ok(kernel);
    }
    let insn_ids =
        kernel.statements.iter().filter(|s| is_source(s)).map(|source| source.id).collect();
    let mut result =
        remove_instructions(&kernel, &RemoveInstructions { insn_ids, insn_match: None })?;
    result.args.retain(|other| other.name != name);
    result.temporaries.retain(|other| other.name != name);
    Ok(result)
}
