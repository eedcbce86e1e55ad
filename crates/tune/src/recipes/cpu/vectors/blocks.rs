//! Blocks of rows that share their loads, and bands that stay in cache.

use std::cmp::Reverse;

use warpwright_ir::LoopTag::{Ilp, Unroll};
use warpwright_ir::Name;

use super::choice::{Role, VectorLoop};
use super::launch::Launch;
use crate::recipes::cpu::groups::Outer;
use crate::recipes::cpu::{balanced, cache_bytes, divided_up};
use crate::{AccessForm, Steps};

/// How many rows share each vector that they all read.
pub(super) const BLOCK_ROWS: i64 = 4;

/// The most rows of a window that is unrolled.
const TALLEST_WINDOW: i64 = 11;

impl Launch<'_> {
    /// Takes several values of the `outer` loops at once, where that saves loads. Returns how many.
    /// The loops of a reduction that `is_shared` among groups stay as they are.
    pub fn block(
        &self,
        vectors: &[VectorLoop],
        outer: &mut [Outer],
        is_shared: bool,
        steps: &mut Steps,
        notes: &mut Vec<String>,
    ) -> i64 {
        let [vector] = vectors else { return 1 };
        let row = outer
            .iter_mut()
            .rev()
            .find(|row| row.name != vector.name && row.length >= 4 * BLOCK_ROWS);
        if let Some(row) = row.filter(|_| vector.role == Role::Around && !is_shared)
            && let Some(count) = self.slide_window(row.name, steps)
        {
            notes.push(format!("{count} values of {} at once read overlapping rows", row.name));
            let (name, _) = steps.split_in_slabs(row.name, count, Ilp, [false, true]);
            *row = Outer { name, length: divided_up(row.length, count), may_split: false };
            return count;
        }
        self.block_rows(vectors, outer, steps, notes)
    }

    /// Unrolls the short loop of a reduction that moves a load as `row` does, as in a convolution.
    /// Returns how many rows the registers then hold, with their sums and their loads.
    fn slide_window(&self, row: Name, steps: &mut Steps) -> Option<i64> {
        let (form, statement) = (&self.request.form, self.lone_reduction()?);
        let slides = |&name: &Name| {
            let is_alike = |load: &AccessForm| {
                !load.is_invariant(row)
                    && load.stride(row) == load.stride(name)
                    && load.is_regular()
            };
            form.loop_form(name).is_fixed
                && (2..=TALLEST_WINDOW).contains(&form.length(name))
                && statement.loads().any(is_alike)
        };
        let window = statement.reduced_loops().find(slides)?;
        let mut loops: Vec<Name> = statement.reduced_loops().collect();
        loops.sort_by_cached_key(|&name| (name == window, Reverse(self.distance(name))));
        steps.tag(window, Unroll);
        if loops.len() > 1 {
            steps.prioritize(loops);
        }
        Some((self.request.machine.vector_registers as i64 / 5).max(2))
    }

    /// Takes several rows of a reduction at once where they read the same vectors. Returns how many.
    fn block_rows(
        &self,
        vectors: &[VectorLoop],
        outer: &mut [Outer],
        steps: &mut Steps,
        notes: &mut Vec<String>,
    ) -> i64 {
        let (Some(statement), [VectorLoop { name: lane, role }]) = (self.lone_reduction(), vectors)
        else {
            return 1;
        };
        let most = self.request.machine.vector_registers as i64
            / if *role == Role::Reduced { 2 } else { 8 };
        let mut rows = 1;
        for row in outer.iter_mut().rev().filter(|row| row.name != *lane && row.length > 1) {
            let is_shared =
                |load: &AccessForm| load.is_invariant(row.name) && !load.is_invariant(*lane);
            let count = balanced(row.length, BLOCK_ROWS.min(most / rows).max(1));
            if count > 1 && statement.loads().any(is_shared) {
                notes.push(format!("{count} values of {} at once share their loads", row.name));
                (row.name, row.length) =
                    (steps.split(row.name, count, None, Ilp).0, divided_up(row.length, count));
                rows *= count;
            }
        }
        rows
    }

    /// Cuts the planes of a stencil into bands, so that those it reads again stay in the second cache.
    pub fn block_planes(&self, outer: &mut Vec<Outer>, steps: &mut Steps, notes: &mut Vec<String>) {
        let [.., planes, rows, _] = outer[..] else { return };
        let stencils = self.request.form.stencils();
        let live: i64 = stencils
            .iter()
            .map(|stencil| stencil.span(planes.name))
            .filter(|&span| span > 0)
            .map(|span| span + 2)
            .sum();
        let row_bytes =
            self.accesses().filter_map(|it| it.stride(rows.name)).map(i64::abs).max().unwrap_or(0)
                * self.bytes;
        let band = (cache_bytes(&self.request.machine, 1) / 2 / (live * row_bytes).max(1)).max(8);
        if live == 0 || band >= rows.length || self.style.is_plain {
            return;
        }
        let (at, band, mut bands) = (outer.len() - 3, balanced(rows.length, band), rows);
        notes.push(format!(
            "{} in bands of {band} that stay in cache along {}",
            rows.name, planes.name
        ));
        outer[at + 1] = bands.split(steps, band);
        outer.insert(at, bands);
    }
}
