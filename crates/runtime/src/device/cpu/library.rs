//! Loads a shared library and runs its entry points.

use std::ffi::c_void;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use libloading::os::unix::{self, RTLD_LOCAL, RTLD_NOW};

use super::compiler::in_temporary_folder;
use super::pool;
use crate::device::{DeviceError, DeviceResult, Function, Launch, Module, Queue, Source};

type Entry = unsafe extern "C" fn(*const *const c_void, i64, i64, *mut c_void);

pub(super) struct Library(unix::Library);

impl Library {
    /// Loads a private copy, so that nothing done to the cache later can harm this process.
    pub(super) fn load(source: &Source, binary: &[u8]) -> DeviceResult<Self> {
        in_temporary_folder(|folder| {
            let path = folder.join(format!("{}.so", source.file_stem()));
            fs::write(&path, binary)
                .map_err(DeviceError::during(format!("write `{}`", path.display())))?;
            // SAFETY: the library is the compiler's output for the caller's source.
            unsafe { Self::open(source, &path) }
        })
    }

    /// # Safety
    /// The file must be a library that was compiled from `source`.
    pub(super) unsafe fn open(source: &Source, path: &Path) -> DeviceResult<Self> {
        // SAFETY: the caller vouches for the library.
        let library = unsafe { unix::Library::open(Some(path), RTLD_NOW | RTLD_LOCAL) };
        library
            .map(Self)
            .map_err(|error| source.build_error("the dynamic loader".into(), &describe(&error)))
    }
}

fn describe(error: &libloading::Error) -> String {
    std::error::Error::source(error).map_or_else(|| error.to_string(), ToString::to_string)
}

impl Module for Library {
    fn function(self: Arc<Self>, name: &str) -> DeviceResult<Box<dyn Function>> {
        // SAFETY: this is the type of every entry point; whoever launches it vouches for that.
        let entry = unsafe { self.0.get::<Entry>(format!("{name}_entry").as_str()) };
        let entry = *entry.map_err(|_| {
            DeviceError::Unavailable(format!("the code does not define `{name}_entry`"))
        })?;
        // SAFETY: generated code gives this name this type, and the function only returns an address.
        let plain_address = unsafe {
            self.0
                .get::<extern "C" fn() -> usize>(format!("{name}_address").as_str())
                .ok()
                .map(|it| it())
        };
        Ok(Box::new(EntryPoint { entry, plain_address, _library: self }))
    }
}

/// An entry point, to call without a [`Launch`].
#[derive(Clone, Copy)]
pub struct DirectCall(Entry);

impl DirectCall {
    /// Runs its one group on this thread. `values` points to what [`Launch::values`] would hold.
    ///
    /// # Safety
    /// As for [`Function::launch`]. The kernel must need no scratch memory, and its function must be alive.
    #[inline]
    pub unsafe fn call(self, values: *const *const c_void) {
        // SAFETY: the caller vouches for the arguments.
        unsafe { (self.0)(values, 0, 1, std::ptr::null_mut()) }
    }
}

struct EntryPoint {
    entry: Entry,
    plain_address: Option<usize>,
    _library: Arc<Library>,
}

impl Function for EntryPoint {
    fn handle(&self) -> usize {
        self.entry as usize
    }

    fn max_lanes(&self) -> u64 {
        u64::MAX
    }

    fn direct_call(&self) -> Option<DirectCall> {
        Some(DirectCall(self.entry))
    }

    fn plain_address(&self) -> Option<usize> {
        self.plain_address
    }

    unsafe fn launch(&self, _: &mut Queue, launch: &Launch<'_>) -> DeviceResult<()> {
        if launch.grid.is_empty() {
            return Ok(());
        }
        let values = launch.values.as_ptr() as usize;
        pool::run(
            launch.grid.group_count(),
            launch.work,
            launch.scratch_bytes,
            &|groups, scratch| {
                // SAFETY: the caller vouches for the arguments, and the pool runs each group once.
                unsafe {
                    (self.entry)(
                        values as *const _,
                        groups.start as i64,
                        groups.end as i64,
                        scratch,
                    )
                }
            },
        )
    }
}
