//! Numbers, initializers, and users' text inside strings and comments.

use std::fmt::Write;

use warpwright_ir::{Constant, Scalar, Target, Type};

use crate::printer::Printer;
use crate::value::Precedence;

impl Printer<'_> {
    pub fn constant(&mut self, ty: Scalar, number: Constant, context: Precedence) {
        if ty.is_complex() {
            self.put_function("make", ty);
            return self.parts_of_complex(ty, number, ["(", ")"]);
        }
        if ty.is_half() {
            _ = write!(self.out, "{:#06x} /* {number} */", number.half_bits(ty));
            return;
        }
        let own = if is_negative(number) || !number.as_complex().0.is_finite() {
            Precedence::Unary
        } else {
            Precedence::Atom
        };
        self.grouped(own, context, |printer| match number.as_integer() {
            Some(whole) => printer.integer(ty, whole),
            None => printer.float(ty, number.as_complex().0),
        });
    }

    fn parts_of_complex(&mut self, ty: Scalar, number: Constant, [open, close]: [&str; 2]) {
        self.put(open);
        self.list(<[f64; 2]>::from(number.as_complex()), |printer, part| {
            printer.float(ty.precision().unwrap_or(ty), part)
        });
        self.put(close);
    }

    fn integer(&mut self, ty: Scalar, number: i128) {
        // The least value has no literal: its digits alone would be too large for the type.
        let is_least =
            ty.size() >= 4 && number < 0 && ty.limits().is_some_and(|(least, _)| number == least);
        self.put(if is_least { "(" } else { "" });
        self.put_number(number + i128::from(is_least));
        self.put_all([self.suffix(ty), if is_least { " - 1)" } else { "" }]);
    }

    pub fn float(&mut self, ty: Scalar, number: f64) {
        self.note_type(ty.into());
        if number.is_finite() {
            let mut digits = ryu::Buffer::new();
            let digits = if ty == Scalar::Float32 {
                digits.format_finite(number as f32)
            } else {
                digits.format_finite(number)
            };
            // Older releases of ISPC take a double's exponent only after its suffix, and only with a point.
            return match digits.split_once('e').filter(|_| self.suffix(ty) == "d") {
                Some((mantissa, exponent)) => self.put_all([
                    mantissa,
                    if mantissa.contains('.') { "d" } else { ".0d" },
                    exponent,
                ]),
                None => self.put_all([digits, self.suffix(ty)]),
            };
        }
        if ty == Scalar::Float64 {
            self.put_cast(ty.into());
        }
        self.put(if number < 0.0 { "-" } else { "" });
        self.put(match (number.is_nan(), self.is_in_routine()) {
            (true, _) => self.dialect.nan,
            (false, true) => self.dialect.infinity_in_routines,
            (false, false) => self.dialect.infinity,
        });
    }

    pub fn suffix(&self, ty: Scalar) -> &'static str {
        let [int64, uint64, float64] = self.dialect.suffixes;
        match ty {
            Scalar::UInt32 => "U",
            Scalar::Int64 => int64,
            Scalar::UInt64 => uint64,
            Scalar::Float32 => "f",
            Scalar::Float64 => float64,
            _ => "",
        }
    }

    /// The initializer of one `ty`, from its bytes.
    pub fn initializer(&mut self, ty: Type, bytes: &[u8]) {
        match ty {
            Type::Scalar(scalar) => match Constant::from_bytes(scalar, &bytes[..scalar.size()]) {
                number if scalar.is_complex() => self.parts_of_complex(scalar, number, ["{", "}"]),
                number => self.constant(scalar, number, Precedence::Any),
            },
            Type::Vector(scalar, lanes) => {
                self.initializers(scalar.into(), &bytes[..scalar.size() * usize::from(lanes)])
            }
            Type::Struct(layout) => {
                let mut end = 0;
                self.put("{");
                self.list(&layout.fields, |printer, field| {
                    printer.put(if end < field.offset { "{0}, " } else { "" });
                    printer.initializer(field.ty, &bytes[field.offset..]);
                    end = field.offset + field.ty.size().unwrap_or(0);
                });
                self.put("}");
            }
            Type::Opaque(_) => self.put("{0}"),
        }
    }

    /// The initializer of an array of `ty`, in lines of moderate length.
    pub fn initializers(&mut self, ty: Type, bytes: &[u8]) {
        let mut line_start = self.out.rfind('\n').unwrap_or(0);
        self.put(if bytes.is_empty() { "{0" } else { "{" });
        self.list(bytes.chunks_exact(ty.size().unwrap_or(1).max(1)), |printer, element| {
            printer.wrapping(&mut line_start, |printer| printer.initializer(ty, element));
        });
        self.put("}");
    }

    /// `text` as part of a `printf` format, where it stands for itself.
    pub fn put_in_format(&mut self, text: &str) {
        for byte in text.bytes() {
            match byte {
                // ISPC has no way to print a percent sign.
                b'%' => self.put(if self.program.target == Target::Ispc { "mod" } else { "%%" }),
                b'"' | b'\\' | b'?' => self.out.extend(['\\', byte.into()]),
                b' '..=b'~' => self.out.push(byte.into()),
                _ => _ = write!(self.out, "\\{byte:03o}"),
            }
        }
    }

    /// A comment on one line, which nothing in `text` can end.
    pub fn put_comment(&mut self, text: &str) {
        self.put("/* ");
        for letter in text.chars() {
            if matches!((self.out.as_bytes().last(), letter), (Some(b'*'), '/') | (Some(b'/'), '*'))
            {
                self.put(" ");
            }
            self.out.push(if letter.is_control() { ' ' } else { letter });
        }
        self.put(" */");
    }
}

/// Whether it prints with a minus sign in front.
pub(crate) fn is_negative(number: Constant) -> bool {
    match number {
        Constant::Int(n) => n < 0,
        Constant::Float(x) => x.0.is_sign_negative() && !x.0.is_nan(),
        _ => false,
    }
}
