//! Refusing kernels that would not compute what their definition says.
//!
//! Each refusal rests on a concrete iteration. What cannot be decided, because an index, a bound or
//! a condition is not affine, is allowed. If it is only a condition, there is a warning.

mod bounds;
mod carried;
mod chunks;
mod evidence;
mod excuses;
mod flat;
mod liveness;
mod members;
mod races;
mod regrouping;
mod reordering;
mod saves;
mod settled;
mod timeline;
mod unwritten;
mod values;

use warpwright_ir::{Item, NameSet, Result, Space};
use warpwright_prepare::Mark;
use warpwright_prepare::access::written_memories;

pub use self::bounds::OpenBound;
pub(crate) use self::bounds::check_bounds;
use self::members::by_member;
use self::timeline::Timeline;
pub use self::unwritten::check_temporaries_are_written;
use self::values::Values;

/// Checks the order of accesses in the kernel of `space`, whose linearization is `items`.
pub(crate) fn check(space: &Space, items: &[Item]) -> Result<()> {
    let unindexed = check_affine(space, items)?;
    let views =
        [flat::by_position(space.kernel(), &unindexed), chunks::first_chunks(space.kernel())];
    views.iter().flatten().try_for_each(|view| check_affine(&Space::new(view), items).map(drop))
}

/// Returns the arrays that it had to leave open, because a use has no indices.
fn check_affine(space: &Space, items: &[Item]) -> Result<NameSet> {
    let timeline = Timeline::new(space.kernel(), items);
    let (is_parallel, is_reordered) =
        (races::is_possible(space.kernel()), reordering::is_possible(space, &timeline));
    let is_regrouped = regrouping::is_possible(space.kernel());
    if !is_parallel && !is_reordered && !is_regrouped && !timeline.has_global_barrier {
        return Ok(NameSet::new());
    }
    let memories = written_memories(space, &timeline.order)?;
    let mut in_parts = by_member(space.kernel(), &memories);
    liveness::check(&timeline, in_parts.as_ref().unwrap_or(&memories))?;
    let values = Values::new(space, &memories);
    if is_parallel {
        races::check(space, &timeline, &memories, &values)?;
    }
    let kept = saves::check(space, items)?;
    if !kept.is_empty() {
        let mut order = timeline.order.clone();
        order.retain(|&position| !Mark::SaveOrReload.is_on(&space.kernel().statements[position]));
        let as_written = written_memories(space, &order)?;
        in_parts = Some(by_member(space.kernel(), &as_written).unwrap_or(as_written));
    }
    let memories = in_parts.as_ref().unwrap_or(&memories);
    unwritten::check_copies(space, &timeline, memories, &kept)?;
    if is_parallel {
        carried::check(space, &timeline, memories)?;
    }
    if is_regrouped {
        regrouping::check(space, &timeline, memories, &values)?;
    }
    if is_reordered || is_regrouped {
        reordering::check(space, &timeline, memories, &values)?;
    }
    Ok(flat::unindexed(space.kernel(), memories))
}
