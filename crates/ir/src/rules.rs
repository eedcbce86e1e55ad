//! Expanding substitution rules.

use std::collections::BTreeMap;

use crate::{
    Diagnostic, ErrorKind, Expr, FreshNames, Kernel, MAX_DEPTH, Name, Result, Rule, Shared,
};

/// The most nodes that the rules in one expression may expand to.
pub(crate) const MOST_NODES: usize = 20_000_000;

/// How deep expansion may recurse. Each rule's body has its own limit, and their depths add up.
const MOST_LEVELS: usize = 4 * MAX_DEPTH;

/// The kernel with each use of a rule replaced by the rule's body, and no rules left.
pub fn expand_rules(kernel: &Kernel) -> Result<Kernel> {
    let mut expanded = kernel.clone();
    if kernel.rules.is_empty() {
        return Ok(expanded);
    }
    for statement in expanded.statements.iter_mut() {
        if statement.exprs().any(|expr| expr.any(&mut |part| kernel.rule_used_by(part).is_some())) {
            let original = statement.clone();
            for expr in statement.exprs_mut() {
                *expr = kernel.expand(expr).map_err(|error| original.blame(error))?;
            }
        }
    }
    expanded.rules = Shared::default();
    Ok(expanded)
}

impl Kernel {
    /// The rule of which this very node is a use.
    pub fn rule_used_by(&self, expr: &Expr) -> Option<(Name, &Rule)> {
        rule_used_by(&self.rules, expr)
    }

    /// The parameters of all rules.
    pub fn rule_parameters(&self) -> impl Iterator<Item = Name> {
        self.rules.values().flat_map(|rule| rule.parameters.iter().copied())
    }

    /// A source of names that are not declared, and that no rule's parameter hides.
    pub fn unhidden_names(&self) -> FreshNames {
        let mut names = self.fresh_names();
        self.rule_parameters().for_each(|name| _ = names.take(name));
        names
    }

    /// `expr` with the rules that it uses expanded.
    pub fn expand(&self, expr: &Expr) -> Result<Expr> {
        if self.rules.is_empty() {
            return Ok(expr.clone());
        }
        Expansion { rules: &self.rules, open: Vec::new(), nodes: 0, levels: 0 }.expr(expr, &[])
    }
}

impl Rule {
    /// The body for one use of the rule `name`. Rules that the body uses stay unexpanded.
    pub fn instantiate(&self, name: Name, args: &[Expr]) -> Result<Expr> {
        self.check_arity(name, args)?;
        let argument = |used| {
            Some(args[self.parameters.iter().position(|&parameter| parameter == used)?].clone())
        };
        self.body.substitute(&argument).within_depth_limit()
    }

    pub(crate) fn check_arity(&self, name: Name, args: &[Expr]) -> Result<()> {
        let (wanted, given) = (self.parameters.len(), args.len());
        if wanted == given {
            return Ok(());
        }
        Err(Diagnostic::error(format!(
            "the rule `{name}` takes {wanted} arguments, but is given {given}"
        )))
    }
}

fn rule_used_by<'r>(rules: &'r BTreeMap<Name, Rule>, expr: &Expr) -> Option<(Name, &'r Rule)> {
    let name = expr.callee().or_else(|| expr.as_variable())?;
    Some((name, rules.get(&name)?))
}

struct Expansion<'k> {
    rules: &'k BTreeMap<Name, Rule>,
    /// The rules being expanded, outermost first.
    open: Vec<Name>,
    /// The size of the result so far, as a tree.
    nodes: usize,
    /// How many expressions are open.
    levels: usize,
}

/// A parameter, its expanded argument, and that argument's size.
type Binding = (Name, Expr, usize);

impl Expansion<'_> {
    fn expr(&mut self, expr: &Expr, bindings: &[Binding]) -> Result<Expr> {
        if self.levels == MOST_LEVELS {
            return Err(Expr::too_deep());
        }
        self.levels += 1;
        let expanded = self.node(expr, bindings);
        self.levels -= 1;
        expanded
    }

    fn node(&mut self, expr: &Expr, bindings: &[Binding]) -> Result<Expr> {
        let bound = |name| bindings.iter().rev().find(|binding| Some(binding.0) == name);
        if let Some((_, value, size)) = bound(expr.as_variable()) {
            self.grow(*size)?;
            return Ok(value.clone());
        }
        self.grow(1)?;
        if let Some((name, rule)) = rule_used_by(self.rules, expr) {
            return self.use_of(name, rule, expr.args(), bindings);
        }
        let inside = expr.try_map_args(|arg| self.expr(arg, bindings))?.within_depth_limit()?;
        Ok(match bound(inside.own_name()) {
            Some((_, array, _)) => inside.with_own_name(array.clone()),
            None => inside,
        })
    }

    fn use_of(
        &mut self,
        name: Name,
        rule: &Rule,
        args: &[Expr],
        bindings: &[Binding],
    ) -> Result<Expr> {
        rule.check_arity(name, args)?;
        if self.open.contains(&name) {
            return Err(uses_itself(name));
        }
        if self.open.len() >= MAX_DEPTH {
            return Err(too_deep(name));
        }
        // Free names bind at the use, so the body also sees the parameters of the rules around it.
        let mut inner = bindings.to_vec();
        for (&parameter, arg) in rule.parameters.iter().zip(args) {
            let before = self.nodes;
            let value = self.expr(arg, bindings)?;
            inner.push((parameter, value, self.nodes - before));
        }
        self.open.push(name);
        let body = self.expr(&rule.body, &inner);
        self.open.pop();
        body
    }

    fn grow(&mut self, nodes: usize) -> Result<()> {
        self.nodes += nodes;
        if self.nodes <= MOST_NODES { Ok(()) } else { Err(too_many_nodes()) }
    }
}

pub(crate) fn uses_itself(name: Name) -> Diagnostic {
    Diagnostic::error(format!("the rule `{name}` is defined in terms of itself"))
}

pub(crate) fn too_deep(name: Name) -> Diagnostic {
    let message = format!("rules use each other more than {MAX_DEPTH} deep, at `{name}`");
    Diagnostic::new(ErrorKind::Limit, message)
}

pub(crate) fn too_many_nodes() -> Diagnostic {
    Diagnostic::new(ErrorKind::Limit, format!("rules expand to more than {MOST_NODES} operations"))
        .help("store shared values in temporaries, or use `precompute`")
}
