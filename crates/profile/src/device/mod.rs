//! Profiles a device: the latency of its commands, and the speed of copies to, from and within it.

// Copies go to raw device addresses.
#![allow(unsafe_code)]

mod present;

use std::any::Any;
use std::time::{Duration, Instant};

use warpwright_ir::{Diagnostic, ErrorKind, Result};
use warpwright_runtime::Device;
use warpwright_runtime::device::cuda::{Cuda, Stopwatch};
use warpwright_runtime::device::opencl::OpenCl;
use warpwright_runtime::device::{Buffer, DeviceError, DeviceResult, Queue};

use crate::{DeviceChoice, Listener, Peaks, Progress};

/// The largest copy of a sweep, unless the caller names another.
pub const LARGEST_COPY: usize = 1 << 30;
const SMALLEST_COPY: usize = 64;

/// A figure is the mean over a batch that lasts this long.
const BATCH: Duration = Duration::from_millis(100);
const WARM_UPS: usize = 3;

/// What [`profile_device`] measured. Times are in seconds.
#[derive(Debug)]
pub struct DeviceProfile {
    /// The device, with its driver.
    pub device: String,
    /// A copy of one byte within the device, with the device's own timing switched on.
    pub command_latency: f64,
    /// How much of that the timing costs. Noise can make it negative.
    pub profiling_overhead: f64,
    /// Copies in each direction.
    pub transfers: Vec<Transfer>,
    /// The roofs of the roofline.
    pub peaks: Peaks,
}

/// Copies in one direction.
#[derive(Debug)]
pub struct Transfer {
    /// The direction.
    pub direction: Direction,
    /// The time for one byte.
    pub latency: f64,
    /// Each size in bytes, with its bytes a second.
    pub sweep: Vec<(usize, DeviceResult<f64>)>,
}

/// The ends of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Direction {
    HostToDevice,
    DeviceToHost,
    DeviceToDevice,
}

/// Measures a device, with copies of up to `largest` bytes. A size that fails keeps its error.
pub fn profile_device(
    choice: &DeviceChoice,
    largest: usize,
    listener: Listener<'_>,
) -> Result<DeviceProfile> {
    use Direction::{DeviceToDevice, DeviceToHost, HostToDevice};
    if largest < SMALLEST_COPY {
        let message = format!("the largest copy must have at least {SMALLEST_COPY} bytes");
        return Err(Diagnostic::new(ErrorKind::Value, message));
    }
    let device = choice.open()?;
    listener(Progress::Note(&format!("device: {}", device.info())))?;
    let sizes = std::iter::successors(Some(SMALLEST_COPY), |size| size.checked_mul(4));
    let sizes: Vec<usize> = sizes.take_while(|&size| size <= largest).collect();
    let (mut done, total) = (0, 3 * sizes.len() + 1);

    let command_latency = command_latency(&*device)?;
    let plain_latency = seconds_for(&*device, DeviceToDevice, 1)?;
    let mut transfers = Vec::new();
    for direction in [HostToDevice, DeviceToHost, DeviceToDevice] {
        listener(Progress::Note(&format!("measuring {} copies", direction.name())))?;
        let (latency, mut sweep) = (seconds_for(&*device, direction, 1)?, Vec::new());
        for &size in &sizes {
            listener(Progress::Step { done, total })?;
            sweep.push((size, seconds_for(&*device, direction, size).map(|it| size as f64 / it)));
            done += 1;
        }
        transfers.push(Transfer { direction, latency, sweep });
    }
    listener(Progress::Note("measuring the peaks"))?;
    let peaks = Peaks::measure(&device)?;
    listener(Progress::Step { done: total, total })?;
    Ok(DeviceProfile {
        device: device.info().to_string(),
        command_latency,
        profiling_overhead: command_latency - plain_latency,
        transfers,
        peaks,
    })
}

/// The CPU has no clock but the host's, so nothing is switched on for it.
fn command_latency(device: &dyn Device) -> DeviceResult<f64> {
    let mut copy = Copier::new(device, Direction::DeviceToDevice, 1)?;
    if let Some(opencl) = (device as &dyn Any).downcast_ref::<OpenCl>() {
        let mut queue = opencl.profiling_queue()?;
        mean_seconds(|| copy.complete(queue.queue()))
    } else if let Some(gpu) = (device as &dyn Any).downcast_ref::<Cuda>() {
        let stopwatch = Stopwatch::new(gpu)?;
        mean_seconds(|| stopwatch.time(&mut Queue::default(), |on| copy.start(on)).map(drop))
    } else {
        mean_seconds(|| copy.complete(&mut Queue::default()))
    }
}

fn seconds_for(device: &dyn Device, direction: Direction, bytes: usize) -> DeviceResult<f64> {
    let (mut copy, mut queue) = (Copier::new(device, direction, bytes)?, Queue::default());
    mean_seconds(|| copy.complete(&mut queue))
}

fn mean_seconds(mut work: impl FnMut() -> DeviceResult<()>) -> DeviceResult<f64> {
    (0..WARM_UPS).try_for_each(|_| work())?;
    let (start, mut times) = (Instant::now(), 0.0);
    while start.elapsed() < BATCH {
        work()?;
        times += 1.0;
    }
    Ok(start.elapsed().as_secs_f64() / times)
}

/// A copy that can be made again and again, between `buffer` and an end of the same size.
struct Copier<'d> {
    device: &'d dyn Device,
    buffer: Buffer,
    other: End,
}

enum End {
    FromHost(Vec<u8>),
    ToHost(Vec<u8>),
    ToDevice(Buffer),
}

impl Copier<'_> {
    /// Sources are written first: untouched pages all read from one page, in the cache.
    fn new(device: &dyn Device, direction: Direction, bytes: usize) -> DeviceResult<Copier<'_>> {
        let queue = &mut Queue::default();
        let buffer = device.allocate(queue, bytes)?;
        // SAFETY: the buffer has this size.
        unsafe { device.zero(queue, buffer.address(), bytes) }?;
        device.finish(queue)?;
        let on_host = || {
            let mut memory = Vec::new();
            memory.try_reserve_exact(bytes).map_err(|_| DeviceError::OutOfMemory(bytes))?;
            memory.push(1u8);
            while memory.len() < bytes {
                memory.extend_from_within(..memory.len().min(bytes - memory.len()));
            }
            DeviceResult::Ok(memory)
        };
        let other = match direction {
            Direction::HostToDevice => End::FromHost(on_host()?),
            Direction::DeviceToHost => End::ToHost(on_host()?),
            Direction::DeviceToDevice => End::ToDevice(device.allocate(queue, bytes)?),
        };
        Ok(Copier { device, buffer, other })
    }

    fn start(&mut self, queue: &mut Queue) -> DeviceResult<()> {
        let (device, at) = (self.device, self.buffer.address());
        // SAFETY: both ends are distinct, and have the buffer's size.
        unsafe {
            match &mut self.other {
                End::FromHost(memory) => device.upload(queue, at, memory),
                End::ToHost(memory) => device.download(queue, memory, at),
                End::ToDevice(to) => device.copy(queue, to.address(), at, to.bytes()),
            }
        }
    }

    fn complete(&mut self, queue: &mut Queue) -> DeviceResult<()> {
        self.start(queue)?;
        self.device.finish(queue)
    }
}
