//! The tools that print or store events, and the reader of their files.

mod files;
mod logger;
mod read;
mod summary;
mod timeline;
mod timer;

pub use read::files_in;
pub use summary::{KernelTimes, Process, Summary, Throughput};
pub(crate) use timeline::Timeline;
pub(crate) use timer::Timer;

use crate::abi::Greeting;
use crate::chain::Chain;
use crate::{Result, Tool};

/// The logger of a tool library, which prints each event.
pub fn open_logger(greeting: Greeting) -> Result<Box<dyn Tool>> {
    Chain::starting_with(logger::Logger::new(greeting.version), greeting)
}

/// The timer of a tool library, which writes a summary at the end.
pub fn open_timer(greeting: Greeting) -> Result<Box<dyn Tool>> {
    Chain::starting_with(Timer::with_file()?, greeting)
}

/// The timeline of a tool library, which writes each event as it happens.
pub fn open_timeline(greeting: Greeting) -> Result<Box<dyn Tool>> {
    Chain::starting_with(Timeline::in_directory(greeting.version)?, greeting)
}
