//! The calls that are timed.

use std::fmt;

use warpwright_blas::{Argument, Call, Complex64, Precision, Routine, Side, Slot, Transpose, Uplo};
use warpwright_runtime::{DeviceInfo, DeviceKind};

use crate::{Options, Result};

/// The products of `gemm_gpu.py`. Its matrices lie by rows, so `m` and `n` change places.
const SHAPES: [[i64; 4]; 4] =
    [[256, 256, 256, 1], [1024, 1024, 1024, 1], [4096, 4096, 4096, 1], [4097, 4095, 4093, 1]];
const SKINNY: [[i64; 4]; 3] = [[32, 4096, 4096, 1], [32, 32, 1 << 20, 1], [16, 1 << 20, 16, 1]];

/// A call without its memory.
pub struct Case {
    pub call: Call,
    /// The word of `--size` that it stems from.
    pub size: String,
}

/// The cases in `precision` that the options ask for.
pub fn select(options: &Options, device: &DeviceInfo, precision: Precision) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for (name, routine, _) in Routine::all_named().filter(|named| named.2 == precision) {
        let is_wanted = options.precision.contains(precision.letter())
            && options.level.contains(&routine.level().to_string())
            && (options.routine.is_empty() || options.routine.iter().any(|it| name.contains(it)));
        let has_size = routine.position(Argument::N).is_some();
        let sizes = options.size.iter().take(if has_size { usize::MAX } else { 1 });
        for size in sizes.filter(|_| is_wanted) {
            let calls = calls_of(Call::new(routine, precision), size, device)?.into_iter();
            let variants = calls.flat_map(|call| variants(call, options.all_options));
            let allowed = variants.map(without_gaps).filter(|call| call.check().is_ok());
            cases.extend(allowed.map(|call| Case { call, size: size.clone() }));
        }
    }
    Ok(cases)
}

/// The calls that one word of `--size` stands for. Those of a list are plain products, `C = A B`.
fn calls_of(call: Call, size: &str, device: &DeviceInfo) -> Result<Vec<Call>> {
    let bytes = if device.hardware.is_gpu { 1 << 28 } else { 1 << 18 };
    let batch = |n: i64| [n, n, n, (bytes / (n * n * call.precision.bytes() as i64)).max(1024)];
    let list: Vec<[i64; 4]> = match (size, call.routine) {
        ("shapes", Routine::Gemm) => SHAPES.into(),
        ("skinny", Routine::Gemm) => SKINNY.into(),
        ("batches", Routine::GemmBatched) => (2..=32).map(batch).collect(),
        ("shapes" | "skinny" | "batches", _) => Vec::new(),
        _ => return Ok(vec![sized(call, &numbers(size, call.routine, device)?)]),
    };
    let plain = |sizes| Call { alpha: 1.0.into(), beta: 0.0.into(), ..sized(call, sizes) };
    Ok(list.iter().map(|sizes| plain(sizes)).collect())
}

/// Small operands fit a cache. Large ones leave it, or keep all of the device computing.
fn numbers(size: &str, routine: Routine, device: &DeviceInfo) -> Result<Vec<i64>> {
    let by_level = match (size, device.hardware.is_gpu) {
        ("small", false) => [1000, 64, 64],
        ("small", true) => [10_000, 256, 256],
        ("large", false) if device.kind == DeviceKind::OpenCl => [1 << 21, 2000, 500],
        ("large", false) => [1 << 21, 2000, 800],
        ("large", true) => [1 << 25, 8192, 4096],
        _ => return Ok(size.split('x').map(str::parse).collect::<std::result::Result<_, _>>()?),
    };
    let n = by_level[usize::from(routine.level()) - 1];
    let order = (n / 8).min(64);
    Ok(if routine == Routine::GemmBatched { vec![order, order, order, n] } else { vec![n] })
}

fn sized(mut call: Call, numbers: &[i64]) -> Call {
    let (routine, m) = (call.routine, numbers[0]);
    let n = *numbers.get(1).unwrap_or(&m);
    let k = *numbers.get(2).unwrap_or(&if routine.level() == 3 { n } else { (n / 4).min(64) });
    // Factors of length one keep the operands in range, however often a call is repeated.
    let is_complex = call.precision.is_complex() && !matches!(routine, Routine::RealScal);
    call.alpha = if is_complex { Complex64::new(0.6, 0.8) } else { (-1.0).into() };
    for argument in routine.arguments() {
        match argument {
            Argument::M => call.m = m,
            Argument::N => call.n = n,
            Argument::K => call.k = k,
            Argument::Kl => (call.kl, call.ku) = (k / 2, k - k / 2),
            Argument::Batch => call.batch = *numbers.get(3).unwrap_or(&16),
            Argument::Uplo => call.uplo = Uplo::Lower,
            Argument::Beta if routine == Routine::Rot => {
                (call.alpha, call.beta) = (0.6.into(), 0.8.into());
            }
            Argument::Beta => call.beta = 0.5.into(),
            _ => {}
        }
    }
    call
}

/// In level 2, a transposition changes the whole kernel, so both are always timed.
fn variants(call: Call, all: bool) -> Vec<Call> {
    let turned = match call.routine {
        Routine::Herk | Routine::Her2k => Transpose::Conjugate,
        _ => Transpose::Plain,
    };
    let mut calls = vec![call];
    for argument in call.routine.arguments() {
        let other = |call: Call| match argument {
            Argument::TransA if all || call.routine.level() == 2 => {
                Some(Call { transa: turned, ..call })
            }
            Argument::TransB if all => Some(Call { transb: turned, ..call }),
            Argument::Side if all => Some(Call { side: Side::Right, ..call }),
            Argument::Uplo if all => Some(Call { uplo: Uplo::Upper, ..call }),
            _ => None,
        };
        calls = calls.into_iter().flat_map(|call| [Some(call), other(call)]).flatten().collect();
    }
    calls
}

fn without_gaps(mut call: Call) -> Call {
    for slot in [Slot::A, Slot::B, Slot::C] {
        let (inner, outer) = call.extent(slot).runs();
        call[slot].stride = inner.max(1);
        call[slot].batch_stride = if call.batch > 1 { inner * outer } else { 0 };
    }
    call
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let described = self.call.to_string();
        let values = |names: &str| -> Vec<&str> {
            let pairs = described.split(' ').filter_map(|word| word.split_once('='));
            let named = pairs.filter(|(name, _)| names.split(' ').any(|wanted| wanted == *name));
            named.map(|(_, value)| value).collect()
        };
        let options = values("side uplo transa transb").concat();
        let sizes = values("m n k kl ku batch").join("x");
        write!(f, "{:13} {options:3} {sizes:16}", self.call.name())
    }
}
