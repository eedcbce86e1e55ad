//! Telling when two iterations of a statement store the same value.

use std::cell::OnceCell;

use rustc_hash::FxHashSet;
use warpwright_ir::{
    AddressSpace, Comparison, Expr, LoopTag, Name, NameMap, NameSet, Result, Space, Statement,
};
use warpwright_poly::{Aff, Conj, Set};
use warpwright_prepare::access::{Memory, primed};

/// Finds what the values that statements store depend on.
pub(super) struct Values<'a> {
    space: &'a Space<'a>,
    memories: &'a [Memory<'a>],
    by_name: OnceCell<NameMap<&'a Memory<'a>>>,
}

impl<'a> Values<'a> {
    pub fn new(space: &'a Space<'a>, memories: &'a [Memory<'a>]) -> Values<'a> {
        Values { space, memories, by_name: OnceCell::new() }
    }

    /// The pairs of iterations in which `statement` may store different values.
    pub fn may_differ(&self, statement: &Statement) -> Result<Set> {
        let (mut inputs, mut variables) = (Vec::new(), Vec::new());
        statement
            .value()
            .into_iter()
            .for_each(|value| self.collect(value, &mut inputs, &mut variables));
        inputs.extend(self.loops_behind(statement, variables)?.iter().map(Aff::var));
        let kernel = self.space.kernel();
        let second = |input: &Aff| {
            input.substitute(&|name| kernel.is_loop(name).then(|| primed(name).into()))
        };
        let varying = inputs.iter().filter(|input| input.any_var(&|name| kernel.is_loop(name)));
        Ok(varying.fold(Set::empty(), |any, input| {
            any.union(&Comparison::NotEqual.set(input.clone(), second(input)))
        }))
    }

    /// Splits `expr` into its largest affine parts and the variables that it reads.
    fn collect(&self, expr: &Expr, inputs: &mut Vec<Aff>, variables: &mut Vec<Name>) {
        match expr.to_aff_over(&|name| self.space.is_affine_name(name)) {
            Some(input) => inputs.extend((!inputs.contains(&input)).then_some(input)),
            None => {
                variables.extend(expr.own_name());
                expr.args().iter().for_each(|arg| self.collect(arg, inputs, variables));
            }
        }
    }

    /// The loops of `statement` with which the contents of `variables` may change.
    fn loops_behind(&self, statement: &Statement, mut variables: Vec<Name>) -> Result<NameSet> {
        let kernel = self.space.kernel();
        let by_name = self.by_name.get_or_init(|| {
            self.memories
                .iter()
                .flat_map(|memory| memory.uses.iter().map(move |access| (access.name, memory)))
                .collect()
        });
        let (mut loops, mut seen) = (Vec::new(), FxHashSet::default());
        while let Some(name) = variables.pop() {
            let Some(memory) = by_name.get(&name).filter(|_| seen.insert(name)) else { continue };
            for writer in
                memory.uses.iter().filter(|access| access.is_write()).map(|access| access.statement)
            {
                let mut inputs = writer.read();
                let carries = inputs.contains(name) || !writer.predicates.is_empty();
                inputs.extend(self.bounds_of_inner_loops(writer, statement)?);
                inputs.extend(writer.within.iter().filter(|&name| {
                    carries && !kernel.loop_tag(name).is_some_and(LoopTag::is_concurrent)
                }));
                // All who share the memory see the same contents.
                let is_shared = |name: Name| match kernel.loop_tag(name) {
                    Some(LoopTag::Group(_)) => memory.space == AddressSpace::Global,
                    Some(LoopTag::Lane(_)) => memory.space != AddressSpace::Private,
                    _ => false,
                };
                loops
                    .extend(inputs.iter().filter(|&name| kernel.is_loop(name) && !is_shared(name)));
                variables.extend(&inputs);
            }
        }
        let stands_for = |own: Name, other: Name| {
            own == other
                || kernel
                    .loop_tag(own)
                    .is_some_and(|tag| tag.is_hardware() && kernel.loop_tag(other) == Some(tag))
        };
        Ok(statement
            .within
            .iter()
            .filter(|&own| loops.iter().any(|&other| stands_for(own, other)))
            .collect())
    }

    /// The names that bound those loops of `writer` which `reader` is not in.
    fn bounds_of_inner_loops(&self, writer: &Statement, reader: &Statement) -> Result<Vec<Name>> {
        let (inner, mut names) = (writer.within.difference(&reader.within), Vec::new());
        for constraint in
            self.space.points(&writer.within)?.parts().iter().flat_map(Conj::constraints)
        {
            if inner.iter().any(|name| constraint.mentions(name)) {
                constraint.for_each_var(&mut |name| {
                    names.extend((!inner.contains(name)).then_some(name))
                });
            }
        }
        Ok(names)
    }
}
