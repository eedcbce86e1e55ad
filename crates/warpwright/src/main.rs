//! The `warpwright` command.

use std::process::{Command, ExitCode};

use warpwright::Diagnostic;
use warpwright::runtime::worker::Launcher;

fn main() -> ExitCode {
    let this_program = || {
        let lost = |error| Diagnostic::error(format!("cannot find this program: {error}"));
        std::env::current_exe().map(Command::new).map_err(lost)
    };
    Launcher::new(this_program).install();
    warpwright::cli::main(std::env::args_os()).into()
}
