//! The builds of each kernel, which are made on first use: precompiled, tuned, or from the recipes.
//!
//! No lock is held meanwhile, so that a fork leaves none behind. Threads that meet here each make the build.

use warpwright_runtime::device::cpu::DirectCall;

use super::float_environment::Held;
use super::loaded::Loaded;
use super::table::Table;
use super::{Blas, Generator, Tuning};
use crate::Result;
use crate::catalog::KernelId;

/// The builds of one kernel.
pub(super) struct Builds {
    /// The way to run every launch of it on the CPU, if there is one build and that needs no plan.
    pub direct: Option<DirectCall>,
    tunings: Vec<Tuning>,
    /// One for each tuning, and then the default.
    loaded: Table<Loaded>,
}

impl Blas {
    /// The build of the kernel that serves a launch with these sizes.
    #[inline(never)]
    pub(super) fn build_for(&self, id: KernelId, sizes: &[i64]) -> Result<&Loaded> {
        let (table, index) =
            id.shape.map_or((&self.kernels, id.index()), |shape| self.shapes_of(id, shape));
        let builds = match table.get(index) {
            Some(builds) => builds,
            None => self.published(id, table.insert(index, self.find_builds(id)?)),
        };
        let place = Tuning::nearest(&builds.tunings, sizes).unwrap_or(builds.tunings.len());
        match builds.loaded.get(place) {
            Some(loaded) => Ok(loaded),
            None => Ok(builds.loaded.insert(place, self.load(id, builds.tunings.get(place))?)),
        }
    }

    /// The table of the kernels that differ from `id` in their shape alone, and the place of `shape` in it.
    fn shapes_of(&self, id: KernelId, shape: [u8; 3]) -> (&Table<Builds>, usize) {
        let (side, index) = (KernelId::LONGEST_SIDE, id.index());
        let table = self
            .shaped
            .get(index)
            .unwrap_or_else(|| self.shaped.insert(index, Table::new(side.pow(3))));
        (table, shape.into_iter().fold(0, |place, length| place * side + usize::from(length) - 1))
    }

    /// Lets later calls reach the C function of `builds`, which a table now holds, if it serves all of them.
    fn published<'b>(&self, id: KernelId, builds: &'b Builds) -> &'b Builds {
        if let Some(address) = builds.direct.and_then(|_| builds.loaded.get(0)?.plain_address()) {
            self.plain_functions.insert(id, address);
        }
        builds
    }

    #[cold]
    fn find_builds(&self, id: KernelId) -> Result<Builds> {
        let _environment = Held::new();
        let tunings = Generator::for_device(&*self.device).tunings(id)?;
        let loaded = Table::new(tunings.len() + 1);
        let direct =
            if tunings.is_empty() { loaded.insert(0, self.load(id, None)?).direct } else { None };
        Ok(Builds { direct, tunings, loaded })
    }

    /// A precompiled kernel serves if it is the one that `explain` shows, or if there is no compiler.
    #[cold]
    fn load(&self, id: KernelId, tuning: Option<&Tuning>) -> Result<Loaded> {
        let _environment = Held::new();
        let generator = Generator::for_device(&*self.device);
        if tuning.is_none()
            && let Some(loaded) = self.precompiled.load_default(id, &generator.machine)?
        {
            return Ok(loaded);
        }
        self.precompiled.unless_compiled(id, || {
            let code = generator.generate(id, tuning)?.code()?;
            if let Some(loaded) = self.precompiled.load_same(id, &code)? {
                return Ok(loaded);
            }
            let module = self.device.build(&code.source())?;
            Loaded::new(code, &module)
        })
    }
}
