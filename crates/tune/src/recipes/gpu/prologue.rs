//! Rows of results that start from a few scalars, as the matrix of a finite element does from its
//! geometry. Each lane computes the scalars for itself, so that the lanes can run along a row.

use warpwright_ir::Name;
use warpwright_ir::matching::Match;
use warpwright_transform::AddInamesToInsn;
use warpwright_transform::options::{Names, Query};

use super::SECTOR_BYTES;
use super::nest::Nest;
use super::pointwise::pointwise;
use crate::recipes::draft::Draft;
use crate::{Candidate, Request};

/// The most statements that are repeated for each lane of a row.
const LONGEST_PROLOGUE: usize = 32;

pub(super) fn prologue(request: &Request) -> Vec<Candidate> {
    let nest = Nest::of(&request.form);
    let drafted = || {
        let row = inner_row(&nest)?;
        let insn_match = Query(Match::Or(scalars_before(request, &nest, row)?));
        let step = AddInamesToInsn { inames: Names(vec![row]), insn_match };
        let draft = Draft::new(request).then([step.into()]).ok()?;
        let note = format!("each value of {row} computes its own scalars");
        let is_parallel = draft.request.form.parallel_loops().contains(&row);
        is_parallel.then(|| draft.propose_as("repeats", &note, pointwise))
    };
    drafted().unwrap_or_default()
}

/// The loop along which the results are dense, if it lies inside the parallel loops.
fn inner_row(nest: &Nest) -> Option<Name> {
    let store = nest.heavy_accesses().into_iter().find(|access| access.is_write)?;
    let row = store.fastest_loop().filter(|name| !nest.parallel.contains(name))?;
    let found = nest.form.loop_form(row);
    let fills_sector = found.length.saturating_mul(store.element_bytes() as i64) >= SECTOR_BYTES;
    let is_free = found.is_parallel && found.is_rectangular;
    (!nest.parallel.is_empty() && is_free && fills_sector).then_some(row)
}

/// The statements outside `row`, if they only compute scalars from the inputs, each of them once.
fn scalars_before(request: &Request, nest: &Nest, row: Name) -> Option<Vec<Match>> {
    let (kernel, writers) = (request.kernel(), request.kernel().writers());
    let is_own = |name: Name| {
        kernel.temporaries.get(name).is_some_and(|it| it.rank() == Some(0))
            && writers.get(&name).is_some_and(|all| all.len() == 1)
    };
    let (mut ids, mut fits) = (Vec::new(), true);
    let statements = kernel.statements.iter().zip(&nest.statements);
    for (statement, found) in statements.filter(|(_, found)| !found.loops.contains(&row)) {
        fits &= found.is_plain && found.all_loops().count() == nest.parallel.len();
        statement.for_each_access(&mut |access| {
            fits &= is_own(access.name) || !writers.contains_key(&access.name);
        });
        ids.push(Match::id(statement.id));
    }
    (fits && (1..=LONGEST_PROLOGUE).contains(&ids.len())).then_some(ids)
}
