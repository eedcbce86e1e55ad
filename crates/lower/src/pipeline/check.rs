//! Whether fetching ahead keeps the kernel's meaning.

use warpwright_ir::{Diagnostic, Expr, Name, NameSet, Offset, Result, Space, Statement};
use warpwright_poly::{Conj, Constraint, Set};
use warpwright_prepare::access::storage_of;

use super::Parts;
use crate::outline::{self, Nest, Node};
use crate::routine::Lowerer;

impl Lowerer<'_> {
    /// Refuses a loop whose fetches need earlier iterations, or whose tiles outlive one.
    pub(super) fn check_pipeline(&self, nest: &Nest, parts: &Parts) -> Result<()> {
        let space = &self.input.space;
        let statements = |nodes: &[&'_ Node<'_>]| -> Vec<Name> {
            let all =
                nodes.iter().flat_map(|&node| outline::statements(std::slice::from_ref(node)));
            all.map(|statement| statement.id).collect()
        };
        let (body, fetch_ids) = (outline::statements(&nest.body), statements(&parts.fetches));
        let is_fetch = |statement: &Statement| fetch_ids.contains(&statement.id);
        let storage = |name| storage_of(space.kernel(), name);
        let written: NameSet = body.iter().flat_map(|it| it.written()).map(storage).collect();
        for &tile in &parts.tiles {
            let refusal = |statement: &Statement, reason: String| {
                let message =
                    format!("`{tile}` cannot be pipelined over `{}`: {reason}", nest.name);
                Err(statement
                    .blame(Diagnostic::error(message).help("leave it out of `pipeline_prefetch`")))
            };
            let writes = |statement: &Statement| statement.written().any(|name| name == tile);
            if let Some(user) = other_user(space, tile, nest.name) {
                return refusal(
                    user,
                    "its memory is also used outside that loop, or as a whole".into(),
                );
            }
            let writers: Vec<&Statement> = body.iter().copied().filter(|it| writes(it)).collect();
            for &writer in &writers {
                let bounds = space.points(&writer.within)?.names();
                let mut inputs = writer.read().union(&bounds.into()).to_vec().into_iter();
                if let Some(input) = inputs.find(|&name| written.contains(storage(name))) {
                    return refusal(
                        writer,
                        format!("its fetch reads `{input}`, which the loop writes"),
                    );
                } else if !is_fetch(writer) {
                    return refusal(writer, "it is written among other statements".into());
                }
            }
            let fetched = body.iter().rposition(|it| writes(it)).unwrap_or(0);
            for (position, reader) in
                body.iter().enumerate().filter(|(_, it)| it.read().contains(tile))
            {
                if position < fetched || !is_fetched_anew(space, nest, tile, &writers, reader)? {
                    return refusal(
                        reader,
                        "an iteration may read what an earlier one fetched".into(),
                    );
                }
            }
        }
        Ok(())
    }
}

/// A statement that reaches the memory of `tile` in another way than by its elements, in `outer`.
fn other_user<'k>(space: &Space<'k>, tile: Name, outer: Name) -> Option<&'k Statement> {
    let kernel = space.kernel();
    let is_plain = storage_of(kernel, tile) == tile
        && kernel.variable(tile).is_some_and(|it| it.offset == Offset::At(0.into()));
    kernel.statements.iter().map(|statement| &**statement).find(|statement| {
        let mut found = false;
        statement.for_each_access(&mut |access| {
            let is_element = access.name == tile && access.indices.is_some();
            found |= (access.name == tile || storage_of(kernel, access.name) == tile)
                && !(is_plain && is_element && statement.within.contains(outer));
        });
        found
    })
}

/// Whether all that `reader` reads of `tile` and that is ever fetched is fetched in its own iteration.
fn is_fetched_anew(
    space: &Space,
    nest: &Nest,
    tile: Name,
    writers: &[&Statement],
    reader: &Statement,
) -> Result<bool> {
    if writers.iter().all(|writer| fills_alike(space, nest, writer)) {
        return Ok(true);
    }
    let mut fetched = Set::empty();
    for writer in writers {
        let is_affine = |it: &Expr| space.condition(it).is_some();
        if writer.predicates.iter().all(is_affine) {
            fetched =
                fetched.union(&elements(space, nest, tile, writer)?.unwrap_or_else(Set::empty));
        }
    }
    elements(space, nest, tile, reader)?.map_or(Ok(false), |read| Ok(read.is_subset(&fetched)?))
}

/// Whether `writer` plainly stores to the same elements in every iteration.
fn fills_alike(space: &Space, nest: &Nest, writer: &Statement) -> bool {
    let own_range = |points: &Set| {
        let outer = writer.within.iter().filter(|&name| !is_shared(space, nest, name));
        let (outer, points) = (space.points(&outer.collect()).ok()?, points.as_conj()?);
        points.gist(outer.as_conj()?).ok()
    };
    let mut choices = writer.predicates.iter().chain(writer.assignees());
    let range = space.points(&writer.within).ok().and_then(|points| own_range(&points));
    !choices.any(|expr| expr.mentions(nest.name)) && range.is_some_and(|it| !it.mentions(nest.name))
}

/// Whether the iterations of the loop `name` share one stage.
fn is_shared(space: &Space, nest: &Nest, name: Name) -> bool {
    name != nest.name && nest.inner.contains(name) || space.kernel().is_lane(name)
}

/// The elements of `tile` that `statement` touches in each iteration, if its indices are affine.
fn elements(space: &Space, nest: &Nest, tile: Name, statement: &Statement) -> Result<Option<Set>> {
    let mut accesses = Vec::new();
    statement.for_each_access(&mut |access| {
        let axis = |(axis, index): (usize, &Expr)| {
            let index = space.affine(index)?;
            Some(Constraint::equal(Name::from(format!("axis'{axis}")), index))
        };
        let indices = access.indices.into_iter().flatten().enumerate();
        accesses.extend((access.name == tile).then(|| indices.map(axis).collect::<Option<Conj>>()));
    });
    let Some(accesses) = accesses.into_iter().collect::<Option<Vec<Conj>>>() else {
        return Ok(None);
    };
    let shared: Vec<Name> =
        statement.within.iter().filter(|&it| is_shared(space, nest, it)).collect();
    let touched = space.instances(statement, &[])?.intersect(&Set::from_parts(accesses));
    Ok(Some(touched.project_out(&shared)?))
}
