//! OpenCL C 1.2.

use warpwright_ir::Scalar;

use super::{Dialect, Vectors, is_gpu_function};

pub(super) static OPENCL: Dialect = Dialect {
    // The size of `bool` is not fixed, and kernels cannot take one.
    scalars: [
        "char", "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "ushort",
        "ushort", "float", "double",
    ],
    suffixes: ["L", "UL", ""],
    // NVIDIA's `INFINITY` is no constant expression, so a table could not hold it.
    infinity: "(1.0f / 0.0f)",
    // A table needs constants, and `NAN` may not be one.
    nan: "(0.0f / 0.0f)",
    infinity_in_routines: "INFINITY",
    vectors: Vectors::BuiltIn,
    inline: "static inline ",
    uniform: "",
    restrict: "__restrict__ ",
    local: "__local ",
    table: "__constant ",
    pointers: ["__local ", "__global ", "__constant "],
    group_ids: ["get_group_id(0)", "get_group_id(1)", "get_group_id(2)"],
    lane_ids: ["get_local_id(0)", "get_local_id(1)", "get_local_id(2)"],
    barriers: [
        "barrier(CLK_LOCAL_MEM_FENCE);",
        "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
    ],
    printf: "printf",
    unroll: ["#pragma unroll ", "#pragma unroll"],
    standard_headers: "",
    templates: include_str!("../support/opencl.txt"),
    function: |name, ty| is_gpu_function(name, ty).then_some(("", "")),
    atomic,
    compare_and_swap: ["atomic_cmpxchg", "atom_cmpxchg"],
    reserves,
    library: "abs_diff acospi add_sat all any asinpi atan2pi atanpi bitselect clamp clz cospi cross ctz degrees distance \
              dot fast_distance fast_length fast_normalize fract hadd isequal isgreater isgreaterequal isless \
              islessequal islessgreater isnotequal isordered isunordered length lgamma_r mad mad24 mad_hi mad_sat \
              maxmag mem_fence minmag mix mul24 mul_hi normalize popcount pown powr prefetch radians read_mem_fence \
              rhadd rootn rotate select shuffle shuffle2 sign sinpi smoothstep step sub_sat tanpi to_global to_local \
              to_private upsample wait_group_events write_mem_fence",
};

fn atomic(name: &'static str, ty: Scalar) -> Option<[&'static str; 2]> {
    match ty {
        Scalar::Int32 | Scalar::UInt32 => Some(["atomic_", name]),
        Scalar::Int64 | Scalar::UInt64 => Some(["atom_", name]),
        _ => None,
    }
}

fn reserves(name: &str) -> bool {
    const PREFIXES: [&str; 19] = [
        "get_group_",
        "get_local_",
        "get_global_",
        "atomic_",
        "atom_",
        "vload",
        "vstore",
        "read_image",
        "write_image",
        "image1d",
        "image2d",
        "image3d",
        "convert_",
        "as_",
        "native_",
        "memory_order",
        "memory_scope",
        "cl_",
        "CLK_",
    ];
    let is_keyword = matches!(
        name,
        "kernel"
            | "global"
            | "local"
            | "constant"
            | "private"
            | "generic"
            | "read_only"
            | "write_only"
            | "read_write"
            | "uniform"
            | "pipe"
            | "quad"
            | "imaginary"
            | "vec_step"
            | "barrier"
            | "kernel_exec"
    );
    is_keyword
        || is_gpu_function(name, Scalar::Float32)
        || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}
