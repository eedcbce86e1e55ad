//! Decides which calls are samples.

use std::sync::{Arc, Mutex};

use super::lanes::Lanes;
use super::names::Names;
use super::rate::{Gaps, Rate};
use crate::abi::Span;
use crate::{Tool, lock};

pub(super) struct Counters {
    gaps: Gaps,
    countdowns: Countdowns,
}

enum Countdowns {
    /// Threads without a lane share one countdown for each kind.
    ByKind(Option<&'static Lanes>, Mutex<[u64; 4]>),
    ByName(Arc<Names>),
}

impl Counters {
    pub(super) fn by_kind(rate: Rate, lanes: Option<&'static Lanes>) -> Self {
        let gaps = Gaps::new(rate);
        let shared = Mutex::new(std::array::from_fn(|_| gaps.next()));
        Self { gaps, countdowns: Countdowns::ByKind(lanes, shared) }
    }

    pub(super) fn by_name(rate: Rate) -> Self {
        Self { gaps: Gaps::new(rate), countdowns: Countdowns::ByName(Arc::new(Names::new())) }
    }

    /// The countdowns for each name, if it has those.
    pub(super) fn names(&self) -> Option<Arc<Names>> {
        if let Countdowns::ByName(names) = &self.countdowns { Some(names.clone()) } else { None }
    }

    /// Counts the call, and says whether it is a sample.
    pub(super) fn step(&self, span: &Span<'_>) -> bool {
        let (gaps, kind) = (&self.gaps, span.kind);
        match &self.countdowns {
            Countdowns::ByKind(lanes, shared) => lanes
                .and_then(|lanes| lanes.step(kind, gaps))
                .unwrap_or_else(|| gaps.step(&mut lock(shared)[kind as usize])),
            Countdowns::ByName(names) => names.step(span, gaps),
        }
    }

    /// Tells `tool` how often each kernel ran, if that is known.
    pub(super) fn report_calls(&self, tool: &dyn Tool) {
        if let Countdowns::ByName(names) = &self.countdowns {
            names.report_calls(tool);
        }
    }
}
