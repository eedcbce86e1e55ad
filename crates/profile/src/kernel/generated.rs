//! Profiles a Warpwright kernel: an executor calls it on a device that measures each launch.
//!
//! So arrays are laid out, and sub-kernels launched, exactly as in any other call.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use warpwright_instrument::{Instrumented, SourceFile, Space};
use warpwright_interpret::testing::with_seeded_inputs;
use warpwright_interpret::{Arguments, with_types};
use warpwright_ir::{Diagnostic, HostArray, Name, Result, Unit, infer_types};
use warpwright_runtime::device::opencl::{NdRange, OpenCl};
use warpwright_runtime::device::{
    Address, Buffer, DeviceError, DeviceResult, Function, Launch, Module, ObjectInfo, Passing,
    Queue, Source,
};
use warpwright_runtime::{Device, DeviceInfo, Executor};

use super::arguments::mixed;
use super::bench::{Bench, Passed};
use super::counter::Counter;
use super::instrumenting::instrument;
use super::{ArgumentInfo, Bytes, CacheUse, KernelProfile, Sample, Sampling, Times};
use crate::{Listener, Progress};

/// Profiles the OpenCL code of the kernel `entry`. `given` must settle its sizes, and the arguments
/// that it lacks are drawn for each sample. A sample's figures are sums over all its launches.
pub fn profile_generated(
    unit: &Unit,
    entry: Name,
    given: &Arguments,
    sampling: &Sampling,
    listener: Listener<'_>,
) -> Result<KernelProfile> {
    sampling.check()?;
    let unit = &with_types(&infer_types(unit)?, entry, given)?;
    let device = sampling.device.open_opencl()?;
    let mut profile = KernelProfile::new(&entry, sampling);
    profile.device = device.info().to_string();
    let state = State {
        bench: Bench::new(device.clone())?,
        profile,
        sample: Sample::default(),
        counts: false,
    };
    let meter = Meter { device, state: Arc::new(Mutex::new(state)) };
    let executor = Executor::for_entrypoint(unit, entry, Arc::new(meter.clone()))?;

    for done in 0..sampling.samples {
        listener(Progress::Step { done, total: sampling.samples })?;
        let seed = mixed([sampling.seed, done as u64]);
        let arguments = with_seeded_inputs(unit, entry, given.clone(), seed)?;
        let call = |counts| {
            meter.state().counts = counts;
            executor.run(&arguments)?;
            Ok::<_, Diagnostic>(std::mem::take(&mut meter.state().sample))
        };
        // This call compiles, and is not kept.
        if done == 0 {
            call(false)?;
            let kernel = unit.kernel(entry)?;
            let infos = kernel.args.iter().filter_map(|it| {
                Some(describe(it.name, it.is_value(), arguments.get(&it.name)?, given))
            });
            let mut state = meter.state();
            state.profile.arguments = infos.collect();
            state.profile.announce(listener)?;
        }
        let mut sample = if sampling.counts { call(true)? } else { Sample::default() };
        let Sample { times, bytes, .. } = call(false)?;
        sample.times = sampling.times.then(|| times.unwrap_or_default());
        sample.bytes = sampling.directions.then(|| bytes.unwrap_or_default());
        sample.counts = sampling.counts.then(|| sample.counts.take().unwrap_or_default());
        meter.state().profile.samples.push(sample);
    }
    listener(Progress::Step { done: sampling.samples, total: sampling.samples })?;
    Ok(meter.state().profile.clone())
}

fn describe(name: Name, is_value: bool, array: &HostArray, given: &Arguments) -> ArgumentInfo {
    ArgumentInfo {
        name: name.to_string(),
        type_name: array.dtype.to_string(),
        space: if is_value { Space::Private } else { Space::Global },
        length: (!is_value).then(|| array.shape.iter().product()),
        values: if given.contains_key(&name) { "given" } else { "generated" }.into(),
    }
}

/// An OpenCL device that times its copies and launches, or counts what the launches execute.
#[derive(Clone)]
struct Meter {
    device: OpenCl,
    state: Arc<Mutex<State>>,
}

struct State {
    bench: Bench,
    profile: KernelProfile,
    /// What the current call has done so far.
    sample: Sample,
    /// Whether launches run the instrumented kernels.
    counts: bool,
}

struct MeteredModule {
    meter: Meter,
    module: Arc<dyn Module>,
    source: warpwright_instrument::Source,
}

struct MeteredFunction {
    meter: Meter,
    function: Box<dyn Function>,
    instrumented: Option<Instrumented>,
    counters: Mutex<HashMap<NdRange, Counter>>,
}

impl Meter {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn transfer(&self, moved: Bytes, copy: impl FnOnce() -> DeviceResult<()>) -> DeviceResult<()> {
        let start = Instant::now();
        copy()?;
        let sample = &mut self.state().sample;
        sample.times.get_or_insert_default().transfer += 1e3 * start.elapsed().as_secs_f64();
        let bytes = sample.bytes.get_or_insert_default();
        (bytes.input, bytes.output) = (bytes.input + moved.input, bytes.output + moved.output);
        Ok(())
    }
}

impl Device for Meter {
    fn info(&self) -> &DeviceInfo {
        self.device.info()
    }

    fn build(&self, source: &Source) -> DeviceResult<Arc<dyn Module>> {
        let (module, profile) = (self.device.build(source)?, &mut self.state().profile);
        let name = format!("{}{}.cl", source.name, "_".repeat(profile.files.len()));
        let file = SourceFile { name, text: source.text.clone() };
        profile.files.push(file.clone());
        let option = |prefix| source.options.iter().filter_map(move |it| it.strip_prefix(prefix));
        let defines: Vec<_> = option("-D").map(Into::into).collect();
        let folders: Vec<_> = option("-I").map(Into::into).collect();
        let source =
            warpwright_instrument::Source::new(file, &defines, &folders).map_err(refusal)?;
        Ok(Arc::new(MeteredModule { meter: self.clone(), module, source }))
    }

    fn allocate(&self, queue: &mut Queue, bytes: usize) -> DeviceResult<Buffer> {
        self.device.allocate(queue, bytes)
    }

    unsafe fn upload(&self, queue: &mut Queue, to: Address, from: &[u8]) -> DeviceResult<()> {
        // SAFETY: the caller vouches for `to`.
        self.transfer(Bytes { input: from.len(), output: 0 }, || unsafe {
            self.device.upload(queue, to, from).and_then(|()| self.device.finish(queue))
        })
    }

    unsafe fn download(&self, queue: &mut Queue, to: &mut [u8], from: Address) -> DeviceResult<()> {
        // SAFETY: the caller vouches for `from`.
        self.transfer(Bytes { input: 0, output: to.len() }, || unsafe {
            self.device.download(queue, to, from)
        })
    }

    unsafe fn copy(
        &self,
        queue: &mut Queue,
        to: Address,
        from: Address,
        bytes: usize,
    ) -> DeviceResult<()> {
        // SAFETY: the caller vouches for both ranges.
        unsafe { self.device.copy(queue, to, from, bytes) }
    }

    unsafe fn zero(&self, queue: &mut Queue, to: Address, bytes: usize) -> DeviceResult<()> {
        // SAFETY: the caller vouches for the range.
        unsafe { self.device.zero(queue, to, bytes) }
    }

    unsafe fn inspect(&self, handle: usize) -> DeviceResult<Option<ObjectInfo>> {
        // SAFETY: the caller vouches for the handle.
        unsafe { self.device.inspect(handle) }
    }

    fn finish(&self, queue: &mut Queue) -> DeviceResult<()> {
        self.device.finish(queue)
    }

    fn queue_id(&self, queue: &Queue) -> u32 {
        self.device.queue_id(queue)
    }
}

impl Module for MeteredModule {
    fn function(self: Arc<Self>, name: &str) -> DeviceResult<Box<dyn Function>> {
        let profile = &mut self.meter.state().profile;
        let stored =
            profile.sampling.counts.then(|| instrument(&self.source, Some(name), CacheUse::Use));
        let stored = stored.transpose().map_err(refusal)?;
        if let Some(stored) = stored.as_ref().filter(|_| profile.instrumented_file.is_none()) {
            profile.instrumented_file = stored.path.clone();
        }
        Ok(Box::new(MeteredFunction {
            meter: self.meter.clone(),
            function: self.module.clone().function(name)?,
            instrumented: stored.map(|stored| stored.instrumented),
            counters: Mutex::default(),
        }))
    }
}

impl Function for MeteredFunction {
    fn handle(&self) -> usize {
        self.function.handle()
    }

    fn max_lanes(&self) -> u64 {
        self.function.max_lanes()
    }

    unsafe fn launch(&self, queue: &mut Queue, launch: &Launch<'_>) -> DeviceResult<()> {
        if launch.grid.is_empty() {
            return Ok(());
        }
        self.meter.finish(queue)?;
        let (range, state) = (NdRange::of(launch.grid), &mut *self.meter.state());
        if !state.profile.ranges.contains(&range) {
            state.profile.ranges.push(range.clone());
        }
        let passed = Passed { values: launch.values.to_vec(), passing: launch.passing.to_vec() };
        if let Some(kernel) = self.instrumented.as_ref().filter(|_| state.counts) {
            // SAFETY: the caller vouches for the arguments.
            return unsafe { self.count(state, kernel, passed, range) };
        }
        // SAFETY: the caller vouches for the arguments, and the lock keeps other threads out.
        let times =
            unsafe { state.bench.run(&state.profile.kernel, &*self.function, &passed, &range) }?;
        let Times { hostcode, device, .. } = state.sample.times.get_or_insert_default();
        *hostcode += times.hostcode;
        *device += times.device;
        Ok(())
    }
}

impl MeteredFunction {
    /// # Safety
    /// `passed` must match the kernel's parameters.
    unsafe fn count(
        &self,
        state: &mut State,
        kernel: &Instrumented,
        passed: Passed,
        range: NdRange,
    ) -> DeviceResult<()> {
        let mut sizes = Vec::new();
        for (at, parameter) in kernel.signature.parameters.iter().enumerate() {
            match (parameter.space, passed.passing[at]) {
                (Space::Private, _) => {}
                (Space::Local, Passing::Bytes(bytes)) => sizes.push(bytes as u64),
                _ => {
                    // SAFETY: the value of a buffer is its `cl_mem`, which is valid or null.
                    let found = unsafe {
                        let handle = *passed.values[at].cast::<usize>();
                        if handle == 0 { None } else { self.meter.inspect(handle)? }
                    };
                    sizes.push(found.map_or(0, |it| it.bytes as u64));
                }
            }
        }
        let mut counters = self.counters.lock().unwrap_or_else(PoisonError::into_inner);
        if !counters.contains_key(&range) {
            counters.insert(range.clone(), Counter::new(&mut state.bench, kernel, &range, false)?);
        }
        // SAFETY: the caller vouches for the arguments.
        let tally = unsafe { counters[&range].run(&mut state.bench, kernel, passed, &sizes) }?;
        if tally.faults != 0 {
            return Err(refusal(format!(
                "`{}` overruns a buffer, or diverges at a barrier",
                kernel.signature.kernel
            )));
        }
        let lines = kernel.line_counts(range.items() as u128, &tally.counters).map_err(refusal)?;
        state.profile.add_counts(&mut state.sample, lines, tally.milliseconds);
        Ok(())
    }
}

fn refusal(cause: impl ToString) -> DeviceError {
    DeviceError::Unavailable(cause.to_string())
}
