//! The fields of statements and rules.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFrozenSet, PyList, PyString, PyTuple};
use warpwright_front::{Draft, parse_exprs};
use warpwright_ir::{
    Action, Atomicity, Code, Diagnostic, Expr, Name, NameSet, Op, Origin, Rule, Scope, Statement,
    SyncScope, Tags, Warning, WarningKind,
};

use super::Fields;
use crate::convert::{
    Object, from_expr, from_exprs, from_loopy_type, from_name_set, from_names, from_python,
    from_tags, map_items, object, optional, or_none, to_expr, to_name, to_name_set, to_names,
    to_open_type, to_tags, tuple,
};
use crate::error::{Result, expected};
use crate::imports::imported;

const INSTRUCTION: &str = "warpwright.kernel.instruction";

/// The prefix of the ids of statements that are given none.
const NO_ID: &str = "insn";

/// A statement of the sort `kind`, with no field set.
pub fn blank(kind: &str) -> Option<Draft> {
    let (id, zero) = (Name::new(NO_ID), Expr::Int(0));
    let action = match kind {
        "assignment" => Action::Assign { assignee: id.into(), value: zero, atomicity: None },
        "call" => Action::Call { assignees: Vec::new(), value: zero },
        "code" => Action::Code(Box::new(Code {
            text: String::new(),
            bindings: Vec::new(),
            reads: NameSet::new(),
            assignees: Vec::new(),
        })),
        "barrier" => Action::Barrier { sync: Scope::Global, memory: Scope::Local },
        "nop" => Action::Nop,
        _ => return None,
    };
    Some(Draft { id_is_prefix: true, ..Statement::new(id, action).into() })
}

/// A rule with no field set.
pub fn blank_rule() -> Rule {
    Rule { parameters: Vec::new(), body: Expr::Int(0), tags: Tags::default() }
}

impl Fields for Draft {
    fn get<'py>(&self, py: Python<'py>, name: &str) -> Result<Option<Object<'py>>> {
        let statement = &self.statement;
        Ok(Some(match name {
            "id" if !self.id_is_prefix => object(py, statement.id.as_str())?,
            "id" if &*statement.id == NO_ID => object(py, py.None())?,
            "id" => imported!(py, INSTRUCTION, "UniqueName")?.call1((statement.id.as_str(),))?,
            "within_inames" => from_name_set(py, &statement.within)?,
            "within_inames_is_final" => object(py, statement.within_is_final)?,
            "depends_on" => from_name_set(py, &statement.depends_on)?,
            "depends_on_is_final" => object(py, statement.depends_on_is_final)?,
            "groups" => from_name_set(py, &statement.groups)?,
            "conflicts_with_groups" => from_name_set(py, &statement.conflicts_with_groups)?,
            "priority" => object(py, statement.priority)?,
            "tags" => from_tags(py, &statement.tags)?,
            "ordered_predicates" => from_exprs(py, &statement.predicates)?,
            "no_sync_with" => {
                let pairs = statement
                    .no_sync_with
                    .iter()
                    .map(|(id, scope)| (id.as_str(), scope_word(*scope)));
                PyFrozenSet::new(py, pairs)?.into_any()
            }
            "assignees" => from_exprs(py, statement.assignees())?,
            "temp_var_types" => {
                tuple(py, statement.assignees().iter().map(|to| declared_type(py, self, to)))?
            }
            "_written" => from_names(py, statement.written())?,
            "_read" => from_name_set(py, &statement.read().difference(&statement.reduced_loops()))?,
            "_subscript_deps" => tuple(
                py,
                statement.assignees().iter().map(|assignee| {
                    let array = assignee.accessed_name();
                    from_name_set(py, assignee.names().iter().filter(|&name| Some(name) != array))
                }),
            )?,
            "_reduced" => from_name_set(py, &statement.reduced_loops())?,
            "_swept" => from_name_set(py, swept_loops(statement))?,
            _ => return get_action(py, &statement.action, name),
        }))
    }

    fn set(&mut self, name: &str, value: &Object<'_>) -> Result<bool> {
        let statement = &mut self.statement;
        match name {
            "id" => {
                self.id_is_prefix = !value.is_instance_of::<PyString>();
                statement.id = optional(value, to_name)?.unwrap_or(NO_ID.into());
            }
            "within_inames" => set_within(statement, to_name_set(value)?),
            "within_inames_is_final" => statement.within_is_final = value.is_truthy()?,
            "depends_on" | "happens_after" if value.is_none() => {}
            "depends_on" | "happens_after" => set_dependencies(self, value)?,
            "depends_on_is_final" => statement.depends_on_is_final = value.is_truthy()?,
            "groups" => statement.groups = to_name_set(value)?,
            "conflicts_with_groups" => statement.conflicts_with_groups = to_name_set(value)?,
            "priority" => statement.priority = value.extract::<Option<i64>>()?.unwrap_or(0),
            "tags" => statement.tags = to_tags(value)?,
            "predicates" => statement.predicates = to_predicates(value, &statement.predicates)?,
            "no_sync_with" => set_no_sync(self, value)?,
            "temp_var_type" | "temp_var_types" => {}
            _ => {
                statement.origin = Origin::default();
                return set_action(&mut statement.action, name, value);
            }
        }
        Ok(true)
    }

    fn settle(&mut self, changes: &Bound<'_, PyDict>) -> Result<()> {
        if let Some(assignee) =
            self.statement.assignees().iter().find(|to| to.accessed_name().is_none())
        {
            let error = Diagnostic::error(format!("`{assignee}` cannot be assigned to"));
            return Err(error.help("an assignee is a variable, an element or a member").into());
        }
        let types = match changes.get_item("temp_var_type")? {
            Some(only) => vec![only],
            None => match changes.get_item("temp_var_types")? {
                Some(all) => map_items(&all, |ty| Ok(ty.clone()))?,
                None => return Ok(()),
            },
        };
        self.declares.clear();
        for (name, ty) in self.statement.written().zip(types) {
            if let Some(ty) = declaration(&ty)? {
                self.declares.push((name, to_open_type(&ty)?));
            }
        }
        Ok(())
    }
}

fn get_action<'py>(py: Python<'py>, action: &Action, name: &str) -> Result<Option<Object<'py>>> {
    Ok(Some(match (name, action) {
        ("expression", Action::Assign { value, .. } | Action::Call { value, .. }) => {
            from_expr(py, value)?
        }
        ("assignee", Action::Assign { assignee, .. }) => from_expr(py, assignee)?,
        ("atomicity", Action::Assign { assignee, atomicity: Some(atomicity), .. }) => {
            let class = match atomicity {
                Atomicity::Init => imported!(py, INSTRUCTION, "AtomicInit")?,
                Atomicity::Update => imported!(py, INSTRUCTION, "AtomicUpdate")?,
            };
            object(py, (class.call1((assignee.accessed_name().map(Name::as_str),))?,))?
        }
        ("atomicity", Action::Assign { .. } | Action::Call { .. }) => PyTuple::empty(py).into_any(),
        ("code", Action::Code(code)) => object(py, &code.text)?,
        ("read_variables", Action::Code(code)) => from_name_set(py, &code.reads)?,
        ("iname_exprs", Action::Code(code)) => {
            let pair =
                |(name, value): &(Name, Expr)| object(py, (name.as_str(), from_expr(py, value)?));
            tuple(py, code.bindings.iter().map(pair))?
        }
        ("synchronization_kind" | "kind", Action::Barrier { sync, .. }) => {
            object(py, sync.to_string())?
        }
        ("mem_kind", Action::Barrier { memory, .. }) => object(py, memory.to_string())?,
        _ => return Ok(None),
    }))
}

fn set_action(action: &mut Action, name: &str, given: &Object<'_>) -> Result<bool> {
    match (name, action) {
        ("expression", Action::Assign { value, .. } | Action::Call { value, .. }) => {
            *value = to_expr(given)?
        }
        ("assignee", Action::Assign { assignee, .. }) => *assignee = to_expr(given)?,
        ("atomicity", Action::Assign { atomicity, .. }) => *atomicity = to_atomicity(given)?,
        ("assignees", Action::Call { assignees, .. }) => *assignees = to_assignees(given)?,
        ("assignees", Action::Code(code)) => code.assignees = to_assignees(given)?,
        ("code", Action::Code(code)) => code.text = given.extract()?,
        ("read_variables", Action::Code(code)) => code.reads = to_name_set(given)?,
        ("iname_exprs", Action::Code(code)) => code.bindings = to_bindings(given)?,
        ("synchronization_kind", Action::Barrier { sync, .. }) => *sync = from_python(given)?,
        ("mem_kind", Action::Barrier { memory, .. }) => *memory = from_python(given)?,
        _ => return Ok(false),
    }
    Ok(true)
}

fn scope_word(scope: SyncScope) -> &'static str {
    match scope {
        SyncScope::Local => "local",
        SyncScope::Global => "global",
        SyncScope::Any => "any",
    }
}

fn swept_loops(statement: &Statement) -> Vec<Name> {
    let mut loops = Vec::new();
    for expr in statement.exprs() {
        expr.for_each(&mut |part| {
            if let Some(Op::SubArray(swept)) = part.op() {
                loops.extend(swept.iter());
            }
        });
    }
    loops
}

/// Moves the statement to other loops. The nest that it was written in no longer binds those it left.
fn set_within(statement: &mut Statement, within: NameSet) {
    let left = statement.within.difference(&within);
    if !left.is_empty() {
        statement
            .written_nest
            .retain(|written| !left.iter().any(|name| written.iteration.mentions(name)));
    }
    statement.within = within;
}

/// Reads ids, globs and match objects. A mapping gives its keys.
fn set_dependencies(draft: &mut Draft, value: &Object<'_>) -> Result<()> {
    draft.dependency_queries.clear();
    if value.is_instance_of::<PyString>() {
        draft.statement.depends_on = to_name_set(value)?;
        return Ok(());
    }
    let mut ids = Vec::new();
    for item in map_items::<_, Vec<_>>(value, |item| Ok(item.clone()))? {
        if item.is_instance_of::<PyString>() {
            ids.push(to_name(&item)?);
        } else {
            draft.dependency_queries.push(from_python(&item)?);
        }
    }
    draft.statement.depends_on = ids.into();
    Ok(())
}

fn set_no_sync(draft: &mut Draft, pairs: &Object<'_>) -> Result<()> {
    draft.statement.no_sync_with.clear();
    draft.no_sync_queries.clear();
    for (other, scope) in map_items::<(Object, Object), Vec<_>>(pairs, |pair| Ok(pair.extract()?))?
    {
        if other.is_instance_of::<PyString>() {
            draft.statement.no_sync_with.push((to_name(&other)?, from_python(&scope)?));
        } else {
            draft.no_sync_queries.push((from_python(&other)?, from_python(&scope)?));
        }
    }
    draft.statement.no_sync_with.sort();
    Ok(())
}

/// Reads conditions. One may guard the next, so those from a set keep the order they had in `before`,
/// and new ones that read no array come first.
fn to_predicates(value: &Object<'_>, before: &[Expr]) -> Result<Vec<Expr>> {
    let mut predicates: Vec<Expr> = map_items(value, to_expr)?;
    if !value.is_instance_of::<PyList>() && !value.is_instance_of::<PyTuple>() {
        predicates.sort_by_cached_key(|predicate| {
            let reads = predicate.any(&mut |part| matches!(part.op(), Some(Op::Subscript(_))));
            let place = before.iter().position(|old| old == predicate);
            (
                place.map_or(if reads { usize::MAX } else { 0 }, |place| place + 1),
                predicate.to_string(),
            )
        });
    }
    Ok(predicates)
}

/// Reads a text with commas or semicolons, or a sequence of expressions.
fn to_assignees(value: &Object<'_>) -> Result<Vec<Expr>> {
    match value.cast::<PyString>() {
        Ok(text) if text.to_str()?.trim().is_empty() => Ok(Vec::new()),
        Ok(text) => {
            Ok(parse_exprs(text.to_str()?.trim().trim_end_matches(';').replace(';', ",").as_str())?)
        }
        Err(_) => map_items(value, to_expr),
    }
}

/// Reads names of loops, and pairs of a name and the expression that it stands for.
fn to_bindings(value: &Object<'_>) -> Result<Vec<(Name, Expr)>> {
    if value.is_instance_of::<PyString>() {
        return Ok(to_names(value)?.into_iter().map(|name| (name, name.into())).collect());
    }
    map_items(value, |item| match item.extract::<(Object, Object)>() {
        Ok((name, value)) => Ok((to_name(&name)?, to_expr(&value)?)),
        Err(_) => to_name(item).map(|name| (name, name.into())),
    })
}

fn to_atomicity(list: &Object<'_>) -> Result<Option<Atomicity>> {
    let kinds: Vec<Atomicity> = map_items(list, |item| {
        if item.is_instance(imported!(list.py(), INSTRUCTION, "AtomicUpdate")?)? {
            Ok(Atomicity::Update)
        } else if item.is_instance(imported!(list.py(), INSTRUCTION, "AtomicInit")?)? {
            Ok(Atomicity::Init)
        } else {
            Err(expected("an AtomicUpdate or an AtomicInit", item))
        }
    })?;
    Ok(kinds.first().copied())
}

/// The type in a `temp_var_type` that declares a temporary. `None` and an empty `Optional` declare none.
fn declaration<'py>(value: &Object<'py>) -> Result<Option<Object<'py>>> {
    match value.getattr_opt("has_value")? {
        Some(has_value) => {
            Ok(has_value.is_truthy()?.then(|| value.getattr("value")).transpose()?)
        }
        None => {
            let message =
                "give `temp_var_type` as `Optional()`, `Optional(None)` or `Optional(dtype)`";
            Warning { kind: WarningKind::Deprecation, message: message.into() }.raise();
            Ok((!value.is_none()).then(|| value.clone()))
        }
    }
}

fn declared_type<'py>(py: Python<'py>, draft: &Draft, assignee: &Expr) -> Result<Object<'py>> {
    let class = imported!(py, "warpwright.tools", "Optional")?;
    Ok(match draft.declares.iter().find(|(name, _)| Some(*name) == assignee.accessed_name()) {
        Some((_, ty)) => class.call1((or_none(py, *ty, |ty| from_loopy_type(py, ty))?,))?,
        None => class.call0()?,
    })
}

impl Fields for (Name, Rule) {
    fn get<'py>(&self, py: Python<'py>, name: &str) -> Result<Option<Object<'py>>> {
        Ok(Some(match name {
            "name" => object(py, self.0.as_str())?,
            "arguments" => from_names(py, self.1.parameters.iter().copied())?,
            "expression" => from_expr(py, &self.1.body)?,
            "tags" => from_tags(py, &self.1.tags)?,
            _ => return Ok(None),
        }))
    }

    fn set(&mut self, name: &str, value: &Object<'_>) -> Result<bool> {
        match name {
            "name" => self.0 = to_name(value)?,
            "arguments" => self.1.parameters = to_names(value)?,
            "expression" => self.1.body = to_expr(value)?,
            "tags" => self.1.tags = to_tags(value)?,
            _ => return Ok(false),
        }
        Ok(true)
    }
}
