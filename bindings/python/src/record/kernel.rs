//! The fields of a kernel.

use std::collections::BTreeMap;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFrozenSet, PyString};
use warpwright_front::replace_statements;
use warpwright_ir::{
    Diagnostic, Foreign, Kernel, Name, NameSet, Settings, State, Variables, expand_rules,
};
use warpwright_poly::Domain;

use super::options::to_options;
use super::schedule::{from_item, to_item};
use super::target::{set_target, target_object};
use super::{Fields, Model, to_draft, to_rule, to_variable};
use crate::convert::{
    Object, dict, from_domain, from_loop, from_loopy_type, from_name_set, from_names, from_tags,
    map_entries, map_items, object, optional, or_none, to_assumptions, to_domain, to_loop, to_name,
    to_name_set, to_names, to_preambles, to_tags, to_type, tuple,
};
use crate::error::{Result, type_error, value_error};
use crate::foreign::{object_of, to_foreign};
use crate::imports::imported;

/// The states, at their numbers in `KernelState`. Calls need no resolving here.
const STATES: [State; 4] = [State::Initial, State::Initial, State::Preprocessed, State::Linearized];

impl Fields for Kernel {
    fn get<'py>(&self, py: Python<'py>, name: &str) -> Result<Option<Object<'py>>> {
        let variables = |list: &Variables| -> Vec<_> {
            list.iter()
                .map(|variable| (variable.name.as_str(), Model::Variable(variable.clone())))
                .collect()
        };
        Ok(Some(match name {
            "name" => object(py, self.name.as_str())?,
            "domains" => {
                let domains = self.domains.iter().map(|domain| from_domain(py, domain));
                object(py, domains.collect::<Result<Vec<_>>>()?)?
            }
            "assumptions" => {
                let domain = Domain { dims: Vec::new(), set: (*self.assumptions).clone() };
                from_domain(py, &domain)?.call_method0("params")?
            }
            "instructions" => {
                object(py, self.statements.iter().map(Model::from).collect::<Vec<_>>())?
            }
            "args" => {
                object(py, self.args.iter().cloned().map(Model::Variable).collect::<Vec<_>>())?
            }
            "temporary_variables" => dict(py, variables(&self.temporaries))?,
            "substitutions" => dict(
                py,
                self.rules
                    .iter()
                    .map(|(name, rule)| (name.as_str(), Model::Rule(*name, rule.clone()))),
            )?,
            "inames" => from_loops(py, self)?,
            "iname_slab_increments" => {
                let peeled = self.loops.iter().filter(|(_, entry)| entry.slabs != (0, 0));
                dict(py, peeled.map(|(name, entry)| (name.as_str(), entry.slabs)))?
            }
            "reduced_inames" => {
                let marked = self.loops.iter().filter(|(_, entry)| entry.reduced);
                from_name_set(py, marked.map(|(&name, _)| name))?
            }
            "loop_priority" => {
                let orders =
                    self.priorities.iter().map(|order| from_names(py, order.iter().copied()));
                PyFrozenSet::new(py, orders.collect::<Result<Vec<_>>>()?)?.into_any()
            }
            "state" => {
                let number = STATES.iter().position(|state| *state == self.state);
                imported!(py, "warpwright.kernel", "KernelState")?.call1((number,))?
            }
            "linearization" | "schedule" => or_none(py, self.linearization.as_ref(), |items| {
                object(
                    py,
                    items.iter().map(|item| from_item(py, item)).collect::<Result<Vec<_>>>()?,
                )
            })?,
            "history" => {
                let mut steps: Vec<String> =
                    self.history.latest_first().map(ToString::to_string).collect();
                steps.reverse();
                object(py, steps)?
            }
            "_loops" => from_name_set(py, self.domains.loops())?,
            "_parameters" => {
                let names = self.domains.iter().flat_map(|domain| domain.parameters());
                from_name_set(py, names.filter(|&name| !self.is_loop(name)))?
            }
            "_writers" => from_users(py, self, true)?,
            "_readers" => from_users(py, self, false)?,
            _ => return get_setting(py, &self.settings, name),
        }))
    }

    fn set(&mut self, name: &str, value: &Object<'_>) -> Result<bool> {
        match name {
            "name" => self.name = to_name(value)?,
            "domains" => self.domains = map_items(value, to_domain)?,
            "assumptions" => self.assumptions = to_assumptions(value)?.into(),
            "instructions" => {
                let drafts = map_items(value, |item| Ok(Arc::unwrap_or_clone(to_draft(item)?)))?;
                replace_statements(self, drafts)?;
            }
            "args" => self.args = to_variables(value, false)?.into(),
            "temporary_variables" => {
                self.temporaries = to_variables(&value.call_method0("values")?, true)?.into();
            }
            "substitutions" => self.rules = map_entries(value, |_, rule| to_rule(rule))?,
            "inames" => set_loops(self, value)?,
            "iname_slab_increments" => set_slabs(self, value)?,
            "reduced_inames" => set_reduced(self, &to_name_set(value)?),
            "loop_priority" => self.priorities = to_priorities(value)?.into(),
            "state" => {
                let state = STATES.get(value.extract::<usize>()?);
                self.state =
                    *state.ok_or_else(|| value_error(format!("{value} is not a KernelState")))?;
            }
            "linearization" | "schedule" => {
                self.linearization = optional(value, |items| map_items(items, to_item))?;
            }
            _ => return set_setting(&mut self.settings, name, value),
        }
        Ok(true)
    }

    fn settle(&mut self, changes: &Bound<'_, PyDict>) -> Result<()> {
        if self.loops.keys().any(|&name| !self.is_loop(name)) {
            let domains = self.domains.clone();
            self.loops.retain(|&name, _| domains.home(name).is_some());
        }
        let has = |name: &str| changes.contains(name).unwrap_or(false);
        // New statements and loops may need preparing, another order and other barriers.
        let is_edited = ["instructions", "domains", "inames"].into_iter().any(has);
        if (is_edited || self.state < State::Linearized)
            && !has("linearization")
            && !has("schedule")
        {
            self.linearization = None;
        }
        self.state = match self.state {
            _ if self.linearization.is_some() => State::Linearized,
            _ if is_edited && !has("state") => State::Initial,
            state => state.min(State::Preprocessed),
        };
        self.history.push(Name::new("copy"));
        Ok(())
    }
}

fn get_setting<'py>(
    py: Python<'py>,
    settings: &Settings,
    name: &str,
) -> Result<Option<Object<'py>>> {
    let objects =
        |list: &[Foreign]| tuple(py, list.iter().filter_map(|item| object_of(py, item)).map(Ok));
    Ok(Some(match name {
        "options" => object(py, Model::Options(settings.options.clone()))?,
        "target" => target_object(py, settings, None)?,
        "index_dtype" => from_loopy_type(py, settings.index_type.into())?,
        "tags" => from_tags(py, &settings.tags)?,
        "preambles" => {
            tuple(py, settings.preambles.iter().map(|text| object(py, (&text.key, &text.code))))?
        }
        "preamble_generators" => objects(&settings.preamble_generators)?,
        "symbol_manglers" => objects(&settings.symbol_manglers)?,
        "silenced_warnings" => PyFrozenSet::new(py, &settings.silenced_warnings)?.into_any(),
        "local_sizes" => object(py, &settings.local_sizes)?,
        _ => return Ok(None),
    }))
}

/// Sets the kernel field `name` that lives in `settings`, and says whether there is one.
pub fn set_setting(settings: &mut Settings, name: &str, value: &Object<'_>) -> Result<bool> {
    let objects = || map_items(value, |item| Ok(to_foreign(item)));
    match name {
        "options" => settings.options = to_options(value)?,
        "target" => set_target(settings, value)?,
        "index_dtype" => {
            let ty = to_type(value)?;
            let signed = ty.as_scalar().filter(|ty| ty.is_integer() && !ty.is_unsigned());
            settings.index_type = signed.ok_or_else(|| {
                type_error(format!("`index_dtype` must be a signed integer type, not {ty}"))
            })?;
        }
        "tags" => settings.tags = to_tags(value)?,
        "preambles" => settings.preambles = to_preambles(value)?,
        "preamble_generators" => settings.preamble_generators = objects()?,
        "symbol_manglers" => settings.symbol_manglers = objects()?,
        "silenced_warnings" => settings.silenced_warnings = to_silenced(value)?,
        "local_sizes" => settings.local_sizes = value.extract()?,
        _ => return Ok(false),
    }
    Ok(true)
}

/// Reads globs, from an iterable or from a string with semicolons.
fn to_silenced(value: &Object<'_>) -> Result<Vec<String>> {
    let mut globs: Vec<String> = match value.cast::<PyString>() {
        Ok(text) => text.to_str()?.split(';').map(|glob| glob.trim().to_owned()).collect(),
        Err(_) => map_items(value, |glob| Ok(glob.extract()?))?,
    };
    globs.retain(|glob| !glob.is_empty());
    globs.sort();
    globs.dedup();
    Ok(globs)
}

/// Reads a collection of loop orders. A set of them has no order of its own, so they are sorted.
pub fn to_priorities(value: &Object<'_>) -> Result<Vec<Vec<Name>>> {
    let mut orders: Vec<Vec<Name>> = map_items(value, to_names)?;
    orders.sort();
    Ok(orders)
}

fn to_variables(list: &Object<'_>, are_temporaries: bool) -> Result<Variables> {
    let mut variables = Variables::default();
    for variable in map_items::<_, Vec<_>>(list, to_variable)? {
        let name = variable.name;
        if variable.as_temporary().is_some() != are_temporaries {
            let place = if are_temporaries { "`args`" } else { "`temporary_variables`" };
            return Err(type_error(format!("`{name}` belongs in {place}")));
        } else if variables.contains(name) {
            return Err(Diagnostic::error(format!("`{name}` is declared twice")).into());
        }
        variables.insert(variable);
    }
    Ok(variables)
}

/// For each variable, the ids of the statements that write it, or that read it, through rules too.
fn from_users<'py>(py: Python<'py>, kernel: &Kernel, writers: bool) -> Result<Object<'py>> {
    let mut users = BTreeMap::<Name, Vec<Name>>::new();
    for statement in expand_rules(kernel)?.statements.iter() {
        statement.for_each_access(&mut |access| {
            if access.is_write == writers && kernel.variable(access.name).is_some() {
                users.entry(access.name).or_default().push(statement.id);
            }
        });
    }
    let entry = |(name, ids): (Name, Vec<Name>)| Ok((name.as_str(), from_name_set(py, ids)?));
    dict(py, users.into_iter().map(entry).collect::<Result<Vec<_>>>()?)
}

fn from_loops<'py>(py: Python<'py>, kernel: &Kernel) -> Result<Object<'py>> {
    let class = imported!(py, "warpwright.kernel.data", "Iname")?;
    let entry = |name: Name| -> Result<_> {
        Ok((name.as_str(), class.call1((name.as_str(), from_loop(py, kernel.loops.get(&name))?))?))
    };
    dict(py, kernel.domains.loops().map(entry).collect::<Result<Vec<_>>>()?)
}

fn set_loops(kernel: &mut Kernel, inames: &Object<'_>) -> Result<()> {
    map_entries(inames, |name, iname| {
        let (name, tags) = (to_name(name)?, iname.getattr("tags")?);
        let mut outcome = Ok(());
        kernel.edit_loop(name, |entry| outcome = to_loop(&tags, entry));
        outcome
    })
}

fn set_slabs(kernel: &mut Kernel, slabs: &Object<'_>) -> Result<()> {
    for name in kernel.loops.keys().copied().collect::<Vec<_>>() {
        kernel.edit_loop(name, |entry| entry.slabs = (0, 0));
    }
    for (name, slabs) in to_slabs(slabs)? {
        kernel.edit_loop(name, |entry| entry.slabs = slabs);
    }
    Ok(())
}

fn set_reduced(kernel: &mut Kernel, reduced: &NameSet) {
    for name in &reduced.union(&kernel.loops.keys().copied().collect()) {
        kernel.edit_loop(name, |entry| entry.reduced = reduced.contains(name));
    }
}

/// Reads `iname_slab_increments`.
pub fn to_slabs(slabs: &Object<'_>) -> Result<Vec<(Name, (u32, u32))>> {
    map_entries(slabs, |name, pair| Ok((to_name(name)?, pair.extract::<[u32; 2]>()?.into())))
}
