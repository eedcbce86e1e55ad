//! C, with the built-in functions of gcc and clang in place of headers.

use warpwright_ir::Scalar;

use super::{Affixes, Dialect, Vectors, is_common_math};

pub(super) static C: Dialect = Dialect {
    scalars: [
        "_Bool",
        "signed char",
        "unsigned char",
        "short",
        "unsigned short",
        "int",
        "unsigned",
        "long",
        "unsigned long",
        "unsigned short",
        "unsigned short",
        "float",
        "double",
    ],
    suffixes: ["L", "UL", ""],
    infinity: "__builtin_inff()",
    nan: "__builtin_nanf(\"\")",
    infinity_in_routines: "__builtin_inff()",
    vectors: Vectors::Extension,
    inline: "static inline ",
    uniform: "",
    restrict: "__restrict__ ",
    local: "",
    table: "static const ",
    pointers: ["", "", ""],
    group_ids: ["ww_group_0", "ww_group_1", "ww_group_2"],
    lane_ids: ["0", "0", "0"],
    barriers: ["", ""],
    printf: "__builtin_printf",
    unroll: ["#pragma GCC unroll ", "#pragma GCC unroll 64"],
    standard_headers: "#include <float.h>\n#include <limits.h>\n#include <math.h>\n#include <stdbool.h>\n\
                       #include <stdint.h>\n#include <stdio.h>\n#include <stdlib.h>\n",
    templates: include_str!("../support/c.txt"),
    function,
    atomic,
    compare_and_swap: ["__sync_val_compare_and_swap"; 2],
    reserves: |name| {
        matches!(name, "i386" | "errno" | "stdin" | "stdout" | "stderr" | "math_errhandling")
    },
    library: "",
};

fn function(name: &str, ty: Scalar) -> Option<Affixes> {
    (ty.is_float() && is_common_math(name)).then_some(("__builtin_", "f"))
}

fn atomic(name: &'static str, ty: Scalar) -> Option<[&'static str; 2]> {
    (ty.is_integer() && !matches!(name, "min" | "max")).then_some(["__sync_fetch_and_", name])
}
