//! Telling when two iterations of a statement store the same value.

use std::cell::OnceCell;

use rustc_hash::FxHashSet;
use warpwright_ir::{
    AddressSpace, Comparison, Expr, LoopTag, Name, NameMap, NameSet, Result, Space, Statement,
};
use warpwright_poly::{Aff, Set};
use warpwright_prepare::access::{Memory, with_primed_loops};

/// Finds what the values that statements store depend on.
pub(super) struct Values<'a> {
    space: &'a Space<'a>,
    memories: &'a [Memory<'a>],
    written: OnceCell<NameMap<Written<'a>>>,
}

/// A variable that the kernel stores to.
struct Written<'a> {
    memory: &'a Memory<'a>,
    /// The axes that only give each parallel iteration its own copy.
    copy_axes: Vec<usize>,
}

/// What an expression is computed from.
#[derive(Default)]
struct Inputs {
    /// Its largest affine parts.
    affine: Vec<Aff>,
    variables: Vec<Name>,
}

impl<'a> Values<'a> {
    pub fn new(space: &'a Space<'a>, memories: &'a [Memory<'a>]) -> Values<'a> {
        Values { space, memories, written: OnceCell::new() }
    }

    /// The pairs of iterations in which `statement` may store different values.
    pub fn may_differ(&self, statement: &Statement) -> Result<Set> {
        let mut inputs = Inputs::default();
        statement.value().into_iter().for_each(|value| self.collect(value, &mut inputs));
        let behind = self.loops_behind(statement, inputs.variables)?;
        let kernel = self.space.kernel();
        let varying = inputs
            .affine
            .into_iter()
            .chain(behind.iter().map(Aff::var))
            .filter(|input| input.any_var(&|name| kernel.is_loop(name)));
        let differs = |input: Aff| {
            let second = with_primed_loops(kernel, &input);
            Comparison::NotEqual.set(input, second).into_parts()
        };
        Ok(Set::from_parts(varying.flat_map(differs)))
    }

    fn collect(&self, expr: &Expr, inputs: &mut Inputs) {
        if let Some(input) = self.space.affine(expr) {
            return inputs.affine.push(input);
        }
        inputs.variables.extend(expr.own_name());
        let copy_axes = expr
            .own_name()
            .and_then(|name| self.written(name))
            .map_or(&[][..], |written| &written.copy_axes);
        for (_, arg) in expr.args().iter().enumerate().filter(|(axis, _)| !copy_axes.contains(axis))
        {
            self.collect(arg, inputs);
        }
    }

    fn written(&self, name: Name) -> Option<&Written<'a>> {
        let all = self.written.get_or_init(|| {
            let mut all = NameMap::default();
            for memory in self.memories {
                for access in &memory.uses {
                    all.entry(access.name)
                        .or_insert_with(|| Written { memory, copy_axes: self.copy_axes(memory) });
                }
            }
            all
        });
        all.get(&name)
    }

    /// The axes of a temporary that every use indexes with its own loop of one parallel sort.
    fn copy_axes(&self, memory: &Memory) -> Vec<usize> {
        let first = &memory.uses[0];
        let is_copy_axis = |&axis: &usize| {
            let own = first.indices[axis]
                .as_variable()
                .filter(|&name| self.space.kernel().is_concurrent(name));
            let is_twin = |index: &Expr| {
                own.zip(index.as_variable()).is_some_and(|(own, other)| self.are_twins(own, other))
            };
            !memory.is_argument
                && memory.uses.iter().all(|other| {
                    other.name == first.name && other.indices.get(axis).is_some_and(is_twin)
                })
        };
        (0..first.indices.len()).filter(is_copy_axis).collect()
    }

    /// Whether two loops are the same, or lie on one hardware axis.
    fn are_twins(&self, first: Name, second: Name) -> bool {
        let kernel = self.space.kernel();
        first == second
            || kernel
                .loop_tag(first)
                .is_some_and(|tag| tag.is_hardware() && kernel.loop_tag(second) == Some(tag))
    }

    /// The loops of `statement` with which the contents of `variables` may change.
    fn loops_behind(&self, statement: &Statement, mut variables: Vec<Name>) -> Result<NameSet> {
        let kernel = self.space.kernel();
        let (mut loops, mut seen) = (Vec::new(), FxHashSet::default());
        while let Some(name) = variables.pop() {
            let Some(Written { memory, copy_axes }) =
                self.written(name).filter(|_| seen.insert(name))
            else {
                continue;
            };
            // All who share the memory see the same contents, unless each has a copy in it.
            let has_copies = |name: Name| {
                let mut owners =
                    copy_axes.iter().filter_map(|&axis| memory.uses[0].indices[axis].as_variable());
                owners.any(|owner| self.are_twins(owner, name))
            };
            let is_shared = |name: Name| match kernel.loop_tag(name).filter(|_| !has_copies(name)) {
                Some(LoopTag::Group(_)) => memory.space == AddressSpace::Global,
                Some(LoopTag::Lane(_)) => memory.space != AddressSpace::Private,
                _ => false,
            };
            for write in memory.uses.iter().filter(|access| access.is_write()) {
                let names = self.names_behind(write.statement, name, statement)?;
                loops
                    .extend(names.iter().filter(|&&name| kernel.is_loop(name) && !is_shared(name)));
                variables.extend(names);
            }
        }
        Ok(statement
            .within
            .iter()
            .filter(|&own| loops.iter().any(|&other| self.are_twins(own, other)))
            .collect())
    }

    /// The loops and variables that decide what `writer` leaves in `variable` for `reader`.
    fn names_behind(
        &self,
        writer: &Statement,
        variable: Name,
        reader: &Statement,
    ) -> Result<Vec<Name>> {
        let kernel = self.space.kernel();
        let mut inputs = Inputs::default();
        writer.exprs().for_each(|expr| self.collect(expr, &mut inputs));
        let mut names = inputs.variables;
        inputs.affine.iter().for_each(|input| input.for_each_var(&mut |name| names.push(name)));
        if !writer.predicates.is_empty() || writer.read().contains(variable) {
            names.extend(writer.within.iter().filter(|&name| !kernel.is_concurrent(name)));
        }
        // The bounds of the loops that have ended by the time of the read.
        let inner = writer.within.difference(&reader.within);
        let is_ended = |name: Name| inner.contains(name) && !kernel.is_on_hardware(name);
        for constraint in self.space.points(&writer.within)?.constraints() {
            if constraint.aff.any_var(&is_ended) {
                constraint
                    .for_each_var(&mut |name| names.extend((!is_ended(name)).then_some(name)));
            }
        }
        Ok(names)
    }
}
