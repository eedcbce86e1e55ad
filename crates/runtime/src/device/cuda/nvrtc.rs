//! Finds NVRTC and compiles with it, which needs no GPU.

use std::ffi::{CString, c_char};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::{env, fmt, fs, mem, ptr};

use cudarc::nvrtc::sys as rtc;
use warpwright_emit::NEEDS_SM_90A;

use crate::device::source::setting;
use crate::device::{DeviceError, DeviceResult, Source, ptx_repair};

static PACKAGE_FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Names a folder of Python packages, in which PyPI's `nvidia-cuda-nvrtc` may be installed.
pub fn add_package_folder(folder: PathBuf) {
    let mut folders = PACKAGE_FOLDERS.lock().unwrap_or_else(PoisonError::into_inner);
    if !folders.contains(&folder) {
        folders.push(folder);
    }
}

/// NVIDIA's compiler library.
#[derive(Debug)]
pub struct Nvrtc {
    version: (i32, i32),
    /// The compute capabilities that it knows, in rising order.
    architectures: Vec<i32>,
}

impl Nvrtc {
    /// Loads it from the system's libraries, from Python's packages, or from a CUDA toolkit.
    pub fn load() -> DeviceResult<&'static Self> {
        static LOADED: OnceLock<Nvrtc> = OnceLock::new();
        if let Some(loaded) = LOADED.get() {
            return Ok(loaded);
        }
        // SAFETY: the libraries are NVIDIA's.
        let is_present = || unsafe { rtc::is_culib_present() };
        if !is_present() && !library_folders().iter().any(|folder| preload(folder) && is_present())
        {
            return Err(DeviceError::Unavailable(
                "CUDA's compiler library, libnvrtc, was not found: `pip install nvidia-cuda-nvrtc`, \
                 or set CUDA_HOME to a CUDA toolkit"
                    .into(),
            ));
        }
        Ok(LOADED.get_or_init(Self::describe))
    }

    fn describe() -> Self {
        let (mut major, mut minor, mut count) = (0, 0, 0);
        // SAFETY: the library is present, and the list has the length that it asks for.
        unsafe {
            rtc::nvrtcVersion(&mut major, &mut minor);
            rtc::nvrtcGetNumSupportedArchs(&mut count);
            let mut architectures = vec![0; count as usize];
            rtc::nvrtcGetSupportedArchs(architectures.as_mut_ptr());
            Self { version: (major, minor), architectures }
        }
    }

    /// Compiles for a compute capability such as 90. The result is PTX, for the driver to finish,
    /// if the GPU is newer than this NVRTC or the code had to be repaired.
    pub fn compile(&self, source: &Source, architecture: u32) -> DeviceResult<Vec<u8>> {
        let options = self.options(source, architecture);
        let refuse = |log: &str| source.build_error(format!("{self} {}", options.join(" ")), log);
        let c_string = |text: &str| {
            CString::new(text).map_err(|_| refuse("the code or an option holds a null character"))
        };
        let program = Program::new(
            &c_string(&source.text)?,
            &c_string(&format!("{}.cu", source.file_stem()))?,
        );
        let program = program.map_err(|status| refuse(&format!("{status:?}")))?;
        let words =
            options.iter().map(|option| c_string(option)).collect::<DeviceResult<Vec<_>>>()?;
        let pointers: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
        // SAFETY: the program and the options are alive.
        let status = unsafe {
            rtc::nvrtcCompileProgram(program.0, pointers.len() as i32, pointers.as_ptr())
        };
        let binary = match status {
            rtc::nvrtcResult::NVRTC_SUCCESS => self.binary(&program, architecture),
            _ => Vec::new(),
        };
        if binary.is_empty() {
            // SAFETY: the functions are a pair.
            let log =
                unsafe { program.output(rtc::nvrtcGetProgramLogSize, rtc::nvrtcGetProgramLog) };
            let log = String::from_utf8_lossy(&log);
            return Err(refuse(&format!("{}({status:?})", log.trim_end_matches('\0'))));
        }
        Ok(binary)
    }

    /// What the driver is to load of a compiled program.
    fn binary(&self, program: &Program, architecture: u32) -> Vec<u8> {
        // SAFETY: the functions are a pair.
        let ptx = || unsafe { program.output(rtc::nvrtcGetPTXSize, rtc::nvrtcGetPTX) };
        // SAFETY: so are these.
        let cubin = || unsafe { program.output(rtc::nvrtcGetCUBINSize, rtc::nvrtcGetCUBIN) };
        if self.older_architecture(architecture).is_some() {
            ptx_repair::repaired(&ptx(), architecture).unwrap_or_else(ptx)
        } else if self.version < ptx_repair::FIRST_RIGHT_RELEASE {
            ptx_repair::repaired(&ptx(), architecture).unwrap_or_else(cubin)
        } else {
            cubin()
        }
    }

    pub(super) fn options(&self, source: &Source, architecture: u32) -> Vec<String> {
        let target = match self.older_architecture(architecture) {
            Some(older) => format!("--gpu-architecture=compute_{older}"),
            None if architecture == 90 && source.text.contains(NEEDS_SM_90A) => {
                "--gpu-architecture=sm_90a".into()
            }
            None => format!("--gpu-architecture=sm_{architecture}"),
        };
        [&[target], &source.options[..]].concat()
    }

    /// The nearest architecture below one that this NVRTC does not know.
    fn older_architecture(&self, architecture: u32) -> Option<i32> {
        let nearest =
            self.architectures.iter().copied().rfind(|&known| known <= architecture as i32);
        nearest.filter(|&nearest| nearest != architecture as i32)
    }
}

impl fmt::Display for Nvrtc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "NVRTC {}.{}", self.version.0, self.version.1)
    }
}

struct Program(rtc::nvrtcProgram);

impl Program {
    fn new(text: &CString, name: &CString) -> Result<Self, rtc::nvrtcResult> {
        let mut program = ptr::null_mut();
        // SAFETY: both strings end in a null, and there are no headers.
        match unsafe {
            rtc::nvrtcCreateProgram(
                &mut program,
                text.as_ptr(),
                name.as_ptr(),
                0,
                ptr::null(),
                ptr::null(),
            )
        } {
            rtc::nvrtcResult::NVRTC_SUCCESS => Ok(Self(program)),
            status => Err(status),
        }
    }

    /// # Safety
    /// `read` must write no more bytes than `size` reports.
    unsafe fn output(
        &self,
        size: unsafe fn(rtc::nvrtcProgram, *mut usize) -> rtc::nvrtcResult,
        read: unsafe fn(rtc::nvrtcProgram, *mut c_char) -> rtc::nvrtcResult,
    ) -> Vec<u8> {
        let mut length = 0;
        // SAFETY: the caller vouches for the pair.
        unsafe {
            size(self.0, &mut length);
            let mut bytes = vec![0; length];
            if length > 0 {
                read(self.0, bytes.as_mut_ptr().cast());
            }
            bytes
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program is ours, and is destroyed once.
        unsafe { rtc::nvrtcDestroyProgram(&mut self.0) };
    }
}

/// Where NVRTC may be when the system's loader does not find it.
fn library_folders() -> Vec<PathBuf> {
    let mut packages = PACKAGE_FOLDERS.lock().unwrap_or_else(PoisonError::into_inner).clone();
    let path = env::var_os("PATH").unwrap_or_default();
    let prefixes = env::split_paths(&path)
        .filter(|bin| bin.join("python3").exists())
        .map(|bin| bin.join("../lib"));
    packages.extend(
        prefixes
            .flat_map(|lib| entries(&lib, "python3"))
            .map(|python| python.join("site-packages")),
    );
    let wheels = packages
        .iter()
        .flat_map(|folder| entries(&folder.join("nvidia"), "cu"))
        .map(|wheel| wheel.join("lib"));
    let toolkits = ["CUDA_HOME", "CUDA_PATH"]
        .into_iter()
        .filter_map(setting)
        .chain(["/usr/local/cuda".into()]);
    wheels.chain(toolkits.map(|toolkit| Path::new(&toolkit).join("lib64"))).collect()
}

/// Loads NVRTC and its built-ins for good, so that they are then found by their bare names.
fn preload(folder: &Path) -> bool {
    let load = |prefix| {
        // SAFETY: the library is NVIDIA's.
        entries(folder, prefix)
            .iter()
            .any(|path| unsafe { libloading::Library::new(path) }.map(mem::forget).is_ok())
    };
    load("libnvrtc-builtins.so") && load("libnvrtc.so")
}

/// What a folder holds under names that start with `prefix`, in order.
fn entries(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let listing = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = listing
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths
}
