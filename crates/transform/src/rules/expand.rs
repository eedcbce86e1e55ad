//! `expand_subst`, and finding rules by name.

use serde::{Deserialize, Serialize};
use warpwright_ir::edit::{Site, rewrite_within};
use warpwright_ir::matching::{Glob, RuleUse, StackMatch};
use warpwright_ir::{
    Diagnostic, ErrorKind, Expr, Kernel, Name, NameSet, Result, Rule, expand_rules,
};

use crate::data::tile::fill::drop_spent_rules;
use crate::options::Within;

/// The options of [`expand_subst`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct ExpandSubst {
    /// The uses to expand.
    pub within: Within,
}

/// Replaces uses of rules by their bodies. A rule goes with its last use.
pub fn expand_subst(kernel: &Kernel, step: &ExpandSubst) -> Result<Kernel> {
    if step.within.is_all() {
        return expand_rules(kernel);
    }
    let mut result = rewrite_within(kernel, &step.within, |expr, site| {
        let Some((name, _)) =
            kernel.rule_used_by(expr).filter(|(name, _)| !site.is_parameter(*name))
        else {
            return Ok(None);
        };
        let mut inliner =
            Inliner { kernel, within: &step.within, site, uses: site.uses().to_vec() };
        site.selects_body(RuleUse::new(name, expr))?.then(|| inliner.use_of(expr, &[])).transpose()
    })?;
    drop_spent_rules(kernel, &mut result);
    Ok(result)
}

struct Inliner<'a> {
    kernel: &'a Kernel,
    within: &'a StackMatch,
    site: &'a Site<'a>,
    uses: Vec<RuleUse>,
}

impl Inliner<'_> {
    /// `expr`, or its body if it is a use of a rule that is selected or that sees one of `bound`,
    /// the parameters that are about to disappear.
    fn use_of(&mut self, expr: &Expr, bound: &[Name]) -> Result<Expr> {
        let used = self.kernel.rule_used_by(expr).filter(|(name, _)| !bound.contains(name));
        let Some((name, rule)) = used else { return Ok(expr.clone()) };
        self.uses.push(RuleUse::new(name, expr));
        let free = self.kernel.expand(&rule.body)?.names();
        let sees_bound =
            bound.iter().any(|name| free.contains(*name) && !rule.parameters.contains(name));
        let mut expanded = expr.clone();
        if sees_bound || self.within.matches(self.kernel, self.site.statement(), &self.uses)? {
            let bound = [bound, &rule.parameters].concat();
            let body = self.inside(&rule.body, &bound)?;
            expanded = Rule { body, ..rule.clone() }.instantiate(name, expr.args())?;
        }
        self.uses.pop();
        Ok(expanded)
    }

    fn inside(&mut self, expr: &Expr, bound: &[Name]) -> Result<Expr> {
        let expr = expr.try_map_args(|arg| self.inside(arg, bound))?;
        self.use_of(&expr, bound)
    }
}

/// The names of the rules of `kernels` that fit the glob `pattern`, in order.
pub fn find_rules_matching<'k>(
    kernels: impl IntoIterator<Item = &'k Kernel>,
    pattern: &str,
) -> NameSet {
    let glob = Glob::new(pattern.into());
    let names = kernels.into_iter().flat_map(|kernel| kernel.rules.keys().copied());
    names.filter(|&name| glob.matches(name)).collect()
}

/// The name of the only rule of `kernels` that fits the glob `pattern`.
pub fn find_one_rule_matching<'k>(
    kernels: impl IntoIterator<Item = &'k Kernel>,
    pattern: &str,
) -> Result<Name> {
    let found = find_rules_matching(kernels, pattern);
    let message = match found[..] {
        [only] => return Ok(only),
        [] => format!("no rule matches `{pattern}`"),
        _ => format!("more than one rule matches `{pattern}`: {found}"),
    };
    Err(Diagnostic::new(ErrorKind::Value, message))
}
