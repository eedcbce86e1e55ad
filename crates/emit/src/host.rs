//! The C that calls the routines: entry points for the runtime, or one function that does a whole call.

use warpwright_ir::typed::{Builtin, Operation, Value};
use warpwright_ir::{Diagnostic, Expr, Op, Scalar, Type};
use warpwright_lower::{GlobalTemporary, HostStep, Routine};

use crate::printer::Printer;
use crate::routine::has_scratch;
use crate::value::Precedence::{self, Any, Unary};
use crate::{Form, Function};

impl Printer<'_> {
    pub fn host(&mut self, functions: &[Function]) -> Vec<Function> {
        match self.form {
            Form::Loadable => self
                .program
                .routines
                .iter()
                .zip(functions)
                .map(|(routine, function)| self.entry(routine, &function.name))
                .collect(),
            Form::Standalone if self.is_one_function() => Vec::new(),
            Form::Standalone => vec![self.whole_call(functions)],
        }
    }

    /// Runs a range of groups, numbered with axis 0 fastest. Only the first number is divided up.
    fn entry(&mut self, routine: &Routine, function: &str) -> Function {
        let name = format!("{function}_entry");
        let declaration = format!(
            "void {name}(void *const *ww_arguments, long ww_first, long ww_end, char *ww_scratch)"
        );
        let body = self.text(|printer| {
            printer.block(|printer| {
                for (position, parameter) in routine.parameters.iter().enumerate() {
                    let ty = printer.text(|printer| printer.parameter_type(parameter));
                    let (name, gap) = (
                        printer.names.spelling(parameter.name),
                        if parameter.array.is_some() { "" } else { " " },
                    );
                    printer.line([
                        &ty,
                        gap,
                        name,
                        " = *(",
                        &ty,
                        gap,
                        "*) ww_arguments[",
                        &position.to_string(),
                        "];",
                    ]);
                }
                printer.range_of_groups(routine, function);
            });
        });
        Function { name, declaration, body }
    }

    fn range_of_groups(&mut self, routine: &Routine, function: &str) {
        let Some((_, wrapping)) = routine.groups.split_last() else {
            return self.call_routine(routine, function);
        };
        let (index, mut rest) = ("long", "ww_first".to_owned());
        for (axis, count) in wrapping.iter().enumerate() {
            let count = self.text(|printer| printer.host_value(count, Scalar::Int64, Any));
            self.line(["const long ", &format!("ww_groups_{axis} = {count};")]);
            self.line([index, &format!(" ww_group_{axis} = {rest} % ww_groups_{axis};")]);
            rest = format!("{rest} / ww_groups_{axis}");
        }
        self.line([index, &format!(" ww_group_{} = {rest};", wrapping.len())]);
        self.indent();
        self.put("for (; ww_first < ww_end; ++ww_first) ");
        self.block(|printer| {
            printer.call_routine(routine, function);
            printer.line(["++ww_group_0;"]);
            for axis in 0..wrapping.len() {
                printer.line([&format!("if (ww_group_{axis} == ww_groups_{axis})")]);
                printer.line([&format!("  ww_group_{axis} = 0, ++ww_group_{};", axis + 1)]);
            }
        });
    }

    fn call_routine(&mut self, routine: &Routine, function: &str) {
        let mut arguments: Vec<String> = routine
            .parameters
            .iter()
            .map(|parameter| self.names.spelling(parameter.name).to_owned())
            .collect();
        arguments.extend((0..routine.groups.len()).map(|axis| format!("ww_group_{axis}")));
        arguments.extend(has_scratch(routine).then(|| "ww_scratch".to_owned()));
        self.line([function, "(", &arguments.join(", "), ");"]);
    }

    fn whole_call(&mut self, functions: &[Function]) -> Function {
        let program = self.program;
        let name = self.names.function(program.name);
        let declaration = self.text(|printer| {
            printer.put_all(["void ", &name, "("]);
            printer.list(&program.parameters, Printer::parameter);
            printer.close_parameters();
        });
        let body = self.text(|printer| {
            printer.block(|printer| {
                program
                    .temporaries
                    .iter()
                    .for_each(|temporary| printer.allocate_temporary(temporary));
                printer.host_steps(&program.plan, functions);
                for temporary in &program.temporaries {
                    let name = printer.names.spelling(temporary.parameter.name);
                    printer.release(name);
                }
            });
        });
        Function { name, declaration, body }
    }

    fn allocate_temporary(&mut self, temporary: &GlobalTemporary) {
        let (name, ty) = (self.names.spelling(temporary.parameter.name), temporary.parameter.ty);
        let spelled = self.text(|printer| printer.put_type(ty));
        self.allocate(name, &spelled, &temporary.length);
        if let Some(values) = &temporary.initializer {
            let initializers =
                self.text(|printer| printer.initializers(values.dtype, &values.bytes));
            let count = values.bytes.len() / ty.size().unwrap_or(1).max(1);
            self.line([
                self.dialect.table,
                &spelled,
                " ww_values_",
                name,
                "[] = ",
                &initializers,
                ";",
            ]);
            self.line([&format!("for (long ww_at = 0; ww_at < {count}; ++ww_at)")]);
            self.line(["  ", name, "[ww_at] = ww_values_", name, "[ww_at];"]);
        }
    }

    fn allocate(&mut self, name: &str, ty: &str, length: &Expr) {
        let length = length.as_int().map_or_else(
            || Expr::call("max", [length.clone(), Expr::Int(1)]),
            |length| Expr::Int(length.max(1)),
        );
        let length = self.text(|printer| printer.host_value(&length, Scalar::Int64, Unary));
        self.line([ty, " *", name, " = __builtin_malloc(sizeof(", ty, ")*", &length, ");"]);
        self.line(["if (!", name, ")"]);
        self.line(["  __builtin_abort();"]);
    }

    fn release(&mut self, name: &str) {
        self.line(["__builtin_free(", name, ");"]);
    }

    fn host_steps(&mut self, steps: &[HostStep], functions: &[Function]) {
        for step in steps {
            match step {
                HostStep::Launch(position) => {
                    self.launch(&self.program.routines[*position], &functions[*position].name)
                }
                HostStep::Loop { name, first, last, body } => {
                    let [first, last] =
                        [first, last].map(|bound| self.typed(bound, self.program.index_type));
                    let name = self.names.spelling(*name);
                    self.loop_header(name, &first, &last, 1);
                    self.put(" ");
                    self.block(|printer| printer.host_steps(body, functions));
                }
            }
        }
    }

    fn launch(&mut self, routine: &Routine, function: &str) {
        let is_parallel = !routine.groups.is_empty();
        if !has_scratch(routine) {
            return self.all_groups(routine, function, "#pragma omp parallel for");
        }
        if is_parallel {
            self.line(["#pragma omp parallel"]);
        }
        self.indent();
        self.block(|printer| {
            printer.allocate("ww_scratch", "char", &routine.scratch_bytes);
            printer.all_groups(routine, function, "#pragma omp for");
            printer.release("ww_scratch");
        });
    }

    fn all_groups(&mut self, routine: &Routine, function: &str, pragma: &str) {
        let (axes, index) = (routine.groups.len(), Scalar::Int64);
        match axes {
            0 => {}
            1 => self.line([pragma]),
            _ => self.line([pragma, &format!(" collapse({axes})")]),
        }
        for (axis, count) in routine.groups.iter().enumerate().rev() {
            let last = Value::new(
                index,
                Operation::Sum,
                [self.typed(count, index), Value::integer(index, -1)],
            );
            self.loop_header(&format!("ww_group_{axis}"), &Value::integer(index, 0), &last, 1);
            self.put("\n");
            self.depth += 1;
        }
        self.call_routine(routine, function);
        self.depth -= axes;
    }

    /// Prints a size, computed as a `ty`.
    pub fn host_value(&mut self, size: &Expr, ty: Scalar, context: Precedence) {
        let value = self.typed(size, ty);
        self.value(&value, context);
    }

    fn typed(&mut self, size: &Expr, ty: Scalar) -> Value {
        let mut args: Vec<Value> = size.args().iter().map(|arg| self.typed(arg, ty)).collect();
        let (result, op) = match (size.op(), size.as_variable()) {
            _ if let Some(number) = size.as_int() => return Value::integer(ty, number),
            (_, Some(name)) => {
                let declared = self
                    .declared
                    .get(&name)
                    .map_or(self.program.index_type.into(), |&(declared, _)| declared);
                return Value::variable(declared, name).converted(ty.into());
            }
            (Some(Op::Sum), _) => (ty.into(), Operation::Sum),
            (Some(Op::Product), _) => (ty.into(), Operation::Product),
            (Some(Op::Neg), _) => (ty.into(), Operation::Neg),
            (Some(Op::Binary(op)), _) => (ty.into(), Operation::Binary(*op)),
            (Some(Op::If), _) => (ty.into(), Operation::Select),
            (Some(Op::Compare(comparison)), _) => (Type::BOOL, Operation::Compare(*comparison)),
            (Some(Op::And), _) => (Type::BOOL, Operation::And),
            (Some(Op::Or), _) => (Type::BOOL, Operation::Or),
            (Some(Op::Not), _) => (Type::BOOL, Operation::Not),
            (Some(Op::Call(name)), _)
                if let Some(which @ (Builtin::Min | Builtin::Max)) = Builtin::from_name(name) =>
            {
                let extreme =
                    args.drain(..).reduce(|a, b| Value::new(ty, Operation::Call(which), [a, b]));
                return extreme.unwrap_or_else(|| Value::integer(ty, 0));
            }
            _ => {
                self.refuse(Diagnostic::error(format!(
                    "the size `{size}` is not integer arithmetic on the arguments"
                )));
                return Value::integer(ty, 0);
            }
        };
        Value::new(result, op, args)
    }
}
