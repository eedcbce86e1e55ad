//! Kokkos's encoding of a back end, a device and a queue in 32 bits.

const BACKEND_SHIFT: u32 = 24;
const INSTANCE_BITS: u32 = 17;
const DEVICE_MASK: u32 = 0x7f;

/// The last version of the interface whose ids hold no device number: that of Kokkos 3.4.
const LAST_WITHOUT_DEVICES: u64 = 20210225;

/// Kokkos's name for each back end, and ours for its hardware. No back end of Kokkos is `Unknown`,
/// and none is OpenCL, so the one stands for the other.
const BACKENDS: [(&str, &str); 10] = [
    ("Serial", "cpu"),
    ("OpenMP", "cpu"),
    ("Cuda", "cuda"),
    ("HIP", "hip"),
    ("OpenMPTarget", "openmp-target"),
    ("HPX", "cpu"),
    ("Threads", "cpu"),
    ("SYCL", "sycl"),
    ("OpenACC", "openacc"),
    ("Unknown", "opencl"),
];

/// The back ends as which our devices appear.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Backend {
    Cuda = 2,
    Threads = 6,
    OpenCl = 9,
}

impl Backend {
    /// The id of a queue on one of its devices.
    pub(crate) const fn id(self, device: u32, instance: u32) -> u32 {
        (self as u32) << BACKEND_SHIFT
            | (device & DEVICE_MASK) << INSTANCE_BITS
            | instance & ((1 << INSTANCE_BITS) - 1)
    }
}

/// `Cuda device 1 instance 3`, for a host of this version.
pub(crate) fn describe(id: u32, version: u64) -> String {
    let (backend, rest) = (names(id).0, id & ((1 << BACKEND_SHIFT) - 1));
    if version <= LAST_WITHOUT_DEVICES {
        return format!("{backend} instance {rest}");
    }
    let (device, instance) = (rest >> INSTANCE_BITS, rest & ((1 << INSTANCE_BITS) - 1));
    format!("{backend} device {device} instance {instance}")
}

/// The sort of hardware, by which the times of a kernel are kept apart.
pub(crate) fn hardware(id: u32) -> &'static str {
    names(id).1
}

/// The number of the back end.
#[inline]
pub(crate) fn backend(id: u32) -> u32 {
    id >> BACKEND_SHIFT
}

fn names(id: u32) -> (&'static str, &'static str) {
    BACKENDS.get(backend(id) as usize).copied().unwrap_or(("Unknown", "unknown"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_decides_the_layout() {
        let id = Backend::Cuda.id(1, 3);
        assert_eq!(id, 0x0202_0003);
        assert_eq!(describe(id, 20240906), "Cuda device 1 instance 3");
        assert_eq!(describe(id, 20210225), "Cuda instance 131075");
        assert_eq!((hardware(id), hardware(u32::MAX)), ("cuda", "unknown"));
    }
}
