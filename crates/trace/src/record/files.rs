//! Which process this is, and where its files go.

use std::fs;
use std::path::{self, Path, PathBuf};

use super::Process;
use crate::settings::{self, DIRECTORY};
use crate::{Error, Result};

pub(super) const TIMER_SUFFIX: &str = ".timer.json";
pub(super) const TIMELINE_SUFFIX: &str = ".timeline.json";

/// Where launchers put the rank. Slurm's comes last, because `mpirun` inside a job inherits it.
const RANK_VARIABLES: [&str; 7] = [
    "OMPI_COMM_WORLD_RANK",
    "MV2_COMM_WORLD_RANK",
    "PMIX_RANK",
    "PMI_RANK",
    "PALS_RANKID",
    "FLUX_TASK_RANK",
    "SLURM_PROCID",
];

impl Process {
    /// This process, with nothing recorded.
    pub(super) fn current() -> Self {
        let rank =
            RANK_VARIABLES.iter().find_map(|name| settings::text(name)?.to_str()?.parse().ok());
        Self { host: host_name(), pid: std::process::id(), rank, ..Self::default() }
    }

    /// A path in `directory` that no other process or earlier run has.
    pub(super) fn new_path(&self, directory: &Path, suffix: &str) -> PathBuf {
        let rank = self.rank.map(|rank| format!("rank{rank}-")).unwrap_or_default();
        let stem = format!("warpwright-{rank}{}-{}", self.host.replace('/', "_"), self.pid);
        let (mut path, mut copies) = (directory.join(format!("{stem}{suffix}")), 1);
        while path.exists() {
            copies += 1;
            path = directory.join(format!("{stem}-{copies}{suffix}"));
        }
        path
    }
}

/// The directory for records, as it is now: the program may change its own later.
pub(super) fn directory() -> Result<PathBuf> {
    let directory = PathBuf::from(settings::text(DIRECTORY).unwrap_or_else(|| ".".into()));
    fs::create_dir_all(&directory).and_then(|()| path::absolute(&directory)).map_err(|error| {
        Error(format!("cannot create `{}`, which {DIRECTORY} names: {error}", directory.display()))
    })
}

fn host_name() -> String {
    let mut name = [0_u8; 256];
    // SAFETY: it writes no more than the length that it is given.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len()) };
    String::from_utf8_lossy(name.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}
