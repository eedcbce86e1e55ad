//! A trace of a part of this program.

use std::path::Path;
use std::sync::Arc;

use crate::abi::VERSION;
use crate::chain::Chain;
use crate::host::{self, Attachment};
use crate::record::{Timeline, Timer};
use crate::{Rate, Result, Summary, sampler};

/// Samples and times the kernels of every thread, from its start until it is finished or dropped.
/// Each name has its own counter, so the numbers of calls are exact.
#[must_use = "a trace ends when it is dropped"]
pub struct Trace {
    attachment: Option<Attachment>,
    timer: Arc<Timer>,
}

impl Trace {
    /// Starts timing.
    pub fn start(rate: Rate) -> Self {
        Self::with(rate, None)
    }

    /// Starts timing, and writes the samples, copies and allocations to a timeline for Perfetto.
    pub fn with_timeline(rate: Rate, path: &Path) -> Result<Self> {
        Ok(Self::with(rate, Some(Timeline::create(path, VERSION)?)))
    }

    /// Stops, and returns the times.
    pub fn finish(mut self) -> Summary {
        self.attachment = None;
        self.timer.summary()
    }

    fn with(rate: Rate, timeline: Option<Timeline>) -> Self {
        let timer = Arc::new(Timer::default());
        let recorder = match timeline {
            Some(timeline) => Chain::of(timer.clone(), timeline),
            None => Box::new(timer.clone()),
        };
        let sampler = sampler::built_in(sampler::Options::new(rate), recorder);
        Self { attachment: Some(Attachment::new(sampler)), timer }
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        self.attachment = None;
        host::tidy();
    }
}
