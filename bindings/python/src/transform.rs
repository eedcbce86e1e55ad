//! The transformations' neighbours that are not steps: questions, and functions of several units.

use pyo3::prelude::*;
use warpwright_ir::{LoopTag, Name, NameSet, Unit, edit};
use warpwright_transform as transform;

use crate::convert::{Object, from_expr, from_name_set, to_expr, to_name_set, to_names};
use crate::guard::guarded;
use crate::matching::to_query;
use crate::record::{KernelArg, Model, UnitArg};

/// Names, each with a set of names.
type Groups = Vec<(&'static str, Vec<&'static str>)>;

/// Adds this file's functions to the module.
pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(used_loops, module)?)?;
    module.add_function(wrap_pyfunction!(settle_rule_copies, module)?)?;
    module.add_function(wrap_pyfunction!(expand_rules, module)?)?;
    module.add_function(wrap_pyfunction!(unused_axis, module)?)?;
    module.add_function(wrap_pyfunction!(loops_nest, module)?)?;
    module.add_function(wrap_pyfunction!(duplication_options, module)?)?;
    module.add_function(wrap_pyfunction!(crossing_loops, module)?)?;
    module.add_function(wrap_pyfunction!(fusion_groups, module)?)?;
    module.add_function(wrap_pyfunction!(merge_units, module)?)?;
    module.add_function(wrap_pyfunction!(fuse_kernels, module)?)?;
    module.add_function(wrap_pyfunction!(einsum_texts, module)?)?;
    module.add_function(wrap_pyfunction!(copy_kernel, module)?)?;
    module.add_function(wrap_pyfunction!(dependency_graph, module)?)
}

/// The loops that something runs over.
#[pyfunction]
#[pyo3(signature = (kernel, /))]
fn used_loops(py: Python<'_>, kernel: KernelArg) -> PyResult<Object<'_>> {
    guarded(py, || from_name_set(py, edit::used_loops(&kernel.0)))
}

/// The kernel without those of its `copies` of rules, each after its original, that are unused.
#[pyfunction]
#[pyo3(signature = (kernel, copies, /))]
fn settle_rule_copies(
    py: Python<'_>,
    kernel: KernelArg,
    copies: Vec<(String, String)>,
) -> PyResult<Model> {
    let KernelArg(mut kernel) = kernel;
    guarded(py, || {
        edit::settle_rule_copies(
            &mut kernel,
            copies.into_iter().map(|(old, new)| (old.into(), new.into())),
        );
        Ok(Model::Kernel(kernel))
    })
}

/// `expression` with each use of one of the kernel's rules replaced by the rule's body.
#[pyfunction]
#[pyo3(signature = (kernel, expression, /))]
fn expand_rules<'py>(kernel: KernelArg, expression: &Object<'py>) -> PyResult<Object<'py>> {
    let py = expression.py();
    guarded(py, || from_expr(py, &kernel.0.expand(&to_expr(expression)?)?))
}

/// The tag of the lowest lane or group axis that the selected statements do not use.
#[pyfunction]
#[pyo3(signature = (kernel, of_lanes, query, /))]
fn unused_axis(kernel: KernelArg, of_lanes: bool, query: &Object<'_>) -> PyResult<String> {
    let axis = if of_lanes { LoopTag::Lane } else { LoopTag::Group };
    guarded(query.py(), || {
        Ok(transform::find_unused_axis_tag(&kernel.0, axis, &to_query(query)?.0)?.to_string())
    })
}

/// Whether the loops of each kernel can nest.
#[pyfunction]
#[pyo3(signature = (unit, /))]
fn loops_nest(unit: UnitArg) -> bool {
    unit.0.kernels().all(transform::has_schedulable_iname_nesting)
}

/// Loops that cannot nest, each with statements that could move to a copy.
#[pyfunction]
#[pyo3(signature = (unit, /))]
fn duplication_options(unit: UnitArg) -> Groups {
    as_text(unit.0.kernels().flat_map(transform::get_iname_duplication_options))
}

/// Each loop that cannot nest, with the ids of its statements, grouped by the loops that they lie in.
#[pyfunction]
#[pyo3(signature = (unit, /))]
fn crossing_loops(unit: UnitArg) -> Vec<(&'static str, Vec<Vec<&'static str>>)> {
    let ids = |group: Vec<Name>| group.into_iter().map(Name::as_str).collect();
    let loops = unit.0.kernels().flat_map(transform::statements_of_crossing_loops);
    loops.map(|(name, groups)| (name.as_str(), groups.into_iter().map(ids).collect())).collect()
}

/// A new name for each group of `candidates` that can fuse.
#[pyfunction]
#[pyo3(signature = (kernel, candidates, prefix, /))]
fn fusion_groups(kernel: KernelArg, candidates: &Object<'_>, prefix: &str) -> PyResult<Groups> {
    guarded(candidates.py(), || {
        let candidates = to_name_set(candidates)?;
        Ok(as_text(transform::get_kennedy_unweighted_fusion_candidates(
            &kernel.0,
            &candidates,
            prefix,
        )?))
    })
}

fn as_text(groups: impl IntoIterator<Item = (Name, NameSet)>) -> Groups {
    let text =
        |(name, set): (Name, NameSet)| (name.as_str(), set.iter().map(Name::as_str).collect());
    groups.into_iter().map(text).collect()
}

/// One unit with the callables and entry points of all.
#[pyfunction]
#[pyo3(signature = (units, /))]
fn merge_units(py: Python<'_>, units: Vec<UnitArg>) -> PyResult<Model> {
    guarded(py, || Ok(Model::Unit(transform::merge(&unwrapped(units))?)))
}

/// The unit whose entry point does the work of all.
#[pyfunction]
#[pyo3(signature = (units, suffixes, data_flow, /))]
fn fuse_kernels(
    py: Python<'_>,
    units: Vec<UnitArg>,
    suffixes: Option<Vec<String>>,
    data_flow: Vec<(String, usize, usize)>,
) -> PyResult<Model> {
    let flow =
        |(name, from, to): (String, _, _)| transform::DataFlow { variable: name.into(), from, to };
    let data_flow: Vec<_> = data_flow.into_iter().map(flow).collect();
    guarded(py, || {
        Ok(Model::Unit(transform::fuse_kernels(
            &unwrapped(units),
            suffixes.as_deref(),
            &data_flow,
        )?))
    })
}

fn unwrapped(units: Vec<UnitArg>) -> Vec<Unit> {
    units.into_iter().map(|unit| unit.0).collect()
}

/// The name, domain and statement of the kernel for an einsum.
#[pyfunction]
#[pyo3(signature = (spec, operands, /))]
fn einsum_texts(spec: &str, operands: &Object<'_>) -> PyResult<(String, String, String)> {
    guarded(operands.py(), || {
        let einsum = transform::Einsum::parse(spec, &to_names(operands)?)?;
        Ok((einsum.name, einsum.domain, einsum.body))
    })
}

/// The unit that copies between arrays with these axis tags.
#[pyfunction]
#[pyo3(signature = (new, old, /))]
fn copy_kernel(py: Python<'_>, new: &str, old: Option<&str>) -> PyResult<Model> {
    guarded(py, || Ok(Model::Unit(transform::make_copy_kernel(new, old)?.into())))
}

/// The dependencies in the `dot` language.
#[pyfunction]
#[pyo3(signature = (kernel, cluster_loops, label_by_id, /))]
fn dependency_graph(
    py: Python<'_>,
    kernel: KernelArg,
    cluster_loops: bool,
    label_by_id: bool,
) -> PyResult<String> {
    guarded(py, || Ok(transform::get_dot_dependency_graph(&kernel.0, cluster_loops, label_by_id)))
}
