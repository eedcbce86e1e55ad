//! A device's profile as JSON and as a report.

use indexmap::IndexMap;
use serde::ser::{Serialize, SerializeMap, Serializer};
use warpwright_runtime::device::{DeviceError, DeviceResult};

use super::{DeviceProfile, Direction, Transfer};
use crate::report::{Block, Content, Curves};
use crate::units::{binary, metric};
use crate::{Profile, Report};

impl Direction {
    pub(super) fn name(self) -> &'static str {
        match self {
            Direction::HostToDevice => "host-to-device",
            Direction::DeviceToHost => "device-to-host",
            Direction::DeviceToDevice => "device-to-device",
        }
    }
}

impl DeviceProfile {
    fn overhead_share(&self) -> String {
        format!("{:.2}%", 100.0 * self.profiling_overhead / self.command_latency)
    }

    fn curves(&self) -> Curves {
        let curve = |Transfer { direction, sweep, .. }: &Transfer| {
            let point =
                |(size, rate): &(usize, DeviceResult<f64>)| Some((*size, *rate.as_ref().ok()?));
            (direction.name().to_owned(), sweep.iter().filter_map(point).collect())
        };
        Curves(self.transfers.iter().map(curve).collect())
    }

    fn sweep_table(&self) -> Option<Block> {
        let [up, down, within] = &self.transfers[..] else { return None };
        let cell = |transfer: &Transfer, row: usize| {
            transfer.sweep[row].1.as_ref().map_or_else(exception, |&rate| metric(rate, "B/s"))
        };
        let row =
            |at: usize| [binary(up.sweep[at].0), cell(up, at), cell(down, at), cell(within, at)];
        let headings =
            ["size", up.direction.name(), down.direction.name(), within.direction.name()];
        Block::table(
            headings.map(|heading| (heading, Content::Number)),
            (0..up.sweep.len()).map(row),
        )
    }
}

impl Profile for DeviceProfile {
    fn report(&self) -> Report {
        let mut report = Report {
            title: "Device profile".into(),
            subtitle: self.device.clone(),
            sections: vec![],
        };
        let sign = if self.profiling_overhead < 0.0 { "-" } else { "" };
        let overhead = metric(self.profiling_overhead.abs(), "s");
        let mut latencies = vec![
            ("profiling overhead".into(), format!("{sign}{overhead} ({})", self.overhead_share())),
            ("command latency".into(), metric(self.command_latency, "s")),
        ];
        for Transfer { direction, latency, .. } in &self.transfers {
            latencies
                .push((format!("{} transfer latency", direction.name()), metric(*latency, "s")));
        }
        report.section("Latencies", [Block::Facts(latencies)]);
        let curves = Block::Curves(self.curves());
        report.section("Bandwidth", [curves].into_iter().chain(self.sweep_table()));

        let ceilings = self.peaks.ceilings();
        let rates = ceilings.iter().map(|(name, rate)| (name.clone(), metric(*rate, "FLOP/s")));
        let memory = ("memory".into(), metric(self.peaks.bandwidth, "B/s"));
        let facts = Block::Facts(rates.chain([memory]).collect());
        let roofline = crate::report::Roofline {
            bandwidth: self.peaks.bandwidth,
            ceilings,
            marks: Vec::new(),
        };
        report.section("Peaks", [facts, Block::Roofline(roofline)]);
        report
    }
}

/// The keys and units are oclude's: times are in milliseconds.
impl Serialize for DeviceProfile {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("device", &self.device)?;
        map.serialize_entry("profiling overhead (time)", &(1e3 * self.profiling_overhead))?;
        map.serialize_entry("profiling overhead (percentage)", &self.overhead_share())?;
        map.serialize_entry("command latency", &(1e3 * self.command_latency))?;
        for Transfer { direction, latency, .. } in &self.transfers {
            map.serialize_entry(
                &format!("{} transfer latency", direction.name()),
                &(1e3 * latency),
            )?;
        }
        for Transfer { direction, sweep, .. } in &self.transfers {
            let entry = |(size, rate): &(usize, DeviceResult<f64>)| {
                let shown = |rate: &f64| format!("{:.6} GB/s", rate / 1e9);
                (format!("{size} bytes"), rate.as_ref().map_or_else(exception, shown))
            };
            let sweep: IndexMap<String, String> = sweep.iter().map(entry).collect();
            map.serialize_entry(
                &format!("{} bandwidth", direction.name().replace("-to", "")),
                &sweep,
            )?;
        }
        map.serialize_entry("peaks", &self.peaks)?;
        map.end()
    }
}

fn exception(error: &DeviceError) -> String {
    match error {
        DeviceError::OutOfMemory(_) => "exception: MemoryError".into(),
        DeviceError::Driver { text, .. } => format!("exception: {text}"),
        other => format!("exception: {other}"),
    }
}
