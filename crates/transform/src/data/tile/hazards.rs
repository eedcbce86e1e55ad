//! Keeping a tile's values current when the kernel writes what they are computed from.

use std::cell::LazyCell;

use warpwright_ir::{
    Access, Action, Diagnostic, Expr, Kernel, LoopTag, Name, NameMap, NameSet, Op, Result, Space,
    Statement,
};
use warpwright_poly::{Aff, Conj, Constraint, Set};

use warpwright_prepare::access::primed;

use super::sweep::Sweep;
use super::uses::{Touch, loops_in};
use crate::order::{Dependencies, Order, is_global_barrier, sequential};

/// The statements that write what a tile is computed from, seen from the tile's uses.
pub struct Hazards<'a> {
    space: &'a Space<'a>,
    touches: &'a [Touch<'a>],
    /// The tile's value, without rules, in terms of one name for each axis.
    value: (&'a [Name], &'a Expr),
    writers: NameMap<Vec<usize>>,
    order: LazyCell<Order, Box<dyn FnOnce() -> Order + 'a>>,
    /// The loops around any use.
    loops: NameSet,
}

impl<'a> Hazards<'a> {
    /// The hazards of `touches`, each of which stands for `value` with its indices for `axes`.
    pub fn new(
        space: &'a Space<'a>,
        touches: &'a [Touch<'a>],
        axes: &'a [Name],
        value: &'a Expr,
    ) -> Hazards<'a> {
        let kernel = space.kernel();
        let order =
            || Dependencies::of(kernel).around(touches.iter().map(|touch| touch.used.statement));
        Hazards {
            space,
            touches,
            value: (axes, value),
            writers: kernel.writers(),
            order: LazyCell::new(Box::new(order)),
            loops: touches.iter().flat_map(|touch| &touch.used.loops).collect(),
        }
    }

    /// The same, if the statements `ids` no longer write `name`.
    pub fn ignoring(mut self, name: Name, ids: &NameSet) -> Hazards<'a> {
        let statements = &self.space.kernel().statements;
        self.writers.entry(name).or_default().retain(|&at| !ids.contains(statements[at].id));
        self
    }

    /// Moves the tile into the loops in which its values change, and into those of global barriers.
    pub fn widen(&self, sweep: &mut Sweep) -> Result<()> {
        let indices = self.touches.iter().flat_map(|touch| &touch.used.indices);
        let mut read: NameSet = indices.flat_map(|index| index.names().to_vec()).collect();
        read.extend(self.value.1.names().iter().filter(|name| !self.value.0.contains(name)));
        for name in self.with_bounds(read)?.iter() {
            for writer in self.writers_of(name) {
                if self.order.is_before(writer.id) || self.feeds_later_use(writer, name, sweep)? {
                    sweep.enter(&writer.within);
                }
            }
        }
        self.barriers().for_each(|barrier| sweep.enter(&barrier.within));
        Ok(())
    }

    /// Makes `fill` wait for what the uses waited for, or refuses if no one filling serves them all.
    /// `kernel` has its loops and rules.
    pub fn order_fill(
        &self,
        kernel: &mut Kernel,
        fill: &mut Statement,
        sweep: &Sweep,
    ) -> Result<()> {
        let mut read = fill.within.clone();
        for expr in fill.predicates.iter().chain(fill.value()) {
            read.extend(&kernel.expand(expr)?.names());
        }
        let domains = read.iter().filter_map(|name| kernel.domains.home(name));
        let bounding: NameSet = domains
            .filter(|&home| home >= self.kernel().domains.len())
            .flat_map(|home| kernel.domains[home].parameters())
            .collect();
        let mut first = Vec::new();
        for name in self.with_bounds(read.union(&bounding))?.iter() {
            for writer in self.writers_of(name) {
                self.check(writer, name, sweep).map_err(|error| writer.blame(error))?;
                if self.order.is_before_all(writer.id) {
                    check_shared_loops(kernel, writer, name, fill, sweep)?;
                    first.push(writer.id);
                } else if !self.order.is_at_or_after(writer.id) {
                    self.inherit_waivers(kernel, writer, fill)?;
                }
            }
        }
        let encloses = |barrier: &&Statement| {
            sequential(self.kernel(), &self.swept_with(barrier, sweep)).is_empty()
        };
        first.extend(self.barriers().filter(encloses).map(|barrier| barrier.id));
        fill.depends_on.extend(first);
        fill.depends_on_is_final = true;
        Ok(())
    }

    /// Refuses outer loops that would reorder the iterations of a written `for` nest against a
    /// dependence. The check when lowering cannot see one that passes through a tile.
    pub fn check_written_order(&self, sweep: &Sweep) -> Result<()> {
        for name in self.value.1.names().iter() {
            for (writer, touch) in
                self.writers_of(name).flat_map(|w| self.touches.iter().map(move |t| (w, t)))
            {
                for (outer, relation) in self.reversals(writer, touch, sweep) {
                    if self.may_meet(writer, name, touch, &relation)? {
                        return Err(writer.blame(Diagnostic::error(format!(
                            "`{name}` would be used out of its written order, because `{outer}` would move outside the swept loops"
                        )).help(format!("sweep `{outer}` too"))));
                    }
                }
            }
        }
        Ok(())
    }

    /// Whether one filling may read what was stored to an argument in another iteration of an outer loop.
    pub fn is_carried(&self, sweep: &Sweep) -> Result<bool> {
        for name in self.value.1.names().iter().filter(|&name| self.kernel().args.contains(name)) {
            for (writer, touch) in
                self.writers_of(name).flat_map(|w| self.touches.iter().map(move |t| (w, t)))
            {
                let is_in_turn =
                    |&name: &Name| !self.kernel().loop_tag(name).is_some_and(LoopTag::is_hardware);
                for outer in sweep.outer.intersection(&writer.within).iter().filter(is_in_turn) {
                    for other in
                        [Constraint::lt(primed(outer), outer), Constraint::gt(primed(outer), outer)]
                    {
                        if self.may_meet(writer, name, touch, &other.into())? {
                            return Ok(true);
                        }
                    }
                }
            }
        }
        Ok(false)
    }

    /// The ways in which an outer loop can run the later of two written iterations first.
    fn reversals(&self, writer: &Statement, touch: &Touch<'_>, sweep: &Sweep) -> Vec<(Name, Conj)> {
        let shared = writer
            .written_nest
            .iter()
            .zip(touch.used.written_nest.iter())
            .take_while(|(a, b)| a.name == b.name);
        let mut movable = sweep.outer.intersection(&writer.within);
        let (mut found, mut same_so_far, mut is_swept) = (Vec::new(), Conj::universe(), false);
        for (written, used) in shared {
            let own = used.iteration.names();
            is_swept |= !own.iter().all(|name| sweep.is_fixed(self.kernel(), name));
            let written =
                written.iteration.to_aff().map(|aff| aff.substitute(&|name| self.of_writer(name)));
            let lead = written.zip(used.iteration.to_aff()).map(|(written, used)| used - written);
            for outer in movable.iter().filter(|_| is_swept) {
                // Parallel iterations all fill their tiles before any of them stores.
                let at_once = self.kernel().loop_tag(outer).is_some_and(LoopTag::is_concurrent);
                for (now, before) in
                    [(1, 1), (-1, -1)].into_iter().chain(at_once.then_some((-1, 1)))
                {
                    let gap = Aff::var(outer) - Aff::var(primed(outer));
                    let mut reversed = same_so_far.clone().with(Constraint::lt(gap * now, 0));
                    reversed.extend(lead.iter().map(|lead| Constraint::gt(lead * before, 0)));
                    found.push((outer, reversed));
                }
            }
            movable.retain(|name| !own.contains(name));
            same_so_far.extend(lead.map(|lead| Constraint::equal(lead, 0)));
        }
        found
    }

    fn kernel(&self) -> &'a Kernel {
        self.space.kernel()
    }

    fn writers_of(&self, name: Name) -> impl Iterator<Item = &'a Statement> {
        let statements = &self.kernel().statements;
        self.writers.get(&name).into_iter().flatten().map(move |&at| &*statements[at])
    }

    /// The global barriers that the uses are behind.
    fn barriers(&self) -> impl Iterator<Item = &'a Statement> {
        let statements = self.kernel().statements.iter().map(|statement| &**statement);
        statements.filter(|each| is_global_barrier(each) && self.order.is_before_all(each.id))
    }

    /// `names`, and the names that bound the loops among them.
    fn with_bounds(&self, mut names: NameSet) -> Result<NameSet> {
        for name in names.clone().iter().filter(|&name| self.kernel().is_loop(name)) {
            names.extend(&self.space.bounding_names(name)?);
        }
        Ok(names)
    }

    /// The loops that `other` shares with a use, and that one filling spans.
    fn swept_with(&self, other: &Statement, sweep: &Sweep) -> NameSet {
        other.within.intersection(&self.loops).difference(&sweep.outer)
    }

    /// Refuses a `writer` of `name` that changes a value between the filling and a use.
    fn check(&self, writer: &Statement, name: Name, sweep: &Sweep) -> Result<()> {
        if matches!(writer.action, Action::Assign { atomicity: Some(_), .. })
            && self.touches.iter().any(|touch| touch.used.statement == writer.id)
        {
            let message =
                format!("`{name}` is updated atomically, so the update cannot read a copy");
            return Err(Diagnostic::error(message).help("leave it out with `within`"));
        }
        let swept = self.swept_with(writer, sweep);
        let changes_in = |loops: &NameSet| {
            Diagnostic::error(format!(
                "`{name}` changes in the loops {loops}, so its values cannot be read ahead of them"
            ))
            .help("do not sweep those loops, and name them among the outer loops")
        };
        if self.order.is_before_all(writer.id) {
            let overwritten = swept.difference(&loops_in(self.kernel(), writer.assignees()));
            return if overwritten.is_empty() { Ok(()) } else { Err(changes_in(&overwritten)) };
        }
        if self.order.is_before(writer.id) {
            let later = Dependencies::of(self.kernel()).around([writer.id]);
            for touch in self.touches.iter().filter(|touch| touch.used.statement != writer.id) {
                let id = touch.used.statement;
                if later.is_at_or_after(id) && self.may_feed(writer, name, touch, sweep, None)? {
                    return Err(Diagnostic::error(format!(
                        "`{name}` is written after one use and before the use in statement `{id}`, so one copy cannot serve both"
                    ))
                    .help("choose the uses on one side of the write with `within`"));
                }
            }
        }
        if self.feeds_later_use(writer, name, sweep)? { Err(changes_in(&swept)) } else { Ok(()) }
    }

    /// Whether a use may read what `writer` stores to `name` in an earlier iteration of the sweep.
    fn feeds_later_use(&self, writer: &Statement, name: Name, sweep: &Sweep) -> Result<bool> {
        let swept = self.swept_with(writer, sweep);
        for touch in self.touches {
            for carrier in &swept.intersection(&touch.used.loops) {
                if self.may_feed(writer, name, touch, sweep, Some(carrier))? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Whether `touch` may read an element of `name` that `writer` stores during the same sweep:
    /// in an earlier iteration of `carrier`, if there is one.
    fn may_feed(
        &self,
        writer: &Statement,
        name: Name,
        touch: &Touch<'_>,
        sweep: &Sweep,
        carrier: Option<Name>,
    ) -> Result<bool> {
        let same_sweep = sweep.outer.intersection(&writer.within);
        let same_sweep = same_sweep.iter().map(|outer| Constraint::equal(primed(outer), outer));
        let earlier = carrier.map(|carrier| Constraint::lt(primed(carrier), carrier));
        self.may_meet(writer, name, touch, &same_sweep.chain(earlier).collect())
    }

    /// Whether `touch` may read an element of `name` that `writer` stores, where `relation` holds
    /// between their loops. The writer's are primed.
    fn may_meet(
        &self,
        writer: &Statement,
        name: Name,
        touch: &Touch<'_>,
        relation: &Conj,
    ) -> Result<bool> {
        let of_writer = |name| self.of_writer(name);
        let writes = self.space.points(&writer.within)?.substitute(&of_writer);
        let both = writes.intersect(&touch.points).intersect_conj(relation);
        let stores = writer.assignees().iter().filter(|to| to.accessed_name() == Some(name));
        for store in stores {
            let stored = if let Some(Op::Subscript(_)) = store.op() { store.args() } else { &[] };
            for (indices, inner_loops) in self.reads(touch, name) {
                let affine = |index: &Expr| self.space.affine(index);
                let same = stored.iter().zip(&indices).filter_map(|(stored, read)| {
                    Some(Constraint::equal(affine(stored)?.substitute(&of_writer), affine(read)?))
                });
                let inner: Set =
                    (*self.space.points(&touch.used.loops.union(&inner_loops))?).clone();
                if !both.intersect(&inner).intersect_conj(&same.collect::<Conj>()).is_empty()? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn of_writer(&self, name: Name) -> Option<Aff> {
        self.kernel().is_loop(name).then(|| primed(name).into())
    }

    /// The indices and inner loops of each read of `name` by `touch`. A name that it does not
    /// mention bounds or guards it, and counts as read whole.
    fn reads(&self, touch: &Touch<'_>, name: Name) -> Vec<(Vec<Expr>, NameSet)> {
        let (axes, value) = self.value;
        let index = |used| Some(touch.used.indices[axes.iter().position(|&n| n == used)?].clone());
        let mut reader = Statement::assign(name, Expr::Int(0), value.substitute(&index));
        reader.predicates.clone_from(&touch.used.conditions);
        let mut reads = Vec::new();
        reader.for_each_access(&mut |access: Access<'_>| {
            if access.name == name {
                let indices = access.indices.unwrap_or_default().to_vec();
                reads.push((indices, access.inner_loops.iter().copied().collect()));
            }
        });
        if reads.is_empty() { vec![Default::default()] } else { reads }
    }

    /// Hands on to `fill` the waivers of barriers between the uses and an unordered `writer`.
    fn inherit_waivers(
        &self,
        kernel: &mut Kernel,
        writer: &Statement,
        fill: &mut Statement,
    ) -> Result<()> {
        let is_use = |id| self.touches.iter().any(|touch| touch.used.statement == id);
        let Some(&(user, scope)) = writer.no_sync_with.iter().find(|(id, _)| is_use(*id)) else {
            return Ok(());
        };
        let theirs = &self.kernel().statements[self.kernel().find_statement(user)?].no_sync_with;
        fill.no_sync_with.extend(theirs.iter().filter(|(id, _)| *id == writer.id));
        let position = kernel.find_statement(writer.id)?;
        kernel.statements[position].no_sync_with.push((fill.id, scope));
        Ok(())
    }
}

/// Refuses to fill a tile in a sequential loop of `writer`, from elements that it has yet to store.
fn check_shared_loops(
    kernel: &Kernel,
    writer: &Statement,
    name: Name,
    fill: &Statement,
    sweep: &Sweep,
) -> Result<()> {
    let shared =
        sequential(kernel, &writer.within.intersection(&fill.within).difference(&sweep.within));
    let Some(value) = fill.value().filter(|_| !shared.is_empty()) else { return Ok(()) };
    let in_shared = |access: &Expr| {
        let varies = |index: &&Expr| shared.iter().any(|name| index.mentions(name));
        let indices = access.args().iter().map(|index| Some(index).filter(varies));
        indices.map(|index| index.map(Expr::simplified_index)).collect::<Vec<_>>()
    };
    let is_stored =
        |read: &Expr| writer.assignees().iter().any(|to| in_shared(to) == in_shared(read));
    if !kernel.expand(value)?.any(&mut |part| part.own_name() == Some(name) && !is_stored(part)) {
        return Ok(());
    }
    Err(Diagnostic::error(format!(
        "`{name}` is written in the loops {shared}, so other elements of it cannot be read in them"
    ))
    .help("give the new loops names of their own, or tag those loops as lanes first"))
}
