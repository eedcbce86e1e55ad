//! A tool that prints each event as it happens.

use std::fmt::Arguments;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};

use crate::abi::{Kind, Span};
use crate::console::say;
use crate::tool::UNNUMBERED;
use crate::{Event, Memory, Tool, device};

/// Regions deeper than this are indented no further.
const DEEPEST: usize = 32;

/// It asks for fences, so that the last line before a crash names the kernel at fault.
#[derive(Default)]
pub(super) struct Logger {
    host_version: u64,
    spans: AtomicU64,
    sections: AtomicU32,
    depth: AtomicUsize,
}

impl Logger {
    pub(super) fn new(host_version: u64) -> Self {
        Self { host_version, ..Self::default() }
    }

    fn print(&self, line: Arguments<'_>) {
        let indent = 2 * self.depth.load(Relaxed).min(DEEPEST);
        say(format_args!("KokkosP: {:indent$}{line}", ""));
    }
}

impl Tool for Logger {
    fn begin(&self, span: &Span<'_>) -> u64 {
        let (id, kind) = (self.spans.fetch_add(1, Relaxed) + 1, span.kind.name());
        let device = device::describe(span.device, self.host_version);
        self.print(format_args!("begin {kind} {id} `{}` on {device}", span.name.read()));
        id
    }

    fn end(&self, kind: Kind, id: u64) {
        self.print(format_args!("end {} {id}", kind.name()));
    }

    fn notice(&self, event: &Event<'_>) {
        let place = |at: Memory<'_>| format!("`{}` in {}", at.label.read(), at.space.name());
        let side = |on_device| if on_device { "device" } else { "host" };
        let line = match *event {
            Event::PushRegion(name) => {
                self.print(format_args!("enter region `{}`", name.read()));
                self.depth.fetch_add(1, Relaxed);
                return;
            }
            Event::PopRegion => {
                _ = self.depth.try_update(Relaxed, Relaxed, |depth| depth.checked_sub(1));
                "leave region".to_owned()
            }
            Event::Allocate(at, bytes) => format!("allocate {bytes} bytes for {}", place(at)),
            Event::Deallocate(at, bytes) => format!("free {bytes} bytes of {}", place(at)),
            Event::BeginCopy { to, from, bytes } => {
                format!("begin copy of {bytes} bytes from {} to {}", place(from), place(to))
            }
            Event::EndCopy => "end copy".to_owned(),
            Event::CreateSection(name, id) => {
                if id.get() == UNNUMBERED {
                    id.set(self.sections.fetch_add(1, Relaxed));
                }
                format!("create section {} `{}`", id.get(), name.read())
            }
            Event::StartSection(id) => format!("start section {id}"),
            Event::StopSection(id) => format!("stop section {id}"),
            Event::DestroySection(id) => format!("destroy section {id}"),
            Event::Mark(name) => format!("event `{}`", name.read()),
            Event::Metadata(key, value) => {
                format!("metadata `{}` = `{}`", key.read(), value.read())
            }
            Event::SyncDualView(label, _, on_device) => {
                format!("sync `{}` to the {}", label.read(), side(on_device))
            }
            Event::ModifyDualView(label, _, on_device) => {
                format!("modify `{}` on the {}", label.read(), side(on_device))
            }
            Event::Finalize => "finalize".to_owned(),
            Event::Interface(..) | Event::Arguments(..) | Event::Help(_) | Event::Calls(..) => {
                return;
            }
        };
        self.print(format_args!("{line}"));
    }
}
