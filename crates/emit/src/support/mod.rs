//! Calls of the functions that stand in for missing operators, and their definitions.
//!
//! Most are written once, as templates, in the text files beside this one. A template starts with
//! `//# name kinds`, where the kinds are `s`igned, `u`nsigned, `f`loat, `c`omplex, `h` for
//! `float16` and `b` for `bfloat16`. In its text:
//!
//! | | |
//! |---|---|
//! | `$T`, `$R`, `$U` | the type; that of a complex number's parts, or of a widened half; an unsigned type as wide as `$T` and `int` |
//! | `$I`, `$B`, `$F` | `int`; the number of bits; the suffix of float literals |
//! | `$P`, `$D`, `$C64`, `$C128` | the type without `uniform` or `varying`; `float64`; the two complex types |
//! | `$INFINITY`, `$NAN` | those constants |
//! | `$name`, `$.name` | the function `name` on `$T`, and on `$R` |

use warpwright_ir::typed::{Builtin, Operation, Value};
use warpwright_ir::{BinaryOp, Diagnostic, Name, Scalar, Target, Type};

use crate::dialect::is_from_c;
use crate::printer::Printer;
use crate::value::Precedence;

const COMMON: [&str; 4] = [
    include_str!("real.txt"),
    include_str!("halves.txt"),
    include_str!("complex.txt"),
    include_str!("bessel.txt"),
];

impl Printer<'_> {
    /// Prints arithmetic or a built-in function as a call.
    pub fn call_for(&mut self, value: &Value) {
        match value.op {
            Operation::Sum | Operation::Product => return self.nested_calls(value),
            Operation::IntegerPower(factors) => {
                let label = if factors == 2 {
                    "square"
                } else {
                    Name::from(format!("power{factors}")).as_str()
                };
                let product = |base: &[Value]| {
                    Value::new(value.ty, Operation::Product, vec![base[0].clone(); factors.into()])
                };
                self.put_derived(label, value.ty, &[value.ty], product);
            }
            _ => self.put_function_for(&value.op, value.ty, &value.args),
        }
        // Only C has no overloads, which the operands' types would choose among.
        let print =
            if self.program.target == Target::C { Printer::widened } else { Printer::value };
        self.put("(");
        self.list(&value.args, |printer, operand| print(printer, operand, Precedence::Any));
        self.put(")");
    }

    /// `add(add(a, b), c)`
    fn nested_calls(&mut self, chain: &Value) {
        for _ in 1..chain.args.len() {
            self.put_function_for(&chain.op, chain.ty, &chain.args[..2]);
            self.put("(");
        }
        for (position, operand) in chain.args.iter().enumerate() {
            self.put(if position == 0 { "" } else { ", " });
            self.value(operand, Precedence::Any);
            self.put(if position == 0 { "" } else { ")" });
        }
    }

    fn put_function_for(&mut self, op: &Operation, result: Type, args: &[Value]) {
        let operand = args.last().map_or(result, |last| last.ty);
        let label = label(op, operand.element().is_some_and(Scalar::is_float));
        match operand {
            Type::Scalar(half) if half.is_half() => {
                self.put_half_function(label, half, op, result, args)
            }
            Type::Scalar(scalar) => self.put_function(label, scalar),
            _ => self.put_vector_function(label, op, result, args),
        }
    }

    /// Prints the name of the function `label` on `ty`: the target's, or else one from a template.
    pub fn put_function(&mut self, label: &'static str, ty: Scalar) {
        if let Some((prefix, single)) = (self.dialect.function)(label, ty) {
            return self.put_all([prefix, label, if ty == Scalar::Float32 { single } else { "" }]);
        }
        if self.program.target == Target::Ispc && is_from_c(label, ty) {
            return self.put_function_from_c(label, ty);
        }
        self.define_from_template(label, ty);
        self.put_helper_name(label, ty.into());
    }

    pub fn define_from_template(&mut self, label: &'static str, ty: Scalar) {
        self.define(label, ty.into(), |printer| {
            match [printer.dialect.templates]
                .into_iter()
                .chain(COMMON)
                .find_map(|file| find_template(file, label, ty))
            {
                Some(template) => printer.expand(template, ty),
                None => printer.refuse(Diagnostic::bug(format_args!(
                    "there is no function `{label}` on {ty}"
                ))),
            }
        });
    }

    pub fn put_conversion_between_complex(&mut self, from: Scalar, to: Scalar) {
        self.put_function(if from < to { "widen" } else { "narrow" }, to);
    }

    /// Prints the name of a function whose result is `body` of its parameters.
    pub fn put_derived(
        &mut self,
        label: &'static str,
        ty: Type,
        parameters: &[Type],
        body: impl FnOnce(&[Value]) -> Value,
    ) {
        self.define(label, ty, |printer| {
            let names = ["ww_a", "ww_b", "ww_c"];
            let operands: Vec<Value> = parameters
                .iter()
                .zip(names)
                .map(|(&ty, name)| crate::value::own_variable(ty, name))
                .collect();
            let result = body(&operands);
            printer.put(printer.dialect.inline);
            printer.put_type(result.ty);
            printer.put(" ");
            printer.put_helper_name(label, ty);
            printer.put("(");
            printer.list(parameters.iter().zip(names), |printer, (&ty, name)| {
                printer.put_type(ty);
                printer.put_all([" ", name]);
            });
            printer.put(")\n{\n");
            printer.enclosed("  return ", &[result], ";\n}\n");
        });
        self.put_helper_name(label, ty);
    }

    pub fn put_helper_name(&mut self, label: &str, ty: Type) {
        self.put_all(["ww_", label, "_"]);
        self.put_type_suffix(ty);
        self.put(if self.gang.is_varying { "_varying" } else { "" });
    }

    fn expand(&mut self, template: &'static str, ty: Scalar) {
        let real = ty.precision().unwrap_or(ty).widened();
        let mut pieces = template.split('$');
        self.put_all([self.dialect.inline, pieces.next().unwrap_or_default()]);
        for piece in pieces {
            let (on, piece) = piece.strip_prefix('.').map_or((ty, piece), |rest| (real, rest));
            let end = piece.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
            let (word, rest) = piece.split_at(end.unwrap_or(piece.len()));
            match word {
                "T" => self.put_type(ty.into()),
                "P" => self.put_type_name(ty.into()),
                "R" => self.put_type(real.into()),
                "U" => self
                    .put_type(if ty.size() == 8 { Scalar::UInt64 } else { Scalar::UInt32 }.into()),
                "I" => self.put_type(Scalar::Int32.into()),
                "D" => self.put_type(Scalar::Float64.into()),
                "C64" => self.put_type(Scalar::Complex64.into()),
                "C128" => self.put_type(Scalar::Complex128.into()),
                "B" => self.put_number(8 * ty.size()),
                "F" => self.put(self.suffix(real)),
                "INFINITY" => self.float(real, f64::INFINITY),
                "NAN" => self.float(real, f64::NAN),
                function => self.put_function(function, on),
            }
            self.put(rest);
        }
        self.put("\n");
    }
}

fn find_template(file: &'static str, label: &str, ty: Scalar) -> Option<&'static str> {
    let kind = match ty {
        Scalar::Float16 => 'h',
        Scalar::BFloat16 => 'b',
        _ if ty.is_complex() => 'c',
        _ if ty.is_float() => 'f',
        _ if ty.is_unsigned() || ty == Scalar::Bool => 'u',
        _ => 's',
    };
    file.split("//#").skip(1).find_map(|section| {
        let (kinds, text) =
            section.strip_prefix(' ')?.strip_prefix(label)?.strip_prefix(' ')?.split_once('\n')?;
        kinds.contains(kind).then(|| text.trim_end_matches('\n'))
    })
}

/// Our name for the function that does `op`.
fn label(op: &Operation, on_real_floats: bool) -> &'static str {
    match op {
        Operation::Sum => "add",
        Operation::Product => "multiply",
        Operation::Neg => "negate",
        Operation::BitNot => "invert",
        Operation::TruncatedDivide | Operation::Binary(BinaryOp::Divide) => "divide",
        Operation::TruncatedRemainder => "rem",
        Operation::Binary(BinaryOp::FloorDivide) => "floor_div",
        Operation::Binary(BinaryOp::Remainder) => "mod",
        Operation::Binary(BinaryOp::Power) | Operation::Call(Builtin::Pow) => "pow",
        Operation::Binary(BinaryOp::ShiftLeft) => "shift_left",
        Operation::Binary(BinaryOp::ShiftRight) => "shift_right",
        Operation::Binary(BinaryOp::BitAnd) => "and",
        Operation::Binary(BinaryOp::BitOr) => "or",
        Operation::Binary(BinaryOp::BitXor) => "xor",
        Operation::Call(Builtin::Abs) if on_real_floats => "fabs",
        Operation::Call(Builtin::ShuffleXor) => "shuffle",
        Operation::Call(Builtin::BesselJn) => "jn",
        Operation::Call(Builtin::BesselYn) => "yn",
        Operation::Call(builtin) => builtin.name(),
        _ => "convert",
    }
}
