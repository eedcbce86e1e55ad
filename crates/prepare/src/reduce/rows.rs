//! The row in which the iterations of a concurrent loop leave their values, and its division among lanes.

use warpwright_ir::{AddressSpace, AxisTag, Expr, LoopTag, Name, NameSet, Result};
use warpwright_poly::{Aff, Conj, Constraint};

use super::Realizer;
use super::family::Buffer;
use super::stages::{Partial, Spread};
use crate::helpers::sharing;

impl Realizer<'_> {
    /// Stores each iteration's value in a row. The places of absent iterations get the neutral element.
    pub(super) fn store_row(
        &mut self,
        outer: &NameSet,
        spread: &Spread,
        inner: &Partial,
    ) -> Result<Buffer> {
        let (name, length) = (spread.name, &spread.length);
        let space = sharing(&self.family.output.kernel, name).unwrap_or(AddressSpace::Private);
        let row = self.family.add_buffer(
            &format!("part_{name}"),
            &inner.operation.types,
            space,
            outer,
            Some(length),
        )?;
        let is_short = matches!(length.as_constant(), Some(2..=16));
        if spread.tag == LoopTag::Vector && is_short {
            // The lanes stay adjacent when `ilp` loops around them get copies of the row.
            for name in row.at(&spread.index()).iter().filter_map(Expr::accessed_name) {
                if let Some(variable) = self.family.output.kernel.temporaries.get_mut(name) {
                    variable.axes = Some(vec![AxisTag::Vector]);
                }
            }
        }
        if !spread.is_full || !inner.guards.is_empty() {
            let tag = (spread.tag.is_hardware() || is_short).then_some(spread.tag);
            let slot = self.family.add_counter(&format!("{name}_slot"), tag, length);
            let loops = outer.union(&[slot].into());
            self.family.store(
                &format!("{name}_clear"),
                &loops,
                &[],
                row.at(&slot.into()),
                inner.operation.neutral()?,
            )?;
        }
        let loops = outer.union(&[name].into());
        self.family.store(
            &format!("{name}_part"),
            &loops,
            &inner.guards,
            row.at(&spread.index()),
            inner.members.clone(),
        )?;
        Ok(row)
    }

    /// Divides a row among `width` lanes: gives their loop, the loop over each one's places, and the
    /// place. With `in_runs` each lane takes `run_length` neighbours, or else neighbouring lanes do.
    pub(super) fn share_row(
        &mut self,
        name: Name,
        tag: LoopTag,
        width: i64,
        length: &Aff,
        in_runs: bool,
    ) -> (Spread, Name, Aff) {
        let lane = self.family.add_counter(&format!("{name}_share"), Some(tag), &width.into());
        let run = length.as_constant().map(|length| run_length(length, width));
        let index = |step: Name| match run {
            Some(run) if in_runs => Aff::var(lane) * run + Aff::var(step),
            _ => Aff::var(step) * width + Aff::var(lane),
        };
        let step = self.family.add_loop(&format!("{name}_step"), None, |step| {
            let mut points = Conj::from(Constraint::ge(step, 0));
            points.extend(run.map(|run| Constraint::lt(step, run)));
            if run.map(|run| run * width) != length.as_constant() || run.is_none() {
                points.add(Constraint::lt(index(step), length));
            }
            points.into()
        });
        (
            Spread {
                name: lane,
                tag,
                first: Aff::constant(0),
                length: width.into(),
                is_full: true,
            },
            step,
            index(step),
        )
    }
}

/// The least power of two whose square is at least `length`.
pub(super) fn square_side(length: i64) -> i64 {
    ((length - 1).unsigned_abs().isqrt() + 1).next_power_of_two() as i64
}

/// How many places each of `width` lanes takes of a row.
pub(super) fn run_length(length: i64, width: i64) -> i64 {
    (length + width - 1) / width
}
