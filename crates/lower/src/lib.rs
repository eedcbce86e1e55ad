//! From a linearized kernel to a typed loop tree and launch plan.
//!
//! The linearization becomes an outline of loops around runs of statements. For the CPU, lanes
//! become loops in that outline. Each loop then gets the tightest bounds that its contents allow,
//! and whatever the bounds leave unsaid becomes a guard, as far out as it can stand.

mod access;
mod additions;
mod aligned;
mod bounds;
mod cpu;
mod cube;
mod dynamic_local;
mod grid;
mod guards;
mod host;
mod index;
mod initializers;
mod instruction;
mod legality;
mod loops;
mod matrix;
mod outline;
mod pipeline;
mod preambles;
mod program;
mod rejoin;
mod routine;
mod statements;
mod storage;
mod swizzle;
mod tiles;
mod trapezoids;
mod unguarded;
mod vector;
mod work;
mod wrapping;

pub use instruction::{GroupProduct, Instruction, MappedAxis, Opcode, TileLayout, TileMap};
pub use legality::{OpenBound, check_temporaries_are_written};
pub use program::*;
use warpwright_ir::{
    Callable, Callables, Diagnostic, Kernel, NameMap, Result, Shuffle, Space, Target,
};
pub use wrapping::is_guard;

/// What every part of lowering reads.
struct Input<'k> {
    kernel: &'k Kernel,
    callables: &'k Callables,
    target: Target,
    space: Space<'k>,
    /// Whether `vec` loops become vector code. On the CPU, lanes then do not become SIMD.
    has_vectors: bool,
    /// Whether a loop on a GPU may have a second version for whole tiles.
    allows_versions: bool,
    /// The tiles that a GPU keeps in several stages.
    staged: NameMap<u8>,
}

/// Whether lanes become loops.
fn runs_on_cpu(target: Target) -> bool {
    matches!(target, Target::C | Target::Ispc)
}

impl Input<'_> {
    fn on_cpu(&self) -> bool {
        runs_on_cpu(self.target)
    }

    /// That of the NVIDIA GPU whose instructions the code may use.
    fn compute_capability(&self) -> Option<u32> {
        self.kernel.settings.options.compute_capability.filter(|_| !self.on_cpu())
    }

    /// Whether the kernel may call functions of the user's.
    fn has_functions(&self) -> bool {
        self.callables.values().any(|callable| matches!(callable, Callable::Function(_)))
    }
}

/// The program for a linearized kernel. It refuses a kernel that would not compute what its
/// definition says.
pub fn lower(kernel: &Kernel, callables: &Callables, target: Target) -> Result<Program> {
    let items = kernel.linearization.as_ref().ok_or_else(|| {
        Diagnostic::error(format!("the kernel `{}` is not linearized", kernel.name))
            .help("call `linearize` first")
    })?;
    check_shuffles(kernel, target)?;
    let space = Space::new(kernel);
    let open_bounds = legality::check_bounds(&space)?;
    legality::check(&space, items)?;
    let forwarded = if runs_on_cpu(target) { cpu::forward_indices(kernel, items) } else { None };
    let space = forwarded.as_ref().map_or(space, Space::new);
    let kernel = space.kernel();
    let has_vectors = vector::has_vectors(kernel, items, target);
    let staged =
        if runs_on_cpu(target) { NameMap::default() } else { pipeline::staged_tiles(kernel) };
    let allows_versions = tiles::allows_versions(kernel, items, target);
    let input = Input { kernel, callables, target, space, staged, has_vectors, allows_versions };
    let globals = storage::Globals::new(&input)?;
    let (plan, mut routines) = host::plan(&input, &globals, items)?;
    if has_vectors {
        routines.iter_mut().for_each(|routine| vector::keep_in_registers(kernel, routine));
    }
    if target == Target::Cuda && input.compute_capability() >= Some(90) {
        instruction::overlap_launches(&mut routines, &globals.temporaries);
    }
    Ok(Program {
        name: kernel.name,
        target,
        index_type: kernel.settings.index_type,
        parameters: globals.arguments,
        temporaries: globals.temporaries,
        tables: globals.tables,
        preambles: preambles::collect(kernel, input.has_functions(), &routines)?,
        routines,
        plan,
        linkage: kernel.settings.linkage,
        gives_address: false,
        open_bounds,
    })
}

/// Refuses a kernel that was prepared with shuffles, unless they reach the device.
fn check_shuffles(kernel: &Kernel, target: Target) -> Result<()> {
    let has_shuffles = target == Target::Cuda
        || (target == Target::OpenCl && kernel.settings.has_shuffles == Some(true));
    if has_shuffles || kernel.loops.values().all(|it| it.shuffle != Some(Shuffle::Exchange)) {
        return Ok(());
    }
    let message = format!("`{}` was prepared with shuffles, which this device lacks", kernel.name);
    Err(Diagnostic::error(message).help("pass the kernel from before its reductions were realized"))
}
