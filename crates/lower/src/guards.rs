//! Guards: the constraints that loop bounds leave unsaid, tested as far out as they can be.

use std::rc::Rc;

use warpwright_ir::{Name, Result, Target};
use warpwright_poly::{Conj, Constraint};

use crate::Stmt;
use crate::outline::{Node, Run, Shape, ShapeId};
use crate::routine::{Lowerer, Place};

/// For some shapes, the constraints that the code around them has yet to make true.
#[derive(Clone)]
pub(crate) struct Needs(Vec<(ShapeId, Rc<Conj>)>);

impl Needs {
    pub fn of(shapes: &[Shape]) -> Needs {
        Needs(shapes.iter().map(|shape| Rc::new(shape.hull.clone())).enumerate().collect())
    }

    pub fn get(&self, shape: ShapeId) -> &Rc<Conj> {
        &self.0[self.0.partition_point(|(id, _)| *id < shape)].1
    }

    pub fn iter(&self) -> impl Iterator<Item = &Conj> {
        self.0.iter().map(|(_, need)| &**need)
    }

    /// `change` of each need.
    pub fn map(&self, change: impl Fn(&Conj) -> Conj) -> Needs {
        Needs(self.0.iter().map(|(id, need)| (*id, Rc::new(change(need)))).collect())
    }
}

/// Code, and the constraints under which it runs.
struct Guarded<'n> {
    guard: Vec<Constraint>,
    code: Vec<Stmt>,
    /// The names whose values the code changes.
    changes: &'n [Name],
}

pub(crate) fn mentions_any(constraint: &Constraint, test: impl Fn(Name) -> bool) -> bool {
    constraint.aff.any_var(&test)
}

impl Lowerer<'_> {
    /// The code of nodes that follow each other.
    pub fn block(&self, nodes: &[Node], place: &Place, needs: &Needs) -> Result<Vec<Stmt>> {
        let mut parts = Vec::with_capacity(nodes.len());
        for node in nodes {
            let (guard, code) = match node {
                Node::Run(run) => self.guarded_run(run, place, needs.get(run.shape))?,
                Node::Loop(nest) => {
                    let (guard, inside) = self.hoist(
                        &nest.shapes,
                        |name| nest.inner.contains(name),
                        place,
                        needs,
                        nest.has_barrier,
                    )?;
                    let code = if is_false(&guard) {
                        Vec::new()
                    } else {
                        self.nest(nest, &place.given(&guard), &inside)?
                    };
                    (guard, code)
                }
                Node::Barrier(_) if self.input.on_cpu() => continue,
                Node::Barrier(barrier) => (
                    Vec::new(),
                    vec![Stmt::Barrier {
                        memory: barrier.memory,
                        comment: barrier.comment.clone(),
                    }],
                ),
            };
            if !code.is_empty() {
                parts.push(Guarded { guard, code, changes: node.changes() });
            }
        }
        self.joined(&mut parts, place)
    }

    /// `if (condition) { code } else { code }`, so that the first copy can rely on the condition.
    pub fn versions(
        &self,
        condition: &[Constraint],
        place: &Place,
        code: impl Fn(&Place) -> Result<Vec<Stmt>>,
    ) -> Result<Vec<Stmt>> {
        let otherwise = match condition {
            [] => return code(place),
            [only] if !only.equality => code(&place.given(&only.negated()))?,
            _ => code(place)?,
        };
        let then = code(&place.given(condition))?;
        if then == otherwise {
            return Ok(then);
        }
        Ok(vec![Stmt::If { condition: self.at(place).all_of(condition)?, then, otherwise }])
    }

    fn guarded_run(
        &self,
        run: &Run,
        place: &Place,
        need: &Conj,
    ) -> Result<(Vec<Constraint>, Vec<Stmt>)> {
        let guard = unproved(need.constraints().iter(), &place.known)?;
        if is_false(&guard) {
            return Ok((guard, Vec::new()));
        }
        let guarded_place = (!guard.is_empty()).then(|| place.given(&guard));
        let inside = guarded_place.as_ref().unwrap_or(place);
        let mut code = self.statements(run, inside)?;
        if let Some(exact) = &self.shapes[run.shape].exact {
            let rest = exact.substitute(&|name| place.value_of(name)).gist(&inside.known)?;
            if !rest.is_universe() {
                code = vec![Stmt::If {
                    condition: self.at(inside).any_of(&rest)?,
                    then: code,
                    otherwise: Vec::new(),
                }];
            }
        }
        Ok((guard, code))
    }

    /// The guard that all of `shapes` need and that no inner name affects, and what they need besides.
    fn hoist(
        &self,
        shapes: &[ShapeId],
        is_inner: impl Fn(Name) -> bool,
        place: &Place,
        needs: &Needs,
        has_barrier: bool,
    ) -> Result<(Vec<Constraint>, Needs)> {
        let mut rest = Vec::with_capacity(shapes.len());
        for &shape in shapes {
            let (inner, outer): (Vec<_>, Vec<_>) =
                needs.get(shape).constraints().iter().partition(|c| mentions_any(c, &is_inner));
            rest.push((shape, unproved(outer.into_iter(), &place.known)?, inner));
        }
        let mut guard = rest.first().map(|first| first.1.clone()).unwrap_or_default();
        guard.retain(|constraint| {
            (!has_barrier || self.may_guard_barrier(constraint))
                && rest.iter().all(|(_, outer, _)| outer.contains(constraint))
        });
        let left = |(shape, outer, inner): (ShapeId, Vec<Constraint>, Vec<&Constraint>)| {
            let outer = outer.into_iter().filter(|constraint| !guard.contains(constraint));
            (shape, Rc::new(outer.chain(inner.into_iter().cloned()).collect()))
        };
        let needs = Needs(rest.into_iter().map(left).collect());
        Ok((guard, needs))
    }

    /// All lanes must reach a barrier, and some OpenCL drivers mishandle one under any condition.
    /// On CUDA, a whole group may skip it.
    fn may_guard_barrier(&self, constraint: &Constraint) -> bool {
        let kernel = self.input.kernel;
        let is_of_group =
            |name| kernel.is_group(name) || kernel.args.get(name).is_some_and(|arg| arg.is_value());
        self.input.on_cpu()
            || self.input.target == Target::Cuda && !mentions_any(constraint, |it| !is_of_group(it))
    }

    /// Puts neighbours that share constraints under one test of them.
    fn joined(&self, mut parts: &mut [Guarded], place: &Place) -> Result<Vec<Stmt>> {
        let mut code = Vec::new();
        while let Some(first) = parts.first_mut() {
            if first.guard.is_empty() {
                if code.is_empty() {
                    code = std::mem::take(&mut first.code)
                } else {
                    code.append(&mut first.code)
                }
                parts = &mut parts[1..];
                continue;
            }
            let (shared, count) = shared_guard(parts);
            let (together, rest) = parts.split_at_mut(count);
            together
                .iter_mut()
                .for_each(|part| part.guard.retain(|constraint| !shared.contains(constraint)));
            let then = self.joined(together, &place.given(&shared))?;
            code.push(Stmt::If {
                condition: self.at(place).all_of(&shared)?,
                then,
                otherwise: Vec::new(),
            });
            parts = rest;
        }
        Ok(code)
    }
}

/// Constraints that the first parts all have, and how many parts those are.
fn shared_guard(parts: &[Guarded]) -> (Vec<Constraint>, usize) {
    let mut shared = parts[0].guard.clone();
    for (count, pair) in parts.windows(2).enumerate() {
        let holds_on = |constraint: &Constraint| {
            pair[1].guard.contains(constraint)
                && !mentions_any(constraint, |name| pair[0].changes.binary_search(&name).is_ok())
        };
        if !shared.iter().any(holds_on) {
            return (shared, count + 1);
        }
        shared.retain(holds_on);
    }
    (shared, parts.len())
}

/// The constraints that must still be tested where `known` holds.
pub(crate) fn unproved<'c>(
    constraints: impl Iterator<Item = &'c Constraint>,
    known: &Conj,
) -> Result<Vec<Constraint>> {
    let open: Conj = constraints
        .filter(|constraint| !known.constraints().contains(constraint))
        .cloned()
        .collect();
    Ok(if open.is_universe() { Vec::new() } else { open.gist(known)?.constraints().to_vec() })
}

pub(crate) fn is_false(guard: &[Constraint]) -> bool {
    guard.iter().any(|constraint| constraint.as_truth() == Some(false))
}
