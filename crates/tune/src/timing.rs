//! Times calls of a kernel whose arrays are already on the device.

use std::time::Instant;

use warpwright_ir::Result;
use warpwright_runtime::device::Queue;
use warpwright_runtime::executor::Resident;
use warpwright_runtime::{Arguments, Executor, Outputs};

/// A way to make one call.
pub(crate) type Call = fn(&Executor, Arguments) -> Result<Outputs>;

/// A kernel with its arguments, ready to be called again and again.
pub struct Stopwatch<'a> {
    executor: &'a Executor,
    call: Call,
    arguments: &'a warpwright_interpret::Arguments,
    resident: Option<Resident<'a>>,
}

impl<'a> Stopwatch<'a> {
    /// Uploads the arrays, and makes one call.
    pub fn new(
        executor: &'a Executor,
        arguments: &'a warpwright_interpret::Arguments,
    ) -> Result<Stopwatch<'a>> {
        Stopwatch::calling(|executor, arguments| executor.run(arguments), executor, arguments)
    }

    pub(crate) fn calling(
        call: Call,
        executor: &'a Executor,
        arguments: &'a warpwright_interpret::Arguments,
    ) -> Result<Stopwatch<'a>> {
        let resident = Some(Resident::new(executor, arguments)?);
        let mut stopwatch = Stopwatch { executor, call, arguments, resident };
        // Arrays with `sep` axes or padded vectors are taken only from the host.
        if stopwatch.time(1).is_err() {
            stopwatch.resident = None;
        }
        Ok(stopwatch)
    }

    /// Whether each call copies its arrays from and to the host.
    pub fn includes_copies(&self) -> bool {
        self.resident.is_none()
    }

    /// The seconds for one call, out of `calls` in a row, until the device has finished.
    pub fn time(&mut self, calls: u32) -> Result<f64> {
        let start = Instant::now();
        for _ in 0..calls {
            let passed =
                self.resident.as_mut().map_or_else(|| self.arguments.into(), Resident::lend);
            (self.call)(self.executor, passed)?;
        }
        self.executor.device().finish(&mut Queue::default())?;
        Ok(start.elapsed().as_secs_f64() / f64::from(calls))
    }
}
