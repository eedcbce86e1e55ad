//! `concatenate_arrays`: several arrays, end to end in one.

use serde::{Deserialize, Serialize};
use warpwright_ir::{
    AxisTag, Callables, Diagnostic, Expr, Kernel, Name, NameMap, Result, Role, Shape, Temporary,
    Variable, infer_kernel_types,
};

use super::new_or_given;
use super::reindex::{check_axis, check_reshapable, from_start, reindex};
use crate::names::{check_unused, check_visible};
use crate::options::Names;

/// The options of [`concatenate_arrays`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConcatenateArrays {
    /// The arrays, in order: all temporaries, or all arguments.
    pub array_names: Names,
    /// The new array's name; by default `concatenated_array`.
    pub new_name: Option<Name>,
    /// The axis along which they are joined.
    #[serde(default)]
    pub axis_nr: usize,
}

/// Replaces arrays by one dense array. They must agree in type, address space and their other axes.
pub fn concatenate_arrays(
    kernel: &Kernel,
    callables: &Callables,
    step: &ConcatenateArrays,
) -> Result<Kernel> {
    let (names, axis) = (step.array_names.to_set(), step.axis_nr);
    let name = new_or_given(kernel, step.new_name, "concatenated_array");
    check_unused(kernel, name)?;
    if names.is_empty() || names.len() < step.array_names.len() {
        return Err(Diagnostic::error(
            "`array_names` must name at least one array, and each only once",
        ));
    }
    let typed = infer_kernel_types(kernel, callables)?;
    let parts = step.array_names.iter().map(|&name| typed.find_variable(name));
    let parts = parts.collect::<Result<Vec<_>>>()?;
    let mut lengths = lengths_of(parts[0], axis)?;
    let (mut starts, mut end) = (NameMap::default(), Expr::Int(0));
    for part in &parts {
        let own = lengths_of(part, axis)?;
        lengths[axis] = own[axis].clone();
        check_alike(parts[0], part, own == lengths)?;
        starts.insert(part.name, end.clone());
        end = (end + own[axis].clone()).simplified_index();
    }
    lengths[axis] = end;

    let mut result = reindex(kernel, &names, |array, indices, site| {
        check_visible(site, [name])?;
        let index = |(at, index)| {
            from_start(array, at, index)
                + if at == axis { starts[&array.name].clone() } else { 0.into() }
        };
        Ok((name, indices.iter().enumerate().map(index).collect()))
    })?;
    let mut joined =
        Variable { name, shape: Shape::of(lengths), role: joined_role(&parts), ..parts[0].clone() };
    joined.for_atomic = parts.iter().any(|part| part.for_atomic);
    joined.axes.take_if(|tags| tags.iter().any(|tag| matches!(tag, AxisTag::Stride(_))));
    let list =
        if joined.as_temporary().is_some() { &mut result.temporaries } else { &mut result.args };
    let kept =
        list.iter().filter(|other| other.name == parts[0].name || !names.contains(other.name));
    *list = kept
        .map(|other| if names.contains(other.name) { joined.clone().into() } else { other.clone() })
        .collect();
    Ok(result)
}

fn lengths_of(array: &Variable, axis: usize) -> Result<Vec<Expr>> {
    check_reshapable(array)?;
    check_axis(array, axis)?;
    let lengths = array.shape.lengths();
    let lengths = lengths
        .ok_or_else(|| Diagnostic::error(format!("the shape of `{}` is not known", array.name)))?;
    Ok(lengths.iter().map(Expr::simplified_index).collect())
}

fn check_alike(first: &Variable, other: &Variable, has_same_axes: bool) -> Result<()> {
    let is_aliased = other.base_storage().is_some();
    let difference = match () {
        () if first.rank() != other.rank() || !has_same_axes => "their other axes differ",
        () if first.dtype != other.dtype => "their types differ",
        () if first.space != other.space => "their address spaces differ",
        () if first.as_temporary().is_some() != other.as_temporary().is_some() => {
            "only one is an argument"
        }
        () if is_aliased => "one shares its storage",
        () => return Ok(()),
    };
    Err(Diagnostic::error(format!(
        "`{}` and `{}` cannot be joined: {difference}",
        first.name, other.name
    )))
}

/// An argument is an input if any part is, and likewise an output.
fn joined_role(parts: &[&Variable]) -> Role {
    match parts[0].role {
        Role::Array { kind, .. } => Role::Array {
            kind,
            is_input: Some(parts.iter().any(|part| part.is_input())),
            is_output: Some(parts.iter().any(|part| part.is_output())),
            part_of: None,
        },
        _ => Role::Temporary(Temporary::default()),
    }
}
