//! Prints a lowered program as C, OpenCL C, CUDA or ISPC.
//!
//! There is one printer. A dialect is a table of spellings, and whatever a target lacks (floor
//! division, complex numbers, vectors) is a small function that is printed only if it is used.

mod aligned;
mod atomic;
mod declare;
mod dialect;
mod foreign;
mod gang;
mod halves;
mod host;
mod image;
mod instruction;
mod literal;
mod names;
mod operators;
mod partial;
mod printer;
mod routine;
mod sizes;
mod statement;
mod support;
mod types;
mod value;
mod vector;

use warpwright_ir::{Diagnostic, Linkage, Result, Target};
use warpwright_lower::Program;

use crate::printer::Printer;

/// The line by which CUDA code says that it uses instructions of one architecture alone.
pub const NEEDS_SM_90A: &str = "/* Compile for sm_90a. */\n";

/// What the code is for. It matters only where the host's part is generated too: on C and ISPC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// For the runtime, which launches each routine `NAME` itself. On the CPU it calls
    /// `void NAME_entry(void *const *arguments, long first_group, long end_group, void *scratch)`.
    Loadable,
    /// For use elsewhere: one function with the kernel's name and arguments does all of a call.
    Standalone,
}

/// Generated code, in parts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Code {
    /// What precedes the routines: types, helper functions, the user's preambles and tables.
    pub preamble: String,
    /// One function for each of the program's routines.
    pub routines: Vec<Function>,
    /// The functions that call the routines, if the target's language has any.
    pub host: Vec<Function>,
}

/// A generated function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// Its name in the code. It differs from the user's if the target reserves that.
    pub name: String,
    /// Its qualifiers, name and parameters, without a semicolon.
    pub declaration: String,
    /// Its statements, in braces.
    pub body: String,
}

/// The code of `program`, in the language that it was lowered for.
pub fn emit(program: &Program, form: Form) -> Result<Code> {
    emit_all(program, &[], form)
}

/// One file with the code of several programs for one target. What they share is printed once.
pub fn emit_all(first: &Program, others: &[Program], form: Form) -> Result<Code> {
    let mut printer = Printer::new(first, form);
    let (mut tables, mut routines, mut host) = (String::new(), Vec::new(), Vec::new());
    for program in std::iter::once(first).chain(others) {
        if program.target != first.target {
            let message = format!(
                "`{}` is for {}, but `{}` is for {}",
                first.name, first.target, program.name, program.target
            );
            return Err(Diagnostic::error(message).help("give all entry points one target"));
        }
        printer.start(program);
        tables += &printer.text(Printer::tables);
        let own = routines.len();
        routines.extend(program.routines.iter().map(|routine| printer.routine(routine)));
        if printer.is_on_cpu() {
            host.extend(printer.host(&routines[own..]));
        }
    }
    let preamble = printer.into_preamble(&tables)?;
    if (first.target, first.linkage, form) == (Target::C, Linkage::Fortran, Form::Standalone) {
        // Only the functions that Fortran calls are of use to others.
        let preamble = joined(&preamble, routines.iter()) + "\n";
        return Ok(Code { preamble, routines: host, host: Vec::new() });
    }
    Ok(Code { preamble, routines, host })
}

impl Code {
    /// All of it, ready for the target's compiler.
    pub fn source(&self) -> String {
        joined(&self.preamble, self.routines.iter().chain(&self.host))
    }

    /// The preamble and the routines.
    pub fn device_code(&self) -> String {
        joined(&self.preamble, self.routines.iter())
    }

    /// The functions that follow the device code.
    pub fn host_code(&self) -> String {
        joined("", self.host.iter())
    }
}

impl Function {
    /// Its declaration and body.
    pub fn definition(&self) -> String {
        joined("", std::iter::once(self))
    }
}

fn joined<'a>(preamble: &str, functions: impl Iterator<Item = &'a Function>) -> String {
    let mut parts = vec![preamble];
    for (position, function) in functions.enumerate() {
        parts.extend([
            if position == 0 { "" } else { "\n" },
            &function.declaration,
            "\n",
            &function.body,
        ]);
    }
    parts.concat()
}
