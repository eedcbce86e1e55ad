//! Calls of one kernel by another. The callee works in place on its caller's sub-arrays.

use warpwright_ir::typed::{KernelScope, Literals, Scope, Value, elaborate, elaborate_as};
use warpwright_ir::{
    Diagnostic, ErrorKind, Expr, Kernel, Name, NameMap, NameSet, Op, Result, Space, Variable,
};

use crate::evaluate::Evaluator;
use crate::frame::Frame;
use crate::memory::{Addresses, View};
use crate::plan::Reductions;
use crate::scan::{Scan, Span};

pub(crate) struct KernelCall {
    callee: Name,
    pub operands: Vec<Operand>,
}

/// What the callee receives as one of its arguments.
pub(crate) struct Operand {
    parameter: Name,
    /// A value to pass, or an element of the sub-array to pass.
    pub value: Value,
    /// The loops that a sub-array sweeps; a plain element has none.
    swept: Option<Vec<Name>>,
    sweep: Option<Scan>,
}

impl KernelCall {
    /// The callee's outputs are the assignees, and its inputs are the arguments, each in order.
    pub fn new(
        scope: &KernelScope,
        callee: &Kernel,
        assignees: &[Expr],
        args: &[Expr],
    ) -> Result<KernelCall> {
        let mut operands = Vec::new();
        for (given, is_output, what) in [(args, false, "arguments"), (assignees, true, "results")] {
            let wanted = |variable: &&Variable| {
                if is_output { variable.is_output() } else { variable.is_input() }
            };
            let parameters: Vec<&Variable> = callee.variables().filter(wanted).collect();
            if given.len() != parameters.len() {
                let message = format!(
                    "`{}` has {} {what}, but the call has {}",
                    callee.name,
                    parameters.len(),
                    given.len()
                );
                return Err(Diagnostic::error(message));
            }
            for (parameter, expr) in parameters.into_iter().zip(given) {
                operands.push(Operand::new(scope, parameter, expr)?);
            }
        }
        Ok(KernelCall { callee: callee.name, operands })
    }

    pub fn plan_sweeps(&mut self, space: &Space, within: &NameSet) -> Result<()> {
        for operand in &mut self.operands {
            if let Some(swept) = &operand.swept {
                operand.sweep = Some(Scan::new(
                    space,
                    &within.difference(&swept.iter().copied().collect()),
                    swept,
                )?);
            }
        }
        Ok(())
    }

    pub fn run(&self, caller: &mut Evaluator, reductions: &Reductions) -> Result<()> {
        let plan = caller.frame.machine.plan(self.callee)?;
        let mut given = NameMap::default();
        for operand in &self.operands {
            let parameter = plan.kernel.find_variable(operand.parameter)?;
            given.insert(operand.parameter, operand.view(caller, reductions, parameter)?);
        }
        let machine = &mut *caller.frame.machine;
        if machine.callers.contains(&self.callee) {
            return Err(Diagnostic::error(format!("the kernel `{}` calls itself", self.callee)));
        }
        let top = machine.memory.top();
        machine.callers.push(self.callee);
        Frame::new(machine, &plan, given)?.run(&plan.body)?;
        machine.callers.pop();
        machine.memory.free_from(top);
        Ok(())
    }
}

impl Operand {
    fn new(scope: &KernelScope, parameter: &Variable, expr: &Expr) -> Result<Operand> {
        let place = |expr| elaborate(scope, expr, Literals::Meeting(None));
        let (value, swept) = match expr.op() {
            Some(Op::SubArray(swept)) => (place(&expr.args()[0])?, Some(swept.to_vec())),
            _ if parameter.is_output() => (place(expr)?, Some(Vec::new())),
            _ => (elaborate_as(scope, expr, scope.type_of(parameter)?)?, None),
        };
        if parameter.dtype != Some(value.ty) {
            let message = format!(
                "`{expr}` is {}, which is not the type of the argument `{}`",
                value.ty, parameter.name
            );
            return Err(Diagnostic::new(ErrorKind::Type, message));
        }
        Ok(Operand { parameter: parameter.name, value, swept, sweep: None })
    }

    fn view(
        &self,
        caller: &mut Evaluator,
        reductions: &Reductions,
        parameter: &Variable,
    ) -> Result<View> {
        let dtype = self.value.ty;
        let Some(sweep) = &self.sweep else {
            let datum = caller.evaluate(&self.value)?;
            let memory = &mut caller.frame.machine.memory;
            let view = memory.allocate(dtype, &vec![1; parameter.rank().unwrap_or(0)], None)?;
            memory.write(view.address(0), dtype, &datum);
            return Ok(view);
        };
        let (mut addresses, mut spans) = (Vec::new(), vec![Span::EMPTY; sweep.levels.len()]);
        caller.frame.for_each_point(sweep, &mut |frame| {
            for (span, &(_, value)) in spans.iter_mut().rev().zip(frame.loops.iter().rev()) {
                *span = span.hull(Span { first: value, last: value });
            }
            addresses.push(Evaluator::new(frame, reductions).address(&self.value)?);
            Ok(())
        })?;
        let mut shape: Vec<usize> =
            spans.iter().map(|span| (span.last - span.first + 1) as usize).collect();
        if shape.iter().product::<usize>() != addresses.len() {
            return Err(Diagnostic::error(format!(
                "the sub-array that is passed as `{}` is not a box",
                parameter.name
            )));
        }
        if let (Some(rank), 1) = (parameter.rank(), addresses.len()) {
            shape = vec![1; rank];
        }
        Ok(View { dtype, shape: shape.into(), addresses: Addresses::Listed(addresses.into()) })
    }
}
