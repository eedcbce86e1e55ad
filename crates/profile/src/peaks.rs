//! A device's greatest rates of arithmetic and of memory traffic, measured with our own kernels.

use std::fmt::Write;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use warpwright_interpret::Arguments;
use warpwright_ir::{Constant, Diagnostic, ErrorKind, HostArray, Result, Scalar, Unit};
use warpwright_runtime::device::{recall, remember};
use warpwright_runtime::{Device, DeviceInfo, Executor};
use warpwright_transform::{AddDtypes, Step};

use crate::Timing;

/// Each streamed array is this long, which is far past any cache.
const STREAMED_BYTES: u64 = 128 << 20;
const MOST_LANES: u64 = 256;

/// Enough independent chains of multiply-adds to fill a core's pipelines, within 16 registers.
const CHAINS: usize = 12;
const CHAIN_LENGTH: usize = 48;

/// The arithmetic kernel grows until a call takes this many seconds, which hides the launch.
const LONG_ENOUGH: f64 = 2e-3;

/// The best rates that a device reached.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Peaks {
    /// `float32` operations a second; a multiply-add is two.
    pub float32: f64,
    /// `float64` operations a second, if the device has that type.
    pub float64: Option<f64>,
    /// Bytes a second, loaded from and stored to main memory.
    pub bandwidth: f64,
}

impl Peaks {
    /// The peaks from the disk cache, or else measured now.
    pub fn of(device: &Arc<dyn Device>) -> Result<Peaks> {
        let known =
            recall(&key(device.info())).and_then(|bytes| serde_json::from_slice(&bytes).ok());
        known.map_or_else(|| Peaks::measure(device), Ok)
    }

    /// The name and the rate of each floating-point type.
    pub fn ceilings(&self) -> Vec<(String, f64)> {
        let precisions = [("float32", Some(self.float32)), ("float64", self.float64)];
        precisions.iter().filter_map(|&(name, peak)| Some((name.to_owned(), peak?))).collect()
    }

    /// Measures the peaks, which takes a few seconds, and puts them in the disk cache.
    pub fn measure(device: &Arc<dyn Device>) -> Result<Peaks> {
        let float64 = match arithmetic_rate(device, Scalar::Float64) {
            Err(error) if *error.kind() == ErrorKind::Build => None,
            rate => Some(rate?),
        };
        let float32 = arithmetic_rate(device, Scalar::Float32)?;
        let peaks = Peaks { float32, float64, bandwidth: bandwidth(device)? };
        remember(&key(device.info()), &serde_json::to_vec(&peaks).map_err(Diagnostic::bug)?);
        Ok(peaks)
    }
}

fn key(device: &DeviceInfo) -> String {
    let version = env!("CARGO_PKG_VERSION");
    format!("peaks {version} {} {device} {}", device.kind, device.compute_units)
}

fn bandwidth(device: &Arc<dyn Device>) -> Result<f64> {
    let length = longest(device.info(), Scalar::Float32);
    let probe = Probe::new(device, "z[i] = x[i] + y[i]", Scalar::Float32, 4)?;
    Ok(3.0 * 4.0 * length as f64 / probe.seconds(length)?)
}

fn arithmetic_rate(device: &Arc<dyn Device>, dtype: Scalar) -> Result<f64> {
    let mut body = String::new();
    for link in 0..=CHAIN_LENGTH {
        for chain in 0..CHAINS {
            _ = match link.checked_sub(1) {
                None => writeln!(body, "<> t0_{chain} = x[i] + {chain}"),
                Some(last) => writeln!(body, "<> t{link}_{chain} = t{last}_{chain}*y[i] + 0.5"),
            };
        }
    }
    let ends: Vec<String> = (0..CHAINS).map(|chain| format!("t{CHAIN_LENGTH}_{chain}")).collect();
    let probe = Probe::new(device, &format!("{body}z[i] = {}", ends.join(" + ")), dtype, 1)?;
    let (mut length, longest) = (1 << 16, longest(device.info(), dtype));
    loop {
        let seconds = probe.seconds(length)?;
        if seconds >= LONG_ENOUGH || length >= longest {
            return Ok((2 * CHAINS * (CHAIN_LENGTH + 1) * length) as f64 / seconds);
        }
        length = longest.min(length * ((LONG_ENOUGH / seconds) as usize + 2).next_power_of_two());
    }
}

/// The length of a streamed array: a power of two that the device can allocate.
fn longest(device: &DeviceInfo, dtype: Scalar) -> usize {
    (1 << STREAMED_BYTES.min(device.limits.allocation_bytes).max(1).ilog2()) / dtype.size()
}

/// A kernel from `x[i]` and `y[i]` to `z[i]`, for lengths that are large powers of two.
struct Probe {
    executor: Executor,
    dtype: Scalar,
}

impl Probe {
    fn new(device: &Arc<dyn Device>, body: &str, dtype: Scalar, per_lane: u64) -> Result<Probe> {
        let limits = &device.info().limits;
        let lanes: u64 = 1 << MOST_LANES.min(limits.lanes[0]).min(limits.lane_count).max(1).ilog2();
        let tile = lanes * per_lane;
        let steps = json!([
            { "assume": { "assumptions": format!("n mod {tile} = 0") } },
            { "split_iname": { "iname": "i", "inner_length": tile, "outer_tag": "g.0" } },
            { "split_iname": {
                "iname": "i_inner", "inner_length": lanes, "outer_tag": "unr", "inner_tag": "l.0"
            } },
        ]);
        let mut steps: Vec<Step> = serde_json::from_value(steps).map_err(Diagnostic::bug)?;
        steps.push(AddDtypes::new([("x", dtype), ("y", dtype), ("z", dtype)]).into());
        let unit = Unit::from(warpwright_front::kernel(&["{[i]: 0 <= i < n}"], body)?);
        let unit = steps.iter().try_fold(unit, |unit, step| step.apply(&unit))?;
        Ok(Probe { executor: Executor::new(&unit, device.clone())?, dtype })
    }

    fn seconds(&self, length: usize) -> Result<f64> {
        let zeros = || HostArray {
            dtype: self.dtype.into(),
            shape: vec![length],
            bytes: vec![0; length * self.dtype.size()],
        };
        let mut arguments: Arguments = ["x", "y", "z"].map(|name| (name.into(), zeros())).into();
        arguments
            .insert("n".into(), HostArray::scalar(Scalar::Int32, Constant::Int(length as i64)));
        let timing = Timing::measure(&self.executor, &arguments)?;
        Ok(timing.seconds)
    }
}
