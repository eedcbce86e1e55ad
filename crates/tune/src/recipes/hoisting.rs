//! Moving reductions out of the loops that repeat them in vain.

use warpwright_ir::typed::{KernelScope, Literals, elaborate};
use warpwright_ir::{AddressSpace, Expr, Kernel, Name, NameSet, Op, Statement};
use warpwright_transform::options::{Dtype, Formula, Names, Within};
use warpwright_transform::{ExtractSubst, Precompute};

use super::draft::Draft;
use crate::Request;

/// The most reductions that move. Each takes a new analysis of the kernel.
const MOST_HOISTED: usize = 8;

/// The request's kernel, with each reduction outside the loops that it does not depend on.
pub(super) fn hoisted(request: &Request) -> Draft<'_> {
    let mut draft = Draft::new(request);
    for _ in 0..MOST_HOISTED {
        match with_one_hoisted(&draft) {
            Some(next) => draft = next,
            None => break,
        }
    }
    draft
}

/// `draft` with the first repeated reduction stored in a temporary.
fn with_one_hoisted<'r>(draft: &Draft<'r>) -> Option<Draft<'r>> {
    let kernel = draft.request.kernel();
    let repeated = |it: &Statement| repeated_reduction(kernel, it.value()?, &it.within).cloned();
    let (statement, reduction) =
        kernel.statements.iter().find_map(|it| Some((it, repeated(it)?)))?;
    let stored = kernel.variable(statement.written().next()?)?.dtype?;
    let scope = KernelScope { kernel, callables: &draft.request.unit.callables };
    let dtype = elaborate(&scope, &reduction, Literals::assigned_to(stored)).ok()?.ty;
    let mut steps = draft.request.steps();
    let (subst_name, temporary) = (steps.fresh("reduced"), steps.fresh("total"));
    let (template, parameters, within) = (Formula(reduction), Names::default(), Within::default());
    steps.push(ExtractSubst { subst_name, template, parameters, within });
    steps.push(Precompute {
        subst_use: subst_name.to_string().into(),
        temporary_name: Some(temporary),
        dtype: Some(Dtype(dtype)),
        temporary_address_space: Some(AddressSpace::Private),
        ..Precompute::default()
    });
    draft.then(steps).ok()
}

/// The innermost reduction in `expr` that some of the loops `around` it leave unchanged.
fn repeated_reduction<'e>(kernel: &Kernel, expr: &'e Expr, around: &NameSet) -> Option<&'e Expr> {
    let (reduction, args) = match expr.op().filter(|_| expr.has_reduction())? {
        Op::If | Op::And | Op::Or => return None,
        Op::Reduce(reduction) => (reduction, expr.args()),
        _ => return expr.args().iter().find_map(|arg| repeated_reduction(kernel, arg, around)),
    };
    let inside = around.iter().chain(reduction.loops.iter().copied()).collect();
    let changes_it = |name: Name| {
        let mut within = kernel.statements.iter().filter(|it| it.within.contains(name));
        expr.mentions(name) || within.any(|it| it.written().any(|stored| expr.mentions(stored)))
    };
    let is_repeated = args.len() == 1 && !around.iter().all(changes_it);
    args.iter()
        .find_map(|arg| repeated_reduction(kernel, arg, &inside))
        .or(is_repeated.then_some(expr))
}
