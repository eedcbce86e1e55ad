//! The names of types, and the definitions of those that a target lacks.

use warpwright_ir::{Scalar, StructType, Target, Type};

use crate::dialect::{Dialect, Vectors};
use crate::printer::Printer;
use crate::vector::parts_of;

impl Printer<'_> {
    /// Prints the type as a declaration needs it.
    pub fn put_type(&mut self, ty: Type) {
        self.put(if self.gang.is_varying { "varying " } else { self.dialect.uniform });
        self.put_type_name(ty);
    }

    pub fn type_text(&mut self, ty: impl Into<Type>) -> String {
        self.text(|printer| printer.put_type(ty.into()))
    }

    pub fn put_type_name(&mut self, ty: Type) {
        self.note_type(ty);
        match ty {
            Type::Scalar(scalar) if scalar.is_complex() => {
                self.define("type", ty, |printer| {
                    if printer.expects_pyopencl_complex() {
                        return printer.define_as_pyopencl_complex(scalar);
                    }
                    let real = printer.type_text(scalar.precision().unwrap_or(scalar));
                    printer.put_struct("", scalar.name(), |printer| {
                        printer.put_all(["{ ", &real, " real, imag; }"])
                    });
                });
                self.put(scalar.name());
            }
            Type::Scalar(scalar) => self.put(self.dialect.scalars[scalar as usize]),
            Type::Vector(..) if self.is_interleaved(ty) => self.put_type_name(parts_of(ty)),
            Type::Vector(half, lanes)
                if half.is_half() && self.vectors(ty) == Vectors::Extension =>
            {
                self.put_type_name(Type::Vector(Scalar::UInt16, lanes))
            }
            Type::Vector(scalar, lanes) => {
                self.define("type", ty, |printer| printer.define_vector(scalar, lanes));
                self.put_vector_name(scalar, lanes);
            }
            Type::Struct(layout) => {
                self.define("type", ty, |printer| printer.define_struct(layout));
                self.put_name(layout.name);
            }
            Type::Opaque(name) => {
                self.allow_users_text();
                self.put(&name);
            }
        }
    }

    /// `(type) `
    pub fn put_cast(&mut self, ty: Type) {
        self.put("(");
        self.put_type_name(ty);
        self.put(") ");
    }

    /// A short name for the type, which ends the names of its helper functions: `f32`, `i8x4`.
    pub fn put_type_suffix(&mut self, ty: Type) {
        const SHORT: [&str; 15] = [
            "bool", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f16", "bf16", "f32",
            "f64", "c64", "c128",
        ];
        match ty {
            Type::Scalar(scalar) => self.put(SHORT[scalar as usize]),
            Type::Vector(scalar, lanes) => {
                self.put_all([SHORT[scalar as usize], "x"]);
                self.put_number(lanes);
            }
            Type::Struct(_) | Type::Opaque(_) => self.put_type_name(ty),
        }
    }

    /// Where the vectors of this type come from.
    pub fn vectors(&self, ty: Type) -> Vectors {
        match ty {
            Type::Vector(lane, _) if lane.is_half() && self.program.target != Target::C => {
                Vectors::Structs
            }
            Type::Vector(lane, 2 | 3 | 4 | 8 | 16) if lane.is_integer() || lane.is_float() => {
                self.dialect.vectors
            }
            Type::Vector(lane, 2 | 4 | 8) if lane.is_complex() => self.dialect.vectors,
            _ => Vectors::Structs,
        }
    }

    fn put_vector_name(&mut self, scalar: Scalar, lanes: u8) {
        if self.vectors(Type::Vector(scalar, lanes)) == Vectors::Structs {
            self.put("ww_");
            return self.put_type_suffix(Type::Vector(scalar, lanes));
        }
        self.put(Dialect::of(Target::OpenCl).scalars[scalar as usize]);
        self.put_number(lanes);
    }

    fn define_vector(&mut self, scalar: Scalar, lanes: u8) {
        let stored = usize::from(lanes).next_power_of_two();
        let name = self.text(|printer| printer.put_vector_name(scalar, lanes));
        let lane = self.type_text(scalar);
        match self.vectors(Type::Vector(scalar, lanes)) {
            Vectors::BuiltIn => {}
            Vectors::Extension => {
                // Host arrays are aligned for one lane only.
                let attributes = format!(
                    "vector_size({}), aligned({}), may_alias",
                    stored * scalar.size(),
                    scalar.size()
                );
                self.line(["typedef ", &lane, " ", &name, " __attribute__((", &attributes, "));"]);
            }
            Vectors::Structs => {
                let members: Vec<String> =
                    (0..stored).map(|position| format!("s{position:x}")).collect();
                self.put_struct("", &name, |printer| {
                    printer.put_all(["{ ", &lane, " ", &members.join(", "), "; }"])
                });
            }
        }
    }

    /// Defines a struct whose name is a type by itself.
    fn put_struct(&mut self, attributes: &str, name: &str, members: impl FnOnce(&mut Self)) {
        let needs_typedef = matches!(self.program.target, Target::C | Target::OpenCl);
        self.put_all([
            if needs_typedef { "typedef " } else { "" },
            "struct ",
            attributes,
            name,
            " ",
        ]);
        members(self);
        self.put_all(if needs_typedef { [" ", name, ";\n"] } else { ["", "", ";\n"] });
    }

    fn define_struct(&mut self, layout: &StructType) {
        let defines_it =
            |code: &str| code.split('}').skip(1).any(|after| ends_typedef(after, &layout.name));
        if self.program.preambles.iter().any(|preamble| defines_it(&preamble.code)) {
            return;
        }
        let is_packed = !layout.size.is_multiple_of(alignment(layout))
            || layout
                .fields
                .iter()
                .any(|field| !field.offset.is_multiple_of(alignment_of(field.ty)));
        let name = self.names.spelling(layout.name);
        let attributes = if is_packed { "__attribute__((packed)) " } else { "" };
        self.put_struct(attributes, name, |printer| {
            printer.braces(|printer| printer.members(layout))
        });
    }

    fn members(&mut self, layout: &StructType) {
        let mut end = 0;
        for field in &layout.fields {
            self.padding(end, field.offset);
            let name = self.names.spelling(field.name);
            self.declare_own(field.ty, name);
            end = field.offset + field.ty.size().unwrap_or(0);
        }
        self.padding(end, layout.size);
    }

    fn padding(&mut self, from: usize, to: usize) {
        if from < to {
            self.declare_own(Scalar::UInt8.into(), &format!("ww_padding_{from}[{}]", to - from));
        }
    }
}

/// Whether the text after a closing brace gives the struct this name.
fn ends_typedef(after: &str, name: &str) -> bool {
    after
        .split_once(';')
        .is_some_and(|(declarator, _)| declarator.split_whitespace().any(|word| word == name))
}

fn alignment(layout: &StructType) -> usize {
    layout.fields.iter().map(|field| alignment_of(field.ty)).max().unwrap_or(1)
}

fn alignment_of(ty: Type) -> usize {
    match ty {
        Type::Scalar(scalar) => scalar.precision().unwrap_or(scalar).size(),
        Type::Struct(layout) => alignment(layout),
        _ => ty.size().unwrap_or(1),
    }
}
