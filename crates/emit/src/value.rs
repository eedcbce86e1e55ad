//! Expressions, with the parentheses and casts that C needs and no others.

use warpwright_ir::typed::{Builtin, Operation, Value};
use warpwright_ir::{Comparison, Constant, Diagnostic, ErrorKind, Name, Scalar, Target, Type};

use crate::dialect::Vectors;
use crate::operators::as_bit_operation;
use crate::printer::Printer;

/// How tightly an expression binds. Bit operators share a level, so they are always set apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Precedence {
    Any,
    Logic,
    Bits,
    Comparison,
    Sum,
    Product,
    Unary,
    Atom,
}

use Precedence::{Any, Atom, Logic, Unary};

impl Printer<'_> {
    /// Prints `value` in a place that needs it to bind at least as tightly as `context`.
    pub fn value(&mut self, value: &Value, context: Precedence) {
        self.note_type(value.ty);
        let args = &value.args[..];
        match &value.op {
            Operation::Variable(name) => self.put_name(*name),
            Operation::Constant(number) => match value.ty {
                Type::Vector(lane, _) => {
                    self.value(&Value::constant(lane, *number).converted(value.ty), context)
                }
                ty => self.constant(ty.element().unwrap_or(Scalar::Int32), *number, context),
            },
            Operation::Flat(name) if self.is_vector_of_elements(value) => {
                self.load_vector(*name, value, context)
            }
            Operation::Flat(name) => {
                self.put_name(*name);
                self.put("[");
                self.widened(&args[0], Any);
                self.put("]");
            }
            Operation::Aligned if value.ty.as_scalar().is_some() => {
                self.grouped(Unary, context, |printer| printer.load_bits(value.ty, &args[0]))
            }
            Operation::Aligned => self.load_aligned(&args[0]),
            Operation::Address => self.grouped(Unary, context, |printer| {
                printer.put_cast(value.ty);
                printer.put("(size_t) &");
                printer.value(&args[0], Unary);
            }),
            Operation::Element(name) => self.read_image(*name, value),
            Operation::Symbol(text) if text.contains("ww_") => self.put(text),
            Operation::Symbol(text) => {
                self.allow_users_text();
                let is_word = text.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
                self.grouped(if is_word { Atom } else { Any }, context, |printer| {
                    printer.put(text)
                });
            }
            Operation::Field(name) if self.hides_members(&args[0]) => {
                let label = self.names.spelling(*name);
                self.member_by_call(label, value);
            }
            Operation::Lane(lane) if self.hides_members(&args[0]) => {
                self.member_by_call(&format!("s{lane:x}"), value)
            }
            Operation::Field(name) => {
                self.value(&args[0], Atom);
                self.put(".");
                self.put_name(*name);
            }
            Operation::Lane(lane) => self.lane(&args[0], *lane),
            Operation::Vector => self.vector(value, context),
            Operation::Convert => self.conversion(value, context),
            Operation::Select if args[0].ty != Type::BOOL => self.select_lanes(value),
            Operation::Select => self.grouped(Any, context, |printer| {
                printer.value(&args[0], Logic);
                for (mark, arm, context) in [(" ? ", &args[1], Logic), (" : ", &args[2], Any)] {
                    printer.put(mark);
                    // To gcc, the result of arithmetic lacks the attributes of our vector types.
                    if printer.vectors(value.ty) == Vectors::Extension {
                        let ty = printer.type_text(value.ty);
                        printer.put_all(["(", &ty, ") "]);
                        printer.value(arm, Unary);
                    } else {
                        printer.value(arm, context);
                    }
                }
            }),
            Operation::And | Operation::Or if args.is_empty() => {
                self.put_number(u8::from(value.op == Operation::And))
            }
            Operation::And => self.infix(args, " && ", [Logic, Precedence::Comparison], context),
            Operation::Or => self.infix(args, " || ", [Logic, Precedence::Comparison], context),
            Operation::Not => self.prefix("!", &args[0], context),
            Operation::Compare(_) if value.ty != Type::BOOL && args[0].ty.as_scalar().is_some() => {
                self.lanes_before(value)
            }
            Operation::Compare(comparison) => self.comparison(*comparison, args, context),
            Operation::Foreign(function) => self.foreign_call(&function.name_in_target, value),
            Operation::GroupId(axis) => {
                self.hardware_id(&self.dialect.group_ids, *axis, value.ty, context)
            }
            Operation::LaneId(axis) => {
                self.hardware_id(&self.dialect.lane_ids, *axis, value.ty, context)
            }
            Operation::Reduce(_) => self.refuse(Diagnostic::bug("a reduction was not lowered")),
            Operation::Call(builtin) => self.builtin(*builtin, value, context),
            Operation::Sum | Operation::Product if args.len() > self.longest_chain(value.ty) => {
                self.in_pieces(value)
            }
            Operation::Sum | Operation::Product | Operation::Neg
                if self.is_interleaved(value.ty) =>
            {
                self.complex_arithmetic(value, context)
            }
            Operation::Binary(_) if let Some(bits) = as_bit_operation(value) => {
                self.value(&bits, context)
            }
            _ if !self.has_operator(value) => self.call(value),
            // C computes with narrow integers as `int`s.
            _ if value.ty.as_scalar().is_some_and(|ty| ty.is_integer() && ty.size() < 4) => self
                .grouped(Unary, context, |printer| {
                    printer.put_cast(value.ty);
                    printer.operator(value, Unary);
                }),
            _ => self.operator(value, context),
        }
    }

    /// Whether a member or a lane of `whole` has to be taken in a function. ISPC takes them only from variables.
    fn hides_members(&self, whole: &Value) -> bool {
        let is_stored = whole.accessed_name().is_some() || matches!(whole.op, Operation::Symbol(_));
        self.program.target == Target::Ispc && !is_stored
    }

    fn member_by_call(&mut self, label: &str, member: &Value) {
        let (label, whole) = (Name::from(format!("get_{label}")).as_str(), member.args[0].ty);
        self.put_derived(label, whole, &[whole], |operands| {
            Value::new(member.ty, member.op.clone(), operands)
        });
        self.enclosed("(", &member.args, ")");
    }

    /// Prints `value` in a place that converts it to its type, so that widening needs no cast or suffix.
    pub fn widened(&mut self, value: &Value, context: Precedence) {
        match value.as_int() {
            _ if !self.widens(value) => self.value(value, context),
            Some(number) => self.constant(Scalar::Int32, Constant::Int(number), context),
            None => self.value(&value.args[0], context),
        }
    }

    /// Whether `value` is an `int32` made into an `int64`.
    #[inline]
    pub fn widens(&self, value: &Value) -> bool {
        value.ty == Scalar::Int64.into()
            && match value.op {
                Operation::Convert => value.args[0].ty == Scalar::Int32.into(),
                _ => value.as_int().is_some_and(|number| i32::try_from(number).is_ok()),
            }
    }

    #[inline]
    pub fn grouped(&mut self, own: Precedence, context: Precedence, print: impl FnOnce(&mut Self)) {
        if own >= context {
            return print(self);
        }
        self.put("(");
        print(self);
        self.put(")");
    }

    pub fn enclosed(&mut self, open: &str, values: &[Value], close: &str) {
        self.put(open);
        self.list(values, |printer, value| printer.value(value, Any));
        self.put(close);
    }

    fn conversion(&mut self, value: &Value, context: Precedence) {
        let operand = &value.args[0];
        let (Type::Scalar(from), Type::Scalar(to)) = (operand.ty, value.ty) else {
            return self.convert_to_vector(value, context);
        };
        let real = |ty: Scalar| ty.precision().unwrap_or(ty);
        if to == Scalar::Bool {
            self.comparison(
                Comparison::NotEqual,
                &[operand.clone(), Value::integer(from, 0)],
                context,
            );
        } else if from.is_half() || to.is_half() {
            self.convert_half(operand, from, to, context);
        } else if from.is_complex() && to.is_complex() {
            self.put_conversion_between_complex(from, to);
            self.enclosed("(", &value.args, ")");
        } else if from.is_complex() {
            self.value(
                &Value::new(real(from), Operation::Call(Builtin::Real), [operand.clone()])
                    .converted(value.ty),
                context,
            );
        } else if to.is_complex() {
            self.put_function("make", to);
            self.enclosed(
                "(",
                &[operand.clone().converted(real(to).into()), Value::integer(real(to), 0)],
                ")",
            );
        } else {
            self.grouped(Unary, context, |printer| {
                printer.put_cast(value.ty);
                printer.value(operand, Unary);
            });
        }
    }

    fn builtin(&mut self, builtin: Builtin, value: &Value, context: Precedence) {
        let Some(ty) = value.args.last().and_then(|last| last.ty.as_scalar()) else {
            return self.call(value);
        };
        match builtin {
            Builtin::Real | Builtin::Imag if ty.is_complex() => {
                let part = Operation::Field(builtin.name().into());
                self.value(&Value::new(value.ty, part, &value.args[..]), context);
            }
            Builtin::Real | Builtin::Conj if !ty.is_complex() => {
                self.value(&value.args[0], context)
            }
            Builtin::MakeComplex => {
                self.put_function("make", ty.promote(Scalar::Complex64));
                self.enclosed("(", &value.args, ")");
            }
            Builtin::Abs if ty.is_unsigned() => self.value(&value.args[0], context),
            Builtin::Imag => self.value(&Value::integer(ty, 0), context),
            _ => self.call(value),
        }
    }

    fn hardware_id(&mut self, spellings: &[&str; 3], axis: u8, ty: Type, context: Precedence) {
        let Some(spelling) = spellings.get(usize::from(axis)) else {
            let message = format!(
                "{} has three axes of groups and of lanes, so there is no axis {axis}",
                self.program.target
            );
            return self.refuse(
                Diagnostic::new(ErrorKind::Limit, message)
                    .help("merge two loops with `join_inames`"),
            );
        };
        if self.is_on_cpu() {
            return self.put(spelling);
        }
        self.grouped(Unary, context, |printer| {
            printer.put_cast(ty);
            printer.put(spelling);
        });
    }
}

/// A variable that the printer declares itself. Its text has a name that starts with `ww_`.
pub(crate) fn own_variable(ty: Type, name: &str) -> Value {
    Value::new(ty, Operation::Symbol(Name::new(name)), [])
}
