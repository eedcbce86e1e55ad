//! Times every BLAS routine beside its peer: OpenBLAS on the CPU, CLBlast on OpenCL, cuBLAS on CUDA.
//!
//! ```text
//! scripts/install-libs PREFIX
//! cargo run --release -p warpwright-blas-benchmark -- cpu --libs PREFIX/lib --level 2
//! ```
//!
//! It runs on x86-64 Linux, and needs `scipy-openblas32` from PyPI, `libclblast1`, or CUDA 13's cuBLAS.
//! Both sides take the same operands, and their results are compared. A time is the best of several
//! batches of calls, each up to the end of its work.

// The peers are C libraries.
#![allow(unsafe_code)]

mod cases;
mod foreign;
mod interfaces;
mod operands;
mod place;
mod report;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Parser;
use warpwright_blas::{Call, Precision, Routine};

use crate::cases::Case;
use crate::operands::Operands;
use crate::place::{Place, Side};
use crate::report::Row;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A batch of calls is at least this long, so that neither the clock nor the wait counts.
const SHORTEST_BATCH: f64 = 3e-4;
/// Each library's threads spin for a while after its last call, and would slow the other's.
const PAUSE: Duration = Duration::from_millis(150);

/// Times every BLAS routine beside OpenBLAS, CLBlast or cuBLAS.
#[derive(Parser)]
struct Options {
    /// `cpu`, `opencl[:N]` or `cuda[:N]`.
    device: String,
    /// Call libblas.so.3 or libclBLAS.so.2 in this folder, instead of the Rust crate.
    #[arg(long)]
    libs: Option<PathBuf>,
    /// The file of the peer's library.
    #[arg(long)]
    peer: Option<PathBuf>,
    /// Some of the digits 123.
    #[arg(long, default_value = "123")]
    level: String,
    /// Some of the letters sdcz.
    #[arg(long, default_value = "sdcz")]
    precision: String,
    /// Only routines whose names hold one of these words.
    #[arg(long, value_delimiter = ',')]
    routine: Vec<String>,
    /// `small`, `large`, N, MxN or MxNxK. K is also a band's width, and a fourth number is a batch's length.
    /// `shapes`, `skinny` and `batches` are lists of plain products.
    #[arg(long, value_delimiter = ',', default_value = "small,large")]
    size: Vec<String>,
    /// Every transposition, side and triangle.
    #[arg(long)]
    all_options: bool,
    /// On CUDA, time the replay of a graph, which leaves the host's cost out.
    #[arg(long)]
    replay: bool,
    /// How often each side takes its turn. With 0, kernels are only built and checked.
    #[arg(long, default_value_t = 2)]
    rounds: u32,
    /// Time one side's first call of the first case instead, with empty caches.
    #[arg(long, value_name = "SIDE")]
    first_call: Option<Side>,
}

fn main() -> Result {
    let options = Options::parse();
    let _caches = options.first_call.map(|_| empty_caches()).transpose()?;
    let place = Place::open(&options)?;
    println!("{} beside {}", place.device().info(), place.peer_name());
    let mut rows = Vec::new();
    for precision in Precision::ALL {
        let cases = cases::select(&options, place.device().info(), precision)?;
        let mut operands = Operands::new(&place, precision);
        if let (Some(side), Some(case)) = (options.first_call, cases.first()) {
            return time_first_call(&place, side, &mut operands, case);
        }
        let measured = measure(&place, &mut operands, cases, &options)?;
        measured.iter().for_each(|row| println!("{row}"));
        rows.extend(measured);
    }
    report::summarize(&rows)
}

fn empty_caches() -> Result<tempfile::TempDir> {
    let folder = tempfile::tempdir()?;
    for name in ["WARPWRIGHT_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH"] {
        // SAFETY: there is no other thread yet.
        unsafe { std::env::set_var(name, folder.path().join(name)) };
    }
    Ok(folder)
}

/// Only one side is timed in a process, so that each pays for starting the driver's compiler.
fn time_first_call(place: &Place, side: Side, operands: &mut Operands, case: &Case) -> Result {
    let (call, start) = (operands.lend(&case.call)?, Instant::now());
    _ = place.start(side, &call)?.ok_or("the peer lacks this routine")?;
    place.finish()?;
    println!("{case}  {side:?}: {:.2} s", start.elapsed().as_secs_f64());
    Ok(())
}

fn measure(
    place: &Place,
    operands: &mut Operands,
    cases: Vec<Case>,
    options: &Options,
) -> Result<Vec<Row>> {
    let mut rows: Vec<Row> = cases.into_iter().map(Row::new).collect();
    for round in 0..options.rounds.max(1) {
        for side in Side::BOTH {
            std::thread::sleep(if rows.is_empty() { Duration::ZERO } else { PAUSE });
            for row in &mut rows {
                let call = operands.lend(&row.case.call)?;
                let start = Instant::now();
                let Some(mut repeat) = place.start(side, &call)? else { continue };
                if let seconds @ 2.0.. = start.elapsed().as_secs_f64() {
                    eprintln!("{}  {side:?}: the first call took {seconds:.1} s", row.case);
                }
                if round == 0 && place.has_comparable_results(side, &call) {
                    row.outputs[side as usize] = operands.sample_outputs(&call)?;
                }
                if options.rounds > 0 {
                    let seconds = best_time(place, operands, &call, &mut repeat, options.replay)?;
                    row.record(side, seconds);
                }
            }
        }
    }
    Ok(rows)
}

/// The seconds for one call, in the best of some batches.
fn best_time(
    place: &Place,
    operands: &mut Operands,
    call: &Call,
    repeat: &mut dyn FnMut(u64),
    replay: bool,
) -> Result<f64> {
    // These overwrite their inputs, and would soon be left with a trivial case.
    let mut renew = matches!(call.routine, Routine::Rotg | Routine::Rotmg)
        .then(|| operands.renewal(call))
        .flatten();
    let mut repeat = |count: u64| match &mut renew {
        Some(renew) => (0..count).for_each(|_| (renew(), repeat(1)).1),
        None => repeat(count),
    };
    let (mut count, mut best, mut batches) = (1, f64::INFINITY, 0);
    // The best counts for the time spent, so that one interruption cannot end the trials.
    while batches < 2 || f64::from(batches) * best * (count as f64) < 10.0 * SHORTEST_BATCH {
        operands.restore_outputs(call)?;
        let seconds = place.time(&mut || repeat(count), replay)?;
        if seconds < SHORTEST_BATCH {
            count *= (SHORTEST_BATCH / seconds).clamp(2.0, 16.0) as u64;
            batches = 0;
        } else {
            (best, batches) = (best.min(seconds / count as f64), batches + 1);
        }
    }
    Ok(best)
}
