//! Every kernel that a call can launch, under a small number.
//!
//! A *family* is one formula. Its flags choose a *variant* of it, and a *class* of sizes chooses the
//! schedule. With the precision, these make a [`KernelId`].

mod definition;

pub(crate) use definition::Definition;
use warpwright_runtime::DeviceKind;
use warpwright_runtime::device::Hardware;

use crate::{Precision, level1, level2, level3};

/// The sorts of device, for which the selector has different rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Processor {
    /// The CPU, where a launch is a function call.
    Host,
    /// A CPU behind OpenCL, where launches and compilations are dear.
    OpenClCpu,
    Gpu,
}

impl Processor {
    pub fn of(kind: DeviceKind, hardware: &Hardware) -> Processor {
        match kind {
            _ if hardware.is_gpu => Processor::Gpu,
            DeviceKind::Cpu => Processor::Host,
            _ => Processor::OpenClCpu,
        }
    }
}

/// A formula, with its variants and its classes of sizes.
pub(crate) struct Formula {
    pub name: &'static str,
    /// What each bit of a variant adds to a kernel's name, from the lowest.
    pub flags: &'static [&'static str],
    pub classes: &'static [Class],
    /// The kernel before any step, or `None` if the selector never asks for it on that processor.
    /// All that it gives for the host are precompiled.
    pub define: fn(KernelId, Processor) -> Option<Definition>,
}

/// Calls that share a schedule.
pub(crate) struct Class {
    pub name: &'static str,
    /// When the selector takes it, in words.
    pub rule: &'static str,
    pub spread: Spread,
    /// The sizes for which the recipes choose. Those that are left out count as one.
    pub sizes: &'static [(&'static str, i64)],
}

/// How much of the device a kernel uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spread {
    /// The loops as they are written, on one lane.
    Plain,
    /// The same, with every loop unrolled.
    Unrolled,
    /// The same, with every loop that a constant bounds in vectors.
    Vectors,
    /// The best recipe for one thread of a CPU, or for one group of a GPU.
    OneGroup,
    /// The best recipe.
    Device,
}

impl Spread {
    /// Whether the recipes choose the schedule, so that there are others to try.
    pub fn has_choices(self) -> bool {
        matches!(self, Spread::OneGroup | Spread::Device)
    }
}

macro_rules! families {
    ($($variant:ident => $formula:path,)*) => {
        /// The name of a [`Formula`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Family { $($variant,)* }

        impl Family {
            const ALL: &[Family] = &[$(Family::$variant,)*];

            pub fn formula(self) -> &'static Formula {
                match self { $(Family::$variant => &$formula,)* }
            }
        }
    };
}

families! {
    Swap => level1::SWAP,
    Copy => level1::COPY,
    Scal => level1::SCAL,
    Axpy => level1::AXPY,
    Rot => level1::ROT,
    Rotm => level1::ROTM,
    Dot => level1::DOT,
    Nrm2 => level1::NRM2,
    Asum => level1::ASUM,
    Iamax => level1::IAMAX,
    Rotg => level1::ROTG,
    Rotmg => level1::ROTMG,
    Product => level2::PRODUCT,
    SymmetricProduct => level2::SYMMETRIC_PRODUCT,
    SymmetricTiles => level2::SYMMETRIC_TILES,
    Gather => level2::GATHER,
    Solve => level2::SOLVE,
    LayOut => level2::LAY_OUT,
    Eliminate => level2::ELIMINATE,
    Update => level2::UPDATE,
    Scale => level2::SCALE,
    Gemm => level3::GEMM,
    BatchedGemm => level3::BATCHED_GEMM,
    ShapedGemm => level3::SHAPED_GEMM,
    RankUpdate => level3::RANK_UPDATE,
    Mirror => level3::MIRROR,
    CopyMatrix => level3::COPY_MATRIX,
    Symmetrize => level3::SYMMETRIZE,
    Triangle => level3::TRIANGLE,
    TriangularProduct => level3::TRIANGULAR_PRODUCT,
}

/// A family has at most this many variants, and this many classes.
const VARIANTS: usize = 64;
const CLASSES: usize = 16;

/// One kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct KernelId {
    pub family: Family,
    pub precision: Precision,
    /// A bit for each of the formula's flags.
    pub variant: u8,
    /// A place among the formula's classes.
    pub class: u8,
    /// The sizes that are part of it, each from 1 to [`LONGEST_SIDE`](Self::LONGEST_SIDE).
    pub shape: Option<[u8; 3]>,
}

impl KernelId {
    /// One more than the highest [`index`](Self::index).
    pub const COUNT: usize = Family::ALL.len() * Precision::ALL.len() * VARIANTS * CLASSES;

    pub const LONGEST_SIDE: usize = 32;

    #[inline(always)]
    pub fn new(family: Family, precision: Precision, variant: u8, class: u8) -> KernelId {
        debug_assert!(usize::from(variant) < VARIANTS && usize::from(class) < CLASSES);
        KernelId { family, precision, variant, class, shape: None }
    }

    /// Every kernel that a call on `processor` may launch.
    pub fn all(processor: Processor) -> impl Iterator<Item = KernelId> {
        let of_family = |&family: &Family| {
            let Formula { flags, classes, .. } = family.formula();
            Precision::ALL.into_iter().flat_map(move |precision| {
                (0..1 << flags.len()).flat_map(move |variant| {
                    (0..classes.len() as u8)
                        .map(move |class| KernelId::new(family, precision, variant, class))
                })
            })
        };
        Family::ALL.iter().flat_map(of_family).filter(move |id| id.definition(processor).is_some())
    }

    /// Its place in a table, which the kernels of all shapes share.
    #[inline(always)]
    pub fn index(self) -> usize {
        let formula = self.family as usize * Precision::ALL.len() + self.precision as usize;
        (formula * VARIANTS + usize::from(self.variant) % VARIANTS) * CLASSES
            + usize::from(self.class) % CLASSES
    }

    /// Whether its variant has any of `flags`.
    #[inline(always)]
    pub fn has(self, flags: u8) -> bool {
        self.variant & flags != 0
    }

    pub fn class(self) -> &'static Class {
        &self.family.formula().classes[usize::from(self.class)]
    }

    pub fn definition(self, processor: Processor) -> Option<Definition> {
        (self.family.formula().define)(self, processor)
    }

    /// Its name in code, such as `zdot_strided_conj_long`.
    pub fn name(self) -> String {
        let Formula { name, flags, .. } = self.family.formula();
        let set =
            flags.iter().enumerate().filter(|(bit, _)| self.has(1 << bit)).map(|(_, flag)| *flag);
        let words: Vec<&str> = [*name].into_iter().chain(set).chain([self.class().name]).collect();
        let shape = self.shape.map(|[m, n, k]| format!("_{m}x{n}x{k}")).unwrap_or_default();
        format!("{}{}{shape}", self.precision.letter(), words.join("_"))
    }
}

/// `bit` if `is_set`, or else no bits.
#[inline(always)]
pub(crate) fn flag(bit: u8, is_set: bool) -> u8 {
    if is_set { bit } else { 0 }
}
