//! Libraries that are built on one machine, and loaded on another that may have no compiler.

use std::path::Path;
use std::sync::Arc;

use super::compiler::NATIVE;
use super::library::Library;
use super::{Compiler, Cpu};
use crate::device::source::Build;
use crate::device::{DeviceResult, Module, Source};

/// The extensions of this processor that generated code gains by, as compilers spell them after `-m`.
/// On Arm, the architecture itself has the vectors that we use.
pub fn instruction_sets() -> Vec<&'static str> {
    #[cfg(target_arch = "x86_64")]
    {
        macro_rules! present {
            ($($name:tt)*) => { [$(is_x86_feature_detected!($name).then_some($name)),*] };
        }
        // Each implies those before it to a compiler, so the list ends at the first that is missing.
        let all = present!("sse3" "ssse3" "sse4.1" "sse4.2" "popcnt" "avx" "fma" "avx2" "bmi2"
            "avx512f" "avx512dq" "avx512bw" "avx512vl");
        all.into_iter().map_while(|name| name).collect()
    }
    #[cfg(not(target_arch = "x86_64"))]
    Vec::new()
}

impl Compiler {
    /// The default compiler, held to the plain architecture and these [`instruction_sets`].
    pub fn for_instruction_sets(sets: &[&str]) -> Compiler {
        let mut compiler = Compiler::default();
        compiler.flags.retain(|flag| flag != NATIVE);
        // A distribution's compiler may assume more by default.
        compiler.flags.extend(cfg!(target_arch = "x86_64").then(|| "-march=x86-64".into()));
        compiler.flags.extend(sets.iter().map(|set| format!("-m{set}")));
        compiler
    }
}

impl Cpu {
    /// The bytes of the shared library for `source`, from the disk cache if they are there.
    pub fn precompile(&self, source: &Source) -> DeviceResult<Vec<u8>> {
        self.build_with(source, |binary| Ok(binary.to_vec()))
    }

    /// Loads a library that [`Cpu::precompile`] made. `source` is its text and all its options, for dumps.
    ///
    /// # Safety
    /// The file must be that library, and must use no instructions that this processor lacks.
    pub unsafe fn load_precompiled(
        &self,
        source: &Source,
        path: &Path,
    ) -> DeviceResult<Arc<dyn Module>> {
        Build { source, device: &self.info, identity: "precompiled", options: &source.options }
            .dump()?;
        // SAFETY: the caller vouches for the library.
        Ok(Arc::new(unsafe { Library::open(source, path) }?))
    }
}
