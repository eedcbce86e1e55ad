//! Messages from inside someone else's program.

use std::fmt::Display;
use std::io::{self, Write};

unsafe extern "C" {
    #[cfg_attr(target_vendor = "apple", link_name = "__stdoutp")]
    static stdout: *mut libc::FILE;
}

/// Prints a line through C's buffer, so that it keeps its place among those of the program and of
/// other tools, and flushes it, so that it survives a crash.
pub(crate) fn say(line: impl Display) {
    let line = format!("{}\n", printable(&line.to_string()));
    // SAFETY: the bytes are the line's, and C's streams have their own locks.
    unsafe {
        libc::fwrite(line.as_ptr().cast(), 1, line.len(), stdout);
        libc::fflush(stdout);
    }
}

/// Prints to the standard error, in one piece.
pub(crate) fn complain(message: impl Display) {
    _ = io::stderr().write_all(format!("warpwright: {message}\n").as_bytes());
}

/// Ends the process with the status that Kokkos Tools gives a set-up that cannot work.
pub(crate) fn give_up(message: impl Display) -> ! {
    complain(message);
    std::process::exit(255)
}

/// Users' text, such as a kernel's name, with nothing that moves the cursor or starts an escape sequence.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
