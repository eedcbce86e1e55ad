//! Kernels that pass once over a band or a triangle of a matrix, beside some vectors: products,
//! updates and solves. A *line* is a run of the matrix that is contiguous in memory.

use warpwright_ir::LoopTag::{Group, Ilp, Unroll, Vector};
use warpwright_ir::{Name, ReductionOp, Target};

use super::groups::{Outer, spread};
use super::{cache_bytes, divided_up, lanes_for};
use crate::recipes::sink::sink;
use crate::{AccessForm, Candidate, Request, StatementForm, Steps, rank};

/// The lines that share each load of a vector.
const LINES: i64 = 4;
/// The results that stay in registers. More would mostly be masked at the edges of a band.
const REGISTER_RESULTS: i64 = 32;
/// The least and the most of each line that is read in one go, when results stay in the first cache.
const STRIP_BYTES: (i64, i64) = (1 << 10, 8 << 10);

struct Band<'r> {
    request: &'r Request,
    /// The loop along a line, and the loop over lines.
    along: Name,
    across: Name,
    bytes: i64,
    lanes: i64,
}

pub(super) fn bands(request: &Request) -> Vec<Candidate> {
    let Some(band) = Band::find(request) else { return Vec::new() };
    let (form, Band { along, across, .. }) = (&request.form, &band);
    let (parallel, is_full) = (form.parallel_loops(), form.loop_form(*along).is_rectangular);
    let is_lone_sum = |term: &Name, result: &Name| {
        let [statement] = &form.statements[..] else { return false };
        let [reduction] = &statement.reductions[..] else { return false };
        parallel == [*result] && reduction.op == ReductionOp::Sum && reduction.loops == [*term]
    };
    let is_update = parallel.contains(across)
        && parallel.iter().all(|name| [along, across].contains(&name))
        && form.loop_form(*along).parallel_within.is_some()
        && form.statements.iter().all(|statement| statement.reductions.is_empty());
    let lines: &[i64] = if request.is_search { &[LINES, 1, 2, 8] } else { &[LINES, 1] };
    let each = |recipe: &dyn Fn(i64) -> Option<Candidate>| {
        lines.iter().filter_map(|&it| recipe(it)).collect()
    };
    if is_lone_sum(across, along) {
        band.sums_of_lines(lines, is_full)
    } else if is_lone_sum(along, across) && (!is_full || band.has_many_short_lines()) {
        each(&|count| Some(band.dots(count)))
    } else if is_full {
        Vec::new()
    } else if is_update {
        band.updates()
    } else {
        each(&|count| band.sweep(count, &parallel))
    }
}

impl<'r> Band<'r> {
    /// The largest access that two loops move, if one steps to its next element, and to that of all others.
    fn find(request: &'r Request) -> Option<Band<'r>> {
        let form = &request.form;
        let moving = |access: &AccessForm| -> Vec<Name> { access.moving_loops().collect() };
        let matrices = form.accesses().filter(|access| moving(access).len() > 1);
        let matrix = matrices.max_by_key(|access| form.points(moving(access)))?;
        let (along, across) = match moving(matrix)[..] {
            [a, b] | [b, a] if matrix.is_contiguous(a) && !matrix.is_contiguous(b) => (a, b),
            _ => return None,
        };
        let is_dense =
            |access: &AccessForm| access.is_contiguous(along) || access.is_invariant(along);
        let bytes = matrix.element_bytes();
        let lanes = lanes_for(&request.machine, bytes);
        let fits = form.accesses().all(is_dense)
            && form.statements.iter().all(|statement| statement.is_plain)
            && [along, across].iter().all(|&name| form.loop_form(name).is_bounded)
            && matrix.dtype.as_scalar().is_some_and(|ty| ty.precision().is_some())
            && request.machine.target != Target::Ispc;
        (fits && lanes > 1).then_some(Band { request, along, across, bytes: bytes as i64, lanes })
    }

    /// Whether folding the sums costs as much as reading their terms, so that each should have one vector.
    fn has_many_short_lines(&self) -> bool {
        let (line, is_fixed) =
            (self.length(self.along), self.request.form.loop_form(self.along).is_fixed);
        !is_fixed
            && (self.lanes..=16 * self.lanes).contains(&line)
            && self.length(self.across) >= 4 * LINES
    }

    /// Each result is the sum along one line.
    fn dots(&self, lines: i64) -> Candidate {
        let mut steps = self.request.steps();
        self.in_vectors(&mut steps, self.along, 1);
        let rest =
            if lines > 1 { steps.split(self.across, lines, None, Ilp).0 } else { self.across };
        self.on_groups(&mut steps, rest, divided_up(self.length(self.across), lines), true);
        let reason = format!(
            "{} in vectors of {}, masked at the edges; {lines} values of {} at once share their loads",
            self.along, self.lanes, self.across
        );
        Candidate::new("band_dots", rank::SPECIAL, reason, steps).with("lines", lines)
    }

    /// The results are a weighted sum of the lines. Few and short lines are summed in registers.
    fn sums_of_lines(&self, lines: &[i64], is_full: bool) -> Vec<Candidate> {
        let (machine, results) = (&self.request.machine, self.length(self.along));
        let line_bytes = self.line_length() * self.bytes;
        let is_large = line_bytes > STRIP_BYTES.0
            && line_bytes * self.length(self.across) > cache_bytes(machine, 1) / 4;
        let share = (results * self.bytes / (2 * machine.compute_units as i64))
            .clamp(STRIP_BYTES.0, STRIP_BYTES.1);
        let (strip, vectors) =
            ((1 << share.ilog2()) / self.bytes, (REGISTER_RESULTS / self.lanes).clamp(2, 4));
        let mut strips = vec![(strip, LINES), (strip, 1)];
        let mut tiles = if is_full { Vec::new() } else { vec![vectors] };
        if self.request.is_search {
            strips = [strip, strip / 2, strip * 2]
                .iter()
                .flat_map(|&it| lines.iter().map(move |&n| (it, n)))
                .collect();
            tiles.extend([1, 2, 4, 8].iter().filter(|&&other| other != vectors && !is_full));
        }
        let [strips_rank, tiles_rank] = if is_large {
            [rank::SPECIAL, rank::USUAL]
        } else {
            [rank::FALLBACK + 1, rank::SPECIAL]
        };
        let strips = strips
            .into_iter()
            .filter_map(|(strip, lines)| self.sum_in_strips(strip, lines, strips_rank));
        strips
            .chain(tiles.into_iter().map(|vectors| self.sum_in_registers(vectors, tiles_rank)))
            .collect()
    }

    fn sum_in_registers(&self, vectors: i64, rank: u32) -> Candidate {
        let mut steps = self.request.steps();
        let rest = self.in_vectors(&mut steps, self.along, vectors);
        self.on_groups(
            &mut steps,
            rest,
            divided_up(self.length(self.along), vectors * self.lanes),
            false,
        );
        let reason = format!(
            "{vectors} vectors of {} stay in registers while {} crosses the band",
            self.along, self.across
        );
        Candidate::new("band_tiles", rank, reason, steps).with("vectors", vectors)
    }

    fn sum_in_strips(&self, strip: i64, lines: i64, rank: u32) -> Option<Candidate> {
        let mut steps = self.request.steps();
        let (strips, within) = steps.split(self.along, strip, Group(0), None);
        let (batches, line) = steps.split(self.across, lines, None, Unroll);
        for copy in sink(self.request, &mut steps, within, batches)? {
            self.in_vectors(&mut steps, copy, 1);
        }
        let rest = self.in_vectors(&mut steps, within, 1);
        steps.prioritize([strips, batches, rest, line]);
        let reason = format!(
            "{strip} values of {} stay in the first cache, and take {lines} of {} at once",
            self.along, self.across
        );
        Some(
            Candidate::new("line_strips", rank, reason, steps)
                .with("strip", strip)
                .with("lines", lines),
        )
    }

    /// Each element is changed alone. On short lines, a C compiler's scalar tail is cheaper than a masked store.
    fn updates(&self) -> Vec<Candidate> {
        let candidate = |has_vectors: bool| {
            let mut steps = self.request.steps();
            let inner =
                if has_vectors { self.in_vectors(&mut steps, self.along, 1) } else { self.along };
            let (runs, line) = steps.split(self.across, 2 * LINES, Group(0), None);
            steps.prioritize([runs, line, inner]);
            let by = if has_vectors { "masked at the edges" } else { "by the C compiler" };
            let reason =
                format!("groups take runs of {}; {} is vectorized, {by}", self.across, self.along);
            Candidate::new("band_update", rank::SPECIAL, reason, steps)
                .with("masks", has_vectors.into())
        };
        let is_short = self.line_length() * self.bytes <= STRIP_BYTES.0;
        let is_left_to_c = is_short && self.request.machine.target == Target::C;
        vec![candidate(!is_left_to_c), candidate(is_left_to_c)]
    }

    /// The lines are taken in order, and each may store to vectors. Lowering refuses what would change the
    /// result, which it can tell if only affine indices reach what is stored to.
    fn sweep(&self, lines: i64, parallel: &[Name]) -> Option<Candidate> {
        let form = &self.request.form;
        let is_stored =
            |array| form.accesses().any(|access| access.is_write && access.array == array);
        let is_decided = |access: &AccessForm| {
            !is_stored(access.array) || access.indices.iter().all(|it| it.to_aff().is_some())
        };
        let is_inside = |it: &StatementForm| {
            !it.loops.contains(&self.along) || it.loops.last() == Some(&self.along)
        };
        let is_sum = |it: &StatementForm| {
            it.reductions.iter().all(|reduction| reduction.op == ReductionOp::Sum)
        };
        let fits = form.accesses().all(is_decided)
            && form.statements.iter().all(|it| is_inside(it) && is_sum(it));
        if !fits
            || form.loop_form(self.across).is_reduced
            || parallel.contains(&self.across)
            || parallel.len() > 1
        {
            return None;
        }
        let mut steps = self.request.steps();
        parallel.iter().for_each(|&name| steps.tag(name, Group(0)));
        let rest = self.in_vectors(&mut steps, self.along, 1);
        if lines > 1 {
            let (batches, line) = steps.split_in_slabs(self.across, lines, None, [false, true]);
            sink(self.request, &mut steps, line, rest)?
                .into_iter()
                .chain([line])
                .for_each(|name| steps.tag(name, Unroll));
            steps.prioritize([batches, rest, line]);
        }
        let reason = format!(
            "{} runs in order, {lines} at a time; {} in vectors of {}",
            self.across, self.along, self.lanes
        );
        Some(Candidate::new("band_sweep", rank::SPECIAL, reason, steps).with("lines", lines))
    }

    /// Cuts `name` into tiles of so many vectors, and returns the loop over tiles.
    fn in_vectors(&self, steps: &mut Steps, name: Name, vectors: i64) -> Name {
        // Lowering itself sets the ragged ends of an innermost loop apart.
        let is_outermost = vectors > 1;
        let (tiles, inner) = steps.split_in_slabs(
            name,
            vectors * self.lanes,
            (vectors == 1).then_some(Vector),
            [false, is_outermost],
        );
        if vectors > 1 {
            steps.split(inner, self.lanes, Ilp, Vector);
        }
        tiles
    }

    fn on_groups(&self, steps: &mut Steps, name: Name, length: i64, may_split: bool) {
        let cycles = (self.line_length() * self.length(self.across) / self.lanes) as f64;
        spread(&self.request.machine, steps, &[Outer { name, length, may_split }], cycles);
    }

    fn length(&self, name: Name) -> i64 {
        self.request.form.length(name)
    }

    fn line_length(&self) -> i64 {
        self.request.middle_length(self.along, self.across)
    }
}
