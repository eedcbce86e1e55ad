//! Atomic updates: the target's own instruction where the update has its form, or else a retry loop.

use warpwright_ir::typed::{Builtin, Operation, Value};
use warpwright_ir::{AddressSpace, BinaryOp, Diagnostic, Name, Scalar, Target, Type};

use crate::printer::Printer;
use crate::value::Precedence::Unary;
use crate::value::own_variable;

impl Printer<'_> {
    pub fn atomic_store(&mut self, place: &Value, value: &Value) {
        let declared = place.accessed_name().and_then(|name| self.declared.get(&name));
        let space = declared.map_or(AddressSpace::Private, |&(_, space)| space);
        // On the CPU one thread runs a whole group.
        let is_shared =
            space == AddressSpace::Global || (space == AddressSpace::Local && !self.is_on_cpu());
        if !is_shared || !reads(value, place) {
            return self.store(place, value);
        }
        match (place.ty, as_update(place, value)) {
            (Type::Scalar(ty), Some(("add", term))) if ty.is_complex() => self.add_to_parts(place, ty, &term),
            (Type::Scalar(ty), Some((name, operand))) if let Some(function) = (self.dialect.atomic)(name, ty) => {
                self.allow_atomics(ty.size(), name != "add");
                self.indent();
                self.put_all([function[0], function[1], "(&"]);
                self.value(place, Unary);
                self.enclosed(", ", &[operand], ");\n");
            }
            (Type::Scalar(ty), _) if ty.size() <= 8 => self.retry(place, ty, value, space),
            (ty, _) => self.refuse(
                Diagnostic::error(format!("this update of a {ty} in `{}` cannot be atomic", place.accessed_name().map_or("", Name::as_str)))
                    .help("devices update at most 8 bytes at once: make it a sum, or update each part in its own statement"),
            ),
        }
    }

    fn add_to_parts(&mut self, place: &Value, ty: Scalar, term: &Value) {
        let real = ty.precision().unwrap_or(ty);
        self.indent();
        self.block(|printer| {
            let term = printer.bind("ww_term", term);
            for part in ["real", "imag"] {
                let [place, term] = [place, &term]
                    .map(|whole| Value::new(real, Operation::Field(part.into()), [whole.clone()]));
                printer
                    .atomic_store(&place, &Value::new(real, Operation::Sum, [place.clone(), term]));
            }
        });
    }

    /// Only C swaps less than 32 bits, so elsewhere a narrow value changes as part of the word around it.
    fn retry(&mut self, place: &Value, ty: Scalar, value: &Value, space: AddressSpace) {
        let size = if self.program.target == Target::C { ty.size() } else { ty.size().max(4) };
        let word = Scalar::ALL.into_iter().find(|word| word.is_unsigned() && word.size() == size);
        let (word, is_part) = (self.type_text(word.unwrap_or(Scalar::UInt64)), size > ty.size());
        let pointer = format!("{}{word} *{}", self.pointer_qualifier(space), self.dialect.uniform);
        let address = self.text(|printer| printer.value(place, Unary));
        self.allow_atomics(size, false);
        self.indent();
        self.block(|printer| {
            if is_part {
                let position = format!("ww_slot = (size_t) &{address} % {size} / {}", ty.size());
                printer.declare_own(Scalar::Int32.into(), &position);
            }
            printer.line([
                &pointer,
                "ww_word = (",
                pointer.trim_end(),
                ") (&",
                &address,
                if is_part { " - ww_slot" } else { "" },
                ");",
            ]);
            let [[old_word, old], [new_word, new]] =
                printer.declare_words(&word, ty, size / ty.size());
            printer.line([&new_word, " = *ww_word;"]);
            printer.indent();
            printer.put("do ");
            printer.braces(|printer| {
                printer.line([&old_word, " = ", &new_word, ";"]);
                printer.assign(
                    &own_variable(place.ty, &new),
                    &replaced(value, place, &own_variable(place.ty, &old)),
                );
                let swap = printer.dialect.compare_and_swap[usize::from(size == 8)];
                printer.line([
                    &new_word,
                    " = ",
                    swap,
                    "(ww_word, ",
                    &old_word,
                    ", ",
                    &new_word,
                    ");",
                ]);
            });
            printer.put_all([" while (", &new_word, " != ", &old_word, ");\n"]);
        });
    }

    /// Declares an old and a new word, each of `slots` values. Gives each one's spelling as a word and as the value.
    fn declare_words(&mut self, word: &str, ty: Scalar, slots: usize) -> [[String; 2]; 2] {
        let (ty, slot) = (self.type_text(ty), if slots == 1 { "0" } else { "ww_slot" });
        if self.program.target == Target::Ispc {
            // It has no unions, and allows casts between pointers.
            self.line([word, " ww_old, ww_new;"]);
            return ["ww_old", "ww_new"]
                .map(|name| [name.into(), format!("(({ty} *uniform) &{name})[{slot}]")]);
        }
        self.line([&format!("union {{ {word} word; {ty} values[{slots}]; }} ww_old, ww_new;")]);
        ["ww_old", "ww_new"].map(|name| [format!("{name}.word"), format!("{name}.values[{slot}]")])
    }

    fn allow_atomics(&mut self, size: usize, is_extended: bool) {
        match (self.program.target, size, is_extended) {
            (Target::OpenCl, 8, false) => {
                self.directive("#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n")
            }
            (Target::OpenCl, 8, true) => {
                self.directive("#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable\n")
            }
            _ => {}
        }
    }
}

fn reads(value: &Value, place: &Value) -> bool {
    value.any(&mut |part| part == place)
}

fn replaced(value: &Value, old: &Value, new: &Value) -> Value {
    if value == old {
        return new.clone();
    }
    Value::new(
        value.ty,
        value.op.clone(),
        value.args.iter().map(|arg| replaced(arg, old, new)).collect::<Vec<_>>(),
    )
}

/// The operation and its other operand, if `value` combines `place` with something that does not read it.
fn as_update(place: &Value, value: &Value) -> Option<(&'static str, Value)> {
    let name = match value.op {
        Operation::Sum => "add",
        Operation::Call(Builtin::Min) => "min",
        Operation::Call(Builtin::Max) => "max",
        Operation::Binary(BinaryOp::BitAnd) => "and",
        Operation::Binary(BinaryOp::BitOr) => "or",
        Operation::Binary(BinaryOp::BitXor) => "xor",
        _ => return None,
    };
    let mut others = value.args.clone();
    others.remove(others.iter().position(|operand| operand == place)?);
    let operand = if others.len() == 1 {
        others.swap_remove(0)
    } else {
        Value::new(value.ty, Operation::Sum, others)
    };
    (!reads(&operand, place)).then_some((name, operand))
}
