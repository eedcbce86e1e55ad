//! Sums of products, on the micro-kernel of `map_contraction`.

use std::cmp::Reverse;

use warpwright_ir::LoopTag::Group;
use warpwright_ir::{Name, Op, Target};
use warpwright_transform::options::Names;
use warpwright_transform::{
    JoinInames, MapContraction, MatrixUnit, SplitReductionAcrossGroups, Staging,
};

use super::{MOST_LANES, balanced, cache_bytes, divided_up, lanes_covering, lanes_for, rounded_up};
use crate::recipes::joins::Joins;
use crate::{Candidate, ContractionForm, Request, Steps, rank};

/// The rows of a block each need an address register, unless they lie at constant distances.
const MOST_BLOCK_ROWS: i64 = 10;

/// With this many rows and columns to a group, copying either operand costs about one percent.
const LARGEST_TILE: [i64; 2] = [2064, 1024];

/// The most memory of a thread for the sums of its tile.
const MOST_SUM_BYTES: i64 = 4400 << 10;

/// With fewer terms to a tile, adding it to the sums would cost more than a few percent.
const LEAST_DEPTH: i64 = 128;

/// Copying a right tile takes as long as this many more rows would, and reading the left operand
/// as long as this many more vectors of columns.
const COPY_IN_ROWS: i64 = 24;
const READ_IN_VECTORS: i64 = 1;

/// Joined loops are copied element by element, which pays only if each side is this long.
const SHORTEST_JOINED: i64 = 96;

/// The depth of a tile where nothing is copied.
const WHOLE_DEPTH: i64 = 1 << 16;

/// A sum this long, with fewer results than this, is shared among groups in so many parts.
const FEWEST_SHARED_TERMS: i64 = 1 << 14;
const MOST_SHARED_RESULTS: i64 = 1 << 14;
const PARTS: i64 = 32;

/// What the recipe's candidates differ in.
#[derive(Clone, Copy, PartialEq)]
struct Style {
    /// The rows and the vectors of the block in registers.
    block: [i64; 2],
    staging: [Staging; 2],
    /// The terms of a tile.
    depth: i64,
}

struct Product<'r> {
    request: &'r Request,
    form: ContractionForm,
    /// The loops that are joined into the rows, slowest first, if there are several.
    joined: Vec<Name>,
    /// The size of an element in the micro-kernel.
    bytes: i64,
    lanes: i64,
}

pub(super) fn contraction(request: &Request) -> Vec<Candidate> {
    let Some(form) = &request.form.contraction else { return Vec::new() };
    let joins = Joins::new(request, form);
    let bytes = form.found.accumulator_type.size().unwrap_or(4);
    let is_narrow = form.lengths[1] < 3 * lanes_for(&request.machine, bytes);
    let pays = is_narrow && joins.lengths().iter().all(|&length| length >= SHORTEST_JOINED);
    let joined = || joins.propose([true; 3], on_micro_kernel);
    match (pays, request.is_search) {
        (true, _) => [joined(), on_micro_kernel(request)].concat(),
        (false, true) => [on_micro_kernel(request), joined()].concat(),
        (false, false) => on_micro_kernel(request),
    }
}

fn on_micro_kernel(request: &Request) -> Vec<Candidate> {
    let Some(form) =
        request.form.contraction.as_ref().filter(|_| request.machine.target != Target::Ispc)
    else {
        return Vec::new();
    };
    let bytes = form.found.accumulator_type.size().unwrap_or(4).max(4);
    let lanes = lanes_covering(form.lengths[1], lanes_for(&request.machine, bytes));
    let (form, joined) = with_joined_rows(request, form.clone());
    let product = Product { request, form, joined, bytes: bytes as i64, lanes };
    let styles = product.styles();
    let shared = product.with_shared_depth(styles[0]);
    shared.into_iter().chain(styles.into_iter().map(|style| product.candidate(style))).collect()
}

/// `form` with all loops of the left operand as its rows, if they run through the result as one does.
/// Otherwise the longest alone is the rows, which may then lie far apart.
fn with_joined_rows(request: &Request, mut form: ContractionForm) -> (ContractionForm, Vec<Name>) {
    let store = request.form.last_store();
    let stride = |name| store.and_then(|store| store.stride(name));
    let mut loops = [&form.outer[0][..], &[form.rows]].concat();
    loops.sort_by_key(|&name| Reverse(stride(name)));
    let continues = |pair: &[Name]| {
        let inner = request.form.loop_form(pair[1]);
        inner.is_fixed
            && inner.is_rectangular
            && stride(pair[0]) == stride(pair[1]).map(|it| it * inner.length)
    };
    if loops.len() < 2 || !loops.windows(2).all(continues) {
        return (form, Vec::new());
    }
    (form.lengths[0], form.outer[0]) = (request.form.points(loops.iter().copied()), Vec::new());
    (form, loops)
}

impl Product<'_> {
    /// The styles to offer, best first.
    fn styles(&self) -> Vec<Style> {
        let block = self.block(self.most_vectors());
        let staging = self.staging(block);
        let best = Style { block, staging, depth: self.depth(block, staging[0]) };
        let other =
            |staging| if staging == Staging::Direct { Staging::Local } else { Staging::Direct };
        let mut styles =
            vec![best, Style { staging: [best.staging[0], other(best.staging[1])], ..best }];
        if self.request.is_search {
            styles.push(Style { staging: [other(best.staging[0]), best.staging[1]], ..best });
            styles.push(Style { staging: [Staging::Packed, Staging::Local], ..best });
            styles.extend(
                (1..self.most_vectors())
                    .map(|vectors| Style { block: self.block(vectors), ..best }),
            );
            if best.staging != [Staging::Direct; 2] {
                styles.extend([128, 256, 384, 512, 1024].map(|depth| Style { depth, ..best }));
            }
        }
        let is_first = |&(at, style): &(usize, &Style)| !styles[..at].contains(style);
        styles.iter().enumerate().filter(is_first).map(|(_, style)| *style).collect()
    }

    fn most_vectors(&self) -> i64 {
        (self.request.machine.vector_registers as i64 / 8).max(2)
    }

    /// The largest block with at most this many vectors to a row, evened out over fixed lengths.
    fn block(&self, most_vectors: i64) -> [i64; 2] {
        let [rows, columns, _] = self.form.lengths;
        let fitted =
            |name: Name, length: i64, most: i64| match self.request.form.loop_form(name).is_fixed {
                true if length <= 4 * most => balanced(length, most),
                _ => most.min(length.max(1)),
            };
        let vectors = fitted(self.form.columns, divided_up(columns, self.lanes), most_vectors);
        // Beside its sums, a wide block holds each row's factor and one vector, and a narrow one the
        // reverse. A complex factor takes two registers, and its shuffle one.
        let is_complex = self.form.found.product_type.element().is_some_and(|ty| ty.is_complex());
        let parts = 1 + i64::from(is_complex);
        let (for_each_row, factors) =
            if vectors > 2 { (parts, parts) } else { (0, (vectors + 1) * parts) };
        // Compilers also keep the two shuffles of a transposing copy in registers.
        let shuffles =
            i64::from(is_complex) + 2 * i64::from(self.form.found.factors[1].runs_along_depth);
        let free = self.request.machine.vector_registers as i64 - factors - shuffles;
        let most_rows = free / (vectors + for_each_row);
        let mut steps = self.request.form.accesses().flat_map(|access| &access.strides);
        let is_constant =
            rows <= 64 && steps.all(|(_, stride)| stride.is_some_and(|it| it.is_fixed));
        let most_rows = most_rows.clamp(1, if is_constant { MOST_LANES } else { MOST_BLOCK_ROWS });
        [fitted(self.form.rows, rows, most_rows), vectors]
    }

    /// An operand is copied if that makes it cheaper to read, and it is read often enough to pay.
    fn staging(&self, block: [i64; 2]) -> [Staging; 2] {
        let ([rows, columns, terms], machine) = (self.form.lengths, &self.request.machine);
        let [left, right] = &self.form.found.factors;
        let is_short = self.form.found.depth.len() > 1 && self.last_depth() < 64;
        let is_small =
            rows <= 8 * block[0] && terms * columns * self.bytes <= cache_bytes(machine, 1) / 8;
        let is_computed = |factor: &warpwright_transform::Factor| {
            factor.ty != self.form.found.product_type
                || factor.value.any(&mut |part| {
                    matches!(part.op(), Some(Op::Call(_) | Op::Binary(_) | Op::If))
                })
        };
        let copies_right = !self.has_adjacent_columns()
            || (rows > block[0] && is_computed(right) && !is_short)
            || !(is_small || is_short);
        // Terms that lie a page or more apart push each other out of the first cache.
        let is_scattered = !left.runs_along_depth && rows * self.bytes >= 4096;
        let copies_left =
            columns > block[1] * self.lanes && !is_short && (is_scattered || is_computed(left));
        [copies_left, copies_right]
            .map(|copies| if copies { Staging::Local } else { Staging::Direct })
    }

    /// The length of the loop of the sum that is cut into tiles.
    fn last_depth(&self) -> i64 {
        self.form.found.depth.last().map_or(1, |&name| self.request.form.length(name))
    }

    /// Whether the right operand's columns can be loaded as a vector.
    fn has_adjacent_columns(&self) -> bool {
        let (found, columns) = (&self.form.found, self.form.columns);
        let mut loads = self.request.form.statements[found.position].loads();
        loads.all(|load| {
            !found.factors[1].value.mentions(load.array)
                || load.is_invariant(columns)
                || load.is_contiguous(columns)
        })
    }

    /// A panel of rows takes at most half of the first cache, and two panels of columns half of the
    /// second. A left operand that runs across the depth wastes most of each line, or else has to be
    /// copied, which only many columns pay for: both call for fewer terms.
    fn depth(&self, block: [i64; 2], left: Staging) -> i64 {
        let machine = &self.request.machine;
        let deepest = (cache_bytes(machine, 0) / 2 / (block[0].max(6) * self.bytes))
            .min(cache_bytes(machine, 1) / 4 / (block[1] * self.lanes * self.bytes));
        let most = match left {
            Staging::Direct if self.form.found.factors[0].runs_along_depth => deepest,
            Staging::Direct => deepest / 4,
            _ => LEAST_DEPTH,
        };
        let (most, length) = (most.max(LEAST_DEPTH), self.last_depth());
        let is_fixed =
            self.form.found.depth.iter().all(|&name| self.request.form.loop_form(name).is_fixed);
        match length {
            _ if is_fixed && length <= most => length.max(1),
            _ => rounded_up(balanced(length, most).max(LEAST_DEPTH), 16),
        }
    }

    /// The rows and columns of a group. The copies share half of the second cache, and among such
    /// tiles this one leaves the least to the busiest thread.
    fn tile(&self, style: Style, batches: i64) -> [i64; 2] {
        let (machine, [rows, columns, _]) = (&self.request.machine, self.form.lengths);
        let panel = [style.block[0], style.block[1] * self.lanes];
        let (third, line) =
            (machine.limits.local_bytes.min(1 << 30) as i64 / 3, style.depth.max(16) * self.bytes);
        let most_columns =
            ((cache_bytes(machine, 1) / 2).min(third) / line).clamp(1, LARGEST_TILE[1]);
        let mut most_rows =
            (MOST_SUM_BYTES.min(third) / (most_columns * self.bytes)).min(LARGEST_TILE[0]);
        if style.staging[0] == Staging::Local {
            most_rows = most_rows.min(third / 2 / line);
        }
        // Enough rows share each copy of a right tile, also where the typical sizes have fewer.
        let is_shared = style.staging[1] != Staging::Direct;
        let is_open = !self.request.form.loop_form(self.form.rows).is_fixed;
        let rows = if is_shared && is_open { rows.max(2 * COPY_IN_ROWS) } else { rows };
        let fewest_rows =
            if is_shared { rows.min(most_rows - panel[0]).min(COPY_IN_ROWS) } else { 1 };
        let threads = divided_up(machine.compute_units as i64, batches.max(1));
        let sides = |length: i64, most: i64, panel: i64| {
            let fewest = divided_up(length, (most / panel).max(1) * panel);
            (fewest..fewest + 2 * threads)
                .map(move |count| rounded_up(divided_up(length, count), panel))
        };
        let time = |&[height, width]: &[i64; 2]| {
            let turns = divided_up(divided_up(rows, height) * divided_up(columns, width), threads);
            let area = (height.min(rows) + COPY_IN_ROWS)
                * (width.min(columns) + READ_IN_VECTORS * self.lanes);
            turns.saturating_mul(area)
        };
        let heights = sides(rows, most_rows, panel[0]).filter(|&height| height >= fewest_rows);
        let tiles = heights.flat_map(|height| {
            sides(columns, most_columns, panel[1]).map(move |width| [height, width])
        });
        tiles.min_by_key(time).unwrap_or(panel)
    }

    /// The step for these loops, which stand for the rows and the columns.
    fn step(&self, loops: [Name; 2], style: Style, batches: i64) -> MapContraction {
        let ([rows, columns], [left, right]) = (self.tile(style, batches), style.staging);
        let depth = if style.staging == [Staging::Direct; 2] { WHOLE_DEPTH } else { style.depth };
        let registers = [style.block[0], style.block[1] * self.lanes];
        let step = MapContraction::new(loops, MatrixUnit::Simd, [rows, columns, depth], registers);
        MapContraction { vector: self.lanes, left, right, ..step }
    }

    fn candidate(&self, style: Style) -> Candidate {
        let (form, mut steps) = (&self.request.form, self.request.steps());
        let batch = self.form.other_loops().into_iter().max_by_key(|&name| form.length(name));
        batch.into_iter().for_each(|name| steps.tag(name, Group(2)));
        let mut rows = self.form.rows;
        if !self.joined.is_empty() {
            rows = steps.fresh("rows");
            steps.push(JoinInames {
                inames: Names(self.joined.clone()),
                new_iname: Some(rows),
                ..JoinInames::default()
            });
        }
        let step = self.step([rows, self.form.columns], style, form.points(batch));
        self.described(steps, step, String::new())
    }

    /// A product with few results and many terms, as a batch of products over parts of the depth.
    fn with_shared_depth(&self, style: Style) -> Option<Candidate> {
        let ([rows, columns, terms], &[iname]) = (self.form.lengths, &self.form.found.depth[..])
        else {
            return None;
        };
        if terms < FEWEST_SHARED_TERMS
            || rows * columns > MOST_SHARED_RESULTS
            || !(self.form.other_loops().is_empty() && self.joined.is_empty())
        {
            return None;
        }
        let (mut steps, inner_length) =
            (self.request.steps(), rounded_up(terms / PARTS, style.depth));
        steps.push(SplitReductionAcrossGroups {
            iname,
            inner_length,
            num_parts: None,
            outer_tag: Group(2).into(),
        });
        let loops =
            [self.form.rows, self.form.columns].map(|name| steps.fresh(&format!("{name}_partial")));
        let note =
            format!("; the results are few, so each group sums {inner_length} terms of them");
        Some(self.described(steps, self.step(loops, style, PARTS), note).with("part", inner_length))
    }

    fn described(&self, mut steps: Steps, step: MapContraction, note: String) -> Candidate {
        let MapContraction { tile, registers, left, right, .. } = step;
        let copied = [left, right].into_iter().zip(&self.form.found.factors).zip(["left", "right"]);
        let copied: Vec<&str> = copied
            .filter(|((staging, _), _)| *staging != Staging::Direct)
            .map(|((_, factor), side)| factor.array.map_or(side, Name::as_str))
            .collect();
        let operands = match copied[..] {
            [] => "both operands read in place".to_owned(),
            _ => format!(
                "{} copied {} terms at a time to stay in cache",
                copied.join(" and "),
                tile[2]
            ),
        };
        let reason = format!(
            "{} by {} sums stay in vector registers of {} lanes, a group takes {} by {}, with {operands}{note}",
            registers[0], registers[1], self.lanes, tile[0], tile[1]
        );
        steps.push(step);
        let name = if self.form.batch.is_empty() { "contraction" } else { "batched" };
        Candidate::new(name, self.rank(), reason, steps)
            .with("block_rows", registers[0])
            .with("block_columns", registers[1])
            .with("depth", tile[2])
            .with("left", left as i64)
            .with("right", right as i64)
    }

    /// Where both operands run along a long depth and one is thin, vectors along the depth are faster.
    fn rank(&self) -> u32 {
        let ([rows, columns, terms], found) = (self.form.lengths, &self.form.found);
        let full = lanes_for(&self.request.machine, self.bytes as usize);
        let is_like_dot = found.factors.iter().all(|factor| factor.runs_along_depth)
            && (rows <= 8 || columns <= full / 2)
            && terms >= 4 * full;
        if is_like_dot { rank::FALLBACK + 1 } else { rank::USUAL }
    }
}
