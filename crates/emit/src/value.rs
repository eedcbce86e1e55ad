//! Expressions, with the parentheses and casts that C needs and no others.

use warpwright_ir::typed::{Builtin, Operation, Value};
use warpwright_ir::{
    BinaryOp, Comparison, Constant, Diagnostic, ErrorKind, Name, Scalar, Target, Type,
};

use crate::dialect::Vectors;
use crate::halves::widened;
use crate::literal::is_negative;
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

use Precedence::{Any, Atom, Bits, Logic, Product, Sum, Unary};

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
    fn widens(&self, value: &Value) -> bool {
        value.ty == Scalar::Int64.into()
            && match value.op {
                Operation::Convert => value.args[0].ty == Scalar::Int32.into(),
                _ => value.as_int().is_some_and(|number| i32::try_from(number).is_ok()),
            }
    }

    /// Prints the first of `operands`, which must show their type unless the second does.
    fn first_operand(&mut self, operands: &[Value], context: Precedence) {
        let shows_type = |second: &Value| {
            !self.widens(if second.op == Operation::Neg { &second.args[0] } else { second })
        };
        match operands {
            [first, second, ..] if self.widens(first) && shows_type(second) => {
                self.widened(first, context)
            }
            _ => self.value(&operands[0], context),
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

    /// `levels` are the operator's own precedence and the one that its operands need.
    fn infix(
        &mut self,
        operands: &[Value],
        symbol: &str,
        levels: [Precedence; 2],
        context: Precedence,
    ) {
        self.grouped(levels[0], context, |printer| {
            match levels[0] {
                Product => printer.first_operand(operands, Product),
                _ => printer.value(&operands[0], levels[1]),
            }
            for operand in &operands[1..] {
                printer.put(symbol);
                printer.widened(operand, levels[1]);
            }
        });
    }

    fn prefix(&mut self, symbol: &str, operand: &Value, context: Precedence) {
        let repeats_sign =
            operand.op == Operation::Neg || operand.as_constant().is_some_and(is_negative);
        // ISPC takes no cast after an operator.
        let is_set_apart = repeats_sign || self.program.target == Target::Ispc;
        self.grouped(Unary, context, |printer| {
            printer.put(symbol);
            printer.value(operand, if is_set_apart { Atom } else { Unary });
        });
    }

    /// Whether C's operator gives the right value for this arithmetic.
    fn has_operator(&self, value: &Value) -> bool {
        let Some(ty) = value.ty.element().filter(|_| self.has_operators(value.ty)) else {
            return false;
        };
        let right = || shared_integer(&value.args[1]);
        match value.op {
            Operation::IntegerPower(_) => matches!(value.args[0].op, Operation::Variable(_)),
            Operation::Binary(BinaryOp::Power) => false,
            Operation::Binary(BinaryOp::FloorDivide | BinaryOp::Remainder) => {
                ty.is_unsigned() && right() > Some(0)
            }
            Operation::Binary(BinaryOp::ShiftLeft | BinaryOp::ShiftRight) => {
                right().is_some_and(|count| (0..8 * ty.size() as i64).contains(&count))
            }
            // The unused lane of three would divide by zero.
            Operation::TruncatedDivide | Operation::TruncatedRemainder => {
                value.ty.as_scalar().is_some()
            }
            _ => true,
        }
    }

    pub fn has_operators(&self, ty: Type) -> bool {
        (ty.as_scalar().is_some() || self.vectors(ty) != Vectors::Structs)
            && !ty.element().is_some_and(|lane| lane.is_complex() || lane.is_half())
    }

    fn operator(&mut self, value: &Value, context: Precedence) {
        let args = &value.args[..];
        let (symbol, level) = match value.op {
            Operation::Sum => return self.grouped(Sum, context, |printer| printer.sum(args)),
            Operation::Neg => return self.prefix("-", &args[0], context),
            Operation::BitNot => return self.prefix("~", &args[0], context),
            Operation::IntegerPower(factors) => {
                return self.infix(
                    &vec![args[0].clone(); factors.into()],
                    "*",
                    [Product, Unary],
                    context,
                );
            }
            Operation::Product => ("*", Product),
            Operation::Binary(BinaryOp::Remainder) | Operation::TruncatedRemainder => {
                (" % ", Product)
            }
            Operation::Binary(BinaryOp::ShiftLeft) => (" << ", Bits),
            Operation::Binary(BinaryOp::ShiftRight) => (" >> ", Bits),
            Operation::Binary(BinaryOp::BitAnd) => (" & ", Bits),
            Operation::Binary(BinaryOp::BitOr) => (" | ", Bits),
            Operation::Binary(BinaryOp::BitXor) => (" ^ ", Bits),
            _ => (" / ", Product),
        };
        self.infix(args, symbol, [level, Unary], context);
    }

    fn sum(&mut self, terms: &[Value]) {
        self.first_operand(terms, Sum);
        for term in &terms[1..] {
            let leading = if term.op == Operation::Product { &term.args[0] } else { term };
            let magnitude = magnitude_of_negative(leading);
            self.put(if term.op == Operation::Neg || magnitude.is_some() { " - " } else { " + " });
            match (&term.op, magnitude) {
                (Operation::Neg, _) => self.widened(&term.args[0], Product),
                (Operation::Product, Some(magnitude)) => {
                    self.infix(
                        &[&[magnitude], &term.args[1..]].concat(),
                        "*",
                        [Product, Unary],
                        Product,
                    );
                }
                (_, magnitude) => self.widened(magnitude.as_ref().unwrap_or(term), Product),
            }
        }
    }

    fn comparison(&mut self, comparison: Comparison, args: &[Value], context: Precedence) {
        if args[0].ty.as_scalar().is_some_and(Scalar::is_half) {
            return self.comparison(comparison, &[widened(&args[0]), widened(&args[1])], context);
        }
        if let Some(ty) = args[0].ty.as_scalar().filter(|ty| ty.is_complex()) {
            let is_equal = comparison == Comparison::Equal;
            return self.grouped(if is_equal { Atom } else { Unary }, context, |printer| {
                printer.put(if is_equal { "" } else { "!" });
                printer.put_function("equal", ty);
                printer.enclosed("(", args, ")");
            });
        }
        self.grouped(Precedence::Comparison, context, |printer| {
            printer.widened(&args[0], Sum);
            printer.put_all([" ", comparison.symbol(), " "]);
            printer.widened(&args[1], Sum);
        });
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

/// A floor division or remainder by a power of two, as a shift or a mask.
fn as_bit_operation(value: &Value) -> Option<Value> {
    let ty = value.ty.element().filter(|ty| ty.is_integer() && !ty.is_unsigned())?;
    let divisor = u64::try_from(shared_integer(&value.args[1])?)
        .ok()
        .filter(|divisor| divisor.is_power_of_two())?;
    let (op, operand) = match value.op {
        Operation::Binary(BinaryOp::FloorDivide) => (BinaryOp::ShiftRight, divisor.ilog2().into()),
        Operation::Binary(BinaryOp::Remainder) => (BinaryOp::BitAnd, divisor as i64 - 1),
        _ => return None,
    };
    Some(Value::new(
        value.ty,
        Operation::Binary(op),
        [value.args[0].clone(), Value::integer(ty, operand).converted(value.ty)],
    ))
}

/// The constant integer that `value` is, or that fills each of its lanes.
fn shared_integer(value: &Value) -> Option<i64> {
    match (value.ty, &value.op) {
        (Type::Vector(..), Operation::Convert) => value.args[0].as_int(),
        _ => value.as_int(),
    }
}

/// `c`, if `value` is the constant `-c` and `c` has the same type.
fn magnitude_of_negative(value: &Value) -> Option<Value> {
    let (ty, number) =
        (value.ty.as_scalar()?, value.as_constant().filter(|&number| is_negative(number))?);
    let magnitude = match number {
        Constant::Int(n) => Constant::Int(n.checked_neg()?),
        _ => Constant::from(-number.as_complex().0),
    };
    (magnitude.convert(ty) == magnitude).then(|| Value::constant(ty, magnitude))
}
