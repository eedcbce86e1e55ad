//! A GPU that is not one: the selector and the recipes take it for an H100, and the CPU runs their kernels.
#![allow(unsafe_code)]

use std::sync::{Arc, LazyLock};

use warpwright_blas::{Address, Blas, Queue};
use warpwright_ir::Target;
use warpwright_runtime::device::cpu::Cpu;
use warpwright_runtime::device::{Buffer, DeviceResult, Module, Source};
use warpwright_runtime::{Device, DeviceInfo, DeviceKind};
use warpwright_tune::Machine;

pub fn gpu() -> &'static Blas {
    static BLAS: LazyLock<Blas> = LazyLock::new(|| {
        let (cpu, model) = (Cpu::default(), Machine::h100(Target::Cuda));
        let Machine { compute_units, hardware, .. } = model;
        let info =
            DeviceInfo { kind: DeviceKind::Cuda, compute_units, hardware, ..cpu.info().clone() };
        Blas::new(Arc::new(Simulated { cpu, info }))
    });
    &BLAS
}

struct Simulated {
    cpu: Cpu,
    info: DeviceInfo,
}

impl Device for Simulated {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn target(&self) -> Target {
        Target::C
    }

    fn build(&self, source: &Source) -> DeviceResult<Arc<dyn Module>> {
        self.cpu.build(&Source { options: vec!["-O0".into()], ..source.clone() })
    }

    fn allocate(&self, queue: &mut Queue, bytes: usize) -> DeviceResult<Buffer> {
        self.cpu.allocate(queue, bytes)
    }

    unsafe fn upload(&self, queue: &mut Queue, to: Address, from: &[u8]) -> DeviceResult<()> {
        // SAFETY: its memory is the CPU's.
        unsafe { self.cpu.upload(queue, to, from) }
    }

    unsafe fn download(&self, queue: &mut Queue, to: &mut [u8], from: Address) -> DeviceResult<()> {
        // SAFETY: as above.
        unsafe { self.cpu.download(queue, to, from) }
    }

    unsafe fn copy(
        &self,
        queue: &mut Queue,
        to: Address,
        from: Address,
        bytes: usize,
    ) -> DeviceResult<()> {
        // SAFETY: as above.
        unsafe { self.cpu.copy(queue, to, from, bytes) }
    }

    unsafe fn zero(&self, queue: &mut Queue, to: Address, bytes: usize) -> DeviceResult<()> {
        // SAFETY: as above.
        unsafe { self.cpu.zero(queue, to, bytes) }
    }

    fn finish(&self, queue: &mut Queue) -> DeviceResult<()> {
        self.cpu.finish(queue)
    }
}
