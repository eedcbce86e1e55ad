//! CUDA C++, without headers: NVRTC finds none.

use warpwright_ir::Scalar::{self, Float32, Float64, Int32, Int64, UInt32, UInt64};

use super::{Dialect, Vectors, is_gpu_function};

pub(super) static CUDA: Dialect = Dialect {
    scalars: [
        "bool",
        "signed char",
        "unsigned char",
        "short",
        "unsigned short",
        "int",
        "unsigned",
        "long long",
        "unsigned long long",
        "unsigned short",
        "unsigned short",
        "float",
        "double",
    ],
    suffixes: ["LL", "ULL", ""],
    // NVRTC 13.0 and older have no built-ins for these, and a table needs constants.
    infinity: "(1.0f / 0.0f)",
    nan: "(0.0f / 0.0f)",
    infinity_in_routines: "__int_as_float(0x7f800000)",
    vectors: Vectors::Structs,
    inline: "static __device__ inline ",
    uniform: "",
    restrict: "__restrict__ ",
    local: "__shared__ ",
    table: "__device__ const ",
    pointers: ["", "", ""],
    group_ids: ["blockIdx.x", "blockIdx.y", "blockIdx.z"],
    lane_ids: ["threadIdx.x", "threadIdx.y", "threadIdx.z"],
    barriers: ["__syncthreads();"; 2],
    printf: "printf",
    unroll: ["#pragma unroll ", "#pragma unroll"],
    standard_headers: "",
    templates: include_str!("../support/cuda.txt"),
    function: |name, ty| {
        (is_gpu_function(name, ty) || matches!(name, "jn" | "yn")).then_some(("", "f"))
    },
    atomic,
    compare_and_swap: ["atomicCAS"; 2],
    reserves,
    library: "clock64 cospi erfcinv erfcx erfinv norm norm3d norm4d normcdf normcdfinv rcbrt rhypot rnorm saturate \
              sincospi sinpi std umax umin llmax llmin ullmax ullmin",
};

fn atomic(name: &str, ty: Scalar) -> Option<[&'static str; 2]> {
    let operation = match (name, ty) {
        ("add", Int32 | UInt32 | UInt64 | Float32 | Float64) => "Add",
        ("min", Int32 | UInt32 | Int64 | UInt64) => "Min",
        ("max", Int32 | UInt32 | Int64 | UInt64) => "Max",
        ("and", Int32 | UInt32 | UInt64) => "And",
        ("or", Int32 | UInt32 | UInt64) => "Or",
        ("xor", Int32 | UInt32 | UInt64) => "Xor",
        _ => return None,
    };
    Some(["atomic", operation])
}

fn reserves(name: &str) -> bool {
    let is_keyword = matches!(
        name,
        "and"
            | "and_eq"
            | "bitand"
            | "bitor"
            | "catch"
            | "class"
            | "compl"
            | "concept"
            | "const_cast"
            | "consteval"
            | "constinit"
            | "co_await"
            | "co_return"
            | "co_yield"
            | "decltype"
            | "delete"
            | "dynamic_cast"
            | "explicit"
            | "export"
            | "friend"
            | "mutable"
            | "namespace"
            | "new"
            | "noexcept"
            | "not"
            | "not_eq"
            | "operator"
            | "or"
            | "or_eq"
            | "private"
            | "protected"
            | "public"
            | "reinterpret_cast"
            | "requires"
            | "static_cast"
            | "template"
            | "this"
            | "throw"
            | "try"
            | "typeid"
            | "typename"
            | "using"
            | "virtual"
            | "xor"
            | "xor_eq"
            | "blockIdx"
            | "blockDim"
            | "threadIdx"
            | "gridDim"
            | "warpSize"
            | "dim3"
            | "jnf"
            | "ynf"
    );
    let is_function = |name: &str| is_gpu_function(name, Float32);
    let has_prefix = |prefix: &str| {
        name.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(char::is_uppercase))
    };
    is_keyword
        || is_function(name)
        || name.strip_suffix('f').is_some_and(is_function)
        || has_prefix("atomic")
        || has_prefix("cuda")
}
