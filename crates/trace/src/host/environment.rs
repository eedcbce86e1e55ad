//! Loads the tool that the environment asks for, and finalizes it when the process exits.

use std::ffi::{CString, c_char};
use std::os::unix::ffi::OsStrExt;
use std::sync::{Mutex, Once};
use std::{env, ptr};

use super::{Attachment, change_tools, tidy};
use crate::abi::{Greeting, VERSION};
use crate::chain::Chain;
use crate::console::{complain, give_up};
use crate::library::Library;
use crate::record::{Timeline, Timer};
use crate::settings::{self, ARGUMENTS, BUILT_IN};
use crate::{Event, Result, Tool, lock, sampler};

static LOADED: Mutex<Option<Attachment>> = Mutex::new(None);

pub(super) fn load_once() {
    extern "C" fn finalize() {
        let attachment = lock(&LOADED).take();
        drop(attachment);
    }
    static ONCE: Once = Once::new();
    ONCE.call_once(|| match requested().inspect_err(|error| complain(error)) {
        Ok(Some(tool)) => {
            let attachment = Attachment::at_once(tool.into(), pass_arguments);
            *lock(&LOADED) = Some(attachment);
            // SAFETY: registered after the tool's library was loaded, it runs before its destructors.
            unsafe { libc::atexit(finalize) };
        }
        _ => {
            change_tools(|_| {});
            tidy();
        }
    });
}

fn requested() -> Result<Option<Box<dyn Tool>>> {
    let Some(built_in) = settings::text(BUILT_IN) else {
        settings::libraries().unwrap_or_else(|error| give_up(error));
        return Ok(Library::listed(Greeting::OURS)?.map(|library| Box::new(library) as _));
    };
    let options = sampler::Options::from_environment(VERSION)?;
    let recorder = match built_in.as_bytes() {
        b"timer" => Box::new(Timer::with_file()?),
        b"timeline" => Chain::of(Timer::with_file()?, Timeline::in_directory(VERSION)?),
        _ => return Err(settings::malformed(BUILT_IN, "`timer` or `timeline`")),
    };
    Ok(Some(sampler::built_in(options, recorder)))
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
