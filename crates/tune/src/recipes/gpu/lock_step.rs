//! A short sequence of steps, each of which is parallel, as in solving a small triangle. One group takes
//! them all, with a barrier between two steps, where the general recipe would launch each from the host.

use warpwright_ir::LoopTag::{Lane, Unroll};
use warpwright_ir::{AddressSpace, Name, NameSet, Shared, Space, Statement};
use warpwright_transform::options::Names;
use warpwright_transform::{PrivatizeTemporariesWithInames, SetTemporaryAddressSpace};

use super::best_first;
use super::grid::{filling, group_size};
use crate::recipes::sink::copy_for;
use crate::{Candidate, Node, Request, StatementForm, rank};

/// What a lane keeps in registers of the loads for later steps.
const BYTES_AHEAD: i64 = 256;

pub(super) fn lock_step(request: &Request) -> Vec<Candidate> {
    let form = &request.form;
    let mut in_order = form.tree.iter().filter_map(|node| match node {
        Node::Loop(name, _) if !form.loop_form(*name).is_parallel => Some(*name),
        _ => None,
    });
    let (Some(step), None) = (in_order.next(), in_order.next()) else { return Vec::new() };
    let Some(lanes) =
        form.statements.iter().map(|it| lane_loop(request, it, step)).collect::<Option<Vec<_>>>()
    else {
        return Vec::new();
    };
    let early = early_statements(request, step);
    let bytes = form.accesses().map(|access| access.element_bytes() as i64).max().unwrap_or(4);
    let usual = filling(BYTES_AHEAD / bytes / early.len().max(1) as i64, 16);
    let others: &[i64] = if request.is_search { &[1, usual / 2, usual * 2] } else { &[1] };
    best_first([&[usual], others].concat(), |ahead| {
        Some(candidate(request, step, &lanes, &early, ahead))
    })
}

/// The statements in `step` that compute a scalar from inputs alone, and so wait for no earlier step.
fn early_statements(request: &Request, step: Name) -> Vec<&Statement> {
    let (kernel, writers) = (request.kernel(), request.kernel().writers());
    let is_early = |(statement, found): &(&Shared<Statement>, &StatementForm)| {
        let mut is_early = found.loops.contains(&step) && found.store().is_none() && found.is_plain;
        statement.for_each_access(&mut |access| {
            is_early &= writers.get(&access.name).map_or(0, |all| all.len())
                == usize::from(access.is_write);
        });
        is_early && statement.written().all(|name| kernel.temporaries.contains(name))
    };
    kernel
        .statements
        .iter()
        .zip(&request.form.statements)
        .filter(is_early)
        .map(|(it, _)| &**it)
        .collect()
}

/// The statement's one loop beside `step`, if that is parallel in each step, and always fits a group.
fn lane_loop(request: &Request, statement: &StatementForm, step: Name) -> Option<Name> {
    let name = match statement.loops[..] {
        [outer, name] if outer == step => name,
        [name] if name != step => name,
        _ => return None,
    };
    let ordered = request.form.loop_form(name).parallel_within.as_ref()?;
    let length = Space::new(request.kernel()).extent(name).ok()?.length.as_constant()?;
    let fits = statement.reductions.is_empty() && length <= group_size(&request.machine, 1024);
    (fits && ordered.iter().all(|outer| outer == step)).then_some(name)
}

fn candidate(
    request: &Request,
    step: Name,
    lanes: &[Name],
    early: &[&Statement],
    ahead: i64,
) -> Candidate {
    let (kernel, mut steps) = (request.kernel(), request.steps());
    let arrays = kernel.temporaries.iter().filter(|it| it.rank() != Some(0) && it.space.is_none());
    let temp_var_names: Names = arrays.map(|array| array.name).collect();
    if !temp_var_names.is_empty() {
        steps.push(SetTemporaryAddressSpace { temp_var_names, address_space: AddressSpace::Local });
    }
    lanes.iter().copied().collect::<NameSet>().iter().for_each(|name| steps.tag(name, Lane(0)));
    let mut reason = format!("one group runs all of {step} in lock step");
    if ahead > 1 && !early.is_empty() {
        let (_, batch) = steps.split(step, ahead, None, Unroll);
        let only_var_names = Some(early.iter().flat_map(|statement| statement.written()).collect());
        steps.push(PrivatizeTemporariesWithInames {
            privatizing_inames: Names(vec![batch]),
            only_var_names,
        });
        let copy = copy_for(
            &mut steps,
            batch,
            &early.iter().map(|statement| statement.id).collect::<Vec<_>>(),
        );
        steps.tag(copy, Unroll);
        reason += &format!(", and loads for {ahead} steps at once");
    }
    Candidate::new("lock_step", rank::SPECIAL, reason, steps).with("ahead", ahead)
}
