//! Loads the tool that the environment asks for, and finalizes it when the process exits.

use std::ffi::{CString, c_char};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, Once};
use std::{env, fs, process, ptr};

use super::{Attachment, IS_ON, change_tools, tidy};
use crate::abi::{Greeting, VERSION};
use crate::chain::Chain;
use crate::console::{complain, give_up};
use crate::library::Library;
use crate::record::{Timeline, Timer};
use crate::settings::{self, ARGUMENTS, BUILT_IN};
use crate::{Event, Result, Tool, lock, sampler};

static LOADED: Mutex<Option<Attachment>> = Mutex::new(None);

/// The process that read the environment last. It is locked during that.
static READER: Mutex<Option<u32>> = Mutex::new(None);

/// Whether this process has, which a fork undoes.
static IS_READ: AtomicBool = AtomicBool::new(false);

pub(super) fn load_once() {
    extern "C" fn finalize() {
        let attachment = lock(&LOADED).take();
        drop(attachment);
    }
    if IS_READ.load(Ordering::Acquire) {
        return;
    }
    let mut reader = lock(&READER);
    let earlier = reader.replace(process::id());
    if earlier == *reader {
        return;
    }
    if let Ok(Some(tool)) = requested(earlier.is_some()).inspect_err(|error| complain(error)) {
        let attachment = Attachment::at_once(tool.into(), pass_arguments);
        *lock(&LOADED) = Some(attachment);
        // SAFETY: registered after the tool's library was loaded, it runs before its destructors.
        unsafe { libc::atexit(finalize) };
    } else {
        change_tools(|_| {});
        if earlier.is_none() {
            tidy();
        }
    }
    IS_READ.store(true, Ordering::Release);
}

/// Has a forked child read the environment again, which also drops its parent's tools.
pub(super) fn watch_forks() {
    extern "C" fn start_over() {
        IS_READ.store(false, Ordering::Relaxed);
        IS_ON.store(true, Ordering::Relaxed);
    }
    static ONCE: Once = Once::new();
    // SAFETY: the handler only changes atomics, which is allowed in a forked child.
    ONCE.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(start_over)) });
}

/// A library that `is_inherited` has the parent's state, and cannot be started again.
fn requested(is_inherited: bool) -> Result<Option<Box<dyn Tool>>> {
    let Some(built_in) = settings::text(BUILT_IN) else {
        if is_inherited {
            return Ok(None);
        }
        settings::libraries().unwrap_or_else(|error| give_up(error));
        return Ok(Library::listed(Greeting::OURS)?.map(|library| Box::new(library) as _));
    };
    let options = sampler::Options::from_environment(VERSION)?;
    let recorder = match built_in.as_bytes() {
        // A forked worker leaves through `_exit`, which only a timeline survives.
        b"timer" if !is_inherited && !is_forked() => Box::new(Timer::with_file()?),
        b"timer" | b"timeline" => Chain::of(Timer::with_file()?, Timeline::in_directory(VERSION)?),
        _ => return Err(settings::malformed(BUILT_IN, "`timer` or `timeline`")),
    };
    Ok(Some(sampler::built_in(options, recorder)))
}

/// Whether Linux says that this process came from a fork, and has not run a program since.
fn is_forked() -> bool {
    const FORKED_WITHOUT_EXEC: u32 = 0x40;
    let flags = || {
        let status = fs::read_to_string("/proc/self/stat").ok()?;
        status.rsplit_once(") ")?.1.split(' ').nth(6)?.parse::<u32>().ok()
    };
    flags().is_some_and(|flags| flags & FORKED_WITHOUT_EXEC != 0)
}

/// The words follow the program's name, as for `main`. They are leaked, because a tool may keep them.
fn pass_arguments(tool: &dyn Tool) {
    let Some(text) = settings::text(ARGUMENTS) else { return };
    let program = env::args_os().next().unwrap_or_default();
    let words = text.as_bytes().split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    let leak = |word: &[u8]| CString::new(word).unwrap_or_default().into_raw();
    let mut words: Vec<*mut c_char> =
        [program.as_bytes()].into_iter().chain(words).map(leak).collect();
    let count = words.len();
    words.push(ptr::null_mut());
    tool.notice(&Event::Arguments(count as _, words.leak().as_mut_ptr()));
}
