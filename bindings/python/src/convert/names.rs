//! Names, and lists and sets of them.

use pyo3::prelude::*;
use pyo3::types::{PyFrozenSet, PyString, PyTuple};
use warpwright_ir::{Name, NameSet};

use super::{Object, map_items};
use crate::error::{Result, expected};

/// Reads a string, or a pymbolic variable.
pub fn to_name(value: &Object<'_>) -> Result<Name> {
    match value.cast::<PyString>() {
        Ok(text) => Ok(Name::new(text.to_str()?)),
        Err(_) => match value.getattr_opt("name")? {
            Some(name) if name.is_instance_of::<PyString>() => to_name(&name),
            _ => Err(expected("a name", value)),
        },
    }
}

/// Reads a string of names between commas, or an iterable of names.
pub fn to_names(value: &Object<'_>) -> Result<Vec<Name>> {
    let Ok(text) = value.cast::<PyString>() else { return map_items(value, to_name) };
    let words = text.to_str()?.split(',').map(str::trim);
    Ok(words.filter(|word| !word.is_empty()).map(Name::new).collect())
}

/// [`to_names`], as a set.
pub fn to_name_set(value: &Object<'_>) -> Result<NameSet> {
    to_names(value).map(NameSet::from)
}

/// A tuple of strings.
pub fn from_names(py: Python<'_>, names: impl IntoIterator<Item = Name>) -> Result<Object<'_>> {
    let texts: Vec<&str> = names.into_iter().map(Name::as_str).collect();
    Ok(PyTuple::new(py, texts)?.into_any())
}

/// A frozenset of strings.
pub fn from_name_set(py: Python<'_>, names: impl IntoIterator<Item = Name>) -> Result<Object<'_>> {
    Ok(PyFrozenSet::new(py, names.into_iter().map(Name::as_str))?.into_any())
}
