//! The fields that say how an array lies in memory.

use pyo3::prelude::*;
use pyo3::types::{PyList, PyString, PyTuple};
use warpwright_front::{parse_axis_tags, parse_exprs, parse_shape};
use warpwright_ir::{AxisLayout, AxisTag, Expr, Offset, Order, Shape, Variable};

use crate::convert::{
    Object, auto, from_expr, from_python, is_auto, map_items, object, optional, or_none, to_expr,
    to_name, tuple,
};
use crate::error::{Result, value_error};
use crate::imports::imported;

const ARRAY: &str = "warpwright.kernel.array";

/// Reads `None`, `auto`, a text, one length or a tuple of lengths.
pub fn to_shape(value: &Object<'_>) -> Result<Shape> {
    if value.is_none() {
        Ok(Shape::Unknown)
    } else if let Ok(text) = value.cast::<PyString>() {
        Ok(parse_shape(text.to_str()?)?)
    } else if is_auto(value)? {
        Ok(Shape::Auto)
    } else {
        map_items(&as_tuple(value)?, |length| optional(length, to_size)).map(Shape::Known)
    }
}

/// `None`, `auto` or a tuple.
pub fn from_shape<'py>(py: Python<'py>, shape: &Shape) -> Result<Object<'py>> {
    match shape {
        Shape::Unknown => object(py, py.None()),
        Shape::Auto => auto(py),
        Shape::Known(axes) => tuple(
            py,
            axes.iter().map(|length| or_none(py, length.as_ref(), |known| from_expr(py, known))),
        ),
    }
}

/// Reads one expression for each axis, unless it is `None` or `auto`.
pub fn to_axis_exprs(value: &Object<'_>) -> Result<Option<Vec<Expr>>> {
    if value.is_none() || is_auto(value)? {
        Ok(None)
    } else if let Ok(text) = value.cast::<PyString>() {
        Ok(Some(parse_exprs(text.to_str()?)?))
    } else {
        map_items(&as_tuple(value)?, to_size).map(Some)
    }
}

/// Reads a length or a stride, in which the type of a numpy integer has no meaning.
fn to_size(value: &Object<'_>) -> Result<Expr> {
    to_expr(value).map(|size| size.as_int().map_or(size, Expr::Int))
}

fn as_tuple<'py>(value: &Object<'py>) -> Result<Object<'py>> {
    let is_sequence = value.is_instance_of::<PyTuple>() || value.is_instance_of::<PyList>();
    if is_sequence { Ok(value.clone()) } else { object(value.py(), (value,)) }
}

/// Reads `"C"` or `"F"`; `None` is C.
pub fn to_order(value: &Object<'_>) -> Result<Order> {
    match optional(value, to_name)?.as_deref() {
        None | Some("C" | "c") => Ok(Order::C),
        Some("F" | "f") => Ok(Order::F),
        Some(other) => Err(value_error(format!("an order is 'C' or 'F', not '{other}'"))),
    }
}

/// Reads `auto` or an expression; `None` is zero.
pub fn to_offset(value: &Object<'_>) -> Result<Offset> {
    if is_auto(value)? {
        return Ok(Offset::Auto);
    }
    Ok(Offset::At(optional(value, to_expr)?.unwrap_or(Expr::Int(0))))
}

/// Reads `strides`, in which `auto` takes an axis's stride from the caller's array.
pub fn to_strides(value: &Object<'_>) -> Result<Option<Vec<AxisTag>>> {
    if !value.is_instance_of::<PyTuple>() && !value.is_instance_of::<PyList>() {
        let strides = to_axis_exprs(value)?;
        return Ok(strides.map(|strides| strides.into_iter().map(AxisTag::Stride).collect()));
    }
    let stride = |stride: &Object<'_>| {
        Ok(if is_auto(stride)? { AxisTag::AutoStride } else { AxisTag::Stride(to_size(stride)?) })
    };
    map_items(value, stride).map(Some)
}

/// Sets the axes from `dim_tags`: a text, or a list of texts and tag objects.
pub fn set_dim_tags(variable: &mut Variable, value: &Object<'_>) -> Result<()> {
    variable.axes = None;
    if value.is_none() {
        return Ok(());
    }
    let is_text = value.is_instance_of::<PyString>();
    let text =
        if is_text { value.extract()? } else { from_python::<Vec<String>>(value)?.join(",") };
    let dense = variable.clone();
    let rank = variable.rank();
    variable.axes = Some(if text.is_empty() { Vec::new() } else { parse_axis_tags(&text, rank)? });
    // The tags read from a dense array are strides; handed back, they leave it dense.
    if !is_text
        && rank.is_some()
        && dense.layout().is_ok_and(|own| variable.layout().ok() == Some(own))
    {
        variable.axes = None;
    }
    Ok(())
}

/// A tuple of tag objects, with strides where they are known; `None` if the rank is not known.
pub fn from_dim_tags<'py>(py: Python<'py>, variable: &Variable) -> Result<Object<'py>> {
    if variable.rank().is_none() {
        return object(py, py.None());
    }
    let layout = variable.layout().unwrap_or_default();
    let lanes = layout.iter().find_map(|step| match step {
        AxisLayout::Vector(lanes) => Some(i64::from(lanes.next_power_of_two())),
        _ => None,
    });
    let fixed = imported!(py, ARRAY, "FixedStrideArrayDimTag")?;
    let convert = |(axis, tag): (usize, AxisTag)| -> Result<_> {
        Ok(match (tag, layout.get(axis)) {
            (AxisTag::Nested { level, .. }, Some(AxisLayout::Stride(stride))) => {
                let stride = stride.clone().floor_div(Expr::Int(lanes.unwrap_or(1)));
                fixed.call1((from_expr(py, &stride)?, 0, level))?
            }
            (AxisTag::Nested { level, pad_to }, _) => {
                let pad_to = or_none(py, pad_to, |multiple| from_expr(py, &multiple))?;
                imported!(py, ARRAY, "ComputedStrideArrayDimTag")?.call1((level, pad_to))?
            }
            (AxisTag::Stride(stride), _) => fixed.call1((from_expr(py, &stride)?,))?,
            (AxisTag::AutoStride, _) => fixed.call1((auto(py)?,))?,
            (AxisTag::Separate, _) => imported!(py, ARRAY, "SeparateArrayArrayDimTag")?.call0()?,
            (AxisTag::Vector, _) => imported!(py, ARRAY, "VectorArrayDimTag")?.call0()?,
        })
    };
    tuple(py, variable.axis_tags().into_iter().enumerate().map(convert))
}
