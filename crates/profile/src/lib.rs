//! What a kernel costs on a device, and reports that say so.
//!
//! [`explain`] gathers an [`Explanation`], which serializes as JSON and turns into a [`Report`]. A report
//! is a list of tables, texts and plots that prints in a terminal or as one HTML page.
//!
//! [`profile_device`] and the functions in [`kernel`] measure a device, and any OpenCL kernel on it.

mod choice;
mod device;
mod explain;
pub mod kernel;
mod peaks;
mod progress;
pub mod report;
mod timing;
pub mod units;

pub use choice::DeviceChoice;
pub use device::{DeviceProfile, Direction, LARGEST_COPY, Transfer, profile_device};
pub use explain::*;
pub use peaks::Peaks;
pub use progress::{Listener, Progress};
pub use report::Report;
pub use timing::Timing;

/// A measurement that shows as a report or as JSON.
pub trait Profile: serde::Serialize {
    /// For a terminal or a web page.
    fn report(&self) -> Report;

    /// All of it, as JSON.
    fn to_json(&self) -> warpwright_ir::Result<String> {
        serde_json::to_string_pretty(self).map_err(warpwright_ir::Diagnostic::bug)
    }
}
