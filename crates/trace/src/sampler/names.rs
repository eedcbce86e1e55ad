//! A countdown for each kernel, which all threads share. A call that is passed over takes no lock.

use std::ffi::CString;
use std::hash::Hasher;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHasher;

use super::rate::Gaps;
use crate::abi::{Kind, Span, Text};
use crate::by_kernel::ByKernel;
use crate::{Event, Tool, device, lock};

/// A kernel's shortcut is in one of `PROBES` slots. If others have those, it is found under the lock.
const SLOTS: usize = 2048;
const PROBES: usize = 8;

pub(super) struct Names {
    kernels: Mutex<ByKernel<Arc<Countdown>>>,
    shortcuts: Box<[OnceLock<Shortcut>]>,
}

/// A host may pass other names at the same address, so only their bytes tell them apart.
struct Shortcut {
    name: Box<[u8]>,
    /// Its kind and its back end.
    key: (Kind, u32),
    countdown: Arc<Countdown>,
}

struct Countdown {
    name: CString,
    kind: Kind,
    device: u32,
    /// The calls to pass over. From zero, it changes only under the lock of `calls_by_then`.
    left: AtomicU64,
    /// How many calls there will have been when none is left. It wraps.
    calls_by_then: Mutex<u64>,
}

impl Names {
    pub(super) fn new() -> Self {
        Self {
            kernels: Mutex::default(),
            shortcuts: (0..SLOTS + PROBES).map(|_| OnceLock::new()).collect(),
        }
    }

    /// Counts the call if it is certain to be no sample.
    #[inline(always)]
    pub(super) fn skips(&self, kind: Kind, name: Text<'_>, device: u32) -> bool {
        let (name, key) = (name.bytes(), (kind, device::backend(device)));
        let mut taken = self.slots_for(name).map_while(OnceLock::get);
        taken.find(|it| it.is_for(name, key)).is_some_and(|it| it.countdown.passes_over())
    }

    /// Counts the call, and says whether it is a sample.
    pub(super) fn step(&self, span: &Span<'_>, gaps: &Gaps) -> bool {
        let (name, key) = (span.name.bytes(), (span.kind, device::backend(span.device)));
        let new = || Shortcut { name: name.into(), key, countdown: self.countdown(span, gaps) };
        let mut taken = self.slots_for(name).map(|slot| slot.get_or_init(new));
        match taken.find(|it| it.is_for(name, key)) {
            Some(shortcut) => shortcut.countdown.step(gaps),
            None => self.countdown(span, gaps).step(gaps),
        }
    }

    /// Tells `tool` how often each kernel ran.
    pub(super) fn report_calls(&self, tool: &dyn Tool) {
        let kernels = std::mem::take(&mut *lock(&self.kernels));
        for kernel in kernels.values {
            let calls = lock(&kernel.calls_by_then).wrapping_sub(kernel.left.load(Relaxed));
            let span = Span::new(kernel.kind, kernel.name.as_c_str().into(), kernel.device);
            tool.notice(&Event::Calls(&span, calls));
        }
    }

    #[inline(always)]
    fn slots_for(&self, name: &[u8]) -> impl Iterator<Item = &OnceLock<Shortcut>> + use<'_> {
        let mut hasher = FxHasher::default();
        hasher.write(name);
        self.shortcuts[hasher.finish() as usize % SLOTS..][..PROBES].iter()
    }

    #[cold]
    fn countdown(&self, span: &Span<'_>, gaps: &Gaps) -> Arc<Countdown> {
        let mut kernels = lock(&self.kernels);
        let position = kernels.position(span, |name| {
            let (name, gap) = (CString::new(name).unwrap_or_default(), gaps.next());
            let (left, calls_by_then) = (gap.into(), gap.into());
            Arc::new(Countdown { name, kind: span.kind, device: span.device, left, calls_by_then })
        });
        kernels.values[position].clone()
    }
}

impl Shortcut {
    #[inline(always)]
    fn is_for(&self, name: &[u8], key: (Kind, u32)) -> bool {
        self.key == key && *self.name == *name
    }
}

impl Countdown {
    fn step(&self, gaps: &Gaps) -> bool {
        !self.passes_over() && self.starts_again(gaps)
    }

    #[inline]
    fn passes_over(&self) -> bool {
        self.left.try_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok()
    }

    /// Takes the sample, unless another thread just has.
    fn starts_again(&self, gaps: &Gaps) -> bool {
        let mut calls_by_then = lock(&self.calls_by_then);
        if self.passes_over() {
            return false;
        }
        let gap = gaps.next();
        *calls_by_then = calls_by_then.wrapping_add(gap).wrapping_add(1);
        self.left.store(gap, Relaxed);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Rate;
    use crate::record::Timer;

    #[test]
    fn threads_count_more_names_than_have_shortcuts_exactly() {
        let (names, gaps, samples) = (Names::new(), Gaps::new(Rate::Skip(4)), AtomicU64::new(0));
        let run_all = || {
            for number in (0..3).flat_map(|_| 0..2 * SLOTS) {
                let name = CString::new(number.to_string()).unwrap();
                let span = Span::new(Kind::ParallelFor, name.as_c_str().into(), 0);
                samples.fetch_add(names.step(&span, &gaps).into(), Relaxed);
            }
        };
        std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(run_all)));
        let timer = Timer::default();
        names.report_calls(&timer);
        let calls: Vec<f64> = timer.summary().kernels.iter().map(|it| it.calls).collect();
        assert_eq!((calls, samples.into_inner()), (vec![12.0; 2 * SLOTS], 4 * SLOTS as u64));
    }
}
