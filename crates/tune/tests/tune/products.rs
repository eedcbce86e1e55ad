//! The code of an H100's matrix products, which NVRTC compiles without a GPU.

use warpwright_emit::{Form, emit};
use warpwright_front::{KernelSpec, make_kernel};
use warpwright_ir::{Scalar, Target, Unit};
use warpwright_runtime::device::Source;
use warpwright_runtime::device::cuda::Nvrtc;
use warpwright_tune::{Machine, auto_schedule};

use crate::support::request;

#[test]
fn each_type_gets_its_instructions_and_they_compile() {
    let cases = [
        (Scalar::Float32, 90, ["wgmma.mma_async", "cp.async.bulk.shared"]),
        (Scalar::BFloat16, 90, ["wgmma.mma_async", "cp.async.bulk.tensor"]),
        (Scalar::Float64, 90, ["m16n8k4", "cp.async.bulk.tensor"]),
        (Scalar::Float64, 80, ["m8n8k4", "cp.async.cg"]),
        (Scalar::Float16, 80, ["m16n8k16", "cp.async.cg"]),
    ];
    for (ty, capability, instructions) in cases {
        let spec = KernelSpec::new(
            &["{[i, j, k]: 0 <= i, j, k < 1024}"],
            "c[i, j] = sum(k, a[i, k]*b[k, j])",
        );
        let mut kernel = make_kernel(spec).unwrap();
        for name in ["a", "b"] {
            kernel.variable_mut(name.into()).unwrap().dtype = Some(ty.into());
        }
        let (name, mut machine) = (kernel.name, Machine::h100(Target::Cuda));
        machine.hardware.compute_capability = Some(capability);
        let scheduled = auto_schedule(&request(&Unit::from(kernel), &machine, &[])).unwrap();
        let unit = scheduled.unit.for_device(Some(capability));
        let kernel = warpwright_prepare::prepare(&unit, name).unwrap();
        let program = warpwright_lower::lower(&kernel, &unit.callables, Target::Cuda).unwrap();
        let text = emit(&program, Form::Loadable).unwrap().source();
        for instruction in instructions {
            assert!(text.contains(instruction), "{ty} on sm_{capability} has no {instruction}");
        }
        if let Ok(nvrtc) = Nvrtc::load() {
            nvrtc.compile(&Source::new("product", text), capability).unwrap();
        }
    }
}
