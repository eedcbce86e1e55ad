//! `add_padding` and its kin: gaps between the rows of an array.

use serde::{Deserialize, Serialize};
use warpwright_ir::{
    AddressSpace, AxisLayout, AxisTag, Diagnostic, ErrorKind, Expr, Kernel, LoopTag, Name, Order,
    Result, Type, Variable,
};

use super::array_mut;
use super::reindex::check_axis;

/// The options of [`add_padding`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AddPadding {
    /// The array.
    pub variable: Name,
    /// The axis.
    pub axis: usize,
    /// What its stride in elements, and so also in bytes, becomes a multiple of.
    pub align_bytes: i64,
}

/// Rounds the stride of an axis up. The axes that step over it grow to match.
pub fn add_padding(kernel: &Kernel, step: &AddPadding) -> Result<Kernel> {
    let mut result = kernel.clone();
    let array = array_mut(&mut result, step.variable)?;
    let multiple = positive(step.align_bytes)?;
    let padded = rounded_up(stride_of(array, step.axis)?, multiple);
    let mut tags = array.axis_tags();
    let level_of =
        |tag: &AxisTag| if let AxisTag::Nested { level, .. } = tag { Some(*level) } else { None };
    let mut nested: Vec<usize> =
        (0..tags.len()).filter(|&axis| level_of(&tags[axis]).is_some()).collect();
    nested.sort_by_key(|&axis| level_of(&tags[axis]));
    match nested.iter().position(|&axis| axis == step.axis) {
        Some(rank @ 1..)
            if matches!(tags[nested[rank - 1]], AxisTag::Nested { pad_to: None, .. }) =>
        {
            let level = level_of(&tags[nested[rank - 1]]).unwrap_or(0);
            tags[nested[rank - 1]] = AxisTag::Nested { level, pad_to: Some(multiple.into()) };
        }
        Some(rank) => {
            let mut stride = padded;
            for &axis in &nested[rank..] {
                let length = array.stored_length(axis).cloned().unwrap_or(Expr::Int(1));
                let pad_to = if let AxisTag::Nested { pad_to, .. } = &tags[axis] {
                    pad_to.clone()
                } else {
                    None
                };
                tags[axis] = AxisTag::Stride(stride.clone());
                stride = rounded_up(stride * length, pad_to.unwrap_or(Expr::Int(1)));
            }
        }
        None => {
            check_outermost(array, step.axis)?;
            tags[step.axis] = AxisTag::Stride(padded);
        }
    }
    array.axes = Some(tags);
    Ok(result)
}

/// The least number of steps along `axis` after which padding to a multiple of `align_bytes`
/// elements wastes at most the share `allowed_waste`.
pub fn find_padding_multiple(
    array: &Variable,
    axis: usize,
    align_bytes: i64,
    allowed_waste: f64,
) -> Result<i64> {
    let multiple = i128::from(positive(align_bytes)?);
    let stride =
        stride_of(array, axis)?.as_int().filter(|&stride| stride > 0).ok_or_else(|| {
            let message =
                format!("axis {axis} of `{}` needs a constant positive stride", array.name);
            Diagnostic::new(ErrorKind::NotStatic, message).help("use `fix_parameters` first")
        })?;
    let is_thrifty = |&steps: &i64| {
        let used = i128::from(steps) * i128::from(stride);
        (-used).rem_euclid(multiple) as f64 <= allowed_waste * used as f64
    };
    Ok((1..align_bytes).find(is_thrifty).unwrap_or(align_bytes))
}

/// The options of [`add_padding_to_avoid_bank_conflicts`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AddPaddingToAvoidBankConflicts {
    /// The size of local memory.
    pub max_nbytes: Option<i64>,
}

/// Gives the rows of local arrays an odd length, so that a column lies in different memory banks.
/// Arrays are padded in order while all fit.
pub fn add_padding_to_avoid_bank_conflicts(
    kernel: &Kernel,
    step: &AddPaddingToAvoidBankConflicts,
) -> Result<Kernel> {
    let writers = kernel.writers();
    let is_lane =
        |name| matches!(kernel.loop_tag(name), Some(LoopTag::Lane(_) | LoopTag::AutoLane));
    let is_local = |array: &Variable| {
        let mut stores = writers
            .get(&array.name)
            .into_iter()
            .flatten()
            .flat_map(|&at| kernel.statements[at].assignees());
        array.space.map_or_else(
            || stores.any(|to| to.names().iter().any(is_lane)),
            |space| space == AddressSpace::Local,
        )
    };
    let bytes = |array: &Variable| {
        let element = array.dtype.and_then(Type::size).unwrap_or(size_of::<f64>());
        array
            .storage_size()
            .ok()
            .and_then(|size| size.as_int())
            .unwrap_or(0)
            .saturating_mul(element as i64)
    };
    let mut result = kernel.clone();
    let local = || kernel.temporaries.iter().filter(|array| is_local(array));
    let mut room = local()
        .fold(step.max_nbytes.unwrap_or(i64::MAX), |room, array| room.saturating_sub(bytes(array)));
    for (array, padded) in local().filter_map(|array| Some((array, with_odd_rows(array)?))) {
        if bytes(&padded) - bytes(array) <= room {
            room -= bytes(&padded) - bytes(array);
            result.temporaries.insert(padded);
        }
    }
    Ok(result)
}

/// `array` with one more element in each row, if it is dense and its rows have an even length.
fn with_odd_rows(array: &Variable) -> Option<Variable> {
    let mut lengths = array.shape.lengths().filter(|lengths| lengths.len() > 1)?;
    let row = if array.order == Order::C { lengths.len() - 1 } else { 0 };
    let is_dense = array.axis_tags() == AxisTag::dense(lengths.len(), array.order);
    lengths[row] = (lengths[row].as_int().filter(|length| is_dense && length % 2 == 0)? + 1).into();
    let mut padded = array.clone();
    padded.as_temporary_mut()?.storage_shape.get_or_insert(lengths);
    Some(padded)
}

/// The stride of `axis`, in whole vectors if the array has a `vec` axis.
fn stride_of(array: &Variable, axis: usize) -> Result<Expr> {
    check_axis(array, axis)?;
    let mut flat = array.clone();
    let without_lanes = |tag| if tag == AxisTag::Vector { AxisTag::Separate } else { tag };
    flat.axes = Some(array.axis_tags().into_iter().map(without_lanes).collect());
    match flat.layout()?.swap_remove(axis) {
        AxisLayout::Stride(stride) => Ok(stride),
        _ => {
            Err(Diagnostic::error(format!("axis {axis} of `{}` has no stride to pad", array.name)))
        }
    }
}

/// Refuses an axis with a given stride if another one may step over it, and would not grow with it.
fn check_outermost(array: &Variable, axis: usize) -> Result<()> {
    let own = stride_of(array, axis)?;
    for other in (0..array.axis_tags().len()).filter(|&other| other != axis) {
        let Ok(stride) = stride_of(array, other) else { continue };
        if stride != Expr::Int(1)
            && (own.clone() - stride).simplified_index().as_int().is_none_or(|lead| lead < 0)
        {
            return Err(Diagnostic::error(format!(
                "padding axis {axis} of `{}` may make it overlap axis {other}, whose stride is given",
                array.name
            ))
            .help("set all the strides with `tag_array_axes`"));
        }
    }
    Ok(())
}

fn rounded_up(value: Expr, multiple: impl Into<Expr>) -> Expr {
    let multiple = multiple.into();
    (value + multiple.clone() - Expr::Int(1)).floor_div(multiple.clone()) * multiple
}

fn positive(align_bytes: i64) -> Result<i64> {
    let refusal = || {
        Diagnostic::new(
            ErrorKind::Value,
            format!("`align_bytes` must be positive, not {align_bytes}"),
        )
    };
    (align_bytes > 0).then_some(align_bytes).ok_or_else(refusal)
}
