//! The size of each launch, and the memory and registers that it takes.

use serde::Serialize;
use warpwright_ir::{AddressSpace, Expr, LoopTag, Name, NameMap, Result, Sizes};
use warpwright_lower::{Routine, Storage};
use warpwright_runtime::device::{Function, Resources};
use warpwright_runtime::executor::Variant;

use super::{TreeLine, TreeNode};

/// One sub-kernel.
#[derive(Clone, Debug, Serialize)]
pub struct LaunchShape {
    /// Its name.
    pub name: Name,
    /// The number of groups along each axis; `None` where it changes from launch to launch.
    pub groups: Vec<Option<i64>>,
    /// The number of lanes along each axis.
    pub lanes: Vec<Option<i64>>,
    /// What its declared arrays take.
    pub estimated: Usage,
    /// What the device's compiler says.
    pub compiled: Usage,
}

/// What a sub-kernel takes, as far as that is known.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Usage {
    /// Registers for each lane.
    pub registers: Option<u64>,
    /// Local memory for each group.
    pub local_bytes: Option<u64>,
    /// Private memory for each lane, or for each group on the CPU.
    pub private_bytes: Option<u64>,
}

pub(super) fn launch_shapes(
    variant: &Variant,
    tree: &[TreeLine],
    sizes: &Sizes,
) -> Result<Vec<LaunchShape>> {
    let mut lane_loops = lane_loops(tree);
    let lengths = |axes: &[Expr]| axes.iter().map(|it| Some(sizes.evaluate(it)?.max(0))).collect();
    let shape = |(routine, (_, function)): (&Routine, (&str, &dyn Function))| {
        let Resources { registers, local_bytes, private_bytes } = function.resources();
        LaunchShape {
            name: routine.name,
            groups: lengths(&routine.groups),
            lanes: match &routine.lanes[..] {
                [] => lane_loops.remove(&routine.name).unwrap_or_default(),
                lanes => lengths(lanes),
            },
            estimated: Usage {
                registers: None,
                local_bytes: declared_bytes(routine, AddressSpace::Local, sizes),
                private_bytes: declared_bytes(routine, AddressSpace::Private, sizes),
            },
            compiled: Usage { registers, local_bytes, private_bytes },
        }
    };
    Ok(variant.program().routines.iter().zip(variant.code()?.functions()).map(shape).collect())
}

/// The longest loop on each lane axis of each sub-kernel. On the CPU, those loops are all that is left of lanes.
fn lane_loops(tree: &[TreeLine]) -> NameMap<Vec<Option<i64>>> {
    let (mut lanes, mut launch) = (NameMap::<Vec<Option<i64>>>::default(), None);
    for line in tree {
        match (&line.node, launch) {
            (TreeNode::Launch { name }, _) => launch = Some(*name),
            (TreeNode::Loop { tag: Some(LoopTag::Lane(axis)), values, .. }, Some(launch)) => {
                let (lengths, axis) = (lanes.entry(launch).or_default(), usize::from(*axis));
                lengths.resize(lengths.len().max(axis + 1), Some(1));
                lengths[axis] = lengths[axis].zip(*values).map(|(old, new)| old.max(new));
            }
            _ => {}
        }
    }
    lanes
}

/// Private scalars live in registers, and so take no bytes.
fn declared_bytes(routine: &Routine, space: AddressSpace, sizes: &Sizes) -> Option<u64> {
    let own = routine.declarations.iter().filter(|it| !matches!(it.storage, Storage::Alias(_)));
    own.filter(|declaration| declaration.space == space).try_fold(0u64, |total, declaration| {
        let length = match &declaration.length {
            Some(length) => sizes.evaluate(length)?.max(0) as u64,
            None => (space == AddressSpace::Local).into(),
        };
        total.checked_add(length.checked_mul(declaration.ty.size()? as u64)?)
    })
}
