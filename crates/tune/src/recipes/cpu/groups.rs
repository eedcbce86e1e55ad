//! Puts the outer parallel loops on groups, which are what threads share out.

use warpwright_ir::LoopTag::Group;
use warpwright_ir::Name;

use super::divided_up;
use crate::{Machine, Steps};

/// A group should run this many cycles, to hide its own start.
const CYCLES_PER_GROUP: f64 = 2000.0;

/// With this many groups for each thread, all threads end at nearly the same time.
const GROUPS_PER_THREAD: i64 = 16;

/// A parallel loop that is still sequential.
#[derive(Clone, Copy)]
pub(super) struct Outer {
    pub name: Name,
    /// At the typical sizes.
    pub length: i64,
    /// Whether it may be cut into runs. That would lose its slabs.
    pub may_split: bool,
}

impl Outer {
    /// Cuts it into runs of `length`, and returns the loop within one. It becomes the loop over runs.
    pub fn split(&mut self, steps: &mut Steps, length: i64) -> Outer {
        let (outer, inner) = steps.split(self.name, length, None, None);
        let within = Outer { name: inner, length: length.min(self.length), ..*self };
        (self.name, self.length) = (outer, divided_up(self.length, length));
        within
    }
}

/// Nests `loops` in their order, with the outer ones on groups. All of
/// them together take `cycles`. Neighbouring groups follow each other as those loops would.
pub(super) fn spread(machine: &Machine, steps: &mut Steps, loops: &[Outer], cycles: f64) {
    let (mut grouped, mut sequential, mut groups) = (Vec::new(), Vec::new(), 1i64);
    for mut outer in loops.iter().copied() {
        let has_enough = groups >= GROUPS_PER_THREAD * machine.compute_units as i64;
        if has_enough || !sequential.is_empty() || grouped.len() == 3 {
            sequential.push(outer.name);
            continue;
        }
        let each = cycles / (groups as f64 * outer.length.max(1) as f64);
        let run = ((CYCLES_PER_GROUP / each.max(1.0)) as u64).next_power_of_two() as i64;
        if run > 1 && outer.may_split {
            sequential.push(outer.split(steps, run).name);
        }
        groups = groups.saturating_mul(outer.length.max(1));
        grouped.push(outer.name);
    }
    for (axis, &name) in (0..).zip(grouped.iter().rev()) {
        steps.tag(name, Group(axis));
    }
    if sequential.len() > 1 {
        steps.prioritize(sequential);
    }
}
