//! `reduction_arg_to_subst_rule`: the term of a reduction as a rule, ready for `precompute`.

use serde::{Deserialize, Serialize};
use warpwright_ir::edit::rewrite_within;
use warpwright_ir::{Diagnostic, Expr, Kernel, Name, NameSet, Op, Result, Rule, Tags};

use crate::names::check_rule_name;
use crate::options::{Names, Within};

/// The options of [`reduction_arg_to_subst_rule`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReductionArgToSubstRule {
    /// All the loops of the reduction. They become the rule's parameters.
    pub inames: Names,
    /// Where to look.
    #[serde(default)]
    pub insn_match: Within,
    /// The rule's name; by default `red_{inames}_arg`.
    pub subst_rule_name: Option<Name>,
}

/// Makes a rule of the term of each reduction over exactly these loops.
pub fn reduction_arg_to_subst_rule(
    kernel: &Kernel,
    step: &ReductionArgToSubstRule,
) -> Result<Kernel> {
    let (loops, mut names, mut rules) = (step.inames.to_set(), kernel.unhidden_names(), Vec::new());
    step.subst_rule_name.map_or(Ok(()), |name| check_rule_name(kernel, name))?;
    let joined: Vec<&str> = step.inames.iter().map(|name| name.as_str()).collect();
    let base = step
        .subst_rule_name
        .map_or(format!("red_{}_arg", joined.join("_")), |name| name.to_string());
    let mut result = rewrite_within(kernel, &step.insn_match, |expr, site| {
        let is_wanted =
            matches!(expr.op(), Some(Op::Reduce(sum)) if NameSet::from(sum.loops.clone()) == loops);
        Ok((is_wanted && site.is_selected()).then(|| {
            expr.map_args(|term| {
                let name = names.fresh(&base);
                rules.push((
                    name,
                    Rule {
                        parameters: step.inames.to_vec(),
                        body: term.clone(),
                        tags: Tags::default(),
                    },
                ));
                Expr::call(name, step.inames.iter().map(|&name| name.into()))
            })
        }))
    })?;
    if rules.is_empty() {
        return Err(Diagnostic::unknown("reduction over the loops", &loops.to_string(), []));
    }
    result.rules.extend(rules);
    Ok(result)
}
