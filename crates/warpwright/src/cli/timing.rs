//! Times a kernel with its arrays already on the device.

use std::fmt;
use std::time::{Duration, Instant};

use warpwright_ir::{Kernel, Name, Result};
use warpwright_runtime::device::Queue;
use warpwright_runtime::{Arguments, DeviceArray, Executor};

/// Calls go on for this long, and at least this often.
const DURATION: Duration = Duration::from_millis(300);
const FEWEST_CALLS: usize = 3;

pub(super) struct Timing {
    best: Duration,
    calls: usize,
    includes_copies: bool,
}

impl Timing {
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
            Result::<_>::Ok(start.elapsed())
        };
        // Device arrays are dense. A kernel that declares another layout takes host arrays, which are copied to it.
        let includes_copies = call(&mut resident).is_err();
        if includes_copies {
            resident.clear();
        }
        let (start, mut timing) =
            (Instant::now(), Timing { best: Duration::MAX, calls: 0, includes_copies });
        while timing.calls < FEWEST_CALLS || start.elapsed() < DURATION {
            timing.best = timing.best.min(call(&mut resident)?);
            timing.calls += 1;
        }
        Ok(timing)
    }

    pub fn rates(&self, operations: Option<i128>, bytes: usize) -> String {
        let rate = |amount: f64| amount / self.best.as_secs_f64() / 1e9;
        let arithmetic = operations
            .filter(|&count| count > 0)
            .map(|count| format!("{:.2} GFLOP/s, ", rate(count as f64)));
        format!("{}{:.2} GB/s of arguments", arithmetic.unwrap_or_default(), rate(bytes as f64))
    }
}

impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let copies = if self.includes_copies { ", with copies from and to the host" } else { "" };
        write!(f, "{} (best of {} calls{copies})", spelled(self.best), self.calls)
    }
}

pub(super) fn spelled(duration: Duration) -> String {
    match duration.as_secs_f64() {
        seconds if seconds < 1e-3 => format!("{:.1} µs", seconds * 1e6),
        seconds if seconds < 1.0 => format!("{:.2} ms", seconds * 1e3),
        seconds => format!("{seconds:.2} s"),
    }
}
