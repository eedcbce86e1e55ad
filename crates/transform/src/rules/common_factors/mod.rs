//! `collect_common_factors_on_increment`: multiply a total once, and not each of its terms.

mod checks;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use warpwright_ir::edit::rewrite_within;
use warpwright_ir::matching::StackMatch;
use warpwright_ir::{
    Action, Diagnostic, Expr, Kernel, Name, NameMap, NameSet, Op, Result, Statement, Variable,
    expand_rules,
};

use self::checks::{check_exact, check_total, is_confined};
use crate::data::tile::uses::{element_indices, loops_in};
use crate::options::{Formula, OneOrMany};
use crate::order::{Dependencies, Order};

/// The options of [`collect_common_factors_on_increment`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CollectCommonFactorsOnIncrement {
    /// The temporary. Each assignment must set it to zero or add to it.
    pub var_name: Name,
    /// The axes, by position or name, on whose indices the factors may depend.
    #[serde(default)]
    pub vary_by_axes: OneOrMany<Formula>,
}

/// Takes the factors that all increments of a temporary share, and that stay the same from its
/// zeroing to its reads, out to those reads. Rules are expanded first.
pub fn collect_common_factors_on_increment(
    kernel: &Kernel,
    step: &CollectCommonFactorsOnIncrement,
) -> Result<Kernel> {
    let known = || kernel.temporaries.names();
    let total = kernel
        .temporaries
        .get(step.var_name)
        .ok_or_else(|| Diagnostic::unknown("temporary", &step.var_name, known()))?;
    let kernel = &expand_rules(kernel)?;
    let totals = Totals::new(kernel, total, &step.vary_by_axes)?;
    let common = totals.common_factors();
    if common.values().all(Vec::is_empty) {
        return Err(Diagnostic::error(format!(
            "the increments of `{}` have no common factor that stays the same until it is read",
            total.name
        )));
    }
    let is_increment: NameSet = totals.increments.iter().map(|each| each.statement.id).collect();
    let mut result = rewrite_within(kernel, &StackMatch::default(), |expr, site| {
        let is_read = !site.is_assignee() && !is_increment.contains(site.statement().id);
        let Some(indices) = element_indices(total, expr, site)?.filter(|_| is_read) else {
            return Ok(None);
        };
        let factors = totals.factors_at(&common, &indices)?;
        Ok((!factors.is_empty())
            .then(|| Expr::node(Op::Product, factors.into_iter().chain([expr.clone()]))))
    })?;
    for increment in &totals.increments {
        let place = totals.place(increment.assignee.args());
        let factors = totals.at(&common[&place], increment.assignee.args());
        let terms = increment.terms.iter().map(|term| without_factors(term, &mut factors.clone()));
        let sum = Expr::node(Op::Sum, [increment.assignee.clone()].into_iter().chain(terms));
        if let Action::Assign { value, .. } = &mut result.statements[increment.position].action {
            *value = sum;
        }
    }
    Ok(result)
}

/// The indices on the varying axes: each a number, or `None` for a loop.
type Place = Vec<Option<Expr>>;

struct Increment<'k> {
    position: usize,
    statement: &'k Statement,
    assignee: &'k Expr,
    terms: Vec<&'k Expr>,
}

struct Totals<'k> {
    kernel: &'k Kernel,
    name: Name,
    axes: Vec<usize>,
    increments: Vec<Increment<'k>>,
    /// The loops around every statement that uses the total, if no sum outlives their iteration.
    common_loops: NameSet,
    order: Order,
    writers: NameMap<Vec<usize>>,
}

impl<'k> Totals<'k> {
    fn new(kernel: &'k Kernel, total: &Variable, axes: &[Formula]) -> Result<Totals<'k>> {
        let name = total.name;
        let uses = |statement: &Statement| {
            statement.written().chain(&statement.read()).any(|other| other == name)
        };
        let users: Vec<_> =
            kernel.statements.iter().enumerate().filter(|(_, each)| uses(each)).collect();
        let statements: Vec<&Statement> = users.iter().map(|(_, user)| &***user).collect();
        check_total(kernel, total, &statements)?;
        let mut increments = Vec::new();
        for &(position, statement) in
            users.iter().filter(|(_, user)| user.written().any(|other| other == name))
        {
            increments.extend(
                as_increment(name, position, statement).map_err(|error| statement.blame(error))?,
            );
        }
        increments.iter().try_for_each(|each| check_exact(kernel, total, each.statement))?;
        let loops = users.iter().map(|(_, user)| user.within.clone());
        let loops = loops.reduce(|common, own| common.intersection(&own)).unwrap_or_default();
        let writers = kernel.writers();
        let varies = |name| loops.contains(name) || writers.contains_key(&name);
        let is_confined = is_confined(name, &statements, varies);
        Ok(Totals {
            kernel,
            name,
            axes: axes.iter().map(|axis| axis_of(total, axis)).collect::<Result<_>>()?,
            order: Dependencies::of(kernel).around(increments.iter().map(|each| each.statement.id)),
            increments,
            common_loops: if is_confined { loops } else { NameSet::new() },
            writers,
        })
    }

    fn place(&self, indices: &[Expr]) -> Place {
        let fixed = |&axis: &usize| {
            Some(indices[axis].simplified_index()).filter(|index| index.as_variable().is_none())
        };
        self.axes.iter().map(fixed).collect()
    }

    /// The shared factors for each place, with a stand-in for the loop on each varying axis.
    fn common_factors(&self) -> IndexMap<Place, Vec<Expr>> {
        let mut common = IndexMap::<Place, Vec<Expr>>::new();
        for increment in &self.increments {
            let indices = increment.assignee.args();
            let general = |name| {
                let axis = self
                    .axes
                    .iter()
                    .find(|&&axis| indices[axis].simplified_index() == Expr::Var(name))?;
                Some(stand_in(*axis).into())
            };
            for term in &increment.terms {
                let mut own: Vec<Expr> =
                    factors(term).into_iter().map(|factor| factor.substitute(&general)).collect();
                own.retain(|factor| self.is_steady(factor, increment.statement));
                let shared = common.entry(self.place(indices)).or_insert_with(|| own.clone());
                shared.retain(|factor| {
                    own.iter().position(|other| other == factor).map(|at| own.remove(at)).is_some()
                });
            }
        }
        common
    }

    /// Whether `factor` of `increment` can be evaluated wherever the total is read, with the same value.
    fn is_steady(&self, factor: &Expr, increment: &Statement) -> bool {
        let is_settled = |&at: &usize| {
            let writer = &self.kernel.statements[at];
            self.order.is_before_all(writer.id)
                && writer.within.intersection(&increment.within).is_subset(&self.common_loops)
        };
        let may_be_guarded = !increment.predicates.is_empty() && factor.as_node().is_some();
        !may_be_guarded
            && !factor.has_reduction()
            && loops_in(self.kernel, std::slice::from_ref(factor)).is_subset(&self.common_loops)
            && factor
                .names()
                .iter()
                .all(|name| self.writers.get(&name).into_iter().flatten().all(is_settled))
    }

    fn at(&self, factors: &[Expr], indices: &[Expr]) -> Vec<Expr> {
        let index = |name| {
            self.axes
                .iter()
                .find(|&&axis| stand_in(axis) == name)
                .map(|&axis| indices[axis].simplified_index())
        };
        factors.iter().map(|factor| factor.substitute(&index)).collect()
    }

    /// The factors by which a read at `indices` is to be multiplied.
    fn factors_at(
        &self,
        common: &IndexMap<Place, Vec<Expr>>,
        indices: &[Expr],
    ) -> Result<Vec<Expr>> {
        let own = self.place(indices);
        let differs = |(a, b): (&Option<Expr>, &Option<Expr>)| {
            let number = |index: &Option<Expr>| index.as_ref()?.as_int();
            number(a).zip(number(b)).is_some_and(|(a, b)| a != b)
        };
        let is_sure = |place: &Place| place.iter().zip(&own).all(|(a, b)| a.is_none() || a == b);
        let possible: Vec<_> =
            common.iter().filter(|(place, _)| !place.iter().zip(&own).any(differs)).collect();
        match possible[..] {
            [] => Ok(Vec::new()),
            [(place, factors)] if is_sure(place) => Ok(self.at(factors, indices)),
            _ => Err(Diagnostic::error(format!(
                "`{}` is read at indices that do not tell which factors it needs",
                self.name
            ))
            .help("leave that axis out of `vary_by_axes`")),
        }
    }
}

fn stand_in(axis: usize) -> Name {
    format!("@{axis}").into()
}

fn axis_of(total: &Variable, axis: &Formula) -> Result<usize> {
    let names = total.axis_names.as_deref().unwrap_or_default();
    let by_name = || names.iter().position(|&name| Some(name) == axis.as_variable());
    let position = axis.as_int().and_then(|at| usize::try_from(at).ok()).or_else(by_name);
    let position = position.filter(|&at| at < total.rank().unwrap_or(0));
    position.ok_or_else(|| Diagnostic::error(format!("`{}` has no axis {}", total.name, **axis)))
}

/// The terms that `statement` adds to `name`, or nothing if it sets it to zero.
fn as_increment(
    name: Name,
    position: usize,
    statement: &Statement,
) -> Result<Option<Increment<'_>>> {
    if let Action::Assign { assignee, value, .. } = &statement.action {
        if value.as_int() == Some(0) || *value == Expr::float(0.0) {
            return Ok(None);
        }
        let (own, terms): (Vec<&Expr>, Vec<&Expr>) =
            value.args().iter().partition(|term| *term == assignee);
        let mut others = terms.iter().copied().chain(&statement.predicates).chain(assignee.args());
        if value.op() == Some(&Op::Sum)
            && own.len() == 1
            && !others.any(|other| other.mentions(name))
        {
            return Ok(Some(Increment { position, statement, assignee, terms }));
        }
    }
    Err(Diagnostic::error(format!(
        "`{name}` is neither set to zero nor added to, so its factors cannot be collected"
    )))
}

fn factors(term: &Expr) -> Vec<&Expr> {
    match term.op() {
        Some(Op::Product | Op::Neg) => term.args().iter().flat_map(factors).collect(),
        _ => vec![term],
    }
}

/// `term` with one of each of `unwanted` taken out.
fn without_factors(term: &Expr, unwanted: &mut Vec<Expr>) -> Expr {
    match term.op() {
        Some(Op::Neg) => -without_factors(&term.args()[0], unwanted),
        Some(Op::Product) => {
            let rest = term.args().iter().map(|factor| without_factors(factor, unwanted));
            let mut rest: Vec<Expr> = rest.filter(|factor| *factor != Expr::Int(1)).collect();
            if rest.len() > 1 {
                Expr::node(Op::Product, rest)
            } else {
                rest.pop().unwrap_or(Expr::Int(1))
            }
        }
        _ => match unwanted.iter().position(|factor| factor == term) {
            Some(position) => {
                unwanted.swap_remove(position);
                Expr::Int(1)
            }
            None => term.clone(),
        },
    }
}
