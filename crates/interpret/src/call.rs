//! Calls of one kernel by another. The callee works in place on its caller's sub-arrays.

use warpwright_ir::typed::{KernelScope, Literals, Value, elaborate, elaborate_as};
use warpwright_ir::{
    Diagnostic, ErrorKind, Expr, Kernel, Name, NameMap, NameSet, Op, Result, Shared, Space,
    Variable,
};

use crate::evaluate::Evaluator;
use crate::frame::Frame;
use crate::memory::{Addresses, View};
use crate::plan::{Plan, Reductions};
use crate::scan::{Scan, Span};

pub(crate) struct KernelCall {
    callee: Box<Plan>,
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
    /// The callee's inputs are the arguments, and its outputs are the assignees, each in order. Its
    /// untyped arguments take their types from this call.
    pub fn new(
        scope: &KernelScope,
        callers: &[Name],
        callee: &Kernel,
        assignees: &[Expr],
        args: &[Expr],
    ) -> Result<KernelCall> {
        if callers.contains(&callee.name) {
            return Err(Diagnostic::error(format!("the kernel `{}` calls itself", callee.name)));
        }
        let (mut operands, mut typed) = (Vec::new(), callee.clone());
        for (given, is_output, what) in [(args, false, "arguments"), (assignees, true, "results")] {
            let wanted = |variable: &&mut Shared<Variable>| {
                if is_output { variable.is_output() } else { variable.is_input() }
            };
            let parameters: Vec<&mut Shared<Variable>> =
                typed.args.iter_mut().filter(wanted).collect();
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
        Ok(KernelCall { callee: Box::new(Plan::new(&typed, scope.callables, callers)?), operands })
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
        let mut given = NameMap::default();
        for operand in &self.operands {
            let parameter = self.callee.kernel.find_variable(operand.parameter)?;
            given.insert(operand.parameter, operand.view(caller, reductions, parameter)?);
        }
        let machine = &mut *caller.frame.machine;
        let top = machine.memory.top();
        Frame::new(machine, &self.callee, given)?.run(&self.callee.body)?;
        machine.memory.free_from(top);
        Ok(())
    }
}

impl Operand {
    fn new(scope: &KernelScope, parameter: &mut Variable, expr: &Expr) -> Result<Operand> {
        let place = |expr| elaborate(scope, expr, Literals::Narrowest);
        let (value, swept) = match (expr.op(), parameter.dtype) {
            (Some(Op::SubArray(swept)), _) => (place(&expr.args()[0])?, Some(swept.to_vec())),
            _ if parameter.is_output() => (place(expr)?, Some(Vec::new())),
            (_, Some(ty)) => (elaborate_as(scope, expr, ty)?, None),
            (_, None) => (elaborate_as(scope, expr, place(expr)?.ty)?, None),
        };
        if *parameter.dtype.get_or_insert(value.ty) != value.ty {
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
