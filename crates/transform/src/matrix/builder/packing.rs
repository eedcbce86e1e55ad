//! The sub-kernel that copies an operand to global memory in tile order.

use warpwright_ir::{
    Action, AddressSpace, Expr, LoopTag, Name, NameSet, Result, Scope, Shape, Space, Type,
};
use warpwright_poly::{Aff, Conj};

use super::{Builder, Depth, element};
use crate::loops::tightest_length;
use crate::matrix::ties::Ties;

/// An operand's copy in global memory.
pub(in crate::matrix) struct Packed {
    array: Name,
    /// The number of the current batch along each axis that the operand depends on.
    batch: Vec<Aff>,
}

impl Packed {
    /// The element at `indices` in the tile that has this `number` and lies at `depth`.
    pub fn element(
        &self,
        number: Aff,
        depth: &Depth,
        indices: impl IntoIterator<Item = Aff>,
    ) -> Expr {
        let depth = depth.loops.iter().copied().map(Aff::var);
        element(self.array, self.batch.iter().cloned().chain([number]).chain(depth).chain(indices))
    }
}

/// The loops of the sub-kernel that packs one operand.
pub(in crate::matrix) struct Packing {
    /// All of them, outermost first.
    pub loops: Vec<Name>,
    /// The number of the current tile.
    pub number: Aff,
    /// Its first row or column.
    pub start: Aff,
    pub depth: Depth,
}

impl Builder<'_> {
    /// Starts the sub-kernel that copies the operand of `side` into tiles of `length` rows or
    /// columns, each of this `shape` and type. [`Builder::end_subkernel`] follows its statements.
    pub fn pack(
        &mut self,
        side: usize,
        ty: Type,
        length: i64,
        shape: &[i64],
    ) -> Result<(Packed, Packing)> {
        let (factor, label) = (self.factor(side), self.label(side));
        let unused = self.unused_batch_loops(side);
        let mut loops = self.contraction.outer.difference(&unused).to_vec();
        let first = self.firsts[side].clone();
        let points = factor.points.project_out(&unused)?;
        let name = format!("{}_pack_{label}", factor.own);
        let number = self.pieces(&name, (factor.own, &points), (&first, length), None)?;
        let depth = self.contraction.depth_points.project_out(&unused)?;
        let depth = self.depth(&format!("pack_{label}"), &depth)?;
        self.tag(number, LoopTag::Group(self.step.group_axes[side]));
        self.tag(depth.tile(), LoopTag::Group(self.step.group_axes[1 - side]));

        let (mut batch, mut lengths) = (Vec::new(), Vec::new());
        let space = Space::new(&self.kernel);
        for &name in loops.iter().filter(|&&name| self.is_batch(name)) {
            let extent = space.extent(name)?;
            batch.push(Aff::var(name) - &extent.first);
            lengths.push(tightest_length(&extent));
        }
        let end =
            |name| space.extent(name).map(|it| Expr::from_aff(&it.first) + tightest_length(&it));
        let mut untied = self.contraction.kernel.clone();
        Ties::loosen(&mut untied, self.contraction)?;
        lengths.push(if untied.statements[self.contraction.position].predicates.is_empty() {
            end(number)?
        } else {
            // Groups also read the tiles in which the condition leaves nothing to pack or to store.
            let whole = Space::new(&untied).extent(factor.own)?;
            Expr::from_aff(&(&whole.first + &whole.length - &first).ceil_div(length))
        });
        for &name in &depth.loops {
            lengths.push(end(name)?);
        }
        lengths.extend(shape.iter().copied().map(Expr::Int));
        let array = self.declare_array(
            &format!("{label}_packed"),
            ty,
            AddressSpace::Global,
            Shape::of(lengths),
        );
        loops.extend([number].iter().chain(&depth.loops));
        let (number, start) = (Aff::var(number), Aff::var(number) * length + &first);
        Ok((Packed { array, batch }, Packing { loops, number, start, depth }))
    }

    /// Adds a barrier for all groups.
    pub fn end_subkernel(&mut self) {
        let loops: Vec<Name> =
            self.contraction.outer.iter().filter(|&l| !self.is_batch(l)).collect();
        let barrier = Action::Barrier { sync: Scope::Global, memory: Scope::Global };
        self.last_barrier = Some(self.add("packed", &loops, barrier).id);
    }

    fn is_batch(&self, name: Name) -> bool {
        matches!(self.kernel.loop_tag(name), Some(LoopTag::Group(_)))
    }

    /// The outer loops over groups along which the operand of `side` and its bounds stay the same.
    pub(super) fn unused_batch_loops(&self, side: usize) -> NameSet {
        let (contraction, factor) = (self.contraction, self.factor(side));
        let points = factor.points.intersect(&contraction.depth_points);
        let is_tied = |name: Name| {
            let mut constraints = points.parts().iter().flat_map(Conj::constraints);
            let is_other = |other| other != name && contraction.kernel.is_loop(other);
            constraints
                .any(|c| c.mentions(name) && (points.parts().len() > 1 || c.aff.any_var(&is_other)))
        };
        let is_unused =
            |&name: &Name| self.is_batch(name) && !factor.value.mentions(name) && !is_tied(name);
        contraction.outer.iter().filter(is_unused).collect()
    }
}
