//! Reads the files of timers and timelines back.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::files::{TIMELINE_SUFFIX, TIMER_SUFFIX};
use super::summary::FORMAT_VERSION;
use super::{KernelTimes, Process, Summary};
use crate::abi::{Kind, Work};
use crate::{Error, Result};

type Reading<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const FOREIGN: &str = "it was written neither by Warpwright's timer nor by its timeline";

/// The files that timers and timelines have written in a directory.
pub fn files_in(directory: &Path) -> Result<Vec<PathBuf>> {
    let is_record = |path: &PathBuf| {
        [TIMER_SUFFIX, TIMELINE_SUFFIX].iter().any(|end| path.to_string_lossy().ends_with(end))
    };
    let entries = fs::read_dir(directory).map_err(Error::cannot("read", directory))?;
    Ok(entries.flatten().map(|entry| entry.path()).filter(is_record).collect())
}

impl Summary {
    /// Merges files of timers and timelines. A process's timeline counts only if its timer left no
    /// file, as after a kill.
    pub fn read(files: &[PathBuf]) -> Result<Self> {
        let resolve = |path: &PathBuf| path.canonicalize().map_err(Error::cannot("read", path));
        let (mut timers, mut timelines) = (Vec::new(), Vec::new());
        for path in files.iter().map(resolve).collect::<Result<BTreeSet<_>>>()? {
            let read = |timers: &mut Vec<_>, timelines: &mut Vec<_>| -> Reading<()> {
                let mut file = BufReader::new(File::open(&path)?);
                if file.fill_buf()?.starts_with(BYTE_ORDER_MARK) {
                    file.consume(BYTE_ORDER_MARK.len());
                }
                match file.fill_buf()?.trim_ascii_start().first() {
                    Some(b'{') => timers.push(read_timer(file)?),
                    Some(b'[') => timelines.push(read_timeline(file)?),
                    None if path.to_string_lossy().ends_with(TIMELINE_SUFFIX) => {}
                    _ => return Err(FOREIGN.into()),
                }
                Ok(())
            };
            read(&mut timers, &mut timelines).map_err(Error::cannot("read", &path))?;
        }
        let key = |process: &Process| (process.host.clone(), process.pid, process.rank);
        let timed: BTreeSet<_> = timers.iter().flat_map(|it| &it.processes).map(key).collect();
        timelines.retain(|it| !it.processes.iter().any(|process| timed.contains(&key(process))));
        Ok(Self::merged(timers.into_iter().chain(timelines)))
    }
}

fn read_timer(file: impl BufRead) -> Reading<Summary> {
    let value: Value = serde_json::from_reader(file)?;
    check_version(&value["version"])?;
    Ok(Summary::deserialize(value)?)
}

/// A line that is not an event is damage, unless it is the last: that is where a kill came.
fn read_timeline(file: impl BufRead) -> Reading<Summary> {
    let (mut process, mut kernels) = (None, BTreeMap::new());
    let (mut is_closed, mut damage) = (false, None);
    for (number, line) in (1..).zip(file.split(b'\n')) {
        let line = line?;
        let line = line.trim_ascii();
        is_closed |= line == b"]";
        if matches!(line, b"[" | b"]" | b"") {
            continue;
        }
        if let Some(damage) = damage {
            return Err(damage);
        }
        match serde_json::from_slice::<Value>(line.strip_suffix(b",").unwrap_or(line)) {
            Ok(event) if process.is_none() => {
                check_version(&event["args"]["warpwright"])?;
                process = Some(Process::deserialize(&event["args"]["process"])?);
            }
            Ok(event) => _ = add_event(&mut kernels, &event),
            Err(_) => damage = Some(format!("line {number} is not a trace event").into()),
        }
    }
    let process = Process { is_cut_off: !is_closed, ..process.ok_or(FOREIGN)? };
    Ok(Summary::of_process(process, kernels.into_values().collect()))
}

/// Takes in a kernel's sample or its number of calls. Other events give nothing.
fn add_event(
    kernels: &mut BTreeMap<(String, Kind, String), KernelTimes>,
    event: &Value,
) -> Option<()> {
    let kind = Kind::deserialize(&event["cat"]).ok().filter(|&kind| kind != Kind::Fence)?;
    let args = &event["args"];
    let key = (event["name"].as_str()?.to_owned(), kind, args["device"].as_str()?.to_owned());
    let kernel = kernels.entry(key).or_insert_with_key(|(name, _, device)| {
        KernelTimes::new(name.clone(), kind, device.clone())
    });
    if let Some(calls) = args["calls"].as_u64() {
        kernel.set_calls(calls);
    } else {
        let count = |key: &str| args[key].as_f64().unwrap_or(f64::NAN);
        let work = Work::new(count("operations"), count("bytes"));
        kernel.add(event["dur"].as_f64()? / 1e6, args["weight"].as_f64()?, work);
    }
    Some(())
}

fn check_version(version: &Value) -> Reading<()> {
    match version.as_u64().ok_or(FOREIGN)? {
        version if version == u64::from(FORMAT_VERSION) => Ok(()),
        other => {
            Err(format!("it has version {other}, but this Warpwright reads {FORMAT_VERSION}")
                .into())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::Timeline;
    use super::*;
    use crate::abi::{Span, VERSION};
    use crate::{Event, Tool};

    #[test]
    fn a_timeline_cut_at_any_byte_gives_its_whole_events() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("timeline.json");
        let timeline = Timeline::create(&path, VERSION).unwrap();
        let header = fs::read(&path).unwrap().len();
        let mut ends = Vec::new();
        for _ in 0..3 {
            let id = timeline.begin(&Span::new(Kind::ParallelScan, c"a \"é\"\n".into(), 0));
            timeline.end(Kind::ParallelScan, id);
            ends.push(fs::read(&path).unwrap().len());
        }
        timeline.notice(&Event::Finalize);
        let whole = fs::read(&path).unwrap();
        for length in header..=whole.len() {
            let process = read_timeline(&whole[..length]).unwrap().processes.remove(0);
            assert_eq!(process.samples as usize, ends.iter().filter(|&&end| end <= length).count());
            assert_eq!(process.is_cut_off, length < whole.len() - 1);
        }
        let resaved = String::from_utf8_lossy(&whole).replace('\n', "\r\n");
        fs::write(&path, format!("\u{feff}{resaved}")).unwrap();
        assert_eq!(Summary::read(&[path]).unwrap().kernels[0].samples, 3);
        let damaged = [&whole[..ends[0] - 5], &whole[ends[0]..]].concat();
        let error = read_timeline(&damaged[..]).unwrap_err();
        assert_eq!(error.to_string(), "line 3 is not a trace event");
    }
}
