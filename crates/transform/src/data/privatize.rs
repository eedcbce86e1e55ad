//! Giving temporaries an axis for a loop, and taking it away.

use std::cell::LazyCell;
use std::ops::Deref;

use serde::{Deserialize, Serialize};
use warpwright_ir::{
    AxisTag, Diagnostic, Expr, Kernel, Name, NameMap, NameSet, Result, Shape, Statement, Variable,
    expand_rules,
};
use warpwright_prepare::privatize;

use super::reindex::{check_reshapable, reindex, users_of};
use super::temporary_mut;
use crate::options::Names;
use crate::order::{Dependencies, sequential};

/// The options of [`privatize_temporaries_with_inames`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PrivatizeTemporariesWithInames {
    /// The loops.
    pub privatizing_inames: Names,
    /// The temporaries; by default all that are written in those loops.
    pub only_var_names: Option<Names>,
}

/// Gives each iteration of some loops its own copy of the temporaries that are written in them.
pub fn privatize_temporaries_with_inames(
    kernel: &Kernel,
    step: &PrivatizeTemporariesWithInames,
) -> Result<Kernel> {
    let only = step.only_var_names.as_ref().map(Names::to_set);
    privatize(kernel, &step.privatizing_inames.to_set(), only.as_ref())
}

/// The options of [`unprivatize_temporaries_with_inames`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UnprivatizeTemporariesWithInames {
    /// The loops.
    pub privatizing_inames: Names,
    /// The temporaries; by default all that those loops index.
    pub only_var_names: Option<Names>,
}

/// Removes the axes of temporaries that some loops index. Each access must have the same loop
/// there, so that no iteration sees another's element.
pub fn unprivatize_temporaries_with_inames(
    kernel: &Kernel,
    step: &UnprivatizeTemporariesWithInames,
) -> Result<Kernel> {
    let loops = step.privatizing_inames.to_set();
    loops.iter().try_for_each(|name| kernel.find_loop(name).map(drop))?;
    let only = step.only_var_names.as_ref().map(Names::to_set);
    if let Some(name) = only.iter().flatten().find(|&name| !kernel.temporaries.contains(name)) {
        return Err(Diagnostic::unknown("temporary", &name, kernel.temporaries.names()));
    }
    let chosen = only.unwrap_or_else(|| kernel.temporaries.names().collect());
    let expanded = expand_rules(&users_of(kernel, &chosen)?.1)?;
    let accesses = accesses_to(&expanded, &loops, &chosen);
    let mut dropped = NameMap::default();
    let dependencies = LazyCell::new(|| Dependencies::of(kernel));
    for (&name, found) in accesses.iter().filter(|(_, found)| found.iter().any(Indexed::varies)) {
        check_reshapable(kernel.find_variable(name)?)?;
        check_one_element(name, found)?;
        check_set_anew(kernel, &dependencies, name, found, &loops)?;
        dropped.insert(name, found[0].indices.iter().map(Option::is_some).collect::<Vec<bool>>());
    }
    let mut result = reindex(kernel, &dropped.keys().copied().collect(), |array, indices, _| {
        let mut indices = indices.to_vec();
        remove_marked(&mut indices, &dropped[&array.name]);
        Ok((array.name, indices))
    })?;
    for (&name, axes) in &dropped {
        remove_axes(temporary_mut(&mut result, name)?, axes);
    }
    Ok(result)
}

/// An access, with those of its indices that mention one of the loops.
struct Indexed<'k> {
    statement: &'k Statement,
    indices: Vec<Option<Expr>>,
}

impl Indexed<'_> {
    fn varies(&self) -> bool {
        self.indices.iter().any(Option::is_some)
    }
}

fn accesses_to<'k>(
    kernel: &'k Kernel,
    loops: &NameSet,
    chosen: &NameSet,
) -> NameMap<Vec<Indexed<'k>>> {
    let mut accesses = NameMap::<Vec<_>>::default();
    let varying = |index: &Expr| {
        loops.iter().any(|name| index.mentions(name)).then(|| index.simplified_index())
    };
    for statement in kernel.statements.iter() {
        statement.for_each_access(&mut |access| {
            if chosen.contains(access.name) {
                let indices = access.indices.unwrap_or_default().iter().map(varying).collect();
                accesses.entry(access.name).or_default().push(Indexed { statement, indices });
            }
        });
    }
    accesses
}

/// Refuses accesses that differ on the axes to be removed, or whose elements may repeat along them.
fn check_one_element(name: Name, accesses: &[Indexed<'_>]) -> Result<()> {
    let first = &accesses[0].indices;
    let is_one_loop = |access: &Indexed<'_>, index: &Expr| {
        let loops = index.names().intersection(&access.statement.within);
        loops.len() == 1
            && index.to_aff().is_some_and(|aff| aff.terms().len() == 1 && !aff.has_floor())
    };
    let is_odd = |access: &&Indexed<'_>| {
        access.indices != *first || !first.iter().flatten().all(|index| is_one_loop(access, index))
    };
    let Some(odd) = accesses.iter().find(is_odd) else { return Ok(()) };
    Err(odd.statement.blame(
        Diagnostic::error(format!(
            "`{name}` cannot lose its axes: its accesses do not all have the same loop on each"
        ))
        .help("give its statements the same loops with `rename_inames`"),
    ))
}

/// Refuses a temporary that may carry values from one iteration of a loop around `loops` to the next.
fn check_set_anew(
    kernel: &Kernel,
    dependencies: &impl Deref<Target = Dependencies>,
    name: Name,
    accesses: &[Indexed<'_>],
    loops: &NameSet,
) -> Result<()> {
    let users = || accesses.iter().map(|access| access.statement);
    let common = users().fold(accesses[0].statement.within.clone(), |common, user| {
        common.intersection(&user.within)
    });
    let around = sequential(kernel, &common.difference(loops));
    if around.is_empty() {
        return Ok(());
    }
    let order = dependencies.around(users().map(|user| user.id));
    let sets_anew = |user: &Statement| user.predicates.is_empty() && !user.read().contains(name);
    let first = users().filter(|user| !order.is_after(user.id)).find(|user| !sets_anew(user));
    let Some(first) = first else { return Ok(()) };
    Err(first.blame(Diagnostic::error(format!(
        "`{name}` cannot lose its axes: it may keep values from one iteration of {around} to the next"
    ))))
}

fn remove_axes(array: &mut Variable, dropped: &[bool]) {
    if let Shape::Known(lengths) = &mut array.shape {
        remove_marked(lengths, dropped);
    }
    array.axes.take_if(|tags| tags.iter().any(|tag| matches!(tag, AxisTag::Stride(_))));
    array.axes.iter_mut().for_each(|tags| remove_marked(tags, dropped));
    array.axis_names.iter_mut().for_each(|names| remove_marked(names, dropped));
    if let Some(temporary) = array.as_temporary_mut() {
        let lists = temporary.base_indices.iter_mut().chain(&mut temporary.storage_shape);
        lists.for_each(|list| remove_marked(list, dropped));
    }
}

fn remove_marked<T>(list: &mut Vec<T>, marks: &[bool]) {
    let mut marks = marks.iter();
    list.retain(|_| marks.next() != Some(&true));
}
