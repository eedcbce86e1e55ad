//! Counting: each map as rows of a key's fields and its count.

mod polynomial;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use warpwright_analyze::{self as analyze, Counting, Direction, Footprint, Granularity, Quantity};
use warpwright_interpret::{Arguments, Event};
use warpwright_ir::{Expr, Name, Unit};

use self::polynomial::Polynomial;
use crate::convert::{
    Object, dict, from_expr, from_loopy_type, from_tags, object, or_none, to_domain, to_expr,
    to_host_arrays, tuple,
};
use crate::error::Result;
use crate::guard::guarded;
use crate::imports::imported;
use crate::matching::to_query;
use crate::record::{KernelArg, UnitArg};

/// Adds this file's class and functions to the module.
pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Polynomial>()?;
    module.add_function(wrap_pyfunction!(count_operations, module)?)?;
    module.add_function(wrap_pyfunction!(count_accesses, module)?)?;
    module.add_function(wrap_pyfunction!(count_synchronization, module)?)?;
    module.add_function(wrap_pyfunction!(count_points, module)?)?;
    module.add_function(wrap_pyfunction!(footprints, module)?)?;
    module.add_function(wrap_pyfunction!(estimate_registers, module)?)?;
    module.add_function(wrap_pyfunction!(canonical_stride, module)?)?;
    module.add_function(wrap_pyfunction!(tally, module)?)
}

/// The kernel called `entrypoint`, or else the only entry point.
pub fn entry_of(unit: &Unit, entrypoint: Option<&str>) -> Result<Name> {
    Ok(entrypoint.map_or_else(|| unit.default_entrypoint(), |name| unit.kernel(name.into()))?.name)
}

/// Rows of the arguments of an `Op`, and its count.
#[pyfunction]
fn count_operations<'py>(
    unit: UnitArg,
    entrypoint: Option<&str>,
    subgroup_size: u32,
    redundant_work: bool,
    within_subscripts: bool,
    within: &Object<'py>,
) -> PyResult<Object<'py>> {
    let py = within.py();
    guarded(py, || {
        let (entry, within) = (entry_of(&unit.0, entrypoint)?, to_query(within)?.0);
        let counting = Counting {
            subgroup_size,
            redundant_work,
            within_subscripts,
            within,
            by_statement: false,
        };
        let counts = analyze::count_operations(&unit.0, entry, &counting)?;
        let rows = counts.into_iter().map(|(key, count)| {
            let (dtype, name) = (from_loopy_type(py, key.dtype)?, key.arithmetic.to_string());
            object(py, ((dtype, name, "subgroup", entry.as_str()), Polynomial(count)))
        });
        tuple(py, rows)
    })
}

/// Rows of the fields of a `MemAccess`, and its count.
#[pyfunction]
fn count_accesses<'py>(
    unit: UnitArg,
    entrypoint: Option<&str>,
    subgroup_size: u32,
    redundant_work: bool,
    within: &Object<'py>,
) -> PyResult<Object<'py>> {
    let py = within.py();
    let strides = |strides: &[(u8, Option<Expr>)]| {
        let converted = strides.iter().map(|(axis, stride)| {
            Ok((*axis, or_none(py, stride.as_ref(), |stride| from_expr(py, stride))?))
        });
        dict(py, converted.collect::<Result<Vec<_>>>()?)
    };
    guarded(py, || {
        let (entry, within) = (entry_of(&unit.0, entrypoint)?, to_query(within)?.0);
        let counting = Counting { subgroup_size, redundant_work, within, ..Counting::default() };
        let counts = analyze::count_accesses(&unit.0, entry, &counting)?;
        let rows = counts.into_iter().map(|(key, count)| {
            let tags = (!key.tags.is_empty()).then_some(&key.tags[..]);
            let fields = (
                key.space.to_string(),
                from_loopy_type(py, key.dtype)?,
                strides(&key.strides.lanes)?,
                strides(&key.strides.groups)?,
                key.direction.name(),
                key.variable.as_str(),
                or_none(py, tags, |tags| from_tags(py, tags))?,
                if key.granularity == Granularity::WorkItem { "workitem" } else { "subgroup" },
                entry.as_str(),
            );
            object(py, (fields, Polynomial(count)))
        });
        tuple(py, rows)
    })
}

/// Rows of the arguments of a `Sync`, and its count.
#[pyfunction]
fn count_synchronization(
    py: Python<'_>,
    unit: UnitArg,
    entrypoint: Option<&str>,
) -> PyResult<Vec<((&'static str, &'static str), Polynomial)>> {
    guarded(py, || {
        let entry = entry_of(&unit.0, entrypoint)?;
        let counts = analyze::count_synchronization(&unit.0, entry)?.into_iter();
        Ok(counts
            .map(|(event, count)| ((event.name(), entry.as_str()), Polynomial(count)))
            .collect())
    })
}

/// The number of points of a set, for the sizes that the kernel assumes.
#[pyfunction]
fn count_points(kernel: KernelArg, set: &Object<'_>) -> PyResult<Polynomial> {
    guarded(set.py(), || Ok(Polynomial(Quantity::of_points(&kernel.0, &to_domain(set)?)?)))
}

/// For each array and direction: the elements as an islpy set, or else their bytes.
#[pyfunction]
fn footprints<'py>(
    py: Python<'py>,
    unit: UnitArg,
    entrypoint: Option<&str>,
    ignore_uncountable: bool,
    in_bytes: bool,
) -> PyResult<Object<'py>> {
    let row = |footprint: Footprint| {
        let value = match footprint.uncountable {
            Some(error) if !ignore_uncountable => return Err(error.into()),
            _ if in_bytes => object(py, Polynomial(footprint.bytes()?))?,
            _ => imported!(py, "islpy", "Set")?.call1((footprint.elements.to_string(),))?,
        };
        let direction = if footprint.direction == Direction::Load { "read" } else { "write" };
        Ok(((footprint.variable.as_str(), direction), value))
    };
    guarded(py, || {
        let found = analyze::footprints(&unit.0, entry_of(&unit.0, entrypoint)?)?;
        dict(py, found.into_iter().map(row).collect::<Result<Vec<_>>>()?)
    })
}

/// The most values that one work item holds at once, roughly.
#[pyfunction]
fn estimate_registers(py: Python<'_>, unit: UnitArg, entrypoint: Option<&str>) -> PyResult<usize> {
    guarded(py, || Ok(analyze::estimate_registers(&unit.0, entry_of(&unit.0, entrypoint)?)?))
}

/// The same value for all spellings of one stride.
#[pyfunction]
fn canonical_stride<'py>(stride: &Object<'py>) -> PyResult<Object<'py>> {
    guarded(stride.py(), || {
        let stride_expr = to_expr(stride)?;
        match stride_expr.as_int() {
            Some(number) => object(stride.py(), number),
            None => object(stride.py(), analyze::canonical_stride(&stride_expr)),
        }
    })
}

/// Rows of what the interpreter does: the memory (`None` for an operation), the type, the direction
/// or operation, the variable, and the counts per work item and per group.
#[pyfunction]
fn tally<'py>(
    unit: UnitArg,
    entrypoint: Option<&str>,
    arguments: &Bound<'py, PyDict>,
) -> PyResult<Object<'py>> {
    let py = arguments.py();
    guarded(py, || {
        let entry = entry_of(&unit.0, entrypoint)?;
        let arguments: Arguments = to_host_arrays(arguments)?;
        let kernel = analyze::counted_kernel(&unit.0, entry)?;
        warpwright_ir::require_types(&kernel, &unit.0.callables)?;
        let tallies =
            warpwright_interpret::tally(&unit.0.with_kernel(kernel.clone()), entry, &arguments)?;
        let rows = tallies.into_iter().map(|(event, tally)| {
            let access = |name: Name, direction: Direction| -> Result<_> {
                let variable = kernel.find_variable(name)?;
                let space = variable.space.map(|space| space.to_string());
                Ok((
                    space,
                    variable.require_type()?,
                    direction.name().to_owned(),
                    Some(name.as_str()),
                ))
            };
            let (space, dtype, what, variable) = match event {
                Event::Operation(dtype, arithmetic) => (None, dtype, arithmetic.to_string(), None),
                Event::Load(name) => access(name, Direction::Load)?,
                Event::Store(name) => access(name, Direction::Store)?,
            };
            let dtype = from_loopy_type(py, dtype)?;
            object(py, (space, dtype, what, variable, tally.work_items, tally.groups))
        });
        tuple(py, rows)
    })
}
