//! Questions about a kernel that its fields do not answer.

use std::collections::BTreeMap;

use pyo3::prelude::*;
use warpwright::queries;
use warpwright_ir::{Expr, Name, NameSet};
use warpwright_prepare::{most_recent_global_barrier, statements_by_subkernel};
use warpwright_transform::Dependencies;

use crate::convert::{
    Object, dict, from_domain, from_expr, from_name_set, from_names, optional, to_name_set,
    to_names, tuple,
};
use crate::error::Result;
use crate::guard::guarded;
use crate::record::KernelArg;

/// Adds this file's functions to the module.
pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(is_silenced, module)?)?;
    module.add_function(wrap_pyfunction!(home_domain, module)?)?;
    module.add_function(wrap_pyfunction!(loops_domain, module)?)?;
    module.add_function(wrap_pyfunction!(constant_loop_length, module)?)?;
    module.add_function(wrap_pyfunction!(grid_sizes, module)?)?;
    module.add_function(wrap_pyfunction!(all_dependencies, module)?)?;
    module.add_function(wrap_pyfunction!(subkernels, module)?)?;
    module.add_function(wrap_pyfunction!(domain_parents, module)?)?;
    module.add_function(wrap_pyfunction!(global_barrier_order, module)?)?;
    module.add_function(wrap_pyfunction!(latest_global_barrier, module)?)
}

/// Whether the kernel's `silenced_warnings` waive `id`.
#[pyfunction]
#[pyo3(signature = (kernel, id, /))]
fn is_silenced(kernel: KernelArg, id: &str) -> bool {
    kernel.0.is_silenced(id)
}

/// The position of the domain that declares the loop `name`.
#[pyfunction]
#[pyo3(signature = (kernel, name, /))]
fn home_domain(py: Python<'_>, kernel: KernelArg, name: &str) -> PyResult<usize> {
    guarded(py, || Ok(kernel.0.find_loop(name.into())?))
}

/// The domains of `loops`, and of the loops that bound them, as one islpy set.
#[pyfunction]
#[pyo3(signature = (kernel, loops, /))]
fn loops_domain<'py>(kernel: KernelArg, loops: &Object<'py>) -> PyResult<Object<'py>> {
    let py = loops.py();
    guarded(py, || from_domain(py, &queries::loops_domain(&kernel.0, to_names(loops)?)?))
}

/// The most values that the loop `name` takes.
#[pyfunction]
#[pyo3(signature = (kernel, name, /))]
fn constant_loop_length(py: Python<'_>, kernel: KernelArg, name: &str) -> PyResult<i64> {
    guarded(py, || Ok(queries::constant_loop_length(&kernel.0, name.into())?))
}

/// The number of groups and of lanes along each axis, for the statements `ids` or for all.
#[pyfunction]
#[pyo3(signature = (kernel, ids, ignore_auto, by_axis, /))]
fn grid_sizes<'py>(
    kernel: KernelArg,
    ids: &Object<'py>,
    ignore_auto: bool,
    by_axis: bool,
) -> PyResult<(Object<'py>, Object<'py>)> {
    let py = ids.py();
    guarded(py, || {
        let ids = optional(ids, to_name_set)?;
        let [groups, lanes] = queries::axis_sizes(&kernel.0, ids.as_ref(), ignore_auto)?;
        let convert = |sizes: BTreeMap<u8, Expr>| {
            let sizes = sizes.iter().map(|(&axis, size)| Ok((axis, from_expr(py, size)?)));
            let sizes = sizes.collect::<Result<Vec<_>>>()?;
            if by_axis {
                dict(py, sizes)
            } else {
                tuple(py, sizes.into_iter().map(|(_, size)| Ok(size)))
            }
        };
        Ok((convert(groups)?, convert(lanes)?))
    })
}

/// For each statement, the ids of all those that it depends on, directly or not.
#[pyfunction]
#[pyo3(signature = (kernel, /))]
fn all_dependencies(py: Python<'_>, kernel: KernelArg) -> PyResult<Object<'_>> {
    let KernelArg(kernel) = kernel;
    let dependencies = Dependencies::of(&kernel);
    let entry = |id: Name| Ok((id.as_str(), from_name_set(py, dependencies.before(id))?));
    let ids = kernel.statements.iter().map(|statement| statement.id);
    guarded(py, || dict(py, ids.map(entry).collect::<Result<Vec<_>>>()?))
}

/// The ids of the global barriers, in the order that their dependencies give.
#[pyfunction]
#[pyo3(signature = (kernel, /))]
fn global_barrier_order(py: Python<'_>, kernel: KernelArg) -> PyResult<Object<'_>> {
    guarded(py, || from_names(py, warpwright_prepare::global_barrier_order(&kernel.0)?))
}

/// The last global barrier that the statement `id` depends on, directly or not.
#[pyfunction]
#[pyo3(signature = (kernel, id, /))]
fn latest_global_barrier(
    py: Python<'_>,
    kernel: KernelArg,
    id: &str,
) -> PyResult<Option<&'static str>> {
    guarded(py, || Ok(most_recent_global_barrier(&kernel.0, id.into())?.map(Name::as_str)))
}

/// The ids of the statements of each sub-kernel.
#[pyfunction]
#[pyo3(signature = (kernel, /))]
fn subkernels(py: Python<'_>, kernel: KernelArg) -> PyResult<Object<'_>> {
    guarded(py, || {
        let entry = |(name, ids): (Name, NameSet)| Ok((name.as_str(), from_name_set(py, &ids)?));
        dict(
            py,
            statements_by_subkernel(&kernel.0)?
                .into_iter()
                .map(entry)
                .collect::<Result<Vec<_>>>()?,
        )
    })
}

/// For each domain, the last earlier one with a loop that bounds it, itself or through a temporary.
#[pyfunction]
#[pyo3(signature = (kernel, /))]
fn domain_parents(kernel: KernelArg) -> Vec<Option<usize>> {
    queries::domain_parents(&kernel.0)
}
