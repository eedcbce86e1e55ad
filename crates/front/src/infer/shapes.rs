//! Shapes and base indices, from the accesses.

use warpwright_ir::{
    Access, Diagnostic, ErrorKind, Expr, Kernel, Name, NameMap, Result, Shape, Statement, Variable,
    expand_rules,
};
use warpwright_poly::Aff;

use super::ranges::{Extreme, Indices, Ranges};

/// Gives a shape to each variable whose shape is [`Shape::Auto`].
///
/// An argument reaches from index 0 to its highest index; a temporary starts at its lowest one.
/// Predicates narrow nothing. An axis of an argument that has no affine index gets no length.
pub fn infer_shapes(kernel: &mut Kernel) -> Result<()> {
    let open = kernel.variables().filter(|variable| variable.shape == Shape::Auto);
    let open: Vec<Name> = open.map(|variable| variable.name).collect();
    if open.is_empty() {
        return Ok(());
    }
    let expanded = expand_rules(kernel)?;
    let mut ranges = Ranges::new(&expanded);
    let accesses = gather(&expanded, &mut ranges, &|name| {
        expanded.variable(name).is_some_and(|variable| variable.shape == Shape::Auto)
    })?;
    let mut found = Vec::with_capacity(open.len());
    for name in open {
        let variable = expanded.find_variable(name)?;
        found.push((
            name,
            match accesses.get(&name) {
                None => (Shape::of([]), None),
                Some(accesses) => shape_of(variable, accesses, &mut ranges)
                    .map_err(|error| accesses.first.blame(error))?,
            },
        ));
    }
    // The copy shares its variables with the kernel, which could then not be changed in place.
    drop((accesses, ranges));
    drop(expanded);
    for (name, (shape, base_indices)) in found {
        let Some(variable) = kernel.variable_mut(name) else { continue };
        variable.shape = shape;
        if let Some(temporary) = variable.as_temporary_mut() {
            temporary.base_indices = base_indices.or(temporary.base_indices.take());
        }
    }
    Ok(())
}

/// See [`access_ranges`](super::access_ranges).
pub(super) fn ranges_of(kernel: &Kernel, array: Name) -> Result<Vec<(Expr, Expr)>> {
    let expanded = expand_rules(kernel)?;
    let mut ranges = Ranges::new(&expanded);
    let accesses = gather(&expanded, &mut ranges, &|name| name == array)?;
    let Some(Accesses { axes, first }) = accesses.get(&array) else { return Ok(Vec::new()) };
    let zero = Aff::constant(0);
    let range = |(axis, indices)| {
        let lowest = ranges.lowest(indices)?.to_expr("min", &zero);
        let highest = ranges.highest(indices)?.to_expr("max", &zero);
        lowest.zip(highest).ok_or_else(|| first.blame(no_length(array, axis)))
    };
    axes.iter().enumerate().map(range).collect()
}

/// The subscripts of one array.
struct Accesses<'k> {
    /// Empty if all its subscripts are flat.
    axes: Vec<Indices>,
    first: &'k Statement,
}

fn gather<'k>(
    kernel: &'k Kernel,
    ranges: &mut Ranges,
    is_wanted: &impl Fn(Name) -> bool,
) -> Result<NameMap<Accesses<'k>>> {
    let mut all = NameMap::<Accesses>::default();
    for statement in kernel.statements.iter() {
        let (mut own_loops, mut fault) = (None, None);
        statement.for_each_access(&mut |access| {
            let Access { name, indices, inner_loops, is_flat, .. } = access;
            if !(is_flat || indices.is_some()) || !is_wanted(name) {
                return;
            }
            let accesses =
                all.entry(name).or_insert(Accesses { axes: Vec::new(), first: statement });
            let Some(indices) = indices else { return };
            if accesses.axes.is_empty() {
                accesses.axes.resize_with(indices.len(), Indices::default);
            }
            if accesses.axes.len() != indices.len() {
                fault = Some(two_ranks(name, accesses.axes.len(), indices.len()));
            }
            let loops = match inner_loops {
                [] => *own_loops.get_or_insert_with(|| ranges.number(&statement.within)),
                _ => ranges
                    .number(&statement.within.iter().chain(inner_loops.iter().copied()).collect()),
            };
            for (axis, index) in accesses.axes.iter_mut().zip(indices) {
                if let Some(index) = ranges.affine(index) {
                    axis.add(loops, index);
                }
            }
        });
        fault.map_or(Ok(()), |error| Err(statement.blame(error)))?;
    }
    Ok(all)
}

/// The shape, and a temporary's base indices if they were not given.
fn shape_of(
    variable: &Variable,
    accesses: &Accesses,
    ranges: &mut Ranges,
) -> Result<(Shape, Option<Vec<Expr>>)> {
    if let Some(tags) = variable.axes.as_ref().filter(|_| !accesses.axes.is_empty())
        && tags.len() != accesses.axes.len()
    {
        return Err(two_ranks(variable.name, tags.len(), accesses.axes.len()));
    }
    if variable.as_temporary().is_some() {
        return temporary_shape(variable, &accesses.axes, ranges);
    }
    let length = |indices| {
        Ok(match ranges.highest(indices)? {
            Extreme::Nothing if indices.is_affine() => Some(Expr::Int(0)),
            highest => highest.to_expr("max", &Aff::constant(1)).map(not_negative),
        })
    };
    let lengths: Vec<Option<Expr>> = accesses.axes.iter().map(length).collect::<Result<_>>()?;
    let Some(missing) = lengths.iter().rposition(Option::is_none) else {
        return Ok((if lengths.is_empty() { Shape::Unknown } else { Shape::Known(lengths) }, None));
    };
    let shape = if lengths.len() == 1 { Shape::Unknown } else { Shape::Known(lengths) };
    let trial = Variable { shape, ..variable.clone() };
    trial.layout().map_err(|_| no_length(variable.name, missing))?;
    Ok((trial.shape, None))
}

fn temporary_shape(
    variable: &Variable,
    axes: &[Indices],
    ranges: &mut Ranges,
) -> Result<(Shape, Option<Vec<Expr>>)> {
    if axes.is_empty() {
        return Err(no_length(variable.name, 0));
    }
    let given = variable.as_temporary().and_then(|temporary| temporary.base_indices.as_ref());
    let (mut lengths, mut bases) = (Vec::new(), Vec::new());
    for (axis, indices) in axes.iter().enumerate() {
        let highest = ranges.highest(indices)?;
        if matches!(highest, Extreme::Nothing) && indices.is_affine() {
            lengths.push(Expr::Int(0));
            bases.push(Expr::Int(0));
            continue;
        }
        let base = match given.and_then(|given| given.get(axis)) {
            Some(base) => Some(base.clone()),
            None => ranges.lowest(indices)?.to_expr("min", &Aff::constant(0)),
        };
        let end = highest.to_expr("max", &Aff::constant(1));
        let (base, end) = base.zip(end).ok_or_else(|| no_length(variable.name, axis))?;
        lengths.push(not_negative((end - base.clone()).simplified_index()));
        bases.push(base);
    }
    let is_shifted = bases.iter().any(|base| *base != Expr::Int(0));
    Ok((Shape::of(lengths), is_shifted.then_some(bases)))
}

/// An empty loop, or an index that is always negative, leaves an array without elements.
fn not_negative(length: Expr) -> Expr {
    if let Expr::Int(..0) = length { Expr::Int(0) } else { length }
}

fn no_length(array: Name, axis: usize) -> Diagnostic {
    Diagnostic::new(ErrorKind::NotStatic, format!("the shape of `{array}` cannot be inferred"))
        .note(format!("no index on axis {axis} is affine and bounded by the arguments"))
        .help(format!("declare `{array}` with its `shape`"))
}

fn two_ranks(array: Name, expected: usize, found: usize) -> Diagnostic {
    let message = format!("`{array}` is used with {found} indices here, and {expected} elsewhere");
    Diagnostic::new(ErrorKind::Index, message)
}
