//! Puts the parallel loops of one launch on groups and lanes.

use warpwright_ir::LoopTag::{Group, Lane};
use warpwright_ir::Name;

use super::phases::Phase;
use crate::{Request, Steps};

/// The bytes that memory moves at once. A longer stride costs no more.
const LINE_BYTES: u64 = 64;

/// What may vary among the recipe's candidates.
#[derive(Clone, Copy)]
pub(super) struct Style {
    /// The most lanes in a group.
    pub lanes: i64,
    /// Whether groups share a long reduction that no parallel loop holds.
    pub splits_reductions: bool,
}

/// Adds the steps for `phase`, and says what they do. A sequential phase needs none.
pub(super) fn map(
    request: &Request,
    phase: &Phase,
    style: Style,
    steps: &mut Steps,
) -> Option<String> {
    let limits = &request.machine.limits;
    let most = limits.lane_count.min(limits.lanes[0]).min(style.lanes as u64) as i64;
    let mut mapper = Mapper { request, steps, notes: Vec::new(), axes: 0 };
    match phase.reduced {
        Some(name) => mapper.share_reduction(name, most),
        None if phase.parallel.is_empty() => return None,
        None => mapper.spread(phase, most),
    }
    Some(mapper.notes.join(", "))
}

struct Mapper<'a> {
    request: &'a Request,
    steps: &'a mut Steps,
    notes: Vec<String>,
    /// How many group axes are taken.
    axes: u8,
}

impl Mapper<'_> {
    fn share_reduction(&mut self, name: Name, most_lanes: i64) {
        let machine = &self.request.machine;
        let lanes = if machine.is_gpu { most_lanes } else { 1 };
        let groups = 8 * machine.compute_units as u64;
        let each = (self.request.form.length(name) as u64).div_ceil(groups * lanes as u64).max(1);
        let (_, share) = self.steps.split(name, each as i64 * lanes, Group(0), None);
        if lanes > 1 {
            self.steps.split(share, lanes, None, Lane(0));
        }
        self.notes.push(format!("the terms of {name}, {} to a group", each as i64 * lanes));
    }

    fn spread(&mut self, phase: &Phase, most_lanes: i64) {
        let (form, is_gpu) = (&self.request.form, self.request.machine.is_gpu);
        let positions = phase.nodes[0].statements();
        let statements = || positions.iter().map(|&position| &form.statements[position]);
        // What one step of the loop adds to the memory that the phase's accesses touch.
        let cost = |name: Name| -> u64 {
            let distances = statements().flat_map(|it| &it.accesses).map(|access| {
                let elements = access.stride(name).map_or(LINE_BYTES, i64::unsigned_abs);
                let bytes = elements.saturating_mul(access.element_bytes() as u64).min(LINE_BYTES);
                bytes << u64::from(access.is_write)
            });
            distances.sum()
        };
        let mut loops: Vec<Name> = phase.parallel.iter().rev().copied().collect();
        loops.sort_by_cached_key(|&name| (form.length(name) < 4, cost(name)));
        let mut inner = statements().flat_map(|it| it.all_loops());
        // On a CPU, lanes run inside the sequential loops, which pays only if they are the denser.
        let has_lanes = is_gpu
            || !inner.any(|it| {
                !loops.contains(&it) && !phase.host.contains(&it) && cost(it) < cost(loops[0])
            });
        let mut room = if has_lanes { most_lanes } else { 1 };
        let lane_axes = if is_gpu { 2 } else { 1 };
        let mut spread = Vec::new();
        for (axis, &name) in loops.iter().enumerate() {
            let length = (form.length(name).max(1) as u64).next_power_of_two() as i64;
            let lanes = if axis < lane_axes { room.min(length) } else { 1 };
            room = if lanes > 1 { room / lanes } else { 1 };
            spread.push(self.on_lanes(name, lanes, axis as u8));
        }
        // The longest goes on the first axis, which has the most room.
        spread.sort_by_key(|part| std::cmp::Reverse(part.groups));
        spread.into_iter().take(3).for_each(|part| self.on_groups(&part));
    }

    fn on_lanes(&mut self, name: Name, lanes: i64, axis: u8) -> Part {
        let found = self.request.form.loop_form(name);
        let groups = (found.length as u64).div_ceil(lanes as u64);
        if lanes == 1 {
            return Part { name, outer: name, groups, is_fixed: found.is_fixed };
        }
        let (outer, _) = self.steps.split(name, lanes, None, Lane(axis));
        self.notes.push(format!("{name} on {lanes} lanes"));
        Part { name, outer, groups, is_fixed: found.is_fixed }
    }

    /// Where an axis may be too short, each group loops over its share.
    fn on_groups(&mut self, part: &Part) {
        let most = self.request.machine.limits.groups[usize::from(self.axes)];
        if most >= i32::MAX as u64 || part.is_fixed && part.groups <= most {
            self.steps.tag(part.outer, Group(self.axes));
        } else {
            self.steps.split(part.outer, 1 << most.max(1).ilog2(), None, Group(self.axes));
        }
        self.notes.push(format!("{} on groups", part.name));
        self.axes += 1;
    }
}

/// What is left of a parallel loop after its lanes.
struct Part {
    name: Name,
    outer: Name,
    groups: u64,
    is_fixed: bool,
}
