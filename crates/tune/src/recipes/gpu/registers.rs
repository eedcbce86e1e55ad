//! Many small problems of one kind, each with an array of its own, as in solving a small triangle for
//! many vectors. A lane takes one, and its loops are unrolled so that the array stays in registers.

use warpwright_ir::LoopTag::{Lane, Unroll};
use warpwright_ir::{AddressSpace, Name, NameSet, Space};
use warpwright_transform::options::Names;
use warpwright_transform::{AddPrefetch, SetTemporaryAddressSpace};

use super::grid::{Span, group_size, on_groups};
use super::has_arrays;
use crate::{Candidate, Request, Steps, rank};

/// The most copies of one statement, and the most bytes of a lane's arrays.
const MOST_COPIES: i64 = 1024;
const MOST_BYTES: i64 = 512;

/// Small groups reach more compute units.
const LANES: i64 = 32;

pub(super) fn registers(request: &Request) -> Vec<Candidate> {
    let parallel = request.form.parallel_loops();
    match parallel.iter().copied().max_by_key(|&name| request.form.length(name)) {
        Some(lane) if has_arrays(request) && fits(request, &parallel, lane) == Some(true) => {
            [true, false].map(|fetches| candidate(request, &parallel, lane, fetches)).into()
        }
        _ => Vec::new(),
    }
}

/// Whether all other loops are always short, and all temporaries are small and a lane's own.
fn fits(request: &Request, parallel: &[Name], lane: Name) -> Option<bool> {
    let (kernel, form) = (request.kernel(), &request.form);
    let space = Space::new(kernel);
    for statement in &form.statements {
        let loops = statement.all_loops();
        loops.filter(|name| !parallel.contains(name)).try_fold(1, |copies: i64, name| {
            copies
                .checked_mul(space.extent(name).ok()?.length.as_constant()?)
                .filter(|&n| n <= MOST_COPIES)
        })?;
    }
    let bytes = kernel.temporaries.iter().filter(|it| it.rank() != Some(0)).try_fold(
        0,
        |bytes: i64, array| {
            bytes.checked_add(
                array.storage_size().ok()?.as_int()?.checked_mul(array.dtype?.size()? as i64)?,
            )
        },
    )?;
    let own = &form.loop_form(lane).private;
    Some(bytes <= MOST_BYTES && kernel.temporaries.names().all(|name| own.contains(name)))
}

fn candidate(request: &Request, parallel: &[Name], lane: Name, fetches: bool) -> Candidate {
    let (kernel, form, mut steps) = (request.kernel(), &request.form, request.steps());
    let temp_var_names = kernel.temporaries.names().collect();
    steps.push(SetTemporaryAddressSpace { temp_var_names, address_space: AddressSpace::Private });
    let (lanes, mut longest) = (group_size(&request.machine, LANES), Span::of(form, lane));
    longest.cut(&mut steps, lanes, Lane(0));
    let others = parallel.iter().filter(|&&name| name != lane).map(|&name| Span::of(form, name));
    let spans: Vec<Span> = [longest].into_iter().chain(others).collect();
    let inner: Names = kernel.domains.loops().filter(|name| !parallel.contains(name)).collect();

    let is_common = |&array: &Name| {
        let mut uses = form.accesses().filter(|access| access.array == array);
        uses.all(|access| !access.is_write && access.is_invariant(lane) && access.is_regular())
    };
    let read: NameSet = form.accesses().map(|access| access.array).collect();
    let common: NameSet = read.iter().filter(|array| fetches && is_common(array)).collect();
    let outer: Names = spans.iter().map(|span| span.name).collect();
    common.iter().for_each(|array| fetch(request, &mut steps, array, [&outer, &inner], lanes));
    inner.iter().for_each(|&name| steps.tag(name, Unroll));
    on_groups(&request.machine, &mut steps, spans);

    let note =
        if common.is_empty() { String::new() } else { format!(", and {common} in local memory") };
    let reason = format!("each lane takes one {lane}, with its arrays in registers{note}");
    Candidate::new("registers", rank::USUAL, reason, steps).with("fetches", fetches.into())
}

/// Has the lanes load the part of `array` that they all read, with every load in flight at once.
fn fetch(
    request: &Request,
    steps: &mut Steps,
    array: Name,
    [outer, inner]: [&Names; 2],
    lanes: i64,
) {
    let rank = request.kernel().variable(array).and_then(|it| it.rank()).unwrap_or(0);
    let axes: Vec<Name> =
        (0..rank).map(|axis| steps.fresh(&format!("{array}_axis{axis}"))).collect();
    let moves = |name: &Name| {
        request.form.accesses().any(|it| it.array == array && !it.is_invariant(*name))
    };
    steps.push(AddPrefetch {
        dim_arg_names: Names(axes.clone()),
        temporary_address_space: Some(AddressSpace::Local),
        fetch_bounding_box: true,
        fetch_outer_inames: Some(outer.clone()),
        ..AddPrefetch::new(&array, inner.iter().copied().filter(moves).collect::<Names>())
    });
    if let Some((&last, others)) = axes.split_last() {
        steps.split(last, lanes, Unroll, Lane(0));
        others.iter().for_each(|&name| steps.tag(name, Unroll));
    }
}
