//! Arguments that the caller's arrays decide: offsets, strides, and the parts of `sep` axes.

use std::collections::BTreeSet;

use warpwright_ir::{
    AxisTag, Comparison, Diagnostic, ErrorKind, Expr, FreshNames, Kernel, Name, NameMap, Offset,
    Op, Result, Role, Shape, Shared, Statement, Variable, Variables,
};

use crate::helpers::extend_waivers;

/// The most arrays that one array with `sep` axes may become.
const MOST_PARTS: i64 = 4096;

/// The kernel with a value argument for each automatic offset and stride.
pub(crate) fn add_layout_arguments(kernel: &Kernel) -> Kernel {
    let is_automatic = |arg: &Variable| {
        arg.offset == Offset::Auto
            || arg.axes.iter().flatten().any(|tag| *tag == AxisTag::AutoStride)
    };
    let mut result = kernel.clone();
    if !kernel.args.iter().any(|arg| is_automatic(arg)) {
        return result;
    }
    let (mut names, mut added) = (kernel.fresh_names(), Vec::new());
    let mut declare = |name: String| {
        let name = names.fresh(&name);
        added.push(Variable::value(name, Some(kernel.settings.index_type.into())));
        Expr::Var(name)
    };
    for arg in result.args.iter_mut().filter(|arg| is_automatic(arg)) {
        let name = arg.name;
        if arg.offset == Offset::Auto {
            arg.offset = Offset::At(declare(format!("{name}_offset")));
        }
        for (axis, tag) in arg
            .axes
            .iter_mut()
            .flatten()
            .enumerate()
            .filter(|(_, tag)| **tag == AxisTag::AutoStride)
        {
            *tag = AxisTag::Stride(declare(format!("{name}_stride{axis}")));
        }
    }
    added.into_iter().for_each(|arg| result.args.insert(arg));
    result
}

/// An array with `sep` axes, and the arrays that replace it.
struct Separated {
    axes: Vec<usize>,
    /// The index on each of those axes, and the array for it.
    parts: Vec<(Vec<i64>, Name)>,
}

/// The kernel with one array for each index of the `sep` axes.
pub(crate) fn separate_arrays(kernel: &Kernel) -> Result<Kernel> {
    let mut result = kernel.clone();
    if kernel.variables().all(|variable| separate_axes(variable).is_empty()) {
        return Ok(result);
    }
    let (mut names, mut separated) = (kernel.fresh_names(), NameMap::default());
    result.args = separate_all(&kernel.args, &mut names, &mut separated)?.into();
    result.temporaries = separate_all(&kernel.temporaries, &mut names, &mut separated)?.into();
    let mut statements = Vec::with_capacity(kernel.statements.len());
    let mut ids = kernel.fresh_ids();
    let mut relatives = NameMap::default();
    for original in kernel.statements.iter() {
        let is_separated =
            |expr: &Expr| expr.own_name().is_some_and(|name| separated.contains_key(&name));
        if !original.exprs().any(|expr| expr.any(&mut |part| is_separated(part))) {
            statements.push(original.clone());
            continue;
        }
        let copies =
            choose_parts(original, &separated, &mut ids).map_err(|error| original.blame(error))?;
        relatives.insert(original.id, copies.iter().map(|copy| copy.id).collect());
        statements.extend(copies.into_iter().map(Shared::from));
    }
    extend_waivers(&mut statements, &relatives);
    result.statements = statements.into();
    Ok(result)
}

fn separate_axes(variable: &Variable) -> Vec<usize> {
    let tags = variable.axes.iter().flatten().enumerate();
    tags.filter(|(_, tag)| **tag == AxisTag::Separate).map(|(axis, _)| axis).collect()
}

fn separate_all(
    variables: &Variables,
    names: &mut FreshNames,
    separated: &mut NameMap<Separated>,
) -> Result<Variables> {
    let mut result = Variables::default();
    for whole in variables.iter() {
        let axes = separate_axes(whole);
        if axes.is_empty() {
            result.insert(whole.clone());
            continue;
        }
        let mut parts = Vec::new();
        for indices in all_indices(whole, &axes)? {
            let suffix: String = indices.iter().map(|index| format!("_s{index}")).collect();
            let name = names.fresh(&format!("{}{suffix}", whole.name));
            result.insert(part(whole, name, &axes, &indices));
            parts.push((indices, name));
        }
        separated.insert(whole.name, Separated { axes, parts });
    }
    Ok(result)
}

/// Every combination of indices on `axes`.
fn all_indices(whole: &Variable, axes: &[usize]) -> Result<Vec<Vec<i64>>> {
    let mut all = vec![Vec::new()];
    for &axis in axes {
        let first = whole.base_index(axis).map_or(Some(0), Expr::as_int);
        let length = whole
            .stored_length(axis)
            .and_then(Expr::as_int)
            .filter(|length| length.saturating_mul(all.len() as i64) <= MOST_PARTS);
        let has_values = whole.as_temporary().is_some_and(|temporary| {
            temporary.initializer.is_some() || temporary.base_storage.is_some()
        });
        let (Some(first), Some(length), false) = (first, length, has_values) else {
            let message = format!("`{}` cannot have a `sep` axis", whole.name);
            return Err(Diagnostic::new(ErrorKind::NotStatic, message)
                .note(format!("such axes need constant lengths, at most {MOST_PARTS} parts in all, and storage of their own without an initializer")));
        };
        all = all
            .iter()
            .flat_map(|outer| {
                (first..first + length).map(move |index| [&outer[..], &[index]].concat())
            })
            .collect();
    }
    Ok(all)
}

fn part(whole: &Variable, name: Name, axes: &[usize], indices: &[i64]) -> Variable {
    let mut part = Variable { name, ..whole.clone() };
    if let Shape::Known(lengths) = &mut part.shape {
        *lengths = without(lengths, axes);
    }
    part.axes = part.axes.map(|tags| without(&tags, axes));
    part.axis_names = part.axis_names.map(|names| without(&names, axes));
    match &mut part.role {
        Role::Array { part_of, .. } => *part_of = Some((whole.name, indices.to_vec())),
        Role::Temporary(temporary) => {
            for list in temporary.base_indices.iter_mut().chain(&mut temporary.storage_shape) {
                *list = without(list, axes);
            }
        }
        Role::Value { .. } => {}
    }
    part
}

fn without<T: Clone>(list: &[T], axes: &[usize]) -> Vec<T> {
    list.iter()
        .enumerate()
        .filter(|(axis, _)| !axes.contains(axis))
        .map(|(_, item)| item.clone())
        .collect()
}

/// The statement on the parts that it selects. Where an index is not constant, there is a copy for
/// each of its values, under a predicate that unrolling decides. The last copy has the id.
fn choose_parts(
    original: &Statement,
    separated: &NameMap<Separated>,
    ids: &mut FreshNames,
) -> Result<Vec<Statement>> {
    let (mut pending, mut copies) = (vec![original.clone()], Vec::new());
    while let Some(mut statement) = pending.pop() {
        let Some((index, values)) = open_index(&statement, separated) else {
            for expr in statement.exprs_mut() {
                *expr = select_parts(expr, separated)?;
            }
            copies.push(statement);
            continue;
        };
        if index.names().iter().any(|name| !original.within.contains(name))
            || pending.len() + copies.len() > MOST_PARTS as usize
        {
            return Err(Diagnostic::new(
                ErrorKind::NotStatic,
                format!("`{index}` indexes a `sep` axis, but is not known when compiling"),
            )
            .help("index such an axis with constants or with unrolled loops"));
        }
        for value in values.iter().rev() {
            let mut copy = statement.clone();
            for expr in copy.exprs_mut() {
                *expr = expr.rewrite(&mut |part| {
                    if part == index && !matches!(part, Expr::Int(_)) {
                        Expr::Int(*value)
                    } else {
                        part
                    }
                });
            }
            copy.predicates.insert(0, index.clone().compare(Comparison::Equal, Expr::Int(*value)));
            pending.push(copy);
        }
    }
    let last = copies.len().saturating_sub(1);
    let mut previous = None;
    for (position, copy) in copies.iter_mut().enumerate() {
        copy.id = if position == last { original.id } else { ids.fresh(&original.id) };
        copy.depends_on.extend(previous.replace(copy.id));
    }
    Ok(copies)
}

/// An index on a `sep` axis that is not a constant, and the values that the axis has.
fn open_index(statement: &Statement, separated: &NameMap<Separated>) -> Option<(Expr, Vec<i64>)> {
    let mut found = None;
    statement.for_each_access(&mut |access| {
        let (Some(array), Some(indices)) = (separated.get(&access.name), access.indices) else {
            return;
        };
        for (position, &axis) in array.axes.iter().enumerate() {
            if let Some(index) = indices.get(axis).filter(|index| index.as_int().is_none()) {
                let values: BTreeSet<i64> =
                    array.parts.iter().map(|(indices, _)| indices[position]).collect();
                found = Some((index.clone(), values.into_iter().collect()));
            }
        }
    });
    found
}

fn select_parts(expr: &Expr, separated: &NameMap<Separated>) -> Result<Expr> {
    let expr = expr.try_map_args(|arg| select_parts(arg, separated))?;
    let Some((name, array)) = expr.own_name().and_then(|name| separated.get_key_value(&name))
    else {
        return Ok(expr);
    };
    let chosen: Option<Vec<i64>> =
        array.axes.iter().map(|&axis| expr.args().get(axis)?.as_int()).collect();
    let part = array.parts.iter().find(|(indices, _)| {
        Some(indices) == chosen.as_ref() && matches!(expr.op(), Some(Op::Subscript(_)))
    });
    let (_, part) = part.ok_or_else(|| {
        Diagnostic::new(
            ErrorKind::Index,
            format!("`{name}` has `sep` axes, and `{expr}` selects none of its parts"),
        )
    })?;
    Ok(Expr::subscript(*part, without(expr.args(), &array.axes)))
}
