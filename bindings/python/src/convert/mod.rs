//! Conversions at the boundary. `to_x` reads a Python object, and `from_x` makes one.

mod deserialize;
mod dtype;
mod from_expr;
mod names;
mod sets;
mod tags;
mod to_expr;

pub use deserialize::{from_keywords, from_python};
pub use dtype::{
    from_host_array, from_loopy_type, from_type, to_host_array, to_host_arrays, to_open_type,
    to_type,
};
pub use from_expr::{from_expr, from_exprs};
pub use names::{from_name_set, from_names, to_name, to_name_set, to_names};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
pub use sets::{from_domain, is_islpy, to_assumptions, to_domain, to_set_text};
pub use tags::{from_loop, from_loop_tag, from_tags, to_loop, to_tag, to_tags};
pub use to_expr::{to_expr, to_reduction_op};
use warpwright_ir::Preamble;

use crate::error::Result;
use crate::imports::imported;

/// Any Python object.
pub type Object<'py> = Bound<'py, PyAny>;

/// `value` as a Python object.
pub fn object<'py>(py: Python<'py>, value: impl IntoPyObject<'py>) -> Result<Object<'py>> {
    Ok(value.into_bound_py_any(py)?)
}

/// `convert` of each item of an iterable. `None` has no items.
pub fn map_items<'py, T, C: FromIterator<T>>(
    items: &Object<'py>,
    mut convert: impl FnMut(&Object<'py>) -> Result<T>,
) -> Result<C> {
    let items = if items.is_none() { None } else { Some(items.try_iter()?) };
    items.into_iter().flatten().map(|item| convert(&item?)).collect()
}

/// `convert` of each key and value of a mapping. `None` has no entries.
pub fn map_entries<'py, T, C: FromIterator<T>>(
    mapping: &Object<'py>,
    mut convert: impl FnMut(&Object<'py>, &Object<'py>) -> Result<T>,
) -> Result<C> {
    let entries =
        if mapping.is_none() { mapping.clone() } else { mapping.call_method0("items")? };
    map_items(&entries, |entry| convert(&entry.get_item(0)?, &entry.get_item(1)?))
}

/// `convert` of `value`, unless it is `None`.
pub fn optional<'py, T>(
    value: &Object<'py>,
    convert: impl FnOnce(&Object<'py>) -> Result<T>,
) -> Result<Option<T>> {
    (!value.is_none()).then(|| convert(value)).transpose()
}

/// `convert` of `value`, or `None`.
pub fn or_none<'py, T>(
    py: Python<'py>,
    value: Option<T>,
    convert: impl FnOnce(T) -> Result<Object<'py>>,
) -> Result<Object<'py>> {
    value.map_or_else(|| Ok(py.None().into_bound(py)), convert)
}

/// The tuple of `items`.
pub fn tuple<'py>(
    py: Python<'py>,
    items: impl IntoIterator<Item = Result<Object<'py>>>,
) -> Result<Object<'py>> {
    Ok(PyTuple::new(py, items.into_iter().collect::<Result<Vec<_>>>()?)?.into_any())
}

/// The dictionary of `entries`, in their order.
pub fn dict<'py, K: IntoPyObject<'py>, V: IntoPyObject<'py>>(
    py: Python<'py>,
    entries: impl IntoIterator<Item = (K, V)>,
) -> Result<Object<'py>> {
    let dict = PyDict::new(py);
    entries.into_iter().try_for_each(|(key, value)| dict.set_item(key, value))?;
    Ok(dict.into_any())
}

/// The marker `auto`.
pub fn auto(py: Python<'_>) -> Result<Object<'_>> {
    Ok(imported!(py, "warpwright.typing", "auto")?.clone())
}

/// Whether `value` is the marker `auto`.
pub fn is_auto(value: &Object<'_>) -> Result<bool> {
    Ok(value.is(&auto(value.py())?))
}

/// Reads pairs of a key and a text.
pub fn to_preambles(pairs: &Object<'_>) -> Result<Vec<Preamble>> {
    map_items(pairs, |pair| {
        Ok(Preamble {
            key: pair.get_item(0)?.str()?.to_string(),
            code: pair.get_item(1)?.extract()?,
        })
    })
}
