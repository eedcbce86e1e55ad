//! What tuning has measured, kept as user data: the compile cache may be cleared without losing it.
//!
//! Each kernel on each machine has one file, with a line of JSON for each trial. A line is appended
//! whole, under a lock. Readers skip what they cannot read, so a writer that is killed loses only
//! its own line.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use warpwright_ir::{Diagnostic, Result, Unit, Warning, WarningKind};
use warpwright_runtime::device::setting;

use crate::{Candidate, Machine, Outcome, SizeValues};

/// The version of the lines that this release writes and reads.
const VERSION: u32 = 1;

/// A folder of tuning results.
#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
}

/// One trial of one candidate.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    /// The values of the sizes that the kernel takes as arguments.
    pub sizes: SizeValues,
    /// What was tried.
    pub candidate: Candidate,
    /// The error that its floats were allowed, if the user chose that.
    pub tolerance: Option<f64>,
    /// What came of it.
    pub outcome: Outcome,
}

/// A record with what tells a person who reads the file whose it is.
#[derive(Serialize)]
struct Line<'a> {
    version: u32,
    kernel: &'a str,
    device: &'a str,
    #[serde(flatten)]
    record: &'a Record,
}

#[derive(Deserialize)]
struct Version {
    version: u32,
}

impl Store {
    /// The store in `folder`, which is made on the first write.
    pub fn at(folder: impl Into<PathBuf>) -> Store {
        Store { folder: folder.into() }
    }

    /// `$WARPWRIGHT_TUNING_DIR`, or else `warpwright/tuning` among the user's data.
    pub fn from_environment() -> Result<Store> {
        let data = || {
            let named = setting("XDG_DATA_HOME").map(PathBuf::from);
            named.or_else(|| Some(std::env::home_dir()?.join(".local/share")))
        };
        let named = setting("WARPWRIGHT_TUNING_DIR").map(PathBuf::from);
        let folder = named.or_else(|| Some(data()?.join("warpwright/tuning")));
        folder.map(Store::at).ok_or_else(|| {
            Diagnostic::error("there is no home folder for tuning results")
                .help("name a folder in WARPWRIGHT_TUNING_DIR")
        })
    }

    /// Where it lies.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The latest trial of each candidate for the kernel on the machine, at any sizes.
    /// `unit` is a request's [`written`](crate::Request::written) one.
    pub fn records(&self, unit: &Unit, machine: &Machine) -> Vec<Record> {
        // Naming the file takes time that grows with the kernel, and most users have no store.
        let Some(path) = self.folder.is_dir().then(|| self.path(unit, machine)) else {
            return Vec::new();
        };
        let (bytes, mut records, mut other_version) = (read(&path), Vec::<Record>::new(), None);
        for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines() {
            match serde_json::from_str(line) {
                Ok(Version { version: VERSION }) => {
                    records.extend(serde_json::from_str::<Record>(line))
                }
                Ok(Version { version }) => other_version = Some(version),
                Err(_) => {}
            }
        }
        if let Some(version) = other_version {
            let path = path.display();
            warn(format!(
                "`{path}` has results of version {version}; this release reads only {VERSION}"
            ));
        }
        let latest =
            records.into_iter().map(|it| ((it.sizes.clone(), it.candidate.identity()), it));
        latest.collect::<IndexMap<_, _>>().into_values().collect()
    }

    /// Adds a trial, and returns once it is on the disk.
    pub fn add(&self, unit: &Unit, machine: &Machine, record: &Record) -> Result<()> {
        let kernel = unit.default_entrypoint()?.name;
        let line = Line { version: VERSION, kernel: &kernel, device: &machine.name, record };
        let text = serde_json::to_string(&line)
            .map_err(|error| Diagnostic::error(format!("cannot store these steps: {error}")))?;
        let path = self.path(unit, machine);
        append(&path, &text).map_err(|error| {
            Diagnostic::error(format!(
                "cannot write the tuning results to `{}`: {error}",
                path.display()
            ))
            .help("name another folder in WARPWRIGHT_TUNING_DIR")
        })
    }

    /// The kernel counts by its listing, which outlasts changes to how it is held in memory.
    fn path(&self, unit: &Unit, machine: &Machine) -> PathBuf {
        let mut hasher = blake3::Hasher::new();
        let Machine { target, name, compute_units, .. } = machine;
        hasher.update(format!("{target}\n{name}\n{compute_units}\n").as_bytes());
        for kernel in unit.kernels() {
            hasher.update(format!("{}\n{kernel}\n", kernel.settings.index_type).as_bytes());
        }
        self.folder.join(format!("{}.jsonl", &hasher.finalize().to_hex()[..32]))
    }
}

fn read(path: &Path) -> Vec<u8> {
    fs::read(path).unwrap_or_else(|error| {
        if error.kind() != io::ErrorKind::NotFound {
            warn(format!("cannot read the tuning results in `{}`: {error}", path.display()));
        }
        Vec::new()
    })
}

fn warn(message: String) {
    Warning { kind: WarningKind::General, message }.raise();
}

fn append(path: &Path, line: &str) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut file = File::options().read(true).append(true).create(true).open(path)?;
    // Where the file system has no locks, one write to the end is still whole on one host.
    _ = file.lock();
    let mut last = [b'\n'];
    if let Some(end) = file.metadata()?.len().checked_sub(1) {
        file.read_exact_at(&mut last, end)?;
    }
    let torn = if last == [b'\n'] { "" } else { "\n" };
    file.write_all(format!("{torn}{line}\n").as_bytes())?;
    file.sync_data()
}
