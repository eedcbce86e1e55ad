//! Rewriting the expressions that a query selects, in statements and in the rules that they use.

use super::rule_copies::{Copies, with_rule};
use crate::matching::{RuleUse, StackMatch};
use crate::rules::{MOST_NODES, too_deep, too_many_nodes, uses_itself};
use crate::{Expr, Kernel, MAX_DEPTH, Name, Op, Result, Rule, Statement};

/// Rewrites the statements that `within` may reach, and the rules that they use, from the leaves up.
///
/// `change` sees each expression after its arguments, and a use of a rule after the rule's body. It
/// returns a replacement or `None`, and asks the [`Site`] whether the place is selected. A rule
/// whose uses come out differently is copied. Statements that do not change stay shared.
pub fn rewrite_within(
    kernel: &Kernel,
    within: &StackMatch,
    mut change: impl FnMut(&Expr, &Site<'_>) -> Result<Option<Expr>>,
) -> Result<Kernel> {
    let mut rewritten = kernel.clone();
    let mut copies = Copies::default();
    let mut exprs = Vec::new();
    for (position, statement) in kernel.statements.iter().enumerate() {
        if !within.may_reach(kernel, statement)? {
            continue;
        }
        let site = Site::new(kernel, within, statement)?;
        let mut walk = Walk { site, change: &mut change, copies: &mut copies, nodes_in_rules: 0 };
        let first_assignee = statement.predicates.len();
        let assignees = first_assignee..first_assignee + statement.assignees().len();
        for (index, expr) in statement.exprs().enumerate() {
            let new =
                walk.expr(expr, assignees.contains(&index)).and_then(Expr::within_depth_limit);
            exprs.push(new.map_err(|error| statement.blame(error))?);
            walk.site.conditions.extend((index < first_assignee).then(|| expr.clone()));
        }
        store_exprs(&mut rewritten, position, &mut exprs);
    }
    copies.install(&mut rewritten);
    Ok(rewritten)
}

/// Replaces scalars, loops and the names of arrays wherever `within` selects, as
/// [`Expr::substitute`] does. The parameters of rules are left alone.
pub fn substitute_within(
    kernel: &Kernel,
    within: &StackMatch,
    replacement: &dyn Fn(Name) -> Option<Expr>,
) -> Result<Kernel> {
    rewrite_within(kernel, within, |expr, site| {
        let name = expr.own_name().filter(|&name| site.is_selected() && !site.is_parameter(name));
        Ok(name.and_then(replacement).map(|new| expr.with_own_name(new)))
    })
}

/// Replaces each expression of every statement and rule by `change` of it, without regard to uses.
pub fn map_exprs(kernel: &mut Kernel, mut change: impl FnMut(&Expr) -> Expr) {
    let mut exprs = Vec::new();
    for position in 0..kernel.statements.len() {
        exprs.extend(kernel.statements[position].exprs().map(&mut change));
        store_exprs(kernel, position, &mut exprs);
    }
    if !kernel.rules.is_empty() {
        kernel.rules.values_mut().for_each(|rule| rule.body = change(&rule.body));
    }
}

/// Moves `exprs` into a statement, which stays shared if they are the ones that it has.
fn store_exprs(kernel: &mut Kernel, position: usize, exprs: &mut Vec<Expr>) {
    if kernel.statements[position].exprs().zip(exprs.iter()).any(|(old, new)| !old.is(new)) {
        let slots = kernel.statements[position].exprs_mut();
        slots.zip(exprs.drain(..)).for_each(|(slot, new)| *slot = new);
    }
    exprs.clear();
}

/// The place of an expression: its statement, and the uses of rules and the reductions around it.
pub struct Site<'k> {
    kernel: &'k Kernel,
    within: &'k StackMatch,
    statement: &'k Statement,
    statement_is_selected: bool,
    is_selected: bool,
    is_assignee: bool,
    uses: Vec<RuleUse>,
    /// The parameters of the rules around it, with their arguments in the statement's terms.
    arguments: Vec<(Name, Expr)>,
    /// The loops of the reductions and sub-arrays around it, and whether each of those is selected.
    inner_loops: Vec<(Name, bool)>,
    conditions: Vec<Expr>,
    /// The uses of rules in whose arguments it stands.
    passed_to: Vec<Name>,
}

impl<'k> Site<'k> {
    fn new(kernel: &'k Kernel, within: &'k StackMatch, statement: &'k Statement) -> Result<Self> {
        let is_selected = within.matches(kernel, statement, &[])?;
        Ok(Site {
            kernel,
            within,
            statement,
            statement_is_selected: is_selected,
            is_selected,
            is_assignee: false,
            uses: Vec::new(),
            arguments: Vec::new(),
            inner_loops: Vec::new(),
            conditions: Vec::new(),
            passed_to: Vec::new(),
        })
    }

    /// The statement, as it was before the rewrite.
    pub fn statement(&self) -> &'k Statement {
        self.statement
    }

    /// Whether the query selects this place.
    pub fn is_selected(&self) -> bool {
        self.is_selected
    }

    /// Whether the query selects the body of `used`, a use of a rule that stands here.
    pub fn selects_body(&self, used: RuleUse) -> Result<bool> {
        let uses: Vec<RuleUse> = self.uses.iter().cloned().chain([used]).collect();
        self.within.matches(self.kernel, self.statement, &uses)
    }

    /// Whether the statement stores to this very expression.
    pub fn is_assignee(&self) -> bool {
        self.is_assignee
    }

    /// The uses of rules that lead here, outermost first.
    pub fn uses(&self) -> &[RuleUse] {
        &self.uses
    }

    /// Whether `name` is a parameter of a rule around this place.
    pub fn is_parameter(&self, name: Name) -> bool {
        self.arguments.iter().any(|(parameter, _)| *parameter == name)
    }

    /// `expr` with the parameters of the rules around it replaced by their arguments, as those
    /// were before the rewrite.
    pub fn resolve(&self, expr: &Expr) -> Expr {
        if self.arguments.is_empty() {
            return expr.clone();
        }
        expr.substitute(&|name| {
            let bound = self.arguments.iter().rev().find(|(parameter, _)| *parameter == name);
            bound.map(|(_, argument)| argument.clone())
        })
    }

    /// The loops of the reductions and sub-arrays around this place, outermost first.
    pub fn inner_loops(&self) -> impl Iterator<Item = Name> {
        self.inner_loops.iter().map(|&(name, _)| name)
    }

    /// What holds wherever this place is evaluated, in the statement's terms and in the order of
    /// evaluation: the predicates, and the conditions of `if`, `and` and `or`.
    pub fn conditions(&self) -> &[Expr] {
        &self.conditions
    }

    /// Whether this place is in an argument of a rule that has conditions of its own.
    pub fn may_be_skipped(&self) -> bool {
        let mut skips = |part: &Expr| matches!(part.op(), Some(Op::If | Op::And | Op::Or));
        let bodies = self.passed_to.iter().map(|name| &self.kernel.rules[name].body);
        bodies
            .map(|body| self.kernel.expand(body))
            .any(|body| body.is_ok_and(|b| b.any(&mut skips)))
    }

    /// Notes what the operand `position` of `expr` may take for granted.
    fn assume_for_operand(&mut self, expr: &Expr, position: usize) {
        let (holds, condition) = match (expr.op(), position) {
            (Some(Op::If), 1 | 2) => (position == 1, &expr.args()[0]),
            (Some(op @ (Op::And | Op::Or)), 1..) => (*op == Op::And, &expr.args()[position - 1]),
            _ => return,
        };
        if position == 2 && expr.op() == Some(&Op::If) {
            self.conditions.pop();
        }
        let condition = self.resolve(condition);
        self.conditions.push(if holds { condition } else { condition.negation() });
    }

    /// Whether the query selects what runs the loop `name` here: a reduction, or the statement.
    pub fn selects_owner_of(&self, name: Name) -> bool {
        let inner = self.inner_loops.iter().rev().find(|(inner, _)| *inner == name);
        inner.map_or(self.statement_is_selected, |&(_, is_selected)| is_selected)
    }
}

struct Walk<'k, 'w> {
    site: Site<'k>,
    change: &'w mut dyn FnMut(&Expr, &Site<'_>) -> Result<Option<Expr>>,
    copies: &'w mut Copies,
    nodes_in_rules: usize,
}

impl Walk<'_, '_> {
    fn expr(&mut self, expr: &Expr, is_assignee: bool) -> Result<Expr> {
        self.nodes_in_rules += usize::from(!self.site.uses.is_empty());
        let outer_loops = self.site.inner_loops.len();
        let passes_store = is_assignee && matches!(expr.op(), Some(Op::SubArray(_) | Op::Field(_)));
        let is_selected = self.site.is_selected;
        self.site.inner_loops.extend(expr.own_loops().iter().map(|&name| (name, is_selected)));
        let used = self.site.kernel.rule_used_by(expr);
        let (conditions, passed_to) = (self.site.conditions.len(), self.site.passed_to.len());
        self.site.passed_to.extend(used.map(|(name, _)| name));
        let mut positions = 0..;
        let inside = expr.try_map_args(|arg| {
            self.site.assume_for_operand(expr, positions.next().unwrap_or_default());
            self.expr(arg, passes_store)
        })?;
        self.site.inner_loops.truncate(outer_loops);
        self.site.conditions.truncate(conditions);
        self.site.passed_to.truncate(passed_to);

        let changed_body = match used.filter(|(name, _)| !self.site.is_parameter(*name)) {
            Some((name, rule)) => self.changed_body(name, rule, expr)?.map(|body| (name, body)),
            None => None,
        };
        self.site.is_assignee = is_assignee;
        Ok(match ((self.change)(&inside, &self.site)?, changed_body) {
            (Some(replacement), _) => replacement,
            (None, Some((name, body))) => {
                with_rule(&inside, self.copies.name_for(self.site.kernel, name, body))
            }
            (None, None) => inside,
        })
    }

    /// The body of the rule `name` for the use `expr`, if it changes.
    fn changed_body(&mut self, name: Name, rule: &Rule, expr: &Expr) -> Result<Option<Expr>> {
        let site = &mut self.site;
        rule.check_arity(name, expr.args())?;
        if site.uses.iter().any(|used| used.rule == name) {
            return Err(uses_itself(name));
        } else if site.uses.len() >= MAX_DEPTH {
            return Err(too_deep(name));
        } else if self.nodes_in_rules > MOST_NODES {
            return Err(too_many_nodes());
        }
        let (outer_arguments, was_selected) = (site.arguments.len(), site.is_selected);
        let arguments = expr.args().iter().map(|arg| site.resolve(arg).within_depth_limit());
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        site.arguments.extend(rule.parameters.iter().copied().zip(arguments));
        site.uses.push(RuleUse::new(name, expr));
        site.is_selected = site.within.matches(site.kernel, site.statement, &site.uses)?;
        let body = self.expr(&rule.body, false)?;
        self.site.uses.pop();
        self.site.arguments.truncate(outer_arguments);
        self.site.is_selected = was_selected;
        Ok((!body.is(&rule.body) && body != rule.body).then_some(body))
    }
}
