//! Many rows with a recurrence along each, as in a batch of tridiagonal systems. A lane takes a row,
//! and the group moves pieces of its rows through local memory, so that it reads and writes whole lines.

use warpwright_ir::LoopTag::{Lane, Unroll};
use warpwright_ir::matching::Match;
use warpwright_ir::{AddressSpace, Name};
use warpwright_transform::options::{LoopLabels, Names, Within};
use warpwright_transform::{AddPaddingToAvoidBankConflicts, AddPrefetch, BufferArray, JoinInames};

use super::grid::{Span, group_size, on_groups};
use super::{SECTOR_BYTES, best_first};
use crate::recipes::general::in_launches;
use crate::recipes::sink::copy_for;
use crate::{AccessForm, Candidate, Node, Request, Steps, rank};

/// The bytes of each row that a tile holds.
const PIECE_BYTES: i64 = 128;

/// Each lane adds a row to every tile, so groups are small.
const LANES: i64 = 32;

/// A sequential loop along the rows.
struct Sweep<'r> {
    name: Name,
    statements: Vec<Name>,
    /// An access to each array whose rows it runs along, and whether it stores to that array.
    arrays: Vec<(&'r AccessForm, bool)>,
}

pub(super) fn sweeps(request: &Request) -> Vec<Candidate> {
    let (form, parallel) = (&request.form, request.form.parallel_loops());
    let longest = parallel.iter().copied().max_by_key(|&name| form.length(name));
    let Some(rows) = longest.filter(|&rows| form.length(rows) >= LANES) else { return Vec::new() };
    let inner = form.within_parallel_loops().unwrap_or_default();
    let sweeps: Vec<Sweep> = inner.iter().filter_map(|it| Sweep::new(request, it, rows)).collect();
    let pieces = [PIECE_BYTES, PIECE_BYTES / 2].into_iter().filter(|_| !sweeps.is_empty());
    best_first(pieces, |bytes| candidate(request, rows, &sweeps, bytes))
}

fn candidate(request: &Request, rows: Name, sweeps: &[Sweep], bytes: i64) -> Option<Candidate> {
    let (phases, mut steps) = in_launches(request, false)?;
    let [phase] = &phases[..] else { return None };
    let (form, lanes) = (&request.form, group_size(&request.machine, LANES));
    let mut groups = Span::of(form, rows);
    let lane = groups.cut(&mut steps, lanes, Lane(0))?;
    let others = phase.parallel.iter().filter(|&&name| name != rows);
    let spans: Vec<Span> =
        [groups].into_iter().chain(others.map(|&it| Span::of(form, it))).collect();
    let outer: Vec<Name> = spans.iter().map(|span| span.name).collect();
    for sweep in sweeps {
        let tiles = Tiles { request, rows, lanes, sweep };
        tiles.add(&mut steps, lane, &outer, bytes)?;
    }
    steps.push(AddPaddingToAvoidBankConflicts::default());
    on_groups(&request.machine, &mut steps, spans);
    let reason = format!(
        "each lane takes one {rows}, whose rows pass through local memory {bytes} bytes at a time"
    );
    Some(Candidate::new("sweeps", rank::USUAL + 10, reason, steps).with("bytes", bytes))
}

impl<'r> Sweep<'r> {
    fn new(request: &'r Request, node: &Node, rows: Name) -> Option<Sweep<'r>> {
        let (form, &Node::Loop(name, _)) = (&request.form, node) else { return None };
        let statements: Vec<_> = node.statements().iter().map(|&at| &form.statements[at]).collect();
        let accesses = || statements.iter().flat_map(|statement| &statement.accesses);
        let is_along_row = |access: &AccessForm| {
            let bytes = access.element_bytes() as i64;
            access.stride(name).is_some_and(|step| step.abs() == 1)
                && access.stride(rows).is_some_and(|step| step.abs() > SECTOR_BYTES / bytes)
                && access.loops().last() == Some(name)
                && form.length(name) >= 2 * PIECE_BYTES / bytes
                && request.kernel().args.contains(access.array)
        };
        let mut arrays: Vec<(&AccessForm, bool)> = Vec::new();
        for access in accesses() {
            let uses = || accesses().filter(|other| other.array == access.array);
            if arrays.iter().all(|(it, _)| it.array != access.array) && uses().all(is_along_row) {
                arrays.push((access, uses().any(|it| it.is_write)));
            }
        }
        let found = form.loop_form(name);
        let fits = found.is_rectangular
            && !found.is_parallel
            && statements.iter().all(|it| it.is_plain && it.reductions.is_empty());
        let statements = statements.iter().map(|statement| statement.id).collect();
        (fits && !arrays.is_empty()).then_some(Sweep { name, statements, arrays })
    }
}

/// The tiles of one sweep.
struct Tiles<'s> {
    request: &'s Request,
    rows: Name,
    lanes: i64,
    sweep: &'s Sweep<'s>,
}

impl Tiles<'_> {
    /// Adds the steps for a group's rows `lane`, which lie in the loops `outer`.
    fn add(&self, steps: &mut Steps, lane: Name, outer: &[Name], bytes: i64) -> Option<()> {
        let Sweep { name, statements, arrays } = self.sweep;
        let widest = arrays.iter().map(|(access, _)| access.element_bytes() as i64).max()?;
        let (pieces, piece) = steps.split(*name, (bytes / widest).max(1), None, None);
        // A tile is filled outside the lanes that it serves, so these are the sweep's own.
        let lane = copy_for(steps, lane, statements);
        steps.tag(lane, Lane(0));
        let within = Within(Match::Or(statements.iter().copied().map(Match::id).collect()).into());
        let (swept, local) = (Names(vec![lane, piece]), Some(AddressSpace::Local));
        for &(access, is_written) in arrays {
            let (array, axes) =
                (access.array, [access.axis_of(self.rows)?, access.axis_of(*name)?]);
            if is_written {
                steps.push(BufferArray {
                    var_name: array,
                    buffer_inames: swept.clone(),
                    init_expression: None,
                    store_expression: None,
                    within: within.clone(),
                    default_tag: LoopLabels::default(),
                    temporary_scope: local,
                    fetch_bounding_box: false,
                });
                // Those of an earlier sweep have been joined, so their names are free again.
                let mut names = self.request.kernel().fresh_names();
                for copy in ["init", "store"] {
                    let loops = axes.map(|axis| names.fresh(&format!("{array}_{copy}_{axis}")));
                    self.share_copy(steps, loops);
                }
            } else {
                let names = steps.axis_names(access);
                steps.push(AddPrefetch {
                    dim_arg_names: Names(names.clone()),
                    temporary_address_space: local,
                    fetch_outer_inames: Some(Names([outer, &[pieces]].concat())),
                    within: within.clone(),
                    ..AddPrefetch::new(&array, swept.clone())
                });
                self.share_copy(steps, axes.map(|axis| names[axis]));
            }
        }
        Some(())
    }

    /// Spreads a copy's loops over the lanes, with neighbours along the second.
    fn share_copy(&self, steps: &mut Steps, loops: [Name; 2]) {
        let all = steps.fresh(&format!("{}_all", loops[0]));
        let (inames, new_iname) = (Names(loops.into()), Some(all));
        steps.push(JoinInames { inames, new_iname, ..JoinInames::default() });
        steps.split(all, self.lanes, Unroll, Lane(0));
    }
}
