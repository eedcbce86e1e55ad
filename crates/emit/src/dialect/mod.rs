//! How each target spells things.

mod c;
mod cuda;
mod ispc;
mod opencl;

pub(crate) use ispc::is_from_c;
use warpwright_ir::{Scalar, Target};

/// A function's name in a target: a prefix to our name for it, and a suffix for `float32`.
pub(crate) type Affixes = (&'static str, &'static str);

pub(crate) struct Dialect {
    /// The real scalar types, in the order of [`Scalar::ALL`]. A half is held as its bits.
    pub scalars: [&'static str; 13],
    /// The literal suffixes of `int64`, `uint64` and `float64`.
    pub suffixes: [&'static str; 3],
    /// Infinity and a NaN, as `float32` constants.
    pub infinity: &'static str,
    pub nan: &'static str,
    /// Infinity in a routine, where it need not be a constant and must not be a division.
    pub infinity_in_routines: &'static str,
    pub vectors: Vectors,
    /// What precedes a helper function.
    pub inline: &'static str,
    /// What precedes a type that is the same for all lanes, and what follows an array parameter's `*`.
    pub uniform: &'static str,
    pub restrict: &'static str,
    /// What qualifies a variable in local memory, and a table.
    pub local: &'static str,
    pub table: &'static str,
    /// What qualifies the target of a pointer to local, global and constant memory.
    pub pointers: [&'static str; 3],
    /// The number of the group and of the lane, along each axis.
    pub group_ids: [&'static str; 3],
    pub lane_ids: [&'static str; 3],
    /// A barrier that orders local memory, and one that orders global memory too.
    pub barriers: [&'static str; 2],
    pub printf: &'static str,
    /// The pragma that unrolls a loop by a factor, and the one that unrolls it fully.
    pub unroll: [&'static str; 2],
    pub standard_headers: &'static str,
    /// Helper functions that replace the common ones.
    pub templates: &'static str,
    /// How the target spells a function of ours, if its own has the right meaning for this type.
    pub function: fn(&str, Scalar) -> Option<Affixes>,
    /// The prefix and the name of the atomic `add`, `min`, `max`, `and`, `or` or `xor` on this type.
    pub atomic: fn(&'static str, Scalar) -> Option<[&'static str; 2]>,
    /// Compare-and-swap on 32 and on 64 bits. It returns the old word.
    pub compare_and_swap: [&'static str; 2],
    /// Whether no variable may have this name.
    pub reserves: fn(&str) -> bool,
    /// Functions that the target declares, besides C's: no function or table may have their names.
    pub library: &'static str,
}

/// Where short vectors come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Vectors {
    /// The language has them.
    BuiltIn,
    /// The `vector_size` attribute.
    Extension,
    /// We define structs, and functions on them.
    Structs,
}

impl Dialect {
    pub fn of(target: Target) -> &'static Dialect {
        match target {
            Target::C => &c::C,
            Target::Ispc => &ispc::ISPC,
            Target::OpenCl => &opencl::OPENCL,
            Target::Cuda => &cuda::CUDA,
        }
    }
}

/// Whether C, OpenCL and CUDA all have this function on real floats.
fn is_common_math(name: &str) -> bool {
    matches!(
        name,
        "sqrt"
            | "cbrt"
            | "pow"
            | "exp"
            | "exp2"
            | "exp10"
            | "expm1"
            | "log"
            | "log2"
            | "log10"
            | "log1p"
            | "sin"
            | "cos"
            | "tan"
            | "sinh"
            | "cosh"
            | "tanh"
            | "asin"
            | "acos"
            | "atan"
            | "asinh"
            | "acosh"
            | "atanh"
            | "atan2"
            | "erf"
            | "erfc"
            | "tgamma"
            | "lgamma"
            | "floor"
            | "ceil"
            | "trunc"
            | "rint"
            | "round"
            | "fabs"
            | "hypot"
            | "copysign"
            | "fmod"
            | "fdim"
            | "nextafter"
            | "fma"
    )
}

/// Whether GPUs have this function on this type, with our meaning.
fn is_gpu_function(name: &str, ty: Scalar) -> bool {
    match name {
        "min" | "max" => ty.is_integer() && ty.size() >= 4,
        "rsqrt" | "fmin" | "fmax" => ty.is_float(),
        _ => ty.is_float() && is_common_math(name),
    }
}
