//! The types of steps' options. Each reads all the spellings that Python and kernel files use.

mod labels;
mod lists;
mod queries;
mod values;

pub use labels::{Label, LoopLabel, LoopLabels};
pub use lists::{ByName, Names, OneOrMany};
pub(crate) use queries::id_or_query;
pub use queries::{Query, Within};
pub use values::{Dtype, Formula};

/// The default of an option that is on unless turned off.
pub(crate) fn yes() -> bool {
    true
}
