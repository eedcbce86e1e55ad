//! Integer sets, which pass to and from islpy as text.

use pyo3::prelude::*;
use pyo3::types::PyString;
use warpwright_front::TextOr;
use warpwright_ir::Source;
use warpwright_poly::{Domain, Set};

use super::Object;
use crate::error::{Result, expected};
use crate::imports::imported;

/// Reads a text or an islpy set.
pub fn to_domain(value: &Object<'_>) -> Result<Domain> {
    Ok(warpwright_front::parse_domain(&Source::new("domain", isl_text(value)?))?)
}

/// Reads a condition on parameters, as a text or an islpy set.
pub fn to_assumptions(value: &Object<'_>) -> Result<Set> {
    Ok(warpwright_front::parse_assumptions(&Source::new("assumptions", isl_text(value)?))?)
}

/// A text or an islpy set, left for `make_kernel` to read. Errors call it `what`.
pub fn to_set_text<T>(what: &str, value: &Object<'_>) -> Result<TextOr<T>> {
    Ok(TextOr::Text(Source::new(what, isl_text(value)?)))
}

fn isl_text(value: &Object<'_>) -> Result<String> {
    if value.is_instance_of::<PyString>() || is_islpy(value)? {
        Ok(value.str()?.to_str()?.to_owned())
    } else {
        Err(expected("a set, as a string or an islpy object", value))
    }
}

/// Whether `value` is one of islpy's objects.
pub fn is_islpy(value: &Object<'_>) -> Result<bool> {
    Ok(value.get_type().module()?.to_str()?.starts_with("islpy"))
}

/// An islpy `BasicSet`, or a `Set` if the domain is a union.
pub fn from_domain<'py>(py: Python<'py>, domain: &Domain) -> Result<Object<'py>> {
    let class = match domain.set.parts() {
        [_, _, ..] => imported!(py, "islpy", "Set")?,
        _ => imported!(py, "islpy", "BasicSet")?,
    };
    Ok(class.call1((domain.to_string(),))?)
}
