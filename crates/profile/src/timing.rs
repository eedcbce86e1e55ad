//! Times a kernel with its arrays already on the device.

use std::fmt;
use std::time::{Duration, Instant};

use serde::Serialize;
use warpwright_ir::{Kernel, Name, Result};
use warpwright_runtime::device::Queue;
use warpwright_runtime::{Arguments, DeviceArray, Executor};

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
    /// Calls `executor`, which runs `kernel`, again and again.
    pub fn measure(
        executor: &Executor,
        kernel: &Kernel,
        arguments: &warpwright_interpret::Arguments,
    ) -> Result<Timing> {
        let is_array =
            |name: Name| kernel.args.get(name).is_some_and(|variable| !variable.is_value());
        let uploads = arguments.iter().filter(|(name, _)| is_array(**name));
        let uploads = uploads
            .map(|(&name, array)| Ok((name, DeviceArray::from_host(executor.device(), array)?)));
        let mut resident: Vec<(Name, DeviceArray)> = uploads.collect::<Result<_>>()?;
        let call = |resident: &mut [(Name, DeviceArray)]| {
            let passed =
                resident.iter_mut().fold(Arguments::from(arguments), |passed, (name, array)| {
                    passed.device_mut(name, array)
                });
            let start = Instant::now();
            executor.run(passed)?;
            executor.device().finish(&mut Queue::default())?;
            Result::<_>::Ok(start.elapsed().as_secs_f64())
        };
        // Device arrays are dense. A kernel that declares another layout takes host arrays, which are copied to it.
        let includes_copies = call(&mut resident).is_err();
        if includes_copies {
            resident.clear();
        }
        let (start, mut timing) =
            (Instant::now(), Timing { seconds: f64::MAX, calls: 0, includes_copies });
        while timing.calls < FEWEST_CALLS || start.elapsed() < DURATION {
            timing.seconds = timing.seconds.min(call(&mut resident)?);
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
