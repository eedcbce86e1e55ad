//! The worker process's side of a profile: it holds the device, and runs the kernel when asked.

use std::time::Instant;

use serde::Serialize;
use serde_json::Value;
use warpwright_instrument::launch::{DIVERGED, OVERRAN};
use warpwright_instrument::{Instrumented, Object, Source, Space};
use warpwright_ir::{Diagnostic, ErrorKind, Result};
use warpwright_runtime::device::opencl::NdRange;
use warpwright_runtime::device::{DeviceResult, Function};
use warpwright_runtime::{Device, worker};

use super::arguments::{Argument, mixed, plan};
use super::bench::{Bench, Passed};
use super::counter::{Counter, Tally};
use super::guarded::{FILLINGS, Guarded, MARGIN};
use super::requests::{Counted, Job, Opened, Reply, Request, sent};
use super::{Bytes, Sampling, Times, describe, faults, wrong_value};

/// The job for which `warpwright worker` calls [`serve_samples`].
pub const WORKER_JOB: &str = "profile";

/// How often a kernel's results must follow the margins' filling before that counts as an overrun.
/// A kernel with races may give two results by chance.
const WITNESSES: usize = 12;

struct Session {
    bench: Bench,
    sampling: Sampling,
    name: String,
    range: NdRange,
    arguments: Vec<Argument>,
    /// One for each argument.
    slots: Vec<Slot>,
    original: Option<Box<dyn Function>>,
    counted: Option<(Instrumented, Counter)>,
    has_run: bool,
}

/// What an argument is for the current sample.
struct Slot {
    input: Vec<u8>,
    output: Vec<u8>,
    buffer: Option<Guarded>,
    handle: usize,
    moves_in: bool,
    moves_out: bool,
}

/// In a worker process: answers the parent's requests.
pub fn serve_samples() -> Result<()> {
    let mut session = None;
    worker::serve(|request| -> Reply<Value> { sent(answer(&mut session, request)) })
}

fn answer(session: &mut Option<Session>, request: Request) -> Result<Value> {
    fn reply(value: impl Serialize) -> Result<Value> {
        serde_json::to_value(value).map_err(Diagnostic::bug)
    }
    match (request, session) {
        (Request::Describe { device, source, kernel }, _) => {
            let mut bench = Bench::new(device.open_opencl()?)?;
            reply(describe::signature(&mut bench, &source, kernel.as_deref())?)
        }
        (Request::Open(job), session) => {
            let Session { bench, arguments, .. } = session.insert(Session::open(*job)?);
            let arguments = arguments.iter().map(Argument::info).collect();
            reply(Opened { device: bench.device.info().to_string(), arguments })
        }
        (Request::Draw(sample), Some(session)) => reply(session.draw(sample)),
        (Request::Count, Some(session)) => reply(session.count()?),
        (Request::Locate, Some(session)) => Err(session.locate()?),
        (Request::Time, Some(session)) => reply(session.time()?),
        (Request::Directions, Some(session)) => reply(session.bytes()),
        (_, None) => Err(Diagnostic::bug("no kernel is open")),
    }
}

impl Session {
    fn open(job: Job) -> Result<Session> {
        let Job { sampling, signature, range, settings, original, instrumented } = job;
        let arguments = plan(&signature, &range, &settings)?;
        let mut bench = Bench::new(sampling.device.open_opencl()?)?;
        check_limits(&bench, &range, &arguments)?;
        let build = |source: Source| {
            bench.device.build(&describe::for_driver(&source))?.function(&signature.kernel)
        };
        let original = original.map(build).transpose()?;
        let build = |(mut kernel, code): (Instrumented, String)| {
            kernel.code = code;
            Counter::new(&mut bench, &kernel, &range, sampling.directions).map(|it| (kernel, it))
        };
        let counted = instrumented.map(build).transpose()?;
        let slots = arguments.iter().map(|argument| Slot::new(&mut bench, argument));
        let slots = slots.collect::<DeviceResult<_>>()?;
        let name = signature.kernel;
        Ok(Session {
            bench,
            sampling,
            name,
            range,
            arguments,
            slots,
            original,
            counted,
            has_run: false,
        })
    }

    fn draw(&mut self, sample: u64) -> Vec<String> {
        let mut values = Vec::new();
        for (position, (argument, slot)) in (0..).zip(self.arguments.iter().zip(&mut self.slots)) {
            slot.input = argument.draw(mixed([self.sampling.seed, sample, position]));
            if argument.parameter.space == Space::Private {
                values.push(argument.show(&slot.input));
            }
        }
        values
    }

    fn count(&mut self) -> Result<Option<Counted>> {
        let Tally { counters, notes, faults, milliseconds } = self.run_instrumented()?;
        if faults & DIVERGED != 0 {
            return Err(faults::divergence(&self.name));
        }
        if faults & OVERRAN != 0 {
            return Ok(None);
        }
        self.check_margins(FILLINGS[0])?;
        if let Some((kernel, _)) = self.counted.as_ref().filter(|_| self.sampling.directions) {
            for note in kernel.read_notes(&notes) {
                if let Object::Parameter(position) = *note.object {
                    let slot = &mut self.slots[position];
                    (slot.moves_in, slot.moves_out) = (note.is_read, note.is_written);
                }
            }
        }
        Ok(Some(Counted { counters, milliseconds }))
    }

    fn locate(&mut self) -> Result<Diagnostic> {
        if let Some((kernel, counter)) = &mut self.counted {
            *counter = Counter::new(&mut self.bench, kernel, &self.range, true)?;
        }
        let notes = self.run_instrumented()?.notes;
        let details = self.counted.iter().flat_map(|(kernel, _)| {
            faults::noted(kernel, &kernel.read_notes(&notes), &self.arguments)
        });
        Ok(faults::overrun(&self.name, &details.collect::<Vec<_>>()))
    }

    fn run_instrumented(&mut self) -> Result<Tally> {
        self.reset(FILLINGS[0])?;
        let pointers = self.arguments.iter().filter(|it| it.parameter.space != Space::Private);
        let sizes: Vec<u64> = pointers.map(|argument| argument.bytes() as u64).collect();
        let passed = self.passed();
        let (kernel, counter) =
            self.counted.as_ref().ok_or_else(|| Diagnostic::bug("no counter"))?;
        // SAFETY: the arguments follow the signature, and only this process is at stake.
        Ok(unsafe { counter.run(&mut self.bench, kernel, passed, &sizes) }?)
    }

    /// A first run is not timed, since a driver may compile then, and a GPU wake up.
    fn time(&mut self) -> Result<Times> {
        if self.counted.is_none() {
            self.look_for_stray_loads()?;
        } else if !self.has_run {
            self.run_original(FILLINGS[0])?;
        }
        self.has_run = true;
        self.run_original(FILLINGS[0])
    }

    fn run_original(&mut self, filling: u8) -> Result<Times> {
        let uploading = self.reset(filling)?;
        let passed = self.passed();
        let function = self.original.as_deref().ok_or_else(|| Diagnostic::bug("no kernel"))?;
        // SAFETY: the arguments follow the signature, and only this process is at stake.
        let times = unsafe { self.bench.run(&self.name, function, &passed, &self.range) }?;
        let start = Instant::now();
        for Slot { buffer, output, .. } in self.slots.iter_mut().filter(|slot| slot.moves_out) {
            buffer.iter().try_for_each(|buffer| buffer.download(&mut self.bench, output))?;
        }
        let transfer = uploading + start.elapsed().as_secs_f64();
        self.check_margins(filling)?;
        Ok(Times { transfer: 1e3 * transfer, ..times })
    }

    /// Without an instrumented kernel, a stray load shows as results that follow the margins.
    fn look_for_stray_loads(&mut self) -> Result<()> {
        let mut results: [Option<Vec<Vec<u8>>>; 2] = [None, None];
        for run in 0..WITNESSES {
            self.run_original(FILLINGS[run % 2])?;
            let outputs: Vec<_> = self.slots.iter().map(|slot| slot.output.clone()).collect();
            let is_repeatable = *results[run % 2].get_or_insert_with(|| outputs.clone()) == outputs;
            if !is_repeatable || results[0] == results[1] {
                return Ok(());
            }
        }
        let detail = "it reads outside one: its results change with the bytes around its buffers \
                      (with clang installed, this message names the line)";
        Err(faults::overrun(&self.name, &[detail.into()]))
    }

    /// Gives the buffers the sample's inputs. Returns the seconds for those that the kernel needs.
    fn reset(&mut self, filling: u8) -> DeviceResult<f64> {
        let mut seconds = 0.0;
        for slot in &self.slots {
            let Some(buffer) = &slot.buffer else { continue };
            buffer.fill_margins(&mut self.bench, filling)?;
            self.bench.device.finish(self.bench.queue.queue())?;
            let start = Instant::now();
            buffer.upload(&mut self.bench, &slot.input)?;
            self.bench.device.finish(self.bench.queue.queue())?;
            seconds += if slot.moves_in { start.elapsed().as_secs_f64() } else { 0.0 };
        }
        Ok(seconds)
    }

    fn check_margins(&mut self, filling: u8) -> Result<()> {
        let mut details = Vec::new();
        for (argument, slot) in self.arguments.iter().zip(&self.slots) {
            let Some(buffer) = &slot.buffer else { continue };
            let [before, after] = buffer.stray_stores(&mut self.bench, filling)?;
            details.extend((before || after).then(|| faults::stray_store(argument, before)));
        }
        if details.is_empty() { Ok(()) } else { Err(faults::overrun(&self.name, &details)) }
    }

    fn passed(&self) -> Passed {
        let mut passed = Passed::default();
        for (argument, slot) in self.arguments.iter().zip(&self.slots) {
            match argument.parameter.space {
                Space::Private => passed.push(&slot.input[..]),
                Space::Local => passed.push_local(argument.bytes()),
                Space::Global | Space::Constant => passed.push(&slot.handle),
            }
        }
        passed
    }

    /// Without an instrumented kernel, all moves in, and what changed moves out.
    fn bytes(&self) -> Bytes {
        let mut bytes = Bytes::default();
        for slot in &self.slots {
            let is_written =
                slot.moves_out && (self.counted.is_some() || slot.output != slot.input);
            bytes.input +=
                if slot.moves_in || slot.buffer.is_none() { slot.input.len() } else { 0 };
            bytes.output += if is_written { slot.output.len() } else { 0 };
        }
        bytes
    }
}

impl Slot {
    fn new(bench: &mut Bench, argument: &Argument) -> DeviceResult<Slot> {
        let (space, bytes) = (argument.parameter.space, argument.bytes());
        let is_buffer = matches!(space, Space::Global | Space::Constant);
        let buffer = is_buffer.then(|| Guarded::new(bench, bytes)).transpose()?;
        Ok(Slot {
            input: Vec::new(),
            output: vec![0; if space == Space::Global { bytes } else { 0 }],
            handle: buffer.as_ref().map_or(0, |buffer| buffer.inner.address().handle()),
            buffer,
            moves_in: true,
            moves_out: space == Space::Global && !argument.parameter.is_const,
        })
    }
}

fn check_limits(bench: &Bench, range: &NdRange, arguments: &[Argument]) -> Result<()> {
    let limits = &bench.device.info().limits;
    let local = range.local.as_deref().unwrap_or_default();
    let fits_axes = local.iter().zip(limits.lanes).all(|(&size, most)| size as u64 <= most);
    if !fits_axes || local.iter().product::<usize>() as u64 > limits.lane_count {
        let (size, most, axes) = (super::range::shown(local), limits.lane_count, limits.lanes);
        return Err(wrong_value(format!(
            "lsize {size} is too large: the device allows {most} work-items, and {axes:?} by axis"
        )));
    }
    let mut local_bytes = 0u64;
    for argument in arguments {
        let bytes = argument.bytes() as u64;
        let (needed, most) = if argument.parameter.space == Space::Local {
            local_bytes = local_bytes.saturating_add(bytes);
            (local_bytes, limits.local_bytes)
        } else {
            (bytes, limits.allocation_bytes.saturating_sub(2 * MARGIN as u64))
        };
        if needed > most {
            let (name, space) = (&argument.parameter.name, argument.parameter.space);
            let message = format!(
                "`{name}` needs {needed} bytes of {space} memory; the device allows {most}"
            );
            return Err(Diagnostic::new(ErrorKind::Limit, message).help("give it a smaller length"));
        }
    }
    Ok(())
}
