//! Which processor this is. A binary built for one model may not run on another.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::Command;
use std::sync::OnceLock;

/// The fields of `/proc/cpuinfo` that tell models apart, on x86, Arm, POWER and RISC-V.
const MODEL_FIELDS: [&str; 14] = [
    "model name",
    "vendor_id",
    "cpu family",
    "model",
    "stepping",
    "flags",
    "Features",
    "CPU implementer",
    "CPU architecture",
    "CPU variant",
    "CPU part",
    "cpu",
    "isa",
    "uarch",
];

/// The model and its features, as lines of `field: value`.
pub(super) fn identity() -> &'static str {
    static IDENTITY: OnceLock<String> = OnceLock::new();
    IDENTITY.get_or_init(|| {
        let model = from_cpuinfo().or_else(from_sysctl).unwrap_or_default();
        format!("{model}architecture: {}\n", std::env::consts::ARCH)
    })
}

/// The maker's name for the model.
pub(super) fn name() -> &'static str {
    let named = identity().lines().find_map(|line| line.strip_prefix("model name: "));
    named.unwrap_or(std::env::consts::ARCH)
}

fn from_cpuinfo() -> Option<String> {
    let lines = BufReader::new(File::open("/proc/cpuinfo").ok()?).lines().map_while(Result::ok);
    let model_field = |line: String| {
        let (field, value) = line.split_once(':')?;
        MODEL_FIELDS
            .contains(&field.trim())
            .then(|| format!("{}: {}\n", field.trim(), value.trim()))
    };
    Some(lines.take_while(|line| !line.is_empty()).filter_map(model_field).collect())
}

fn from_sysctl() -> Option<String> {
    let output = Command::new("sysctl").args(["-n", "machdep.cpu.brand_string"]).output().ok()?;
    Some(format!("model name: {}", String::from_utf8_lossy(&output.stdout)))
}
