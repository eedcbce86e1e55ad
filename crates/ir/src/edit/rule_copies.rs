//! Copies of the rules whose uses a rewrite changes in different ways.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::map_exprs;
use crate::{Expr, FreshNames, Kernel, Name, NameMap, Op, Rule, Shared};

/// The same use, of the rule `name`.
pub(super) fn with_rule(used: &Expr, name: Name) -> Expr {
    match used.op() {
        Some(Op::Call(_)) => used.with_op(Op::Call(name)),
        Some(_) => used.with_op(Op::Tagged(name)),
        None => Expr::Var(name),
    }
}

/// The changed bodies of rules, each under a name of its own.
#[derive(Default)]
pub(super) struct Copies {
    names: IndexMap<(Name, Expr), Name, FxBuildHasher>,
    fresh: Option<FreshNames>,
}

impl Copies {
    pub fn name_for(&mut self, kernel: &Kernel, rule: Name, body: Expr) -> Name {
        if let Some(earlier) = earlier_copy(kernel, rule, &body) {
            return earlier;
        }
        let fresh = self.fresh.get_or_insert_with(|| kernel.unhidden_names());
        *self.names.entry((rule, body)).or_insert_with(|| fresh.fresh(&rule))
    }

    /// Adds the copies, and [settles](settle_rule_copies) them.
    pub fn install(self, kernel: &mut Kernel) {
        if self.names.is_empty() {
            return;
        }
        for ((original, body), &name) in &self.names {
            let copy = Rule { body: body.clone(), ..kernel.rules[original].clone() };
            kernel.rules.insert(name, copy);
        }
        settle_rule_copies(
            kernel,
            self.names.iter().map(|(&(original, _), &name)| (original, name)),
        );
    }
}

/// Drops the unused ones of `copies`, which are pairs of a rule and its copy in the kernel. Where
/// the original is no longer used, its first copy takes its name.
pub fn settle_rule_copies(kernel: &mut Kernel, copies: impl IntoIterator<Item = (Name, Name)>) {
    let mut used = used_rules(kernel);
    let mut renamed = NameMap::default();
    for (original, name) in copies {
        if !used.contains(&name) {
            kernel.rules.remove(&name);
        } else if used.insert(original) {
            kernel.rules.remove(&original);
            renamed.insert(name, original);
        }
    }
    map_exprs(kernel, |expr| {
        expr.rewrite(&mut |part| {
            let original = part.callee().or(part.as_variable()).and_then(|name| renamed.get(&name));
            original.map_or(part.clone(), |&original| with_rule(&part, original))
        })
    });
    let rules: BTreeMap<Name, Rule> = std::mem::take(&mut kernel.rules).into_inner();
    let named = |(name, rule)| (renamed.get(&name).copied().unwrap_or(name), rule);
    kernel.rules = rules.into_iter().map(named).collect::<Shared<_>>();
}

/// A copy that an earlier step made of `rule`, and that has this very body.
fn earlier_copy(kernel: &Kernel, rule: Name, body: &Expr) -> Option<Name> {
    let Rule { parameters, tags, .. } = &kernel.rules[&rule];
    let is_numbered = |name: &Name| {
        name[rule.len()..].strip_prefix('_').is_some_and(|number| number.parse::<u32>().is_ok())
    };
    let related = kernel.rules.range(rule..).take_while(|(name, _)| name.starts_with(&*rule));
    let mut copies = related.filter(|(name, _)| is_numbered(name));
    let found = copies
        .find(|(_, copy)| (&copy.body, &copy.parameters, &copy.tags) == (body, parameters, tags));
    found.map(|(name, _)| *name)
}

/// The rules that statements use, directly or through other rules.
pub fn used_rules(kernel: &Kernel) -> FxHashSet<Name> {
    let mut used = FxHashSet::default();
    if kernel.rules.is_empty() {
        return used;
    }
    let mut pending: Vec<&Expr> =
        kernel.statements.iter().flat_map(|statement| statement.exprs()).collect();
    while let Some(expr) = pending.pop() {
        expr.for_each(&mut |part| {
            if let Some((name, rule)) = kernel.rule_used_by(part)
                && used.insert(name)
            {
                pending.push(&rule.body);
            }
        });
    }
    used
}
