//! `pipeline_prefetch`: tiles that are fetched some iterations before their use.

use serde::{Deserialize, Serialize};
use warpwright_ir::{
    AddressSpace, Diagnostic, ErrorKind, Kernel, LoopTag, Name, NameSet, Result, Statement,
    expand_rules,
};

use super::temporary_mut;
use crate::options::Names;

const MOST_STAGES: u8 = 16;

/// Where an array must start for the bulk copy engine.
const SOURCE_ALIGNMENT: u32 = 16;

/// The options of [`pipeline_prefetch`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PipelinePrefetch {
    /// How many copies of each tile there are. Fetches run one iteration less ahead.
    pub stages: u8,
    /// The tiles; by default, each that the lanes fill from global memory in a loop.
    #[serde(default)]
    pub temporaries: Names,
    /// Whether to declare that the arguments which the tiles copy start at a multiple of 16 bytes,
    /// as bulk copies need. A call then copies an array that starts elsewhere.
    #[serde(default)]
    pub align_sources: bool,
}

/// Gives local tiles several stages, so that a GPU fetches those of later iterations while it
/// computes. The kernel keeps its statements; generating code refuses a fetch that cannot run ahead.
pub fn pipeline_prefetch(kernel: &Kernel, step: &PipelinePrefetch) -> Result<Kernel> {
    if !(2..=MOST_STAGES).contains(&step.stages) {
        let message = format!("a pipeline has from 2 to {MOST_STAGES} stages, not {}", step.stages);
        return Err(Diagnostic::new(ErrorKind::Value, message));
    }
    let expanded = expand_rules(kernel)?;
    let mut tiles = step.temporaries.to_vec();
    if tiles.is_empty() {
        tiles.extend(kernel.temporaries.names().filter(|&name| sources(&expanded, name).is_ok()));
    }
    if tiles.is_empty() {
        return Err(Diagnostic::error("the kernel has no local tile that it fetches in a loop")
            .help("make one with `add_prefetch`, and tag its loops with lanes")
            .about_unknown_name());
    }
    let mut result = kernel.clone();
    for name in tiles {
        let tile = temporary_mut(&mut result, name)?;
        let sources = sources(&expanded, name).map_err(|reason| {
            Diagnostic::error(format!("`{name}` cannot be pipelined, because {reason}"))
        })?;
        tile.space = Some(AddressSpace::Local);
        tile.as_temporary_mut().into_iter().for_each(|it| it.stages = Some(step.stages));
        for source in sources.iter().filter(|_| step.align_sources) {
            if let Some(array) = result.args.get_mut(source) {
                array.alignment = array.alignment.max(Some(SOURCE_ALIGNMENT));
            }
        }
    }
    Ok(result)
}

/// The global arrays from which `tile` is fetched, or why it is no prefetched tile.
fn sources(kernel: &Kernel, tile: Name) -> Result<NameSet, &'static str> {
    let writes = |statement: &Statement| statement.written().any(|name| name == tile);
    let users: Vec<&Statement> = kernel
        .statements
        .iter()
        .map(|it| &**it)
        .filter(|it| writes(it) || it.read().contains(tile))
        .collect();
    let writers = || users.iter().filter(|it| writes(it));
    let is_global = |&name: &Name| {
        let is_array = kernel.args.get(name).is_some_and(|arg| !arg.is_value());
        is_array
            || kernel.temporaries.get(name).is_some_and(|it| it.space == Some(AddressSpace::Global))
    };
    let is_lane = |name| matches!(kernel.loop_tag(name), Some(LoopTag::Lane(_)));
    let is_around_all = |name| {
        !kernel.loop_tag(name).is_some_and(|tag| tag.is_concurrent() || tag == LoopTag::Unroll)
            && users
                .iter()
                .all(|user| user.within.contains(name) || user.reduced_loops().contains(name))
    };
    let is_local = match kernel.variable(tile).and_then(|variable| variable.space) {
        Some(space) => space == AddressSpace::Local,
        None => {
            writers().any(|it| it.assignees().iter().any(|place| place.names().iter().any(is_lane)))
        }
    };
    let sources: NameSet = writers().flat_map(|it| it.read().to_vec()).filter(is_global).collect();
    match () {
        () if !is_local => Err("it is not in local memory"),
        () if sources.is_empty() => Err("no statement fills it from global memory"),
        () if writers().any(|it| it.read().contains(tile)) => Err("its statements update it"),
        () if !writers().all(|it| it.within.iter().any(is_around_all)) => {
            Err("no plain loop holds all of its uses")
        }
        () => Ok(sources),
    }
}
