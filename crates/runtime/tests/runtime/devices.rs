//! The device layer, with source text written by hand.

use std::ffi::c_void;

use warpwright_runtime::device::cpu::{Compiler, Cpu};
use warpwright_runtime::device::cuda::Nvrtc;
use warpwright_runtime::device::{
    Device, DeviceError, DeviceKind, Grid, Launch, Passing, Queue, Source, open_device,
};

use crate::devices;

fn adder(kind: DeviceKind) -> Source {
    let text = match kind {
        DeviceKind::Cpu => {
            "void add_entry(void *const *args, long long first, long long end, void *scratch) {
               unsigned char *x = *(unsigned char **) args[0];
               for (long long i = first; i < end; ++i) x[i] += *(int *) args[1];
             }"
        }
        DeviceKind::OpenCl => {
            "__kernel void add(__global uchar *x, int k) { x[get_group_id(0)] += k; }"
        }
        DeviceKind::Cuda => {
            "extern \"C\" __global__ void add(unsigned char *x, int k) { x[blockIdx.x] += k; }"
        }
    };
    Source::new("add", text)
}

#[test]
fn memory_goes_through_a_launch_and_back() {
    for device in devices() {
        let queue = &mut Queue::default();
        let add = device.build(&adder(device.info().kind)).unwrap().function("add").unwrap();
        let (first, second) =
            (device.allocate(queue, 4).unwrap(), device.allocate(queue, 6).unwrap());
        let (array, step, mut got) = (first.address().handle(), 10i32, [9; 6]);
        let launch = Launch {
            grid: Grid { groups: [3, 1, 1], lanes: [1; 3] },
            values: &[(&raw const array).cast::<c_void>(), (&raw const step).cast()],
            passing: &[Passing::Bytes(size_of::<usize>()), Passing::Bytes(4)],
            scratch_bytes: 0,
            work: u64::MAX,
            starts_early: false,
        };
        // SAFETY: every range lies within its buffer, and the arguments match the kernel.
        unsafe {
            device.upload(queue, first.address(), &[1, 2, 3, 4]).unwrap();
            add.launch(queue, &launch).unwrap();
            device.zero(queue, second.address(), 6).unwrap();
            device.copy(queue, second.address().shifted(1), first.address(), 4).unwrap();
            device.download(queue, &mut got, second.address()).unwrap();
        }
        assert_eq!(got, [0, 11, 12, 13, 4, 0], "on {}", device.info());
    }
}

#[test]
fn a_process_may_exit_right_after_a_launch() {
    const NAME: &str = "devices::a_process_may_exit_right_after_a_launch";
    let Ok(device) = open_device("opencl") else { return };
    if std::env::var_os("IS_EXITING_CHILD").is_none() {
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        let settings = ["IS_EXITING_CHILD", "WARPWRIGHT_NO_CACHE"].map(|name| (name, "1"));
        child.args(["--exact", NAME]).envs(settings).env("POCL_KERNEL_CACHE", "0");
        return assert_eq!(child.output().unwrap().status.code(), Some(7));
    }
    let queue = &mut Queue::default();
    let nothing = Source::new("nothing", "__kernel void nothing(void) {}");
    let function = device.build(&nothing).unwrap().function("nothing").unwrap();
    let grid = Grid { groups: [1; 3], lanes: [1; 3] };
    let launch =
        Launch { grid, values: &[], passing: &[], scratch_bytes: 0, work: 1, starts_early: false };
    // SAFETY: the kernel takes no arguments.
    unsafe { function.launch(queue, &launch) }.unwrap();
    std::process::exit(7);
}

#[test]
fn a_failed_build_shows_its_log() {
    for device in devices() {
        let Err(error) = device.build(&Source::new("broken", "void f(void) { no_such_name = 1; }"))
        else {
            panic!("{} built it", device.info());
        };
        assert!(
            matches!(&error, DeviceError::Build { log, .. } if log.contains("no_such_name")),
            "{error}"
        );
    }
}

#[test]
fn a_missing_compiler_is_named() {
    let cpu = Cpu::new(Compiler { command: vec!["no-such-cc".into()], ..Compiler::default() });
    let error = cpu.build(&adder(DeviceKind::Cpu)).err().unwrap();
    assert!(error.to_string().contains("`no-such-cc` was not found"), "{error}");
}

#[test]
fn an_unknown_device_is_refused() {
    assert!(open_device("tpu").err().unwrap().to_string().contains("no device called `tpu`"));
}

#[test]
fn nvrtc_compiles_without_a_gpu() {
    match Nvrtc::load() {
        Ok(nvrtc) => {
            assert!(nvrtc.compile(&adder(DeviceKind::Cuda), 90).unwrap().starts_with(b"\x7fELF"));
            let error = nvrtc.compile(&Source::new("broken", "no_such_type x;"), 90).unwrap_err();
            assert!(error.to_string().contains("no_such_type"), "{error}");
        }
        Err(error) => assert!(error.to_string().contains("pip install nvidia-cuda-nvrtc")),
    }
}
