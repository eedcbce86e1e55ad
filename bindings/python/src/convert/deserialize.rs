//! Reads serde types from Python values, as if those had been written in a kernel file.

use std::fmt;

use pyo3::prelude::*;
use pyo3::types::{
    PyBool, PyDict, PyFloat, PyFrozenSet, PyInt, PyList, PySet, PyString, PyTuple, PyType,
};
use serde::Serialize;
use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use warpwright_ir::{Tag, Type};

use super::{Object, is_auto, map_entries, map_items, to_expr, to_tag, to_type};
use crate::error::{Error, Result, type_error, value_error};
use crate::foreign::with_listed_objects;
use crate::imports::{imported, is_imported};
use crate::record::{Model, Record};

/// Reading stops with this much stack left.
const STACK_RESERVE: usize = 4 << 20;

/// Reads a `T` from `value`.
pub fn from_python<T: DeserializeOwned>(value: &Object<'_>) -> Result<T> {
    let (read, _) = with_listed_objects(Vec::new(), || T::deserialize(Source::new(value.clone())));
    read.map_err(|failure| failure.into_error(""))
}

/// Reads the variant `name` of the enum `T`, whose fields are the keywords that are not `None`.
pub fn from_keywords<T: DeserializeOwned>(name: &str, keywords: &Bound<'_, PyDict>) -> Result<T> {
    let fields = Source { value: keywords.clone().into_any(), key: None, skips_none: true };
    let variant = MapAccessDeserializer::new(MapDeserializer::new(std::iter::once((name, fields))));
    let (read, _) = with_listed_objects(Vec::new(), || T::deserialize(variant));
    read.map_err(|failure| failure.into_error(&format!("{name}: ")))
}

/// A value to be read.
struct Source<'py> {
    value: Object<'py>,
    /// The dictionary key that it stands under, for messages.
    key: Option<Object<'py>>,
    skips_none: bool,
}

/// A value in serde's terms.
enum Form<'py> {
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Bound<'py, PyString>),
    List(Vec<Source<'py>>),
    Map(Vec<(Source<'py>, Source<'py>)>),
    /// What `Serialize` gives for one of our own types.
    Derived(serde_json::Value),
}

#[derive(Debug)]
enum Failure {
    Raised(Error),
    WrongType(String),
    WrongValue(String),
}

impl<'py> Source<'py> {
    fn new(value: Object<'py>) -> Source<'py> {
        Source { value, key: None, skips_none: false }
    }

    fn form(&self) -> Result<Form<'py>> {
        let value = &self.value;
        Ok(if let Ok(text) = value.cast::<PyString>() {
            Form::Text(text.clone())
        } else if value.is_none() {
            Form::None
        } else if let Ok(truth) = value.cast::<PyBool>() {
            Form::Bool(truth.is_true())
        } else if value.is_exact_instance_of::<PyInt>() {
            Form::Int(value.extract()?)
        } else if value.is_instance_of::<PyFloat>() {
            Form::Float(value.extract()?)
        } else if let Ok(entries) = value.cast::<PyDict>() {
            let given = entries.iter().filter(|(_, value)| !(self.skips_none && value.is_none()));
            Form::Map(given.map(|(key, value)| entry(key, value)).collect())
        } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
            list_form(value)?
        } else if value.is_instance_of::<PySet>() || value.is_instance_of::<PyFrozenSet>() {
            let mut items: Vec<Source> = map_items(value, |item| Ok(Source::new(item.clone())))?;
            items.sort_by_cached_key(|item| item.value.to_string());
            Form::List(items)
        } else {
            object_form(value)?
        })
    }

    fn visit<'de, V: Visitor<'de>>(
        self,
        visitor: V,
        is_enum: bool,
    ) -> std::result::Result<V::Value, Failure> {
        if stacker::remaining_stack().is_some_and(|bytes| bytes < STACK_RESERVE) {
            return Err(Failure::WrongValue(
                "a value is nested too deeply, or contains itself".into(),
            ));
        }
        let read = match self.form().map_err(Failure::Raised)? {
            Form::None => visitor.visit_unit(),
            Form::Bool(truth) => visitor.visit_bool(truth),
            Form::Int(number) => visitor.visit_i64(number),
            Form::Float(number) => visitor.visit_f64(number),
            Form::Text(text) => match text.to_str() {
                Ok(text) if is_enum => visitor.visit_enum(text.into_deserializer()),
                Ok(text) => visitor.visit_str(text),
                Err(raised) => Err(Failure::Raised(raised.into())),
            },
            Form::List(items) => SeqDeserializer::new(items.into_iter()).deserialize_any(visitor),
            Form::Map(entries) if is_enum => visitor
                .visit_enum(MapAccessDeserializer::new(MapDeserializer::new(entries.into_iter()))),
            Form::Map(entries) => visitor.visit_map(MapDeserializer::new(entries.into_iter())),
            Form::Derived(value) if is_enum => {
                value.deserialize_enum("", &[], visitor).map_err(de::Error::custom)
            }
            Form::Derived(value) => value.deserialize_any(visitor).map_err(de::Error::custom),
        };
        read.map_err(|failure| failure.under(self.key.as_ref()))
    }
}

fn entry<'py>(key: Object<'py>, value: Object<'py>) -> (Source<'py>, Source<'py>) {
    (Source::new(key.clone()), Source { value, key: Some(key), skips_none: false })
}

fn list_form<'py>(items: &Object<'py>) -> Result<Form<'py>> {
    map_items(items, |item| Ok(Source::new(item.clone()))).map(Form::List)
}

/// The form of a value that is none of Python's plain ones.
fn object_form<'py>(value: &Object<'py>) -> Result<Form<'py>> {
    let py = value.py();
    let text = |text: &str| Ok(Form::Text(PyString::new(py, text)));
    if is_auto(value)? {
        text("auto")
    } else if is_type(value)? {
        match to_type(value)? {
            Type::Scalar(scalar) => text(scalar.name()),
            ty => derived(&ty),
        }
    } else if let Some(plain) = value.getattr_opt(pyo3::intern!(py, "_as_option"))? {
        Source::new(plain.call0()?).form()
    } else if let Ok(record) = value.cast::<Record>() {
        match record.get().model() {
            Model::Unit(unit) => derived(unit),
            Model::Kernel(kernel) => derived(kernel),
            Model::Statement(statement) => derived(&statement.statement),
            Model::Variable(variable) => derived(variable),
            Model::Rule(_, rule) => derived(rule),
            Model::Options(options) => derived(options),
        }
    } else if value.hasattr("mapper_method")? || value.is_instance_of::<pyo3::types::PyComplex>() {
        text(&to_expr(value)?.to_string())
    } else if super::sets::is_islpy(value)? {
        Ok(Form::Text(value.str()?))
    } else if value.hasattr("tolist")? {
        Source::new(value.call_method0("tolist")?).form()
    } else if value.hasattr("items")? {
        map_entries(value, |key, value| Ok(entry(key.clone(), value.clone()))).map(Form::Map)
    } else if value.hasattr("__iter__")? {
        list_form(value)
    } else if value.hasattr("__index__")? {
        Ok(Form::Int(value.extract()?))
    } else {
        match to_tag(value)? {
            foreign @ Tag::Foreign(_) => derived(&foreign),
            word => text(&word.to_string()),
        }
    }
}

fn is_type(value: &Object<'_>) -> Result<bool> {
    let py = value.py();
    if let Ok(class) = value.cast::<PyType>() {
        return Ok(matches!(class.module()?.to_str()?, "numpy" | "builtins" | "ml_dtypes"));
    }
    Ok(value.is_instance(imported!(py, "warpwright.types", "LoopyType")?)?
        || is_imported(py, "numpy")? && value.is_instance(imported!(py, "numpy", "dtype")?)?)
}

fn derived<'py>(value: &impl Serialize) -> Result<Form<'py>> {
    serde_json::to_value(value).map(Form::Derived).map_err(|error| value_error(error.to_string()))
}

impl<'de> Deserializer<'de> for Source<'_> {
    type Error = Failure;

    fn deserialize_any<V: Visitor<'de>>(
        self,
        visitor: V,
    ) -> std::result::Result<V::Value, Failure> {
        self.visit(visitor, false)
    }

    fn deserialize_option<V: Visitor<'de>>(
        self,
        visitor: V,
    ) -> std::result::Result<V::Value, Failure> {
        if self.value.is_none() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> std::result::Result<V::Value, Failure> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> std::result::Result<V::Value, Failure> {
        self.visit(visitor, true)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}

impl<'de> IntoDeserializer<'de, Failure> for Source<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl Failure {
    fn under(self, key: Option<&Object<'_>>) -> Failure {
        match (self, key) {
            (Failure::WrongType(text), Some(key)) => Failure::WrongType(format!("`{key}`: {text}")),
            (Failure::WrongValue(text), Some(key)) => {
                Failure::WrongValue(format!("`{key}`: {text}"))
            }
            (failure, _) => failure,
        }
    }

    fn into_error(self, prefix: &str) -> Error {
        match self {
            Failure::Raised(error) => error,
            Failure::WrongType(text) => type_error(format!("{prefix}{text}")),
            Failure::WrongValue(text) => value_error(format!("{prefix}{text}")),
        }
    }
}

impl de::Error for Failure {
    fn custom<T: fmt::Display>(message: T) -> Failure {
        Failure::WrongValue(message.to_string())
    }

    fn invalid_type(found: de::Unexpected<'_>, wanted: &dyn de::Expected) -> Failure {
        Failure::WrongType(format!("expected {wanted}, but got {found}"))
    }

    fn unknown_field(field: &str, known: &'static [&'static str]) -> Failure {
        Failure::WrongType(format!(
            "there is no option `{field}`; the options are: {}",
            known.join(", ")
        ))
    }

    fn missing_field(field: &'static str) -> Failure {
        Failure::WrongType(format!("`{field}` must be given"))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Failure::Raised(error) => write!(f, "{error:?}"),
            Failure::WrongType(text) | Failure::WrongValue(text) => f.write_str(text),
        }
    }
}

impl std::error::Error for Failure {}
