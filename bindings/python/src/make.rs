//! `make_kernel`: Python's arguments as a `KernelSpec`.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple};
use warpwright_front::{BodyItem, DataItem, KernelSpec};
use warpwright_ir::{Name, Source};

use crate::convert::{
    Object, is_auto, map_entries, map_items, object, to_expr, to_name, to_set_text,
};
use crate::error::{Result, expected, type_error};
use crate::guard::guarded;
use crate::record::{
    Model, Record, set_setting, to_offset, to_order, to_priorities, to_rule, to_slabs, to_variable,
};

/// Adds this file's function to the module.
pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(make_kernel, module)?)
}

/// The translation unit of one new kernel.
#[pyfunction]
#[pyo3(signature = (domains, instructions, kernel_data, keywords, /))]
fn make_kernel(
    domains: &Object<'_>,
    instructions: &Object<'_>,
    kernel_data: &Object<'_>,
    keywords: &Bound<'_, PyDict>,
) -> PyResult<Model> {
    guarded(domains.py(), || {
        let mut spec = KernelSpec {
            domains: map_items(&listed(domains)?, |domain| to_set_text("domain", domain))?,
            body: map_items(&listed(instructions)?, to_body_item)?,
            data: to_data(kernel_data)?,
            ..KernelSpec::default()
        };
        for (name, value) in keywords.iter().filter(|(_, value)| !value.is_none()) {
            set_keyword(&mut spec, &to_name(&name)?, &value)?;
        }
        Ok(Model::Unit(warpwright_front::with_library(warpwright_front::make_kernel(spec)?)?))
    })
}

/// `value` if it is a collection, or else a tuple of it alone.
fn listed<'py>(value: &Object<'py>) -> Result<Object<'py>> {
    let is_collection = value.is_instance_of::<PyList>()
        || value.is_instance_of::<PyTuple>()
        || !value.is_instance_of::<PyString>() && value.hasattr("__iter__")?;
    if is_collection { Ok(value.clone()) } else { object(value.py(), (value,)) }
}

fn to_body_item(item: &Object<'_>) -> Result<BodyItem> {
    if let Ok(text) = item.cast::<PyString>() {
        return Ok(BodyItem::Text(Source::new("instructions", text.to_str()?)));
    }
    match item.cast::<Record>().map(|record| record.get().model()) {
        Ok(Model::Statement(draft)) => Ok((**draft).clone().into()),
        Ok(Model::Rule(name, rule)) => Ok(BodyItem::Rule(*name, rule.clone())),
        _ => Err(expected("a text, an instruction or a substitution rule", item)),
    }
}

/// Reads variables, names and `...`. A text may hold several of the last two between commas.
fn to_data(value: &Object<'_>) -> Result<Vec<DataItem>> {
    let mut data = Vec::new();
    for item in listed(value)?.try_iter()? {
        let item = item?;
        if let Ok(text) = item.cast::<PyString>() {
            let words = text.to_str()?.split(',').map(str::trim).filter(|word| !word.is_empty());
            data.extend(words.map(|word| match word {
                "..." => DataItem::Rest,
                name => DataItem::Name(Name::new(name)),
            }));
        } else if item.is(item.py().Ellipsis()) {
            data.push(DataItem::Rest);
        } else {
            data.push(to_variable(&item)?.into_inner().into());
        }
    }
    Ok(data)
}

fn set_keyword(spec: &mut KernelSpec, name: &str, value: &Object<'_>) -> Result<()> {
    match name {
        "name" => spec.name = to_name(value)?,
        "lang_version" => spec.lang_version = Some(value.extract()?),
        "assumptions" => spec.assumptions = Some(to_set_text("assumptions", value)?),
        "temporary_variables" => {
            let temporary =
                |_: &Object<'_>, given: &Object<'_>| Ok(to_variable(given)?.into_inner().into());
            spec.data.extend(map_entries::<DataItem, Vec<_>>(value, temporary)?);
        }
        "substitutions" => {
            let rules: Vec<_> = map_entries(value, |_, rule| to_rule(rule))?;
            spec.body.splice(..0, rules.into_iter().map(|(name, rule)| BodyItem::Rule(name, rule)));
        }
        "default_order" if is_auto(value)? => spec.default_strides_are_auto = true,
        "default_order" => spec.default_order = to_order(value)?,
        "default_offset" => spec.default_offset = to_offset(value)?,
        "seq_dependencies" => spec.seq_dependencies = value.is_truthy()?,
        "fixed_parameters" => {
            spec.fixed_parameters =
                map_entries(value, |name, to| Ok((to_name(name)?, to_expr(to)?)))?;
        }
        "defines" => {
            spec.defines =
                map_entries(value, |word, text| Ok((word.to_string(), text.to_string())))?;
        }
        "loop_priority" => spec.priorities = to_priorities(value)?,
        "iname_slab_increments" => spec.slabs = to_slabs(value)?,
        "applied_iname_rewrites" if !value.is_truthy()? => {}
        "flags" => return set_keyword(spec, "options", value),
        _ if set_setting(&mut spec.settings, name, value)? => {}
        _ => return Err(type_error(format!("`make_kernel` has no keyword `{name}`"))),
    }
    Ok(())
}
