//! `tag_array_axes` and `set_array_axis_names`: how an array's axes lie, and what they are called.

use serde::{Deserialize, Serialize};
use warpwright_front::parse_axis_tags;
use warpwright_ir::{AxisTag, Diagnostic, ErrorKind, Kernel, Name, Result, Variable};

use super::array_mut;
use crate::options::{Names, OneOrMany};

/// The options of [`tag_array_axes`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TagArrayAxes {
    /// The arrays.
    pub ary_names: Names,
    /// A tag for each axis, such as `c, vec`; or `axis:tag` for some axes that have names.
    /// A tag that ends with `?` is dropped if the array has too few axes.
    pub dim_tags: OneOrMany<String>,
}

/// Sets the layout of arrays. Accesses keep their indices.
pub fn tag_array_axes(kernel: &Kernel, step: &TagArrayAxes) -> Result<Kernel> {
    let mut result = kernel.clone();
    for &name in step.ary_names.iter() {
        let array = array_mut(&mut result, name)?;
        let text = without_spare_tags(&by_position(array, &step.dim_tags)?, array.rank());
        let tags = parse_axis_tags(&text, array.rank());
        let tags =
            tags.map_err(|error| error.note(format!("while tagging the axes of `{name}`")))?;
        if tags.iter().filter(|tag| **tag == AxisTag::Vector).count() > 1 {
            return Err(Diagnostic::error(format!("`{name}` can have only one `vec` axis")));
        }
        let is_past_last = |tag: &AxisTag| matches!(tag, AxisTag::Nested { level, .. } if *level as usize >= tags.len());
        if let Some(tag) = tags.iter().find(|tag| is_past_last(tag)) {
            return Err(Diagnostic::error(format!(
                "`{name}` has {} axes, so none can be tagged {tag}",
                tags.len()
            )));
        }
        array.axes = Some(tags);
    }
    Ok(result)
}

/// `text` without its `?` marks, and without the marked tags if there are more tags than axes.
fn without_spare_tags(text: &str, rank: Option<usize>) -> String {
    let has_spare = rank.is_some_and(|rank| text.split(',').count() > rank);
    let tags = text.split(',').map(str::trim).filter(|tag| !(has_spare && tag.ends_with('?')));
    tags.map(|tag| tag.trim_end_matches('?')).collect::<Vec<_>>().join(",")
}

/// The tags in the order of the axes, with commas between them.
fn by_position(array: &Variable, given: &[String]) -> Result<String> {
    let named = |entry: &str| {
        let (axis, tag) = entry.split_once(':').filter(|(axis, _)| axis.trim() != "stride")?;
        Some((Name::new(axis.trim()), tag.to_string()))
    };
    let text = given.join(",");
    let Some(entries) = text.split(',').map(named).collect::<Option<Vec<_>>>() else {
        return Ok(text);
    };
    let names = array.axis_names.as_deref().unwrap_or_default();
    let mut tags = vec!["c".to_string(); names.len()];
    for (axis, tag) in entries {
        let position = names.iter().position(|&name| name == axis);
        let what = format!("axis of `{}`", array.name);
        tags[position.ok_or_else(|| Diagnostic::unknown(&what, &axis, names.iter().copied()))?] =
            tag;
    }
    Ok(tags.join(","))
}

/// The options of [`set_array_axis_names`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SetArrayAxisNames {
    /// The arrays.
    pub ary_names: Names,
    /// A name for each axis.
    pub dim_names: Names,
}

/// Names the axes of arrays. Later steps name their loops after them.
pub fn set_array_axis_names(kernel: &Kernel, step: &SetArrayAxisNames) -> Result<Kernel> {
    let mut result = kernel.clone();
    for &name in step.ary_names.iter() {
        let (array, given) = (array_mut(&mut result, name)?, step.dim_names.len());
        if let Some(rank) = array.rank().filter(|&rank| rank != given) {
            let message = format!("`{name}` has {rank} axes, but {given} names are given");
            return Err(Diagnostic::new(ErrorKind::Value, message));
        }
        array.axis_names = Some(step.dim_names.to_vec());
    }
    Ok(result)
}
