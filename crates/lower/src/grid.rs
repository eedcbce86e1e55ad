//! The sizes of the group and lane axes, and where each loop on them starts.

use std::collections::BTreeMap;

use warpwright_ir::{Diagnostic, Expr, LoopTag, Name, NameSet, Result};
use warpwright_poly::{Aff, Conj, Constraint};

use crate::Input;
use crate::bounds::extreme;
use crate::outline::Shape;

/// Devices have three axes of each kind.
const MOST_AXES: u8 = 3;

/// The hardware loops of one sub-kernel.
pub(crate) struct Grid {
    /// Each loop with its tag and its value at group or lane zero; groups come first.
    pub loops: Vec<(Name, LoopTag, Aff)>,
    pub groups: Vec<Expr>,
    pub lanes: Vec<Expr>,
    /// What the launch makes true of the group loops.
    pub group_facts: Conj,
    /// What the launch makes true of the lane loops.
    pub lane_facts: Conj,
}

impl Grid {
    pub fn new(input: &Input, shapes: &[Shape]) -> Result<Grid> {
        let mut axes = BTreeMap::<LoopTag, NameSet>::new();
        for name in shapes.iter().flat_map(|shape| shape.loops) {
            if let Some(tag) = input.kernel.loop_tag(name).filter(|tag| tag.is_hardware()) {
                axes.entry(tag).or_default().insert(name);
            }
        }
        let mut grid = Grid {
            loops: Vec::new(),
            groups: Vec::new(),
            lanes: Vec::new(),
            group_facts: Conj::universe(),
            lane_facts: Conj::universe(),
        };
        for (&tag, names) in &axes {
            grid.add_axis(input, tag, names)?;
        }
        Ok(grid)
    }

    /// The first value of the hardware loop `name`.
    pub fn start(&self, name: Name) -> Option<&Aff> {
        self.loops.iter().find(|(other, ..)| *other == name).map(|(_, _, start)| start)
    }

    fn add_axis(&mut self, input: &Input, tag: LoopTag, names: &NameSet) -> Result<()> {
        let (sizes, facts, axis, fixed) = match tag {
            LoopTag::Group(axis @ ..MOST_AXES) => {
                (&mut self.groups, &mut self.group_facts, axis, None)
            }
            LoopTag::Lane(axis @ ..MOST_AXES) => (
                &mut self.lanes,
                &mut self.lane_facts,
                axis,
                input.kernel.settings.local_sizes.get(&axis),
            ),
            _ => {
                let message = format!(
                    "the loop `{}` is tagged {tag}, but devices have only the axes 0, 1 and 2",
                    names[0]
                );
                return Err(Diagnostic::error(message).help("merge two loops with `join_inames`"));
            }
        };
        let extent = |name| {
            input
                .space
                .extent(name)
                .map_err(|error| error.note(format!("`{name}` is tagged {tag}")))
        };
        let extents = names.iter().map(extent).collect::<Result<Vec<_>>>()?;
        let lengths: Vec<&[Aff]> = extents.iter().map(|extent| extent.limits_along(tag)).collect();
        let limits = match (fixed, longest(&lengths)) {
            (Some(&size), Some(longest)) if longest <= size.into() => {
                Some(vec![Aff::constant(size.into())])
            }
            (Some(size), _) => {
                let message = format!(
                    "the loops {names} do not fit the {size} lanes that `local_sizes` gives {tag}"
                );
                return Err(Diagnostic::error(message));
            }
            (None, Some(longest)) => Some(vec![Aff::constant(longest)]),
            // The axis is as long as the least of these, if one list does for all of its loops.
            (None, None) => {
                lengths.iter().all(|limits| *limits == lengths[0]).then(|| lengths[0].to_vec())
            }
        };
        let size = match &limits {
            Some(limits) => extreme("min", limits),
            None => Expr::call("max", lengths.iter().map(|limits| extreme("min", limits))),
        };
        sizes.resize(usize::from(axis), Expr::Int(1));
        sizes.push(size);
        for (name, extent) in names.iter().zip(extents) {
            facts.add(Constraint::ge(name, &extent.first));
            let below = |limit| Constraint::lt(name, &extent.first + limit).without_floor();
            facts.extend(limits.iter().flatten().map(below));
            self.loops.push((name, tag, extent.first.clone()));
        }
        Ok(())
    }
}

/// The greatest of the loops' lengths, if all are constants.
fn longest(lengths: &[&[Aff]]) -> Option<i64> {
    let constant = |limits: &&[Aff]| if let [only] = limits { only.as_constant() } else { None };
    lengths.iter().map(constant).try_fold(0, |longest, length| Some(length?.max(longest)))
}
