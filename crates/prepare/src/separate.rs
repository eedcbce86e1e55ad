//! Arrays with `sep` axes, which become one array for each index on those.

use warpwright_ir::{
    AxisTag, Comparison, Diagnostic, ErrorKind, Expr, FreshNames, Kernel, Name, NameMap, Op,
    Result, Role, Shape, Shared, Space, Statement, Variable, Variables,
};
use warpwright_poly::Constraint;

use crate::access::{Instances, Use, for_each_use};
use crate::helpers::extend_waivers;

/// The most arrays that one array with `sep` axes may become.
pub const MOST_PARTS: i64 = 4096;

/// An array with `sep` axes, and the arrays that replace it.
struct Separated {
    axes: Vec<usize>,
    /// The index on each of those axes, and the array for it.
    parts: Vec<(Vec<i64>, Name)>,
}

impl Separated {
    /// Each `sep` axis, with its first and its last index.
    fn ranges(&self) -> impl Iterator<Item = (usize, i64, i64)> {
        let ends = self.parts.first().zip(self.parts.last());
        self.axes.iter().enumerate().filter_map(move |(position, &axis)| {
            ends.map(|((first, _), (last, _))| (axis, first[position], last[position]))
        })
    }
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
    let (space, mut ids) = (Space::new(kernel), kernel.fresh_ids());
    let mut relatives = NameMap::default();
    for original in kernel.statements.iter() {
        let is_separated =
            |expr: &Expr| expr.own_name().is_some_and(|name| separated.contains_key(&name));
        if !original.exprs().any(|expr| expr.any(&mut |part| is_separated(part))) {
            statements.push(original.clone());
            continue;
        }
        let copies = check_bounds(&space, original, &separated)
            .and_then(|()| choose_parts(original, &separated, &mut ids))
            .map_err(|error| original.blame(error))?;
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
        let Some(open) = OpenIndex::find(&statement, separated) else {
            for expr in statement.exprs_mut() {
                *expr = select_parts(expr, separated)?;
            }
            copies.push(statement);
            continue;
        };
        let index = &open.index;
        if index.names().iter().any(|name| !original.within.contains(name))
            || pending.len() + copies.len() > MOST_PARTS as usize
        {
            return Err(Diagnostic::new(
                ErrorKind::NotStatic,
                format!("`{index}` indexes a `sep` axis, but is not known when compiling"),
            )
            .help("index such an axis with constants or with unrolled loops"));
        }
        if open.is_conditional {
            pending.push(open.outside(&statement, Comparison::Greater, open.last));
            pending.push(open.outside(&statement, Comparison::Less, open.first));
        }
        pending.extend((open.first..=open.last).rev().map(|value| open.at(&statement, value)));
    }
    let last = copies.len().saturating_sub(1);
    let mut previous = None;
    for (position, copy) in copies.iter_mut().enumerate() {
        copy.id = if position == last { original.id } else { ids.fresh(&original.id) };
        copy.depends_on.extend(previous.replace(copy.id));
    }
    Ok(copies)
}

/// An index on a `sep` axis that is not a constant.
struct OpenIndex {
    array: Name,
    axis: usize,
    index: Expr,
    /// The values that the axis has.
    first: i64,
    last: i64,
    /// Whether the access may be skipped, so that the statement may run with other values too.
    is_conditional: bool,
}

impl OpenIndex {
    fn find(statement: &Statement, separated: &NameMap<Separated>) -> Option<OpenIndex> {
        let mut found = None;
        statement.for_each_access(&mut |access| {
            let Some((array, indices)) = separated.get(&access.name).zip(access.indices) else {
                return;
            };
            for (axis, first, last) in array.ranges() {
                if let Some(index) = indices.get(axis).filter(|index| index.as_int().is_none()) {
                    let (array, index, is_conditional) =
                        (access.name, index.clone(), access.is_conditional);
                    found = Some(OpenIndex { array, axis, index, first, last, is_conditional });
                }
            }
        });
        found
    }

    /// `statement` where the index has this value.
    fn at(&self, statement: &Statement, value: i64) -> Statement {
        self.case(statement, Comparison::Equal, value, |part| {
            if part == self.index { Expr::Int(value) } else { part }
        })
    }

    /// `statement` where the index is beyond `end`. The access is skipped there, so any part will do.
    fn outside(&self, statement: &Statement, side: Comparison, end: i64) -> Statement {
        self.case(statement, side, end, |part| {
            if part.own_name() != Some(self.array)
                || part.args().get(self.axis) != Some(&self.index)
            {
                return part;
            }
            let mut indices = part.args().to_vec();
            indices[self.axis] = Expr::Int(end);
            Expr::subscript(self.array, indices)
        })
    }

    /// `statement` with its expressions rewritten, where the index compares so with `value`.
    fn case(
        &self,
        statement: &Statement,
        comparison: Comparison,
        value: i64,
        mut change: impl FnMut(Expr) -> Expr,
    ) -> Statement {
        let mut copy = statement.clone();
        copy.exprs_mut().for_each(|expr| *expr = expr.rewrite(&mut change));
        copy.predicates.insert(0, self.index.clone().compare(comparison, Expr::Int(value)));
        copy
    }
}

/// Refuses an access that is sure to leave a `sep` axis. Later there is no such axis to check.
fn check_bounds(
    space: &Space,
    statement: &Statement,
    separated: &NameMap<Separated>,
) -> Result<()> {
    let mut uses = Vec::new();
    for_each_use(statement, |name, indices, kind, is_conditional| {
        if separated.contains_key(&name) && !space.kernel().settings.options.skip_bounds_check {
            uses.push(Use {
                statement,
                position: 0,
                name,
                indices: indices.iter().cloned().collect(),
                kind,
                is_conditional,
            });
        }
    });
    for access in uses {
        let Instances { points, has_known_bounds: true, has_known_conditions: true } =
            Instances::of(space, &access)?
        else {
            continue;
        };
        for (axis, first, last) in separated[&access.name].ranges() {
            if let Some(index) = access.indices.get(axis).and_then(|index| space.affine(index))
                && !(points.implies(&Constraint::ge(&index, first))?
                    && points.implies(&Constraint::le(&index, last))?)
            {
                let message = format!(
                    "`{}` has the indices {first} to {last} on a `sep` axis, so `{}` can be out of bounds",
                    access.name,
                    access.expr()
                );
                return Err(Diagnostic::new(ErrorKind::Index, message).help(
                    "correct the index or the shape, or rule these sizes out with `assumptions`",
                ));
            }
        }
    }
    Ok(())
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
