//! Which assignment a read sees, and whether its value can be computed at the read instead.

use std::cell::RefCell;
use std::rc::Rc;

use warpwright_ir::{
    Diagnostic, Expr, Kernel, Name, NameMap, NameSet, Op, Result, Space, Statement, Variable,
};
use warpwright_poly::Aff;

use crate::data::tile::uses::{Use, loops_in, touches};
use crate::order::{Dependencies, Order};

/// The flow of values through one variable.
pub struct Flow<'a> {
    space: &'a Space<'a>,
    variable: &'a Variable,
    writers: NameMap<Vec<usize>>,
    dependencies: Dependencies,
    orders: RefCell<NameMap<Rc<Order>>>,
}

impl<'a> Flow<'a> {
    /// The flow through `variable`.
    pub fn new(space: &'a Space<'a>, variable: &'a Variable) -> Flow<'a> {
        let (writers, dependencies) = (space.kernel().writers(), Dependencies::of(space.kernel()));
        Flow { space, variable, writers, dependencies, orders: RefCell::default() }
    }

    /// The one assignment whose value `used` reads.
    pub fn source_of(&self, used: &Use) -> Result<&'a Statement> {
        let name = self.variable.name;
        let is_earlier = |writer: &&Statement| self.order(writer.id).is_after(used.statement);
        let earlier: Vec<&Statement> = self.writers_of(name).filter(is_earlier).collect();
        let later = |a: &'a Statement, b: &'a Statement| {
            if self.order(a.id).is_after(b.id) { b } else { a }
        };
        let Some(source) = earlier.iter().copied().reduce(later) else {
            return Err(Diagnostic::error(format!("`{name}` is read before any assignment to it"))
                .help("leave this read out with `within`"));
        };
        let order = self.order(source.id);
        let is_rival = |other: &&Statement| {
            let is_carried = !other.within.intersection(&used.loops).is_subset(&source.within);
            let is_hidden = order.is_before(other.id) || !is_earlier(other) && !is_carried;
            other.id != source.id && !is_hidden
        };
        if let Some(rival) = self.writers_of(name).find(is_rival) {
            let (first, second) = (source.id, rival.id);
            return Err(Diagnostic::error(format!(
                "`{name}` may come from statement `{first}` or from `{second}`, so no one rule gives it"
            )));
        }
        self.check_covers(source, used)?;
        Ok(source)
    }

    /// Refuses a read of a value that `source` may not have stored.
    fn check_covers(&self, source: &Statement, used: &Use) -> Result<()> {
        let (kernel, name) = (self.space.kernel(), self.variable.name);
        let has_other_values = self.variable.is_input()
            || self.writers_of(name).count() > 1
            || self.variable.as_temporary().is_some_and(|own| own.initializer.is_some());
        if !has_other_values {
            return Ok(());
        }
        let loops = index_loops(kernel, source).unwrap_or_default();
        let conditions =
            source.predicates.iter().map(|p| kernel.expand(p)).collect::<Result<Vec<_>>>()?;
        let mut is_covered = conditions.iter().all(|condition| used.conditions.contains(condition));
        if !self.is_in_step(source, used) {
            let indices: Option<Vec<Aff>> = used.indices.iter().map(Expr::to_aff).collect();
            let index = |name| {
                indices.as_ref()?.get(loops.iter().position(|&other| other == name)?).cloned()
            };
            let others = source.within.difference(&used.loops).difference(&loops.clone().into());
            let stored =
                self.space.points(&source.within)?.project_out(&others)?.substitute(&index);
            let read = touches(self.space, std::slice::from_ref(used))?.swap_remove(0).points;
            is_covered &= indices.is_some()
                && (conditions.is_empty() || loops.is_empty())
                && read.is_subset(&stored)?;
        }
        if is_covered {
            return Ok(());
        }
        Err(Diagnostic::error(format!(
            "`{name}` may be read where statement `{}` has not stored it",
            source.id
        )))
    }

    /// Refuses a read at which `value` may differ from what `source` stored. Returns the
    /// statements that overwrite its operands, and must now wait for the read.
    pub fn check_recomputable(
        &self,
        source: &Statement,
        value: &Expr,
        used: &Use,
    ) -> Result<Vec<Name>> {
        let kernel = self.space.kernel();
        let refusal = |what: Name| {
            let (name, id) = (self.variable.name, used.statement);
            source.blame(Diagnostic::error(format!(
                "`{what}` may have another value where statement `{id}` reads `{name}`, so `{name}` cannot be computed there"
            )))
        };
        let moved = self.moved_loops(source, used);
        let indices: NameSet = index_loops(kernel, source).unwrap_or_default().into();
        let free = loops_in(kernel, std::slice::from_ref(value))
            .intersection(&source.within)
            .difference(&indices);
        let mut bounding = NameSet::new();
        value.for_each_reduction(&mut |sum, _| bounding.extend(sum.loops.iter().copied()));
        let bounding = bounds_of(self.space, &bounding, &source.within)?;
        if let Some(name) = free.union(&bounding).intersection(&moved).first() {
            return Err(refusal(*name));
        }
        let (order, mut waiting) = (self.order(source.id), Vec::new());
        for operand in &value.names().union(&bounding) {
            for writer in self.writers_of(operand) {
                let shared = writer.within.intersection(&moved);
                let is_steady = if order.is_before(writer.id) {
                    shared.is_subset(&loops_in(kernel, writer.assignees()))
                } else {
                    let is_carried =
                        !writer.within.intersection(&used.loops).is_subset(&source.within);
                    let is_between = self.order(writer.id).is_after(used.statement);
                    let is_repeated =
                        !moved.intersection(&used.loops).intersection(&writer.within).is_empty();
                    waiting.extend((writer.id != used.statement).then_some(writer.id));
                    shared.is_empty() && !is_carried && !is_between && !is_repeated
                };
                if !is_steady {
                    return Err(refusal(operand));
                }
            }
        }
        Ok(waiting)
    }

    /// The loops of `source` that have another value, or none, at the read.
    fn moved_loops(&self, source: &Statement, used: &Use) -> NameSet {
        let indices = index_loops(self.space.kernel(), source).unwrap_or_default();
        let is_shifted = |name: Name| {
            indices
                .iter()
                .zip(&used.indices)
                .any(|(&own, index)| own == name && index.simplified_index() != name.into())
        };
        source
            .within
            .iter()
            .filter(|&name| !used.loops.contains(name) || is_shifted(name))
            .collect()
    }

    fn is_in_step(&self, source: &Statement, used: &Use) -> bool {
        self.moved_loops(source, used).is_empty()
    }

    fn writers_of(&self, name: Name) -> impl Iterator<Item = &'a Statement> {
        let statements = &self.space.kernel().statements;
        self.writers.get(&name).into_iter().flatten().map(move |&at| &*statements[at])
    }

    fn order(&self, id: Name) -> Rc<Order> {
        Rc::clone(
            self.orders
                .borrow_mut()
                .entry(id)
                .or_insert_with(|| Rc::new(self.dependencies.around([id]))),
        )
    }
}

/// The loops that are the indices of the assignee of `source`, if each is a loop of its own.
pub fn index_loops(kernel: &Kernel, source: &Statement) -> Option<Vec<Name>> {
    let [assignee] = source.assignees() else { return None };
    let index =
        |index: &Expr| index.simplified_index().as_variable().filter(|&name| kernel.is_loop(name));
    let loops: Vec<Name> = assignee.args().iter().map(index).collect::<Option<_>>()?;
    let is_plain = matches!(assignee.op(), None | Some(Op::Subscript(_) | Op::Tagged(_)));
    (is_plain && NameSet::from(loops.clone()).len() == loops.len()).then_some(loops)
}

/// The names that bound the `reduced` loops inside the loops `around`.
fn bounds_of(space: &Space<'_>, reduced: &NameSet, around: &NameSet) -> Result<NameSet> {
    let mut names = Vec::new();
    if !reduced.is_empty() {
        let points = space.points(&reduced.union(around))?;
        let constraints = points.parts().iter().flat_map(|part| part.constraints());
        for constraint in constraints.filter(|c| reduced.iter().any(|name| c.mentions(name))) {
            constraint.for_each_var(&mut |name| names.push(name));
        }
    }
    Ok(NameSet::from(names).difference(reduced))
}
