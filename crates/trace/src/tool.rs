//! What a tool receives.

use std::cell::Cell;
use std::ffi::{c_char, c_int};
use std::sync::Arc;

use crate::abi::{Interface, Kind, Space, Span, Text};

/// The id of a section that no tool has numbered yet.
pub(crate) const UNNUMBERED: u32 = u32::MAX;

/// A receiver of events. Any thread may call it, also from within a fence that the tool asked for.
pub trait Tool: Send + Sync {
    /// Whether queues must be drained before its kernels begin and end.
    fn needs_fences(&self) -> bool {
        true
    }

    /// Whether it takes the begin or the end of this kind.
    fn watches(&self, _kind: Kind) -> bool {
        true
    }

    /// Returns the id for the matching end.
    fn begin(&self, span: &Span<'_>) -> u64;

    /// Ends the span with this id.
    fn end(&self, kind: Kind, id: u64);

    /// Takes any other event.
    fn notice(&self, event: &Event<'_>);
}

/// A labelled place in memory.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Memory<'a> {
    pub space: Space,
    pub label: Text<'a>,
    pub address: usize,
}

/// Every event but the begin and end of a [`Span`]. Most are named after their callback.
#[allow(missing_docs)]
pub enum Event<'a> {
    Interface(u32, &'a Interface),
    Arguments(c_int, *mut *mut c_char),
    Help(Text<'a>),
    PushRegion(Text<'a>),
    PopRegion,
    Allocate(Memory<'a>, u64),
    Deallocate(Memory<'a>, u64),
    BeginCopy {
        to: Memory<'a>,
        from: Memory<'a>,
        bytes: u64,
    },
    EndCopy,
    /// The first tool that wants to numbers the section, and the others adopt that number.
    CreateSection(Text<'a>, &'a Cell<u32>),
    StartSection(u32),
    StopSection(u32),
    DestroySection(u32),
    Mark(Text<'a>),
    Metadata(Text<'a>, Text<'a>),
    SyncDualView(Text<'a>, usize, bool),
    ModifyDualView(Text<'a>, usize, bool),
    /// How often a kernel ran, sampled or not. A sampler that counts by name says so before the end.
    Calls(&'a Span<'a>, u64),
    Finalize,
}

/// Lets the owner of a tool read it while a chain calls it.
impl<T: Tool> Tool for Arc<T> {
    fn needs_fences(&self) -> bool {
        (**self).needs_fences()
    }

    fn watches(&self, kind: Kind) -> bool {
        (**self).watches(kind)
    }

    fn begin(&self, span: &Span<'_>) -> u64 {
        (**self).begin(span)
    }

    fn end(&self, kind: Kind, id: u64) {
        (**self).end(kind, id);
    }

    fn notice(&self, event: &Event<'_>) {
        (**self).notice(event);
    }
}
