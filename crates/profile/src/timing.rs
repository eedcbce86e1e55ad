//! Times a kernel with its arrays already on the device.

use std::fmt;
use std::time::{Duration, Instant};

use serde::Serialize;
use warpwright_ir::Result;
use warpwright_runtime::Executor;
use warpwright_tune::Stopwatch;

use crate::units::metric;

/// Calls go on for this long, and at least this often.
const DURATION: Duration = Duration::from_millis(300);
const FEWEST_CALLS: usize = 3;

/// How long a call takes, from its start until the device has finished.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Timing {
    /// The best time.
    pub seconds: f64,
    /// How many calls were timed.
    pub calls: usize,
    /// Whether each call copies its arrays from and to the host.
    pub includes_copies: bool,
}

impl Timing {
    /// Calls `executor` again and again.
    pub fn measure(
        executor: &Executor,
        arguments: &warpwright_interpret::Arguments,
    ) -> Result<Timing> {
        let mut stopwatch = Stopwatch::new(executor, arguments)?;
        let includes_copies = stopwatch.includes_copies();
        let (start, mut timing) =
            (Instant::now(), Timing { seconds: f64::MAX, calls: 0, includes_copies });
        while timing.calls < FEWEST_CALLS || start.elapsed() < DURATION {
            timing.seconds = timing.seconds.min(stopwatch.time(1)?);
            timing.calls += 1;
        }
        Ok(timing)
    }
}

impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let copies = if self.includes_copies { ", with copies from and to the host" } else { "" };
        write!(f, "{} (best of {} calls{copies})", metric(self.seconds, "s"), self.calls)
    }
}
