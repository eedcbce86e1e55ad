//! Match queries: from text to Python's objects, and from the compiler into users' own queries.

use pyo3::prelude::*;
use warpwright_ir::matching::{Match, Matcher, RuleUse};
use warpwright_ir::{Diagnostic, Kernel, Statement};
use warpwright_transform::options::{Query, Within};

use crate::convert::{Object, from_python, from_tags, map_items, to_name, to_tags, tuple};
use crate::error::Result;
use crate::foreign::PythonObject;
use crate::guard::guarded;
use crate::imports::imported;
use crate::record::{KernelArg, Model, to_model};

const MATCH: &str = "warpwright.match";

/// Adds this file's functions to the module.
pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(parse_match, module)?)?;
    module.add_function(wrap_pyfunction!(matches, module)?)?;
    module.add_function(wrap_pyfunction!(select_statements, module)?)
}

/// The query object for `text`.
#[pyfunction]
#[pyo3(signature = (text, /))]
fn parse_match<'py>(py: Python<'py>, text: &str) -> PyResult<Object<'py>> {
    guarded(py, || from_match(py, &text.parse()?))
}

fn from_match<'py>(py: Python<'py>, query: &Match) -> Result<Object<'py>> {
    let each = |queries: &[Match]| tuple(py, queries.iter().map(|query| from_match(py, query)));
    Ok(match query {
        Match::All => imported!(py, MATCH, "All")?.call0()?,
        Match::Named(key, glob) => {
            imported!(py, MATCH, "_BY_KEY")?.get_item(key.word())?.call1((glob.text().as_str(),))?
        }
        Match::And(queries) => imported!(py, MATCH, "And")?.call1((each(queries)?,))?,
        Match::Or(queries) => imported!(py, MATCH, "Or")?.call1((each(queries)?,))?,
        Match::Not(query) => imported!(py, MATCH, "Not")?.call1((from_match(py, query)?,))?,
        Match::Tagged(_) | Match::Callback(_) => Err(Diagnostic::bug("text gave an object"))?,
    })
}

/// Whether `query` selects the place in `statement` that `uses`, pairs of a rule and tags, lead to.
#[pyfunction]
#[pyo3(signature = (query, kernel, statement, uses, /))]
fn matches(
    query: &Object<'_>,
    kernel: &Object<'_>,
    statement: &Object<'_>,
    uses: &Object<'_>,
) -> PyResult<bool> {
    guarded(query.py(), || {
        let kernel = if kernel.is_none() {
            Kernel::new("".into())
        } else {
            kernel.extract::<KernelArg>()?.0
        };
        let draft = to_model(statement, "a statement", |model| match model {
            Model::Statement(draft) => Some(draft.clone()),
            _ => None,
        })?;
        let uses: Vec<RuleUse> = map_items(uses, |used| {
            Ok(RuleUse { rule: to_name(&used.get_item(0)?)?, tags: to_tags(&used.get_item(1)?)? })
        })?;
        let within = from_python::<Option<Within>>(query)?.unwrap_or_default();
        Ok(within.matches(&kernel, &draft.statement, &uses)?)
    })
}

/// The positions of the statements that `query` selects.
#[pyfunction]
#[pyo3(signature = (kernel, query, /))]
fn select_statements(kernel: KernelArg, query: &Object<'_>) -> PyResult<Vec<usize>> {
    guarded(query.py(), || Ok(to_query(query)?.select(&kernel.0)?))
}

/// Reads a query; `None` selects everything.
pub fn to_query(query: &Object<'_>) -> Result<Query> {
    Ok(from_python::<Option<Query>>(query)?.unwrap_or_default())
}

impl Matcher for PythonObject {
    fn matches(
        &self,
        kernel: &Kernel,
        statement: &Statement,
        uses: &[RuleUse],
    ) -> warpwright_ir::Result<bool> {
        let answer = Python::attach(|py| -> Result<bool> {
            let uses = uses.iter().map(|used| Ok((used.rule.as_str(), from_tags(py, &used.tags)?)));
            let statement = Model::Statement(std::sync::Arc::new(statement.clone().into()));
            let call = (
                &self.0,
                Model::Kernel(kernel.clone()),
                statement,
                uses.collect::<Result<Vec<_>>>()?,
            );
            Ok(imported!(py, MATCH, "_ask")?.call1(call)?.is_truthy()?)
        });
        Ok(answer?)
    }
}
