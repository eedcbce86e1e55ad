//! Many small blocks, each of which passes through some stages, as the elements of a spectral or a
//! discontinuous Galerkin method do. A group takes a block, its lanes share each stage, and the arrays
//! between the stages lie in local memory.

use warpwright_ir::LoopTag::{AutoLane, Lane, Unroll};
use warpwright_ir::{AddressSpace, Name, NameSet};
use warpwright_transform::options::Names;
use warpwright_transform::{AddPaddingToAvoidBankConflicts, AddPrefetch, SetTemporaryAddressSpace};

use super::best_first;
use super::grid::{Span, group_size, on_groups};
use super::has_arrays;
use super::nest::Nest;
use crate::{AccessForm, Candidate, Form, Node, Request, Steps, rank};

/// A group of this many lanes is large enough. Further loops do better unrolled, sharing their loads.
const ENOUGH_LANES: i64 = 32;
/// The most copies that unrolling makes of one statement.
const MOST_COPIES: i64 = 256;
/// The most bytes of an input that a group copies to local memory.
const MOST_FETCHED_BYTES: i64 = 16 << 10;
/// The banks of local memory repeat after so many bytes.
const BANK_BYTES: i64 = 128;

#[derive(Clone, Copy, PartialEq)]
struct Style {
    /// How many loops of each stage are on lanes.
    axes: usize,
    /// Whether the inputs of sums are copied to local memory.
    fetches: bool,
    unrolls: bool,
}

pub(super) fn stages(request: &Request) -> Vec<Candidate> {
    let blocks = request.form.parallel_loops();
    let Some(stages) = find(request, &blocks) else { return Vec::new() };
    let most = stages.iter().map(|stage| stage.parallel.len()).min().unwrap_or(0).min(3);
    let fits = |&axes: &usize| lanes(&stages, axes) <= group_size(&request.machine, 1024);
    let all: Vec<usize> = (1..=most).filter(fits).collect();
    let enough = all.iter().find(|&&axes| lanes(&stages, axes) >= ENOUGH_LANES);
    let Some(&usual) = enough.or(all.last()) else { return Vec::new() };
    let mut styles =
        [true, false].map(|fetches| Style { axes: usual, fetches, unrolls: true }).to_vec();
    if request.is_search {
        for (fetches, unrolls) in [(true, true), (true, false), (false, true)] {
            styles.extend(all.iter().map(|&axes| Style { axes, fetches, unrolls }));
        }
    }
    best_first(styles, |style| candidate(request, &blocks, &stages, style))
}

/// The nests inside the loops `blocks`, each with its parallel loops of fixed length, densest first.
fn find<'r>(request: &'r Request, blocks: &[Name]) -> Option<Vec<Nest<'r>>> {
    let form = &request.form;
    let own = &form.loop_form(*blocks.last()?).private;
    if !has_arrays(request) || !request.kernel().temporaries.names().all(|it| own.contains(it)) {
        return None;
    }
    let nodes = form.within_parallel_loops()?;
    let is_free = |&name: &Name| {
        let ordered = form.loop_form(name).parallel_within.as_ref();
        Span::of(form, name).is_box()
            && ordered.is_some_and(|ordered| ordered.iter().all(|outer| blocks.contains(&outer)))
    };
    let stage = |node: &Node| {
        let statements = node.statements().into_iter().map(|at| &form.statements[at]).collect();
        let nest = Nest { form, statements, parallel: Vec::new() };
        Nest { parallel: nest.densest_first(node.band().into_iter().filter(is_free)), ..nest }
    };
    (nodes.len() > 1).then(|| nodes.iter().map(stage).collect())
}

/// The size of a group: each axis is as long as its longest loop.
fn lanes(stages: &[Nest], axes: usize) -> i64 {
    let longest = |axis: usize| stages.iter().map(|it| it.form.length(it.parallel[axis])).max();
    (0..axes).filter_map(longest).fold(1, i64::saturating_mul)
}

fn candidate(
    request: &Request,
    blocks: &[Name],
    stages: &[Nest],
    style: Style,
) -> Option<Candidate> {
    let (form, mut steps) = (&request.form, request.steps());
    let on_lanes: NameSet =
        stages.iter().flat_map(|stage| &stage.parallel[..style.axes]).copied().collect();
    let shared = place_temporaries(request, &mut steps, &on_lanes)?;
    for stage in stages {
        (0..).zip(&stage.parallel[..style.axes]).for_each(|(axis, &it)| steps.tag(it, Lane(axis)));
    }
    if stages.iter().any(|stage| meets_one_bank(stage, &shared)) {
        let max_nbytes = Some(request.machine.limits.local_bytes as i64);
        steps.push(AddPaddingToAvoidBankConflicts { max_nbytes });
    }
    let inner = Nest::of(form).inner_loops();
    let fetched = if style.fetches {
        fetch_inputs(request, &mut steps, blocks, &inner)
    } else {
        NameSet::new()
    };
    if style.unrolls {
        short_loops(form, &inner.difference(&on_lanes)).iter().for_each(|it| steps.tag(it, Unroll));
    }
    let spans = blocks.iter().rev().map(|&name| Span::of(form, name)).collect();
    on_groups(&request.machine, &mut steps, spans);

    let reason = format!(
        "a group of {} lanes takes one {} through {} stages, with {} in local memory",
        lanes(stages, style.axes),
        blocks.iter().copied().collect::<NameSet>(),
        stages.len(),
        shared.union(&fetched),
    );
    // Where a lane's registers hold a whole block, that needs no barriers.
    let candidate = Candidate::new("stages", rank::USUAL + 50, reason, steps);
    let Style { axes, fetches, unrolls } = style;
    Some(
        candidate
            .with("axes", axes as i64)
            .with("fetches", fetches.into())
            .with("unrolls", unrolls.into()),
    )
}

/// Whether neighbouring lanes of `stage` would all use the same bank of a `shared` array.
fn meets_one_bank(stage: &Nest, shared: &NameSet) -> bool {
    stage.accesses().filter(|access| shared.contains(access.array)).any(|access| {
        let stride = access.stride(stage.parallel[0]).filter(|&stride| stride != 0);
        stride.is_some_and(|it| it.saturating_mul(access.element_bytes() as i64) % BANK_BYTES == 0)
    })
}

/// Gives each lane its own temporaries, and returns the others, which the group shares.
fn place_temporaries(request: &Request, steps: &mut Steps, on_lanes: &NameSet) -> Option<NameSet> {
    let (kernel, form) = (request.kernel(), &request.form);
    let (mut private, mut shared) = (NameSet::new(), NameSet::new());
    for (statement, found) in kernel.statements.iter().zip(&form.statements) {
        let around = || found.loops.iter().filter(|&&name| on_lanes.contains(name));
        statement.for_each_access(&mut |access| {
            let is_own = around().any(|&name| form.loop_form(name).private.contains(access.name));
            let names = if is_own { &mut private } else { &mut shared };
            names.extend(kernel.temporaries.contains(access.name).then_some(access.name));
        });
    }
    for (names, address_space) in
        [(&private, AddressSpace::Private), (&shared, AddressSpace::Local)]
    {
        if !names.is_empty() {
            let temp_var_names = names.iter().collect();
            steps.push(SetTemporaryAddressSpace { temp_var_names, address_space });
        }
    }
    (!shared.is_empty() && private.intersection(&shared).is_empty()).then_some(shared)
}

/// Copies a block's part of each small input that a sum reads again and again. Returns those inputs.
fn fetch_inputs(request: &Request, steps: &mut Steps, blocks: &[Name], inner: &NameSet) -> NameSet {
    let form = &request.form;
    let moving = |access: &AccessForm| -> Vec<Name> {
        inner.iter().filter(|&name| !access.is_invariant(name)).collect()
    };
    let is_small = |access: &AccessForm| {
        let loops = moving(access);
        loops.iter().all(|&name| form.loop_form(name).is_fixed)
            && form.points(loops) <= MOST_FETCHED_BYTES / access.element_bytes() as i64
    };
    let is_reused = |access: &&AccessForm| {
        let mut around = access.loops();
        moving(access).iter().any(|&name| form.loop_form(name).is_reduced)
            && around.any(|name| inner.contains(name) && access.is_invariant(name))
    };
    let uses = |array: Name| form.accesses().filter(move |access| access.array == array);
    let mut inputs: NameSet = form.accesses().filter(is_reused).map(|it| it.array).collect();
    inputs.retain(|array| uses(array).all(|it| !it.is_write && it.is_regular() && is_small(it)));
    for array in inputs.iter() {
        let swept: NameSet = uses(array).flat_map(moving).collect();
        steps.push(AddPrefetch {
            default_tag: AutoLane.into(),
            temporary_address_space: Some(AddressSpace::Local),
            fetch_bounding_box: true,
            fetch_outer_inames: Some(Names(blocks.to_vec())),
            ..AddPrefetch::new(&array, swept.iter().collect::<Names>())
        });
    }
    inputs
}

/// Those of `loops` that can be unrolled, if all are: each lies only around statements of few copies.
fn short_loops(form: &Form, loops: &NameSet) -> NameSet {
    let mut short = loops.clone();
    short.retain(|name| Span::of(form, name).is_box());
    for statement in &form.statements {
        let mut copies: i64 = 1;
        let around: Vec<Name> = statement.all_loops().collect();
        for name in around.into_iter().rev().filter(|&name| loops.contains(name)) {
            copies = copies.saturating_mul(form.length(name));
            short.retain(|other| other != name || copies <= MOST_COPIES);
        }
    }
    short
}
