//! How often the loops of the generated GPU code go round.
//!
//! A loop around a launch or a barrier has no guard: it runs through the holes of its domain, and
//! stops early where no statement needs it. So only the generated bounds tell its length.

use rustc_hash::FxHashSet;
use warpwright_ir::typed::{Builtin, Operation, Value};
use warpwright_ir::{Diagnostic, Expr, Item, Name, NameMap, NameSet, Result};
use warpwright_lower::{HostStep, Program, Stmt};
use warpwright_poly::{Aff, Conj, Constraint, Count, Set};

use crate::census::{Census, Points};
use crate::walk::Tree;
use crate::{Precision, Quantity};

/// What a program's loops run through.
pub(crate) struct Emitted<'a> {
    census: &'a Census<'a>,
    program: &'a Program,
    /// The comments of the kernel's own barriers. Lowering adds others for the sake of drivers.
    own_barriers: FxHashSet<&'a str>,
    host_loops: NameMap<Nest>,
    /// The nest around the launch of each routine.
    launches: Vec<Nest>,
}

/// The loops around a place in the code, and their values there.
#[derive(Clone)]
struct Nest {
    loops: NameSet,
    points: Points,
}

impl<'a> Emitted<'a> {
    pub fn new(census: &'a Census<'a>, program: &'a Program) -> Emitted<'a> {
        let items = census.kernel.linearization.iter().flat_map(|items| items.iter());
        let own_barriers = items.filter_map(|item| match item {
            Item::Barrier(barrier) => Some(&*barrier.comment),
            _ => None,
        });
        let mut emitted = Emitted {
            census,
            program,
            own_barriers: own_barriers.collect(),
            host_loops: NameMap::default(),
            launches: Vec::new(),
        };
        emitted.add_host_steps(&program.plan, &Nest::outermost());
        emitted
    }

    /// How often the host reaches the place inside `loops`.
    pub fn on_host(&self, loops: &NameSet) -> Result<Quantity> {
        let nests = loops.iter().filter_map(|name| self.host_loops.get(&name));
        self.times(nests.max_by_key(|nest| nest.loops.len()).unwrap_or(&Nest::outermost()))
    }

    /// How many local barriers one work item meets in all launches.
    pub fn local_barriers(&self) -> Result<Quantity> {
        let mut total = Quantity::new(self.census.kernel, Count::zero(), Precision::Exact);
        for (routine, nest) in self.program.routines.iter().zip(&self.launches) {
            self.add_barriers(&routine.body, nest, &mut total)?;
        }
        Ok(total)
    }

    fn add_host_steps(&mut self, steps: &[HostStep], nest: &Nest) {
        for step in steps {
            match step {
                HostStep::Launch(_) => self.launches.push(nest.clone()),
                HostStep::Loop { name, first, last, body } => {
                    let inside = self.enter(nest, *name, host_forms(first), host_forms(last), 1);
                    self.add_host_steps(body, &inside);
                    self.host_loops.insert(*name, inside);
                }
            }
        }
    }

    fn add_barriers(&self, code: &[Stmt], nest: &Nest, total: &mut Quantity) -> Result<()> {
        let (mut nest, mut barriers) = (nest.clone(), 0);
        for stmt in code {
            match stmt {
                Stmt::Let { name, value } if self.is_sequential(*name) => {
                    nest = self.enter(&nest, *name, forms(value), forms(value), 1)
                }
                _ if !self.holds_barrier(stmt) => {}
                Stmt::For(inner) => {
                    let (first, last) = (forms(&inner.first), forms(&inner.last));
                    let inside = self.enter(&nest, inner.name, first, last, inner.step);
                    self.add_barriers(&inner.body, &inside, total)?
                }
                Stmt::If { condition, then, otherwise } => {
                    let holds = condition.untyped().and_then(|it| it.to_set_over(&|_| true));
                    let holds = holds.ok_or_else(|| Diagnostic::bug("data guards a barrier"))?;
                    self.add_barriers(then, &nest.given(&holds), total)?;
                    self.add_barriers(otherwise, &nest.given(&holds.complement()?), total)?
                }
                Stmt::Block(body) => self.add_barriers(body, &nest, total)?,
                _ => barriers += 1,
            }
        }
        if barriers > 0 {
            *total = &*total + &(&self.times(&nest)? * &Count::constant(barriers).into());
        }
        Ok(())
    }

    fn is_sequential(&self, name: Name) -> bool {
        let kernel = self.census.kernel;
        kernel.is_loop(name) && !kernel.is_on_hardware(name)
    }

    fn holds_barrier(&self, stmt: &Stmt) -> bool {
        let mut found = false;
        stmt.for_each(&mut |inner| {
            found |= matches!(inner, Stmt::Barrier { comment, .. } if self.own_barriers.contains(&**comment))
        });
        found
    }

    /// The nest inside a loop from the greatest of `first` to the least of `last`.
    fn enter(&self, nest: &Nest, name: Name, first: Forms, last: Forms, step: i64) -> Nest {
        let mut inside = nest.clone();
        inside.loops.insert(name);
        let is_known = |other| {
            inside.loops.contains(other)
                || !self.census.kernel.is_loop(other)
                || self.census.kernel.is_group(other)
        };
        let range = first.zip(last).and_then(|(first, last)| {
            let mut range: Conj = first.iter().map(|bound| Constraint::ge(name, bound)).collect();
            range.extend(last.iter().map(|bound| Constraint::le(name, bound)));
            if step > 1 {
                range.add(Constraint::equal((Aff::var(name) - &first[0]).modulo(step), 0));
            }
            self.census.without_temporaries(range.into(), is_known).ok()
        });
        match range.filter(|range| range.names().into_iter().all(is_known)) {
            Some(range) => inside.given(&range),
            None => Nest { points: inside.points.and(Err(name)), ..inside },
        }
    }

    /// How often one group goes round `nest`; where groups differ, the iterations that any runs.
    fn times(&self, nest: &Nest) -> Result<Quantity> {
        let (kernel, space) = (self.census.kernel, &self.census.space);
        let points = match &nest.points {
            Ok(points) => points,
            Err(name) => {
                return Ok(Quantity::new(kernel, Count::zero(), Precision::Unknown(*name)));
            }
        };
        let count = points.count(&nest.loops)?;
        if !count.names().into_iter().any(|name| self.census.kernel.is_group(name)) {
            return Ok(Quantity::new(kernel, count, Precision::Exact));
        }
        let groups: Vec<Name> =
            points.names().into_iter().filter(|&it| self.census.kernel.is_group(it)).collect();
        let mut launched = Conj::universe();
        for &group in &groups {
            let extent = space.extent(group)?;
            launched.add(Constraint::ge(group, &extent.first));
            launched
                .extend(extent.limits.iter().map(|it| Constraint::lt(group, &extent.first + it)));
        }
        let constraints = || points.constraints();
        let differs = |&name: &Name| {
            constraints().any(|c| c.mentions(name) && groups.iter().any(|&group| c.mentions(group)))
        };
        let precision = Precision::Longest(nest.loops.iter().find(differs).unwrap_or(groups[0]));
        let in_any = points.intersect_conj(&launched).project_out(&groups)?;
        Ok(Quantity::new(kernel, in_any.untidy_count(&nest.loops)?, precision))
    }
}

impl Nest {
    fn outermost() -> Nest {
        Nest { loops: NameSet::new(), points: Ok(Set::universe()) }
    }

    fn given(&self, condition: &Set) -> Nest {
        let points = self.points.clone().map(|points| points.intersect(condition));
        Nest { loops: self.loops.clone(), points }
    }
}

/// The affine forms whose greatest or least is a bound, unless it is read from memory.
type Forms = Option<Vec<Aff>>;

fn forms(bound: &Value) -> Forms {
    match bound.op {
        Operation::Convert | Operation::Call(Builtin::Min | Builtin::Max) => {
            Some(bound.args.iter().map(forms).collect::<Option<Vec<_>>>()?.concat())
        }
        _ => Some(vec![bound.untyped()?.to_aff_over(&|_| true)?]),
    }
}

fn host_forms(bound: &Expr) -> Forms {
    let affine = |expr: &Expr| expr.to_aff_over(&|_| true);
    affine(bound).map(|only| vec![only]).or_else(|| bound.args().iter().map(affine).collect())
}
