//! The host's threads as a device.
//!
//! For each kernel `NAME`, the C source defines
//! `void NAME_entry(void *const *args, long long first, long long end, void *scratch)`.
//! It runs the groups numbered `first..end`, with axis 0 fastest. `args[k]` is the address of the
//! k-th parameter's value, and `scratch` is the calling thread's own memory, aligned to 64 bytes.

mod compiler;
mod library;
mod pool;
mod precompiled;
mod processor;
mod scratch;

use std::alloc::{self, Layout};
use std::ptr;
use std::sync::Arc;

pub use compiler::Compiler;
pub use library::DirectCall;
use library::Library;
pub use pool::thread_count;
pub use precompiled::instruction_sets;
use warpwright_ir::Target;

use super::source::Build;
use super::{
    Address, Buffer, Device, DeviceError, DeviceInfo, DeviceKind, DeviceResult, Hardware, Limits,
    Module, Queue, Source,
};
use crate::trace::{self, Copying};

/// Enough for any vector type, and a whole cache line.
const ALIGNMENT: usize = 128;

/// The host's threads and a C compiler. Its work has always ended when a method returns.
pub struct Cpu {
    compiler: Compiler,
    info: DeviceInfo,
}

impl Cpu {
    /// The CPU with a compiler of the caller's choice.
    pub fn new(compiler: Compiler) -> Self {
        let info = DeviceInfo {
            kind: DeviceKind::Cpu,
            name: processor::name().to_owned(),
            driver: compiler.command.join(" "),
            compute_units: thread_count(),
            limits: Limits::CPU,
            hardware: Hardware::host(),
        };
        Self { compiler, info }
    }

    /// The CPU with kernels in ISPC, if that compiler is installed.
    pub fn with_ispc() -> DeviceResult<Self> {
        let compiler = Compiler::ispc();
        compiler.identity().map(|_| Self::new(compiler))
    }

    /// What `load` makes of the library for `source`, which is cached or compiled now.
    fn build_with<M>(
        &self,
        source: &Source,
        load: impl Fn(&[u8]) -> DeviceResult<M>,
    ) -> DeviceResult<M> {
        let identity = format!("{}\n{}", self.compiler.identity()?, processor::identity());
        let options =
            [&self.compiler.flags[..], &source.options, &self.compiler.libraries].concat();
        let compile = |_| {
            let binary = self.compiler.compile(source, &identity)?;
            Ok((load(&binary)?, Some(binary)))
        };
        let build = Build { source, device: &self.info, identity: &identity, options: &options };
        build.load_or_compile(&load, compile)
    }

    pub(super) fn list() -> DeviceResult<Vec<DeviceInfo>> {
        let Self { compiler, info } = Self::default();
        let driver = compiler.identity()?.lines().next().unwrap_or_default().to_owned();
        Ok(vec![DeviceInfo { driver, ..info }])
    }
}

impl Default for Cpu {
    fn default() -> Self {
        Self::new(Compiler::default())
    }
}

/// Zeroed host memory, aligned for any type.
pub(crate) fn allocate_host(bytes: usize) -> DeviceResult<Buffer> {
    // Aligning by hand lets the system hand out untouched pages instead of clearing them.
    let layout = Layout::array::<u8>(bytes.saturating_add(ALIGNMENT))
        .map_err(|_| DeviceError::OutOfMemory(bytes))?;
    // SAFETY: the layout is not empty.
    let start = unsafe { alloc::alloc_zeroed(layout) } as usize;
    if start == 0 {
        return Err(DeviceError::OutOfMemory(bytes));
    }
    // SAFETY: the pointer came from this layout, and a buffer is freed once.
    let free = move || unsafe { alloc::dealloc(start as *mut u8, layout) };
    Ok(Buffer::new(Address::Pointer(start.next_multiple_of(ALIGNMENT)), bytes, free))
}

impl Device for Cpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn target(&self) -> Target {
        if self.compiler.is_ispc() { Target::Ispc } else { Target::C }
    }

    fn build(&self, source: &Source) -> DeviceResult<Arc<dyn Module>> {
        Ok(Arc::new(self.build_with(source, |binary| Library::load(source, binary))?))
    }

    fn allocate(&self, _: &mut Queue, bytes: usize) -> DeviceResult<Buffer> {
        Ok(trace::allocated(DeviceKind::Cpu, allocate_host(bytes)?))
    }

    unsafe fn upload(&self, queue: &mut Queue, to: Address, from: &[u8]) -> DeviceResult<()> {
        // SAFETY: the caller vouches for `to`.
        unsafe { self.copy(queue, to, Address::Pointer(from.as_ptr() as usize), from.len()) }
    }

    unsafe fn download(&self, queue: &mut Queue, to: &mut [u8], from: Address) -> DeviceResult<()> {
        // SAFETY: the caller vouches for `from`.
        unsafe { self.copy(queue, Address::Pointer(to.as_mut_ptr() as usize), from, to.len()) }
    }

    unsafe fn copy(
        &self,
        _: &mut Queue,
        to: Address,
        from: Address,
        bytes: usize,
    ) -> DeviceResult<()> {
        let _shown = Copying::start((DeviceKind::Cpu, to), (DeviceKind::Cpu, from), bytes);
        // SAFETY: the caller vouches for both ranges.
        unsafe {
            ptr::copy_nonoverlapping(from.handle() as *const u8, to.handle() as *mut u8, bytes)
        };
        Ok(())
    }

    unsafe fn zero(&self, _: &mut Queue, to: Address, bytes: usize) -> DeviceResult<()> {
        // SAFETY: the caller vouches for the range.
        unsafe { ptr::write_bytes(to.handle() as *mut u8, 0, bytes) };
        Ok(())
    }

    fn finish(&self, _: &mut Queue) -> DeviceResult<()> {
        Ok(())
    }
}
