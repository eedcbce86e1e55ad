//! Guards that a GPU is faster without.
//!
//! In a ragged tile, some `ilp` copies of a private accumulator lie outside the domain. If nothing
//! reads those, and computing them touches only the group's own memory, they need not be skipped.
//! The tile then runs the code of a whole one, in which the copies share their loads.

use warpwright_ir::{
    Action, AddressSpace, AxisLayout, Expr, Item, Kernel, LoopTag, Name, NameMap, NameSet, Op,
    Result, Space, Statement, Variable,
};
use warpwright_poly::{Aff, Conj, Constraint};
use warpwright_prepare::access::positions_in_order;

/// The statements among `items` that may run on more points than their own, and those points.
/// The kernel must call no function of the user's.
pub(crate) fn widened_points(
    space: &Space,
    positions: &NameMap<usize>,
    items: &[Item],
) -> Result<NameMap<Conj>> {
    let (kernel, mut widened) = (space.kernel(), NameMap::default());
    if !kernel.loops.values().any(|entry| entry.tag == Some(LoopTag::Ilp)) {
        return Ok(widened);
    }

    let mut accumulators = NameMap::<Option<Accumulator>>::default();
    for statement in
        positions_in_order(items, positions).into_iter().map(|at| &*kernel.statements[at])
    {
        statement.for_each_access(&mut |access| {
            let found = accumulators.entry(access.name).or_insert_with(|| {
                Accumulator::new(kernel, kernel.temporaries.get(access.name)?, access.indices?)
            });
            found.take_if(|found| Some(&found.indices[..]) != access.indices);
            found.iter_mut().for_each(|found| found.add_user(statement));
        });
    }
    for accumulator in accumulators.values().flatten() {
        for writer in &accumulator.writers {
            widened.extend(accumulator.points_of(space, writer)?.map(|points| (writer.id, points)));
        }
    }
    Ok(widened)
}

/// A private array of floats that has one element for each `ilp` copy, and is always indexed so.
struct Accumulator<'k> {
    name: Name,
    indices: Vec<Expr>,
    loops: NameSet,
    writers: Vec<&'k Statement>,
    readers: Vec<&'k Statement>,
}

impl<'k> Accumulator<'k> {
    fn new(kernel: &Kernel, variable: &Variable, indices: &[Expr]) -> Option<Accumulator<'k>> {
        let is_copied = |&name: &Name| kernel.loop_tag(name).is_some_and(LoopTag::is_per_statement);
        let loops: Option<NameSet> =
            indices.iter().map(|index| index.as_variable().filter(is_copied)).collect();
        let is_plain = variable.space == Some(AddressSpace::Private)
            && variable.base_storage().is_none()
            && variable.dtype?.element()?.precision().is_some();
        let (name, indices) = (variable.name, indices.to_vec());
        is_plain.then_some(Accumulator {
            name,
            indices,
            loops: loops?,
            writers: vec![],
            readers: vec![],
        })
    }

    fn add_user(&mut self, statement: &'k Statement) {
        let is_writer = matches!(statement.action, Action::Assign { .. })
            && statement.written().eq([self.name]);
        let users = if is_writer { &mut self.writers } else { &mut self.readers };
        if users.last().is_none_or(|last| last.id != statement.id) {
            users.push(statement);
        }
    }

    /// The points of `writer` without the edges that every reader keeps to, if that is safe.
    fn points_of(&self, space: &Space, writer: &Statement) -> Result<Option<Conj>> {
        let kernel = space.kernel();
        let own = space.points(&writer.within)?;
        let is_computed = own.names().into_iter().any(|name| kernel.temporaries.contains(name));
        let Some(own) = own.as_conj().filter(|_| writer.predicates.is_empty() && !is_computed)
        else {
            return Ok(None);
        };
        let mut edges: Vec<&Constraint> =
            own.constraints().iter().filter(|edge| self.is_edge(kernel, edge)).collect();
        for reader in self.readers.iter().take(if edges.is_empty() { 0 } else { usize::MAX }) {
            let points = space.points(&reader.within)?;
            edges.retain(|edge| points.parts().iter().all(|it| it.constraints().contains(edge)));
        }
        if edges.is_empty() {
            return Ok(None);
        }
        let mut points: Conj =
            own.constraints().iter().filter(|it| !edges.contains(it)).cloned().collect();
        let is_lane = |name| kernel.is_lane(name);
        for name in writer.within.iter().filter(|&name| self.loops.contains(name) || is_lane(name))
        {
            points.extend(space.extent(name)?.bounds(name));
        }
        Ok(is_harmless(kernel, writer, &points)?.then_some(points))
    }

    /// Whether `constraint` cuts off some elements, the same ones for as long as a lane runs.
    fn is_edge(&self, kernel: &Kernel, constraint: &Constraint) -> bool {
        let is_own = |name| self.loops.contains(name);
        let is_steady = |name| {
            is_own(name)
                || kernel.args.get(name).is_some_and(|argument| argument.is_value())
                || kernel.is_on_hardware(name)
        };
        let form = &constraint.aff;
        form.any_var(&is_own)
            && form.any_var(&|name| !is_own(name))
            && !form.any_var(&|name| !is_steady(name))
    }
}

/// Whether `statement` stays within the group's own arrays.
fn is_harmless(kernel: &Kernel, statement: &Statement, points: &Conj) -> Result<bool> {
    let mut parts = Vec::new();
    statement.exprs().for_each(|expr| expr.for_each(&mut |part| parts.push(part)));
    for part in parts {
        let is_safe = match part.op() {
            Some(Op::FlatSubscript(_)) => false,
            Some(Op::Subscript(name)) => match kernel.temporaries.get(*name) {
                Some(array) => is_within(array, part.args(), points)?,
                None => false,
            },
            _ => true,
        };
        if !is_safe {
            return Ok(false);
        }
    }
    Ok(true)
}

fn is_within(array: &Variable, indices: &[Expr], points: &Conj) -> Result<bool> {
    let mut position = Some(Aff::constant(0));
    for (axis, (index, layout)) in indices.iter().zip(array.layout()?).enumerate() {
        let stride = match layout {
            AxisLayout::Stride(stride) => stride.as_int(),
            AxisLayout::Vector(_) => Some(1),
            AxisLayout::Auto | AxisLayout::Separate => None,
        };
        let index = index.to_aff().filter(|_| array.base_index(axis).is_none());
        position =
            position.zip(index.zip(stride)).map(|(sum, (index, stride))| sum + index * stride);
    }
    let size = array.storage_size()?.as_int().filter(|_| array.space != Some(AddressSpace::Global));
    let Some((position, size)) = position.zip(size) else { return Ok(false) };
    Ok(matches!(points.range(&position)?, (Some(0..), Some(last)) if last < size))
}
