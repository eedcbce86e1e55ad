//! Times calls of a kernel whose arrays are already on the device.

use std::time::Instant;

use warpwright_ir::{Kernel, Name, Result};
use warpwright_runtime::device::Queue;
use warpwright_runtime::{Arguments, DeviceArray, Executor, Outputs};

/// A way to make one call.
pub(crate) type Call = fn(&Executor, Arguments) -> Result<Outputs>;

/// A kernel with its arguments, ready to be called again and again.
pub struct Stopwatch<'a> {
    executor: &'a Executor,
    call: Call,
    arguments: &'a warpwright_interpret::Arguments,
    resident: Vec<(Name, DeviceArray)>,
    /// Whether each call copies its arrays from and to the host.
    pub includes_copies: bool,
}

impl<'a> Stopwatch<'a> {
    /// Uploads the arrays, and makes one call. `executor` runs `kernel`.
    pub fn new(
        executor: &'a Executor,
        kernel: &Kernel,
        arguments: &'a warpwright_interpret::Arguments,
    ) -> Result<Stopwatch<'a>> {
        Stopwatch::calling(
            |executor, arguments| executor.run(arguments),
            executor,
            kernel,
            arguments,
        )
    }

    pub(crate) fn calling(
        call: Call,
        executor: &'a Executor,
        kernel: &Kernel,
        arguments: &'a warpwright_interpret::Arguments,
    ) -> Result<Stopwatch<'a>> {
        let is_array = |name: Name| kernel.args.get(name).is_some_and(|it| !it.is_value());
        let uploads = arguments.iter().filter(|(name, _)| is_array(**name));
        let uploads = uploads
            .map(|(&name, array)| Ok((name, DeviceArray::from_host(executor.device(), array)?)));
        let resident = uploads.collect::<Result<_>>()?;
        let mut stopwatch =
            Stopwatch { executor, call, arguments, resident, includes_copies: false };
        // Device arrays are dense. A kernel that declares another layout takes host arrays, which are copied to it.
        if stopwatch.time(1).is_err() {
            stopwatch.resident.clear();
            stopwatch.includes_copies = true;
        }
        Ok(stopwatch)
    }

    /// The seconds for one call, out of `calls` in a row, until the device has finished.
    pub fn time(&mut self, calls: u32) -> Result<f64> {
        let start = Instant::now();
        for _ in 0..calls {
            let mut passed = Arguments::from(self.arguments);
            for (name, array) in &mut self.resident {
                passed = passed.device_mut(name, array);
            }
            (self.call)(self.executor, passed)?;
        }
        self.executor.device().finish(&mut Queue::default())?;
        Ok(start.elapsed().as_secs_f64() / f64::from(calls))
    }
}
