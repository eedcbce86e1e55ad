//! A measured time, and the kernel's place under the device's roof.

use serde::Serialize;

use super::Costs;
use crate::{Peaks, Timing};

/// What a run showed. A rate is missing where data decides the count behind it.
#[derive(Clone, Debug, Serialize)]
pub struct Measurement {
    /// The time of one call.
    #[serde(flatten)]
    pub timing: Timing,
    /// The device's best rates.
    pub peaks: Peaks,
    /// Floating-point operations a second.
    pub float_rate: Option<f64>,
    /// Bytes a second: those of the footprint, or those asked for if the footprint is not known.
    pub byte_rate: Option<f64>,
    /// Floating-point operations for each of those bytes.
    pub intensity: Option<f64>,
    /// Which peak allows the kernel less.
    pub bound: Option<Bound>,
    /// The time that this peak allows, over the measured one.
    pub share_of_roof: Option<f64>,
}

/// The two parts of the roof.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Bound {
    Memory,
    Arithmetic,
}

impl Measurement {
    pub(super) fn new(timing: Timing, peaks: Peaks, costs: &Costs) -> Measurement {
        let operations = costs.float_operations.value.map(|count| count as f64);
        let bytes = costs.footprint_bytes.value.or(costs.global_bytes.value).map(|it| it as f64);
        let computing = operations.zip(costs.float64_operations.value).map(|(all, doubles)| {
            let doubles = doubles as f64;
            (all - doubles) / peaks.float32 + doubles / peaks.float64.unwrap_or(peaks.float32)
        });
        let times = computing.zip(bytes.map(|bytes| bytes / peaks.bandwidth));
        let times = times.filter(|(computing, moving)| computing + moving > 0.0);
        Measurement {
            float_rate: operations.map(|count| count / timing.seconds),
            byte_rate: bytes.map(|bytes| bytes / timing.seconds),
            intensity: operations
                .zip(bytes.filter(|&it| it > 0.0))
                .map(|(count, bytes)| count / bytes),
            bound: times.map(
                |(computing, moving)| {
                    if computing > moving { Bound::Arithmetic } else { Bound::Memory }
                },
            ),
            share_of_roof: times.map(|(computing, moving)| computing.max(moving) / timing.seconds),
            timing,
            peaks,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Amount;

    #[test]
    fn the_lower_roof_bounds() {
        let timing = Timing { seconds: 4.0, calls: 3, includes_copies: false };
        let peaks = Peaks { float32: 100.0, float64: Some(25.0), bandwidth: 10.0 };
        let exactly = |value| Amount { value: Some(value), caveat: None };
        let place = |doubles| {
            let costs = Costs {
                float_operations: exactly(50),
                float64_operations: exactly(doubles),
                footprint_bytes: exactly(10),
                ..Costs::default()
            };
            let found = Measurement::new(timing, peaks, &costs);
            (found.intensity, found.bound, found.share_of_roof)
        };
        assert_eq!(place(0), (Some(5.0), Some(Bound::Memory), Some(0.25)));
        assert_eq!(place(50), (Some(5.0), Some(Bound::Arithmetic), Some(0.5)));
    }
}
