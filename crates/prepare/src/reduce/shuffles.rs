//! A reduction over lanes in which they exchange registers, as a butterfly.

use warpwright_ir::typed::Builtin;
use warpwright_ir::{
    AddressSpace, Comparison, Diagnostic, Expr, LoopTag, Name, NameSet, ReductionOp, Result,
    Shuffle, Space, Target,
};
use warpwright_poly::Aff;

use super::Realizer;
use super::operation::Operation;
use super::stages::{Partial, Spread};

/// The lanes of a sub-group, on every device whose shuffles we use.
const SUBGROUP: i64 = 32;

const FIRST_AXIS: LoopTag = LoopTag::Lane(0);

/// The length of the reduced loop `name`, if its lanes can shuffle.
pub fn shuffled_lanes(space: &Space, name: Name) -> Result<i64> {
    let kernel = space.kernel();
    let refuse = |reason: String, help: &str| {
        Err(Diagnostic::error(format!("the lanes of `{name}` cannot shuffle: {reason}")).help(help))
    };
    if !space.is_reduced(name) || kernel.loop_tag(name) != Some(FIRST_AXIS) {
        let reason = "it is not a reduced loop with the tag l.0".into();
        return refuse(reason, "split the loop of a reduction, with `inner_tag=\"l.0\"`");
    }
    let tiles_subgroups =
        |&length: &i64| length > 0 && (SUBGROUP % length) * (length % SUBGROUP) == 0;
    let Some(length) = space.extent(name)?.length.as_constant().filter(tiles_subgroups) else {
        let reason = format!("their number neither divides {SUBGROUP} nor is a multiple of it");
        return refuse(reason, "split the loop by another length");
    };
    // The rows of a group start where the longest loop on the axis ends.
    let mut sizes =
        Vec::from_iter(kernel.settings.local_sizes.get(&0).map(|&size| Some(size.into())));
    for (&other, _) in kernel.loops.iter().filter(|(_, entry)| entry.tag == Some(FIRST_AXIS)) {
        sizes.push(space.extent(other)?.length.as_constant());
    }
    let width = length.min(SUBGROUP);
    if sizes.iter().any(|size| size.is_none_or(|size| size > length && size % width != 0)) {
        let reason = format!("the size of the axis l.0 may not be a multiple of {width}");
        return refuse(reason, "give the other loops on that axis such a length");
    }
    Ok(length)
}

impl Realizer<'_> {
    /// Whether the lanes of `name` shuffle. Each must reach the same result from its own side.
    pub(super) fn shuffles(&self, name: Name, operation: &Operation) -> bool {
        let kernel = self.family.space.kernel();
        let settings = &kernel.settings;
        kernel.loops.get(&name).is_some_and(|entry| entry.shuffle.is_some())
            && settings.has_shuffles.unwrap_or(settings.target == Some(Target::Cuda))
            && !matches!(operation.op, ReductionOp::Segmented(_) | ReductionOp::Foreign(_))
            && operation.types.iter().all(|ty| ty.is_none_or(|ty| ty.as_scalar().is_some()))
    }

    /// Combines `inner` within each sub-group of `spread`, and then over its sub-groups.
    pub(super) fn butterfly(
        &mut self,
        outer: &NameSet,
        spread: &Spread,
        inner: Partial,
    ) -> Result<Partial> {
        let (name, operation) = (spread.name, inner.operation);
        let length = shuffled_lanes(self.family.space, name)?;
        // Idle lanes take part too, so the exchange has a loop of its own.
        let lane =
            self.family.add_counter(&format!("{name}_lane"), Some(FIRST_AXIS), &length.into());
        self.family.output.kernel.edit_loop(lane, |entry| entry.shuffle = Some(Shuffle::Exchange));
        let (own, all) = (outer.union(&[name].into()), outer.union(&[lane].into()));
        let total = self.start(lane.as_str(), &all, &operation, AddressSpace::Private)?;
        self.family.store(
            &format!("{name}_part"),
            &own,
            &inner.guards,
            total.clone(),
            inner.members,
        )?;
        let width = length.min(SUBGROUP);
        for distance in (0..width.ilog2()).rev().map(|bit| 1 << bit) {
            let shuffled = |member: &Expr| {
                let arguments = [Expr::Int(distance), width.into(), member.clone()];
                Expr::call(Builtin::ShuffleXor.name(), arguments)
            };
            let other = Partial::stored(operation.clone(), total.iter().map(shuffled).collect());
            let label = format!("{lane}_{distance}");
            // `any` and `all` may skip an operand, but no lane may skip a shuffle.
            let other = self.evaluated(&label, &all, &other)?;
            self.update(&label, &all, &total, &other)?;
        }
        let total = Partial::stored(operation, total);
        if length == width { Ok(total) } else { self.over_subgroups(outer, lane, length, total) }
    }

    /// The first lane of each sub-group stores its result, and every lane folds them.
    fn over_subgroups(
        &mut self,
        outer: &NameSet,
        lane: Name,
        length: i64,
        Partial { operation, members, .. }: Partial,
    ) -> Result<Partial> {
        let count = Aff::constant(length / SUBGROUP);
        let (base, types) = (format!("part_{lane}"), &operation.types);
        let row = self.family.add_buffer(&base, types, AddressSpace::Local, outer, Some(&count))?;
        let is_first = Expr::Var(lane).modulo(SUBGROUP.into()).compare(Comparison::Equal, 0.into());
        let (all, place) = (outer.union(&[lane].into()), Aff::var(lane).floor_div(SUBGROUP));
        self.family.store(&format!("{lane}_part"), &all, &[is_first], row.at(&place), members)?;
        let step = self.family.add_counter(&format!("{lane}_fold"), None, &count);
        let stored = Partial::stored(operation, row.at(&step.into()));
        self.accumulate(outer, &[step], stored, self.family.barrier)
    }
}
