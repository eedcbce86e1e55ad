//! The kernel after the steps that change its statements, which must come before any loop is mapped.

use std::borrow::Cow;

use warpwright_ir::typed::{KernelScope, Literals, elaborate};
use warpwright_ir::{AddressSpace, Expr, Kernel, NameSet, Op, Result, Statement};
use warpwright_transform::options::{Dtype, Formula, Names, Within};
use warpwright_transform::{ExtractSubst, Precompute, Step};

use crate::{Form, Request, Steps};

/// The most reductions that move out of loops. Each takes a new analysis of the kernel.
const MOST_HOISTED: usize = 8;

#[derive(Clone)]
pub(super) struct Draft<'r> {
    kernel: Kernel,
    pub form: Cow<'r, Form>,
    steps: Vec<Step>,
}

impl<'r> Draft<'r> {
    /// The request's kernel, with each reduction outside the loops that it does not depend on.
    pub fn new(request: &'r Request) -> Draft<'r> {
        let (kernel, form) = (request.kernel().clone(), Cow::Borrowed(&request.form));
        let mut draft = Draft { kernel, form, steps: Vec::new() };
        for _ in 0..MOST_HOISTED {
            match draft.hoisted(request) {
                Some(next) => draft = next,
                None => break,
            }
        }
        draft
    }

    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// The draft after one more step.
    pub fn then(&self, request: &Request, step: impl Into<Step>) -> Result<Draft<'r>> {
        self.then_all(request, vec![step.into()])
    }

    /// Its steps, and then those that `map` adds.
    pub fn finish(&self, map: impl FnOnce(&mut Steps)) -> Steps {
        let mut steps = Steps::new(&self.kernel);
        self.steps.iter().for_each(|step| steps.push(step.clone()));
        map(&mut steps);
        steps
    }

    fn then_all(&self, request: &Request, steps: Vec<Step>) -> Result<Draft<'r>> {
        let unit = request.unit.clone().with_kernel(self.kernel.clone());
        let unit = steps.iter().try_fold(unit, |unit, step| step.apply(&unit))?;
        let kernel = unit.default_entrypoint()?.clone();
        let form = Cow::Owned(Form::new(&kernel, &unit.callables, &request.known_sizes())?);
        Ok(Draft { kernel, form, steps: [self.steps.clone(), steps].concat() })
    }

    /// The draft with the first reduction that is repeated in vain stored in a temporary.
    fn hoisted(&self, request: &Request) -> Option<Draft<'r>> {
        let repeated = |it: &Statement| repeated_reduction(it.value()?, &it.within).cloned();
        let (statement, reduction) =
            self.kernel.statements.iter().find_map(|it| Some((it, repeated(it)?)))?;
        let stored = self.kernel.variable(statement.written().next()?)?.dtype?;
        let scope = KernelScope { kernel: &self.kernel, callables: &request.unit.callables };
        let dtype = elaborate(&scope, &reduction, Literals::assigned_to(stored)).ok()?.ty;
        let mut names = self.kernel.fresh_names();
        let (subst_name, temporary) = (names.fresh("reduced"), names.fresh("total"));
        let (template, parameters, within) =
            (Formula(reduction), Names::default(), Within::default());
        let precompute = Precompute {
            subst_use: subst_name.to_string().into(),
            temporary_name: Some(temporary),
            dtype: Some(Dtype(dtype)),
            temporary_address_space: Some(AddressSpace::Private),
            ..Precompute::default()
        };
        let extract = ExtractSubst { subst_name, template, parameters, within };
        self.then_all(request, vec![extract.into(), precompute.into()]).ok()
    }
}

/// The innermost reduction in `expr` that some of the loops `around` it leave unchanged.
fn repeated_reduction<'e>(expr: &'e Expr, around: &NameSet) -> Option<&'e Expr> {
    let (reduction, args) = match expr.op().filter(|_| expr.has_reduction())? {
        Op::If | Op::And | Op::Or => return None,
        Op::Reduce(reduction) => (reduction, expr.args()),
        _ => return expr.args().iter().find_map(|arg| repeated_reduction(arg, around)),
    };
    let inside = around.iter().chain(reduction.loops.iter().copied()).collect();
    let is_repeated = args.len() == 1 && around.iter().any(|name| !expr.mentions(name));
    args.iter().find_map(|arg| repeated_reduction(arg, &inside)).or(is_repeated.then_some(expr))
}
