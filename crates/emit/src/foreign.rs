//! Calls of users' functions, which know complex numbers as C99 or pyopencl declares them.

use warpwright_ir::typed::Value;
use warpwright_ir::{Scalar, Target, Type};

use crate::printer::Printer;
use crate::value::Precedence::Any;
use crate::value::own_variable;

const PYOPENCL_COMPLEX: &str = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n\
                                #define PYOPENCL_DEFINE_CDOUBLE\n\
                                #include <pyopencl-complex.h>\n";

impl Printer<'_> {
    pub fn foreign_call(&mut self, function: &str, call: &Value) {
        self.allow_users_text();
        self.converting("from_c99", call.ty, |printer| {
            printer.put_all([function, "("]);
            printer.list(&call.args, |printer, arg| {
                printer.converting("to_c99", arg.ty, |printer| printer.value(arg, Any))
            });
            printer.put(")");
        });
    }

    /// Declares a variable that a function stores a result in, and returns that result.
    pub fn declare_result(&mut self, ty: Type, name: &str) -> Value {
        match self.c99_complex(ty) {
            Some(native) => self.line([native, " ", name, ";"]),
            None => self.declare_own(ty, name),
        }
        let read =
            self.text(|printer| printer.converting("from_c99", ty, |printer| printer.put(name)));
        own_variable(ty, &read)
    }

    /// Whether the user's text needs `cfloat_t` and `cdouble_t`.
    pub fn expects_pyopencl_complex(&self) -> bool {
        let needs = |code: &str| {
            ["cfloat_", "cdouble_", "<pyopencl-"].iter().any(|word| code.contains(word))
        };
        self.program.target == Target::OpenCl
            && self.program.preambles.iter().any(|preamble| needs(&preamble.code))
    }

    pub fn define_as_pyopencl_complex(&mut self, ty: Scalar) {
        self.directive(PYOPENCL_COMPLEX);
        let theirs = if ty == Scalar::Complex64 { "cfloat_t" } else { "cdouble_t" };
        self.line(["typedef ", theirs, " ", ty.name(), ";"]);
    }

    /// The name that `ty` has in users' C, if that is not the type of our own code.
    fn c99_complex(&self, ty: Type) -> Option<&'static str> {
        match (self.program.target, ty.as_scalar()?) {
            (Target::C, Scalar::Complex64) => Some("float _Complex"),
            (Target::C, Scalar::Complex128) => Some("double _Complex"),
            _ => None,
        }
    }

    /// Prints a value through the function `conversion`, if its type has two forms.
    fn converting(&mut self, conversion: &'static str, ty: Type, print: impl FnOnce(&mut Self)) {
        let Some(native) = self.c99_complex(ty) else { return print(self) };
        self.directive("#include <complex.h>\n");
        let (own, name) =
            (self.type_text(ty), self.text(|printer| printer.put_helper_name(conversion, ty)));
        self.define(conversion, ty, |printer| {
            let (from, to) = if conversion == "to_c99" { (&*own, native) } else { (native, &*own) };
            printer.line([&format!(
                "static inline {to} {name}({from} z) {{ return (union {{ {from} from; {to} to; }}) {{z}}.to; }}"
            )]);
        });
        self.put_all([&name, "("]);
        print(self);
        self.put(")");
    }
}
