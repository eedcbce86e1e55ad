//! A kernel's profile as JSON and as a report.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};
use warpwright_instrument::{Counts, Place, SourceFile};
use warpwright_ir::Result;

use super::{ArgumentInfo, Checked, KernelProfile, Sampling, Spread, range};
use crate::report::Content::{Code, Number, Text};
use crate::report::{Block, ListedLine};
use crate::units::{grouped, metric};
use crate::{Listener, Profile, Progress, Report};

/// How many of the busiest lines the report lists, and how many opcodes for each line.
const BUSIEST_LINES: usize = 10;
const BUSIEST_OPCODES: usize = 3;

/// A line of source, with its mean counts.
#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    place: &'a Place,
    source: &'a str,
    instructions: u128,
    instcounts: IndexMap<&'static str, u128>,
}

impl KernelProfile {
    /// Tells the listener the device, the ranges and the arguments.
    pub(super) fn announce(&self, listener: Listener<'_>) -> Result<()> {
        let facts = self.facts().into_iter().map(|(label, value)| format!("{label}: {value}"));
        let arguments = self.arguments.iter().map(|argument| {
            let ArgumentInfo { name, type_name, space, length, values } = argument;
            let length = length.map(|length| format!(", {length} elements")).unwrap_or_default();
            format!("argument {name}: {type_name}, {space}{length}, {values}")
        });
        let heading = [format!("kernel: {}", self.kernel), format!("device: {}", self.device)];
        let mut lines = heading.into_iter().chain(facts).chain(arguments);
        lines.try_for_each(|line| listener(Progress::Note(&line)))
    }

    fn facts(&self) -> Vec<(String, String)> {
        let Sampling { samples, seed, .. } = self.sampling;
        let ranges = self.ranges.iter().map(|it| ("range".into(), range::describe(it)));
        let rest = [("samples", format!("{samples}, from seed {seed}")), ("bounds", self.checks())];
        ranges.chain(rest.map(|(label, value)| (label.into(), value))).collect()
    }

    fn checks(&self) -> String {
        match &self.checked {
            Checked::Accesses => "every access is checked".into(),
            Checked::Margins(reason) => {
                let reason: Vec<&str> = reason.lines().take(2).collect();
                format!("only the margins of buffers are checked, as {}", reason.join(" "))
            }
        }
    }

    fn counted_lines<'a>(&'a self) -> Vec<Line<'a>> {
        let texts: Vec<Vec<&str>> = self.files.iter().map(|it| it.text.lines().collect()).collect();
        let line = |(place, sum): (&'a Place, &Counts)| {
            let Place { file, line } = place;
            let text = self.files.iter().zip(&texts).find(|(it, _)| it.is_called(file));
            let source = text.and_then(|(_, lines)| lines.get((*line as usize).checked_sub(1)?));
            Line {
                place,
                source: source.copied().unwrap_or_default(),
                instructions: sum.total() / self.samples.len().max(1) as u128,
                instcounts: self.mean(sum).descending().into_iter().collect(),
            }
        };
        self.lines.iter().map(line).collect()
    }

    fn statistics(&self) -> Option<Block> {
        let row = |(name, spread): (&str, Spread)| {
            let Spread { mean, minimum, median, maximum, deviation } = spread;
            let [a, b, c, d, e] =
                [mean, minimum, median, maximum, deviation].map(|value| match name {
                    "instructions" | "bytes in" | "bytes out" => grouped(value as i128),
                    _ => metric(value / 1e3, "s"),
                });
            [name.to_owned(), a, b, c, d, e]
        };
        let headings = ["", "mean", "minimum", "median", "maximum", "deviation"];
        let columns = headings.map(|it| (it, if it.is_empty() { Text } else { Number }));
        Block::table(columns, self.summary().into_iter().map(row))
    }
}

impl Profile for KernelProfile {
    fn report(&self) -> Report {
        let title = format!("Profile of {}", self.kernel);
        let mut report = Report { title, subtitle: self.device.clone(), sections: Vec::new() };
        let mut facts = self.facts();
        if let Some(first) = self.samples.first().filter(|first| !first.values.is_empty()) {
            facts.push(("first sample".into(), first.values.join(", ")));
        }
        let argument = |it: &ArgumentInfo| {
            let length = it.length.map(|length| grouped(length as i128)).unwrap_or_default();
            [it.name.clone(), it.type_name.clone(), it.space.to_string(), length, it.values.clone()]
        };
        let columns = [
            ("argument", Code),
            ("type", Code),
            ("space", Text),
            ("length", Number),
            ("values", Text),
        ];
        let arguments = Block::table(columns, self.arguments.iter().map(argument));
        report.section("Launch", [Block::Facts(facts)].into_iter().chain(arguments));
        report.section("Samples", self.statistics());

        // With the terminal's indent, these are oclude's lines.
        let counts = self.mean(&self.lines.values().sum()).descending();
        let counts: Vec<_> =
            counts.iter().map(|(name, count)| format!("{count:14} - {name}")).collect();
        report
            .section("Instructions executed", (!counts.is_empty()).then_some(Block::Lines(counts)));
        let lines = self.counted_lines();
        report.section("Busiest lines", busiest(&lines));
        for file in &self.files {
            report.section(&file.name, listing(file, &lines));
        }
        report
    }
}

fn busiest(lines: &[Line<'_>]) -> Option<Block> {
    let total: u128 = lines.iter().map(|line| line.instructions).sum();
    let mut lines: Vec<&Line<'_>> = lines.iter().filter(|line| line.instructions > 0).collect();
    lines.sort_by_key(|line| std::cmp::Reverse(line.instructions));
    let row = |line: &&Line<'_>| {
        let file = line.place.file.rsplit('/').next().unwrap_or_default();
        [
            format!("{file}:{}", line.place.line),
            grouped(line.instructions as i128),
            format!("{:.1}%", 100.0 * line.instructions as f64 / total as f64),
            format!("{:.70}", line.source.trim()),
        ]
    };
    let columns = [("line", Text), ("instructions", Number), ("share", Number), ("source", Code)];
    Block::table(columns, lines.iter().take(BUSIEST_LINES).map(row))
}

/// A file with the counts beside it, unless none of its lines has code.
fn listing(file: &SourceFile, lines: &[Line<'_>]) -> Option<Block> {
    let most = lines.iter().map(|line| line.instructions).max()?.max(1);
    let own = lines.iter().filter(|line| file.is_called(&line.place.file));
    let annotate = |line: &Line<'_>| {
        let opcode = |(name, count): (_, &u128)| format!("{} {name}", grouped(*count as i128));
        let opcodes: Vec<_> = line.instcounts.iter().take(BUSIEST_OPCODES).map(opcode).collect();
        let listed = ListedLine {
            figure: grouped(line.instructions as i128),
            weight: line.instructions as f64 / most as f64,
            remark: opcodes.join(", "),
        };
        (line.place.line as usize, listed)
    };
    let notes: HashMap<usize, ListedLine> = own.map(annotate).collect();
    (!notes.is_empty()).then(|| Block::Listing(file.text.clone(), notes))
}

/// The first four keys are oclude's.
impl Serialize for KernelProfile {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Sampling { counts, times, directions, seed, .. } = self.sampling;
        let instrumented = self.instrumented_file.as_ref().map(|path| path.display().to_string());
        let values: Vec<_> = self.samples.iter().map(|sample| &sample.values).collect();
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("original file", &self.original_file)?;
        map.serialize_entry("instrumented file", &instrumented)?;
        map.serialize_entry("kernel", &self.kernel)?;
        map.serialize_entry("results", &(counts || times || directions).then_some(&self.samples))?;
        map.serialize_entry("device", &self.device)?;
        map.serialize_entry("ranges", &self.ranges)?;
        map.serialize_entry("seed", &seed)?;
        map.serialize_entry("arguments", &self.arguments)?;
        map.serialize_entry("values", &values)?;
        map.serialize_entry("bounds", &self.checks())?;
        map.serialize_entry("summary", &self.summary().into_iter().collect::<IndexMap<_, _>>())?;
        map.serialize_entry("lines", &self.counted_lines())?;
        map.end()
    }
}
