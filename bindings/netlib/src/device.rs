//! The one BLAS of the process, on the device that `WARPWRIGHT_BLAS_DEVICE` names.

use std::ffi::{CStr, OsStr};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use warpwright_blas::{Blas, Call, Result, default_device};

use crate::errors::stop;

/// Where `scripts/install-libs` leaves the CPU's kernels, from the library's own folder.
const PRECOMPILED: &str = "warpwright/blas";

static BLAS: OnceLock<Blas> = OnceLock::new();
static FOLDER: OnceLock<Option<PathBuf>> = OnceLock::new();

/// The loader may have found the library by a relative path, and the program may then change its directory.
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn remember_folder() {
        FOLDER.get_or_init(own_folder);
    }
    remember_folder
};

/// Does `call` the short way if it can, and tells whether it has.
///
/// # Safety
/// As for [`Blas::run_on_host`].
#[cfg_attr(not(debug_assertions), inline(always))]
pub unsafe fn run_at_once(call: &Call) -> Result<bool> {
    if let Some(blas) = BLAS.get()
        // SAFETY: the caller vouches for the operands.
        && unsafe { blas.run_at_once(call) }
    {
        return Ok(true);
    }
    std::hint::cold_path();
    Ok(false)
}

/// # Safety
/// As for [`Blas::run_on_host`].
#[cfg_attr(not(debug_assertions), inline(always))]
pub unsafe fn run(call: &Call) -> Result {
    // SAFETY: the caller vouches for the operands.
    unsafe { BLAS.get_or_init(open).run_on_host(call) }
}

#[cold]
fn open() -> Blas {
    let name = default_device();
    let blas = Blas::open(&name)
        .unwrap_or_else(|error| stop(format_args!("WARPWRIGHT_BLAS_DEVICE={name}: {error}")));
    match FOLDER.get_or_init(own_folder) {
        Some(folder) => blas.with_precompiled(&folder.join(PRECOMPILED)),
        None => blas,
    }
}

/// The folder of this library, behind any links.
fn own_folder() -> Option<PathBuf> {
    let mut found = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: `dladdr` fills in `found` when it succeeds, with a name that lives as long as the library.
    let file = unsafe {
        if libc::dladdr((&raw const FOLDER).cast(), found.as_mut_ptr()) == 0 {
            return None;
        }
        CStr::from_ptr(found.assume_init().dli_fname)
    };
    Some(Path::new(OsStr::from_bytes(file.to_bytes())).canonicalize().ok()?.parent()?.to_owned())
}
