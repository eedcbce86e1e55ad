//! The code that calls the routines on a CPU: entry points for the runtime, or one function for a whole call.

use warpwright_ir::typed::{Operation, Value};
use warpwright_ir::{Expr, Linkage, Scalar, Target, Type};
use warpwright_lower::{GlobalTemporary, HostStep, Parameter, Routine};

use crate::printer::Printer;
use crate::routine::has_scratch;
use crate::value::Precedence::Any;
use crate::{Form, Function};

const OCCA_PARAMETERS: &str =
    "const uniform int32 *uniform loopy_dims, uniform int32 o1, uniform int32 o2, uniform int32 o3";

impl Printer<'_> {
    pub fn host(&mut self, functions: &[Function]) -> Vec<Function> {
        let routines = self.program.routines.iter().zip(functions);
        match self.form {
            Form::Loadable => {
                let mut host: Vec<Function> =
                    routines.map(|(routine, it)| self.entry(routine, &it.name)).collect();
                if self.program.gives_address && self.is_one_function() {
                    host.push(address_of(&functions[0].name));
                }
                host
            }
            Form::Standalone if self.is_one_function() => Vec::new(),
            Form::Standalone => vec![self.whole_call(functions)],
        }
    }

    fn exported(&self) -> &'static str {
        if self.program.target == Target::Ispc { "export void " } else { "void " }
    }

    /// Runs a range of groups, numbered with axis 0 fastest.
    fn entry(&mut self, routine: &Routine, function: &str) -> Function {
        let (name, uniform) = (format!("{function}_entry"), self.dialect.uniform);
        let (long, scratch) = (self.type_text(Scalar::Int64), self.scratch_parameter());
        let arguments = format!("void *{uniform}const *{uniform}ww_arguments");
        let declaration = format!(
            "{}{name}({arguments}, {long} ww_first, {long} ww_end, {scratch})",
            self.exported()
        );
        let body = self.text(|printer| {
            printer.block(|printer| {
                for (position, parameter) in routine.parameters.iter().enumerate() {
                    let ty = printer.text(|printer| printer.parameter_type(parameter));
                    let (name, gap) = (
                        printer.names.spelling(parameter.name),
                        if parameter.array.is_some() { uniform } else { " " },
                    );
                    printer.line([
                        &ty,
                        gap,
                        name,
                        " = *((",
                        &ty,
                        gap,
                        "*) ww_arguments[",
                        &position.to_string(),
                        "]);",
                    ]);
                }
                printer.range_of_groups(routine, function);
            });
        });
        Function { name, declaration, body }
    }

    /// Only the first group's number is divided up; the others are counted on from it.
    fn range_of_groups(&mut self, routine: &Routine, function: &str) {
        let Some((_, wrapping)) = routine.groups.split_last() else {
            return self.call_routine(routine, function);
        };
        let (long, mut rest) = (self.type_text(Scalar::Int64), "ww_first".to_owned());
        for (axis, count) in wrapping.iter().enumerate() {
            let count = self.text(|printer| printer.host_value(count, Scalar::Int64, Any));
            self.line([&format!("const {long} ww_groups_{axis} = {count};")]);
            self.line([&format!("{long} ww_group_{axis} = {rest} % ww_groups_{axis};")]);
            rest = format!("{rest} / ww_groups_{axis}");
        }
        self.line([&format!("{long} ww_group_{} = {rest};", wrapping.len())]);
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
        if !self.is_task() {
            arguments.extend((0..routine.groups.len()).map(|axis| format!("ww_group_{axis}")));
            arguments.extend(has_scratch(routine).then(|| "ww_scratch".to_owned()));
        }
        self.line([function, "(", &arguments.join(", "), ");"]);
    }

    fn whole_call(&mut self, functions: &[Function]) -> Function {
        let program = self.program;
        let for_fortran = program.linkage == Linkage::Fortran;
        let name = self.names.function(if for_fortran {
            format!("{}_", program.name).into()
        } else {
            program.name
        });
        let declaration = self.text(|printer| {
            printer.put_all([printer.exported(), &name, "("]);
            if printer.is_task() && program.linkage == Linkage::Occa {
                printer.put(OCCA_PARAMETERS);
                program.parameters.iter().for_each(|parameter| printer.occa_parameter(parameter));
            } else if for_fortran {
                printer.list(&program.parameters, Printer::fortran_parameter);
            } else {
                printer.list(&program.parameters, Printer::parameter);
            }
            printer.close_parameters();
        });
        let body = self.text(|printer| {
            printer.block(|printer| {
                if for_fortran {
                    printer.load_values();
                }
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

    /// Fortran passes the address of each value.
    fn fortran_parameter(&mut self, parameter: &Parameter) {
        if parameter.array.is_some() {
            return self.parameter(parameter);
        }
        self.put_type(parameter.ty);
        self.put(" const *ww_address_of_");
        self.put_name(parameter.name);
    }

    fn load_values(&mut self) {
        for value in self.program.parameters.iter().filter(|parameter| parameter.array.is_none()) {
            self.indent();
            self.parameter(value);
            let name = self.names.spelling(value.name);
            self.put_all([" = *ww_address_of_", name, ";\n"]);
        }
    }

    /// OCCA passes scalars by reference.
    fn occa_parameter(&mut self, parameter: &Parameter) {
        self.put(", ");
        if parameter.array.is_some() {
            return self.parameter(parameter);
        }
        self.put("const ");
        self.parameter_type(parameter);
        self.put(" &");
        self.put_name(parameter.name);
    }

    fn allocate_temporary(&mut self, temporary: &GlobalTemporary) {
        let (name, ty) = (self.names.spelling(temporary.parameter.name), temporary.parameter.ty);
        self.allocate(name, ty, &temporary.length);
        if let Some(values) = &temporary.initializer {
            let initializers =
                self.text(|printer| printer.initializers(values.dtype, &values.bytes));
            let (count, ty, long) = (
                values.shape.iter().product::<usize>(),
                self.type_text(ty),
                self.type_text(Scalar::Int64),
            );
            self.line([self.dialect.table, &ty, " ww_values_", name, "[] = ", &initializers, ";"]);
            self.line([&format!("for ({long} ww_at = 0; ww_at < {count}; ++ww_at)")]);
            self.line(["  ", name, "[ww_at] = ww_values_", name, "[ww_at];"]);
        }
    }

    fn allocate(&mut self, name: &str, ty: Type, length: &Expr) {
        let (ty, length) = (self.type_text(ty), self.at_least(length, 1));
        if self.is_task() {
            return self.line([
                &ty,
                " *uniform ",
                name,
                " = uniform new ",
                &ty,
                "[",
                &length,
                "];",
            ]);
        }
        self.line([&ty, " *", name, " = __builtin_malloc(sizeof(", &ty, ")*", &length, ");"]);
        self.line(["if (!", name, ")"]);
        self.line(["  __builtin_abort();"]);
    }

    fn release(&mut self, name: &str) {
        self.line(if self.is_task() {
            ["delete[] ", name, ";"]
        } else {
            ["__builtin_free(", name, ");"]
        });
    }

    /// Prints code that has the routine's working memory, if it needs any.
    pub fn with_scratch(&mut self, routine: &Routine, print: impl FnOnce(&mut Self)) {
        if !has_scratch(routine) {
            return print(self);
        }
        self.allocate("ww_scratch", Scalar::UInt8.into(), &routine.scratch_bytes);
        print(self);
        self.release("ww_scratch");
    }

    fn host_steps(&mut self, steps: &[HostStep], functions: &[Function]) {
        for step in steps {
            match step {
                HostStep::Launch(position) => {
                    let launch = if self.is_task() {
                        Printer::launch_tasks
                    } else {
                        Printer::launch_threads
                    };
                    launch(self, &self.program.routines[*position], &functions[*position].name);
                }
                HostStep::Loop { name, first, last, body } => {
                    let [first, last] =
                        [first, last].map(|bound| self.typed(bound, self.program.index_type));
                    let name = self.names.spelling(*name);
                    self.loop_header(name, &first, &last, "1");
                    self.put(" ");
                    self.block(|printer| printer.host_steps(body, functions));
                }
            }
        }
    }

    fn launch_tasks(&mut self, routine: &Routine, function: &str) {
        let counts: Vec<String> =
            routine.groups.iter().map(|count| self.at_least(count, 0)).collect();
        let counts = if counts.is_empty() { "1".to_owned() } else { counts.join(", ") };
        self.call_routine(routine, &format!("launch[{counts}] {function}"));
        self.line(["sync;"]);
    }

    fn launch_threads(&mut self, routine: &Routine, function: &str) {
        if !has_scratch(routine) {
            return self.all_groups(routine, function, "#pragma omp parallel for");
        }
        if !routine.groups.is_empty() {
            self.line(["#pragma omp parallel"]);
        }
        self.indent();
        self.block(|printer| {
            printer.with_scratch(routine, |printer| {
                printer.all_groups(routine, function, "#pragma omp for")
            })
        });
    }

    fn all_groups(&mut self, routine: &Routine, function: &str, pragma: &str) {
        let (axes, long) = (routine.groups.len(), Scalar::Int64);
        match axes {
            0 => {}
            1 => self.line([pragma]),
            _ => self.line([pragma, &format!(" collapse({axes})")]),
        }
        for (axis, count) in routine.groups.iter().enumerate().rev() {
            let last = Value::new(
                long,
                Operation::Sum,
                [self.typed(count, long), Value::integer(long, -1)],
            );
            self.loop_header(&format!("ww_group_{axis}"), &Value::integer(long, 0), &last, "1");
            self.put("\n");
            self.depth += 1;
        }
        self.call_routine(routine, function);
        self.depth -= axes;
    }
}

/// A function that returns the address of the routine `function`.
fn address_of(function: &str) -> Function {
    let name = format!("{function}_address");
    let (declaration, body) =
        (format!("void *{name}(void)"), format!("{{\n  return {function};\n}}\n"));
    Function { name, declaration, body }
}
