//! Finds OpenCL devices, and asks what they are.

use std::mem::MaybeUninit;

use std::sync::Once;

use cl3::device::{self as cl, get_device_info};
use cl3::info_type::InfoType;
use cl3::platform::{self, get_platform_info};
use cl3::types::{cl_device_id, cl_uint};

use super::{failed, require_driver};
use crate::device::source::setting;
use crate::device::{DeviceError, DeviceInfo, DeviceKind, DeviceResult, Hardware, Limits, cuda};

/// The devices of all platforms, GPUs first. There is at least one.
pub(super) fn all_devices() -> DeviceResult<Vec<cl_device_id>> {
    require_driver()?;
    let find = || -> Vec<_> {
        let platforms = platform::get_platform_ids().unwrap_or_default();
        let of_platform =
            |platform| cl::get_device_ids(platform, cl::CL_DEVICE_TYPE_ALL).unwrap_or_default();
        platforms.into_iter().flat_map(of_platform).collect()
    };
    // PoCL sets its devices up on the first search, and hands them half made to a second thread.
    static FIRST_SEARCH: Once = Once::new();
    FIRST_SEARCH.call_once(|| _ = find());
    let mut devices = find();
    if devices.is_empty() {
        let advice = "OpenCL has no devices: install a driver, such as pocl-opencl-icd for the CPU";
        return Err(DeviceError::Unavailable(advice.into()));
    }
    devices.sort_by_key(|&device| !is_of_type(device, cl::CL_DEVICE_TYPE_GPU));
    Ok(devices)
}

pub(super) fn describe(device: cl_device_id) -> DeviceResult<DeviceInfo> {
    let lanes = ask(device, cl::CL_DEVICE_MAX_WORK_ITEM_SIZES)?.to_vec_size();
    let platform = ask_platform(device, platform::CL_PLATFORM_NAME)?;
    // OpenCL does not report these limits, but NVIDIA's driver has those of CUDA.
    let is_nvidia = is_nvidia(&platform);
    let compute_units = ask(device, cl::CL_DEVICE_MAX_COMPUTE_UNITS)?.to_uint() as usize;
    let allocation_bytes = ask(device, cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE)?.to_ulong();
    Ok(DeviceInfo {
        kind: DeviceKind::OpenCl,
        name: text(ask(device, cl::CL_DEVICE_NAME)?),
        driver: format!("{platform} {}", text(ask(device, cl::CL_DRIVER_VERSION)?)),
        compute_units,
        limits: Limits {
            groups: [if is_nvidia { i32::MAX as u64 } else { u32::MAX.into() }; 3],
            lanes: [0, 1, 2].map(|axis| lanes.get(axis).map_or(1, |&size| size as u64)),
            lane_count: ask(device, cl::CL_DEVICE_MAX_WORK_GROUP_SIZE)?.to_size() as u64,
            local_bytes: ask(device, cl::CL_DEVICE_LOCAL_MEM_SIZE)?.to_ulong(),
            private_bytes: if is_nvidia {
                cuda::private_bytes(allocation_bytes, compute_units)
            } else {
                1 << 20
            },
            group_private_bytes: if is_of_type(device, cl::CL_DEVICE_TYPE_CPU) {
                thread_stack_bytes() / 8 * 7
            } else {
                u64::MAX
            },
            allocation_bytes,
        },
        hardware: hardware(device, is_nvidia),
    })
}

/// A CPU device is the host. Sub-groups are asked of the vendors' extensions, as OpenCL 1.2 has none.
fn hardware(device: cl_device_id, is_nvidia: bool) -> Hardware {
    if is_of_type(device, cl::CL_DEVICE_TYPE_CPU) && !is_of_type(device, cl::CL_DEVICE_TYPE_GPU) {
        return Hardware::host();
    }
    let number = |field| ask(device, field).ok().map(InfoType::to_uint);
    let capability = || {
        let major = number(cl::CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV)?;
        Some(10 * major + number(cl::CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV)?)
    };
    let width =
        if is_nvidia { cl::CL_DEVICE_WARP_SIZE_NV } else { cl::CL_DEVICE_WAVEFRONT_WIDTH_AMD };
    Hardware::gpu(
        number(width).unwrap_or(32) as usize,
        ask(device, cl::CL_DEVICE_GLOBAL_MEM_CACHE_SIZE).map_or(0, InfoType::to_ulong),
        is_nvidia.then(capability).flatten(),
    )
}

/// The environment variables with which users give a driver's compiler further options.
const OPTION_VARIABLES: [&str; 3] =
    ["POCL_EXTRA_BUILD_FLAGS", "AMD_OCL_BUILD_OPTIONS", "AMD_OCL_BUILD_OPTIONS_APPEND"];

/// Tells this device model and its compiler from all others.
pub(super) fn identity(device: cl_device_id) -> DeviceResult<String> {
    let mut lines = vec![ask_platform(device, platform::CL_PLATFORM_VERSION)?];
    for field in
        [cl::CL_DEVICE_VENDOR, cl::CL_DEVICE_NAME, cl::CL_DEVICE_VERSION, cl::CL_DRIVER_VERSION]
    {
        lines.push(text(ask(device, field)?));
    }
    lines.extend(OPTION_VARIABLES.map(|name| setting(name).unwrap_or_default()));
    Ok(lines.join("\n"))
}

/// Whether a platform's or a driver's name is that of NVIDIA's.
pub(super) fn is_nvidia(driver: &str) -> bool {
    driver.starts_with("NVIDIA")
}

/// Whether a driver's name is that of PoCL.
pub(super) fn is_pocl(driver: &str) -> bool {
    driver.starts_with("Portable Computing Language")
}

fn is_of_type(device: cl_device_id, kind: u64) -> bool {
    ask(device, cl::CL_DEVICE_TYPE).is_ok_and(|kinds| kinds.to_ulong() & kind != 0)
}

/// The stack that a driver's threads get unless it asks for another.
fn thread_stack_bytes() -> u64 {
    let (mut attributes, mut bytes) = (MaybeUninit::uninit(), 2 << 20);
    // SAFETY: the attributes are used only between their creation and their destruction.
    unsafe {
        if libc::pthread_attr_init(attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstacksize(attributes.as_ptr(), &mut bytes);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    bytes as u64
}

fn ask(device: cl_device_id, field: cl_uint) -> DeviceResult<InfoType> {
    get_device_info(device, field).map_err(failed("clGetDeviceInfo"))
}

fn ask_platform(device: cl_device_id, field: cl_uint) -> DeviceResult<String> {
    let platform = ask(device, cl::CL_DEVICE_PLATFORM)?.to_ptr();
    get_platform_info(platform as _, field).map(text).map_err(failed("clGetPlatformInfo"))
}

/// Some drivers pad their strings with nulls.
pub(super) fn text(info: InfoType) -> String {
    info.to_string().trim_end_matches(['\0', ' ']).to_owned()
}
