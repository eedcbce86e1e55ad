//! Which reads of a temporary get a value that the same iteration has stored.

use rustc_hash::FxHashSet;
use warpwright_ir::{Action, AddressSpace, Expr, Name, NameMap, NameSet, Op, Space, Variable};
use warpwright_poly::{Aff, Conj, Constraint, Set};
use warpwright_prepare::access::{Memory, Use, UseKind, primed};

/// Only this many of the latest distinct stores are tried for a read, to keep time linear.
const MOST_STORES: usize = 16;

/// A temporary with more uses is not examined for recurrences, for the same reason.
const MOST_RECURRENCE_USES: usize = 64;

/// Answers for the temporaries of one kernel.
pub(super) struct Coverage<'s, 'k> {
    space: &'s Space<'k>,
    writers: NameMap<Vec<usize>>,
    /// For each statement, its place in the order of execution.
    times: Vec<usize>,
    /// The loops around each loop.
    outer_loops: &'s NameMap<Vec<Name>>,
}

/// The reads of one temporary: the loops around each, and how many of those, from the outermost,
/// it shares with the stores that supply all its values.
pub(super) struct Covered<'k>(FxHashSet<(&'k NameSet, usize)>);

impl Covered<'_> {
    /// Whether no value enters or leaves an iteration of the loop `name`, which lies inside `outer`.
    pub fn is_private_to(&self, name: Name, outer: &[Name]) -> bool {
        self.0.iter().all(|&(loops, depth)| match loops.contains(name) {
            true => depth > outer.len(),
            false => depth > outer.iter().filter(|&&around| loops.contains(around)).count(),
        })
    }
}

impl<'s, 'k> Coverage<'s, 'k> {
    pub fn new(space: &'s Space<'k>, order: &[usize], outer_loops: &'s NameMap<Vec<Name>>) -> Self {
        let mut times = vec![0; order.len()];
        order.iter().enumerate().for_each(|(time, &position)| times[position] = time);
        Coverage { space, writers: space.kernel().writers(), times, outer_loops }
    }

    /// The reads of `memory`, unless it must stay one for all iterations.
    pub fn of(&self, memory: &Memory<'k>) -> Option<Covered<'k>> {
        let variable = self.space.kernel().temporaries.get(memory.uses.first()?.name)?;
        let details = variable.as_temporary()?;
        if details.base_storage.is_some()
            || details.initializer.is_some()
            || variable.space == Some(AddressSpace::Global)
            || memory.uses.iter().any(|access| access.kind == UseKind::Update)
        {
            return None;
        }
        let (mut stores, mut certain) = (Vec::<&Use>::new(), FxHashSet::default());
        let (mut seen, mut reads) = (FxHashSet::default(), FxHashSet::default());
        for access in &memory.uses {
            let place = (&access.statement.within, &access.indices);
            if !access.is_write() {
                let depth = match certain.contains(&place) {
                    true => place.0.len(),
                    false => match self.depth(variable, access, &stores) {
                        0 => self.recurrence_depth(variable, access, &stores, memory).unwrap_or(0),
                        depth => depth,
                    },
                };
                reads.insert((place.0, depth));
            } else if self.fills_known_element(variable, access) && seen.insert(access.class()) {
                certain.extend(access.statement.predicates.is_empty().then_some(place));
                stores.push(access);
            }
        }
        Some(Covered(reads))
    }

    /// Whether the store sets all of one element, which its loops decide.
    fn fills_known_element(&self, variable: &Variable, store: &Use) -> bool {
        let mut parts = store.statement.assignees().iter();
        !matches!(store.statement.action, Action::Code(_))
            && parts.all(|part| part.own_name().is_some())
            && variable.rank() == Some(store.indices.len())
            && store.indices.iter().all(|index| self.affine(index).is_some())
    }

    /// How many loops `read` shares with the earlier `stores` that supply it; zero if none do.
    fn depth(&self, variable: &Variable, read: &Use, stores: &[&Use]) -> usize {
        let loops = &read.statement.within;
        let shared = |store: &Use| store.statement.within.intersection(loops).len();
        let mut nearest: Vec<&Use> = stores.iter().rev().take(MOST_STORES).copied().collect();
        nearest.sort_by_key(|store| std::cmp::Reverse(shared(store)));
        let is_certain = |store: &Use| {
            store.indices.is_empty()
                && store.statement.predicates.is_empty()
                && store.statement.within.is_subset(loops)
        };
        let (mut wanted, mut supplied) = (None, Set::empty());
        let completes = |store: &&Use| {
            if is_certain(store) {
                return true;
            }
            let wanted = wanted.get_or_insert_with(|| self.elements_read(variable, read));
            supplied =
                supplied.union(&self.elements_stored(store, read).unwrap_or_else(Set::empty));
            wanted.as_ref().is_some_and(|wanted| wanted.is_subset(&supplied).unwrap_or(false))
        };
        nearest.into_iter().find(completes).map_or(0, shared)
    }

    /// The same for a recurrence, in which the `earlier` stores supply the first values, and the
    /// past iterations of an inner loop the others.
    fn recurrence_depth(
        &self,
        variable: &Variable,
        read: &Use,
        earlier: &[&Use],
        memory: &Memory,
    ) -> Option<usize> {
        let loops = &read.statement.within;
        let shared = |store: &Use| store.statement.within.intersection(loops).len();
        let earlier = &earlier[earlier.len().saturating_sub(MOST_STORES)..];
        if memory.uses.len() > MOST_RECURRENCE_USES || earlier.iter().all(|it| shared(it) == 0) {
            return None;
        }
        let mut nest = loops.to_vec();
        nest.sort_by_key(|name| self.outer_loops[name].len());
        let (wanted, mut supplied) = (self.elements_read(variable, read)?, Set::empty());
        (1..nest.len()).rev().find(|&depth| {
            let first = earlier.iter().filter(|store| shared(store) >= depth);
            let first = first.filter_map(|store| self.elements_stored(store, read));
            let past = memory.uses.iter().filter(|it| it.is_write() && shared(it) > depth);
            let past = past.filter(|store| self.fills_known_element(variable, store)).filter_map(
                |store| self.elements_stored_before(store, &nest[..depth], nest[depth]),
            );
            first.chain(past).for_each(|elements| supplied = supplied.union(&elements));
            wanted.is_subset(&supplied).unwrap_or(false)
        })
    }

    /// The iterations of `read` with the element of each. An indirect index may reach any, and no
    /// index lies before the first.
    fn elements_read(&self, variable: &Variable, read: &Use) -> Option<Set> {
        let mut known: Conj =
            read.statement.predicates.iter().filter_map(|it| self.flag(it)).collect();
        for axis in 0..variable.rank()? {
            let first = variable.base_index(axis).map_or(Some(0.into()), |it| self.affine(it));
            first.iter().for_each(|first| known.add(Constraint::ge(element(axis), first)));
            match read.indices.get(axis).and_then(|index| self.affine(index)) {
                Some(index) => known.add(Constraint::equal(element(axis), index)),
                None => {
                    let length = self.affine(variable.shape.axes()?[axis].as_ref()?)?;
                    known.add(Constraint::lt(element(axis), first? + length));
                }
            }
        }
        Some(self.space.instances(read.statement, &[]).ok()?.intersect_conj(&known))
    }

    /// The elements that `store` sets, in terms of the loops that it shares with `read`.
    fn elements_stored(&self, store: &Use, read: &Use) -> Option<Set> {
        let (kernel, statement) = (self.space.kernel(), store.statement);
        let mut known = self.element_of(store)?;
        let points = self.space.instances(statement, &[]).ok()?;
        let mut read_names = NameSet::from(points.names());
        read_names.retain(|name| !kernel.is_loop(name));
        for (predicate, flag) in
            statement.predicates.iter().filter_map(|it| Some((it, self.flag(it)?)))
        {
            read_names.extend(&predicate.names());
            known.add(flag);
        }
        if !read_names.iter().all(|name| self.stays_the_same(name, store, read)) {
            return None;
        }
        let own = statement.within.difference(&read.statement.within);
        points.intersect_conj(&known).project_out(&own).ok()
    }

    /// The elements that `store` has set in the past iterations of the loop `carrier`, in terms of
    /// that and of the loops `outer` around it.
    fn elements_stored_before(&self, store: &Use, outer: &[Name], carrier: Name) -> Option<Set> {
        let statement = store.statement;
        let stored = self.space.instances(statement, &[]).ok()?;
        let stored = stored.intersect_conj(&self.element_of(store)?);
        if stored.names().iter().any(|name| self.writers.contains_key(name))
            || statement.predicates.iter().any(|it| self.flag(it).is_some())
        {
            return None;
        }
        let past = primed(carrier);
        let own = statement.within.iter().filter(|name| *name != carrier && !outer.contains(name));
        let stored = stored.substitute(&|name| (name == carrier).then(|| past.into()));
        let stored = stored.intersect_conj(&Constraint::lt(past, carrier).into());
        stored.project_out(&own.chain([past]).collect::<Vec<_>>()).ok()
    }

    /// That the element is the one that `store` sets.
    fn element_of(&self, store: &Use) -> Option<Conj> {
        let on_axis = |(axis, index)| Some(Constraint::equal(element(axis), self.affine(index)?));
        store.indices.iter().enumerate().map(on_axis).collect()
    }

    /// Whether the variable or loop `name` has one value from `store` until `read`.
    fn stays_the_same(&self, name: Name, store: &Use, read: &Use) -> bool {
        let kernel = self.space.kernel();
        if kernel.is_loop(name) {
            return store.statement.within.contains(name) && read.statement.within.contains(name);
        }
        self.writers.get(&name).into_iter().flatten().all(|&writer| {
            self.times[writer] < self.times[store.position]
                && kernel.statements[writer].within.is_subset(&read.statement.within)
        })
    }

    /// A condition that is not affine, as a constraint on a name that stands for its truth.
    fn flag(&self, predicate: &Expr) -> Option<Constraint> {
        if predicate.to_set_over(&|name| self.space.is_affine_name(name)).is_some() {
            return None;
        }
        let truth = |condition: &Expr| primed(condition.to_string().into());
        Some(match predicate.op() {
            Some(Op::Not) => Constraint::le(truth(&predicate.args()[0]), 0),
            _ => Constraint::gt(truth(predicate), 0),
        })
    }

    fn affine(&self, index: &Expr) -> Option<Aff> {
        index.to_aff_over(&|name| self.space.is_affine_name(name))
    }
}

/// A name that no kernel has, for an element's index on `axis`.
fn element(axis: usize) -> Name {
    format!("[{axis}]").into()
}
