//! The pairs of iterations in which two uses touch the same element.

use warpwright_ir::{
    Comparison, Expr, Kernel, LoopTag, Name, NameSet, Op, Result, Space, Statement,
};
use warpwright_poly::{Aff, Atom, Constraint, Set};

use super::Use;

/// The name that a loop or temporary has in the second iteration of a [`Pair`].
pub fn primed(name: Name) -> Name {
    [name.as_str(), "'"].concat().into()
}

/// `form` as it is in the second iteration of a [`Pair`], as far as loops go.
pub fn with_primed_loops(kernel: &Kernel, form: &Aff) -> Aff {
    form.substitute(&|name| kernel.is_loop(name).then(|| primed(name).into()))
}

/// Pairs of iterations. The first has its loops' own names, and the second their [`primed`] names.
#[derive(Clone)]
pub struct Pair<'a> {
    space: &'a Space<'a>,
    first: &'a Statement,
    second: &'a Statement,
    /// The pairs.
    pub set: Set,
    /// Whether each pair really occurs. Otherwise some index, bound or condition is not affine.
    pub is_exact: bool,
    /// Whether all indices and bounds are affine, whatever the conditions are.
    pub has_known_elements: bool,
    /// Whether all indices are affine, whatever the bounds are.
    pub has_affine_indices: bool,
}

impl<'a> Pair<'a> {
    /// The pairs in which `first` and `second` may touch the same element.
    pub fn new(space: &'a Space<'a>, first: &Use<'a>, second: &Use<'a>) -> Result<Pair<'a>> {
        Pair::on_axes(space, first, second, &|_, _| true)
    }

    /// The pairs in which they may agree on the axes whose two indices `counts` accepts.
    pub fn on_axes(
        space: &'a Space<'a>,
        first: &Use<'a>,
        second: &Use<'a>,
        counts: &dyn Fn(&Expr, &Expr) -> bool,
    ) -> Result<Pair<'a>> {
        let kernel = space.kernel();
        let is_affine = |name| space.is_affine_name(name);
        let prime = |name: Name| (!kernel.args.contains(name)).then(|| Aff::var(primed(name)));
        let (own, others) = (Instances::of(space, first)?, Instances::of(space, second)?);
        let rank = kernel.variable(first.name).and_then(|variable| variable.rank()).unwrap_or(1);
        let mut has_affine_indices = first.name == second.name
            && first.indices.len() == rank
            && second.indices.len() == rank;
        let mut equal = Vec::new();
        for (left, right) in first
            .indices
            .iter()
            .zip(&second.indices)
            .filter(|(left, right)| first.name == second.name && counts(left, right))
        {
            match (left.to_aff_over(&is_affine), right.to_aff_over(&is_affine)) {
                (Some(left), Some(right)) => {
                    equal.push(Constraint::equal(left, right.substitute(&prime)))
                }
                _ => has_affine_indices = false,
            }
        }
        let set = own
            .points
            .intersect(&others.points.substitute(&prime))
            .intersect_conj(&equal.into_iter().collect());
        let is_known = has_affine_indices && own.has_known_bounds && others.has_known_bounds;
        let is_exact = is_known && own.has_known_conditions && others.has_known_conditions;
        Ok(Pair {
            space,
            first: first.statement,
            second: second.statement,
            set,
            is_exact,
            has_known_elements: is_known,
            has_affine_indices,
        })
    }

    /// The pairs that are also in `set`.
    pub fn narrowed(&self, set: &Set) -> Pair<'a> {
        Pair { set: self.set.intersect(set), ..*self }
    }

    /// The pairs in the same iteration of each of `loops`.
    pub fn in_same(&self, loops: impl IntoIterator<Item = Name>) -> Pair<'a> {
        let equal = loops.into_iter().map(|name| Constraint::equal(name, primed(name))).collect();
        Pair { set: self.set.intersect_conj(&equal), ..*self }
    }

    /// The pairs that have the same number on each hardware axis that `is_chosen` accepts.
    pub fn on_same(&self, is_chosen: impl Fn(LoopTag) -> bool) -> Result<Pair<'a>> {
        let numbers = self.numbers(is_chosen)?.into_iter().flatten();
        Ok(Pair {
            set: self.set.intersect_conj(
                &numbers.map(|(first, second)| Constraint::equal(first, second)).collect(),
            ),
            ..*self
        })
    }

    /// The pairs that differ on some hardware axis that `is_chosen` accepts. A statement that has no
    /// loop on an axis may run anywhere on it.
    pub fn on_different(&self, is_chosen: impl Fn(LoopTag) -> bool) -> Result<Pair<'a>> {
        let differ = |numbers: Option<(Aff, Aff)>| {
            numbers.map_or_else(Set::universe, |(first, second)| {
                Comparison::NotEqual.set(first, second)
            })
        };
        let any = self
            .numbers(is_chosen)?
            .into_iter()
            .map(differ)
            .fold(Set::empty(), |any, next| any.union(&next));
        Ok(self.narrowed(&any))
    }

    /// For each chosen axis that either statement uses, both their numbers, if both use it.
    fn numbers(&self, is_chosen: impl Fn(LoopTag) -> bool) -> Result<Vec<Option<(Aff, Aff)>>> {
        let kernel = self.space.kernel();
        let loops = self.first.within.union(&self.second.within);
        let mut axes: Vec<LoopTag> = loops
            .iter()
            .filter_map(|name| kernel.loop_tag(name))
            .filter(|&tag| tag.is_hardware() && is_chosen(tag))
            .collect();
        axes.sort_unstable();
        axes.dedup();
        let numbers = axes.into_iter().map(|axis| {
            let on_axis = |statement: &Statement| {
                statement.within.iter().find(|&name| kernel.loop_tag(name) == Some(axis))
            };
            let Some((first, second)) = on_axis(self.first).zip(on_axis(self.second)) else {
                return Ok(None);
            };
            if first == second {
                return Ok(Some((first.into(), primed(second).into())));
            }
            Ok(Some((
                Aff::var(first) - &self.space.extent(first)?.first,
                Aff::var(primed(second)) - &self.space.extent(second)?.first,
            )))
        });
        numbers.collect()
    }
}

/// The iterations in which a use may happen.
pub(crate) struct Instances {
    pub points: Set,
    pub has_known_bounds: bool,
    pub has_known_conditions: bool,
}

impl Instances {
    pub fn of(space: &Space, access: &Use) -> Result<Instances> {
        let (statement, is_affine) = (access.statement, |name| space.is_affine_name(name));
        let mut points = space.instances(statement, &[])?;
        let has_known_bounds = points.names().into_iter().all(is_affine);
        let mut has_known_conditions =
            statement.predicates.iter().all(|predicate| space.condition(predicate).is_some());
        if access.is_conditional {
            let reached =
                any_of(statement.exprs().filter_map(|expr| reached_when(expr, access)).collect());
            match reached.and_then(|condition| space.condition(&condition)) {
                Some(reached) => points = points.intersect(&reached),
                None => has_known_conditions = false,
            }
        }
        Ok(Instances { points, has_known_bounds, has_known_conditions })
    }
}

/// The condition under which evaluating `expr` reaches `access` through a branch, if it can.
fn reached_when(expr: &Expr, access: &Use) -> Option<Expr> {
    let args = expr.args();

    let through = |(position, arg): (usize, &Expr)| {
        let is_it = arg.own_name() == Some(access.name)
            && (access.indices.is_empty() || *arg.args() == *access.indices);
        let inside = if is_it { Expr::Int(1) } else { reached_when(arg, access)? };
        let guards = match (expr.op(), position) {
            (Some(Op::If), 1) | (Some(Op::And), _) => args[..position].to_vec(),
            (Some(Op::If), 2) => vec![args[0].negation()],
            (Some(Op::Or), _) => args[..position].iter().map(Expr::negation).collect(),
            _ => return Some(inside),
        };
        Some(Expr::node(Op::And, guards.into_iter().chain([inside])))
    };
    any_of(args.iter().enumerate().filter_map(through).collect())
}

fn any_of(conditions: Vec<Expr>) -> Option<Expr> {
    (!conditions.is_empty()).then(|| Expr::node(Op::Or, conditions))
}

/// The loops whose values plainly follow from those of `indices`, as digits follow from a number.
pub fn pinned_loops<'e>(space: &Space, indices: impl IntoIterator<Item = &'e Expr>) -> NameSet {
    let kernel = space.kernel();
    let mut pinned = NameSet::new();
    for index in indices.into_iter().filter_map(|index| space.affine(index)) {
        let open = index.terms().iter().filter(|(atom, _)| {
            atom.any_var(&|name| kernel.is_loop(name) && !pinned.contains(name))
        });
        let digits: Option<Vec<(i64, Name)>> = open
            .map(
                |(atom, weight)| {
                    if let Atom::Var(name) = atom { Some((weight.abs(), *name)) } else { None }
                },
            )
            .collect();
        let Some(mut digits) = digits else { continue };
        digits.sort_unstable();
        let reach = |&(weight, name): &(i64, Name)| {
            weight.checked_mul(space.extent(name).ok()?.length.as_constant()? - 1)
        };
        while let Some((weight, name)) = digits.pop() {
            if digits
                .iter()
                .try_fold(0i64, |sum, digit| sum.checked_add(reach(digit)?))
                .is_none_or(|below| below >= weight)
            {
                break;
            }
            pinned.insert(name);
        }
    }
    pinned
}
