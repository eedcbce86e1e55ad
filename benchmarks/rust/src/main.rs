//! Times the Rust interface on the CPU: compiling, scheduling, explaining, and calls beside plain loops.
//!
//! ```text
//! cargo run --release -p warpwright-rust-benchmark
//! ```

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use warpwright::ir::{Constant, Scalar};
use warpwright::profile::units::metric;
use warpwright::profile::{Measure, explain};
use warpwright::runtime::Device;
use warpwright::trace::{Rate, Trace};
use warpwright::transform::AddDtypes;
use warpwright::{
    Arguments, Executor, HostArray, KernelFile, Machine, Request, Result, Step, Target, Unit,
    auto_schedule, generate_code, open_device,
};

const FILES: [(&str, &str); 2] = [
    ("stencil.toml", include_str!("../../../examples/stencil.toml")),
    ("matmul.toml", include_str!("../../../examples/matmul.toml")),
];

/// Each time is the best of the batches that fit in this, and a batch is at least `SHORTEST_BATCH`.
const DURATION: Duration = Duration::from_millis(200);
const SHORTEST_BATCH: Duration = Duration::from_micros(200);

fn main() -> Result<()> {
    let device = open_device("cpu")?;
    FILES.iter().try_for_each(|(name, text)| compile(name, text, &device))?;
    [8, 1 << 22].into_iter().try_for_each(|length| axpy(length, &device))?;
    [4, 512].into_iter().try_for_each(|side| product(side, &device))
}

fn compile(name: &str, text: &str, device: &Arc<dyn Device>) -> Result<()> {
    let generate = || generate_code(&KernelFile::parse(name, text)?.transformed()?, Target::Cuda);
    report(&format!("{name} to CUDA"), best(generate)?, None);

    let (file, machine) = (KernelFile::parse(name, text)?, Machine::of(&**device));
    let schedule = || auto_schedule(&Request::new(&file.unit, &machine, &file.sizes)?);
    report(&format!("auto_schedule of {name}"), best(schedule)?, None);

    let unit = file.transformed()?;
    let number = |(&name, &size)| (name, HostArray::scalar(Scalar::Int32, Constant::Int(size)));
    let (entry, sizes) = (unit.default_entrypoint()?.name, || file.sizes.iter().map(number));
    let explained = || explain(&unit, entry, device, sizes().collect(), Measure::new(false, false));
    report(&format!("explain of {name}"), best(explained)?, None);
    Ok(())
}

fn axpy(n: usize, device: &Arc<dyn Device>) -> Result<()> {
    let formula = warpwright::kernel(&["{[i]: 0 <= i < n}"], "z[i] = 2*x[i] + y[i]")?;
    let plain = |x: &[f32], y: &[f32], z: &mut [f32]| {
        z.iter_mut().zip(x.iter().zip(y)).for_each(|(z, (x, y))| *z = 2.0 * x + y)
    };
    contest(&format!("2*x + y on {n}"), &formula, &[n], plain, device)
}

fn product(n: usize, device: &Arc<dyn Device>) -> Result<()> {
    let (domain, body) = ("{[i, j, k]: 0 <= i, j, k < n}", "z[i, j] = sum(k, x[i, k]*y[k, j])");
    let plain = |x: &[f32], y: &[f32], z: &mut [f32]| {
        z.fill(0.0);
        for (results, factors) in z.chunks_mut(n).zip(x.chunks(n)) {
            for (factor, row) in factors.iter().zip(y.chunks(n)) {
                results.iter_mut().zip(row).for_each(|(z, y)| *z += factor * y);
            }
        }
    };
    let formula = warpwright::kernel(&[domain], body)?;
    contest(&format!("product of {n} x {n}"), &formula, &[n, n], plain, device)
}

/// Times `formula` under its automatic schedule, with and without a trace, beside `plain`.
fn contest(
    title: &str,
    formula: &Unit,
    shape: &[usize],
    plain: impl Fn(&[f32], &[f32], &mut [f32]),
    device: &Arc<dyn Device>,
) -> Result<()> {
    let types = AddDtypes::new([("x", Scalar::Float32), ("y", Scalar::Float32)]);
    let (typed, sizes) =
        (Step::from(types).apply(formula)?, [("n".into(), shape[0] as i64)].into());
    let scheduled = auto_schedule(&Request::new(&typed, &Machine::of(&**device), &sizes)?)?;
    let executor = Executor::new(&scheduled.unit, device.clone())?;

    // Small integers, so that sums are exact in any order.
    let count: usize = shape.iter().product();
    let [x, y] = [7, 5].map(|period| (0..count).map(|at| (at % period) as f32).collect::<Vec<_>>());
    let (mut ours, mut theirs) = (vec![0.0; count], vec![0.0; count]);
    let mut call = || {
        let inputs = Arguments::new().slice("x", &x, shape).slice("y", &y, shape);
        executor.run(inputs.slice_mut("z", &mut ours, shape))
    };
    let seconds = best(&mut call)?;
    let trace = Trace::start(Rate::Skip(99));
    let traced = best(&mut call)?;
    trace.finish();
    let peer = best(|| {
        plain(black_box(&x), black_box(&y), black_box(&mut theirs));
        Ok(())
    })?;
    assert!(ours == theirs, "the results of {title} differ");
    report(title, seconds, Some(peer));
    report(&format!("{title}, traced"), traced, Some(peer));
    Ok(())
}

/// The seconds for one action, in the best batch after a first action.
fn best<T>(mut action: impl FnMut() -> Result<T>) -> Result<f64> {
    action()?;
    let (first, mut count, mut least) = (Instant::now(), 1, f64::INFINITY);
    while first.elapsed() < DURATION || least.is_infinite() {
        let start = Instant::now();
        (0..count).try_for_each(|_| action().map(|result| drop(black_box(result))))?;
        match start.elapsed() {
            spent if spent < SHORTEST_BATCH => count *= 2,
            spent => least = least.min(spent.as_secs_f64() / f64::from(count)),
        }
    }
    Ok(least)
}

fn report(title: &str, seconds: f64, peer: Option<f64>) {
    let beside =
        peer.map(|it| format!("   a plain loop {:>9} {:8.2}x", metric(it, "s"), it / seconds));
    println!("{title:32}{:>9}{}", metric(seconds, "s"), beside.unwrap_or_default());
}
