//! `extract_subst`: a rule from the expressions that fit a template.

use serde::{Deserialize, Serialize};
use warpwright_ir::edit::rewrite_within;
use warpwright_ir::{Diagnostic, Expr, Kernel, Name, Op, Result, Rule, Tags};

use crate::names::check_rule_name;
use crate::options::{Formula, Names, Within};

/// The options of [`extract_subst`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExtractSubst {
    /// The new rule's name.
    pub subst_name: Name,
    /// Its body.
    pub template: Formula,
    /// The names in the template that stand for any expression.
    #[serde(default)]
    pub parameters: Names,
    /// Where to look.
    #[serde(default)]
    pub within: Within,
}

/// Makes a rule of the template, and a use of it of each expression that fits.
pub fn extract_subst(kernel: &Kernel, step: &ExtractSubst) -> Result<Kernel> {
    let (name, parameters) = (step.subst_name, &step.parameters[..]);
    check_rule_name(kernel, name)?;
    let body = step.template.substitute(&|name| {
        let is_former = !kernel.declares(name) && !parameters.contains(&name);
        kernel.former_loops.get(&name).filter(|_| is_former).cloned()
    });
    if let Some(idle) = parameters.iter().find(|&&parameter| !body.mentions(parameter)) {
        return Err(Diagnostic::error(format!(
            "the parameter `{idle}` is not in the template `{body}`"
        )));
    }
    let mut uses = 0;
    let mut result = rewrite_within(kernel, &step.within, |expr, site| {
        // What is wanted here is a place in an array, which a rule does not have.
        if let (Some(Op::SubArray(_)), [place]) = (expr.op(), expr.args())
            && (place.op() == Some(&Op::Call(name)) || place.as_variable() == Some(name))
        {
            uses -= 1;
            let argument =
                |used| place.args().get(parameters.iter().position(|&p| p == used)?).cloned();
            return Ok(Some(expr.map_args(|_| body.substitute(&argument))));
        }
        let mut fit = Fit { parameters, arguments: vec![None; parameters.len()] };
        if !site.is_selected() || site.is_assignee() || !fit.fits(&body, expr) {
            return Ok(None);
        }
        uses += 1;
        let arguments = fit.arguments.into_iter().flatten().cloned();
        Ok(Some(if parameters.is_empty() { name.into() } else { Expr::call(name, arguments) }))
    })?;
    if uses == 0 {
        return Err(Diagnostic::unknown("expression", &body.to_string(), []).help(
            "a template must match a whole sum or product, apart from the order of its operands",
        ));
    }
    result
        .rules
        .insert(name, Rule { parameters: parameters.to_vec(), body, tags: Tags::default() });
    Ok(result)
}

/// Sums and products with more operands than this must match in the order written.
const MOST_PERMUTED: usize = 6;

/// A search for the arguments under which a template is an expression.
struct Fit<'a> {
    parameters: &'a [Name],
    arguments: Vec<Option<&'a Expr>>,
}

impl<'a> Fit<'a> {
    fn fits(&mut self, template: &Expr, expr: &'a Expr) -> bool {
        let parameter = |name| self.parameters.iter().position(|&other| other == name);
        if let Some(position) = template.as_variable().and_then(parameter) {
            return *self.arguments[position].get_or_insert(expr) == expr;
        }
        let (Some(wanted), Some(node)) = (template.as_node(), expr.as_node()) else {
            return template == expr;
        };
        if wanted.op() != node.op()
            || wanted.args().len() != node.args().len()
            || wanted.tags().is_some() && wanted.tags() != node.tags()
        {
            false
        } else if matches!(node.op(), Op::Sum | Op::Product) && node.args().len() <= MOST_PERMUTED {
            self.fits_in_some_order(wanted.args(), &mut node.args().iter().collect())
        } else {
            wanted.args().iter().zip(node.args()).all(|(template, arg)| self.fits(template, arg))
        }
    }

    fn fits_in_some_order(&mut self, templates: &[Expr], operands: &mut Vec<&'a Expr>) -> bool {
        let Some((first, rest)) = templates.split_first() else { return true };
        (0..operands.len()).any(|position| {
            let (before, operand) = (self.arguments.clone(), operands.remove(position));
            let fits = self.fits(first, operand) && self.fits_in_some_order(rest, operands);
            if !fits {
                self.arguments = before;
                operands.insert(position, operand);
            }
            fits
        })
    }
}
