//! The times of kernels, as the timer stores them and as reports merge them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::abi::{Kind, Work};

/// The version of the timer's files and of timelines.
pub(super) const FORMAT_VERSION: u32 = 1;

/// The kernels of one or more processes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    /// The version of the format.
    pub version: u32,
    /// By rank.
    pub processes: Vec<Process>,
    /// Over all processes, with the largest total first.
    pub kernels: Vec<KernelTimes>,
}

/// A process that recorded something.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Process {
    /// Its machine.
    pub host: String,
    /// Its id there.
    pub pid: u32,
    /// Its MPI rank.
    pub rank: Option<u32>,
    /// Whether its record stops before the tool was finalized.
    pub is_cut_off: bool,
    /// The samples of all its kernels.
    pub samples: u64,
    /// The estimated time in all its kernels.
    pub total_seconds: f64,
}

/// What the samples of one kernel show. Without a sample, the times are zero.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KernelTimes {
    /// Its name.
    pub name: String,
    /// Its kind.
    pub kind: Kind,
    /// The sort of device, such as `cpu` or `cuda`.
    pub device: String,
    /// How often it ran.
    pub calls: f64,
    /// Whether `calls` is counted, and not estimated from the sampling rate.
    pub calls_are_exact: bool,
    /// How often it was timed.
    pub samples: u64,
    /// The mean of the samples.
    pub mean_seconds: f64,
    /// Their standard deviation.
    pub spread_seconds: f64,
    /// The shortest.
    pub min_seconds: f64,
    /// The longest.
    pub max_seconds: f64,
    /// The estimated time of all calls.
    pub total_seconds: f64,
    /// Floating-point operations, over the samples that have an exact count of them.
    pub operations: Option<Throughput>,
    /// Bytes, likewise.
    pub bytes: Option<Throughput>,
}

/// An amount of work, and the time that it took.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Throughput {
    pub amount: f64,
    pub seconds: f64,
    pub per_second: f64,
}

impl Summary {
    pub(super) fn of_process(mut process: Process, kernels: Vec<KernelTimes>) -> Self {
        process.samples = kernels.iter().fold(0, |sum, it| sum.saturating_add(it.samples));
        process.total_seconds = kernels.iter().fold(0.0, |sum, it| sum + it.total_seconds);
        Self::merged([Self { version: FORMAT_VERSION, processes: vec![process], kernels }])
    }

    /// One summary of several.
    pub fn merged(parts: impl IntoIterator<Item = Self>) -> Self {
        let (mut processes, mut kernels) = (Vec::new(), BTreeMap::<_, KernelTimes>::new());
        for part in parts {
            processes.extend(part.processes);
            for kernel in part.kernels {
                let key = (kernel.name.clone(), kernel.kind, kernel.device.clone());
                kernels.entry(key).and_modify(|known| known.merge(&kernel)).or_insert(kernel);
            }
        }
        let mut kernels: Vec<_> = kernels.into_values().collect();
        kernels.sort_by(|a, b| b.total_seconds.total_cmp(&a.total_seconds));
        processes.sort_by(|a, b| (a.rank, &a.host, a.pid).cmp(&(b.rank, &b.host, b.pid)));
        Self { version: FORMAT_VERSION, processes, kernels }
    }

    /// Every figure, in the form of the timer's files.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default()
    }
}

impl KernelTimes {
    pub(super) fn new(name: String, kind: Kind, device: String) -> Self {
        Self {
            name,
            kind,
            device,
            calls: 0.0,
            calls_are_exact: true,
            samples: 0,
            mean_seconds: 0.0,
            spread_seconds: 0.0,
            min_seconds: 0.0,
            max_seconds: 0.0,
            total_seconds: 0.0,
            operations: None,
            bytes: None,
        }
    }

    /// Adds a sample that stands for `weight` calls.
    pub(super) fn add(&mut self, seconds: f64, weight: f64, work: Work) {
        self.merge(&Self {
            calls: weight,
            calls_are_exact: weight == 1.0,
            samples: 1,
            mean_seconds: seconds,
            min_seconds: seconds,
            max_seconds: seconds,
            total_seconds: weight * seconds,
            operations: Throughput::new(work.operations, seconds),
            bytes: Throughput::new(work.bytes, seconds),
            ..Self::new(String::new(), self.kind, String::new())
        });
    }

    /// Replaces the estimate of its calls by their count.
    pub(super) fn set_calls(&mut self, calls: u64) {
        self.total_seconds = calls as f64 * self.seconds_per_call();
        (self.calls, self.calls_are_exact) = (calls as f64, true);
    }

    /// Calls without a sample of their own are taken to be like the other side's.
    fn merge(&mut self, other: &Self) {
        let (own_count, other_count) = (self.samples as f64, other.samples as f64);
        let total = |side: &Self, model: &Self| match side.samples {
            0 => side.calls * model.seconds_per_call(),
            _ => side.total_seconds,
        };
        self.total_seconds = total(self, other) + total(other, self);
        self.calls += other.calls;
        self.calls_are_exact &= other.calls_are_exact;
        if other.samples == 0 {
            return;
        }
        let (count, step) = (own_count + other_count, other.mean_seconds - self.mean_seconds);
        let squares = self.squared_deviations()
            + other.squared_deviations()
            + step * step * own_count * other_count / count;
        self.spread_seconds = (squares / (count - 1.0).max(1.0)).sqrt();
        self.mean_seconds += step * other_count / count;
        self.min_seconds = match self.samples {
            0 => other.min_seconds,
            _ => self.min_seconds.min(other.min_seconds),
        };
        self.max_seconds = self.max_seconds.max(other.max_seconds);
        self.samples = self.samples.saturating_add(other.samples);
        self.operations = Throughput::sum(self.operations, other.operations);
        self.bytes = Throughput::sum(self.bytes, other.bytes);
    }

    fn seconds_per_call(&self) -> f64 {
        if self.calls > 0.0 { self.total_seconds / self.calls } else { 0.0 }
    }

    fn squared_deviations(&self) -> f64 {
        self.spread_seconds.powi(2) * self.samples.saturating_sub(1) as f64
    }
}

impl Throughput {
    fn new(amount: f64, seconds: f64) -> Option<Self> {
        let per_second = amount / seconds;
        per_second.is_finite().then_some(Self { amount, seconds, per_second })
    }

    fn sum(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        match (first, second) {
            (Some(a), Some(b)) => Self::new(a.amount + b.amount, a.seconds + b.seconds),
            _ => first.or(second),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rank(rank: u32, samples: &[f64], calls: u64) -> Summary {
        let mut kernel = KernelTimes::new("k".into(), Kind::ParallelFor, "cpu".into());
        samples.iter().for_each(|&seconds| kernel.add(seconds, 10.0, Work::new(8.0, f64::NAN)));
        assert_eq!(kernel.calls, 10.0 * samples.len() as f64);
        kernel.set_calls(calls);
        Summary::of_process(Process { rank: Some(rank), ..Process::default() }, vec![kernel])
    }

    #[test]
    fn merged_ranks_have_the_statistics_of_all_their_samples() {
        let ranks = [rank(2, &[1.0, 3.0], 25), rank(0, &[2.0, 6.0, 8.0], 30), rank(1, &[], 11)];
        let Summary { processes, kernels, .. } = Summary::merged(ranks);
        let totals: Vec<_> = processes.iter().map(|it| it.total_seconds.round()).collect();
        assert_eq!(totals, [160.0, 0.0, 50.0]);
        let [kernel] = &kernels[..] else { panic!("{kernels:?}") };
        assert_eq!((kernel.calls, kernel.samples, kernel.bytes.is_none()), (66.0, 5, true));
        assert_eq!((kernel.min_seconds, kernel.max_seconds), (1.0, 8.0));
        for (found, expected) in [
            (kernel.mean_seconds, 4.0),
            (kernel.spread_seconds, 8.5_f64.sqrt()),
            (kernel.total_seconds, 252.0),
            (kernel.operations.unwrap().per_second, 2.0),
        ] {
            assert!((found - expected).abs() < 1e-9, "{found} is not {expected}");
        }
    }
}
