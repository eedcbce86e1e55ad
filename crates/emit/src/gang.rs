//! ISPC: loops whose iterations run side by side, as the program instances of a gang.

use rustc_hash::FxHashSet;
use warpwright_ir::typed::{Operation, Value};
use warpwright_ir::{Name, Scalar, Type};
use warpwright_lower::{Loop, Stmt, StoreMode};

use crate::printer::Printer;
use crate::value::Precedence::{Any, Sum, Unary};

/// The state of printing inside a gang's loop.
#[derive(Default)]
pub(crate) struct Gang {
    /// The names that differ between program instances. There are none outside a gang's loop.
    varying: FxHashSet<Name>,
    /// Whether the types and functions being printed are the varying ones.
    pub is_varying: bool,
}

impl Printer<'_> {
    /// Prints the loop for a gang and returns true, unless it needs something that we print only as uniform.
    pub fn gang_loop(&mut self, nest: &Loop) -> bool {
        if self.is_in_gang() || nest.step != 1 || !suits_gang(&nest.body) {
            return false;
        }
        self.loop_header("ww_gang", &nest.first, &nest.last, "programCount");
        self.put(" ");
        self.block(|printer| {
            let name = printer.names.spelling(nest.name);
            printer.gang.is_varying = true;
            printer.gang.varying.insert(nest.name);
            let counter = printer.type_text(nest.first.ty);
            printer.line(["const ", &counter, " ", name, " = ww_gang + programIndex;"]);
            printer.declare_own_scalars(&nest.body);
            printer.indent();
            printer.put("if (");
            printer.with_variability(false, |printer| printer.loop_condition(name, &nest.last));
            printer.put(") ");
            printer.block(|printer| printer.statements(&nest.body));
        });
        self.gang = Gang::default();
        true
    }

    pub fn is_in_gang(&self) -> bool {
        !self.gang.varying.is_empty()
    }

    /// A scalar that an iteration writes is that iteration's own, so a varying one may hide it.
    fn declare_own_scalars(&mut self, body: &[Stmt]) {
        for outer in body {
            outer.for_each(&mut |stmt| {
                if let Stmt::Store {
                    place: Value { op: Operation::Variable(name), ty, .. }, ..
                } = stmt
                    && self.gang.varying.insert(*name)
                {
                    let name = self.names.spelling(*name);
                    self.declare_own(*ty, name);
                }
            });
        }
    }

    /// Prints the declaration of `name`, which varies only if one of its `sources` does.
    pub fn declaring<const N: usize>(
        &mut self,
        name: Name,
        sources: [&Value; N],
        print: impl FnOnce(&mut Self),
    ) {
        let varies = self.is_in_gang() && sources.iter().any(|source| self.varies(source));
        if varies {
            self.gang.varying.insert(name);
        }
        self.with_variability(varies, print);
    }

    pub fn with_variability(&mut self, is_varying: bool, print: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.gang.is_varying, is_varying);
        print(self);
        self.gang.is_varying = outer;
    }

    fn varies(&self, value: &Value) -> bool {
        value.any(&mut |part| part.own_name().is_some_and(|name| self.gang.varying.contains(&name)))
    }

    /// A store heeds the gang's mask only if its address varies.
    pub fn gang_store(&mut self, place: &Value, value: &Value, mode: StoreMode) {
        let (Operation::Flat(array), Type::Scalar(ty)) = (&place.op, place.ty) else {
            return self.assign(place, value);
        };
        let (array, is_streaming) = (self.names.spelling(*array), mode == StoreMode::Streaming);
        if is_streaming {
            self.define_from_template("streaming_store", ty);
        }
        self.indent();
        self.put_all(if is_streaming {
            ["ww_streaming_store(", array, " + "]
        } else {
            ["", array, "["]
        });
        if self.varies(&place.args[0]) {
            self.value(&place.args[0], if is_streaming { Sum } else { Any });
        } else {
            self.put("(varying int64) ");
            self.value(&place.args[0], Unary);
        }
        if is_streaming {
            self.put(", ");
            self.put_cast(place.ty);
            self.value(value, Unary);
            self.put(");\n");
        } else {
            self.enclosed("] = ", std::slice::from_ref(value), ";\n");
        }
    }

    /// Prints the name of a function of C's library. The program instances of a gang take turns to call it.
    pub fn put_function_from_c(&mut self, label: &'static str, ty: Scalar) {
        // The plain names of the `double` functions are taken by ISPC's own.
        let name = format!("{label}{}", if ty == Scalar::Float32 { "f" } else { "f64" });
        let real = self.dialect.scalars[ty as usize];
        let types = match label {
            "jn" | "yn" => vec!["int32", real],
            _ => vec![
                real;
                warpwright_ir::typed::Builtin::from_name(label)
                    .map_or(1, |builtin| builtin.arity())
            ],
        };
        let each = |spell: fn(&str, char) -> String| {
            types.iter().zip('a'..).map(|(ty, name)| spell(ty, name)).collect::<Vec<_>>().join(", ")
        };
        self.with_variability(false, |printer| {
            printer.define(label, ty.into(), |printer| {
                printer.line([
                    "extern \"C\" uniform ",
                    real,
                    " ",
                    &name,
                    "(",
                    &each(|ty, name| format!("uniform {ty} {name}")),
                    ");",
                ]);
            });
        });
        if !self.gang.is_varying {
            return self.put(&name);
        }
        self.define(label, ty.into(), |printer| {
            printer.put_all([printer.dialect.inline, real, " "]);
            printer.put_helper_name(label, ty.into());
            printer.put_all([
                "(",
                &each(|ty, name| format!("{ty} {name}")),
                ")\n{\n  ",
                real,
                " result;\n  foreach_active (lane)\n",
            ]);
            printer.put_all([
                "    result = ",
                &name,
                "(",
                &each(|_, name| format!("extract({name}, lane)")),
                ");\n  return result;\n}\n",
            ]);
        });
        self.put_helper_name(label, ty.into());
    }
}

/// Whether all that `body` does is plain arithmetic on real scalars.
fn suits_gang(body: &[Stmt]) -> bool {
    let is_special = |value: &Value| {
        value.ty.as_scalar().is_none_or(Scalar::is_complex)
            || matches!(value.op, Operation::Foreign(_))
    };
    body.iter().all(|stmt| {
        let is_plain = !matches!(
            stmt,
            Stmt::Store { mode: StoreMode::Atomic, .. }
                | Stmt::Call { .. }
                | Stmt::Code { .. }
                | Stmt::Print { .. }
        );
        is_plain
            && !stmt.values().any(|value| value.any(&mut { is_special }))
            && stmt.blocks().all(|block| suits_gang(block))
    })
}
