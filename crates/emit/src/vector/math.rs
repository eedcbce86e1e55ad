//! Elementary functions on C's vectors, from glibc's libmvec where the compiler finds it.
//!
//! `-lm` links that library. Its functions are within 4 ulp, and give C's special values.

use std::fmt::Write;

use warpwright_ir::typed::Value;
use warpwright_ir::{Scalar, Type};

use super::shape_of;
use crate::printer::Printer;
use crate::value::own_variable;

/// Some functions, and the release 2.x of glibc that brought them to x86-64 and to AArch64.
const RELEASES: [(&str, u8, u8); 4] = [
    ("cos exp log sin", 22, 38),
    ("pow", 22, 40),
    ("acos asin atan atan2 exp10 exp2 expm1 log10 log1p log2 tan", 35, 39),
    ("acosh asinh atanh cbrt cosh erf erfc hypot sinh tanh", 35, 40),
];

impl Printer<'_> {
    /// Defines the function `label` on `ty` through libmvec, if that may have it. Elsewhere its result
    /// is `by_lane` of its operands.
    pub(super) fn define_through_libmvec(
        &mut self,
        label: &'static str,
        ty: Type,
        arity: usize,
        by_lane: impl FnOnce(&[Value]) -> Value,
    ) {
        let variants = variants(label, ty);
        if variants.is_empty() {
            return;
        }
        self.directive("#ifdef __linux__\n#include <features.h>\n#endif\n");
        self.define(label, ty, |printer| {
            let ((lane, lanes), vector) = (shape_of(ty), printer.type_text(ty));
            let (names, single) =
                (&["ww_a", "ww_b"][..arity], if lane == Scalar::Float32 { "f" } else { "" });
            let parameters =
                names.iter().map(|name| format!("{vector} {name}")).collect::<Vec<_>>().join(", ");
            printer.put_all([printer.dialect.inline, &vector, " "]);
            printer.put_helper_name(label, ty);
            printer.put_all(["(", &parameters, ")\n{\n#"]);
            for (machine, release, letter) in variants {
                let symbol = format!("_ZGV{letter}N{lanes}{}_{label}{single}", "v".repeat(arity));
                _ = write!(
                    printer.out,
                    "if {machine} && __GLIBC_MINOR__ >= {release} && !defined __UCLIBC__\n  \
                     extern {vector} {symbol}({parameters}) __attribute__((const));\n  \
                     return {symbol}({});\n#el",
                    names.join(", ")
                );
            }
            let operands: Vec<Value> = names.iter().map(|name| own_variable(ty, name)).collect();
            printer.enclosed("se\n  return ", &[by_lane(&operands)], ";\n#endif\n}\n");
        });
    }
}

/// Where libmvec has the function: a test of the machine, a release, and the letter in the symbol.
fn variants(label: &str, ty: Type) -> Vec<(&'static str, u8, char)> {
    let (lane, lanes) = shape_of(ty);
    let found = RELEASES.iter().find(|(names, ..)| names.split(' ').any(|name| name == label));
    let (Some(&(_, x86, arm)), Scalar::Float32 | Scalar::Float64) = (found, lane) else {
        return Vec::new();
    };
    match lane.size() * usize::from(lanes) {
        16 => vec![("defined __x86_64__", x86, 'b'), ("defined __aarch64__", arm, 'n')],
        32 => vec![("defined __x86_64__ && defined __AVX2__", x86, 'd')],
        64 => vec![("defined __x86_64__ && defined __AVX512F__", x86, 'e')],
        _ => Vec::new(),
    }
}
