//! What a kernel costs, as exact functions of its sizes.
//!
//! Operations and accesses are counted on the preprocessed kernel, and synchronization on the
//! generated code. Each result is a [`Quantity`], which says so if data decides it.
//!
//! ```
//! use warpwright_analyze::{Counting, count_operations};
//!
//! let kernel = warpwright_front::kernel(&["{[i, j]: 0 <= j <= i < n}"], "y[i, j] = i*j")?;
//! let counts = count_operations(&kernel.clone().into(), kernel.name, &Counting::default())?;
//! assert_eq!(counts[0].evaluate(&|_| Some(10))?, 55);
//! # Ok::<(), warpwright_ir::Diagnostic>(())
//! ```

mod accesses;
mod census;
mod definitions;
mod emitted;
mod footprint;
mod grid;
mod lanes;
mod operations;
mod quantity;
mod registers;
mod strides;
mod synchronization;
mod totals;
mod walk;

pub use accesses::{AccessKey, Direction, count_accesses};
pub use footprint::{Footprint, footprints};
use indexmap::IndexMap;
pub use lanes::{LanePattern, lane_patterns};
pub use operations::{OperationKey, count_operations};
pub use quantity::{Precision, Quantity, missing_size};
pub use registers::estimate_registers;
use rustc_hash::FxBuildHasher;
pub use strides::{Strides, canonical_stride};
pub use synchronization::{Synchronization, count_synchronization};
pub use totals::{Totals, without_bound_warnings};
use warpwright_ir::matching::Match;
use warpwright_ir::{Kernel, Name, Result, Unit};

/// The id of the warning that some counts are only upper bounds.
pub const UPPER_BOUND_WARNING: &str = "count_is_upper_bound";

/// Counts by key, in the order in which the kernel first has each.
pub type CountMap<K> = IndexMap<K, Quantity, FxBuildHasher>;

/// What to count, and how.
#[derive(Clone, Debug)]
pub struct Counting {
    /// How many lanes run in step. With 1, everything counts per work item.
    pub subgroup_size: u32,
    /// Whether a statement outside a hardware axis counts once for each position on that axis.
    pub redundant_work: bool,
    /// Whether the operations in subscripts count.
    pub within_subscripts: bool,
    /// Whether each statement has keys of its own.
    pub by_statement: bool,
    /// The statements that count.
    pub within: Match,
}

/// Who does something once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Granularity {
    /// Each lane that runs the statement.
    WorkItem,
    /// Each sub-group of a group in which some lane runs the statement.
    Subgroup,
}

impl Default for Counting {
    fn default() -> Counting {
        Counting {
            subgroup_size: 1,
            redundant_work: false,
            within_subscripts: true,
            by_statement: false,
            within: Match::default(),
        }
    }
}

/// The kernel whose statements are counted: `entry`, preprocessed.
pub fn counted_kernel(unit: &Unit, entry: Name) -> Result<Kernel> {
    unit.kernel(entry)?;
    let alone = Unit { callables: unit.callables.clone(), entrypoints: [entry].into() };
    warpwright_prepare::preprocess(&alone)?.kernel(entry).cloned()
}
