//! The program around an executor.

use std::io::{self, IsTerminal, Write};

use warpwright_ir::{Diagnostic, Result, with_stack_room};

/// What an executor needs from the program that embeds it.
pub trait Environment: Send + Sync {
    /// Prints a text that the user asked to see.
    fn show(&self, text: &str) -> Result<()>;

    /// Whether shown text goes to a terminal.
    fn is_terminal(&self) -> bool;

    /// Runs slow work on this thread. An interpreter lets its other threads run meanwhile.
    fn run_slow(&self, work: &mut (dyn FnMut() + Send)) -> Result<()> {
        work();
        Ok(())
    }

    /// Compiler options that `source` needs here, such as folders of headers.
    fn build_options(&self, _source: &str) -> Vec<String> {
        Vec::new()
    }
}

/// A plain process, with its standard output.
pub struct Terminal;

impl Environment for Terminal {
    fn show(&self, text: &str) -> Result<()> {
        writeln!(io::stdout(), "{text}")
            .map_err(|error| Diagnostic::error(format!("cannot print the code: {error}")))
    }

    fn is_terminal(&self) -> bool {
        io::stdout().is_terminal()
    }
}

pub(super) fn slowly<T: Send>(
    environment: &dyn Environment,
    work: impl Fn() -> Result<T> + Sync,
) -> Result<T> {
    let mut result = None;
    environment.run_slow(&mut || result = Some(with_stack_room(&work)))?;
    result.unwrap_or_else(|| Err(Diagnostic::bug("the environment dropped its work")))
}
