//! What a kernel costs on a device, and reports that say so.
//!
//! [`explain`] gathers an [`Explanation`], which serializes as JSON and turns into a [`Report`]. A report
//! is a list of tables, texts and plots that prints in a terminal or as one HTML page.

mod explain;
mod peaks;
pub mod report;
mod timing;
pub mod units;

pub use explain::*;
pub use peaks::Peaks;
pub use report::Report;
pub use timing::Timing;
