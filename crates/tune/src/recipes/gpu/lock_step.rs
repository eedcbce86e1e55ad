//! A short sequence of steps, each of which is parallel, as in solving a small triangle. One group takes
//! them all, with a barrier between two steps, where the general recipe would launch each from the host.
//! Independent sequences each get a group.

use warpwright_ir::LoopTag::{Ilp, Lane, Unroll};
use warpwright_ir::{AddressSpace, Name, NameSet, Shared, Space, Statement};
use warpwright_transform::options::Names;
use warpwright_transform::{PrivatizeTemporariesWithInames, SetTemporaryAddressSpace};

use super::best_first;
use super::grid::{Span, filling, group_size, on_groups};
use crate::recipes::sink::copy_for;
use crate::{Candidate, Node, Request, StatementForm, rank};

/// What a lane keeps in registers of the loads for later steps.
const BYTES_AHEAD: i64 = 256;
/// The longest loop that a lane unrolls.
const MOST_COPIES: i64 = 16;

/// The loops of such a kernel, from the outside in.
struct Sequence<'r> {
    request: &'r Request,
    groups: Vec<Name>,
    step: Name,
    lanes: NameSet,
    copies: NameSet,
}

pub(super) fn lock_step(request: &Request) -> Vec<Candidate> {
    let Some(sequence) = Sequence::find(request) else { return Vec::new() };
    let early = early_statements(request, sequence.step);
    let sizes = request.form.accesses().map(|access| access.element_bytes() as i64);
    let usual = filling(BYTES_AHEAD / sizes.max().unwrap_or(4) / early.len().max(1) as i64, 16);
    let others: &[i64] = if request.is_search { &[1, usual / 2, usual * 2] } else { &[1] };
    best_first([&[usual], others].concat(), |ahead| Some(sequence.candidate(&early, ahead)))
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

impl<'r> Sequence<'r> {
    fn find(request: &'r Request) -> Option<Sequence<'r>> {
        let (form, groups) = (&request.form, request.form.parallel_loops());
        let temporaries = || request.kernel().temporaries.names();
        let nodes = groups.iter().try_fold(&form.tree[..], |nodes, &group| match nodes {
            [Node::Loop(name, inside)] if *name == group => temporaries()
                .all(|it| form.loop_form(group).private.contains(it))
                .then_some(&inside[..]),
            _ => None,
        })?;
        let is_free = |name| {
            let ordered = form.loop_form(name).parallel_within.as_ref();
            ordered.is_some_and(|ordered| ordered.iter().all(|outer| groups.contains(&outer)))
        };
        let mut in_order = nodes.iter().filter_map(|node| match node {
            Node::Loop(name, _) if !is_free(*name) => Some(*name),
            _ => None,
        });
        let (Some(step), None) = (in_order.next(), in_order.next()) else { return None };
        let (lanes, copies) = Default::default();
        let mut sequence = Sequence { request, groups, step, lanes, copies };
        form.statements.iter().try_for_each(|statement| sequence.place(statement))?;
        sequence.lanes.intersection(&sequence.copies).is_empty().then_some(sequence)
    }

    /// Notes the statement's own loops, if all are parallel in each step. The outermost must always
    /// fit a group, and one inside it must be short.
    fn place(&mut self, statement: &StatementForm) -> Option<()> {
        let (request, outer) = (self.request, [&self.groups[..], &[self.step]].concat());
        let own = statement.loops.strip_prefix(&outer[..]);
        let own = own.or(statement.loops.strip_prefix(&self.groups[..]))?;
        let fits = |name: Name, most: i64| {
            let ordered = request.form.loop_form(name).parallel_within.as_ref()?;
            let length = Space::new(request.kernel()).extent(name).ok()?.length.as_constant()?;
            (length <= most && ordered.iter().all(|it| outer.contains(&it))).then_some(name)
        };
        let ([lane] | [lane, _]) = *own else { return None };
        self.lanes.insert(fits(lane, group_size(&request.machine, 1024))?);
        if let [_, copy] = *own {
            self.copies.insert(fits(copy, MOST_COPIES)?);
        }
        statement.reductions.is_empty().then_some(())
    }

    fn candidate(&self, early: &[&Statement], ahead: i64) -> Candidate {
        let Sequence { request, step, .. } = *self;
        let (kernel, mut steps) = (request.kernel(), request.steps());
        let arrays =
            kernel.temporaries.iter().filter(|it| it.rank() != Some(0) && it.space.is_none());
        let temp_var_names: Names = arrays.map(|array| array.name).collect();
        if !temp_var_names.is_empty() {
            steps.push(SetTemporaryAddressSpace {
                temp_var_names,
                address_space: AddressSpace::Local,
            });
        }
        self.lanes.iter().for_each(|name| steps.tag(name, Lane(0)));
        self.copies.iter().for_each(|name| steps.tag(name, Ilp));
        let mut reason = format!("one group runs all of {step} in lock step");
        if ahead > 1 && !early.is_empty() {
            let (_, batch) = steps.split(step, ahead, None, Unroll);
            let only_var_names =
                Some(early.iter().flat_map(|statement| statement.written()).collect());
            steps.push(PrivatizeTemporariesWithInames {
                privatizing_inames: Names(vec![batch]),
                only_var_names,
            });
            let ids: Vec<Name> = early.iter().map(|statement| statement.id).collect();
            let copy = copy_for(&mut steps, batch, &ids);
            steps.tag(copy, Unroll);
            reason += &format!(", and loads for {ahead} steps at once");
        }
        let spans = self.groups.iter().rev().map(|&name| Span::of(&request.form, name));
        on_groups(&request.machine, &mut steps, spans.collect());
        Candidate::new("lock_step", rank::SPECIAL, reason, steps).with("ahead", ahead)
    }
}
