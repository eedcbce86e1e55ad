//! Which computed loop bounds differ between the lanes of a group.

use rustc_hash::FxHashSet;
use warpwright_ir::{AddressSpace, Kernel, Name, NameMap, NameSet, Result, Space, Statement};

use super::{Memory, UseKind};

/// The private temporaries that decide the bounds of loops.
#[derive(Default)]
pub struct LaneBounds {
    /// The bounds of which each lane may have a value of its own.
    pub varying: FxHashSet<Name>,
    /// The other bounds, and the private temporaries that they are computed from.
    pub uniform: FxHashSet<Name>,
}

impl LaneBounds {
    /// Sorts the bounds among `memories`.
    pub fn new(space: &Space, memories: &[Memory]) -> Result<LaneBounds> {
        let private: NameMap<&Memory> = memories
            .iter()
            .filter(|memory| memory.space == AddressSpace::Private)
            .filter_map(|memory| Some((memory.uses.first()?.name, memory)))
            .collect();
        let mut bounds = LaneBounds::default();
        for (&name, memory) in &private {
            if memory.uses.iter().any(|access| access.kind == UseKind::Bound) {
                match uniform_sources(space, &private, name)? {
                    Some(sources) => bounds.uniform.extend(sources),
                    None => _ = bounds.varying.insert(name),
                }
            }
        }
        Ok(bounds)
    }
}

/// The loops of `statement` that run over lanes.
pub fn lane_loops(kernel: &Kernel, statement: &Statement) -> NameSet {
    statement.within.iter().filter(|&name| kernel.is_lane(name)).collect()
}

/// `name` and the private temporaries that it is computed from, unless lanes may disagree on one.
fn uniform_sources(
    space: &Space,
    private: &NameMap<&Memory>,
    name: Name,
) -> Result<Option<FxHashSet<Name>>> {
    let kernel = space.kernel();
    let (mut pending, mut sources) = (vec![name], FxHashSet::default());
    while let Some(name) = pending.pop() {
        if kernel.is_lane(name) {
            return Ok(None);
        }
        let Some(memory) = private.get(&name).filter(|_| sources.insert(name)) else { continue };
        let writers =
            || memory.uses.iter().filter(|access| access.is_write()).map(|write| write.statement);
        let lanes = writers().next().map(|first| lane_loops(kernel, first)).unwrap_or_default();
        for writer in writers() {
            if lane_loops(kernel, writer) != lanes || outlives_uneven_loop(space, memory, writer)? {
                return Ok(None);
            }
            pending.extend(&writer.read());
            let limits = space.points(&writer.within)?.names();
            pending.extend(limits.into_iter().filter(|limit| private.contains_key(limit)));
        }
    }
    Ok(Some(sources))
}

/// Whether `memory` is used outside a loop of `writer` that lanes leave at different times.
fn outlives_uneven_loop(space: &Space, memory: &Memory, writer: &Statement) -> Result<bool> {
    let kernel = space.kernel();
    let is_outlived = |name| {
        kernel.is_loop(name)
            && !kernel.is_on_hardware(name)
            && memory.uses.iter().any(|access| !access.statement.within.contains(name))
    };
    let points = space.points(&writer.within)?;
    let mut forms = points.constraints().map(|limit| &limit.aff);
    Ok(forms.any(|form| form.any_var(&|name| kernel.is_lane(name)) && form.any_var(&is_outlived)))
}
