//! A device as plain data, so that kernels can be scheduled for one that is not at hand.

use std::ops::Deref;

use serde::{Deserialize, Serialize};
use warpwright_ir::Target;
use warpwright_runtime::device::cpu::Cpu;
use warpwright_runtime::device::{Hardware, Limits};
use warpwright_runtime::{Device, DeviceInfo, DeviceKind};

/// What recipes know of a device. The fields of its [`Hardware`] read as its own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Machine {
    /// The language of its code.
    pub target: Target,
    /// The maker's name for it.
    pub name: String,
    /// Threads, compute units or multiprocessors.
    pub compute_units: usize,
    /// What a launch may ask for, local memory among it.
    pub limits: Limits,
    /// Its vector units, caches and sub-groups.
    pub hardware: Hardware,
}

impl Machine {
    /// The machine that `device` is.
    pub fn of(device: &dyn Device) -> Machine {
        let DeviceInfo { name, compute_units, limits, hardware, .. } = device.info().clone();
        Machine { target: device.target(), name, compute_units, limits, hardware }
    }

    /// This processor, running C.
    pub fn host() -> Machine {
        Machine::of(&Cpu::default())
    }

    /// A processor that runs C on this many threads.
    pub fn cpu(name: &str, threads: usize, hardware: Hardware) -> Machine {
        let (target, limits) = (Target::C, Limits::CPU);
        Machine { target, name: name.into(), compute_units: threads, limits, hardware }
    }

    /// A typical x86 processor with AVX2.
    pub fn avx2(threads: usize) -> Machine {
        Machine::cpu("AVX2", threads, Hardware::cpu(32, 16, [32 << 10, 512 << 10, 32 << 20]))
    }

    /// A typical x86 processor with AVX-512.
    pub fn avx512(threads: usize) -> Machine {
        Machine::cpu("AVX-512", threads, Hardware::cpu(64, 32, [32 << 10, 1 << 20, 32 << 20]))
    }

    /// A typical Arm processor with NEON.
    pub fn neon(threads: usize) -> Machine {
        Machine::cpu("NEON", threads, Hardware::cpu(16, 32, [64 << 10, 1 << 20, 32 << 20]))
    }

    /// An NVIDIA H100, through [`Target::Cuda`] or [`Target::OpenCl`].
    pub fn h100(target: Target) -> Machine {
        let (most, is_cuda) = (i32::MAX as u64, target == Target::Cuda);
        let limits = Limits {
            groups: if is_cuda { [most, 65535, 65535] } else { [most; 3] },
            lanes: [1024, 1024, 64],
            lane_count: 1024,
            local_bytes: if is_cuda { 227 << 10 } else { 48 << 10 },
            private_bytes: 64 << 10,
            group_private_bytes: u64::MAX,
            allocation_bytes: 16 << 30,
        };
        let hardware = Hardware::gpu(32, 50 << 20, Some(90));
        Machine { target, name: "NVIDIA H100".into(), compute_units: 132, limits, hardware }
    }

    /// Its family. With `is_gpu`, this tells a CPU behind OpenCL from the others.
    pub fn kind(&self) -> DeviceKind {
        match self.target {
            Target::C | Target::Ispc => DeviceKind::Cpu,
            Target::OpenCl => DeviceKind::OpenCl,
            Target::Cuda => DeviceKind::Cuda,
        }
    }

    /// How many elements of this size fill a vector; at least one.
    pub fn vector_length(&self, element_bytes: usize) -> i64 {
        (self.vector_bytes / element_bytes.max(1)).max(1) as i64
    }

    /// The machine as the runtime describes a device.
    pub fn info(&self) -> DeviceInfo {
        let Machine { name, compute_units, limits, hardware, .. } = self.clone();
        let (kind, driver) = (self.kind(), self.target.to_string());
        DeviceInfo { kind, name, driver, compute_units, limits, hardware }
    }
}

impl Deref for Machine {
    type Target = Hardware;

    fn deref(&self) -> &Hardware {
        &self.hardware
    }
}
