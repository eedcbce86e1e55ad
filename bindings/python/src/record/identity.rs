//! Hashes, digests and pickles of records.

use std::hash::{DefaultHasher, Hash, Hasher};

use pyo3::prelude::*;
use warpwright_ir::{Diagnostic, Kernel, Statement};

use super::{Model, Record};
use crate::convert::{Object, object};
use crate::error::{Result, value_error};
use crate::foreign::{with_digests, with_listed_objects};
use crate::guard::guarded;
use crate::imports::imported;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A hash on which equal values agree.
pub fn quick_hash(model: &Model) -> u64 {
    let mut state = DefaultHasher::new();
    match model {
        Model::Unit(unit) => unit.kernels().for_each(|kernel| hash_kernel(kernel, &mut state)),
        Model::Kernel(kernel) => hash_kernel(kernel, &mut state),
        Model::Statement(draft) => hash_statement(&draft.statement, &mut state),
        Model::Variable(variable) => (variable.name, variable.dtype).hash(&mut state),
        Model::Rule(name, rule) => (name, &rule.body).hash(&mut state),
        Model::Options(options) => options.hash(&mut state),
    }
    state.finish()
}

fn hash_kernel(kernel: &Kernel, state: &mut DefaultHasher) {
    kernel.name.hash(state);
    kernel.domains.iter().for_each(|domain| domain.hash(state));
    kernel.variables().for_each(|variable| (variable.name, variable.dtype).hash(state));
    kernel.statements.iter().for_each(|statement| hash_statement(statement, state));
}

fn hash_statement(statement: &Statement, state: &mut DefaultHasher) {
    statement.id.hash(state);
    statement.exprs().for_each(|expr| expr.hash(state));
}

/// A hash of everything in the value that is the same in every process.
pub fn digest(model: &Model) -> Result<Vec<u8>> {
    let bytes = with_digests(|| postcard::to_stdvec(&(VERSION, model))).map_err(|_| {
        Diagnostic::error("an object attached to the kernel has no stable hash")
            .help("give its class an `update_persistent_hash` method, or make it picklable")
    })?;
    Ok(blake3::hash(&bytes).as_bytes().to_vec())
}

/// What `pickle` stores. The user's objects stand beside our bytes, for `pickle` to handle.
pub fn reduce<'py>(record: &Bound<'py, Record>) -> Result<Object<'py>> {
    let (py, model) = (record.py(), record.get().model());
    let (bytes, objects) = with_listed_objects(Vec::new(), || postcard::to_stdvec(model));
    let state = (record.get_type(), VERSION, bytes.map_err(Diagnostic::bug)?, objects);
    object(py, (imported!(py, "warpwright._core", "restore")?, state))
}

/// Unpickles a record.
#[pyfunction]
#[pyo3(signature = (class, version, contents, objects, /))]
pub fn restore<'py>(
    class: &Object<'py>,
    version: &str,
    contents: &[u8],
    objects: Vec<Py<PyAny>>,
) -> PyResult<Object<'py>> {
    guarded(class.py(), || {
        if version != VERSION {
            return Err(value_error(format!(
                "this pickle is from Warpwright {version}, not {VERSION}"
            )));
        }
        let (model, _) = with_listed_objects(objects, || postcard::from_bytes::<Model>(contents));
        let model =
            model.map_err(|error| value_error(format!("the pickle is damaged: {error}")))?;
        Ok(model.into_instance(class)?)
    })
}
