//! ISPC. Everything is `uniform`, but inside the loops that a gang runs.

use warpwright_ir::Scalar;

use super::{Affixes, Dialect, Vectors, is_common_math};

pub(super) static ISPC: Dialect = Dialect {
    // The bits of a stored `bool` differ between releases.
    scalars: [
        "int8", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "uint16",
        "uint16", "float", "double",
    ],
    suffixes: ["ll", "ull", "d"],
    infinity: "(1.0f / 0.0f)",
    nan: "(0.0f / 0.0f)",
    infinity_in_routines: "(1.0f / 0.0f)",
    vectors: Vectors::Structs,
    inline: "static inline ",
    uniform: "uniform ",
    restrict: "uniform ",
    local: "",
    table: "static const ",
    pointers: ["", "", ""],
    group_ids: ["ww_group_0", "ww_group_1", "ww_group_2"],
    lane_ids: ["0", "0", "0"],
    barriers: ["", ""],
    printf: "print",
    unroll: ["#pragma unroll ", "#pragma unroll"],
    standard_headers: "",
    templates: include_str!("../support/ispc.txt"),
    function,
    atomic: |name, ty| {
        (name == "add" && ty.is_integer() && ty.size() >= 4).then_some(["atomic_", "add_global"])
    },
    compare_and_swap: ["atomic_compare_exchange_global"; 2],
    reserves,
    library: "all and any broadcast clamp clock extract insert none or popcnt rcp rotate select shift shuffle",
};

fn function(name: &str, ty: Scalar) -> Option<Affixes> {
    (ty.is_float() && matches!(name, "sqrt" | "floor" | "ceil")).then_some(("", ""))
}

/// Whether the function comes from C's library, since ISPC's own is missing or less exact.
pub(crate) fn is_from_c(name: &str, ty: Scalar) -> bool {
    ty.is_float() && name != "fabs" && (is_common_math(name) || matches!(name, "jn" | "yn"))
}

fn reserves(name: &str) -> bool {
    const PREFIXES: [&str; 5] = ["foreach", "taskIndex", "taskCount", "atomic_", "streaming_"];
    let is_keyword = matches!(
        name,
        "cbreak"
            | "ccontinue"
            | "cdo"
            | "cfor"
            | "cif"
            | "creturn"
            | "cwhile"
            | "delete"
            | "export"
            | "in"
            | "launch"
            | "new"
            | "noinline"
            | "print"
            | "soa"
            | "sync"
            | "task"
            | "template"
            | "typename"
            | "uniform"
            | "unmasked"
            | "varying"
            | "alloca"
            | "invoke_sycl"
            | "programIndex"
            | "programCount"
            | "threadIndex"
            | "threadCount"
            | "PI"
            | "loopy_dims"
            | "o1"
            | "o2"
            | "o3"
    );
    let is_function = |name: Option<&str>| {
        name.is_some_and(|name| is_common_math(name) || matches!(name, "jn" | "yn"))
    };
    is_keyword
        || function(name, Scalar::Float32).is_some()
        || is_function(name.strip_suffix('f'))
        || is_function(name.strip_suffix("f64"))
        || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}
