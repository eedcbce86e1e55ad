//! A tool that writes Chrome's trace events, which Perfetto opens.
//!
//! The file is a JSON array with an event on each line, written as it happens. The format lets the
//! closing bracket be missing, so a kill leaves a file that can be read.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

use super::Process;
use super::files::{self, TIMELINE_SUFFIX};
use super::summary::FORMAT_VERSION;
use crate::abi::{Kind, Span, Work};
use crate::console::complain;
use crate::open_spans::OpenSpans;
use crate::tool::UNNUMBERED;
use crate::{Error, Event, Memory, Result, Tool, device, lock};

/// Fences lie inside the samples that they close, so they wait for the next write, up to this many.
const MOST_WAITING_FENCES: usize = 64;

pub(crate) struct Timeline {
    path: PathBuf,
    pid: u32,
    host_version: u64,
    open: OpenSpans<Running>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// None after the end, or after a failed write.
    file: Option<File>,
    fences: Vec<(Running, u64)>,
    bytes_by_space: BTreeMap<String, u64>,
    sections: BTreeMap<u32, String>,
    section_count: u32,
}

struct Running {
    name: String,
    kind: Kind,
    device: u32,
    weight: f64,
    work: Work,
    thread: u32,
    start: u64,
}

impl Timeline {
    /// This process's timeline in the directory for records.
    pub(crate) fn in_directory(host_version: u64) -> Result<Self> {
        let path = Process::current().new_path(&files::directory()?, TIMELINE_SUFFIX);
        Self::create(&path, host_version)
    }

    pub(crate) fn create(path: &Path, host_version: u64) -> Result<Self> {
        let process = Process::current();
        let name = match process.rank {
            Some(rank) => format!("rank {rank} on {}", process.host),
            None => process.host.clone(),
        };
        let args = json!({"name": name, "warpwright": FORMAT_VERSION, "process": process});
        let header = json!({"ph": "M", "name": "process_name", "pid": process.pid, "args": args});
        let file = File::create(path)
            .and_then(|mut file| file.write_all(format!("[\n{header}").as_bytes()).map(|()| file))
            .map_err(Error::cannot("write", path))?;
        Ok(Self {
            path: path.to_owned(),
            pid: process.pid,
            host_version,
            open: OpenSpans::default(),
            state: Mutex::new(State { file: Some(file), ..State::default() }),
        })
    }

    /// Writes the waiting fences, and then `text`, in one piece. A forked child leaves the file alone.
    fn write(&self, state: &mut State, text: &str) {
        state.file.take_if(|_| self.pid != std::process::id());
        let fences = state.fences.drain(..).map(|(fence, end)| self.complete(fence, end));
        let text = fences.collect::<String>() + text;
        if let Some(Err(error)) = state.file.as_mut().map(|file| file.write_all(text.as_bytes())) {
            complain(Error::cannot("go on writing", &self.path)(error));
            state.file = None;
        }
    }

    fn complete(&self, span: Running, end: u64) -> String {
        let mut args = json!({
            "device": device::hardware(span.device),
            "queue": device::describe(span.device, self.host_version),
            "weight": span.weight,
        });
        for (key, count) in [("operations", span.work.operations), ("bytes", span.work.bytes)] {
            if count.is_finite() {
                args[key] = count.into();
            }
        }
        let length = microseconds(end.saturating_sub(span.start));
        let event =
            json!({"ph": "X", "name": span.name, "cat": span.kind, "dur": length, "args": args});
        self.line(event, span.thread, span.start)
    }

    fn line(&self, mut event: Value, thread: u32, time: u64) -> String {
        event["pid"] = self.pid.into();
        event["tid"] = thread.into();
        event["ts"] = microseconds(time).into();
        format!(",\n{event}")
    }
}

impl Tool for Timeline {
    fn begin(&self, span: &Span<'_>) -> u64 {
        let &Span { kind, device, weight, .. } = span;
        let (name, work, thread) = (span.name.read().into_owned(), span.work(), thread_number());
        self.open.open(Running { name, kind, device, weight, work, thread, start: now() })
    }

    fn end(&self, kind: Kind, id: u64) {
        let end = now();
        let Some(span) = self.open.close(id) else { return };
        let mut state = lock(&self.state);
        if kind == Kind::Fence && state.fences.len() < MOST_WAITING_FENCES {
            state.fences.push((span, end));
        } else {
            self.write(&mut state, &self.complete(span, end));
        }
    }

    fn notice(&self, event: &Event<'_>) {
        let mut state = lock(&self.state);
        if let Event::Finalize = event {
            self.write(&mut state, "\n]\n");
            state.file = None;
        } else if let Some(event) = state.translate(event) {
            self.write(&mut state, &self.line(event, thread_number(), now()));
        }
    }
}

impl State {
    /// The trace event for one of ours, if it has any.
    fn translate(&mut self, event: &Event<'_>) -> Option<Value> {
        let place = |at: Memory<'_>| format!("{} in {}", at.label.read(), at.space.name());
        Some(match *event {
            Event::PushRegion(name) => json!({"ph": "B", "cat": "region", "name": name.read()}),
            Event::BeginCopy { to, from, bytes } => {
                let args = json!({"from": place(from), "to": place(to), "bytes": bytes});
                json!({"ph": "B", "cat": "copy", "name": "copy", "args": args})
            }
            Event::PopRegion | Event::EndCopy => json!({"ph": "E"}),
            Event::Allocate(at, bytes) => self.memory(at, |held| held.saturating_add(bytes)),
            Event::Deallocate(at, bytes) => self.memory(at, |held| held.saturating_sub(bytes)),
            Event::CreateSection(name, id) => {
                if id.get() == UNNUMBERED {
                    id.set(self.section_count);
                    self.section_count = self.section_count.wrapping_add(1);
                }
                self.sections.insert(id.get(), name.read().into_owned());
                return None;
            }
            Event::StartSection(id) | Event::StopSection(id) => {
                let phase = if matches!(event, Event::StartSection(_)) { "b" } else { "e" };
                json!({"ph": phase, "cat": "section", "name": self.sections.get(&id)?, "id": id})
            }
            Event::DestroySection(id) => {
                self.sections.remove(&id);
                return None;
            }
            Event::Mark(name) => json!({"ph": "i", "cat": "event", "name": name.read()}),
            Event::Metadata(key, value) => {
                let args = json!({"value": value.read()});
                json!({"ph": "i", "cat": "metadata", "name": key.read(), "args": args})
            }
            Event::Calls(span, calls) => {
                let device = device::hardware(span.device);
                let args = json!({"device": device, "calls": calls});
                json!({"ph": "i", "cat": span.kind, "name": span.name.read(), "args": args})
            }
            _ => return None,
        })
    }

    /// A point on the graph of the bytes held in a memory space.
    fn memory(&mut self, at: Memory<'_>, change: impl FnOnce(u64) -> u64) -> Value {
        let held = self.bytes_by_space.entry(at.space.name().into_owned()).or_default();
        *held = change(*held);
        json!({"ph": "C", "name": format!("{} memory", at.space.name()), "args": {"bytes": *held}})
    }
}

/// Nanoseconds on a clock that the processes of one machine share.
fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes one time.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

fn microseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e3
}

fn thread_number() -> u32 {
    static THREADS: AtomicU32 = AtomicU32::new(1);
    thread_local!(static NUMBER: u32 = THREADS.fetch_add(1, Ordering::Relaxed));
    NUMBER.with(|number| *number)
}
