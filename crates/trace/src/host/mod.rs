//! Sends this process's events to the tools that the environment names, and to running traces.

mod environment;
mod queues;

use std::cell::Cell;
use std::ffi::CStr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

pub use queues::{Drain, HOST_QUEUE, QueueKey, queue_id};
use smallvec::SmallVec;

use crate::abi::{Interface, Kind, Span, Text, Work};
use crate::{Event, Tool, lock};

/// Whether an event has to look further: it is set until the environment has been read.
static IS_ON: AtomicBool = AtomicBool::new(true);
static TOOLS: Mutex<Vec<Attached>> = Mutex::new(Vec::new());

thread_local! {
    /// Whether this thread is within a kernel or a tool's start, whose own kernels are not reported.
    static IS_BUSY: Cell<bool> = const { Cell::new(false) };
}

struct Attached {
    tool: Arc<dyn Tool>,
    /// A forked child has a copy of its parent's tools, which it must leave alone.
    process: u32,
}

/// Whether events may have a receiver. Nothing else here needs a call while this is false.
#[inline(always)]
pub fn is_on() -> bool {
    IS_ON.load(Ordering::Relaxed)
}

/// Runs `body` as a kernel on the queue with the id `device`, for which `finish` waits.
/// Kernels inside it count as its parts. `work` is asked only by a tool that records the call.
pub fn kernel<T>(
    name: &str,
    device: u32,
    finish: &dyn Fn(),
    work: &dyn Fn() -> Work,
    body: impl FnOnce() -> T,
) -> T {
    if IS_BUSY.get() {
        return body();
    }
    let _busy = Busy::enter();
    environment::load_once();
    let (kind, tools) = (Kind::ParallelFor, tools());
    let work = || catch_unwind(AssertUnwindSafe(work)).unwrap_or(Work::UNKNOWN);
    let fence_for = |tool: &dyn Tool| {
        if tool.needs_fences() && tool.watches(kind) {
            fence(queues::EVERYTHING);
        }
    };
    queues::while_using(device, finish, || {
        let ids: SmallVec<[u64; 2]> = with_text(name, |name| {
            let span = Span::new(kind, name, device).counted_by(&work);
            tools.iter().inspect(|tool| fence_for(&***tool)).map(|tool| tool.begin(&span)).collect()
        });
        let result = body();
        for (tool, &id) in tools.iter().zip(&ids).rev() {
            fence_for(&**tool);
            tool.end(kind, id);
        }
        result
    })
}

/// Sends an event to every tool.
pub fn notify(event: &Event<'_>) {
    if !IS_BUSY.get() {
        let _busy = Busy::enter();
        environment::load_once();
    }
    tools().iter().for_each(|tool| tool.notice(event));
}

/// Lends `text` as a C string, which ends at its first null.
pub fn with_text<T>(text: &str, borrower: impl FnOnce(Text<'_>) -> T) -> T {
    let mut bytes = SmallVec::<[u8; 128]>::from_slice(text.as_bytes());
    bytes.push(0);
    borrower(CStr::from_bytes_until_nul(&bytes).unwrap_or_default().into())
}

/// A tool's place in this host. Dropping it finalizes the tool.
pub(crate) struct Attachment(Arc<dyn Tool>);

impl Attachment {
    /// Attaches a tool after those of the environment.
    pub(crate) fn new(tool: Box<dyn Tool>) -> Self {
        let _busy = Busy::enter();
        environment::load_once();
        Self::at_once(tool.into(), |_| {})
    }

    /// `prepare` runs when the tool has the fence, and before it gets any event.
    fn at_once(tool: Arc<dyn Tool>, prepare: impl FnOnce(&dyn Tool)) -> Self {
        environment::watch_forks();
        tool.notice(&Event::Interface(1, &Interface::new(fence)));
        prepare(&*tool);
        change_tools(|tools| {
            tools.push(Attached { tool: tool.clone(), process: std::process::id() })
        });
        Self(tool)
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        let own = |it: &Attached| Arc::ptr_eq(&it.tool, &self.0);
        if change_tools(|tools| tools.iter().position(own).map(|at| tools.remove(at))).is_some() {
            self.0.notice(&Event::Finalize);
        }
    }
}

/// Lets go of what only tools need, if none is left. Not for the exit, when drivers may be gone.
pub(crate) fn tidy() {
    if !is_on() {
        queues::forget_all();
    }
}

fn change_tools<T>(change: impl FnOnce(&mut Vec<Attached>) -> T) -> T {
    let mut tools = lock(&TOOLS);
    tools.retain(|it| it.process == std::process::id());
    let result = change(&mut tools);
    IS_ON.store(!tools.is_empty(), Ordering::Relaxed);
    result
}

/// A copy of the list, so that no lock is held while a tool runs.
fn tools() -> SmallVec<[Arc<dyn Tool>; 2]> {
    lock(&TOOLS).iter().map(|it| it.tool.clone()).collect()
}

/// The fence that tools get. It is an event itself.
extern "C" fn fence(device: u32) {
    let span = Span::new(Kind::Fence, c"warpwright::fence".into(), device);
    let tools = tools();
    let ids: SmallVec<[u64; 2]> = tools.iter().map(|tool| tool.begin(&span)).collect();
    queues::drain(device);
    tools.iter().zip(ids).rev().for_each(|(tool, id)| tool.end(Kind::Fence, id));
}

struct Busy {
    before: bool,
}

impl Busy {
    fn enter() -> Self {
        Self { before: IS_BUSY.replace(true) }
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        IS_BUSY.set(self.before);
    }
}
