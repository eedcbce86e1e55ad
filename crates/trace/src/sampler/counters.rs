//! Decides which calls are samples.

use std::ffi::CString;
use std::sync::Mutex;

use super::lanes::Lanes;
use super::rate::{Gaps, Rate};
use crate::abi::{Kind, Span};
use crate::by_kernel::ByKernel;
use crate::{Event, Tool, lock};

pub(super) struct Counters {
    gaps: Gaps,
    countdowns: Countdowns,
}

enum Countdowns {
    /// Threads without a lane share one countdown for each kind.
    ByKind(Option<&'static Lanes>, Mutex<[u64; 4]>),
    ByName(Mutex<ByKernel<Named>>),
}

struct Named {
    name: CString,
    kind: Kind,
    device: u32,
    calls: u64,
    left: u64,
}

impl Counters {
    pub(super) fn by_kind(rate: Rate, lanes: Option<&'static Lanes>) -> Self {
        let gaps = Gaps::new(rate);
        let shared = Mutex::new(std::array::from_fn(|_| gaps.next()));
        Self { gaps, countdowns: Countdowns::ByKind(lanes, shared) }
    }

    pub(super) fn by_name(rate: Rate) -> Self {
        Self { gaps: Gaps::new(rate), countdowns: Countdowns::ByName(Mutex::default()) }
    }

    /// Counts the call, and says whether it is a sample.
    pub(super) fn step(&self, span: &Span<'_>) -> bool {
        let (gaps, &Span { kind, device, .. }) = (&self.gaps, span);
        match &self.countdowns {
            Countdowns::ByKind(lanes, shared) => lanes
                .and_then(|lanes| lanes.step(kind, gaps))
                .unwrap_or_else(|| gaps.step(&mut lock(shared)[kind as usize])),
            Countdowns::ByName(kernels) => {
                let mut kernels = lock(kernels);
                let position = kernels.position(span, |name| {
                    let name = CString::new(name).unwrap_or_default();
                    Named { name, kind, device, calls: 0, left: gaps.next() }
                });
                let kernel = &mut kernels.values[position];
                kernel.calls += 1;
                gaps.step(&mut kernel.left)
            }
        }
    }

    /// Tells `tool` how often each kernel ran, if that is known.
    pub(super) fn report_calls(&self, tool: &dyn Tool) {
        let Countdowns::ByName(kernels) = &self.countdowns else { return };
        let kernels = std::mem::take(&mut *lock(kernels));
        for Named { name, kind, device, calls, .. } in kernels.values {
            tool.notice(&Event::Calls(&Span::new(kind, name.as_c_str().into(), device), calls));
        }
    }
}
