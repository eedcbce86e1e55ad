//! Types and numpy's dtypes.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString, PyType};
use warpwright_ir::{Field, HostArray, Name, Scalar, StructType, Type};

use super::{Object, dict, is_auto, map_entries, map_items, object, to_name};
use crate::error::{Result, type_error};
use crate::imports::imported;

const TYPES: &str = "warpwright.types";

/// Reads a `LoopyType`, or anything that `numpy.dtype` takes.
pub fn to_type(value: &Object<'_>) -> Result<Type> {
    let py = value.py();
    if let Some(scalar) = named_scalar(value)? {
        return Ok(scalar.into());
    }
    if value.is_instance(imported!(py, TYPES, "OpaqueType")?)? {
        return Ok(Type::Opaque(to_name(value)?));
    }
    if value.is_none() {
        return Err(type_error("expected a type, but got None"));
    }
    // numpy reads the `dtype` attribute of a `NumpyType`.
    let dtype = imported!(py, "numpy", "dtype")?.call1((value,))?;
    let size: usize = dtype.getattr(intern!(py, "itemsize"))?.extract()?;
    let kind: char = dtype.getattr(intern!(py, "kind"))?.extract()?;
    let scalar = match kind {
        // Each type of ml_dtypes has this kind.
        'V' => named_scalar(&dtype.getattr(intern!(py, "type"))?)?,
        _ => Scalar::ALL.into_iter().find(|&ty| (kind_of(ty), ty.size()) == (kind, size)),
    };
    match scalar {
        Some(scalar) if dtype.getattr(intern!(py, "isnative"))?.is_truthy()? => Ok(scalar.into()),
        None if !dtype.getattr("names")?.is_none() => to_composite(&dtype, size),
        _ => Err(type_error(format!(
            "the type `{dtype}` is not supported: kernels compute on bool, integers, float16, \
             bfloat16, float32, float64, complex64, complex128, and vectors and structs of them, in native byte order"
        ))),
    }
}

/// Like [`to_type`], but `None` and `auto` leave the type to inference.
pub fn to_open_type(value: &Object<'_>) -> Result<Option<Type>> {
    if value.is_none() || is_auto(value)? { Ok(None) } else { to_type(value).map(Some) }
}

/// The type that `"float32"`, `numpy.float32` or `float` names, found without numpy.
fn named_scalar(value: &Object<'_>) -> Result<Option<Scalar>> {
    let name = match (value.cast::<PyType>(), value.cast::<PyString>()) {
        (Ok(class), _) => class.name()?,
        (_, Ok(text)) => text.clone(),
        _ => return Ok(None),
    };
    Ok(Scalar::from_name(name.to_str()?))
}

fn kind_of(scalar: Scalar) -> char {
    match scalar {
        Scalar::Bool => 'b',
        Scalar::BFloat16 => 'V',
        _ if scalar.is_unsigned() => 'u',
        _ if scalar.is_integer() => 'i',
        _ if scalar.is_float() => 'f',
        _ => 'c',
    }
}

/// Reads a dtype with fields: a short vector as pyopencl lays it out, or else a struct.
fn to_composite(dtype: &Object<'_>, size: usize) -> Result<Type> {
    let layout = dtype.getattr("fields")?;
    let mut fields: Vec<Field> = map_items(&dtype.getattr("names")?, |name| {
        let entry = layout.get_item(name)?;
        let (ty, offset) = (to_type(&entry.get_item(0)?)?, entry.get_item(1)?.extract()?);
        Ok(Field { name: to_name(name)?, ty, offset })
    })?;
    fields.sort_by_key(|field| field.offset);
    let overlaps =
        |pair: &&[Field]| pair[0].offset + pair[0].ty.size().unwrap_or(0) > pair[1].offset;
    if let Some([first, second]) = fields.windows(2).find(overlaps) {
        return Err(type_error(format!(
            "the fields `{}` and `{}` overlap",
            first.name, second.name
        )));
    }
    let lanes =
        if fields.get(3).is_some_and(|last| &*last.name == "padding0") { 3 } else { fields.len() };
    if let Some(Field { ty: Type::Scalar(element), .. }) = fields.first()
        && matches!(lanes, 2 | 3 | 4 | 8 | 16)
        && from_type(dtype.py(), Type::Vector(*element, lanes as u8))?.eq(dtype)?
    {
        return Ok(Type::Vector(*element, lanes as u8));
    }
    let name = to_name(&imported!(dtype.py(), TYPES, "struct_name")?.call1((dtype,))?)?;
    Ok(Type::Struct(StructType { name, fields, size }.intern()))
}

/// The numpy dtype.
pub fn from_type(py: Python<'_>, ty: Type) -> Result<Object<'_>> {
    let description = match ty {
        Type::Scalar(Scalar::BFloat16) => {
            let missing = |_| type_error("numpy has no bfloat16 of its own: install ml_dtypes");
            py.import("ml_dtypes").map_err(missing)?.getattr("bfloat16")?
        }
        Type::Scalar(scalar) => object(py, scalar.name())?,
        Type::Vector(element, lanes) => {
            return Ok(imported!(py, TYPES, "vector_dtype")?.call1((element.name(), lanes))?);
        }
        Type::Struct(StructType { fields, size, .. }) => {
            let names: Vec<_> = fields.iter().map(|field| field.name.as_str()).collect();
            let offsets: Vec<_> = fields.iter().map(|field| field.offset).collect();
            let formats: Result<Vec<_>> =
                fields.iter().map(|field| from_type(py, field.ty)).collect();
            let entries = [
                ("names", object(py, names)?),
                ("formats", object(py, formats?)?),
                ("offsets", object(py, offsets)?),
                ("itemsize", object(py, size)?),
            ];
            dict(py, entries)?
        }
        Type::Opaque(name) => {
            return Err(type_error(format!("the opaque type `{name}` has no numpy dtype")));
        }
    };
    Ok(imported!(py, "numpy", "dtype")?.call1((description,))?)
}

/// The `LoopyType`.
pub fn from_loopy_type(py: Python<'_>, ty: Type) -> Result<Object<'_>> {
    Ok(match ty {
        Type::Opaque(name) => imported!(py, TYPES, "OpaqueType")?.call1((name.as_str(),))?,
        _ => imported!(py, TYPES, "NumpyType")?.call1((from_type(py, ty)?,))?,
    })
}

/// Copies a numpy array.
pub fn to_host_array(value: &Object<'_>) -> Result<HostArray> {
    let array = imported!(value.py(), "numpy", "asarray")?.call1((value,))?;
    Ok(HostArray {
        dtype: to_type(&array.getattr("dtype")?)?,
        shape: array.getattr("shape")?.extract()?,
        bytes: array.call_method0("tobytes")?.extract()?,
    })
}

/// A read-only numpy array.
pub fn from_host_array<'py>(py: Python<'py>, array: &HostArray) -> Result<Object<'py>> {
    let contents = (PyBytes::new(py, &array.bytes), from_type(py, array.dtype)?);
    let flat = imported!(py, "numpy", "frombuffer")?.call1(contents)?;
    Ok(flat.call_method1("reshape", (&array.shape,))?)
}

/// Reads a mapping from names to arrays or numbers.
pub fn to_host_arrays<C: FromIterator<(Name, HostArray)>>(given: &Object<'_>) -> Result<C> {
    map_entries(given, |name, value| Ok((to_name(name)?, to_host_array(value)?)))
}
