//! The fields of arguments and temporaries.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use warpwright_ir::{
    AddressSpace, ArrayKind, Diagnostic, Expr, Name, Offset, Order, Role, Shape, Temporary,
    Variable,
};

use super::Fields;
use super::layout::{
    from_dim_tags, from_shape, set_dim_tags, to_axis_exprs, to_offset, to_order, to_shape,
    to_strides,
};
use crate::convert::{
    Object, auto, from_expr, from_exprs, from_host_array, from_loopy_type, from_name_set,
    from_names, from_tags, is_auto, object, optional, or_none, to_host_array, to_name, to_names,
    to_open_type, to_tags,
};
use crate::error::{Result, value_error};
use crate::imports::imported;

/// The spaces, at their numbers in Python's `AddressSpace`.
const SPACES: [AddressSpace; 3] =
    [AddressSpace::Private, AddressSpace::Local, AddressSpace::Global];

/// What a value argument is taken to be near, if the user does not say.
const TYPICAL_VALUE: i64 = 1000;

/// A variable of the sort `kind`, with no field set.
pub fn blank(kind: &str) -> Option<Variable> {
    let name = Name::new(kind);
    let array = |kind| Variable {
        role: Role::Array { kind, is_input: None, is_output: None, part_of: None },
        ..Variable::array(name, None, Shape::Unknown)
    };
    Some(match kind {
        "value" => Variable::value(name, None),
        "array" => array(ArrayKind::Buffer),
        "constant" => array(ArrayKind::Constant),
        "image" => array(ArrayKind::Image),
        "temporary" => Variable::temporary(name, None, Shape::Auto, None),
        _ => return None,
    })
}

impl Fields for Variable {
    fn get<'py>(&self, py: Python<'py>, name: &str) -> Result<Option<Object<'py>>> {
        Ok(Some(match (name, &self.role) {
            ("name", _) => object(py, self.name.as_str())?,
            ("dtype", _) => or_none(py, self.dtype, |ty| from_loopy_type(py, ty))?,
            ("tags", _) => from_tags(py, &self.tags)?,
            ("_supporting", _) => {
                let names: Vec<_> = self.exprs().map(Expr::names).collect();
                from_name_set(py, names.iter().flatten())?
            }
            ("approximately", Role::Value { approximately }) => {
                object(py, approximately.unwrap_or(TYPICAL_VALUE))?
            }
            ("is_input", Role::Value { .. }) => object(py, true)?,
            ("is_output", Role::Value { .. }) => object(py, false)?,
            (_, Role::Value { .. }) => return Ok(None),
            ("is_input", Role::Array { is_input, .. }) => object(py, is_input)?,
            ("is_output", Role::Array { is_output, .. }) => object(py, is_output)?,
            ("shape", _) => from_shape(py, &self.shape)?,
            ("dim_tags", _) => from_dim_tags(py, self)?,
            ("dim_names", _) => {
                or_none(py, self.axis_names.clone(), |names| from_names(py, names))?
            }
            ("order", _) => object(py, if self.order == Order::F { "F" } else { "C" })?,
            ("offset", _) => match &self.offset {
                Offset::At(offset) => from_expr(py, offset)?,
                Offset::Auto => auto(py)?,
            },
            ("address_space", _) => from_space(py, self.space)?,
            ("alignment", _) => object(py, self.alignment)?,
            ("for_atomic", _) => object(py, self.for_atomic)?,
            ("nbytes", _) => {
                let size = self.require_type()?.size().unwrap_or_default() as i64;
                from_expr(py, &(Expr::Int(size) * self.storage_size()?))?
            }
            (_, Role::Temporary(temporary)) => return get_temporary(py, self, temporary, name),
            _ => return Ok(None),
        }))
    }

    fn set(&mut self, name: &str, value: &Object<'_>) -> Result<bool> {
        let truth = || optional(value, |truth| Ok(truth.is_truthy()?));
        match (name, &mut self.role) {
            ("name", _) => self.name = to_name(value)?,
            ("dtype", _) => {
                self.dtype = to_open_type(value)?;
                self.for_atomic |=
                    value.is_instance(imported!(value.py(), "warpwright.types", "AtomicType")?)?;
            }
            ("tags", _) => self.tags = to_tags(value)?,
            ("approximately", Role::Value { approximately }) => {
                *approximately =
                    value.extract::<Option<i64>>()?.filter(|&near| near != TYPICAL_VALUE);
            }
            ("is_input" | "is_output", Role::Value { .. }) => {
                if truth()?.is_some_and(|truth| truth != (name == "is_input")) {
                    return Err(value_error(format!(
                        "a ValueArg cannot have `{name}={value}`: it is passed by value"
                    )));
                }
            }
            (_, Role::Value { .. }) => return Ok(false),
            ("is_input", Role::Array { is_input, .. }) => *is_input = truth()?,
            ("is_output", Role::Array { is_output, .. }) => *is_output = truth()?,
            ("shape", _) => self.shape = to_shape(value)?,
            ("dim_tags" | "strides", _) => {}
            ("dim_names", _) => self.axis_names = optional(value, to_names)?,
            ("order", _) => self.order = to_order(value)?,
            ("offset", _) => self.offset = to_offset(value)?,
            ("address_space", _) => self.space = to_space(value)?,
            ("alignment", _) => self.alignment = value.extract()?,
            ("for_atomic", _) => self.for_atomic = value.is_truthy()?,
            (_, Role::Temporary(temporary)) => return set_temporary(temporary, name, value),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn settle(&mut self, changes: &Bound<'_, PyDict>) -> Result<()> {
        let py = changes.py();
        adopt_initializer(self)?;
        let strides = changes.get_item(intern!(py, "strides"))?.filter(|given| !given.is_none());
        match (changes.get_item(intern!(py, "dim_tags"))?, strides) {
            (Some(tags), Some(_)) if !tags.is_none() => {
                return Err(value_error(format!(
                    "`{}` is given both `strides` and `dim_tags`",
                    self.name
                )));
            }
            (_, Some(strides)) => self.axes = to_strides(&strides)?,
            (Some(tags), None) => set_dim_tags(self, &tags)?,
            (None, None) => {}
        }
        check_ranks(self)
    }
}

fn get_temporary<'py>(
    py: Python<'py>,
    variable: &Variable,
    temporary: &Temporary,
    name: &str,
) -> Result<Option<Object<'py>>> {
    let exprs = |exprs: Option<Vec<Expr>>| or_none(py, exprs, |exprs| from_exprs(py, &exprs));
    Ok(Some(match name {
        "base_indices" => {
            let zeros = || variable.shape.axes().map(|axes| vec![Expr::Int(0); axes.len()]);
            exprs(temporary.base_indices.clone().or_else(zeros))?
        }
        "storage_shape" => exprs(temporary.storage_shape.clone())?,
        "base_storage" => object(py, temporary.base_storage.map(Name::as_str))?,
        "initializer" => {
            or_none(py, temporary.initializer.as_ref(), |array| from_host_array(py, array))?
        }
        "read_only" => object(py, temporary.read_only)?,
        _ => return Ok(None),
    }))
}

fn set_temporary(temporary: &mut Temporary, name: &str, value: &Object<'_>) -> Result<bool> {
    match name {
        "base_indices" => temporary.base_indices = to_axis_exprs(value)?,
        "storage_shape" => temporary.storage_shape = to_axis_exprs(value)?,
        "base_storage" => temporary.base_storage = optional(value, to_name)?,
        "initializer" => temporary.initializer = optional(value, to_host_array)?.map(Into::into),
        "read_only" => temporary.read_only = value.is_truthy()?,
        _ => return Ok(false),
    }
    Ok(true)
}

/// The `AddressSpace`, or `auto`.
pub fn from_space(py: Python<'_>, space: Option<AddressSpace>) -> Result<Object<'_>> {
    match SPACES.iter().position(|&known| Some(known) == space) {
        Some(number) => {
            Ok(imported!(py, "warpwright.kernel.data", "AddressSpace")?.call1((number,))?)
        }
        None => auto(py),
    }
}

fn to_space(value: &Object<'_>) -> Result<Option<AddressSpace>> {
    if value.is_none() || is_auto(value)? {
        return Ok(None);
    }
    let space = value.extract::<usize>().ok().and_then(|number| SPACES.get(number));
    space
        .map(|&space| Some(space))
        .ok_or_else(|| value_error(format!("{value} is not an AddressSpace")))
}

/// Takes the type and shape that are not given from the initial values, which must fit those that are.
fn adopt_initializer(variable: &mut Variable) -> Result<()> {
    let Some(values) = variable.as_temporary().and_then(|own| own.initializer.clone()) else {
        return Ok(());
    };
    let shape = Shape::of(values.shape.iter().map(|&length| Expr::Int(length as i64)));
    if variable.shape.axes().is_none() {
        variable.shape = shape.clone();
    }
    let differing = if *variable.dtype.get_or_insert(values.dtype) != values.dtype {
        "dtype"
    } else if variable.shape != shape {
        "shape"
    } else {
        return Ok(());
    };
    let message =
        format!("the {differing} of `{}` differs from that of its initializer", variable.name);
    Err(Diagnostic::error(message).help(format!("leave `{differing}` out")).into())
}

/// Refuses lists that do not have one entry for each axis.
fn check_ranks(variable: &Variable) -> Result<()> {
    let Some(rank) = variable.rank() else { return Ok(()) };
    let temporary = variable.as_temporary();
    let lengths = [
        ("strides or dim_tags", variable.axes.as_ref().map(Vec::len)),
        ("dim_names", variable.axis_names.as_ref().map(Vec::len)),
        ("base_indices", temporary.and_then(|own| own.base_indices.as_ref()).map(Vec::len)),
        ("storage_shape", temporary.and_then(|own| own.storage_shape.as_ref()).map(Vec::len)),
    ];
    match lengths.into_iter().find(|(_, length)| length.is_some_and(|length| length != rank)) {
        Some((field, Some(length))) => Err(value_error(format!(
            "`{}` has {rank} axes, but {length} entries in its {field}",
            variable.name
        ))),
        _ => Ok(()),
    }
}
