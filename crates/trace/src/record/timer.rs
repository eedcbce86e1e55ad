//! A tool that sums up the times of each kernel.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Instant;
use std::{fs, process};

use super::files::{self, TIMER_SUFFIX};
use super::{KernelTimes, Process, Summary};
use crate::abi::{Kind, Span, Work};
use crate::by_kernel::ByKernel;
use crate::console::{complain, printable};
use crate::open_spans::OpenSpans;
use crate::settings::{self, BUILT_IN};
use crate::{Error, Event, Result, Tool, device, lock};

/// By default it keeps its summary to itself.
#[derive(Default)]
pub(crate) struct Timer {
    kernels: Mutex<ByKernel<KernelTimes>>,
    open: OpenSpans<Running>,
    /// Where its file goes, and the process that writes it. A forked child has its parent's samples.
    destination: Option<(PathBuf, u32)>,
}

struct Running {
    kernel: usize,
    weight: f64,
    work: Work,
    start: Instant,
}

impl Timer {
    /// A timer that writes its summary when it is finalized.
    pub(crate) fn with_file() -> Result<Self> {
        Ok(Self { destination: Some((files::directory()?, process::id())), ..Self::default() })
    }

    pub(crate) fn summary(&self) -> Summary {
        Summary::of_process(Process::current(), lock(&self.kernels).values.clone())
    }

    fn position(&self, span: &Span<'_>) -> usize {
        lock(&self.kernels).position(span, |name| {
            let name = String::from_utf8_lossy(name).into_owned();
            KernelTimes::new(name, span.kind, device::hardware(span.device).to_owned())
        })
    }

    fn write(&self, directory: &Path) -> Result<()> {
        let (process, summary) = (Process::current(), self.summary());
        let path = process.new_path(directory, TIMER_SUFFIX);
        // `warpwright trace` prints its own table, and one rank speaks for all.
        if settings::text(BUILT_IN).is_none() && process.rank.unwrap_or(0) == 0 {
            complain(format_args!("the timer writes `{}`{}", path.display(), table(&summary)));
        }
        // A report that runs meanwhile must not find half a file.
        let draft = path.with_extension("part");
        fs::write(&draft, summary.to_json() + "\n")
            .and_then(|()| fs::rename(&draft, &path))
            .map_err(Error::cannot("write", &path))
    }
}

impl Tool for Timer {
    fn watches(&self, kind: Kind) -> bool {
        kind != Kind::Fence
    }

    fn begin(&self, span: &Span<'_>) -> u64 {
        if !self.watches(span.kind) {
            return 0;
        }
        let (kernel, work) = (self.position(span), span.work());
        self.open.open(Running { kernel, weight: span.weight, work, start: Instant::now() })
    }

    fn end(&self, kind: Kind, id: u64) {
        if !self.watches(kind) {
            return;
        }
        let now = Instant::now();
        if let Some(Running { kernel, weight, work, start }) = self.open.close(id) {
            lock(&self.kernels).values[kernel].add((now - start).as_secs_f64(), weight, work);
        }
    }

    fn notice(&self, event: &Event<'_>) {
        match (event, &self.destination) {
            (Event::Calls(span, calls), _) => {
                let kernel = self.position(span);
                lock(&self.kernels).values[kernel].set_calls(*calls);
            }
            (Event::Finalize, Some((directory, writer))) if *writer == process::id() => {
                self.write(directory).unwrap_or_else(complain);
            }
            _ => {}
        }
    }
}

/// A line break before each line. Names come last, because those of C++ functors are long.
fn table(summary: &Summary) -> String {
    let mut text = String::new();
    let mut row = |cells: [&str; 5], name: &str| {
        text.push('\n');
        cells.iter().for_each(|cell| _ = write!(text, "{cell:>12} "));
        _ = write!(text, " {}", printable(name));
    };
    row(["calls", "samples", "mean/µs", "spread/µs", "total/s"], "kernel");
    for kernel in &summary.kernels {
        let time = |value: f64, digits: usize| match kernel.samples {
            0 => "-".to_owned(),
            _ => format!("{value:.digits$}"),
        };
        let cells = [
            format!("{}{:.0}", if kernel.calls_are_exact { "" } else { "~" }, kernel.calls),
            kernel.samples.to_string(),
            time(1e6 * kernel.mean_seconds, 2),
            time(1e6 * kernel.spread_seconds, 2),
            time(kernel.total_seconds, 6),
        ];
        row(cells.each_ref().map(String::as_str), &kernel.name);
    }
    text
}
