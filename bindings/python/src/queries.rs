//! Questions about a kernel that its fields do not answer.

use std::collections::{BTreeMap, BTreeSet};

use pyo3::prelude::*;
use warpwright_ir::{
    Diagnostic, ErrorKind, Expr, Kernel, LoopTag, Name, NameMap, NameSet, Shared, Space,
    edit::loops_of,
};
use warpwright_poly::{Domain, Set};
use warpwright_prepare::{most_recent_global_barrier, statements_by_subkernel};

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
    let KernelArg(kernel) = kernel;
    guarded(loops.py(), || {
        let (mut pending, mut chosen) = (to_names(loops)?, BTreeMap::new());
        while let Some(name) = pending.pop() {
            let position = kernel.find_loop(name)?;
            let domain = &kernel.domains[position];
            if chosen.insert(position, domain).is_none() {
                pending
                    .extend(domain.parameters().into_iter().filter(|&name| kernel.is_loop(name)));
            }
        }
        let dims = chosen.values().flat_map(|domain| domain.dims.iter().copied()).collect();
        let set = chosen.values().fold(Set::universe(), |set, domain| set.intersect(&domain.set));
        from_domain(loops.py(), &Domain { dims, set })
    })
}

/// The most values that the loop `name` takes.
#[pyfunction]
#[pyo3(signature = (kernel, name, /))]
fn constant_loop_length(py: Python<'_>, kernel: KernelArg, name: &str) -> PyResult<i64> {
    guarded(py, || {
        kernel.0.find_loop(name.into())?;
        let length = Expr::from_aff(&Space::new(&kernel.0).extent(name.into())?.length);
        Ok(length.as_int().ok_or_else(|| {
            let message = format!("the length of `{name}` is not a constant, but {length}");
            Diagnostic::new(ErrorKind::NotStatic, message)
        })?)
    })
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
        let [groups, lanes] = axis_sizes(&kernel.0, optional(ids, to_name_set)?, ignore_auto)?;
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

fn axis_sizes(
    kernel: &Kernel,
    ids: Option<NameSet>,
    ignore_auto: bool,
) -> Result<[BTreeMap<u8, Expr>; 2]> {
    let mut loops = NameSet::new();
    for statement in kernel.statements.iter() {
        if ids.as_ref().is_none_or(|ids| ids.contains(statement.id)) {
            loops.extend(&loops_of(kernel, statement)?);
        }
    }
    let (space, mut sizes) = (Space::new(kernel), [BTreeMap::new(), BTreeMap::new()]);
    for name in &loops {
        let (side, axis) = match kernel.loop_tag(name) {
            Some(LoopTag::Group(axis)) => (0, axis),
            Some(LoopTag::Lane(axis)) => (1, axis),
            Some(LoopTag::AutoLane) if !ignore_auto => {
                let error = Diagnostic::error(format!("the axis of `{name}` is not chosen yet"));
                return Err(error.help("preprocess the kernel, or pass `ignore_auto=True`").into());
            }
            _ => continue,
        };
        let length = Expr::from_aff(&space.extent(name)?.length);
        let size = match (sizes[side].remove(&axis), length) {
            (Some(Expr::Int(a)), Expr::Int(b)) => Expr::Int(a.max(b)),
            (Some(other), length) if other != length => Expr::call("max", [other, length]),
            (_, length) => length,
        };
        sizes[side].insert(axis, size);
    }
    let fixed = kernel.settings.local_sizes.iter();
    sizes[1].extend(fixed.map(|(&axis, &size)| (axis, Expr::Int(size.into()))));
    Ok(sizes)
}

/// For each statement, the ids of all those that it depends on, directly or not.
#[pyfunction]
#[pyo3(signature = (kernel, /))]
fn all_dependencies(py: Python<'_>, kernel: KernelArg) -> PyResult<Object<'_>> {
    let KernelArg(kernel) = kernel;
    let positions = kernel.statement_positions();
    let entry =
        |id: Name| Ok((id.as_str(), from_name_set(py, ancestors(&kernel, &positions, id))?));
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
    let KernelArg(kernel) = kernel;
    let writers = kernel.writers();
    let parent = |(position, domain): (usize, &Shared<Domain>)| {
        let mut bounding = domain.parameters();
        for name in domain.parameters() {
            let statements = writers.get(&name).into_iter().flatten();
            bounding.extend(statements.flat_map(|&writer| &kernel.statements[writer].within));
        }
        let homes = bounding.into_iter().filter_map(|name| kernel.domains.home(name));
        homes.filter(|&home| home < position).max()
    };
    kernel.domains.iter().enumerate().map(parent).collect()
}

fn ancestors(kernel: &Kernel, positions: &NameMap<usize>, id: Name) -> BTreeSet<Name> {
    let (mut pending, mut found) = (vec![id], BTreeSet::new());
    while let Some(id) = pending.pop() {
        let direct =
            positions.get(&id).into_iter().flat_map(|&at| &kernel.statements[at].depends_on);
        pending.extend(direct.filter(|&other| found.insert(other)));
    }
    found
}
