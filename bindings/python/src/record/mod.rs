//! The object model: units, kernels, statements, variables, rules and options as Python objects.
//!
//! Each is a frozen [`Record`] that holds the compiler's own value, under a Python subclass that
//! names its fields. A field is converted when it is first read, so a script that never looks
//! inside a kernel never imports pymbolic or islpy.

mod identity;
mod kernel;
mod layout;
mod options;
mod schedule;
mod statement;
mod subject;
mod target;
mod unit;
mod variable;

use std::sync::{Arc, OnceLock};

use pyo3::exceptions::PyAttributeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyString, PyType};
use pyo3::{PyTypeInfo, intern};
use serde::{Deserialize, Serialize};
use warpwright_front::Draft;
use warpwright_ir::{Action, ArrayKind, Kernel, Name, Options, Role, Rule, Shared, Unit, Variable};

pub use kernel::{set_setting, to_priorities, to_slabs};
pub use layout::{to_offset, to_order};
pub use subject::{KernelArg, Subject, UnitArg};
pub use target::target_object;
pub use unit::to_callables;
pub use variable::from_space;

use crate::convert::Object;
use crate::error::{Result, expected, type_error};
use crate::guard::guarded;
use crate::imports::imported;

/// A value of the compiler's. Returned to Python, it becomes an instance of its class.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Model {
    Unit(Unit),
    Kernel(Kernel),
    Statement(Arc<Draft>),
    Variable(Shared<Variable>),
    Rule(Name, Rule),
    Options(Options),
}

/// The base of the classes that hold a [`Model`].
#[pyclass(frozen, subclass, module = "warpwright._core")]
pub struct Record {
    model: Model,
    hash: OnceLock<u64>,
}

/// A value that Python sees as named fields.
trait Fields: Clone {
    /// The field `name`, if there is one.
    fn get<'py>(&self, py: Python<'py>, name: &str) -> Result<Option<Object<'py>>>;

    /// Sets the field `name`, and says whether there is one.
    fn set(&mut self, name: &str, value: &Object<'_>) -> Result<bool>;

    /// Completes a change that depends on several fields.
    fn settle(&mut self, _changes: &Bound<'_, PyDict>) -> Result<()> {
        Ok(())
    }

    /// A copy with these fields changed. Errors call the value a `class`.
    fn with(&self, class: &Bound<'_, PyType>, changes: &Bound<'_, PyDict>) -> Result<Self> {
        let mut copy = self.clone();
        for (name, value) in changes {
            let name = name.cast::<PyString>().map_err(PyErr::from)?.to_str()?;
            if !copy.set(name, &value)? {
                return Err(type_error(format!("`{}` has no field `{name}`", class.name()?)));
            }
        }
        copy.settle(changes)?;
        Ok(copy)
    }
}

/// Adds the object model's base to the module.
pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Record>()?;
    module.add_function(wrap_pyfunction!(new_record, module)?)?;
    module.add_function(wrap_pyfunction!(identity::restore, module)?)
}

/// An instance of `class` that holds a new value of the sort `kind`, with the fields given.
#[pyfunction]
#[pyo3(signature = (class, kind, /, **fields))]
fn new_record<'py>(
    class: &Bound<'py, PyType>,
    kind: &str,
    fields: Option<Bound<'py, PyDict>>,
) -> PyResult<Object<'py>> {
    guarded(class.py(), || {
        let blank = match kind {
            "unit" => Model::Unit(Unit::default()),
            "kernel" => Model::Kernel(Kernel::new(Name::new("loopy_kernel"))),
            "options" => Model::Options(Options::default()),
            "rule" => Model::Rule(Name::new(kind), statement::blank_rule()),
            _ => (variable::blank(kind).map(|variable| Model::Variable(variable.into())))
                .or_else(|| statement::blank(kind).map(|draft| Model::Statement(draft.into())))
                .ok_or_else(|| type_error(format!("`{kind}` is not a sort of record")))?,
        };
        Ok(blank.with(class, fields)?.into_instance(class)?)
    })
}

#[pymethods]
impl Record {
    #[new]
    #[pyo3(signature = (source, /))]
    fn new(source: &Record) -> Record {
        Record { model: source.model.clone(), hash: OnceLock::new() }
    }

    /// A copy with the given fields changed.
    #[pyo3(signature = (**changes))]
    fn copy<'py>(
        this: &Bound<'py, Self>,
        changes: Option<Bound<'py, PyDict>>,
    ) -> PyResult<Object<'py>> {
        let class = this.get_type();
        guarded(this.py(), || Ok(this.get().model.with(&class, changes)?.into_instance(&class)?))
    }

    /// Converts a field, and keeps the result where later reads find it.
    fn __getattr__<'py>(this: &Bound<'py, Self>, name: &str) -> PyResult<Object<'py>> {
        let py = this.py();
        let Some(value) = guarded(py, || this.get().model.get(py, name))? else {
            let class = this.get_type().name()?;
            return Err(PyAttributeError::new_err(format!(
                "'{class}' object has no attribute '{name}'"
            )));
        };
        this.getattr(intern!(py, "__dict__"))?.set_item(name, &value)?;
        Ok(value)
    }

    fn __eq__(&self, py: Python<'_>, other: &Record) -> PyResult<bool> {
        guarded(py, || Ok(self.model == other.model))
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<u64> {
        guarded(py, || Ok(*self.hash.get_or_init(|| identity::quick_hash(&self.model))))
    }

    fn __str__(&self, py: Python<'_>) -> PyResult<String> {
        guarded(py, || Ok(self.model.text()))
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        guarded(this.py(), || identity::reduce(this))
    }

    /// Bytes that stand for this value, and are the same in every process.
    fn digest(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        guarded(py, || identity::digest(&self.model))
    }
}

impl Record {
    /// What it holds.
    pub fn model(&self) -> &Model {
        &self.model
    }
}

/// What `value` holds, if `pick` takes it; errors say that `wanted` was expected.
pub fn to_model<T>(
    value: &Object<'_>,
    wanted: &str,
    pick: impl FnOnce(&Model) -> Option<T>,
) -> Result<T> {
    let record = value.cast::<Record>().ok();
    record.and_then(|record| pick(record.get().model())).ok_or_else(|| expected(wanted, value))
}

/// Reads a statement.
pub fn to_draft(value: &Object<'_>) -> Result<Arc<Draft>> {
    to_model(value, "an instruction", |model| match model {
        Model::Statement(draft) => Some(Arc::clone(draft)),
        _ => None,
    })
}

/// Reads an argument or a temporary.
pub fn to_variable(value: &Object<'_>) -> Result<Shared<Variable>> {
    to_model(value, "an argument or a temporary", |model| match model {
        Model::Variable(variable) => Some(variable.clone()),
        _ => None,
    })
}

/// Reads a substitution rule.
pub fn to_rule(value: &Object<'_>) -> Result<(Name, Rule)> {
    to_model(value, "a substitution rule", |model| match model {
        Model::Rule(name, rule) => Some((*name, rule.clone())),
        _ => None,
    })
}

impl Model {
    fn get<'py>(&self, py: Python<'py>, name: &str) -> Result<Option<Object<'py>>> {
        match self {
            Model::Unit(unit) => unit.get(py, name),
            Model::Kernel(kernel) => kernel.get(py, name),
            Model::Statement(draft) => draft.get(py, name),
            Model::Variable(variable) => variable.get(py, name),
            Model::Rule(own, rule) => (*own, rule.clone()).get(py, name),
            Model::Options(options) => options.get(py, name),
        }
    }

    fn with(&self, class: &Bound<'_, PyType>, changes: Option<Bound<'_, PyDict>>) -> Result<Model> {
        let Some(changes) = &changes else { return Ok(self.clone()) };
        Ok(match self {
            Model::Unit(unit) => Model::Unit(unit.with(class, changes)?),
            Model::Kernel(kernel) => Model::Kernel(kernel.with(class, changes)?),
            Model::Statement(draft) => Model::Statement(draft.with(class, changes)?.into()),
            Model::Variable(variable) => Model::Variable(variable.with(class, changes)?.into()),
            Model::Rule(name, rule) => {
                let (name, rule) = (*name, rule.clone()).with(class, changes)?;
                Model::Rule(name, rule)
            }
            Model::Options(options) => Model::Options(options.with(class, changes)?),
        })
    }

    fn text(&self) -> String {
        match self {
            Model::Unit(unit) => unit.to_string(),
            Model::Kernel(kernel) => kernel.to_string(),
            Model::Statement(draft) => draft.statement.to_string(),
            Model::Variable(variable) => variable.to_string(),
            Model::Rule(name, rule) => rule.definition(*name),
            Model::Options(options) => format!("{options:?}"),
        }
    }

    fn class<'py>(&self, py: Python<'py>) -> PyResult<&'py Object<'py>> {
        const DATA: &str = "warpwright.kernel.data";
        const INSTRUCTION: &str = "warpwright.kernel.instruction";
        match self {
            Model::Unit(_) => imported!(py, "warpwright.translation_unit", "TranslationUnit"),
            Model::Kernel(_) => imported!(py, "warpwright.kernel", "LoopKernel"),
            Model::Statement(draft) => match draft.statement.action {
                Action::Assign { .. } => imported!(py, INSTRUCTION, "Assignment"),
                Action::Call { .. } => imported!(py, INSTRUCTION, "CallInstruction"),
                Action::Code(_) => imported!(py, INSTRUCTION, "CInstruction"),
                Action::Barrier { .. } => imported!(py, INSTRUCTION, "BarrierInstruction"),
                Action::Nop => imported!(py, INSTRUCTION, "NoOpInstruction"),
            },
            Model::Variable(variable) => match variable.role {
                Role::Value { .. } => imported!(py, DATA, "ValueArg"),
                Role::Array { kind: ArrayKind::Buffer, .. } => imported!(py, DATA, "ArrayArg"),
                Role::Array { kind: ArrayKind::Constant, .. } => imported!(py, DATA, "ConstantArg"),
                Role::Array { kind: ArrayKind::Image, .. } => imported!(py, DATA, "ImageArg"),
                Role::Temporary(_) => imported!(py, DATA, "TemporaryVariable"),
            },
            Model::Rule(..) => imported!(py, DATA, "SubstitutionRule"),
            Model::Options(_) => imported!(py, "warpwright.options", "Options"),
        }
    }

    /// `Record.__new__(class, record)`, which skips the subclass's own constructor.
    fn into_instance<'py>(self, class: &Object<'py>) -> PyResult<Object<'py>> {
        let py = class.py();
        let record = Record { model: self, hash: OnceLock::new() };
        static NEW: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let new = NEW.get_or_try_init(py, || {
            Record::type_object(py).getattr("__new__").map(Bound::unbind)
        })?;
        new.bind(py).call1((class, record))
    }
}

impl<'py> IntoPyObject<'py> for Model {
    type Target = PyAny;
    type Output = Object<'py>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Object<'py>> {
        let class = self.class(py)?;
        self.into_instance(class)
    }
}

impl From<&Shared<warpwright_ir::Statement>> for Model {
    fn from(statement: &Shared<warpwright_ir::Statement>) -> Model {
        Model::Statement(Draft::from((**statement).clone()).into())
    }
}
