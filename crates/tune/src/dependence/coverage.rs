//! Which reads of a temporary get a value that the same iteration has stored.

use rustc_hash::FxHashSet;
use warpwright_ir::{Action, AddressSpace, Expr, Name, NameMap, NameSet, Op, Space, Variable};
use warpwright_poly::{Aff, Conj, Constraint, Set};
use warpwright_prepare::access::{Memory, Use, UseKind, primed};

/// Only this many of the latest distinct stores are tried for a read, to keep time linear.
const MOST_STORES: usize = 16;

/// Answers for the temporaries of one kernel.
pub(super) struct Coverage<'s, 'k> {
    space: &'s Space<'k>,
    writers: NameMap<Vec<usize>>,
    /// For each statement, its place in the order of execution.
    times: Vec<usize>,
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
    pub fn new(space: &'s Space<'k>, order: &[usize]) -> Self {
        let mut times = vec![0; order.len()];
        order.iter().enumerate().for_each(|(time, &position)| times[position] = time);
        Coverage { space, writers: space.kernel().writers(), times }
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
                    false => self.depth(variable, access, &stores),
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

    /// The iterations of `read` with the element of each. An indirect index may reach any.
    fn elements_read(&self, variable: &Variable, read: &Use) -> Option<Set> {
        let mut known: Conj =
            read.statement.predicates.iter().filter_map(|it| self.flag(it)).collect();
        for axis in 0..variable.rank()? {
            match read.indices.get(axis).and_then(|index| self.affine(index)) {
                Some(index) => known.add(Constraint::equal(element(axis), index)),
                None => {
                    let first =
                        variable.base_index(axis).map_or(Some(0.into()), |it| self.affine(it))?;
                    let length = self.affine(variable.shape.axes()?[axis].as_ref()?)?;
                    known.add(Constraint::lt(element(axis), &first + length));
                    known.add(Constraint::ge(element(axis), first));
                }
            }
        }
        Some(self.space.instances(read.statement, &[]).ok()?.intersect_conj(&known))
    }

    /// The elements that `store` sets, in terms of the loops that it shares with `read`.
    fn elements_stored(&self, store: &Use, read: &Use) -> Option<Set> {
        let (kernel, statement) = (self.space.kernel(), store.statement);
        let mut known = Conj::universe();
        for (axis, index) in store.indices.iter().enumerate() {
            known.add(Constraint::equal(element(axis), self.affine(index)?));
        }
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
