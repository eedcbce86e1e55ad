//! Reading and printing the kernel language.

use pyo3::prelude::*;
use warpwright_ir::{Action, Expr, Listing, LoopTag, Section, Statement};

use crate::convert::{Object, from_expr, from_name_set, map_items, optional, to_expr, to_name_set};
use crate::guard::guarded;
use crate::record::KernelArg;

/// Adds this file's functions to the module.
pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(stringify, module)?)?;
    module.add_function(wrap_pyfunction!(parse_expression, module)?)?;
    module.add_function(wrap_pyfunction!(expression_text, module)?)?;
    module.add_function(wrap_pyfunction!(expression_names, module)?)?;
    module.add_function(wrap_pyfunction!(simplify_index, module)?)?;
    module.add_function(wrap_pyfunction!(affine_text, module)?)?;
    module.add_function(wrap_pyfunction!(condition_text, module)?)?;
    module.add_function(wrap_pyfunction!(parse_condition, module)?)?;
    module.add_function(wrap_pyfunction!(canonical_loop_tag, module)?)
}

/// The sections `what` of a kernel's listing, or the usual ones.
#[pyfunction]
#[pyo3(signature = (kernel, what, dependencies, separators, labels, /))]
fn stringify(
    kernel: KernelArg,
    what: &Object<'_>,
    dependencies: bool,
    separators: bool,
    labels: bool,
) -> PyResult<String> {
    guarded(what.py(), || {
        let mut listing = Listing { separators, labels, ..Listing::default() };
        if let Some(words) = optional(what, to_name_set)? {
            listing.sections = Section::parse_list(&words.to_string())?;
        }
        listing.sections.extend(dependencies.then_some(Section::Dependencies));
        Ok(listing.of(&kernel.0))
    })
}

/// The pymbolic expression that `text` spells.
#[pyfunction]
#[pyo3(signature = (text, /))]
fn parse_expression<'py>(py: Python<'py>, text: &str) -> PyResult<Object<'py>> {
    guarded(py, || from_expr(py, &warpwright_front::parse_expr(text)?))
}

/// An expression in the kernel language.
#[pyfunction]
#[pyo3(signature = (expression, /))]
fn expression_text(expression: &Object<'_>) -> PyResult<String> {
    guarded(expression.py(), || Ok(to_expr(expression)?.to_string()))
}

/// The names that some expressions read from outside, and the loops that they reduce over.
#[pyfunction]
#[pyo3(signature = (expressions, /))]
fn expression_names<'py>(expressions: &Object<'py>) -> PyResult<(Object<'py>, Object<'py>)> {
    let py = expressions.py();
    guarded(py, || {
        let mut reader = Statement::new("reader".into(), Action::Nop);
        reader.predicates = map_items(expressions, to_expr)?;
        let mut read = Vec::new();
        reader.for_each_access(&mut |access| {
            read.extend((!access.inner_loops.contains(&access.name)).then_some(access.name));
        });
        Ok((from_name_set(py, read)?, from_name_set(py, &reader.reduced_loops())?))
    })
}

/// An integer expression with its affine parts in their simplest form.
#[pyfunction]
#[pyo3(signature = (expression, /))]
fn simplify_index<'py>(expression: &Object<'py>) -> PyResult<Object<'py>> {
    let py = expression.py();
    guarded(py, || from_expr(py, &to_expr(expression)?.simplified_index()))
}

/// An expression in isl's syntax, if it is affine.
#[pyfunction]
#[pyo3(signature = (expression, /))]
fn affine_text(expression: &Object<'_>) -> PyResult<Option<String>> {
    guarded(expression.py(), || Ok(to_expr(expression)?.to_aff().map(|aff| aff.to_string())))
}

/// A condition in isl's syntax, if it is affine.
#[pyfunction]
#[pyo3(signature = (condition, /))]
fn condition_text(condition: &Object<'_>) -> PyResult<Option<String>> {
    guarded(condition.py(), || {
        Ok(to_expr(condition)?.to_set_over(&|_| true).map(|set| set.to_string()))
    })
}

/// The pymbolic condition under which a point lies in an islpy set.
#[pyfunction]
#[pyo3(signature = (set, has_dimensions, /))]
fn parse_condition<'py>(set: &Object<'py>, has_dimensions: bool) -> PyResult<Object<'py>> {
    guarded(set.py(), || {
        let points = match has_dimensions {
            true => crate::convert::to_domain(set)?.set,
            false => crate::convert::to_assumptions(set)?,
        };
        from_expr(set.py(), &Expr::from_set(&points))
    })
}

/// The usual spelling of a loop tag.
#[pyfunction]
#[pyo3(signature = (text, /))]
fn canonical_loop_tag(py: Python<'_>, text: &str) -> PyResult<String> {
    guarded(py, || Ok(text.parse::<LoopTag>()?.to_string()))
}
