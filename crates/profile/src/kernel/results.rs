//! What a kernel's profile holds, and its statistics.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use warpwright_instrument::{Counts, LineCounts, SourceFile};
use warpwright_runtime::device::opencl::NdRange;

use super::{ArgumentInfo, Sampling};

/// The samples of one kernel on one device.
#[derive(Clone, Debug)]
pub struct KernelProfile {
    /// The kernel's name.
    pub kernel: String,
    /// The file that was named.
    pub original_file: String,
    /// The file that holds the instrumented kernel, if instructions were counted.
    pub instrumented_file: Option<PathBuf>,
    /// The device, with its driver.
    pub device: String,
    /// What was asked for.
    pub sampling: Sampling,
    /// The range of the launch. A Warpwright kernel may have several.
    pub ranges: Vec<NdRange>,
    /// The arguments.
    pub arguments: Vec<ArgumentInfo>,
    /// How overruns were looked for.
    pub checked: Checked,
    /// The samples, in order.
    pub samples: Vec<Sample>,
    /// Each line's counts, summed over the samples.
    pub lines: LineCounts,
    /// The source, with its headers.
    pub files: Vec<SourceFile>,
}

/// How overruns are looked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Checked {
    /// Every access is held against its array's bounds.
    Accesses,
    /// Only by the margins around global buffers, for this reason.
    Margins(String),
}

/// One run. It has what was asked for, and serializes under oclude's keys.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Sample {
    /// The original kernel's times.
    #[serde(rename = "timeit", skip_serializing_if = "Option::is_none")]
    pub times: Option<Times>,
    /// The sizes of what the kernel needs, and of what it gives.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<Bytes>,
    /// The instructions that all work-items executed.
    #[serde(rename = "instcounts", skip_serializing_if = "Option::is_none")]
    pub counts: Option<Counts>,
    /// The device's milliseconds for counting them.
    #[serde(skip)]
    pub counting: Option<f64>,
    /// `n = 5`, for each argument that is no pointer.
    #[serde(skip)]
    pub values: Vec<String>,
}

/// Times in milliseconds.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Times {
    /// From the launch until the host knows that the kernel has ended.
    pub hostcode: f64,
    /// The kernel alone, by the device's clock.
    pub device: f64,
    /// Copying the inputs to the device and the outputs back.
    pub transfer: f64,
}

/// Sizes of arguments. One that is both read and written is in both.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Bytes {
    #[serde(rename = "in")]
    pub input: usize,
    #[serde(rename = "out")]
    pub output: usize,
}

/// The statistics of one figure over the samples.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct Spread {
    pub mean: f64,
    pub minimum: f64,
    pub median: f64,
    pub maximum: f64,
    /// The sample standard deviation, or zero for one sample.
    pub deviation: f64,
}

impl KernelProfile {
    pub(super) fn new(kernel: &str, sampling: &Sampling) -> KernelProfile {
        KernelProfile {
            kernel: kernel.into(),
            original_file: String::new(),
            instrumented_file: None,
            device: String::new(),
            sampling: sampling.clone(),
            ranges: Vec::new(),
            arguments: Vec::new(),
            checked: Checked::Accesses,
            samples: Vec::new(),
            lines: LineCounts::new(),
            files: Vec::new(),
        }
    }

    /// Adds a launch that took so many `milliseconds` to count.
    pub(super) fn add_counts(&mut self, sample: &mut Sample, lines: LineCounts, milliseconds: f64) {
        *sample.counts.get_or_insert_default() += &lines.values().sum();
        *sample.counting.get_or_insert(0.0) += milliseconds;
        for (place, counts) in lines {
            *self.lines.entry(place).or_default() += &counts;
        }
    }

    /// The mean of counts that are summed over the samples, rounded down.
    pub fn mean(&self, sum: &Counts) -> Counts {
        Counts(sum.0.map(|count| count / self.samples.len().max(1) as u128))
    }

    /// The statistics of each figure that was measured. Times are in milliseconds.
    pub fn summary(&self) -> Vec<(&'static str, Spread)> {
        type Figure = fn(&Sample) -> Option<f64>;
        let figures: [(&str, Figure); 7] = [
            ("hostcode", |sample| Some(sample.times?.hostcode)),
            ("device", |sample| Some(sample.times?.device)),
            ("transfer", |sample| Some(sample.times?.transfer)),
            ("counting", |sample| sample.counting),
            ("instructions", |sample| Some(sample.counts.as_ref()?.total() as f64)),
            ("bytes in", |sample| Some(sample.bytes?.input as f64)),
            ("bytes out", |sample| Some(sample.bytes?.output as f64)),
        ];
        let spread = |(name, figure): (_, Figure)| {
            Some((name, Spread::of(self.samples.iter().filter_map(figure).collect())?))
        };
        figures.into_iter().filter_map(spread).collect()
    }
}

impl Spread {
    fn of(mut values: Vec<f64>) -> Option<Spread> {
        values.sort_by(f64::total_cmp);
        let (&minimum, &maximum, count) = (values.first()?, values.last()?, values.len());
        let mean = values.iter().sum::<f64>() / count as f64;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        Some(Spread {
            mean,
            minimum,
            median: values[(count - 1) / 2].midpoint(values[count / 2]),
            maximum,
            deviation: (squares / (count - 1).max(1) as f64).sqrt(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spread_has_the_usual_statistics() {
        let deviation = (14.0f64 / 3.0).sqrt();
        let expected = Spread { mean: 3.0, minimum: 1.0, median: 2.5, maximum: 6.0, deviation };
        assert_eq!(Spread::of(vec![6.0, 1.0, 3.0, 2.0]), Some(expected));
        assert_eq!(Spread::of(vec![4.0]).map(|it| (it.median, it.deviation)), Some((4.0, 0.0)));
        assert_eq!(Spread::of(Vec::new()), None);
    }
}
