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

    /// GPUs swap no less than 32 bits, so a narrow value changes as part of the word around it.
    fn retry(&mut self, place: &Value, ty: Scalar, value: &Value, space: AddressSpace) {
        let size = if self.program.target == Target::C { ty.size() } else { ty.size().max(4) };
        let word = Scalar::ALL
            .into_iter()
            .find(|word| word.is_unsigned() && word.size() == size)
            .unwrap_or(Scalar::UInt64);
        let word = self.dialect.scalars[word as usize];
        let (name, pointer) =
            (self.text(|printer| printer.put_type(ty.into())), self.pointer_qualifier(space));
        let (slots, swap) =
            (size / ty.size(), self.dialect.compare_and_swap[usize::from(size == 8)]);
        let (member, chosen) = if slots == 1 {
            ("value".to_owned(), "value")
        } else {
            (format!("value[{slots}]"), "value[ww_slot]")
        };
        let [old, new] =
            ["ww_old", "ww_new"].map(|union| own_variable(place.ty, &format!("{union}.{chosen}")));
        let address = self.text(|printer| printer.value(place, Unary));
        self.allow_atomics(size, false);
        self.indent();
        self.block(|printer| {
            if slots > 1 {
                printer.line([
                    "const int ww_slot = (size_t) &",
                    &address,
                    &format!(" % {size} / {};", ty.size()),
                ]);
            }
            let back = if slots > 1 { " - ww_slot" } else { "" };
            printer.line([
                pointer,
                word,
                " *ww_word = (",
                pointer,
                word,
                " *) (&",
                &address,
                back,
                ");",
            ]);
            printer.line(["union { ", word, " word; ", &name, " ", &member, "; } ww_old, ww_new;"]);
            printer.indent();
            printer.put("do ");
            printer.braces(|printer| {
                printer.line([
                    "ww_new.word = ww_old.word = *(volatile ",
                    pointer,
                    word,
                    " *) ww_word;",
                ]);
                printer.assign(&new, &replaced(value, place, &old));
            });
            printer.put_all([
                " while (",
                swap,
                "(ww_word, ww_old.word, ww_new.word) != ww_old.word);\n",
            ]);
        });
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
