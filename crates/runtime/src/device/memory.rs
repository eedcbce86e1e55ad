//! Places in device memory, and allocations that own them.

/// A place in a device's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Address {
    /// A pointer: the host's on the CPU, the device's on CUDA, or OpenCL's shared virtual memory.
    Pointer(usize),
    /// A byte of an OpenCL memory object.
    Object {
        /// The `cl_mem`.
        handle: usize,
        /// Bytes from its start.
        offset: usize,
    },
}

impl Address {
    /// The place `bytes` further on.
    #[must_use]
    #[inline]
    pub fn shifted(self, bytes: isize) -> Self {
        match self {
            Self::Pointer(pointer) => Self::Pointer(pointer.wrapping_add_signed(bytes)),
            Self::Object { handle, offset } => {
                Self::Object { handle, offset: offset.wrapping_add_signed(bytes) }
            }
        }
    }

    /// The pointer or the `cl_mem`, as a kernel takes it.
    #[inline]
    pub fn handle(self) -> usize {
        match self {
            Self::Pointer(handle) | Self::Object { handle, .. } => handle,
        }
    }

    /// The pointer, or the offset in the memory object.
    #[inline]
    pub fn position(self) -> usize {
        match self {
            Self::Pointer(position) | Self::Object { offset: position, .. } => position,
        }
    }
}

/// What a driver knows of a memory object.
#[derive(Clone, Copy, Debug)]
pub struct ObjectInfo {
    /// Where it starts in the outermost object: a sub-buffer shares memory with its parent.
    pub start: Address,
    /// Its size.
    pub bytes: usize,
    /// Whether kernels may write to it.
    pub is_writable: bool,
}

/// Device memory that is freed when dropped, after the work already queued on it.
pub struct Buffer {
    address: Address,
    bytes: usize,
    free: Option<Box<dyn FnOnce() + Send + Sync>>,
}

impl Buffer {
    pub(crate) fn new(
        address: Address,
        bytes: usize,
        free: impl FnOnce() + Send + Sync + 'static,
    ) -> Self {
        Self { address, bytes, free: Some(Box::new(free)) }
    }

    /// Its first byte.
    pub fn address(&self) -> Address {
        self.address
    }

    /// Its size.
    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let Some(free) = self.free.take() {
            free();
        }
    }
}
