//! A tool that hands a few kernels to its child, and fences only around those.

mod counters;
mod lanes;
mod names;
mod rate;

use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering};
use std::sync::{Arc, Once, OnceLock};

use counters::Counters;
use lanes::Lanes;
use names::Names;
pub use rate::Rate;

use crate::abi::{Fence, Greeting, Interface, Kind, Span, Text, VERSION};
use crate::console::{complain, give_up, say};
use crate::library::Library;
use crate::open_spans::OpenSpans;
use crate::settings::{self, BY_NAME, FENCES, LIBRARIES, VERBOSE};
use crate::{Error, Event, Result, Tool, device};

/// Kokkos, the Python package and each BLAS library are hosts of their own.
const MOST_HOSTS: usize = 16;

/// The countdowns of the sampler that [`open`] makes. Those for each name are null or never freed.
static LANES: Lanes = Lanes::new();
static NAMES: AtomicPtr<Names> = AtomicPtr::new(ptr::null_mut());

/// The sampler of a tool library, with the next library in the list as its child.
pub fn open(greeting: Greeting) -> Result<Box<dyn Tool>> {
    let options = Options::from_environment(greeting.version)?;
    let child = Library::listed(greeting.onward())?.ok_or_else(|| {
        Error(format!(
            "the sampler needs a tool after it in {LIBRARIES}, as in \
             `libwarpwright_sampler.so;libwarpwright_timer.so`"
        ))
    })?;
    if options.verbosity > 0 {
        introduce(&child, &options);
    }
    LANES.clear();
    // Messages number every kernel, so none may be passed over unseen.
    let lanes = (options.verbosity == 0).then_some(&LANES);
    let sampler = Sampler::new(options, lanes, Box::new(child));
    let names = sampler.counters.names().filter(|_| lanes.is_some());
    NAMES.store(names.map_or(ptr::null(), Arc::into_raw).cast_mut(), Ordering::Release);
    Ok(Box::new(sampler))
}

/// Counts a kernel for the sampler that [`open`] made, if it is certain to be no sample.
#[inline(always)]
pub fn skips(kind: Kind) -> bool {
    LANES.skips(kind)
}

/// The same if it counts each name on its own, which takes longer.
#[inline(always)]
pub fn skips_by_name(kind: Kind, name: Text<'_>, device: u32) -> bool {
    // SAFETY: the pointer is null or leaked.
    let names = unsafe { NAMES.load(Ordering::Acquire).as_ref() };
    names.is_some_and(|names| names.skips(kind, name, device))
}

/// A sampler inside our own host.
pub(crate) fn built_in(options: Options, child: Box<dyn Tool>) -> Box<dyn Tool> {
    Box::new(Sampler::new(options, None, child))
}

/// How a sampler works.
pub(crate) struct Options {
    rate: Rate,
    by_name: bool,
    /// Whether to fence, if the child is not to decide.
    fences: Option<bool>,
    verbosity: u32,
    host_version: u64,
}

impl Options {
    /// Counts each name on its own, so that no order of launches hides a kernel.
    pub(crate) fn new(rate: Rate) -> Self {
        Self { rate, by_name: true, fences: None, verbosity: 0, host_version: VERSION }
    }

    pub(crate) fn from_environment(host_version: u64) -> Result<Self> {
        Ok(Self {
            rate: Rate::from_environment()?,
            by_name: settings::switch(BY_NAME)?.unwrap_or(false),
            fences: settings::switch(FENCES)?,
            verbosity: settings::parsed(VERBOSE, "0, 1 or 2")?.unwrap_or(0),
            host_version,
        })
    }
}

/// It holds no lock while it fences or calls its child, because both may call it again.
struct Sampler {
    options: Options,
    child: Box<dyn Tool>,
    counters: Counters,
    must_fence: bool,
    /// One for each host in the process. An event does not say whose it is.
    host_fences: [OnceLock<Fence>; MOST_HOSTS],
    missing_fence: Once,
    /// The kernels so far, if messages need their numbers.
    kernels: AtomicU64,
    open: OpenSpans<Sample>,
}

struct Sample {
    number: u64,
    kind: Kind,
    device: u32,
    child_id: u64,
}

impl Sampler {
    fn new(options: Options, lanes: Option<&'static Lanes>, child: Box<dyn Tool>) -> Self {
        Self {
            counters: match options.by_name {
                true => Counters::by_name(options.rate),
                false => Counters::by_kind(options.rate, lanes),
            },
            must_fence: options.fences.unwrap_or_else(|| child.needs_fences()),
            options,
            child,
            host_fences: Default::default(),
            missing_fence: Once::new(),
            kernels: AtomicU64::new(0),
            open: OpenSpans::default(),
        }
    }

    /// Fences, and then makes the child's call for the `edge` of a sample.
    fn call_child<T>(&self, number: u64, device: u32, edge: &str, call: impl FnOnce() -> T) -> T {
        if self.must_fence {
            self.fence(number, device);
        }
        if self.options.verbosity == 0 {
            return call();
        }
        say(format_args!("KokkosP: sample {number} calling child-{edge} function..."));
        let result = call();
        say(format_args!("KokkosP: sample {number} finished with child-{edge} function."));
        result
    }

    fn fence(&self, number: u64, device: u32) {
        if self.host_fences[0].get().is_none() {
            return self.missing_fence.call_once(|| match self.options.fences {
                Some(_) => give_up(format_args!("{FENCES} is set, but the host offers no fence")),
                None => complain(format_args!(
                    "the host offers no fence, so the times of asynchronous kernels may be wrong; \
                     {FENCES}=0 accepts that"
                )),
            });
        }
        if self.options.verbosity >= 2 {
            let device = device::describe(device, self.options.host_version);
            say(format_args!("KokkosP: sample {number} fencing {device}"));
        }
        self.host_fences.iter().map_while(OnceLock::get).for_each(|fence| fence(device));
    }
}

impl Tool for Sampler {
    fn needs_fences(&self) -> bool {
        false
    }

    fn watches(&self, kind: Kind) -> bool {
        self.child.watches(kind)
    }

    fn begin(&self, span: &Span<'_>) -> u64 {
        let &Span { kind, device, .. } = span;
        if kind == Kind::Fence {
            return self.child.begin(span);
        }
        let number = match self.options.verbosity {
            0 => 0,
            _ => self.kernels.fetch_add(1, Ordering::Relaxed) + 1,
        };
        if !self.counters.step(span) || !self.child.watches(kind) {
            return 0;
        }
        let mut sample = *span;
        sample.weight *= self.options.rate.weight();
        let child_id = self.call_child(number, device, "begin", || self.child.begin(&sample));
        self.open.open(Sample { number, kind, device, child_id })
    }

    fn end(&self, kind: Kind, id: u64) {
        if kind == Kind::Fence {
            self.child.end(kind, id);
        } else if id != 0
            && let Some(Sample { number, kind, device, child_id }) = self.open.close(id)
        {
            self.call_child(number, device, "end", || self.child.end(kind, child_id));
        }
    }

    fn notice(&self, event: &Event<'_>) {
        match event {
            &Event::Interface(1.., &Interface { fence: Some(fence), .. }) => {
                let takes =
                    |slot: &OnceLock<Fence>| ptr::fn_addr_eq(*slot.get_or_init(|| fence), fence);
                if !self.host_fences.iter().any(takes) {
                    complain(format_args!("the sampler fences only its first {MOST_HOSTS} hosts"));
                }
            }
            Event::Finalize => self.counters.report_calls(&*self.child),
            _ => {}
        }
        self.child.notice(event);
    }
}

fn introduce(child: &Library, options: &Options) {
    let word = |is_so| if is_so { "yes" } else { "no" };
    say(format_args!("KokkosP: sampler's child: {}", child.path.display()));
    for kind in Kind::KERNELS {
        let (begin, end) = child.has(kind);
        say(format_args!("KokkosP: child has begin_{}: {}", kind.name(), word(begin)));
        say(format_args!("KokkosP: child has end_{}: {}", kind.name(), word(end)));
    }
    let counters = if options.by_name { "name" } else { "kind" };
    say(format_args!("KokkosP: sampling rate: {}, for each {counters} of kernel", options.rate));
    let fences = word(options.fences.unwrap_or_else(|| child.needs_fences()));
    say(format_args!("KokkosP: fences around samples: {fences}"));
}
