//! Statements.

use warpwright_ir::typed::{Builtin, Operation, Value};
use warpwright_ir::{Name, Scalar, Scope, Target, Type};
use warpwright_lower::{Loop, LoopHint, Stmt, StoreMode};

use crate::halves::widened;
use crate::printer::Printer;
use crate::value::Precedence::{self, Any};
use crate::value::own_variable;
use crate::vector::lane_of;

impl Printer<'_> {
    pub fn statements(&mut self, body: &[Stmt]) {
        body.iter().for_each(|stmt| self.statement(stmt));
    }

    fn statement(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::Let { name, value } => {
                let spelling = self.names.spelling(*name);
                self.declaring(*name, [value], |printer| printer.define_constant(spelling, value));
            }
            Stmt::Store { place, value, mode } if self.is_in_gang() => {
                self.gang_store(place, value, *mode)
            }
            Stmt::Store { place, value, mode: StoreMode::Atomic } => {
                self.atomic_store(place, value)
            }
            Stmt::Store { place, value, .. } => self.store(place, value),
            Stmt::Call { places, call } => self.call_statement(places, call),
            Stmt::For(nest) => self.for_loop(nest),
            Stmt::If { condition, then, otherwise } => {
                self.indent();
                self.condition(condition, then, otherwise);
            }
            Stmt::Block(body) => {
                self.indent();
                self.block(|printer| printer.statements(body));
            }
            Stmt::Barrier { memory, comment } => {
                self.indent();
                self.put(self.dialect.barriers[usize::from(*memory == Scope::Global)]);
                if !comment.is_empty() {
                    self.put(" ");
                    self.put_comment(comment);
                }
                self.put("\n");
            }
            Stmt::Code { text, uses } => self.users_code(text, uses),
            Stmt::Instruction(instruction) => self.instruction(instruction),
            Stmt::Print { text, values } => self.print(text, values),
            Stmt::Comment(text) => {
                self.indent();
                self.put_comment(text);
                self.put("\n");
            }
        }
    }

    /// Declares a constant of the printer's own, and returns it.
    pub fn bind(&mut self, name: &str, value: &Value) -> Value {
        self.define_constant(name, value);
        own_variable(value.ty, name)
    }

    fn define_constant(&mut self, name: &str, value: &Value) {
        self.indent();
        self.put("const ");
        self.put_type(value.ty);
        self.put_all([" ", name, " = "]);
        self.widened(value, Any);
        self.put(";\n");
    }

    pub fn store(&mut self, place: &Value, value: &Value) {
        match place.op {
            Operation::Aligned => self.store_aligned(&place.args[0], value),
            Operation::Element(image) => self.write_image(image, place, value),
            Operation::Flat(array) if self.is_vector_of_elements(place) => {
                self.store_vector(array, place, value)
            }
            _ => self.assign(place, value),
        }
    }

    pub fn assign(&mut self, place: &Value, value: &Value) {
        self.indent();
        self.value(place, Any);
        self.put(" = ");
        self.widened(value, Any);
        self.put(";\n");
    }

    /// Results after the first come through pointers to private variables, whatever space they go to.
    fn call_statement(&mut self, places: &[Value], call: &Value) {
        let [first, others @ ..] = places else {
            self.indent();
            return self.enclosed("", std::slice::from_ref(call), ";\n");
        };
        if others.is_empty() {
            return self.store(first, call);
        }
        self.indent();
        self.block(|printer| {
            let (mut call, mut results) = (call.clone(), Vec::new());
            for (number, place) in (1..).zip(others) {
                let name = format!("ww_result_{number}");
                results.push(printer.declare_result(place.ty, &name));
                call.args.push(Value::new(
                    Scalar::UInt64,
                    Operation::Symbol(format!("&{name}").into()),
                    [],
                ));
            }
            results.insert(0, printer.bind("ww_result_0", &call));
            places.iter().zip(&results).for_each(|(place, result)| printer.store(place, result));
        });
    }

    fn for_loop(&mut self, nest: &Loop) {
        match nest.hint {
            LoopHint::Unroll(None) => self.line([self.dialect.unroll[1]]),
            LoopHint::Unroll(Some(factor)) => {
                self.line([self.dialect.unroll[0], &factor.to_string()])
            }
            LoopHint::Simd if self.program.target == Target::C => self.line(["#pragma omp simd"]),
            LoopHint::Simd if self.program.target == Target::Ispc && self.gang_loop(nest) => return,
            LoopHint::Simd | LoopHint::Plain => {}
        }
        let name = self.names.spelling(nest.name);
        self.declaring(nest.name, [&nest.first, &nest.last], |printer| {
            printer.loop_header(
                name,
                &nest.first,
                &nest.last,
                itoa::Buffer::new().format(nest.step),
            );
        });
        self.controlled(&nest.body);
    }

    /// `for (…)`, with no line end.
    pub fn loop_header(&mut self, name: &str, first: &Value, last: &Value, step: &str) {
        self.indent();
        self.put("for (");
        self.put_type(first.ty);
        self.put_all([" ", name, " = "]);
        self.widened(first, Any);
        self.put("; ");
        self.loop_condition(name, last);
        self.put_all(if step == "1" {
            ["; ++", name, "", "", ")"]
        } else {
            ["; ", name, " += ", step, ")"]
        });
    }

    pub fn loop_condition(&mut self, name: &str, last: &Value) {
        let end = successor(last);
        self.put_all([name, if end.is_some() { " < " } else { " <= " }]);
        self.widened(end.as_ref().unwrap_or(last), Precedence::Sum);
    }

    /// The body of a loop, or of a condition with no `else`.
    fn controlled(&mut self, body: &[Stmt]) {
        if let [only @ Stmt::Store { .. }] = body {
            self.put("\n");
            self.depth += 1;
            self.statement(only);
            self.depth -= 1;
        } else {
            self.put(" ");
            self.block(|printer| printer.statements(body));
        }
    }

    fn condition(&mut self, condition: &Value, then: &[Stmt], otherwise: &[Stmt]) {
        self.enclosed("if (", std::slice::from_ref(condition), ")");
        if otherwise.is_empty() {
            return self.controlled(then);
        }
        self.put(" ");
        self.braces(|printer| printer.statements(then));
        self.put(" else ");
        match otherwise {
            [Stmt::If { condition, then, otherwise }] => self.condition(condition, then, otherwise),
            _ => self.block(|printer| printer.statements(otherwise)),
        }
    }

    fn users_code(&mut self, text: &str, uses: &[Name]) {
        self.allow_users_text();
        let text = self.names.in_text(text, uses);
        let filled = text.lines().filter(|line| !line.trim().is_empty());
        let margin =
            filled.map(|line| line.len() - line.trim_start_matches(' ').len()).min().unwrap_or(0);
        let mut continues = false;
        for line in text.trim_start_matches('\n').trim_end().lines() {
            // After a backslash the spaces may be part of a string.
            if continues {
                self.put_all([line, "\n"]);
            } else {
                self.line([line.get(margin..).unwrap_or_default()]);
            }
            continues = line.ends_with('\\');
        }
    }

    fn print(&mut self, text: &str, values: &[Value]) {
        let mut numbers = Vec::new();
        values.iter().for_each(|value| push_numbers(value.clone(), &mut numbers));
        self.indent();
        self.put_all([self.dialect.printf, "(\""]);
        self.put_in_format(text);
        let long = if self.program.target == Target::Cuda { "ll" } else { "l" };
        for number in &numbers {
            match number.ty.element() {
                _ if self.program.target == Target::Ispc => self.put(" %"),
                Some(Scalar::Float32 | Scalar::Float64) => self.put(" %g"),
                Some(Scalar::Int64) => self.put_all([" %", long, "d"]),
                Some(Scalar::UInt64) => self.put_all([" %", long, "u"]),
                Some(Scalar::UInt32) => self.put(" %u"),
                _ => self.put(" %d"),
            }
        }
        self.enclosed(if numbers.is_empty() { "\\n\"" } else { "\\n\", " }, &numbers, ");\n");
    }
}

/// Takes `value` apart into real scalars.
fn push_numbers(value: Value, numbers: &mut Vec<Value>) {
    let member = |ty: Type, name: Name| Value::new(ty, Operation::Field(name), [value.clone()]);
    match value.ty {
        Type::Scalar(ty) if ty.is_complex() => {
            numbers.extend(
                ["real", "imag"]
                    .map(|part| member(ty.precision().unwrap_or(ty).into(), part.into())),
            );
        }
        Type::Scalar(_) => numbers.push(widened(&value)),
        Type::Vector(_, lanes) => {
            (0..lanes).for_each(|lane| push_numbers(lane_of(&value, lane), numbers))
        }
        Type::Struct(layout) => layout
            .fields
            .iter()
            .for_each(|field| push_numbers(member(field.ty, field.name), numbers)),
        Type::Opaque(_) => {}
    }
}

/// `last + 1`, if that is no longer than `last`: `n` for `n - 1`.
fn successor(last: &Value) -> Option<Value> {
    let ty = last.ty.as_scalar()?;
    match (&last.op, &last.args[..]) {
        (Operation::Constant(_), _) => {
            let next = last.as_int()?.checked_add(1)?;
            Some(Value::integer(ty, next)).filter(|value| value.as_int() == Some(next))
        }
        (Operation::Sum, [terms @ .., constant]) if !terms.is_empty() => {
            let added = if constant.op == Operation::Neg {
                constant.args[0].as_int()?.checked_neg()?
            } else {
                constant.as_int()?
            };
            let rest = (added < -1).then(|| Value::integer(ty, added + 1));
            let mut terms = (added < 0).then(|| [terms, rest.as_slice()].concat())?;
            Some(if terms.len() == 1 {
                terms.swap_remove(0)
            } else {
                Value::new(ty, Operation::Sum, terms)
            })
        }
        (Operation::Call(Builtin::Min), bounds) => Some(Value::new(
            ty,
            last.op.clone(),
            bounds.iter().map(successor).collect::<Option<Vec<_>>>()?,
        )),
        _ => None,
    }
}
