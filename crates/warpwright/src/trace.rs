//! Samples and times the kernels of a running program.
//!
//! ```
//! use warpwright::trace::{Rate, Trace};
//! use warpwright::{Arguments, Executor, open_device};
//!
//! let unit = warpwright::kernel(&["{[i]: 0 <= i < n}"], "y[i] = 2*x[i]")?;
//! let executor = Executor::new(&unit, open_device("cpu")?)?;
//! let (x, mut y) = ([1.0_f32; 8], [0.0_f32; 8]);
//!
//! let trace = Trace::start(Rate::Skip(9));
//! for _ in 0..105 {
//!     executor.run(Arguments::new().slice("x", &x, &[8]).slice_mut("y", &mut y, &[8]))?;
//! }
//! let summary = trace.finish();
//! assert_eq!((summary.kernels[0].calls, summary.kernels[0].samples), (105.0, 10));
//! println!("{}", warpwright::trace::report(&summary));
//! # Ok::<(), warpwright::Diagnostic>(())
//! ```
//!
//! A BLAS call appears under its routine's name, with its own counts.
//!
//! ```
//! use warpwright::blas::{Blas, Call, Operands, Precision, Routine, Slot};
//! use warpwright::trace::{Rate, Trace};
//!
//! let (a, x, mut y) = ([1.0; 6], [1.0; 3], [0.0; 2]);
//! let call = Call { m: 2, n: 3, ..Call::new(Routine::Gemv, Precision::Double) };
//! let operands = Operands::new().dense(Slot::A, &a[..]).dense(Slot::X, &x[..]).dense(Slot::Y, &mut y[..]);
//!
//! let trace = Trace::start(Rate::Skip(0));
//! Blas::open("cpu")?.run(&call, operands)?;
//! let [gemv] = &trace.finish().kernels[..] else { panic!("one call is one kernel") };
//! assert_eq!((gemv.name.as_str(), gemv.operations.map(|it| it.amount)), ("dgemv", Some(12.0)));
//! # Ok::<(), warpwright::blas::Error>(())
//! ```

use warpwright_profile::Report;
use warpwright_profile::report::Block;
use warpwright_profile::report::Content::{Code, Number, Text};
use warpwright_profile::units::{grouped, metric, significant};
pub use warpwright_trace::record::Throughput;
pub use warpwright_trace::{Error, KernelTimes, Kind, Process, Rate, Summary, Trace};

/// A summary as tables, for a terminal or a web page.
pub fn report(summary: &Summary) -> Report {
    let total = summary.kernels.iter().fold(0.0, |sum, kernel| sum + kernel.total_seconds);
    let samples = summary.kernels.iter().map(|kernel| i128::from(kernel.samples)).sum();
    let mut report = Report {
        title: "Trace".to_owned(),
        subtitle: format!("{} in kernels; samples: {}", metric(total, "s"), grouped(samples)),
        ..Report::default()
    };
    report.section("Kernels", kernel_table(summary, total).into_iter().chain(notes(summary)));
    if summary.processes.len() > 1 || summary.processes.iter().any(|process| process.is_cut_off) {
        report.section("Processes", process_table(&summary.processes));
    }
    report
}

fn kernel_table(summary: &Summary, total: f64) -> Option<Block> {
    let columns = [
        ("total", Number),
        ("share", Number),
        ("calls", Number),
        ("samples", Number),
        ("mean", Number),
        ("spread", Number),
        ("GFLOP/s", Number),
        ("GB/s", Number),
        ("device", Text),
        ("kind", Text),
        ("kernel", Code),
    ];
    let billions = |rate: Option<Throughput>| {
        rate.map_or_else(|| "-".to_owned(), |rate| significant(rate.per_second / 1e9))
    };
    let row = |kernel: &KernelTimes| {
        let from = |samples, text| if kernel.samples >= samples { text } else { "-".to_owned() };
        let about = if kernel.calls_are_exact { "" } else { "~" };
        [
            from(1, metric(kernel.total_seconds, "s")),
            from(1, format!("{:.1}%", 100.0 * kernel.total_seconds / total.max(f64::MIN_POSITIVE))),
            format!("{about}{}", grouped(kernel.calls.round() as i128)),
            grouped(kernel.samples.into()),
            from(1, metric(kernel.mean_seconds, "s")),
            from(2, metric(kernel.spread_seconds, "s")),
            billions(kernel.operations),
            billions(kernel.bytes),
            kernel.device.clone(),
            kernel.kind.name().trim_start_matches("parallel_").to_owned(),
            kernel.name.clone(),
        ]
    };
    Block::table(columns, summary.kernels.iter().map(row))
}

fn notes(Summary { kernels, .. }: &Summary) -> impl Iterator<Item = Block> {
    let notes = [
        (kernels.is_empty(), "No kernel was recorded."),
        (
            kernels.iter().any(|kernel| !kernel.calls_are_exact),
            "Calls marked ~ are estimated from the sampling rate.",
        ),
        (
            kernels.iter().any(|kernel| kernel.samples == 0),
            "Kernels without a sample are missing from the total: sample more often to time them.",
        ),
    ];
    notes.into_iter().filter(|note| note.0).map(|note| Block::Paragraph(note.1.to_owned()))
}

fn process_table(processes: &[Process]) -> Option<Block> {
    let columns = [
        ("rank", Number),
        ("host", Text),
        ("pid", Number),
        ("samples", Number),
        ("in kernels", Number),
        ("record", Text),
    ];
    let row = |process: &Process| {
        [
            process.rank.map_or_else(|| "-".to_owned(), |rank| rank.to_string()),
            process.host.clone(),
            process.pid.to_string(),
            grouped(process.samples.into()),
            metric(process.total_seconds, "s"),
            if process.is_cut_off { "cut off" } else { "whole" }.to_owned(),
        ]
    };
    Block::table(columns, processes.iter().map(row))
}
