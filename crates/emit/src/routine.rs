//! A routine as a function.

use warpwright_ir::{Expr, Linkage, Scalar, Target};
use warpwright_lower::{HostStep, Routine};

use crate::printer::Printer;
use crate::{Form, Function};

impl Printer<'_> {
    pub fn routine(&mut self, routine: &Routine) -> Function {
        let is_launched =
            self.is_on_cpu() && self.form == Form::Standalone && !self.is_one_function();
        let name = self.names.function(if is_launched {
            format!("{}_inner", routine.name).into()
        } else {
            routine.name
        });
        let declaration = self.text(|printer| {
            printer.out.reserve(256);
            printer.qualifiers(routine);
            printer.put_all([&name, "("]);
            let mut line_start = printer.out.rfind('\n').unwrap_or(0);
            printer.list(&routine.parameters, |printer, parameter| {
                printer.wrapping(&mut line_start, |printer| match parameter.array {
                    // A load through a restricted pointer may be moved ahead of the wait.
                    Some(_) if routine.starts_early() => {
                        printer.parameter_type(parameter);
                        printer.put_name(parameter.name);
                    }
                    _ => printer.parameter(parameter),
                })
            });
            if printer.is_on_cpu() && !printer.is_task() {
                printer.group_parameters(routine);
            }
            printer.tile_map_parameters(routine);
            printer.close_parameters();
        });
        let body = self.text(|printer| {
            printer.out.reserve(1024);
            printer.block(|printer| {
                if printer.is_task() { printer.task_body(routine) } else { printer.body(routine) }
            });
        });
        Function { name, declaration, body }
    }

    pub fn is_on_cpu(&self) -> bool {
        matches!(self.program.target, Target::C | Target::Ispc)
    }

    /// Whether routines are ISPC tasks, which find their own group and working memory.
    pub fn is_task(&self) -> bool {
        self.program.target == Target::Ispc && self.form == Form::Standalone
    }

    /// Whether the only routine does all of a call, so that the host has nothing to add.
    pub fn is_one_function(&self) -> bool {
        let program = self.program;
        let ([routine], [HostStep::Launch(_)]) = (&program.routines[..], &program.plan[..]) else {
            return false;
        };
        program.target == Target::C
            && program.linkage != Linkage::Fortran
            && routine.groups.is_empty()
            && !has_scratch(routine)
            && routine.parameters == program.parameters
    }

    pub fn close_parameters(&mut self) {
        self.put(if self.out.ends_with('(') && self.program.target == Target::C {
            "void)"
        } else {
            ")"
        });
    }

    fn qualifiers(&mut self, routine: &Routine) {
        let lanes: Option<Vec<i64>> = routine
            .lanes
            .iter()
            .map(|length| length.as_int().filter(|&length| length > 0))
            .collect();
        match (self.program.target, lanes) {
            (Target::OpenCl, Some(mut lanes)) => {
                lanes.resize(3, 1);
                self.put("__kernel void __attribute__ ((reqd_work_group_size(");
                self.list(lanes, Printer::put_number);
                self.put("))) ");
            }
            (Target::OpenCl, None) => self.put("__kernel void "),
            (Target::Cuda, lanes) => {
                let is_mangled =
                    self.form == Form::Standalone && self.program.linkage == Linkage::Cpp;
                self.put_all([if is_mangled { "" } else { "extern \"C\" " }, "__global__ void "]);
                if let Some(lanes) = lanes {
                    self.put_all([
                        "__launch_bounds__(",
                        &lanes.into_iter().fold(1, i64::saturating_mul).to_string(),
                        ") ",
                    ]);
                }
            }
            _ if self.is_task() => self.put("task void "),
            _ if self.form == Form::Standalone && self.is_one_function() => self.put("void "),
            _ => self.put("static inline void "),
        }
    }

    /// On the CPU a routine is told its group and its working memory.
    fn group_parameters(&mut self, routine: &Routine) {
        let (index, scratch) = (self.type_text(Scalar::Int64), self.scratch_parameter());
        let groups = (0..routine.groups.len()).map(|axis| format!("{index} ww_group_{axis}"));
        for parameter in groups.chain(has_scratch(routine).then_some(scratch)) {
            self.put_all([if self.out.ends_with('(') { "" } else { ", " }, &parameter]);
        }
    }

    pub fn scratch_parameter(&mut self) -> String {
        format!("{} *{}ww_scratch", self.type_text(Scalar::UInt8), self.dialect.uniform)
    }

    fn task_body(&mut self, routine: &Routine) {
        for axis in 0..routine.groups.len() {
            self.line([&format!("const uniform int64 ww_group_{axis} = taskIndex{axis};")]);
        }
        self.with_scratch(routine, |printer| printer.body(routine));
    }

    fn body(&mut self, routine: &Routine) {
        if has_scratch(routine) && !self.is_on_cpu() {
            let remark = format!("/* Launch with {} bytes. */", routine.scratch_bytes);
            self.line(["extern __shared__ __align__(1024) unsigned char ww_scratch[]; ", &remark]);
        }
        self.declarations(&routine.declarations);
        let start = self.out.len();
        self.put(if routine.declarations.is_empty() { "" } else { "\n" });
        self.statements(&routine.body);
        let partials = self.partials.drain(..).enumerate();
        let partials: String =
            partials.map(|(number, ty)| format!("  {ty} ww_partial_{number};\n")).collect();
        self.out.insert_str(start, &partials);
    }
}

pub(crate) fn has_scratch(routine: &Routine) -> bool {
    routine.scratch_bytes != Expr::Int(0)
}
