//! Cutting loops into vectors, lanes and copies, and spreading what is left over groups.

use std::cmp::Reverse;

use warpwright_ir::matching::{Glob, Match, MatchKey};
use warpwright_ir::{LoopTag, Name};
use warpwright_transform::options::{Names, Query};
pub(super) use warpwright_transform::rounding::divided_up;
use warpwright_transform::{AddBarrier, JoinInames};

use crate::{Form, Machine, Steps};

/// A loop, or what cutting has left of it.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub name: Name,
    /// Its length at the typical sizes.
    pub length: i64,
    /// Whether it has that length at all sizes.
    pub is_fixed: bool,
    /// Whether it depends on no other loop.
    pub is_rectangular: bool,
    /// Whether all of it has been tagged, so that nothing is left.
    is_spent: bool,
}

impl Span {
    pub fn of(form: &Form, name: Name) -> Span {
        let found = form.loop_form(name);
        let (is_fixed, is_rectangular) = (found.is_fixed, found.is_rectangular);
        Span { name, length: found.length.max(1), is_fixed, is_rectangular, is_spent: false }
    }

    /// A loop that a step has made.
    pub fn fixed(name: Name, length: i64) -> Span {
        Span { name, length, is_fixed: true, is_rectangular: true, is_spent: false }
    }

    /// Whether it can be joined inside another loop.
    pub fn is_box(&self) -> bool {
        self.is_fixed && self.is_rectangular
    }

    /// Splits off an inner loop, unless it would have one iteration, and returns its name.
    pub fn cut(&mut self, steps: &mut Steps, length: i64, tag: LoopTag) -> Option<Name> {
        if length <= 1 || self.is_spent {
            return None;
        }
        if self.is_box() && self.length == length {
            steps.tag(self.name, tag);
            (self.length, self.is_spent) = (1, true);
            return Some(self.name);
        }
        let (outer, inner) = steps.split(self.name, length, None, tag);
        (self.name, self.length) = (outer, divided_up(self.length, length));
        Some(inner)
    }

    /// Tags what is left.
    pub fn finish(self, steps: &mut Steps, tag: LoopTag) {
        if !self.is_spent {
            steps.tag(self.name, tag);
        }
    }

    /// One loop for all of `spans`, which are fastest first. All but the last must be boxes.
    pub fn joined(steps: &mut Steps, spans: &[Span]) -> Span {
        let [first, .., last] = spans else { return spans[0] };
        let name = steps.fresh(&format!("{}_to_{}", last.name, first.name));
        let inames = Names(spans.iter().rev().map(|span| span.name).collect());
        steps.push(JoinInames { inames, new_iname: Some(name), ..JoinInames::default() });
        let length = spans.iter().fold(1, |length: i64, span| length.saturating_mul(span.length));
        Span { name, length, ..*last }
    }
}

/// Puts loops on the group axes. Groups start in the order of the first, so it should be the densest.
pub(super) fn on_groups(machine: &Machine, steps: &mut Steps, mut spans: Vec<Span>) {
    let axes = machine.limits.groups;
    spans.retain(|span| span.length > 1 || !span.is_fixed);
    while spans.len() > axes.len() {
        match spans.windows(2).position(|pair| pair[0].is_box()) {
            Some(at) => {
                let joined = Span::joined(steps, &spans[at..at + 2]);
                spans.splice(at..at + 2, [joined]);
            }
            // The shortest stays a loop in each group.
            None => {
                let shortest = (0..spans.len()).max_by_key(|&at| Reverse(spans[at].length));
                spans.remove(shortest.unwrap_or(0));
            }
        }
    }
    let mut rounds = Vec::new();
    for ((axis, most), span) in (0..).zip(axes).zip(spans) {
        // A lower bound that is no multiple of a tile adds a group.
        if most >= i32::MAX as u64 || (span.is_fixed && (span.length as u64) < most) {
            steps.tag(span.name, LoopTag::Group(axis));
        } else {
            rounds.push(
                steps.split(span.name, 1 << most.max(1).ilog2(), None, LoopTag::Group(axis)).0,
            );
        }
    }
    // What may not fit an axis takes several launches, which costs the groups nothing.
    if let Some(&first) = rounds.first() {
        let insn_before = Some(Query(Match::Named(MatchKey::Iname, Glob::new(first))));
        steps.push(AddBarrier {
            insn_before,
            within_inames: Names(rounds),
            ..AddBarrier::default()
        });
    }
}

/// The largest power of two, up to `wanted`, that a group may have as its number of lanes.
pub(super) fn group_size(machine: &Machine, wanted: i64) -> i64 {
    let limits = &machine.limits;
    1 << limits.lane_count.min(limits.lanes[0]).min(wanted as u64).max(1).ilog2()
}

/// About how many lanes keep the machine's memory busy.
pub(super) fn busy_lanes(machine: &Machine) -> i64 {
    machine.compute_units as i64 * 1024
}

/// The least power of two that covers `length`, but no more than `most`.
pub(super) fn covering(length: i64, most: i64) -> i64 {
    (length.clamp(1, most.max(1)) as u64).next_power_of_two() as i64
}

/// The greatest power of two up to `length`, between one and `most`.
pub(super) fn filling(length: i64, most: i64) -> i64 {
    1 << length.clamp(1, most.max(1)).ilog2()
}
