//! Launches that read along one loop and write along another: squares turn in vector registers.

use warpwright_ir::LoopTag::{Ilp, Vector};
use warpwright_ir::{AddressSpace, Name};
use warpwright_transform::options::Names;
use warpwright_transform::{AddPrefetch, TagArrayAxes};

use super::launch::Launch;
use crate::recipes::cpu::groups::{Outer, spread};
use crate::recipes::cpu::{cache_bytes, divided_up, lanes_covering};
use crate::{AccessForm, Steps};

/// The bytes along each side of a tile of squares. Both arrays' lines are then used whole before
/// they leave the cache, even where they straddle two squares. A plane that fits the cache needs none.
const TILE_SIDE_BYTES: i64 = 512;

/// Adds the steps, if the launch is of this form, and returns its kind and what they do.
pub(super) fn map(launch: &Launch, steps: &mut Steps) -> Option<(&'static str, String)> {
    let (form, parallel) = (&launch.request.form, &launch.phase.parallel);
    let along =
        |access: &AccessForm| parallel.iter().copied().find(|&name| access.is_contiguous(name));
    let written = along(launch.accesses().find(|access| access.is_write)?)?;
    let is_across =
        |access: &&AccessForm| !access.is_invariant(written) && !access.is_contiguous(written);
    let mut turned: Vec<&AccessForm> = launch.accesses().filter(is_across).collect();
    let read = along(turned.first()?)?;
    // A square holds every read of its array, so all must be the same.
    let fits = |it: &&AccessForm| {
        let is_same = |other: &AccessForm| other.indices == it.indices && !other.is_write;
        it.is_contiguous(read)
            && !it.is_conditional
            && axes(it, [written, read]).is_some()
            && launch.accesses().filter(|other| other.array == it.array).all(is_same)
    };
    let lanes = lanes_covering(form.length(written).min(form.length(read)), launch.lanes);
    if launch.style.is_plain
        || lanes < 2
        || !launch.is_innermost_but_for_its_band()
        || !turned.iter().all(fits)
    {
        return None;
    }
    turned.sort_by_key(|access| access.array);
    turned.dedup_by_key(|access| access.array);

    let plane_bytes = form.points([written, read]).saturating_mul(launch.bytes);
    let side = match plane_bytes <= cache_bytes(&launch.request.machine, 0) / 2 {
        true => 1,
        false => divided_up(TILE_SIDE_BYTES, lanes * launch.bytes),
    };
    let squares = launch.style.unroll.unwrap_or(side);
    let mut outer = launch.outer_loops();
    outer.retain(|it| it.name != written && it.name != read);
    let [reads, writes] = [read, written].map(|name| {
        let mut tiles = Outer { name, length: form.length(name), may_split: true };
        let lane = tiles.split(steps, lanes).name;
        let square = tiles.split(steps, squares);
        (tiles, square, lane)
    });
    outer.extend([reads.0, writes.0, reads.1, writes.1]);
    let around: Names =
        launch.phase.host.iter().copied().chain(outer.iter().map(|it| it.name)).collect();
    for access in &turned {
        fetch(steps, access, axes(access, [written, read])?, [writes.2, reads.2], &around);
    }
    steps.tag(reads.2, Ilp);
    steps.tag(writes.2, Vector);
    let cycles = form.points(parallel.iter().copied()) as f64;
    spread(&launch.request.machine, steps, &outer, cycles);
    let note = format!(
        "{} is dense along {read} and the result along {written}, so squares of {lanes} turn in registers, {squares} by {squares} to a tile",
        turned[0].array
    );
    Some(("transpose", note))
}

/// The one axis that each of the loops indexes, if those differ.
fn axes(access: &AccessForm, loops: [Name; 2]) -> Option<[usize; 2]> {
    let [first, second] = loops.map(|name| {
        let is_plain = |&axis: &usize| {
            access.indices[axis].to_aff().is_some_and(|form| form.coefficient(name) == 1)
        };
        access.axis_of(name).filter(is_plain)
    });
    Some([first?, second?]).filter(|[first, second]| first != second)
}

/// Loads the square of `access` that the loops `sweep` read, as vectors along the second of `axes`.
fn fetch(
    steps: &mut Steps,
    access: &AccessForm,
    axes: [usize; 2],
    sweep: [Name; 2],
    around: &Names,
) {
    let array = access.array;
    let names = steps.axis_names(access);
    let square = steps.fresh(&format!("{array}_square"));
    steps.push(AddPrefetch {
        dim_arg_names: Names(names.clone()),
        temporary_name: Some(square),
        temporary_address_space: Some(AddressSpace::Private),
        fetch_outer_inames: Some(around.clone()),
        ..AddPrefetch::new(&array, Names(sweep.into()))
    });
    let dim_tags = String::from(if axes[0] < axes[1] { "c,vec" } else { "vec,c" }).into();
    steps.push(TagArrayAxes { ary_names: Names(vec![square]), dim_tags });
    steps.tag(names[axes[0]], Ilp);
    steps.tag(names[axes[1]], Vector);
}
