//! A nest whose statements wait for each other's earlier iterations, as several nests of which some
//! are parallel.

use warpwright_ir::matching::Match;
use warpwright_ir::{Action, Name};
use warpwright_transform::options::{Names, Query, Within};
use warpwright_transform::{AddDependency, DuplicateInames};

use super::draft::Draft;
use crate::dependence::distributable;
use crate::{Node, Request, Steps};

/// Each new nest is a launch, and another pass over memory.
const MOST_NESTS: usize = 8;

/// With fewer iterations, another launch costs more than it gains.
const FEWEST_POINTS: i64 = 1 << 14;

/// The kernel with its outermost sequential loops distributed, if that makes more loops parallel.
pub(super) fn distributed(request: &Request) -> Option<Draft<'_>> {
    let mut steps = request.steps();
    if request.form.tree.len() <= MOST_NESTS {
        request.form.tree.iter().for_each(|nest| _ = distribute(request, nest, &mut steps));
    }
    let steps = Some(Vec::from(steps)).filter(|steps| !steps.is_empty())?;
    let draft = Draft::new(request).then(steps).ok()?;
    (parallel_nests(&draft.request) > parallel_nests(request)).then_some(draft)
}

fn parallel_nests(request: &Request) -> usize {
    let is_parallel = |&name: &Name| request.form.loop_form(name).is_parallel;
    request.form.tree.iter().filter(|nest| nest.band().first().is_some_and(is_parallel)).count()
}

/// Gives each part of `nest` after the first its own copy of the loops that hold them all.
fn distribute(request: &Request, nest: &Node, steps: &mut Steps) -> Option<()> {
    let (kernel, form, band) = (request.kernel(), &request.form, nest.band());
    let is_plain = |at: usize| matches!(kernel.statements[at].action, Action::Assign { .. });
    if form.loop_form(*band.first()?).is_parallel
        || form.points(band.iter().copied()) < FEWEST_POINTS
        || band.iter().any(|&name| kernel.loop_tag(name).is_some())
        || !nest.statements().into_iter().all(is_plain)
    {
        return None;
    }
    let parts: Vec<Vec<usize>> = nest.contents().iter().map(Node::statements).collect();
    let parts = distributable(kernel, &band, &parts).filter(|it| it.len() <= MOST_NESTS)?;
    let select = |part: &[usize]| {
        Match::Or(part.iter().map(|&position| Match::id(form.statements[position].id)).collect())
    };
    for pair in parts.windows(2) {
        let (insn_match, depends_on) = (Query(select(&pair[1])), Query(select(&pair[0])));
        steps.push(AddDependency { insn_match, depends_on });
        let (inames, within) = (Names(band.clone()), Within(select(&pair[1]).into()));
        steps.push(DuplicateInames { inames, within, ..DuplicateInames::default() });
    }
    Some(())
}
