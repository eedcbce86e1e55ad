//! What a schedule needs to know of a processor, beside its limits.

use std::fs;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

/// The caches of a CPU whose system does not describe them.
const USUAL_CACHE_BYTES: [u64; 3] = [32 << 10, 512 << 10, 8 << 20];

/// The vector units, caches and sub-groups of a processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hardware {
    /// Whether lanes are threads of the hardware. A CPU behind OpenCL is no GPU.
    pub is_gpu: bool,
    /// The size of a vector register. On a GPU, of the widest access that one lane can make.
    pub vector_bytes: usize,
    /// How many vector registers a thread has. On a GPU, the 32-bit registers of a lane.
    pub vector_registers: usize,
    /// The data caches, nearest first. Zero is a level that it lacks, or that is not known.
    pub cache_bytes: [u64; 3],
    /// How many lanes run in step; 1 on a CPU.
    pub subgroup_size: usize,
    /// That of an NVIDIA GPU, through CUDA or OpenCL: 90 for `sm_90`.
    pub compute_capability: Option<u32>,
}

impl Hardware {
    /// The processor that this program runs on.
    pub fn host() -> Hardware {
        static HOST: OnceLock<Hardware> = OnceLock::new();
        *HOST.get_or_init(|| {
            let (bytes, registers) = host_vectors();
            Hardware::cpu(bytes, registers, host_caches().unwrap_or(USUAL_CACHE_BYTES))
        })
    }

    /// A CPU.
    pub fn cpu(vector_bytes: usize, vector_registers: usize, cache_bytes: [u64; 3]) -> Hardware {
        Hardware {
            is_gpu: false,
            vector_bytes,
            vector_registers,
            cache_bytes,
            subgroup_size: 1,
            compute_capability: None,
        }
    }

    /// A GPU, with the cache that all its compute units share.
    pub fn gpu(subgroup_size: usize, cache: u64, compute_capability: Option<u32>) -> Hardware {
        Hardware {
            is_gpu: true,
            vector_bytes: 16,
            vector_registers: if compute_capability.is_some() { 255 } else { 128 },
            cache_bytes: [0, cache, 0],
            subgroup_size,
            compute_capability,
        }
    }
}

/// The size and the number of the vector registers.
fn host_vectors() -> (usize, usize) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512f") {
        return (64, 32);
    } else if is_x86_feature_detected!("avx") {
        return (32, 16);
    }
    (16, if cfg!(target_arch = "aarch64") { 32 } else { 16 })
}

fn host_caches() -> Option<[u64; 3]> {
    let mut levels = [0; 3];
    for index in 0.. {
        let read = |field: &str| {
            fs::read_to_string(format!("/sys/devices/system/cpu/cpu0/cache/index{index}/{field}"))
        };
        let Ok(kind) = read("type") else { break };
        let level: usize = read("level").ok()?.trim().parse().ok()?;
        let kilobytes: u64 = read("size").ok()?.trim().strip_suffix('K')?.parse().ok()?;
        if kind.trim() != "Instruction" && (1..=3).contains(&level) {
            levels[level - 1] = kilobytes << 10;
        }
    }
    (levels[0] > 0 && levels[1] > 0).then_some(levels)
}
