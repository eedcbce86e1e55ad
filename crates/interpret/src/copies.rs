//! Which concurrent iterations have their own copy of a temporary.

use warpwright_ir::{AddressSpace, Kernel, LoopTag, Name, NameMap};

/// A direction in which iterations run side by side. Loops on one hardware axis share theirs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Axis {
    Group(u8),
    Lane(u8),
    Loop(Name),
}

impl Axis {
    /// The axis of the loop `name`, unless it is sequential.
    pub fn of(kernel: &Kernel, name: Name) -> Option<Axis> {
        match kernel.loop_tag(name)? {
            LoopTag::Group(axis) => Some(Axis::Group(axis)),
            LoopTag::Lane(axis) => Some(Axis::Lane(axis)),
            tag => tag.is_concurrent().then_some(Axis::Loop(name)),
        }
    }
}

/// For each temporary, the axes along which it has copies, and a writer's loop on each.
pub(crate) type Copies = NameMap<Vec<(Axis, Name)>>;

pub(crate) fn copies(kernel: &Kernel) -> Copies {
    let mut copies = Copies::default();
    for (name, writers) in kernel.writers() {
        let Some(variable) = kernel.temporaries.get(name) else { continue };
        let (mut axes, mut indexed) = (Vec::<(Axis, Name)>::new(), Vec::new());
        for writer in writers.iter().map(|&position| &kernel.statements[position]) {
            for within in &writer.within {
                let Some(axis) = Axis::of(kernel, within) else { continue };
                if axes.iter().all(|known| known.0 != axis) {
                    axes.push((axis, within));
                }
                if writer
                    .assignees()
                    .iter()
                    .any(|place| place.accessed_name() == Some(name) && place.mentions(within))
                {
                    indexed.push(axis);
                }
            }
        }
        axes.retain(|(axis, _)| match (axis, variable.space) {
            (Axis::Loop(_), _) | (_, None) => !indexed.contains(axis),
            (Axis::Group(_), Some(space)) => space != AddressSpace::Global,
            (Axis::Lane(_), Some(space)) => space == AddressSpace::Private,
        });
        copies.insert(name, axes);
    }
    copies
}
